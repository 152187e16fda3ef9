"""Filling holes from networks with continuous variables."""

import numpy as np
import pytest
from scipy.stats import norm

import sepset as ss
from sepset.learning import impute

LINE = ss.Network({"X": ss.Gaussian(1, 1), "Y": ss.Gaussian(0, 1, {"X": 2}), "Z": ss.Gaussian(0, 1, {"Y": 1})})
MIXED = ss.Network(
    {
        "A": ss.Table(["a", "b"], [0.4, 0.6]),
        "B": ss.Table(["u", "v"], [[1, 0], [0.5, 0.5]], ["A"]),
        "X": ss.Gaussian([0, 3], [1, 1], parents=["A"]),
    }
)


def test_numbers_become_their_conditional_means():
    filled = impute(LINE, {"X": [None, 3.0, None], "Y": [7.0, None, None]})
    assert filled.to_numpy() == pytest.approx(np.array([[1 + 2 / 5 * (7 - 2), 7, 7], [3, 6, 6], [1, 2, 2]]))


def test_drawn_numbers_have_their_conditional_covariance():
    data = {"Z": np.full(20_000, 8.0)}
    drawn = impute(LINE, data, "random", seed=1)
    across = np.array([2, 5])
    assert drawn["X", "Y"].to_numpy().mean(axis=0) == pytest.approx([1, 2] + across * (8 - 2) / 6, abs=0.03)
    assert np.cov(drawn["X", "Y"].to_numpy().T) == pytest.approx(
        [[1, 2], [2, 5]] - np.outer(across, across) / 6, abs=0.03
    )
    assert drawn.equals(impute(LINE, data, "random", seed=1))


def test_states_are_the_likeliest_together():
    filled = impute(MIXED, {"A": [None, None, None], "B": [None, "u", "v"], "X": [None, 2.5, None]})
    assert filled.rows() == [("a", "u", 0), ("b", "u", 2.5), ("b", "v", 3)]


def test_drawn_states_follow_their_posterior():
    drawn = impute(MIXED, {"X": np.full(20_000, 1.2)}, "random")
    first, second = 0.4 * norm.pdf(1.2), 0.6 * norm.pdf(1.2, 3)
    assert (drawn["A"] == "a").mean() == pytest.approx(first / (first + second), abs=0.015)
    assert not ((drawn["A"] == "a") & (drawn["B"] == "v")).any()


def test_an_impossible_row_is_named():
    with pytest.raises(ss.ImpossibleEvidenceError, match="row 2"):
        impute(MIXED, {"A": ["b", "a"], "B": ["v", "v"], "X": [1.0, None]})
