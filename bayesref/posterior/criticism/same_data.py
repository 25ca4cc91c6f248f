"""Whether models observe the same events, without which their evidences cannot be compared.

The order of the rows does not matter, nor the format of the numbers, nor whether the values stand
in one column or in several.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from flint import fmpq

from bayesref.errors import InvalidError, at_key, quoted
from bayesref.files.tables import Table
from bayesref.posterior import distributions
from bayesref.posterior.criticism.lines import is_discrete, lines_of
from bayesref.posterior.model import Model
from bayesref.posterior.rounding import ColumnFormat, Match, is_whole_in_full
from bayesref.posterior.rows import as_table, cell_value, column_format
from bayesref.posterior.tobit import TobitModel
from bayesref.symbolic.algebra import Array

Cell = tuple[str, ColumnFormat]


def _cells(table: Table, name: str) -> list[Cell]:
    form = column_format(table, name)
    return [(text, form) for text in form.texts]


def _are_equal(first: Cell, second: Cell) -> bool:
    """Whether they are one number, or one is the other rounded, or both are one decimal rounded."""
    if first[0] == second[0] or cell_value(first[0]) == cell_value(second[0]):
        return True
    for (text, form), (other, its_form) in ((first, second), (second, first)):
        numbers = [cell_value(other), its_form.briefest(other) or cell_value(other)]
        if not is_whole_in_full(other) and form.match(text, numbers) is Match.YES:
            return True
    return False


def _sorted(cells: Sequence[Cell]) -> tuple[Array, Array]:
    """The order that sorts the cells, and whether each is then above the one before."""
    values: dict[str, fmpq] = {text: cell_value(text) for text in {text for text, _ in cells}}
    keys = [values[text] for text, _ in cells]
    order = sorted(range(len(cells)), key=keys.__getitem__)
    return np.array(order), np.array([True, *(keys[a] < keys[b] for a, b in pairwise(order))])


def _ranks(first: Sequence[Cell], second: Sequence[Cell]) -> tuple[Array, Array] | None:
    """For each row of both, a number that equal values share. None if they hold other values."""
    if len(first) != len(second):
        return None
    texts, others = ([text for text, _ in cells] for cells in (first, second))
    if texts == others:
        return (np.unique(np.array(texts, dtype=object), return_inverse=True)[1],) * 2
    (order, rises), (other_order, other_rises) = _sorted(first), _sorted(second)
    pairs = {(first[a], second[b]) for a, b in zip(order, other_order, strict=True)}
    if not all(_are_equal(*pair) for pair in pairs):
        return None
    ranks = np.cumsum(rises & other_rises)
    return ranks[np.argsort(order)], ranks[np.argsort(other_order)]


def _same_rows(columns: Sequence[tuple[Array, Array]]) -> bool:
    """Whether two tables, given column by column, differ only in the order of their rows."""
    first, second = (np.array(table) for table in zip(*columns, strict=True))
    return np.array_equal(first[:, np.lexsort(first)], second[:, np.lexsort(second)])


@dataclass
class _Study:
    """What a model observes. Names are in lower case, since a table's are read in any."""

    model: Model
    table: Table
    responses: dict[str, list[str]]
    """Each with the columns that its distribution uses."""
    is_named: bool = True

    @cached_property
    def cells(self) -> dict[str, list[Cell]]:
        return {name.casefold(): _cells(self.table, name) for name in self.responses}

    @cached_property
    def events(self) -> dict[str, Array]:
        """For each row, a code for a density, a mass at its value, or a mass on either side."""
        dists = list(map(distributions.read, self.model.likelihood.values()))
        if not any(isinstance(dist, distributions.Censored) for dist in dists):
            return {
                name: np.full(len(cells), int(is_discrete(dist)))
                for (name, cells), dist in zip(self.cells.items(), dists, strict=True)
            }
        lines = zip(self.cells, lines_of(self.model), strict=True)
        return {name: line.is_mass + 2 * line.sides for name, line in lines}

    def predictors(self, response: str) -> dict[str, str]:
        used = next(each for name, each in self.responses.items() if name.casefold() == response)
        return {name.casefold(): name for name in used}


def _study(model: Model) -> _Study:
    if isinstance(model, TobitModel):
        if model.source is None:
            return _Study(model, model.data, {name: [] for name in model.likelihood}, False)
        table, response, predictors = model.source
        return _Study(model, table, {response: predictors})
    if not model.likelihood:
        raise InvalidError("it has no [likelihood], so there are no data to judge it by")
    lines = [] if model.is_small else lines_of(model)
    if any(line.first_row > 1 or not model.data.has(line.name) for line in lines):
        if len({len(line.observed) for line in lines}) > 1:
            raise InvalidError("its lines have different lags, so their rows cannot be compared")
        observed = {line.name: line.observed for line in lines}
        return _Study(model, as_table(observed), {name: [] for name in observed})
    responses = {
        name: [x for x in distributions.names(text) if x not in model.names and model.data.has(x)]
        for name, text in model.likelihood.items()
    }
    return _Study(model, model.data, responses)


def require_same_data(models: Mapping[str, Model]) -> None:
    first: tuple[str, _Study] | None = None
    for label, model in models.items():
        with at_key(label):
            study = _study(model)
            if first:
                _compare(study, *first)
            first = first or (label, study)


def _compare(study: _Study, label: str, other: _Study) -> None:
    shared = [name for name in study.cells if name in other.cells]
    for name in shared:
        ranks = _require_same_events(study, [name], other, [name], label)
        _require_same_pairing(study, other, name, ranks, label)
    rest, other_rest = ([name for name in s.cells if name not in shared] for s in (study, other))
    if not (rest or other_rest):
        return
    ranks = _require_same_events(study, rest, other, other_rest, label)
    if not (study.is_named and other.is_named) or np.array_equal(*ranks):
        return
    # Two columns of flags often hold the same values, and only their order tells them apart.
    is_at_hand = any(map(other.table.has, rest)) or any(map(study.table.has, other_rest))
    if is_at_hand or len(rest) == len(other_rest):
        raise InvalidError(
            f"it observes {quoted(', '.join(rest))}, and {label} observes"
            f" {quoted(', '.join(other_rest))}, whose rows differ; models can be compared only on"
            " the same data, so if these are the same in another order, give them one name"
        )


def _require_same_events(
    study: _Study, names: list[str], other: _Study, other_names: list[str], label: str
) -> tuple[Array, Array]:
    sides = (study, names), (other, other_names)
    ranks = _ranks(*([cell for name in own for cell in s.cells[name]] for s, own in sides))
    if ranks is None:
        raise InvalidError(
            f"it observes other values than {label}; models can be compared only on"
            " the same data, so do not transform, round, drop or pool rows in one of them"
        )
    masses, other_masses = (np.concatenate([s.events[name] for name in own]) for s, own in sides)
    if not _same_rows([ranks, (masses, other_masses)]):
        raise InvalidError(
            f"it and {label} differ in which observations are discrete or censored,"
            " or on which side; a probability cannot be compared with a density, or with another"
            " event's"
        )
    return ranks


def _require_same_pairing(
    study: _Study, other: _Study, response: str, ranks: tuple[Array, Array], label: str
) -> None:
    """A predictor may be rescaled in one model, but not set beside other rows of the response."""
    used, others = study.predictors(response), other.predictors(response)
    for key in used.keys() & others.keys() if study.table is not other.table else ():
        beside = _ranks(_cells(study.table, used[key]), _cells(other.table, others[key]))
        if beside and not _same_rows([ranks, beside]):
            raise InvalidError(
                f"its values of {quoted(response)} stand beside other values of {quoted(used[key])}"
                f" than in {label}; models can be compared only on the same data"
            )
