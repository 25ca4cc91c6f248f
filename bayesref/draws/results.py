"""The verdict on a sampler's draws, as plain data."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

from bayesref.draws.comparisons import Comparison
from bayesref.draws.frequencies import Ecdf

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["pass", "fail", "inconclusive"]

# What the draws were compared with: stated distributions, a model's integrated posterior, or the
# identities that its posterior obeys.
ReferenceKind = Literal["distribution", "posterior", "identities"]

FORMAT_VERSION = 1


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """A decisive failure outranks an inconclusive verdict."""
    found = set(verdicts)
    return "fail" if "fail" in found else "inconclusive" if "inconclusive" in found else "pass"


@dataclass(frozen=True)
class ParameterResult:
    """The verdict on one parameter. A figure that does not exist is NaN.

    Biases are in the reference's sds where `bias_scale` is "sd". Where it is "normal score", the
    mean is not testable, and they are on the scale that makes the reference a standard normal.
    Under the identities it is "unconstrained sd", and nothing is expected of the mean or the sd.
    """

    name: str
    verdict: Verdict
    reference: str
    findings: tuple[str, ...]
    mean: float = math.nan
    expected_mean: float = math.nan
    sd: float = math.nan
    expected_sd: float = math.nan
    median: float = math.nan
    expected_median: float = math.nan
    effective_size: float = math.nan
    rhat: float = math.nan
    bias: float = math.nan
    bias_error: float = math.nan
    # The largest bias of the centre, and relative bias of the spread, that is not excluded.
    bias_bound: float = math.inf
    spread_bias_bound: float = math.inf
    bias_scale: str = "sd"
    p_value: float = 0.0
    more_draws_needed: int = 0
    comparisons: tuple[Comparison, ...] = field(default=(), repr=False)
    ecdf: Callable[[], Ecdf] | None = field(default=None, repr=False, compare=False)

    def summary(self) -> dict[str, Any]:
        """The fields that fit in a row of a table."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}


@dataclass(frozen=True)
class CorrelationResult:
    """The verdict on the dependence of two parameters."""

    first: str
    second: str
    verdict: Verdict
    observed: float
    expected: float
    standard_error: float
    p_value: float
    findings: tuple[str, ...] = ()
    # Pearson's "correlation", or one of ranks where that cannot be tested or only they differ.
    statistic: str = "correlation"

    @property
    def name(self) -> str:
        """Both names."""
        return f"{self.first} and {self.second}"


@dataclass(frozen=True)
class OverallResult:
    """The verdict on something that belongs to no one parameter, such as the evidence."""

    name: str
    statistic: str
    verdict: Verdict
    findings: tuple[str, ...] = ()
    p_value: float = 1.0
    observed: float = math.nan
    expected: float = math.nan
    standard_error: float = math.nan


@dataclass(frozen=True, repr=False)
class DrawsResult:
    """The verdict on a run: "pass", "fail" or "inconclusive"."""

    parameters: dict[str, ParameterResult]
    correlations: tuple[CorrelationResult, ...]
    chains: int
    draws: int
    alpha: float
    max_bias: float | None
    source: str
    ungraded: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # The likely cause of a failure, where one is recognised.
    diagnosis: str | None = None
    # The column of importance weights that was used.
    weights: str | None = None
    # Where draws that look independent fail: the effective size below which they would not.
    critical_effective_size: float | None = None
    # A question about the input on which the verdict depends, and which makes it inconclusive.
    doubt: str | None = None
    reference: ReferenceKind = "distribution"
    overall: tuple[OverallResult, ...] = ()
    # How many transitions diverged, if the draws say.
    divergences: int | None = None
    # What to do about a run that more draws of the same kind would not fix.
    advice: str | None = None

    @property
    def results(self) -> list[ParameterResult | CorrelationResult | OverallResult]:
        """All the results from which the run's verdict follows."""
        return [*self.overall, *self.parameters.values(), *self.correlations]

    @property
    def verdict(self) -> Verdict:
        """The worst of `results`."""
        return "inconclusive" if self.doubt else worst(each.verdict for each in self.results)

    @property
    def passed(self) -> bool:
        """Whether the verdict is a pass."""
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        """So that `assert check_draws(…)` cannot succeed on a failure."""
        return self.passed

    @property
    def bias_bound(self) -> float:
        """The largest bias of any parameter's centre that could have been missed, in sds."""
        return max(each.bias_bound for each in self.parameters.values())

    @property
    def more_draws_needed(self) -> int:
        """About how many more draws, over all chains, an inconclusive run needs."""
        needs = (each.more_draws_needed for each in self.parameters.values())
        would_help = self.verdict == "inconclusive" and not (self.doubt or self.advice)
        return max(needs) if would_help else 0

    @property
    def findings(self) -> list[str]:
        """The reasons for not passing, failures first, each after its parameter's name."""
        found = sorted(self.results, key=lambda each: each.verdict != "fail")
        named = [f"{each.name}: {finding}" for each in found for finding in each.findings]
        return [self.doubt, *named] if self.doubt else named

    def to_frame(self) -> "pd.DataFrame":
        """One row for each parameter."""
        import pandas as pd

        rows = [each.summary() for each in self.parameters.values()]
        return pd.DataFrame(rows).set_index("name")

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints. A figure that is not finite is None."""
        parameters = {
            name: each.summary() | {"comparisons": [asdict(test) for test in each.comparisons]}
            for name, each in self.parameters.items()
        }
        shown = ["verdict", "bias_bound", "more_draws_needed", "findings", "diagnosis", "alpha"]
        shown += ["max_bias", "source", "chains", "draws", "ungraded", "notes", "weights"]
        shown += ["critical_effective_size", "reference", "divergences", "advice"]
        document: dict[str, Any] = finite(
            {"version": FORMAT_VERSION}
            | {name: getattr(self, name) for name in shown}
            | {"parameters": parameters, "correlations": list(map(asdict, self.correlations))}
            | {"overall": list(map(asdict, self.overall))}
        )
        return document


def finite(value: Any) -> Any:
    """A document for JSON, with None for each figure that is not finite."""
    if isinstance(value, dict):
        return {key: finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
