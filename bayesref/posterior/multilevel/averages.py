"""Means under a density from a rule's nodes, and the choice and refinement of that rule."""

import math
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

import numpy as np
from scipy import sparse

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.collapsed import Collapsed
from bayesref.posterior.multilevel.formulas import Flags, Floats
from bayesref.posterior.multilevel.rules import Grid, Integrand, Lattice, Rule, SparseGrid

_CHEAP: Final = 2e8
"""In nanoseconds: a lattice that costs less is taken without trying a sparse grid."""
_LONGEST: Final = 2e10
"""In nanoseconds: the most that a lattice may take to come to its first error estimate."""
_CLOSE: Final = 100.0
"""A rule whose errors are within this multiple of those allowed may take `utmost` nodes."""


def allowed_error(sizes: Floats, digits: int) -> Floats:
    """What leaves that many digits right in numbers of these sizes, with a little to spare."""
    with np.errstate(divide="ignore"):
        return np.asarray(0.45 * 10.0 ** (np.floor(np.log10(0.9999 * sizes)) - digits + 1))


class Average(NamedTuple):
    """A `Grid` whose entries are multiplied by the normalised density, so that it gives means."""

    weights: Floats
    differences: sparse.csr_array
    unseen: Floats
    log_total: float

    @classmethod
    def of(cls, grid: Grid, logs: Floats, errors: Floats) -> "Average":
        """`logs` are those of the integrand at the nodes, and `errors` are theirs."""
        logs = np.where(np.isnan(logs), -np.inf, logs)
        peak = logs[grid.weights != 0].max()
        heights = np.exp(np.minimum(logs - peak, 300))
        if not (total := grid.weights @ heights) > 0:
            raise UndecidedError("the posterior is too far from normal for its many dimensions")
        heights /= total
        weights = grid.weights * heights
        # The errors vary smoothly, so large weights of opposite signs do not multiply them.
        relative_errors = (
            np.where(weights != 0, abs(weights) * np.fmin(errors, 1), 0) / abs(weights).sum()
        )
        differences = sparse.csr_array(grid.differences.multiply(heights))
        return cls(
            weights, differences, grid.unseen * heights + relative_errors, peak + math.log(total)
        )

    @property
    def error(self) -> float:
        """Of the log of the total."""
        return float(abs(self.differences.sum(1)).sum() + self.unseen.sum())

    @property
    def is_used(self) -> Flags:
        is_compared = abs(self.differences).sum(0) > 0
        return np.asarray((self.weights != 0) | is_compared | (self.unseen > 0))

    def within(self, kept: Flags) -> "Average":
        places = np.flatnonzero(kept)
        return Average(
            self.weights[places], self.differences[:, places], self.unseen[places], self.log_total
        )

    def __call__(self, answers: Floats) -> tuple[Floats, Floats]:
        """The mean of each column, and its error."""
        with np.errstate(all="ignore"):
            means = self.weights @ np.where(self.weights[:, None] != 0, answers, 0)
            deviations = answers - means
            return means, abs(self.differences @ deviations).sum(0) + self.unseen @ abs(deviations)


def integrate(
    start: Callable[[], Integrand],
    density: Collapsed,
    size: int,
    budget: float,
    tolerance: float,
    shortfall: Callable[[Rule], float],
    *,
    is_smooth: bool,
    cost: float,
    edges: Sequence[tuple[Floats, float]] = (),
    utmost: float = 0,
    least_sd: float = 1.0,
) -> Rule:
    """Refine a rule until its `shortfall`, the ratio of its errors to those allowed, is at most 1.

    A lattice is the surer, and a sparse grid is the cheaper for a nearly normal density. `start`
    gives an integrand that has no nodes yet. The budgets are in nodes, each of this cost. Only a
    lattice can be trusted with peaks whose width, `least_sd`, is below 1.
    """
    usual, has_lattice = Lattice.usual_count(size), size <= Lattice.MOST_DIMENSIONS
    attempts: list[tuple[bool, float]] = []
    is_lattice_costly = (
        size > 3
        or (size == 3 and usual * cost > _CHEAP)
        or (size == 2 and usual * cost >= 10 * _CHEAP)
    )
    if is_smooth and least_sd == 1 and is_lattice_costly:
        has_lattice &= usual < budget
        attempts.append((False, min(usual, budget / 3) if has_lattice else budget))
    elif not has_lattice:
        raise UndecidedError(
            f"the density has a kink, as from abs, min, max or laplace, and {density.size}"
            f" dimensions need a grid; with a kink the limit is {Lattice.MOST_DIMENSIONS}"
        )
    limit = max(_LONGEST / cost, 2 * budget)
    for is_lattice, nodes in attempts + [(True, budget)] * has_lattice:
        rule = (
            Lattice(start(), size, is_smooth=is_smooth, least_sd=least_sd, limit=limit)
            if is_lattice
            else SparseGrid(start(), size, edges)
        )
        aim, last = tolerance, math.inf
        while True:
            is_within = rule.refine(aim, nodes)
            if (short := shortfall(rule)) <= 1:
                return rule
            if not is_within:
                is_last = is_lattice or not has_lattice
                if not (is_last and short < _CLOSE and nodes < utmost):
                    break
                nodes = utmost
            # If a finer rule does not help, the error is rounding or mass out of its reach.
            if rule.roughness < tolerance / 300 or (
                short > 0.9 * last and rule.roughness < tolerance / 10
            ):
                if not is_lattice and has_lattice:
                    break
                return rule
            aim, last = rule.roughness / min(1.3 * short, 30), short
    return rule
