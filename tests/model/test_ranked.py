"""Ranked nodes, against their definition worked out point by point."""

import numpy as np
import pytest
from scipy import stats

import sepset as ss
from sepset import editing

LEVELS = ["low", "medium", "high"]


def network_of(node, sizes):
    roots = {name: ss.Table(list("abcdefg")[:size], np.full(size, 1 / size)) for name, size in sizes.items()}
    return ss.Network(roots | {"Y": node})


def row_by_definition(node, sizes, codes):
    w, n = np.abs(list(node.weights.values())), len(sizes)
    x = (np.indices([5] * n).reshape(n, -1).T / 4 + codes) / sizes
    x = np.where(np.array(list(node.weights.values())) < 0, 1 - x, x)
    each = np.array([(w[i] * x[:, i] + np.delete(x, i, 1).sum(1)) / (w[i] + n - 1) for i in range(n)])
    mixed = node.min_share * x.min(1) + (1 - node.min_share) * x.max(1)
    mean = {"mean": x @ w / w.sum(), "min": each.min(0), "max": each.max(0), "mixture": mixed}[node.function]
    below = stats.norm.cdf(np.linspace(0, 1, 4)[:, None], mean, node.variance**0.5)
    return (np.diff(below, axis=0) / (below[-1] - below[0])).mean(axis=1)


NODES = {
    "mean": ss.Ranked(LEVELS, {"A": 3, "B": -1, "C": 2}, 0.01),
    "min": ss.Ranked(LEVELS, {"A": 5, "B": -1, "C": 2}, 0.01, "min"),
    "max": ss.Ranked(LEVELS, {"A": 5, "B": -1, "C": 2}, 0.01, "max"),
    "mixture": ss.Ranked(LEVELS, {"A": 1, "B": -1, "C": 1}, 0.01, "mixture", 0.8),
}
SIZES = {"A": 3, "B": 2, "C": 4}


@pytest.mark.parametrize("function", NODES)
def test_the_table_follows_the_definition_and_its_mirror_image(function):
    network = network_of(NODES[function], SIZES)
    for codes in np.ndindex(3, 2, 4):
        assert network.table("Y")[codes] == pytest.approx(row_by_definition(NODES[function], [3, 2, 4], codes))
    mirrored = editing.reorder_states(network, "Y", LEVELS[::-1])
    assert editing.kind_of(mirrored, "Y") == "ranked"
    np.testing.assert_allclose(mirrored.table("Y")[..., ::-1], network.table("Y"), rtol=1e-9)


@pytest.mark.parametrize("function", NODES)
def test_with_many_parents_fewer_points_give_nearly_the_same(function):
    weights = [1] * 6 if function == "mixture" else [5, 1, 2, 3, 1, 4]
    node = ss.Ranked(LEVELS, dict(zip("ABCDEF", weights, strict=True)), 0.001, function)
    table = network_of(node, dict.fromkeys("ABCDEF", 3)).table("Y")
    for codes in map(tuple, np.random.default_rng(0).integers(3, size=(20, 6))):
        assert table[codes] == pytest.approx(row_by_definition(node, [3] * 6, codes), abs=0.01)


@pytest.mark.parametrize("function", NODES)
def test_a_table_gives_back_its_ranked_node(function):
    network = network_of(NODES[function], SIZES)
    found = editing.change_kind(editing.change_kind(network, "Y", "table"), "Y", "ranked").distribution("Y")
    assert (found.function, found.variance) == (function, pytest.approx(0.01, rel=0.01))
    assert found.rows == pytest.approx(network.distribution("Y").rows, abs=1e-3)


def test_weights_are_learned_from_nothing_with_values_missing():
    cases = network_of(NODES["mean"], SIZES).sample(6000, seed=0).to_dict(as_series=False)
    cases["A"][::5] = [None] * 1200
    start = network_of(ss.Ranked(LEVELS, dict.fromkeys("ABC", 0), 0.1), SIZES)
    weights = np.array(list(ss.fit(start, cases).distribution("Y").weights.values()))
    assert 6 * weights / np.abs(weights).sum() == pytest.approx([3, -1, 2], abs=0.2)


def test_a_new_scale_keeps_the_weights_and_says_so(caplog):
    wider = editing.add_state(network_of(NODES["mean"], SIZES), "B", "c")
    assert wider == network_of(NODES["mean"], SIZES | {"B": 3}).updated({"B": wider.distribution("B")})
    assert "follows the new scale of 'B'" in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variance": 0}, "variance must be"),
        ({"weights": {"A": float("nan")}}, "weight of 'A'"),
        ({"function": "minimum"}, "The functions are"),
        ({"function": "mixture"}, "'A' takes 1, -1 or 0"),
        ({"min_share": 0.5}, "Only a mixture"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ss.ModelError, match=message):
        NODES["mean"].changed(**settings)
