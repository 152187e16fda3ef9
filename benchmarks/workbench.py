"""The workbench in a real browser: from a click to the repainted bars, frames while panning, and start-up."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import sepset as ss
from benchmarks.harness import Table, figure
from benchmarks.networks import generated, unpacked
from sepset.workbench.launching import exercise_kernels
from tests.support.workbench import Bench, launched_browser

CLICKS, FRAMES = 12, 60

# The time runs from the click until the frame with the new bars has been handed over for display.
CLICK = """(row) => new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  });
  observer.observe(row, { attributeFilter: ["aria-pressed"] });
  const start = performance.now();
  row.click();
})"""
PAN = """async ([id, zoom, frames]) => {
  const { cameraFor } = await import(document.querySelector("script").src.replace("main.js", "canvas/camera.js"));
  const camera = cameraFor(`${id} model `);
  camera.fit();
  if (zoom) camera.zoomBy(zoom / camera.zoom);
  await new Promise((resolve) => setTimeout(resolve, 500));
  const times = [];
  for (let frame = 0; frame <= frames; frame++) {
    times.push(await new Promise(requestAnimationFrame));
    camera.pan(15 * Math.cos((2 * Math.PI * frame) / frames), 5 * Math.sin((2 * Math.PI * frame) / frames));
  }
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  return [camera.zoom, document.querySelectorAll(".node.full").length, gaps];
}"""
ROWS_IN_VIEW = """() => [...document.querySelectorAll(".surface [data-state]")]
  .filter((row) => row.dataset.probability > 0.02 && row.dataset.probability < 0.98)
  .map((row) => [row.closest("[data-node]").dataset.node, row.dataset.state])"""


@contextmanager
def served(path: Path, folder: str) -> Iterator[SimpleNamespace]:
    """Run `sepset serve` as a user would."""
    command = [sys.executable, "-c", "from sepset.cli.app import main; main()", "serve", str(path), "--no-browser"]
    start, environment = time.perf_counter(), os.environ | {"SEPSET_STATE": folder}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment
    ) as run:
        try:
            url = run.stdout.readline().strip()
            yield SimpleNamespace(url=url, origin=url.partition("/?")[0], start=start, pid=run.pid)
        finally:
            run.terminate()


def peak_memory(pid: int) -> str:
    status = Path(f"/proc/{pid}/status")
    return figure(int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024) if status.exists() else "-"


def await_kernels(bench: Bench) -> None:
    address = bench.server.url.replace("/?", "/api/documents.is_warming?")
    while bench.page.request.post(address).json()["result"]:
        time.sleep(0.1)


def clicks(bench: Bench, model: Any) -> tuple[list[float], list[float]]:
    """Return the milliseconds in the page and in Python for each click, having checked that the answers agree."""
    if not bench.page.locator(".surface [data-state]").count():
        bench.page.get_by_label("Find a variable").fill(model.variables[len(model.variables) // 2])
        bench.page.keyboard.press("Enter")
        bench.page.keyboard.press("Escape")
        bench.settle()
    rng, findings, in_page, in_python = np.random.default_rng(0), {}, [], []
    for _ in range(CLICKS + 1):
        rows = bench.page.evaluate(ROWS_IN_VIEW)
        name, state = next(iter(findings.items())) if len(findings) > 3 or not rows else rows[rng.integers(len(rows))]
        if findings.pop(name, None) is None:
            findings[name] = state
        in_page.append(bench.state(name, state).evaluate(CLICK))
        shown = (
            float(bench.state(*rows[0]).get_attribute("data-probability")) if bench.state(*rows[0]).count() else None
        )
        start = time.perf_counter()
        marginals = model.given(findings).marginals()
        in_python.append(1000 * (time.perf_counter() - start))
        assert shown is None or abs(shown - marginals[rows[0][0]][rows[0][1]]) < 1e-9
    return in_page[1:], in_python[1:]


def run() -> list[Table]:
    clicking = Table(
        "Click to repaint",
        f"`sepset serve` and headless Chromium without a GPU, in a window of 1,400 by 900. Medians of {CLICKS} clicks "
        "that enter or clear findings, each saved to disk and waiting for the next frame at 60 a second, beside all "
        "marginals in Python. Opening runs from the command to the drawn network. The aims are 50 ms on alarm and "
        "100 ms on pathfinder.",
        ["Network", "Nodes", "Python, ms", "Click, ms", "Slowest click, ms", "Opening, s", "Server, MB"],
    )
    panning = Table(
        "Panning",
        f"The time between {FRAMES} frames while the view moves by up to 15 pixels in each. "
        "16.7 ms is the screen's pace.",
        ["Network", "Zoom", "Nodes with bars", "Median, ms", "95th percentile, ms"],
    )
    exercise_kernels()
    with tempfile.TemporaryDirectory() as folder, launched_browser() as browser:
        ss.save(generated("ladder", 3000), ladder := Path(folder, "ladder.json"))
        for path in (*map(unpacked, ["alarm", "pathfinder", "munin2"]), ladder):
            model, context = ss.load(path), browser.new_context(viewport={"width": 1400, "height": 900})
            with served(path, folder) as server:
                bench = Bench(server, context.new_page(), folder)
                bench.page.goto(server.url)
                bench.page.locator(".node, .overview").first.wait_for(state="attached")
                opening = time.perf_counter() - server.start
                bench.settle()
                await_kernels(bench)
                in_page, in_python = clicks(bench, model)
                times = statistics.median(in_python), statistics.median(in_page), max(in_page), opening
                clicking.add(path.stem, f"{len(model.variables):,}", *map(figure, times), peak_memory(server.pid))
                for wanted in (None, 0.25, 0.6, 1.0) if path.stem == "munin2" else ():
                    zoom, drawn, frames = bench.page.evaluate(PAN, [bench.id, wanted, FRAMES])
                    panning.add(path.stem, f"{zoom:.0%}", f"{drawn:,}", *map(figure, np.percentile(frames, [50, 95])))
                assert not bench.faults, bench.faults
                context.close()
    return [clicking, panning]
