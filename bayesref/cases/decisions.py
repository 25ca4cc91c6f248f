"""Drawing the arms of an experiment, and the samples and limits of a test.

Arms that are drawn apart hardly ever overlap, and then every answer is 0 or 1. So most are drawn
with like sizes, and with means that lie within a few standard deviations.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final

from bayesref.cases.draw import Draw, count_in, entries, log_uniform, pick, positive_in, rounded
from bayesref.cases.points import ends_of, point
from bayesref.cases.tiers import MOST_LOCATION_SCALES
from bayesref.declarations.kinds import Role
from bayesref.errors import UndefinedError

_ARM_COUNTS: Final = (2, 2, 3, 3, 3, 4, 5, 6)
_SHARE_ALIKE: Final = 0.85
_MOST_DEVIATIONS: Final = 4.0
_SHARE_OF_ONE_SAMPLE: Final = 0.45


def _clipped(draw: Draw, value: float) -> float:
    return min(max(value, draw.span[0]), draw.span[1])


def _deviations(entry: Draw) -> float:
    return _MOST_DEVIATIONS * (2 * entry.size - 1) ** 3


def _sizes(draw: Draw) -> list[float]:
    """The first list, which sets the number of arms."""
    each = entries(draw, pick(_ARM_COUNTS, draw.side))
    first = positive_in(draw, *draw.span)
    if each[0].side > _SHARE_ALIKE:
        return [positive_in(entry, *draw.span) for entry in each]
    values = [first * log_uniform(1 / 3, 3, entry.size) for entry in each[1:]]
    return [first, *(_clipped(draw, draw.special(x, float(round(x)), first)) for x in values)]


def _beside_shapes(draw: Draw, power: int) -> list[float]:
    """Scales (power −1) or second shapes (1), which give the arms nearly the same mean."""
    shapes = draw.earlier(Role.ARM_SHAPES)[0]
    each, first = entries(draw, len(shapes)), positive_in(draw, *draw.span)
    if draw.side > _SHARE_ALIKE and draw.tier.boundaries:
        return [positive_in(entry, *draw.span) for entry in each]
    values = [first]
    for shape, entry in zip(shapes[1:], each[1:], strict=True):
        level = first * (shape / shapes[0]) ** power
        spread = min(math.sqrt(1 / shape + (power > 0) / level), 1.0)
        value = level * math.exp(_deviations(entry) * spread)
        values.append(_clipped(draw, draw.special(value, float(round(value)) or value, level)))
    return values


def _shapes(draw: Draw) -> list[float]:
    return _beside_shapes(draw, 1) if draw.earlier(Role.ARM_SHAPES) else _sizes(draw)


def _scales(draw: Draw) -> list[float]:
    return _beside_shapes(draw, -1) if draw.earlier(Role.ARM_SHAPES) else _sizes(draw)


def _means(draw: Draw) -> list[float]:
    sds = draw.earlier(Role.ARM_SCALES)[0]
    centre = math.copysign(log_uniform(0.1, MOST_LOCATION_SCALES, draw.size), draw.side - 0.3)
    reach = 1.0 if draw.side % 0.1 < 0.08 else draw.tier.truncation_sds / 5
    pairs = zip(sds, entries(draw, len(sds)), strict=True)
    means = [centre * min(sds) + sd * reach * _deviations(entry) for sd, entry in pairs]
    return draw.special(means, [rounded(mean, 4) for mean in means], [means[0]] * len(means))


def _second_sample_size(draw: Draw) -> int:
    first = int(draw.earlier(Role.SAMPLE_SIZE)[0])
    if first > 1 and draw.side < _SHARE_OF_ONE_SAMPLE:
        return 0
    return max(draw.special(count_in(draw, 1, draw.tier.most_count), first), 3 - first, 1)


def _null(draw: Draw) -> float:
    return float(next(iter(draw.earlier(Role.PARAMETER)), 0.0))


def _limit(draw: Draw) -> float:
    """A point of a model's posterior, or an effect size."""
    if null := [a for a in draw.quantity.arguments if a.kind.role is Role.PARAMETER]:
        return float(point(draw._replace(argument=null[0], size=draw.generator().random())))
    most = 30.0 if draw.tier.boundaries else 1.0
    size = rounded(log_uniform(0.05 / most, most, draw.size), 17 if draw.is_plain else 1)
    return math.copysign(size, draw.side % 0.1 - 0.05)


def _support(draw: Draw) -> tuple[float, float]:
    """Of what the limits apply to."""
    if draw.earlier(Role.PARAMETER):
        with suppress(UndefinedError):
            return ends_of(draw.subject().posterior_distribution())
    return -math.inf, math.inf


def _lower_limit(draw: Draw) -> float:
    """Most tests are two-sided or one-sided."""
    lower = -math.inf if draw.side < 0.55 else _null(draw) if draw.side < 0.8 else _limit(draw)
    most = min(_support(draw)[1], *map(float, draw.earlier(Role.UPPER_LIMIT)), math.inf)
    return lower if lower < most else -math.inf


def _upper_limit(draw: Draw) -> float:
    lower, null = float(draw.earlier(Role.LOWER_LIMIT)[0]), _null(draw)
    if lower in (-math.inf, null):
        upper = math.inf if draw.side < 0.55 else null if draw.side < 0.9 else _limit(draw)
    else:
        upper = math.inf if draw.side < 0.2 else max(_limit(draw), 2 * null - lower)
    return upper if upper > max(lower, _support(draw)[0]) else math.inf


DECISION_ROLES: Final[dict[Role, Callable[[Draw], Any]]] = {
    Role.ARM_SHAPES: _shapes,
    Role.ARM_SCALES: _scales,
    Role.ARM_MEANS: _means,
    Role.SECOND_SAMPLE_SIZE: _second_sample_size,
    Role.LOWER_LIMIT: _lower_limit,
    Role.UPPER_LIMIT: _upper_limit,
}
