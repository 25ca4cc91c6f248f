"""A normal approximation to the coefficients at each scale, and the rounding that data allow."""

import math
from functools import cached_property

import numpy as np
from scipy import linalg, special

from bayesref.posterior.multilevel.censored.conditionals import ConditionalFamily, Frames, whitening
from bayesref.posterior.multilevel.censored.edges import RowEdge, find_edges
from bayesref.posterior.multilevel.censored.propagation import matched_frames
from bayesref.posterior.multilevel.censored.regression import CensoredRegression
from bayesref.posterior.multilevel.censored.rules import LejaInterpolation
from bayesref.posterior.multilevel.censored.scales import ScaleGrid, highest_power, scale_grid
from bayesref.posterior.multilevel.formulas import EPSILON, Floats, Indices


class GaussianApproximation:
    """The conditionals along the grid of scales, with a normal approximation to each."""

    def __init__(self, family: ConditionalFamily, grid: ScaleGrid) -> None:
        self.regression, self.grid = family.regression, grid
        self.conditionals = family.at(grid.clamped)
        modes = self.conditionals.modes(self.conditionals.gaussian_frames())[0]
        self.frames = matched_frames(self.conditionals, modes)
        batches = self.conditionals.batches()
        heights = np.hstack(
            [self.conditionals[b].log_density(self.frames.origin[b]) for b in batches]
        )
        log_volumes = np.linalg.slogdet(self.frames.axes)[1]
        self.log_mass = self.conditionals.constant + heights + log_volumes + grid.log_weights
        self.importance = grid.importance(self.log_mass)
        self.centre = int(np.argmax(self.log_mass - grid.transform.log_slope(grid.x)))
        self.interpolation = LejaInterpolation(
            np.exp(grid.clamped), self.importance, np.ones(len(heights))
        )
        # β = γ · exp(log_unit). Past the floor it is γ that has a limit if the tails are heavy.
        self.log_unit = -(grid.s if self.regression.heavy_coefficients else grid.clamped)

    @classmethod
    def of(cls, regression: CensoredRegression) -> "GaussianApproximation":
        """The approximation on a grid so fine that neighbouring conditionals of β overlap."""
        family = ConditionalFamily(regression)
        for refinement in (1, 2, 4, 8):
            approximation = cls(family, scale_grid(family, refinement))
            if approximation._largest_move() < 0.4:
                break
        return approximation

    def _largest_move(self) -> float:
        """How far β's conditional moves in one step of the grid, in its sds."""
        units = np.exp(-self.grid.clamped)[:, None]
        moves = np.diff(self.frames.origin * units, axis=0) / (self.sds * units)[:-1]
        matter = (np.diff(self.grid.index) == 1) & (self.importance[1:] > 1e-6)
        return float(np.abs(moves[matter]).max(initial=0))

    @cached_property
    def edges(self) -> list[RowEdge]:
        return find_edges(self.conditionals, self.frames, self.importance)

    @cached_property
    def sds(self) -> Floats:
        """The approximate sd of each γ, at each scale."""
        return np.asarray(np.linalg.norm(self.frames.axes, axis=2))

    @cached_property
    def log_shares(self) -> Floats:
        """The log of what turns a pass's integral at each scale into a share of `log_total`."""
        return np.asarray(self.log_mass - self.log_total - np.log(self.importance))

    @property
    def log_total(self) -> float:
        """The log of the evidence, but for the factor that a pass supplies."""
        return float(special.logsumexp(self.log_mass))

    @cached_property
    def _prior_weight(self) -> float:
        return float(self.regression.prior_weight(self.grid.clamped[self.probe_nodes[:3]]).max())

    @cached_property
    def rounding(self) -> float:
        """How far rounding, of the data or in the arithmetic, may move a result, in posterior sds.

        This is the first-order bound for least squares, and for a log density that is a sum of
        large terms.
        """
        regression, seen = self.regression, self.probe_nodes[:3]
        s = self.grid.clamped[seen, None]
        prior = regression.prior_precisions * (1.0 if regression.is_scaled else np.exp(-2 * s))
        lengths = np.sqrt((regression.design**2).sum(0) + prior)
        count = self._prior_weight + len(regression.response) + regression.size
        fitted = lengths * (np.abs(self.frames.origin[seen]) + math.sqrt(count) * self.sds[seen])
        response = np.linalg.norm(regression.response) * np.exp(s[:, 0])
        terms = fitted.sum(1) + response + count * (1 + np.abs(s[:, 0]))
        near_divergence = count / (regression.tail_index - highest_power(regression.tail_index))
        return float(4 * EPSILON * (terms.max() + near_divergence + 100))

    @property
    def log_rounding(self) -> float:
        """The same for a log likelihood or the log evidence."""
        regression = self.regression
        weight, s = self._prior_weight, self.grid.clamped[[self.centre]]
        constants = abs(regression.log_prior(s)[0]) + weight * (abs(s[0]) + 2 * math.log1p(weight))
        residuals = math.sqrt(len(regression.response) + regression.size)
        return float(self.rounding * residuals + 4 * EPSILON * constants)

    @cached_property
    def probe_nodes(self) -> Indices:
        """The central scale, and two on each side, at which to look at the conditional's shape."""
        shares = np.cumsum(self.importance) / 2
        return np.append(self.centre, np.searchsorted(shares, [1e-2, 1 - 1e-2, 1e-7, 1 - 1e-7]))

    def aligned(self, coefficient: int | None) -> Frames:
        """Frames in which `coefficient`, if one is given, depends on the first coordinate alone.

        The other axes are the principal ones of the censored rows' share of the information. That
        puts a sharp edge on an axis of its own, and leaves nothing to do along Gaussian ones.
        """
        axes = self.frames.axes[self.centre]
        first = axes[:, :0]
        if coefficient is not None:
            along = axes[coefficient] / np.linalg.norm(axes[coefficient])
            first, axes = axes @ along[:, None], axes @ linalg.null_space(along[None])
            axes[coefficient] = 0
        rotation = np.linalg.svd(self.conditionals.root[self.centre] @ axes)[2][::-1].T
        axes = np.column_stack([first, axes @ rotation])
        mixing = whitening(np.linalg.solve(self.frames.axes, axes[None]))
        return Frames(self.frames.origin, axes @ mixing)
