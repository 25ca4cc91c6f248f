"""Censored rows that cut the posterior sharply, out in a tail.

Small rules have no node near such an edge, so they agree with each other and are all wrong. The
normal approximation tells in closed form where each edge lies and how much mass it cuts off. That
mass counts as error until the sparse grid has a term whose nodes reach past the edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesref.posterior.multilevel.censored.conditionals import CoefficientConditionals, Frames
from bayesref.posterior.multilevel.formulas import Floats

# A Φ whose argument has a smaller sd than this shows in the smallest rules, wherever its edge is.
_SHARP = 0.5
_LEAST_SHARE = 1e-15
# How many sds past an edge to look, and the share of the way that a few axes may make alone.
_MARGIN = 0.5
_ENOUGH = 0.9


@dataclass(frozen=True)
class RowEdge:
    """A row's edge, at the scale where it cuts off most."""

    row: int
    node: int
    # How far from the centre the mass that is cut off lies, in sds.
    distance: float
    # Its share of the mass and of the second moments.
    share: float


def find_edges(
    conditionals: CoefficientConditionals, frames: Frames, importance: Floats
) -> list[RowEdge]:
    """The sharp edges that cut off more than rounding would."""
    batches, rows = conditionals.batches(), conditionals.rows
    widest = (np.linalg.norm(rows @ frames.axes[batch], axis=2).max(0) for batch in batches)
    edges = []
    for row in np.flatnonzero(np.max(list(widest), axis=0) > _SHARP):
        means = conditionals.scores(frames.origin, row)
        sds = np.linalg.norm(rows[row] @ frames.axes, axis=1)
        distances = np.maximum(means, 0) * sds / (1 + sds**2)
        cut = special.ndtr(-means / np.sqrt(1 + sds**2)) * conditionals.counts[row]
        shares = importance * np.minimum(cut, 1) * (1 + distances**2) * (sds > _SHARP)
        node = int(np.argmax(shares))
        if shares.sum() > _LEAST_SHARE:
            edges.append(RowEdge(int(row), node, float(distances[node]), float(shares.sum())))
    return edges


def levels_that_reach(edge: RowEdge, slopes: Floats, extents: Sequence[Floats]) -> tuple[int, ...]:
    """Low levels at which a product rule has nodes past the edge, where the edge is nearest.

    `slopes` are those of the row's score. Each axis's extents are its least and greatest node at
    each level. An axis counts only up to its own part of the way: a node that passes the edge far
    along one axis has too little weight to show it.
    """
    direction = -slopes / np.linalg.norm(slopes)
    parts = direction**2 * (edge.distance + _MARGIN) / _ENOUGH
    reaches = [
        np.minimum((d * extent).max(1), part)
        for d, extent, part in zip(direction, extents, parts, strict=True)
    ]
    # A rule that is fitted to an edge has no nodes far past it, and needs none.
    most = np.array([reach.max() for reach in reaches])
    levels = [0] * len(reaches)
    while True:
        short = most - [reach[level] for reach, level in zip(reaches, levels, strict=True)]
        if short.sum() <= (1 - _ENOUGH) * abs(most.sum()):
            return tuple(levels)
        levels[int(np.argmax(short))] += 1
