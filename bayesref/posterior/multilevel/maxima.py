"""The highest point of some of a model's factors, in the parameters as they are written."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.formulas import EPSILON, Floats, jittered, variables
from bayesref.posterior.multilevel.joint import Factor, Joint
from bayesref.posterior.multilevel.modes import find_modes
from bayesref.posterior.multilevel.structure import is_concave

MOST_DIMENSIONS: Final = 30
_STARTS: Final = 12


class HighestPoint(NamedTuple):
    values: dict[str, tuple[float, float]]
    """Each element of a parameter that the factors hold, with its error."""
    height: float
    error: float


def maximum(whole: Joint, factors: Sequence[Factor]) -> HighestPoint:
    used = frozenset().union(*(variables(factor.term) for factor in factors))
    parameters = tuple(p for p in whole.parameters if p.variable in used)
    joint = replace(whole, parameters=parameters, factors=tuple(factors), quantities=parameters)
    if joint.size > MOST_DIMENSIONS or any(p.states is not None for p in parameters):
        raise UndecidedError(
            f"a maximum is found for at most {MOST_DIMENSIONS} continuous parameters"
        )

    def height(points: Floats) -> Floats:
        flat = points.reshape(-1, joint.size)
        batches = np.array_split(flat, max(len(flat) * joint.rows // 200_000, 1))
        logs = np.concatenate([joint.log_density(batch) for batch in batches if len(batch)])
        return np.where(logs < np.inf, logs, -np.inf).reshape(points.shape[:-1])

    is_bounded = np.array([p.is_bounded for p in parameters for _ in range(p.size)])
    starts = 0 if all(is_concave(factor.term) for factor in factors) else _STARTS
    mode = max(find_modes(height, is_bounded, starts), key=lambda mode: mode.height)
    # Newton's method again, now on the gradient, which keeps its digits close to the top.
    point, frame, size = mode.point, mode.frame, np.inf
    for _ in range(8 if mode.is_settled else 0):
        slopes = (
            joint.gradient(
                np.vstack([point, jittered(point), point + frame.T / 1e3, point - frame.T / 1e3])
            )
            @ frame
        )
        curvature = 500 * np.subtract(*np.split(slopes[2:], 2)[::-1])
        steps = np.linalg.lstsq(curvature.T, slopes[:2].T)[0].T
        point, size = point + frame @ steps[0], 4 * float(abs(steps).sum())
    if not size < 1e-4 or np.linalg.eigvalsh(curvature + curvature.T).min() < 0.2:
        raise UndecidedError("the highest point is at an end of the support, or is not one point")
    reach = size * np.linalg.norm(frame, axis=1) + 4 * EPSILON * abs(point)
    found = joint.constrain(point + np.vstack([0 * reach, np.diag(reach)]))
    values = {
        name: (float(column[0]), float(abs(column - column[0]).sum()))
        for p in parameters
        for name, column in zip(p.names, found[p.name].T, strict=True)
    }
    terms = joint.log_factors(np.array([point, jittered(point)]))
    error = 4 * abs(terms[1].sum() - terms[0].sum()) + 1e3 * EPSILON * abs(terms[0]).sum() + size**2
    return HighestPoint(values, float(terms[0].sum()), float(error))
