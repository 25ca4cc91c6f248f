"""The highest-density region of one or two parameters: its level, its size and its edge."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from operator import itemgetter
from typing import Final, NamedTuple

import numpy as np
from flint import arb, fmpq

from bayesref.errors import UndecidedError
from bayesref.integration.engine import Coordinate, Region, merged
from bayesref.numerics.working import midpoint
from bayesref.posterior.boxes.cubature import Box, Cubature
from bayesref.posterior.boxes.cuts import LEAST_TOLERANCE, Cutter, joined, sampled, steady_sign
from bayesref.posterior.boxes.frame import Frame, as_exact
from bayesref.symbolic.algebra import Array
from bayesref.symbolic.fields import BALLS

_MOST_STEPS: Final = 12
_FLAT: Final = "the density is flat, or nearly, at the region's level"
_Edge = Callable[[], list[Array]]


class _Trial(NamedTuple):
    level: float
    totals: Array
    """The probability above the level, and the size that it has times the level."""
    errors: Array
    edges: list[_Edge]
    """By subdomain. Only the last trial's are traced."""


class _Subdomain:
    """A cubature, with its log heights counted from a scale that all subdomains share."""

    def __init__(self, cubature: Cubature, log_scale: fmpq) -> None:
        self.cubature, self.frame = cubature, cubature.frame
        self.height = self.frame.log_density - log_scale
        self._log_weight = self.frame.log_weight - log_scale
        self._share = float(arb(cubature.log_scale - log_scale).exp())

    def nodes(self) -> Array:
        """Heights, and the probabilities that they stand for."""
        places, masses = self.cubature.nodes()
        return np.array([self.frame.at([self.height], places)[0], masses * self._share])

    @cached_property
    def _sampled(self) -> list[tuple[Box, Array]]:
        """Heights in each box. Most boxes lie below every level that is tried."""
        with np.errstate(all="ignore"):
            return [
                (box, sampled(self.frame, [self.height], box.corners)[0])
                for box in self.cubature.boxes
            ]

    def above(self, level: float, tolerance: float) -> tuple[Array, Array, _Edge]:
        frame, surface = self.frame, self.height - as_exact(level)

        def integrand(places: Array) -> Array:
            return np.exp(
                frame.at([self._log_weight, frame.log_jacobian + as_exact(level)], places)
            )

        cutter = Cutter(frame, {surface: surface}, itemgetter(surface), integrand, smooth=True)
        boxes = [box for box, heights in self._sampled if steady_sign(heights - level) >= 0]
        parts = cutter.parts(boxes, np.full(2, tolerance), reuse=False)
        totals = sum((part.values for part in parts), np.zeros(2))
        errors = sum((part.errors for part in parts), self.cubature.noise * totals)
        return totals, errors, partial(cutter.edge, parts)


def _trial(subdomains: list[_Subdomain], level: float, tolerance: float) -> _Trial:
    totals, errors, edges = zip(*(each.above(level, tolerance) for each in subdomains), strict=True)
    return _Trial(level, np.sum(totals, axis=0), np.sum(errors, axis=0), list(edges))


def _settled(subdomains: list[_Subdomain], mass: float) -> tuple[_Trial, float]:
    """The trial nearest to this mass, and how fast the mass falls there as the level rises."""
    heights, masses = np.hstack([subdomain.nodes() for subdomain in subdomains])
    ranked, spare = np.argsort(-heights), min(mass, 1 - mass) / 4
    above, level, below = np.interp(
        [mass - spare, mass, mass + spare], masses[ranked].cumsum(), heights[ranked]
    )
    if not above - below > 1e-9:
        raise UndecidedError(_FLAT)
    slope = 2 * spare / (above - below)
    least = max(LEAST_TOLERANCE, *(max(p.cubature.tolerance, p.cubature.noise) for p in subdomains))
    trial = _trial(subdomains, level, max(1e-6 * spare, least))
    for _ in range(_MOST_STEPS):
        earlier, step = trial, float(np.clip((trial.totals[0] - mass) / slope, -1, 1))
        tolerance = max(min(step**2, 1e-6) * spare / 100, least)
        trial = _trial(subdomains, trial.level + step, tolerance)
        change = earlier.totals[0] - trial.totals[0]
        if abs(change) > 20 * (earlier.errors[0] + trial.errors[0]) and change / step > 0:
            slope = change / step
        # Where the error is far above what was asked for, the work ran out, and would again.
        is_limited = trial.errors[0] > 10 * tolerance
        if abs(trial.totals[0] - mass) < (trial.errors[0] if is_limited else 0) + 2 * least:
            break
    # The mass jumps as the level passes a plateau.
    if abs(trial.totals[0] - mass) > 1e-6 * spare + 20 * (trial.errors[0] + least):
        raise UndecidedError(_FLAT)
    return trial, slope


def region(cubatures: Sequence[Cubature], log_evidence: arb, mass: float) -> Region:
    """Over the subdomains of a density that may jump from one to the next, in ascending order."""
    log_scale = midpoint(log_evidence)
    subdomains = [_Subdomain(cubature, log_scale) for cubature in cubatures]
    trial, slope = _settled(subdomains, mass)
    uncertainty = 2 * (abs(trial.totals[0] - mass) + trial.errors[0] + float(log_evidence.rad()))
    log_level = arb(trial.level, uncertainty / slope + 1e-15 * abs(trial.level)) + log_scale
    size = arb(trial.totals[1], trial.errors[1] + uncertainty) * arb(-trial.level).exp()
    pieces: list[list[Coordinate]] = []
    contour: list[Array] = []
    for subdomain, edge in zip(subdomains, trial.edges, strict=True):
        if subdomain.frame.size == 1:
            pieces += _pieces(subdomain, edge(), trial.level, uncertainty / slope)
        else:
            contour += [
                subdomain.frame.at(subdomain.frame.points, line).T for line in joined(edge())
            ]
    return Region(log_level, size, merged(pieces), contour)


def _pieces(
    subdomain: _Subdomain, edge: list[Array], level: float, uncertainty: float
) -> list[list[Coordinate]]:
    frame, roots = subdomain.frame, sorted(arc.item() for arc in edge)
    spans = np.array([box.corners[:, 0] for box in subdomain.cubature.boxes])
    middles = np.array([sum(pair) / 2 for pair in pairwise([spans.min(), *roots, spans.max()])])
    inside = frame.at([subdomain.height], middles[:, None])[0] > level
    lower, upper = frame.supports[0]
    ends: list[Coordinate] = [lower, *(_end(frame, root, uncertainty) for root in roots), upper]
    return [list(pair) for pair, kept in zip(pairwise(ends), inside, strict=True) if kept]


def _end(frame: Frame, root: float, uncertainty: float) -> arb:
    step = 1e-9 * (1e-3 + abs(root))
    change = np.diff(
        frame.at([frame.log_density], BALLS.array([[root - step], [root + step]]), BALLS)[0]
    ).item()
    return frame.leading_value(
        arb(root, 4 * step * uncertainty / abs(float(change)) + 1e-14 * abs(root))
    )
