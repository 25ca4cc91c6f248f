"""Recognising code that guards against log(0), as in log(1e-300 + pdf) or log(max(pdf, 1e-300)).

A floor of exp(f) under densities whose logs are l raises the sum of those logs by at least
Σ max(f − l, 0), and by at most Σ log(1 + exp(f − l)). The first gives the highest floor that all
the answers allow, and the second what such a floor can explain. A floor is recognised only if it
changes nothing, within the tolerance, near the file's posterior. It may still make a mode
elsewhere, which `floor_modes` looks for.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

from bayesref.grading.model_code.careless import by_row
from bayesref.grading.model_code.comparison import Comparison, Gradients
from bayesref.grading.model_code.forms import Form
from bayesref.grading.model_code.statement import terms_of
from bayesref.posterior.multilevel.formulas import Doubles, Flags, Floats
from bayesref.posterior.multilevel.joint import Factor

_LEAST_LOG_WEIGHT: Final = -40
"""Of a state that is summed out. The code's floor acts on the weighted sum, which lies so far below
the best state's density at most."""
_CANCELLED: Final = 16
"""A probability of fewer units of rounding may come out of a subtraction as 0."""
_LARGE_RISE: Final = 100
_LOG_SPREAD: Final = math.log(2)
"""Between the floors of one line. Clipping p to 1 − e floors 1 − p at e only to within rounding."""


class Floor(NamedTuple):
    """A floor under each row of one line, or under the product of all the rows of some lines."""

    lines: tuple[str, ...]
    is_by_row: bool
    level: float = -math.inf
    """Its log."""

    def logs(self, form: Form, points: Floats) -> Floats:
        """The log densities above it, with a row for each point and a column for each density."""
        rows = np.hstack([_rows(form, form.statement.lines[line], points) for line in self.lines])
        return rows if self.is_by_row else rows.sum(1, keepdims=True)


class _Floored(NamedTuple):
    """Densities that may share one floor."""

    floor: Floor
    logs: Floats


class _Effect(NamedTuple):
    """How far a floor can lower and raise the log density, at each point."""

    floor: Floor
    fall: Floats
    rise: Floats


def floors_in(
    comparison: Comparison, wrong: Flags, is_within_reach: Flags, known: Sequence[Floor]
) -> list[Floor]:
    """The floors that explain every wrong answer, if any do. All answers must be finite.

    `known` are those that the same code's log density has shown.
    """
    if not is_within_reach.any() or (wrong & is_within_reach).any():
        return []

    def explain(effects: Sequence[_Effect]) -> bool:
        fall = sum((effect.fall for effect in effects), np.zeros(len(wrong)))
        rise = sum((effect.rise for effect in effects), np.zeros(len(wrong)))
        return bool(comparison.agrees_within(fall, rise)[wrong].all())

    for floored in _placings(comparison):
        needed = [_effect(comparison, each, is_within_reach, known) for each in floored]
        if explain(needed):
            for effect in list(needed):
                if explain(others := [other for other in needed if other is not effect]):
                    needed = others
            return [effect.floor for effect in needed]
    return []


def possible_floors(comparison: Comparison, missed: Flags, is_within_reach: Flags) -> list[Floor]:
    """Floors under rows that would account for answers far above the file's.

    These are for answers that the lenient allowance excuses, as it does where a sum may underflow.
    """
    gaps = comparison.relative(comparison.gaps, comparison.strict)[0][:, 0]
    is_raised = missed & (gaps > _LARGE_RISE)
    if isinstance(comparison, Gradients) or not (is_raised.any() and is_within_reach.any()):
        return []
    effects = (_effect(comparison, x, is_within_reach, ()) for x in next(_placings(comparison)))
    return [effect.floor for effect in effects if (effect.rise[is_raised] > _LARGE_RISE).any()]


def _placings(comparison: Comparison) -> Iterator[list[_Floored]]:
    """Floors under each row, under each line's product of rows, or under the whole product."""
    form, points = comparison.form, comparison.points
    found = ((line, _rows(form, own, points)) for line, own in form.statement.lines.items())
    rows = {line: logs for line, logs in found if logs.size}
    totals = {line: logs.sum(1, keepdims=True) for line, logs in rows.items()}
    yield [_Floored(Floor((line,), is_by_row=True), logs) for line, logs in rows.items()]
    yield [_Floored(Floor((line,), is_by_row=False), logs) for line, logs in totals.items()]
    if len(totals) > 1:
        yield [
            _Floored(Floor(tuple(totals), is_by_row=False), np.sum(list(totals.values()), axis=0))
        ]


def _effect(
    comparison: Comparison, floored: _Floored, is_within_reach: Flags, known: Sequence[Floor]
) -> _Effect:
    """That of the highest floor that the answers allow, below every density within reach."""
    (floor, logs), (rtol, _, _, format) = floored, comparison.accuracy
    lowest = 2 * math.log(format.least_normal)  # Under any floor, whatever constants are dropped.
    terms = terms_of(
        [factor for line in floor.lines for factor in comparison.statement.lines[line]]
    )
    largest_rise = comparison.largest_rise(terms, logs.max(1) < lowest)
    # Σ max(f − l, 0) is the largest, over k, of k·f less the sum of the k least logs.
    sums = np.sort(logs, axis=1).cumsum(1)
    allowed = ((largest_rise[:, None] + sums) / np.arange(1, 1 + logs.shape[1])).min()
    highest = logs[is_within_reach].min()
    if allowed >= highest and not isinstance(comparison, Gradients):
        allowed = -math.inf  # A floor so high would also stand for a weak line that is left out.
    if comparison.form.summation:
        allowed -= _LEAST_LOG_WEIGHT
    if isinstance(comparison, Gradients):
        # A gradient hardly shows a floor's level, and a high one would excuse any far point.
        shown = (each.level for each in known if each.lines == floor.lines)
        highest = max([highest + math.log(format.epsilon + rtol), *shown])
    level = float(min(allowed, highest))
    level = level if level > lowest else -math.inf
    rise = np.logaddexp(0, level + _LOG_SPREAD - logs).sum(1)
    # Clipping a probability to [e, 1 − e] also lowers those above 1 − e.
    fall = np.where(logs <= 0, np.maximum(logs + np.exp(min(level, 0) + _LOG_SPREAD), 0), 0)
    # Where 1 − p has been rounded to 0, the floor stands in for a density that lies far above it.
    may_vanish = (logs < math.log(_CANCELLED * format.epsilon)) & comparison.may_cancel()[:, None]
    fall = np.where(may_vanish, np.maximum(logs - lowest, 0), fall)
    return _Effect(floor._replace(level=level), fall.sum(1), rise)


def _rows(form: Form, factors: list[Factor], points: Floats) -> Floats:
    """A line's log density at each point and row: in the best state, if some are summed out.

    It has no columns if the line's factors do not say which rows they hold.
    """
    joint, summation = form.statement.joint, form.summation

    def of_batch(some: Floats) -> Floats:
        spread = summation.in_each_state(some) if summation else some
        rows = by_row(Doubles(joint.constants, joint.split(spread)), factors)
        if rows is None:
            return np.empty((len(some), 0))
        return np.asarray(rows.reshape(len(some), -1, rows.shape[1]).max(1))

    return form.in_batches(of_batch, points)
