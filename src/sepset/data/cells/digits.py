"""Subroutines that read plain numbers from bytes, eight digits at a time and with the rounding of `float`.

They rely on products that wrap round, so they only run compiled. Eight bytes after any cell must be readable.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sepset.runtime.kernels import subroutine

u = np.uint64  # An unsigned index spares Numba's test for a negative one.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]
Bytes = NDArray[np.uint8]
POINT, COMMA = 1, 2  # A bit for each decimal mark.
_PLUS_SIGN, _COMMA_SIGN, _MINUS_SIGN, _POINT_SIGN, _ZERO, _E = b"+,-.0e"
_LOWER_CASE = 32
_MOST_DIGITS, _MOST_DECIMALS, _EXACT_TENS = 18, 26, 22
_TENS = np.array([float(10**power) for power in range(_MOST_DECIMALS + 1)])
_WHOLE_TENS = np.array([10**power for power in range(9)], u)
_FIVES = np.array([5**power for power in range(_MOST_DECIMALS + 1)], u)
_DE_BRUIJN = 0x03F79D71B4CB0A89
_BIT_PLACES = np.array([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(64)]).argsort().astype(np.uint8)
_ZEROS, _OVER_NINE, _HIGH_BITS = u(0x3030303030303030), u(0x7676767676767676), u(0x8080808080808080)
_BYTES_AFTER = u(0x0706050403020100)  # Times a byte's lowest bit, its top byte says how many follow that one.
_PAIRS, _FOURS = u(0x00FF00FF00FF00FF), u(0x0000FFFF0000FFFF)


@subroutine(allocates=False)
def word_at(text: Bytes, start: int) -> np.uint64:
    """Return eight bytes, the first lowest. The compiler makes one load of this."""
    word = u(0)
    for byte in range(8):
        word |= u(text[u(start) + u(byte)]) << u(8 * byte)
    return word


@subroutine(allocates=False)
def lowest_bit(bits: np.uint64) -> int:
    return signed(_BIT_PLACES[((bits & (u(0) - bits)) * u(_DE_BRUIJN)) >> u(58)])


@subroutine(allocates=False)
def _eight_digits(word: np.uint64) -> np.uint64:
    """Join eight digits, one in each byte, into pairs, fours and then one number."""
    word = (word * u(10 * 2**8 + 1) >> u(8)) & _PAIRS
    word = (word * u(100 * 2**16 + 1) >> u(16)) & _FOURS
    return word * u(10_000 * 2**32 + 1) >> u(32)


@subroutine(allocates=False)
def _digits(text: Bytes, at: int, whole: np.uint64) -> tuple[int, np.uint64]:
    """Append the digits from `at` on to `whole`. Return where they end, too."""
    count = 8
    while count == 8:
        word = word_at(text, at) ^ _ZEROS
        others = ((word + _OVER_NINE) | word) & _HIGH_BITS
        count = lowest_bit(others) >> 3 if others else 8
        whole = whole * _WHOLE_TENS[u(count)] + _eight_digits(word << u(32 - 4 * count) << u(32 - 4 * count))
        at += count
    return at, whole


@subroutine(allocates=False)
def _quotient(whole: np.uint64, decimals: int) -> float:
    """Return the float nearest to whole / 10**decimals, or NaN in the rare cases that would take more care.

    An estimate is m / 2**e. Its remainder, whole * 2**(e - decimals) - m * 5**decimals, is small, so 64 bits hold
    it even where they do not hold its terms. That says how many steps m is off. No tie can occur: 5**decimals is odd.
    """
    bits = np.float64(signed(whole) / _TENS[u(decimals)]).view(np.int64)
    fraction, shift = bits & (2**52 - 1), 1075 - (bits >> 52) - decimals
    if shift < 0 or shift > 126 or not 4 <= fraction < 2**52 - 4:
        return np.nan
    scaled, five = whole << u(shift >> 1) << u(shift - (shift >> 1)), _FIVES[u(decimals)]
    rest, step = signed(scaled - u(fraction + 2**52) * five), signed(five)
    for _ in range(3):
        off = signed(rest > step >> 1) - signed(-rest > step >> 1)
        bits, rest = bits + off, rest - off * step
    return np.int64(bits).view(np.float64)


@subroutine(allocates=False, inline=True)
def short_number(text: Bytes, start: int, length: int) -> tuple[float, int]:
    """Do as `plain_number` does for most cells of up to eight digits and points, in one word. Others give NaN."""
    negative = signed(text[u(start)] == _MINUS_SIGN)
    size, amount, mark = length - negative, np.nan, 0
    if 0 < size <= 8:
        first = word_at(text, start + negative) ^ _ZEROS
        word = first << u(64 - 8 * size)
        others = (((word + _OVER_NINE) | word) & _HIGH_BITS) >> u(7)
        point, before = others * u(255), others - u(others > 0)  # Masks for the point, and for the digits before it.
        wrong = (others & before) | ((word & point) ^ (others * u(_POINT_SIGN ^ _ZERO))) | (others >> u(56))
        if not (wrong | u((first & u(0xF0FF) == 0) & (size > 1))):  # Nor may a digit follow a first zero.
            tens: float = _TENS[signed(((others * _BYTES_AFTER) >> u(56)) & u(7))]
            whole = _eight_digits((word & before) << u(8) | word & ~(before | point))
            amount, mark = signed(whole) / tens * (1 - 2 * negative), POINT * signed(others > 0)
    return amount, mark


@subroutine(allocates=False)
def plain_number(text: Bytes, start: int, end: int) -> tuple[float, int]:
    """Read a cell such as -12, 0.5, 0,5 or 1e-3, and say which decimal mark it has, if any.

    Anything else is NaN and left to the general rules: so are 007, +1, and more digits than are sure to be an amount.
    """
    negative = signed(text[u(start)] == _MINUS_SIGN)
    first = start + negative
    at, whole = _digits(text, first, u(0))
    digits, decimals, mark = at - first, 0, 0
    if digits > 15 or ((text[u(first)] == _ZERO) & (digits > 1)):
        return np.nan, 0
    if at < end and (text[u(at)] == _POINT_SIGN or (text[u(at)] == _COMMA_SIGN and digits > 0)):
        mark, first, below_one = POINT if text[u(at)] == _POINT_SIGN else COMMA, at + 1, whole == u(0)
        at, whole = _digits(text, first, whole)
        decimals = at - first
        digits = digits + decimals if decimals else 0
        if digits > _MOST_DIGITS and below_one:  # Leading zeros take no room.
            while at - first > _MOST_DIGITS and text[u(first)] == _ZERO:
                first += 1
            digits = at - first
    if not 0 < digits <= _MOST_DIGITS:
        return np.nan, 0
    if at < end:
        sign = text[u(at + 1)]
        first = at + 1 + signed((sign == _MINUS_SIGN) | (sign == _PLUS_SIGN))
        last, power = _digits(text, first, u(0))
        if text[u(at)] | _LOWER_CASE != _E or last != end or not 0 < last - first < 4:
            return np.nan, 0
        decimals += signed(power) if sign == _MINUS_SIGN else -signed(power)
    if (whole <= u(2**53)) & (0 <= decimals <= _EXACT_TENS):  # Both are exact, so one division rounds rightly.
        amount = signed(whole) / _TENS[u(decimals)]
    elif 0 <= decimals <= _MOST_DECIMALS:
        amount = _quotient(whole, decimals)
    else:
        amount = signed(whole) * _TENS[u(-decimals)] if whole <= u(2**53) and 0 < -decimals <= _EXACT_TENS else np.nan
    return amount * (1 - 2 * negative), mark
