"""A polynomial in place of a costly log density, for the many points that quantiles need.

A density is costly because it has much data, and its log is then close to a quadratic. It is
interpolated at weighted Leja points, one for each term, and terms are added wherever the last
ones were large. Fresh points then test it.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations_with_replacement
from typing import Final, NamedTuple

import numpy as np

from bayesref.posterior.multilevel.formulas import Flags, Floats, Indices
from bayesref.posterior.multilevel.transport import Transport

RADIUS: Final = 7.5
"""In sds of the normal approximation. Further out the polynomial is an extrapolation."""
_MOST_DEGREE: Final = 20
_MOST_TERMS: Final = 900
_TRIALS: Final = 40
_TRIAL_SPREAD: Final = 1.5
_SAFETY: Final = 5.0
_CELLS_AT_ONCE: Final = 200_000


@cache
def _leja() -> tuple[Floats, Floats]:
    """The points, and the mean size under a standard normal of the product that each one adds."""
    x = np.linspace(-14, 14, 2801)
    points, sizes, product = [], [], np.ones_like(x)
    for _ in range(_MOST_DEGREE + 1):
        sizes.append(np.average(abs(product), weights=np.exp(-(x**2) / 2)))
        points.append(x[np.argmax(abs(product) * np.exp(-(x**2) / 5))])
        product *= x - points[-1]
    return np.array(points), np.array(sizes)


def _basis(x: Floats, degrees: Indices) -> Floats:
    """Newton's, with the axes (term, point). Each term has a mean size of 1."""
    points, sizes = _leja()
    found = np.ones((len(degrees), len(x)))
    for own, values in zip(degrees.T, x.T, strict=True):
        products = np.cumprod([values**0, *(values - points[: own.max(), None])], axis=0)
        found *= (products / sizes[: len(products), None])[own]
    return found


class Polynomial(NamedTuple):
    transport: Transport
    degrees: Indices
    coefficients: Floats
    error: float
    """Of the log density, on average over the posterior."""

    @property
    def cost(self) -> float:
        """Of one point, roughly in nanoseconds."""
        return 1.5 * self.degrees.size

    def holds_at(self, points: Floats) -> Flags:
        return np.asarray(np.linalg.norm(self.transport.whitened(points), axis=1) < RADIUS)

    def __call__(self, points: Floats) -> Floats:
        x = self.transport.whitened(points)
        batches = np.array_split(x, len(x) * len(self.degrees) // _CELLS_AT_ONCE + 1)
        return np.concatenate(
            [self.coefficients @ _basis(batch, self.degrees) for batch in batches]
        )


def _successors(large: Indices, known: set[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """The new terms one degree above these, with any that are missing below them."""
    units = np.eye(large.shape[1], dtype=np.intp)
    found: set[tuple[int, ...]] = set()
    waiting = list((large[:, None] + units).reshape(-1, len(units)))
    while waiting:
        own = waiting.pop()
        if own.min() >= 0 and (key := tuple(own.tolist())) not in known and key not in found:
            found.add(key)
            waiting += list(own - units)
    return sorted(found)


def fitted(
    log_density: Callable[[Floats], Floats], transport: Transport, tolerance: float, most: float
) -> Polynomial | None:
    """A polynomial whose mean error is within the tolerance, if `most` evaluations give one."""
    size = len(transport.centre)
    choices = (combinations_with_replacement(range(size), total) for total in range(4))
    fresh = [tuple(map(chosen.count, range(size))) for own in choices for chosen in own]
    terms: list[tuple[int, ...]] = []
    logs, height = np.zeros(0), log_density(transport.centre[None])[0]
    while fresh:
        terms += fresh
        if len(terms) > min(most, _MOST_TERMS) or np.max(fresh) > _MOST_DEGREE:
            return None
        nodes = _leja()[0][degrees := np.array(terms)]
        more = log_density(transport.centre + nodes[len(logs) :] @ transport.frame.T)
        if not np.isfinite(logs := np.r_[logs, more - height]).all():
            return None
        coefficients = np.asarray(np.linalg.solve(_basis(nodes, degrees).T, logs), float)
        fresh = _successors(degrees[abs(coefficients) > tolerance / 20], set(terms))
    coefficients[0] += height
    found = Polynomial(transport, degrees, coefficients, 0.0)
    z = _TRIAL_SPREAD * np.random.default_rng(0).normal(size=(_TRIALS, size))
    points = transport(z)[0]
    # Weights that fall more slowly than the density's give the tails more than their share.
    weights = np.exp(-(z**2).sum(1) / 5)
    error = _SAFETY * np.average(abs(found(points) - log_density(points)), weights=weights)
    return found._replace(error=float(error)) if error < tolerance else None
