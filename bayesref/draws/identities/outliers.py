"""Single draws that lie where the posterior has almost no mass.

The bounded terms of the other tests cannot see a few wild draws, however far those move a mean. For
any one-to-one map T with Jacobian J, the ratio J·p(Tx)/p(x) has a mean of at most 1, so by Markov's
inequality it exceeds R with probability under 1/R. That holds for each draw, whatever their
dependence. The maps here pull one coordinate, or all of them, towards the median.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesref.draws.comparisons import SHARES
from bayesref.draws.identities.coordinates import Coordinates
from bayesref.draws.identities.density import Density
from bayesref.draws.marginal import NORMAL_IQR, Floats, Integers
from bayesref.draws.parameter import Sample

# What is left of the distance from the median, from all of it to 2⁻⁵¹².
_SHRINKAGES: Final = 0.5 ** np.append(0, 2 ** np.arange(10))
# Only the most remote draws are tried. Alpha is divided among all of them even so.
_MOST_SUSPECTS: Final = 60
_LEAST_DISTANCE: Final = 4.0
# The log ratio is reduced by this many times its range over the draw's possible roundings.
_RANGES: Final = 3


class Outlier(NamedTuple):
    """A draw, the coordinate in which it is remote, and the corrected p-value."""

    row: int
    column: int
    p_value: float


def outliers(
    coordinates: Coordinates,
    density: Density,
    samples: Mapping[str, Sample],
    points: Floats,
    typical: Floats,
    alpha: float,
) -> Iterator[Outlier]:
    """Among `points`, which may be on a limit. `typical` are some with a finite density."""
    some = typical[:: 1 + len(typical) // 1000]
    low, centre, high = np.quantile(some, (0.25, 0.5, 0.75), axis=0, method="nearest")
    rows, columns = _suspects(points, centre, (high - low) / NORMAL_IQR)
    if not len(rows):
        return
    tests = len(points) * (points.shape[1] + 1) * (len(_SHRINKAGES) - 1) / SHARES["outlier"]
    weights = samples[coordinates.drawn[0]].weights.times(np.ones(len(points)))
    allowances = math.log(tests) - np.log(weights[rows])

    def log_ratios(chosen: Integers, roundings: int) -> Floats:
        versions = coordinates.within_rounding(samples, rows[chosen], roundings)
        return np.array(
            [_log_ratios(coordinates, density, each, centre, columns[chosen]) for each in versions]
        )

    screened = np.fmin.reduce(log_ratios(np.arange(len(rows)), 2)) - allowances
    if not len(chosen := np.flatnonzero(screened > -math.log(alpha))):
        return
    found = log_ratios(chosen, Coordinates.ROUNDINGS_TRIED).clip(max=1e100)
    least, most = np.fmin.reduce(found), np.fmax.reduce(found)
    for k, excess in zip(
        chosen, least - _RANGES * (most - least) - allowances[chosen], strict=True
    ):
        if excess > -math.log(alpha):
            yield Outlier(int(rows[k]), int(columns[k]), math.exp(-excess))


def _suspects(points: Floats, centre: Floats, scale: Floats) -> tuple[Integers, Integers]:
    """The rows and columns of the remotest among each coordinate's least and greatest draw."""
    known = np.where(np.isnan(points), centre, points)
    rows = np.append(known.argmin(axis=0), known.argmax(axis=0))
    columns = np.tile(np.arange(points.shape[1]), 2)
    with np.errstate(all="ignore"):
        distances = np.nan_to_num(abs(known[rows, columns] - centre[columns]) / scale[columns])
    chosen = np.argsort(-distances, kind="stable")[:_MOST_SUSPECTS]
    chosen = chosen[distances[chosen] > _LEAST_DISTANCE]
    return rows[chosen], columns[chosen]


def _log_ratios(
    coordinates: Coordinates, density: Density, points: Floats, centre: Floats, columns: Integers
) -> Floats:
    """For each point, the largest log of J·p(Tx)/p(x), or NaN if there is none."""
    states = np.array([0 if p.states is None else len(p.states) for p in coordinates.owners])
    shrinkages = _SHRINKAGES[:, np.newaxis, np.newaxis]
    with np.errstate(all="ignore"):
        pulled = centre + shrinkages * (points - centre)
        pulled = np.where(states > 0, np.rint(pulled), pulled)
        pulled[0] = points
        # Several states may go to one, so a discrete coordinate counts each as its possible origin.
        jacobians = np.where(states > 0, -np.log(states) * (shrinkages < 1), np.log(shrinkages))

        def logs(moves: NDArray[np.bool_]) -> Floats:
            moved = np.where(moves, pulled, points).reshape(-1, len(centre))
            found = density.log(moved).reshape(pulled.shape[:2]) + (jacobians * moves).sum(axis=2)
            return np.where(np.isfinite(found), found, np.nan)

        alone, together = (
            logs(columns[:, np.newaxis] == np.arange(len(centre))),
            logs(np.array(True)),
        )
    # A draw so remote that its density overflows is judged at the first point that does not.
    start = alone[np.isfinite(alone).argmax(axis=0), np.arange(len(points))]
    return np.asarray(
        np.fmax(np.fmax.reduce(alone) - start, np.fmax.reduce(together) - together[0])
    )
