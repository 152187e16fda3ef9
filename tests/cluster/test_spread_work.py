"""Replicates, restarts, chains, folds and samplers give on a cluster exactly what they give in one process."""

import numpy as np
import polars as pl
import pytest

import sepset as ss
from tests.support.cluster import killing_a_worker, workers_helping

ASIA = ss.examples.asia()
FINDINGS = {"xray": "yes", "dysp": "yes"}


@pytest.fixture(scope="module")
def table():
    return ASIA.sample(1500, seed=1)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "bootstrap", "replicates": 30},
        {"method": "bootstrap", "replicates": 12, "search": "pc"},
        {"method": "mcmc", "max_sweeps": 256},
    ],
)
def test_averages_over_graphs(cluster, table, options):
    with workers_helping(cluster):
        spread = ss.average_models(table, seed=3, executor=cluster, **options)
    alone = ss.average_models(table, seed=3, **options)
    assert spread.arc_probabilities == alone.arc_probabilities
    assert spread.standard_errors == alone.standard_errors
    assert spread.given(FINDINGS).log_evidence == alone.given(FINDINGS).log_evidence


@pytest.mark.parametrize("options", [{"method": "exact"}, {"method": "mcmc", "max_sweeps": 64}])
def test_averages_over_graphs_with_holes(cluster, table, options):
    holey = table.select("smoke", "bronc", pl.when(pl.int_range(1500) % 5 > 0).then("dysp"))
    with workers_helping(cluster):
        spread = ss.average_models(holey, executor=cluster, **options)
    assert spread.arc_probabilities == ss.average_models(holey, **options).arc_probabilities


@pytest.mark.parametrize("method", ["hill-climb", "tabu", "order"])
def test_restarts(cluster, method):
    table = ss.learning.random_network(25, arc_probability=0.2, seed=5).sample(1000, seed=5)
    restarts = 1 if method == "order" else 12
    with workers_helping(cluster):
        spread = ss.learn_structure(table, method, restarts=restarts, executor=cluster)
    alone = ss.learn_structure(table, method, restarts=restarts)
    assert (spread.arcs, spread.report.score) == (alone.arcs, alone.report.score)
    assert method == "order" or alone.report.score > ss.learn_structure(table, method).report.score


@pytest.mark.parametrize("model", ["auto", ASIA.dag, lambda rows: ss.fit(ASIA.dag, rows, prior=ss.BDeu(5))])
def test_cross_validation(cluster, table, model):
    with workers_helping(cluster):
        spread = ss.learning.cross_validate(model, table, "dysp", folds=6, executor=cluster)
    alone = ss.learning.cross_validate(model, table, "dysp", folds=6)
    assert (spread.log_likelihood, spread.accuracy) == (alone.log_likelihood, alone.accuracy)


@pytest.mark.parametrize("limit", [{"samples": 400_000}, {"precision": 0.01}])
@pytest.mark.parametrize(
    "method", ["likelihood-weighting", "rejection-sampling", "adaptive-importance-sampling", "gibbs"]
)
def test_samplers(cluster, method, limit):
    options = {"method": method, "seed": 4, **limit}
    if method == "gibbs":  # Each batch of sweeps is a pass, so it gets few.
        options |= {"block_cells": 8, "chains": 4, **({"samples": 40} if "samples" in limit else {"precision": 0.05})}
    spread, alone = ASIA.given(FINDINGS, executor=cluster, **options), ASIA.given(FINDINGS, **options)
    with workers_helping(cluster, 2 if "samples" in limit else 1):
        found = spread["lung"]
    assert np.array_equal(found, alone["lung"])
    assert spread.accuracy.facts == alone.accuracy.facts
    assert np.array_equal(spread.joint("tub", "smoke"), alone.joint("tub", "smoke"))


def test_rejection_sampling_keeps_the_same_rows(cluster):
    spread = ASIA.given(FINDINGS, method="rejection-sampling", executor=cluster).sample(9000, seed=1)
    assert spread.equals(ASIA.given(FINDINGS, method="rejection-sampling").sample(9000, seed=1))


def test_weighting_with_continuous_variables(cluster):
    model = ss.Network({"X": ss.Gaussian(0, 1), "Y": ss.Equation("Normal(X^2, 1)")})
    options = {"method": "likelihood-weighting", "samples": 300_000}
    with workers_helping(cluster):
        spread = model.given({"Y": 2.0}, executor=cluster, **options)["X"]
    assert spread.variance == model.given({"Y": 2.0}, **options)["X"].variance


def test_commands_take_a_scheduler(cluster, table, run, tmp_path):
    table.write_csv(tmp_path / "asia.csv")
    for command in (
        ["query", "asia", "--method", "likelihood-weighting", "--samples", 300_000, "--json"],
        ["validate", tmp_path / "asia.csv", "--json"],
    ):
        with workers_helping(cluster):
            spread = run(*command, "--scheduler", cluster.scheduler.address)
        assert (spread.code, spread.out) == (0, run(*command).out)


def test_a_bootstrap_outlives_a_worker(cluster, table):
    with killing_a_worker(cluster, "Bootstrapping", after=3):
        spread = ss.average_models(table, "bootstrap", replicates=60, executor=cluster)
    assert spread.arc_probabilities == ss.average_models(table, "bootstrap", replicates=60).arc_probabilities


def test_threads_of_one_worker_share_a_search_safely(lone_worker, table):
    options = {"method": "tabu", "restarts": 30}
    assert ss.learn_structure(table, executor=lone_worker, **options).arcs == ss.learn_structure(table, **options).arcs
