"""Elementwise functions on two kinds of array: of doubles, and of Arb's balls."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Final, cast

import numpy as np
from flint import arb, ctx, fmpq

from bayesref.symbolic.algebra import Array


class Field(ABC):
    """An arithmetic: the functions that a formula needs beyond NumPy's operators."""

    largest_exponent: float
    """Up to here, exp is finite."""

    @abstractmethod
    def array(self, values: Any) -> Array: ...

    @abstractmethod
    def down(self, x: Array) -> Array:
        """An exact number no greater, which is −∞ where nothing is known."""

    @abstractmethod
    def up(self, x: Array) -> Array:
        """An exact number no less, which is +∞ where nothing is known."""

    @abstractmethod
    def least(self, candidates: Sequence[Array]) -> Array:
        """A lower bound of all the candidates."""

    @abstractmethod
    def most(self, candidates: Sequence[Array]) -> Array:
        """An upper bound of all the candidates."""

    @abstractmethod
    def real_power(self, x: Array, power: fmpq) -> Array: ...

    @abstractmethod
    def lgamma(self, x: Array) -> Array: ...

    @abstractmethod
    def digamma(self, x: Array) -> Array: ...

    @abstractmethod
    def log_rising(self, start: Array, steps: Array) -> Array:
        """log Γ(start + steps) − log Γ(start), without cancellation, for start > 0."""

    @abstractmethod
    def rising_slope(self, start: Array, steps: Array) -> Array:
        """The derivative of `log_rising` in its start."""

    @abstractmethod
    def logaddexp(self, terms: Sequence[Array]) -> Array: ...

    def power(self, x: Array, power: fmpq) -> Array:
        if power in (1, 2):
            return x if power == 1 else x * x
        return 1 / self.power(x, -power) if power < 0 else self.real_power(x, power)

    def end_product(self, x: Array, y: Array) -> Array:
        """The product of two intervals' ends, where 0·∞ must not hide the other products."""
        return x * y

    def total(self, x: Array, counts: Array) -> Array:
        weighted = x * counts if (counts > 1).any() else by_row(x, counts)
        return np.asarray(weighted.sum(axis=-1, keepdims=True))


def by_row(x: Array, counts: Array) -> Array:
    """A value for each row, even where the data have cancelled and left one value for all."""
    return np.broadcast_arrays(x, counts)[0]


def special() -> Any:
    """SciPy's special functions, which are slow to import."""
    import scipy.special

    return scipy.special


def _stirling(x: Array) -> Array:
    """What Stirling's formula leaves of log Γ(x), to a double's precision from x = 30."""
    y = 1 / (x * x)
    return np.asarray((1 / 12 - y * (1 / 360 - y * (1 / 1260 - y / 1680))) / x)


class _Doubles(Field):
    """Rounding is ignored, so bounds in doubles are not proofs."""

    largest_exponent = 690.0

    def array(self, values: Any) -> Array:
        return np.asarray(values, dtype=np.float64)

    def down(self, x: Array) -> Array:
        return np.asarray(np.fmax(x, -np.inf))

    def up(self, x: Array) -> Array:
        return np.asarray(np.fmin(x, np.inf))

    def least(self, candidates: Sequence[Array]) -> Array:
        return self.down(reduce(np.fmin, candidates))

    def most(self, candidates: Sequence[Array]) -> Array:
        return self.up(reduce(np.fmax, candidates))

    def real_power(self, x: Array, power: fmpq) -> Array:
        return x ** float(arb(power))

    def lgamma(self, x: Array) -> Array:
        return np.where(x >= 0, special().gammaln(x), np.nan)

    def digamma(self, x: Array) -> Array:
        return np.asarray(special().digamma(x))

    def log_rising(self, start: Array, steps: Array) -> Array:
        end = start + steps
        large = (start - 0.5) * np.log1p(steps / start) + steps * (np.log(end) - 1)
        large += _stirling(end) - _stirling(start)
        return np.where(start > 30, large, self.lgamma(end) - self.lgamma(start))

    def rising_slope(self, start: Array, steps: Array) -> Array:
        small = self.digamma(start + steps) - self.digamma(start)
        return np.where(start > 1e6, np.log1p(steps / (start - 0.5)), small)

    def logaddexp(self, terms: Sequence[Array]) -> Array:
        def pair(a: Array, b: Array) -> Array:
            # Several times faster than NumPy's own. Two like infinities have a gap of NaN.
            return np.asarray(np.maximum(a, b) + np.log1p(np.exp(np.fmin(-abs(a - b), 0))))

        return reduce(pair, terms)


def elementwise(function: Callable[..., Any], arguments: int = 1) -> Callable[..., Array]:
    return cast("Callable[..., Array]", np.frompyfunc(function, arguments, 1))


def _down(x: arb) -> arb:
    return x.lower() if x.is_finite() else arb.pos_inf() if x > 0 else arb.neg_inf()


def _up(x: arb) -> arb:
    return x.upper() if x.is_finite() else arb.neg_inf() if x < 0 else arb.pos_inf()


# Made once, since most arrays hold a single ball and making one of these costs more than using it.
_AS_BALLS, _DOWN, _UP = elementwise(arb), elementwise(_down), elementwise(_up)
_END_PRODUCT = elementwise(lambda a, b: a if a.is_zero() else b if b.is_zero() else a * b, 2)


def _lgamma(x: arb) -> arb:
    return x.lgamma() if x > 0 else arb.nan()


def _difference(function: Callable[[arb], arb], start: arb, steps: arb) -> arb:
    """f(start + steps) − f(start), with the bits that cancel put back."""
    with ctx.workprec(ctx.prec + (32 if start < 1e6 else ctx.prec)):
        return function(start + steps) - function(start)


def _is_vast(start: arb) -> bool:
    """Whether start is so large that steps·log(start) is nearer than a difference of log Γ."""
    return start > 1e6 and min(start.rel_accuracy_bits(), ctx.prec) < float(start.log()) * 2.9


def _log_rising(start: arb, steps: arb) -> arb:
    # For more steps, Arb takes a ratio of gamma functions.
    if steps.is_integer() and steps < 100 and start > 0:
        return start.rising(steps).log()
    if _is_vast(start):
        return steps * start.log() + arb(0, (steps * (steps + 1) / start).abs_upper())
    return _difference(_lgamma, start, steps)


def _rising_slope(start: arb, steps: arb) -> arb:
    if _is_vast(start):
        # ψ′(x) lies between 1/x and 1/x + 1/x².
        return (steps / (start + steps)).union(steps * (start + 1) / (start * start))
    return _difference(arb.digamma, start, steps)


def _logaddexp(a: arb, b: arb) -> arb:
    return a + (b - a).exp().log1p() if a.mid() > b.mid() else b + (a - b).exp().log1p()


class _Balls(Field):
    largest_exponent = 1e15

    def array(self, values: Any) -> Array:
        return np.asarray(_AS_BALLS(np.asarray(values, dtype=object)), dtype=object)

    def down(self, x: Array) -> Array:
        return _DOWN(x)

    def up(self, x: Array) -> Array:
        return _UP(x)

    def least(self, candidates: Sequence[Array]) -> Array:
        return reduce(np.minimum, map(self.down, candidates))

    def most(self, candidates: Sequence[Array]) -> Array:
        return reduce(np.maximum, map(self.up, candidates))

    def end_product(self, x: Array, y: Array) -> Array:
        return _END_PRODUCT(x, y)

    def real_power(self, x: Array, power: fmpq) -> Array:
        if power.q == 1 and 2 < power < 64:
            # Arb's own power gives up on a ball that holds zero.
            return self.power(x * x, fmpq(power.p // 2)) * (x if power.p % 2 else 1)
        return elementwise(lambda base: base**power)(x)

    def lgamma(self, x: Array) -> Array:
        return elementwise(_lgamma)(x)

    def digamma(self, x: Array) -> Array:
        return elementwise(arb.digamma)(x)

    def log_rising(self, start: Array, steps: Array) -> Array:
        return elementwise(_log_rising, 2)(start, steps)

    def rising_slope(self, start: Array, steps: Array) -> Array:
        return elementwise(_rising_slope, 2)(start, steps)

    def logaddexp(self, terms: Sequence[Array]) -> Array:
        return reduce(elementwise(_logaddexp, 2), terms)


DOUBLES: Final = _Doubles()
BALLS: Final = _Balls()
