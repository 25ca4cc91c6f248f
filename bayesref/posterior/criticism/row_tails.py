"""Posterior predictive tail probabilities of single observations, from formulas or from draws."""

import math
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, Final

import numpy as np

from bayesref.errors import UndecidedError
from bayesref.posterior.criticism.lines import JOINT, Line
from bayesref.posterior.criticism.replicas import Values
from bayesref.posterior.densities import Densities
from bayesref.posterior.distributions import Censored
from bayesref.posterior.estimates import Estimate, estimated
from bayesref.posterior.findings import attempt, derived
from bayesref.posterior.model import Model
from bayesref.posterior.result import BATCHES, Posterior
from bayesref.posterior.small import SmallPosterior
from bayesref.symbolic.algebra import ONE_TERM, ZERO_TERM, Term, exp
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import DOUBLES

_MOST_CELLS: Final = 20_000_000
_MOST_DRAWS: Final = 40_000


def row_tails(model: Model, posterior: Posterior, line: Line, rows: list[int]) -> list[Estimate]:
    """Two for each row: the probabilities that a repeat is at most, and at least, its value."""
    if not isinstance(posterior, SmallPosterior):
        return _from_draws(posterior, line, rows)
    # Exact formulas come first, since an error from rounding to doubles would not be noticed.
    if not (isinstance(line.dist, Censored) and line.dist.limits.keys() & {"left", "right"}):
        logs = None
        with suppress(UndecidedError):  # Too many masses would have to be summed.
            logs = [
                Densities(scope).log_tails(line.dist, scope.values[line.name])
                for scope in model.scopes(line.name, rows)
            ]
        if logs is not None:
            return _from_formulas(posterior, logs, line.is_mass[rows])

    def probability(row: int, side: str, points: Values) -> Any:
        with np.errstate(all="ignore"):
            probabilities = getattr(line.replica(points, [row]), side)(line.observed[row])
        shape = np.broadcast(0, *points.values()).shape
        return np.broadcast_to(np.ravel(probabilities), math.prod(shape)).reshape(shape)

    sides = (partial(probability, row, side) for row in rows for side in ("at_most", "at_least"))
    return [attempt(partial(posterior.expect, side)) for side in sides]


def _from_draws(posterior: Posterior, line: Line, rows: list[int]) -> list[Estimate]:
    most = min(posterior.most_draws(len(posterior.names)), _MOST_CELLS // len(line.observed))
    count = BATCHES * (min(most, _MOST_DRAWS) // BATCHES + 1)
    means = []
    for batch in np.split(posterior.variables(count, np.random.default_rng(0)), BATCHES):
        with np.errstate(all="ignore"):
            replica, seen = line.replica({JOINT: batch}, rows), line.observed[rows]
            sides = np.broadcast_arrays(replica.at_most(seen), replica.at_least(seen), batch[:, :1])
        means.append(np.mean(sides[:2], axis=1).T.ravel())
    # A tail that few draws reach may be greater than their scatter shows.
    errors = 5 * np.std(means, axis=0, ddof=1) / math.sqrt(BATCHES) + 5 / count
    return list(map(estimated, np.mean(means, axis=0), errors))


def _from_formulas(
    posterior: SmallPosterior, logs: list[tuple[Term | None, Term | None]], may_tie: Iterable[bool]
) -> list[Estimate]:
    """Two estimates for each pair of logs. Without a tie, one tail is 1 less the other."""
    pairs = [[ZERO_TERM if log is None else exp(log) for log in pair] for pair in logs]
    if not posterior.names:
        return posterior.means_under(ONE_TERM, [term for pair in pairs for term in pair])
    at = _at_heaviest_node(posterior)
    wanted = [
        pair if ties else [min(pair, key=lambda term: at(term).item())]
        for pair, ties in zip(pairs, may_tie, strict=True)
    ]
    needed = [term for terms in wanted for term in terms]
    known = dict(zip(needed, posterior.means_under(ONE_TERM, needed), strict=True))

    def estimate(term: Term, other: Term) -> Estimate:
        if term in known:
            return known[term]
        rest = derived(lambda probability: 1 - probability, known[other])
        return rest if rest.digits >= posterior.digits - 1 else posterior.mean_of_formula(term)

    return [estimate(*order) for pair in pairs for order in (pair, pair[::-1])]


def _at_heaviest_node(posterior: SmallPosterior) -> Points:
    points, weights = posterior.weighted_points()
    place = [values[[weights.argmax()]] for values in points.values()]
    return Points(DOUBLES, dict(zip(posterior.problem.variables, place, strict=True)))
