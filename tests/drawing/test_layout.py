import random
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest

import sepset as ss
from sepset.drawing import layout
from sepset.graph import UndirectedGraph

BOX = (150, 80)


def overlaps(places, sizes=None):
    centres = np.array(list(places.values()))
    boxes = np.array([(sizes or {}).get(name, BOX) for name in places])
    reach = [(boxes[:n] + boxes[n]) / 2 - 0.5 for n in range(len(boxes))]
    return sum((abs(centres[:n] - centres[n]) < reach[n]).all(axis=1).sum() for n in range(len(boxes)))


def random_dag(size, parents, seed=0):
    pick = random.Random(seed).randrange
    arcs = [(str(pick(child)), str(child)) for child in range(1, size) for _ in range(pick(parents + 1))]
    return ss.DAG(arcs, map(str, range(size)))


def grid(side):
    cells = [(row, column) for row in range(side) for column in range(side)]
    return UndirectedGraph([(f"{r},{c}", f"{r + down},{c + 1 - down}") for r, c in cells for down in (0, 1)])


def positioned(model, positions):
    return model.annotated(ss.Annotations(notes={name: ss.Note(position=at) for name, at in positions.items()}))


DAGS = {
    "small": random_dag(12, 2),
    "parts": random_dag(60, 1),
    "large": random_dag(1500, 3),
    "star": ss.DAG([("hub", str(leaf)) for leaf in range(2000)]),
    "full": ss.DAG(combinations(map(str, range(60)), 2)),
    "alone": ss.DAG(nodes=map(str, range(500))),
}


@pytest.mark.parametrize("direction", ["down", "right"])
@pytest.mark.parametrize("dag", DAGS.values(), ids=DAGS)
def test_arcs_point_one_way_and_boxes_of_any_size_stay_apart(dag, direction):
    pick = random.Random(1).randint
    sizes = {name: (pick(40, 220), pick(20, 160)) for name in dag.nodes}
    places, axis = layout(dag, sizes, direction=direction), direction == "down"
    assert tuple(places) == dag.nodes
    assert overlaps(places, sizes) == 0
    assert all(places[parent][axis] < places[child][axis] for parent, child in dag.arcs)


@pytest.mark.parametrize("side", [5, 25])
def test_neighbours_in_a_grid_stay_near_each_other(side):
    places = layout(graph := grid(side), BOX)
    lengths = [np.hypot(*np.subtract(places[one], places[other])) for one, other in graph.edges]
    assert overlaps(places) == 0
    assert np.median(lengths) < 3 * BOX[0]


def test_many_children_are_folded_into_several_layers():
    width, height = np.ptp(list(layout(DAGS["star"], BOX).values()), axis=0)
    assert width < 6 * height


def test_the_answer_is_the_same_on_every_thread():
    graphs = [DAGS["small"], grid(5), DAGS["parts"], DAGS["full"]] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(layout, graphs)) == list(map(layout, graphs))


def test_saved_positions_are_kept_and_other_nodes_go_below():
    saved = {"asia": (900.0, -50.0), "tub": (10.0, 300.0), "smoke": (400.0, 20.0)}
    places = layout(model := positioned(ss.examples.asia(), saved), BOX)
    assert {name: places[name] for name in saved} == saved
    assert all(y > 300 for name, (_, y) in places.items() if name not in saved)
    assert overlaps(places) == 0
    assert layout(model, BOX, saved=False) == layout(ss.examples.asia(), BOX)


def test_crowded_positions_are_stretched_and_keep_their_order():
    names = ss.examples.asia().variables
    saved = {name: (70.0 * (turn % 3), 50.0 * (turn // 3)) for turn, name in enumerate(names)}
    places = layout(positioned(ss.examples.asia(), saved), BOX)
    assert overlaps(places) == 0
    for one, other in combinations(names, 2):
        assert (
            np.sign(np.subtract(places[one], places[other])) == np.sign(np.subtract(saved[one], saved[other]))
        ).all()


@pytest.mark.parametrize("point", [(0, 0), (1e300, 5)])
def test_positions_that_say_nothing_are_ignored(point):
    asia = ss.examples.asia()
    assert layout(positioned(asia, dict.fromkeys(asia.variables, point))) == layout(asia)


def test_every_kind_of_model_is_laid_out_by_its_variables():
    asia = ss.examples.asia()
    for model in (asia.to_field(), ss.examples.oil_wildcatter(), ss.examples.umbrella()):
        assert set(layout(model)) == set(model.variables)
    assert layout(asia.given()) == layout(asia)
    assert layout(ss.DAG()) == {}


def test_real_files_get_clear_layouts(shared):
    for name in ("networks/munin2.bif.gz", "corpus/xdsl/bunces_farm.xdsl", "corpus/xdsl/hepar2.xdsl"):
        assert overlaps(layout(ss.load(shared / name), BOX)) == 0


def test_bad_input_is_refused():
    with pytest.raises(ss.TooLargeError, match="up to 5,000 nodes"):
        layout(ss.DAG(nodes=map(str, range(5001))))
    with pytest.raises(ss.UnknownVariableError):
        layout(ss.examples.asia(), {"Asia": BOX})
    for size in (3, (0, 4), (1, float("nan"))):
        with pytest.raises(ss.QueryError, match="box"):
            layout(ss.examples.asia(), size)
