"""Tests of the dependence between two parameters.

Pearson's correlation needs six moments. Ranks need none: each draw is replaced by u, the
reference's probability below it. The correlation of u is Spearman's. That of (2u − 1)², the
distance from the middle, shows a spread that depends on the other parameter, as in a funnel.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy import special

from bayesref.draws.comparisons import Settings
from bayesref.draws.findings import beside
from bayesref.draws.marginal import Correlation, Floats, Marginal
from bayesref.draws.moments import Average, average_of
from bayesref.draws.parameter import Examination, ParameterTests
from bayesref.draws.results import CorrelationResult

_DEGREES = (1, 2)
_STATISTICS = {
    (0, 0): "correlation",
    (1, 1): "rank correlation",
    (1, 2): "rank correlation of {0} with the spread of {1}",
    (2, 1): "rank correlation of {1} with the spread of {0}",
    (2, 2): "rank correlation of their spreads",
}
# Ranks are interpolated, and their kinks cost a quadrature a small part of this.
_LEAST_ERROR = 2e-3
# A reference from a quadrature is allowed this many times its error on the known moments, and one
# from draws this many standard errors.
_QUADRATURE_MARGIN = 3
_STANDARD_ERRORS = 4
# With more than 500 pairs, a correlation within 2.5 standard errors has a corrected p-value of 1.
_MANY_PAIRS, _HARMLESS = 500, 2.5


def _rank_score(values: Floats, marginal: Marginal, degree: int) -> Floats:
    """A Legendre polynomial of the rank, scaled to have a mean of about 0 and an sd of about 1."""
    scores = np.interp(values, marginal.cuts, marginal.normal_cuts.clip(-8, 8))
    centred = 2 * special.ndtr(scores) - 1
    return np.asarray(math.sqrt(3) * centred if degree == 1 else 1.25**0.5 * (3 * centred**2 - 1))


def rank_correlations(
    marginals: Mapping[str, Marginal], points: Mapping[str, Floats], masses: Floats | None = None
) -> tuple[Correlation, ...]:
    """The rank correlations of every pair, from points that stand for the joint distribution.

    Points with `masses` are the nodes of a quadrature, whose error is judged by the scores' known
    means and variances. Those without are (chains, draws), and the chains' spread gives the error.
    """
    keys = list(product(marginals, _DEGREES))
    scores = np.array([_rank_score(points[n], marginals[n], degree).ravel() for n, degree in keys])
    shares = np.full(scores.shape[1], 1 / scores.shape[1]) if masses is None else masses
    means = scores @ shares
    scores -= means[:, np.newaxis]
    variances = scores**2 @ shares
    scores /= np.sqrt(variances.clip(min=1e-300))[:, np.newaxis]
    r = scores * shares @ scores.T
    if masses is None:
        chains = scores.reshape(len(keys), len(points[keys[0][0]]), -1).swapaxes(0, 1)
        by_chain = chains @ chains.mT / chains.shape[-1]
        own = np.diagonal(by_chain, axis1=1, axis2=2)
        by_chain -= r * (own[:, np.newaxis] + own[..., np.newaxis]) / 2
        errors = _STANDARD_ERRORS * by_chain.std(axis=0, ddof=1) / math.sqrt(len(chains))
    else:
        misses = _QUADRATURE_MARGIN * np.maximum(np.abs(means), np.abs(variances - 1))
        errors = np.maximum.outer(misses, misses)
    # The variance of xy − r(x² + y²)/2.
    squares = scores**2
    fourth, third = squares * shares @ squares.T, squares * scores * shares @ scores.T
    own = np.add.outer(np.diag(fourth), np.diag(fourth))
    spreads = fourth - r * (third + third.T) + r**2 * (own + 2 * fourth) / 4
    return tuple(
        Correlation(a, b, r[i, j], errors[i, j] + _LEAST_ERROR, (m, n), spreads[i, j])
        for (i, (a, m)), (j, (b, n)) in combinations(enumerate(keys), 2)
        if a != b
    )


@dataclass(frozen=True)
class _Scores:
    """Draws or their rank scores, at a mean of 0 and an sd of 1, with the slack for rounding."""

    values: Floats
    slack: float


class PairTests:
    """The statistics of every pair of parameters, to be judged at any effective size."""

    def __init__(
        self,
        parameters: Mapping[str, ParameterTests],
        truths: tuple[Correlation, ...],
        settings: Settings,
    ) -> None:
        self._parameters, self._settings = parameters, settings
        self._pairs: dict[tuple[str, str], list[Correlation]] = {}
        for truth in truths:
            self._pairs.setdefault((truth.first, truth.second), []).append(truth)
        self._scores: dict[tuple[str, int], _Scores] = {}
        self._observed: dict[Correlation, float] = {}
        self._averages: dict[Correlation, Average] = {}

    def at(self, size: float, found: Mapping[str, Examination]) -> Iterator[CorrelationResult]:
        """One result for each pair among `found`: its main test, unless only the other fails."""
        for names, truths in self._pairs.items():
            if not all(name in found for name in names):
                continue
            chosen = self._chosen(truths, [found[name] for name in names])
            results = [self._result(truth, size, tests) for truth, tests in chosen]
            if results:
                yield min(results, key=lambda each: each.verdict != "fail")

    def _chosen(
        self, truths: list[Correlation], sides: list[Examination]
    ) -> Iterator[tuple[Correlation, int]]:
        """The tests to make of one pair, each with how many it was chosen from."""
        light = all(
            s.marginal.has_light_tails and s.comparisons[0].statistic == "mean" for s in sides
        )
        # A wrong marginal distorts the ranks, and would be reported twice.
        if any(side.p_value <= self._settings.alpha for side in sides):
            truths = [truth for truth in truths if not any(truth.degrees)]
        main = next((t for t in truths if t.degrees == (0, 0) and light), None)
        main = main or next((t for t in truths if t.degrees == (1, 1)), None)
        if main:
            yield main, 1
        if rest := [truth for truth in truths if any(truth.degrees) and truth is not main]:
            yield max(rest, key=self._distance), len(rest)

    def _distance(self, truth: Correlation) -> float:
        excess = abs(self._correlation(truth) - truth.value) - truth.error
        return excess / math.sqrt(max(truth.variance, 1e-12))

    def _both(self, truth: Correlation) -> tuple[_Scores, _Scores]:
        keys = (truth.first, truth.degrees[0]), (truth.second, truth.degrees[1])
        for key in keys:
            if key not in self._scores:
                self._scores[key] = _scores_of(self._parameters[key[0]], key[1])
        return self._scores[keys[0]], self._scores[keys[1]]

    def _correlation(self, truth: Correlation) -> float:
        if truth not in self._observed:
            first, second = self._both(truth)
            weights = self._parameters[truth.first].sample.weights
            self._observed[truth] = weights.mean(first.values * second.values)
        return self._observed[truth]

    def _average(self, truth: Correlation) -> Average:
        """The mean of the influence function xy − ρ(x² + y²)/2, which is r − ρ."""
        if truth not in self._averages:
            first, second = self._both(truth)
            one, other = self._parameters[truth.first], self._parameters[truth.second]
            x, y = first.values, second.values
            self._averages[truth] = average_of(
                x * y - truth.value * (x * x + y * y) / 2,
                max((1 - truth.value**2) ** 2, truth.variance),
                truth.error + first.slack + second.slack,
                one.spread_floor.at_least(other.spread_floor),
                one.sample.weights,
                skip_within=_HARMLESS if len(self._pairs) > _MANY_PAIRS else 0.0,
            )
        return self._averages[truth]

    def _result(self, truth: Correlation, size: float, tests: int) -> CorrelationResult:
        settings, average = self._settings, self._average(truth).at_most(size)
        p_value = settings.corrected(
            average.p_value(settings.max_bias),
            "correlation" if tests == 1 else "rank correlation",
            tests * len(self._pairs) / settings.parameters,
        )
        statistic = _STATISTICS[truth.degrees].format(truth.first, truth.second)
        observed, failed = self._correlation(truth), p_value <= settings.alpha
        return CorrelationResult(
            truth.first,
            truth.second,
            "fail" if failed else "pass",
            observed,
            float(truth.value),
            average.error,
            p_value,
            (f"the {statistic} is {beside(observed, truth.value)}",) if failed else (),
            statistic,
        )


def _scores_of(tests: ParameterTests, degree: int) -> _Scores:
    """They are scaled by their own sd, so that a wrong mean or sd is not reported twice."""
    sample, weights = tests.sample, tests.sample.weights
    if degree:
        values = _rank_score(sample.values, tests.marginal, degree)
        # Every few draws are enough to measure the rounding.
        some = slice(None, None, 1 + len(values) // 20_000)
        ends = (sample.values[some] + side * sample.radius[some] for side in (1, -1))
        moves = [np.abs(_rank_score(end, tests.marginal, degree) - values[some]) for end in ends]
        slack = 2 * float(np.maximum(*moves).mean()) + 3 * weights.unseen
    else:
        draws = tests.standardised(raw=True)
        values, slack = draws.values, draws.variance_slack
    return _Scores((values - weights.mean(values)) / (weights.sd(values) or 1.0), slack)
