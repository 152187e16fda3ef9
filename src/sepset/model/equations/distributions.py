"""The distributions that an equation can draw from. Every parameter is a number, or a column of them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sepset.engine.normal_draws import standard_normals
from sepset.model.equations import gamma_scores, quantiles
from sepset.model.equations.functions import MANY, log_gamma, special


class Law(NamedTuple):
    """A family of distributions. Its functions take the parameters last."""

    fewest: int
    most: int
    rule: str
    """What `allows` demands, in words."""
    allows: Callable[..., Any]
    draw: Callable[..., Any]
    """Takes a generator and the number of rows."""
    log_density: Callable[..., Any]
    """Takes the values. For a law that `counts`, it gives their probabilities."""
    score: Callable[..., Any]
    """Takes the values, and gives the normal score of the probability up to each, which keeps both tails' digits."""
    ends: Callable[..., tuple[Any, Any]] = lambda *_: (-np.inf, np.inf)
    """Gives the lowest and the highest value."""
    counts: bool = False
    """Whether its values are whole numbers."""
    point: Callable[..., Any] | None = None
    """Says where the parameters leave no spread, so that the first of them is the value."""
    per_unit: tuple[float, float] | None = None
    """The mean and the variance that each unit of the first parameter adds, if that is how they come about."""


def _inside(test: Any, logs: Any) -> Any:
    return np.where(test, logs, -np.inf)


def _times_log(factor: Any, x: Any) -> Any:
    return np.where(factor == 0, 0.0, factor * np.log(x))


def _normal(x: Any, mean: Any, sd: Any) -> Any:
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd * math.sqrt(2 * math.pi))


def _binomial(x: Any, n: Any, p: Any) -> Any:
    ways = log_gamma(n + 1) - log_gamma(x + 1) - log_gamma(n - x + 1)
    return _inside((x >= 0) & (x <= n), ways + _times_log(x, p) + _times_log(n - x, 1 - p))


def _beta(x: Any, a: Any, b: Any) -> Any:
    scale = log_gamma(a + b) - log_gamma(a) - log_gamma(b)
    return _inside((x >= 0) & (x <= 1), scale + _times_log(a - 1, x) + _times_log(b - 1, 1 - x))


def _gamma(x: Any, shape: Any, scale: Any) -> Any:
    return _inside(x >= 0, _times_log(shape - 1, x) - x / scale - log_gamma(shape) - shape * np.log(scale))


def _weibull(x: Any, scale: Any, shape: Any) -> Any:
    return _inside(x >= 0, np.log(shape / scale) + _times_log(shape - 1, x / scale) - (x / scale) ** shape)


def _triangular(x: Any, low: Any, mode: Any, high: Any) -> Any:
    height = np.where(x < mode, (x - low) / (mode - low), np.where(x > mode, (high - x) / (high - mode), 1))
    return _inside((x >= low) & (x <= high), np.log(2 * height / (high - low)))


def _window(mean: Any, sd: Any, low: Any, high: Any) -> tuple[Any, Any, Any]:
    """Return the side of the mean, and the log of the mass outside and inside, mirrored into the precise tail."""
    side = np.where(low > mean, -1.0, 1.0)
    ends = special().log_ndtr(side * (low - mean) / sd), special().log_ndtr(side * (high - mean) / sd)
    outside, both = np.minimum(*ends), np.maximum(*ends)
    return side, outside, both + np.log(-np.expm1(outside - both))


def _draw_truncated(random: Any, rows: int, mean: Any, sd: Any, low: Any, high: Any = np.inf) -> Any:
    side, outside, inside = _window(mean, sd, low, high)
    scores = special().ndtri_exp(np.logaddexp(outside, inside + np.log(random.random(rows))))
    return np.clip(mean + side * sd * scores, low, high)


def _truncated(x: Any, mean: Any, sd: Any, low: Any, high: Any = np.inf) -> Any:
    return _inside((x >= low) & (x <= high), _normal(x, mean, sd) - _window(mean, sd, low, high)[2])


def _pieces(numbers: tuple[Any, ...]) -> tuple[Any, Any, Any, Any]:
    """Return each straight piece's start, width, and height at both ends: a row a piece. An odd count means steps."""
    columns = np.array(np.broadcast_arrays(*map(np.atleast_1d, numbers)))
    xs, ys = np.split(columns, [(len(numbers) + 1) // 2])
    return xs[:-1], np.diff(xs, axis=0), *((ys, ys) if len(numbers) % 2 else (ys[:-1], ys[1:]))


def _allows_pieces(*numbers: Any) -> Any:
    _, widths, left, right = _pieces(numbers)
    return ((widths >= 0) & (left >= 0) & (right >= 0)).all(axis=0) & ((widths * (left + right)).sum(axis=0) > 0)


def _draw_pieces(random: Any, rows: int, *numbers: Any) -> Any:
    pieces = _pieces(numbers)
    areas = np.cumsum(pieces[1] * (pieces[2] + pieces[3]), axis=0)
    chosen = (random.random(rows) * areas[-1] >= areas[:-1]).sum(axis=0)
    start, width, left, right = (np.take_along_axis(part, chosen[None], 0)[0] for part in pieces)
    share = 1 - random.random(rows)
    return start + width * share * (left + right) / (left + np.sqrt(left**2 + share * (right**2 - left**2)))


def _piecewise(x: Any, *numbers: Any) -> Any:
    starts, widths, left, right = _pieces(numbers)
    along = (x - starts) / widths
    heights = np.where((along >= 0) & (along <= 1), left + along * (right - left), 0)
    return np.log(2 * heights.max(axis=0) / (widths * (left + right)).sum(axis=0))


def _pieces_below(x: Any, *numbers: Any) -> Any:
    starts, widths, lefts, rights = pieces = _pieces(numbers)
    if starts.shape[1] == 1:  # One shape for all rows, so each value need only find its piece.
        areas = np.append(0, np.cumsum(widths * (lefts + rights)))
        at = np.searchsorted(starts[1:, 0], x, "right")
        pieces, below, total = tuple(own[at, 0][None] for own in pieces), areas[at], areas[-1]
    else:
        below, total = 0.0, (widths * (lefts + rights)).sum(axis=0)
    for start, width, left, right in zip(*pieces, strict=True):
        along = np.clip(np.where(width > 0, (x - start) / width, 0), 0, 1)
        below = below + width * along * (2 * left + along * (right - left))
    return below / total


def _pieces_ends(*numbers: Any) -> tuple[Any, Any]:
    return numbers[0], numbers[(len(numbers) - 1) // 2]


def _triangular_below(x: Any, low: Any, mode: Any, high: Any) -> Any:
    x = np.clip(x, low, high)
    rising, falling = (x - low) ** 2 / (mode - low), high - low - (high - x) ** 2 / (high - mode)
    return np.where(x < mode, rising, np.where(x > mode, falling, mode - low)) / (high - low)


def _truncated_below(x: Any, mean: Any, sd: Any, low: Any, high: Any = np.inf) -> Any:
    return np.exp(_window(mean, sd, low, np.clip(x, low, high))[2] - _window(mean, sd, low, high)[2])


def _binomial_below(x: Any, n: Any, p: Any, mirrored: bool = False) -> Any:
    whole = n - np.floor(x) - 1 if mirrored else np.floor(x)
    shapes = np.maximum(n - whole, 1), np.maximum(whole + 1, 1)
    inside = special().betainc(*shapes, p) if mirrored else special().betaincc(*shapes[::-1], p)
    return np.where(whole < 0, 0, np.where(whole >= n, 1, inside))


def _negative_binomial(x: Any, successes: Any, p: Any) -> Any:
    ways = log_gamma(x + successes) - log_gamma(successes) - log_gamma(x + 1)
    return _inside(x >= 0, ways + successes * np.log(p) + _times_log(x, 1 - p))


def _student(x: Any, freedom: Any, centre: Any = 0, scale: Any = 1) -> Any:
    height = log_gamma((freedom + 1) / 2) - log_gamma(freedom / 2) - np.log(scale * np.sqrt(freedom * math.pi))
    return height - (freedom + 1) / 2 * np.log1p(((x - centre) / scale) ** 2 / freedom)


def _pert_shapes(low: Any, mode: Any, high: Any, weight: Any = 4) -> tuple[Any, Any]:
    return 1 + weight * (mode - low) / (high - low), 1 + weight * (high - mode) / (high - low)


def _stretched(law: Law, fewest: int, most: int, rule: str, allows: Any, parts: Callable[..., Any]) -> Law:
    """Return `law` moved from 0..1 to another range. `parts` gives its ends, and then the law's own parameters."""

    def at(function: Callable[..., Any], x: Any, numbers: tuple[Any, ...]) -> tuple[Any, Any]:
        low, high, *own = parts(*numbers)
        return function((x - low) / (high - low), *own), high - low

    def draw(random: Any, rows: int, *numbers: Any) -> Any:
        low, high, *own = parts(*numbers)
        return low + (high - low) * law.draw(random, rows, *own)

    def log_density(x: Any, *numbers: Any) -> Any:
        logs, width = at(law.log_density, x, numbers)
        return logs - np.log(width)

    def score(x: Any, *numbers: Any) -> Any:
        return at(law.score, x, numbers)[0]

    return Law(fewest, most, rule, allows, draw, log_density, score, lambda *numbers: parts(*numbers)[:2])


def _scores(below: Callable[..., Any], above: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Return a law's `score`, from the probability up to a value and, where that is nearly 1, the one beyond it."""

    def score(x: Any, *numbers: Any) -> Any:
        scores = np.asarray(special().ndtri(np.clip(below(x, *numbers), 0, 1)))
        if above is not None and (far := scores > 3).any():
            some = (np.broadcast_to(own, scores.shape)[far] for own in (x, *numbers))
            scores[far] = -special().ndtri(np.clip(above(*some), 0, 1))
        return scores

    return score


def _by_hazard(hazard: Callable[..., Any]) -> Callable[..., Any]:
    """Return a law's `score`, from minus the log of the probability beyond a value."""
    return lambda x, *numbers: -special().ndtri_exp(-hazard(x, *numbers))


def _from_zero(*_: Any) -> tuple[Any, Any]:
    return 0.0, np.inf


def _in_order(low: Any, mode: Any, high: Any) -> Any:
    return (low <= mode) & (mode <= high) & (low < high)


def _positive(first: Any, second: Any = 1) -> Any:
    return (first > 0) & (second > 0)


LEAST_DRAW = 1e-100  # Half the draws of a vague prior, such as Gamma(0.001, 1000), would otherwise round to 0.
_PIECES = "rising points, then heights from 0 up that are not all 0"
COMPOUND = "Compound"
"""`Compound(count, loss)` adds up so many independent values of an expression. It is random, but has no law."""
NOT_IN_GENIE = (COMPOUND, "Gumbel", "Logistic", "NegBinomial", "Pareto", "PERT", "Quantiles", "StudentT")
_THREE_POINTS = "a lowest, likeliest and highest value, in that order"
_BETA = Law(
    2, 2, "two positive shapes", _positive,
    lambda random, rows, a, b: random.beta(a, b, rows).clip(LEAST_DRAW, 1 - 2**-53),
    _beta,
    _scores(
        lambda x, a, b: special().betainc(a, b, np.clip(x, 0, 1)),
        lambda x, a, b: special().betaincc(a, b, np.clip(x, 0, 1)),
    ),
    lambda a, b: (0.0, 1.0),
)  # fmt: skip
LAWS = {
    "Bernoulli": Law(
        1, 1, "a probability from 0 to 1",
        lambda p: (p >= 0) & (p <= 1),
        lambda random, rows, p: random.random(rows) < p,
        lambda x, p: np.log(p * (x == 1) + (1 - p) * (x == 0)),
        lambda x, p: -special().ndtri(np.where(x < 0, 1, np.where(x < 1, p, 0))),
        lambda p: (0.0, 1.0),
        counts=True,
    ),
    "Beta": _BETA,
    "Binomial": Law(
        2, 2, "a whole number from 0 to 1e15 and a probability",
        lambda n, p: (n >= 0) & (n <= 1e15) & (n == np.floor(n)) & (p >= 0) & (p <= 1),
        lambda random, rows, n, p: random.binomial(np.asarray(n, np.int64), p, rows),
        _binomial,
        _scores(_binomial_below, lambda x, n, p: _binomial_below(x, n, p, mirrored=True)),
        lambda n, p: (0.0, n),
        counts=True,
    ),
    "CustomPDF": Law(4, MANY, _PIECES, _allows_pieces, _draw_pieces, _piecewise, _scores(_pieces_below), _pieces_ends),
    "Exponential": Law(
        1, 1, "a positive rate", _positive,
        lambda random, rows, rate: random.standard_exponential(rows) / rate,
        lambda x, rate: _inside(x >= 0, np.log(rate) - rate * x),
        _by_hazard(lambda x, rate: rate * np.maximum(x, 0)),
        _from_zero,
    ),
    "Gamma": Law(
        2, 2, "a positive shape and scale", _positive,
        lambda random, rows, shape, scale: scale * np.maximum(random.standard_gamma(shape, rows), LEAST_DRAW),
        _gamma,
        gamma_scores.tabulated(_scores(
            lambda x, shape, scale: special().gammainc(shape, np.maximum(x, 0) / scale),
            lambda x, shape, scale: special().gammaincc(shape, x / scale),
        )),
        _from_zero,
    ),
    "Gumbel": Law(
        2, 2, "a positive scale",
        lambda mode, scale: scale > 0,
        lambda random, rows, mode, scale: random.gumbel(mode, scale, rows),
        lambda x, mode, scale: (mode - x) / scale - np.exp((mode - x) / scale) - np.log(scale),
        lambda x, mode, scale: special().ndtri_exp(-np.exp((mode - x) / scale)),
    ),
    "Logistic": Law(
        2, 2, "a positive scale",
        lambda mean, scale: scale > 0,
        lambda random, rows, mean, scale: random.logistic(mean, scale, rows),
        lambda x, mean, scale: (mean - x) / scale - 2 * np.logaddexp(0, (mean - x) / scale) - np.log(scale),
        _by_hazard(lambda x, mean, scale: np.logaddexp(0, (x - mean) / scale)),
    ),
    "Lognormal": Law(
        2, 2, "a positive standard deviation",
        lambda mean, sd: sd > 0,
        lambda random, rows, mean, sd: np.exp(mean + sd * standard_normals(random, rows)),
        lambda x, mean, sd: _inside(x > 0, _normal(np.log(x), mean, sd) - np.log(x)),
        lambda x, mean, sd: (np.log(np.maximum(x, 0)) - mean) / sd,
        _from_zero,
    ),
    "NegBinomial": Law(
        2, 2, "a positive number of successes and a probability above 0, with a mean up to 1e12",
        lambda successes, p: (successes > 0) & (p <= 1) & (np.maximum(successes, 1) * (1 - p) <= 1e12 * p),
        lambda random, rows, successes, p: random.negative_binomial(successes, p, rows),
        _negative_binomial,
        _scores(
            lambda x, successes, p: np.where(x < 0, 0, special().betainc(successes, np.floor(x) + 1, p)),
            lambda x, successes, p: special().betaincc(successes, np.floor(x) + 1, p),
        ),
        _from_zero,
        counts=True,
    ),
    "Normal": Law(
        2, 2, "a standard deviation from 0 up",
        lambda mean, sd: sd >= 0,
        lambda random, rows, mean, sd: mean + sd * standard_normals(random, rows),
        _normal,
        lambda x, mean, sd: (x - mean) / sd,
        point=lambda mean, sd: sd == 0,
    ),
    "Pareto": Law(
        2, 2, "a positive shape and least value", _positive,
        lambda random, rows, shape, least: least * np.exp(random.standard_exponential(rows) / shape),
        lambda x, shape, least: _inside(x >= least, np.log(shape / x) - shape * np.log(x / least)),
        _by_hazard(lambda x, shape, least: shape * np.log(np.maximum(x / least, 1))),
        lambda shape, least: (least, np.inf),
    ),
    "PERT": _stretched(
        _BETA, 3, 4, f"{_THREE_POINTS}, and a weight from 0 up",
        lambda low, mode, high, weight=4: _in_order(low, mode, high) & (weight >= 0),
        lambda low, mode, high, weight=4: (low, high, *_pert_shapes(low, mode, high, weight)),
    ),
    "Poisson": Law(
        1, 1, "a mean from 0 to 1e15",
        lambda mean: (mean >= 0) & (mean <= 1e15),
        lambda random, rows, mean: random.poisson(mean, rows),
        lambda x, mean: _inside(x >= 0, _times_log(x, mean) - mean - log_gamma(x + 1)),
        _scores(
            lambda x, mean: np.where(x < 0, 0, special().gammaincc(np.floor(x) + 1, mean)),
            lambda x, mean: special().gammainc(np.floor(x) + 1, mean),
        ),
        _from_zero,
        counts=True,
        per_unit=(1.0, 1.0),
    ),
    "Quantiles": Law(
        4, MANY, "pairs of a probability and a value, both rising, with two probabilities between 0 and 1",
        quantiles.allows, quantiles.draw, quantiles.log_density, quantiles.score, quantiles.ends,
    ),
    "Steps": Law(3, MANY, _PIECES, _allows_pieces, _draw_pieces, _piecewise, _scores(_pieces_below), _pieces_ends),
    "StudentT": Law(
        1, 3, "positive degrees of freedom and a positive scale",
        lambda freedom, centre=0, scale=1: _positive(freedom, scale),
        lambda random, rows, freedom, centre=0, scale=1: centre + scale * random.standard_t(freedom, rows),
        _student,
        _scores(
            lambda x, freedom, centre=0, scale=1: special().stdtr(freedom, (x - centre) / scale),
            lambda x, freedom, centre=0, scale=1: special().stdtr(freedom, (centre - x) / scale),
        ),
    ),
    "Triangular": Law(
        3, 3, _THREE_POINTS, _in_order,
        lambda random, rows, low, mode, high: random.triangular(low, mode, high, rows),
        _triangular,
        _scores(_triangular_below, lambda x, low, mode, high: _triangular_below(-x, -high, -mode, -low)),
        lambda low, mode, high: (low, high),
    ),
    "TruncNormal": Law(
        3, 4, "a positive standard deviation, and a lower end below the upper",
        lambda mean, sd, low, high=np.inf: (sd > 0) & (low < high),
        _draw_truncated,
        _truncated,
        _scores(
            _truncated_below, lambda x, mean, sd, low, high=np.inf: _truncated_below(-x, -mean, sd, -high, -low)
        ),
        lambda mean, sd, low, high=np.inf: (low, high),
    ),
    "Uniform": Law(
        2, 2, "a lower end and then an upper end",
        lambda low, high: low <= high,
        lambda random, rows, low, high: low + (high - low) * random.random(rows),
        lambda x, low, high: _inside((x >= low) & (x <= high), -np.log(high - low)),
        _scores(lambda x, low, high: (x - low) / (high - low)),
        lambda low, high: (low, high),
        point=lambda low, high: low == high,
    ),
    "Weibull": Law(
        2, 2, "a positive scale and shape", _positive,
        lambda random, rows, scale, shape: scale * random.standard_exponential(rows) ** (1 / shape),
        _weibull,
        _by_hazard(lambda x, scale, shape: (np.maximum(x, 0) / scale) ** shape),
        _from_zero,
    ),
}  # fmt: skip
