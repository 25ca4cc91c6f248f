"""A sampler for posteriors on which Gibbs mixes slowly.

Latent values pin the parameters down, so Gibbs takes tiny steps where the censored rows say little:
along the coefficient of a group that is all censored, or in σ when nearly every row is. Metropolis
steps on the posterior itself, which has no latent values, cross those directions in a few steps.
"""

from functools import cached_property

import numpy as np

from bayesref.posterior.multilevel.formulas import Floats
from bayesref.posterior.tobit.sampler import GibbsSampler

# A direction is chosen as often as Gibbs is slow along it, up to this many times.
_SLOWEST = 30.0


class MetropolisWithinGibbs(GibbsSampler):
    """Each sweep of Gibbs is followed by a Metropolis step of the coefficients, and one of σ."""

    def sweep(self, beta: Floats, sigma2: Floats) -> tuple[Floats, Floats]:
        beta, sigma2 = super().sweep(beta, sigma2)
        height = self.model.log_joint(beta.T, sigma2)
        for propose in (self._along_a_direction, self._in_scale):
            new_beta, new_sigma2, log_jacobian = propose(beta, sigma2)
            reached = self.model.log_joint(new_beta.T, new_sigma2)
            taken = reached + log_jacobian - height > -self.rng.standard_exponential(len(sigma2))
            beta, sigma2 = np.where(taken, new_beta, beta), np.where(taken, new_sigma2, sigma2)
            height = np.where(taken, reached, height)
        return beta, sigma2

    @cached_property
    def _directions(self) -> tuple[Floats, Floats]:
        """Steps of one sd in β/σ, as columns, and the chance of choosing each."""
        axes = self.approximation.frames.axes[self.approximation.centre]
        scores = np.vstack([self.censored_rows @ axes, 0 * axes])
        _, slowness, rotation = np.linalg.svd(scores, full_matrices=False)
        weights = np.minimum(slowness**2, _SLOWEST) + 1 / len(axes)
        return axes @ rotation.T, weights / weights.sum()

    def _steps(self, count: int) -> Floats:
        """From 0.5 to 4 sds, since the sds are only approximate."""
        return self.rng.standard_normal(count) * 2 ** self.rng.uniform(-1, 2, count)

    def _along_a_direction(self, beta: Floats, sigma2: Floats) -> tuple[Floats, Floats, Floats]:
        directions, chances = self._directions
        chosen = self.rng.choice(len(chances), len(sigma2), p=chances)
        central = np.exp(-self.approximation.grid.clamped[self.approximation.centre])
        sigma = np.sqrt(sigma2) if self.model.regression.heavy_coefficients else central
        step = directions[:, chosen] * sigma * self._steps(len(sigma2))
        return beta + step, sigma2, np.zeros_like(sigma2)

    def _in_scale(self, beta: Floats, sigma2: Floats) -> tuple[Floats, Floats, Floats]:
        """Half of the chains scale the coefficients with σ, which leaves each Φ as it is."""
        log_factor = self._steps(len(sigma2)) / np.sqrt(2 * self.model.regression.tail_index + 1)
        together = self.rng.integers(2, size=len(sigma2))
        scaled = beta * np.exp(together * log_factor), sigma2 * np.exp(2 * log_factor)
        return *scaled, (2 + together * len(beta)) * log_factor
