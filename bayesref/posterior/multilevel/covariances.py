"""Covariances of reported elements, by the law of total covariance over the grid's nodes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bayesref.posterior.multilevel.collapsed import Conditionals
from bayesref.posterior.multilevel.elements import Element
from bayesref.posterior.multilevel.formulas import Doubles, Floats, Indices
from bayesref.posterior.multilevel.gaussian import Gaussian
from bayesref.posterior.multilevel.integral import Integral
from bayesref.posterior.multilevel.joint import Quantity
from bayesref.posterior.multilevel.quantities import Dependence

Place = tuple[Quantity, int]


def _given_the_node(
    given: Gaussian | Element | None,
    at: Doubles,
    pair: tuple[Dependence, Dependence],
    elements: Indices,
) -> Floats:
    """The conditional covariance of elements that depend on one block; NaN where it is unknown."""
    assert pair[0].form and pair[1].form
    is_linear = pair[0].is_linear and pair[1].is_linear
    places = [each.places[own] for each, own in zip(pair, elements, strict=True)]
    if isinstance(given, Gaussian):
        forms = (
            [
                (c[..., own] if c.shape[-1] > 1 else c, k[own % len(k)])
                for c, k in given.multiples(r.form or {}, at)
            ]
            for r, own in zip(pair, places, strict=True)
        )
        return given.covariance(*forms) * (1 if is_linear else np.nan)
    assert given is not None
    cores = [given.marginal(dependence.form or {}, at) for dependence in pair]
    first, second = (each.groups[own] for each, own in zip(pair, elements, strict=True))
    if not is_linear:
        return np.where(first == second, np.nan, 0.0)[None]
    a, b = (
        core.slope[..., own % core.slope.shape[-1]] for core, own in zip(cores, places, strict=True)
    )
    return np.asarray((first == second) * a * b * given.moments[1][:, given.repeats.kinds[first]])


def covariances(integral: Integral, pairs: Sequence[tuple[Place, Place]]) -> tuple[Floats, Floats]:
    """The correlations of pairs of distinct elements that have sds, and their errors."""
    grouped: defaultdict[tuple[Quantity, Quantity], list[tuple[int, int, int]]] = defaultdict(list)
    for k, ((first, i), (second, j)) in enumerate(pairs):
        grouped[first, second].append((k, i, j))
    tables = {key: np.array(rows).T for key, rows in grouped.items()}
    mean, mean_error, sd, sd_error = integral.moments

    def products(batch: Conditionals) -> Floats:
        scores = {}
        for quantity in {quantity for key in tables for quantity in key}:
            dependence, own = integral.dependences[quantity], integral.columns[quantity]
            means = batch.in_each_state(
                dependence.block, lambda *given, r=dependence: r.moments(*given)[0]
            )
            scores[quantity] = ((means - mean[own]) / sd[own])[:, dependence.places]
        found = np.empty((batch.shares.size, len(pairs)))
        for (first, second), (ks, *places) in tables.items():
            found[:, ks] = scores[first][:, places[0]] * scores[second][:, places[1]]
            both = integral.dependences[first], integral.dependences[second]
            if both[0].block is both[1].block and both[0].block:
                inner = batch.in_each_state(
                    both[0].block,
                    lambda given, at: _given_the_node(given, at, both, np.array(places)),  # noqa: B023
                )
                found[:, ks] += (
                    inner
                    / sd[integral.column(first, places[0])]
                    / sd[integral.column(second, places[1])]
                )
        return batch.mixed(found)

    with np.errstate(all="ignore"):
        values, errors = integral.average(
            np.concatenate([products(batch)[used] for batch, used in integral.batches()])
        )
        relative_errors = (mean_error + sd_error) / sd
    for side in (0, 1):
        errors += relative_errors[[integral.column(*pair[side]) for pair in pairs]]
    return values, errors
