"""Recognising code that guards against log(0), as in log(1e-300 + pdf) or log(max(pdf, 1e-300)).

A floor of exp(f) under densities whose logs are l raises the sum of those logs by at least
Σ max(f − l, 0), and by at most Σ log(1 + exp(f − l)). The first gives the highest floor that all
the answers allow, and the second what such a floor can explain. A floor is excused only if it is so
low that it changes nothing, within the tolerance, at the points that a sampler could reach.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

from bayesref.grading.model_code.careless import by_row
from bayesref.grading.model_code.comparison import Comparison
from bayesref.grading.model_code.statement import terms_of
from bayesref.posterior.multilevel.formulas import Doubles, Flags, Floats
from bayesref.posterior.multilevel.joint import Factor

_LEAST_LOG_WEIGHT: Final = -40
"""Of a state that is summed out. The code's floor acts on the weighted sum, which lies so far below
the best state's density at most."""
_CANCELLED: Final = 16
"""A probability of fewer units of rounding may come out of a subtraction as 0."""


class _Floored(NamedTuple):
    """Densities that may share one floor."""

    lines: tuple[str, ...]
    logs: Floats
    """With a row for each point, and a column for each density."""


class _Effect(NamedTuple):
    """How far the floor under some lines can lower and raise the log density, at each point."""

    lines: tuple[str, ...]
    fall: Floats
    rise: Floats


def floored_lines(comparison: Comparison, wrong: Flags, is_within_reach: Flags) -> list[str]:
    """The lines whose floors explain every wrong answer, if any do. All answers must be finite."""
    if not is_within_reach.any() or (wrong & is_within_reach).any():
        return []

    def explain(effects: Sequence[_Effect]) -> bool:
        fall = sum((effect.fall for effect in effects), np.zeros(len(wrong)))
        rise = sum((effect.rise for effect in effects), np.zeros(len(wrong)))
        return bool(comparison.agrees_within(fall, rise)[wrong].all())

    for floored in _placings(comparison):
        needed = [_effect(comparison, each, is_within_reach) for each in floored]
        if explain(needed):
            for effect in list(needed):
                if explain(others := [other for other in needed if other is not effect]):
                    needed = others
            return [line for effect in needed for line in effect.lines]
    return []


def _placings(comparison: Comparison) -> Iterator[list[_Floored]]:
    """Floors under each row, under each line's product of rows, or under the whole product."""
    found = ((line, _rows(comparison, own)) for line, own in comparison.statement.lines.items())
    rows = {line: logs for line, logs in found if logs.size}
    totals = {line: logs.sum(1, keepdims=True) for line, logs in rows.items()}
    yield [_Floored((line,), logs) for line, logs in rows.items()]
    yield [_Floored((line,), logs) for line, logs in totals.items()]
    if len(totals) > 1:
        yield [_Floored(tuple(totals), np.sum(list(totals.values()), axis=0))]


def _effect(comparison: Comparison, floored: _Floored, is_within_reach: Flags) -> _Effect:
    """That of the highest harmless floor that the answers allow."""
    (lines, logs), (rtol, _, _, format) = floored, comparison.accuracy
    lowest = 2 * math.log(format.least_normal)  # Under any floor, whatever constants are dropped.
    terms = terms_of([factor for line in lines for factor in comparison.statement.lines[line]])
    largest_rise = comparison.largest_rise(terms, logs.max(1) < lowest)
    # Σ max(f − l, 0) is the largest, over k, of k·f less the sum of the k least logs.
    sums = np.sort(logs, axis=1).cumsum(1)
    allowed = ((largest_rise[:, None] + sums) / np.arange(1, 1 + logs.shape[1])).min()
    if comparison.form.summation:
        allowed -= _LEAST_LOG_WEIGHT
    floor = min(allowed, logs[is_within_reach].min() + math.log(format.epsilon + rtol))
    rise = np.logaddexp(0, (floor if floor > lowest else -np.inf) - logs).sum(1)
    # Where 1 − p has been rounded to 0, the floor stands in for a density that lies far above it.
    may_vanish = (logs < math.log(_CANCELLED * format.epsilon)) & comparison.may_cancel()[:, None]
    return _Effect(lines, np.where(may_vanish, np.maximum(logs - lowest, 0), 0).sum(1), rise)


def _rows(comparison: Comparison, factors: list[Factor]) -> Floats:
    """A line's log density at each point and row: in the best state, if some are summed out.

    It has no columns if the line's factors do not say which rows they hold.
    """
    joint, summation = comparison.statement.joint, comparison.form.summation

    def of_batch(points: Floats) -> Floats:
        spread = summation.in_each_state(points) if summation else points
        rows = by_row(Doubles(joint.constants, joint.split(spread)), factors)
        if rows is None:
            return np.empty((len(points), 0))
        return np.asarray(rows.reshape(len(points), -1, rows.shape[1]).max(1))

    return comparison.form.in_batches(of_batch, comparison.points)
