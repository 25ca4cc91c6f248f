"""Recognising code that guards against log(0), as in log(1e-300 + pdf) or log(max(pdf, 1e-300)).

A floor of exp(f) raises a line's log density, whose rows are l, by at least Σ max(f − l, 0) and by
at most Σ log(1 + exp(f − l)). The first sum gives the highest floor that all the answers allow, and
the second what such a floor can explain. A floor is excused only if it is so low that it changes
nothing, to rounding, at the points that a sampler could reach.
"""

import math
from collections.abc import Iterable
from typing import Final

import numpy as np

from bayesref.grading.model_code.careless import by_row
from bayesref.grading.model_code.comparison import Comparison
from bayesref.grading.model_code.statement import terms_of
from bayesref.posterior.multilevel.formulas import Doubles, Flags, Floats
from bayesref.posterior.multilevel.joint import Factor

_LEAST_LOG_WEIGHT: Final = -40
"""Of a state that is summed out. The code's floor acts on the weighted sum, which lies so far below
the best state's density at most."""


def floored_lines(comparison: Comparison, wrong: Flags, is_within_reach: Flags) -> list[str]:
    """The lines whose floors explain every wrong answer, if any do. All answers must be finite."""
    if not is_within_reach.any() or (wrong & is_within_reach).any():
        return []
    rises = {}
    for line, factors in comparison.statement.lines.items():
        if (rows := _rows(comparison, factors)) is not None:
            floor = _highest_floor(comparison, factors, rows, is_within_reach)
            rises[line] = np.logaddexp(0, floor - rows).sum(1)

    def explain(lines: Iterable[str]) -> bool:
        rise = sum((rises[line] for line in lines), np.zeros(len(wrong)))
        return bool(comparison.agrees_if_raised(rise)[wrong].all())

    if not explain(needed := list(rises)):
        return []
    for line in rises:
        if explain(others := [other for other in needed if other != line]):
            needed = others
    return needed


def _highest_floor(
    comparison: Comparison, factors: list[Factor], rows: Floats, is_within_reach: Flags
) -> float:
    """The log of the highest harmless floor that the answers allow; −∞ if they allow none."""
    format = comparison.accuracy.format
    lowest = 2 * math.log(format.least_normal)  # Under any floor, whatever constants are dropped.
    largest_rise = comparison.largest_rise(terms_of(factors), rows.max(1) < lowest)
    # Σ max(f − l, 0) is the largest, over k, of k·f less the sum of the k least rows.
    sums = np.sort(rows, axis=1).cumsum(1)
    allowed = ((largest_rise[:, None] + sums) / np.arange(1, 1 + rows.shape[1])).min()
    if comparison.form.summation:
        allowed -= _LEAST_LOG_WEIGHT
    floor = float(min(allowed, rows[is_within_reach].min() + math.log(format.epsilon)))
    return floor if floor > lowest else -math.inf


def _rows(comparison: Comparison, factors: list[Factor]) -> Floats | None:
    """A line's log density at each point and row: in the best state, if some are summed out."""
    joint, summation = comparison.statement.joint, comparison.form.summation

    def of_batch(points: Floats) -> Floats:
        spread = summation.in_each_state(points) if summation else points
        rows = by_row(Doubles(joint.constants, joint.split(spread)), factors)
        if rows is None:
            return np.empty((len(points), 0))
        return np.asarray(rows.reshape(len(points), -1, rows.shape[1]).max(1))

    found = comparison.form.in_batches(of_batch, comparison.points)
    return found if found.size else None
