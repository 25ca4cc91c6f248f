"""Moments, the mode, and the losses that the mean and the median minimise."""

from collections.abc import Callable
from typing import Final

from flint import arb

from bayesref.laws.answers import real
from bayesref.laws.densities import distribution_law
from bayesref.laws.measures.distributions import defined
from bayesref.laws.measures.measure import INFINITY, Measure
from bayesref.laws.registry import Given
from bayesref.laws.strategies import arguments_of, shares
from bayesref.laws.trial import SLACK, Trial, shown
from bayesref.numerics.working import extra_bits

_MOMENTS: Final = "mean|variance|sd|error_bar"


def _mean_and_variance(measure: Measure) -> tuple[arb, arb]:
    """For a distribution whose mean diverges on one side at most."""
    low, high = measure.diverges(1)
    if low or high:
        return (INFINITY if high else -INFINITY), INFINITY
    return measure.mean(), INFINITY if any(measure.diverges(2)) else measure.variance()


@distribution_law(
    "summaries.moments",
    needs=[_MOMENTS],
    inputs=arguments_of("mean", k=shares(1, 10).map(lambda drawn: drawn[0] / 2)),
    examples=8,
)
def moments(trial: Trial, given: Given) -> None:
    """The mean, variance and error bars are those of the density (Whelan 2.44 and 2.45)."""
    measure = defined(trial.subject, given)
    if all(measure.diverges(1)):
        for operation in trial.offered(_MOMENTS):
            trial.refuses(operation, given)
        return
    mean, variance = _mean_and_variance(measure)
    sd = variance.sqrt() if variance.is_finite() and not variance.is_zero() else variance
    if trial.offers("mean"):
        trial.equal("the mean", trial.number("mean", given), mean, scale=measure.spread)
    for operation in trial.offered("variance|sd"):
        truth = sd if operation == "sd" else variance
        trial.equal(f"the {operation}", trial.number(operation, given), truth)
    if trial.offers("error_bar") and mean.is_finite():
        reach = sd * real(given["k"])
        for end, side in zip(trial.numbers(2, "error_bar", given), (-1, 1), strict=True):
            trial.equal("an end of the error bar", end, mean + side * reach, scale=reach)


def _rises(measure: Measure, start: arb, step: arb) -> bool:
    """Whether the density certainly rises over one step, inside the support."""
    with extra_bits(256):
        here, there = start.mid(), (start + step).mid()
        is_inside = measure.holds(here) and measure.holds(there)
        return is_inside and measure.log(there) > measure.log(here)


def _require_local_maximum(trial: Trial, measure: Measure, mode: arb) -> None:
    """Require that the density falls on leaving the ball `mode`, by however little."""
    size = mode.abs_upper()
    step = (size if size > 0 else measure.spread) * SLACK
    for end, inward in ((measure.first, step), (measure.last, -step)):
        if mode.overlaps(end) and not _rises(measure, end + inward, inward):
            return
    trial.require(
        not (mode < measure.first or mode > measure.last), "the mode is outside the support"
    )
    for edge, outward in ((mode.lower(), -step), (mode.upper(), step)):
        is_rising = _rises(measure, edge + outward, outward)
        trial.require(not is_rising, f"the density rises on moving away from {shown(mode)}")


@distribution_law("summaries.mode", needs=["mode"], inputs=arguments_of("mode"), examples=12)
def mode(trial: Trial, given: Given) -> None:
    """The density is nowhere higher than at the mode (Whelan 2.34 to 2.36)."""
    measure = defined(trial.subject, given)
    rivals = measure.probes()
    if not measure.discrete and all(measure.log(x).is_zero() for x in rivals):
        trial.refuses("mode", given)
        return
    peak = trial.number("mode", given)
    trial.require(peak.is_finite(), "the mode is infinite")
    if measure.discrete:
        peak = arb(trial.whole(peak))
        trial.require(measure.holds(peak), "the mode is outside the support")
        rivals += filter(measure.holds, (peak - 1, peak + 1))
    else:
        _require_local_maximum(trial, measure, peak)
        if not measure.holds(peak):
            return
    for x in rivals:
        what = f"the log kernel at {shown(x)}, beside that at the mode,"
        trial.at_most(what, measure.log(x), measure.log(peak), scale=1)


def _require_least(
    trial: Trial, given: Given, measure: Measure, best: str, operation: str, order: int
) -> None:
    loss: Callable[[arb], arb] = measure.squared_loss if order == 2 else measure.absolute_loss
    estimate = real(given["x"])
    if not estimate.is_finite():
        return
    is_infinite = any(measure.diverges(order))
    rival = INFINITY if is_infinite else loss(estimate)
    if trial.offers(operation):
        trial.equal(operation, trial.number(operation, given, estimate=estimate), rival)
    if is_infinite:
        return
    answer = trial.number(best, given)
    trial.require(answer.is_finite(), f"the {best} is infinite")
    if measure.discrete and order == 1:
        answer = arb(trial.whole(answer))
    # Any point of the ball may be the truth, so the rivals near it start from its edges.
    least, step = loss(answer.mid()), (rival ** (arb(1) / order) / 10 ** given["closeness"]).mid()
    margin = answer.rad() ** order
    for point in (estimate, (answer.lower() - step).mid(), (answer.upper() + step).mid()):
        what = f"the loss at the {best}, beside that at {shown(point)},"
        trial.at_most(what, least - margin, rival if point is estimate else loss(point))


_CLOSENESS: Final = shares(1, 13).map(lambda drawn: drawn[0])


@distribution_law(
    "summaries.squared_loss",
    needs=["mean"],
    inputs=arguments_of("cdf", closeness=_CLOSENESS),
    examples=4,
)
def squared_loss(trial: Trial, given: Given) -> None:
    """No estimate has a smaller expected squared error than the mean (Whelan 2.31)."""
    measure = defined(trial.subject, given)
    _require_least(trial, given, measure, "mean", "expected_squared_loss", 2)


@distribution_law(
    "summaries.absolute_loss",
    needs=["median"],
    inputs=arguments_of("cdf", closeness=_CLOSENESS),
    examples=4,
)
def absolute_loss(trial: Trial, given: Given) -> None:
    """No estimate has a smaller expected absolute error than the median (Whelan 2.33)."""
    measure = defined(trial.subject, given)
    _require_least(trial, given, measure, "median", "expected_absolute_loss", 1)
