"""Posteriors for each row of a table."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from sepset.data import CodedTable, Labels, Missing, TableSource, code_parts, frame_like, open_table
from sepset.data.dataset import Dataset
from sepset.data.kept import keep_here
from sepset.data.parts import rows_in_a_part
from sepset.data.readers.frames import frame_source, is_lazy
from sepset.data.results import lazy_frame
from sepset.data.source import Origin
from sepset.data.writers.beside import Chosen, OwnColumns
from sepset.errors import ImpossibleEvidenceError, QueryError, Remedy, TooLargeError, amount, listing
from sepset.inference.extrapolation import FarValues, far_values, flag_cells
from sepset.inference.methods import method_for, solver_for
from sepset.inference.reports import by_method
from sepset.inference.solver import Solver, output_spans, row_findings
from sepset.model.distributions.checks import distinct_names, listed
from sepset.model.evidence import Pairs
from sepset.runtime.arrays import Floats
from sepset.runtime.executors import THREADS, ExecutorLike, is_dask_frame, running_on
from sepset.runtime.held import Held
from sepset.runtime.notices import notice
from sepset.runtime.progress import progress, showing_progress
from sepset.runtime.threads import chunks, on_one_thread

if TYPE_CHECKING:
    import polars as pl

    from sepset.data.frame_type import Frame
    from sepset.model.base import Model

LOG_PROBABILITY = "log_probability"
MOST_CELLS = 2**30


def predict(
    model: "Model",
    data: TableSource,
    targets: str | Iterable[str] | None,
    *,
    keep: Chosen,
    likeliest: bool,
    log_probability: bool,
    impossible: Literal["error", "null"],
    unknown: Literal["error", "missing"],
    missing: Missing,
    lazy: bool | None,
    executor: ExecutorLike,
    method: str | None,
    options: Mapping[str, Any],
) -> "Frame | pl.LazyFrame":
    """Do as `Model.predict` says."""
    if impossible not in ("error", "null"):
        raise QueryError(f"impossible must be 'error' or 'null', not {impossible!r}.")
    names = () if targets is None else distinct_names(listed((targets,)), "target")
    for name in names:
        model.index(name)
    request = _Request(model, names, log_probability, method, options, likeliest, flags_far=True)
    reading = {"missing": missing, "unknown": unknown}
    if lazy is None and is_dask_frame(data):
        from dask.dataframe.utils import make_meta

        each = partial(_for_partition, request, targets is None, impossible, reading, keep)
        return data.map_partitions(each, meta=each(make_meta(data)))  # type: ignore[union-attr]
    lazy = is_lazy(data) if lazy is None else lazy
    with running_on(executor, data):
        if isinstance(data, str | os.PathLike):
            data = open_table(data, model=model)
        elif keep and is_lazy(data):
            data = data.collect()  # type: ignore[union-attr]  # A query need not give its rows in one order twice.
        own = OwnColumns(data, keep) if keep else None
        request = request._replace(taken=frozenset(own.names if own and keep is True else ()))
        request, table = _read(request, targets is None, data, reading)
        if lazy:
            results = _lazily(request, table, impossible)
        else:
            results = frame_like(data, request.columns(_in_memory(request, table, impossible)))
        return own.beside(results) if own else results


class _Tally(NamedTuple):
    """What there is to say about the answers for some rows."""

    rows: int
    exact: bool = True
    unreliable: int = 0
    impossible: int = 0
    first_impossible: int = 0
    far: Sequence[FarValues] = ()


class _Answers(NamedTuple):
    posteriors: Floats
    logs: Floats
    tally: _Tally


class _Request(NamedTuple):
    model: "Model"
    targets: Sequence[str]
    weighed: bool
    method: str | None
    options: Mapping[str, Any]
    likeliest: bool = False
    taken: frozenset[str] = frozenset()
    """The names that a column of likeliest states must not have."""
    flags_far: bool = False

    def solver(self, findings: Pairs = ()) -> Solver:
        return solver_for(self.model, findings, self.method, self.options)

    @property
    def headers(self) -> list[str]:
        return [header for name in self.targets for header in headers_of(self.model, name)]

    def columns(self, answers: _Answers) -> dict[str, Any]:
        model, (probabilities, logs, _) = self.model, answers
        columns: dict[str, Any] = {}
        failed, spans = logs == -np.inf, output_spans(model, self.targets)
        for name, span in spans.items():
            columns.update(zip(headers_of(model, name), probabilities[span], strict=True))
            columns.update(_moment_columns(model, name, probabilities[span]))
        for name, span in spans.items() if self.likeliest else ():
            own = probabilities[span]
            header = f"{name}.likeliest" if name in self.taken else name
            if model.is_continuous(name):
                columns[header] = own[0].copy()
            else:
                columns[header] = Labels(np.where(failed, -1, own.argmax(axis=0)), model.states(name))
        if self.weighed:
            columns[LOG_PROBABILITY] = np.where(failed, np.nan, logs)
        return columns


def _read(request: _Request, all_absent: bool, data: TableSource, reading: Any) -> tuple[_Request, Dataset]:
    """Code the evidence. With `all_absent`, the targets are the variables that turn out to have no column."""
    model, names = request[:2]
    table = code_parts(data, model=model, ignore=names, numeric=model.continuous, **reading)
    if all_absent:
        present = {*table.names, *table.numeric}
        names = tuple(name for name in model.variables if name not in present)
        request = request._replace(targets=names)
    if not names and not request.weighed:
        raise QueryError(
            "The table has a column for every variable, so name the targets to predict. "
            "Their own columns will not be used as evidence."
        )
    added = [*(names if request.likeliest else ()), *([LOG_PROBABILITY] if request.weighed else ())]
    distinct_names((*request.headers, *added), "output column")
    return request, table


def _for_partition(
    request: _Request,
    all_absent: bool,
    impossible: str,
    reading: Any,
    keep: Chosen,
    frame: Any,
    partition_info: Any = None,
) -> Any:
    source = frame_source(frame)
    if partition_info:
        source = replace(source, origin=Origin(f"partition {partition_info['number']}"))
    with on_one_thread(), running_on(THREADS):
        request, table = _read(request, all_absent, source, reading)
        request = request._replace(taken=frozenset(source.names if keep is True else ()))
        results = frame_like(frame, request.columns(_in_memory(request, table, impossible)))
        return OwnColumns(frame, keep).beside(results) if keep else results


def _portions(request: _Request, table: Dataset, advance: Callable[[float], None]) -> Iterator[Any]:
    """Yield the parts of a table, cut further where the answers would take more room than the evidence."""
    most = rows_in_a_part(len(request.headers))
    for held, start, stop in zip(table.tables().parts, table.starts, table.starts[1:], strict=False):
        for span in chunks(stop - start, most) or [(0, 0)]:
            yield held, slice(*span)
        advance(stop - start)


def _answer_portion(request: _Request, portion: tuple[Held[CodedTable], slice]) -> _Answers:
    with showing_progress(None):
        return _answer(request, portion[0].get().some_rows(portion[1]))


def _in_memory(request: _Request, table: Dataset, impossible: str) -> _Answers:
    _check_size(request, table.rows)
    if table.parts.at_hand:
        answers = _answer(request, table.whole())
        _settle(request, table, [answers.tally], impossible)
        return answers
    whole = _Answers(np.empty((len(request.headers), table.rows)), np.empty(table.rows), _Tally(table.rows))
    tallies, start = [], 0
    with progress("Predicting", table.rows) as advance:
        for answers in table.parts.executor.map(partial(_answer_portion, request), _portions(request, table, advance)):
            rows = slice(start, start + len(answers.logs))
            start = rows.stop
            whole.posteriors[:, rows], whole.logs[rows] = answers.posteriors, answers.logs
            tallies.append(answers.tally)
    _settle(request, table, tallies, impossible)
    return whole


def _lazily(request: _Request, table: Dataset, impossible: str) -> Any:
    """Answer now, so that an error comes before any output, and keep the answers for a lazy frame to read."""
    with progress("Predicting", table.rows) as advance:
        portions = _portions(request, table, advance)
        kept = keep_here(table.parts.executor.map(partial(_answer_portion, request), portions))
    _settle(request, table, kept.map(_Tally._make, attrgetter("tally")), impossible)

    def frames() -> Iterator[Any]:
        return (frame_like(None, request.columns(answers)) for answers in kept)

    first = next(frames())
    return first.lazy() if len(kept) == 1 else lazy_frame(frames, first.schema)


def headers_of(model: "Model", name: str) -> list[str]:
    """Return the columns that a prediction of `name` has."""
    if model.is_continuous(name):
        return [f"{name}.mean", f"{name}.sd"]
    return [f"{name}={state}" for state in model.states(name)]


def state_moments(model: "Model", name: str) -> Floats | None:
    """Return each state's mean and spread, for a measurement that was learned in bins or as a few numerals."""
    if model.is_continuous(name):
        return None
    note, states = model.annotations.notes.get(name), model.states(name)
    if note and len(note.state_values) == len(note.state_spreads) == len(states):
        return np.array([note.state_values, note.state_spreads])
    if getattr(getattr(model, "report", None), "target", None) == name:
        with suppress(ValueError):
            return np.array([np.array(states, np.float64), np.zeros(len(states))])
    return None


def _moment_columns(model: "Model", name: str, probabilities: Floats) -> dict[str, Floats]:
    if (moments := state_moments(model, name)) is None:
        return {}
    values, spreads = moments
    mean = (values[:, None] * probabilities).sum(axis=0)
    variance = (((values[:, None] - mean) ** 2 + spreads[:, None] ** 2) * probabilities).sum(axis=0)
    return {f"{name}.mean": mean, f"{name}.sd": np.sqrt(variance)}


def posteriors(
    model: "Model",
    table: CodedTable,
    targets: Sequence[str],
    weighed: bool = True,
    impossible: Literal["error", "null"] = "null",
    method: str | None = None,
    **options: Any,
) -> tuple[Floats, Floats]:
    """Return the posteriors [state of a target, row] and, if `weighed`, each row's log probability.

    `table` is coded by the model's states. An impossible row has NaN posteriors and a log of minus infinity.
    A continuous target has two entries, its mean and its standard deviation.
    """
    request = _Request(model, targets, weighed, method, options)
    _check_size(request, table.rows)
    answers = _answer(request, table)
    _settle(request, table, [answers.tally], impossible)
    return answers.posteriors, answers.logs


def _check_size(request: _Request, rows: int) -> None:
    if (cells := rows * len(request.headers)) > MOST_CELLS:
        raise TooLargeError(
            f"The posteriors of {listing(request.targets)} for {amount(rows)} rows have {amount(cells)} cells; the "
            f"limit in memory is {amount(MOST_CELLS)}. Name fewer targets.",
            cells,
        ).offering(Remedy("To have the answers wait on disk", "lazy", True))


def _evidence(table: CodedTable, targets: Sequence[str]) -> CodedTable:
    """Return a table without the columns of the targets."""
    if (unused := set(targets)).isdisjoint(table.names + table.numeric):
        return table
    coded, numeric = ([at for at, name in enumerate(own) if name not in unused] for own in (table.names, table.numeric))
    return replace(
        table,
        names=tuple(table.names[at] for at in coded),
        states=tuple(table.states[at] for at in coded),
        codes=table.codes[coded],
        numeric=tuple(table.numeric[at] for at in numeric),
        numbers=table.numbers[numeric],
    )


def _answer(request: _Request, table: CodedTable) -> _Answers:
    solver = request.solver()
    evidence = _evidence(table, request.targets)
    found = solver.predict(evidence, tuple(request.targets), request.weighed)
    failed = np.flatnonzero(found.logs == -np.inf)
    tally = _Tally(table.rows, solver.exact, found.unreliable, len(failed), int(failed[0]) if len(failed) else 0)
    return _Answers(found.posteriors, found.logs, tally._replace(far=far_values(request.model, evidence)))


def _settle(request: _Request, table: CodedTable | Dataset, tallies: Iterable[_Tally], impossible: str) -> None:
    """Name the first impossible row, if that is an error, and say if the answers are approximate."""
    start, failed, firsts, exact, unreliable = 0, 0, [], True, 0
    far: list[FarValues] = []
    for tally in tallies:
        far += [own._replace(row=start + own.row) for own in tally.far]
        firsts += [start + tally.first_impossible] if tally.impossible else []
        start, failed = start + tally.rows, failed + tally.impossible
        exact, unreliable = exact and tally.exact, unreliable + tally.unreliable
    if failed and impossible == "error":
        row = _evidence(table.some_rows(slice(firsts[0], firsts[0] + 1)), request.targets)
        clash = request.solver(row_findings(row, 0)).clash()
        others = f" {failed - 1:,} more rows are impossible." if failed > 1 else ""
        why = f": {clash.reason}" if clash.reason else "."
        cause = f"In {table.place(firsts[0])}, the evidence is impossible{why}{others}"
        error = ImpossibleEvidenceError(cause, clash.variables, clash.reason)
        raise error.offering(Remedy("To have such rows give empty cells", "impossible", "null"))
    if request.flags_far:
        flag_cells(request.model, far, table.place)
    if not exact:
        caveat = f", and unreliable for {unreliable:,} rows" if unreliable else ""
        method = method_for(request.model, request.method).name
        notice(f"These predictions are approximate{by_method(method)}{caveat}.")
