"""Rows of high leverage that cut the posterior off sharply, out in a tail.

A sparse grid's small rules have no node past such an edge, so they agree with each other and are
all wrong. Edges are therefore found from the formula: each is where the argument of a logistic,
probit or exponential term passes 0. The nearest point of one is found as in first-order reliability
analysis (Hasofer and Lind 1974).
"""

from typing import Final, NamedTuple

import numpy as np
from scipy import special

from bayesref.posterior.multilevel.collapsed import Collapsed
from bayesref.posterior.multilevel.formulas import Doubles, Floats, variables
from bayesref.posterior.multilevel.transport import Transport
from bayesref.symbolic import tails
from bayesref.symbolic.algebra import ZERO_TERM, Term, walk

_SHARP: Final = 0.5
"""A term whose argument changes by less than this for each sd shows in the smallest rules."""
_DISTANCES: Final = np.arange(0.05, 9, 0.1)
_NEAR: Final = 1.5
_MOST_REFINED: Final = 12


class Edge(NamedTuple):
    point: Floats
    """Where it cuts off most, in standard coordinates."""
    share: float
    """Of the mass and of the second moments."""


def _arguments(term: Term) -> list[tuple[Term, bool]]:
    """Each x that cuts the density off as it rises past 0, and whether as Φ(−x) or by eˣ."""
    found = []
    for each in (each for each in walk(term) if each.varies):
        if each.op == "exp" and each.rowwise:
            found.append((each.args[0], False))
        elif each.op == "logaddexp" and ZERO_TERM in each.args:
            found += [(arg, False) for arg in each.args if arg.varies]
        elif each.op == "tail" and each.detail is tails.NORMAL:
            found.append((-each.args[0], True))
    return found


def find_edges(density: Collapsed, transport: Transport) -> list[Edge]:
    on_grid = {p.variable for p in density.structure.grid}
    with np.errstate(all="ignore"):
        return [
            edge
            for factor in density.joint.factors
            for x, is_normal in (_arguments(factor.term) if factor.response else ())
            if variables(x) <= on_grid
            for edge in _edges(density, transport, x, factor.counts, is_normal=is_normal)
        ]


def _edges(
    density: Collapsed, transport: Transport, x: Term, counts: Floats, *, is_normal: bool
) -> list[Edge]:
    steps = np.vstack([np.zeros(density.size), np.eye(density.size) / 100])

    def tangent(z: Floats) -> tuple[Floats, Floats]:
        """Each row's plane through z, as its height at the centre and its slopes."""
        at = Doubles(density.constants, density.values(transport(z + steps)[0]))
        values = np.broadcast_to(at(x), (len(steps), len(counts)))
        slopes = 100 * (values[1:] - values[0]).T
        return values[0] - slopes @ z, slopes

    def edge(height: float, slopes: Floats, count: float) -> Edge:
        """The normal mass that a row cuts off, summed along its steepest direction."""
        along = height + (steepness := np.linalg.norm(slopes)) * _DISTANCES
        cut = np.minimum(count * (special.ndtr(along) if is_normal else np.exp(along)), 1)
        masses = cut * np.exp(-(_DISTANCES**2) / 2) / 25
        distance = _DISTANCES[masses.argmax()]
        return Edge(slopes / steepness * distance, float(masses @ (1 + _DISTANCES**2)))

    heights, slopes = tangent(steps[0])
    steepness = np.linalg.norm(slopes, axis=1)
    distances = -heights / steepness
    rows = np.flatnonzero((steepness > _SHARP) & (distances > _NEAR) & (distances < 15))
    found = [(edge(heights[k], slopes[k], counts[k]), k) for k in rows]
    found = [pair for pair in found if np.linalg.norm(pair[0].point) > _NEAR]
    found.sort(key=lambda pair: -pair[0].share)
    for place, (each, k) in enumerate(found[:_MOST_REFINED]):
        for _ in range(3):
            heights, slopes = tangent(each.point)
            each = edge(heights[k], slopes[k], counts[k])
        if np.isfinite(each.share):
            found[place] = each, k
    return [each for each, _ in found if each.share > 1e-15]
