"""Floats on MPFR, which is fast, or on mpmath, whose exponents have no limit."""

from contextlib import contextmanager
from math import inf
from types import SimpleNamespace

import gmpy2
import mpmath

_state = SimpleNamespace(library=gmpy2, bits=53, goal=53, digits=15, units=1)


class Undefined(Exception):
    """The question has no answer."""


class Unchecked(Exception):
    """This route has no way to the answer."""


def require(is_defined):
    if not is_defined:
        raise Undefined


@contextmanager
def precision(bits, library, goal=None, digits=15, units=1):
    """Gives MPFR's context, whose flags tell whether its exponents were exceeded.

    `goal` is the accuracy at which series stop, in bits. A value is judged to `digits` digits, and
    may be off by `units` of the last.
    """
    vars(_state).update(
        library=library, bits=bits, goal=goal or bits * 5 // 6, digits=digits, units=units
    )
    with gmpy2.context(precision=bits) as context, mpmath.workprec(bits):
        yield context


def working():
    return _state


def _function(name, mpmath_name=None):
    on = {gmpy2: getattr(gmpy2, name), mpmath: getattr(mpmath, mpmath_name or name)}
    return lambda x: on[_state.library](x)


real, lngamma = _function("mpfr", "mpf"), _function("lngamma", "loggamma")
floor = _function("rint_floor", "floor")
acos, digamma, erf, erfc, exp = map(_function, ["acos", "digamma", "erf", "erfc", "exp"])
log, log1p, log10, sqrt = map(_function, ["log", "log1p", "log10", "sqrt"])


def two_pi():
    return 2 * acos(-1)


def dot(first, second):
    return sum(x * y for x, y in zip(first, second, strict=True))


def allowance(x):
    """How far from the truth a value may be."""
    if not 0 < abs(x) < inf:
        return real(0)
    return _state.units * real(10) ** (floor(log10(abs(x)) + tie()) - _state.digits + 1)


def tie():
    """Two results that are relatively this close are equal."""
    return real(2) ** (30 - _state.goal)
