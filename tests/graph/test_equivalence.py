import math
import random
from collections import defaultdict
from itertools import combinations, islice, pairwise, product

import pytest

import sepset as ss
from sepset.graph import PDAG, all_dags, class_sizes
from sepset.graph.patterns import Pattern, apply_meek_rules
from tests.support.graphs import dag_of, random_dag


def v_structures(arcs, edges=()):
    adjacent = set(map(frozenset, [*arcs, *edges]))
    meeting = ((frozenset([a, b]), child) for (a, child), (b, other) in combinations(arcs, 2) if child == other)
    return frozenset(each for each in meeting if each[0] not in adjacent)


def extensions_by_listing(pdag):
    found = set()
    for flips in product([1, -1], repeat=len(pdag.edges)):
        arcs = [*pdag.arcs, *(edge[::flip] for edge, flip in zip(pdag.edges, flips, strict=True))]
        if v_structures(arcs) == v_structures(pdag.arcs, pdag.edges):
            try:
                found.add(ss.DAG(arcs, pdag.nodes))
            except ss.ModelError:
                continue
    return found


def random_chordal_dag(seed, size):
    rng, families = random.Random(seed), [[]]
    for node in range(1, size):
        clique = [last := rng.randrange(node), *families[last]]
        families.append([last, *(other for other in clique[1:] if rng.random() < 0.75)])
    return ss.DAG.from_parent_ids(map(str, range(size)), families)


def test_a_diamond_and_a_fork_each_have_three_members():
    diamond = dag_of("HB HL BF LF")
    assert set(diamond.cpdag().members()) == {diamond, dag_of("BH HL BF LF"), dag_of("HB LH BF LF")}
    assert dag_of("CV CF").cpdag().count_members() == 3
    assert dag_of("CV CF").is_equivalent(dag_of("FC CV"))
    assert not dag_of("CV CF").is_equivalent(dag_of("VC FC"))
    assert not dag_of("CV").is_equivalent(dag_of("CV").with_nodes("F"))


def test_three_edges_of_asia_are_undirected():
    cpdag = ss.examples.asia().dag.cpdag()
    assert cpdag.edges == (("asia", "tub"), ("smoke", "lung"), ("smoke", "bronc"))
    assert (cpdag.parents("either"), cpdag.children("tub"), cpdag.neighbours("tub")) == (
        ("tub", "lung"),
        ("either",),
        ("asia",),
    )
    assert repr(cpdag) == "<PDAG of 8 nodes, 5 arcs and 3 undirected edges>"


@pytest.mark.parametrize(("size", "count"), [(2, 2), (3, 11), (4, 185), (5, 8782)])
def test_classes_are_the_dags_with_one_skeleton_and_the_same_v_structures(size, count):
    classes = defaultdict(list)
    for dag in all_dags(list("ABCDE"[:size])):
        classes[frozenset(map(frozenset, dag.arcs)), v_structures(dag.arcs)].append(dag)
    assert len(classes) == count
    for members in classes.values():
        cpdag = members[-1].cpdag()
        assert cpdag == members[0].cpdag()
        assert set(cpdag.arcs) == set.intersection(*(set(member.arcs) for member in members))
        assert cpdag.count_members() == len(members)


@pytest.mark.parametrize("seed", range(300))
def test_any_partly_directed_graph_agrees_with_listing(seed):
    rng = random.Random(seed)
    dag = random_chordal_dag(seed, 6) if seed % 2 else random_dag(seed, 6, 9)
    directed = [arc for arc in dag.arcs if rng.random() < 0.25]
    pdag = PDAG(directed, [arc for arc in dag.arcs if arc not in directed], dag.nodes)
    expected, members = extensions_by_listing(pdag), list(pdag.members())
    assert set(members) == expected
    assert len(members) == len(expected) == pdag.count_members()
    if expected:
        assert pdag.to_dag() in expected
        assert set(pdag.oriented().arcs) == set.intersection(*(set(member.arcs) for member in expected))
    else:
        with pytest.raises(ss.ModelError, match="No DAG fits"):
            pdag.to_dag()


@pytest.mark.parametrize("seed", range(60))
def test_counting_and_knowledge_agree_with_the_members_of_larger_classes(seed):
    dag = random_chordal_dag(seed, 11)
    members = [set(member.arcs) for member in dag.cpdag().members()]
    assert dag.cpdag().count_members() == len(members)
    known = random.Random(seed).sample(sorted(members[len(members) // 2]), 3)
    fitting = [arcs for arcs in members if arcs.issuperset(known)]
    assert set(dag.cpdag().oriented(known).arcs) == set.intersection(*fitting)
    assert dag.cpdag().oriented(known).count_members() == len(fitting)


def test_huge_classes_are_counted_exactly_and_listed_lazily():
    complete = ss.DAG(combinations(map(str, range(30)), 2)).cpdag()
    assert complete.count_members() == math.factorial(30)
    assert len(set(islice(complete.members(), 5))) == 5


def test_counting_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(class_sizes, "MOST_STEPS", 1000)
    for pdag in (random_chordal_dag(0, 60).cpdag(), PDAG([("0", "1")], list(combinations("0123456", 2))[1:])):
        with pytest.raises(ss.TooLargeError, match="members"):
            pdag.count_members()


@pytest.mark.parametrize("shape", ["chain", "star"])
def test_large_classes_need_no_recursion(shape):
    names = [str(node) for node in range(4000)]  # Python allows a depth of 1,000.
    dag = ss.DAG(pairwise(names) if shape == "chain" else [(names[0], leaf) for leaf in names[1:]])
    cpdag = dag.cpdag()
    assert cpdag.count_members() == len(names)
    assert next(cpdag.members()).is_equivalent(cpdag.to_dag())
    assert not cpdag.oriented([(names[-1], *dag.parents(names[-1]))]).edges


def test_a_veto_stops_the_rules():
    pattern = Pattern(4, [(0, 1)], [(1, 2), (2, 3)])
    assert apply_meek_rules(pattern, allowed=lambda parent, child: child != 3) == [(1, 2)]
    assert pattern.edges() == [(2, 3)]


@pytest.mark.parametrize(
    ("build", "problem"),
    [
        (lambda: PDAG([("A", "B")], [("B", "A")]), "both an arc and an edge"),
        (lambda: PDAG([("A", "B"), ("B", "A")]), "cycle"),
        (lambda: PDAG(edges=[("A", "A")]), "itself"),
        (lambda: dag_of("AB BC").cpdag().oriented([("A", "B"), ("C", "B")]), "force 'B' -> 'C'"),
        (lambda: dag_of("AB BC").cpdag().oriented([("A", "C")]), "no edge between"),
    ],
)
def test_contradictions_are_named(build, problem):
    with pytest.raises(ss.ModelError, match=problem):
        build()
