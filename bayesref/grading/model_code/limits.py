"""The code's arguments just outside each limit, since a prior that lacks one agrees inside it."""

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np

from bayesref.grading.model_code.forms import Argument, Form
from bayesref.grading.model_code.points import STEP_AT_A_LIMIT
from bayesref.numerics.floats import FloatFormat
from bayesref.posterior.multilevel.formulas import Floats, variables
from bayesref.symbolic.algebra import Term

_MOVES: Final = np.array([0, -2, -1, 1, 2])
"""Of an unconstrained coordinate, to see whether a map is linear."""
_ULPS: Final = 64


class Outside(NamedTuple):
    line: str
    side: str
    limit: float
    values: Floats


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
