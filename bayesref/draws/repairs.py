"""Mistakes in collecting draws: chains run from one seed, and warm-up left in."""

from collections.abc import Mapping

import numpy as np

from bayesref.draws.marginal import Floats, Reference
from bayesref.draws.parameter import Sample
from bayesref.draws.verdicts import round_up

# Two chains cannot share this many distinct values, or this many moves, by chance.
_FEWEST_VALUES = 12
_FEWEST_MOVES = 50
# Chains from one seed and different starts converge, to within this many of their sds.
_COUPLED = 1e-2
# A draw is far out if it lies in a tail of this probability.
_REMOTE = 2e-6


def repeated_chains(samples: Mapping[str, Sample]) -> dict[int, int]:
    """Each chain whose second half copies an earlier chain's, with that chain.

    Counting it again would understate the Monte Carlo error.
    """
    lengths = next(iter(samples.values())).lengths
    halves = {}
    for chain, (end, length) in enumerate(zip(np.cumsum(lengths), lengths, strict=True)):
        half = slice(end - min(length // 2, 2000), end)
        draws = np.nan_to_num([sample.values[half] for sample in samples.values()]).clip(
            -1e150, 1e150
        )
        moves = np.count_nonzero(draws[:, 1:] != draws[:, :-1])
        if moves >= _FEWEST_MOVES or len(np.unique(draws)) >= _FEWEST_VALUES:
            halves[chain] = draws
    groups: list[list[int]] = []
    for chain in sorted(halves, key=lambda chain: halves[chain].sum()):
        if not (groups and _coupled(halves[chain], halves[groups[-1][-1]])):
            groups.append([])
        groups[-1].append(chain)
    return dict(sorted((copy, min(group)) for group in groups for copy in sorted(group)[1:]))


def _coupled(first: Floats, second: Floats) -> bool:
    if first.shape != second.shape:
        return False
    # The distance from the median stands for the sd, which one wild draw would set.
    spreads = np.median(np.abs(first - np.median(first, axis=1, keepdims=True)), axis=1)
    return bool(np.all(np.abs(first - second).max(axis=1) <= _COUPLED * spreads))


def without_chains(sample: Sample, dropped: Mapping[int, int]) -> Sample:
    """The sample without these chains."""
    kept = ~np.isin(np.arange(len(sample.lengths)), list(dropped))
    rows = np.repeat(kept, sample.lengths)
    weights = sample.weights.only(rows)
    return Sample(sample.values[rows], sample.radius[rows], sample.lengths[kept], weights)


def leftover_warmup(samples: Mapping[str, Sample], reference: Reference) -> int:
    """How many draws to drop, if chains start far out in a tail and then stay away; else 0."""
    needed = 0
    for name, sample in samples.items():
        marginal, lengths = reference.marginals[name], sample.lengths
        lower = marginal.cuts[marginal.below <= _REMOTE].max(initial=-np.inf)
        upper = marginal.cuts[marginal.above <= _REMOTE].min(initial=np.inf)
        remote = (sample.values <= lower) | (sample.values > upper)
        times = (np.arange(len(remote)) - np.repeat(np.cumsum(lengths) - lengths, lengths))[remote]
        early = times[times < lengths.min() // 3]
        if 0 in early and len(times) - len(early) <= 10 * _REMOTE * len(remote):
            needed = max(needed, min(2 * int(early.max()) + 10, int(lengths.min()) // 2))
    return round_up(needed)
