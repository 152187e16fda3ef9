"""Which effects a partial ancestral graph settles, whichever of its members is true. Nothing may be selected.

`is_identified` is IDP, which is complete (Jaber, Zhang and Bareinboim, 2019, "Causal identification under Markov
equivalence: completeness results"). `adjustment_candidate` gives the set that can be adjusted for if any can
(Perković, Textor, Kalisch and Maathuis, 2018, "Complete graphical characterization and construction of adjustment
sets in Markov equivalence classes of ancestral graphs").
"""

from collections.abc import Set

from sepset.graph.ancestral.marks import ARROW, Marks, is_open, is_visible, links_where, may_be_arc
from sepset.graph.walks import reached


def possible_ancestors(marks: Marks, nodes: Set[int], within: Set[int]) -> set[int]:
    """Return `nodes` and those `within` that have a path to one which may be directed."""
    return reached(links_where(marks, lambda marks, node, other: may_be_arc(marks, other, node), within), nodes)


def first_steps(marks: Marks, treatment: int, outcome: int) -> set[int]:
    """Return the neighbours of the treatment through which it may act on the outcome."""
    leading = possible_ancestors(marks, {outcome}, set(range(len(marks))) - {treatment})
    return {node for node in marks[treatment] if node in leading and may_be_arc(marks, treatment, node)}


def adjustment_candidate(marks: Marks, treatment: int, outcome: int) -> set[int] | None:
    """Return the possible ancestors of the two that lie after no causal path; None if one starts in doubt."""
    everything, firsts = set(range(len(marks))), first_steps(marks, treatment, outcome)
    if not all(is_visible(marks, treatment, node) for node in firsts):
        return None
    forbidden = reached(links_where(marks, may_be_arc, everything), firsts)
    return possible_ancestors(marks, {treatment, outcome}, everything) - forbidden - {treatment, outcome}


def is_identified(marks: Marks, treatments: Set[int], outcomes: Set[int]) -> bool:
    """Tell whether the distribution of the observed variables determines P(outcomes | do(treatments))."""
    everything = set(range(len(marks)))
    return _follows(marks, possible_ancestors(marks, outcomes, everything - treatments), everything)


def identified_outcomes(marks: Marks, treatment: int) -> set[int]:
    """Return the nodes on which the treatment may have an effect, and for which that is identified."""
    others = set(range(len(marks))) - {treatment}
    onward = links_where(marks, may_be_arc, others)
    # No effect is identified that may begin with an edge that is not visible. All are, if their joint one is.
    doubtful = reached(onward, [node for node in onward[treatment] if not is_visible(marks, treatment, node)])
    outcomes = reached(onward, onward[treatment]) - doubtful
    if outcomes and is_identified(marks, {treatment}, outcomes):
        return outcomes
    return {node for node in outcomes if is_identified(marks, {treatment}, {node})}


def _follows(marks: Marks, part: set[int], whole: set[int]) -> bool:
    """Tell whether the distribution of `part`, with all else set, follows from that of `whole`."""
    if not part or part == (whole := _after_setting(marks, part, whole)):
        return True
    for bucket in _buckets(marks, part):
        region = _region(marks, bucket, part)
        rest = _region(marks, part - region, part)
        if part not in (region, rest):
            return all(_follows(marks, piece, whole) for piece in (region, rest, region & rest))
    return False


def _after_setting(marks: Marks, part: set[int], whole: set[int]) -> set[int]:
    """Return `whole` less the buckets outside `part` that can be set, one after another.

    A bucket can be set if none of its possible children may be confounded with it. That never gets harder as others go.
    """
    whole, before = set(whole), 0
    outside = [bucket for bucket in _buckets(marks, whole) if bucket.isdisjoint(part)]
    while len(whole) != before:
        before, outside = len(whole), [bucket for bucket in outside if bucket <= whole]
        for bucket in outside:
            children = {other for node in bucket for other in marks[node] if may_be_arc(marks, node, other)}
            if children & _possibly_confounded(marks, bucket, whole) <= bucket:
                whole -= bucket
    return whole


def _buckets(marks: Marks, within: set[int]) -> list[set[int]]:
    """Return the parts of `within` that o-o edges join."""
    links, left, buckets = links_where(marks, is_open, within), set(within), []
    while left:
        buckets.append(reached(links, [min(left)]))
        left -= buckets[-1]
    return buckets


def _possibly_confounded(marks: Marks, nodes: set[int], within: set[int]) -> set[int]:
    """Return the pc-component of `nodes`: what they reach through colliders alone, by edges that are not visible."""
    found, queue = set(nodes), [(node, True) for node in nodes]
    entered = set(nodes)
    for node, is_start in queue:
        for other, mark in marks[node].items():
            if other not in within or not (is_start or marks[other][node] == ARROW):
                continue
            if is_visible(marks, node, other) or is_visible(marks, other, node):
                continue
            found.add(other)
            if mark == ARROW and other not in entered:
                entered.add(other)
                queue.append((other, False))
    return found


def _region(marks: Marks, nodes: set[int], within: set[int]) -> set[int]:
    return reached(links_where(marks, is_open, within), _possibly_confounded(marks, nodes, within))
