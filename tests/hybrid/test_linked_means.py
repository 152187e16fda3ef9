"""A link hands on a posterior whose tails are cut off."""

import pytest

import sepset as ss


@pytest.mark.parametrize("method", [None, "likelihood-weighting"])
@pytest.mark.parametrize(("shape", "is_reliable"), [(0.8, False), (1.9, False), (6, True)])
def test_a_moment_that_should_be_infinite_is_not_called_reliable(shape, is_reliable, method):
    net = ss.Network({"Life": ss.Equation(f"Pareto({shape}, 1)"), "Spare": ss.LinkedNumber("Life")})
    case = net.given(method=method)
    assert case["Spare"].quantile(0.5) == pytest.approx(2 ** (1 / shape), rel=0.02)
    assert case.accuracy.reliable is is_reliable
