"""The ranks of simulation-based calibration, which tests a sampler without knowing any posterior.

Draw parameters from the prior and data from them. Among a sound sampler's draws, the rank of those
parameters is uniform (Talts and others 2018), and so is that of any function of them and the data.
The log likelihood must be among the functions, or a sampler that ignores the data passes (Modrák
and others 2023).
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bayesref.draws.comparisons import Settings
from bayesref.draws.marginal import Floats, Integers, Marginal
from bayesref.draws.mixing import Ranking, mixing_of
from bayesref.draws.parameter import Examination, Sample, examine
from bayesref.draws.sequential import Evidence
from bayesref.draws.weights import EQUAL, Weights

# Ranks are taken among this many draws, thinned until they are nearly independent.
TOP_RANK = 31
LEAST_EFFECTIVE_SIZE = 2 * TOP_RANK
# The effective size is computed for at most this many quantities: those that look least mixed.
_MOST_DIAGNOSED = 12


def _uniform_ranks() -> Marginal:
    below = np.linspace(0, 1, TOP_RANK + 2)
    return Marginal(
        "uniform ranks",
        cuts=np.arange(-1.0, TOP_RANK + 1),
        below=below,
        above=1 - below,
        error=np.zeros_like(below),
        mean=TOP_RANK / 2,
        sd=math.sqrt(TOP_RANK * (TOP_RANK + 2) / 12),
        discrete=True,
    )


def ranks_among(
    truths: Floats,
    draws: Floats,
    lengths: Integers,
    rng: np.random.Generator,
    weights: Weights = EQUAL,
    *,
    discrete: bool = False,
) -> Integers | None:
    """Each true value's rank in its row of draws, or None if the chains have mixed too little.

    The chains have these `lengths`, and lie end to end. Ties are broken at random. The draws of a
    model that is wholly `discrete` may rightly never move.
    """
    is_stuck = not discrete and bool(np.all(draws == draws[:, :1]))
    if is_stuck or draws.shape[1] < LEAST_EFFECTIVE_SIZE or not _has_mixed(draws, lengths, weights):
        return None
    totals = weights.times(np.ones(draws.shape[1])).cumsum()
    # Fits that share one seed would otherwise all be judged by the same few random numbers.
    marks = (np.arange(TOP_RANK) + rng.random()) / TOP_RANK * totals[-1]
    thinned, truths = draws[:, np.searchsorted(totals, marks)], truths[:, np.newaxis]
    ties = rng.integers(np.sum(thinned == truths, axis=1) + 1)
    return np.asarray(np.sum(thinned < truths, axis=1) + ties)


def _has_mixed(draws: Floats, lengths: Integers, weights: Weights) -> bool:
    """A quantity that never moves, as a discrete one may not, is left to the test of its ranks."""
    moving = draws[draws.min(axis=1) < draws.max(axis=1)]
    if len(moving) > _MOST_DIAGNOSED:
        signs = np.sign(moving - np.median(moving, axis=1, keepdims=True))
        lag = max(draws.shape[1] // (4 * LEAST_EFFECTIVE_SIZE), 1)
        persistence = np.einsum("ij,ij->i", signs[:, lag:], signs[:, :-lag])
        moving = moving[np.argsort(-persistence, kind="stable")[:_MOST_DIAGNOSED]]
    mixings = (mixing_of(*Ranking.of(row).scores(weights), lengths, weights) for row in moving)
    sizes = (min(each.effective_size, each.spread_effective_size) for each in mixings)
    return all(size >= LEAST_EFFECTIVE_SIZE for size in sizes)


def uniformity(
    ranks: Mapping[str, Sequence[int]], alpha: float = Settings.alpha
) -> dict[str, Examination]:
    """The tests of each quantity's ranks, corrected for all the others."""
    settings, uniform = Settings(alpha, len(ranks), independent=True), _uniform_ranks()
    return {
        name: examine(
            Sample.of_doubles(np.array([own], dtype=float), counts=True), uniform, settings
        )
        for name, own in ranks.items()
    }


def least_uniform(ranks: Mapping[str, Sequence[int]]) -> tuple[str, Evidence]:
    """The quantity whose ranks are least uniform, and the evidence against the sampler."""
    name, worst = min(uniformity(ranks).items(), key=lambda entry: entry[1].p_value)
    finding = f"over {len(ranks[name]):,} simulated data sets, the draws of {name} {fault(worst)}"
    return name, Evidence(worst.p_value, finding)


def fault(examination: Examination) -> str:
    """What ranks that are not uniform say of the draws, as the rest of a sentence about them."""
    ranks = examination.sample.values
    aspect = min(examination.comparisons, key=lambda each: each.p_value).aspect
    if aspect == "centre" or abs(examination.centre.value) > 0.5:
        share = ranks.mean() / TOP_RANK
        way = "low" if share > 0.5 else "high"
        return f"run too {way}: {share:.0%} of them lie below the true value, against 50%"
    outside, expected = np.isin(ranks, (0, TOP_RANK)).mean(), 2 / (TOP_RANK + 1)
    way = "miscalibrated"
    if aspect == "spread" and (outside - expected) * examination.spread.value > 0:
        way = "too narrow" if outside > expected else "too wide"
    return (
        f"are {way}: the true value lies outside"
        f" {TOP_RANK} of them {outside:.1%} of the time, against {expected:.1%}"
    )


def rank_among(truth: float, chains: Floats, rng: np.random.Generator) -> int | None:
    """`ranks_among` for one array of (chains, draws)."""
    lengths = np.full(len(chains), chains.shape[1])
    found = ranks_among(np.array([truth]), chains.reshape(1, -1), lengths, rng)
    return None if found is None else int(found[0])
