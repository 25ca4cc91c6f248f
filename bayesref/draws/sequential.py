"""Sequential tests of a sampler that can be asked for more draws while the result is in doubt.

Each stage takes fresh draws, four times as many as the last, and is tested alone (after Gandy and
Scott 2020). A sound sampler fails a stage with probability under alpha / STAGES, and is sent on to
the next with probability under DOUBT, so it nearly always costs one small stage.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bayesref.draws.comparisons import Settings
from bayesref.draws.findings import failures
from bayesref.draws.marginal import Marginal, Reference
from bayesref.draws.parameter import Sample, examine
from bayesref.draws.results import CorrelationResult, ParameterResult, Verdict
from bayesref.draws.sufficiency import shortfalls
from bayesref.draws.verdicts import judge

STAGES = 4
GROWTH = 4
DOUBT = 0.02

# Mixing cannot be measured where one value, or its rounding, has more probability than this.
_LARGEST_ATOM = 0.25


@dataclass(frozen=True)
class Evidence:
    """What one stage found. `finding` says what is wrong, should the p-value prove decisive."""

    p_value: float
    finding: str = ""
    # Why the draws could not pass even with a large p-value.
    shortfall: str = ""

    @property
    def clear(self) -> bool:
        """Whether there is no reason to ask for more."""
        return self.p_value > DOUBT and not self.shortfall


def weigh(sample: Sample, marginal: Marginal, settings: Settings) -> Evidence:
    """The evidence in one stage's draws of one parameter."""
    if reason := sample.impossible(marginal):
        return Evidence(0.0, reason)
    examination = examine(sample, marginal, settings)
    finding = "; ".join(failures(examination, DOUBT))
    has_atom = max(marginal.masses.max(), examination.frequencies.uncertainty.max()) > _LARGEST_ATOM
    if settings.independent or has_atom:
        return Evidence(examination.p_value, finding)
    lacking = "; ".join(
        each.reason for each in shortfalls(examination, settings) if each.factor > 1
    )
    return Evidence(examination.p_value, finding, lacking)


def weigh_jointly(samples: Mapping[str, Sample], reference: Reference) -> Evidence:
    """The evidence in one stage's draws of several parameters."""
    settings = Settings(alpha=DOUBT, parameters=len(samples))
    parameters, correlations = judge(samples, reference, settings)
    results: list[ParameterResult | CorrelationResult] = [*parameters.values(), *correlations]
    worst = min(results, key=lambda each: each.p_value)
    lacking = (f"{r.name}: {r.findings[0]}" for r in results if r.verdict == "inconclusive")
    return Evidence(worst.p_value, f"{worst.name}: {'; '.join(worst.findings)}", next(lacking, ""))


def settle(attempt: Callable[[int], Evidence], alpha: float) -> tuple[Verdict, str]:
    """Call `attempt` with 1, 4, 16 and 64 times the usual effort, until its evidence is clear."""
    for stage in range(STAGES):
        evidence = attempt(GROWTH**stage)
        if evidence.p_value <= alpha / STAGES:
            return "fail", evidence.finding
        if evidence.clear:
            return "pass", ""
    return "inconclusive", evidence.shortfall or f"doubtful at every size: {evidence.finding}"
