"""A distribution's operations, from their definitions.

An inverse starts at the value that is being judged, and is solved again from there, so a wrong
start moves. Where a definition is not met and no search would mend it, the answer is None.
"""

from math import inf

from tests.independent.numbers import Undefined, allowance, log, log1p, real, require, sqrt, tie
from tests.independent.regions import hdr

_MOST_STEPS = 5000


def _search(is_past, start, step, middle):
    """Where `is_past` turns true, by widening and then halving. `middle` gives None to stop."""
    low, high = start - step, start + step
    for _ in range(_MOST_STEPS):
        step *= 16
        if is_past(low):
            low, high = low - step, low
        elif not is_past(high):
            low, high = high, high + step
        else:
            break
    else:
        raise ArithmeticError("the search found no change of sign")
    for _ in range(_MOST_STEPS):
        if (point := middle(low, high)) is None:
            return low, high
        low, high = (low, point) if is_past(point) else (point, high)
    raise ArithmeticError("the search did not end")


def root(falling, start):
    """The zero of a falling function: `start` itself, if that is within the allowance of it."""
    if not 0 < abs(start) < inf:
        return None

    def middle(low, high):
        is_wide = high - low > allowance(max(abs(low), abs(high))) / 8
        return (low + high) / 2 if is_wide and not low < start < high else None

    low, high = _search(lambda x: falling(x) <= 0, start, allowance(start), middle)
    return start if low < start < high else max(low, high, key=lambda x: abs(x - start))


def _least(is_past, start):
    def middle(low, high):
        return (low + high) // 2 if high - low > 1 else None

    if is_past(start) and not is_past(start - 1):
        return start
    return _search(is_past, start, 1, middle)[1]


def quantile(d, lower, upper, start):
    if not (lower > 0 and upper > 0):
        return real(d.last if lower > 0 else d.first)
    if d.discrete:
        slack = tie() * min(lower, upper)
        return _least(lambda k: d.shortfall(real(k), lower, upper) <= slack, int(start))
    if not start and d.first < 0 < d.last:
        return d.shortfall(start, lower, upper) / d.pdf(start)
    return root(lambda x: d.shortfall(x, lower, upper), start)


def interval(d, mass, lower_tail, upper_tail, start):
    low = quantile(d, lower_tail, mass + upper_tail, start[0])
    return [low, quantile(d, lower_tail + mass, upper_tail, start[1])]


def _from_lower_tail(d, start, mass, lower_tail):
    rest = 1 - mass - lower_tail  # Decimals that add up to one may not do so in binary.
    return interval(d, mass, lower_tail, rest if rest > tie() * lower_tail else 0, start)


def mode(d, start):
    if not d.discrete:
        return max(d.peaks(), key=d.logpdf)

    def height(k):
        return d.logpdf(real(k))

    def falls_after(k):
        return k >= d.last or (k >= d.first and height(k + 1) <= height(k) + tie())

    ends = [int(end) for end in (d.first, d.last) if end < inf]
    summits = sorted([*ends, _least(falls_after, int(start))])
    top = max(map(height, summits))
    return next(k for k in summits if height(k) >= top - tie())


def log_tail(tail, other):
    return log1p(-other) if other < 0.5 else log(tail)


def _loss(d, finite_loss):
    try:
        return inf if d.mean() == inf else finite_loss()
    except Undefined:
        return inf


def error_bar(d, k):
    require(d.mean() < inf)
    reach = k and k * sqrt(d.variance())
    return [d.mean() - reach, d.mean() + reach]


def _absolute_loss(d, at):
    return d.mean() - 2 * d.mean_below(at) + at * (2 * d.tails(at)[0] - 1)


OPERATIONS = {
    "pdf": lambda d, _, x: d.pdf(x),
    "logpdf": lambda d, _, x: d.logpdf(x),
    "cdf": lambda d, _, x: d.tails(x)[0],
    "sf": lambda d, _, x: d.tails(x)[1],
    "logcdf": lambda d, _, x: log_tail(*d.tails(x)),
    "logsf": lambda d, _, x: log_tail(*d.tails(x)[::-1]),
    "quantile": lambda d, start, q: quantile(d, q, 1 - q, start),
    "isf": lambda d, start, q: quantile(d, 1 - q, q, start),
    "median": lambda d, start: quantile(d, real(0.5), real(0.5), start),
    "mean": lambda d, _: d.mean(),
    "variance": lambda d, _: d.variance(),
    "sd": lambda d, _: sqrt(d.variance()),
    "mode": mode,
    "eti": lambda d, start, mass: interval(d, mass, (1 - mass) / 2, (1 - mass) / 2, start),
    "hdr": lambda d, start, mass: hdr(d, mass, start),
    "interval": _from_lower_tail,
    "lower_interval": lambda d, start, mass: interval(d, mass, 0, 1 - mass, start),
    "upper_interval": lambda d, start, mass: interval(d, mass, 1 - mass, 0, start),
    "error_bar": lambda d, _, k: error_bar(d, k),
    "expected_squared_loss": lambda d, _, estimate: _loss(
        d, lambda: d.variance() + (d.mean() - estimate) ** 2
    ),
    "expected_absolute_loss": lambda d, _, estimate: _loss(d, lambda: _absolute_loss(d, estimate)),
}
