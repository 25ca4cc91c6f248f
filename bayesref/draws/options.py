"""The options of a run on draws, and the checks that calibration and the testbed share with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real

from bayesref.draws.mapping import Definitions
from bayesref.errors import InvalidError, quoted

LEAST_ALPHA = 1e-12
NO_MAX_BIAS = (
    "the identities cannot exclude a bias, so a largest bias needs the integrated posterior"
)


def require_whole(what: str, value: object, least: int, most: float = math.inf) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        limit = f" to {most:,}" if math.isfinite(most) else ""
        raise InvalidError(
            f"{what} must be a whole number from {least}{limit}, not {quoted(value)}"
        )


def require_alpha(alpha: object, least: float = LEAST_ALPHA) -> None:
    if not (isinstance(alpha, Real) and least <= float(alpha) < 0.5):
        raise InvalidError(f"alpha must be from {least:g} to under 0.5, not {quoted(alpha)}")


def require_max_bias(bias: object) -> None:
    if bias is not None and not (isinstance(bias, Real) and 0 < float(bias) < math.inf):
        raise InvalidError(f"the largest bias must be a number above 0, not {quoted(bias)}")


def _require_at_least(what: str, value: object, least: int) -> None:
    if value is not None and not (isinstance(value, Real) and least <= float(value) < math.inf):
        raise InvalidError(f"{what} must be a number from {least}, not {quoted(value)}")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `bayesref.check_draws`, checked."""

    maps: Definitions | None = None
    warmup: int = 0
    alpha: float = 1e-3
    max_bias: float | None = None
    weights: str | None = None
    log_weights: str | None = None
    effective_size: float | None = None
    reference: str | None = None
    log_evidence: float | None = None
    evidence_se: float | None = None
    progress: Callable[[int, int], None] = lambda done, total: None

    def __post_init__(self) -> None:
        require_whole("warmup", self.warmup, 0)
        require_alpha(self.alpha)
        require_max_bias(self.max_bias)
        _require_at_least("the effective size", self.effective_size, 1)
        if self.weights is not None and self.log_weights is not None:
            raise InvalidError("give either weights or log weights, but not both")
        for name in (self.weights, self.log_weights):
            if not isinstance(name, str | None):
                raise InvalidError(f"weights are given by their column's name, not {quoted(name)}")
        if self.reference not in (None, "posterior", "identities"):
            raise InvalidError(
                f"the reference is posterior or identities, not {quoted(self.reference)}"
            )
        if self.reference == "identities" and self.max_bias:
            raise InvalidError(NO_MAX_BIAS)
        estimate = self.log_evidence
        if (estimate is None) != (self.evidence_se is None):
            raise InvalidError(
                "give the log evidence together with its standard error, which is 0 if it has none"
            )
        if estimate is not None and not isinstance(estimate, Real):
            raise InvalidError(f"the log evidence must be a number, not {quoted(estimate)}")
        _require_at_least("a standard error", self.evidence_se, 0)
