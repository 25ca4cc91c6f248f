"""From a model's draws to verdicts by the identities."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

import numpy as np

from bayesref.draws.comparisons import Comparison, Settings
from bayesref.draws.findings import standard_errors
from bayesref.draws.identities.balance import Balance, LineTest, Progress, stride_for
from bayesref.draws.identities.coordinates import Coordinates
from bayesref.draws.identities.density import Density
from bayesref.draws.identities.moves import CENTRE, LOWER_TAIL, SPREAD, UPPER_TAIL, Ramp
from bayesref.draws.identities.outliers import Outlier, outliers
from bayesref.draws.marginal import Floats, Integers
from bayesref.draws.mixing import Mixing, Ranking, mixing_of
from bayesref.draws.montecarlo import critical_values
from bayesref.draws.parameter import Sample
from bayesref.draws.results import OverallResult, ParameterResult, Verdict
from bayesref.draws.sufficiency import Shortfall, heavy_weights, stuck, too_few, unmixed
from bayesref.draws.verdicts import Verdicts, round_up
from bayesref.posterior.model import Model

DESCRIPTION: Final = "the posterior's identities"
# The most of a term's range that a pass may have put down to rounding or to missed weight.
_MOST_SLACK: Final = 0.03
# An estimate of a bias is not shown if its standard error is above this many sds.
_LARGEST_ERROR: Final = 0.5
# Within this distance of 0, a log density of −inf is not an overflow of ours.
_MODERATE: Final = 50
# A derived quantity may be out by 30 times its rounding, and by more in 1% of the draws.
_ROUNDINGS, _SHARE_EXCUSED = 30, 0.01
_FEWEST_DRAWS: Final = 8
# An outlier in this first part of its chain may be warm-up.
_EARLY: Final = 0.05

# For each test function: its statistic, and what a negative and a positive average mean.
_WORDS: Final = {
    CENTRE: ("centre", "the draws run too high", "the draws run too low"),
    SPREAD: ("spread", "the spread is too wide", "the spread is too narrow"),
    LOWER_TAIL: ("lower tail", "the lower tail is too heavy", "the lower tail is too light"),
    UPPER_TAIL: ("upper tail", "the upper tail is too heavy", "the upper tail is too light"),
}


@dataclass(frozen=True)
class Identities:
    """The reference of a model that is not integrated. `notes` may say why it is not."""

    model: Model
    notes: tuple[str, ...] = ()
    progress: Progress = lambda done, total: None


class _Bias(NamedTuple):
    bound: float
    value: float
    error: float


_UNKNOWN: Final = _Bias(math.inf, math.nan, math.nan)


class IdentityTests:
    """Every test of a run. The statistics are computed once, and judged at any effective size."""

    def __init__(
        self,
        samples: Mapping[str, Sample],
        reference: Identities,
        settings: Settings,
        density: Density | None = None,
    ) -> None:
        """The `density` is the model's own, unless a mistaken one is being tried."""
        self._samples, self._alpha = samples, settings.alpha
        self.coordinates = coordinates = Coordinates(reference.model)
        self.density = density or Density(coordinates.joint)
        self.balance: Balance | None = None
        self._mixing: dict[str, Mixing] = {}
        self._outliers: dict[str, Outlier] = {}
        self._first = first = samples[coordinates.drawn[0]]
        points = coordinates.points({name: samples[name].values for name in coordinates.drawn})
        self._impossible = coordinates.outside(samples, points)
        self.notes: tuple[str, ...] = ()
        self._untested = self._overall_fault = ""
        if self._impossible:
            self._untested = "not tested, since other draws are impossible"
            return
        stride = stride_for(self.density, len(points))
        if stride > 1:
            self.notes = (f"one draw in {stride:,} was tested, to limit the work",)
        rows = np.arange(0, len(points), stride)
        self.points, self.weights = (
            points[rows],
            first.weights.only(rows) if stride > 1 else first.weights,
        )
        self._test(points, rows, reference.progress)

    def _test(self, every: Floats, rows: Integers, progress: Progress) -> None:
        """Rounding that changes a draw's log density by Δ changes its terms' mean by under Δ²."""
        points = self.points
        [other] = self.coordinates.within_rounding(self._samples, rows, 1)
        here, there = self.density.log(points), self.density.log(other)
        is_finite = np.isfinite(points).all(axis=1) & np.isfinite(here)
        is_moderate = (abs(points) < _MODERATE).all(axis=1)
        if count := self._ruled_out(rows[is_moderate & (here == -np.inf)]):
            self._overall_fault = f"the model gives {count:,} of the draws a density of 0"
        if np.count_nonzero(is_finite) < _FEWEST_DRAWS:
            few = len(points) < _FEWEST_DRAWS
            self._untested = "too few draws" if few else "too few draws have a finite log density"
            return
        with np.errstate(all="ignore"):
            rounding_share = np.where(is_finite, np.fmin((here - there) ** 2, 1), 1)
        self._impossible = dict(
            self._wrongly_derived(
                rows[rounding_share < 1], points[rounding_share < 1], other[rounding_share < 1]
            )
        )
        # A draw that cannot be tested gives no terms, and another stands in for it in the tuning.
        finite = np.flatnonzero(is_finite)
        nearest = np.searchsorted(finite, np.arange(len(points))).clip(max=len(finite) - 1)
        self.points = points[finite[nearest]]
        self.balance = Balance(
            self.coordinates, self.density, self.points, self.weights, rounding_share, progress
        )
        found = outliers(
            self.coordinates, self.density, self._samples, every, self.points, self._alpha
        )
        self._outliers = {self.coordinates.names[each.column]: each for each in found}

    def _ruled_out(self, rows: Integers) -> int:
        """How many of these draws have a density of 0 however they were rounded."""
        if not len(rows):
            return 0
        tried = self.coordinates.within_rounding(self._samples, rows, Coordinates.ROUNDINGS_TRIED)
        return int(np.all([self.density.log(each) == -np.inf for each in tried], axis=0).sum())

    def _wrongly_derived(
        self, rows: Integers, points: Floats, other: Floats
    ) -> Iterator[tuple[str, str]]:
        derived = self._samples.keys() - set(self.coordinates.drawn)
        if not (derived and len(rows)):
            return
        right, nearby = self.coordinates.values(points), self.coordinates.values(other)
        for name in derived:
            sample = self._samples[name]
            with np.errstate(all="ignore"):
                moved = abs(nearby[name] - right[name])
                rounding = sample.radius[rows] + moved + np.quantile(moved, 0.9)
                wrong = ~(abs(sample.values[rows] - right[name]) <= _ROUNDINGS * rounding)
            if np.mean(wrong & np.isfinite(rounding)) > _SHARE_EXCUSED:
                drawn, due = sample.values[rows][wrong][0], right[name][wrong][0]
                share = f"{wrong.mean():.0%} of the draws"
                yield name, f"{share} differ from its formula, as {drawn:.6g} does from {due:.6g}"

    def at(self, size: float = math.inf) -> Verdicts:
        """The verdicts if the draws are worth at most `size` independent ones."""
        found: dict[str, list[tuple[Comparison, str]]] = defaultdict(list)
        centres: dict[str, _Bias] = {}
        spreads: dict[str, _Bias] = {}
        if self.balance:
            for test in self.balance.tests:
                for name, entry in self._compared(test, self.balance.correction(test), size):
                    found[name].append(entry)
            centres, spreads = (self._biases(self.balance, r, size) for r in (CENTRE, SPREAD))
        # A Dirichlet's last two weights share one coordinate.
        for *_, before, last in self.coordinates.simplexes:
            found[last] = [(test, f"its ratio to {before} is wrong") for test, _ in found[before]]
            for biases in (centres, spreads):
                biases[last] = biases.get(before, _UNKNOWN)._replace(value=math.nan)
        results = {
            name: self._result(name, found[name], size, centres.get(name), spreads.get(name))
            for name in self._samples
        }
        return results, tuple(self._overall(size))

    def _compared(
        self, test: LineTest, tests: float, size: float
    ) -> Iterator[tuple[str, tuple[Comparison, str]]]:
        """Each comparison with what its failure would mean."""
        names, averages = self.coordinates.names, test.averages
        p_values = np.minimum(averages.p_values(size) * tests, 1).tolist()
        figures = zip(averages.value.tolist(), averages.error(size).tolist(), p_values, strict=True)
        given = "" if test.line.with_others or len(names) == 1 else " given the other parameters"
        for k, (value, error, p_value) in enumerate(figures):
            statistic, *meanings = _WORDS[test.ramp]
            meaning = meanings[value > 0] + given
            if test.partners is not None:
                statistic = f"dependence on {names[test.partners[k]]}"
                way = "little" if value > 0 else "much"
                meaning = f"the draws rise too {way} with {names[test.partners[k]]}"
            comparison = Comparison(test.aspect, statistic + given, value, 0.0, error, p_value)
            yield names[test.line.columns[k]], (comparison, meaning)

    def _biases(self, balance: Balance, ramp: Ramp, size: float) -> dict[str, _Bias]:
        """For each coordinate, by the direction that bounds its bias more tightly."""
        found: dict[tuple[int, bool], _Bias] = {}
        for test in (*balance.screens, *balance.tests):
            if test.ramp is ramp and test.partners is None:
                averages, response = test.averages, np.maximum(test.response, 1e-100)
                value, error = -averages.value / response, averages.error(size) / response
                bound = (2 * abs(averages.value) - averages.excess) / response
                bound += critical_values(self._alpha, averages.df) * error
                biases = map(_Bias, bound.tolist(), value.tolist(), error.tolist())
                keys = ((column, test.line.with_others) for column in test.line.columns.tolist())
                found.update(zip(keys, biases, strict=True))
        best: dict[str, _Bias] = {}
        for (column, _), bias in found.items():
            name = self.coordinates.names[column]
            best[name] = min(bias, best.get(name, bias))
        return best

    def _result(
        self,
        name: str,
        tests: list[tuple[Comparison, str]],
        size: float,
        centre: _Bias | None,
        spread: _Bias | None,
    ) -> ParameterResult:
        sample = self._samples[name]
        with np.errstate(all="ignore"):
            mean, sd = sample.weights.mean(sample.values), sample.weights.sd(sample.values)
        result = ParameterResult(name, "pass", DESCRIPTION, (), mean=mean, sd=sd, p_value=1.0)
        if reason := self._impossible.get(name):
            return replace(result, verdict="fail", findings=(reason,), p_value=0.0)
        if self._untested:
            return replace(result, verdict="inconclusive", findings=(self._untested,))
        if centre is None or spread is None:
            reference = "its formula, at the draws of the parameters"
            return replace(result, reference=reference, bias_bound=0.0, spread_bias_bound=0.0)
        if name not in self._mixing:
            scores = Ranking.of(sample.values).scores(sample.weights)
            self._mixing[name] = mixing_of(*scores, sample.lengths, sample.weights)
        mixing = self._mixing[name].at_most(size)
        quantity = self.coordinates.joint.find(name)[0]
        is_discrete = getattr(quantity, "states", None) is not None
        if is_discrete:  # A count that seldom moves has no sd to measure a bias by.
            centre, spread = _UNKNOWN._replace(bound=0.0), _UNKNOWN._replace(bound=0.0)
        lacking = self._shortfalls(sample, mixing, is_discrete=is_discrete)
        findings = self._failures(tests, sample)
        p_values = [test.p_value for test, _ in tests]
        if outlier := self._outliers.get(name):
            findings.append(_remote(sample, outlier.row))
            p_values.append(outlier.p_value)
        verdict: Verdict = "fail" if findings else "inconclusive" if lacking else "pass"
        findings += [each.reason for each in lacking if verdict != "fail" or each.of_mixing]
        factor = max((each.factor for each in lacking if verdict != "fail"), default=1.0)
        return replace(
            result,
            verdict=verdict,
            findings=tuple(findings),
            median=sample.quantile(0.5),
            effective_size=float(mixing.effective_size),
            rhat=mixing.rhat,
            bias=centre.value if centre.error < _LARGEST_ERROR else math.nan,
            bias_error=centre.error,
            bias_bound=centre.bound,
            spread_bias_bound=spread.bound,
            bias_scale="unconstrained sd",
            p_value=min(p_values, default=1.0),
            more_draws_needed=round_up((factor - 1) * len(sample.values)),
            comparisons=tuple(test for test, _ in tests),
        )

    def _failures(self, tests: list[tuple[Comparison, str]], sample: Sample) -> list[str]:
        """The clearest failure, since one fault moves several of the averages."""
        failed = [(test, meaning) for test, meaning in tests if test.p_value <= self._alpha]
        if not failed:
            return []
        test, meaning = max(failed, key=lambda each: abs(each[0].observed) / each[0].standard_error)
        finding = f"{meaning} ({standard_errors(test)})"
        if meaning.startswith(_WORDS[LOWER_TAIL][2]):
            finding += f": no draw is below {sample.values.min():.3g}"
        elif meaning.startswith(_WORDS[UPPER_TAIL][2]):
            finding += f": no draw is above {sample.values.max():.3g}"
        return [finding]

    def _shortfalls(self, sample: Sample, mixing: Mixing, *, is_discrete: bool) -> list[Shortfall]:
        if is_discrete and np.ptp(sample.values) == 0:
            return []  # Its own test fails if it should have moved.
        if found := (not is_discrete and stuck(mixing, sample)) or heavy_weights(sample.weights):
            return [found]
        return [*unmixed(mixing, len(sample.lengths)), *too_few(mixing)]

    def _overall(self, size: float) -> Iterator[OverallResult]:
        if self._overall_fault:
            yield OverallResult("all parameters", "density", "fail", (self._overall_fault,), 0.0)
        if not (balance := self.balance):
            return
        if balance.slack - self.weights.unseen > _MOST_SLACK:
            reason = (
                f"rounding decides the log density of about {balance.slack:.0%} of the draws, or"
                " puts them on a limit; write the draws with more digits"
            )
            yield OverallResult("all parameters", "rounding", "inconclusive", (reason,))
        for move, averages in balance.pooled:
            value, error = float(averages.value[0]), float(averages.error(size)[0])
            p_value = min(float(averages.p_values(size)[0]) * balance.pooled_correction, 1)
            statistic, *meanings = _WORDS[SPREAD if move.stretch else CENTRE]
            meaning = "the draws are off centre" if move.is_learnt else meanings[value > 0]
            test = Comparison("centre", statistic, value, 0.0, error, p_value)
            failed = p_value <= self._alpha
            findings = (f"taken together, {meaning} ({standard_errors(test)})",) if failed else ()
            verdict: Verdict = "fail" if failed else "pass"
            yield OverallResult(
                move.subject, statistic, verdict, findings, p_value, value, 0.0, error
            )

    def fails(self, size: float, names: Collection[str] = ()) -> bool:
        """Whether any test fails at that effective size. Every one counts, whatever `names` is."""
        is_wrong = bool(self._impossible or self._overall_fault or self._outliers)
        if is_wrong or not (balance := self.balance):
            return is_wrong
        counted = [(test.averages, balance.correction(test)) for test in balance.tests]
        counted += [(averages, balance.pooled_correction) for _, averages in balance.pooled]
        return any(each.p_values(size).min() * tests <= self._alpha for each, tests in counted)


def _remote(sample: Sample, row: int) -> str:
    ends = sample.lengths.cumsum()
    chain = int(np.searchsorted(ends, row, side="right"))
    is_early = ends[chain] - row > (1 - _EARLY) * sample.lengths[chain]
    finding = f"a draw of {sample.values[row]:.6g} lies where the posterior has almost no mass"
    return f"{finding}; it is early in its chain, and may be warm-up" if is_early else finding
