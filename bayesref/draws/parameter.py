"""All the tests of one parameter's draws."""

import math
from dataclasses import dataclass

import numpy as np

from bayesref.draws import moments
from bayesref.draws.comparisons import Comparison, Settings
from bayesref.draws.frequencies import Frequencies
from bayesref.draws.marginal import Floats, Integers, Marginal
from bayesref.draws.mixing import Mixing, mixing_of, rank_scores
from bayesref.draws.montecarlo import INDEPENDENT, Dependence, dependence_of
from bayesref.draws.rounding import double_radius


@dataclass(frozen=True)
class Sample:
    """One parameter's chains, end to end. Each draw is within its `radius` of what was meant."""

    values: Floats
    radius: Floats
    lengths: Integers
    # How many draws are worth one at best, if their order does not show it.
    least_time: float = 0.0

    @classmethod
    def of_doubles(cls, chains: Floats, *, counts: bool = False, offset: float = 0.0) -> "Sample":
        """An array of (chains, draws), which may carry the rounding of a sum with `offset`."""
        values = chains.ravel()
        radius = double_radius(values, counts=counts) + double_radius(
            np.array(offset), counts=counts
        )
        return cls(values, radius, np.full(len(chains), chains.shape[1]))

    def impossible(self, marginal: Marginal) -> str | None:
        """Why no test is needed, if some draws are not even of the right kind."""
        wrong, what = np.isnan(self.values), "not numbers (NaN)"
        if marginal.discrete and not wrong.any():
            wrong, what = self.values != np.floor(self.values), "not whole numbers"
        if not wrong.any():
            return None
        return f"{wrong.sum():,} of the {len(wrong):,} draws are {what}"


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
    # The draws in sds, where their second moments can be tested, and how those depend.
    standardised: moments.Standardised | None
    spread_dependence: Dependence

    @property
    def p_value(self) -> float:
        """The least corrected p-value."""
        return min(comparison.p_value for comparison in self.comparisons)


def examine(sample: Sample, marginal: Marginal, settings: Settings) -> Examination:
    """Test draws that are not `impossible`."""
    values = sample.values
    mixing, centre_floor, spread_floor = _dependence(sample, settings)
    floor = centre_floor if settings.independent else centre_floor.at_least(spread_floor)
    frequencies = Frequencies(values, sample.radius, marginal, floor, settings)

    # The first moment may be testable where the second is not, but never the other way round.
    scores = moments.scored(frequencies.cells, frequencies.doubt, marginal)
    for_centre = for_spread = scores
    if marginal.supports_moment(1, mixing.effective_size):
        for_centre = moments.standardised(values, sample.radius, marginal)
        if marginal.supports_moment(2, mixing.spread_effective_size):
            for_spread = for_centre
    centre = moments.centre_error(for_centre, centre_floor)
    spread = moments.spread_error(for_spread, float(centre_floor.time), spread_floor)
    comparisons = [
        moments.compare_average("centre", centre, for_centre, marginal, settings),
        moments.compare_average("spread", spread, for_spread, marginal, settings),
        *frequencies.comparisons(),
    ]
    if settings.independent:
        comparisons.append(moments.compare_successive(scores, settings))
    correlated = for_centre if for_centre.raw and marginal.has_light_tails else None
    return Examination(
        sample, marginal, mixing, comparisons, centre, spread, frequencies, correlated, spread_floor
    )


def _dependence(sample: Sample, settings: Settings) -> tuple[Mixing, Dependence, Dependence]:
    """What the ranks alone show, which can be measured however wrong the draws are."""
    draws = len(sample.values)
    if settings.independent:
        return Mixing(draws, draws, math.nan, ()), INDEPENDENT, INDEPENDENT
    centre, spread = rank_scores(sample.values)
    mixing = mixing_of(centre, spread, sample.lengths)
    if np.ptp(centre) == 0:
        one_draw = Dependence(np.array(float(draws)), np.array(1.0))
        return mixing, one_draw, one_draw
    hidden = Dependence(np.array(sample.least_time), np.array(np.inf))
    of_centre = dependence_of(centre, wary=True)
    of_spread = dependence_of(spread, wary=True) if np.ptp(spread) > 1e-9 else of_centre
    return mixing, of_centre.at_least(hidden), of_spread.at_least(hidden)
