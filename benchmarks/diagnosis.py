"""Ranking tests, explaining a conclusion and sensitivity, beside loops over pyAgrum."""

import sys
from functools import partial

import lazy_loader
import numpy as np

import sepset as ss
from benchmarks.harness import Table, figure, process_cost, ratio, seconds
from benchmarks.networks import generated, random_findings, unpacked
from sepset.diagnosis import Interview, next_tests, sensitivity, simulate, tipping_points, why

gum = lazy_loader.load("pyagrum")  # So that it adds nothing to our peak memory.

TARGETS = {"alarm": "HYPOVOLEMIA", "hepar2": "Cirrhosis", "andes": "SNode_3", "pathfinder": "Fault"}
PROBES = 20


def _engine(peer, findings):
    engine = gum.LazyPropagation(peer)
    engine.setNumberOfThreads(1)
    engine.setEvidence({name: peer.variable(name).labels().index(state) for name, state in findings.items()})
    return engine


def _peer_posterior(peer, findings, target):
    engine = _engine(peer, findings)
    engine.addTarget(target)
    return engine.posterior(target).toarray()[0]


def _peer_information(peer, findings, target, tests):
    shared, bits = _engine(peer, findings), []
    for test in tests:
        try:
            bits.append(gum.InformationTheory(shared, target, test).mutualInformationXY())
        except gum.UndefinedElement:  # An engine that has run cannot always give a new joint.
            bits.append(gum.InformationTheory(_engine(peer, findings), target, test).mutualInformationXY())
    return bits


def _peer_information_by_hand(peer, findings, target, tests):
    engine = _engine(peer, findings)
    prior, conditionals = engine.posterior(target).toarray(), []
    for state in np.flatnonzero(prior).tolist():
        engine.updateEvidence({target: state})
        conditionals.append(np.concatenate([engine.posterior(test).toarray() for test in tests]))
    prior, table = prior[prior > 0], np.array(conditionals)
    ratios = np.divide(table, prior @ table, out=np.ones_like(table), where=table > 0)
    firsts = np.cumsum([0, *(peer.variable(test).domainSize() for test in tests[:-1])])
    return np.add.reduceat(prior @ (table * np.log2(ratios)), firsts)


def _peer_effects(peer, findings, target):
    return [
        (
            _peer_posterior(peer, {name: state for name, state in findings.items() if name != one}, target),
            _peer_posterior(peer, {one: findings[one]}, target),
        )
        for one in findings
    ]


def _peer_changed(peer, findings, target, changes):
    posteriors = []
    for variable, given, row in changes:
        table = peer.cpt(variable)
        place = {name: peer.variable(name).labels().index(state) for name, state in given.items()} or slice(None)
        before = table[place].tolist()
        table[place] = row
        posteriors.append(_peer_posterior(peer, findings, target))
        table[place] = before
    return posteriors


def _cases():
    for name, target in TARGETS.items():
        net = ss.load(unpacked(name))
        findings = {v: state for v, state in random_findings(net, 1)[0].items() if v != target}
        yield name, net, gum.loadBN(str(unpacked(name))), target, findings


def _race(table, label, ours, *theirs, scale=1.0):
    mine, peers = seconds(ours, 0.5, 25), [seconds(work, 1.0, 3) * scale for work in theirs]
    table.add(label, figure(1e3 * mine), *(cell for peer in peers for cell in (figure(1e3 * peer), ratio(peer / mine))))
    return peers[0] / mine


def _against_the_peer() -> list[Table]:
    header = ["Network", "sepset, ms", "pyAgrum, ms", "Ratio"]
    ranking = Table(
        "The next best test",
        "Every unobserved variable ranked by its mutual information with one target, with no findings and with a "
        "random fifth of the variables observed. pyAgrum runs `InformationTheory` for each; by hand, it "
        "propagates once for each state of the target.",
        [*header, "By hand, ms", "Ratio"],
    )
    reasons = Table(
        "Why",
        "The posterior without each finding and with each alone, with a fifth of the variables observed. "
        "sepset also gives the conflicts.",
        header,
    )
    curves = Table(
        "Sensitivity",
        "Every parameter ranked by its derivative, on the same cases. pyAgrum has no such method: it changes a "
        f"parameter and propagates, timed on {PROBES} and scaled to the number of parameters.",
        header,
    )
    for name, net, peer, target, findings in _cases():
        for label, known in ((name, {}), (f"{name}, with findings", findings)):
            found = list(next_tests(net.given(known), target))
            theirs = partial(_peer_information, peer, known, target, [c.variable for c in found])
            by_hand = partial(_peer_information_by_hand, *theirs.args)
            for work in (theirs, by_hand):
                np.testing.assert_allclose([c.information for c in found], work(), atol=1e-5)
            gain = _race(ranking, label, lambda: list(next_tests(net.given(known), target)), theirs, by_hand)  # noqa: B023
            if label == "pathfinder":
                ranking.summary = f"All of Pathfinder's features: **{ratio(gain)}** pyAgrum."

        state = net.states(target)[0]
        effects, theirs = why(net.given(findings), target, state), partial(_peer_effects, peer, findings, target)
        np.testing.assert_allclose([(effects[v].without, effects[v].alone) for v in findings], theirs(), atol=1e-5)
        _race(reasons, name, lambda: why(net.given(findings), target, state), theirs)  # noqa: B023

        ranked, changes = sensitivity(net.given(findings), target, state), []
        for curve in ranked[:PROBES]:
            variable, given = curve.parameter.variable, curve.parameter.given
            place = tuple(net.state_index(parent, own) for parent, own in given.items())
            changes.append((variable, given, curve.model_at(0.5).table(variable)[place].tolist()))
        theirs = partial(_peer_changed, peer, findings, target, changes)
        np.testing.assert_allclose([curve(0.5) for curve in ranked[:PROBES]], theirs(), atol=1e-5)
        ours = lambda: sensitivity(net.given(findings), target, state)[0]  # noqa: B023, E731
        _race(curves, f"{name}, {len(ranked):,} parameters", ours, theirs, scale=len(ranked) / PROBES)
    return [ranking, reasons, curves]


def everything(size: int) -> dict:
    """Return each tool, ready to run on a generated network with a fifth of its variables observed."""
    net = generated("ladder", size)
    findings = {name: state for name, state in random_findings(net, 1)[0].items() if name != "V0"}
    return {
        "next_tests": lambda: list(next_tests(net.given(findings), "V0")),
        "why": lambda: why(net.given(findings), "V0"),
        "sensitivity": lambda: sensitivity(net.given(findings), "V0")[0],
        "tipping_points": lambda: tipping_points(net.given(findings), "V0"),
        "simulate": lambda: simulate(Interview(net.given(findings), "V0", max_questions=2), [], samples=100),
    }


def _growth() -> Table:
    sizes = (1_000, 10_000)
    tools = [everything(size) for size in sizes]
    table = Table(
        "Diagnosis at ten times the size",
        "Milliseconds on a ladder of three-state variables, a fifth of them observed, and the peak memory of a "
        "process that builds the network and runs every tool.",
        ["Variables", *tools[0], "Peak, MB"],
    )
    for size, own in zip(sizes, tools, strict=True):
        script = f"from benchmarks.diagnosis import everything; [tool() for tool in everything({size}).values()]"
        for tool in own.values():
            tool()
        times = [figure(1e3 * seconds(tool, 0.5)) for tool in own.values()]
        table.add(f"{size:,}", *times, figure(process_cost([sys.executable, "-c", script])[1]))
    return table


def run() -> list[Table]:
    return [*_against_the_peer(), _growth()]
