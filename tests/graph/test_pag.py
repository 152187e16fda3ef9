"""Partial ancestral graphs, against the list of all the graphs that they stand for."""

from itertools import permutations

import pytest

import sepset as ss
from sepset.causal import identify, is_backdoor_set
from tests.support.ancestral import FAR_SEPARATOR, marks_of, random_case, true_marks


@pytest.mark.parametrize("seed", range(14, 44))
def test_the_marks_are_those_that_all_equivalent_graphs_share(seed):
    dag, selected = random_case(seed, 5, 0.3)
    assert marks_of(ss.PAG.of(dag, selected=selected)) == true_marks(dag, selected)


def test_an_unchorded_cycle_of_selection_is_undirected_and_spreads():
    ring = ["AB", "BC", "CD", "DA"]
    dag = ss.DAG([(end, f"S{pair}") for pair in ring for end in pair] + [("A", "E"), ("E", "F")])
    pag = ss.PAG.of(dag, selected=[f"S{pair}" for pair in ring])
    assert marks_of(pag) == true_marks(dag, [f"S{pair}" for pair in ring])
    assert (pag.mark("A", "B"), pag.mark("E", "A"), pag.mark("F", "E")) == ("tail", "tail", "tail")
    assert not pag.identifies("E", "F")
    with pytest.raises(ss.QueryError, match="selected"):
        pag.to_dag()


def test_hidden_causes_show_as_two_arrows():
    pag = ss.PAG.of(FAR_SEPARATOR)
    assert marks_of(pag) == true_marks(FAR_SEPARATOR)
    assert (pag.mark("U", "X"), pag.mark("X", "U"), pag.mark("X", "Y")) == ("arrow", "arrow", None)
    assert ss.PAG.of(pag.to_dag()) == pag == ss.PAG(pag.links[::-1])


@pytest.mark.parametrize("seed", range(25))
def test_what_it_identifies_holds_in_the_true_graph(seed):
    dag, _ = random_case(seed, 7, 0.3, most_selected=0)
    pag = ss.PAG.of(dag)
    assert ss.PAG.of(pag.to_dag()) == pag
    for x, y in permutations(pag.nodes, 2):
        if x not in pag.possible_causes(y):
            assert x not in dag.ancestors(y)
            assert pag.identifies(x, y)
        elif (adjusted := pag.adjustment_set(x, y)) is not None:
            assert pag.identifies(x, y)
            assert x not in dag.ancestors(y) or is_backdoor_set(dag, x, y, adjusted)
        if pag.identifies(x, y):
            assert identify(dag, x, y).identifiable
    pairs = [(x, y) for y in pag.nodes for x in pag.possible_causes(y)]
    assert pag.identified_effects() == tuple(pair for pair in pairs if pag.identifies(*pair))


def test_an_arc_identifies_its_effect_only_if_it_is_visible():
    assert not ss.PAG([("X", "-->", "Y")]).identifies("X", "Y")
    assert not ss.PAG([("X", "o-o", "Y")]).identifies("X", "Y")
    visible = ss.PAG([("A", "o->", "X"), ("Z", "o->", "X"), ("Z", "-->", "Y"), ("X", "-->", "Y")])
    assert visible.identified_effects() == (("X", "Y"),)
    assert visible.adjustment_set("X", "Y") == ("A", "Z")
    assert visible.adjustment_set("Z", "Y") is None


def test_a_dag_keeps_its_hidden_nodes_through_edits():
    dag = ss.DAG([("U", "X"), ("U", "Y"), ("X", "Y")], hidden="U")
    assert dag.with_nodes("Z").with_arc("Z", "X").hidden == ("U",)
    assert dag.without_nodes("U").hidden == ()
    assert dag != ss.DAG(dag.arcs)
    assert not identify(dag, "X", "Y").identifiable


@pytest.mark.parametrize(
    ("links", "words"),
    [
        ([("A", "->", "B")], "The signs are"),
        ([("A", "o->", "A")], "itself"),
        ([("A", "o->", "B"), ("B", "o->", "A")], "two different edges"),
    ],
)
def test_bad_links_are_named(links, words):
    with pytest.raises(ss.ModelError, match=words):
        ss.PAG(links)
