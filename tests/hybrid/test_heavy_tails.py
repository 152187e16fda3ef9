"""Standard deviations that turn on a far tail."""

import math

import numpy as np
import pytest
from scipy import stats

import sepset as ss

E = math.e


def answer(**equations):
    case = ss.Network({name: ss.Equation(own) for name, own in equations.items()}).given(method="discretise")
    return case["y"], case.accuracy


@pytest.mark.parametrize(
    "equation",
    [
        "Pareto(1.9, 1) + Pareto(1.9, 1)",
        "Compound(Poisson(5), Pareto(1.9, 1))",
        "Normal(0, 1000) + Pareto(1.8, 1)",
        "If(Bernoulli(1e-6), Pareto(1.5, 1), Exponential(1))",
    ],
)
def test_a_power_tail_leaves_no_variance_wherever_it_hides(equation):
    assert answer(y=equation)[0].sd == math.inf


def lognormal(mean, sd):
    return f"Lognormal({mean}, {sd})", math.exp(mean + sd**2 / 2), math.exp(2 * mean + 2 * sd**2)


def heavy(random):
    """Return an equation, its mean and its mean square."""
    power, kind = round(random.uniform(2.03, 3), 2), random.integers(4)
    if kind == 0:
        return f"Pareto({power}, 3)", 3 * power / (power - 1), 9 * power / (power - 2)
    if kind == 1:
        return f"StudentT({power}, 2)", 2, 4 + power / (power - 2)
    return lognormal(random.integers(3), round(random.uniform(2, 4), 1))


@pytest.mark.parametrize("seed", range(10))
def test_sums_products_and_mixtures_of_heavy_tails_have_their_closed_forms(seed):
    random = np.random.default_rng(seed)
    (a, a1, a2), (b, b1, b2) = heavy(random), heavy(random)
    equation, mean, square = [
        (a, a1, a2),
        (f"{a} + {b}", a1 + b1, a2 + b2 + 2 * a1 * b1),
        (f"{a} * {b}", a1 * b1, a2 * b2),
        (f"If(Bernoulli(0.01), {a}, {b})", 0.01 * a1 + 0.99 * b1, 0.01 * a2 + 0.99 * b2),
        (f"Compound(Poisson(5), {a})", 5 * a1, 5 * a2 + 25 * a1**2),
    ][seed % 5]
    found = answer(y=equation)[0]
    assert (found.mean, found.sd) == pytest.approx((mean, math.sqrt(square - mean**2)), rel=0.005)


@pytest.mark.parametrize(
    ("equation", "sd"),
    [
        ("Exp(Normal(0, 3))", stats.lognorm(3).std()),
        ("Lognormal(0, Sqrt(Uniform(4, 9)))", math.sqrt((E**18 - E**8) / 10 - ((E**4.5 - E**2) / 2.5) ** 2)),
        ("Gamma(3, 1) / Gamma(2.2, 1)", stats.betaprime(3, 2.2).std()),
        ("Normal(0, Sqrt(1 / Gamma(1.05, 1 / 1.05)))", stats.t(2.1).std()),
        ("Normal(0, Sqrt(1 / Gamma(0.95, 1 / 0.95)))", math.inf),
        ("Max(Pareto(2.1, 1) - 10, 0)", math.sqrt(2 * 10**-0.1 / 0.11 - (10**-1.1 / 1.1) ** 2)),
    ],
)
def test_a_tail_that_equations_build_has_its_standard_deviation(equation, sd):
    found, accuracy = answer(y=equation)
    assert found.sd == pytest.approx(sd, rel=0.005)
    assert accuracy.reliable


def test_losses_that_share_a_cause_follow_a_finding_on_it():
    net = ss.Network({
        "Year": ss.Table(["calm", "bad"], [0.9, 0.1]),
        "Sign": ss.Table(["no", "yes"], [[0.9, 0.1], [0.1, 0.9]], ["Year"]),
        "a": ss.Equation('Lognormal(0, If(Year = "bad", 3, 2))', ["Year"]),
        "y": ss.Equation("a + a * Exponential(1)", ["a"]),
    })  # fmt: skip
    mean, square = np.mean([lognormal(0, 2)[1:], lognormal(0, 3)[1:]], axis=0) * [2, 5]
    assert net.given({"Sign": "yes"})["y"].sd == pytest.approx(math.sqrt(square - mean**2), rel=0.005)


@pytest.mark.parametrize("method", [None, "discretise", "likelihood-weighting"])
def test_a_standard_deviation_that_cannot_be_had_is_not_called_reliable(method):
    case = ss.Network({"y": ss.Equation("Normal(0, 1) / Normal(0, 1)")}).given(method=method)
    assert case["y"].quantile(0.75) == pytest.approx(1, rel=0.05)
    assert not case.accuracy.reliable
    assert "far tail" in case.accuracy.remarks[0]


def test_a_range_that_ends_a_heavy_tail_is_reliable():
    case = ss.Network({"y": ss.Equation("Lognormal(0, 3)")}).given({"y": ss.Between(0, 1e6)})
    mean, square = (E ** (4.5 * k**2) * stats.norm.cdf(math.log(1e6) / 3 - 3 * k) for k in (1, 2))
    assert case["y"].sd == pytest.approx(math.sqrt(square - mean**2), rel=0.01)
    assert case.accuracy.reliable


def test_a_loss_above_a_threshold_keeps_its_far_tail():
    net = ss.Network({"x": ss.Equation("Lognormal(0, 3)"), "y": ss.Equation("2 * x", ["x"])})
    case = net.given({"x": ss.Between(100, math.inf)})
    share, mean, square = (E ** (4.5 * k**2) * stats.norm.sf(math.log(100) / 3 - 3 * k) for k in range(3))
    sd = math.sqrt(square / share - (mean / share) ** 2)
    assert (case["x"].sd, case["y"].sd) == pytest.approx((sd, 2 * sd), rel=0.002)
    assert case.accuracy.reliable


def test_the_next_wait_under_a_rate_that_is_hardly_known():
    wait = ss.Equation("Exponential(Rate)", ["Rate"])
    case = ss.Network({"Rate": ss.Equation("Gamma(1.1, 1)"), "First": wait, "Next": wait}).given({"First": 1})
    assert case["Next"].sd == pytest.approx(stats.lomax(2.1, scale=2).std(), rel=0.002)
    assert case.accuracy.reliable


def test_a_bounded_power_law_has_its_variance():
    found, accuracy = answer(y="Min(Pareto(1.5, 1), 100)")
    assert found.sd == pytest.approx(math.sqrt(37 - 2.8**2), rel=0.01)
    assert accuracy.remarks == ()


@pytest.mark.parametrize(("loss", "count"), [(stats.pareto(1.1), 5), (stats.lognorm(5), 9)], ids=["power", "lognormal"])
def test_the_body_of_a_sum_does_not_pay_for_its_heavy_tail(loss, count):
    equation = "Pareto(1.1, 1)" if loss.dist.name == "pareto" else "Lognormal(0, 5)"
    sums, shares = loss.rvs((100_000, count), random_state=0).sum(axis=1), [0.05, 0.5, 0.9]
    found = answer(y=f"Compound({count}, {equation})")[0]
    assert found.quantile(shares) == pytest.approx(np.quantile(sums, shares), rel=0.06)


def test_the_mean_beyond_a_quantile_agrees_with_a_mean_that_only_just_exists():
    assert answer(y="Pareto(1.02, 1)")[0].mean_beyond(0.99) == pytest.approx(51 * 100 ** (1 / 1.02), rel=0.005)


def test_the_mean_beyond_a_quantile_is_not_offset_by_the_other_tail():
    wanted = stats.t(1.2).pdf(0) * 1.2 / 0.2 / 0.5
    assert answer(y="StudentT(1.2)")[0].mean_beyond(0.5) == pytest.approx(wanted, rel=0.02)


def test_a_pole_at_the_upper_end_of_a_range_leaves_no_variance():
    found = answer(x="Beta(2, 1.5)", y="x / (1 - x)")[0]
    assert (found.mean, found.sd) == pytest.approx((4, math.inf), rel=0.001)


@pytest.mark.parametrize(("low", "high"), [(1000, 1100), (100.1, 100.2)])
def test_a_narrow_window_on_a_heavy_tail_has_its_probability(low, high):
    found = answer(x="Lognormal(0, 3)", y=f"If(And(x > {low}, x < {high}), 2.5, 0)")[0]
    assert found.mean == pytest.approx(2.5 * np.ptp(stats.lognorm(3).cdf([low, high])), rel=0.001)


def test_a_finding_that_cuts_a_heavy_root_short_on_both_sides():
    equations = {"x": "Lognormal(0, 3)", "Seen": "Uniform(x - 5, x + 5)", "y": "x + Pareto(2.1, 0.001)"}
    case = ss.Network({name: ss.Equation(own) for name, own in equations.items()}).given({"Seen": 100})
    assert case["y"].sd == pytest.approx(10 / math.sqrt(12), rel=0.01)
