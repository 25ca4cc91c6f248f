"""Highest-density regions, solved again from the one that is being judged. None if it is wrong."""

from itertools import pairwise
from math import inf

from tests.independent.numbers import Undefined, allowance, dot, real, tie, working

_MOST_STEPS = 12


def hdr(d, mass, start):
    if mass == 1:
        return [[d.first, d.last]]
    ends = [x for piece in start for x in piece]
    found = _runs(d, mass, ends) if d.discrete else _level_set(d, mass, ends)
    return found and _pieces(found)


def _pieces(ends):
    return [ends[place : place + 2] for place in range(0, len(ends), 2)]


def _excess(d, mass, ends):
    """The region's mass less `mass`, from whichever of the inside and the outside is smaller."""
    step = int(d.discrete)
    if mass < 0.5:
        return sum(d.between(low - step, high) for low, high in _pieces(ends)) - mass
    gaps = _pieces([-inf, *ends, inf])
    return 1 - mass - sum(d.between(low, high - step) for low, high in gaps)


def _is_inside(x, ends):
    return any(low <= x <= high for low, high in _pieces(ends))


def _runs(d, mass, ends):
    """Nothing left out outranks a point inside, and the lowest point inside is needed."""
    beside = [*(k + step for k in ends for step in (-1, 1)), real(d.first), real(d.last)]
    lowest = min(map(d.logpdf, ends))
    is_ranked = all(d.logpdf(k) <= lowest + tie() for k in beside if not _is_inside(k, ends))
    excess = _excess(d, mass, ends) + tie() * min(mass, 1 - mass)
    return [*map(int, ends)] if is_ranked and 0 <= excess < min(map(d.pdf, ends)) else None


def _level_set(d, mass, start):
    def snapped(x):
        return next((real(end) for end in (d.first, d.last) if abs(x - end) <= allowance(x)), x)

    ends = [*map(snapped, start)]
    if not d.first <= min(ends) <= max(ends) <= d.last:
        return None
    inner = [x for x in ends if x not in (d.first, d.last)]
    points = [d.first, *inner, d.last]
    is_clear = all(b - a > 1e6 * max(allowance(a), allowance(b)) for a, b in pairwise(points))
    has_no_sliver = len(set(ends)) == len(ends)  # One at a pole could hide much of the mass.
    solved = _newton(d, mass, ends) if inner and is_clear and has_no_sliver else None
    return solved or (start if _is_bracketed(d, mass, start) else None)


def _newton(d, mass, ends):
    """Moves the inner ends until they have one height and the region has its mass."""
    ends, free = list(ends), [i for i, x in enumerate(ends) if x not in (d.first, d.last)]
    for _ in range(_MOST_STEPS):
        heights = [d.logpdf(ends[i]) for i in free]
        gains = [d.pdf(ends[i]) * (-1) ** (i + 1) for i in free]
        if not all(gains):
            return None
        excess = _excess(d, mass, ends)
        if len(free) == 1:
            level, moves = heights[0], [-excess / gains[0]]
        else:
            slopes = [_slope(d, ends[i], ends) for i in free]
            yields = [gain / slope for gain, slope in zip(gains, slopes, strict=True)]
            level = (dot(yields, heights) - excess) / sum(yields)
            moves = [
                (level - height) / slope for height, slope in zip(heights, slopes, strict=True)
            ]
        for i, move in zip(free, moves, strict=True):
            ends[i] += move
        if all(abs(m) <= allowance(ends[i]) / 1e4 for i, m in zip(free, moves, strict=True)):
            return ends if _is_highest(d, ends, free, level) else None
    return None


def _slope(d, x, ends):
    room = min(abs(x - other) for other in (*ends, d.first, d.last) if other != x)
    step = room * real(2) ** -(2 * working().digits + 20)
    return (d.logpdf(x + step) - d.logpdf(x - step)) / (2 * step)


def _is_highest(d, ends, free, level):
    fixed = [x for place, x in enumerate(ends) if place not in free]
    probes = [*((a + b) / 2 for a, b in pairwise(ends)), *fixed, real(d.first), real(d.last)]
    try:
        probes += d.peaks()
    except Undefined:  # It is flat.
        return True
    slack = allowance(real(1))
    return all(
        d.logpdf(x) >= level - slack if _is_inside(x, ends) else d.logpdf(x) <= level + slack
        for x in probes
    )


def _is_bracketed(d, mass, ends):
    """For ends too near each other, or the support's, for their digits to start Newton's method.

    Within their allowances they must be able to hold the mass, and to have one height, unless
    they are ends of the support and higher.
    """
    reaches = [allowance(x) * (-1) ** (place + 1) for place, x in enumerate(ends)]
    narrowest, widest = (
        _excess(d, mass, [x + side * reach for x, reach in zip(ends, reaches, strict=True)])
        for side in (-1, 1)
    )
    floors, ceilings = [], []
    for x in ends:
        around = [min(max(x + side * allowance(x), d.first), d.last) for side in (-1, 0, 1)]
        heights = [d.logpdf(real(point)) for point in around]
        floors.append(-inf if around[0] == d.first or around[2] == d.last else min(heights))
        ceilings.append(max(heights))
    return narrowest <= 0 <= widest and max(floors) <= min(ceilings) + tie()
