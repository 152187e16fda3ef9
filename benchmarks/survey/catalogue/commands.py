"""The commands, from their arguments to their output, inside one process."""

import contextlib
import io

from benchmarks.survey.entries import ROWS, VARIABLES, Entry, by_rows, by_variables
from benchmarks.survey.inputs import Inputs, made
from sepset.cli.app import main

# A word in braces is an input. `{options}` stands for several.
LINES = {
    "query": (VARIABLES, "{model_file} {options}"),
    "explain": (VARIABLES, "{model_file} {options}"),
    "predict": (ROWS, "{model_file} {table_file} --target {middle} -o {folder}/predicted.csv"),
    "sample": (ROWS, "{model_file} --rows {rows} -o {folder}/sampled.csv"),
    "diagnose": (VARIABLES, "{model_file} --target {middle} --once {options}"),
    "decide": (VARIABLES, "{diagram_file}"),
    "track": (by_rows(10_000, variables=5, unit="steps"), "{hmm_file} {symbols_file} --smooth -o {folder}/tracked.csv"),
    "learn": (ROWS, "{table_file} -o {folder}/learned.json"),
    "fit": (ROWS, "{model_file} {table_file} -o {folder}/fitted.json"),
    "select": (ROWS, "{table_file} --target {middle}"),
    "validate": (ROWS, "{table_file} --target {middle} --folds 3 --method hill-climb"),
    "draw": (by_variables(20), "{model_file} -o {folder}/drawn.svg"),
    "experiment": (ROWS, "--rows {rows}"),
    "scenario": (VARIABLES, "{model_file} Seen {options} -o {folder}/seen.json"),
    "compare": (VARIABLES, "{staged_file}"),
    "report": (by_variables(20), "{staged_file} {last} -o {folder}/report.html"),
    "effect": (by_rows(1000, variables=10), "{study_file} {mixed_file} {middle} {last}"),
    "check-graph": (ROWS, "{model_file} {table_file}"),
    "drift": (ROWS, "{model_file} {table_file}"),
    "anomalies": (ROWS, "{model_file} {table_file} -o {folder}/anomalies.csv"),
    "diff": (VARIABLES, "{model_file} {fitted_file}"),
    "export": (VARIABLES, "{model_file} --target {middle} -o {folder}/model.onnx"),
    "convert": (VARIABLES, "{model_file} {folder}/converted.xdsl"),
    "check": (VARIABLES, "{model_file}"),
    "examples": (VARIABLES, ""),
}


@made
def options(findings):
    return [f"--given={name}={state}" for name, state in findings.items()]


def arguments(command: str, line: str, inputs: Inputs) -> list[str]:
    words = (inputs["options"] if word == "{options}" else [word.format_map(inputs)] for word in line.split())
    return [command, *(word for some in words for word in some)]


def _command(command, scale, line):
    def work(inputs):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
            if main(arguments(command, line, inputs)):
                raise RuntimeError(errors.getvalue())

    return Entry(f"sepset {command}", scale, work)


ENTRIES = [_command(command, *parts) for command, parts in LINES.items()]
