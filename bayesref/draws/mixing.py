"""Whether chains have mixed, from the draws alone.

These are the rank-normalised split R-hat and effective size of Vehtari, Gelman, Simpson, Carpenter
and Bürkner (2021), extended to chains of unequal length. They decide whether a pass is possible;
the tests take their errors from `montecarlo`.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, special

from bayesref.draws.marginal import Floats, Integers
from bayesref.draws.weights import EQUAL, Weights

_SHORTEST_HALF = 2


@dataclass(frozen=True)
class Mixing:
    """Effective sizes for the centre and for the spread, and the worse of their two R-hats."""

    effective_size: float
    spread_effective_size: float
    rhat: float
    motionless_chains: tuple[int, ...]

    def at_most(self, size: float) -> "Mixing":
        """The same, with neither effective size above `size`."""
        return replace(
            self,
            effective_size=min(self.effective_size, size),
            spread_effective_size=min(self.spread_effective_size, size),
        )


@dataclass(frozen=True)
class Ranking:
    """The distinct values of some draws in ascending order, and each draw's place among them."""

    distinct: Floats
    places: Integers

    @classmethod
    def of(cls, values: Floats) -> "Ranking":
        """Sort the draws once, for all the tests."""
        return cls(*np.unique(values, return_inverse=True))

    def scores(self, weights: Weights = EQUAL) -> tuple[Floats, Floats]:
        """Normal scores of the draws' ranks, and of the ranks' distance from the middle."""
        draws = len(self.places)
        shares, least = weights.totals(self.places, len(self.distinct)) / draws, 0.5 / draws
        levels = (np.cumsum(shares) - shares / 2).clip(least, 1 - least)
        distance = np.maximum(np.abs(2 * levels - 1), shares / 2).clip(min=least)
        return special.ndtri(levels)[self.places], special.ndtri(distance)[self.places]


def mixing_of(
    centre: Floats, spread: Floats, lengths: Integers, weights: Weights = EQUAL
) -> Mixing:
    """Diagnose chains of these lengths, laid end to end, from their `Ranking.scores`."""
    starts = np.cumsum(lengths) - lengths
    motionless = np.maximum.reduceat(centre, starts) == np.minimum.reduceat(centre, starts)
    stuck = tuple(np.flatnonzero(motionless & (lengths > 1)).tolist())
    if np.ptp(centre) == 0 or lengths.max() < 2 * _SHORTEST_HALF:
        return Mixing(1.0, 1.0, math.nan, stuck)

    def diagnosed(scores: Floats) -> tuple[float, float]:
        terms = weights.times(scores - weights.mean(scores))
        size, rhat = _size_and_rhat(_halves(terms, starts, lengths))
        return size / weights.inflation, rhat

    size, rhat = diagnosed(centre)
    if np.ptp(spread) < 1e-9:  # Two values, equally common, have no spread to mix.
        return Mixing(size, size, rhat, stuck)
    spread_size, spread_rhat = diagnosed(spread)
    return Mixing(size, spread_size, max(rhat, spread_rhat), stuck)


def _halves(series: Floats, starts: Integers, lengths: Integers) -> list[Floats]:
    """Each chain's two halves, as one matrix for each length of chain."""
    groups = []
    for length in np.unique(lengths[lengths >= 2 * _SHORTEST_HALF]):
        half, first = length // 2, starts[lengths == length]
        groups.append(series[np.append(first, first + length - half)[:, None] + np.arange(half)])
    return groups


def _size_and_rhat(groups: list[Floats]) -> tuple[float, float]:
    draws = sum(group.size for group in groups)
    halves = sum(len(group) for group in groups)
    grand_mean = sum(group.sum() for group in groups) / draws
    autocovariance = np.zeros(max(group.shape[1] for group in groups))
    between = 0.0
    for group in groups:
        length = group.shape[1]
        means = group.mean(axis=1, keepdims=True)
        padded = fft.next_fast_len(2 * length, real=True)
        power = np.abs(fft.rfft(group - means, padded)) ** 2
        autocovariance[:length] += fft.irfft(power.sum(axis=0), padded)[:length] / draws
        between += length * float(((means - grand_mean) ** 2).sum()) / draws
    within = autocovariance[0] * draws / (draws - halves)
    total = autocovariance[0] + between * halves / (halves - 1)
    if within <= 1e-12 * total:
        return halves / 2, math.inf
    correlation = 1 - (within - autocovariance) / total
    correlation[0] = 1
    time = max(_geyer_time(correlation), 1 / math.log10(max(draws, 10)))
    return draws / time, math.sqrt(total / within)


def _geyer_time(correlation: Floats) -> float:
    """Twice the sum of the autocorrelations, less one, while sums of pairs stay positive."""
    pairs = correlation[: len(correlation) // 2 * 2].reshape(-1, 2).sum(axis=1)
    return float(2 * np.minimum.accumulate(pairs).clip(min=0).sum() - 1)
