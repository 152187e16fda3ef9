import itertools

import numpy as np
import pytest

import sepset as ss
from sepset.causal import NotIdentifiableError, counterfactual, do, probabilities_of_causation
from tests.support.causes import yes_no

STATES = ["a", "b", "c"]


def random_mechanisms(seed):
    rng = np.random.default_rng(seed)
    tables = {f"U{i}": ss.Table(STATES, rng.dirichlet(np.ones(3))) for i in range(4)}
    for i in range(5):
        parents = [f"U{rng.integers(4)}", *(f"V{j}" for j in rng.permutation(i)[:2])]
        tables[f"V{i}"] = ss.Deterministic(STATES, rng.choice(STATES, 3 ** len(parents)).tolist(), parents)
    return ss.Network(tables)


def units(net):
    """Yield the probability and states of each combination of the roots."""
    roots = [name for name in net.variables if not net.parents(name)]
    for states in itertools.product(*map(net.states, roots)):
        noise = dict(zip(roots, states, strict=True))
        yield np.prod([net.table(name)[net.states(name).index(state)] for name, state in noise.items()]), noise


def world(net, noise, settings):
    states = noise | settings
    for name in net.dag.topological_order():
        if name not in states:
            row = net.table(name)[tuple(net.states(parent).index(states[parent]) for parent in net.parents(name))]
            states[name] = net.states(name)[row.argmax()]
    return states


@pytest.mark.parametrize("seed", range(60))
def test_counterfactuals_match_running_every_unit_twice(seed):
    net, rng = random_mechanisms(seed), np.random.default_rng(seed)

    def some(count):
        return [str(name) for name in rng.permutation(net.variables[3:])[:count]]

    settings = {name: STATES[rng.integers(3)] for name in some(1 + seed % 3)}
    runs = [(chance, world(net, noise, {}), world(net, noise, settings)) for chance, noise in units(net)]
    _, real, imagined = runs[rng.integers(len(runs))]
    before, after = {name: real[name] for name in some(3)}, {name: imagined[name] for name in some(seed % 2)}
    kept = [
        (chance, now) for chance, was, now in runs if before.items() <= was.items() and after.items() <= now.items()
    ]
    answer, total = do(net, settings, before=before, after=after), sum(chance for chance, _ in kept)
    assert tuple(answer.marginals()) == net.variables
    for name, marginal in answer.marginals().items():
        assert np.asarray(marginal) == pytest.approx(
            [sum(p for p, now in kept if now[name] == s) / total for s in STATES]
        )
    both = sum(chance for chance, now in kept if (now["V3"], now["V4"]) == ("a", "b")) / total
    assert (answer.joint("V3", "V4")["a", "b"], answer.probability("V3=a and V4=b")) == pytest.approx((both, both))


@pytest.mark.parametrize("seed", range(15))
def test_probabilities_of_causation_match_counting_units(seed):
    net = random_mechanisms(seed)
    runs = [(p, [world(net, noise, s) for s in ({}, {"V1": "a"}, {"V1": "b"})]) for p, noise in units(net)]

    def share(among):
        cases = [(p, a["V4"] == "c" != b["V4"]) for p, (real, a, b) in runs if among(real["V1"], real["V4"])]
        return pytest.approx(sum(p for p, hangs in cases if hangs) / sum(p for p, _ in cases)) if cases else None

    found = probabilities_of_causation(net, "V1", "V4", treated="a", control="b", measure="c")
    assert found.necessity == share(lambda cause, effect: (cause, effect) == ("a", "c"))
    assert found.sufficiency == share(lambda cause, effect: cause == "b" and effect != "c")
    assert found.both == share(lambda cause, effect: True)


def test_equal_tables_can_hide_opposite_counterfactuals():
    def model(mechanism):
        return ss.Network({"X": yes_no(0.5), "U": yes_no(0.5), "Y": mechanism})

    question = {"had": {"X": "no"}, "given": {"X": "yes", "Y": "yes"}}
    assert counterfactual(model(yes_no(1, 0, 1, 0, parents=["X", "U"])), "Y", **question)["yes"] == 1
    assert counterfactual(model(yes_no(1, 0, 0, 1, parents=["X", "U"])), "Y", **question)["yes"] == 0
    with pytest.raises(NotIdentifiableError, match="'Y' is random given its parents"):
        counterfactual(model(yes_no(0.5, 0.5, parents=["X"])), "Y", **question)


def test_only_what_the_tables_leave_open_is_refused():
    asia, seen = ss.examples.asia(), {"smoke": "yes", "xray": "yes"}
    quitting = do(asia, {"smoke": "no"}, before=seen)
    assert quitting["tub"]["yes"] == pytest.approx(asia.given(seen)["tub"]["yes"])
    assert quitting["bronc"]["yes"] == pytest.approx(0.3)
    asks = [lambda: quitting["dysp"], quitting.marginals, lambda: quitting.probability("tub=yes or either=no")]
    for ask in [*asks, lambda: do(asia, {"smoke": "no"}, before=seen, after={"xray": "no"})]:
        with pytest.raises(NotIdentifiableError) as caught:
            ask()
        assert caught.value.variables == ("lung",)
    assert do(asia, {"smoke": "yes"}, before=seen)["lung"]["yes"] == pytest.approx(asia.given(seen)["lung"]["yes"])


def test_a_wide_gate_needs_no_table_and_names_cannot_collide():
    parts = {name: yes_no(0.01) for name in ["P", "P (before)", *map(str, range(98))]}
    net = ss.Network({**parts, "Down": ss.Gate("or", dict.fromkeys(parts, "yes"))})
    answer = counterfactual(net, "Down", had={"P": "no"}, given={"Down": "yes"})
    assert answer["yes"] == pytest.approx((1 - 0.99**99) / (1 - 0.99**100))
