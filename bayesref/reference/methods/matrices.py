"""Linear algebra in Fractions, on lists of rows."""

from fractions import Fraction
from typing import Final, TypeAlias

Vector: TypeAlias = list[Fraction]
Matrix: TypeAlias = list[Vector]

ROUNDING: Final = Fraction(1, 2**20)
"""By how much a sum of 1, a diagonal of 1 or a symmetry may be missed."""


def transposed(matrix: Matrix) -> Matrix:
    return [list(column) for column in zip(*matrix, strict=True)]


def product(left: Matrix, right: Matrix) -> Matrix:
    columns = transposed(right)
    return [
        [sum(map(Fraction.__mul__, row, column), Fraction()) for column in columns] for row in left
    ]


def times(factor: Fraction, matrix: Matrix) -> Matrix:
    return [[factor * entry for entry in row] for row in matrix]


def symmetric_part(matrix: Matrix) -> Matrix:
    return [
        [(entry + matrix[j][i]) / 2 for j, entry in enumerate(row)] for i, row in enumerate(matrix)
    ]


def trace(matrix: Matrix) -> Fraction:
    return sum((row[i] for i, row in enumerate(matrix)), Fraction())


def _complement(matrix: Matrix) -> Matrix:
    """The Schur complement of the first entry."""
    (corner, *top), *rest = matrix
    return [[x - first * y / corner for x, y in zip(row, top, strict=True)] for first, *row in rest]


def determinant(matrix: Matrix) -> Fraction:
    """Of a positive-definite matrix."""
    return matrix[0][0] * determinant(_complement(matrix)) if matrix else Fraction(1)


def inverse(matrix: Matrix) -> Matrix:
    """Of a symmetric, positive-definite matrix, by blocks."""
    if not matrix:
        return []
    corner, inner = matrix[0][0], inverse(_complement(matrix))
    slopes = [x / corner for x in matrix[0][1:]]
    edge = [-sum(map(Fraction.__mul__, row, slopes), Fraction()) for row in inner]
    first = 1 / corner - sum(map(Fraction.__mul__, edge, slopes))
    return [[first, *edge], *([x, *row] for x, row in zip(edge, inner, strict=True))]


def is_positive_definite(matrix: Matrix) -> bool:
    """Whether it is positive definite, and symmetric to within rounding."""
    for i, row in enumerate(matrix):
        if any(
            (x - matrix[j][i]) ** 2 > ROUNDING**2 * row[i] * matrix[j][j] for j, x in enumerate(row)
        ):
            return False
    rest = symmetric_part(matrix)
    while rest and rest[0][0] > 0:
        rest = _complement(rest)
    return not rest
