"""Reading numbers as people type them and as spreadsheets show them."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from sepset.data.spelling import decimal_marks, number, tidy

_NO_CURRENCY = str.maketrans("", "", "$€£¥")
_BELOW_ONE = re.compile(r"0[.,][0-9]+")
_MONEY_EITHER_WAY = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


def cell_number(cell: str, decimal: str | None = None) -> float:
    """Read a number, percentage, fraction or amount of money, or return NaN. Without `decimal`, either mark will do.

    >>> [cell_number(text) for text in ("0,25", "7 %", "1/8", "-$1,200.50", "($300)", "1,234", "1.234 €")]
    [0.25, 0.07, 0.125, -1200.5, -300.0, nan, nan]
    """
    if _BELOW_ONE.fullmatch(cell):  # Most cells, and the same with either mark.
        return float(cell.replace(",", "."))
    text = _bare(cell)
    if decimal is None and _MONEY_EITHER_WAY.fullmatch(text) and cell != cell.translate(_NO_CURRENCY):
        return math.nan
    if text.count("/") == 1:
        above, below = (number(part.strip(), decimal) for part in text.split("/"))
        value = above / below if below else math.nan
    else:
        value = number(text, decimal)
    if not math.isfinite(value):
        return math.nan
    return hundredths(value) if tidy(cell).endswith(("%", "％")) else value


def hundredths(value: float) -> float:
    """Divide by 100 as on paper, so that 1.1 gives 0.011 and not its neighbour."""
    return float(Decimal(repr(value)).scaleb(-2))


def proven_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that some cells prove and none contradicts."""
    marked = (cell for cell in cells if "," in cell or "." in cell)
    marks = set(decimal_marks({cell[:2] + "5" if _BELOW_ONE.fullmatch(cell) else _bare(cell) for cell in marked}))
    return marks.pop() if len(marks) == 1 else None


def _bare(cell: str) -> str:
    text = tidy(cell).rstrip("%％").translate(_NO_CURRENCY).strip()
    if text.startswith("(") and text.endswith(")"):  # As accounts show a loss.
        text = f"-{text[1:-1].strip()}"
    return f"0{text}" if text.startswith(",") else text
