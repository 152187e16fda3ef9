"""One server and a few tabs for test after test. A used tab opens the page in a quarter of the time."""

import tempfile
import time
from contextlib import contextmanager

from starlette.responses import HTMLResponse

from sepset.runtime.http import quiet_server
from sepset.workbench.app import application
from sepset.workbench.guards import HEADERS
from sepset.workbench.server import Server
from sepset.workbench.workspace import Workspace
from tests.support.workbench import QUIET, Bench, browser_path

VIEWPORT = {"width": 1400, "height": 900}
GRACE_SECONDS = 1
# Fewer processes pass fewer messages, which spares a quarter of the work of opening a page.
FEW_PROCESSES = ["--in-process-gpu", "--disable-site-isolation-trials", "--enable-features=NetworkServiceInProcess2"]

# No test looks at pixels, and to fill them is a quarter of the browser's work. Take this off to make a screenshot.
TRANSPARENT = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("body, dialog, ::backdrop { opacity: 0 }");
  document.adoptedStyleSheets = [sheet];
}"""

# A tab keeps its process, and so the compiled scripts, only among pages of one origin and one opener policy.
BLANK = HTMLResponse(
    '<!doctype html><link rel="icon" href="data:,">',
    headers={"Cross-Origin-Opener-Policy": HEADERS["Cross-Origin-Opener-Policy"]},
)


class LastingServer(Server):
    """Keeps its address and token, by which a browser caches the scripts, and takes a new workspace for each test."""

    def __init__(self):
        super().__init__(None)
        self.blank_url = f"{self.origin}/blank"
        self._app, self._under_way = BLANK, []
        self._running = quiet_server(self, GRACE_SECONDS)

    def run(self):
        self._running.run([self._socket])

    async def __call__(self, scope, receive, send):
        (under_way := self._under_way).append(scope)
        try:
            await (BLANK if scope["path"] == "/blank" else self._app)(scope, receive, send)
        finally:
            under_way.pop()

    @contextmanager
    def working_in(self, folder):
        self.workspace = Workspace(folder)
        self._app, self._under_way = application(self.workspace, self.token, self.port), []
        try:
            yield self
        finally:
            self._app, deadline = BLANK, time.monotonic() + GRACE_SECONDS
            while self._under_way and time.monotonic() < deadline:
                time.sleep(0.005)
            self.workspace.close()


class Tabs:
    """Lends tabs, and takes them back blank: with no page loaded, and nothing left of what a test has set."""

    def __init__(self, context, blank_url):
        self.context, self._blank_url = context, blank_url
        self._spare, self._lent = [], []

    def lend(self, server, folder):
        self._lent.append(Bench(server, self._spare.pop() if self._spare else self.context.new_page(), folder))
        return self._lent[-1]

    def take_back(self):
        """Return the faults of the tabs that were lent."""
        lent, self._lent = self._lent, []
        for bench in reversed(lent):
            if not (page := bench.page).is_closed():
                bench.leave(self._blank_url)
                page.mouse.move(0, 0)
                page.emulate_media(color_scheme="light")
                if page.viewport_size != VIEWPORT:
                    page.set_viewport_size(VIEWPORT)
                self._spare.append(page)
        for page in self.context.pages:
            if page not in self._spare:
                page.close()
        self.context.clear_cookies()
        self.context.clear_permissions()
        return [fault for bench in lent for fault in bench.faults]


@contextmanager
def lasting_context():
    """Start a browser with a profile on disk, as only such a one keeps compiled scripts for its next tab."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile, sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            profile,
            executable_path=browser_path(),
            args=[*QUIET, *FEW_PROCESSES],
            viewport=VIEWPORT,
            reduced_motion="reduce",  # A spinner would have the page drawn 60 times a second while a test waits.
        )
        try:
            context.add_init_script(TRANSPARENT)
            yield context
        finally:
            context.close()
