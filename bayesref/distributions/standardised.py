"""A density of z = (x − location)/scale, integrated with proofs by the one-parameter engine.

Members of a family that differ only in location and scale have one such density, and so share its
panels. What is added to the engine here is relative accuracy in the far tails, and exact answers.
"""

import copy
from bisect import bisect_left
from functools import lru_cache
from itertools import pairwise
from typing import Final

from flint import arb

from bayesref.distributions.rewriting import factored, slope_of, without_abs, without_cancellation
from bayesref.errors import UndecidedError
from bayesref.integration.certified import CertifiedEngine
from bayesref.integration.certified.engine import Run
from bayesref.integration.certified.integrals import (
    _BoundedIntegrand,
    _exp_above,
    integrals,
    mass_within,
)
from bayesref.integration.certified.row_sums import T
from bayesref.integration.certified.segments import Segment
from bayesref.integration.problem import Problem, Subdomain
from bayesref.numerics import quadrature
from bayesref.numerics.exact import ZERO, Exact, Extended, Infinity
from bayesref.numerics.working import Imprecise, Real, extra_bits, midpoint, work
from bayesref.symbolic.algebra import ONE_TERM, ZERO_TERM, Term, as_term, substitute
from bayesref.symbolic.growth import Growth

MAX_BITS: Final = 1280
"""The most precision to which a density is integrated: about 370 digits."""
_LEAST_BITS: Final = 160
_MOST_LOG_BITS: Final = 4000
"""A tail is computed down to exp(−2⁴⁰⁰⁰)."""
_LARGE_LOG: Final = 2**32
_STEEP: Final = 32
"""A fall in the log density across a panel, past which the panel is no use to a tail within it."""


@lru_cache(maxsize=16)
def _engine(z: Term, log_density: Term, breaks: tuple[Extended, ...], goal: int) -> "Standardised":
    subdomains = tuple(Subdomain((ends,), log_density) for ends in pairwise(breaks))
    return Standardised(Problem((z,), subdomains), goal)


def standardised(z: Term, log_density: Term, breaks: tuple[Extended, ...]) -> "Standardised":
    """The engine for a density that is smooth between these breaks, at the working precision."""
    if work.bits > MAX_BITS:
        raise UndecidedError(
            f"integrating the density to {MAX_BITS:,} bits did not establish the digits"
        )
    goal = _LEAST_BITS
    while goal < work.bits:
        goal *= 2
    return _engine(z, log_density, breaks, goal)


class _Tail(_BoundedIntegrand):
    """The density, with the bound on its remainder expanded from the last panel's own edge."""

    def beyond(self, inner: arb, edge: arb) -> quadrature.Piece:
        side, error = 1 if edge > inner else -1, arb.pos_inf()
        if (start := side * edge) >= 3:
            growth = Growth(T, side, start)
            offset, rate = (x.high.item() for x in growth.line(growth(self._segment.log_weight)))
            if rate < 0 and offset.is_finite():
                rate = rate.max(-(abs(offset) + 2**100)).upper()
                error = (_exp_above(offset + rate * start) / -rate).upper()
        return quadrature.Piece([arb(0)], [arb(0)], [error])


def _scratch_copy(segment: Segment, breaks: list[arb]) -> Segment:
    """A copy with its own panels, which are not added to the segment's cache."""
    scratch = copy.copy(segment)
    scratch.breaks, scratch._cells = breaks, {}
    return scratch


class _Rewritten(Segment):
    def along(self, term: Term) -> Term:
        z = self._parameter
        return without_cancellation(super().along(factored(without_abs(term, z, self.support), z)))


def _height_and_slope(segment: Segment, t: arb) -> tuple[arb, arb]:
    """Of the log density of t. The slope only sizes panels, and is 0 where it is not known."""
    slope = segment.local(segment.log_weight, t, arb(1)).slope
    return segment.value_at(segment.log_weight, t), abs(slope) if slope.is_finite() else arb(0)


class Standardised(CertifiedEngine):
    """Its methods are called inside `with engine.precision():`."""

    def __init__(self, problem: Problem, goal: int) -> None:
        super().__init__(problem, goal)
        self.segments = [_Rewritten(self._parameter, subdomain) for subdomain in problem.subdomains]
        self._everywhere = [(segment, None, None) for segment in self.segments]
        self._middles: dict[Segment, arb] = {}
        self._beyond_breaks: dict[tuple[Segment, int, arb], arb] = {}

    def precision(self) -> extra_bits:
        return extra_bits(self.bits - work.bits)

    def tails(self, z: Real) -> tuple[arb, arb]:
        """The probabilities below and above a point, each with a small relative error."""
        total, below, above = self._evidence, arb(0), arb(0)
        for segment, mass in zip(self.segments, self._masses, strict=True):
            first, last = segment.support
            if first < z < last:
                parts = self._split(segment, mass, z)
            elif first >= z or last <= z:
                parts = (arb(0), mass) if first >= z else (mass, arb(0))
            else:
                raise Imprecise
            below, above = below + parts[0], above + parts[1]
        return below / total, above / total

    def _split(self, segment: Segment, mass: arb, z: Real) -> tuple[arb, arb]:
        side = 1 if segment.transform.inverse(z).mid() > self._middle(segment) else -1
        outer = self._outer(segment, z, side)
        # The middle is rough, so the other side may be the small one.
        inner = mass - outer if outer < mass * 0.999 else self._outer(segment, z, -side)
        return (inner, outer) if side > 0 else (outer, inner)

    def _middle(self, segment: Segment) -> arb:
        """The centre of the panel with the most mass."""
        if segment not in self._middles:
            self._middles[segment] = max(self._filled_cells(segment), key=lambda c: c[1])[0].centre
        return self._middles[segment]

    def _outer(self, segment: Segment, z: Real, side: int) -> arb:
        """The mass on one side of a point: part of a panel, and the cached mass beyond it."""
        t = segment.transform.inverse(z)
        if not t.rad() < 1e-6:
            raise Imprecise
        height, slope = _height_and_slope(segment, t.mid())
        place = bisect_left(segment.breaks, t.mid())
        if 0 < place < len(segment.breaks):
            edge = segment.breaks[place - (side < 0)]
            key = segment, side, edge
            if abs(slope * (edge - t)) < _STEEP and (
                key in self._beyond_breaks
                or abs(segment.value_at(segment.log_weight, edge)) < _LARGE_LOG
            ):
                if key not in self._beyond_breaks:
                    self._beyond_breaks[key] = self._from(segment, edge, side)
                ends = sorted([t.mid(), edge])
                part = integrals(_scratch_copy(segment, []), [ONE_TERM], self._goal, *ends)[0]
                return part + self._beyond_breaks[key] + mass_within(segment, ONE_TERM, t)
        size = (abs(height) + slope * (1 + abs(t)) + 1).log() * 1.45
        if not size < _MOST_LOG_BITS:
            raise UndecidedError("the point is too far into the tail for its mass to be computed")
        with extra_bits(int(float(size)) // 64 * 64 + 64 * (size > 32)):
            t = segment.transform.inverse(z)
            return self._from(segment, t.mid(), side) + mass_within(segment, ONE_TERM, t)

    def _from(self, segment: Segment, t: arb, side: int) -> arb:
        """The mass beyond an exact t, on panels that start as narrow as the density is steep."""
        height, slope = _height_and_slope(segment, t)
        breaks, width = [t], (4 / (slope + 4)).mid()
        while width < 0.25:
            breaks.append((t + side * width).mid())
            width *= 4 if width * slope < self._goal else 2**32
        breaks += [edge for edge in segment.breaks[::side] if side * (edge - t) > 0.25]
        if len(breaks) < 2 or abs(breaks[-1] - t) < 0.25:
            breaks.append((t + side).mid())
        # The engine's bounds do not tell huge exponents apart, so the height at t is taken out.
        shift = midpoint(height.floor().mid()) if abs(height) > _LARGE_LOG else ZERO
        scratch = _scratch_copy(segment, [])
        scratch.log_weight = segment.log_weight - shift
        scratch.cell = segment.cell if not shift and t in segment.breaks else scratch.cell  # type: ignore[method-assign]
        found = quadrature.integrate(
            _Tail(scratch, [ONE_TERM], self._goal),
            breaks[::side],
            self._goal,
            below=side < 0,
            above=side > 0,
        )
        return found.values[0] * arb(shift).exp()

    def node_past(self, tail: Real, side: int) -> arb:
        """The first of Gauss's nodes, from one side, by which they have summed to this tail."""
        left = tail * self._evidence
        for segment in self.segments[::-side]:
            for cell, mass in self._filled_cells(segment)[::-side]:
                if not (left := left - mass) > 0:
                    assert cell.nodes is not None
                    at, masses = cell.nodes
                    sums = masses.ravel()[::-side].cumsum()
                    place = min(int((sums < left + mass).sum()), len(sums) - 1)
                    found: arb = at(segment.x).ravel()[::-side][place]
                    return found
        return arb(self._centre)

    def bulk_points(self) -> list[arb]:
        return [
            segment.value_at(segment.x, cell.centre)
            for segment in self.segments
            for cell, mass in self._filled_cells(segment)
            if mass > self._evidence / 50
        ]

    def partial_mean(self, term: Term, z: Exact, side: int) -> arb:
        """E[term·1(Z is on this side of z)], with an error that is small beside E|term|."""
        _ = self._masses
        runs: list[Run] = []
        for segment in self.segments:
            first, last = segment.support
            if last > z if side > 0 else first < z:
                t = segment.transform.inverse(z) if first < z < last else None
                runs.append((segment, t, None) if side > 0 else (segment, None, t))
        return self._over(runs, [term])[0]

    def is_stationary_at(self, z: Exact, log_density: Term) -> bool:
        """Whether the derivative at a point is exactly zero."""
        return (
            substitute(slope_of(log_density, self._parameter), {self._parameter: as_term(z)})
            is ZERO_TERM
        )

    def rises_towards(self, end: Exact, place: arb, log_density: Term) -> bool:
        """Whether the density rises all the way to a break, from each side, within a ball."""
        slope = slope_of(log_density, self._parameter)
        for segment in self.segments:
            for side, own in zip((-1, 1), segment.support, strict=True):
                if not isinstance(own, Infinity) and own == end:
                    start = side * segment.transform.inverse(end - side * abs(place - end).upper())
                    growth = Growth(T, side, start.lower())
                    if not start > 3 or growth.log_size(growth(segment.along(slope)))[1] != side:
                        return False
        return True
