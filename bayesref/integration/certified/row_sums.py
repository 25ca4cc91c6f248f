"""Sums over many rows of data, replaced near the mass by polynomials with proved errors.

A sum S(t) that does not reduce to sufficient statistics costs a pass over the rows at every node.
But it is smooth over a far wider range than the posterior covers, so a few Chebyshev interpolants
serve every integral and every search.

Scale an interval to −1 ≤ u ≤ 1, and let S be analytic and within M of a straight line on the disc
|u| ≤ 3, as its Taylor model shows. Let p interpolate, at the n zeros of the Chebyshev polynomial
Tₙ, values that are each within ε of S. On an ellipse with foci ±1 and the major half-axis a < 3,
every |Tₖ| is at most ρᵏ, where ρ = a + √(a² − 1). There

    |S − p| ≤ ρⁿ·(2nε + 3M/((3 − a)·Tₙ(3))).

The first term holds because ε moves each of the n Chebyshev coefficients by at most 2ε. The second
is Hermite's integral for the error, taken round |u| = 3, where |Tₙ| ≥ Tₙ(3).
"""

import math
from dataclasses import dataclass
from typing import Final

from flint import arb, arb_poly, ctx, fmpq

from bayesref.symbolic.algebra import Array, Term, variable
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import BALLS, elementwise
from bayesref.symbolic.intervals import Interval, Intervals
from bayesref.symbolic.taylor_models import TaylorModel, TaylorModels

T: Final = variable("t")
RADIUS: Final = 3
"""Of the complex disc on which a cell's Taylor models hold, in half-widths of the cell."""
FEWEST_ROWS: Final = 64
"""Fewer are summed as quickly as a polynomial is evaluated."""

_BITS_PER_NODE: Final = math.log2(RADIUS + math.sqrt(RADIUS**2 - 1))
_BITS_LOST_IN_A_SUM: Final = 16
_FEWEST_NODES: Final = 12
_TAYLOR_COST: Final = 8
"""Of a Taylor model, in values at one point."""
_MOST_REST: Final = 256
"""Of M, as a multiple of the sum's value. Beyond it a narrower interval needs fewer nodes."""
_NARROWEST: Final = 2.0**-30
"""Of an interval, relative to its place, which is looked up in doubles."""


def _one_by_one(number: arb) -> Array:
    return BALLS.array([[number]])


class Interpolant:
    """A sum over rows on centre ± half, where `rest` is the M above."""

    def __init__(self, total: Term, centre: arb, half: arb, rest: arb, order: int) -> None:
        self._centre, self._half, self._order = centre, half, order
        # Arb's interpolation in powers of u loses about six bits for each node.
        with ctx.workprec(ctx.prec + 8 * order):
            nodes = [arb.cos_pi_fmpq(fmpq(2 * k + 1, 2 * order)) for k in range(order)]
        places = BALLS.array([centre + half * node for node in nodes])[:, None]
        values = Points(BALLS, {T: places})(total).ravel()
        with ctx.workprec(ctx.prec + 8 * order):
            self._polynomial = arb_poly.interpolate(nodes, [value.mid() for value in values])
        self._rounding = 2 * order * max(value.rad() for value in values)
        self._truncation = RADIUS * rest / arb(RADIUS).chebyshev_t(order)

    def _error(self, u: arb, radius: arb | int) -> arb:
        """A bound on |S − p| within a complex radius of a real u."""
        axis = (u.abs_upper().max(arb(1)) + radius).upper()
        if not axis < RADIUS:
            return arb.pos_inf()
        growth = (axis + (axis * axis - 1).nonnegative_part().sqrt()) ** self._order
        error: arb = growth * (self._rounding + self._truncation / (RADIUS - axis))
        return error.upper()

    def at(self, t: arb) -> arb:
        u = (t - self._centre) / self._half
        value: arb = self._polynomial(u) + arb(0, self._error(u, 0))
        return value

    def taylor_model(self, centre: arb, radius: arb) -> tuple[arb, arb, arb]:
        """The value, the slope and the remainder's bound, as `TaylorModel` has them."""
        u, size = (centre - self._centre) / self._half, radius / self._half
        terms = self._polynomial(arb_poly([u, size]))
        # Cauchy's estimate and Schwarz's lemma carry the error from a wider disc to a small one.
        wider = size.abs_upper().max(1 / arb(self._order) ** 2).upper()
        error, share = self._error(u, wider), abs(size) / wider
        rest = sum(map(abs, terms.coeffs()[2:]), 3 * error * share * share)
        return self.at(centre), terms[1] + arb(0, (error * share).upper()), rest.upper()

    def range(self, lower: arb, upper: arb) -> tuple[arb, arb]:
        ends = [(t - self._centre) / self._half for t in (lower, upper)]
        terms = self._polynomial(arb_poly([(ends[0] + ends[1]) / 2, (ends[1] - ends[0]) / 2]))
        swing = sum(map(abs, terms.coeffs()[1:]), self._error(arb.union(*ends), 0))
        return (terms[0] - swing).lower(), (terms[0] + swing).upper()


@dataclass
class _Span:
    """An interval on which a sum is known to be analytic, and so may be interpolated."""

    total: Term
    centre: arb
    half: arb
    rest: arb
    order: int
    spent: int = 0
    """On passes over the rows within it, in values at one point."""
    interpolant: Interpolant | None = None

    def __post_init__(self) -> None:
        self.place, self.reach = float(self.centre), float(self.half) * (1 + 2.0**-20)


class RowSums:
    """Evaluations of formulas of t, which take their large sums from interpolants where they can.

    Each Taylor model that goes through the rows shows a span on which the sum is analytic. Its
    interpolant is built once further passes within the span have cost half as much as that would.
    """

    def __init__(self) -> None:
        self._spans: dict[Term, list[_Span]] = {}

    def points(self, places: list[arb]) -> Points:
        """At ascending values of t."""
        return _Points(self, places)

    def taylor_models(self, centre: arb, radius: arb) -> TaylorModels:
        return _TaylorModels(self, centre, radius)

    def intervals(self, lower: arb, upper: arb) -> Intervals:
        return _Intervals(self, lower, upper)

    def note(self, total: Term, centre: arb, half: arb, value: arb, rest: arb) -> None:
        """Keep what a Taylor model of the sum, over `RADIUS` half-widths, has shown."""
        if len(total.detail.content) < FEWEST_ROWS or not half > _NARROWEST * (1 + abs(centre)):
            return
        if value.is_finite() and 0 < (rest := rest.abs_upper()) < _MOST_REST * abs(value):
            excess = max(float((rest / abs(value)).log()) / math.log(2), -ctx.prec)
            order = math.ceil((ctx.prec - _BITS_LOST_IN_A_SUM + excess) / _BITS_PER_NODE)
            span = _Span(total, centre, half, rest, max(order, _FEWEST_NODES))
            self._spans.setdefault(total, []).append(span)

    def interpolant(
        self, total: Term, lower: arb, upper: arb, *, cost: int, times_wider: int = 1
    ) -> Interpolant | None:
        """One whose span holds an interval. The choice bears on the error's size, not its truth."""
        if total not in self._spans:
            return None
        place, half = float(lower + upper) / 2, float(upper - lower) / 2
        around = [
            span
            for span in self._spans[total]
            if max(abs(place - span.place) + half, times_wider * half) <= span.reach
        ]
        span = max(around, key=lambda s: (s.interpolant is not None, s.reach), default=None)
        if span is None:
            return None
        span.spent += cost
        if span.interpolant is None and 2 * span.spent > span.order:
            span.interpolant = Interpolant(total, span.centre, span.half, span.rest, span.order)
        return span.interpolant


class _Points(Points):
    def __init__(self, sums: RowSums, places: list[arb]) -> None:
        super().__init__(BALLS, {T: BALLS.array(places)[:, None]})
        self._sums, self._places = sums, places

    def total(self, term: Term) -> Array:
        places = self._places
        found = self._sums.interpolant(term, places[0], places[-1], cost=len(places))
        return super().total(term) if found is None else elementwise(found.at)(self.of(T))


class _TaylorModels(TaylorModels):
    def __init__(self, sums: RowSums, centre: arb, radius: arb) -> None:
        super().__init__(BALLS, {T: TaylorModel(_one_by_one(centre), {0: _one_by_one(radius)})})
        self._sums, self._centre, self._radius = sums, centre, radius

    def total(self, term: Term) -> TaylorModel:
        half = self._radius / RADIUS
        # Off the real line, an interpolant is accurate only well inside its own span's disc.
        ends = self._centre - half, self._centre + half
        if found := self._sums.interpolant(term, *ends, cost=_TAYLOR_COST, times_wider=2):
            value, slope, rest = map(_one_by_one, found.taylor_model(self._centre, self._radius))
            return TaylorModel(value, {0: slope}, rest)
        model = super().total(term)
        value, rest = (BALLS.array(x).item() for x in (model.value, model.rest))
        self._sums.note(term, self._centre, half, value, rest)
        return model


class _Intervals(Intervals):
    def __init__(self, sums: RowSums, lower: arb, upper: arb) -> None:
        super().__init__(BALLS, {T: Interval(_one_by_one(lower), _one_by_one(upper))})
        self._sums, self._ends = sums, (lower, upper)

    def total(self, term: Term) -> Interval:
        found = self._sums.interpolant(term, *self._ends, cost=0)
        if found is None:
            return super().total(term)
        return self.between(*map(_one_by_one, found.range(*self._ends)))
