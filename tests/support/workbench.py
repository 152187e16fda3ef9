"""A workbench to test: a server in this process, a client for its actions, and a real browser."""

import itertools
import json
import shutil
import threading
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import sepset as ss
from sepset.workbench.server import Server
from sepset.workbench.workspace import Workspace

# The headless shell opens a page for a fifth of the work that the whole browser takes.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 120_000  # The first answer may have to be compiled.

# An effect runs after the frame that follows a drawing, and may ask again. So calm must last for two frames.
SETTLED = """async (patience) => {
  const isIdle = () => document.querySelector(".activity")?.dataset.working === "false";
  const idle = () => new Promise((resolve, reject) => {
    const observer = new MutationObserver(() => isIdle() && (observer.disconnect(), resolve()));
    observer.observe(document, { subtree: true, childList: true, attributeFilter: ["data-working"] });
    setTimeout(() => reject(new Error("The page did not settle.")), deadline - Date.now());
  });
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const deadline = Date.now() + patience;
  window.isSettling = true;
  dispatchEvent(new Event("settling"));
  for (let calm = 0; calm < 2; calm = isIdle() ? calm + 1 : 0) {
    if (!isIdle()) await idle();
    await frame();
  }
  window.isSettling = false;
  return location.hash;
}"""

# Requests reach the server at once, and each reply is held back. The generator is Park and Miller's.
# While the test only waits, a reply can meet no click, so the time that it has left passes ten times as fast.
DELAYED = """(([least, most, seed]) => {
  window.promptFetch ??= window.fetch;
  window.fetch = async (...request) => {
    seed = (seed * 48271) % 2147483647;
    const wait = least + ((most - least) * seed) / 2147483647;
    const reply = await window.promptFetch(...request);
    const due = performance.now() + wait;
    await new Promise((resolve) => {
      const hasten = () => setTimeout(resolve, (due - performance.now()) / 10);
      setTimeout(resolve, wait);
      window.isSettling ? hasten() : addEventListener("settling", hasten, { once: true });
    });
    return reply;
  };
})"""


def too_wide():
    """Return a field in which all of 60 variables are weakly tied, so that no exact method will do."""
    names = list(map(str, range(60)))
    factors = [ss.Factor(pair, [[1.01, 1], [1, 1.01]]) for pair in itertools.combinations(names, 2)]
    return ss.MarkovField(dict.fromkeys(names, ("on", "off")), factors)


def browser_path():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


@contextmanager
def launched_browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path(), args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def running(server):
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


def serving(folder):
    """Run a server on a free port, with its work kept in `folder`."""
    return running(Server(Workspace(Path(folder))))


class Refused(Exception):
    def __init__(self, status, error):
        super().__init__(error["message"])
        self.status, self.error = status, error


class Opened:
    """What the server holds of the document `id`."""

    id = None

    def __init__(self, server):
        self.server = server

    def create(self, model=None):
        self.id = self.server.workspace.create(ss.Network({}) if model is None else model, "Untitled").id

    @property
    def snapshot(self):
        return self.server.workspace.document(self.id).current().snapshot

    @property
    def model(self):
        return self.snapshot.model


class Api(Opened):
    """Calls actions over HTTP as one tab would. `document` is the latest that it was sent."""

    def __init__(self, server):
        import httpx  # The benchmark uses the rest of this file without it.

        super().__init__(server)
        headers = {"Authorization": f"Bearer {server.token}"}
        # It speaks no TLS, and loading certificates is slow.
        self.http = httpx.Client(base_url=server.origin, headers=headers, timeout=120, trust_env=False, verify=False)
        self.revision, self.document, self.notices = 0, None, []

    def open(self, model=None):
        self.create(model)
        self.switch(self.id)

    def switch(self, document):
        self.id = document
        self("documents.state")

    def __call__(self, action, /, file=None, **arguments):
        query, body = {"document": self.id or "", "revision": self.revision}, json.dumps(arguments)
        if file is not None:
            query, body = query | {"file": Path(file).name, "arguments": body}, Path(file).read_bytes()
        response = self.http.post(f"/api/{action}", params=query, content=body)
        if "content-disposition" in response.headers:
            return response.content
        envelope = response.json()
        if "error" in envelope:
            raise Refused(response.status_code, envelope["error"])
        self.notices = envelope["notices"]
        if "document" in envelope:
            self.document, self.revision = envelope["document"], envelope["document"]["revision"]
        return envelope["result"]


class Bench(Opened):
    """A tab. `faults` gathers its errors, and any attempt to leave the server's origin.

    The page's content security policy turns a request to another origin into an error. To hear of every request
    instead would take a third as long again to open a page.
    """

    def __init__(self, server, page, folder):
        super().__init__(server)
        self.page, self.folder, self.faults = page, folder, []
        self._listeners, self._scripts, self._last_address = [], [], None
        page.set_default_timeout(60_000)
        self.listen("pageerror", lambda error: self.faults.append(f"{error.message}\n{error.stack}"))
        self.listen("console", lambda message: self._heard(message))
        self.listen("framenavigated", lambda frame: self._went_to(frame.url))
        self.listen("popup", lambda popup: self._went_to(popup.url))
        self.listen("dialog", lambda dialog: (self.faults.append(f"A script ran: {dialog.message}"), dialog.dismiss()))

    def listen(self, event, listener):
        self.page.on(event, listener)
        self._listeners.append((event, listener))

    def on_every_load(self, script):
        """Run a script before those of each page to come. Unlike Playwright's own, it can be taken off again."""
        self._devtools.send("Page.enable")
        self._scripts.append(self._devtools.send("Page.addScriptToEvaluateOnNewDocument", {"source": script}))

    def leave(self, address):
        """Go to another page, and take this test's listeners and scripts off the tab."""
        for script in self._scripts:
            self._devtools.send("Page.removeScriptToEvaluateOnNewDocument", script)
        if "_devtools" in vars(self):
            self._devtools.detach()
        self._last_address = address
        self.page.goto(address, wait_until="commit")
        for listener in self._listeners:
            self.page.remove_listener(*listener)

    @property
    def revision(self):
        return self.server.workspace.document(self.id).current().head.revision

    def _heard(self, message):
        is_refusal = "status of 4" in message.text and "/api/" in message.location["url"]
        if message.type == "error" and not is_refusal:
            self.faults.append(f"{message.text} ({message.location['url']})")

    def _went_to(self, address):
        if address != self._last_address and not address.startswith(f"{self.server.origin}/"):
            self.faults.append(f"The page went to {address}")

    def open(self, model=None, view="explore"):
        self.create(model)
        self.visit(f"#{self.id}/{view}")

    def visit(self, place=""):
        self.page.goto(self.server.url + place)
        self.settle()

    def view(self, name):
        self.page.get_by_role("navigation").get_by_role("button", name=name, exact=True).click()
        self.settle()

    def settle(self):
        """Wait until no call is under way and the page is drawn."""
        shown = self.page.evaluate(SETTLED, PATIENCE_MS).lstrip("#").partition("/")[0]
        self.id = shown if len(shown) == 32 else self.id

    def delay_replies(self, least=600, most=None, seed=1):
        """Hold each reply back for `least` ms, or for a random time up to `most`, from now on and after reloads."""
        script = f"{DELAYED}({json.dumps([least, least if most is None else most, 1 + seed * 7919])})"
        self.on_every_load(script)
        self.page.evaluate(script)

    def click_at(self, place, count=1, at=None):
        """Click at a point of the screen, whatever is there by now. The page is told that the time is `at`."""
        where = {"x": place[0], "y": place[1], "timestamp": at or time.time()}
        press = {"button": "left", "clickCount": count}
        for kind, rest in [("mouseMoved", {}), ("mousePressed", press), ("mouseReleased", press)]:
            self._devtools.send("Input.dispatchMouseEvent", {"type": kind, **where, **rest})

    @cached_property
    def _devtools(self):
        return self.page.context.new_cdp_session(self.page)

    def middle(self, locator):
        locator.hover()
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def double_click(self, locator, gap=120, counts=(1, 2)):
        """Click as a hand does: at one point though the page may move, and `gap` ms apart however busy the machine."""
        place, start = self.middle(locator), time.time()
        for turn, count in enumerate(counts):
            if turn:
                self.page.wait_for_timeout(gap)
            self.click_at(place, count, start + turn * gap / 1000)

    def close(self):
        """Close the tab as its user would, and wait until it has gone."""
        with self.page.expect_event("close"):
            self.page.close(run_before_unload=True)

    def reload(self):
        self.page.reload()
        self.settle()

    def node(self, name):
        return self.page.locator(f".surface [data-node={_quoted(name)}]")

    def state(self, name, state):
        return self.node(name).locator(f"[data-state={_quoted(state)}]")

    def belief(self, name, state):
        self.settle()
        return float(self.state(name, state).get_attribute("data-probability"))

    def saved(self, extension="json"):
        """Save through the dialog, and return the path of the download."""
        self.page.get_by_role("banner").get_by_role("button", name="Save", exact=True).click()
        dialog = self.page.get_by_role("dialog")
        dialog.get_by_label("Format").first.select_option(extension)
        with self.page.expect_download() as download:
            dialog.get_by_role("button", name="Download").click()
        download.value.save_as(path := Path(self.folder, download.value.suggested_filename))
        return path


def _quoted(text):
    return '"' + "".join(letter if letter.isalnum() else f"\\{ord(letter):06x}" for letter in text) + '"'
