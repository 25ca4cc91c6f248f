"""Linear algebra on exact numbers and on balls, against NumPy."""

import numpy as np
import pytest
from flint import arb, fmpq

from bayesref.numerics import matrices
from bayesref.numerics.working import session

FACTOR = np.array([[2, 0, 0], [-1, 3, 0], [5, 7, 4]])
MATRIX = FACTOR @ FACTOR.T


def rows(array, number=fmpq):
    return [[number(int(entry)) for entry in row] for row in array]


def doubles(value):
    return np.array(value, dtype=float)


@pytest.mark.parametrize("number", [fmpq, arb])
def test_each_operation_is_numpys(number):
    matrix, other, vector = rows(MATRIX, number), rows(FACTOR, number), [3, -2, 5]
    with session(60):
        for found, truth in [
            (matrices.quadratic_form(matrix, vector), vector @ MATRIX @ vector),
            (matrices.trace_of_product(matrix, other), np.trace(MATRIX @ FACTOR)),
            (matrices.times_transpose(rows(FACTOR + np.triu(MATRIX, 1), number)), MATRIX),
            (matrices.symmetrised(other), (FACTOR + FACTOR.T) / 2),
            (matrices.scaled(other, 3), 3 * FACTOR),
            (matrices.diagonal(other), np.diag(FACTOR)),
            (matrices.inverse(matrix), np.linalg.inv(MATRIX)),
        ]:
            assert doubles(found) == pytest.approx(truth, rel=1e-13)


def test_elimination_on_balls_holds_the_exact_inverse():
    hilbert = [[fmpq(1, i + j + 1) for j in range(4)] for i in range(4)]
    exact = matrices.inverse(hilbert)
    assert exact[3][3] == 2800
    with session(30):
        found = matrices.inverse([[*map(arb, row)] for row in hilbert])
    assert all(found[i][j].contains(arb(exact[i][j])) for i in range(4) for j in range(4))


def test_positive_definite_means_that_every_eigenvalue_is_positive():
    generator, verdicts = np.random.default_rng(1), []
    for _ in range(400):
        half = np.tril(generator.integers(-1, 3, (3, 3)))
        matrix = half + half.T
        verdicts.append(matrices.is_positive_definite(rows(matrix)))
        assert verdicts[-1] == (np.linalg.eigvalsh(matrix)[0] > 1e-9), matrix
    assert 10 < sum(verdicts) < 390
    assert not matrices.is_positive_definite(rows([[0, 1], [1, 0]]))
    assert matrices.is_positive_definite(rows([[1, 0], [0, 1]]))
