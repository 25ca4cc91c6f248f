"""A regression's coefficients in a basis in which they are independent, at every point of the grid.

The data give the coefficients one matrix of rows and their prior gives another, each times a scale
that varies. One singular value decomposition makes both diagonal. The new coefficients are then
eliminated as the groups of a level are, in time that is linear in their number and not cubic.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from scipy import linalg

from bayesref.posterior.multilevel.formulas import Doubles, Floats, Indices, triangle
from bayesref.symbolic.algebra import Term

FEWEST: Final = 12
"""Fewer coefficients gain nothing."""
_WORST_CONDITION: Final = 1e6

Scale = tuple[Term, Term]
"""A weight and a multiple, which stand for √weight·multiple."""


class Rows(NamedTuple):
    """Rows of a normal block's matrix. Several lines of `values` may add to one column."""

    level: int
    """The first of whose variables they hold. They have a row for each of its groups."""
    columns: Indices
    scales: Sequence[Scale]
    values: Floats
    """With the axes (line, point, row). Each line has a column and a scale."""

    def at(self, at: Doubles, points: int, width: int) -> Floats:
        """With the axes (column, point, row). Leading columns that are zero are left out."""
        known = {key: np.sqrt(abs(at.of(key[0]))) * at.of(key[1]) for key in set(self.scales)}
        start = self.columns.min()
        rows = np.zeros((width - start, points, self.values.shape[2]))
        for column, scale, values in zip(self.columns, self.scales, self.values, strict=True):
            rows[column - start] += known[scale] * values
        return rows


class Rotation(NamedTuple):
    basis: Floats
    """The coefficients are this matrix times the new ones."""
    log_det: float
    rows: list[Rows]
    """The new coefficients are level 0 and column 0, and the other columns follow."""


def _stacked(pieces: Sequence[Rows], size: int) -> tuple[Floats, list[tuple[int, Scale]]]:
    """A triangle of the coefficients' columns and then the others, and what those others are."""
    keys = [list(zip(piece.columns.tolist(), piece.scales, strict=True)) for piece in pieces]
    others = list(dict.fromkeys(key for own in keys for key in own if key[0] >= size))
    parts = [np.zeros((size + len(others), piece.values.shape[2])) for piece in pieces]
    for part, piece, own in zip(parts, pieces, keys, strict=True):
        places = [key[0] if key[0] < size else size + others.index(key) for key in own]
        np.add.at(part, places, piece.values[:, 0])
    found = triangle(np.hstack(parts).T)
    return np.pad(found, [(0, found.shape[1] - len(found)), (0, 0)]), others


def _independence(matrix: Floats) -> float:
    """Of a triangle: the least sine between a column and those before it."""
    norms = np.linalg.norm(matrix, axis=0)
    return float((abs(np.diagonal(matrix)) / np.where(norms > 0, norms, 1)).min())


def rotated(pieces: Sequence[Rows], size: int) -> Rotation | None:
    """Of the first `size` columns of fixed rows, if they have at most two scales and keep their
    digits in the new basis."""
    by_scale: dict[Scale, list[Rows]] = {}
    rows = []
    for piece in pieces:
        own = {scale for k, scale in zip(piece.columns, piece.scales, strict=True) if k < size}
        if len(own) > 1:
            return None
        if own:
            by_scale.setdefault(own.pop(), []).append(piece)
        else:
            rows.append(piece._replace(level=1, columns=piece.columns - size + 1))
    if not 1 <= len(by_scale) <= 2:
        return None
    stacks = [(scale, *_stacked(own, size)) for scale, own in by_scale.items()]
    stacks.sort(key=lambda stack: -_independence(stack[1][:size, :size]))
    first, *second = (stack[1][:size, :size] for stack in stacks)
    if not _independence(first) > 1 / _WORST_CONDITION:
        return None
    basis, turns = linalg.solve_triangular(first, np.eye(size)), [(np.ones(size), np.eye(size))]
    if second:
        norms = np.linalg.norm(whitened := second[0] @ basis, axis=0)
        # The decomposition is accurate only beside the largest column.
        if not norms.max() < _WORST_CONDITION * norms[norms > 0].min(initial=np.inf):
            return None
        left, values, right = np.linalg.svd(whitened)
        values[values < 1e-15 * values[0]] = 0
        basis, turns = basis @ right.T, [(np.ones(size), right), (values, left.T)]
    for (scale, matrix, others), (diagonal, turn) in zip(stacks, turns, strict=True):
        columns = np.array([0, *(column - size + 1 for column, _ in others)])
        scales = [scale, *(each for _, each in others)]
        lines = np.column_stack([diagonal, turn @ matrix[:size, size:]])
        rows.append(Rows(0, columns, scales, lines.T[:, None]))
        if matrix[size:].any():
            rows.append(Rows(1, columns[1:], scales[1:], matrix[size:, size:].T[:, None]))
    return Rotation(basis, -float(np.log(abs(np.diagonal(first))).sum()), rows)
