"""How a command that finds no compiled code gets to its answer soonest."""

from sepset.runtime.compiling.plans import one_off

# The kernels that are worth compiling ahead, in the order in which a job needs them. Others run uncompiled at first.
_EXACT = (
    "sepset.engine.junction_tree.triangulation:_eliminate",
    "sepset.engine.junction_tree.reconfiguration:anneal",
    "sepset.engine.junction_tree.tile_loops:pack_tiles",
    "sepset.engine.junction_tree.tile_loops:multiply_tiles",
    "sepset.engine.junction_tree.propagation:collect",
    "sepset.engine.junction_tree.propagation:distribute",
)
_LEARNING = (
    "sepset.learning.scores.discrete_kernels:fill_scores",
    "sepset.learning.structure.order_moves:search_orders",
    "sepset.learning.scores.additive:_score",
    "sepset.learning.statistics.distinct_rows:_hash_rows",
    "sepset.model.distributions.predictors.design:add_lower_gram",
    "sepset.model.distributions.predictors.design:quadratic_forms",
    "sepset.model.distributions.predictors.trees:add_leaves",
    "sepset.inference.particles.relevance:find_groups",
    "sepset.inference.particles.resampling:branch",
    "sepset.model.distributions.predictors.trees:grow_tree",
)
EXPECTED = {"query": _EXACT, "learn": _LEARNING, "validate": _LEARNING}
SERVERS = ("serve", "api")


def prepare(command: str) -> None:
    """Set the policy of a process that is there for this one command."""
    if command not in SERVERS:
        one_off(EXPECTED.get(command, ()))
