"""Integrals and long sums, each with a test of its own convergence.

A tolerance is relative to the integral of the integrand's size. The two runs of a call use
different nodes, so their errors are unrelated.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import count, pairwise
from typing import Final

from bayesref.errors import UndecidedError
from bayesref.reference.methods.functions import exp, is_finite, log, real
from bayesref.reference.methods.precision import (
    INF,
    Number,
    extra_bits,
    magnitude,
    mp,
    nested,
    perturbed,
    roughly,
    tolerance,
    work,
)
from bayesref.reference.methods.roots import Function, Interval

Integrand = Callable[[Number], tuple[Number, Sequence[Number]]]
"""Gives the log of a weight, and the factors whose products with that weight are integrated."""
_Terms = Callable[[Number], list[Number]]

MOST_GAUSS_BITS: Final = 900
"""Past this goal, Gauss–Legendre rules of the orders that are kept need too many panels."""
_ORDERS: Final = (4, 8, 16, 32, 64, 128)
_NODE_COST: Final = 80
_FARTHEST: Final = 60
"""In the variable under sinh. An integrand that has not died away by then diverges."""


def _unsettled() -> UndecidedError:
    return UndecidedError("an integral did not converge")


def _has_converged(changes: list[Number]) -> bool:
    """From the log₂ of successive relative changes, as the number of nodes doubles.

    The last change is the error of the rule before. Where it shows the digits nearly doubling, as
    they do for an analytic integrand, the present rule is taken to have half as many again.
    """
    is_doubling = len(changes) > 1 and changes[-1] < 1.5 * changes[-2] < 0
    return bool(changes[-1] * (1.6 if is_doubling else 1) < -work.goal)


def _change(new: list[Number], old: list[Number], sizes: list[Number]) -> Number:
    gaps = (magnitude(a - b) - magnitude(s) for a, b, s in zip(new, old, sizes, strict=False) if s)
    return max(gaps, default=-INF)


def _added(rows: Sequence[Sequence[Number]], *, sizes: bool = False) -> list[Number]:
    return [mp.fsum(column, absolute=sizes) for column in zip(*rows, strict=True)]


@lru_cache(maxsize=64)
def _gauss_rule(order: int, bits: int) -> list[tuple[Number, Number]]:
    """The nodes on [−1, 1] and their weights, by Newton's method on the Legendre polynomial.

    It runs on integers, in fixed point, since mpmath's own takes seconds.
    """
    one, rule = 1 << bits, []
    for k in range(order // 2):
        x, step = int(math.cos(math.pi * (k + 0.75) / (order + 0.5)) * 2**53) << (bits - 53), one
        while abs(step) > 1 << 32:
            before, value = one, x
            for n in range(1, order):
                before, value = value, ((2 * n + 1) * (x * value >> bits) - n * before) // (n + 1)
            one_less_square = one - (x * x >> bits)
            slope = order * (before * one - x * value) // one_less_square
            x -= (step := value * one // slope)
        weight = mp.ldexp((2 << 4 * bits) // (one_less_square * slope * slope), -bits)
        rule += [(mp.ldexp(x, -bits), weight), (mp.ldexp(-x, -bits), weight)]
    return rule


def _panels(
    f: _Terms, edges: Sequence[Number], sizes: list[Number] | None, orders: Sequence[int] = _ORDERS
) -> list[Number]:
    """Gauss–Legendre rules of rising order. A panel on which none converges is halved."""
    pending = [*pairwise(edges)]
    done: list[list[Number]] = []
    warp = mp.mpf(work.direction) / 128
    for _ in range(40 * work.goal):
        if not pending:
            return _added(done)
        low, high = pending.pop()
        half, old, changes = real(high - low) / 2, None, []
        for order in orders:
            rows = []
            for t, weight in _gauss_rule(order, 256 * (work.goal // 256 + 2)):
                share = half * weight * (1 - 2 * warp * t)
                rows.append([share * y for y in f(low + half * (1 + t + warp * (1 - t * t)))])
            new = _added(rows)
            if old is not None:
                changes.append(_change(new, old, sizes or _added([*rows, *done], sizes=True)))
                is_stalled = order > 16 and len(changes) > 1 and changes[-1] > changes[-2] - 8
                if _has_converged(changes) or is_stalled:
                    break
            old = new
        if _has_converged(changes):
            done.append(new)
        else:
            pending += [(low + half, high), (low, low + half)]
    raise _unsettled()


@nested()
def smooth_integral(
    f: Function, edges: Sequence[Number], orders: Sequence[int] = _ORDERS
) -> Number:
    """∫ f over finite panels, for a positive f with no feature much narrower than its panel.

    `orders` are the even numbers of nodes to try on each panel.
    """

    def terms(x: Number) -> list[Number]:
        work.spend(_NODE_COST)
        return [f(x)]

    (total,) = _panels(terms, edges, None, orders)
    return perturbed(total, total * tolerance())


def _find_mode(height: Function, u: Number, step: Number) -> tuple[Number, Number, Number]:
    """The place and height of the mode of a log integrand, and about its sd, up to 1."""
    left, top, right = (height(u + k * step) for k in (-1, 0, 1))
    for _ in range(3000):
        if top == left == right == -INF:
            raise _unsettled()
        if right > top or left > top:
            side, step = 1 if right > left else -1, 2 * step
            u, top = u + side * step / 2, max(left, right)
        elif (fall := 2 * top - left - right) > 8:
            # To the vertex of the parabola through the three, if that is higher.
            vertex = u + step * (right - left) / (2 * fall) if fall < INF else u
            top, u = max((top, u), (height(vertex), vertex))
            step /= 4
        else:
            return u, top, min(step / mp.sqrt(fall), mp.one) if fall > 0 else min(step, mp.one)
        left, right = height(u - step), height(u + step)
    raise _unsettled()


@lru_cache(maxsize=8192)
def _sinh_and_cosh(t: float, *_precision: int) -> tuple[Number, Number]:
    """Every integral has its nodes at the same multiples of powers of 2."""
    return mp.sinh(t), mp.cosh(t)


@nested()
def line_integrals(
    integrand: Integrand, start: Number = 0, width: Number = 1, tested: int | None = None
) -> list[Number]:
    """Integrals over the whole line, of a weight with one mode that dies away on both sides.

    The trapezoid rule is applied in t, where u = mode + c·sinh t, and its step is halved until it
    converges. Features far from the mode, and kinks, are left to Gauss–Legendre panels in t.
    Only the first `tested` integrals need converge, if that is given; the rest are a rough guide.
    """
    with roughly():
        centre, top, width = _find_mode(lambda u: integrand(u)[0], real(start), real(width))
    reach = min(12 * width, 3) * (1 + mp.mpf(work.direction) / 64)

    def terms_at(sinh: Number, cosh: Number) -> list[Number]:
        work.spend(_NODE_COST)
        log_weight, factors = integrand(centre + reach * sinh)
        weight = exp(log_weight - top) * cosh
        return [weight * factor for factor in factors]

    def terms(t: float) -> list[Number]:
        return terms_at(*_sinh_and_cosh(t, mp.prec, work.direction))

    step = 0.25
    rows, ends = [terms(0.0)], []
    sizes = _added(rows, sizes=True)
    for side in (-1, 1):
        for k in count(1):
            if k * step > _FARTHEST:
                raise _unsettled()
            rows.append(terms(side * k * step))
            sizes = _added([sizes, rows[-1]], sizes=True)
            if _change(rows[-1], [0] * len(sizes), sizes[:tested]) < -work.goal - 8:
                ends.append(side * k * step)
                break
    totals, sizes = ([step * x for x in _added(rows, sizes=flag)] for flag in (False, True))
    changes: list[Number] = []
    while not (changes and _has_converged(changes)):
        if (nodes := int((ends[1] - ends[0]) / step)) > 8 * work.goal * (1 + work.goal // 500):
            edges = mp.linspace(*ends, int(ends[1] - ends[0]) + 2)
            totals = _panels(lambda t: terms_at(mp.sinh(t), mp.cosh(t)), edges, sizes[:tested])
            break
        rows = [terms(ends[0] + (k + 0.5) * step) for k in range(nodes)]
        step, old = step / 2, totals
        totals = [x / 2 + step * y for x, y in zip(old, _added(rows), strict=True)]
        sizes = [x / 2 + step * y for x, y in zip(sizes, _added(rows, sizes=True), strict=True)]
        changes.append(_change(totals, old, sizes[:tested]))
    unit, pairs = exp(top) * reach, zip(totals, sizes, strict=True)
    return [unit * perturbed(total, size * tolerance()) for total, size in pairs]


def integrals(
    integrand: Integrand, edges: Sequence[Number], modes: Sequence[Number] = ()
) -> list[Number]:
    """Integrals between ascending edges, with at most one mode of the weight between any two.

    Each interval is mapped to the whole line, which turns a pole at an edge, or a heavy tail, into
    an exponential decay. A mode that is narrow, or on the whole line, must be among `modes`.
    """

    def over(low: Number, high: Number) -> list[Number]:
        mode = next((x for x in modes if low < x < high), None)
        line = Interval(low, high)
        if mode is not None and not (is_finite(low) or is_finite(high)):
            line = Interval(low, high, mode, _half_width(lambda x: integrand(x)[0], mode))

        def mapped(u: Number) -> tuple[Number, Sequence[Number]]:
            x, slope = line.at(u)
            log_weight, factors = integrand(x)
            return log_weight + log(slope), factors

        return line_integrals(mapped, 0 if mode is None else line.place(mode))

    return _added([over(*ends) for ends in pairwise(edges)])


def _half_width(height: Function, mode: Number) -> Number:
    """About how far from its mode a log weight has fallen by 30."""
    floor, width = height(mode) - 30, mp.one
    while height(mode + width) < floor:
        width /= 4
    while height(mode + 2 * width) > floor and width < 2**2000:
        width *= 2
    return width


@lru_cache(maxsize=8)
def _gregory_coefficients(order: int) -> list[Fraction]:
    """The Taylor coefficients of x/log(1 + x), after the first."""
    found = [Fraction(1)]
    for n in range(1, order + 1):
        work.spend(n * order // 20)
        found.append(
            -sum((c * (-1) ** (n - j) / (n - j + 1) for j, c in enumerate(found)), Fraction())
        )
    return found[1:]


@nested()
def long_sum(summand: Integrand, low: int, high: Number, mode: int) -> Number:
    """Σ weight·factor from `low` to `high`, for one factor and a weight that varies slowly.

    Gregory's formula gives it as the integral, plus a series of differences at each end. The terms
    near the ends, where the summand may be close to a singularity, are added one by one.
    """
    order = 16 * (work.goal // 48 + 1)

    def terms(start: int, inward: int, number: int) -> list[Number]:
        work.spend(number * _NODE_COST)
        pairs = (summand(Fraction(start + inward * k)) for k in range(number))
        return [exp(log_weight) * factors[0] for log_weight, factors in pairs]

    if is_finite(high) and high - low < 9 * order:
        return mp.fsum(terms(low, 1, int(high) - low + 1))
    start, stop = low + 3 * order, high - 3 * order
    (total,) = integrals(summand, [start, *[mode] * bool(start < mode < stop), stop])
    doubts = []
    for end, inward in [(low, 1), (int(high), -1)] if is_finite(high) else [(low, 1)]:
        with extra_bits(order):
            found = terms(end, inward, 4 * order)
            differences, total = found[3 * order :], total + mp.fsum(found[: 3 * order])
            for coefficient in _gregory_coefficients(order):
                total += (last := differences[0] * coefficient)
                differences = [after - before for before, after in pairwise(differences)]
            doubts.append(abs(last))
    if max(doubts) > 2**20 * tolerance() * abs(total):
        raise UndecidedError("a long sum did not converge")
    return perturbed(total, sum(doubts))
