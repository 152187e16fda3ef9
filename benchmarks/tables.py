"""Turning frames and files into state numbers, beside the quickest ways that pandas and polars offer."""

import gzip
import sys
import tempfile
from functools import partial
from pathlib import Path

import numba  # noqa: F401  Learning and prediction load it, and coding uses it once it is loaded.
import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import SHARED, Table, figure, process_cost, ratio, seconds
from sepset.data import Labels, code_table, frame_like, read_table, write_table
from sepset.runtime.notices import holding_notices

STATES = ("HIGH", "LOW", "NORMAL", "ZERO")
REAL_FILES = ("credit-approval.tsv", "nhefs.csv", "sachs-continuous.tsv.gz", "bnlearn-alarm.csv.gz", "adult.tsv.gz")


def random_table(rows, columns):
    codes = np.random.default_rng(0).integers(0, len(STATES), (columns, rows), np.int16)
    return codes, frame_like(None, {f"v{index}": Labels(column, STATES) for index, column in enumerate(codes)})


def factorized(frame):
    return np.array([pd.factorize(column, sort=True)[0] for _, column in frame.items()], np.int16)


def frames():
    table = Table(
        "Coding a frame",
        "Milliseconds for `code_table` on random columns of four labels, "
        "and for `pandas.factorize` on each column of the same data in pandas.",
        ["Frame", "Rows x columns", "sepset", "pandas", "Ratio"],
    )
    for rows, columns in (20_000, 37), (200_000, 37), (4_000, 2_000):
        codes, enums = random_table(rows, columns)
        text, categories = enums.cast(pl.String), enums.to_pandas()
        whole = pl.DataFrame(codes.T.astype(np.int64))
        strings, objects = categories.astype("str"), categories.astype(object)
        for kind, frame, theirs in (
            ("polars Enum", enums, categories),
            ("polars Categorical", text.cast(pl.Categorical), categories),
            ("polars String", text, strings),
            ("polars Int64", whole, whole.to_pandas()),
            ("pandas categorical", categories, categories),
            ("pandas object", objects, objects),
            ("pandas str", strings, strings),
            ("Arrow strings", text.to_arrow(), strings),
        ):
            assert np.array_equal(code_table(frame).codes, factorized(theirs))
            ours = seconds(lambda frame=frame: code_table(frame), 0.3)
            peer = seconds(lambda theirs=theirs: factorized(theirs), 0.3)
            table.add(kind, f"{rows:,} x {columns:,}", figure(ours * 1e3), figure(peer * 1e3), ratio(peer / ours))
    return table


def files():
    table = Table(
        "Reading and writing CSV",
        "Milliseconds to write 37 columns of labels, and to read and code them, beside pandas with categorical "
        "columns. Peak memory is that of a process that reads and codes the file.",
        ["Rows", "Write", "pandas", "Read and code", "pandas", "Peak MB"],
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.csv")
        for rows in 20_000, 200_000:
            codes, frame = random_table(rows, 37)
            theirs = frame.to_pandas()
            times = [
                seconds(lambda frame=frame: write_table(frame, path)),
                seconds(lambda theirs=theirs: theirs.to_csv(Path(folder, "peer.csv"), index=False)),
                seconds(lambda: code_table(path)),
                seconds(lambda: pd.read_csv(path, dtype="category")),
            ]
            assert np.array_equal(code_table(path).codes, codes)
            program = "import sys, sepset.data; sepset.data.code_table(sys.argv[1])"
            _, peak = process_cost([sys.executable, "-c", program, path])
            table.add(f"{rows:,}", *(figure(time * 1e3) for time in times), figure(peak))
    return table


def reading():
    table = Table(
        "`read_table`",
        "Milliseconds to read a CSV file into a frame, beside `pandas.read_csv`. "
        "The real files are unpacked first. Numba is loaded, as it is once anything has been learned.",
        ["Cells", "Rows x columns", "sepset", "pandas", "Ratio"],
    )
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.csv")
        for rows in 1_000, 200_000:
            codes, labels = random_table(rows, 20)
            kinds = {"Labels": labels, "Whole numbers": pl.DataFrame(codes.T)}
            kinds["Measurements"] = pl.DataFrame(random.normal(size=(rows, 20)).round(5))
            kinds["Labels and names"] = labels.with_columns(v0=pl.format('Name "{}"', pl.int_range(rows)))
            for kind, frame in kinds.items():
                frame.write_csv(path)
                assert read_table(path).tail(50).rows() == frame.tail(50).rows()
                ours, peer = (seconds(lambda read=read: read(path), 0.5) for read in (read_table, pd.read_csv))
                table.add(kind, f"{rows:,} x 20", figure(ours * 1e3), figure(peer * 1e3), ratio(peer / ours))
        for real in filter(Path.exists, (SHARED / "data" / name for name in REAL_FILES)):
            path.write_bytes(gzip.decompress(real.read_bytes()) if real.suffix == ".gz" else real.read_bytes())
            theirs = partial(pd.read_csv, path, sep="\t" if ".tsv" in real.suffixes else ",")
            with holding_notices():
                (rows, columns), ours = read_table(path).shape, seconds(partial(read_table, path), 0.3)
            assert (rows, columns) == theirs().shape
            peer, name = seconds(theirs, 0.3), real.name.partition(".")[0]
            table.add(name, f"{rows:,} x {columns}", figure(ours * 1e3), figure(peer * 1e3), ratio(peer / ours))
    return table


def run() -> list[Table]:
    return [frames(), files(), reading()]
