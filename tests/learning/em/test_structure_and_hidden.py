import json

import numpy as np
import polars as pl
import pytest

import sepset as ss
from sepset.learning import ArcPrior, choose_hidden_states, propose_hidden
from sepset.learning.em import graph_search
from sepset.learning.scores.for_cases import make_scorer
from sepset.learning.scores.sparse import Sparse
from sepset.learning.statistics.cases import read_cases
from tests.support.incomplete import COLLEGE_BEST, COLLEGE_HIDDEN, with_holes
from tests.support.learning import college_plans
from tests.support.networks import random_network

YES_NO = ["yes", "no"]
COLLEGE_RULES = ss.Knowledge(roots=["SEX", "SES"], leaves=["CP"])


def noisy_copy(parent, chances=(0.85, 0.15)):
    return ss.Table(YES_NO, [[chance, 1 - chance] for chance in chances], [parent])


TRUTH = ss.Network(
    {
        "A": ss.Table(YES_NO, [0.4, 0.6]),
        "B": ss.Table(YES_NO, [0.5, 0.5]),
        "C": ss.Table(YES_NO, [[0.95, 0.05], [0.6, 0.4], [0.5, 0.5], [0.05, 0.95]], ["A", "B"]),
        "D": noisy_copy("C"),
        "E": noisy_copy("D"),
    }
)
SYMPTOMS = ss.Network(
    {"H": ss.Table(YES_NO, [0.4, 0.6]), **{name: noisy_copy("H") for name in "ABCD"}, "E": noisy_copy("D")}
)


@pytest.mark.parametrize(
    "options",
    [{}, {"score": ss.BDeu(1)}, {"method": "order"}, {"method": "ges"}, {"structure_prior": ArcPrior(0.2)}],
)
def test_the_true_graph_is_found_though_few_rows_are_complete(options):
    data = with_holes(TRUTH, 3000, 0.3)
    dag = ss.learn_structure(data, **options)
    assert set(dag.arcs) == set(TRUTH.dag.arcs)
    scoring = {name: value for name, value in options.items() if name != "method"}
    assert dag.report.score == pytest.approx(ss.score(dag, data, **scoring), abs=1e-3)


def test_a_few_empty_cells_change_neither_the_score_nor_the_graph():
    # A nearly deterministic table of 20 x 19 parameters, which BIC cannot afford on so few rows.
    rng = np.random.default_rng(0)
    code = rng.choice(20, size=200, p=np.arange(1, 21) / 210)
    columns = {"Code": code, "Copy": np.where(rng.random(200) < 0.9, code, rng.integers(20, size=200))}
    columns |= {f"Noise{one}": rng.integers(2, size=200) for one in range(10)}
    whole = pl.DataFrame({name: [f"s{value}" for value in values] for name, values in columns.items()})
    holed = whole.with_columns(pl.when(pl.int_range(200) % 50 > 0).then("Copy").alias("Copy"))
    for data in (whole, holed):
        dag = ss.learn_structure(data)
        assert (dag.report.score_name, [set(arc) for arc in dag.arcs]) == ("sparse score", [{"Code", "Copy"}])
        assert dag.report.score == pytest.approx(ss.score(dag, data, "sparse"), abs=1e-3)
    assert not ss.learn_structure(holed, score="bic").arcs


@pytest.mark.parametrize("numbers", [False, True])
def test_a_row_that_shows_one_value_adds_its_probability_to_the_sparse_score(numbers):
    data = TRUTH.sample(500, seed=0)
    if numbers:
        data = data.with_columns(E=pl.Series(np.random.default_rng(0).normal(size=500)))
    options = {"continuous": "gaussian"} if numbers else {}
    holed = pl.concat([data, data.head(1).select("A")], how="diagonal")
    first = np.log((data["A"] == data["A"][0]).mean())
    expected = ss.score(TRUTH.dag, data, "sparse", **options) + first
    assert ss.score(TRUTH.dag, holed, "sparse", **options) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("rows", "copies"), [(100, 3), (6000, 8)])
def test_copies_of_each_case_count_once_in_the_sparse_score(rows, copies):
    data, graph = TRUTH.sample(rows, seed=0), [(), (), (0, 1), (2,), (3,)]
    repeated = pl.concat([data] * copies + [data.head(1)])
    weighted = read_cases(data, weights=[1 + 1 / copies] + [1.0] * (rows - 1))
    found = make_scorer(Sparse(copies), read_cases(repeated).counts).total(graph)
    assert found == pytest.approx(make_scorer(Sparse(), weighted.counts).total(graph), abs=1e-7)


def test_learning_with_holes_obeys_knowledge_and_ignores_order():
    data, rules = with_holes(TRUTH, 500, 0.3), ss.Knowledge(required=[("E", "A")], forbidden=[("C", "D")])
    model = ss.learn(data, knowledge=rules)
    rules.check(model.dag)
    again = ss.learn({name: data[name][::-1] for name in reversed(data)}, knowledge=rules)
    assert all(np.array_equal(model.table(name), again.table(name)) for name in data)


def test_interventions_direct_an_arc_through_holes():
    pair = ss.Network({"Z": ss.Table(YES_NO, [0.5, 0.5]), "A": noisy_copy("Z")})
    seen, forced = with_holes(pair, 400, 0.2), with_holes(pair.do({"A": "yes"}), 400, 0, seed=1)
    data = {name: seen[name] + forced[name] for name in seen} | {"Set": ["none"] * 400 + ["A"] * 400}
    dag = ss.learn_structure(data, interventions="Set")
    assert (dag.arcs, dag.report.equivalence_class.edges) == ((("Z", "A"),), ())


def test_the_search_stays_within_the_size_of_an_exact_step(monkeypatch, caplog):
    monkeypatch.setattr(graph_search, "MOST_WORK", 1)
    monkeypatch.setattr(graph_search, "MOST_ROW_WORK", 0)
    dag = ss.learn_structure(with_holes(TRUTH, 1000, 0.3))
    assert max(len(dag.parents(name)) for name in dag.nodes) == 1
    assert "too wide" in caplog.text


def test_a_declared_hidden_variable_finds_its_place():
    model = ss.learn(with_holes(SYMPTOMS, 4000, 0.1, without=["H"]), hidden={"H": 2})
    assert {frozenset(arc) for arc in model.dag.arcs} == {frozenset(arc) for arc in SYMPTOMS.dag.arcs}
    assert model.report.hidden == ("H",)


def test_college_plans_has_a_hidden_cause_with_two_states():
    choice = choose_hidden_states(COLLEGE_HIDDEN, college_plans(), "H", prior=ss.BDeu(5))
    assert (choice.states, list(choice.scores), choice.network.states("H")) == (2, [1, 2, 3, 4], ("1", "2"))
    assert [choice.scores[3], choice.scores[4]] == pytest.approx([-45663.4, -45701.5], abs=5)
    found = propose_hidden(
        COLLEGE_BEST, college_plans(), prior=ss.BDeu(5), knowledge=COLLEGE_RULES, name="H", max_hidden=1
    )
    gains = {proposal.children: proposal.gain for proposal in found.proposals}
    assert gains["IQ", "SES"] == pytest.approx(24.457, abs=0.5)
    assert (found.kept, found.score) == (("H",), pytest.approx(-45652.7269 + max(gains.values()), abs=1e-3))


@pytest.mark.parametrize(("seed", "share"), [(0, 0), (1, 0), (2, 0.15)])
def test_a_removed_variable_is_proposed_again(seed, share):
    found = propose_hidden(None, with_holes(SYMPTOMS, 4000, share, seed, without=["H"]))
    assert (found.kept, found.network.states("Hidden")) == (("Hidden",), ("1", "2"))
    assert {*found.network.children("Hidden"), *found.network.parents("Hidden")} == set("ABCD")


@pytest.mark.parametrize("seed", range(6))
def test_none_is_kept_where_there_is_none(seed):
    truth = random_network(seed, 6, zeros=0, deterministic=0) if seed else TRUTH
    found = propose_hidden(None, with_holes(truth, 3000, 0.1 * (seed % 2), seed))
    assert (found.kept, set(found.network.variables)) == ((), set(truth.variables))


def test_a_hidden_variable_that_only_shrinks_a_table_is_not_kept(shared):
    rows = ss.load(shared / "networks/child.bif.gz").sample(3000, seed=0)
    part = rows.select("Age", "Disease", "Sick", "CardiacMixing", "DuctFlow", "HypDistrib")
    found = propose_hidden(None, part, max_hidden=1)
    assert max(proposal.gain for proposal in found.proposals) > 3
    assert found.kept == ()


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("house-votes-84.csv", 435),
        ("soybean.csv", 683),
        ("credit-approval.tsv", 690),
        ("adult.tsv.gz", 32_561),
        ("myocardial-infarction.tsv.gz", 1700),
    ],
)
def test_the_command_uses_every_row_of_real_tables(name, rows, shared, run):
    report = json.loads(run("learn", shared / "data" / name, "--json").out)
    assert (report["rows"], report["converged"]) == (rows, True)
    assert report["holes"] > 0


def test_the_commands_fit_weigh_bound_and_fill(run, tmp_path):
    table, model, filled = (tmp_path / name for name in ("data.csv", "model.json", "filled.csv"))
    pl.DataFrame(with_holes(SYMPTOMS, 2000, 0.1, without=["H"])).write_csv(table)
    assert "Kept 'Hidden', with 2 states" in run("learn", table, "--find-hidden", "-o", model).out
    assert "2 states" in next(
        line
        for line in run(
            "fit", model, table, "-o", tmp_path / "chosen.json", "--choose-states", "Hidden"
        ).out.splitlines()
        if line.endswith("best")
    )
    asked = ("--intervals", "gaussian", "--marginal-likelihood", "laplace", "--impute", filled, "--json")
    report = json.loads(run("fit", model, table, "-o", model, *asked).out)
    bounds, fitted = report["intervals"]["E"], ss.load(model)
    assert ((bounds["low"] < fitted.table("E")) & (fitted.table("E") < bounds["high"])).all()
    assert report["marginal_likelihood"]["value"] == pytest.approx(ss.score(fitted, table, "bdeu"), abs=5)
    assert (pl.read_csv(filled).drop_nulls().shape[1], report["hidden"]) == (6, ["Hidden"])
    assert "Hidden          'H'" in run("learn", table, "--hidden", "H=2").out
    assert "such as H=2" in run("learn", table, "--hidden", "H").err
    assert "would replace the table" in run("learn", table, "--impute", table).err


def copies_with_holes(states, share):
    rng = np.random.default_rng(0)
    values = rng.integers(states, size=1000)
    return pl.DataFrame({name: [None if rng.random() < share else f"s{one}" for one in values] for name in "ABCD"})


@pytest.mark.parametrize(("states", "share", "score"), [(20, 0.3, "bic"), (20, 0.5, "bdeu"), (2, 0.8, "bic")])
@pytest.mark.parametrize("method", ["auto", "tabu"])
def test_copies_are_linked_although_independent_completions_hide_their_dependence(states, share, score, method):
    rows = copies_with_holes(states, share)
    found = ss.learn_structure(rows, method, score)
    empty, chain = (
        ss.score(ss.DAG(arcs, [*"ABCD"]), rows, score) for arcs in ([], [("A", "B"), ("B", "C"), ("C", "D")])
    )
    assert len(found.arcs) == 3
    assert found.report.score > chain - (chain - empty) / 10
    assert set(ss.learn_structure(rows.reverse().select(*"DCBA"), method, score).arcs) == set(found.arcs)


def test_links_hidden_by_many_holes_obey_the_knowledge():
    rules = ss.Knowledge(roots=["D"], leaves=["A"], forbidden=[("D", "B")], max_parents=1)
    found = ss.learn_structure(copies_with_holes(4, 0.7), knowledge=rules)
    rules.check(found)
    assert len(found.arcs) == 3


def test_many_holes_alone_link_nothing():
    rng = np.random.default_rng(0)
    rows = {name: rng.choice(np.array(["x", "y", *[None] * 4]), 1000).tolist() for name in "ABCDE"}
    assert ss.learn_structure(rows).arcs == ()
