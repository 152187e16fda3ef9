"""Which columns of a table stay numbers, and what that rules out."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, cast

from sepset.data import BinsChoice
from sepset.errors import ModelError, QueryError, Remedy
from sepset.graph.dag import DAG
from sepset.learning.remedies import BINNING, GRAPH_ALONE
from sepset.learning.statistics.observations import Observations
from sepset.model.network import Network
from sepset.model.variables import require_discrete
from sepset.runtime.options import name_list, one_of

Keeping = Literal["auto", "gaussian", "bins", "numbers", "scales", "adaptive"]
"""What becomes of measurements: see `sepset.data.code_parts`. "adaptive" is bins, by default of that method."""
Continuous = Literal["auto", "gaussian", "bins"] | Iterable[str] | None
"""Whether measurements stay numbers, or the columns that do."""


def keeping(
    continuous: Continuous, usual: Keeping | None, model: Network | None, bins: BinsChoice
) -> tuple[Keeping, list[str]]:
    """Return what becomes of measurements in general, and the columns that must stay numbers."""
    listed = not isinstance(continuous, str) and isinstance(continuous, Iterable)
    asked = (
        "columns"
        if listed
        else one_of(
            "choice for measurements called", "auto" if continuous is None else continuous, ("auto", "gaussian", "bins")
        )
    )
    if model is not None:
        if usual is None:
            require_discrete(model, "This method")
        if asked not in ("auto", "gaussian" if model.continuous else "bins"):
            raise QueryError("A network says itself which variables are continuous.").offering(GRAPH_ALONE)
        return "bins", list(model.continuous)
    if usual is None and asked not in ("auto", "bins"):
        raise QueryError("This method needs discrete variables.").offering(BINNING)
    if listed:
        return "scales" if usual == "scales" else "bins", name_list("continuous", continuous)
    if usual == "scales" and asked == "gaussian":
        asked = "auto"
    for_all = bins is not None and (not isinstance(bins, Mapping) or ... in bins)
    if for_all and asked == "gaussian":
        raise QueryError("Measurements are to stay numbers, so bins can only be chosen for columns by name.")
    return "bins" if for_all or usual is None else usual if asked == "auto" else cast(Keeping, asked), []


def refuse_numbers_above_states(dag: DAG, rows: Observations, children: Collection[str] | None = None) -> None:
    """Raise if one of `children` is discrete and has a continuous parent."""
    states = dict(zip(rows.names, rows.states, strict=True))
    for child in filter(states.get, dag.nodes if children is None else children):
        for parent in (parent for parent in dag.parents(child) if not states[parent]):
            raise ModelError(
                f"{child!r} is discrete and its parent {parent!r} is continuous, which cannot be learned. "
                f"Turn the arc round, or cut {parent!r} into bins.",
                child,
            ).offering(Remedy("To choose a local model that takes numbers", "local", "auto"))
