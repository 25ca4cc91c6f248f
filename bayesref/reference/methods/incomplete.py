"""The regularised incomplete gamma and beta functions, each as (lower tail, upper tail).

mpmath's own cancel in the tails, and may not converge at large shapes. These are the classical
series and continued fractions (DLMF §8.7, §8.9 and §8.17), with quadrature of the defining integral
near the centre of a very narrow distribution. The loops run on integers, in fixed point, for speed.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import count

from mpmath.libmp import MPZ, to_fixed

from bayesref.reference.methods.functions import HALF, exp, log, log1p, log_beta, log_gamma, real
from bayesref.reference.methods.precision import (
    Number,
    extra_bits,
    is_exact,
    magnitude,
    mp,
    perturbed,
    work,
)
from bayesref.reference.methods.quadrature import MOST_GAUSS_BITS, integrals, smooth_integral
from bayesref.reference.methods.roots import Function

Tails = tuple[Number, Number]


def with_complement(tail: Callable[[], Number]) -> Tails:
    """A probability below 1 and its complement, computed again with as many more bits as cancel."""
    more = 0
    while True:
        with extra_bits(more):
            found = tail()
            found = perturbed(found, mp.ldexp(found, -work.goal - 8))
            rest = 1 - found
            lost = min(-magnitude(rest), work.goal) if rest > 0 else work.goal
            if lost <= more + 6:
                return found, rest
            more = lost + 8 if lost < work.goal - 8 else 2 * work.goal


def fixed_point(shapes: Sequence[Number], *others: Number) -> list[int]:
    """Enough bits after the point for a shape's square to keep its digits; then all, scaled."""
    bits = work.goal + 48 + 2 * sum(abs(magnitude(shape)) for shape in shapes)
    return [bits, *(_scaled(x, bits) for x in (*shapes, *others))]


def _scaled(x: Number, bits: int) -> Number:
    return MPZ((x.numerator << bits) // x.denominator if is_exact(x) else to_fixed(x._mpf_, bits))


def series(ratios: Iterable[tuple[int, int]], bits: int) -> Number:
    """1 + r₁ + r₁r₂ + …, for ratios of positive integers, until the terms fall to nothing."""
    term = total = MPZ(1) << bits
    for k, (top, bottom) in enumerate(ratios):
        if not (term := term * top // bottom):
            break
        total += term
        if not k & 63:
            work.spend(64)
    return mp.ldexp(int(total), -bits)


def _fraction(first: int, steps: Iterator[tuple[int, int]], bits: int) -> Number:
    """1/(first + a₁/(b₁ + a₂/(b₂ + …))) by Lentz's method, until two steps change nothing."""
    one = MPZ(1) << bits
    value, above, below, settled = one, first, one << bits, 0
    accuracy = work.goal + 24
    for k, (a, b) in enumerate(steps):
        a <<= bits
        above = b + a // above or 1
        below = (b + a // below if k else b) or 1
        value = value * above // below
        settled = settled + 1 if abs(above - below) <= abs(below) >> accuracy else 0
        if settled == 2:
            break
        if not k & 31:
            work.spend(128)
    return mp.ldexp(1, 2 * bits) / (int(first) * real(int(value)))


def _is_central(gap: Number, variance: Number) -> bool:
    """Whether a continued fraction would need too many steps: it takes about variance^⅓."""
    return bool(variance > 5 * work.goal**2 and gap * gap < 9 * variance)


def _outward(log_density: Function, sd: Number) -> Number:
    """∫ from 0 to ±∞, as `sd` is signed, of a nearly normal density that falls that way."""
    if work.goal > MOST_GAUSS_BITS:
        return abs(sd) * integrals(lambda z: (log_density(z * sd), [1]), [0, mp.inf])[0]
    top, reach = log_density(mp.zero), mp.sqrt(work.goal + 10)
    while log_density(reach * sd) - top > -0.7 * (work.goal + 10):
        reach *= 1.1
    panels = 1 + work.goal // 300
    # About the fewest nodes that integrate half of a normal density to the goal.
    order = 8 * math.ceil(1 + work.goal / (19 * math.sqrt(panels)))
    total = smooth_integral(
        lambda z: mp.exp(log_density(z * sd) - top),
        mp.linspace(0, reach, panels + 1),
        (order, order + 8),
    )
    return abs(sd) * exp(top) * total


@lru_cache(maxsize=64)
def _log_constant(shapes: tuple[Number, ...], *_precision: int) -> Number:
    return log_gamma(*shapes) if len(shapes) == 1 else log_beta(*shapes)


def gamma_tails(a: Number, x: Number) -> Tails:
    """∫ tᵃ⁻¹e⁻ᵗ dt / Γ(a) below and above x, for a > 0 and 0 < x < ∞."""
    with _room_for(a):
        return _gamma_tails(real(a), real(x))


def _room_for(size: Number) -> AbstractContextManager[None]:
    """Precision for the terms of a log kernel, which cancel down from about size·log(size)."""
    return extra_bits(0, guard=max(magnitude(size) - 24, 0))


def _gamma_tails(a: Number, x: Number) -> Tails:
    def log_kernel() -> Number:
        """Of xᵃe⁻ˣ/Γ(a), which is the density of log x."""
        return a * log(x) - x - _log_constant((a,), mp.prec, work.direction)

    def by_quadrature() -> Number:
        top, sd = log_kernel(), (1 if x > a else -1) / mp.sqrt(a)
        return _outward(lambda s: top + a * s - x * (mp.exp(s) - 1), sd)

    def lower_by_series() -> Number:
        bits, a_, x_ = fixed_point([a], x)
        ratios = ((x_, bottom) for bottom in count(a_ + (1 << bits), MPZ(1) << bits))
        return exp(log_kernel()) / a * series(ratios, bits)

    def lower_by_fraction() -> Number:
        bits, a_, x_ = fixed_point([a], x)
        one = MPZ(1) << bits
        steps = (
            (-(a_ + n // 2 * one) * x_ >> bits if n % 2 else n // 2 * x_, a_ + n * one)
            for n in count(1)
        )
        return exp(log_kernel()) * _fraction(a_, steps, bits)

    def upper_by_fraction() -> Number:
        if magnitude(x) > mp.prec + max(magnitude(a), 0):  # Only the first term counts.
            return exp(log_kernel()) / x
        bits, a_, x_ = fixed_point([a], x)
        one = MPZ(1) << bits
        steps = ((n * (a_ - n * one), x_ - a_ + (2 * n + 1) * one) for n in count(1))
        return exp(log_kernel()) * _fraction(x_ - a_ + one, steps, bits)

    if _is_central(x - a, a):
        tails = with_complement(by_quadrature)
        return tails[::-1] if x > a else tails
    if x > a + work.goal // 6:
        return with_complement(upper_by_fraction)[::-1]
    return with_complement(lower_by_fraction if 1000 < x < a else lower_by_series)


def beta_tails(a: Number, b: Number, x: Number, y: Number) -> Tails:
    """∫ tᵃ⁻¹(1 − t)ᵇ⁻¹ dt / B(a, b) below and above x, for 0 < x < 1.

    y is 1 − x. Both are given, so that neither loses digits.
    """
    if is_exact(x) and x == y and a == b:
        return HALF, HALF
    with _room_for(max(a, b)):
        a, b, x, y = real(a), real(b), real(x), real(y)
        if (a + 1) * y < (b + 1) * x:
            return _beta_tails(b, a, y, x)[::-1]
        return _beta_tails(a, b, x, y)


def _beta_tails(a: Number, b: Number, x: Number, y: Number) -> Tails:
    """For an x that is not past the middle of the distribution."""

    def log_kernel() -> Number:
        """Of xᵃyᵇ/B(a, b), which is the density of log(x/y)."""
        powers = a * log(x) + b * log1p(-x) if x < y else a * log1p(-y) + b * log(y)
        return powers - _log_constant((a, b), mp.prec, work.direction)

    def lower_by_quadrature() -> Number:
        top, sd = log_kernel(), -1 / mp.sqrt(variance)
        return _outward(lambda s: top + a * s - total * mp.ln(1 + x * (mp.exp(s) - 1)), sd)

    def by_series(a: Number, b: Number, x: Number, y: Number) -> Number:
        bits, a_, b_, x_ = fixed_point([a, b], x if x < y else 1 - y)
        one = MPZ(1) << bits
        ratios = zip(count((a_ + b_) * x_ >> bits, x_), count(a_ + one, one), strict=False)
        return exp(log_kernel()) / a * series(ratios, bits)

    def lower_by_fraction() -> Number:
        bits, a_, b_, x_ = fixed_point([a, b], x if x < y else 1 - y)
        one = MPZ(1) << bits

        def steps() -> Iterator[tuple[int, int]]:
            for m in count():
                low, high = a_ + m * one, a_ + 2 * m * one
                yield -low * (low + b_) * x_ // (high * (high + one)), one
                yield (
                    (m + 1) * (b_ - (m + 1) * one) * x_ * one // ((high + one) * (high + 2 * one)),
                    one,
                )

        return exp(log_kernel()) / a * _fraction(one, steps(), bits)

    total = a + b
    variance = a * b / total
    if _is_central(a * y - b * x, variance):
        return with_complement(lower_by_quadrature)
    if x < 0.6 and x * total < 1000:
        return with_complement(lambda: by_series(a, b, x, y))
    if y < 0.4 and y * total < work.goal // 6:
        return with_complement(lambda: by_series(b, a, y, x))[::-1]
    return with_complement(lower_by_fraction)
