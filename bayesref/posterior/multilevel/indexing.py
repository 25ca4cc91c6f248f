"""The rows that a line of a model runs over, and what each of its names means in them.

A likelihood runs over the rows of the data, and the line of a vector over its elements. `LineRows`
rewrites the line so that every name in it is a column of those rows, or stands for a formula.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Final, TypeVar

import numpy as np
from flint import fmpq

from bayesref.errors import InvalidError, quoted, suggestion
from bayesref.files.tables import Table, is_missing
from bayesref.posterior.distributions import Distribution
from bayesref.posterior.limits import Observations
from bayesref.posterior.multilevel.formulas import Floats, Indices, dot, element, indicator
from bayesref.posterior.multilevel.functions import ModelScope
from bayesref.posterior.multilevel.joint import Index
from bayesref.posterior.rounding import SURE_DIGITS, Match
from bayesref.posterior.rows import InMemory, Rows, cell_value, column_format
from bayesref.posterior.scope import fixed_doubles, fixed_values, shown
from bayesref.posterior.written import subscripted
from bayesref.symbolic import algebra, expressions
from bayesref.symbolic.algebra import Array, Term, column
from bayesref.symbolic.expressions import Call, Chain, Name, Number, Tree

MAX_ELEMENTS: Final = 200_000
_MOST_NAMES: Final = 5_000
"""In one line, once its derived quantities are written out."""
_KIND: Final = "\0kind"
"""A hidden column, which is equal in rows that use the same elements of every vector."""
_COMPARISONS: Final = {*expressions.INEQUALITIES, "==", "!="}
_AS_PROGRAMS_WRITE: Final = re.compile(r"-?(0|[1-9]\d*)(\.0*)?|-?\d(\.\d+)?e[+-]\d+", re.IGNORECASE)
_Result = TypeVar("_Result")
Covered = tuple[Indices, Indices]
"""See `Factor.rows`."""


def _label(text: str) -> str:
    """A number has one label however it is written: 3, 3.0 and 3e0 are all 3."""
    value = cell_value(text)
    return str(value) if value.q == 1 else repr(int(value.p) / int(value.q))


def _check_one_group(label: str, first: str, second: str, where: str) -> None:
    """1 beside 1.0 or 1e+00 is a matter of format, but 1.1 and 1.10, or 01 and 1, may be codes."""
    forms = {label if _AS_PROGRAMS_WRITE.fullmatch(x) else x.lower() for x in (first, second)}
    if len(forms) > 1:
        raise InvalidError(
            f"{where}: the labels {quoted(first)} and {quoted(second)} are the same number; write"
            " them alike if they are one group, and otherwise put a letter before every label"
        )


def _check_composition(labels: Iterable[str], where: str) -> None:
    """Distinct labels must not be one text, as é is whether its accent is a character or not."""
    firsts: dict[str, str] = {}
    for label in labels:
        if (first := firsts.setdefault(unicodedata.normalize("NFC", label), label)) != label:
            raise InvalidError(
                f"{where}: the labels {first!a} and {label!a} are both {quoted(first)}, and differ"
                " only in Unicode composition; normalise every label, as to NFC"
            )


@dataclass(frozen=True)
class Vector:
    """`value` is a parameter's variable with its map, a derived tree, or each element's formula."""

    index: Index
    value: tuple[Term, Callable[[Term], Term]] | Tree | list[Term]


@dataclass
class Names:
    """All that a model has declared so far."""

    data: Table
    lists: dict[str, list[str]] = field(default_factory=dict)
    scalars: dict[str, Term] = field(default_factory=dict)
    vectors: dict[str, Vector] = field(default_factory=dict)
    constants: dict[str, Tree] = field(default_factory=dict)
    """Derived scalars with no parameter. Written out, they are seen as limits of the data."""
    _indexes: dict[str, Index] = field(default_factory=dict)
    _codes: dict[str, Indices] = field(default_factory=dict)
    _spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each column that is an index, one cell of each label."""

    def add_list(self, name: str, given: object) -> None:
        """Names of columns, or globs."""
        patterns = [given] if isinstance(given, str) else given
        if not (isinstance(patterns, list | tuple) and all(isinstance(p, str) for p in patterns)):
            raise InvalidError('a list of columns is expected, such as ["age", "income"] or "x*"')
        if name in self.data.columns:
            raise InvalidError(f"{quoted(name)} is already a column; give the list another name")
        found = []
        for pattern in patterns:
            is_glob = not self.data.has(pattern)
            fitting = [c for c in self.data.columns if is_glob and fnmatchcase(c, pattern)]
            found += fitting or [self.data.find(pattern)]
        if not found or len(set(found)) < len(found):
            raise InvalidError("the list must hold at least one column, and none twice")
        self.lists[name] = found

    def is_index(self, name: str) -> bool:
        return name in self.lists or (bool(name) and self.data.has(name))

    def index(self, name: str) -> Index:
        name = name if name in self.lists else self.data.find(name)
        if name not in self._indexes:
            is_list = name in self.lists
            found = Index(name, tuple(self.lists[name])) if is_list else self._of_labels(name)
            self._indexes[name] = found
        return self._indexes[name]

    def _of_labels(self, name: str) -> Index:
        index, label_of = self._distinct(name)
        where = f"{self.data.source}, column {quoted(name)}"
        _check_composition(index.labels, where)
        spellings = self._spellings[name] = {}
        for text, label in label_of.items():
            if (first := spellings.setdefault(label, text)) != text:
                _check_one_group(label, first, text, where)
        return index

    def places(self, given: Index, index: Index) -> Indices:
        """The position in `index` of each label of another column."""
        own, found = self._spellings[index.name], []
        label_of = {text: label for label, text in own.items()}
        position = {label: k for k, label in enumerate(index.labels)}
        where = f"columns {quoted(index.name)} and {quoted(given.name)}"
        for label in given.labels:
            text = self._spellings.get(given.name, {}).get(label, label)
            if (same := label_of.get(text, label)) not in own:
                _check_composition([*own, label], where)
                raise InvalidError(
                    f"{quoted(given.name)} has the label {quoted(label)}, which"
                    f" {quoted(index.name)} lacks"
                )
            _check_one_group(same, own[same], text, where)
            found.append(position[same])
        return np.array(found)

    def codes(self, name: str) -> Indices:
        """For each row, the rank of its value in a column, however that is written."""
        if name not in self._codes:
            codes = self._distinct(name)[0].codes
            assert codes is not None
            self._codes[name] = codes
        return self._codes[name]

    def _distinct(self, name: str) -> tuple[Index, dict[str, str]]:
        """A column's distinct values, and which of them each cell is."""
        texts = self.data.texts(name)
        distinct = list(dict.fromkeys(texts))
        if not 0 < len(distinct) <= MAX_ELEMENTS:
            raise InvalidError(f"{quoted(name)} must have from 1 to {MAX_ELEMENTS:,} labels")
        for text in filter(is_missing, distinct):
            place = self.data.where(texts.index(text))
            raise InvalidError(f"{place}: {quoted(name)} is missing; fill or remove the row")
        try:
            label_of = {text: _label(text) for text in distinct}
            labels = sorted(set(label_of.values()), key=cell_value)
        except (InvalidError, OverflowError):
            label_of, labels = {text: text for text in distinct}, sorted(distinct)
        position = {label: k for k, label in enumerate(labels)}
        codes = np.array([position[label_of[text]] for text in texts])
        return Index(name, tuple(labels), codes), label_of


@dataclass(frozen=True)
class _Place:
    """For each of a line's rows: its row of the data, and its position in an index."""

    rows: Indices | None
    index: Index | None = None
    positions: Indices | None = None

    @classmethod
    def within(cls, index: Index, positions: Indices) -> "_Place":
        if index.codes is None:
            return cls(None, index, positions)
        return cls(np.unique(index.codes, return_index=True)[1][positions], index, positions)


@dataclass(frozen=True, eq=False, repr=False)
class _View(InMemory):
    """Cells gathered from a table, which names the rows in messages."""

    cells: Mapping[str, list[str]] = field(default_factory=dict)
    place: Callable[[int], str] = str

    def texts(self, name: str) -> list[str]:
        return self.cells[name]

    def find(self, name: str) -> str:
        return name

    def where(self, row: int) -> str:
        return self.place(row)


class _UnsplitRows(Rows):
    """Zeros are not set apart, which would give 2ᵏ kinds of row for k columns of indicators."""

    def terms(self, chosen: Array) -> dict[str, Term]:
        return {name: column(values[chosen]) for name, values in self.values.items()}


class _Observations(Observations, _UnsplitRows):
    scope_of = ModelScope


class LineRows:
    """One line's rows: the elements of an index, some rows of the data, or one for a scalar."""

    def __init__(self, names: Names, over: Index | Indices | None = None) -> None:
        self._names, self._is_scalar = names, over is None
        if isinstance(over, Index):
            self._place = _Place.within(over, np.arange(len(over.labels)))
            self.size = len(over.labels)
        else:
            self._place, self.size = _Place(over), 1 if over is None else len(over)
        self._cells: dict[str, tuple[str, Indices]] = {}
        self._readings: dict[str, dict[str, str]] = {}
        """For some of those columns, the numbers that cells stand for."""
        self._slots: dict[str, Callable[[Indices], Term]] = {}
        """Hidden names that stand for parameters. Each gives its formula for some of the rows."""
        self._keys: dict[object, str] = {}
        self._distinctions: list[Indices] = []
        """Rows that differ in any of these must not be merged, even if their cells agree."""
        self._count = 0

    def rewritten(self, tree: Tree, place: _Place | None = None) -> Tree:
        """The tree with each name replaced by a column or a slot, which a scope then supplies."""
        place = place or self._place
        if isinstance(tree, Name):
            return self._name(tree.name, place)
        if isinstance(tree, Call) and tree.name in ("lag", "dot"):
            expressions.check_call(tree)
            first, second = tree.arguments
            return (self._lag if tree.name == "lag" else self._dot)(first, second, place)
        new = [self.rewritten(branch, place) for branch in expressions.branches(tree)]
        if isinstance(tree, Chain) and tree.rest[0][0] in _COMPARISONS:
            new = self._compared(*new)
        return expressions.with_branches(tree, new)

    def _compared(self, left: Tree, right: Tree) -> list[Tree]:
        """No float equals 0.1, so a comparison takes the numbers that the cells stand for."""
        for step in (1, -1):
            side, limit = [left, right][::step]
            is_column = isinstance(side, Name) and side.name in self._cells
            if is_column and {*self._cells, *self._slots}.isdisjoint(expressions.names(limit)):
                assert isinstance(side, Name)
                [value] = fixed_values(ModelScope({}).term(limit))
                found: list[Tree] = [self._at_limit(side.name, value), Number(value)]
                return found[::step]
        used = dict.fromkeys([*expressions.names(left), *expressions.names(right)])
        brief: dict[str, Tree] = {key: self._briefest(key) for key in used if key in self._cells}
        return [expressions.replaced(side, brief) for side in (left, right)]

    def _at_limit(self, key: str, limit: fmpq) -> Name:
        (name, rows), data = self._cells[key], self._names.data
        form, readings = column_format(data, name), {}
        cells = _floats(data, name)
        with np.errstate(all="ignore"):
            is_near = abs(cells - fixed_doubles(algebra.as_term(limit))) <= form.reach(cells)
        for row in rows[is_near[rows]].tolist():
            if (text := form.texts[row]) in readings:
                continue
            match = Match.NO if cell_value(text) == limit else form.match(text, [limit])
            if match is Match.DOUBTFUL:
                raise InvalidError(
                    f"{data.where(row)}: {quoted(name)} is"
                    f" {shown(form.briefest(text) or cell_value(text))}, which may be the limit"
                    f" {shown(limit)} rounded, or a value beside it; write it to {SURE_DIGITS}"
                    " digits, or write the limit as the data have it"
                )
            readings[text] = str(limit) if match is Match.YES else text
        return self._read_as(key, limit, readings)

    def _briefest(self, key: str) -> Name:
        form = column_format(self._names.data, self._cells[key][0])
        return self._read_as(key, None, {x: str(form.briefest(x) or x) for x in set(form.texts)})

    def _read_as(self, key: str, limit: fmpq | None, readings: dict[str, str]) -> Name:
        if all(text == reading for text, reading in readings.items()):
            return Name(key)
        other = self._alias((key, limit), self._cells[key][0])
        self._cells[other], self._readings[other] = self._cells[key], readings
        return Name(other)

    def _alias(self, key: object, name: str) -> str:
        """Another name for a column, which looks the same in messages."""
        return self._keys.setdefault(key, name + "\u200b" * (1 + len(self._keys)))

    def _slot(self, key: object, formula: Callable[[Indices], Term]) -> Name:
        name = self._keys.setdefault(key, f"\0{len(self._keys)}")
        self._slots.setdefault(name, formula)
        return Name(name)

    def _name(self, name: str, place: _Place) -> Tree:
        names, (vector, subscript) = self._names, subscripted(name)
        self._count += 1
        if self._count > _MOST_NAMES:
            raise InvalidError(f"written out, the line has more than {_MOST_NAMES:,} names")
        if name in names.scalars:
            if name in names.data.columns and place.rows is not None:
                raise InvalidError(f"{quoted(name)} is a parameter and a column; rename one")
            if name in names.constants:
                return self.rewritten(names.constants[name], place)
            return self._slot(name, lambda _: names.scalars[name])
        if name in names.vectors and name not in names.data.columns:
            whole = f"{name}[{names.vectors[name].index.name}]"
            raise InvalidError(f"{quoted(name)} is a vector; write {whole}, or one of its elements")
        if names.data.has(name):
            return self._column(name, place)
        if vector in names.vectors:
            return self._element(vector, subscript, place)
        if name == "pi":
            return Name(name)
        known = [*names.scalars, *names.vectors, *filter(str.isprintable, names.data.columns)]
        hint = suggestion(vector or name, known) or "; give it a line under [priors], above its use"
        raise InvalidError(f"{quoted(name)} is neither a parameter nor a column{hint}")

    def _rows_for(self, name: str, place: _Place) -> Indices:
        """The rows at which to read a column, which must not vary within an element."""
        if place.rows is None:
            raise InvalidError(
                f"{quoted(name)} is a column, and this line has no rows; a line such as"
                ' "a[group]" may use the columns that are constant within each group'
            )
        if place.index is not None and (groups := place.index.codes) is not None:
            codes = self._names.codes(name)
            firsts = np.unique(groups, return_index=True)[1]
            for row in np.flatnonzero(codes != codes[firsts][groups])[:1]:
                raise InvalidError(
                    f"{self._names.data.where(row)}: {quoted(name)} differs from its value in an"
                    f" earlier row with the same {quoted(place.index.name)}"
                )
        return place.rows

    def _column(self, name: str, place: _Place, lag: int = 0) -> Name:
        own, rows = self._names.data.find(name), self._rows_for(name, place) - lag
        is_plain = place is self._place and not lag
        key = own if is_plain else self._alias((own, rows.tobytes()), own)
        self._cells[key] = own, rows
        return Name(key)

    def _lag(self, source: Tree, steps: Tree, place: _Place) -> Tree:
        if not isinstance(source, Name) or place.index is not None:
            raise InvalidError("lag takes a column, in a line of the likelihood")
        return self._column(source.name, place, _steps(steps))

    def _positions(self, index: Index, subscript: str, place: _Place) -> Indices | int:
        names = self._names
        if names.is_index(subscript) and not (self._is_scalar and subscript in index.labels):
            given = names.index(subscript)
            if given is place.index and place.positions is not None:
                positions = place.positions
            elif given.codes is not None:
                positions = given.codes[self._rows_for(subscript, place)]
            elif subscript not in index.labels:
                raise InvalidError(f"{quoted(subscript)} is a list of columns; use it in dot(X, b)")
            if given is index:
                return positions
            if index.codes is not None:
                return np.asarray(names.places(given, index)[positions])
        if subscript not in index.labels:
            _check_composition([*index.labels, subscript], f"{quoted(index.name)} and this line")
            hint = suggestion(subscript, [index.name, *index.labels[:1000]])
            raise InvalidError(f"{quoted(subscript)} is not a label of {quoted(index.name)}{hint}")
        return index.labels.index(subscript)

    def _element(self, name: str, subscript: str, place: _Place) -> Tree:
        index, value = self._names.vectors[name].index, self._names.vectors[name].value
        positions = self._positions(index, subscript, place)
        if isinstance(value, Number | Name | Chain | Call):
            spread = np.broadcast_to(positions, self.size)
            if isinstance(positions, int) or self._is_scalar:
                one = LineRows(self._names)
                one._count = self._count
                term = one.formula(one.rewritten(value, _Place.within(index, spread[:1])))
                self._count = one._count
                return self._slot((name, int(spread[0])), lambda _: term)
            return self.rewritten(value, _Place.within(index, spread))
        if isinstance(positions, int) or self._is_scalar:
            k = int(np.ravel(positions)[0])
            term = value[k] if isinstance(value, list) else value[1](element(value[0], k))
            return self._slot((name, k), lambda _: term)
        self._distinctions.append(positions)
        return self._slot((name, positions.tobytes()), partial(_gathered, value, positions))

    def own_elements(self, variable: Term) -> Name:
        """The variable of the line's own vector."""
        self._distinctions.append(np.arange(self.size))
        return self._slot(variable, partial(element, variable))

    def _dot(self, columns: Tree, vector: Tree, place: _Place) -> Tree:
        names = self._names
        listed = columns.name if isinstance(columns, Name) else ""
        name = (subscripted(vector.name)[0] or vector.name) if isinstance(vector, Name) else ""
        if (
            name not in names.vectors
            or names.vectors[name].index.name != listed
            or listed not in names.lists
        ):
            raise InvalidError('dot(X, b) takes a list X from [columns], and a vector "b[X]"')
        value = names.vectors[name].value
        if not (isinstance(value, tuple) and value[1](value[0]) is value[0]):
            terms = [
                ("+", Chain(self._column(c, place), (("*", self._element(name, c, _Place(None))),)))
                for c in names.lists[listed]
            ]
            return Chain(Number(fmpq(0)), tuple(terms))
        parts = [_floats(names.data, c)[self._rows_for(c, place)] for c in names.lists[listed]]
        matrix, variable = np.column_stack(parts), value[0]
        self._distinctions.append(np.arange(self.size))
        return self._slot((name, listed, id(place)), lambda rows: dot(matrix[rows], variable))

    def _where(self, row: int) -> str:
        if self._place.index is not None:
            return f"{self._place.index.name} = {quoted(self._place.index.labels[row])}"
        rows = self._place.rows
        return "its value" if rows is None else self._names.data.where(int(rows[row]))

    def _table(self) -> Table:
        """Rows that agree in every column, the kind included, are counted once."""
        data, kinds = self._names.data, np.zeros(self.size, dtype=np.intp)
        for positions in self._distinctions:
            pairs = kinds * (int(positions.max()) + 1) + positions
            _, firsts, inverse = np.unique(pairs, return_index=True, return_inverse=True)
            kinds = firsts[inverse]
        cells = {_KIND: list(map(str, kinds.tolist()))}
        for key, (name, rows) in self._cells.items():
            texts = data.texts(name)
            cells[key] = [texts[row] for row in rows.tolist()]
            if readings := self._readings.get(key):
                cells[key] = [readings.get(text, text) for text in cells[key]]
        held = data.float_types if isinstance(data, InMemory) else {}
        types = {key: held[name] for key, (name, _) in self._cells.items() if name in held}
        return _View(
            data.source, tuple(cells), [], [], float_types=types, cells=cells, place=self._where
        )

    def _scope(self, columns: Mapping[str, Term], kinds: Array) -> ModelScope:
        rows = np.array([int(kind) for kind in kinds], dtype=np.intp)
        return ModelScope({**columns, **{name: at(rows) for name, at in self._slots.items()}})

    def each_kind(
        self,
        build: Callable[[ModelScope, Floats, Covered], _Result],
        observed: tuple[Tree, Distribution] | None = None,
    ) -> list[_Result]:
        """`build(scope, counts, rows)` for each set of rows that share a formula.

        All rows are tried together, and are split wherever `build` finds that they disagree.
        """
        table, keys = self._table(), [*self._cells, _KIND]
        if observed and isinstance(response := observed[0], Name) and response.name in self._cells:
            ordered = list(dict.fromkeys([response.name, *keys]))
            rows: Rows = _Observations(table, ordered, observed[1], dict.fromkeys(self._slots, ()))
        else:
            rows = _UnsplitRows(table, keys)
        numbers = rows.numbers()

        def built(columns: Mapping[str, Term], chosen: Array) -> _Result:
            own = np.flatnonzero(np.isin(numbers, chosen))
            covered = own, np.searchsorted(chosen, numbers[own])
            scope = self._scope(columns, rows.values[_KIND][chosen])
            return build(scope, rows.counts[chosen].astype(float), covered)

        return rows.each_group(built)

    def scope(self) -> ModelScope:
        """Of all the rows at once, and in order."""
        self._distinctions.append(np.arange(self.size))
        rows = _UnsplitRows(self._table(), [*self._cells, _KIND])
        return self._scope(rows.terms(np.arange(self.size)), rows.values[_KIND])

    def formula(self, rewritten: Tree) -> Term:
        return self.scope().term(rewritten)


def _gathered(
    value: tuple[Term, Callable[[Term], Term]] | list[Term], positions: Indices, rows: Indices
) -> Term:
    if isinstance(value, tuple):
        return value[1](element(value[0], positions[rows]))
    flags = (indicator(positions[rows] == k) for k in range(len(value)))
    return algebra.linear((flag * term, 1) for flag, term in zip(flags, value, strict=True))


def _floats(data: Table, name: str) -> Floats:
    try:
        values = data.floats(name)
    except InvalidError:
        values = np.full(1, np.nan)
    if np.isfinite(values).all():
        return values
    # Fractions and truth values are data too, and `Rows` names any other cell.
    rows = Rows(data, [name])
    values = fixed_doubles(column(rows.values[name]))
    values = np.broadcast_to(values, len(rows.counts))[rows.numbers()]
    for row in np.flatnonzero(np.isinf(values))[:1].tolist():
        raise InvalidError(
            f"{data.where(row)}: {quoted(name)} is too large for a double; rescale the column"
        )
    return values


def _steps(tree: Tree) -> int:
    value = tree.value if isinstance(tree, Number) else None
    if not (isinstance(value, fmpq) and value.q == 1 and 0 < value < 2**31):
        raise InvalidError("the k of lag(column, k) must be a whole number, 1 or more")
    return int(value)


def greatest_lag(tree: Tree) -> int:
    if isinstance(tree, Call) and tree.name == "lag":
        expressions.check_call(tree)
        return _steps(tree.arguments[1])
    return max(map(greatest_lag, expressions.branches(tree)), default=0)
