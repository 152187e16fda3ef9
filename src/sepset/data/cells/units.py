"""Numbers that are written with a unit: 53.27%, -$1,234.50, 12 kg. The number is taken as written."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

_SIGNS = "$¢£¤¥฿₠-⃀＄￡￥"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|AUD|CAD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|KRW|SGD|HKD|TRY|Rs|Rp|Fr|kr"
CURRENCY = rf"[A-Z]{{0,3}}[{_SIGNS}]|(?:{_CODES})\.?"
_IS_MONEY = re.compile(CURRENCY)
_QUANTITY = re.compile(
    rf"(?P<sign>[-−+(]?)\s*(?P<before>{CURRENCY}|%)?\s*(?P<inner>[-−+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?(?:[eE][-+]?\d+)?|(?<=[^-−+(])-$)\s*"
    rf"(?P<after>(?:[^\W\d_]|[%％‰°℃℉\"″{_SIGNS}]|/(?!\d))(?:[^\s\d()@]|(?<=/)\d+){{0,15}}\d?(?: [^\W\d_]+\.?){{0,2}})?"
    r"(?P<close>\)?|-|[.,][-–])"
)
_MULTIPLIER = re.compile(rf"(?:{CURRENCY})?(?:[kKMB]|bn|mn|thousand|million|billion)|(?:{CURRENCY})m")
_PLURAL = re.compile(r"(?<=[a-z]{2})s\b")
_SHARE = re.compile(r"[-+]?0?[.,]\d*[1-9]\d*")


def split_unit(text: str) -> tuple[str, str]:
    """Return the number in a cell, still as text, and its unit. Other text comes back whole, with no unit.

    >>> split_unit("-$1,234.50"), split_unit("(5,5 €)"), split_unit("3 Years"), split_unit("Room 12")
    (('-1,234.50', '$'), ('-5,5', '€'), ('3', 'year'), ('Room 12', ''))
    """
    if not (found := _QUANTITY.fullmatch(text)):
        return text, ""
    sign, before, inner, digits, after, close = found.groups("")
    signs = sign + inner + close[:1].strip(".,")  # Swiss prices end in ".-", and some ledgers put the minus last.
    if signs not in ("", "+", "-", "−", "()") or (digits == "-" and not before) or (after and close == "-"):
        return text, ""
    if len(after) > 1 and not is_money(after):
        after = _PLURAL.sub("", after.lower().removesuffix("."))
    # Accounts show a loss in brackets, and nothing as a dash.
    return ("0" if digits == "-" else signs.replace("()", "-") + digits), before + after


def is_money(unit: str) -> bool:
    return _IS_MONEY.fullmatch(unit) is not None


def may_be_number(text: str) -> bool:
    """Rule out words quickly."""
    return not text[0].isalpha() or _IS_MONEY.match(text) is not None or text[:3].lower() == "inf"


def column_unit(texts: Iterable[str]) -> str:
    """Return the unit of a column with these distinct values: one that half its numbers have, or a currency."""
    parts = [split_unit(text) for text in texts]
    units = Counter(unit for _, unit in parts if unit)
    if not units:
        return ""
    unit = max(sorted(units), key=units.__getitem__)
    numbers = sum(digits[-1:].isdigit() for digits, _ in parts)
    return unit if 2 * units[unit] >= numbers or is_money(unit) else ""


def without_unit(texts: Sequence[str], unit: str) -> list[str]:
    """Take a column's unit off its cells. One that is in another unit, or may be, comes back as no number.

    >>> without_unit(["5%", "7", "0.5", "3 kg"], "%")
    ['5', '7', '0.5 of what?', '3 kg']
    """
    multiplies = _MULTIPLIER.fullmatch(unit)

    def bare(text: str) -> str:
        digits, own = split_unit(text) if unit or text.endswith((")", "-", "–")) else (text, "")
        if own:
            return digits if own == unit else text
        doubtful = (multiplies and digits[-1:].isdigit() and digits != "0") or (unit == "%" and _SHARE.fullmatch(text))
        return f"{text} of what?" if doubtful else digits

    return list(map(bare, texts))


def unit_mark(unit: str) -> str | None:
    """Return the decimal mark that goes with a currency, for where nothing else shows it."""
    return "." if unit in ("$", "US$", "£", "¥") else None


def fits(unit: str, known: str, scale: Sequence[float] | None = None) -> bool:
    """Say whether numbers in `unit` suit a variable, given its own unit or none, and some of its values."""
    if known or not unit:
        return unit in ("", known)
    may_be_shares = unit == "%" and scale and max(map(abs, scale)) <= 1
    return not (may_be_shares or _MULTIPLIER.fullmatch(unit))
