"""A kernel that splits delimited text into columns, numbering their distinct cells or reading their numbers.

It decides nothing about what a cell means. It finds the ends of cells 64 bytes at a time, as a mask of bits, and then
takes a batch of rows column by column, while they are in the processor's cache.
"""

import numpy as np
from numpy.typing import NDArray

from sepset.data.cells.digits import Bytes, lowest_bit, plain_number, short_number, signed, u, word_at
from sepset.data.cells.scanning import MOST_KEYS
from sepset.runtime.arrays import Codes, Floats, Ints
from sepset.runtime.kernels import kernel, subroutine

Ends = NDArray[np.int32]
PADDING = 80  # So many zeros follow the text.
STRETCH = 2**12  # Bytes that are searched at once.
KEYS, WORDS, MARKS, FRACTIONAL, MARKED, EMPTY, PLACE = range(7)
"""A column's facts: how many keys it has, how many of those are no numbers, the decimal marks of its numbers, whether
one of those is not whole, how many cells are words and how many empty, and its place in `numbers`, if it has one."""
LISTED, MANY_WORDS = -1, -2
"""In place of a place: every cell has a key; or the column was given up."""
START, LENGTH, _HEAD, _TAIL = range(4)
"""A key: where it first stands in the text, its length, and its first and last eight bytes."""
MOST_LATE_WORDS = 16  # Room for missing marks, in a column whose numbers have filled its keys.
SLOT_BITS = 10
_MIX_HEAD, _MIX_TAIL = u(0x9E3779B97F4A7C15), u(0x2545F4914F6CDD1E)
_LOW_BITS, _GATHER = u(0x0101010101010101), u(0x0102040810204080)
_MASKS = np.array([2 ** (8 * length) - 1 for length in (0, *range(9))], u)
_NEW_LINE, _RETURN, _QUOTE = b'\n\r"'


@subroutine(allocates=False)
def _bits(flags: Bytes, start: int, which: int) -> np.uint64:
    """Gather one bit of each of 64 flags."""
    bits = u(0)
    for word in range(8):
        bits |= (((word_at(flags, start + 8 * word) >> u(which)) & _LOW_BITS) * _GATHER) >> u(56) << u(8 * word)
    return bits


@subroutine(allocates=False)
def _find_ends(
    text: Bytes, start: int, separator: int, quoted: bool, inside: np.uint64, flags: Bytes, ends: Ends, count: int
) -> tuple[int, np.uint64]:
    """Add the separators and line ends of a stretch to `ends`, but for those `inside` quotes."""
    size = min(STRETCH, (len(text) - start) // 64 * 64)
    for at in range(size):
        byte = text[u(start) + u(at)]
        flags[u(at)] = ((byte == np.uint8(separator)) | (byte == _NEW_LINE)) + 2 * (byte == _QUOTE)
    for at in range(0, size, 64):
        bits = _bits(flags, at, 0)
        if quoted:
            in_quotes = _bits(flags, at, 1)
            for power in range(6):
                in_quotes ^= in_quotes << u(1 << power)
            in_quotes ^= inside
            bits, inside = bits & ~in_quotes, u(0) - (in_quotes >> u(63))
        while bits:  # Four at a time, since it is the end of this loop that costs. Spare entries are written over.
            for _ in range(4):
                ends[u(count)] = start + at + lowest_bit(bits)
                count, bits = count + (bits != 0), bits & (bits - u(1))
    return count, inside


@subroutine(allocates=False)
def _same_middle(text: Bytes, one: int, other: int, length: int) -> bool:
    differences = u(0)
    for at in range(8, length - 8, 8):
        differences |= word_at(text, one + at) ^ word_at(text, other + at)
    return bool(differences == u(0))


@subroutine(allocates=False)
def _edges(text: Bytes, start: int, length: int) -> tuple[np.uint64, np.uint64]:
    mask = _MASKS[u(min(length + 1, 9))]
    return word_at(text, start) & mask, word_at(text, start + max(length - 8, 0)) & mask


@subroutine(allocates=False)
def _known_cells(
    text: Bytes, cells: Ints, first: int, stop: int, slots: Codes, keys: Ints, codes: Codes
) -> tuple[int, int]:
    """Give cells the codes of their keys. Return the first that has none, or else `stop`, and a slot for its key."""
    for at in range(first, stop):
        start, length = cells[u(2 * at)], cells[u(2 * at + 1)]
        head, tail = _edges(text, start, length)
        slot = (head * _MIX_HEAD + tail * _MIX_TAIL) >> u(64 - SLOT_BITS)
        while True:
            key = 4 * signed(slots[slot])
            if key < 0:
                return at, signed(slot)
            same = (u(keys[u(key + _HEAD)]) == head) & (u(keys[u(key + _TAIL)]) == tail)
            if same & (keys[u(key + LENGTH)] == length) and (
                length <= 16 or _same_middle(text, start, keys[u(key + START)], length)
            ):
                break
            slot = (slot + u(1)) & u(2**SLOT_BITS - 1)
        codes[u(at)] = (key >> 2) - 1
    return stop, 0


@subroutine(allocates=False)
def _short_cells(text: Bytes, ends: Ends, width: int, count: int, slots: Codes, keys: Ints, codes: Codes) -> int:
    """Do the same in half the time, for bare cells of up to eight bytes whose keys are in the first slot tried."""
    place = u(0)
    for at in range(count):
        start = ends[place] + 1
        length = ends[place + u(1)] - start
        word = word_at(text, start) & _MASKS[u(min(length + 1, 9))]
        key = u(4 * max(signed(slots[(word * (_MIX_HEAD + _MIX_TAIL)) >> u(64 - SLOT_BITS)]), 0))
        if (u(keys[key + u(_HEAD)]) ^ word) | u(keys[key + u(LENGTH)] ^ (length - (length == 0))) or length > 8:
            return at
        codes[u(at)], place = (key >> u(2)) - u(1), place + u(width)
    return count


@subroutine(allocates=False)
def _is_fractional(amount: float) -> bool:
    return bool((amount > np.floor(amount)) | (abs(amount) > 2.0**53))


@subroutine(allocates=False)
def _add_key(
    text: Bytes, start: int, length: int, slot: int, slots: Codes, keys: Ints, amounts: Floats, facts: Ints
) -> None:
    amount, mark = plain_number(text, start, start + length)
    head, tail = _edges(text, start, length)
    amounts[facts[KEYS]] = amount
    facts[KEYS] += 1
    slots[slot], key = facts[KEYS], 4 * facts[KEYS]
    keys[key + START], keys[key + LENGTH], keys[key + _HEAD], keys[key + _TAIL] = start, length, head, tail
    facts[WORDS] += amount != amount
    facts[MARKS] |= mark
    facts[FRACTIONAL] |= _is_fractional(amount)


@subroutine(allocates=False)
def _count_gaps(codes: Codes, rows: int, keys: Ints, amounts: Floats, facts: Ints) -> None:
    """Count the cells that are words, and those that are empty, among the first rows."""
    marked, empty = 0, 0
    if facts[WORDS]:
        for row in range(rows):
            code = signed(codes[u(row)])
            filled, amount = keys[u(4 * code + 4 + LENGTH)] > 0, amounts[u(max(code, 0))]
            marked, empty = marked + (filled & (amount != amount)), empty + (not filled)
    else:
        for row in range(rows):
            empty += codes[u(row)] < 0
    facts[MARKED], facts[EMPTY] = marked, empty


@subroutine(allocates=False)
def _plain_cells(text: Bytes, cells: Ints, first: int, stop: int, numbers: Floats, facts: Ints) -> int:
    """Read cells that are numbers or empty. Return the first that is neither, or else `stop`."""
    marks, fractional, empty, last = 0, False, 0, stop
    for at in range(first, stop):
        start, length = cells[u(2 * at)], cells[u(2 * at + 1)]
        amount, mark = short_number(text, start, length)
        if amount != amount:
            amount, mark = plain_number(text, start, start + length)
        numbers[u(at)] = amount
        marks, fractional = marks | mark, fractional | _is_fractional(amount)
        if amount != amount:
            if length > 0:
                last = at
                break
            empty += 1
    facts[MARKS] |= marks
    facts[FRACTIONAL] |= fractional
    facts[EMPTY] += empty
    return last


@subroutine(allocates=False)
def _take_cells(
    text: Bytes, cells: Ints, row: int, count: int, slots: Codes, keys: Ints, amounts: Floats, facts: Ints,
    codes: Codes, numbers: Floats, places: int,
) -> int:  # fmt: skip
    """Add `count` cells to a column that has `row` already. Return how many `places` in `numbers` are taken now."""
    at = signed(0)
    while facts[PLACE] != MANY_WORDS:
        stop, room = count, MOST_KEYS
        if facts[PLACE] >= 0:
            at = _plain_cells(text, cells, at, count, numbers[facts[PLACE], row:], facts)
            stop, room = min(at + 1, count), MOST_KEYS + MOST_LATE_WORDS
        if at == count:
            break
        known, slot = _known_cells(text, cells, at, stop, slots, keys, codes[row:])
        if known == stop:
            facts[MARKED] += facts[PLACE] >= 0
        elif facts[KEYS] < room:
            _add_key(text, cells[2 * known], cells[2 * known + 1], slot, slots, keys, amounts, facts)
        elif facts[PLACE] >= 0 or facts[WORDS] > MOST_LATE_WORDS:
            facts[PLACE] = MANY_WORDS
        else:
            _count_gaps(codes, row + known, keys, amounts, facts)
            for earlier in range(row + known):
                numbers[places, earlier] = amounts[codes[earlier]]
            facts[PLACE], places = places, places + 1
        at = known
    return places


@subroutine(allocates=False)
def _cells_of(text: Bytes, ends: Ends, column: int, width: int, count: int, quoted: bool, cells: Ints) -> int:
    """Note the start and length of a column's cells, -1 for a null. Return how many quotes and returns are left off."""
    left_off = 0
    for at in range(count):
        start, end = ends[u(at * width + column)] + 1, signed(ends[u(at * width + column + 1)])
        if column == width - 1 and text[u(end - 1)] == _RETURN:
            end, left_off = end - 1, left_off + 1
        length = end - start - (end == start)
        if quoted and length > 1 and text[u(start)] == _QUOTE and text[u(end - 1)] == _QUOTE:
            start, length, left_off = start + 1, length - 2, left_off + 2
        cells[u(2 * at)], cells[u(2 * at + 1)] = start, length
    return left_off


@kernel(allocates=False)
def split_columns(
    text: Bytes, separator: int, quoted: bool, returns: bool, batch: int, flags: Bytes, ends: Ends, cells: Ints,
    slots: Codes, keys: Ints, amounts: Floats, facts: Ints, codes: Codes, numbers: Floats, line_ends: Ints,
) -> int:  # fmt: skip
    """Split text that has a line for each row of `codes`, and fill a row of each array from `slots` on for each column.

    Return how many quotes round cells and returns before line ends were left off, or -1 if a line is not a whole row.
    """
    width, rows = codes.shape
    for column in range(width):  # The first key is that of a null.
        slots[column, 0], facts[column, PLACE], amounts[column, -1] = 0, LISTED, np.nan
        keys[column, START], keys[column, LENGTH], keys[column, _HEAD], keys[column, _TAIL] = 0, -1, 0, 0
    row, start, found, places, left_off, inside = signed(0), signed(0), signed(1), signed(0), 0, u(0)
    ends[0] = -1
    while row < rows:
        count = min(batch, rows - row)
        while found <= count * width:
            if start >= len(text):
                return -1
            found, inside = _find_ends(text, start, separator, quoted, inside, flags, ends, found)
            start += STRETCH
        for at in range(count):
            line_ends[row + at] = ends[(at + 1) * width]
            if text[line_ends[row + at]] != _NEW_LINE:
                return -1
        for column in range(width):
            done, as_written = signed(0), not quoted and (column < width - 1 or not returns)
            if as_written and facts[column, PLACE] == LISTED:
                done = _short_cells(text, ends[column:], width, count, slots[column], keys[column], codes[column, row:])
            left_off += _cells_of(text, ends[done * width :], column, width, count - done, quoted, cells)
            places = _take_cells(
                text, cells, row + done, count - done, slots[column], keys[column], amounts[column], facts[column],
                codes[column], numbers, places,
            )  # fmt: skip
        row, found = row + count, found - count * width
        for at in range(found):
            ends[u(at)] = ends[u(at + count * width)]
    for column in range(width):
        if facts[column, PLACE] == LISTED:
            _count_gaps(codes[column], rows, keys[column], amounts[column], facts[column])
    return left_off


@kernel(allocates=False)
def spread(table: Ints, codes: Codes, out: Ints) -> None:
    """Write `table[codes]` to `out`, several times as fast as NumPy does."""
    for row in range(len(codes)):
        code = signed(codes[u(row)])
        out[u(row)] = table[u(code + ((code >> 63) & len(table)))]
