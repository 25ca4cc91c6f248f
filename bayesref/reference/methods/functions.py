"""The functions in which definitions are written.

Each keeps an exact result exact, such as log 1. Given a number of another kind, it calls that
number's own method, so the laws can run a definition's kernel on their own numbers.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Final

from bayesref.errors import UndecidedError
from bayesref.reference.methods.precision import (
    INF,
    MAX_BITS,
    Imprecise,
    Number,
    is_exact,
    magnitude,
    mp,
    work,
)

ZERO: Final = Fraction(0)
HALF: Final = Fraction(1, 2)
ONE: Final = Fraction(1)

_MOST_EXPONENT_BITS: Final = 4000


class Offset(mp.mpf):  # type: ignore[misc,name-defined]
    """origin + distance, which keeps all of the distance's digits under subtraction.

    So 1 − x in a textbook formula is accurate, however near x is to 1.
    """

    __slots__ = ("distance", "origin")

    def __new__(cls, origin: Number, distance: Number) -> "Offset":
        self = object.__new__(cls)
        self._mpf_ = real(distance + origin)._mpf_
        self.origin, self.distance = origin, distance
        return self

    def __sub__(self, other: Number) -> Number:
        return self.distance + (self.origin - other)

    def __rsub__(self, other: Number) -> Number:
        if type(other) is int and self.origin == other:  # The usual case, without a Fraction.
            return -self.distance
        return (other - self.origin) - self.distance


_OWN: Final = frozenset({int, Fraction, mp.mpf, Offset})


def real(x: Number) -> Number:
    """As an mpf."""
    return mp.convert(x) if is_exact(x) else x


def constant(whole: int, like: Number) -> Number:
    """A fixed parameter, of a kind that mixes with another parameter."""
    return Fraction(whole) if type(like) in _OWN else type(like)(whole)


def is_finite(x: Number) -> bool:
    return is_exact(x) or bool(x._mpf_[1] or not x._mpf_[2])  # mp.isfinite is slow.


def exp(x: Number) -> Number:
    if type(x) not in _OWN:
        return x.exp()
    if not is_finite(x):
        return ZERO if x < 0 else x
    if is_exact(x) and not x:
        return ONE
    if not work.depth:
        work.exponent_bits = max(work.exponent_bits, 1 + int(min(abs(x), MAX_BITS) * 3 / 2))
    if magnitude(x) <= _MOST_EXPONENT_BITS:
        return mp.exp(x)
    if x > 0:
        raise UndecidedError("a number is too large: its exponent has over 1,000 digits")
    # An upper bound that differs between the runs, so only what does not depend on it settles.
    work.exponent_bits = MAX_BITS
    return mp.ldexp(1, -(2 + work.direction) << (_MOST_EXPONENT_BITS - 8))


def log(x: Number) -> Number:
    if type(x) not in _OWN:
        return x.log()
    if is_exact(x) and abs(x - 1) * 4 < 1:
        return log1p(x - 1)
    if (x := +real(x))._mpf_[0] and x < 0:
        raise Imprecise
    return mp.ln(x)


def log1p(x: Number) -> Number:
    """log(1 + x)."""
    if type(x) not in _OWN:
        return x.log1p()
    if magnitude(x) < -mp.prec:
        return x - real(x) ** 2 / 2 if x else x
    return mp.ln(mp.fadd(1, x, exact=True)) if magnitude(x) < -1 else log(1 + x)


def expm1(x: Number) -> Number:
    """eˣ − 1."""
    if type(x) not in _OWN:
        return x.expm1()
    return mp.expm1(real(x)) if magnitude(x) < 0 else exp(x) - 1


def sqrt(x: Number) -> Number:
    if type(x) not in _OWN:
        return x.sqrt()
    if x < 0:
        raise Imprecise
    if is_exact(x) and (root := Fraction(*map(math.isqrt, x.as_integer_ratio()))) ** 2 == x:
        return root
    return mp.sqrt(x)


def log_gamma(x: Number) -> Number:
    """log Γ(x), for x > 0."""
    if type(x) not in _OWN:
        return x.lgamma()
    if x <= 0:
        raise Imprecise
    work.spend(20)
    return ZERO if is_exact(x) and x in (1, 2) else mp.loggamma(x)


def digamma(x: Number) -> Number:
    return mp.digamma(real(x))


def log_beta(a: Number, b: Number) -> Number:
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


def log_two_pi(x: Number) -> Number:
    """log(2πx)."""
    return log(2 * (+mp.pi if type(x) in _OWN else x.pi()) * x)


def x_log_y(x: Number, y: Number) -> Number:
    """log(yˣ), with 0⁰ = 1."""
    return x if x == 0 else x * log(y)


def dot(first: Iterable[Number], second: Iterable[Number]) -> Number:
    return sum((x * y for x, y in zip(first, second, strict=True)), ZERO)


def log_odds(part: Number, rest: Number) -> Number:
    """log(part/rest), which is infinite where either has come to nothing."""
    return -INF if part <= 0 else INF if rest <= 0 else log(part / rest)
