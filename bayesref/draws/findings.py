"""Saying how a parameter's draws are off, and by how much."""

import math

import numpy as np

from bayesref.draws.comparisons import Comparison
from bayesref.draws.parameter import Examination

# When a test of normal scores fails, the message quotes the first of these quantiles, or of these
# central intervals, that shows the fault.
_LEVELS = (0.5, 0.25, 0.75, 0.05, 0.95)
_MIDDLES = (0.9, 0.5, 0.7, 0.8, 0.98)
# Two spans that differ by less than this share show nothing.
_LEAST_CHANGE = 1e-3
# A region with no draw is named if its probability, its expected number of draws and its expected
# number of effective draws all reach these limits.
_LEAST_GAP, _FEWEST_MISSING, _FEWEST_EFFECTIVE_MISSING = 0.01, 40, 2


def failures(examination: Examination, alpha: float) -> list[str]:
    """The failed tests in words. If the centre or spread is wrong, quantiles go unmentioned."""
    failed = {each.aspect: each for each in examination.comparisons if each.p_value <= alpha}
    if failed and examination.centre.overflowed:
        values = examination.sample.values
        if infinite := int(np.isinf(values).sum()):
            return [f"{infinite:,} of the {len(values):,} draws are infinite"]
        failed = {aspect: test for aspect, test in failed.items() if test.region}
    found = []
    if "outlier" in failed and failed["outlier"].expected == 0:
        found.append(_share(failed["outlier"], examination))
    if "independence" in failed:
        observed = failed["independence"].observed
        found.append(f"the draws are not independent: lag-1 autocorrelation {observed:.2g}")
    if "centre" in failed and (centre := _centre(failed["centre"], examination)):
        found.append(centre)
    if "spread" in failed and (
        spread := _spread(failed["spread"], examination, "centre" in failed)
    ):
        found.append(spread)
    if failed and not found:
        shares = [each for each in examination.comparisons if each.region]
        found.append(_share(min(shares, key=_least_likely), examination))
    return found


def unvisited(examination: Examination) -> str | None:
    """A tail that no draw reached, where the rest of the draws are about right.

    That says more than the bias that it causes: the sampler cannot get there.
    """
    values, marginal = examination.sample.values, examination.marginal
    if marginal.discrete or marginal.wrapping or not abs(examination.centre.value) < 1:
        return None
    ends = float(values.min()), float(values.max())
    below, above = np.interp(ends, marginal.cuts, marginal.below)
    (other, *_), (gap, side, end) = sorted(
        [(below, "below", ends[0]), (1 - above, "above", ends[1])]
    )
    least = max(
        _LEAST_GAP,
        4 * other,
        _FEWEST_MISSING / len(values),
        _FEWEST_EFFECTIVE_MISSING / examination.mixing.effective_size,
    )
    if not least <= gap < 0.5:
        return None
    digits = 2 + int(math.log10(max(abs(end) / marginal.scale, 1)))
    return f"{side} {end:.{digits}g}, where {gap:.0%} are expected"


def _least_likely(test: Comparison) -> tuple[float, float]:
    if test.p_value < 1 or not test.standard_error:
        return test.p_value, 0.0
    return test.p_value, -abs(test.observed - test.expected) / test.standard_error


def beside(observed: float, expected: float) -> str:
    """Two figures, with enough digits to show their difference."""
    digits = 3
    while digits < 16 and f"{observed:.{digits}g}" == f"{expected:.{digits}g}":
        digits += 1
    return f"{observed:.{digits + 1}g} against {expected:.{digits + 1}g}"


def standard_errors(test: Comparison) -> str:
    """How far the statistic is from what was expected."""
    errors = abs(test.observed - test.expected) / test.standard_error
    return f"{errors:,.1f} standard errors" if errors < 1000 else f"{errors:.2g} standard errors"


def _centre(test: Comparison, examination: Examination) -> str | None:
    bias = examination.centre.value
    way = "high" if bias > 0 else "low"
    if test.statistic == "mean":
        figures = beside(test.observed, test.expected)
        return f"the mean is too {way} by {abs(bias):.3g} sd: {figures} ({standard_errors(test)})"
    for level in _LEVELS:
        observed, expected = (
            examination.sample.quantile(level),
            examination.marginal.quantile(level),
        )
        if (observed - expected) * bias > 0:
            name = "median" if level == 0.5 else f"{level:.0%} quantile"
            return (
                f"the draws run too {way}: {name} {beside(observed, expected)}"
                f" ({standard_errors(test)} in the mean normal score)"
            )
    return None


def _spread(test: Comparison, examination: Examination, shifted: bool) -> str | None:
    bias = examination.spread.value
    way = "wide" if bias > 0 else "narrow"
    if test.statistic == "sd":
        figures = beside(test.observed, test.expected)
        amount = f"{abs(bias):.1%}" if bias < 1 else f"a factor of {1 + bias:.3g}"
        return f"the spread is too {way} by {amount}: sd {figures} ({standard_errors(test)})"
    # Scores are bounded, so a shift alone squeezes them.
    if shifted and abs(examination.centre.value) > 0.5:
        return None
    for mass in _MIDDLES[:1] if shifted else _MIDDLES:
        observed, expected = (
            of.quantile((1 + mass) / 2) - of.quantile((1 - mass) / 2)
            for of in (examination.sample, examination.marginal)
        )
        if (observed - expected) * math.copysign(1, bias) > _LEAST_CHANGE * expected:
            spans = f"the middle {mass:.0%} spans {beside(observed, expected)}"
            return f"the spread is too {way}: {spans} ({standard_errors(test)})"
    return None


def _share(test: Comparison, examination: Examination) -> str:
    assert test.region is not None
    lower, upper = test.region
    if math.isinf(lower):
        place = f"{'at or ' * examination.marginal.discrete}below {upper:.6g}"
    else:
        place = f"above {lower:.6g}" + ("" if math.isinf(upper) else f" and up to {upper:.6g}")
    if test.aspect == "outlier":
        values = examination.sample.values
        where = (
            f"where the probability is {test.expected:.1g}"
            if test.expected
            else "outside the support"
        )
        count = np.sum((values <= upper) & ((values > lower) | math.isinf(lower)))
        return f"{count:,} of the {len(values):,} draws lie {place}, {where}"
    what = "draws lie" if examination.sample.weights.values is None else "weight lies"
    figures = (
        f"{100 * test.observed:.3g}% of the {what} {place}, against {100 * test.expected:.3g}%"
    )
    if test.aspect == "tail":
        side = "lower" if math.isinf(lower) else "upper"
        weight = "heavy" if test.observed > test.expected else "light"
        return f"the {side} tail is too {weight}: {figures}"
    return f"the shape is wrong: {figures}"
