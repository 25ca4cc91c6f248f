"""The likelihood of a t statistic, averaged over a Cauchy prior for its noncentrality λ.

With ρ = t/√(ν + t²), the noncentral t density over the central one is

    L(λ) = exp(−λ²/2)·I(ν, ρλ)/I(ν, 0),    where I(ν, u) = ∫₀^∞ x^ν exp(ux − x²/2) dx.

L is log-concave, as a marginal of a log-concave function of x and λ. Both integrals have positive
integrands, so a tail of any size keeps its digits. docs/audit/decisions.md derives the bounds.
"""

from functools import lru_cache
from math import log
from typing import Final, NamedTuple

from bayesref.numerics.exact import INF, NEG_INF, ZERO, Exact, Extended, Infinity, magnitude
from bayesref.numerics.log_concave import (
    Analytic,
    Box,
    Extent,
    Integrands,
    Tangent,
    extent,
    gauss_error,
    gauss_order,
    gauss_rule,
    integrate,
    lesser,
)
from bayesref.numerics.working import (
    Ball,
    Imprecise,
    ball,
    extra_bits,
    midpoint,
    power_of_two,
    within,
    work,
)

_STEP: Final = Exact(9, 8)
"""One rule serves for all modes m whose ν + m² are within the square of this factor."""
_ELLIPSES: Final = (2.0, 3.5)
_LONGEST_SERIES: Final = 40


class _Rule(NamedTuple):
    """∫ exp(ν(log(1 + w) − w) − m²w²/2) dw over w > −1 is Σ weight·exp(m²·rate) + error."""

    terms: list[tuple[Ball, Ball]]
    error: Ball


def _log_modulus(left: Ball, height: Ball) -> Ball:
    """A bound of log |(1 + w)·exp(−w)| where Re w ≥ left and |Im w| ≤ height."""
    height = height.upper()

    def at(x: Ball) -> Ball:
        return ((1 + x) * (1 + x) + height * height).log() / 2 - x

    # Along a horizontal line it falls, but for one peak if the line is low enough.
    peak = ((1 - 4 * height * height).nonnegative_part().sqrt() - 1) / 2
    return at(left).max(at(peak)) if not 2 * height > 1 else at(left)


@lru_cache(maxsize=1024)
def _rule(df: int, level: int, goal: int, precision: int) -> _Rule:
    """For every m with ν + m² between ν·_STEP^level and _STEP² times that."""
    sharpness = ball(_STEP) ** level * df
    least, most = (sharpness - df).nonnegative_part(), sharpness * _STEP**2 - df
    nats = goal * log(2) + 2

    def fall(w: Ball) -> tuple[Ball, Ball]:
        """−log of a bound of the integrand, which is convex, and its slope."""
        return df * (w - w.log1p()) + least * w * w / 2, df * w / (1 + w) + least * w

    high = reach = (2 * nats / sharpness).sqrt().mid()
    for _ in range(4):
        value, slope = fall(high)
        high = (high - (value - nats) / slope).mid()
    low = -reach if reach < 0.99 else ball(-1)
    beyond = [fall(end) for end in (low, high) if end > -1]
    error = sum(((-value).exp() / abs(slope) for value, slope in beyond), ball(0))

    centre, half, choices = (low + high) / 2, (high - low) / 2, []
    for size in _ELLIPSES:
        box = Box.around_ellipse(centre, half, size)
        modulus = (
            df * _log_modulus(centre - box.reach, box.height) + most * box.height * box.height / 2
        ).exp()
        order = gauss_order(half, size, modulus * sharpness.sqrt() * power_of_two(goal))
        choices.append((order, size, modulus))
    order, size, modulus = min(choices, key=lambda choice: choice[0])
    if not order < 10 * goal:
        raise Imprecise
    points = ((centre + half * node, half * weight) for node, weight in gauss_rule(int(order)))
    terms = [(weight * (df * (w.log1p() - w)).exp(), -w * w / 2) for w, weight in points]
    return _Rule(terms, within(error + modulus * gauss_error(half, size, int(order))))


@lru_cache(maxsize=16)
def _log_central(df: int, precision: int) -> Ball:
    """log I(ν, 0)."""
    return ball(Exact(df + 1, 2)).lgamma() + Exact(df - 1, 2) * Ball.const_log2()


def _by_series(df: int, u: Ball, size: float) -> Ball:
    """The even and the odd powers of u are each one of Kummer's functions. They cancel if u < 0."""
    work.spend(10 + int(size), work.bits)
    with extra_bits(0 if u > 0 else 8 + 32 * int(size / 10 + 1)):
        u, central = u.mid(), _log_central(df, work.bits)
        half_square, ratio = u * u / 2, (_log_central(df + 1, work.bits) - central).exp()
        even = half_square.hypgeom_1f1(Exact(df + 1, 2), Exact(1, 2))
        odd = half_square.hypgeom_1f1(Exact(df + 2, 2), Exact(3, 2))
        return central + (even + u * ratio * odd).log()


def log_moment(df: int, u: Ball, bits: int) -> Ball:
    """log I(ν, u) to about `bits` bits."""
    steepness = (ball(df + 1).sqrt() + abs(u)).upper()  # It bounds the derivative by u.
    if (size := float(steepness * abs(u))) < _LONGEST_SERIES:
        return _by_series(df, u, size) + within(steepness * u.rad())
    return _by_rule(df, u, bits)


def _by_rule(df: int, u: Ball, bits: int) -> Ball:
    """By x = m(1 + w), where the mode m has m² = um + ν."""
    root = (u * u + 4 * df).sqrt()
    mode = (u + root) / 2 if u.mid() > 0 else 2 * df / (root - u)
    square = mode * mode
    steps = (square / df).log1p() / ball(_STEP).log()
    if not steps.is_finite():
        raise Imprecise
    level = max(int(float(steps) - 0.01), 0)
    if not (steps < level + 2 and (steps > level or not level)):
        raise Imprecise
    terms, total = _rule(df, level, -(-bits // 16) * 16, work.bits)
    work.spend(3 * len(terms), work.bits)
    for weight, rate in terms:
        total += weight * (square * rate).exp()
    return (df + 1) * mode.log() + square / 2 - df + total.log()


def cauchy_mass(scale: Exact, low: Extended, high: Extended) -> Ball:
    """The mass between two points, as one angle, so that nothing cancels."""
    if isinstance(low, Infinity):
        return ball(1) if isinstance(high, Infinity) else cauchy_mass(scale, -high, INF)
    if isinstance(high, Infinity):
        return Ball.atan2(ball(scale), ball(low)) / Ball.pi()
    return Ball.atan2(ball(scale * (high - low)), ball(scale * scale + low * high)) / Ball.pi()


class _Joint(Integrands):
    """The Cauchy density of the effect δ, times L(δ√n)."""

    count = 1

    def __init__(self, t: Exact, df: int, n: Exact, scale: Exact, bits: int) -> None:
        self.df, self.scale = df, scale
        self.root_n, self.rho = ball(n).sqrt(), t / ball(df + t * t).sqrt()
        self.log_central = _log_central(df, work.bits)
        self._slope_bits = work.bits - bits + 16
        self._known: dict[Exact, Tangent] = {}

    def _prior(self, effect: Ball | Exact) -> Ball:
        return self.scale / (Ball.pi() * (effect * effect + self.scale**2))

    def _likelihood(self, shift: Ball, log_moment: Ball) -> Ball:
        return (log_moment - shift * shift / 2 - self.log_central).exp()

    def _tangent(self, effect: Exact) -> Tangent:
        """Of L, in δ. The derivative of I(ν, u) by u is I(ν + 1, u)."""
        if effect not in self._known:
            shift = effect * self.root_n
            own, next_one = (
                log_moment(df, self.rho * shift, self._slope_bits) for df in (self.df, self.df + 1)
            )
            slope = (self.rho * (next_one - own).exp() - shift) * self.root_n
            self._known[effect] = Tangent(self._likelihood(shift, own), slope)
        return self._known[effect]

    def extents(self, low: Extended, high: Extended) -> list[Extent]:
        ends = [end for end in (low, high) if isinstance(end, Exact)]
        width = ball(ends[1] - ends[0]) if len(ends) == 2 else Ball.pos_inf()
        first, last = (
            self._tangent(end) if isinstance(end, Exact) else None for end in (low, high)
        )
        least, most = extent(first, last, width)
        nearest = ZERO if low < ZERO < high else min(map(abs, ends))
        most *= self._prior(nearest)
        least *= self._prior(max(map(abs, ends)))
        if first is not None and last is not None:
            # The prior may be a spike, across which the likelihood hardly changes.
            mass = cauchy_mass(self.scale, low, high)
            most = lesser(most, mass * lesser(first.greatest(width), last.greatest(width)))
            least = least.max(mass * first.value.min(last.value))
        return [Extent(least.mid(), most.upper())]

    def around(self, low: Exact, high: Exact, wanted: list[int], bits: int) -> Analytic:
        tangent = self._tangent((low + high) / 2)

        def moduli(box: Box) -> list[Ball] | None:
            centre, height = abs(box.centre), box.height
            aside, below = (
                x.lower().max(ball(0)) for x in (centre - box.reach, self.scale - height)
            )
            if not (aside > 0 or below > 0):
                return None
            to_poles = (aside * aside + below * below) * (aside * aside + self.scale**2)
            # L is a normal density's convolution, so |L(λ + iy)| ≤ exp(y²/2)·L(λ).
            bound = ((height * self.root_n) ** 2 / 2).upper().exp() * tangent.greatest(box.reach)
            if aside > height:
                # Turning the path of x gives |L(z)| ≤ (|z|/ζ)^(ν+1)·L(ζ), where ζ² = Re z².
                inner = aside * aside - height * height
                growth = ((2 * height * height / inner).log1p() * Exact(self.df + 1, 2)).exp()
                turned = growth * tangent.greatest(box.reach.max(centre - inner.sqrt()))
                bound = lesser(bound, turned)
            return [bound * self.scale / (Ball.pi() * to_poles.sqrt())]

        def values(effect: Ball) -> list[Ball]:
            shift = effect * self.root_n
            moment = log_moment(self.df, self.rho * shift, bits - 12)
            return [self._prior(effect) * self._likelihood(shift, moment)]

        return Analytic(moduli, values)


def mean_likelihood_ratio(
    t: Exact, df: int, n: Exact, scale: Exact, low: Extended = NEG_INF, high: Extended = INF
) -> Ball:
    """The mean of L(δ√n), where δ is Cauchy about 0 with this scale, cut to low < δ < high."""
    bits = work.bits - 12
    with extra_bits(max(magnitude(t), 0) + 16):
        estimate = midpoint(t / ball(n).sqrt())
        spread = midpoint(ball((1 + t * t / (2 * df)) / n).sqrt())
    start = min(max(estimate, low), high)
    assert isinstance(start, Exact)
    ends = [end for end in (low, high) if isinstance(end, Exact)]
    lost = magnitude(df + t * t + start * start * n)
    if len(ends) == 2 and start:
        lost += max(magnitude(start / (ends[1] - ends[0])), 0)
    with extra_bits(lost + 16):
        joint = _Joint(t, df, n, scale, bits)
        (total,) = integrate(joint, low, high, start, Exact(2) ** (magnitude(spread) + 2), bits)
        return total / cauchy_mass(scale, low, high)
