"""The edits behind the workbench's Build view."""

import numpy as np

import sepset as ss
from benchmarks.survey.entries import VARIABLES, Entry, Peer, by_rows
from benchmarks.survey.inputs import labels, made, random_table
from benchmarks.survey.peers import gum_edited
from sepset import editing

TABLE_ROWS = by_rows(300, small=4, variables=8, unit="table rows")


@made
def long_table(rows, rng):
    return ss.Network({"A": random_table(rng, rows, [], 1), "B": random_table(rng, 3, ["A"], rows)})


@made
def sheet(long_table):
    return editing.sheet_of(long_table, "B")


@made
def pasted(sheet):
    return sheet.text()


@made
def alarmed(gaussian, last):
    return gaussian.updated({"Alarm": ss.Threshold(labels(2), {last: [0]})})


def _edit(edit, work, *peers, scale=VARIABLES, **more):
    return Entry(f"editing.{edit}", scale, work, *peers, **more)


ENTRIES = [
    _edit("add_node", lambda net: editing.add_node(net, "new")),
    _edit("delete_nodes", lambda net, middle: editing.delete_nodes(net, middle)),
    _edit("rename_node", lambda net, middle: editing.rename_node(net, middle, "new")),
    _edit("add_arc", lambda net, first, last: editing.add_arc(net, first, last)),
    _edit("remove_arc", lambda net, arc: editing.remove_arc(net, *arc)),
    _edit(
        "reverse_arc",
        lambda net, arc: editing.reverse_arc(net, *arc),
        Peer(
            "pyAgrum",
            lambda gum, gum_net, arc: gum_edited(gum, gum_net, "reverseArc", *arc),
            lambda found, gum, last: gum.getPosterior(found, target=last).toarray(),
        ),
        answer=lambda found, last: np.asarray(found.given()[last]),
    ),
    _edit("add_state", lambda net, middle: editing.add_state(net, middle, "new")),
    _edit("delete_state", lambda net, middle: editing.delete_state(net, middle, "s0")),
    _edit("rename_state", lambda net, middle: editing.rename_state(net, middle, "s0", "new")),
    _edit("reorder_states", lambda net, middle: editing.reorder_states(net, middle, net.states(middle)[::-1])),
    _edit("set_cuts", lambda net, middle: editing.set_cuts(net, middle, range(len(net.states(middle)) - 1))),
    _edit("set_thresholds", lambda alarmed, last: editing.set_thresholds(alarmed, "Alarm", last, [1])),
    _edit("set_node", lambda net, arrays, middle: editing.set_node(net, middle, ss.Table(*arrays[middle]))),
    _edit("set_table", lambda net, middle: editing.set_table(net, middle, net.table(middle))),
    _edit("change_kind", lambda net, middle: editing.change_kind(net, middle, "noisy-max")),
    _edit("make_dynamic", lambda net: editing.make_dynamic(net)),
    _edit("describe", lambda net, middle: editing.describe(net, middle, label="A label")),
    _edit("set_roles", lambda net, middle: editing.set_roles(net, [middle])),
    _edit("move_nodes", lambda net, names: editing.move_nodes(net, dict.fromkeys(names, (1, 2)))),
    _edit("sheet_of", lambda long_table: editing.sheet_of(long_table, "B"), scale=TABLE_ROWS),
    _edit("read_pasted", lambda sheet, pasted: editing.read_pasted(sheet, pasted), scale=TABLE_ROWS),
    _edit("preview_paste", lambda sheet, pasted: editing.preview_paste(sheet, pasted), scale=TABLE_ROWS),
    _edit("paste_table", lambda long_table, pasted: editing.paste_table(long_table, "B", pasted), scale=TABLE_ROWS),
    _edit(
        "enter_rows",
        lambda long_table, rows: editing.enter_rows(
            long_table, "B", {row: {0: "1", 1: 0, 2: 0} for row in range(rows)}
        ),
        scale=TABLE_ROWS,
    ),
    Entry("Sheet.text", TABLE_ROWS, lambda sheet: sheet.text()),
    _edit("set_costs", lambda net, names: editing.set_costs(net, dict.fromkeys(names, 5))),
    _edit(
        "set_worths", lambda net, middle: editing.set_worths(net, middle, {"act": dict.fromkeys(net.states(middle), 1)})
    ),
]
