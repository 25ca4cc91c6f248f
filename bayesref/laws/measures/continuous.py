"""A density's tails and moments, by quadrature of its kernel."""

from functools import cached_property
from typing import Final

from flint import arb

from bayesref.laws.measures.measure import DIGITS, INFINITY, Function, Kernel, Measure
from bayesref.laws.measures.trapezoid import Trapezoid
from bayesref.numerics.working import extra_bits, within

_FAR: Final = arb(2) ** 150
"""In spreads. Beyond this a tail that falls like a power is that power, to 45 digits."""
_HEAVY: Final = 0.25
"""A tail whose moment converges by less than this power is finished by hand, from `_FAR` on."""
_NEGLIGIBLE: Final = -1000
"""The log of a tail that is only bounded."""
_PROBES: Final = (-8, -4, -2, -1, -0.5, 0, 0.5, 1, 2, 4, 8)
_SHARP: Final = 1e-32
"""In widths. A maximum is placed this well."""


def _past_maximum(height: Function, start: arb, step: arb) -> arb:
    """A point beyond which `height` rises no more, or else as far out as the transform reaches."""
    while abs(step) < 500 and height((start + 2 * step).mid()) > height((start + step).mid()):
        step *= 2
    return (start + 2 * step).mid()


class Continuous(Measure):
    """Integrals over the whole support try the trapezoid rule first. All others use the panels."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._line = kernel.quadrature()
        self._trapezoid = Trapezoid(kernel.log, self._line, DIGITS)
        self._known_tails: dict[arb, tuple[arb, arb]] = {}

    def _total(self) -> arb:
        return self._line.evidence if self._trapezoid_total is None else self._trapezoid_total

    @cached_property
    def _trapezoid_total(self) -> arb | None:
        return self._trapezoid.integral()

    def probes(self) -> list[arb]:
        return [self.probe(widths) for widths in _PROBES]

    def probe(self, widths: float) -> arb:
        mode = self._line.peaks[0]
        return self._line.transform.at((mode.location + widths * mode.width.min(arb(2))).mid())[0]

    @cached_property
    def centre(self) -> arb:
        return self.probe(0)

    @property
    def spread(self) -> arb:
        return ((self.probe(1) - self.probe(-1)) / 2).mid().abs_upper()

    def argmax(self, f: Function) -> arb:
        """Where a unimodal function is greatest; very near an end if it rises towards that."""
        transform, mode = self._line.transform, self._line.peaks[0]

        def height(t: arb) -> arb:
            return f(transform.at(t)[0]).mid()

        with extra_bits(64):
            is_gentle = abs(f(self.probe(-1)) - f(self.probe(1))).mid() < _SHARP
        # Across a bulk that is tiny beside the distance to the maximum, f hardly moves.
        with extra_bits(2400 if is_gentle else 256):
            low, high = (
                _past_maximum(height, mode.location, side * mode.width) for side in (-1, 1)
            )
            while high - low > mode.width.min(arb(1)) * _SHARP:
                left, right = (((low + high) / 2 + k * (high - low) / 16).mid() for k in (-1, 1))
                low, high = (left, high) if height(left) < height(right) else (low, right)
            return transform.at(low)[0]

    def _tails_at(self, x: arb) -> tuple[arb, arb]:
        if not self.holds(x):
            return (arb(0), arb(1)) if x <= self.first else (arb(1), arb(0))
        if x not in self._known_tails:
            is_low = x < self.centre
            reach = (x - self.first).min(self.last - x).min(abs(x - self.centre) + self.spread)
            if self.log(x) + (reach / self._line.evidence).log() < _NEGLIGIBLE:
                outer = within(arb(_NEGLIGIBLE / 2).exp())
            else:
                outer = self._line.mass(upper=x) if is_low else self._line.mass(lower=x)
            self._known_tails[x] = (outer, 1 - outer) if is_low else (1 - outer, outer)
        return self._known_tails[x]

    def _margin(self, x: arb) -> arb | None:
        """The mass that a ball's width leaves in doubt, if its density varies little across it."""
        if not self.holds(x):
            return None
        density = self.log(x).exp() / self._line.evidence
        return within(density * x.rad()) if density.rel_accuracy_bits() > 3 else None

    def tails(self, x: arb) -> tuple[arb, arb]:
        if not x.is_finite() or x.is_exact():
            return self._tails_at(x)
        if (margin := self._margin(x)) is not None:
            below, above = self._tails_at(x.mid())
            return below + margin, above + margin
        low, high = self._tails_at(x.lower()), self._tails_at(x.upper())
        return low[0].union(high[0]), low[1].union(high[1])

    def mass(self, lower: arb, upper: arb) -> arb:
        (below, from_lower), (to_upper, above) = self.tails(lower), self.tails(upper)
        by_tails = to_upper - below if below.mid() < above.mid() else from_lower - above
        # The quadrature rounds its limits, which matters when they are this close.
        rounding = within((abs(lower) + self.spread) * arb((1, 16 - self._line.bits)))
        margins = [
            margin for end in (lower, upper) if (margin := self._margin(end + rounding)) is not None
        ]
        if len(margins) < 2 or not by_tails.mid() < below.mid().min(above.mid()) / 8:
            return by_tails
        return self._line.mass(lower, upper) + sum(margins)

    def _tail_power(self, side: int) -> arb:
        """The p for which the tail beyond x falls like |x|^(−p); infinite if it is faster."""
        if (self.first if side < 0 else self.last).is_finite():
            return INFINITY
        near, far, farthest = (
            self.log(self.centre + side * self.spread * _FAR**k) for k in (1, 2, 3)
        )
        power, later = ((a - b) / _FAR.log() - 1 for a, b in ((near, far), (far, farthest)))
        # The tail of a wide log-normal or Weibull is nearly a power, but keeps steepening.
        return power if power < 1e30 and not later > power + 1e-20 * (1 + power) else INFINITY

    def diverges(self, order: int) -> tuple[bool, bool]:
        low, high = (self._tail_power(side) < order + arb(1e-35) for side in (-1, 1))
        return low, high

    def expectation(
        self, f: Function, growth: int, lower: arb = -INFINITY, upper: arb = INFINITY
    ) -> arb:
        ends, beyond = {-1: lower, 1: upper}, arb(0)
        for side, end in ends.items():
            if not end.is_finite() and (margin := self._tail_power(side) - growth) < _HEAVY:
                distance = self.spread * _FAR
                ends[side] = edge = (self.centre + side * distance).mid()
                # Out there f is |x|^growth·(A + B·log|x|), where B is 0 but for a log density.
                per_log = f((self.centre + 2 * side * distance).mid()) / 2**growth - f(edge)
                mean_of_f = f(edge) + per_log / arb(2).log() / margin
                beyond += mean_of_f * self.log(edge).exp() * distance / margin
        is_whole = ends[-1] == -INFINITY and ends[1] == INFINITY
        is_smooth = is_whole and self._trapezoid_total is not None
        if is_smooth and (found := self._trapezoid.integral(f)) is not None:
            return found / self.total
        # The total comes first, since it lays the panels that a partial integral starts from.
        total = self._line.evidence
        if is_whole and growth:  # This lays them as far out as f may matter, whatever its zeros.
            self._line.integrals([lambda x: (x - self.centre) ** growth])
        low, high = (end if end.is_finite() else float(end) for end in ends.values())
        return (self._line.integrals([f], low, high)[0] + beyond) / total
