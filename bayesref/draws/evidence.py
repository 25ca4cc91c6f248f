"""The verdict on an estimate of a model's log evidence."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from bayesref.draws.comparisons import SHARES
from bayesref.draws.findings import beside
from bayesref.draws.integrated import CAUTION
from bayesref.draws.results import OverallResult
from bayesref.draws.rounding import decimal_step
from bayesref.errors import InvalidError, UndecidedError
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.model import Model

EVIDENCE = "log evidence"
_DIGITS = 6
# The result is inconclusive if an error larger than this could have been missed.
_WIDEST_BOUND = 3.0
_COARSEST_STEP = 0.01


def graded_evidence(
    model: object, estimate: float | None, error: float | None, alpha: float
) -> tuple[OverallResult, ...]:
    """The test of an estimate with this standard `error`, if there is an estimate.

    The log of an unbiased estimate is low by error²/2, which is allowed for. So are the estimate's
    last decimal and the integration's error.
    """
    if estimate is None or error is None:
        return ()
    estimate, error = float(estimate), float(error)
    model = getattr(model, "model", model)
    try:
        truth = _log_evidence(model)
    except UndecidedError as reason:
        finding = f"it was not graded, since the posterior was not integrated: {reason}"
        return (OverallResult(EVIDENCE, EVIDENCE, "inconclusive", (finding,), observed=estimate),)
    rounding = min(decimal_step(np.array([estimate])), _COARSEST_STEP) / 2
    slack = CAUTION * truth.error + rounding + 1e-12 * abs(truth.value)

    def p_value(expected: float) -> float:
        excess = max(estimate - expected, expected - error**2 / 2 - estimate) - slack
        if not excess > 0:
            return float(excess <= 0)
        tail = 2 * float(special.ndtr(-excess / error)) if error else 0.0
        return min(tail / SHARES["evidence"], 1.0)

    figures = p_value(truth.value), estimate, truth.value, error
    if figures[0] <= alpha:
        gap = estimate - truth.value
        finding = f"the estimate is too {'high' if gap > 0 else 'low'} by {abs(gap):.3g}"
        finding += f": {beside(estimate, truth.value)}" if math.isfinite(gap) else ""
        finding += f" ({abs(gap) / error:,.1f} standard errors)" if error else ""
        causes = (why for why, value in _mistakes(model, truth.value) if p_value(value) > 0.5)
        finding += next((f". It matches {why}" for why in causes), "")
        finding = finding if math.isfinite(gap) else f"the estimate is {estimate}"
        return (OverallResult(EVIDENCE, EVIDENCE, "fail", (finding,), *figures),)
    bound = slack + error**2 / 2 - error * special.ndtri(alpha * SHARES["evidence"] / 2)
    if bound > _WIDEST_BOUND:
        finding = f"its errors are so large that one of {bound:.2g} could have been missed"
        return (OverallResult(EVIDENCE, EVIDENCE, "inconclusive", (finding,), *figures),)
    return (OverallResult(EVIDENCE, EVIDENCE, "pass", (), *figures),)


def _log_evidence(model: object) -> Estimate:
    if not hasattr(model, "posterior"):
        raise InvalidError("an estimate of the evidence is graded against a model, not expect")
    if not getattr(model, "proper", True):
        raise InvalidError("a prior of the model is improper, so it has no evidence to estimate")
    truth: Estimate = model.posterior(_DIGITS).log_evidence
    if not truth.exists:
        raise UndecidedError(truth.reason)
    return truth


def _mistakes(model: object, truth: float) -> Iterator[tuple[str, float]]:
    yield "the negative of the log evidence", -truth
    yield "the log to base 10", truth / math.log(10)
    if isinstance(model, Model):
        yield (
            "a likelihood without its factors of √(2π)",
            truth + model.rows * math.log(math.tau) / 2,
        )
        if orders := sum(math.lgamma(len(order) + 1) for order in model.lines.ordered):
            yield "priors that were restricted to their order, and not normalised", truth - orders
