"""The three tiers of difficulty. They bound what is asked in tests, not what `eval` accepts."""

import math
from functools import cache
from typing import Final, NamedTuple

from bayesref.declarations.kinds import Kind, Role, Span
from bayesref.errors import InvalidError, quoted, suggestion
from bayesref.numerics.floats import FLOAT64, FloatFormat

_SHAPES: Final = (Role.SHAPE, Role.SHAPES, Role.ARM_SHAPES)
_NARROW_EXPONENTS: Final = 200.0
"""How far `wide` takes a logit in float32: well past 89, where exp overflows."""
_DECADES_BESIDE_SCALES: Final = 8
"""Of a format's range, left for the locations and the points that are multiples of a scale."""


class Tier(NamedTuple):
    name: str
    shapes: tuple[float, float]
    most_count: int
    scales: tuple[float, float]
    least_tail: float
    least_log_tail: float
    """The natural log of the least tail at which log operations are asked."""
    truncation_sds: float
    boundaries: bool
    """Whether it includes the ends of the support, and probabilities of 0 and 1."""
    format: FloatFormat = FLOAT64

    @property
    def is_narrow(self) -> bool:
        """Whether its format is shorter than the doubles in which cases are drawn."""
        return self.format != FLOAT64

    def span(self, kind: Kind) -> Span | None:
        """Where a real argument lies: as it declares, or else as all shapes or all scales do."""
        if not kind.ranges:
            is_scale = kind.role in (Role.SCALE, Role.ARM_SCALES)
            return self.shapes if kind.role in _SHAPES else self.scales if is_scale else None
        declared: Span = getattr(kind.ranges, self.name)
        if not self.is_narrow:
            return declared
        low, high = declared
        if kind.is_exponent and self.name == WIDE.name:
            low, high = max(low, -_NARROW_EXPONENTS), min(high, _NARROW_EXPONENTS)
        return _clipped_to((low, high), self.format)


def decades_of(format: FloatFormat) -> int:
    """The format's normal numbers reach this power of ten, and its reciprocal."""
    return int(-math.log10(format.least_normal))


def _clipped_to(span: Span, format: FloatFormat) -> Span:
    """As much of the span as the format holds, with room for multiples of its numbers."""
    most = 10.0 ** (decades_of(format) + 1 - _DECADES_BESIDE_SCALES)
    low, high = max(span[0], 1 / most if span[0] > 0 else -most), min(span[1], most)
    return format.nearest(low), format.nearest(high)


@cache
def in_format(tier: Tier, format: FloatFormat) -> Tier:
    """The tier, reaching as far as the format holds it."""
    if format == tier.format:
        return tier
    return tier._replace(
        shapes=_clipped_to(tier.shapes, format),
        most_count=min(tier.most_count, 2**format.bits),
        scales=_clipped_to(tier.scales, format),
        least_tail=max(tier.least_tail, 10.0 ** -decades_of(format)),
        format=format,
    )


MOST_COUNT: Final = 2**53 - 1
"""In any tier or range: beyond it, doubles skip integers."""
MOST_LOCATION_SCALES: Final = 1000.0
LEAST_SHAPE_OF_DRAWS: Final = 1e-3
"""Where a generator is asked from `wide` on. There, about half of all gamma draws underflow."""

ORDINARY: Final = Tier("ordinary", (0.5, 500.0), 1000, (1e-3, 1e3), 1e-6, -13.8, 5.0, False)
WIDE: Final = Tier("wide", (0.01, 1e6), 10**6, (1e-9, 1e9), 1e-30, -69.0, 40.0, True)
EXTREME: Final = Tier("extreme", (1e-8, 1e15), 10**15, (1e-100, 1e100), 1e-300, -1e6, 1e6, True)

TIERS: Final = {tier.name: tier for tier in (ORDINARY, WIDE, EXTREME)}


def tier_named(name: str) -> Tier:
    if name not in TIERS:
        hint = suggestion(name, TIERS) or f"; the tiers are {', '.join(TIERS)}"
        raise InvalidError(f"there is no tier {quoted(name)}{hint}")
    return TIERS[name]
