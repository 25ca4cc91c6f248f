"""One argument's coordinates, and the ways of turning them into a number.

Numbers are spread evenly in the logarithm, and are often moved onto a special value.
"""

import math
from collections.abc import Sequence
from random import Random
from typing import Any, Final, NamedTuple, TypeVar

from bayesref.cases.tiers import Tier
from bayesref.catalogue.quantity import Argument, Quantity
from bayesref.declarations.kinds import Role, Span
from bayesref.distributions.gradients import Member
from bayesref.numerics.floats import FloatFormat

PLAIN_SHARE: Final = 0.65
"""The share of draws that are left where they fall."""

_BESIDE: Final = (-1e-3, -1e-9, 0.0, 1e-9, 1e-3)
"""Relative steps off a special value. None is made less than `_LEAST_ULPS_BESIDE`."""
_LEAST_ULPS_BESIDE: Final = 16
"""Just more than an input is allowed to move."""

_DECADES_NEAR_ZERO: Final = 6

_Item = TypeVar("_Item")


class Draw(NamedTuple):
    """One argument's three coordinates in [0, 1), and the arguments drawn before it.

    `size` sets its magnitude, `side` its sign or tail, and `flavour` whether it is a special value.
    """

    quantity: Quantity
    tier: Tier
    argument: Argument
    drawn: dict[str, Any]
    size: float
    side: float
    flavour: float

    @property
    def is_plain(self) -> bool:
        return self.flavour < PLAIN_SHARE

    @property
    def span(self) -> Span:
        span = self.tier.span(self.argument.kind)
        assert span, f"{self.argument.name} of {self.quantity.name} must declare its ranges"
        return span

    def special(self, plain: _Item, *specials: _Item) -> _Item:
        """`plain` for most draws, and otherwise one of the special values."""
        if self.is_plain:
            return plain
        return pick(specials, (self.flavour - PLAIN_SHARE) / (1 - PLAIN_SHARE))

    def earlier(self, role: Role) -> list[Any]:
        """The values drawn so far for a role."""
        return with_role(self.quantity, self.drawn, role)

    def generator(self) -> Random:
        """More randomness, for a list, that depends on the coordinates alone."""
        return Random(hash((self.size, self.side, self.flavour)))

    def subject(self) -> Any:
        return subject_of(self.quantity, self.drawn)


def entries(draw: Draw, count: int) -> list[Draw]:
    """One draw for each entry of a list."""
    uniform = draw.generator().random
    return [draw._replace(size=uniform(), side=uniform(), flavour=uniform()) for _ in range(count)]


def with_role(quantity: Quantity, args: dict[str, Any], role: Role) -> list[Any]:
    return [args[a.name] for a in quantity.arguments if a.kind.role == role and a.name in args]


def is_generator(quantity: Quantity) -> bool:
    """Whether it gives independent draws of a distribution, unlike a posterior's chains."""
    return quantity.is_sampler and issubclass(quantity.subject.formulas, Member)


def has_exponent(quantity: Quantity) -> bool:
    return any(argument.kind.is_exponent for argument in quantity.subject_arguments)


def scale_beside(quantity: Quantity, argument: Argument, args: dict[str, Any]) -> float:
    """The scale in which a location or a bound is measured: the next one among the arguments."""
    arguments = quantity.arguments
    place = arguments.index(argument)
    scales = [a for a in arguments[place:] + arguments[:place] if a.kind.role == Role.SCALE]
    if not scales or not 0 < (scale := float(args[scales[0].name])) < math.inf:
        return 1.0
    return float(scale ** (1 / scales[0].kind.power))


def mean_and_sd(quantity: Quantity, args: dict[str, Any]) -> tuple[float, float]:
    """Of the normal that a quantity truncates, whichever power of the sd it is given."""
    mean = next(a for a in quantity.arguments if a.kind.role is Role.LOCATION)
    return float(args[mean.name]), scale_beside(quantity, mean, args)


def nearest_in(format: FloatFormat, value: Any) -> Any:
    """An argument, or all of a case's, with each real number rounded to the format."""
    if type(value) is dict:
        return {name: nearest_in(format, each) for name, each in value.items()}
    if type(value) is list:
        return [nearest_in(format, each) for each in value]
    return format.nearest(value) if type(value) is float else value


def subject_of(quantity: Quantity, args: dict[str, Any]) -> Any:
    """The distribution or model that a quantity's arguments describe."""
    return quantity.subject.build({a.name: args[a.name] for a in quantity.subject_arguments})


def pick(items: Sequence[_Item], u: float) -> _Item:
    return items[min(int(u * len(items)), len(items) - 1)]


def log_uniform(low: float, high: float, u: float) -> float:
    return min(max(math.exp(math.log(low) + u * (math.log(high) - math.log(low))), low), high)


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def positive_in(draw: Draw, low: float, high: float) -> float:
    """A positive number: plain, round, whole, half-whole, near one, or equal to an earlier one."""
    value = log_uniform(low, high, draw.size)
    if draw.is_plain:
        return value
    earlier = [] if draw.argument.kind.rank else draw.earlier(draw.argument.kind.role)
    twin = float((earlier or [rounded(value, 2)])[-1])
    step, least_step = pick(_BESIDE, draw.side), _LEAST_ULPS_BESIDE * draw.tier.format.epsilon
    special = draw.special(
        value,
        rounded(value, 1),
        10.0 ** round(math.log10(value)),
        float(round(value)),
        math.floor(value) + 0.5,
        twin,
        pick((0.5, 1.0, 1.0, 1.0, 2.0, 3.0), draw.side),
        pick((1, 2, twin), draw.size) * (1 + math.copysign(max(abs(step), least_step), step)),
    )
    return float(special) if low <= special <= high else value


def signed_in(draw: Draw, low: float, high: float) -> float:
    """A number of either sign: even in its size or in the log of that, and often 0 or round."""
    end = (low if draw.side < 0.5 else high) or low + high
    is_even = draw.flavour < PLAIN_SHARE / 2
    value = end * (draw.size if is_even else log_uniform(1e-3 / max(abs(end), 1), 1, draw.size))
    if low * high > 0:
        value = low + (high - low) * draw.size
    tiny = math.copysign(log_uniform(1e-12, 1e-3, draw.size), end)
    special = draw.special(value, 0.0, 0.0, rounded(value, 1), float(round(value)), tiny)
    return special if low <= special <= high else value


def count_in(draw: Draw, least: int, most: int) -> int:
    value = int(log_uniform(max(least, 1), most + 1, draw.size))
    small = pick((0, 1, 1, 2, 3), draw.side)
    special = draw.special(value, int(rounded(value, 1)), 10 ** round(math.log10(value)), small)
    return special if least <= special <= most else min(value, most)


def tail_from(least: float, u: float) -> float:
    """A tail of at most one half: central a third of the time, and otherwise even in the log."""
    if u < 1 / 3:
        return 0.5 - (0.5 - max(least, 0.01)) * 3 * u
    return log_uniform(least, 0.5, 1.5 * (1 - u))


def near_half(u: float) -> float:
    """A tail just short of one half, where formulas for the two tails cancel."""
    return 0.5 - log_uniform(1e-13, 1e-2, u)


class Range(NamedTuple):
    """What a user sets for one argument, in place of the tier's range. It includes both ends."""

    low: float
    high: float
    whole: bool = False

    def __str__(self) -> str:
        ends = (repr(float(end)).removesuffix(".0") for end in (self.low, self.high))
        return "..".join(ends) + (":whole" if self.whole else "")

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high and not (self.whole and value % 1)

    def in_format(self, format: FloatFormat) -> "Range":
        return Range(format.nearest(self.low), format.nearest(self.high), self.whole)

    def draw(self, draw: Draw) -> float:
        """Even in the logarithm half of the time, and otherwise even; often an end, or round."""
        low, high = self.low, self.high
        if draw.flavour > 0.97:
            value = pick((low, high), draw.side)
        elif low > 0 and (draw.side < 0.5 or not draw.is_plain):
            value = positive_in(draw, low, high)
        else:
            value = self._across_zero(draw) if draw.side < 0.5 else self._even(draw.size)
            special = draw.special(value, rounded(value, 1), rounded(value, 2), 0.0)
            value = special if low <= special <= high else value
        if self.whole:
            return float(min(max(round(value), math.ceil(low)), math.floor(high)))
        return value

    def _even(self, u: float) -> float:
        return min(max(self.low * (1 - u) + self.high * u, self.low), self.high)

    def _across_zero(self, draw: Draw) -> float:
        """A size that is even in the logarithm, on whichever side of zero the range allows."""
        end = pick([end for end in (self.low, self.high) if end] or [0.0], 2 * draw.side)
        value = end * log_uniform(10**-_DECADES_NEAR_ZERO, 1, draw.size)
        return value if self.low <= value <= self.high else self._even(draw.size)
