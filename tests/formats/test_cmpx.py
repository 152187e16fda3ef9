"""AgenaRisk's files, against the results that they hold, closed forms and a simulation."""

import gzip
import json
import math

import numpy as np
import pytest
from scipy import stats

import sepset as ss


def node(name, table, states=None, kind=None, **settings):
    if isinstance(table, str):
        table = {"type": "Expression", "expressions": [table]}
    elif isinstance(table, list):
        table = {"type": "Manual", "probabilities": table}
    settings |= {"states": states} if states else {"simulated": True}
    kind = kind or ("Labelled" if states else "ContinuousInterval")
    return {"id": name, "configuration": {"type": kind, "table": table, **settings}}


def network(name, nodes, arcs=""):
    links = [dict(zip(("parent", "child"), arc.split(">"), strict=True)) for arc in arcs.split()]
    return {"id": name, "nodes": nodes, "links": links}


def document(*networks, **rest):
    return json.dumps({"model": {"networks": networks, **rest}})


def link(source, target, **rest):
    ends = {"sourceNetwork": "up", "sourceNode": source, "targetNetwork": "down", "targetNode": target}
    return ends | {"type": "Marginals"} | rest


def seen(name, *values, **rest):
    return {"network": "n", "node": name, "entries": [{"value": value, "weight": 1} for value in values], **rest}


def contents(path):
    data = path.read_bytes()
    return json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)


def disagreements(path, without_variance=None):
    """Return our posteriors, and AgenaRisk's medians, where the two differ."""
    model, held, found = ss.load(path), contents(path)["model"], {}
    for data_set in held["dataSets"]:
        case = model.given_scenario(data_set["id"])
        ours = case.marginals()
        assert case.accuracy.reliable or without_variance
        assert all("far tail" in own and repr(without_variance) in own for own in case.accuracy.remarks)
        for result in data_set["results"]:
            name = result["node"] if len(held["networks"]) == 1 else f"{result['network']}.{result['node']}"
            if not model.is_continuous(name):
                theirs = {own["label"]: own["value"] for own in result["resultValues"]}
                assert dict(ours[name]) == pytest.approx(theirs, abs=0.03 if model.continuous else 1e-5), name
            elif ours[name].quantile(0.5) != pytest.approx(median := result["summaryStatistics"]["median"], rel=0.1):
                found[name] = ours[name], median
    return found


@pytest.mark.parametrize("name", ["car-costs.cmpx", "project-risk.cmpx.gz"])
def test_answers_are_agenarisks(shared, name):
    assert not disagreements(shared / "wanted-files" / name)


def simulated_medians(observed, rows=400_000):
    """Work out by importance sampling, with no use of sepset, the four medians in which AgenaRisk is off."""
    random = np.random.default_rng(0)

    def median(values, logs):
        order = np.argsort(values)
        totals = np.cumsum(np.exp(logs - logs.max())[order])
        return values[order][np.searchsorted(totals, totals[-1] / 2)]

    def life(part):
        shape, scale = random.triangular(1, 2, 5, rows), random.triangular(0, 500, 1000, rows)
        logs = sum(stats.weibull_min.logpdf(time, shape, scale=scale) for time in observed[part].values())
        return scale * random.weibull(shape), logs

    active, active_logs = life("Component B - Secondary Active_3")
    weights = np.exp(active_logs - active_logs.max())
    active = random.choice(active, rows, p=weights / weights.sum())
    inactive, logs = life("Component B - Secondary Inactive_4")
    logs = np.where(active > inactive, logs, -np.inf)
    medians = {"System HCAS_5.Tau_active_inactive": median(active - inactive, logs)}
    medians["System HCAS_5.TTF_Secondary_Inactive_1"] = median(inactive, logs)
    # The failures and the time on test of each of five batches. Two units of the last outlived 200 hours.
    batches = observed["batches"]
    shape, scale = random.triangular(0, 1, 10, rows), 10 ** random.triangular(-6, -3, -1, rows)
    logs = sum(stats.nbinom.logpmf(count, shape, 1 / (1 + scale * time)) for count, time in batches)
    rate = random.gamma(shape + batches[-1][0], 1 / (1 / scale + batches[-1][1]))
    medians["Component CS_1.rate_B5"] = median(rate, logs)
    return medians | {"Component CS_1.TTF_B5": median(random.standard_exponential(rows) / rate, logs)}


def test_linked_networks_agree_with_agenarisk_or_are_nearer_to_a_simulation(shared):
    path, observed, times = shared / "wanted-files" / "reliability.cmpx.gz", {}, {}
    held = contents(path)["model"]
    for own in held["dataSets"][0]["observations"]:
        if (number := own["entries"][0]["value"]).isdigit():
            observed.setdefault(own["network"], {})[own["node"]] = float(number)
    for arc in held["networks"][1]["links"]:
        if arc["child"] in observed["Component CS_1"]:
            times.setdefault(arc["parent"], []).append(observed["Component CS_1"][arc["child"]])
    observed["batches"] = [(len(own), sum(own) + 400 * (rate == "rate_B5")) for rate, own in sorted(times.items())]
    # The life of a unit from a new batch has no variance, as its rate may have a shape below 2.
    simulated, found = simulated_medians(observed), disagreements(path, "Component CS_1.ttf_CS")
    assert found.keys() == simulated.keys()
    for name, (ours, theirs) in found.items():
        assert ours.quantile(0.5) == pytest.approx(simulated[name], rel=0.04), name
        assert abs(ours.quantile(0.5) - simulated[name]) < abs(theirs - simulated[name]) / 3


def test_ranked_tables_are_worked_out_as_agenarisk_does(shared, load_text):
    held = contents(shared / "wanted-files" / "project-risk.cmpx.gz")
    nodes = {own["id"]: own["configuration"] for own in held["model"]["networks"][0]["nodes"]}
    ranked = [name for name, own in nodes.items() if own["type"] == "Ranked" and own["table"]["type"] != "Manual"]
    theirs = {name: np.transpose(nodes[name]["table"].pop("probabilities")) for name in ranked}
    model = load_text(json.dumps(held), "cmpx")
    assert sum(model.distribution(name).kind == "ranked" for name in ranked) == 21
    for name in ranked:
        assert model.distribution(name).rows == pytest.approx(theirs[name], abs=1e-6), name


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("Normal(1.0E1, 4)", stats.norm(10, 2)),
        ("TNormal(1, 4, 0, 9)", stats.truncnorm(-0.5, 4, 1, 2)),
        ("Triangle(-6.0,-1.0,-3.0)", stats.triang(0.6, -6, 5)),
        ("Weibull(2, 500)", stats.weibull_min(2, scale=500)),
        ("Beta(2, 3, 10, 30)", stats.beta(2, 3, 10, 20)),
        ("Log Normal(1, 0.25)", stats.lognorm(0.5, scale=math.e)),
        ("Chi Squared(5)", stats.chi2(5)),
        ("Uniform(-2^2, 2^3^0 + if(1 > 2 || !(1 != 1) && 2 >= 2, floor(-0.5), 7))", stats.uniform(-4, 5)),
        ("Uniform(wmin(3, 1, 1, 5), mixminmax(1, 3, 4, 8, 6))", stats.uniform(2, 5)),
    ],
    ids=lambda own: own[:12] if isinstance(own, str) else "",
)
def test_expressions_keep_their_meaning(load_text, text, truth):
    found = load_text(document(network("n", [node("x", text)])), "json").given()["x"]
    assert found.quantile([0.1, 0.5, 0.9]) == pytest.approx(truth.ppf([0.1, 0.5, 0.9]), rel=0.01)


def test_states_stand_for_numbers_and_numbers_decide_states(load_text):
    priors = {"type": "Partitioned", "partitions": ["coin"], "expressions": ["Beta(1,1,0,1)", "Beta(9,1,0,1)"]}
    nodes = [
        node("coin", [[3], [1]], ["fair", "bent"]),
        node("p", priors),
        node("trials", [[0.5], [0.5]], ["10.0", "100.0"], "DiscreteReal"),
        node("heads", "Binomial(trials,p)", kind="IntegerInterval"),
        node("many", 'Comparative(if(heads>5,"True","False"))', ["False", "True"], "Boolean"),
        node("both", 'Comparative(if(many=="True" && coin!="fair","True","False"))', ["False", "True"], "Boolean"),
        node("band", "Arithmetic(10*p)", ["0.0 - 2.0", "2.0 - 10.0"], "ContinuousInterval"),
        node("within", "Arithmetic(band+band)"),
    ]
    arcs = "coin>p p>heads trials>heads heads>many many>both coin>both p>band band>within"
    model = load_text(document(network("n", nodes, arcs)), "cmpx")
    case = model.given({"trials": 10, "coin": "fair"})
    assert (case["many"]["True"], case["band"][1.5], case["both"]["True"]) == pytest.approx((5 / 11, 0.2, 0), abs=3e-3)
    assert case["within"].quantile([0.1, 0.6]) == pytest.approx([2, 12], rel=0.01)
    assert model.given({"coin": "bent", "many": "True"})["both"]["True"] == pytest.approx(1)


def test_data_sets_become_scenarios(load_text):
    rate, price = ({"variables": [{"name": name, "value": 2}]} for name in ("k", "c"))
    nodes = [node("s", [[1], [1], [1]], list("abc")), node("x", "Exponential(k)", **rate)]
    nodes.append(node("price", "Arithmetic(c)", **price))
    observations = [seen("s", "a", "c"), seen("x", "0.1", constantName="k"), seen("price", 5, constantName="c")]
    data_sets = [{"id": "Dear", "observations": observations}, {"id": "Plain", "observations": [seen("x", "3")]}]
    model = load_text(document(network("n", nodes), dataSets=data_sets), "cmpx")
    case = model.given_scenario("Dear")
    assert (case["s"]["a"], case["x"].mean, case["price"].mean) == pytest.approx((0.5, 10, 5), rel=0.01)
    assert (model.scenarios["Plain"].findings, model.given()["x"].mean) == ({"x": 3}, pytest.approx(0.5, rel=0.01))


@pytest.fixture
def linked(load_text):
    up = [node("s", [[1], [3]], ["a", "b"]), node("x", "Exponential(1)"), node("k", "Poisson(2)")]
    up.append(node("layer", "Arithmetic(max(x - 1, 0))"))
    down = [node(name, "Normal(0,1000000)") for name in ("x", "again", "median", "chance", "k", "layer")]
    down += [node("s", [[1], [1]], ["a", "b"]), node("sum", "Arithmetic(x+again)")]
    links = [link(name, name) for name in ("s", "x", "k", "layer")]
    links += [link("x", "again"), link("x", "median", type="Median"), link("s", "chance", type="State", passState="b")]
    return load_text(
        document(network("down", down, "x>sum again>sum"), network("up", up, "x>layer"), links=links), "cmpx"
    )


def test_links_hand_on_posteriors_and_nothing_flows_back(linked, tmp_path):
    case = linked.given({"down.sum": 10, "down.s": "a"})
    found = case["up.x"].mean, case["down.x"].mean, case["down.median"].mean, case["down.chance"].mean
    assert found == pytest.approx((1, 5, math.log(2), 0.75), rel=0.01)
    assert case.log_evidence == pytest.approx(math.log(0.25 * stats.gamma.pdf(10, 2)), abs=0.05)
    assert case["down.k"].cdf([0, 2]) == pytest.approx(stats.poisson.cdf([0, 2], 2), abs=2e-3)
    assert case["down.layer"].cdf([0, 1]) == pytest.approx(stats.expon.cdf([1, 2]), abs=2e-3)
    assert linked.given({"up.x": 3, "up.s": "a"}).probability("down.sum > 5.9 and down.s = a") == pytest.approx(1)
    ss.save(linked, tmp_path / "linked.json")
    assert ss.load(tmp_path / "linked.json") == linked
    with pytest.raises(ss.ModelError, match="is a link"):
        ss.discretise(linked)


@pytest.mark.parametrize(
    ("own", "words"),
    [
        (node("x", "BetaPert(1,4,0,3)"), "'BetaPert' is not read"),
        (node("x", "Arithmetic(__import__(1))"), "'__import__' is not read"),
        (node("x", "Normal(y,1)"), "mentions 'y'"),
        (node("x", "Normal(1)"), "not read with 1 argument"),
        (node("x", "Normal(1,1"), "ends where"),
        (node("x", "(" * 500 + "1" + ")" * 500), "nest more than"),
        (node("x", "floor(" * 40 + "1" + ")" * 40), "characters to spell out"),
        (node("x", "Normal(0,1)", utility=True), "has 'utility'"),
        (node("x", "Normal(0,1)", kind="Decision"), "type 'Decision'"),
        (node("x", [[1, 1], [1, 1]], ["a", "b"]), "needs 2 rows of 1"),
        (node("x", [[0], [0]], ["a", "b"]), "sums to 0"),
        (node("x", {"type": "Tree"}, ["a", "b"]), "type 'Tree'"),
    ],
    ids=lambda own: own if isinstance(own, str) else "",
)
def test_anything_else_is_refused_by_name(refusal, own, words):
    message = str(refusal(document(network("n", [own])), "cmpx"))
    assert words in message
    assert "'x'" in message
