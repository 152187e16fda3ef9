"""The entry point: the list of commands, and what happens when one fails.

A command's file imports the library inside its function, so that `--help` stays instant.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from functools import partial

from cyclopts import App, Parameter

from sepset.cli import first_run
from sepset.cli.progress import progress_bar
from sepset.errors import SepsetError
from sepset.runtime.notices import Notice
from sepset.runtime.progress import showing_progress
from sepset.runtime.terminal import harmless

COMMANDS = {
    "query": "Show posteriors, joints and the probability of statements, given findings.",
    "scenario": "List the scenarios of a model, or save findings and interventions in it under a name.",
    "compare": "Show the scenarios of a model side by side, as a table or a picture.",
    "explain": "Show the most probable explanations of findings.",
    "predict": "Compute posteriors for each row of a table.",
    "sample": "Draw random cases from a model.",
    "diagnose": "Rank diagnoses and the next best question, one finding at a time.",
    "decide": "Find the best decisions in an influence diagram.",
    "track": "Filter, smooth or forecast a dynamic network over a table or a stream of rows.",
    "learn": "Learn a network from a table.",
    "fit": "Fit a network's parameters to a table.",
    "validate": "Measure how well a model, or learning one, does on rows that it has not seen.",
    "drift": "Test new rows against a model, and name the variables that have changed.",
    "anomalies": "Give the surprise of each row, and the cell that causes it.",
    "diff": "Show what changed between two models, and how far answers move.",
    "check-graph": "Test the independences that a graph implies against a table.",
    "effect": "Estimate the effect of a treatment from a table and a causal graph, with its interval.",
    "select": "Find the columns that matter for one target: its Markov boundary.",
    "experiment": "Measure how well learning recovers a random network.",
    "draw": "Save a picture of a model, or of its posteriors given findings.",
    "report": "Write a report of a model as one HTML file: scenarios, results, tornado charts and assumptions.",
    "convert": "Save a model in another format.",
    "check": "Check a model and describe it.",
    "examples": "List the built-in examples, or save one.",
    "compile": "Compile every method now, so that no later run waits for the compiler.",
    "serve": "Open the workbench in a browser: explore, build, learn, diagnose and decide.",
    "api": "Answer other programs' questions about a model over HTTP.",
    "export": "Write an ONNX graph of the posteriors of some targets, for programs in any language.",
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
        app.command(
            "sepset.cli.commands.{0}:{0}".format(name.replace("-", "_")),
            name=name,
            help=summary,
            sort_key=order,
            help_format="markdown",
        )
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. A user's mistake is a short message, never a traceback."""
    if arguments is None:  # The process is ours. Looking for garbage as libraries load, and at the end, is a waste.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Any name can be shown, whatever the terminal.
    app, tokens = commands(), list(sys.argv[1:] if arguments is None else arguments)
    if arguments is None and tokens:
        first_run.prepare(tokens[0])
    try:
        _run(app, tokens)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except SepsetError as error:
        return _fail(_worded(app, tokens, error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        return _fail("There is not enough memory for this.")
    return 0


def _run(app: App, tokens: list[str]) -> None:
    command, bound, _ = app.parse_args(tokens)
    if command.__name__ not in COMMANDS:  # The help, or the version.
        app(tokens)
        return
    from sepset.cli.overwriting import check_outputs
    from sepset.cli.terminal import guarded_screen

    check_outputs(command.__name__, bound.arguments)
    bars = progress_bar if sys.stderr.isatty() else None
    with guarded_screen(partial(_worded, app, tokens)), showing_progress(bars):
        command(*bound.args, **bound.kwargs)


def _worded(app: App, tokens: list[str], message: SepsetError | Notice) -> str:
    if not message.remedies:
        return message.cause
    from sepset.cli.remedies import worded

    options = app[tokens[0]].assemble_argument_collection()
    return worded(message, {flag for option in options for flag in option.names})


def _fail(message: str) -> int:
    print(f"Error: {harmless(message)}", file=sys.stderr)
    return 1
