"""Gauss rules on boxes of neighbouring smooth cells, refined until their errors are small enough.

A box is summed in doubles, and again in Arb's numbers if rounding is its main error.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise, product
from typing import Final, NamedTuple

import numpy as np
from flint import arb, ctx

from bayesref.errors import UndecidedError
from bayesref.numerics.quadrature import gauss_legendre
from bayesref.numerics.working import session
from bayesref.posterior.boxes.frame import Frame, InterpolatedFrame, as_exact, grid
from bayesref.posterior.boxes.partition import MOST_LEFT_OUT, Partition, halved, log_volumes
from bayesref.symbolic.algebra import Array, Term
from bayesref.symbolic.fields import BALLS, DOUBLES, Field

MAX_NODES: Final = 30_000_000
_MOST_CELLS_ACROSS: Final = 4.001
_MOST_ROWS_IN_ARB: Final = 30_000_000
_MOST_ROWS_TO_COMPARE: Final = 5_000
_NODES_PER_BOX: Final = 4_000
"""A box takes as long as so many nodes do, before it has any."""
_ROUNDING: Final = 4e-16


class GaussLegendre(NamedTuple):
    nodes: Array
    weights: Array
    analysis: Array
    """Takes values at the nodes to Legendre coefficients."""


@cache
def _rule_in_balls(order: int, bits: int) -> GaussLegendre:
    nodes, weights, _ = gauss_legendre(order, bits)
    rows = [
        [w * x.legendre_p(k) * (k + 0.5) for x, w in zip(nodes, weights, strict=True)]
        for k in range(order)
    ]
    return GaussLegendre(*(np.array(each, dtype=object) for each in (nodes, weights, rows)))


@cache
def _rule_in_doubles(order: int) -> GaussLegendre:
    with session(128):
        return GaussLegendre(*map(DOUBLES.array, _rule_in_balls(order, 128)))


def rule(order: int, field: Field = DOUBLES) -> GaussLegendre:
    return _rule_in_balls(order, ctx.prec) if field is BALLS else _rule_in_doubles(order)


def merged_cells(cells: Array, log_masses: Array) -> Iterator[tuple[Array, float]]:
    """Boxes, each with a bound on its log mass, that are at most four of their cells across."""
    waiting = [(cells, cells[:, 1] - cells[:, 0], log_masses)]
    while waiting:
        cells, widths, log_masses = waiting.pop()
        hull = np.array([cells[:, 0].min(axis=0), cells[:, 1].max(axis=0)])
        across = (hull[1] - hull[0]) / widths.min(axis=0)
        axis = int(across.argmax())
        if across[axis] <= _MOST_CELLS_ACROSS:
            yield hull, float(np.logaddexp.reduce(log_masses))
            continue
        edges = np.unique(cells[:, :, axis])
        # The edge that was made first is the roundest number, and few cells cross it.
        inner = edges[1:-1] if len(edges) > 2 else hull[:, axis].mean(keepdims=True)
        crossed = np.searchsorted(np.sort(cells[:, 0, axis]), inner) - np.searchsorted(
            np.sort(cells[:, 1, axis]), inner, "right"
        )
        off_centre = abs(inner - hull[:, axis].mean()) / (hull[1, axis] - hull[0, axis])
        cut = inner[(crossed / len(cells) * 2 + off_centre).argmin()]
        for end, kept in ((1, cells[:, 0, axis] < cut), (0, cells[:, 1, axis] > cut)):
            part = cells[kept]
            part[:, end, axis] = (np.minimum if end else np.maximum)(part[:, end, axis], cut)
            waiting.append((part, widths[kept], log_masses[kept]))


class Box(NamedTuple):
    corners: Array
    order: int
    in_balls: bool
    values: Array
    """The integral of each function."""
    sizes: Array
    truncation: Array
    """By function and axis."""
    rounding: Array
    profile: Array
    """The Legendre coefficients of the mass along the leading axis."""

    @property
    def errors(self) -> Array:
        return np.asarray(self.truncation.sum(axis=1) + self.rounding)


class Cubature:
    """∫ f·exp(log weight − log_scale) for f = 1 and each of `functions`, all formulas of u."""

    def __init__(
        self, frame: Frame, partition: Partition, functions: Sequence[Term], tolerance: float
    ) -> None:
        self.frame = frame
        volumes = log_volumes(partition.cells)
        self.log_scale = as_exact(np.logaddexp.reduce(partition.bounds.central + volumes))
        self.log_weight = frame.log_weight - self.log_scale
        self.functions = list(functions)
        if not partition.log_dropped - float(self.log_scale) < math.log(MOST_LEFT_OUT):
            raise UndecidedError(
                "some mass lies on an endless ridge, or in a spike too narrow for doubles, so the"
                " posterior may be improper; try proper priors, or bound a scale away from 0"
            )
        self.left_out = math.exp(partition.log_dropped - float(self.log_scale))
        self.tolerance = max(tolerance, self.left_out / 2)
        self._nodes_left = max(MAX_NODES / (1 + frame.problem.rows / 200), 100_000)
        self._rows_left_in_arb = 2.0 * _MOST_ROWS_IN_ARB
        self._compared: Array | None = None
        self.noise = 0.0
        """About the relative error of a sum of the density in doubles."""
        with np.errstate(all="ignore"):
            found = merged_cells(
                partition.cells, partition.bounds.high + volumes - float(self.log_scale)
            )
            self.boxes = [
                self._box(piece, self._order(mass))
                for corners, mass in found
                for piece in _split_at(corners, frame.breaks)
            ]
            mass = sum(box.sizes[0] for box in self.boxes)
            self.noise = sum(box.rounding[0] for box in self.boxes) / mass
            self._may_use_balls = frame.problem.is_precise and self._is_affordable(mass)
            while self._refine():
                pass

    def _is_affordable(self, mass: float) -> bool:
        """Whether Arb can redo every box whose main error is rounding. Fewer would gain nothing."""
        held_back = [box for box in self.boxes if box.rounding[0] > self.tolerance * mass / 8]
        return sum(map(self._cost_in_arb, held_back)) < _MOST_ROWS_IN_ARB

    def _cost_in_arb(self, box: Box) -> float:
        return float(1.5 * box.order**self.frame.size * self.frame.cost_within(box.corners))

    def _order(self, log_mass: float) -> int:
        """Nodes on each axis, from the digits that a box with this share of the mass needs."""
        digits = (min(log_mass, 0) - math.log(self.tolerance)) / math.log(10)
        return 2 * math.ceil(max(5 + 0.85 * digits, 6) / 2)

    def rules(self, order: int, field: Field = DOUBLES) -> list[GaussLegendre]:
        """The leading axis has more nodes, since it is also integrated part of the way."""
        leading = self.frame.order[0]
        return [
            rule(order * (3 if k == leading else 2) // 2, field) for k in range(self.frame.size)
        ]

    def lines(
        self, corners: Array, rules: list[GaussLegendre], field: Field = DOUBLES
    ) -> list[Array]:
        lower, upper = field.array(corners)
        return [
            (a + b) / 2 + each.nodes * ((b - a) / 2)
            for a, b, each in zip(lower, upper, rules, strict=True)
        ]

    def _samples(self, log_weight: Array, *factors: Array) -> Array:
        density = np.exp(log_weight)
        return np.array([density, *(density * factor for factor in factors)])

    def _box(self, corners: Array, order: int, field: Field = DOUBLES) -> Box:
        rules = self.rules(order, field)
        lines = self.lines(corners, rules, field)
        terms = [self.log_weight, *self.functions]
        samples = self._samples(*self.frame.on_grid(terms, lines, field))
        self._nodes_left -= samples[0].size + _NODES_PER_BOX
        plain = DOUBLES.array(samples)
        if not np.isfinite(plain).all() or self._nodes_left < -MAX_NODES:
            raise UndecidedError("the integrand overflows or has no value where the mass lies")
        volume = np.prod(np.diff(field.array(corners), axis=0) / 2)
        series = [
            _marginal(samples, rules, k) @ each.analysis.T * volume for k, each in enumerate(rules)
        ]
        leading = self.frame.order[0]
        sizes = (
            _marginal(abs(plain), doubles := self.rules(order), 0)
            @ doubles[0].weights
            * float(volume)
        )
        truncation = [
            _truncation(abs(DOUBLES.array(s)), whole=k != leading) for k, s in enumerate(series)
        ]
        values = BALLS.array(2 * series[leading][:, 0])
        rounding = np.array([float(value.rad()) for value in values])
        if field is DOUBLES:
            rounding = sizes * self._rounding(terms, lines, plain)
        return Box(
            corners,
            order,
            field is BALLS,
            values,
            sizes,
            np.array(truncation).T,
            rounding,
            series[leading][0],
        )

    def _rounding(self, terms: list[Term], lines: list[Array], plain: Array) -> Array:
        """The relative error of doubles, measured against balls at three of the higher nodes."""
        is_cheap = isinstance(self.frame, InterpolatedFrame)
        if self._compared is None or is_cheap or self.frame.problem.rows < _MOST_ROWS_TO_COMPARE:
            flat = plain.reshape(len(plain), -1)
            top = np.argsort(-flat[0])[[0, len(flat[0]) // 12, len(flat[0]) // 4]]
            # A node is itself rounded, which moves it by up to half of its last bit.
            places = BALLS.array(grid(lines)[top]) * (1 + arb(2.0**-54))
            precise = self._samples(*self.frame.at(terms, places, BALLS))
            gaps = np.array(
                [[float(gap.abs_upper()) for gap in row] for row in precise - flat[:, top]]
            )
            self._compared = np.nan_to_num(
                gaps.max(axis=1) / abs(flat).max(axis=1), nan=0, posinf=1
            )
        return np.asarray(2 * self._compared + _ROUNDING)

    def _refine(self) -> bool:
        """Improve the boxes with the largest errors. False if none was."""
        errors = np.array([box.errors for box in self.boxes])
        allowed = self.tolerance * np.sum([box.sizes for box in self.boxes], axis=0) + 1e-300
        shares = (errors / allowed)[:, errors.sum(axis=0) > allowed].max(axis=1, initial=0)
        ranked = np.argsort(shares)
        # The boxes with the least errors are left alone, up to half of what is allowed.
        worst = ranked[np.cumsum(shares[ranked]) > 0.5][::-1]
        replaced = {k: better for k in worst if (better := self._improved(self.boxes[k], allowed))}
        self.boxes = [new for k, box in enumerate(self.boxes) for new in replaced.get(k, [box])]
        return bool(replaced)

    def _improved(self, box: Box, allowed: Array) -> list[Box]:
        """Its halves if truncation is its main error, or else itself in Arb; none past budget."""
        if self._nodes_left < 0:
            return []
        by_axis = (box.truncation / allowed[:, None]).max(axis=0)
        if by_axis.max() > 8 * (box.rounding / allowed).max():
            order = self._order(math.log(box.sizes[0] + 1e-300) + 5)
            return [
                self._box(half, max(order, box.order))
                for half in halved(box.corners, int(by_axis.argmax()))
            ]
        if box.in_balls or not self._may_use_balls or self._rows_left_in_arb < 0:
            return []
        self._rows_left_in_arb -= self._cost_in_arb(box)
        return [self._box(box.corners, box.order, BALLS)]

    def totals(self, scales: Sequence[float]) -> list[arb]:
        """The integrals. The dropped cells' mass times a function's scale adds to its error."""
        values, errors = (
            sum(box.values for box in self.boxes),
            sum(box.errors for box in self.boxes),
        )
        errors = errors + self.left_out * np.array([1, *scales])
        return [value.mid() + arb(0, error) for value, error in zip(values, errors, strict=True)]  # type: ignore[arg-type]

    def nodes(self) -> tuple[Array, Array]:
        """Places in u, and the mass that each stands for, in doubles."""
        places, masses = [], []
        for box in self.boxes:
            lines = self.lines(box.corners, rules := self.rules(box.order))
            weights = grid([each.weights for each in rules]) * np.diff(box.corners, axis=0) / 2
            places.append(grid(lines))
            log_weight = self.frame.on_grid([self.log_weight], lines, DOUBLES)[0]
            masses.append(np.exp(log_weight).ravel() * weights.prod(axis=1))
        return np.concatenate(places), np.concatenate(masses)


def _split_at(corners: Array, breaks: Mapping[int, Array]) -> Iterator[Array]:
    spans = []
    for axis, (low, high) in enumerate(corners.T):
        own = breaks.get(axis, np.empty(0))
        spans.append(pairwise([low, *own[(low < own) & (own < high)], high]))
    return (np.array(piece).T for piece in product(*spans))


def _marginal(samples: Array, rules: list[GaussLegendre], kept: int) -> Array:
    """Each function summed over all axes but one."""
    for axis in reversed(range(len(rules))):
        if axis != kept:
            samples = np.moveaxis(samples, axis + 1, -1) @ rules[axis].weights
    return samples


def _truncation(sizes: Array, *, whole: bool) -> Array:
    """What a Legendre series leaves out, from its last coefficients.

    A `whole` integral is exact to twice the degree, and is credited with half of that further fall.
    """
    order = sizes.shape[1]
    last, middle = sizes[:, -2:].sum(axis=1), sizes[:, order // 2 - 1 : order // 2 + 1].sum(axis=1)
    return np.asarray(2 * last * (np.fmin(4 * last / middle, 1) if whole else 1))
