"""From samples and their reference to verdicts."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from bayesref.draws.comparisons import Settings
from bayesref.draws.findings import failures, unvisited
from bayesref.draws.marginal import Reference
from bayesref.draws.pairs import PairTests
from bayesref.draws.parameter import Examination, ParameterTests, Sample
from bayesref.draws.results import CorrelationResult, OverallResult, ParameterResult, Verdict
from bayesref.draws.sufficiency import shortfalls

Verdicts = tuple[dict[str, ParameterResult], tuple[CorrelationResult | OverallResult, ...]]


class Tests:
    """Every test of a run. The statistics are computed once, and judged at any effective size."""

    notes: tuple[str, ...] = ()

    def __init__(
        self, samples: Mapping[str, Sample], reference: Reference, settings: Settings
    ) -> None:
        self._names, self._settings = list(samples), settings
        self._impossible: dict[str, ParameterResult] = {}
        self._parameters: dict[str, ParameterTests] = {}
        outside = reference.outside(samples) if reference.outside else {}
        for name, sample in samples.items():
            marginal = reference.marginals[name]
            if reason := sample.impossible(marginal) or outside.get(name):
                failure = ParameterResult(name, "fail", marginal.description, (reason,))
                self._impossible[name] = failure
            else:
                self._parameters[name] = ParameterTests(
                    sample.on_its_turn(marginal), marginal, settings
                )
        self._pairs = PairTests(self._parameters, reference.correlations, settings)

    def at(
        self, size: float = math.inf
    ) -> tuple[dict[str, ParameterResult], tuple[CorrelationResult, ...]]:
        """The verdicts if the draws are worth at most `size` independent ones."""
        found = {name: tests.at(size) for name, tests in self._parameters.items()}
        results = {
            name: self._impossible.get(name) or _parameter_result(name, found[name], self._settings)
            for name in self._names
        }
        return results, tuple(self._pairs.at(size, found))

    def fails(self, size: float, names: Collection[str]) -> bool:
        """Whether any test of these parameters fails, at an effective size of at most `size`."""
        if self._impossible:
            return True
        found = {}
        for name in names:
            found[name] = self._parameters[name].at(size)
            if found[name].p_value <= self._settings.alpha:
                return True
        return any(each.verdict == "fail" for each in self._pairs.at(size, found))


def judge(
    samples: Mapping[str, Sample], reference: Reference, settings: Settings, size: float = math.inf
) -> tuple[dict[str, ParameterResult], tuple[CorrelationResult, ...]]:
    """The verdict on each parameter and each pair, at an effective size of at most `size`."""
    return Tests(samples, reference, settings).at(size)


def round_up(count: float) -> int:
    """`count`, rounded up to two significant digits."""
    unit = 10 ** max(len(str(math.ceil(count))) - 2, 0)
    return int(math.ceil(count / unit) * unit)


def _parameter_result(name: str, examination: Examination, settings: Settings) -> ParameterResult:
    sample, marginal = examination.sample, examination.marginal
    verdict: Verdict = "fail"
    findings, factor = failures(examination, settings.alpha), 1.0
    lacking = shortfalls(examination, settings)
    if not findings:
        verdict = "inconclusive" if lacking else "pass"
        factor = max((each.factor for each in lacking), default=1.0)
    # Beside a failure, only trouble with mixing is worth a mention: it may be the cause.
    findings += [each.reason for each in lacking if verdict != "fail" or each.of_mixing]
    if verdict != "pass" and (gap := unvisited(examination)):
        findings.insert(0, f"no draw of {name} {gap}")
    with np.errstate(all="ignore"):
        mean, sd = sample.weights.mean(sample.values), sample.weights.sd(sample.values)
    return ParameterResult(
        name,
        verdict,
        marginal.description,
        tuple(findings),
        mean=mean,
        expected_mean=marginal.mean,
        sd=sd,
        expected_sd=marginal.sd,
        median=sample.quantile(0.5),
        expected_median=marginal.quantile(0.5),
        effective_size=float(examination.mixing.effective_size),
        rhat=examination.mixing.rhat,
        bias=math.nan if examination.centre.overflowed else examination.centre.value,
        bias_error=examination.centre.error,
        bias_bound=examination.centre.bound(settings.alpha),
        spread_bias_bound=examination.spread.bound(settings.alpha),
        bias_scale="sd" if examination.comparisons[0].statistic == "mean" else "normal score",
        p_value=examination.p_value,
        more_draws_needed=round_up((factor - 1) * len(sample.values)),
        comparisons=tuple(examination.comparisons),
        ecdf=examination.frequencies.ecdf,
    )
