"""Rows with gaps get the particles, and the proposals, that their answers need."""

import numpy as np
import pytest
from scipy import stats

import sepset as ss
from sepset.inference.particles.relevance import Query
from sepset.inference.particles.rows import row_posteriors
from sepset.model.distributions.hurdle import Hurdle

NOISE = 0.02
NET = ss.Network({
    "Heat": ss.Gaussian(0, 1),
    "Damp": ss.Gaussian(0, 1),
    "Dew": ss.Equation(f"Normal(Heat + Damp, {NOISE})", ["Heat", "Damp"]),
    "Riders": ss.Equation("Normal(Heat, 0.01)", ["Heat"]),
})  # fmt: skip


def answers(damp, dew, weighed=False):
    values = np.array([np.nan * dew, damp, dew, np.nan * dew])
    return row_posteriors(NET, values, Query([3], weighed))


@pytest.mark.parametrize("knows_damp", [True, False])
def test_a_precise_finding_below_the_gaps_is_followed(knows_damp):
    damp, dew = np.random.default_rng(0).normal(size=(2, 60))
    shift, rest = (damp, NOISE**2) if knows_damp else (0, 1 + NOISE**2)
    mean, sd = (dew - shift) / (1 + rest), np.sqrt(rest / (1 + rest) + 0.01**2)
    damp = damp if knows_damp else damp * np.nan
    found = answers(damp, dew)
    assert np.abs(found.posteriors[0] - mean).max() < 0.17 * sd
    assert found.posteriors[1] == pytest.approx(sd, rel=0.15)
    logs = stats.norm(shift, np.sqrt(1 + rest)).logpdf(dew) + (stats.norm.logpdf(damp) if knows_damp else 0)
    assert answers(damp, dew, weighed=True).logs == pytest.approx(logs, abs=0.2)


def test_a_row_that_is_run_again_does_not_depend_on_the_others():
    damp, dew = np.random.default_rng(1).normal(size=(2, 12))
    damp[::2] = np.nan
    together = answers(damp, dew).posteriors
    assert (answers(damp[::-1], dew[::-1]).posteriors[:, ::-1] == together).all()
    assert (answers(damp[4:5], dew[4:5]).posteriors == together[:, 4:5]).all()


def test_a_rare_usual_value_does_not_hide_the_numbers_beside_it():
    hurdle = Hurdle(ss.Table(["other", "usual"], [0.998, 0.002]), ss.Gaussian(0, 1), below=0.5)
    net = ss.Network({"X": hurdle, "Seen": ss.Equation(f"Normal(X, {NOISE})", ["X"])})
    seen = np.array([-0.3, 0.02, 0.3])
    wanted = np.log(0.998 * stats.norm.pdf(seen) + 0.002 * stats.norm.pdf(seen, 0, NOISE))
    found = row_posteriors(net, np.array([np.nan * seen, seen]), Query([0], weighed=True))
    assert found.logs == pytest.approx(wanted, abs=0.05)
