"""Where the nodes stand: automatic layout, room for bars, and a place for nodes that have none."""

from typing import Any

from sepset.drawing import layout
from sepset.editing import move_nodes
from sepset.workbench.outline import WIDTH, size_of

Positions = dict[str, tuple[float, float]]
Stretch = tuple[tuple[float, float], ...]
"""For each axis, the coordinate that stayed put and the factor by which distances from it grew."""

GAP = 40


def positions_of(model: Any) -> Positions:
    """Return the centre of each node that has one."""
    return {name: note.position for name, note in model.annotations.notes.items() if note.position is not None}


def laid_out(model: Any, *, saved: bool = False) -> Any:
    """Return `model` with every node placed automatically; or with `saved`, only moved apart as far as need be."""
    sizes = {name: size_of(model, name) for name in model.variables}
    return move_nodes(model, layout(model, sizes, saved=saved)) if sizes else model


def placed(model: Any) -> Any:
    """Return `model` with a position for every node. A few that lack one go in a column, and the rest stay put."""
    known = positions_of(model)
    lacking = [name for name in model.variables if name not in known]
    if not lacking:
        return model
    if len(lacking) > len(known):
        return laid_out(model)
    x, y = max(x for x, _ in known.values()) + WIDTH + GAP, min(y for _, y in known.values())
    column = {}
    for name in lacking:
        height = size_of(model, name)[1]
        column[name], y = (x, y + height / 2), y + height + GAP
    return move_nodes(model, column)


def made_roomy(model: Any) -> tuple[Any, Stretch]:
    """Return a model from a file with room for bars, since other programs draw smaller nodes, and how it grew."""
    before, roomy = positions_of(model), laid_out(model, saved=True)
    after, stretch = positions_of(roomy), []
    if len(set(before.values())) < 2:
        return roomy, ()
    for axis in (0, 1):
        pairs = [(before[name][axis], after[name][axis]) for name in before]
        fixed = min(pairs)[0]
        factor = min(((new - fixed) / (old - fixed) for old, new in pairs if old > fixed), default=1.0)
        stretch.append((fixed, max(factor, 1.0)))
    return roomy, tuple(stretch)


def unstretched(model: Any, stretch: Stretch) -> Any:
    """Return `model` at the scale of the file that it came from."""
    if all(factor == 1 for _, factor in stretch):
        return model
    (left, across), (top, down) = stretch
    return move_nodes(
        model,
        {
            name: (round(left + (x - left) / across, 6), round(top + (y - top) / down, 6))
            for name, (x, y) in positions_of(model).items()
        },
    )
