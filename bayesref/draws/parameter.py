"""All the tests of one parameter's draws."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesref.draws import moments
from bayesref.draws.comparisons import SHARES, Comparison, Settings
from bayesref.draws.frequencies import Frequencies
from bayesref.draws.marginal import Floats, Integers, Marginal, Reference
from bayesref.draws.mixing import Mixing, Ranking, mixing_of
from bayesref.draws.montecarlo import INDEPENDENT, Dependence, Drifts
from bayesref.draws.rounding import rounding_radius
from bayesref.draws.weights import EQUAL, Weights
from bayesref.files.chains import Chains
from bayesref.numerics.floats import FLOAT64, FloatFormat

# Every test allows for slow drifts down to this posterior probability. A drift moves the centre and
# the shares most, so their tests allow for drifts down to the probability of a false alarm.
_LIKELY_DRIFT = 0.1
# In that allowance, a test of a share is taken to be one of this many for each parameter.
_TESTS_OF_SHARES = 20


@dataclass(frozen=True)
class Sample:
    """One parameter's chains, end to end. Each draw is within its `radius` of what was meant."""

    values: Floats
    radius: Floats
    lengths: Integers
    weights: Weights = EQUAL

    @classmethod
    def of_doubles(
        cls,
        chains: Floats,
        *,
        counts: bool = False,
        offset: float = 0.0,
        format: FloatFormat = FLOAT64,
    ) -> "Sample":
        """An array of (chains, draws), which may carry the rounding of a sum with `offset`."""
        values = chains.ravel()
        radius = rounding_radius(values, format, counts=counts)
        radius += rounding_radius(np.array(offset), format, counts=counts)
        return cls(values, radius, np.full(len(chains), chains.shape[1]))

    def on_its_turn(self, marginal: Marginal) -> "Sample":
        """Angles, wrapped into the interval that a circular distribution's table covers."""
        if marginal.wrapping is None:
            return self
        first, period = marginal.wrapping
        with np.errstate(invalid="ignore"):
            values = self.values - period * np.floor((self.values - first) / period)
        return replace(self, values=values)

    def impossible(self, marginal: Marginal) -> str | None:
        """The reason to fail without any test: draws that are NaN, or counts that are not whole."""
        wrong, what = np.isnan(self.values), "not numbers (NaN)"
        if marginal.discrete and not wrong.any():
            wrong, what = self.values != np.floor(self.values), "not whole numbers"
        if not wrong.any():
            return None
        return f"{wrong.sum():,} of the {len(wrong):,} draws are {what}"

    def quantile(self, level: float) -> float:
        """A quantile that is one of the draws."""
        return self.weights.quantile(self.values, level)


class Matching(NamedTuple):
    """The names to grade, the column of each one that has another name there, and notes."""

    names: Sequence[str]
    columns: Mapping[str, str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Target:
    """The parameters to grade, and a function that gives their reference, which may be slow.

    The function takes the samples, since more draws get finer cells. `counts` are the discrete
    parameters.
    """

    names: Sequence[str]
    reference: Callable[[Mapping[str, Sample]], Reference]
    counts: Collection[str] = ()
    has_vectors: bool = False
    matching: Callable[[Chains, Mapping[str, str]], Matching] | None = None


@dataclass(frozen=True)
class Examination:
    """What the tests of one parameter found."""

    sample: Sample
    marginal: Marginal
    mixing: Mixing
    comparisons: list[Comparison]
    centre: moments.Average
    spread: moments.Average
    frequencies: Frequencies

    @property
    def p_value(self) -> float:
        """The least corrected p-value."""
        return min(comparison.p_value for comparison in self.comparisons)


class ParameterTests:
    """The statistics of draws that are not `impossible`, to be judged at any effective size."""

    def __init__(self, sample: Sample, marginal: Marginal, settings: Settings) -> None:
        self.sample, self.marginal, self._settings = sample, marginal, settings
        ranking = Ranking.of(sample.values)
        dependence = _dependence(sample, ranking, settings)
        self._mixing, self._centre_floor, self.spread_floor, floor = dependence
        draws = sample.values, sample.radius, sample.weights, ranking
        self._frequencies = Frequencies(*draws, marginal, floor, settings)
        self._fine = None
        # A tolerated bias moves draws across many narrow cells.
        if marginal.fine and not settings.max_bias:
            self._fine = Frequencies(*draws, marginal.fine, floor, settings)
        self._centres: dict[bool, moments.Average] = {}
        self._spreads: dict[bool, moments.Average] = {}

    def at(self, size: float = math.inf) -> Examination:
        """The findings if the draws are worth at most `size` independent ones."""
        marginal, settings, mixing = self.marginal, self._settings, self._mixing.at_most(size)
        # The first moment may be testable where the second is not, but never the other way round.
        raw_centre = marginal.supports_moment(1, mixing.effective_size)
        raw_spread = raw_centre and marginal.supports_moment(2, mixing.spread_effective_size)
        if raw_centre not in self._centres or raw_spread not in self._spreads:
            draws = self.standardised(raw=raw_centre)
            self._centres[raw_centre] = moments.centre_error(draws, self._centre_floor)
            draws = draws if raw_spread == raw_centre else self.standardised(raw=raw_spread)
            time = float(self._centre_floor.time)
            self._spreads[raw_spread] = moments.spread_error(draws, time, self.spread_floor)
        centre = self._centres[raw_centre].at_most(size)
        spread = self._spreads[raw_spread].at_most(size)
        frequencies = self._frequencies.at_most(size)
        comparisons = [
            moments.compare_average("centre", centre, marginal, settings, raw=raw_centre),
            moments.compare_average("spread", spread, marginal, settings, raw=raw_spread),
            *frequencies.comparisons(),
            *(self._fine.at_most(size).cell_comparisons("narrow interval") if self._fine else ()),
        ]
        if settings.independent:
            comparisons.append(moments.compare_successive(self.standardised(raw=False), settings))
        return Examination(self.sample, marginal, mixing, comparisons, centre, spread, frequencies)

    def standardised(self, *, raw: bool) -> moments.Standardised:
        """The draws in sds from the reference's mean, or else their normal scores."""
        sample, frequencies = self.sample, self._frequencies
        if raw:
            return moments.standardised(sample.values, sample.radius, sample.weights, self.marginal)
        return moments.scored(
            frequencies.cells, frequencies.uncertainty, sample.weights, self.marginal
        )


def examine(sample: Sample, marginal: Marginal, settings: Settings) -> Examination:
    """Test draws that are not `impossible`, at the effective size that they show."""
    return ParameterTests(sample, marginal, settings).at()


def _dependence(
    sample: Sample, ranking: Ranking, settings: Settings
) -> tuple[Mixing, Dependence, Dependence, Dependence]:
    """The mixing, and the least dependence to assume for the centre, the spread and the shares.

    They come from the ranks alone, so they can be measured however wrong the draws are.
    """
    draws, weights = len(sample.values), sample.weights
    if settings.independent:
        return Mixing(draws, draws, math.nan, ()), INDEPENDENT, INDEPENDENT, INDEPENDENT
    centre, spread = ranking.scores(weights)
    mixing = mixing_of(centre, spread, sample.lengths, weights)
    if np.ptp(centre) == 0:
        one_draw = Dependence(np.array(float(draws)), np.array(1.0))
        return mixing, one_draw, one_draw, one_draw

    def drifts_in(scores: Floats) -> Drifts:
        return Drifts(weights.times(scores - weights.mean(scores)))

    drifts = drifts_in(centre)
    likely = drifts.dependence(_LIKELY_DRIFT)
    level = settings.alpha * SHARES["centre"] / 2
    of_centre, of_shares = (
        drifts.dependence(level, settings.parameters * tests).at_least(likely)
        for tests in (1, _TESTS_OF_SHARES)
    )
    of_spread = drifts_in(spread).dependence(_LIKELY_DRIFT) if np.ptp(spread) > 1e-9 else likely
    return mixing, of_centre, of_spread, of_shares.at_least(of_spread)
