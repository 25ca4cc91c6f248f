"""Finding the least risk under any loss: a scan in doubles, and then a bracket from true risks."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, Final, NamedTuple

import numpy as np
from flint import arb, fmpq
from scipy import optimize

from bayesref.errors import UndecidedError, UndefinedError
from bayesref.numerics.exact import INF
from bayesref.numerics.working import midpoint, within
from bayesref.posterior.criticism.replicas import Floats, Values
from bayesref.posterior.figures import Figure
from bayesref.posterior.findings import Row, precision_of
from bayesref.posterior.result import Posterior

Loss = Callable[[float, Values], Any]
Risk = Callable[[fmpq], Figure]

_MOST_POINTS: Final = 20_000
_MOST_DIPS: Final = 4
_MOST_ROUNDS: Final = 25
_LEVELS: Final = np.linspace(0.002, 0.998, 250)
_SIZES: Final = np.geomspace(1e-30, 1e30, 181)


class _Scan:
    """The risk on the posterior's nodes, which is quick, and rough where the loss has a kink."""

    def __init__(self, posterior: Posterior, loss: Loss) -> None:
        points, weights = posterior.weighted_points()
        kept = np.flatnonzero(weights > 1e-25)
        if len(kept) > _MOST_POINTS:
            shares = weights / weights.sum()
            drawn = np.random.default_rng(0).choice(len(weights), _MOST_POINTS, p=shares)
            kept, weights = drawn, np.ones(len(weights))
        self.points = {name: values[kept] for name, values in points.items()}
        self.weights = weights[kept] / weights[kept].sum()
        self.loss = loss

    def losses(self, estimate: float) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.loss(estimate, self.points) + np.zeros(len(self.weights)))

    def risk(self, estimate: float) -> float:
        with np.errstate(all="ignore"):
            total = float(self.losses(estimate) @ self.weights)
        return math.inf if math.isnan(total) else total

    def dips(self) -> list[tuple[float, float]]:
        """The few lowest minima, each with the distance over which the risk starts to rise."""
        # An estimate may be of any function of the parameters, so all sizes are tried as well.
        quantiles = [
            np.quantile(values, _LEVELS, weights=self.weights, method="inverted_cdf")
            for values in self.points.values()
        ]
        grid = np.unique(np.concatenate([*quantiles, _SIZES, -_SIZES]))
        grid = grid[np.append(True, np.diff(grid) > 1e-12 * abs(grid[1:]))]
        risks = np.array([self.risk(estimate) for estimate in grid])
        if not np.isfinite(risks.min()) or risks.min() in (risks[0], risks[-1]):
            raise UndecidedError("the risk has no least value among estimates up to 1e30 in size")
        spread = float(abs(self.losses(grid[risks.argmin()]) - risks.min()) @ self.weights)
        spread = spread or abs(risks.min()) or 1
        # Dips are told apart by a real rise between them, and not by the ripple of the nodes.
        valley = np.cumsum(risks > risks.min() + spread / 20)
        low = np.flatnonzero(risks <= risks.min() + spread / 40)
        lowest = [min(low[valley[low] == k], key=risks.__getitem__) for k in np.unique(valley[low])]
        if len(lowest) > _MOST_DIPS:
            raise UndecidedError("too many estimates have nearly the least risk to tell them apart")
        return [self._refined(grid, risks, int(k), spread) for k in lowest]

    def _refined(self, grid: Floats, risks: Floats, k: int, spread: float) -> tuple[float, float]:
        low, high = grid[risks > risks[k] + spread / 1e6], grid[k]
        low, high = low[low < high].max(initial=grid[0]), low[low > high].min(initial=grid[-1])
        found = optimize.minimize_scalar(
            lambda share: min(self.risk(low + share * (high - low)), 1e300),
            bounds=(0, 1),
            options={"xatol": 1e-12},
        )
        best = low + found.x * (high - low) if found.fun <= risks[k] else grid[k]
        width, ceiling = (high - low) * 1e-9, self.risk(best) + spread / 10
        while max(self.risk(best - width), self.risk(best + width)) < ceiling and width < 1e30:
            width *= 2
        return float(best), width


class _Bracket(NamedTuple):
    """The risk is higher on both sides of `centre`, so a minimum lies within `reach` of it."""

    centre: fmpq
    reach: fmpq
    risk: arb


def _on_grid(number: arb | float, step: arb | float) -> fmpq:
    """A short binary fraction within `step` of the number."""
    unit = fmpq(2) ** math.floor(float(arb(step).log()) / math.log(2))
    return (midpoint(arb(number)) / unit).floor() * unit


def _risks(risk: Risk, centre: fmpq, reach: fmpq) -> list[Figure]:
    figures = [risk(centre + side * reach) for side in (-1, 0, 1)]
    if all(figure.enclosure is INF for figure in figures):
        raise UndefinedError("the risk is infinite: the loss outgrows the posterior's tails")
    for figure in figures:
        if not figure.exists:
            raise UndecidedError(f"a risk near the best estimate is {figure}; {figure.reason}")
    return figures


def _bracket(risk: Risk, start: float, width: float) -> _Bracket:
    """Parabolas through ever closer risks, until their errors hide the curvature."""
    found: _Bracket | None = None
    reach = _on_grid(width / 16, width / 64)
    centre = _on_grid(start, width / 2**20)
    for _ in range(_MOST_ROUNDS):
        try:
            figures = _risks(risk, centre, reach)
        except UndecidedError:
            if found:
                break
            raise
        with precision_of(*figures):
            left, middle, right = (figure.ball for figure in figures)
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
                reach = _on_grid(closer, closer / 4) if holds else reach * 2
                centre = _on_grid(centre + shift, arb(reach) / 2**20)
            elif found and not found.reach > 8 * reach:
                break
            else:
                centre += reach * (int(left > right) - int(left < right))
                reach *= 4
    if found is None:
        raise UndecidedError("the risk is too flat, or known too roughly, to place its least value")
    return found


def least_risk(posterior: Posterior, loss: Loss, risk: Risk) -> Row:
    """`loss` works on arrays of doubles, and `risk` is its mean as well as that can be had."""
    posterior.log_integral  # noqa: B018 - an improper posterior is refused here
    found = [_bracket(cache(risk), *dip) for dip in _Scan(posterior, loss).dips()]
    best = min(found, key=lambda each: each.risk.mid())
    with precision_of(Figure(best.risk)):
        for other in found:
            if (
                abs(other.centre - best.centre) > other.reach + best.reach
                and not other.risk > best.risk
            ):
                places = f"{float(arb(best.centre)):.6g} and {float(arb(other.centre)):.6g}"
                raise UndecidedError(
                    f"the estimates {places} have the same risk, as far as is known"
                )
        return {"estimate": Figure(best.centre + within(best.reach)), "risk": Figure(best.risk)}
