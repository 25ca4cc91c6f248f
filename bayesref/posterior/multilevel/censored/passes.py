"""The integrations: one for the moments, and one for each coefficient's marginal distribution.

Each runs over s = log(1/σ) and over coordinates u in which the conditional of γ = β/σ is nearly a
standard normal. The coordinates differ between passes, so the passes check one another.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bayesref.posterior.multilevel.censored.approximation import GaussianApproximation
from bayesref.posterior.multilevel.censored.axes import Axis
from bayesref.posterior.multilevel.censored.conditionals import (
    CoefficientConditionals,
    Frames,
    log_phi,
)
from bayesref.posterior.multilevel.censored.edges import levels_that_reach
from bayesref.posterior.multilevel.censored.rules import LejaInterpolation
from bayesref.posterior.multilevel.censored.sparse import InterpolatingGrid
from bayesref.posterior.multilevel.formulas import Floats, Indices
from bayesref.posterior.multilevel.rules import Levels

# Blocks of this many values of log Φ stay in the processor's cache.
_BLOCK = 2**15


class _LocalConditional:
    """One conditional in its own coordinates, relative to its height at their origin."""

    def __init__(self, conditional: CoefficientConditionals, frame: Frames) -> None:
        self.counts = conditional.counts
        self.residual = conditional.root @ frame.origin - conditional.target
        self.gaussian = conditional.root @ frame.axes
        self.scores = conditional.scores(frame.origin)
        self.slopes = np.ascontiguousarray((conditional.rows @ frame.axes).T)
        self.height = log_phi(self.scores)

    def censored(self, u: Floats) -> Floats:
        """The change in the censored rows' log likelihood."""
        size = max(1, _BLOCK // max(1, len(self.counts)))
        blocks = (u[i : i + size] @ self.slopes + self.scores for i in range(0, len(u), size))
        return np.concatenate([(log_phi(block) - self.height) @ self.counts for block in blocks])

    def log_density(self, u: Floats, censored: Floats) -> Floats:
        return censored - _change_in_half_square(self.residual, self.gaussian, u)


def _change_in_half_square(offset: Floats, matrix: Floats, u: Floats) -> Floats:
    """‖offset + matrix @ u‖²/2 − ‖offset‖²/2, for each row of `u`, without the cancellation."""
    moved = matrix @ u.T
    return np.asarray(offset @ moved + np.einsum("ij,ij->j", moved, moved) / 2)


class Pass:
    """One integration over the whole posterior, in frames aligned with a coefficient or none."""

    sparse: InterpolatingGrid

    def __init__(self, approximation: GaussianApproximation, coefficient: int | None) -> None:
        self.approximation = approximation
        self.frames = approximation.aligned(coefficient)
        self.axes = [
            Axis(approximation, self.frames, j) for j in range(approximation.regression.size)
        ]
        self.unseen = sum(axis.unseen for axis in self.axes)
        self._locals: dict[int, _LocalConditional] = {}

    def _required_terms(
        self, extents: Sequence[Floats], unused: Levels = ()
    ) -> dict[Levels, float]:
        """The terms that would reach the edges, and the share of the mass that each would see."""
        approximation, required = self.approximation, defaultdict[Levels, float](float)
        for edge in approximation.edges:
            slopes = approximation.conditionals.rows[edge.row] @ self.frames.axes[edge.node]
            scale = approximation.interpolation.level_that_spans(
                np.exp(approximation.grid.clamped)[edge.node]
            )
            required[scale, *unused, *levels_that_reach(edge, slopes, extents)] += edge.share
        return required

    def _local(self, node: int) -> _LocalConditional:
        if node not in self._locals:
            self._locals[node] = _LocalConditional(
                self.approximation.conditionals[node], self.frames[node]
            )
        return self._locals[node]


class MomentPass(Pass):
    """The outputs integrate (1, u)(1, u)′, flattened, and the change in the log likelihood."""

    def __init__(self, approximation: GaussianApproximation) -> None:
        super().__init__(approximation, None)
        one_point = LejaInterpolation(np.zeros(1), np.ones(1), np.ones(1))
        rules = [axis.rules() for axis in self.axes]
        required = self._required_terms([axis.extents for axis in rules], unused=(0,))
        interpolations = approximation.interpolation, one_point
        self.sparse = InterpolatingGrid(
            self._integrals, interpolations, rules, required, self.unseen
        )

    @cached_property
    def _residuals(self) -> Floats:
        """Vectors as long as the uncensored rows' standardised residuals, at each origin."""
        points = np.column_stack([self.frames.origin, -np.exp(self.approximation.grid.clamped)])
        return np.asarray(points @ self.approximation.regression.observed_root.T)

    @cached_property
    def log_likelihood_at_origins(self) -> Floats:
        """The log likelihood at each frame's origin, but for its factors of σ√(2π)."""
        conditionals = self.approximation.conditionals
        censored = [
            log_phi(conditionals[node].scores(origin)) @ conditionals.counts
            for node, origin in enumerate(self.frames.origin)
        ]
        return np.asarray(censored - (self._residuals**2).sum(1) / 2)

    def _integrals(self, nodes: Indices, _: Indices, u: Floats, log_factors: Floats) -> Floats:
        integrals, padded = [], np.vstack([np.ones(len(u)), u.T])
        for node in nodes:
            local = self._local(node)
            censored = local.censored(u)
            masses = np.exp(local.log_density(u, censored) + log_factors)
            masses *= self.approximation.importance[node]
            slopes = self.approximation.regression.observed_root[:, :-1] @ self.frames.axes[node]
            fit = censored - _change_in_half_square(self._residuals[node], slopes, u)
            integrals.append(np.append((padded * masses) @ padded.T, masses @ fit))
        return np.array(integrals)[:, None]


class MarginalPass(Pass):
    """The one output is the density of the first coordinate, which alone moves the coefficient."""

    def __init__(self, approximation: GaussianApproximation, coefficient: int) -> None:
        super().__init__(approximation, coefficient)
        self.coefficient = coefficient
        self.grid, logs = self.axes[0].grid
        interpolation = LejaInterpolation(
            self.grid.t, np.exp(np.maximum(logs, -200)), self.grid.weights
        )
        rules = [axis.rules() for axis in self.axes[1:]]
        extents = self.grid.warp.u(interpolation.extents)
        required = self._required_terms([extents, *(axis.extents for axis in rules)])
        interpolations = approximation.interpolation, interpolation
        self.sparse = InterpolatingGrid(
            self._integrals, interpolations, rules, required, self.unseen
        )

    def _integrals(
        self, nodes: Indices, points: Indices, others: Floats, log_factors: Floats
    ) -> Floats:
        u = np.empty((len(self.axes), len(points), len(others)))
        u[0], u[1:] = self.grid.points[points, None], others.T[:, None]
        flat = u.reshape(len(u), -1).T
        integrals = np.empty((len(nodes), len(points), 1))
        for row, node in enumerate(nodes):
            local = self._local(node)
            logs = local.log_density(flat, local.censored(flat)).reshape(len(points), -1)
            integrals[row, :, 0] = np.exp(logs + log_factors).sum(1)
        return integrals * self.approximation.importance[nodes, None, None]
