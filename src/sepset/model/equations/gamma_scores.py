"""Normal scores under gamma distributions, for many values that share a few shapes.

The incomplete gamma function is dear. But a score is smooth in the log of the value over the scale, so each shape gets
a table, read by cubics. A tail probability down to 1e-12 keeps four digits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

STEP, FIRST, NODES = 1 / 32, -7.5, 385
WORTH = 4  # A table pays if it is read so many times for each node.
CUBIC = np.linalg.inv(np.vander(np.arange(-1.0, 3)))  # From four values to coefficients, the highest first.


def tabulated(exact: Callable[..., Any]) -> Callable[..., Any]:
    """Return a score of values, shapes and scales that falls back on the `exact` one."""

    @np.errstate(all="ignore")
    def score(x: Any, shape: Any, scale: Any) -> Any:
        shapes, which = np.unique(shape, return_inverse=True)
        if len(shapes) < 2 or WORTH * NODES * len(shapes) > np.broadcast(x, shape, scale).size:
            return exact(x, shape, scale)
        centres = np.maximum(shapes, 1)[:, None]
        values = centres * np.exp(np.sinh(FIRST + STEP * np.arange(NODES)) / np.sqrt(centres))
        table = np.where(values > 1e-290, exact(values, shapes[:, None], 1.0), np.nan)
        table[:, [0, -1]] = np.nan
        cubics = np.lib.stride_tricks.sliding_window_view(table, 4, axis=1).reshape(-1, 4) @ CUBIC.T
        centre = np.maximum(shape, 1)
        along = np.arcsinh((np.log(x) - np.log(scale * centre)) * np.sqrt(centre)) / STEP - (FIRST / STEP + 1)
        along = np.fmin(np.fmax(along, 0), NODES - 4)
        places = along.astype(np.int64)
        along -= places
        places += which.reshape(np.shape(shape)) * (NODES - 3)
        scores = np.zeros(along.shape)
        for coefficients in np.ascontiguousarray(cubics.T):
            scores *= along
            scores += coefficients[places]
        beyond = ~np.isfinite(scores)
        scores[beyond] = exact(*(np.broadcast_to(own, scores.shape)[beyond] for own in (x, shape, scale)))
        return scores

    return score
