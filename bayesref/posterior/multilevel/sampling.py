"""Independent draws from a posterior, and estimates from them where nothing better is known.

The grid's parameters are drawn by rejection, so none sits on a node, and the rest are drawn from
their distributions given those.
"""

import math
from collections.abc import Iterator
from typing import Final

import numpy as np
from scipy import special

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.formulas import Floats, Indices
from bayesref.posterior.multilevel.integral import Integral
from bayesref.posterior.multilevel.marginals import Marginal
from bayesref.posterior.multilevel.modes import Mode
from bayesref.symbolic.algebra import Term

STANDARD_ERRORS: Final = 5.0
"""In the stated error of an estimate from draws."""
_SPREADS: Final = np.array([1.0, 1.25, 1.8, 3.5, 10.0])
_SHARES: Final = np.array([0.6, 0.25, 0.1, 0.04, 0.01])
_MOST_PROPOSALS: Final = 300
"""For each draw."""


def _log_proposal(z: Floats) -> Floats:
    squares = (z**2).sum(1, keepdims=True) / _SPREADS**2
    logs = np.log(_SHARES) - squares / 2 - z.shape[1] * np.log(_SPREADS * math.sqrt(2 * math.pi))
    return np.asarray(np.logaddexp.reduce(logs, axis=1))


def _about_modes(
    modes: list[Mode], z: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each z in the frame of one of the modes, and the log density of such points."""
    shares = special.softmax([mode.height + mode.log_volume for mode in modes])
    shares = 0.9 * shares + 0.1 / len(modes)
    chosen, points = random.choice(len(modes), len(z), p=shares), np.empty(z.shape)
    for k, mode in enumerate(modes):
        points[chosen == k] = mode.point + z[chosen == k] @ mode.frame.T
    logs = [
        _log_proposal((points - mode.point) @ np.linalg.inv(mode.frame).T)
        + math.log(share)
        - np.linalg.slogdet(mode.frame)[1]
        for mode, share in zip(modes, shares, strict=True)
    ]
    return points, np.logaddexp.reduce(logs)


def _least_ceiling(integral: Integral, count: int) -> float:
    """The weight at any other mode that the draws could show, since no proposal may hit it."""
    others = integral.rivals(math.log(count) / 2 + 4)[1:]
    if integral.spanned or not others:
        return 1.0
    with np.errstate(all="ignore"):
        z = integral.transport.inverse(np.array([mode.point for mode in others]))
        logs = [mode.height for mode in others] + integral.transport(z)[1] - _log_proposal(z)
        return float(
            np.nan_to_num(np.exp(logs - integral.average.log_total), nan=1e9).max(initial=1)
        )


def _proposed(
    integral: Integral, count: int, random: np.random.Generator
) -> tuple[Floats, Floats, Indices]:
    """Points from a mixture of normals in standard coordinates, their weights and their states."""
    density = integral.density
    z = random.standard_normal((count, density.size)) * random.choice(
        _SPREADS, (count, 1), p=_SHARES
    )
    with np.errstate(all="ignore"):
        if modes := integral.spanned:
            points, logs = _about_modes(modes, z, random)
        else:
            points, jacobians = integral.transport(z)
            logs = _log_proposal(z) - jacobians
        heights, states = [], []
        for batch in density.batches(points, 1e-4):
            heights.append(batch.log_density)
            passed = batch.shares.cumsum(1)[:, :-1] < random.random((len(batch.shares), 1))
            states.append(passed.sum(1))
        weights = np.exp(np.concatenate(heights) - logs - integral.average.log_total)
    # Beyond the probes' reach a density in doubles is only rounding.
    is_sound = np.isfinite(weights) & (abs(z).max(1, initial=0) < 40)
    return points, np.where(is_sound, weights, 0), np.concatenate(states)


def _ceiling(weights: Floats, count: int) -> float:
    """The least bound on the weights that cuts off far less mass than the draws could show."""
    falling = np.sort(weights)[::-1]
    excess = falling.cumsum() - falling * np.arange(1, len(falling) + 1)
    return float(
        falling[np.searchsorted(excess, 0.02 / math.sqrt(count) * falling.sum(), "right") - 1]
    )


def _accepted(
    integral: Integral, count: int, random: np.random.Generator
) -> tuple[Floats, Indices]:
    """Points and their discrete states, by rejection under a ceiling that the weights set."""
    least = _least_ceiling(integral, count)
    weights, kept, ceiling, missing = np.zeros(0), [], least, count
    while missing > 0:
        if (ceiling if len(weights) > 1e5 else least) > _MOST_PROPOSALS:
            raise UndecidedError("the posterior is too far from normal to draw from by rejection")
        size = int(np.clip(1.1 * ceiling * missing, 4_000, 1_000_000))
        points, more, states = _proposed(integral, size, random)
        # A point is accepted under any ceiling below its key, so the ceiling may change later.
        keys, weights = more / random.random(size), np.r_[weights, more]
        ceiling = max(_ceiling(weights, count), least)
        kept.append((keys[keys > 1], points[keys > 1], states[keys > 1]))
        missing = count - sum(int((keys > ceiling).sum()) for keys, _, _ in kept)
    keys, points, states = map(np.concatenate, zip(*kept, strict=True))
    return points[keys > ceiling][:count], states[keys > ceiling][:count]


def draws(
    integral: Integral, count: int, random: np.random.Generator
) -> Iterator[dict[Term, Floats]]:
    """Every variable, a batch of draws at a time."""
    points, states = _accepted(integral, count, random)
    for batch in integral.density.batches(points, 1e-5, states, resolved=True):
        yield batch.draw(random)


class Sampled(Marginal):
    """From independent draws, a row each. One within its `rounding` of x counts as x."""

    def __init__(self, values: Floats, rounding: Floats | float = 0.0) -> None:
        self._sorted = np.sort(values, axis=0)
        self._lowered = np.sort(values - rounding, axis=0)

    def _error(self, shares: Floats) -> Floats:
        """Bernstein's bound, which holds in the tails too."""
        unit = STANDARD_ERRORS**2 / len(self._sorted)
        return np.asarray(np.sqrt(unit * shares * (1 - shares)) + unit)

    def cdf(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        pairs = zip(x, chosen, strict=True)
        counts = [np.searchsorted(self._lowered[:, k], each, "right") for each, k in pairs]
        shares = np.array(counts) / len(self._sorted)
        return shares, self._error(shares)

    def quantile(self, levels: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        count = len(self._sorted)
        places = ((levels + np.array([[-1], [0], [1]]) * self._error(levels)) * count).astype(
            np.intp
        )
        low, x, high = self._sorted[(kept := places.clip(0, count - 1)), chosen]
        is_inside = (places[0] > 0) & (places[2] < count)
        errors = np.maximum(high - x, x - low) + (x - self._lowered[kept[1], chosen])
        return x, np.where(is_inside, errors, np.inf)

    def moments(self, possible: Floats | None = None) -> tuple[Floats, Floats, Floats, Floats]:
        """Each mean and sd with its error, which is infinite if a few draws dominate.

        `possible` has rows of values that may be too rare for any draw to have taken.
        """
        count, mean, sd = len(self._sorted), self._sorted.mean(0), self._sorted.std(0)
        fourths = ((self._sorted - mean) / np.where(sd > 0, sd, 1)) ** 4
        is_light = fourths.max(0) <= 0.1 * fourths.sum(0)
        spread = np.where(is_light, STANDARD_ERRORS * sd / math.sqrt(count), np.inf)
        # A value that no draw took may still have this much probability.
        rare, drawn = STANDARD_ERRORS**2 / count, np.ptp(self._sorted, axis=0)
        beyond = np.zeros(1)
        if possible is not None:
            gaps = np.maximum(self._sorted[0] - possible, possible - self._sorted[-1])
            beyond = np.fmax.reduce(gaps, initial=0)
        unseen = rare * np.where(sd > 0, drawn + beyond, np.inf)
        unseen += np.nan_to_num(self._sorted - self._lowered).mean(0)
        widening = np.sqrt(sd**2 + rare * beyond**2) - sd
        kurtosis = np.sqrt(np.maximum(fourths.mean(0) - 1, 1))
        return mean, spread + unseen, sd, spread * kurtosis / 2 + unseen + widening
