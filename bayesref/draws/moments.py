"""Tests of the centre and the spread.

Each averages a function of the draws, and scales by the larger of two variances: the reference's
and the sample's. On the side where the function's tail is long the sample's is the cautious one,
and on the other the reference's, so skewness raises false alarms on neither. Where a raw moment
does not exist or converges badly, bounded normal scores take the place of the draws.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesref.draws.comparisons import Aspect, Comparison, Settings
from bayesref.draws.marginal import Floats, Integers, Marginal
from bayesref.draws.montecarlo import (
    INDEPENDENT,
    Dependence,
    critical_value,
    dependence_of,
    upper_tail,
)
from bayesref.draws.weights import EQUAL, EXTRA_DRAWS, Weights

# A cut is used if its error is at most this share of its tail, or is negligible.
_LARGEST_RELATIVE_ERROR = 0.2
_NEGLIGIBLE = 1e-4
_FARTHEST = 1e50  # In sds. Fourth powers stay finite.


@dataclass(frozen=True)
class Average:
    """An average that should be zero, with its standard error and degrees of freedom.

    Up to `slack` of it may be due to rounding, or to the error of the reference.
    """

    value: float
    error: float
    df: float
    slack: float
    effective_size: float

    @property
    def overflowed(self) -> bool:
        """Whether it holds draws so far out that they were clipped, and so says only that."""
        return abs(self.value) > _FARTHEST * 1e-10

    def at_most(self, size: float) -> "Average":
        """The same average, of draws that are worth at most `size` independent ones."""
        if not size < self.effective_size < math.inf:
            return self
        error = self.error * math.sqrt(self.effective_size / size)
        return replace(self, error=error, effective_size=size)

    def p_value(self, tolerance: float = 0.0) -> float:
        """The probability of so large a value if the truth is within `tolerance` of zero."""
        excess = abs(self.value) - self.slack - tolerance
        if excess <= 1e-12 or self.error == 0:
            return 1.0
        return 2 * float(upper_tail(excess / self.error, self.df))

    def bound(self, alpha: float) -> float:
        """A size that the truth exceeds with probability at most `alpha`."""
        return abs(self.value) + self.slack + critical_value(alpha, self.df) * self.error


@dataclass(frozen=True)
class Standardised:
    """Draws on a scale where they should have mean 0 and sd 1."""

    values: Floats
    kurtosis: float
    centre_slack: float
    variance_slack: float
    weights: Weights


def standardised(
    values: Floats, radius: Floats, weights: Weights, marginal: Marginal
) -> Standardised:
    """The draws in sds from the reference's mean."""
    with np.errstate(over="ignore"):
        z = np.clip((values - marginal.mean) / marginal.sd, -_FARTHEST, _FARTHEST)
        errors = np.minimum(radius / marginal.sd, _FARTHEST)
    variance_slack = weights.mean(errors * (2 * np.abs(z) + errors)) + 2 * marginal.moment_error
    centre_slack = weights.mean(errors) + marginal.moment_error
    if weights.unseen:  # At worst, the weight that was missed is all in one tail.
        distance = marginal.tail_distance(min(weights.unseen, 0.01))
        odds = weights.unseen / max(1 - weights.unseen, 1 / _FARTHEST)
        centre_slack += odds * distance
        variance_slack += odds * distance**2
    return Standardised(z, marginal.kurtosis, centre_slack, variance_slack, weights)


def scored(cells: Integers, errors: Floats, weights: Weights, marginal: Marginal) -> Standardised:
    """The draws' normal scores. `errors` are those of the share below each cut."""
    # A cut through many tied, rounded draws would only add slack to the test.
    usable = (errors <= _LARGEST_RELATIVE_ERROR * marginal.tail) | (errors < _NEGLIGIBLE)
    if not usable.all():
        marginal, errors = marginal.only(usable), errors[usable]
        cells = np.append(0, np.cumsum(usable))[cells]
    scores = marginal.scores
    return Standardised(
        scores[cells],
        kurtosis=float(marginal.masses @ scores**4),
        centre_slack=float(
            errors @ np.abs(np.diff(scores)) + weights.unseen * np.abs(scores).max()
        ),
        variance_slack=float(errors @ np.abs(np.diff(scores**2)) + weights.unseen * max(scores**2)),
        weights=weights,
    )


def average_of(
    series: Floats,
    null_variance: float,
    slack: float,
    floor: Dependence,
    weights: Weights = EQUAL,
    *,
    skip_within: float = 0.0,
) -> Average:
    """The average of a series whose terms should have mean 0 and variance `null_variance`.

    Its own dependence can only raise the error, and is not estimated if the average is within
    `skip_within` standard errors of 0 without it.
    """
    value = weights.mean(series)
    terms = weights.times(series - value)
    is_small = value**2 * len(series) < skip_within**2 * null_variance * float(floor.time)
    is_known = is_small or floor is INDEPENDENT
    dependence = floor if is_known else dependence_of(terms).at_least(floor)
    variance = float(terms.var())
    if weights.values is not None:
        # Terms that vary too little have missed their long tail, where large weights may lie.
        variance += EXTRA_DRAWS * float(np.max(terms**2)) / len(terms)
        variance *= max(null_variance / (weights.sd(series) ** 2 or math.inf), 1)
    variance = max(null_variance, variance / weights.inflation)
    size = len(series) / max(float(dependence.time), 1e-6) / weights.inflation
    return Average(value, math.sqrt(variance / size), float(dependence.df), slack, size)


def centre_error(draws: Standardised, floor: Dependence) -> Average:
    """The bias of the mean, in sds. No less dependence is assumed than `floor`."""
    return average_of(draws.values, 1.0, draws.centre_slack, floor, draws.weights)


def spread_error(draws: Standardised, centre_time: float, floor: Dependence) -> Average:
    """The relative bias of the sd."""
    weights = draws.weights
    squares = (draws.values - weights.mean(draws.values)) ** 2
    # Centring on the sample's mean removes that mean's variance.
    slack = draws.variance_slack + min(centre_time * weights.inflation / len(squares), 1.0)
    if draws.kurtosis == 0:  # A point mass has no spread to be wrong about.
        return Average(0.0, 0.0, math.inf, 0.0, math.inf)
    variance = average_of(squares - 1, draws.kurtosis - 1, slack, floor, weights)
    ratio = math.sqrt(max(variance.value + 1, 0))
    # r − 1 = (r² − 1)/(r + 1), so this turns the variance's error into the sd's, at the same z.
    divisor = ratio + 1
    return replace(variance, value=ratio - 1, error=variance.error / divisor, slack=slack / divisor)


def compare_average(
    aspect: Aspect, average: Average, marginal: Marginal, settings: Settings, *, raw: bool
) -> Comparison:
    """The test of a centre or a spread, in the draws' own units if they were used `raw`."""
    p_value = settings.corrected(average.p_value(settings.max_bias), aspect)
    statistic, expected = ("mean", marginal.mean) if aspect == "centre" else ("sd", marginal.sd)
    unit = marginal.sd
    if not raw:
        statistic, expected, unit = f"{statistic} normal score", float(aspect == "spread"), 1.0
    observed = expected + unit * average.value
    return Comparison(aspect, statistic, observed, expected, unit * average.error, p_value)


def compare_successive(draws: Standardised, settings: Settings) -> Comparison:
    """The test that draws which should be independent do not follow one another."""
    x = draws.values - draws.values.mean()
    products = x[1:] * x[:-1]
    variance = float(x.var())
    average = average_of(products, max(variance**2, 1.0), 1 / len(x), INDEPENDENT)
    p_value = settings.corrected(average.p_value(), "independence")
    unit = variance or 1.0
    observed, error = average.value / unit, average.error / unit
    return Comparison("independence", "lag-1 autocorrelation", observed, 0.0, error, p_value)
