"""Finding a local mode of a log density of one variable, and its width. Nothing here is proved."""

from collections.abc import Callable
from typing import Final, NamedTuple

from flint import arb

from bayesref.errors import UndecidedError

_MOST_STEPS: Final = 3_000


class LocalMode(NamedTuple):
    location: arb
    width: arb
    """About the distance over which the function falls by 1/2, on its steeper side."""
    height: arb


def maximise(log_f: Callable[[arb], arb], start: arb, step: arb, farthest: arb) -> LocalMode:
    """The mode uphill of `start`, to within its width. `log_f` gives exact numbers or −∞."""
    points = [(t, log_f(t)) for t in ((start - step).mid(), start, (start + step).mid())]
    for _ in range(_MOST_STEPS):
        (a, at_a), (b, at_b), (c, at_c) = points
        if not abs(b) < farthest:
            raise UndecidedError("the density keeps rising towards an end, so it may be improper")
        if at_c > at_b and at_c >= at_a:
            t = (c + 3 * (c - b)).mid()
            points = [*points[1:], (t, log_f(t))]
        elif at_a > at_b:
            t = (a - 3 * (b - a)).mid()
            points = [(t, log_f(t)), *points[:2]]
        elif not at_b.is_finite():
            raise UndecidedError("the density is zero at a hint: give a point where its mass lies")
        elif at_b - at_a < 2 and at_b - at_c < 2:
            sides = ((b - a, at_b - at_a), (c - b, at_b - at_c))
            return LocalMode(
                b, min((gap / (2 * fall + 0.01).sqrt()).mid() for gap, fall in sides), at_b
            )
        else:
            # Split the wider side, not the lower: the mode may lie between two equal heights.
            t = ((2 * b + (a if b - a > c - b else c)) / 3).mid()
            if t in (a, b, c):
                break
            four = sorted([*points, (t, log_f(t))], key=lambda point: point[0])
            points = four[:3] if four[1][1] >= four[2][1] else four[1:]
    raise UndecidedError("the density's mode is too sharp, or is a pole or a jump")
