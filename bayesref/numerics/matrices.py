"""Linear algebra on lists of rows.

Only `is_positive_definite` branches on an entry's value, so the rest runs on any `Entry`.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mat

Entry: TypeAlias = Any
"""An exact number, a ball, a traced number or a formula: anything with + − × ÷."""
Vector: TypeAlias = Sequence[Entry]
Matrix: TypeAlias = Sequence[Vector]


def dot(left: Vector, right: Vector) -> Entry:
    return sum(a * b for a, b in zip(left, right, strict=True))


def quadratic_form(matrix: Matrix, vector: Vector) -> Entry:
    """vᵀMv."""
    return dot(vector, [dot(row, vector) for row in matrix])


def trace_of_product(left: Matrix, right: Matrix) -> Entry:
    """tr(AB), where one of the two is symmetric."""
    return sum(map(dot, left, right))


def times_transpose(factor: Matrix) -> list[list[Entry]]:
    """LLᵀ, from the lower triangle of L."""
    size = range(len(factor))
    return [
        [sum(factor[i][k] * factor[j][k] for k in range(min(i, j) + 1)) for j in size] for i in size
    ]


def symmetrised(matrix: Matrix) -> list[list[Entry]]:
    """(M + Mᵀ)/2."""
    pairs = zip(matrix, zip(*matrix, strict=True), strict=True)
    return [[(a + b) / 2 for a, b in zip(row, column, strict=True)] for row, column in pairs]


def scaled(matrix: Matrix, factor: Entry) -> list[list[Entry]]:
    return [[entry * factor for entry in row] for row in matrix]


def diagonal(matrix: Matrix) -> list[Entry]:
    return [row[i] for i, row in enumerate(matrix)]


def _is_exact(matrix: Matrix) -> bool:
    return all(type(entry) is fmpq for row in matrix for entry in row)


def _eliminated(matrix: Matrix) -> tuple[list[Entry], list[list[Entry]]]:
    """The pivots and the inverse, by Gauss–Jordan. Positive definiteness needs no row exchange."""
    rows, pivots = [list(row) for row in matrix], []
    for k in range(len(rows)):
        pivots.append(pivot := rows[k][k])
        rows[k] = [(1 if j == k else entry) / pivot for j, entry in enumerate(rows[k])]
        for i, row in enumerate(rows):
            if i != k:
                kept = [0 if j == k else entry for j, entry in enumerate(row)]
                rows[i] = [a - row[k] * b for a, b in zip(kept, rows[k], strict=True)]
    return pivots, rows


def inverse(matrix: Matrix) -> list[list[Entry]]:
    """The inverse of a positive-definite matrix."""
    return fmpq_mat(matrix).inv().tolist() if _is_exact(matrix) else _eliminated(matrix)[1]


def is_positive_definite(matrix: Matrix) -> bool:
    """Whether a symmetric, exact matrix has only positive leading minors (Sylvester's criterion).

    Fraction-free elimination leaves those on its diagonal, and exchanges rows only at a zero one.
    """
    exchanges, _, _, upper = fmpq_mat(matrix).numer_denom()[0].fflu()
    return all(exchanges[i, i] == 1 and upper[i, i] > 0 for i in range(len(matrix)))
