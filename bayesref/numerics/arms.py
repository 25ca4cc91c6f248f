"""Of several independent variables: the probability that each is the largest, and its shortfall.

Each variable is written in a coordinate t in which its density k is log-concave, and so are its
tails F and S: the log of a gamma, the log odds of a beta, a normal itself. Then

    P(i is the largest) = ∫ kᵢ ∏_{j≠i} Fⱼ dt,
    E(largest − θᵢ)     = ∫ P(θᵢ < x < largest) dx = Σ_{j≠i} ∫ Fᵢ Sⱼ ∏_{l<j, l≠i} Fₗ (dx/dt) dt.

Nothing cancels, and running products give all the integrands at a point in linear time.
docs/audit/decisions.md derives the bounds off the real line.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import mul
from typing import Final, NamedTuple, TypeVar

from bayesref.numerics.exact import INF, NEG_INF, ONE, Exact, Extended, Infinity, magnitude
from bayesref.numerics.incomplete import ErrorFunction, IncompleteBeta, IncompleteGamma, Tails
from bayesref.numerics.log_concave import (
    Analytic,
    Box,
    Extent,
    Integrands,
    Tangent,
    extent,
    integrate,
)
from bayesref.numerics.pairs.substitutions import BetaSubstitution, GammaSubstitution, Substitution
from bayesref.numerics.working import Ball, ball, extra_bits, midpoint, power_of_two, within, work

_Factor = TypeVar("_Factor", Ball, Tangent)
_NORMAL_TAIL_STARTS: Final = 6


class Arm(ABC):
    """One variable θ, in its coordinate t."""

    @abstractmethod
    def tails(self, t: Ball, bits: int) -> Tails:
        """F, S and k, to about `bits` bits."""

    @abstractmethod
    def slope(self, t: Ball) -> Ball:
        """d log k/dt."""

    @abstractmethod
    def growth(self, box: Box) -> Ball | None:
        """A bound of |k(t + iy)|/k(t) over a box; None if it may hold a singularity."""

    @abstractmethod
    def peak(self) -> tuple[Ball, Ball]:
        """The mode of k, and about its width."""

    @abstractmethod
    def lost_bits(self, other: "Arm") -> int:
        """How many cancel in log k, out to where the other arm's mass lies."""

    @abstractmethod
    def jacobian(self, t: Ball) -> Tangent:
        """dθ/dt, which is log-concave, and is the same for all arms of a family."""

    def jacobian_growth(self, box: Box) -> Ball | None:
        return ball(1)


class _IncompleteArm(Arm):
    def __init__(self, substitution: Substitution) -> None:
        self._substitution, self._function = substitution, substitution.incomplete

    def tails(self, t: Ball, bits: int) -> Tails:
        r, full = self._substitution.at(t), work.bits
        work.use(bits)
        tails = self._function.tails(r)
        work.use(full)
        return tails

    def slope(self, t: Ball) -> Ball:
        return self._function.slope(self._substitution.at(t))

    def growth(self, box: Box) -> Ball | None:
        return self._substitution.growth(box)

    def peak(self) -> tuple[Ball, Ball]:
        mode = (ball(self._function.mode()) / self._substitution.rate).log()
        return mode, 1 / ball(1 + self._function.least_shape()).sqrt()

    def lost_bits(self, other: Arm) -> int:
        return self._function.size_bits() - min(magnitude(self._function.least_shape()), 0)


class GammaArm(_IncompleteArm):
    """t = log θ."""

    def __init__(self, shape: Exact, scale: Exact) -> None:
        super().__init__(GammaSubstitution(IncompleteGamma(shape), None, 1 / scale, 1))
        self._mean, self._scale = shape * scale, scale

    def lost_bits(self, other: Arm) -> int:
        assert isinstance(other, GammaArm)
        return super().lost_bits(other) + max(magnitude(other._mean / self._mean), 0)

    def jacobian(self, t: Ball) -> Tangent:
        return Tangent(t.exp(), ball(1))


class BetaArm(_IncompleteArm):
    """t = log(θ/(1 − θ))."""

    def __init__(self, a: Exact, b: Exact) -> None:
        super().__init__(BetaSubstitution(IncompleteBeta(a, b), None, 1))

    def jacobian(self, t: Ball) -> Tangent:
        return Tangent(1 / (2 + 2 * t.cosh()), -(t / 2).tanh())

    def jacobian_growth(self, box: Box) -> Ball | None:
        return BetaArm(ONE, ONE).growth(box)


class NormalArm(Arm):
    """t = θ."""

    def __init__(self, mean: Exact, sd: Exact) -> None:
        self._mean, self._sd = mean, sd

    def tails(self, t: Ball, bits: int) -> Tails:
        z = (t - self._mean) / self._sd
        half_square = z * z / 2
        density = (-half_square).exp() / ((2 * Ball.pi()).sqrt() * self._sd)
        if not abs(z) > _NORMAL_TAIL_STARTS:
            root = z / ball(2).sqrt()
            return (-root).erfc() / 2, root.erfc() / 2, density
        outer = ErrorFunction().tails(half_square)[1] / 2
        return (1 - outer, outer, density) if z > 0 else (outer, 1 - outer, density)

    def slope(self, t: Ball) -> Ball:
        return (self._mean - t) / self._sd**2

    def growth(self, box: Box) -> Ball:
        return (box.height * box.height / (2 * self._sd**2)).upper().exp()

    def peak(self) -> tuple[Ball, Ball]:
        return ball(self._mean), ball(self._sd)

    def lost_bits(self, other: Arm) -> int:
        assert isinstance(other, NormalArm)
        reach = abs(self._mean - other._mean) + other._sd + self._sd
        return magnitude(reach / self._sd) + magnitude((abs(self._mean) + reach) / self._sd)

    def jacobian(self, t: Ball) -> Tangent:
        return Tangent(ball(1), ball(0))


class _Tangents(NamedTuple):
    """Of one arm at one point."""

    lower: Tangent
    upper: Tangent
    density: Tangent


def _off_the_line(tail: Tangent, density: Tangent, growth: Ball, box: Box) -> Tangent:
    """|T(t + iy)| ≤ T(t) + |y|·growth·k(t), and each term is under its tangent at the centre."""
    beside = Tangent(density.value, density.slope - tail.slope).greatest(box.reach)
    return Tangent(tail.value + box.height * growth * beside, tail.slope)


class _Products(Integrands):
    """For each arm, a function of its own times the lower tails of other arms."""

    def __init__(self, arms: Sequence[Arm], bits: int) -> None:
        self.arms, self.cost = arms, len(arms)
        self._known: dict[Exact, list[_Tangents]] = {}
        self._known_products: dict[Exact, list[Tangent]] = {}
        self._negligible = power_of_two(-bits - 4) / len(arms)
        self._slope_bits = work.bits - bits + 30

    @abstractmethod
    def _combined(self, own: list[_Factor], lowers: list[_Factor], one: _Factor) -> list[_Factor]:
        """The integrands, from each arm's own factor and its lower tail."""

    @abstractmethod
    def _own(self, k: int, t: Ball, tails: Tails) -> Ball: ...

    @abstractmethod
    def _own_tangent(self, k: int, t: Ball, arm: _Tangents) -> Tangent: ...

    @abstractmethod
    def _own_bound(self, k: int, box: Box, arm: _Tangents) -> Tangent | None: ...

    def _tangents(self, point: Exact) -> list[_Tangents]:
        if point not in self._known:
            t, found = ball(point), []
            for arm in self.arms:
                lower, upper, density = arm.tails(t, self._slope_bits)
                found.append(
                    _Tangents(
                        Tangent(ball(lower), density / lower),
                        Tangent(ball(upper), -density / upper),
                        Tangent(density, arm.slope(t)),
                    )
                )
            self._known[point] = found
        return self._known[point]

    def _products(self, point: Extended) -> Sequence[Tangent | None]:
        if isinstance(point, Infinity):
            return [None] * self.count
        if point not in self._known_products:
            arms, t = self._tangents(point), ball(point)
            own = [self._own_tangent(k, t, arm) for k, arm in enumerate(arms)]
            lowers = [arm.lower for arm in arms]
            self._known_products[point] = self._combined(own, lowers, Tangent(ball(1), ball(0)))
        return self._known_products[point]

    def extents(self, low: Extended, high: Extended) -> list[Extent]:
        is_finite = isinstance(low, Exact) and isinstance(high, Exact)
        width = ball(high - low) if is_finite else Ball.pos_inf()  # type: ignore[operator]
        ends = zip(self._products(low), self._products(high), strict=True)
        return [extent(first, last, width) for first, last in ends]

    def around(self, low: Exact, high: Exact, wanted: list[int], bits: int) -> Analytic:
        # An arm that is almost surely below the panel is a constant factor, and need not be
        # bounded off the real line, where a gamma's tail is huge.
        constants = {
            k: 1 + within(arm.upper.value)
            for k, arm in enumerate(self._tangents(low))
            if arm.upper.value < self._negligible
        }
        middle, needed = self._tangents((low + high) / 2), self._needed(wanted)
        zero, one = ball(0), ball(1)

        def moduli(box: Box) -> list[Ball] | None:
            own, lowers = [], []
            for k, (arm, at) in enumerate(zip(self.arms, middle, strict=True)):
                bound = self._own_bound(k, box, at) if k in needed else Tangent(zero, zero)
                growth = one if k in constants else arm.growth(box)
                if bound is None or growth is None:
                    return None
                own.append(bound)
                is_constant = k in constants
                lowers.append(
                    Tangent(one, zero)
                    if is_constant
                    else _off_the_line(at.lower, at.density, growth, box)
                )
            products = self._combined(own, lowers, Tangent(one, zero))
            return [products[k].greatest(box.reach) for k in wanted]

        def values(t: Ball) -> list[Ball]:
            own, lowers = [], []
            for k, arm in enumerate(self.arms):
                is_unused = k in constants and k not in needed
                tails = (one, zero, zero) if is_unused else arm.tails(t, bits)
                own.append(self._own(k, t, tails) if k in needed else zero)
                lowers.append(constants[k] if k in constants else ball(tails[0]))
            products = self._combined(own, lowers, one)
            return [products[k] for k in wanted]

        return Analytic(moduli, values)

    def _needed(self, wanted: list[int]) -> set[int]:
        """The arms whose own factors are in these integrands."""
        return set(wanted)


class _Largest(_Products):
    def __init__(self, arms: Sequence[Arm], bits: int) -> None:
        super().__init__(arms, bits)
        self.count = len(arms)

    def _combined(self, own: list[_Factor], lowers: list[_Factor], one: _Factor) -> list[_Factor]:
        before = [one]
        after = [one]
        for first, last in zip(lowers[:-1], lowers[:0:-1], strict=True):
            before.append(before[-1] * first)
            after.append(after[-1] * last)
        return [a * (b * c) for a, b, c in zip(own, before, reversed(after), strict=True)]

    def _own(self, k: int, t: Ball, tails: Tails) -> Ball:
        return tails[2]

    def _own_tangent(self, k: int, t: Ball, arm: _Tangents) -> Tangent:
        return arm.density

    def _own_bound(self, k: int, box: Box, arm: _Tangents) -> Tangent | None:
        growth = self.arms[k].growth(box)
        return None if growth is None else Tangent(arm.density.value * growth, arm.density.slope)


class _Shortfall(_Products):
    """Of the first arm. Its own factor is the Jacobian, and every other's is its upper tail."""

    is_summed = True

    def __init__(self, arms: Sequence[Arm], bits: int) -> None:
        super().__init__(arms, bits)
        self.count = len(arms) - 1

    def _combined(self, own: list[_Factor], lowers: list[_Factor], one: _Factor) -> list[_Factor]:
        before = accumulate(lowers[1:-1], mul, initial=own[0] * lowers[0])
        return [a * b for a, b in zip(own[1:], before, strict=True)]

    def _needed(self, wanted: list[int]) -> set[int]:
        return {0, *(k + 1 for k in wanted)}

    def _own(self, k: int, t: Ball, tails: Tails) -> Ball:
        return ball(tails[1]) if k else self.arms[0].jacobian(t).value

    def _own_tangent(self, k: int, t: Ball, arm: _Tangents) -> Tangent:
        return arm.upper if k else self.arms[0].jacobian(t)

    def _own_bound(self, k: int, box: Box, arm: _Tangents) -> Tangent | None:
        if (growth := self.arms[k].growth(box) if k else self.arms[0].jacobian_growth(box)) is None:
            return None
        if k:
            return _off_the_line(arm.upper, arm.density, growth, box)
        return self.arms[0].jacobian(box.centre) * Tangent(growth, ball(0))


def _integrals(kind: Callable[[Sequence[Arm], int], _Products], arms: Sequence[Arm]) -> list[Ball]:
    bits = work.bits - 12
    with extra_bits(200):
        peaks = [arm.peak() for arm in arms]
        top = max(range(len(arms)), key=lambda k: peaks[k][0].mid())
        widest = max(range(len(arms)), key=lambda k: peaks[k][1].mid())
    lost = max(arm.lost_bits(arms[other]) for arm in arms for other in (top, widest))
    with extra_bits(lost + len(arms).bit_length() + 8):
        mode, width = arms[top].peak()
        stride = Exact(2) ** (magnitude(midpoint(width)) + 2)
        start = (8 * midpoint(mode) / stride).floor() * stride / 8
        return integrate(kind(arms, bits), NEG_INF, INF, start, stride, bits)


def largest_probabilities(arms: Sequence[Arm]) -> list[Ball]:
    """For each of two or more arms, the probability that it is the largest."""
    return _integrals(_Largest, arms)


def shortfall(arms: Sequence[Arm]) -> Ball:
    """E(largest − θ), for the first of two or more arms."""
    return sum(_integrals(_Shortfall, arms), ball(0))
