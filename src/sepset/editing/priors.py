"""How a variable is distributed before any finding, which is what stands in for it when an arc is removed."""

from typing import Any

from sepset.decision.nodes import Decision
from sepset.editing.draft import Draft
from sepset.editing.kinds import blank
from sepset.errors import QueryError, TooLargeError
from sepset.model.network import Network
from sepset.runtime.notices import notice

SAMPLES = 20_000


def prior_of(draft: Draft, name: str) -> Any:
    """Return a variable's marginal, at the first step of a dynamic model, with a decision's options equally likely."""
    causes = draft.ancestry([name], 0)
    undecided = {cause: blank("table", node.states) for cause, node in causes.items() if isinstance(node, Decision)}
    network = Network(causes | undecided)
    try:
        return network.given()[name]
    except (QueryError, TooLargeError):
        notice(f"{name!r} has no exact distribution within reach, so it was averaged out by {SAMPLES:,} random cases.")
        return network.given(method="likelihood-weighting", samples=SAMPLES, seed=0)[name]
