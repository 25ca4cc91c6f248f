"""Whether draws that failed no test are good enough for that to mean something."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesref.draws.comparisons import Settings
from bayesref.draws.mixing import Mixing
from bayesref.draws.moments import Average
from bayesref.draws.montecarlo import critical_value
from bayesref.draws.parameter import Examination, Sample
from bayesref.draws.weights import Weights
from bayesref.errors import listed

LEAST_EFFECTIVE_SIZE = 400
LEAST_SPREAD_EFFECTIVE_SIZE = 100
RHAT_LIMIT = 1.05
_RHAT_LIMIT_OF_MANY_CHAINS = 1.1
# Rounding to more than this many sds makes the tests too weak.
_COARSEST_ROUNDING = 0.02
# The widest confidence bound on a bias, in sds, that a pass may have.
_WIDEST_BOUND = 0.6
# Advice aims past the limit, so that a second run does not fall just short of it.
_MARGIN = 1.5
# Importance weights are unreliable above this Pareto shape (Vehtari and others 2024).
_LARGEST_PARETO_K = 0.7
# The most weight that a run which passes may have missed, as a share of all.
_MOST_UNSEEN = 0.01
# The largest bias, in sds, that a pass may have put down to rounding or to the reference's error.
_MOST_SLACK = 0.15


@dataclass(frozen=True)
class Shortfall:
    """A reason not to pass, and how many times as many draws would remove it."""

    reason: str
    factor: float = 1.0
    of_mixing: bool = False


def shortfalls(examination: Examination, settings: Settings) -> list[Shortfall]:
    """Every reason not to pass. A point mass needs no mixing."""
    if examination.marginal.sd == 0:
        return []
    mixing, sample = examination.mixing, examination.sample
    if motionless := stuck(mixing, sample, float(examination.marginal.masses.max())):
        return [*_rounded(examination), motionless]
    if heavy := heavy_weights(sample.weights):
        return [heavy]
    found = [*unmixed(mixing, len(sample.lengths)), *too_few(mixing), *_rounded(examination)]
    found = found or list(_drifting(examination)) or list(_too_much_slack(examination))
    if settings.max_bias and not found:
        found += _not_excluded("centre", examination.centre, settings)
        found += _not_excluded("spread", examination.spread, settings)
    return found


def stuck(mixing: Mixing, sample: Sample, likeliest: float = 0.0) -> Shortfall | None:
    """Chains that never move, where the `likeliest` value has that probability."""
    chains, motionless = len(sample.lengths), mixing.motionless_chains
    factor = _MARGIN * LEAST_EFFECTIVE_SIZE / max(mixing.effective_size, 1)
    if not motionless:
        return None
    if np.all(sample.values == sample.values[0]):
        return Shortfall(f"stuck: every draw is {sample.values[0]:.6g}", factor, of_mixing=True)
    # A sound chain may well stay on a value that has nearly all the probability.
    if likeliest > 0.2 and likeliest ** (mixing.effective_size / chains) > 1e-9:
        return None
    which = listed(str(chain + 1) for chain in motionless)
    subject = f"chains {which} never move" if motionless[1:] else f"chain {which} never moves"
    return Shortfall(f"stuck: {subject}", max(factor, 2), of_mixing=True)


def heavy_weights(weights: Weights) -> Shortfall | None:
    """Weights whose tail hides the draws' error."""
    if weights.pareto_k > _LARGEST_PARETO_K:
        return Shortfall(
            f"a few draws have most of the weight (Pareto k = {weights.pareto_k:.2f}, above"
            f" {_LARGEST_PARETO_K}), which hides their error; use a wider or a closer proposal"
        )
    if weights.unseen > _MOST_UNSEEN:
        return Shortfall(
            f"the weights are too uneven, or too coarsely written: up to {weights.unseen:.0%} of"
            " the posterior may have been missed",
            4,
        )
    return None


def unmixed(mixing: Mixing, chains: int) -> Iterator[Shortfall]:
    """An R-hat above its limit."""
    halves = 2 * chains
    # Many short chains differ by more than the usual limit through chance alone.
    size = max(min(mixing.effective_size, mixing.spread_effective_size), LEAST_EFFECTIVE_SIZE)
    by_chance = math.sqrt(1 + special.chdtri(halves - 1, 1e-6) / size)
    limit = (
        min(max(RHAT_LIMIT, by_chance), _RHAT_LIMIT_OF_MANY_CHAINS) if halves > 16 else RHAT_LIMIT
    )
    if mixing.rhat > limit:
        factor = _MARGIN * (min(mixing.rhat, 3) ** 2 - 1) / (limit**2 - 1)
        reason = f"not mixed: R-hat is {mixing.rhat:.3f}, above {limit:.3g}"
        yield Shortfall(reason, factor, of_mixing=True)


def too_few(mixing: Mixing) -> Iterator[Shortfall]:
    """An effective size under its limit."""
    sizes = (
        ("", mixing.effective_size, LEAST_EFFECTIVE_SIZE),
        (" of the spread", mixing.spread_effective_size, LEAST_SPREAD_EFFECTIVE_SIZE),
    )
    of, size, least = min(sizes, key=lambda entry: entry[1] / entry[2])
    if size < least:
        reason = f"too few draws: the effective size{of} is {math.floor(size)}, under {least}"
        yield Shortfall(reason, _MARGIN * least / size)


def _drifting(examination: Examination) -> Iterator[Shortfall]:
    """A slow drift can leave the effective size high and the tests with almost no power."""
    for what, average in (("centre", examination.centre), ("spread", examination.spread)):
        margin = critical_value(1e-3, average.df) / math.sqrt(average.effective_size)
        if margin > _WIDEST_BOUND:
            reason = f"not mixed: the {what} drifts slowly, which leaves its error uncertain"
            yield Shortfall(reason, 4, of_mixing=True)


def _rounded(examination: Examination) -> Iterator[Shortfall]:
    scale, sample = examination.marginal.scale, examination.sample
    radius = sample.weights.quantile(sample.radius, 0.5)
    if not radius > max(_COARSEST_ROUNDING * scale, 1e-300):
        return
    steps = f"{2 * radius / scale:.2g} sd" if scale > 0 else "more than the spread"
    if radius < 1e-14 * sample.weights.quantile(np.abs(sample.values), 0.5):
        yield Shortfall(
            f"too far from zero for doubles, whose error there spans {steps};"
            " subtract a constant in the sampler and in the reference"
        )
    # Equal draws show no rounding.
    elif radius <= 1e-5 * abs(sample.values[0]) or np.any(sample.values != sample.values[0]):
        yield Shortfall(
            f"rounded too coarsely, to steps of {steps}; write the draws with more digits"
        )


def _too_much_slack(examination: Examination) -> Iterator[Shortfall]:
    """Rounding can be fine for most draws and still excuse anything, as it can under a map."""
    slack = max(examination.centre.slack, examination.spread.slack)
    if slack > _MOST_SLACK:
        yield Shortfall(
            f"a bias of {slack:.2g} sd could be put down to rounding, to uneven weights or to the"
            " reference's error"
        )


def _not_excluded(what: str, average: Average, settings: Settings) -> Iterator[Shortfall]:
    bound = average.bound(settings.alpha)
    if bound > settings.max_bias:
        # Either verdict needs the error to fit in the gap between the estimate and the limit.
        gap = abs(settings.max_bias - abs(average.value))
        gap = max(gap, min(settings.max_bias / 2, average.error), settings.max_bias / 20)
        margin = critical_value(settings.alpha, max(average.df, 30)) * average.error
        yield Shortfall(
            f"a bias of the {what} above {settings.max_bias:g} sd is neither shown nor excluded:"
            f" it may be up to {bound:.2g} sd",
            max(2 * (margin / gap) ** 2, 2),
        )
