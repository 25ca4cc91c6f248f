"""Minimising the risk, which is the posterior mean of a loss, over all estimates.

1. `_Scan` computes the risk in doubles on the posterior's quadrature nodes, over a wide grid of
   estimates, and finds the few lowest local minima. Interval bounds on the loss, where there are
   any, rule out a narrow one between grid points.
2. `_bracket` closes in on each with accurately integrated risks, and the lowest is the answer.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, Final, NamedTuple

import numpy as np
from flint import arb, fmpq
from scipy import optimize

from bayesref.errors import UndecidedError, UndefinedError
from bayesref.numerics.exact import INF
from bayesref.numerics.working import midpoint, within
from bayesref.posterior.criticism.replicas import Floats, Values
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.findings import Row, precision_of
from bayesref.posterior.small import SmallPosterior

Loss = Callable[[float, Values], Any]
LossFloor = Callable[[float, float, Values], Any]
"""At each point, a lower bound on the loss of every estimate between two."""
Risk = Callable[[fmpq], Estimate]

_MOST_POINTS: Final = 20_000
_MOST_MINIMA: Final = 4
_MOST_ROUNDS: Final = 25
_LEVELS: Final = np.linspace(0.002, 0.998, 250)
_LARGEST: Final = 1e120
_SIZES: Final = np.union1d(np.geomspace(1e-30, 1e30, 181), np.geomspace(1 / _LARGEST, _LARGEST, 81))
_MOST_CELLS: Final = 5_000
_SHALLOW: Final = 1e-3
"""Bounds exclude a minimum that is lower by this share of the loss's mean absolute deviation."""
_ROUGH: Final = 1 / 8
"""A scan whose least risk is too low by this share of that deviation has not resolved the loss."""


class _Minimum(NamedTuple):
    estimate: float
    width: float
    """The distance over which the risk starts to rise."""
    spread: float
    """The mean absolute deviation of the loss, at the lowest minimum."""


def _nodes(posterior: SmallPosterior) -> tuple[dict[str, Floats], Floats]:
    points, weights = posterior.weighted_points()
    kept = np.flatnonzero(weights > 1e-25)
    if len(kept) > _MOST_POINTS:
        shares = weights / weights.sum()
        drawn = np.random.default_rng(0).choice(len(weights), _MOST_POINTS, p=shares)
        kept, weights = drawn, np.ones(len(weights))
    return {name: values[kept] for name, values in points.items()}, weights[kept]


def _spread_out(nodes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """One parameter's nodes, with each one's weight shared evenly over the interval around it."""
    order = np.argsort(nodes)
    nodes, weights = nodes[order], weights[order] / weights.sum()
    inner = nodes[:-1] + np.diff(nodes) * weights[:-1] / (weights[:-1] + weights[1:])
    edges, counts = np.r_[nodes[0], inner, nodes[-1]], np.ceil(weights * _MOST_POINTS).astype(int)
    places = np.concatenate([k + (np.arange(n) + 0.5) / n for k, n in enumerate(counts)])
    return np.interp(places, np.arange(len(edges)), edges), np.repeat(weights / counts, counts)


class _Scan:
    """The risk on weighted points, which is quick, and rough where the loss has a kink."""

    def __init__(
        self, points: Mapping[str, Floats], weights: Floats, loss: Loss, floor: LossFloor | None
    ) -> None:
        self.points, self.weights = points, weights / weights.sum()
        self.loss, self.floor = loss, floor

    def losses(self, estimate: float) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.loss(estimate, self.points) + np.zeros(len(self.weights)))

    def risk(self, estimate: float) -> float:
        with np.errstate(all="ignore"):
            total = float(self.losses(estimate) @ self.weights)
        return math.inf if math.isnan(total) else total

    def _grid(self) -> Floats:
        """Estimates to try: quantiles, the mode, and every order of magnitude of either sign."""
        found = [_SIZES, -_SIZES]
        for values in self.points.values():
            order = np.argsort(values)
            values, weights = values[order], self.weights[order]
            found.append(np.quantile(values, _LEVELS, weights=weights, method="inverted_cdf"))
            if len(self.points) == 1:
                found.append(values[[np.argmin(np.gradient(values) / weights)]])
        grid = np.unique(np.concatenate(found))
        return np.asarray(grid[np.append(True, np.diff(grid) > 1e-14 * abs(grid[1:]))])

    def _spread(self, estimate: float) -> float:
        risk = self.risk(estimate)
        return float(abs(self.losses(estimate) - risk) @ self.weights) or abs(risk) or 1

    def _add_narrow_minima(self, floor: LossFloor, risks: dict[float, float]) -> None:
        """Branch and bound: halve each interval of estimates that may hold a lower risk."""
        grid, best = sorted(risks), min(risks, key=risks.__getitem__)
        target = risks[best] - _SHALLOW * self._spread(best)
        waiting = [(grid[0], grid[-1])]
        for _ in range(_MOST_CELLS):
            if not waiting:
                return
            low, high = waiting.pop()
            with np.errstate(all="ignore"):
                bound = np.sum(floor(low, high, self.points) * self.weights)
            first, last = bisect_right(grid, low), bisect_left(grid, high)
            middle = grid[(first + last) // 2] if first < last else (low + high) / 2
            is_undefined = first >= last and risks[low] == risks[high] == math.inf
            if bound >= target or is_undefined or not low < middle < high:
                continue
            if middle not in risks:
                risks[middle] = self.risk(middle)
                if -math.inf < risks[middle] < risks[best]:
                    best, target = middle, risks[middle] - _SHALLOW * self._spread(middle)
            waiting += [(low, middle), (middle, high)]
        raise UndecidedError(
            "bounds on the loss cannot exclude a narrow minimum of the risk; write the loss so"
            " that it uses the estimate once"
        )

    def minima(self) -> list[_Minimum]:
        """The few lowest minima."""
        known = {estimate: self.risk(estimate) for estimate in self._grid().tolist()}
        least = min(known.values())
        if (
            math.isfinite(least)
            and self.floor
            and least not in (known[min(known)], known[max(known)])
        ):
            self._add_narrow_minima(self.floor, known)
        grid, risks = np.array(sorted(known.items())).T
        if not np.isfinite(risks.min()) or risks.min() in (risks[0], risks[-1]):
            raise UndecidedError(
                f"the risk has no least value among estimates up to {_LARGEST:g} in size"
            )
        spread = self._spread(grid[risks.argmin()])
        # Minima are distinct only if the risk rises between them by more than quadrature noise.
        valley = np.cumsum(risks > risks.min() + spread / 20)
        low = np.flatnonzero(risks <= risks.min() + spread / 40)
        lowest = [min(low[valley[low] == k], key=risks.__getitem__) for k in np.unique(valley[low])]
        if len(lowest) > _MOST_MINIMA:
            raise UndecidedError("too many estimates have nearly the least risk to tell them apart")
        return [self._refined(grid, risks, int(k), spread) for k in lowest]

    def _refined(self, grid: Floats, risks: Floats, k: int, spread: float) -> _Minimum:
        low, high = grid[risks > risks[k] + spread / 1e6], grid[k]
        low, high = low[low < high].max(initial=grid[0]), low[low > high].min(initial=grid[-1])
        found = optimize.minimize_scalar(
            lambda share: min(self.risk(low + share * (high - low)), 1e300),
            bounds=(0, 1),
            options={"xatol": 1e-12},
        )
        best = low + found.x * (high - low) if found.fun <= risks[k] else grid[k]
        width, ceiling = (high - low) * 1e-9, self.risk(best) + spread / 10
        while max(self.risk(best - width), self.risk(best + width)) < ceiling and width < _LARGEST:
            width *= 2
        return _Minimum(float(best), width, spread)


class _Bracket(NamedTuple):
    """The risk is higher on both sides of `centre`, so a minimum lies within `reach` of it."""

    centre: fmpq
    reach: fmpq
    risk: arb


def _dyadic_near(number: arb | float, step: arb | float) -> fmpq:
    """A short binary fraction within `step` of the number."""
    unit = fmpq(2) ** math.floor(float(arb(step).log()) / math.log(2))
    return (midpoint(arb(number)) / unit).floor() * unit


def _risks(risk: Risk, centre: fmpq, reach: fmpq) -> list[Estimate]:
    risks = [risk(centre + side * reach) for side in (-1, 0, 1)]
    if all(each.enclosure is INF for each in risks):
        raise UndefinedError("the risk is infinite: the loss outgrows the posterior's tails")
    for each in risks:
        if not each.exists:
            raise UndecidedError(f"a risk near the best estimate is {each}; {each.reason}")
    return risks


def _bracket(risk: Risk, start: float, width: float) -> _Bracket:
    """Successive parabolic interpolation, until the risks' errors hide the curvature."""
    found: _Bracket | None = None
    reach = _dyadic_near(width / 16, width / 64)
    centre = _dyadic_near(start, width / 2**20)
    for _ in range(_MOST_ROUNDS):
        try:
            risks = _risks(risk, centre, reach)
        except UndecidedError:
            if found:
                break
            raise
        with precision_of(*risks):
            left, middle, right = (each.ball for each in risks)
            rise = (left + right) / 2 - middle
            holds = left > middle < right
            if holds and not (found and found.reach < reach):
                found = _Bracket(centre, reach, middle + within(rise))
            if rise > 0:
                shift = ((left - right) / (4 * rise)).mid().max(arb(-4)).min(arb(4)) * reach
                finest = 3 * reach * (rise.rad() / rise).sqrt()
                closer = (arb(reach) ** 2 / width).max(finest).max(arb(reach) / 10**6)
                if holds and not closer < reach / 3:
                    break
                reach = _dyadic_near(closer, closer / 4) if holds else reach * 2
                centre = _dyadic_near(centre + shift, arb(reach) / 2**20)
            elif found and not found.reach > 8 * reach:
                break
            else:
                centre += reach * (int(left > right) - int(left < right))
                reach *= 4
    if found is None:
        raise UndecidedError("the risk is too flat, or known too roughly, to place its least value")
    return found


def _scanned(
    posterior: SmallPosterior, loss: Loss, floor: LossFloor | None
) -> tuple[_Scan, list[_Minimum]]:
    """A scan on the posterior's nodes, or on finer ones for a loss narrower than their gaps."""
    points, weights = _nodes(posterior)
    scan = _Scan(points, weights, loss, floor)
    if len(points) > 1:
        return scan, scan.minima()
    [(name, nodes)] = points.items()
    nodes, weights = _spread_out(nodes, weights)
    finer = _Scan({name: nodes}, weights, loss, floor)
    with suppress(UndecidedError):
        minima = scan.minima()
        if not any(_is_rough(scan, minimum, finer.risk(minimum.estimate)) for minimum in minima):
            return scan, minima
    return finer, finer.minima()


def _is_rough(scan: _Scan, minimum: _Minimum, risk: float) -> bool:
    return risk - scan.risk(minimum.estimate) > _ROUGH * minimum.spread


def least_risk(
    posterior: SmallPosterior, loss: Loss, risk: Risk, floor: LossFloor | None = None
) -> Row:
    """The best estimate and its risk. `loss` works on doubles, and `risk` is its accurate mean."""
    posterior.log_integral  # noqa: B018 - an improper posterior is refused here
    scan, minima = _scanned(posterior, loss, floor)
    found = [_bracket(cache(risk), minimum.estimate, minimum.width) for minimum in minima]
    if any(
        _is_rough(scan, minimum, float(each.risk))
        for minimum, each in zip(minima, found, strict=True)
    ):
        raise UndecidedError(
            "the loss changes too quickly between the posterior's nodes, as doubles hold them,"
            " for its least risk to be found"
        )
    best = min(found, key=lambda each: each.risk.mid())
    with precision_of(Estimate(best.risk)):
        for other in found:
            if (
                abs(other.centre - best.centre) > other.reach + best.reach
                and not other.risk > best.risk
            ):
                places = f"{float(arb(best.centre)):.6g} and {float(arb(other.centre)):.6g}"
                raise UndecidedError(
                    f"the estimates {places} have the same risk, as far as is known"
                )
        return {"estimate": Estimate(best.centre + within(best.reach)), "risk": Estimate(best.risk)}
