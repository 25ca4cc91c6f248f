"""The distribution of a cubature's leading parameter, from the polynomials on its boxes."""

from functools import cache
from typing import NamedTuple

from flint import arb, arb_poly, ctx, fmpq, fmpq_poly

from bayesref.errors import UndecidedError
from bayesref.numerics.roots import isolate
from bayesref.posterior.boxes.cubature import Cubature


@cache
def _legendre_integral(degree: int) -> fmpq_poly:
    """∫ P from −1."""
    integral = fmpq_poly.legendre_p(degree).integral()
    return integral - integral(-1)


def _integral(legendre: arb_poly) -> arb_poly:
    """∫ from −1 of the Legendre series with these coefficients."""
    terms = (arb_poly(_legendre_integral(k).coeffs()) * c for k, c in enumerate(legendre.coeffs()))
    return sum(terms, arb_poly())


class _Slab(NamedTuple):
    """All boxes with the same two ends on the leading axis."""

    lower: float
    upper: float
    below: arb_poly
    """The mass below a place, where the ends are −1 and 1."""
    error: float


class LeadingMarginal:
    def __init__(self, cubature: Cubature) -> None:
        self._frame = cubature.frame
        self._left_out = cubature.left_out
        self._axis = axis = cubature.frame.order[0]
        series: dict[tuple[float, float], tuple[arb_poly, float]] = {}
        for box in cubature.boxes:
            total, error = series.get(span := tuple(box.corners[:, axis]), (arb_poly(), 0.0))
            coefficients = arb_poly([arb(each).mid() for each in box.profile])
            series[span] = total + coefficients, error + box.errors[0]
        self._slabs = [
            _Slab(*span, _integral(total), error) for span, (total, error) in series.items()
        ]
        self._masses = [slab.below(arb(1)) for slab in self._slabs]
        self.total = sum(self._masses, arb(0))

    def _below(self, u: arb) -> tuple[arb, arb, arb]:
        """The probability below u, an estimate of its error, and the density of u."""
        mass, density = arb(0), arb(0)
        errors = [self._left_out, self._left_out]
        for (lower, upper, below, error), whole in zip(self._slabs, self._masses, strict=True):
            errors[0] += error * (u > lower)
            errors[1] += error * (u < upper)
            if u >= upper:
                mass += whole
            elif u >= lower:
                half = (arb(upper) - lower) / 2
                mass += below(place := (u - lower) / half - 1)
                density += below.derivative()(place) / half
        share = (mass / self.total).mid()
        uncertainty = (errors[0] * (1 - share) + errors[1] * share) / self.total
        return share, abs(uncertainty), (density / self.total).mid()

    def cdf(self, x: fmpq) -> arb:
        lower, upper = self._frame.supports[self._axis]
        if not lower < x or not upper > x:
            return arb(int(lower < x))
        share, error, _ = self._below(self._frame.leading_place(x).mid())
        return share + arb(0, error.upper())

    def quantile(self, level: fmpq) -> arb:
        def probe(u: arb) -> tuple[arb, arb]:
            share, error, density = self._below(u)
            return share - level + arb(0, error.upper()), density

        bracket = arb(min(s.lower for s in self._slabs)), arb(max(s.upper for s in self._slabs))
        start = bracket[0].max(arb(0)).min(bracket[1])
        place = isolate(probe, start, arb(1), arb((1, 24 - ctx.prec)), bracket)
        if not place.rad() < 0.01 * self._frame.units[self._axis]:
            raise UndecidedError("the quantile lies where there is too little mass to place it")
        return self._frame.leading_value(place)
