"""A polynomial that stands in, near the mode, for sums over many rows of data.

Such a sum is nearly quadratic over the posterior's width, so a few hundred values in Arb fix it to
more digits than doubles hold. The nodes are Leja's for a normal weight, in a triangle. Newton's
form then grows a degree at a time, and its last two degrees estimate the error at any point.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Final

import numpy as np
from flint import arb, arb_mat

from bayesref.symbolic.algebra import Array
from bayesref.symbolic.fields import BALLS, DOUBLES, Field, elementwise

_LEAST_DEGREE, _MOST_DEGREE = 6, 26
_DEGREE_IN_ARB: Final = 3
"""Higher terms are so small that doubles add no error worth counting."""
_BULK, _REACH = 4.5, 9.0
"""In sds: where it is made to hold, and how far it may be used."""
_EPSILON: Final = 2.0**-52

Sums = Callable[[Array, Field], Array]
"""From offsets from the mode, a row each, to the sums by points."""


@cache
def _leja_points() -> Array:
    line, points = np.arange(-700, 701) / 64, [0.0]
    while len(points) <= _MOST_DEGREE:
        sizes = abs(np.subtract.outer(line, points)).prod(axis=1) * np.exp(-(line**2) / 3)
        points.append(line[sizes.argmax()])
    return np.array(points)


def _newton_basis(z: Array, degree: int) -> Array:
    """Π(z − node) over the first k nodes, for each k up to `degree`, along a new first axis."""
    found = [np.ones_like(z)]
    for node in _leja_points()[:degree].tolist():
        found.append(found[-1] * (z - node))
    return np.array(found)


def _shells(size: int, radii: Array) -> Array:
    """Points in many directions, at each distance."""
    directions = np.random.default_rng(0).normal(size=(20 * size**2 - 14, size))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return np.multiply.outer(radii, directions).reshape(-1, size)


class Interpolant:
    """`basis` has columns of one sd. The error at z sds may be `tolerance`·exp(z²/2)."""

    def __init__(self, sums: Sums, basis: Array, tolerance: float, most_nodes: float) -> None:
        self._sums, self._tolerance, size = sums, tolerance, len(basis)
        self._whitening = np.linalg.inv(basis)
        inverse = np.array(arb_mat(self._whitening.tolist()).inv().tolist(), dtype=object)
        self._differences: dict[tuple[tuple[int, ...], tuple[int, ...]], Array] = {}
        self.is_sound, bulk = False, _shells(size, np.linspace(0.5, _BULK, 5))
        for degree in range(_LEAST_DEGREE, _MOST_DEGREE + 1, 2):
            orders = [k for k in product(range(degree + 1), repeat=size) if sum(k) <= degree]
            if len(orders) > most_nodes:
                return
            fresh = [k for k in orders if (k, k) not in self._differences]
            values = sums(BALLS.array(_leja_points()[fresh]) @ inverse.T, BALLS)
            self._differences |= {(k, k): each for k, each in zip(fresh, values.T, strict=True)}
            self._set(np.array(orders), [self._difference((0,) * size, k) for k in orders])
            if self._in_doubles(bulk)[2].all():
                self.is_sound = self._agrees(_shells(size, np.linspace(_BULK, _REACH, 7)), basis)
                return

    def _difference(self, first: tuple[int, ...], last: tuple[int, ...]) -> Array:
        """The divided difference over the nodes from `first` to `last` on each axis."""
        if (first, last) not in self._differences:
            axis = next(k for k in range(len(first)) if first[k] < last[k])
            later = (*first[:axis], first[axis] + 1, *first[axis + 1 :])
            earlier = (*last[:axis], last[axis] - 1, *last[axis + 1 :])
            gap = float(_leja_points()[last[axis]] - _leja_points()[first[axis]])
            change = self._difference(later, last) - self._difference(first, earlier)
            self._differences[first, last] = change / gap
        return self._differences[first, last]

    def _set(self, orders: Array, coefficients: list[Array]) -> None:
        balls, degrees = np.array(coefficients).T, orders.sum(axis=1)
        self._degree, is_low = int(degrees.max()), degrees <= _DEGREE_IN_ARB
        self._low_orders, self._low = orders[is_low], balls[:, is_low]
        doubles = DOUBLES.array(balls)
        errors = 4 * abs(doubles) * (degrees >= self._degree - 1)
        errors += 8 * _EPSILON * abs(doubles) * ~is_low
        # The whole, its high part and that part's error, each as an array over the orders.
        shape = (3, len(balls), *(self._degree + 1,) * orders.shape[1])
        self._tables = np.zeros(shape)
        self._tables[:, :, *orders.T] = doubles, doubles * ~is_low, errors

    def _polynomial(self, table: Array, bases: Array) -> Array:
        found = table @ bases[:, :, -1]
        for axis in reversed(range(bases.shape[2] - 1)):
            found = np.einsum("...kp,kp->...p", found, bases[:, :, axis])
        return np.asarray(found)

    def _in_doubles(self, z: Array, part: int = 0) -> tuple[Array, Array, Array]:
        """The whole or the high part, its errors, and for each point whether they are small."""
        squares = (z**2).sum(axis=1)
        bases = _newton_basis(z.clip(-_REACH, _REACH), self._degree)
        errors = self._polynomial(self._tables[2], abs(bases))
        allowed = self._tolerance * np.exp(np.minimum(squares / 2, 25))
        holds = (errors <= allowed).all(axis=0) & (squares <= _REACH**2)
        return self._polynomial(self._tables[part], bases), errors, holds

    def _agrees(self, z: Array, basis: Array) -> bool:
        """A row of high leverage may bend the sum where no node lies."""
        values, errors, holds = self._in_doubles(z)
        exact = self._sums(z[holds] @ basis.T, DOUBLES)
        return bool((abs(values[:, holds] - exact) <= errors[:, holds] + 1e-13 * abs(exact)).all())

    def holds_at(self, offsets: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._in_doubles(offsets @ self._whitening.T)[2]

    def __call__(self, offsets: Array, field: Field) -> Array:
        """The sums by points. Where the polynomial does not hold, the rows are summed."""
        z = offsets @ field.array(self._whitening.T)
        with np.errstate(all="ignore"):
            values, errors, holds = self._in_doubles(DOUBLES.array(z), int(field is BALLS))
        if field is BALLS:
            bases = _newton_basis(z, _DEGREE_IN_ARB)
            terms = np.prod([bases[own, :, k] for k, own in enumerate(self._low_orders.T)], axis=0)
            values = self._low @ terms + elementwise(arb, 2)(values * holds, errors * holds)
        if not holds.all():
            values[:, ~holds] = self._sums(offsets[~holds], field)
        return values
