"""A positive-definite matrix that may be given by its inverse, as a covariance is by a precision.

The entries of an exact inverse are d times as long as the matrix's own. So a density solves a
system and does not invert, and a gradient uses the rules of matrix calculus, with A⁻¹ in rationals:

    ∂ det A = det A·A⁻¹,   ∂ vᵀA⁻¹v = −(A⁻¹v)(A⁻¹v)ᵀ,   ∂ tr(A⁻¹B) = −A⁻¹BA⁻¹.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from flint import fmpq_mat

from bayesref.numerics.autodiff import Traced, value_of, with_partials
from bayesref.numerics.matrices import (
    Entry,
    Matrix,
    Vector,
    dot,
    inverse,
    quadratic_form,
    symmetrised,
    trace_of_product,
)


def _values(matrix: Matrix) -> fmpq_mat:
    return fmpq_mat([[value_of(entry) for entry in row] for row in matrix])


def _is_traced(matrix: Matrix) -> bool:
    return type(matrix[0][0]) is Traced


def _paired(matrix: Matrix, slopes: fmpq_mat) -> Iterator[tuple[Entry, Entry]]:
    return zip(chain(*matrix), slopes.entries(), strict=True)


class PositiveDefinite:
    """The symmetric part M of a matrix of exact or traced numbers, or M⁻¹ if `inverted`."""

    def __init__(self, matrix: Matrix, *, inverted: bool = False) -> None:
        self._matrix, self._is_inverted = symmetrised(matrix), inverted
        self.dimension = len(matrix)

    def inverse(self) -> "PositiveDefinite":
        return PositiveDefinite(self._matrix, inverted=not self._is_inverted)

    @cached_property
    def rows(self) -> Matrix:
        return inverse(self._matrix) if self._is_inverted else self._matrix

    def determinant(self) -> Entry:
        found = (values := _values(self._matrix)).det()
        if _is_traced(self._matrix):
            found = with_partials(found, _paired(self._matrix, values.inv() * found))
        return 1 / found if self._is_inverted else found

    def quadratic_form(self, vector: Vector) -> Entry:
        """vᵀMv."""
        if not self._is_inverted:
            return quadratic_form(self._matrix, vector)
        column = _values([vector]).transpose()
        solved = _values(self._matrix).solve(column)
        found = dot(column.entries(), solved.entries())
        if not _is_traced(self._matrix):
            return found
        by_matrix = _paired(self._matrix, -solved * solved.transpose())
        return with_partials(found, chain(by_matrix, _paired([vector], 2 * solved)))

    def trace_times(self, other: "PositiveDefinite") -> Entry:
        """tr(M·other)."""
        if other._is_inverted and not self._is_inverted:
            return other.trace_times(self)
        rows = other.rows
        if not self._is_inverted:
            return trace_of_product(self._matrix, rows)
        solved = (values := _values(self._matrix)).solve(_values(rows))
        found = sum(solved[i, i] for i in range(self.dimension))
        if not _is_traced(self._matrix):
            return found
        inverted = values.inv()
        return with_partials(
            found, chain(_paired(self._matrix, -solved * inverted), _paired(rows, inverted))
        )
