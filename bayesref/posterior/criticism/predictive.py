"""Posterior predictive checks: how the data compare with what the fitted model would repeat."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Final

import numpy as np
from flint import arb, fmpq

from bayesref.errors import InvalidError, UndecidedError, quoted
from bayesref.posterior.criticism.fits import TABLE_DIGITS, Source, for_table, loaded
from bayesref.posterior.criticism.lines import JOINT, Line, lines_of
from bayesref.posterior.criticism.replicas import Floats, Replica, Values, value_of
from bayesref.posterior.criticism.row_tails import row_tails
from bayesref.posterior.distributions import Censored, trees_of
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.findings import STANDARD_ERROR, Findings, Row, as_written
from bayesref.posterior.model import Model
from bayesref.posterior.result import BATCHES, Posterior
from bayesref.posterior.rows import Rows
from bayesref.posterior.small import SmallPosterior
from bayesref.progress import spinner, steps

Statistic = Callable[[Floats], Any]
"""From an array with one data set in each row, to one number for each."""

STATISTICS: Final[Mapping[str, Statistic]] = {
    "mean": partial(np.mean, axis=1),
    "sd": lambda sets: np.std(sets, axis=1, ddof=min(1, sets.shape[1] - 1)),
    "min": partial(np.min, axis=1),
    "max": partial(np.max, axis=1),
    "zeros": lambda sets: np.count_nonzero(sets == 0, axis=1),
}
MAX_DRAWS: Final = 10_000_000
MAX_DISTINCT_ROWS: Final = 2_000
_USUAL_DRAWS: Final = (200, 100_000)
_USUAL_CELLS: Final = 50_000_000
_CELLS_AT_ONCE: Final = 500_000
_MOST_ROWS_TRIED: Final = 200
_TIE: Final = 2e-14
"""Statistics of the same counts in another order may differ by this much, relatively."""
_FEWEST_DOUBLES: Final = 4_000
"""The fewest distinct doubles that the repeats of a continuous observation must span."""


def _lines(model: Model, posterior: Posterior) -> list[Line]:
    if not (lines := lines_of(model, in_doubles=not isinstance(posterior, SmallPosterior))):
        raise InvalidError("the model has no [likelihood], so there are no data to check")
    return lines


def _points(posterior: Posterior, count: int, random: np.random.Generator) -> Values:
    """Posterior draws, as a `Line` takes them. A small model's are its nodes, drawn by weight."""
    if not isinstance(posterior, SmallPosterior):
        return {JOINT: posterior.variables(count, random)}
    if not posterior.names:
        return {}
    points, weights = posterior.weighted_points()
    chosen = random.choice(len(weights), count, p=weights / weights.sum())
    return {name: values[chosen] for name, values in points.items()}


@spinner()
def predictive_check(
    model: Source,
    statistics: Mapping[str, Statistic] | None = None,
    *,
    draws: int | None = None,
    seed: int = 0,
) -> Findings:
    """Posterior predictive p-values of statistics of each observed column, by simulation.

    `lower` and `upper` are the probabilities that a repeat of the study gives at most, and at
    least, the observed value.
    """
    stated = loaded(model)
    posterior = for_table(stated, None)
    lines = _lines(stated, posterior)
    if draws is None:
        most = min(
            _USUAL_CELLS // len(lines[0].observed), posterior.most_draws(len(stated.names) + 1)
        )
        draws = int(np.clip(most, *_USUAL_DRAWS))
    if not (isinstance(draws, int) and BATCHES <= draws <= MAX_DRAWS):
        raise InvalidError(f"draws must be a whole number from {BATCHES} to {MAX_DRAWS:,}")
    if not isinstance(seed, int) or seed < 0:
        raise InvalidError("seed must be a whole number, 0 or more")
    random, per_batch = np.random.default_rng(seed), math.ceil(draws / BATCHES)
    points = _points(posterior, per_batch * BATCHES, random)
    rows = {}
    for line in lines:
        found = _repeated(line, statistics or STATISTICS, points, per_batch * BATCHES, random)
        for name, (seen, repeats) in found.items():
            # In continuous data a zero is only a matter of rounding.
            if statistics or name != "zeros" or repeats.any() or (seen and line.is_mass.all()):
                observed = as_written(seen) if statistics else _observed(name, line, seen)
                rows[f"{name}({line.name})"] = {"observed": observed, **_tails(seen, repeats)}
    remark = (
        f"lower and upper are the shares of {per_batch * BATCHES:,} simulated repeats (seed {seed})"
        " at or below, and at or above, the observed value. A small one marks a misfit."
    )
    return Findings("predictive_check", "statistic", rows, TABLE_DIGITS, (remark,))


def _observed(name: str, line: Line, seen: float) -> Estimate:
    """A built-in statistic of the data, with the error of rounding those to doubles.

    The mean and the sd move by at most twice as much as any value does.
    """
    error = 2 * float(np.spacing(abs(line.observed)).max()) * (name in ("mean", "sd"))
    is_whole = (line.observed % 1 == 0).all() and error < 1
    return (
        as_written(seen) if is_whole or error <= 1e-12 * abs(seen) else Estimate(arb(seen, error))
    )


def _require_resolution(line: Line, sets: Floats) -> None:
    """Refuse continuous data whose repeats differ from them only in a double's last digits."""
    gaps = abs(sets - line.observed).max(axis=0)
    if ((gaps < _FEWEST_DOUBLES * np.spacing(abs(line.observed))) & ~line.is_mass).any():
        raise UndecidedError(
            f"repeats of {quoted(line.name)} differ too little beside their size to be simulated"
            " in doubles; subtract a constant from the data and the priors, or use --rows"
        )


def _require_conditioning(line: Line, points: Values, sets: Floats) -> None:
    """Moving a parameter or a rounded number by one double must hardly move the distribution."""
    dist, shown = line.dist_in_doubles, slice(_MOST_ROWS_TRIED)
    inner = dist.inner if isinstance(dist, Censored) else dist
    values = {name: np.reshape(each, (-1, 1)) for name, each in points.items()}
    values |= {name: each[shown] for name, each in line.columns.items()}
    repeats = sets[:BATCHES, shown]
    for name in [*points, *line.rounded]:
        nudged = values | {name: np.nextafter(values[name], 0)}
        if line.is_discrete:  # Their tails may take long sums, and the arguments tell as much.
            pairs = [(value_of(tree, values), value_of(tree, nudged)) for tree in trees_of(inner)]
            moves = [
                abs(a - b) / np.maximum(abs(a), 1) * np.sqrt(1 + abs(repeats)) for a, b in pairs
            ]
        else:
            before, after = (Replica(inner, each).at_most(repeats) for each in (values, nudged))
            moves = [abs(after - before)]
        if max(np.nan_to_num(move).mean() for move in moves) > 1 / _FEWEST_DOUBLES:
            raise UndecidedError(
                f"the distribution of {quoted(line.name)} rests on differences too small for"
                " doubles; subtract a constant from the data and the priors, or use --rows"
            )


def _applied(name: str, statistic: Statistic, sets: Floats) -> Floats:
    values = np.asarray(statistic(sets), dtype=float)
    if values.shape != sets.shape[:1]:
        raise InvalidError(
            f"the statistic {quoted(name)} must give a number for each row; use axis=1"
        )
    if np.isnan(values).any():
        raise UndecidedError(f"the statistic {quoted(name)} is not a number on some repeats")
    return values


def _repeated(
    line: Line,
    statistics: Mapping[str, Statistic],
    points: Values,
    draws: int,
    random: np.random.Generator,
) -> dict[str, tuple[float, Floats]]:
    """Each statistic of the data, and of each repeat."""
    seen = {name: _applied(name, f, line.observed[None])[0] for name, f in statistics.items()}
    repeats = {name: np.empty(draws) for name in statistics}
    step = 1 + _CELLS_AT_ONCE // len(line.observed)
    for start in steps(range(0, draws, step), "batch"):
        part = slice(start, stop := min(start + step, draws))
        with np.errstate(all="ignore"):
            replica = line.replica({name: values[part] for name, values in points.items()})
            sets = replica.draw(random, (stop - start, len(line.observed)))
            if not start and len(sets) >= BATCHES:
                _require_resolution(line, sets)
            if not (start or line.arguments):
                _require_conditioning(line, {k: v[part][:BATCHES] for k, v in points.items()}, sets)
            for name, statistic in statistics.items():
                repeats[name][part] = _applied(name, statistic, sets)
    return {name: (seen[name], repeats[name]) for name in statistics}


def _tails(seen: float, repeats: Floats) -> Row:
    """The shares of repeats on each side, ties included, and the standard error by batch means."""
    width, spread = _TIE * abs(seen), np.ptp(repeats)
    # Far from zero, rounding may be as wide as a part of the repeats' own spread.
    tied = np.isclose(
        repeats, seen, rtol=0, atol=width if spread <= width else min(width, spread / 1e7)
    )
    sides = {"lower": (repeats < seen) | tied, "upper": (repeats > seen) | tied}
    scatter = max(side.reshape(BATCHES, -1).mean(axis=1).std(ddof=1) for side in sides.values())
    error = max(scatter / math.sqrt(BATCHES), 1 / len(repeats))
    return {
        **{name: Estimate(fmpq(int(side.sum()), side.size)) for name, side in sides.items()},
        STANDARD_ERROR: as_written(float(f"{error:.2g}")),
    }


@spinner()
def predictive_tails(model: Source, *, digits: int | None = None) -> Findings:
    """Posterior predictive p-values of each observation, by integration.

    `lower` and `upper` are the probabilities that a repeat of it is at most, and at least, what was
    seen.
    """
    stated = loaded(model)
    posterior = for_table(stated, digits)
    rows: dict[str, Row] = {}
    for line in _lines(stated, posterior):
        rows |= line.for_each_row(partial(_row_tails, stated, posterior, line), MAX_DISTINCT_ROWS)
    remark = (
        "lower and upper are the probabilities of a repeat at or below, and at or above, each"
        " value."
    )
    return Findings("predictive_tails", "observation", rows, posterior.digits, (remark,))


def _row_tails(model: Model, posterior: Posterior, line: Line, rows: list[int]) -> list[Row]:
    tails = row_tails(model, posterior, line, rows)
    return [
        {"observed": seen, "lower": lower, "upper": upper}
        for seen, lower, upper in zip(
            _seen(model, line, rows), tails[::2], tails[1::2], strict=True
        )
    ]


def _seen(model: Model, line: Line, rows: list[int]) -> list[Estimate]:
    """The rows' values, with each float as the shortest decimal that gives it."""
    if not model.is_small:
        return [as_written(line.observed[row]) for row in rows]
    cells = Rows(model.data, [line.name])
    return [Estimate(value, True) for value in cells.briefest(line.name, cells.numbers()[rows])]
