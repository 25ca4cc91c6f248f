"""Means, the covariance, the evidence and the mean log likelihood, from the moment pass."""

import math

import numpy as np

from bayesref.posterior.figures import Figure
from bayesref.posterior.tobit.conditional import Indices
from bayesref.posterior.tobit.figures import UNDECIDED, estimated
from bayesref.posterior.tobit.model import LOG_TWO_PI, Floats
from bayesref.posterior.tobit.passes import MomentPass
from bayesref.posterior.tobit.result import Moments


class MomentReader:
    """At each scale a parameter is unit × (loadings @ (1, u)), so moments are linear functionals.

    Units are kept as logs: a moment that barely exists comes from values of σ that would overflow.
    """

    def __init__(self, integration: MomentPass) -> None:
        self._integration, self._landscape = integration, integration.landscape
        self._expansion = integration.sparse.expansion()
        frames, grid = integration.frames, self._landscape.grid
        scales, count = frames.origin.shape
        self._loadings = np.zeros((scales, count + 1, count + 1))
        self._loadings[:, :-1, 0], self._loadings[:, :-1, 1:] = frames.origin, frames.axes
        self._loadings[:, -1, 0] = 1
        self._log_units = np.column_stack([*[self._landscape.log_unit] * count, -2 * grid.s])
        self._shares = np.exp(self._landscape.log_shares)
        self._mass = np.zeros((scales, (count + 1) ** 2 + 1))
        self._mass[:, 0] = self._shares
        total, error = map(float, self._integrate(self._mass))
        self.total = estimated(total, error + self._expansion.unseen * abs(total))

    def _integrate(self, functionals: Floats) -> tuple[Floats, Floats]:
        """Values and errors of functionals whose axes are scales, outputs, and any others."""
        first, coarse = self._expansion.first, self._landscape.grid.coarse
        fine = np.tensordot(first.T, functionals, 1)[:, None]
        change = np.tensordot(first.T * (coarse - 1), functionals, 1)[:, None]
        errors = self._expansion.error(fine) + np.abs(self._expansion.apply(change))
        return self._expansion.apply(fine), errors

    def _expect(self, functionals: Floats) -> tuple[Floats, Floats]:
        """The same over the total mass, whose error partly cancels theirs."""
        values = self._integrate(functionals)[0] / self.total.value
        errors = self._integrate(functionals - np.multiply.outer(self._mass, values))[1]
        return values, errors / abs(self.total.value)

    def log_evidence(self) -> Figure:
        relative = self.total.error / self.total.value
        if not 0 <= relative < 0.5:
            return UNDECIDED
        error = self._landscape.log_rounding - math.log1p(-relative)
        return estimated(self._landscape.log_total + math.log(self.total.value), error)

    def moments(self) -> Moments:
        """The moments that exist; NaN stands for the others."""
        model = self._landscape.model
        size = len(model.names)
        means, mean_errors = np.full((2, size), np.nan)
        covariance, covariance_errors = np.full((2, size, size), np.nan)
        first, second = (
            np.flatnonzero([model.moment_exists(name, power) for name in model.names])
            for power in (1, 2)
        )
        means[first], mean_errors[first] = self._expect(self._of_means(first))
        pairs = np.ix_(second, second)
        covariance[pairs], covariance_errors[pairs] = self._expect(
            self._of_covariance(second, means[second])
        )
        covariance_errors += np.outer(mean_errors, mean_errors)
        sds = np.sqrt(np.abs(np.diag(covariance)))
        floor = self._landscape.rounding + self._expansion.unseen
        covariance_errors += 2 * floor * np.outer(sds, sds)
        # Without a variance, the bulk's width and the mean itself measure the rounding.
        centre = self._landscape.centre
        bulk = np.exp(self._log_units[centre]) * np.append(self._landscape.sds[centre], 1)
        widths = np.where(np.isnan(sds), bulk, sds)
        mean_errors += floor * np.where(np.isnan(sds), bulk + np.abs(means), sds)
        mean_errors += 8 * np.spacing(np.abs(means))
        return Moments(means, mean_errors, covariance, covariance_errors, widths)

    def error_along(self, direction: Floats) -> float:
        """The error in a linear combination of the means, which must all exist."""
        return float(self._expect(self._of_means(np.arange(len(direction))) @ direction)[1])

    def _of_means(self, which: Indices) -> Floats:
        weights = np.exp(self._landscape.log_shares[:, None] + self._log_units[:, which])
        functionals = np.zeros((*self._mass.shape, len(which)))
        width = self._loadings.shape[-1]
        functionals[:, :width] = (weights[..., None] * self._loadings[:, which]).mT
        return functionals

    def _of_covariance(self, which: Indices, means: Floats) -> Floats:
        log_units, centred = self._log_units[:, which], self._loadings[:, which]
        centred[..., 0] -= means * np.exp(-log_units)
        centred *= np.exp(self._landscape.log_shares[:, None] / 2 + log_units)[..., None]
        functionals = np.zeros((*self._mass.shape, len(which), len(which)))
        products = np.einsum("sia,sjb->sabij", centred, centred)
        functionals[:, :-1] = products.reshape(functionals[:, :-1].shape)
        return functionals

    def mean_log_likelihood(self) -> Figure:
        model, s = self._landscape.model, self._landscape.grid.s
        at_origins = self._integration.log_likelihood_at_origins
        functionals = np.zeros_like(self._mass)
        functionals[:, 0] = self._shares * (at_origins + model.observed * (s - LOG_TWO_PI / 2))
        functionals[:, -1] = self._shares
        value, error = self._expect(functionals)
        # What a cliff cuts off differs from the rest in its fit, by about the spread of the fit.
        unseen = self._expansion.unseen * (len(model.names) + math.sqrt(len(model.response)))
        return estimated(float(value), float(error) + unseen + self._landscape.log_rounding)
