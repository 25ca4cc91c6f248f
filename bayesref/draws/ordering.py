"""Signs that draws are worth less than their order shows.

Autocorrelation is measured along a chain, so shuffling hides it, as RStan's `extract` does by
default, and resampling hides how few particles there were. Some signs survive: equal draws that are
not neighbours, chains that differ although each looks independent, and a log density without
autocorrelation. A sign bounds the effective size from above, but not from below, so a failure then
has to hold at a very small one. Importance weights whose tail may be heavy are treated alike.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesref.draws.marginal import Floats, Integers
from bayesref.draws.montecarlo import critical_value
from bayesref.draws.parameter import Sample
from bayesref.draws.rounding import decimal_step
from bayesref.draws.sufficiency import LEAST_EFFECTIVE_SIZE

_CAUTIOUS_SIZE = LEAST_EFFECTIVE_SIZE / 4
# Repeats are only part of the hidden dependence. If draws repeat m times, the autocorrelation time
# is taken to be between these multiples of m.
_TIME_PER_REPEAT = 1.5, 6.0
# Under 10 repeated values suggest a fault such as clipping, unless they are most of the values.
# Up to 3 are always taken for a fault.
_FEWEST_REPEATED, _MOST_ATOMS = 10, 3
# A generator of 32 bits repeats a few draws by chance.
_LEAST_SHARE_REPEATED = 5e-3
# Ties are ignored where rounding gives a value more than this probability of one.
_LARGEST_TIE_PROBABILITY = 0.1
_NEIGHBOURS = 8
# The median ratio of the smaller to the larger of neighbouring gaps: 1/3 at random, 1 on a grid.
_EVEN = 0.8
# Each gap is divided by the mean of the 128 beside it. For independent draws the median ratio is
# about 0.7, and under 0.4 the draws are taken to be clustered.
_GAPS, _CLUSTERED = 128, 0.4

# Under this p-value, chains are taken to differ for certain.
_CERTAIN = 1e-5
# Under this one they are suspected of it, so it is also what the tests lose in power. Draws that
# come as one chain, as RStan's do, are cut into 4, 2, 3 and 8 equal parts, each with its own limit.
_SUSPICIOUS = 2e-3
_SUSPICIOUS_PARTS = {4: 4e-3, 2: 5e-4, 3: 5e-4, 8: 5e-4}
# Weights may be heavy-tailed if their Pareto shape is within two standard errors of 0.6 or more.
# A failure must then hold at a sixteenth of the effective size.
_HEAVY_WEIGHTS, _TIME_OF_HEAVY_WEIGHTS = 0.6, 16
_KEEP_ORDER = "Keep the draws in the order made, or give --effective-size"
_USUAL_LEVEL = 2.5e-4
_SHORTEST_CHAIN = 20
_BINS, _POLYNOMIALS = 16, 4
# The autocorrelation time that a shuffled run of Stan's is allowed: that of a lag-1 value of 0.9.
_TIME_OF_SHUFFLED = 19
# A column identifies particles if it has this many times as many distinct values as the rest.
_FINER = 4
# Counts of values up to 10 steps apart are compared, so that a periodic fault is not taken for
# repeats. That needs at least 50 distinct values.
_LAGS, _FEWEST_COUNTS = 10, 50


@dataclass(frozen=True)
class HiddenDependence:
    """A sign of dependence, and the largest and the smallest effective size that we allow for."""

    sign: str
    most: float
    least: float
    advice: str = _KEEP_ORDER


@dataclass(frozen=True)
class Ties:
    """Equal or nearly equal draws that are not neighbours, and that rounding does not explain."""

    # How many draws share the value of a typical draw.
    multiplicity: float
    # The repeated values are evenly spaced, so they are a grid and not particles.
    on_a_grid: bool


def hidden_dependence(
    samples: Mapping[str, Sample], ties: Mapping[str, Ties]
) -> HiddenDependence | None:
    """What all the parameters show together, since rows are shuffled or resampled whole."""
    signs = list(_signs(samples, ties))
    if not signs:
        return None
    return replace(signs[0], most=min(s.most for s in signs), least=min(s.least for s in signs))


def _signs(samples: Mapping[str, Sample], ties: Mapping[str, Ties]) -> Iterator[HiddenDependence]:
    first = next(iter(samples.values()))
    size = len(first.values) / first.weights.inflation
    if repeats := [each.multiplicity for each in ties.values() if not each.on_a_grid]:
        yield _repeats(size, max(repeats))
    if first.weights.pareto_k + 2 * first.weights.pareto_k_error > _HEAVY_WEIGHTS:
        sign, advice = "the weights may have a heavy tail", "Use a wider or a closer proposal"
        yield HiddenDependence(sign, math.inf, max(size / _TIME_OF_HEAVY_WEIGHTS, 1), advice)
    differences = (found for sample in samples.values() for found in _chain_differences(sample))
    if suspect := [found for found in differences if found.p_value * len(samples) < found.limit]:
        p_value, _, time, df = min(suspect)
        sign = "parts of the run differ although neighbours are unrelated, as after shuffling"
        size = max(size / time, 1)
        most = math.inf
        if p_value * len(samples) < _CERTAIN:
            # The estimate is rough, so it prevents a pass only if its upper confidence limit does.
            upper = size * float(special.chdtri(df, 0.01)) / df
            most = max(size, min(upper, LEAST_EFFECTIVE_SIZE))
        # The ratio is an estimate, so the limit of a test grows from the normal's to Student's.
        widening = (critical_value(_USUAL_LEVEL, df) / special.ndtri(_USUAL_LEVEL)) ** 2
        yield HiddenDependence(sign, most, max(size / widening, min(size, _CAUTIOUS_SIZE)))


def _repeats(size: float, multiplicity: float) -> HiddenDependence:
    most, least = (max(size / multiplicity / count, 1) for count in _TIME_PER_REPEAT)
    sign = "draws repeat out of order, as after resampling or shuffling"
    return HiddenDependence(sign, most, min(least, _CAUTIOUS_SIZE))


def signs_in_others(
    graded: Mapping[str, Sample], others: Sequence[Sample], log_density: Sample | None
) -> HiddenDependence | None:
    """What ungraded columns show, since rows are shuffled or resampled whole.

    A Markov chain's log density is autocorrelated even where its parameters are not. One that shows
    no order has been shuffled, or thinned.
    """
    rows = np.column_stack([each.values for each in graded.values()])
    size, distinct = len(rows), len(np.unique(rows, axis=0))
    for other in others:
        values = len(np.unique(other.values))
        ties = _exact_ties(other, np.empty(0)) if values > _FINER * distinct else None
        # Each of a particle's copies has the same graded values too.
        if ties and len(np.unique(np.column_stack([rows, other.values]), axis=0)) < 1.1 * values:
            return _repeats(size, ties.multiplicity)
    every = [*others, *([log_density] if log_density else [])]
    if every and (found := hidden_dependence({str(k): s for k, s in enumerate(every)}, {})):
        return found
    if log_density:
        ranks = log_density.values.argsort(kind="stable").argsort()
        if abs(np.corrcoef(ranks[1:], ranks[:-1])[0, 1]) < 4 / math.sqrt(size):
            sign = "lp__ shows no autocorrelation, as after RStan's extract has shuffled the draws"
            return HiddenDependence(sign, math.inf, max(size / _TIME_OF_SHUFFLED, _CAUTIOUS_SIZE))
    return None


def ties_in(sample: Sample, ends: Floats, *, discrete: bool) -> Ties | None:
    """The ties, apart from a chain's staying where it is. `ends` are those of the support."""
    ordered = np.sort(sample.values)
    if not np.isfinite(ordered[[0, -1]]).all():
        return None
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(distinct) >= (1 - _LEAST_SHARE_REPEATED) * len(ordered):
        return None if discrete else _near_ties(distinct)
    if discrete:
        found = _exact_ties(replace(sample, radius=sample.radius + 0.5), np.empty(0))
        return (None if found and found.on_a_grid else found) or _uneven_counts(sample)
    found = _exact_ties(sample, ends) or _near_ties(distinct)
    return found or (_uneven_counts(sample) if decimal_step(sample.values) else None)


def _visits(values: Floats) -> Integers:
    """For each distinct value in ascending order, how often the series moves to it."""
    return np.unique(values[np.append(True, values[1:] != values[:-1])], return_counts=True)[1]


def _uneven_counts(sample: Sample) -> Ties | None:
    """Repeats among counts or rounded draws, where many ties are to be expected.

    Nearby values are about equally likely, so for independent draws their counts a and b give
    (a − b)²/(a + b) a mean of 1. If each draw comes m times, the mean is about m.
    """
    visits = _visits(sample.values).astype(float)
    if len(visits) < _FEWEST_COUNTS:
        return None
    pairs = ((visits[lag:], visits[:-lag]) for lag in range(1, _LAGS + 1))
    # The median is used first, since a few jumps in the probabilities would raise the mean.
    ratios = min(((a - b) ** 2 / (a + b) for a, b in pairs), key=np.median)
    if np.median(ratios) < special.chdtri(1, 0.5) * (1.5 + 16 / math.sqrt(len(ratios))):
        return None
    return Ties(float(ratios.mean()), on_a_grid=False)


def _near_ties(distinct: Floats) -> Ties | None:
    """Tight clusters, as of particles that were resampled and then moved a little.

    Gaps between independent draws are exponential about their local mean. In clusters of m draws
    most are far smaller, and their mean square is 2m.
    """
    if len(distinct) < 4 * _GAPS:
        return None
    places = np.arange(_GAPS, len(distinct) - _GAPS - 1, 1 + len(distinct) // 20_000)
    with np.errstate(over="ignore", invalid="ignore"):
        before, after = (np.abs(distinct[places + k] - distinct[places]) for k in (-_GAPS, _GAPS))
        # Against the narrower side, no gap looks small merely because the density is steep.
        gaps = _GAPS * (distinct[places + 1] - distinct[places]) / np.minimum(before, after)
    if not np.median(gaps) < _CLUSTERED:
        return None
    return Ties(max(float(np.mean(gaps.clip(max=_GAPS) ** 2)) / 2, 1.0), on_a_grid=False)


def _exact_ties(sample: Sample, ends: Floats) -> Ties | None:
    """Ties at the `ends` of the support are left out: draws that underflow land there."""
    values, first, counts = np.unique(sample.values, return_index=True, return_counts=True)
    if np.sum(counts > 1) <= _MOST_ATOMS:
        return None
    visits = _visits(sample.values)
    radius = sample.radius[first]
    probabilities = _tie_probabilities(values, radius)
    kept = probabilities < _LARGEST_TIE_PROBABILITY
    for end in ends:
        kept &= np.abs(values - end) > radius
    values, counts, visits = values[kept], counts[kept], visits[kept]
    returns, stays, repeated = np.sum(visits - 1), np.sum(counts - visits), values[visits > 1]
    by_chance = 2 * probabilities[kept].sum() + _LEAST_SHARE_REPEATED * len(values)
    enough = max(min(_FEWEST_REPEATED, len(values) / 2), _MOST_ATOMS + 1)
    if len(repeated) < enough or returns <= by_chance + stays / 10:
        return None
    gaps = np.diff(repeated)
    ratios = np.minimum(gaps[1:], gaps[:-1]) / np.maximum(gaps[1:], gaps[:-1])
    on_a_grid = len(repeated) >= _FEWEST_REPEATED and np.median(ratios) > _EVEN
    return Ties(float(np.sum(counts**2.0) / counts.sum()), bool(on_a_grid))


def _tie_probabilities(values: Floats, radius: Floats) -> Floats:
    """For sorted, distinct values: the share of the nearby steps of rounding that are taken."""
    places = np.arange(len(values))
    low, high = ((places + step).clip(0, len(values) - 1) for step in (-_NEIGHBOURS, _NEIGHBOURS))
    with np.errstate(over="ignore"):
        return np.asarray(2 * radius * (high - low) / (values[high] - values[low]))


class _Difference(NamedTuple):
    """A p-value for equal chains, the limit that makes it suspect, and the variance ratio."""

    p_value: float
    limit: float
    time: float
    df: int


def _chain_differences(sample: Sample) -> Iterator[_Difference]:
    """How much the chains differ, if each looks independent.

    The chains' means of the first few orthonormal polynomials of the rank are compared, by χ².
    """
    values, draws = sample.values, len(sample.values)
    ordered = np.sort(values[:: 1 + draws // 5000])
    edges = np.unique(ordered[np.arange(1, _BINS) * len(ordered) // _BINS])
    bins = np.zeros(draws, dtype=np.uint8)
    for edge in edges:  # For so few edges this is several times as fast as a search.
        bins += values > edge
    totals = np.bincount(bins)
    filled = np.flatnonzero(totals)
    if len(filled) < 2:
        return
    shares = totals[filled] / draws
    powers = np.vander(shares.cumsum() - shares / 2, min(_POLYNOMIALS + 1, len(filled)), True)
    roots = np.sqrt(shares)[:, np.newaxis]
    scores = np.zeros((len(totals), powers.shape[1] - 1))
    scores[filled] = np.linalg.qr(powers * roots)[0][:, 1:] / roots
    series = scores[bins, 0]
    lag_one = float(np.mean(series[1:] * series[:-1]))
    splits = [(sample.lengths, _SUSPICIOUS)]
    if len(sample.lengths) == 1:
        splits = [(np.diff(np.arange(k + 1) * draws // k), p) for k, p in _SUSPICIOUS_PARTS.items()]
    for lengths, limit in splits:
        if lengths.mean() < _SHORTEST_CHAIN:
            continue
        places = np.repeat(np.arange(len(lengths)) * len(totals), lengths) + bins
        counts = np.bincount(places, minlength=len(lengths) * len(totals))
        squares = ((counts.reshape(len(lengths), -1) @ scores) ** 2 / lengths[:, np.newaxis]).sum(0)
        # Differing chains alone give the whole series this much autocorrelation.
        if abs(lag_one - squares[0] / draws) < 4 / math.sqrt(draws):
            df = len(lengths) - 1
            p_value = float(special.chdtrc(df * len(squares), squares.sum()))
            yield _Difference(p_value, limit, max(float(squares.max()) / df, 1.0), df)
