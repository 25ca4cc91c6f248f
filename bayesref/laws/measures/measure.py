"""What the laws may ask of a distribution that is known only by its kernel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Final, NamedTuple

from flint import arb

from bayesref.laws.measures.trapezoid import Function as Function
from bayesref.laws.measures.trapezoid import Trapezoid
from bayesref.numerics.exact import Extended, exact
from bayesref.numerics.working import midpoint
from bayesref.posterior.line import LinePosterior

DIGITS: Final = 25
INFINITY: Final = arb.pos_inf()


class Kernel(NamedTuple):
    """A density or mass function, up to a constant."""

    log: Function
    first: arb = -INFINITY
    last: arb = INFINITY
    hint: arb | None = None
    """Roughly where its mass is. It only starts a search."""
    step: Callable[[int], arb] | None = None
    """For a mass function, P(k + 1)/P(k)."""

    def times(self, log_factor: Function, hint: arb | None = None) -> "Kernel":
        near = self.hint if hint is None else hint
        return Kernel(lambda x: self.log(x) + log_factor(x), self.first, self.last, near)

    def quadrature(self, breaks: Sequence[arb] = ()) -> LinePosterior:
        """Adaptive Gauss–Legendre panels, which give the integral between any limits."""
        hints, support = (
            [] if self.hint is None else [self.hint],
            (_end(self.first), _end(self.last)),
        )
        return LinePosterior(self.log, support, hints, breaks=breaks, digits=DIGITS)

    def integral(self, landmarks: Sequence[arb]) -> arb:
        """Over the support. `landmarks` are places away from the mode where it may change fast."""
        line = self.quadrature()
        transform, mode = line.transform, line.peaks[0]

        def has_mass(x: arb) -> bool:
            jacobian = transform.at(transform.inverse(x).mid())[1]
            return self.log(x) + jacobian.log() > mode.height - 3 * DIGITS

        # A break where there is no mass makes a panel so long that it could hide the mode's tail.
        breaks = [x for x in landmarks if self.first < x < self.last and has_mass(x)]
        if (found := Trapezoid(self.log, line, DIGITS).integral(across=breaks)) is not None:
            return found
        return self._replace(hint=transform.at(mode.location)[0]).quadrature(breaks).evidence


def _end(end: arb) -> Extended:
    return midpoint(end) if end.is_finite() else exact(float(end))


class Measure(ABC):
    """A point may be a ball, whose radius then widens the result."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.log, self.first, self.last = kernel.log, kernel.first, kernel.last
        self.discrete = kernel.step is not None

    @cached_property
    def total(self) -> arb:
        """The kernel's integral or sum."""
        return self._total()

    @abstractmethod
    def _total(self) -> arb: ...

    @property
    @abstractmethod
    def spread(self) -> arb:
        """A length by which to judge a location that is near zero."""

    @abstractmethod
    def probes(self) -> list[arb]:
        """Exact points of the support, across the bulk and into the tails."""

    @abstractmethod
    def tails(self, x: arb) -> tuple[arb, arb]:
        """P(X ≤ x) and P(X > x), each with a small relative error."""

    @abstractmethod
    def mass(self, lower: arb, upper: arb) -> arb:
        """P(lower ≤ X ≤ upper)."""

    @abstractmethod
    def expectation(
        self, f: Function, growth: int, lower: arb = -INFINITY, upper: arb = INFINITY
    ) -> arb:
        """E[f(X)·1(lower < X ≤ upper)], for a finite one whose f grows like x^growth."""

    def diverges(self, order: int) -> tuple[bool, bool]:
        """Whether the moment of this order diverges in the lower tail, and in the upper."""
        return False, False

    def holds(self, x: arb) -> bool:
        """Whether x is certainly in the support and, for a density, away from its ends."""
        if self.discrete:
            return x.is_finite() and x.is_integer() and self.first <= x <= self.last
        return self.first < x < self.last

    def density(self, x: arb) -> arb:
        return self.log(x).exp() / self.total

    def mean(self) -> arb:
        return self.expectation(lambda x: x, 1)

    def variance(self) -> arb:
        """About an exact point, less that point's bias, since the mean's error may rival the sd."""
        near = self.mean().mid()
        bias = self.expectation(lambda x: x - near, 1)
        return self.squared_loss(near) - bias * bias

    def squared_loss(self, estimate: arb) -> arb:
        return self.expectation(lambda x: (x - estimate) * (x - estimate), 2)

    def absolute_loss(self, estimate: arb) -> arb:
        above = self.expectation(lambda x: x - estimate, 1, lower=estimate.mid())
        return above + self.expectation(lambda x: estimate - x, 1, upper=estimate.mid())
