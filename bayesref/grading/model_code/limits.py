"""Probing each limit of a prior, since code with another limit agrees wherever both hold."""

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np

from bayesref.grading.model_code.asking import PointAsker
from bayesref.grading.model_code.forms import Argument, Form
from bayesref.grading.model_code.points import STEP_AT_A_LIMIT
from bayesref.grading.model_code.statement import Block
from bayesref.numerics.floats import FloatFormat
from bayesref.posterior.multilevel.formulas import EPSILON, Floats, variables
from bayesref.symbolic.algebra import Term

_MOVES: Final = np.array([0, -2, -1, 1, 2])
"""Of an unconstrained coordinate, to see whether a map is linear."""
_ULPS: Final = 64
_BISECTIONS: Final = 60
_ROUND_DIGITS: Final = {"float32": 2, "float64": 4}
"""So few, beside the format's own, that underflow hardly ever begins at such a number."""


class Outside(NamedTuple):
    line: str
    side: str
    limit: float
    values: Floats


class Narrower(NamedTuple):
    line: str
    side: str
    limit: float
    own_limit: float
    """The code's."""
    point: Floats
    """Between the two."""


def outside_limits(form: Form, centre: Floats, format: FloatFormat) -> Iterator[Outside]:
    """With one number moved from `centre`, for each limit that a linear map carries to the code."""
    joint = form.statement.joint
    for argument, span in form.spans.items():
        block, parameter = argument.block, argument.block.parameters[0]
        if not (
            argument.is_free and parameter.is_bounded and argument.quantity.size == parameter.size
        ):
            continue
        points = np.tile(centre, (len(_MOVES), 1))
        points[:, block.coordinates[0]] += _MOVES
        with np.errstate(all="ignore"):
            ours, values = joint.constrain(points)[parameter.name][:, 0], form.values(points)
            theirs = values[:, span.start]
            slopes = (theirs[1:] - theirs[0]) / (ours[1:] - ours[0])
        if not np.allclose(slopes, slopes[0], rtol=STEP_AT_A_LIMIT**2, atol=0):
            continue
        for side, end in (("lower", parameter.lower), ("upper", parameter.upper)):
            if end is not None and _moves_alone(form, argument, end):
                limit, moved = joint.evaluate([end], centre)[0][0], values[0].copy()
                outwards = limit - ours[0]
                edge = theirs[0] + slopes[0] * outwards
                rounding = _ULPS * format.epsilon * max(abs(limit), abs(edge / slopes[0]))
                step = np.copysign(max(STEP_AT_A_LIMIT * abs(outwards), rounding), outwards)
                moved[span.start] = edge + slopes[0] * step
                yield Outside(block.line, side, float(limit), moved)


def _moves_alone(form: Form, argument: Argument, end: Term) -> bool:
    """Whether no other map can carry the limit along, as `small = large - gap` does."""
    own = argument.block.variables
    if own >= {*variables(end), *variables(argument.quantity.value)}:
        return True
    others = (a for a in form.spans if a.is_mapped and a is not argument)
    return all(own.isdisjoint(variables(other.quantity.value)) for other in others)


def narrower_limits(asker: PointAsker, centre: Floats) -> Iterator[Narrower]:
    """Where the code's log density drops to −∞ at a round number, short of the file's limit.

    Far from the posterior, a −∞ alone may be underflow, which does not begin at a round number.
    """
    joint = asker.form.statement.joint
    for block in asker.form.statement.blocks:
        if block.is_discrete or block.is_simplex:
            continue
        parameter, place = block.parameters[0], block.coordinates[0]
        for side, end, sign in (("lower", parameter.lower, -1), ("upper", parameter.upper, 1)):
            if end is None:
                continue
            point = centre.copy()
            if None not in (parameter.lower, parameter.upper):  # A logit, which is flat far out.
                point[place] = sign * max(sign * point[place], 0)
            point[place] -= sign * np.log(STEP_AT_A_LIMIT)
            limit = float(joint.evaluate([end], centre)[0][0])
            if (own := _round_end(asker, block, centre, point, limit)) is not None:
                yield Narrower(block.line, side, limit, own, point)


def _round_end(
    asker: PointAsker, block: Block, inside: Floats, outside: Floats, limit: float
) -> float | None:
    """The block's first value where the answers become −∞ between two points, if it is round."""

    def is_excluded(point: Floats) -> bool:
        return bool(np.isneginf(asker(point[None]).comparison.answers).all())

    if not is_excluded(outside) or is_excluded(inside):
        return None
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        inside, outside = (inside, middle) if is_excluded(middle) else (middle, outside)
    value = asker.form.statement.joint.constrain(outside)[block.parameters[0].name][0]
    format = asker.accuracy.format
    slack = 2 * format.epsilon * abs(value) + _ULPS * EPSILON * max(abs(value), abs(limit))
    nearest = float(f"{value:.{_ROUND_DIGITS[format.name]}g}")
    return next((x for x in (0.0, nearest) if abs(value - x) <= slack), None)
