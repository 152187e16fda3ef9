import math

import numpy as np
import pytest

import sepset as ss
from sepset.learning import Dirichlet, SingularError, marginal_likelihood, parameter_posterior
from tests.support.incomplete import COLLEGE_BEST, COLLEGE_HIDDEN, listed_completions
from tests.support.learning import college_plans

CHAIN = ss.DAG([("A", "B"), ("B", "C")])
TINY = {"A": [*"yyynnyyn", None, None, "y", "n"], "B": [*"yyynnn", None, None, "y", "n", None, "n"]}
TINY["C"] = [*"ynynn", None, *"yyy", None, *"yn"]
STATES = {"A": "ny", "B": "ny", "C": "ny", "H": "12"}
COLLEGE = {"prior": ss.BDeu(5), "hidden": {"H": 2}}


def exact(dag, data):
    return np.logaddexp.reduce([log for _, log in listed_completions(dag, data, STATES, 1)])


def test_each_estimate_is_near_the_sum_over_all_completions():
    truth = exact(CHAIN, TINY)
    found = {way: marginal_likelihood(CHAIN, TINY, way, prior=Dirichlet(1)) for way in ("laplace", "monte-carlo")}
    rough = marginal_likelihood(CHAIN, TINY, prior=Dirichlet(1)).value
    assert abs(found["monte-carlo"].value - truth) < 3 * found["monte-carlo"].standard_error < 0.15
    assert abs(found["laplace"].value - truth) < 0.1 < truth - rough < 1
    bic = marginal_likelihood(CHAIN, TINY, "bic")
    assert bic.value == pytest.approx(ss.fit(CHAIN, TINY, prior=None).report.log_likelihood - 2.5 * math.log(12))
    assert abs(bic.value - truth) < 3
    assert (ss.score(CHAIN, TINY), ss.score(CHAIN, TINY, "k2")) == pytest.approx((bic.value, rough))


@pytest.mark.parametrize("seed", range(3))
def test_monte_carlo_counts_both_labellings_of_a_hidden_variable(seed):
    dag, data = ss.DAG([("H", one) for one in "ABC"]), {one: list("yyyyynnnnn") for one in "ABC"}
    found = marginal_likelihood(dag, data, "monte-carlo", prior=Dirichlet(1), hidden={"H": 2}, steps=100, seed=seed)
    assert abs(found.value - exact(dag, data)) < 3 * found.standard_error < 0.45
    assert found.relabellings == 2


@pytest.mark.parametrize("method", ["cheeseman-stutz", "laplace", "monte-carlo"])
def test_complete_rows_give_the_closed_form(method):
    steps = 5 if method == "monte-carlo" else None
    found = marginal_likelihood(COLLEGE_BEST, college_plans(), method, prior=ss.BDeu(5), steps=steps)
    assert float(found) == pytest.approx(-45652.7269, abs=1e-3)


def fixed_start():
    fitted, slope = ss.fit(COLLEGE_HIDDEN, college_plans(), **COLLEGE), np.array([[4, 3, 2, 1], [1, 2, 3, 4]]) / 10
    levels = fitted.states("SES")
    return fitted.updated(
        {
            "H": ss.Table(["1", "2"], [0.5, 0.5]),
            "SES": ss.Table(levels, slope, ["H"]),
            "IQ": ss.Table(levels, [slope, slope], ["PE", "H"]),
        }
    )


@pytest.mark.parametrize(
    ("iterations", "log_likelihood", "score"),
    [(1, -45395.2167, -45636.1465), (10, -45380.7246, -45628.5062), (100, -45380.4851, -45628.3047)],
)
def test_college_plans_from_the_fixed_start(iterations, log_likelihood, score):
    found = marginal_likelihood(
        fixed_start(), college_plans(), prior=ss.BDeu(5), max_iterations=iterations, tolerance=0
    )
    assert (found.log_likelihood, found.value) == pytest.approx((log_likelihood, score), abs=1e-3)


def test_college_plans_at_convergence():
    fitted = ss.fit(fixed_start(), college_plans(), prior=ss.BDeu(5), max_iterations=10_000, tolerance=0)
    assert [fitted.table("H")[1], *fitted.table("SES")[:, 3]] == pytest.approx([0.496981, 0.089233, 0.406386], abs=1e-5)
    found = marginal_likelihood(fitted, college_plans(), prior=ss.BDeu(5), max_iterations=1, tolerance=0)
    assert (found.log_likelihood, found.value) == pytest.approx((-45380.4852, -45628.2698), abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_college_plans_by_default(seed):
    data = college_plans()
    found = marginal_likelihood(COLLEGE_HIDDEN, data, seed=seed, **COLLEGE)
    assert found.log_likelihood >= -45380.50
    assert (found.value, found.free_parameters) == (pytest.approx(-45628.27, abs=0.5), 60)
    wider = marginal_likelihood(ss.DAG([*COLLEGE_HIDDEN.arcs, ("H", "PE")]), data, seed=seed, **COLLEGE)
    assert wider.value < found.value - 10


@pytest.mark.parametrize("function", [marginal_likelihood, parameter_posterior])
def test_a_ridge_gives_no_gaussian(function):
    method = "laplace" if function is marginal_likelihood else "gaussian"
    with pytest.raises(SingularError, match=r"singular.*'SES'"):
        function(COLLEGE_HIDDEN, college_plans(), method, **COLLEGE)


def test_gibbs_sampling_matches_the_mixture_over_all_completions():
    cells, logs = zip(*listed_completions(CHAIN, TINY, STATES, 1), strict=True)
    weights = np.exp(logs - np.logaddexp.reduce(logs))
    yes, no = (np.array([one[("B", "y"), state] + 1 for one in cells]) for state in "yn")
    posterior = parameter_posterior(CHAIN, TINY, prior=Dirichlet(1), samples=4000)
    assert posterior.converged
    assert posterior.mean("B")[1, 1] == pytest.approx(weights @ (yes / (yes + no)), abs=0.015)
    from scipy.special import betainc

    bounds = [bound[1, 1] for bound in posterior.intervals("B", 0.8)]
    assert [weights @ betainc(yes, no, bound) for bound in bounds] == pytest.approx([0.1, 0.9], abs=0.025)
    assert posterior.network(7).table("B") == pytest.approx(posterior.draws("B")[7])


def test_with_many_rows_the_gaussian_agrees_with_gibbs_and_laplace_with_monte_carlo():
    options = {"prior": Dirichlet(1), "weights": [40] * 12}
    data = TINY | {"A": [*"yyynnnyn", None, None, "y", "y"], "B": [*"yyynyn", None, None, "y", "n", None, "n"]}
    data["C"] = [*"ynyny", None, *"yyy", None, *"ny"]
    sampled, curved = (parameter_posterior(CHAIN, data, way, samples=4000, **options) for way in ("gibbs", "gaussian"))
    for name in "ABC":
        assert np.array(curved.intervals(name)) == pytest.approx(np.array(sampled.intervals(name)), abs=0.015)
    laplace, annealed = (marginal_likelihood(CHAIN, data, way, **options) for way in ("laplace", "monte-carlo"))
    assert abs(laplace.value - annealed.value) < 3 * annealed.standard_error + 0.05 < 0.3


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (marginal_likelihood, {"method": "laplas"}, "Did you mean 'laplace'"),
        (marginal_likelihood, {"prior": None}, "needs a prior"),
        (marginal_likelihood, {"method": "monte-carlo", "weights": [0.5] * 12}, "whole numbers"),
        (parameter_posterior, {"prior": None}, "no posterior"),
        (parameter_posterior, {"samples": 10**9}, "fewer, pass samples="),
        (ss.score, {"score": "leave-one-out"}, "needs complete rows"),
    ],
)
def test_bad_options_name_their_cause(function, options, message):
    with pytest.raises(ss.SepsetError, match=message):
        function(CHAIN, TINY, **options)
