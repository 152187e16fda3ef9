"""Checks that an argument is the kind of model that a function takes. `what` names the function or keyword."""

from sepset.errors import wrong_kind
from sepset.graph.dag import DAG
from sepset.model.network import Network


def checked_network(model: object, what: str) -> Network:
    """Return `model` if it is a plain network."""
    if not isinstance(model, Network):
        raise wrong_kind(what, "a Network", model)
    return model


def graph_of(model: object, what: str = "This") -> DAG:
    """Return the graph of a network, or a DAG itself."""
    if not isinstance(model, DAG | Network):
        raise wrong_kind(what, "a DAG or a Network", model)
    return model if isinstance(model, DAG) else model.dag
