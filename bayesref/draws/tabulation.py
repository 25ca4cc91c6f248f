"""Turning a distribution of the reference, or a mixture of them, into a `Marginal`."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from bayesref.distributions.base import Distribution
from bayesref.draws.marginal import Floats, Integers, Marginal
from bayesref.draws.truncation import Truncation, Uniform
from bayesref.errors import InvalidError, UndecidedError, UndefinedError
from bayesref.numerics.certify import certify
from bayesref.numerics.exact import ONE, Exact, Infinity, exact
from bayesref.numerics.working import ball, session

Part = Distribution | Truncation | Uniform
Mixture = Sequence[tuple[Exact, Part]]

# The probabilities beyond the cuts, on either side.
_TAILS = (1e-15, 1e-12, 1e-9, 1e-7, 1e-6, 1e-4, 1e-3, 3e-3, 1e-2)
FINE = (*_TAILS, *(k / 40 for k in range(1, 21)))
COARSE = (1e-12, 1e-9, 1e-7, 1e-6, 1e-3, 1e-2, 0.05, 0.15, 0.3, 0.5)

# The least and greatest magnitude of a cut, since smaller and larger draws underflow and overflow.
DOUBLES = (1e-300, 1e300)
# The least relative distance of a cut from an end of the support.
_CLEARANCE = 2.0**-44
_BITS = 53


def tabulate(
    description: str,
    mixture: Mixture,
    levels: Sequence[float] = FINE,
    sizes: tuple[float, float] = DOUBLES,
    draws: int = 0,
) -> Marginal:
    """The certified table of a mixture whose weights add up to 1, fine enough for `draws`."""
    discrete = mixture[0][1].discrete
    if any(part.discrete != discrete for _, part in mixture):
        raise InvalidError(f"{description} mixes counts with a continuous distribution")
    cuts = np.unique([cut for _, part in mixture for cut in _cuts(part, levels, sizes)])
    below, above = _probabilities(mixture, cuts)
    kept = _nearest(below, above, levels) if mixture[1:] else slice(None)
    # Where draws may overflow, their moments say nothing.
    overflows = len(cuts) and np.abs(cuts).max() >= sizes[1]
    mean, sd = (math.nan, math.nan) if overflows else _moments(mixture)
    table = Marginal(
        description,
        cuts[kept],
        below[kept],
        above[kept],
        error=np.zeros_like(cuts[kept]),
        mean=mean,
        sd=sd,
        moment_error=math.ulp(mean) / sd if sd > 0 else 0.0,
        discrete=discrete,
        wrapping=_wrapping(mixture),
    )
    if not len(cuts := table.finer_cuts(draws)):
        return table
    below, above = _probabilities(mixture, cuts)
    fine = replace(table, cuts=cuts, below=below, above=above, error=np.zeros_like(cuts))
    return replace(table, fine=fine)


def _wrapping(mixture: Mixture) -> tuple[float, float] | None:
    periods = [getattr(part, "period", None) for _, part in mixture]
    if any(periods) and mixture[1:]:
        raise InvalidError("a circular distribution cannot be part of a mixture")
    return (_doubles(mixture[0][1].support)[0], periods[0]) if periods[0] else None


def _probabilities(mixture: Mixture, cuts: Floats) -> Floats:
    """A row of those at or below each cut, and a row of those above."""
    return np.transpose([_doubles(partial(_tails, mixture, cut)) for cut in cuts])


def _double(number: Any) -> float:
    with session(2 * _BITS):
        return float(number if isinstance(number, Infinity) else ball(number))


def _doubles(formula: Callable[[], Iterable[Any]]) -> list[float]:
    return [_double(number) for number in certify(lambda: list(formula()), _BITS)]


def _tails(mixture: Mixture, cut: float) -> list[Any]:
    weighted = [[weight * tail for tail in part.tails(exact(cut))] for weight, part in mixture]
    return [sum(side[1:], side[0]) for side in zip(*weighted, strict=True)]


def _quantiles(part: Part, levels: Sequence[float]) -> list[float]:
    found = []
    for level in levels:
        tail = Exact(*Fraction(repr(level)).as_integer_ratio())
        for sides in {(tail, ONE - tail), (ONE - tail, tail)}:
            # A cut may lie anywhere, so one that is hard to place can be done without.
            with suppress(UndecidedError):
                found.append(_double(certify(partial(part.invert, *sides), _BITS)))
    return found


def _cuts(part: Part, levels: Sequence[float], sizes: tuple[float, float]) -> list[float]:
    first, last = _doubles(part.support)
    quantiles = np.array(_quantiles(part, levels)).clip(-sizes[1], sizes[1])
    if part.discrete:
        # A count's lower tail ends just before its quantile.
        before = quantiles[quantiles <= np.median(quantiles)] - 1
        cuts = [*quantiles, *before, first - 1, last]
    else:
        step = max(2 * math.ulp(quantiles[0]), sizes[0])
        if np.ptp(quantiles) <= step:  # Narrower than doubles resolve.
            quantiles = np.median(quantiles) + np.array([-step, step])
        # No angle is outside the support, so the ends of its interval need no cuts.
        ends = [] if getattr(part, "period", None) else [first, last]
        cuts = [*clear_of_ends(quantiles, first, last, sizes), *ends]
    return [cut for cut in cuts if math.isfinite(cut)]


def clear_of_ends(
    cuts: Floats, first: float, last: float, sizes: tuple[float, float] = DOUBLES
) -> Floats:
    """`cuts`, moved in from the ends of the support, onto which draws underflow or round."""
    low = max(_inward(first, 1, sizes[0]), -sizes[1])
    high = min(_inward(last, -1, sizes[0]), sizes[1])
    return cuts.clip(low, high) if low < high else cuts[:0]


def _inward(end: float, sign: int, tiny: float) -> float:
    return end + sign * max(abs(end) * _CLEARANCE, tiny) if math.isfinite(end) else end


def _nearest(below: Floats, above: Floats, levels: Sequence[float]) -> Integers:
    """The places of the cuts nearest to the levels, and of the outermost two."""
    logs = [np.log(np.maximum(tails, 1e-300)) for tails in (below, above)]
    places = [np.abs(log - math.log(level)).argmin() for log in logs for level in levels]
    return np.unique([0, len(below) - 1, *places])


def _moments(mixture: Mixture) -> tuple[float, float]:
    """The mean and the sd, or NaN for lack of one."""

    def moment(of: Callable[[Part], Any]) -> Floats:
        try:
            return np.array(_doubles(lambda: [of(part) for _, part in mixture]))
        except (UndefinedError, UndecidedError):
            return np.full(len(mixture), math.nan)

    weights = np.array([float(weight) for weight, _ in mixture])
    if any(part.sd is None for _, part in mixture):
        return math.nan, math.nan
    means, sds = moment(lambda part: part.mean()), moment(lambda part: part.sd())
    if not np.isfinite(means).all():
        return math.nan, math.nan
    mean = float(weights @ means)
    sd = math.hypot(*(np.sqrt(weights) * np.hypot(sds, means - mean)))
    return mean, sd if math.isfinite(sd) else math.nan
