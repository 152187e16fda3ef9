"""Multiply two large tables and sum out some of their variables: tile by tile, on all threads.

Nothing can underflow or overflow. Each table knows the range of its exponents, and is centred on 1 as it is packed. If
two ranges together are more than float64 spans, that one step is made in logarithms.
"""

import math
import threading
from dataclasses import dataclass

import numpy as np

from sepset.engine.junction_tree.tile_loops import Operands, exponent_range, multiply_tiles, pack_tiles
from sepset.engine.junction_tree.tiling import LEFT, RIGHT, Tiling, tiling_of
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.progress import Advance
from sepset.runtime.threads import chunks, parallel_map

WIDEST_RANGE = 1880  # Of the exponents of a product. float64 spans 2045; the rest is headroom for sums.
LOG_2 = math.log(2)
# The cells that one thread handles at a time. Each task costs a little, and none should be long.
SMALLEST_TASK, LARGEST_TASK, TASKS = 2**19, 2**23, 16
TILING_STEPS = 2000  # Choosing the roles of the axes. Listing their offsets comes on top.

_scratch = threading.local()


@dataclass(slots=True)
class ScaledTable:
    """A flat table whose cells are `exp(log_scale)` times its `values`, or times their exponentials if `in_logs`."""

    scope: Ints
    values: Floats
    in_logs: bool = False
    log_scale: float = 0.0
    low: float = 0.0
    high: float = 0.0
    """Bounds on the binary logs of the values that are not zero. If all are zero, `high` is minus infinity."""

    def measure(self) -> None:
        self.low, self.high = exponent_range(self.values, self.in_logs)

    def use_logs(self, in_logs: bool) -> None:
        """Change the form of the values, in place."""
        if in_logs and not self.in_logs:
            with np.errstate(divide="ignore"):
                np.log(self.values, out=self.values)
        elif self.in_logs and not in_logs:
            middle = (self.low + self.high) / 2
            self.values -= middle * LOG_2
            np.exp(self.values, out=self.values)
            self.log_scale, self.low, self.high = self.log_scale + middle * LOG_2, self.low - middle, self.high - middle
        self.in_logs = in_logs

    @property
    def centre(self) -> int:
        """The power of two to divide plain values by."""
        return 0 if self.in_logs else round((self.low + self.high) / 2)

    def log_total(self) -> float:
        """Return the log of the only cell."""
        return self.log_scale + float(self.values[0] if self.in_logs else math.log(self.values[0]))


def constant_one() -> ScaledTable:
    """Return the table over no variables that holds 1."""
    return ScaledTable(np.zeros(0, np.int64), np.ones(1))


def in_one_form(left: ScaledTable, right: ScaledTable) -> bool:
    """Make both tables plain if their product is safe so, and else logarithms. Say whether they are logarithms."""
    in_logs = left.high - left.low + right.high - right.low > WIDEST_RANGE
    left.use_logs(in_logs)
    right.use_logs(in_logs)
    return in_logs


def contract(
    left: ScaledTable, right: ScaledTable, kept: Ints, counts: Ints, maximises: bool, room: Floats, advance: Advance
) -> ScaledTable:
    """Return the product, summed or maximised over all variables but those `kept`, and held in `room`.

    Neither table may be all zeros. `advance` is told of each share of the step that is done.
    """
    if len(left.values) < len(right.values):
        left, right = right, left
    in_logs = in_one_form(left, right)
    steps = TILING_STEPS + 4 * math.isqrt(len(left.values) + len(room))
    tiling = tiling_of.sized(steps)(left.scope, right.scope, kept, counts, not maximises)
    parts, shared_tiles, own_tiles, batch, columns, rows, run, depth, summed_run, terms = tiling.sizes.tolist()
    tiles, tile_cells, runs = parts * shared_tiles * own_tiles, batch * columns * rows * run, batch * run * summed_run
    needs = runs * rows * depth, runs * columns * depth, runs * rows * columns
    result = ScaledTable(tiling.scope, room[: tiles * tile_cells // parts], in_logs)
    result.log_scale = left.log_scale + right.log_scale + (left.centre + right.centre) * LOG_2
    out = result.values if parts == 1 else np.empty(tiles * tile_cells)
    scales = math.ldexp(1.0, -left.centre), math.ldexp(1.0, -right.centre)

    def compute(span: tuple[int, int]) -> tuple[float, float]:
        left_tile, right_tile, sums = _room_for_tiles(*needs)
        operands = Operands(left.values, right.values, *scales, left_tile, right_tile, np.array([-1, -1]))
        if tiling.on_blas and not in_logs:
            _multiply_on_blas(tiling, operands, *span, sums, out)
        else:
            multiply_tiles(tiling, operands, maximises, in_logs, *span, sums, out)
        return exponent_range(out[span[0] * tile_cells : span[1] * tile_cells], in_logs)

    tile_work = terms * (sum(needs) + needs[0] * columns // (1 if in_logs else 16))
    task_work = min(max(tiles * tile_work // TASKS, SMALLEST_TASK), LARGEST_TASK)
    spans = chunks(tiles, math.ceil(task_work / tile_work))
    result.low, result.high = math.inf, -math.inf
    for low, high in parallel_map(compute, spans) if len(spans) > 1 else map(compute, spans):
        result.low, result.high = min(result.low, low), max(result.high, high)
        advance(1 / len(spans))
    if parts > 1:
        addition = np.maximum if maximises else np.logaddexp if in_logs else np.add
        addition.reduce(out.reshape(parts, -1), out=result.values)
        result.measure()
    return result


def _room_for_tiles(left: int, right: int, result: int) -> tuple[Floats, Floats, Floats]:
    """Return three arrays of these sizes. Each thread keeps its own, as fresh memory is slow to touch."""
    room = getattr(_scratch, "room", None)
    if room is None or len(room) < left + right + result:
        room = np.empty(left + right + result)
        if len(room) <= SMALLEST_TASK:
            _scratch.room = room
    return room[:left], room[left : left + right], room[left + right : left + right + result]


def _multiply_on_blas(tiling: Tiling, operands: Operands, first: int, stop: int, spare: Floats, out: Floats) -> None:
    _, _, _, batch, columns, rows, _, depth, _, terms = tiling.sizes.tolist()
    left, right = operands.left_tile, operands.right_tile
    left = left.reshape(batch, depth, rows) if tiling.depth_first[LEFT] else left.reshape(batch, rows, depth).mT
    right = right.reshape(batch, depth, -1).mT if tiling.depth_first[RIGHT] else right.reshape(batch, columns, depth)
    results, spare = out.reshape(-1, batch, columns, rows), spare.reshape(batch, columns, rows)
    for tile in range(first, stop):
        result = results[tile]
        pack_tiles(tiling, operands, tile, 0)
        np.matmul(right, left, out=result)
        for term in range(1, terms):
            pack_tiles(tiling, operands, tile, term)
            result += np.matmul(right, left, out=spare)
