"""Data as exact columns, with repeated rows counted once and unlike rows kept apart."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Final, TypeVar

import numpy as np
from flint import fmpq

from bayesref.errors import InvalidError, quoted
from bayesref.files.tables import Table, is_missing
from bayesref.numerics.exact import ONE, ZERO, Infinity, exact
from bayesref.numerics.formulas.terms import Array, Term, column

MAX_GROUPS: Final = 500
_TRUTH_VALUES: Final = {"true": ONE, "false": ZERO}

_Result = TypeVar("_Result")


def as_table(data: Any) -> Table:
    """A table from a mapping of lists or a data frame, in which a double is exactly that double."""
    if isinstance(data, Table):
        return data
    if not hasattr(data, "items"):
        raise InvalidError(f"data must map column names to lists, and {quoted(data)} does not")

    def spelt_out(values: Any) -> Any:
        listed = values.tolist() if hasattr(values, "tolist") else values
        if not isinstance(listed, list | tuple | range):
            return listed
        return [Decimal(value) if isinstance(value, float) else value for value in listed]

    return Table.from_columns({name: spelt_out(values) for name, values in data.items()})


def cell_value(text: str) -> fmpq:
    try:
        value = exact(text)
    except InvalidError:
        if text.lower() in _TRUTH_VALUES:
            return _TRUTH_VALUES[text.lower()]
        if is_missing(text):
            raise InvalidError("the value is missing; fill or remove the row") from None
        raise
    if isinstance(value, Infinity):
        raise InvalidError("the value is infinite; data must be finite")
    return value


class Disagreement(Exception):
    """Some rows of a group answer a question one way, and the rest another."""

    def __init__(self, answers: Array) -> None:
        self.answers = answers


def agreed(answers: Any) -> bool:
    """The answer that all rows give. If they differ, `Rows.each_group` splits them."""
    if np.all(answers) or not np.any(answers):
        return bool(np.all(answers))
    raise Disagreement(answers)


class BadRows(InvalidError):
    """A mistake in the data, which `Rows.each_group` traces to the first row that has it."""

    def __init__(self, problem: str, rows: Any = True) -> None:
        super().__init__(problem)
        self.first = int(np.argmax(rows))


class Rows:
    """The distinct rows of some columns of a table."""

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        self._table = table
        self._texts = [table.texts(name) for name in names]
        tally = Counter(zip(*self._texts, strict=True))
        self._distinct = list(tally)
        self._counts = np.fromiter(tally.values(), dtype=np.int64, count=len(tally))
        self._columns = {name: self._exact(name, k) for k, name in enumerate(names)}

    def _where(self, distinct: int) -> str:
        rows = enumerate(zip(*self._texts, strict=True))
        return self._table.where(next(k for k, row in rows if row == self._distinct[distinct]))

    def _exact(self, name: str, k: int) -> Array:
        values = np.empty(len(self._distinct), dtype=object)
        for place, row in enumerate(self._distinct):
            try:
                values[place] = cell_value(row[k])
            except InvalidError as error:
                raise InvalidError(f"{self._where(place)}: {quoted(name)}: {error}") from None
        return values

    def each_group(self, build: Callable[[Mapping[str, Term], Array], _Result]) -> list[_Result]:
        """`build(columns, counts)` on groups of rows that agree on every question that it asks."""
        waiting = [np.arange(len(self._counts))] if len(self._counts) else []
        results: list[_Result] = []
        while waiting:
            if len(waiting) + len(results) > MAX_GROUPS:
                raise InvalidError(f"the rows fall into more than {MAX_GROUPS} kinds")
            chosen = waiting.pop()
            values = {name: whole[chosen] for name, whole in self._columns.items()}
            try:
                # Zeros are set apart so that 0·log 0 never has to be computed.
                for each in values.values():
                    agreed(~each.astype(bool))
                columns = {name: column(each) for name, each in values.items()}
                results.append(build(columns, self._counts[chosen]))
            except Disagreement as split:
                waiting += [chosen[split.answers], chosen[~split.answers]]
            except BadRows as error:
                raise InvalidError(f"{self._where(chosen[error.first])}: {error}") from None
        return results
