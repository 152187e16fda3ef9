"""Model files, other libraries' models, and tables."""

import sepset as ss
from benchmarks.survey.entries import ROWS, VARIABLES, Entry, Peer, by_variables
from benchmarks.survey.inputs import made
from benchmarks.survey.peers import gum_arcs
from sepset.data import cells_as_written, code_parts, code_table, frame_like, open_source, open_table
from sepset.formats import from_pgmpy, from_pyagrum, to_pgmpy, to_pyagrum

PYAGRUM_FORMATS = ["bif", "xdsl", "net", "bifxml"]
OTHER_FORMATS = ["json", "dne", "uai"]


@made
def files(net, folder):
    paths = {kind: str(folder / f"model.{kind}") for kind in PYAGRUM_FORMATS + OTHER_FORMATS}
    for path in paths.values():
        ss.save(net, path, rename=True)
    return paths


@made
def texts(frame):
    return frame.cast(dict.fromkeys(frame.columns, str))


@made
def pandas_texts(texts):
    return texts.to_pandas()


@made
def number_columns(measurements):
    return {column.name: column.to_numpy() for column in measurements}


def _load(kind):
    peer = Peer("pyAgrum", lambda gum, files: gum.loadBN(files[kind]), gum_arcs)
    return Entry(
        f"load, {kind}",
        VARIABLES,
        lambda files: ss.load(files[kind]),
        *[peer] * (kind in PYAGRUM_FORMATS),
        answer=lambda found: set(found.dag.arcs),
    )


def _save(kind):
    peer = Peer(
        "pyAgrum",
        lambda gum, gum_net, folder: gum.saveBN(gum_net, str(folder / f"theirs.{kind}")),
        lambda _, folder: ss.load(folder / f"theirs.{kind}").dag,
    )
    return Entry(
        f"save, {kind}",
        VARIABLES,
        lambda net, folder: ss.save(net, folder / f"ours.{kind}", rename=kind == "uai"),
        *[peer] * (kind in PYAGRUM_FORMATS),
        answer=lambda _, folder: ss.load(folder / f"ours.{kind}").dag,
    )


def _read(name, scale):
    return Entry(
        name,
        scale,
        lambda table_file: ss.read_table(table_file),
        Peer("pandas", lambda pd, table_file: pd.read_csv(table_file), lambda found, last: found[last].tolist()),
        answer=lambda found, last: found[last].to_list(),
    )


ENTRIES = [
    *(entry(kind) for kind in PYAGRUM_FORMATS + OTHER_FORMATS for entry in (_load, _save)),
    Entry("formats.to_pyagrum", VARIABLES, lambda gum, net: to_pyagrum(net)),
    Entry("formats.from_pyagrum", VARIABLES, lambda gum_net: from_pyagrum(gum_net)),
    Entry("formats.to_pgmpy", VARIABLES, lambda net: to_pgmpy(net)),
    Entry("formats.from_pgmpy", VARIABLES, lambda pgmpy_net: from_pgmpy(pgmpy_net)),
    _read("read_table", ROWS),
    _read("read_table, wider", by_variables(100, rows=500)),
    Entry(
        "write_table",
        ROWS,
        lambda frame, folder: ss.write_table(frame, folder / "ours.csv"),
        Peer(
            "pandas",
            lambda pandas_frame, folder: pandas_frame.to_csv(folder / "theirs.csv", index=False),
            lambda _, folder: (folder / "theirs.csv").read_text(),
        ),
        answer=lambda _, folder: (folder / "ours.csv").read_text(),
    ),
    Entry(
        "data.code_table",
        ROWS,
        lambda texts: code_table(texts),
        Peer(
            "pandas",
            lambda pandas_texts: [column.factorize(sort=True)[0] for _, column in pandas_texts.items()],
            lambda found: found[-1],
        ),
        answer=lambda found: found.codes[-1],
    ),
    Entry("data.code_table, wider", by_variables(100, rows=500), lambda texts: code_table(texts)),
    Entry(
        "data.code_table, bins",
        ROWS,
        lambda measurements: code_table(measurements, bins=4),
        Peer(
            "pandas",
            lambda pd, pandas_measurements: [pd.qcut(column, 4) for _, column in pandas_measurements.items()],
            lambda found: found[-1].cat.codes.to_numpy(),
        ),
        answer=lambda found: found.codes[-1],
    ),
    Entry("data.code_parts", ROWS, lambda table_file: code_parts(table_file).whole()),
    Entry("data.open_table", ROWS, lambda table_file: open_table(table_file), needs=1),
    Entry("data.open_source", ROWS, lambda table_file: open_source(table_file)),
    Entry("data.frame_like", ROWS, lambda pandas_frame, number_columns: frame_like(pandas_frame, number_columns)),
    Entry("data.cells_as_written", ROWS, lambda table_file: cells_as_written(table_file)),
]
