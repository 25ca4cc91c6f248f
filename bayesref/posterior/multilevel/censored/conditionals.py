"""The posterior of γ = β/σ for given values of σ: a Gaussian times one Φ for each censored row.

It is log-concave, so Newton's method finds its one mode. Arrays here have a
first axis that runs over the values of σ.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.censored.regression import CensoredRegression
from bayesref.posterior.multilevel.formulas import LOG_TWO_PI, Floats, triangle

_BATCH_ENTRIES = 2**20
_NEWTON_STEPS = 300


def log_phi(scores: Floats) -> Floats:
    """log Φ, accurate absolutely. Above underflow the plain route is three times as fast."""
    if scores.min(initial=0.0) > -30:
        return np.log(special.ndtr(scores))
    return np.asarray(special.log_ndtr(scores))


def log_phi_derivatives(scores: Floats) -> tuple[Floats, Floats]:
    """The slope of log Φ, and minus its second derivative."""
    slope = math.sqrt(2 / math.pi) / special.erfcx(scores / -math.sqrt(2))
    return slope, np.where(scores < -1e4, 1.0, slope * (scores + slope))


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its own vector."""
    return (matrices @ vectors[..., None])[..., 0]


@dataclass(frozen=True)
class Frames:
    """Coordinates u for each conditional, with γ = origin + axes @ u."""

    origin: Floats
    axes: Floats

    def __getitem__(self, which: Any) -> Self:
        return replace(self, origin=self.origin[which], axes=self.axes[which])


@dataclass(frozen=True)
class CoefficientConditionals:
    """log p(γ | σ) = −‖root @ γ − target‖²/2 + Σ count·log Φ(row @ γ + limit/σ) + a constant."""

    root: Floats
    target: Floats
    # The log joint density of γ and log(1/σ) is this much more than the formula above.
    constant: Floats
    inverse_sigma: Floats
    rows: Floats
    limits: Floats
    counts: Floats

    def __getitem__(self, which: Any) -> Self:
        own = ("root", "target", "constant", "inverse_sigma")
        return replace(self, **{name: getattr(self, name)[which] for name in own})

    def scores(self, gamma: Floats, which: Any = slice(None)) -> Floats:
        """The arguments of some rows' Φ, at one point for each σ."""
        offsets = np.multiply.outer(self.inverse_sigma, self.limits[which])
        return np.asarray(gamma @ self.rows[which].T + offsets)

    def batches(self) -> list[slice]:
        """Runs of scales for which a matrix of all the rows fits in little memory."""
        size = max(1, _BATCH_ENTRIES // max(1, self.rows.size))
        return [slice(i, i + size) for i in range(0, len(self.root), size)]

    def log_density(self, gamma: Floats) -> Floats:
        """The formula above, at one point for each σ."""
        gaussian = ((times(self.root, gamma) - self.target) ** 2).sum(-1) / 2
        return np.asarray(log_phi(self.scores(gamma)) @ self.counts - gaussian)

    def gaussian_frames(self) -> Frames:
        """The frames that the Gaussian factor alone would give."""
        axes = np.asarray(np.linalg.inv(self.root), dtype=float)
        return Frames(times(axes, self.target), axes)

    def modes(self, start: Frames) -> tuple[Frames, Floats, Floats]:
        """Maximise within the span of each frame.

        Gives frames at the modes in which the Hessian is −I, the log density there, and the log of
        the volume of the new axes in the old. Each new axis is a mixture of itself and later ones.
        """
        parts = [self[batch]._maximise(start[batch]) for batch in self.batches()]
        origin, axes, height, log_volume = map(np.concatenate, zip(*parts, strict=True))
        return Frames(origin, axes), height, log_volume

    def _maximise(self, start: Frames) -> tuple[Floats, Floats, Floats, Floats]:
        origin, height = start.origin, self.log_density(start.origin)
        gaussian, censored = self.root @ start.axes, self.rows @ start.axes
        settled = np.zeros(len(origin))
        for _ in range(_NEWTON_STEPS):
            scores = self.scores(origin)
            slope, curvature = log_phi_derivatives(scores)
            residual = times(self.root, origin) - self.target
            gradient = times(censored.mT, slope * self.counts) - times(gaussian.mT, residual)
            weighted = np.sqrt(curvature * self.counts)[..., None] * censored
            root = whitening(np.concatenate([gaussian, weighted], axis=1))
            if settled.min() >= 2:
                log_volume = np.log(np.diagonal(root, axis1=1, axis2=2)).sum(-1)
                return origin, start.axes @ root, height, log_volume
            newton = times(root.mT, gradient)
            step = times(start.axes @ root, newton)
            level = (newton**2).sum(-1) < 1e-7 + 1e-13 * np.abs(height)
            # Under a vague prior the height settles long before the scores and the curvature do.
            settled += level & (np.abs(step @ self.rows.T) < 1e-3 * (1 + np.abs(scores))).all(-1)
            origin, height = self._advance(origin, height, step)
        raise UndecidedError(
            "the posterior's mode cannot be located in double precision; centre and rescale the"
            " predictors, or narrow the coefficients' priors"
        )

    def _advance(self, origin: Floats, height: Floats, step: Floats) -> tuple[Floats, Floats]:
        """Take each step, halved until it does not go downhill."""
        for _ in range(60):
            reached = self.log_density(origin + step)
            downhill = reached < height - 1e-7 * (1 + np.abs(height))
            if not downhill.any():
                break
            step = np.where(downhill[:, None], step / 2, step)
        return origin + step, reached


def whitening(matrices: Floats) -> Floats:
    """The lower triangles T with a positive diagonal that make `matrices @ T` orthonormal."""
    upper = triangle(matrices[..., ::-1])
    upper *= np.sign(np.diagonal(upper, axis1=1, axis2=2))[..., None]
    return np.asarray(np.linalg.inv(upper)[:, ::-1, ::-1], dtype=float)


class ConditionalFamily:
    """The conditionals of one regression, for any values of s = log(1/σ)."""

    def __init__(self, regression: CensoredRegression) -> None:
        self.regression = regression
        table = np.column_stack([-regression.design, regression.response])[regression.censored]
        table, counts = np.unique(table, axis=0, return_counts=True)
        self.rows, self.limits, self.counts = table[:, :-1], table[:, -1], counts.astype(float)

    def at(self, s: Floats) -> CoefficientConditionals:
        """Complete the square of the prior and the uncensored rows, by QR so as not to square X."""
        regression, h = self.regression, np.exp(s)
        count, units = regression.size, np.ones_like(h) if regression.is_scaled else h
        prior = regression.prior_root / units[:, None, None]
        data = np.broadcast_to(regression.observed_root, (len(s), count + 1, count + 1))
        stacked = np.concatenate([prior, data], axis=1)
        # Householder's method keeps small rows accurate only if the large ones come first.
        order = np.argsort(-np.abs(stacked[..., :-1]).max(-1), kind="stable")
        square = triangle(np.take_along_axis(stacked, order[..., None], 1))
        power = regression.observed - (0 if regression.is_scaled else count)
        constant = regression.log_prior(s) + power * s - (square[:, -1, -1] * h) ** 2 / 2
        constant -= regression.observed * LOG_TWO_PI / 2
        target = square[:, :-1, -1] * h[:, None]
        censored = self.rows, self.limits, self.counts
        return CoefficientConditionals(square[:, :-1, :-1], target, constant, h, *censored)

    def log_marginal(self, s: Floats) -> Floats:
        """Laplace's approximation to the log density of s, up to a constant."""
        conditionals = self.at(s)
        frames, height, _ = conditionals.modes(conditionals.gaussian_frames())
        return np.asarray(conditionals.constant + height + np.linalg.slogdet(frames.axes)[1])
