"""The catalogue's measurements as tables: one for each area, after one of the gaps."""

import re

from benchmarks.harness import Table, figure, ratio
from benchmarks.survey.catalogue import AREAS, ENTRIES
from benchmarks.survey.entries import Entry
from benchmarks.survey.measuring import SLOW_PEER, Measured, measure
from benchmarks.survey.worker import isolated

HEADER = ["Name", "Usual size", "Small, ms", "Usual", "Ten times", "Growth (needed)", "Peak, MB", "Beside", "Ratios"]
METHOD = (
    "Every public name that does real work, on seeded random networks and tables: a small input (about 8 variables "
    "and 300 rows), a usual one, and one ten times larger. A time is the least processor time of repeated calls. "
    "Growth is the last time over the usual one, beside what the job itself needs. Peak is the rise in resident "
    "memory during a call, at the last two sizes. Commands run inside one process.\n\n"
    "A ratio is the fastest peer's time over ours, at each size, so above 1 we are faster. Its answer is checked "
    f"against ours unless it is random, approximate or a search. A peer that takes over {SLOW_PEER * 1000:g} ms and "
    "twice our time is not run at the next size. With no peer, the row says how many times a baseline it takes: "
    "*a query* is all our marginals on a discrete network of that many variables, and *coding* is our reading of a "
    "frame of that many rows. `python -m benchmarks.survey PATTERN` measures chosen rows again.\n\n"
    "This table repeats the rows that fail, lose to a peer, or grow over twice as fast as their job needs."
)


def _measure(name: str) -> Measured:
    return measure(ENTRIES[name])


def _growth(found: Measured) -> float | None:
    return found.ours[2].seconds / found.ours[1].seconds if len(found.ours) == 3 else None


def _leads(found: Measured) -> list[float | None]:
    """Return a peer's time over ours, or ours over a baseline's."""
    pairs = zip(found.ours, found.theirs, strict=False)
    return [other and (other[1] / own.seconds) ** (-1 if found.is_baseline else 1) for own, other in pairs]


def _cells(entry: Entry, found: Measured) -> list[str]:
    times = [figure(1000 * own.seconds) for own in found.ours] + [""] * (3 - len(found.ours))
    others, growth = ", ".join(dict.fromkeys(other[0] for other in found.theirs if other)), _growth(found)
    ratios = ", ".join(ratio(lead) if lead else "-" for lead in _leads(found))
    return [
        f"`{entry.name}`",
        f"{entry.scale.usual:,} {entry.scale.unit}",
        *times,
        f"{ratio(growth)} ({entry.needs})" if growth else "",
        ", ".join(f"{own.megabytes:,.0f}" for own in found.ours[1:]),
        others,
        found.problem or (f"takes {ratios}" if found.is_baseline else ratios),
    ]


def _is_gap(entry: Entry, found: Measured) -> bool:
    loses = not found.is_baseline and any(lead and lead < 1 for lead in _leads(found))
    return bool(found.problem) or loses or _growth(found) > 2 * entry.needs


def tables(pattern: str) -> list[Table]:
    gaps, areas = Table("The survey and its gaps", METHOD, HEADER), {area: Table(area, "", HEADER) for area in AREAS}
    chosen = [(area, one) for area, some in AREAS.items() for one in some if re.search(pattern, f"{area}: {one.name}")]
    for (area, entry), found in zip(chosen, isolated(_measure, [entry.name for _, entry in chosen]), strict=True):
        if isinstance(found, ChildProcessError):
            found = Measured([], [], False, str(found))
        areas[area].add(*(cells := _cells(entry, found)))
        if _is_gap(entry, found):
            gaps.rows.append(cells)
    gaps.summary = f"{len(gaps.rows)} of {len(chosen)} rows."
    if chosen and not gaps.rows:
        gaps.rows.append(["none", *[""] * (len(HEADER) - 1)])
    return [gaps, *areas.values()]
