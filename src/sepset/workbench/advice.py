"""The library's advice names options of Python. On the page it names the controls that do the same."""

from collections.abc import Iterable

READING = "under “Reading the table”"
CUT = f"“Cut into bins” {READING}"

REWORDED = {
    "name it in `bins`; to keep its numbers, use continuous='gaussian'": "or to keep its numbers, press its “Bins…”",
    "Read it with decimal='.' for decimals, or decimal=',' for thousands.": (
        "Set “Decimal mark” to Point for decimals, or to Comma for thousands."
    ),
    "read it with decimal=',' or '.'.": f"set “Decimal mark” {READING}, or save the file without such commas.",
    "list it among the markers of missing cells": f"add it to “Marks of a missing cell” {READING} in Learn",
    "Correct it, or have unknown values read as missing.": "Correct it, or empty the cell.",
    "give its `encoding`": "give its “Text encoding”",
    "`header_line` counts": "“Line of the column names” counts",
    "Choose some with `columns`; markov_boundary finds those that matter for one target.": "Leave some columns out.",
    "Choose some with `columns`.": "Leave some columns out.",
    "Use 'bic', 'aic' or 'bge', or cut them with continuous='bins'.": f"Choose the score BIC or AIC, or {CUT}.",
    "continuous='bins'": CUT,
    "Fill them with `impute`, or leave out": "Fill them, or leave out",
    "say with `missing` what marks a hole": f"change “Marks of a missing cell” {READING}",
    " List a variable in `fixed` to keep its distribution.": "",
    "Name fewer targets, or predict with lazy=True.": "Predict fewer variables, or split the table.",
    " With impossible='null', such rows give nulls.": "",
    " `every` sets another.": "",
    "Retract one of them.": "Clear one of them first.",
    "set `every` to the distance between steps": "choose no “Time column”",
    "set `every`.": "choose no “Time column”.",
    ", method='particles',": "",
    "try unroll(steps)": "use “Entered by step”",
    "give order=[...] (--order); or, if each decision knows only its own parents, solve with limited_memory=True "
    "(--limited-memory)": "let each decision see only its parents",
    " with limited_memory=True (--limited-memory)": "",
    "the case's max_work or max_memory": "the workbench's limits",
    ", or raise those limits.": ".",
    "max_work is": "the limit on work is",
    "max_memory is": "the limit on memory is",
}
# What follows these names the user's own column or number, and has no control on the page.
CUT_FROM = (" To infer it, pass ignore=", " If not, set every=")


def for_the_page(message: str) -> str:
    """Return a notice or an error as someone who writes no code can act on it.

    >>> for_the_page("`header_line` counts from 1, so it cannot be 0.")
    '“Line of the column names” counts from 1, so it cannot be 0.'
    """
    for start in CUT_FROM:
        message = message.partition(start)[0]
    for python, page in REWORDED.items():
        message = message.replace(python, page)
    return message


def worded(notices: Iterable[str]) -> list[str]:
    """Return each notice once, in the page's words."""
    return list(dict.fromkeys(map(for_the_page, notices)))
