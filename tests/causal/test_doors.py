import itertools

import networkx as nx
import numpy as np
import pytest

import sepset as ss
from sepset.causal import backdoor_sets, frontdoor_sets, is_backdoor_set, is_frontdoor_set
from tests.support.causes import confounded_dag


def without_arcs_from(graph, nodes):
    return nx.restricted_view(graph, [], list(graph.out_edges(nodes)))


def backdoor(graph, x, y, z):
    later = set().union(*(nx.descendants(graph, node) for node in x))
    return not z & later and nx.is_d_separator(without_arcs_from(graph, x), x, y, z)


def frontdoor(graph, x, y, z):
    crossing = not any(nx.has_path(nx.restricted_view(graph, z, []), a, b) for a in x for b in y)
    return (
        crossing
        and nx.is_d_separator(without_arcs_from(graph, x), x, z, set())
        and nx.is_d_separator(without_arcs_from(graph, z), z, y, x)
    )


@pytest.mark.parametrize(
    ("criterion", "holds", "listed"),
    [(backdoor, is_backdoor_set, backdoor_sets), (frontdoor, is_frontdoor_set, frontdoor_sets)],
)
def test_minimal_sets_are_those_found_by_trying_every_subset(criterion, holds, listed):
    several = 0
    for seed in range(150):
        dag, hidden = confounded_dag(seed, observed=7, hidden=seed % 3, density=0.35)
        graph = nx.DiGraph(dag.arcs)
        graph.add_nodes_from(dag.nodes)
        x = {"V0" if criterion is frontdoor else "V4", *["V2"] * (seed % 5 == 0)}
        y = {"V6", *["V5"] * (seed % 7 == 0)}
        rest = sorted(set(dag.nodes) - x - y - set(hidden))
        subsets = [set(z) for size in range(len(rest) + 1) for z in itertools.combinations(rest, size)]
        valid = [z for z in subsets if criterion(graph, x, y, z)]
        assert [z for z in subsets if holds(dag, x, y, z)] == valid
        minimal = [z for z in valid if not any(other < z for other in valid)]
        assert sorted(map(sorted, listed(dag, x, y, hidden=hidden))) == sorted(map(sorted, minimal))
        several += len(minimal) > 1
    assert several >= 5


@pytest.mark.parametrize(
    ("listed", "start"), [(backdoor_sets, lambda a: (a, "X")), (frontdoor_sets, lambda a: ("X", a))]
)
def test_countless_sets_are_listed_up_to_a_limit(listed, start):
    def ladder(rungs):
        return ss.DAG(arc for i in range(rungs) for arc in [start(f"A{i}"), (f"A{i}", f"B{i}"), (f"B{i}", "Y")])

    assert len(set(listed(ladder(5), "X", "Y"))) == 32
    assert np.shape(list(set(listed(ladder(40), "X", "Y", k=7)))) == (7, 40)


def test_one_mediator_of_a_long_chain_is_a_front_door():
    names = [f"V{place}" for place in range(3000)]
    graph = ss.DAG([*itertools.pairwise(names), ("U", names[0]), ("U", names[-1])])
    ((mediator,),) = frontdoor_sets(graph, names[0], names[-1], hidden="U", k=1)
    assert mediator in names[1:-1]


def test_thousands_of_common_causes_are_the_one_back_door_set():
    causes = tuple(f"C{place}" for place in range(3000))
    graph = ss.DAG([("X", "Y"), *itertools.product(causes, "XY")])
    assert backdoor_sets(graph, "X", "Y") == [causes]
