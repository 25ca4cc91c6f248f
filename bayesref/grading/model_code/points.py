"""Where to ask: near the posterior, where a sampler goes, and far out, where a weak line shows."""

from collections.abc import Callable
from typing import Final

import numpy as np

from bayesref.grading.model_code.statement import Statement
from bayesref.posterior.multilevel.formulas import Floats

_MOST_STEPS: Final = 120
_FEWEST_STEPS: Final = 50
_MOST_CELLS: Final = 4_000_000
_MOST_LOG: Final = 25.0
"""A bounded parameter stays within this on its unconstrained scale, unless its data say more."""
STEP_AT_A_LIMIT: Final = 1e-3
"""The relative step to a point just inside or outside a limit."""
_SHOWN_DIGITS: Final = 4


def antithetic_noise(statement: Statement, random: np.random.Generator) -> Floats:
    """The few fixed draws over which `mean_field` averages."""
    pairs = 1 if 4 * _MOST_STEPS * statement.width > _MOST_CELLS else 2
    noise = random.choice([-1, 1], (pairs, statement.joint.size))
    noise = noise * random.uniform(0.5, 1.4, noise.shape) * ~statement.is_discrete
    return np.vstack([noise, -noise])


def mean_field(
    statement: Statement, gradient: Callable[[Floats], Floats], start: Floats, noise: Floats
) -> tuple[Floats, Floats]:
    """The means and sds of a rough mean-field normal. Unlike a mode it keeps out of funnels.

    Its evidence bound, over a few fixed draws, is climbed by the signs of the slopes alone
    (Riedmiller and Braun's Rprop), which needs no scaling and survives overflow. It need not
    converge, since the code must be right at any point.
    """
    is_bounded, is_discrete = statement.is_bounded, statement.is_discrete
    here = last = np.array([start, np.full(len(start), -5.0)])
    steps, signs = np.full(here.shape, 0.1), np.zeros(here.shape)
    longest = np.array([np.where(is_bounded, 1, 1e12), np.ones(len(start))])
    affordable = _MOST_CELLS // (len(noise) * statement.width)
    for _ in range(np.clip(affordable, _FEWEST_STEPS, _MOST_STEPS)):
        offsets = np.exp(here[1]) * noise
        slopes = gradient(here[0] + offsets) * ~is_discrete
        if not np.isfinite(slopes).all():
            here, steps = last - np.array([[0], [1]]), steps / 4
            last = here
            continue
        new = np.sign([slopes.mean(0), 1 + (slopes * offsets).mean(0)])
        turned = new * signs < 0
        steps = np.minimum(steps * np.where(turned, 0.5, 1 + 0.5 * (signs != 0)), longest)
        last, signs = here, np.where(turned, 0, new)
        here = here + signs * steps
        here[1] = np.minimum(here[1], np.where(is_bounded, 0, 30))
    return last[0], np.exp(last[1]) * ~is_discrete


class Points:
    """Draws points on the unconstrained scale. The first of `ordinary` is the centre."""

    def __init__(self, statement: Statement, seed: int) -> None:
        self._statement, self._random = statement, np.random.default_rng(seed)
        with np.errstate(all="ignore"):
            self.centre, self.spread = self._approximation()
        self._seed = seed

    def restart(self) -> None:
        """Each quantity gets the same points, whichever others are graded."""
        self._random = np.random.default_rng([self._seed, 1])

    def _with_states(self, points: Floats) -> Floats:
        for block in self._statement.blocks:
            if (states := block.parameters[0].states) is not None:
                shape = len(points), len(block.coordinates)
                points[:, block.coordinates] = self._random.choice(states, shape)
        return points

    def _approximation(self) -> tuple[Floats, Floats]:
        joint = self._statement.joint
        noise = antithetic_noise(self._statement, self._random)
        starts = self._with_states(self._random.uniform(-1, 1, (8, joint.size)) / 100)
        starts[1:, ~self._statement.is_discrete] *= np.geomspace(10, 300, 7)[:, None]
        start = next((x for x in starts if np.isfinite(joint.log_density(x))), starts[0])
        return mean_field(self._statement, joint.gradient, start, noise)

    def ordinary(self, count: int) -> Floats:
        reach = np.r_[0, self._random.uniform(0.5, 3, count - 1)][:, None]
        noise = self._random.standard_normal((count, len(self.centre)))
        return self._shortened(self._with_states(self.centre + reach * noise * self.spread))

    def _shortened(self, points: Floats) -> Floats:
        """With few digits in each parameter, where that moves it little, so that it reads well."""
        joint = self._statement.joint
        values = joint.constrain(points)
        if not all(parameter.name in values for parameter in joint.parameters):
            return points
        with np.errstate(all="ignore"):
            for name, x in values.items():
                unit = 10.0 ** (_SHOWN_DIGITS - 1 - np.floor(np.log10(abs(x))))
                values[name] = np.where(x == 0, 0, np.round(x * unit) / unit)
            short = joint.unconstrain(values)
            return np.where(abs(short - points) < self.spread / 10, short, points)

    def near_limits(self) -> Floats:
        """Each parameter with two limits, just inside each. Chance seldom reaches the farther."""
        found = []
        for block in self._statement.blocks:
            first = block.parameters[0]
            if not (block.is_discrete or block.is_simplex or None in (first.lower, first.upper)):
                for side in (1, -1):
                    found.append(point := self.centre.copy())
                    point[block.coordinates] = side * np.log(STEP_AT_A_LIMIT)
        return np.reshape(found, (len(found), len(self.centre)))

    def wide(self, count: int, around: Floats | None = None) -> Floats:
        """Some parameters of each point move: by up to 10⁶ or, if bounded, by a factor of e¹²."""
        random, blocks = self._random, self._statement.blocks
        points = np.tile(self.centre if around is None else around, (count, 1))
        share = random.choice([1 / len(blocks), 0.5, 1], count)
        reach = random.uniform(0, 1, count)
        for block in blocks:
            places = block.coordinates
            noise = random.standard_normal((count, len(places)))
            far = np.where(random.random(count) < 0.5, reach, reach * random.random(count))[:, None]
            if self._statement.is_bounded[places[0]]:
                moves = 12 * far * (random.uniform(-1, 1, (count, 1)) + noise / 8)
            else:
                moves = noise * 1e6**far * np.maximum(self.spread[places], 0.1 * far)
            points[:, places] += moves * (random.random(count) < share)[:, None]
        limit = np.where(
            self._statement.is_bounded, np.maximum(_MOST_LOG, abs(self.centre) + 5), np.inf
        )
        points += self.spread * random.standard_normal(points.shape)
        return self._with_states(points.clip(-limit, limit))
