"""Questions about whole tables of observations, answered with a row for each step."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np

from sepset.data import Labels, Missing, TableSource, frame_like
from sepset.data.frame_type import Frame
from sepset.data.readers.frames import is_pandas
from sepset.engine.temporal.rows import WHOLE_SEQUENCE, ImpossibleRow
from sepset.errors import QueryError, Remedy
from sepset.inference.predict import LOG_PROBABILITY
from sepset.model.distributions.checks import distinct_names
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.notices import notice
from sepset.runtime.options import refuse_mapping, whole_number
from sepset.temporal.exact import Exact
from sepset.temporal.particle_filter import EFFECTIVE, LostError, Particles, chosen_particles
from sepset.temporal.sequences import UNROLL, Sequences, read_sequences
from sepset.temporal.stamps import Every
from sepset.temporal.template_network import Targets, TemplateNetwork


class Reading(NamedTuple):
    """How a table becomes sequences: the keywords of `read_sequences`."""

    sequence: str | None = None
    time: str | None = None
    every: Every = None
    time_format: str | None = None
    ignore: Targets = ()
    missing: Missing = None
    unknown: Literal["error", "missing"] = "error"


class Method(NamedTuple):
    """Exact inference, or the particle filter."""

    method: str | None = None
    particles: int | None = None
    seed: int | None = None


def track(
    model: TemplateNetwork,
    data: TableSource | None,
    targets: Targets,
    reading: Reading,
    how: Method,
    likeliest: bool,
    log_probability: bool,
    *,
    lag: int | None,
    ahead: int = 0,
) -> Frame:
    """Return each step's posteriors given `lag` later steps, or all of them; or else those of `ahead` further steps."""
    reach = WHOLE_SEQUENCE if lag is None else min(whole_number("lag", lag), 2**40)
    count = chosen_particles(*how, reach)
    sequences = read_sequences(model, data, ahead=ahead, **reading._asdict())
    names = checked_targets(model, targets, sequences, everything=ahead > 0, may_be_none=log_probability)
    extra = {}
    with _naming_steps(sequences):
        if count:
            found, extra[EFFECTIVE] = Particles(model, sequences.pattern, names, count, how.seed).run(sequences.rows)
        else:
            found = Exact.of(model, sequences.pattern, names).track(sequences.rows, reach)
    steps = (sequences.timeline.starts[1:, None] - np.arange(ahead, 0, -1)).ravel() if ahead else None
    chosen = slice(None) if steps is None else steps
    if log_probability:
        extra[LOG_PROBABILITY] = found.log_weights
    columns = posterior_columns(model, {name: own[:, chosen] for name, own in found.posteriors.items()}, likeliest)
    return _frame(data, sequences, steps, [*columns, *((name, own[chosen]) for name, own in extra.items())])


def likeliest_path(
    model: TemplateNetwork, data: TableSource, targets: Targets, reading: Reading, log_probability: bool
) -> Frame:
    """Return each target's value at each step of the Viterbi path."""
    sequences = read_sequences(model, data, **reading._asdict())
    names = checked_targets(model, targets, sequences)
    if targets is None and len(names) > 1:
        parents = {model.template.source(parent)[0] for _, node in model.template.nodes() for parent in node.parents}
        names = tuple(name for name in names if name in parents) or names
    with _naming_steps(sequences):
        found, logs = Exact.of(model, sequences.pattern, names).path(sequences.rows, log_probability)
    columns = [
        (name, own if name in model.continuous else Labels(own, model.states(name))) for name, own in found.items()
    ]
    if log_probability:
        columns.append((LOG_PROBABILITY, np.repeat(logs, np.diff(sequences.timeline.starts)[: len(logs)])))
    return _frame(data, sequences, None, columns)


def log_likelihood(model: TemplateNetwork, data: TableSource, reading: Reading, how: Method) -> float:
    """Return the natural log of the probability of all the sequences."""
    count, sequences = chosen_particles(*how, 0), read_sequences(model, data, **reading._asdict())
    with _naming_steps(sequences):
        if count:
            return float(
                Particles(model, sequences.pattern, (), count, how.seed).run(sequences.rows)[0].log_weights.sum()
            )
        return float(Exact.of(model, sequences.pattern, ()).weigh(sequences.rows).sum())


def posterior_columns(
    model: TemplateNetwork, posteriors: Mapping[str, Floats], likeliest: bool = False
) -> list[tuple[str, Any]]:
    """Name the rows of each posterior as `predict` does."""
    columns: list[tuple[str, Any]] = []
    for name, own in posteriors.items():
        if model.is_continuous(name):
            columns += [(f"{name}.mean", own[0]), (f"{name}.sd", np.sqrt(own[1]))]
        else:
            columns += [(f"{name}={state}", own[code]) for code, state in enumerate(model.states(name))]
    if likeliest:
        for name, own in posteriors.items():
            best = own[0] if model.is_continuous(name) else Labels(own.argmax(axis=0), model.states(name))
            columns.append((name, best))
    return columns


def checked_targets(
    model: TemplateNetwork,
    targets: Targets,
    sequences: Sequences | None = None,
    everything: bool = False,
    may_be_none: bool = False,
) -> tuple[str, ...]:
    """Return the targets as a tuple, or choose them. There `may_be_none` if something else is asked for."""
    if targets is not None:
        refuse_mapping(targets)
        names = distinct_names(
            tuple(targets) if isinstance(targets, Iterable) and not isinstance(targets, str) else (targets,), "target"
        )
        for name in names:
            model.index(name)
            if name in model.template.final:
                raise QueryError(f"{name!r} is final, so it exists only once the model is unrolled.").offering(UNROLL)
            if sequences and name in sequences.pattern.complete and sequences.timeline.steps and not everything:
                notice(f"{name!r} is observed at every step, so it is certain.", Remedy("To infer it", "ignore", name))
        return names
    names = tuple(name for name in model.variables if name not in model.template.final)
    if sequences is None or everything:
        return names
    pattern = sequences.pattern
    names = tuple(name for name in names if name not in pattern.complete)
    if not names and not may_be_none:
        raise QueryError("Every variable is observed at every step.").offering(Remedy("To infer some", "ignore"))
    return tuple(name for name in names if not sequences.count_known(name)) or names


@contextmanager
def _naming_steps(sequences: Sequences) -> Iterator[None]:
    try:
        yield
    except ImpossibleRow as failure:
        raise sequences.impossible(failure.row) from None
    except LostError as failure:
        raise failure.at(sequences.timeline.describe(failure.row)) from None


def _frame(data: Any, sequences: Sequences, steps: Ints | None, columns: Sequence[tuple[str, Any]]) -> Frame:
    line = sequences.timeline
    own = {name for name, _ in columns}
    named = [*((name + "_" * (name in own), key) for name, key in line.keys(steps).items()), *columns]
    distinct_names(tuple(name for name, _ in named), "output column")
    if is_pandas(data) and (line.places is not None or len(data) != line.steps):  # Its index no longer fits.
        height = line.steps if steps is None else len(steps)
        data = sys.modules["pandas"].DataFrame(index=range(height))
    return frame_like(data, dict(named))
