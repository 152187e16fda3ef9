"""The public benchmark networks, against pyAgrum, which reads their numbers as float32."""

import gzip
import math

import numpy as np
import pyagrum
import pytest

import sepset as ss
from sepset.formats import to_pyagrum

NAMES = """alarm andes asia barley cancer child diabetes earthquake hepar2 insurance link mildew munin1 munin2
pathfinder pigs sachs survey water""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", NAMES)
def test_posteriors_agree_with_pyagrum_under_random_findings(shared, tmp_path, name):
    path = shared / "networks" / f"{name}.bif.gz"
    net = ss.load(path)
    (plain := tmp_path / "model.bif").write_bytes(gzip.decompress(path.read_bytes()))
    peer = to_pyagrum(net) if name == "child" else pyagrum.loadBN(str(plain))  # It cannot open that one.
    rng = np.random.default_rng(0)
    for row in net.sample(2, seed=1).to_dicts():
        findings = {variable: state for variable, state in row.items() if rng.random() < 0.25}
        engine = pyagrum.LazyPropagation(peer)
        engine.setEvidence({variable: net.states(variable).index(state) for variable, state in findings.items()})
        engine.makeInference()
        case = net.given(findings)
        single = net.variables[len(net.variables) // 2]
        assert np.asarray(case[single]) == pytest.approx(engine.posterior(single).toarray(), abs=2e-6)
        marginals = case.marginals()
        expected = [engine.posterior(variable).toarray() for variable in marginals]
        np.testing.assert_allclose(np.concatenate([*marginals.values()]), np.concatenate(expected), atol=2e-6)
        assert case.log_evidence == pytest.approx(math.log(engine.evidenceProbability()), abs=1e-4)


@pytest.mark.parametrize("name", ["insurance", "water", "pathfinder", "munin1"])
def test_predictions_equal_single_cases(shared, name):
    """These take each route: one plan for all rows, plans for groups of them, and a plan for each row."""
    net, rng = ss.load(shared / "networks" / f"{name}.bif.gz"), np.random.default_rng(0)
    rows = 60 if name == "munin1" else 4000
    frame = net.sample(rows, seed=0)
    frame = frame.with_columns(column.scatter(np.flatnonzero(rng.random(rows) < 0.3), None) for column in frame)
    for targets in (net.variables[:1], net.variables[3:6]):
        found = net.predict(frame, targets, log_probability=True).to_numpy()
        for row in range(0, rows, rows // 30):
            case = net.given({k: v for k, v in frame.row(row, named=True).items() if v and k not in targets})
            expected = np.concatenate([*case.marginals(targets).values(), [case.log_evidence]])
            np.testing.assert_allclose(found[row], expected, atol=1e-11)
