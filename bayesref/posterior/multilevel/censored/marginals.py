"""Each parameter's marginal distribution, with the errors of its probabilities and quantiles."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from bayesref.posterior.estimates import UNSETTLED, Estimate, estimated
from bayesref.posterior.multilevel.censored.passes import MarginalPass, MomentPass
from bayesref.posterior.multilevel.formulas import Floats

_BATCH_ENTRIES = 2**21
# The sparse grid may misjudge where its error lies, so this share of it counts at every point.
_SPILL = 0.03


class ParameterMarginal(ABC):
    """The posterior distribution of one parameter."""

    @abstractmethod
    def cdf(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """P(parameter ≤ x) for each x, and estimates of the absolute errors."""

    @abstractmethod
    def near(self, level: float) -> float:
        """A guess at the quantile, with no error; NaN if there is none."""

    @abstractmethod
    def quantile(self, level: float) -> Estimate:
        """The value below which lies the probability `level`."""


class _Integrated(ParameterMarginal):
    """A marginal from a pass. Quantiles are sought in a coordinate y that tames long tails."""

    _entries_per_point: int
    _reach: tuple[float, float]

    @abstractmethod
    def _from_y(self, y: float) -> float: ...

    @abstractmethod
    def _probability(self, x: float) -> float:
        """The cdf, quickly and without its error."""

    @abstractmethod
    def _with_errors(self, x: Floats) -> tuple[Floats, Floats]: ...

    def cdf(self, x: ArrayLike) -> tuple[Floats, Floats]:
        points = np.asarray(x, dtype=float)
        batches = np.array_split(
            points.ravel(), 1 + points.size * self._entries_per_point // _BATCH_ENTRIES
        )
        values, errors = map(np.concatenate, zip(*map(self._with_errors, batches), strict=True))
        return np.clip(values, 0, 1).reshape(points.shape), errors.reshape(points.shape)

    def _at_y(self, y: float) -> float:
        return self._probability(self._from_y(y))

    def _root(self, level: float) -> float:
        for low, high in ((-4.0, 4.0), self._reach):
            if self._at_y(low) < level < self._at_y(high):
                return optimize.brentq(
                    lambda y: self._at_y(y) - level, low, high, xtol=1e-15, maxiter=500
                )
        return math.nan

    def near(self, level: float) -> float:
        return self._from_y(self._root(level))

    def quantile(self, level: float) -> Estimate:
        if math.isnan(y := self._root(level)):
            return UNSETTLED
        x, step = self._from_y(y), 1e-3
        error = float(self.cdf(x)[1])
        rise = self._at_y(y + step) - self._at_y(y - step)
        if not (rise > 0 and error < min(level, 1 - level) / 4):
            return UNSETTLED
        # The density may fall by half across so wide an error as is let through above.
        slope = (self._from_y(y + step) - self._from_y(y - step)) / rise
        widening = 1 + 4 * error / min(level, 1 - level)
        return estimated(x, error * slope * widening + 4 * math.ulp(x))


def _rounding_error(probabilities: Floats, rounding: float) -> Floats:
    """The effect of a shift by `rounding` sds, and of summing numbers as large as 1."""
    tails = np.clip(np.minimum(probabilities, 1 - probabilities), 0, 1)
    return np.asarray(rounding * np.sqrt(tails) + 2e-14)


class CoefficientMarginal(_Integrated):
    """A mixture over the scales, each part a Chebyshev series in the first coordinate."""

    def __init__(self, integration: MarginalPass) -> None:
        approximation, j = integration.approximation, integration.coefficient
        self._grid, self._expansion = integration.grid, integration.sparse.expansion()
        self._origin, self._sd = integration.frames.origin[:, j], integration.frames.axes[:, j, 0]
        self._per_unit = np.exp(-approximation.log_unit)
        self._coarse, self._rounding = approximation.grid.coarse, approximation.rounding
        self._first = self._expansion.first * np.exp(approximation.log_shares)[:, None]
        self._cumulative = self._grid.antiderivative(self._expansion.second)
        self._whole = np.outer(self._first.sum(0), self._cumulative.sum(0))[..., None]
        self.total = estimated(
            float(self._expansion.apply(self._whole)), float(self._expansion.error(self._whole))
        )
        shares = self._first @ self._expansion.coefficients[..., 0] / self.total.value
        self._series = shares @ self._cumulative.T
        densities = self._expansion.second @ shares.T
        # The series' last terms, and whatever lies beyond the ends of the grid.
        lost = self._grid.remainder(densities) + np.abs(densities[[0, -1]]).sum(0)
        self.unresolved = float(lost.sum()) + self._expansion.unseen
        unit = 1 / self._per_unit[approximation.centre]
        self._centre = float(self._origin[approximation.centre] * unit)
        self._scale = float(self._sd[approximation.centre] * unit)
        self._entries_per_point, self._reach = self._series.size, (-400.0, 400.0)

    def _from_y(self, y: float) -> float:
        return self._centre + self._scale * math.sinh(y)

    def _polynomials(self, x: Floats) -> Floats:
        finite = np.clip(x, -1e200, 1e200)[:, None]
        return self._grid.polynomials((finite * self._per_unit - self._origin) / self._sd)

    def _probability(self, x: float) -> float:
        return float(np.vdot(self._polynomials(np.array([x])), self._series))

    def _with_errors(self, x: Floats) -> tuple[Floats, Floats]:
        polynomials = self._polynomials(x)
        parts = np.einsum("xsn,sn->xs", polynomials, self._series)
        values = parts.sum(1)
        coarse = (parts - np.outer(values, self._series.sum(1))) @ self._coarse
        below = (self._first.T @ (polynomials @ self._cumulative)).transpose(1, 2, 0)
        ratio = (below - self._whole * values)[:, :, None] / self.total.value
        errors = np.abs(self._expansion.error(ratio)) + np.abs(coarse) + self.unresolved
        errors += _SPILL * abs(self.total.error / self.total.value)
        return values, errors + _rounding_error(values, self._rounding)


class ScaleMarginal(_Integrated):
    """The sinc interpolant of the masses on the grid of scales, integrated."""

    def __init__(self, integration: MomentPass) -> None:
        approximation = integration.approximation
        self._grid, self._rounding = approximation.grid, approximation.rounding
        self._expansion = integration.sparse.expansion()
        first = self._expansion.first * np.exp(approximation.log_shares)[:, None]
        self._first = first / (first @ self._expansion.coefficients[:, 0, 0]).sum()
        self._masses = self._first @ self._expansion.coefficients[:, 0, 0]
        self._power = approximation.regression.power
        self._log_centre = -self._power * float(self._grid.s[approximation.centre])
        self._width = 10 * self._grid.step
        self._reach = (-400 / self._width, 400 / self._width)
        self._entries_per_point = len(self._masses)

    def _from_y(self, y: float) -> float:
        return math.exp(self._log_centre + self._width * y)

    def _steps(self, values: Floats, stride: int = 1) -> Floats:
        """The share of each node's mass that lies below each value."""
        x = self._grid.transform.x(-np.log(np.clip(values, 1e-300, 1e300)) / self._power)
        # Past the last nodes, the interpolant would only ripple.
        x = np.clip(x, self._grid.x[0], self._grid.x[-1])
        distances = (self._grid.x - x[:, None]) / (stride * self._grid.step)
        return np.asarray(0.5 + special.sici(np.pi * distances)[0] / np.pi)

    def _probability(self, x: float) -> float:
        return float(self._steps(np.array([x]))[0] @ self._masses)

    def _with_errors(self, x: Floats) -> tuple[Floats, Floats]:
        steps = self._steps(x)
        values = steps @ self._masses
        coarse = (self._steps(x, 2) - values[:, None]) @ (self._masses * self._grid.coarse)
        ratio = np.zeros((*self._expansion.coefficients.shape, len(x)))
        ratio[:, 0, 0] = self._first.T @ (steps - values[:, None]).T
        errors = self._expansion.error(ratio) + np.abs(coarse) + self._expansion.unseen
        return values, errors + _rounding_error(values, self._rounding)
