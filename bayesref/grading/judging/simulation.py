"""How far from the truth an answer may lie when it comes from so many independent draws.

Each span is a Bernstein bound, about six standard errors wide on each side, and wider where few
draws fall. These are estimates that set a tolerance: none of them is a reference value.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, Final, NamedTuple

from bayesref.cases.comparisons import swapped
from bayesref.cases.draw import subject_of, with_role
from bayesref.cases.points import ends_of, is_discrete
from bayesref.catalogue import Quantity
from bayesref.declarations.kinds import Role
from bayesref.declarations.operations import Meaning, Returns, equal_tails
from bayesref.grading.answers import leaves
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.components import floor_of
from bayesref.grading.judging.truth import as_doubles, levels_of, truth_at, with_meaning
from bayesref.grading.verdict import Span, hull
from bayesref.numerics.certify import certify
from bayesref.numerics.exact import exact
from bayesref.numerics.floats import FloatFormat

BITS: Final = 24

_LOG_ODDS: Final = 18.0
"""A right answer leaves its span at most 2·exp(−18) of the time: 3 in 100 million."""

_SHARES: Final = (Meaning.LOWER_TAIL, Meaning.UPPER_TAIL, Meaning.PROBABILITY_GREATER)
_MEANS: Final = (Meaning.MEAN, Meaning.POSTERIOR_MEAN)
_SPREADS: Final = (Meaning.VARIANCE, Meaning.SD)
_AVERAGES: Final = (*_MEANS, *_SPREADS, Meaning.SQUARED_LOSS, Meaning.ABSOLUTE_LOSS)
_ARM_LOSSES: Final = (Meaning.ARM_LOSS, Meaning.RELATIVE_ARM_LOSS)
_GRID_STEP: Final = 0.5
_USELESS_WIDTH: Final = 10.0

_LEAST_SQUARED: Final = 1e-150
MOST_TELLING_ERROR: Final = 0.05
"""An answer that states a larger relative standard error cannot pass by it. Nor can an evidence
fail: its weights then rest on so few draws that a sound estimator may understate its error."""


def can_be_simulated(quantity: Quantity) -> bool:
    meaning, returns = quantity.declared.meaning, quantity.returns
    if returns is Returns.REGION or quantity.declared.levels is equal_tails:
        return True
    if returns is not Returns.NUMBER:
        return meaning in (Meaning.PROBABILITY_BEST, *_ARM_LOSSES)
    if meaning is Meaning.DENSITY:
        return is_discrete(quantity.subject.formulas)
    return meaning in (*_SHARES, *_AVERAGES, Meaning.QUANTILES, Meaning.CHOICE_LOSS)


def mass_of(quantity: Quantity, args: Arguments) -> float:
    return float(exact(with_role(quantity, args, Role.MASS)[0]))


def _at_mass(quantity: Quantity, args: Arguments, mass: float, bits: int) -> Any:
    return truth_at(quantity, args | {quantity.own_arguments[0].name: mass}, bits)


def _bernstein(variance: float, scale: float, draws: int) -> float:
    """The t at which Bernstein's bound exp(−n·t²/(2·(variance + scale·t))) is exp(−`_LOG_ODDS`).

    For a mean of n terms that lie within M of their expectation, `scale` is M/3.
    """
    floor = scale * _LOG_ODDS / draws
    return floor + math.sqrt(floor * floor + 2 * variance * _LOG_ODDS / draws)


def share_error(share: float, draws: int) -> float:
    """How far the share of draws that fall in a set may lie from the set's probability."""
    return _bernstein(share * (1 - share), 1 / 3, draws)


def _at(distribution: Any, lower: float, upper: float) -> float:
    """The quantile with these two tails, from the smaller of them."""
    tail: Any = exact(max(min(lower, upper), 0.0))
    tails = (tail, 1 - tail) if lower < upper else (1 - tail, tail)
    return float(as_doubles(certify(lambda: distribution.invert(*tails), 54)))


def _quantile(distribution: Any, lower: float, upper: float, draws: int) -> Span:
    """Where a sample quantile may fall: the true quantiles at its level ± the error of a share."""
    shift = share_error(min(lower, upper), draws) + 1 / draws
    return hull([_at(distribution, lower + step, upper - step) for step in (-shift, shift)])


def _interval(quantity: Quantity, args: Arguments, draws: int) -> list[Span]:
    mass = mass_of(quantity, args)
    shift = 2 * (share_error((1 - mass) / 2, draws) + 1 / draws)
    outer, inner = (
        _at_mass(quantity, args, min(abs(moved), 1.0) or 1e-300, BITS)
        for moved in (mass + shift, mass - shift)
    )
    inner = inner if mass > shift else inner[::-1]
    return [hull(ends) for ends in zip(outer, inner, strict=True)]


def interval_strain(quantity: Quantity, args: Arguments, ends: list[float], draws: int) -> float:
    """How much of their allowance the ends of a comparison's interval use, by the tail at each.

    Two tails cost far less than the two further intervals that bound the span.
    """
    if not all(map(math.isfinite, ends)):
        return math.inf
    comparison = subject_of(quantity, args)
    is_lift = quantity.meaning is Meaning.LIFT
    tail_at = comparison.lift_tail if is_lift else comparison.difference_tail
    tail = (1 - mass_of(quantity, args)) / 2
    lower, upper = map(exact, ends)
    tails = certify(lambda: [tail_at(lower, upper=False), tail_at(upper, upper=True)], 16)
    worst: float = max(abs(found - tail) for found in as_doubles(tails))
    return worst / (share_error(tail, draws) + 1 / draws)


def _average_span(
    distribution: Any, term: Callable[[float], float], truth: float, draws: int
) -> Span:
    """Where the average of `term` may fall, from its spread over an even grid in the log-odds."""
    steps = math.ceil((_LOG_ODDS + math.log(draws)) / _GRID_STEP)
    odds = [math.exp(i * _GRID_STEP) for i in range(-steps, steps + 1)]
    terms = [term(_at(distribution, r / (1 + r), 1 / (1 + r))) for r in odds]
    weights = [_GRID_STEP * r / (1 + r) ** 2 for r in odds]
    middle = terms[steps]
    terms = [value - middle for value in terms]
    mean = sum(w * value for w, value in zip(weights, terms, strict=True))
    variance = sum(w * (v - mean) * (v - mean) for w, v in zip(weights, terms, strict=True))
    # A grid can miss a discrete distribution's variance by up to a step's worth.
    spare = math.exp(_GRID_STEP / 2) if is_discrete(distribution) else 1.0
    error = _bernstein(spare * variance, max(map(abs, terms)) / 3, draws)
    if not math.isfinite(error):
        return Span(-math.inf, math.inf)
    # A moment that only just exists lies in a tail beyond the grid, where no draw falls.
    centres = hull([truth] if abs(middle + mean - truth) <= error else [truth, middle + mean])
    return Span(centres.low - error, centres.high + error)


def _drawn_from(quantity: Quantity, args: Arguments) -> Any:
    subject = subject_of(quantity, args)
    return (
        subject.posterior_distribution() if quantity.meaning is Meaning.POSTERIOR_MEAN else subject
    )


def _average(quantity: Quantity, args: Arguments, truth: float, draws: int) -> Span:
    meaning, distribution = quantity.meaning, _drawn_from(quantity, args)
    if math.isinf(truth):
        return Span(-math.inf, math.inf)
    if meaning in _SPREADS:
        mean = as_doubles(certify(distribution.mean, 54))
        variance = truth * truth if meaning is Meaning.SD else truth
        low, high = _average_span(distribution, lambda x: (x - mean) * (x - mean), variance, draws)
        error = 2 * _LOG_ODDS * variance / draws  # The mean is estimated too.
        ends = max(low - error, 0), high + error
        return Span(*map(math.sqrt, ends)) if meaning is Meaning.SD else Span(*ends)
    centre = float(exact(next(iter(with_role(quantity, args, Role.ESTIMATE)), 0)))
    terms: dict[Meaning | None, Callable[[float], float]] = {
        Meaning.SQUARED_LOSS: lambda x: (x - centre) * (x - centre),
        Meaning.ABSOLUTE_LOSS: lambda x: abs(x - centre),
    }
    return _average_span(distribution, terms.get(meaning, float), truth, draws)


def is_out_of_reach(quantity: Quantity, args: Arguments, truth: Any, span: Span) -> bool:
    """Whether the tails are so heavy that an average of the draws may be anything."""
    width = span.high - span.low
    if quantity.meaning not in _AVERAGES:
        return quantity.meaning in _ARM_LOSSES and math.isinf(width)
    if math.isinf(width) or width <= _USELESS_WIDTH * abs(truth):
        return math.isinf(width)
    if quantity.meaning not in _MEANS:
        return True
    # A mean near zero is measured against the distribution's spread.
    lower, upper = (_at(_drawn_from(quantity, args), q, 1 - q) for q in (0.25, 0.75))
    return width > _USELESS_WIDTH * (upper - lower)


def _expected_loss(quantity: Quantity, args: Arguments, loss: float, draws: int) -> Span:
    comparison = subject_of(quantity, args)
    arms = comparison.first, comparison.second
    mean, spread, other_spread = as_doubles(
        certify(lambda: [arms[0].mean(), arms[0].variance(), arms[1].variance()], 20)
    )
    greater = with_meaning(quantity, Meaning.PROBABILITY_GREATER)
    chance = truth_at(greater or quantity, swapped(args), BITS)
    # The loss varies less than the difference does. If that is log-concave, a loss that occurs
    # also varies no more than an exponential of its mean.
    variance = spread + other_spread
    size = loss / chance if chance > 1e-300 else 0.0
    shapes = with_role(quantity, args, Role.SHAPE)
    if all(exact(shape) >= 1 for shape in shapes):
        variance = min(variance, max(2 * size - loss, 0) * loss)
        size = min(size, math.sqrt(spread + other_spread))
    else:
        size = max(size, spread / mean)
    error = _bernstein(variance, size, draws)
    return Span(max(loss - error, 0), loss + error)


def _arm_losses(quantity: Quantity, args: Arguments, truth: list[float], draws: int) -> list[Span]:
    """The loss moves by no more than any one arm does, so its variance is under the sum of theirs.

    A rare loss varies less: when it occurs, it is about as large as a difference's sd, or as a
    gamma's scale if that is more.
    """
    arms = subject_of(quantity, args).members
    means, variances = as_doubles(
        certify(lambda: [[arm.mean() for arm in arms], [arm.variance() for arm in arms]], 20)
    )
    is_positive = bool(with_role(quantity, args, Role.ARM_SHAPES))
    scale = max(v / mean for v, mean in zip(variances, means, strict=True)) if is_positive else 0.0
    found, widest, total = [], max(variances), sum(variances)
    for value, mean, variance in zip(truth, means, variances, strict=True):
        is_relative = quantity.meaning is Meaning.RELATIVE_ARM_LOSS
        loss, size = value * abs(mean) if is_relative else value, math.sqrt(variance + widest)
        error = _bernstein(min(total, 3 * max(size, scale) * loss), max(size, scale), draws)
        low, high = max(loss - error, 0), loss + error
        if is_relative:  # The arm's own mean may be estimated too.
            doubt = _bernstein(variance, max(math.sqrt(variance), is_positive * scale), draws)
            if doubt >= abs(mean):
                return [Span(0, math.inf)] * len(arms)
            low, high = low / (abs(mean) + doubt), high / (abs(mean) - doubt)
        found.append(Span(low, high))
    return found


def _share(truth: float, draws: int) -> Span:
    error = share_error(truth, draws) if 0 < truth < 1 else 0.0
    return Span(max(truth - error, 0), min(truth + error, 1))


class StatedAllowance(NamedTuple):
    """What an answer's own standard errors allow."""

    allowance: tuple[float, ...]
    """How far each number may lie from the truth."""
    is_telling: bool
    """Whether that is little enough for a pass to mean something."""


def stated_allowance(
    quantity: Quantity, count: int, stated: Mapping[int, tuple[float, float]], draws: int
) -> StatedAllowance:
    """From the value and the standard error at some places of an answer of `count` numbers.

    The allowance is six standard errors, widened as Student's t is for few draws, and by the skew
    of an average of positive weights: one that comes out low also understates its own error.
    """
    freedom = max(draws - 1, 1)
    deviations = math.sqrt(freedom * math.expm1(2 * _LOG_ODDS / freedom))
    allowance, is_telling = [0.0] * count, True
    for place, (value, error) in stated.items():
        size = 1.0 if floor_of(quantity) else abs(value)
        # The squares of such weights underflow, and then a sound estimator states an error of 0.
        is_known = error or size > _LEAST_SQUARED
        relative = error / size if is_known and size and math.isfinite(value + error) else math.inf
        is_small = relative * deviations <= MOST_TELLING_ERROR * 6.1
        is_telling &= is_small
        is_reliable = (is_small or can_be_simulated(quantity)) and error >= 0
        skew = 1 + 6 * min(relative, MOST_TELLING_ERROR)
        allowance[place] = deviations * skew * error if is_reliable else math.inf
    return StatedAllowance(tuple(allowance), is_telling)


def _tails(distribution: Any, x: float) -> list[float]:
    tails: list[float] = as_doubles(certify(lambda: distribution.tails(exact(x)), 54))
    return tails


def is_about_shortest(
    quantity: Quantity, args: Arguments, region: list[list[float]], draws: int
) -> bool:
    """Whether a region could be the shortest that holds the mass in a sample.

    Its ends wander far more than a quantile's do, but its mass and its length do not.
    """
    distribution, mass = subject_of(quantity, args), mass_of(quantity, args)
    step = is_discrete(distribution)
    # The region is the luckiest of many, which costs half as much again.
    slack = 1.5 * share_error(mass, draws) + 2 / draws
    held = sum(_tails(distribution, b)[0] - _tails(distribution, a - step)[0] for a, b in region)
    longest = _at_mass(quantity, args, min(mass + slack, 1.0), 54)
    lengths = [sum(high - low + step for low, high in pieces) for pieces in (region, longest)]
    return held >= mass - slack and lengths[0] <= lengths[1]


def spans(quantity: Quantity, args: Arguments, truth: Any, draws: int) -> list[Span]:
    """For each number of the truth, where an estimate of it from `draws` draws may fall."""
    meaning = quantity.meaning
    if meaning in (*_SHARES, Meaning.DENSITY):
        return [_share(truth, draws)]
    if meaning is Meaning.PROBABILITY_BEST:
        return [_share(chance, draws) for chance in truth]
    if meaning in _ARM_LOSSES:
        return _arm_losses(quantity, args, truth, draws)
    if quantity.returns is Returns.INTERVAL:
        return _interval(quantity, args, draws)
    if meaning is Meaning.QUANTILES:
        (level,) = levels_of(quantity, args)
        return [_quantile(subject_of(quantity, args), float(level), float(1 - level), draws)]
    if quantity.returns is Returns.REGION:
        distribution = subject_of(quantity, args)
        return [
            _quantile(distribution, lower, upper, draws)
            for lower, upper in (_tails(distribution, end) for end in leaves(truth))
        ]
    estimate = _expected_loss if meaning is Meaning.CHOICE_LOSS else _average
    return [estimate(quantity, args, truth, draws)]


def draws_are_lost(quantity: Quantity, args: Arguments, draws: int, format: FloatFormat) -> bool:
    """Whether some draws round onto an end of the support, which biases even right code."""
    subject = subject_of(quantity, args)
    pair = [getattr(subject, arm, subject) for arm in ("first", "second")]
    for arm in getattr(subject, "members", pair):
        if is_discrete(arm) or not hasattr(arm, "tails"):
            continue
        first, last = ends_of(arm)
        tiny = format.least_normal / math.sqrt(format.epsilon)
        for side, (end, inward) in enumerate(((first, 1), (last, -1))):
            is_finite = math.isfinite(end)
            inner = end + inward * max(4 * format.ulp(end), tiny) if is_finite else -inward / tiny
            if _tails(arm, inner)[side] * draws > 1:
                return True
    return False
