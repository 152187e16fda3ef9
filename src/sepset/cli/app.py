"""The entry point: the list of commands, and what happens when one fails.

A command's file imports the library inside its function, so that `--help` stays instant.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from sepset.cli.progress import progress_bar
from sepset.errors import SepsetError
from sepset.runtime.progress import showing_progress

COMMANDS = {
    "query": "Show posteriors, joints and the probability of statements, given findings.",
    "explain": "Show the most probable explanations of findings.",
    "predict": "Compute posteriors for each row of a table.",
    "sample": "Draw random cases from a model.",
    "diagnose": "Rank diagnoses and the next best question, one finding at a time.",
    "decide": "Find the best decisions in an influence diagram.",
    "track": "Filter, smooth or forecast a dynamic network over a table or a stream of rows.",
    "learn": "Learn a network from a table.",
    "fit": "Fit a network's numbers to a table.",
    "validate": "Measure how well a model, or learning one, does on rows that it has not seen.",
    "select": "Find the columns that matter for one target: its Markov boundary.",
    "experiment": "Measure how well learning recovers a random network.",
    "draw": "Save a picture of a model, or of its posteriors given findings.",
    "convert": "Save a model in another format.",
    "check": "Check a model and describe it.",
    "examples": "List the built-in examples, or save one.",
    "serve": "Open the workbench in a browser: explore, build, learn, diagnose and decide.",
}


def _version() -> str:
    from importlib.metadata import version

    return version("sepset")


def commands() -> App:
    """Return the command line. Each command loads when it is used."""
    app = App(
        name="sepset",
        help="Bayesian networks: build or learn a model, enter what you know, and ask what is likely.",
        version=_version,
        help_format="plaintext",  # The list of commands needs no Markdown reader, which is slow to import.
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"sepset.cli.{name}:{name}", name=name, help=summary, sort_key=order, help_format="markdown")
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. A user's mistake is a short message, never a traceback."""
    if arguments is None:  # The process is ours. Looking for garbage as libraries load, and at the end, is a waste.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Any name can be shown, whatever the terminal.
    try:
        with showing_progress(progress_bar if sys.stderr.isatty() else None):
            commands()(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except SepsetError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        return _fail("There is not enough memory for this.")
    return 0


def _fail(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return 1
