"""The main commands as a user first meets them: in a new process, and before anything is compiled."""

import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from benchmarks.harness import Table, figure, process_cost
from benchmarks.survey.catalogue.commands import LINES, arguments
from benchmarks.survey.entries import Size
from benchmarks.survey.inputs import Inputs, close_resources
from benchmarks.survey.measuring import described

SIZE = Size(20, 2000)
COMMANDS = ["convert", "query", "explain", "sample", "predict", "diagnose", "fit", "learn", "draw"]
COMMANDS += ["scenario", "compare", "report", "effect", "check-graph", "drift", "anomalies", "diff", "export"]
PATIENCE = 120


def _cost(words: list[str], **environment: str) -> list[str]:
    try:
        taken, peak = process_cost(
            ["timeout", PATIENCE, Path(sys.executable).with_name("sepset"), *words], **environment
        )
    except RuntimeError as problem:
        return [described(problem), ""]
    return [figure(taken), figure(peak)]


def _serving(inputs: Inputs, cache: str) -> list[str]:
    from benchmarks.workbench import peak_memory, served

    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    try:
        with patch.dict(os.environ, NUMBA_CACHE_DIR=cache), served(inputs["model_file"], str(inputs["folder"])) as run:
            browser.open(run.url, timeout=PATIENCE).read()
            return [figure(time.perf_counter() - run.start), peak_memory(run.pid)]
    except (OSError, ValueError) as problem:
        return [described(problem), ""]


def _answering(inputs: Inputs, cache: str) -> list[str]:
    from benchmarks.service import started
    from benchmarks.workbench import peak_memory

    question = json.dumps({"findings": inputs["findings"], "targets": [inputs["middle"]]}).encode()
    words, start = ("-m", "sepset", "api", inputs["model_file"], "--port", 0), time.perf_counter()
    try:
        with patch.dict(os.environ, NUMBA_CACHE_DIR=cache), started(*words) as (url, process):
            request = Request(f"{url}/query", question, {"Content-Type": "application/json"})
            build_opener(ProxyHandler({})).open(request, timeout=PATIENCE).read()
            return [figure(time.perf_counter() - start), peak_memory(process.pid)]
    except (OSError, ValueError) as problem:
        return [described(problem), ""]


def table(pattern: str) -> Table:
    found = Table(
        "Fresh processes",
        f"Each command from start to exit, by the clock, on {SIZE.variables} variables and {SIZE.rows:,} rows. The "
        "commands run in this order over one compile cache that starts empty, so the first run of each compiles "
        "what those above it did not need.",
        ["Command", "First run, s", "Peak, MB", "Second run, s", "Peak, MB"],
    )
    inputs = Inputs(SIZE)
    with tempfile.TemporaryDirectory() as cache:
        for command in COMMANDS:
            if re.search(pattern, f"Fresh processes: {command}"):
                words = arguments(command, LINES[command][1], inputs)
                found.add(f"`{command}`", *(cell for _ in range(2) for cell in _cost(words, NUMBA_CACHE_DIR=cache)))
        if re.search(pattern, "Fresh processes: serve"):
            found.add("`serve`, to its first page", *_serving(inputs, cache), *_serving(inputs, cache))
        if re.search(pattern, "Fresh processes: api"):
            found.add("`api`, to its first answer", *_answering(inputs, cache), *_answering(inputs, cache))
    close_resources()
    return found
