"""Parts that are used many times, and the edits of them."""

import sepset as ss
from benchmarks.survey.entries import VARIABLES, Entry, by_variables
from benchmarks.survey.inputs import made, random_table
from sepset import editing

USES = by_variables(30, small=2, unit="uses")


@made
def pump(rng):
    nodes = {
        "Age": random_table(rng, 3, [], 1),
        "Worn": random_table(rng, 2, ["Age"], 3),
        "Works": random_table(rng, 2, ["Power", "Worn"], 4),
    }
    return ss.Part("Pump", nodes, {"Power": ["s0", "s1"]})


@made
def supplies(rng):
    return {name: random_table(rng, 2, [], 1) for name in ("Grid", "Diesel")}


@made
def plant(size, pump, supplies):
    return ss.Network(supplies | {f"P{at}": pump.use({"Power": "Grid"}) for at in range(size.variables)})


@made
def plant_rows(plant):
    return plant.sample(1000, seed=1)


@made
def plant_file(plant, folder):
    ss.save(plant, path := folder / "plant.json")
    return path


def _edit(edit, *arguments):
    return Entry(f"editing.{edit}", USES, lambda plant: getattr(editing, edit)(plant, *arguments))


ENTRIES = [
    Entry("Part.use", USES, plant),
    Entry("parts_of", USES, lambda plant: ss.parts_of(plant)),
    Entry("fit, parts", USES, lambda plant, plant_rows: ss.fit(plant, plant_rows)),
    Entry("save, parts", USES, lambda plant, folder: ss.save(plant, folder / "saved.json")),
    Entry("load, parts", USES, lambda plant_file: ss.load(plant_file)),
    Entry("draw, parts", USES, lambda plant: ss.draw(plant).svg),
    Entry("editing.make_part", VARIABLES, lambda net, names: editing.make_part(net, "Tail", names[len(names) // 2 :])),
    Entry("editing.set_table, in a part", USES, lambda plant: editing.set_table(plant, "P0.Age", [0.2, 0.3, 0.5])),
    _edit("add_use", "Pump", "Spare", {"Power": "Diesel"}),
    _edit("connect_input", "P0", "Power", "Diesel"),
    _edit("rename_in_part", "Pump", "Age", "Years"),
    _edit("rename_part", "Pump", "Unit"),
    _edit("rename_submodel", "P0", "Spare"),
    _edit("move_submodels", {"P0": (1, 2)}),
    _edit("detach_uses", "P0"),
    _edit("delete_submodels", "P0"),
    _edit("ungroup", "P0"),
]
