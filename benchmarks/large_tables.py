"""Tables larger than memory: how time and peak memory grow with the rows, from the command line."""

import sys
import tempfile
from pathlib import Path

import sepset as ss
from benchmarks.harness import SHARED, Table, figure, process_cost

SEPSET = [sys.executable, "-c", "import sys; from sepset.cli.app import main; sys.exit(main())"]
IMPUTE = """
import sys, sepset as ss
ss.write_table(ss.learning.impute(ss.load(sys.argv[1]), sys.argv[2], lazy=True), sys.argv[3])
"""
# Polars merges equal rows far sooner if each is one integer, with a digit for each column.
IN_MEMORY = """
import sys, polars as pl, sepset
rows, digits, columns, unit = pl.scan_parquet(sys.argv[1]), [], {}, 1
for name, kind in rows.collect_schema().items():
    digits.append(pl.col(name).to_physical().cast(pl.Int64) * unit)
    columns[name] = (pl.col("row") // unit % len(kind.categories)).cast(pl.UInt8).cat.to(kind)
    unit *= len(kind.categories)
merged = rows.group_by(row=pl.sum_horizontal(digits)).len("cases").collect(engine="streaming")
sepset.save(sepset.learn(merged.select("cases", **columns), weights="cases"), sys.argv[2])
"""


def growth(model, folder, sizes=(500_000, 5_000_000)):
    table = Table(
        "Ten times the rows",
        f"Whole commands on {sizes[0]:,} and {sizes[1]:,} rows of alarm in CSV. `sample` writes the file that the "
        "others read, and `predict` has one target.",
        ["Command", "Seconds", "Ten times", "Ratio", "Peak MB", "Ten times", "Ratio"],
    )
    cases, fitted, predicted = folder / "cases.csv", folder / "fitted.json", folder / "predicted.parquet"
    costs = {"sample": [], "fit": [], "predict": []}
    for rows in sizes:
        costs["sample"].append(process_cost([*SEPSET, "sample", model, "--rows", rows, "--seed", 0, "-o", cases]))
        costs["fit"].append(process_cost([*SEPSET, "fit", model, cases, "-o", fitted]))
        costs["predict"].append(process_cost([*SEPSET, "predict", model, cases, "--target", "HR", "-o", predicted]))
        assert ss.load(fitted).report.rows == rows
        mean = ss.read_table(predicted)["HR=HIGH"].mean()
        assert abs(mean - ss.load(model).given()["HR"]["HIGH"]) < 0.005
    cases.unlink()
    for command, (small, large) in costs.items():
        cells = [(figure(one), figure(other), f"{other / one:.2f}") for one, other in zip(small, large, strict=True)]
        table.add(f"`sepset {command}`", *cells[0], *cells[1])
    return table


def judging(model, folder, sizes=(500_000, 5_000_000)):
    table = Table(
        "Cross-validating and imputing ten times the rows",
        f"Whole processes on {sizes[0]:,} and {sizes[1]:,} rows of alarm in Parquet. Cross-validation fits the graph "
        "in three folds and predicts one target. Imputation fills a column that is absent, and writes the rows out.",
        ["Job", "Seconds", "Ten times", "Ratio", "Peak MB", "Ten times", "Ratio"],
    )
    cases, partial = folder / "cases.parquet", folder / "partial.parquet"
    costs = {"`sepset validate`": [], "`impute`": []}
    for rows in sizes:
        ss.write_table(drawn := ss.load(model).sample(rows, seed=0, lazy=True), cases)
        ss.write_table(drawn.drop("HR"), partial)
        validate = [*SEPSET, "validate", cases, "--model", model, "--folds", 3, "--target", "HR"]
        costs["`sepset validate`"].append(process_cost(validate))
        costs["`impute`"].append(process_cost([sys.executable, "-c", IMPUTE, model, partial, folder / "full.parquet"]))
    for job, (small, large) in costs.items():
        cells = [(figure(one), figure(other), f"{other / one:.2f}") for one, other in zip(small, large, strict=True)]
        table.add(job, *cells[0], *cells[1])
    return table


def learning(model, folder, sizes=(5_000_000, 50_000_000)):
    table = Table(
        "Learning a graph from Parquet",
        "`sepset learn` on rows of alarm. The graph of the largest file is checked against one learned in memory, from "
        "its equal rows merged into weighted ones by polars.",
        ["Rows", "Seconds", "Peak MB"],
    )
    cases, streamed, whole = folder / "cases.parquet", folder / "streamed.json", folder / "whole.json"
    for rows in sizes:
        ss.write_table(ss.load(model).sample(rows, seed=0, lazy=True), cases)
        table.add(f"{rows:,}", *map(figure, process_cost([*SEPSET, "learn", cases, "-o", streamed])))
    process_cost([sys.executable, "-c", IN_MEMORY, cases, whole], SEPSET_THREADS="")  # Not timed, so on all cores.
    assert ss.load(streamed).report.rows == ss.load(whole).report.cases == sizes[-1]
    other = set(ss.load(streamed).dag.arcs) ^ set(ss.load(whole).dag.arcs)
    table.summary = f"**The two graphs differ in {len(other)} arcs.**" if other else "The two graphs are the same."
    return table


def run() -> list[Table]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ss.save(ss.load(next((SHARED / "networks").glob("alarm.bif*"))), model := folder / "alarm.json")
        return [growth(model, folder), judging(model, folder), learning(model, folder)]
