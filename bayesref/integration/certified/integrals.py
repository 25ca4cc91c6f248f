"""Integrals along a segment with proven errors: on each panel, and beyond the last."""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np
from flint import arb, ctx

from bayesref.errors import UndecidedError
from bayesref.integration.certified.segments import STARTS, Cell, Local, Segment
from bayesref.numerics import quadrature
from bayesref.numerics.quadrature import Piece
from bayesref.symbolic.algebra import ONE_TERM, Array, Term, factors, log, product, summands
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.growth import Expansion, Growth

# A disc of three half-widths holds the Bernstein ellipse with ρ = 3 + √8, and ρ² > 33. Gauss's
# rule of n nodes on [−1, 1] then errs by at most (64/15)·M/((ρ² − 1)·ρ²ⁿ⁻²) < 5·M/33ⁿ (Trefethen,
# Approximation Theory and Approximation Practice, theorem 19.3).
_GAIN_PER_NODE: Final = 33
_ERROR_FACTOR: Final = 5
_MOST_REACH: Final = 30
_SPARE_BITS: Final = 10

Edge = arb | None
"""A value of t, or the end of the line."""


def _log_sizes(segment: Segment, growth: Growth, term: Term) -> tuple[Expansion, int]:
    """log |term·density| far out, and the term's sign there."""
    ((part, scale),) = summands(term) if len(summands(term)) == 1 else [(term, 1)]
    positive = product(factor for factor in factors(part) if factor[0].positive)
    size, sign = growth.log_size(growth(part / positive * scale))
    return growth.add(growth(segment.log_weight + log(positive)), size), sign


def _tail_bound(segment: Segment, side: int, start: int, term: Term, edge: arb) -> arb:
    """A bound of ∫ |term|·density over |t| > edge ≥ start on one side, or ∞.

    If the log of a summand is at most A + qt there, with q < 0, its integral is under e^(A +
    q·edge)/|q|.
    """
    bound = arb(0)
    for part, scale in summands(term):
        if (key := (side, start, part)) not in segment.tail_lines:
            growth = segment.tail(side, start)
            line = growth.line(_log_sizes(segment, growth, part)[0])
            segment.tail_lines[key] = line[0].high.item(), line[1].high.item()
        offset, rate = segment.tail_lines[key]
        if not (rate < 0 and offset.is_finite()):
            return arb.pos_inf()
        rate = rate.max(arb(-(2**40)))
        bound += abs(scale) * _exp_above(offset + rate * edge) / -rate
    return bound


def _exp_above(x: arb) -> arb:
    """An exact number no less than eˣ. Vast exponents are clipped, as they are slow."""
    if not x < 2**100:
        return arb.pos_inf()
    return (x.upper() if x > -(2**100) else arb(-(2**99))).exp().upper()


def tail_sign(segment: Segment, side: int, term: Term) -> int:
    """0 if the integral of term·density converges at this end, or the sign of its divergence."""
    for start in STARTS:
        if _tail_bound(segment, side, start, term, arb(start)).is_finite():
            return 0
        growth = segment.tail(side, start)
        size, sign = _log_sizes(segment, growth, term)
        offset, rate = (x.low.item() for x in growth.line(size))
        if sign and rate >= 0 and offset.is_finite():
            return sign
    raise UndecidedError("the bounds do not show whether the integral converges at an end")


def _is_usable(factor: Local) -> bool:
    """Whether a Taylor model's remainder is small enough to use.

    Off the real line, even a function that is bounded on it may be vast.
    """
    return factor.is_finite and factor.rest <= 2**_MOST_REACH * (
        abs(factor.value) + abs(factor.slope)
    )


class _BoundedIntegrand(quadrature.Integrand):
    """term·density for several terms, with Gauss's error bounded from Taylor models."""

    def __init__(self, segment: Segment, terms: Sequence[Term], goal: int) -> None:
        self._segment = segment
        self._terms = terms
        self._goal = goal
        self._largest = [arb(0)] * len(terms)

    def over(self, lower: arb, upper: arb) -> Piece:
        cell, weight = self._segment.cell(lower, upper), self._segment.log_weight
        density = cell.local(weight)
        factors = [cell.local(term) for term in self._terms]
        if not (
            density.reach < _MOST_REACH and density.is_finite and all(map(_is_usable, factors))
        ):
            return self._by_range(cell)
        mass = 2 * cell.half * density.value.exp()
        sizes = [(mass * (abs(f.value) + abs(f.slope) / 8)).mid() for f in factors]
        self._largest = list(map(max, self._largest, sizes))
        most = _ERROR_FACTOR * cell.half * _exp_above(density.value + density.reach)
        bounds = [most * (abs(f.value) + f.reach) for f in factors]
        order = max(map(self._order, bounds, self._largest))
        if order <= 0:
            return Piece([arb(0)] * len(sizes), sizes, [bound.upper() for bound in bounds])
        at, masses = self._nodes(cell, order)
        samples = [masses if term is ONE_TERM else masses * at(term) for term in self._terms]
        at.forget_rows()
        gain = arb(_GAIN_PER_NODE) ** len(masses)
        return Piece(
            [each.sum() for each in samples],
            [abs(each).sum().mid() for each in samples],
            [(bound / gain).upper() for bound in bounds],
        )

    def _order(self, bound: arb, size: arb) -> int:
        """The number of nodes that brings a panel's error within the goal, relative to `size`."""
        if not (bound > 0 and size > 0):
            return 0
        bits = max(float((bound / size).log()) / math.log(2), -1e9) + self._goal + _SPARE_BITS
        return 4 * math.ceil(min(bits, 4 * self._goal) / math.log2(_GAIN_PER_NODE) / 4)

    def _nodes(self, cell: Cell, order: int) -> tuple[Points, Array]:
        if cell.nodes is None or len(cell.nodes[1]) < order:
            # A few more than are needed, so that the next integral can use them too.
            rule = quadrature.gauss_legendre(order + 4, ctx.prec)
            at = self._segment.sums.points([cell.centre + cell.half * node for node in rule.nodes])
            weights = np.array([cell.half * weight for weight in rule.weights])[:, None]
            cell.nodes = at, weights * np.exp(at(self._segment.log_weight))
        return cell.nodes

    def _by_range(self, cell: Cell) -> Piece:
        """For a panel with no usable Taylor model: no value, and its whole size as the error."""
        low, high = cell.range(self._segment.log_weight)
        least = (2 * cell.half * low.exp()).mid() if low > -(2**100) else arb(0)
        sizes, errors = [], []
        for term in self._terms:
            bottom, top = cell.range(term)
            sizes.append(least * max(bottom, -top, arb(0)))
            error = _exp_above(high) * max(-bottom, top)
            if term.positive and term.varies:
                joint = cell.range(self._segment.log_weight + log(term))[1]
                error = _exp_above(joint) if not error < _exp_above(joint) else error
            errors.append((2 * cell.half * error).upper() if error.is_finite() else arb.pos_inf())
        return Piece([arb(0)] * len(sizes), sizes, errors)

    def beyond(self, inner: arb, edge: arb) -> Piece:
        side = 1 if edge > inner else -1
        starts = [start for start in STARTS if start <= side * edge]
        errors = [
            _tail_bound(self._segment, side, starts[-1], term, side * edge).upper()
            if starts
            else arb.pos_inf()
            for term in self._terms
        ]
        return Piece([arb(0)] * len(errors), [arb(0)] * len(errors), errors)


def integrals(
    segment: Segment, terms: Sequence[Term], goal: int, first: Edge = None, last: Edge = None
) -> list[arb]:
    """∫ term·density between two exact values of t. The terms are formulas of t."""
    breaks = quadrature.clipped(segment.breaks, first, last, arb(1))
    found = quadrature.integrate(
        _BoundedIntegrand(segment, terms, goal),
        breaks,
        goal,
        below=first is None,
        above=last is None,
    )
    if first is None and last is None:
        segment.breaks = found.breaks
    return found.values


def mass_within(segment: Segment, term: Term, ball: arb) -> arb:
    """A ball around zero that holds the integral of term·density over any part of a narrow ball."""
    at = segment.sums.points([ball])
    return arb(
        0, (2 * ball.rad() * at(term).item() * at(segment.log_weight).item().exp()).abs_upper()
    )
