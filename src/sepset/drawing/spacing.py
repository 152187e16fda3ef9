"""Moving boxes apart while keeping the arrangement that someone chose."""

import numpy as np

from sepset.runtime.arrays import Floats

CLEARANCE = 14.0  # Points between boxes that had to be moved apart.
MOST_STRETCH = 4.0


def spread(centres: Floats, sizes: Floats) -> Floats:
    """Return centres at which no boxes overlap. If none do already, they are the same centres.

    Each axis is stretched as little as will do. Boxes that lie nearly on top of each other are then stacked.
    """
    needs = _needs(centres, sizes)
    if not len(needs):
        return centres
    needs = needs[needs.min(axis=1) <= MOST_STRETCH]
    across = np.linspace(1, MOST_STRETCH, 61)
    down = np.array([needs[needs[:, 0] > stretch, 1].max(initial=1) for stretch in across])
    best = np.argmin(across**2 + down**2)
    corner = centres.min(axis=0)
    return _stacked(corner + (centres - corner) * (across[best], down[best]), sizes)


def _needs(centres: Floats, sizes: Floats) -> Floats:
    """For each overlapping pair, return the stretch of x that would part them, and that of y."""
    needs = [np.empty((0, 2))]
    for node in range(1, len(centres)):
        gaps, reach = np.abs(centres[:node] - centres[node]), (sizes[:node] + sizes[node]) / 2
        close = np.flatnonzero((gaps[:, 0] < reach[:, 0]) & (gaps[:, 1] < reach[:, 1]))
        if len(close):
            needs.append((reach[close] + CLEARANCE) / np.maximum(gaps[close], 1e-9))
    return np.concatenate(needs)


def _stacked(centres: Floats, sizes: Floats) -> Floats:
    order = np.argsort(centres[:, 1], kind="stable")
    x, y, width, height = centres[order, 0], centres[order, 1], sizes[order, 0], sizes[order, 1]
    for node in range(1, len(order)):
        column = np.flatnonzero(np.abs(x[:node] - x[node]) < (width[:node] + width[node]) / 2)
        lowest = (y[column] + (height[column] + height[node]) / 2).max(initial=-np.inf)
        if lowest > y[node]:
            y[node] = lowest + CLEARANCE
    centres[order, 1] = y
    return centres
