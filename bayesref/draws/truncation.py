"""Uniform and truncated distributions, with just what `tabulate` asks of one."""

from typing import Any, ClassVar, NoReturn

from bayesref.distributions.base import Distribution
from bayesref.errors import InvalidError, UndefinedError
from bayesref.numerics.certify import certify
from bayesref.numerics.exact import ONE, ZERO, Exact, Extended, Infinity
from bayesref.numerics.working import Real, ball, sqrt


class Uniform:
    """Flat between two finite ends, in x or in log x."""

    discrete: ClassVar[bool] = False

    def __init__(self, lower: Extended, upper: Extended, logarithmic: bool) -> None:
        bounded = isinstance(lower, Exact) and isinstance(upper, Exact)
        if not (bounded and lower < upper and (lower > 0 or not logarithmic)):
            raise InvalidError("a flat density can be drawn from only between a lower and an upper")
        self._lower: Any = lower
        self._upper: Any = upper
        self._logarithmic = logarithmic

    def support(self) -> tuple[Any, Any]:
        return self._lower, self._upper

    def _length(self, start: Any, end: Any) -> Any:
        return ball(end / start).log() if self._logarithmic and start < end else end - start

    def tails(self, x: Extended) -> tuple[Real, Real]:
        x, whole = min(max(x, self._lower), self._upper), self._length(*self.support())
        return self._length(self._lower, x) / whole, self._length(x, self._upper) / whole

    def invert(self, lower: Real, upper: Real) -> Any:
        if self._logarithmic:
            return self._lower * (lower * self._length(*self.support())).exp()
        return self._lower * upper + self._upper * lower

    def mean(self) -> Any:
        whole = self._length(*self.support())
        return (self._upper - self._lower) / whole if self._logarithmic else self._lower + whole / 2

    def sd(self) -> Any:
        if self._logarithmic:
            return sqrt(self.mean() * ((self._lower + self._upper) / 2 - self.mean()))
        return sqrt((self._upper - self._lower) ** 2 / 12)


class Truncation:
    """A distribution given that it lies from `lower` to `upper`. Its moments are not known."""

    def __init__(self, inner: Distribution, lower: Extended, upper: Extended) -> None:
        self._inner, self.discrete = inner, inner.discrete
        first, last = inner.support()
        if self.discrete:
            lower = Exact(lower.ceil()) if isinstance(lower, Exact) else lower
            upper = Exact(upper.floor()) if isinstance(upper, Exact) else upper
        self._lower, self._upper = max(lower, first), min(upper, last)
        start: Any = self._lower
        self._before = start if isinstance(start, Infinity) else Exact(start) - int(self.discrete)
        if not self._before < self._upper or not certify(self._mass, 10) > 0:
            raise InvalidError("there is no probability between its lower and its upper")

    def support(self) -> tuple[Any, Any]:
        return self._lower, self._upper

    def _between(self, start: Any, end: Any) -> Any:
        (below_start, above_start), (below_end, above_end) = map(self._inner.tails, (start, end))
        return above_start - above_end if above_start < below_start else below_end - below_start

    def _mass(self) -> Any:
        return self._between(self._before, self._upper)

    def tails(self, x: Extended) -> tuple[Real, Real]:
        if x <= self._before or x >= self._upper:
            return (ZERO, ONE) if x <= self._before else (ONE, ZERO)
        mass = self._mass()
        return self._between(self._before, x) / mass, self._between(x, self._upper) / mass

    def invert(self, lower: Real, upper: Real) -> Any:
        below, above = self._inner.tails(self._before)[0], self._inner.tails(self._upper)[1]
        return self._inner.invert(below + lower * self._mass(), above + upper * self._mass())

    def mean(self) -> NoReturn:
        raise UndefinedError("the moments of a truncated distribution are not computed")

    sd = mean
