"""A fine grid over s = log(1/σ) that holds all of the posterior's mass, and of its moments."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.censored.conditionals import ConditionalFamily
from bayesref.posterior.multilevel.censored.regression import SCAN_STEP
from bayesref.posterior.multilevel.formulas import Floats, Indices

# A part of an integral that is smaller than the whole by this many nats is left out.
NEGLIGIBLE = 42.0
_MAX_NODES = 20_000


def local_modes(
    log_density: Callable[[Floats], Floats], low: float, high: float
) -> list[tuple[float, float]]:
    """The places and heights of the local maxima, highest first.

    The terms of a log density in s may be large, but none changes shape within a step of the scan.
    A prior that is not scaled can give two modes: one that trusts the prior, and one the data.
    """
    scan = np.arange(low, high + SCAN_STEP, SCAN_STEP)
    heights = np.pad(log_density(scan), 1, constant_values=-np.inf)
    tops = scan[(heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])]
    modes = []
    for top in tops:
        found = optimize.minimize_scalar(
            lambda offset, top=top: -log_density(np.array([top + offset]))[0],
            bounds=(-SCAN_STEP, SCAN_STEP),
            options={"xatol": 1e-8},
        )
        modes.append((float(top + found.x), -float(found.fun)))
    return sorted(modes, key=lambda mode: -mode[1])


@dataclass(frozen=True)
class TailTransform:
    """The map s = x − exp(knee − x): the identity near the modes, and fast along σ's long tail."""

    knee: float

    def s(self, x: Floats) -> Floats:
        return x - np.exp(self.knee - x)

    def x(self, s: Floats) -> Floats:
        return np.asarray(self.knee - np.log(special.wrightomega(self.knee - s)))

    def log_slope(self, x: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, self.knee - x))


@dataclass(frozen=True)
class ScaleGrid:
    """The trapezoid rule at x = start + step · index, with negligible nodes left out."""

    transform: TailTransform
    start: float
    step: float
    index: Indices
    # Below this s, the conditional of γ (or of β) has reached its limit to within rounding.
    floor: float
    tail_index: float

    @property
    def x(self) -> Floats:
        return self.start + self.step * self.index

    @property
    def s(self) -> Floats:
        return self.transform.s(self.x)

    @property
    def clamped(self) -> Floats:
        """The values of s at which to take the conditionals, which do not change past the floor."""
        return np.maximum(self.s, self.floor)

    @property
    def log_weights(self) -> Floats:
        """What multiplies the density at `clamped`. Past the floor, it falls as a power of σ."""
        beyond = self.tail_index * (self.s - self.clamped)
        return np.asarray(math.log(self.step) + self.transform.log_slope(self.x) + beyond)

    @property
    def coarse(self) -> Floats:
        """Factors that give the rule of twice the step, whose error bounds this one's."""
        return np.where(self.index % 2, 0.0, 2.0)

    def importance(self, log_mass: Floats) -> Floats:
        """Each node's share of the mass, plus its share of the highest moment that is needed."""
        tilted = log_mass - highest_power(self.tail_index) * self.s
        return np.asarray(special.softmax(log_mass) + special.softmax(tilted))


def highest_power(tail_index: float) -> int:
    """The highest power of σ, among those that means and variances need, that has a mean."""
    return max(power for power in (0, 1, 2, 4) if power < tail_index)


def scale_grid(family: ConditionalFamily, refinement: int = 1) -> ScaleGrid:
    """Step outward from the modes until what is left is negligible."""
    regression = family.regression
    power = highest_power(regression.tail_index)
    modes = local_modes(family.log_marginal, *regression.scale_range)
    best, top = modes[0]
    places = [s for s, height in modes if height + power * max(best - s, 0) > top - 2 * NEGLIGIBLE]
    transform = TailTransform(min(places) - 3)
    step = min(0.18 * min(_width(family, s) for s in places), 0.04) / refinement
    start = float(transform.x(np.array(best)))

    def grid(index: Indices) -> ScaleGrid:
        return ScaleGrid(transform, start, step, index, regression.floor, regression.tail_index)

    def log_mass(index: Indices) -> Floats:
        return family.log_marginal(grid(index).clamped) + grid(index).log_weights

    centres = np.rint((transform.x(np.array(places)) - start) / step).astype(np.intp)
    index, masses = np.empty(0, np.intp), np.empty(0)
    while len(new := np.setdiff1d(centres[:, None] + np.arange(-24, 25), index)):
        index, masses = np.append(index, new), np.append(masses, log_mass(new))
        if len(index) > _MAX_NODES:
            raise UndecidedError("σ is spread too widely to integrate; narrow its prior")
        centres = index[grid(index).importance(masses) > math.exp(-NEGLIGIBLE)]
    return grid(np.sort(centres))


def _width(family: ConditionalFamily, s: float) -> float:
    """The sd of a Gaussian with the curvature at the mode `s`."""
    regression = family.regression
    step = 0.5 / math.sqrt(regression.prior_weight(np.array([s]))[0] + len(regression.response))
    left, middle, right = family.log_marginal(s + step * np.array([-1.0, 0.0, 1.0]))
    return step / math.sqrt(max(2 * middle - left - right, step**2))
