"""Checks of the options that learning functions take. Each names the option, the rule and the value."""

import os
from typing import Any

from sepset.errors import QueryError, a_kind
from sepset.graph.dag import DAG
from sepset.model.network import Network


def graph_of(model: Any, name: str = "The model") -> DAG:
    """Return the graph of a network, or a DAG itself."""
    if not isinstance(model, DAG | Network):
        hint = " Load the file first." if isinstance(model, str | os.PathLike) else ""
        raise QueryError(f"{name} must be a DAG or a Network, not {a_kind(model)}.{hint}")
    return model if isinstance(model, DAG) else model.dag
