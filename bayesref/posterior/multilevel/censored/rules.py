"""Rules in one dimension, of growing size, each fitted to a weight."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebint
from scipy import fft, linalg

from bayesref.posterior.multilevel.formulas import LOG_TWO_PI, Floats

LogWeight = Callable[[Floats], Floats]

_SIZES = (1, 3, 5, 7, 9, 12, 16, 21, 28, 37, 49, 65, 86, 114, 151)
# A rule with fewer nodes cannot even integrate the warp's own slope.
_FEWEST_WARPED = 12


@dataclass(frozen=True)
class Warp:
    """The coordinate t = u + Σ asinh((u − edge)/width), in which each sharp edge is a slope.

    Polynomials in u would put no node on an edge, and would agree with each other all the same.
    """

    # Each edge with its width.
    edges: tuple[tuple[float, float], ...] = ()

    def t(self, u: Floats) -> Floats:
        return sum((np.arcsinh((u - edge) / width) for edge, width in self.edges), u)

    def u(self, t: Floats) -> Floats:
        if not self.edges:
            return t
        # No asinh of a double passes 710.
        low, step = t - 710 * len(self.edges), 710.0 * len(self.edges)
        while step > 1e-17:
            low, step = np.where(self.t(low + step) <= t, low + step, low), step / 2
        return low

    def slope(self, u: Floats) -> Floats:
        """du/dt."""
        rates = (1 / np.hypot(u - edge, width) for edge, width in self.edges)
        return 1 / sum(rates, np.ones_like(u))


@dataclass(frozen=True)
class ChebyshevGrid:
    """Points of an interval at which a density, smooth in t, can be interpolated and integrated."""

    low: float
    high: float
    size: int
    warp: Warp

    @cached_property
    def _middle_and_radius(self) -> tuple[float, float]:
        first, last = self.warp.t(np.array([self.low, self.high]))
        return (last + first) / 2, (last - first) / 2

    @cached_property
    def t(self) -> Floats:
        middle, radius = self._middle_and_radius
        return middle + radius * np.cos(np.pi * (np.arange(self.size) + 0.5) / self.size)

    @cached_property
    def points(self) -> Floats:
        return self.warp.u(self.t)

    @cached_property
    def weights_in_t(self) -> Floats:
        """Fejér's first rule."""
        integrals = np.zeros(self.size)
        integrals[::2] = 2 / (1 - np.arange(0, self.size, 2) ** 2)
        return np.asarray(fft.dct(integrals, type=3) * self._middle_and_radius[1] / self.size)

    @cached_property
    def weights(self) -> Floats:
        return self.weights_in_t * self.warp.slope(self.points)

    def _coefficients(self, densities: Floats) -> Floats:
        """The Chebyshev series of densities whose first axis runs over the points, on [−1, 1]."""
        values = (densities.T * self.warp.slope(self.points)).T * self._middle_and_radius[1]
        series = np.asarray(fft.dct(values, type=2, axis=0)) / self.size
        series[0] /= 2
        return series

    def remainder(self, densities: Floats) -> Floats:
        """An estimate of the error in any integral of the series, from its last terms."""
        last = np.abs(self._coefficients(densities)[-self.size // 8 :])
        return np.asarray(2 * last.sum(0) / self.size)

    def antiderivative(self, densities: Floats) -> Floats:
        """The series of the integral from `low`, for each column of `densities`."""
        return np.asarray(chebint(self._coefficients(densities), lbnd=-1))

    def polynomials(self, points: Floats) -> Floats:
        """An antiderivative's polynomials, along a new last axis; constant past the ends."""
        middle, radius = self._middle_and_radius
        unit = np.clip((self.warp.t(points.clip(self.low, self.high)) - middle) / radius, -1, 1)
        return np.asarray(np.cos(np.arccos(unit)[..., None] * np.arange(self.size + 1)))


class GaussRules:
    """Gauss's rules for a weight, given by the recurrence of its orthonormal polynomials in t."""

    def __init__(self, log_weight: LogWeight, centres: Floats, spans: Floats, warp: Warp) -> None:
        self._log_weight, self._centres, self._spans, self._warp = log_weight, centres, spans, warp
        fewest = _FEWEST_WARPED if warp.edges else 1
        self.sizes = [size for size in _SIZES if fewest <= size <= len(centres)]
        self._rules: dict[int, tuple[Floats, Floats]] = {}

    @classmethod
    @cache
    def hermite(cls) -> "GaussRules":
        """The rules for a standard normal weight."""
        spans = np.sqrt(np.arange(1.0, _SIZES[-1] + 1))
        return cls(lambda u: -(u**2 + LOG_TWO_PI) / 2, np.zeros(_SIZES[-1]), spans, Warp())

    @classmethod
    def fitted(cls, log_weight: LogWeight, grid: ChebyshevGrid, logs: Floats) -> "GaussRules":
        """The rules for a weight whose logs on `grid` are `logs`, by Lanczos's iteration."""
        masses = np.exp(logs) * grid.weights_in_t
        vectors = np.sqrt(masses / masses.sum())[None]
        centres, spans = [], []
        for _ in range(min(_SIZES[-1], grid.size // 3)):
            following = grid.t * vectors[-1]
            centres.append(following @ vectors[-1])
            for _ in range(2):
                following -= vectors @ following @ vectors
            spans.append(np.linalg.norm(following))
            vectors = np.vstack([vectors, following / spans[-1]])
        log_total = math.log(masses.sum())
        recurrence = np.array(centres), np.array(spans)
        return cls(lambda u: log_weight(u) - log_total, *recurrence, grid.warp)

    @cached_property
    def _nodes(self) -> list[Floats]:
        diagonals = ((self._centres[:size], self._spans[: size - 1]) for size in self.sizes)
        return [linalg.eigvalsh_tridiagonal(*pair).astype(float) for pair in diagonals]

    @cached_property
    def extents(self) -> Floats:
        """The least and the greatest node at each level."""
        return self._warp.u(np.array([nodes[[0, -1]] for nodes in self._nodes]))

    def __getitem__(self, level: int) -> tuple[Floats, Floats]:
        """Nodes, and the logs of factors such that ∫f ≈ Σ factor · f(node)."""
        if level not in self._rules:
            size, nodes = self.sizes[level], self._nodes[level]
            # Christoffel's sum gives small weights to full accuracy; eigenvectors would not.
            before, now, squares = np.zeros(size), np.ones(size), np.ones(size)
            for j in range(size - 1):
                following = (nodes - self._centres[j]) * now - self._spans[j - 1] * before
                before, now = now, following / self._spans[j]
                squares += now**2
            u = self._warp.u(nodes)
            self._rules[level] = u, np.log(self._warp.slope(u) / squares) - self._log_weight(u)
        return self._rules[level]


class LejaInterpolation:
    """Interpolation onto a fine grid from more and more of its points, and at last from all.

    The functions are `weights` times polynomials in `points`. Each new point is the one where the
    next such function is largest, which keeps the scheme stable. `measure` sums over the grid.
    """

    def __init__(self, points: Floats, weights: Floats, measure: Floats) -> None:
        columns, chosen = [], []
        column = weights
        while (largest := np.abs(column).max()) > 0:
            chosen.append(int(np.abs(column).argmax()))
            columns.append(column / largest)
            column = columns[-1] * (points - points[chosen[-1]])
        self.chosen = np.array(chosen)
        self.basis = np.transpose(columns)
        self.integrals, self.norms = measure @ self.basis, measure @ np.abs(self.basis)
        self.to_coefficients = linalg.solve_triangular(
            self.basis[self.chosen], np.eye(len(chosen)), lower=True
        )
        larger = (round(_SIZES[-1] * 1.5**power) for power in range(1, 20))
        self.sizes = [size for size in (*_SIZES, *larger) if size < len(chosen)] + [len(chosen)]
        taken = (points[self.chosen[:size]] for size in self.sizes)
        self.extents = np.array([(part.min(), part.max()) for part in taken])

    def level_that_spans(self, point: float) -> int:
        """The first level with chosen points on both sides of `point`, or else the top."""
        spans = (self.extents[:-1, 0] <= point) & (point <= self.extents[:-1, 1])
        return int(np.argmax(np.append(spans, True)))

    def added(self, level: int) -> slice:
        """Which of the chosen points, and of the basis, this level adds."""
        return slice(self.sizes[level - 1] if level else 0, self.sizes[level])
