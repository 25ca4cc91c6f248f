"""Parameters that are jointly normal given the rest, integrated by orthogonal elimination.

Their log density is −‖A·(x, 1)‖²/2, with a row of A for each observation and each prior. A is
reduced to a triangle R without being squared, and ∫ is (2π)^(n/2)·exp(−residual²/2)/|det R|.

Vectors whose indexes are nested form levels. Each level is eliminated for all of its groups at once
and passes what is left to the next, so time is linear in the groups. Scalars and crossed vectors
are the top, which is dense. Givens rotations keep a scale near 0 or ∞ harmless.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np
from scipy import sparse, special

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.formulas import (
    EPSILON,
    LOG_TWO_PI,
    Constants,
    Doubles,
    Flags,
    Floats,
    Indices,
    RowSum,
    Values,
    cost_per_row,
    held,
    shared_and_rowwise,
    summed_by_group,
    triangle,
    variable_of,
)
from bayesref.posterior.multilevel.joint import Factor, Parameter
from bayesref.posterior.multilevel.rotation import FEWEST, Rotation, Rows, rotated
from bayesref.posterior.multilevel.structure import Form, Square, squares_of
from bayesref.symbolic.algebra import ONE_TERM, ZERO_TERM, Term, summands

MOST_DENSE: Final = 1_000
"""Elements in the top: coefficients, and the groups of crossed vectors."""
_MOST_CELLS: Final = 10**8


@dataclass(frozen=True)
class Level:
    """Vectors that share an index."""

    variables: list[Term]
    size: int
    first: int
    """The column of the first."""
    codes: Indices

    @property
    def end(self) -> int:
        return self.first + len(self.variables)

    def within(self, other: "Level") -> Indices:
        """For each group, the group of a later level that holds it."""
        parents = np.zeros(self.size, dtype=np.intp)
        parents[self.codes] = other.codes
        return parents


def _levels(parameters: Sequence[Parameter], forms: Sequence[Form]) -> list[Level]:
    """The largest index that each row uses once, and then those that it is nested in."""
    levels: list[Level] = []
    indexes = dict.fromkeys(p.index for p in parameters if p.index and p.size > 1)
    for index in sorted(indexes, key=lambda index: -len(index.labels)):
        if index.codes is not None:
            own = [p.variable for p in parameters if p.index is index]
            level = Level(own, len(index.labels), levels[-1].end if levels else 0, index.codes)
            is_nested = all((low.within(level)[low.codes] == level.codes).all() for low in levels)
            if is_nested and all(_has_one_group_per_row(form, level, levels) for form in forms):
                levels.append(level)
    return levels


def _positions(form: Form, level: Level) -> list[Indices | None]:
    own = [leaf for leaf in form if leaf is not ONE_TERM and variable_of(leaf) in level.variables]
    return [held(leaf) if leaf.op == "element" and leaf.rowwise else None for leaf in own]


def _has_one_group_per_row(form: Form, level: Level, lower: Sequence[Level]) -> bool:
    """Whether each row has one group of the level, which holds the row's lower groups."""
    own = _positions(form, level)
    implied = [low.within(level)[each] for low in lower for each in _positions(form, low)]
    return not own or all(
        x is not None and np.array_equal(x, np.asarray(own[0])) for x in [*own, *implied]
    )


def _minus(a: Floats, b: Floats) -> Floats:
    """a − b, in b's array, with a result within rounding of 0 set to 0.

    Proportional columns must cancel exactly, since a tiny scale would magnify what was left.
    """
    left = np.subtract(a, b, out=b)
    left[abs(left) <= 32 * EPSILON * abs(a)] = 0
    return left


def _orthogonalised(
    rows: Floats, groups: Indices, size: int, count: int
) -> tuple[list[Floats], Floats]:
    """Modified Gram–Schmidt on the first `count` columns, within each group.

    Rows have the axes (column, point, row). It gives `count` rows for each group, and what is left
    of the others, whose first columns are then zero and are dropped.
    """
    each = np.arange(len(groups))
    adder = sparse.csr_array((np.ones(len(each)), (groups, each)), shape=(size, len(each)))

    pivots = []
    for done in range(count):
        norms = np.sqrt(summed_by_group(rows[0] ** 2, adder))
        direction = rows[0] / np.take(np.where(norms > 0, norms, 1), groups, axis=-1)
        shares = summed_by_group(direction * rows[1:], adder)
        rows = _minus(rows[1:], direction * np.take(shares, groups, axis=-1))
        pivots.append(np.concatenate([np.zeros((done, *norms.shape)), norms[None], shares]))
    return pivots, rows


def _compressed(rows: Floats) -> Floats:
    """At most as many rows as columns, with the same sums of squares and products."""
    if rows.shape[2] <= rows.shape[0]:
        return rows
    return triangle(rows.transpose(1, 2, 0)).transpose(2, 0, 1)


class _Feature(NamedTuple):
    """A column of A is a sum of these: what all rows share, times what each has of its own."""

    leaf: Term
    shared: Term
    own: Term


class _SquareRows:
    """The rows of one square. If their own parts are data, they are reduced once for all points."""

    def __init__(self, square: Square, counts: Floats, block: "GaussianBlock") -> None:
        self._block, self._counts = block, counts
        gathered: dict[tuple[Term, Term], Term] = {}
        for leaf, coefficient in square.form.items():
            for part, scale in summands(coefficient):
                shared, own = shared_and_rowwise(part) if part.varies else (ONE_TERM, part)
                gathered[leaf, shared] = gathered.get((leaf, shared), ZERO_TERM) + own * scale
        found = [_Feature(*key, own) for key, own in gathered.items()]
        if any(feature.own.varies for feature in found):
            # They are reduced at every point anyway, so the fewest columns are the cheapest.
            found = [_Feature(leaf, ONE_TERM, own) for leaf, own in square.form.items()]
        self._features = sorted(found, key=lambda feature: block.columns_of(feature.leaf)[0])
        self._columns = np.concatenate([block.columns_of(f.leaf) for f in self._features])
        parts = summands(square.weight)
        self._weight = (ONE_TERM, square.weight)
        if len(parts) == 1:
            shared, own = shared_and_rowwise(parts[0][0])
            self._weight = shared * parts[0][1], own
        elif not square.weight.rowwise:
            self._weight = square.weight, ONE_TERM
        self._scales = [
            (self._weight[0], f.shared) for f in self._features for _ in block.columns_of(f.leaf)
        ]
        self.varies = self._weight[1].varies or any(f.own.varies for f in self._features)
        if len(counts) * len(self._columns) > _MOST_CELLS:
            raise UndecidedError(
                f"{len(counts):,} rows by {len(self._columns):,} coefficients and crossed groups"
                f" are past the limit of {_MOST_CELLS:,} cells"
            )
        self._groups: dict[int, Indices] = {}
        for k, level in enumerate(block.levels):
            if own_groups := _positions(square.form, level):
                self._groups[k] = np.asarray(own_groups[0])
        self.cost = len(counts) * len(self._columns) * (8 + len(self._columns) / 8) * self.varies
        self.formula_cost = len(counts) * cost_per_row([self._weight[1], *(f.own for f in found)])

    def _own_columns(self, feature: _Feature, at: Doubles) -> Floats:
        own, leaf = np.atleast_2d(at.of(feature.own))[None], feature.leaf
        if leaf.op == "dot":
            own = own * self._block.constants(leaf).T[:, None]
        elif leaf.op == "element" and len(columns := self._block.columns_of(leaf)) > 1:
            own = own * (held(leaf) == np.arange(len(columns))[:, None, None])
        return own

    def reduced(self, at: Doubles) -> list[Rows]:
        parts = [self._own_columns(feature, at) for feature in self._features]
        root = np.atleast_2d(np.sqrt(self._counts * abs(at.of(self._weight[1]))))
        shape = max(len(root), *(part.shape[1] for part in parts)), len(self._counts)
        rows = np.concatenate([np.broadcast_to(p, (len(p), *shape)) for p in parts]) * root
        found: list[tuple[int, int, Floats]] = []
        first = 0
        for k, groups in self._groups.items():
            level = self._block.levels[k]
            count = int((self._columns[first:] < level.end).sum())
            pivots, rows = _orthogonalised(rows, groups, level.size, count)
            pieces = [(k, first + j, row[j:]) for j, row in enumerate(pivots)]
            found, first = found + pieces, first + count
        if len(rows):
            found.append((len(self._block.levels), first, _compressed(rows)))
        return [
            Rows(level, self._columns[first:], self._scales[first:], values)
            for level, first, values in found
            if values.any()
        ]


def _widened(rows: Floats, width: int) -> Floats:
    if len(rows) == width:
        return rows
    return np.concatenate([np.zeros((width - len(rows), *rows.shape[1:])), rows])


def _eliminated(
    pieces: Sequence[Floats], count: int, width: int
) -> tuple[list[Floats], list[Floats]]:
    """By Givens rotations: `count` pivot rows, each shorter than the last, and the other rows."""
    pivots: dict[int, Floats] = {}
    left = []
    for row in pieces:
        while (k := width - len(row)) < count and k in pivots:
            pivot = pivots[k]
            norm = np.sqrt(pivot[0] ** 2 + row[0] ** 2)
            is_zero = norm == 0
            cos, sin = (pivot[0] + is_zero) / (norm + is_zero), row[0] / (norm + is_zero)
            pivots[k], row = cos * pivot + sin * row, _minus(cos * row[1:], sin * pivot[1:])
        if k < count:
            pivots[k] = row
        else:
            left.append(row)
    nothing = np.zeros((width, *pieces[0].shape[1:]))
    return [pivots.get(k, nothing[k:]) for k in range(count)], left


class GaussianBlock:
    """The layout of A. Its columns are the levels' vectors, the dense elements from `top` on, and
    last the constant. A level's vector has one column, which each group has its own copy of."""

    def __init__(
        self, parameters: Sequence[Parameter], factors: Sequence[Factor], constants: Constants
    ) -> None:
        self.parameters, self.constants = parameters, constants
        self.variables = {p.variable for p in parameters}
        # Householder's QR keeps a row of huge weight apart if it is the pivot of its own column.
        # So a parameter comes before those in its prior, which are declared earlier or are fewer.
        pivoted = sorted(parameters, key=lambda p: p.size)[::-1]
        order = {p.variable: k for k, p in enumerate(pivoted)}
        ordered = sorted(factors, key=lambda f: order.get(f.prior_of or ONE_TERM, len(order)))
        split = [(f, parts) for f in ordered if (parts := squares_of(f.term, self.variables))]
        forms = [square.form for _, (squares, _) in split for square in squares]
        self.levels = _levels(parameters, forms)
        self._columns = {x: [v.first + k] for v in self.levels for k, x in enumerate(v.variables)}
        self.top = column = len(self._columns)
        dense = [p for p in pivoted if p.variable not in self._columns]
        for p in dense:
            self._columns[p.variable] = list(range(column, column := column + p.size))
        self.width = column + 1
        if column - self.top > MOST_DENSE:
            raise UndecidedError(
                f"{column - self.top:,} coefficients and crossed groups depend on each other, past"
                f" the limit of {MOST_DENSE:,}"
            )
        sizes = [(x, level.size) for level in self.levels for x in level.variables]
        sizes += [(p.variable, p.size) for p in dense]
        starts = np.cumsum([0, *(size for _, size in sizes)])
        self.starts = {x: int(start) for (x, _), start in zip(sizes, starts, strict=False)}
        self.size = int(starts[-1])
        self._rest = [RowSum(rest, f.counts, constants) for f, (_, rest) in split]
        squares = [_SquareRows(each, f.counts, self) for f, (own, _) in split for each in own]
        self._varying = [each for each in squares if each.varies]
        with np.errstate(all="ignore"):
            nowhere = Doubles(constants, {})
            self._fixed = [piece for x in squares if not x.varies for piece in x.reduced(nowhere)]
        self.rotation = self._rotate(dense[0]) if dense and not self.levels else None
        cells = sum(len(v.variables) ** 2 * v.size for v in self.levels) * self.width
        self.cells = cells + self.size * self.width + sum(rows.cost for rows in self._varying) / 8
        top = self.width - self.top
        self.cost = 300 + self.cells * (10 + top / 12)
        self.cost += sum(rows.formula_cost for rows in self._varying)
        self.cost += top * self.rotation.basis.size / 10 if self.rotation else 0

    def _rotate(self, largest: Parameter) -> Rotation | None:
        """Make a level of the first columns, if a change of basis allows it."""
        size = largest.size
        if size < FEWEST or self._varying or not (found := rotated(self._fixed, size)):
            return None
        self.levels = [Level([largest.variable], size, 0, np.arange(size))]
        self._fixed, self.top, self.width = found.rows, 1, self.width - size + 1
        return found

    @cached_property
    def padded_basis(self) -> Floats | None:
        """The rotation's, with a row for every element of the block."""
        basis = self.rotation.basis if self.rotation else None
        return None if basis is None else np.pad(basis, [(0, self.size - len(basis)), (0, 0)])

    def columns_of(self, leaf: Term) -> list[int]:
        if leaf is ONE_TERM:
            return [self.width - 1]
        columns = self._columns[variable_of(leaf)]
        return [columns[leaf.detail]] if leaf.op == "element" and not leaf.rowwise else columns

    def given(
        self, values: Values, allowed: Floats, *, resolved: bool = False
    ) -> list[tuple[Indices, "Gaussian"]]:
        """The block's distribution at each of some points. It is exact, whatever is `allowed`."""
        at, points = Doubles(self.constants, values), len(allowed)
        pieces: list[list[Floats]] = [[] for _ in range(len(self.levels) + 1)]
        for piece in self._fixed + [piece for each in self._varying for piece in each.reduced(at)]:
            pieces[piece.level].append(piece.at(at, points, self.width))
        pivots = []
        for k, level in enumerate(self.levels):
            empty = [np.zeros((self.width - level.first, points, level.size))]
            own, left = _eliminated(
                pieces[k] or empty, len(level.variables), self.width - level.first
            )
            pivots.append(own)
            for rows in left:
                rows = _widened(rows, self.width - level.end)
                for j, above in list(enumerate(self.levels))[k + 1 :]:
                    more, rows = _orthogonalised(
                        rows, level.within(above), above.size, len(above.variables)
                    )
                    pieces[j] += [row[i:] for i, row in enumerate(more)]
                pieces[-1].append(rows)
        width = self.width - self.top
        rows = np.concatenate(
            [_widened(piece, width) for piece in pieces[-1]] or [np.zeros((width, points, 0))],
            axis=2,
        )
        rows = np.pad(rows, [(0, 0), (0, 0), (0, max(width + 1 - rows.shape[2], 0))])
        top = _compressed(rows).transpose(1, 2, 0)
        rest = sum(total(at) for total in self._rest)
        return [(np.arange(points), Gaussian(self, pivots, top, np.ravel(rest)))]


class _Loadings(NamedTuple):
    """Each element is its mean plus multiples of independent standard normals: those of the top,
    and at each level those of the group that it belongs to, which is −1 if there is none."""

    mean: Floats
    top: Floats
    levels: list[tuple[Floats, Indices]]
    rotated: Floats | None = None
    """In place of levels: the sds of the rotated coefficients, given the top."""


class Gaussian:
    """The block's distribution at each of some points."""

    error = 0.0

    def __init__(
        self, block: GaussianBlock, pivots: list[list[Floats]], top: Floats, rest: Floats
    ) -> None:
        self._block, self._pivots, self._top = block, pivots, top
        diagonal = abs(np.diagonal(top, axis1=1, axis2=2))
        log_det = np.log(diagonal[:, :-1]).sum(1)
        log_det += sum(np.log(abs(row[0])).sum(1) for level in pivots for row in level)
        log_det -= block.rotation.log_det if block.rotation else 0
        self.log_integral = rest + (block.size * LOG_TWO_PI - diagonal[:, -1] ** 2) / 2 - log_det

    @property
    def is_singular(self) -> bool:
        """Whether, at every point, neither the priors nor the data determine some direction."""
        top = abs(self._top[:, :-1, :-1])
        is_lost = np.diagonal(top, axis1=1, axis2=2) <= 1e-14 * top.max(1, initial=0)
        zeros = [(row[0] == 0).any(1) for level in self._pivots for row in level]
        return bool(np.any([is_lost.any(1), *zeros], axis=0).all())

    @cached_property
    def _loadings(self) -> _Loadings:
        """The solution x of R·(x, 1) = noise."""
        block, points = self._block, len(self._top)
        top = self._top.copy()
        top[:, -1, -1] = 1
        is_finite = np.isfinite(self.log_integral)[:, None, None]
        inverse = np.linalg.inv(np.where(is_finite, top, np.eye(top.shape[1])))
        # By back substitution, each column as multiples of the noises from its level on, and of 1.
        columns: dict[int, Floats] = {}
        for k, level in reversed(list(enumerate(block.levels))):
            for column in reversed(range(level.first, level.end)):
                row = self._pivots[k][column - level.first]
                found = np.zeros((points, level.size, block.width))
                found[..., column] = 1
                found[..., block.top :] = -row[block.top - column :].transpose(1, 2, 0) @ inverse
                for above in block.levels[k:]:
                    parents = slice(None) if above is level else level.within(above)
                    for later in range(max(above.first, column + 1), above.end):
                        found -= row[later - column][..., None] * columns[later][:, parents]
                columns[column] = found / row[0][..., None]
        dense = np.pad(inverse[:, :-1], [(0, 0), (0, 0), (block.top, 0)])
        whole = np.concatenate([*(columns[k] for k in range(block.top)), dense], axis=1)
        if block.rotation:
            # The level's own noises stay in the new basis.
            size, shared = len(block.rotation.basis), whole[..., 1:].mT
            flat = shared[..., :size].reshape(-1, size) @ block.rotation.basis.T
            shared[..., :size] = flat.reshape(points, -1, size)
            return _Loadings(whole[..., -1], whole[..., 1:-1], [], whole[:, :size, 0])
        levels = []
        for k, level in enumerate(block.levels):
            owners = [low.within(level) for low in block.levels[: k + 1] for _ in low.variables]
            groups = np.concatenate(owners)
            groups = np.pad(groups, (0, block.size - len(groups)), constant_values=-1)
            levels.append((whole[..., level.first : level.end], groups))
        return _Loadings(whole[..., -1], whole[..., block.top : -1], levels)

    def _places(self, leaf: Term) -> Indices:
        start = self._block.starts[variable_of(leaf)]
        return np.asarray(start + (held(leaf) if leaf.op == "element" else np.zeros(1, np.intp)))

    def covariance(
        self, first: Sequence[tuple[Floats, Indices]], second: Sequence[tuple[Floats, Indices]]
    ) -> Floats:
        """Between two linear forms, each as multiples of the elements at some places."""
        loadings = self._loadings

        def combined(form: Sequence[tuple[Floats, Indices]]) -> Floats:
            return np.asarray(sum(c[..., None] * loadings.top[:, places] for c, places in form))

        tops = combined(first)
        found = np.einsum("nij,nij->ni", tops, tops if second is first else combined(second))
        for own, groups in loadings.levels:
            for a, i in first:
                for b, j in second:
                    if (is_shared := (groups[i] == groups[j]) & (groups[i] >= 0)).any():
                        found = found + is_shared * a * b * (own[:, i] * own[:, j]).sum(-1)
        if (basis := self._block.padded_basis) is not None and loadings.rotated is not None:
            for a, i in first:
                for b, j in second:
                    found = found + a * b * (loadings.rotated**2 @ (basis[i] * basis[j]).T)
        return np.asarray(found)

    def multiples(self, form: Form, at: Doubles) -> list[tuple[Floats, Indices]]:
        pairs = [(at.of(c), self._places(leaf)) for leaf, c in form.items() if leaf is not ONE_TERM]
        size = max(len(places) for _, places in pairs)
        return [(c, np.broadcast_to(places, size)) for c, places in pairs]

    def marginal(self, form: Form, at: Doubles) -> "Normal":
        """Of a linear form in the block, with a value for each of its rows."""
        multiples = self.multiples(form, at)
        mean = sum(c * self._loadings.mean[:, places] for c, places in multiples)
        variance = self.covariance(multiples, multiples)
        return Normal(mean + at.of(form.get(ONE_TERM, ZERO_TERM)), np.sqrt(np.maximum(variance, 0)))

    def draw(self, random: np.random.Generator) -> dict[Term, Floats]:
        mean, top, levels, sds = self._loadings
        found = mean + (top @ random.standard_normal((len(top), top.shape[2], 1)))[..., 0]
        for own, groups in levels:
            noise = random.standard_normal((len(top), groups.max() + 1, own.shape[2]))
            found += (own * noise[:, groups]).sum(-1)
        if (basis := self._block.padded_basis) is not None and sds is not None:
            found += (sds * random.standard_normal(sds.shape)) @ basis.T
        starts = self._block.starts
        return {
            p.variable: found[:, starts[p.variable] : starts[p.variable] + p.size]
            for p in self._block.parameters
        }


class Normal(NamedTuple):
    """With the axes (point, element)."""

    mean: Floats
    sd: Floats

    def cdf(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats, Floats | float]:
        """At one x for each chosen element: the probabilities, the densities and the errors."""
        mean, sd = (each[:, chosen] for each in np.broadcast_arrays(self.mean, self.sd))
        z = (x - mean) / sd
        below, density = special.ndtr(z), np.exp(-(z**2 + LOG_TWO_PI) / 2) / sd
        if not sd.all():
            below, density = np.where(sd == 0, x >= mean, below), np.where(sd == 0, 0, density)
        return below, density, 0.0

    @property
    def has_atoms(self) -> Flags:
        return np.asarray(self.sd == 0)

    def nodes(self) -> tuple[Floats, Floats]:
        """The points and weights of a trapezoid rule, along a first axis."""
        z = np.linspace(-12, 12, 97)[:, None, None]
        weights = np.exp(-(z**2) / 2)
        return self.mean + self.sd * z, weights / weights.sum()
