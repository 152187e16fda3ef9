"""Seeded inputs of any size, made on demand. Each maker's arguments name other inputs, as pytest's fixtures do."""

import inspect
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import sepset as ss
from benchmarks.harness import SHARED
from benchmarks.survey.entries import Size

SEED = 7919
REACH = 6  # A variable's parents are among so many before it, which keeps exact inference linear.
_makers: dict[str, Callable[..., Any]] = {}
_fresh: set[str] = set()
_resources = ExitStack()


def made(maker: Callable[..., Any]) -> Callable[..., Any]:
    """Register an input that is made once for each size."""
    if _makers.setdefault(maker.__name__, maker) is not maker:
        raise ValueError(f"Two inputs are called {maker.__name__}.")
    return maker


def fresh(maker: Callable[..., Any]) -> Callable[..., Any]:
    """Register an input that remembers its answers or changes, and so is made again for every call."""
    _fresh.add(maker.__name__)
    return made(maker)


@cache
def shared_resource(opener: Callable[[], AbstractContextManager[Any]]) -> Any:
    """Open something that all sizes share, until `close_resources`."""
    return _resources.enter_context(opener())


def close_resources() -> None:
    shared_resource.cache_clear()
    _resources.close()


class Inputs:
    """The inputs of one size."""

    def __init__(self, size: Size) -> None:
        self._known: dict[str, Any] = {"size": size, "inputs": self}

    def __getitem__(self, name: str) -> Any:
        if name in _fresh or name not in self._known:
            self._known[name] = _makers[name](*self.arguments(_makers[name]))
        return self._known[name]

    def arguments(self, function: Callable[..., Any], skip: int = 0) -> list[Any]:
        """Return what `function` asks for, but for its first `skip` arguments. A built-in asks for nothing."""
        code = function.__code__ if inspect.isfunction(function) else None
        return [self[name] for name in code.co_varnames[skip : code.co_argcount]] if code else []


def labels(count: int) -> list[str]:
    return [f"s{code}" for code in range(count)]


def random_table(rng: np.random.Generator, states: int, parents: list[str], rows: int) -> ss.Table:
    return ss.Table(labels(states), 0.94 * rng.dirichlet(np.full(states, 0.7), rows) + 0.06 / states, parents)


@fresh
def rng(size):
    return np.random.default_rng([SEED, size.variables])


@made
def folder():
    return Path(tempfile.mkdtemp(dir=shared_resource(tempfile.TemporaryDirectory)))


@made
def families(size, rng):
    """Each variable's parents."""
    names = [f"v{node:06}" for node in range(size.variables)]
    parents = {
        "random": lambda node: sorted(
            {max(0, node - int(back)) for back in [rng.integers(1, 3), *rng.integers(1, REACH + 1, rng.integers(3))]}
        ),
        "chain": lambda node: [node - 1],
        "star": lambda node: [0],
        "noisy-or": lambda node: range(node) if node == size.variables - 1 else [],
    }[size.shape]
    return {name: [names[parent] for parent in parents(node)] if node else [] for node, name in enumerate(names)}


@made
def net(size, rng, inputs):
    if "/" in size.shape:
        return ss.load(SHARED / size.shape)
    parents = inputs["families"]
    counts = {name: size.states or int(rng.integers(2, 5)) for name in parents}
    return ss.Network(
        {
            name: ss.NoisyOr({cause: ("s0", rng.uniform(0, 0.02)) for cause in own}, leak=0.01, states=labels(2))
            if size.shape == "noisy-or" and own
            else random_table(rng, counts[name], own, int(np.prod([counts[parent] for parent in own])))
            for name, own in parents.items()
        }
    )


@made
def arrays(net):
    """What a user would type: states, numbers and parents."""
    return {
        name: (list(net.states(name)), net.table(name), list(net.parents(name)))
        for name in net.variables
        if not getattr(net.distribution(name), "is_wide", False)
    }


@made
def dag(net):
    return net.dag


@made
def names(net):
    return list(net.dag.topological_order())


@made
def last(names):
    return names[-1]


@made
def first(dag, last):
    """The remotest cause of `last`."""
    causes = set(dag.ancestors(last))
    return next(name for name in dag.topological_order() if name in causes)


@made
def middle(dag, first, last, names):
    """A variable halfway between `first` and `last`, on a path if there is one."""
    causes, effects = set(dag.ancestors(last)), set(dag.descendants(first))
    between = [name for name in names if name in causes and name in effects]
    between = between or [name for name in names if name not in (first, last)]
    return between[len(between) // 2]


@made
def findings(net, names, first, middle, last, rng):
    """A fifth of a sampled case, which leaves the three named variables open."""
    row = net.sample(1, seed=SEED).row(0, named=True)
    others = [name for name in names if name not in (first, middle, last)]
    return {others[at]: row[others[at]] for at in sorted(rng.permutation(len(others))[: max(1, len(names) // 5)])}


@made
def given(findings):
    return list(findings)


@fresh
def case(net, findings):
    return net.given(findings)


@made
def rows(size):
    return size.rows


@made
def frame(net, rows):
    return net.sample(rows, seed=SEED)


@made
def holey(frame, rng):
    """The same rows, with a tenth of the cells missing."""
    return pl.DataFrame(
        [column.scatter(np.flatnonzero(rng.random(len(frame)) < 0.1), None) for column in frame.clone()]
    )


@made
def gaussian(families, rng):
    return ss.Network(
        {
            name: ss.Gaussian(rng.normal(), rng.uniform(0.5, 2), {parent: rng.uniform(-0.7, 0.7) for parent in parents})
            for name, parents in families.items()
        }
    )


@made
def measurements(gaussian, rows):
    return gaussian.sample(rows, seed=SEED)


@made
def model_file(net, folder):
    ss.save(net, path := folder / "model.json")
    return path


@made
def table_file(frame, folder):
    frame.write_csv(path := folder / "rows.csv")
    return path
