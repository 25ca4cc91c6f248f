"""Gill's Gibbs sampler, with the conditional of σ² corrected, and all chains advanced at once.

The last axis of every array runs over the chains. Each conditional is one short method, so that a
subclass can plant a fault in it.
"""

from functools import cached_property

import numpy as np
from scipy import linalg, special

from bayesref.errors import InvalidError, UndecidedError, quoted
from bayesref.posterior.multilevel.censored.approximation import GaussianApproximation
from bayesref.posterior.multilevel.formulas import Floats
from bayesref.posterior.tobit.model import TobitModel

MAX_NUMBERS = 10**9
# From this many sds into the tail, rejection from an exponential accepts 96 times in 100.
_FAR = 5.0


def negative_normal(rng: np.random.Generator, means: Floats, sds: Floats) -> Floats:
    """Normal draws truncated to (−∞, 0], exact however far above 0 the mean lies."""
    bounds = means / -sds
    tails = special.ndtr(bounds)
    tails *= 1 - rng.random(bounds.shape)
    scores = special.ndtri(tails)
    scores -= bounds
    far = np.nonzero(bounds < -_FAR)
    scores[far] = -_excess(rng, -bounds[far])
    return np.asarray(np.minimum(scores, 0, out=scores) * sds)


def _excess(rng: np.random.Generator, bounds: Floats) -> Floats:
    """Z − bound given Z > bound, drawn as such so that nothing cancels."""
    excess = np.empty(len(bounds))
    waiting = np.arange(len(bounds))
    while len(waiting):
        proposals, thresholds = rng.standard_exponential((2, len(waiting)))
        excess[waiting] = proposals = proposals / bounds[waiting]
        waiting = waiting[proposals**2 > 2 * thresholds]
    return excess


class GibbsSampler:
    """Draws in turn the censored rows' latent values, the coefficients and σ²."""

    def __init__(self, model: TobitModel, seed: int | None = 0) -> None:
        self.model, self.rng = model, np.random.default_rng(seed)
        self.censored_rows = model.design[model.censored]
        # The generalised SVD of X and I gives a W for which W⁻¹β has independent entries under
        # either prior. It goes through a QR, since X's own SVD loses a column in small units.
        rows, count = model.design.shape
        misfit = model.gamma1 + model.regression.observed_root[-1, -1] ** 2
        weight = model.B0 * (1.0 if model.scaled else misfit / (model.gamma0 + rows))
        basis, root = np.linalg.qr(np.vstack([model.design, np.sqrt(weight) * np.eye(count)]))
        padded = np.vstack([basis[:rows], np.zeros((count, count))])
        right = np.linalg.svd(padded, full_matrices=False)[2].T
        projection = (basis[:rows] @ right).T
        self._rotation = linalg.solve_triangular(root, right)
        self._information = _squares(projection.T)[:, None]
        self._from_latents = projection[:, model.censored]
        self._from_observed = (projection @ model.response)[:, None]
        of_prior = basis[rows:] @ right / np.sqrt(weight) if weight else self._rotation
        self._prior_metric = _squares(of_prior)[:, None]
        self._prior_means = (model.beta0 @ of_prior)[:, None]

    def draw_latents(self, beta: Floats, sigma2: Floats) -> Floats:
        """z | β, σ² for the censored rows: N(xβ, σ²) truncated to (−∞, 0]."""
        return negative_normal(self.rng, self.censored_rows @ beta, np.sqrt(sigma2))

    def draw_coefficients(self, latents: Floats, sigma2: Floats) -> Floats:
        """β | σ², z: normal, of precision (X′X + bI)/σ², with b = B0, or B0σ² if independent."""
        weight = self.model.B0 * (1.0 if self.model.scaled else sigma2)
        precision = self._information + weight * self._prior_metric
        total = self._from_latents @ latents + self._from_observed + weight * self._prior_means
        noise = self.rng.standard_normal(total.shape) * np.sqrt(sigma2 * precision)
        return np.asarray(self._rotation @ ((total + noise) / precision))

    def variance_prior(self, beta: Floats) -> tuple[float, Floats | float]:
        """What the priors add to twice the shape, and to twice the scale, of σ²'s conditional.

        The slide gives (gamma0, gamma1) alone, though its prior for β depends on σ² too.
        """
        model = self.model
        if not model.scaled:
            return model.gamma0, model.gamma1
        distance = _squares(beta - model.beta0[:, None])
        return model.gamma0 + len(beta), model.gamma1 + model.B0 * distance

    def draw_variance(self, beta: Floats, latents: Floats) -> Floats:
        """σ² | β, z: inverse gamma."""
        root = self.model.regression.observed_root
        residuals = _squares(root[:, :-1] @ beta - root[:, -1:])
        residuals += _squares(latents - self.censored_rows @ beta)
        count, squares = self.variance_prior(beta)
        shape = (count + len(self.model.response)) / 2
        return (squares + residuals) / (2 * self.rng.standard_gamma(shape, len(residuals)))

    def sweep(self, beta: Floats, sigma2: Floats) -> tuple[Floats, Floats]:
        """One step of every chain."""
        latents = self.draw_latents(beta, sigma2)
        beta = self.draw_coefficients(latents, sigma2)
        return beta, self.draw_variance(beta, latents)

    @cached_property
    def approximation(self) -> GaussianApproximation:
        return GaussianApproximation.of(self.model.regression)

    def start(self, chains: int) -> tuple[Floats, Floats]:
        """Draws from a normal approximation, so that each mode gets its share of the chains."""
        approximation = self.approximation
        nodes = self.rng.choice(
            len(approximation.log_mass), chains, p=special.softmax(approximation.log_mass)
        )
        frames, sigma = approximation.frames, np.exp(-approximation.grid.clamped[nodes])
        noise = self.rng.standard_normal((chains, len(self.model.beta0)))
        gamma = [frames.origin[i] + frames.axes[i] @ u for i, u in zip(nodes, noise, strict=True)]
        return np.transpose(gamma) * sigma, sigma**2

    def run(self, draws: int = 1000, chains: int = 4, warmup: int = 500) -> dict[str, Floats]:
        """Each parameter's draws after warm-up, as an array of chains × draws."""
        _check_size(self.model, draws, chains, warmup)
        kept = np.empty((len(self.model.names), draws, chains))
        beta, sigma2 = self.start(chains)
        with np.errstate(over="ignore", invalid="ignore"):
            for step in range(-warmup, draws):
                beta, sigma2 = self.sweep(beta, sigma2)
                if step >= 0:
                    kept[:-1, step], kept[-1, step] = beta, sigma2
        if not np.isfinite(sigma2).all():
            raise UndecidedError("the draws of σ² overflowed; raise gamma0")
        return dict(zip(self.model.names, kept.mT, strict=True))


def gibbs(
    model: TobitModel, draws: int = 1000, chains: int = 4, seed: int | None = 0, warmup: int = 500
) -> dict[str, Floats]:
    """Each parameter's `draws` draws a chain, after warm-up, as an array of chains × draws."""
    return GibbsSampler(model, seed).run(draws, chains, warmup)


def _squares(columns: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", columns, columns))


def _check_size(model: TobitModel, draws: int, chains: int, warmup: int) -> None:
    for name, value, least in [("draws", draws, 1), ("chains", chains, 1), ("warmup", warmup, 0)]:
        if not isinstance(value, int | np.integer) or value < least:
            raise InvalidError(f"{name} must be a whole number from {least}, not {quoted(value)}")
    if int(chains) * (int(draws) * len(model.names) + 8 * len(model.response)) > MAX_NUMBERS:
        raise InvalidError(f"the run would hold over {MAX_NUMBERS:,} numbers; ask for fewer draws")
