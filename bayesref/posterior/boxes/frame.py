"""Coordinates u in which the posterior is roughly isotropic, and falls at least exponentially."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Final

import numpy as np
from flint import arb, fmpq

from bayesref.integration.problem import Problem, constrained, is_whole_line
from bayesref.numerics.transforms import Transform
from bayesref.posterior.boxes.interpolant import Interpolant
from bayesref.symbolic.algebra import (
    ZERO_TERM,
    Array,
    Term,
    factors,
    linear,
    log,
    substitute,
    variable,
    walk,
)
from bayesref.symbolic.asymptotes import derivative
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import BALLS, DOUBLES, Field

AXES: Final = [variable(f"u{k}") for k in range(3)]
SDS_PER_UNIT: Final = 4
CELLS_AT_ONCE: Final = 2**16
"""Points times rows in one array, so that it stays in the processor's cache."""

_STRONG: Final = 0.8
_BISECTIONS: Final = 60


def as_exact(x: float) -> fmpq:
    return fmpq(*float(x).as_integer_ratio())


class Coordinates:
    """The parameters as formulas of u."""

    def __init__(self, problem: Problem, points: Sequence[Term], log_jacobian: Term) -> None:
        self.problem = problem
        self.size = len(points)
        self.points = list(points)
        self.log_jacobian = log_jacobian
        self.log_density = self.along(problem.subdomains[0].log_density)
        self.log_weight = self.log_density + log_jacobian
        """The log density of u."""

    @staticmethod
    def identity(problem: Problem) -> "Coordinates":
        return Coordinates(problem, AXES[: len(problem.variables)], ZERO_TERM)

    def along(self, term: Term) -> Term:
        return substitute(term, dict(zip(self.problem.variables, self.points, strict=True)))

    def axes_of(self, term: Term) -> list[int]:
        """Those on which a formula of u depends."""
        nodes = set(walk(term))
        return [k for k, u in enumerate(AXES[: self.size]) if u in nodes]

    def _evaluation(self, terms: Sequence[Term], lines: Sequence[Array], field: Field) -> Points:
        """At the values of each u in `lines`, whose last axis is for the rows."""
        return Points(field, dict(zip(AXES, lines, strict=False)))

    def _rows(self, terms: Sequence[Term]) -> int:
        """How many are evaluated at each place."""
        return max(self.problem.rows, 1)

    def at(self, terms: Sequence[Term], places: Array, field: Field = DOUBLES) -> Array:
        """Terms by places, for `places` with a row each."""
        step = max(CELLS_AT_ONCE // self._rows(terms), 1)
        parts = []
        for start in range(0, max(len(places), 1), step):
            some = places[start : start + step]
            points = self._evaluation(terms, np.hsplit(some, self.size), field)
            parts.append([np.broadcast_to(points(term), (len(some), 1))[:, 0] for term in terms])
        return np.concatenate(parts, axis=1)

    def on_grid(self, terms: Sequence[Term], lines: Sequence[Array], field: Field) -> list[Array]:
        """Terms on a product of lines. What depends on few axes is computed few times."""
        shape = tuple(map(len, lines))
        if np.prod(shape) * self._rows(terms) > 32 * CELLS_AT_ONCE:
            return [values.reshape(shape) for values in self.at(terms, grid(lines), field)]
        spread = np.meshgrid(*lines, indexing="ij", sparse=True)
        points = self._evaluation(terms, [line[..., None] for line in spread], field)
        return [np.broadcast_to(points(term)[..., 0], shape) for term in terms]


def grid(lines: Sequence[Array]) -> Array:
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(lines))


def unbounded(problem: Problem, origin: Sequence[fmpq]) -> Coordinates:
    """Each parameter less its origin, or its log or log odds if its support has ends."""
    pairs = [
        (u + start, 0) if is_whole_line(support) else constrained(support, u)
        for support, u, start in zip(problem.subdomains[0].supports, AXES, origin, strict=False)
    ]
    return Coordinates(problem, [x for x, _ in pairs], linear((term, 1) for _, term in pairs))


def kinks(term: Term) -> list[Term]:
    """Each r of an |r| in the term, which is held as the root of r²."""
    roots = (base for each in walk(term) for base, power in factors(each) if power.q > 1)
    squares = (factor for base in roots if base.op == "product" for factor in factors(base))
    return list(dict.fromkeys(r for r, _ in squares if r.varies and not r.positive))


def straight_kinks(problem: Problem) -> set[int]:
    """The parameters in which the density has kinks; none, unless each kink is linear in one."""
    found: set[int] = set()
    for r in kinks(problem.subdomains[0].log_density):
        slopes = {k: derivative(r, x) for k, x in enumerate(problem.variables) if x in walk(r)}
        if len(slopes) > 1 or any(slope is None or slope.varies for slope in slopes.values()):
            return set()
        found |= slopes.keys()
    return found


def strong_correlations(covariance: Array) -> Array:
    """The covariance without weak correlations. A shear is worth its cost only for strong ones."""
    sds = np.sqrt(np.diag(covariance))
    precision = np.linalg.pinv(correlation := covariance / np.outer(sds, sds))
    partial = precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    linked = (np.maximum(abs(correlation), abs(partial)) > _STRONG).astype(int)
    return np.where(linked @ linked > 0, covariance, 0)


class Frame(Coordinates):
    """The unbounded coordinates are centre + matrix·u, with sinh u on the whole line.

    The matrix is triangular, so that the `leading` parameter depends on its own axis alone.
    """

    def __init__(
        self,
        problem: Problem,
        origin: Sequence[fmpq],
        centre: Array,
        covariance: Array,
        leading: int = 0,
    ) -> None:
        self.origin = origin
        self.supports = problem.subdomains[0].supports
        self.whole = np.array([is_whole_line(support) for support in self.supports])
        self.centre = centre
        self.order = [leading, *(k for k in range(len(centre)) if k != leading)]
        ordered = np.ix_(self.order, self.order)
        self.matrix = np.zeros_like(covariance)
        self.matrix[ordered] = SDS_PER_UNIT * np.linalg.cholesky(covariance[ordered])
        self.units = np.where(self.whole, 1, 1 / np.diag(self.matrix))
        """How far along each axis the parameter's size changes by a factor of e, far out."""
        self.offsets = list(map(self._offset, range(len(centre))))
        """Of the unbounded coordinates from their centre."""
        pairs = [self._parameter(k) for k in range(len(centre))]
        super().__init__(problem, [x for x, _ in pairs], linear((term, 1) for _, term in pairs))

    def _offset(self, k: int) -> Term:
        support = self.supports[k]
        moves = [
            (constrained(support, u)[0] if self.whole[k] and self.whole[j] else u, as_exact(entry))
            for j, (u, entry) in enumerate(zip(AXES, self.matrix[k], strict=False))
        ]
        return linear(moves)

    def _parameter(self, k: int) -> tuple[Term, Term]:
        support = self.supports[k]
        y = self.offsets[k] + (self.origin[k] + as_exact(self.centre[k]))
        x, log_jacobian = (
            (y, constrained(support, AXES[k])[1]) if self.whole[k] else constrained(support, y)
        )
        return x, log_jacobian + log(as_exact(self.matrix[k, k]))

    def cost_within(self, corners: Array) -> float:
        """About how many simple rows one evaluation in Arb is worth, in a box."""
        return self.problem.cost

    def unbounded_at(self, u: Array) -> Array:
        bent = np.where(np.outer(self.whole, self.whole), np.sinh(np.where(self.whole, u, 0)), u)
        return np.asarray(self.centre + (self.matrix * bent).sum(axis=1))

    def inverse(self, y: Array) -> Array:
        """The u of a point in the unbounded coordinates."""
        u = np.zeros(self.size)
        for k in self.order:
            rest = (y[k] - self.unbounded_at(u)[k]) / self.matrix[k, k]
            u[k] = np.arcsinh(rest) if self.whole[k] else rest
        return u

    def zeros_of(self, term: Term, axis: int) -> Array:
        """For each row of the term, a u on this axis at which it changes sign, or else NaN."""

        def signs(u: Array) -> Array:
            place = {AXES[k]: np.atleast_2d(u if k == axis else 0.0) for k in range(self.size)}
            return np.asarray(np.sign(Points(DOUBLES, place)(term)[0]))

        line = np.linspace(-100, 100, 64)
        lower = np.full(len(before := signs(line[0])), np.nan)
        for start, end in pairwise(line):
            after = signs(end)
            lower[np.isnan(lower) & (abs(after - before) > 0)] = start
            before = after
        at_lower, width = signs(lower), line[1] - line[0]
        for _ in range(_BISECTIONS):
            width /= 2
            lower = np.where(signs(lower + width) == at_lower, lower + width, lower)
        return lower

    def zeros_by_axis(self, terms: Sequence[Term]) -> dict[int, Array]:
        """The sorted zeros of all rows of those terms that depend on one axis alone."""
        found: dict[int, Array] = {}
        for term in terms:
            if len(axes := self.axes_of(term)) == 1:
                zeros = self.zeros_of(term, axes[0])
                found[axes[0]] = np.union1d(found.get(axes[0], []), zeros[np.isfinite(zeros)])
        return found

    @cached_property
    def breaks(self) -> dict[int, Array]:
        """Where the density has kinks on each axis, if they all lie at right angles to one."""
        if not straight_kinks(self.problem):
            return {}
        return self.zeros_by_axis(kinks(self.log_density))

    def leading_place(self, x: fmpq) -> arb:
        """The u at which the leading parameter has a value inside its support."""
        k = self.order[0]
        y = arb(x - self.origin[k]) if self.whole[k] else Transform(*self.supports[k]).inverse(x)
        scaled = (y - float(self.centre[k])) / float(self.matrix[k, k])
        return scaled.asinh() if self.whole[k] else scaled

    def leading_value(self, u: arb) -> arb:
        k = self.order[0]
        value: arb = Points(BALLS, {AXES[k]: BALLS.array([u])})(self.points[k]).item()
        return value


def row_sums(problem: Problem) -> list[Term]:
    return [t for t in walk(problem.subdomains[0].log_density) if t.op == "total" and t.varies]


class InterpolatedFrame(Frame):
    """At points it takes the `row_sums` from an interpolant. Bounds still use the rows."""

    interpolant: Interpolant
    _COST: Final = 20

    @cached_property
    def _sums(self) -> list[Term]:
        return list(map(self.along, row_sums(self.problem)))

    def _rows(self, terms: Sequence[Term]) -> int:
        has_others = any(t.op == "total" and t.varies and t not in self._sums for t in walk(*terms))
        return super()._rows(terms) if has_others else self._COST

    def _evaluation(self, terms: Sequence[Term], lines: Sequence[Array], field: Field) -> Points:
        plain = super()._evaluation(terms, lines, field)
        if set(self._sums).isdisjoint(walk(*terms)):
            return plain
        offsets = np.concatenate(np.broadcast_arrays(*map(plain, self.offsets)), axis=-1)
        sums = self.interpolant(offsets.reshape(-1, self.size), field)
        known = zip(self._sums, sums.reshape(len(sums), *offsets.shape[:-1], 1), strict=True)
        return Points(field, dict(zip(AXES, lines, strict=False)) | dict(known))

    def cost_within(self, corners: Array) -> float:
        places = grid([np.linspace(low, high, 7) for low, high in corners.T])
        holds = self.interpolant.holds_at(self.at(self.offsets, places).T)
        return float(self._COST + (1 - holds.mean()) * self.problem.cost)
