"""Run jobs in another process, so that one which crashes or hangs in compiled code costs only its own row."""

import logging
import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection
from typing import Any

PATIENCE = 120.0  # Seconds by the clock, which allow for compiling on a busy machine.


def _serve(job: Callable[[Any], Any], connection: Connection) -> None:
    from benchmarks.survey.inputs import close_resources
    from sepset.runtime.kernels import allow_uncompiled

    allow_uncompiled(0)
    logging.disable()
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    while (key := connection.recv()) is not None:
        connection.send(job(key))
    close_resources()


def isolated(job: Callable[[Any], Any], keys: Iterable[Any], patience: float = PATIENCE) -> Iterator[Any]:
    """Yield `job(key)` for each key, or a ChildProcessError that says why there is no result."""
    context, process = multiprocessing.get_context("spawn"), None
    try:
        for key in keys:
            if process is None:
                connection, far_end = context.Pipe()
                (process := context.Process(target=_serve, args=(job, far_end))).start()
                far_end.close()
            connection.send(key)
            try:
                if connection.poll(patience):
                    yield connection.recv()
                    continue
                problem = f"over {patience:g} s"
            except (EOFError, ConnectionError):
                problem = "failed: the process died"
            process.kill()
            process.join()
            process = None
            yield ChildProcessError(problem)
        if process is not None:
            connection.send(None)  # It leaves by itself, and so removes its files.
            process.join(patience)
    finally:
        if process is not None:
            process.kill()
