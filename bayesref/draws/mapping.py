"""Finding each parameter among the columns or computing it from them, and finding the weights."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesref.draws.marginal import Floats, Integers
from bayesref.draws.parameter import Sample
from bayesref.draws.rounding import decimal_step, rounding_radius, written_radius
from bayesref.draws.weights import EQUAL, Weights
from bayesref.errors import InvalidError, quoted
from bayesref.files.chains import Chains, name_key
from bayesref.symbolic import expressions
from bayesref.symbolic.expressions import Name, Tree

Definitions = str | Iterable[str] | Mapping[str, Any]

# R's posterior package writes the first.
_LOG_WEIGHT_COLUMNS = (".log_weight", "log_weight")
# Names that could belong either to weights or to a parameter.
_LIKE_WEIGHTS = re.compile(r"\.?(log[._]?)?(importance[._])?(weights?|wts?)|log[._]?w")
# At most this many ungraded columns are searched for signs of hidden dependence.
_MOST_OTHERS = 8
_NO_WEIGHTS = "none"


def by_name(definitions: Definitions | None, example: str) -> dict[str, Any]:
    """Each name with what it is defined as. `example` shows the form, should one be malformed."""
    if definitions is None or isinstance(definitions, Mapping):
        return {str(name): value for name, value in (definitions or {}).items()}
    several = isinstance(definitions, Iterable) and not isinstance(definitions, str)
    found = {}
    for text in definitions if several else [definitions]:
        name, sign, value = map(str.strip, str(text).partition("="))
        if not (name and sign and value) or name.count("(") != name.count(")"):
            raise InvalidError(f"{quoted(text)} should begin with a name, as in {example}")
        if name in found:
            raise InvalidError(f"{quoted(name)} is defined twice")
        found[name] = value
    return found


@dataclass(frozen=True)
class Weighting:
    """A column of weights: the rows whose weight is above 0, and their chains' lengths."""

    column: str
    logarithms: bool
    rows: Integers
    lengths: Integers
    weights: Weights

    @property
    def note(self) -> str:
        """The report's note on these weights."""
        size = len(self.rows) / self.weights.inflation
        return (
            f"the draws are weighted by {self.column}, which leaves them worth {size:,.0f}"
            f" (Pareto k = {self.weights.pareto_k:.2f})"
        )


class Columns:
    """The draws of the wanted parameters. Names in a map's expression are the file's columns."""

    def __init__(self, chains: Chains, maps: Mapping[str, str], wanted: Sequence[str]) -> None:
        self.chains = chains
        self._trees: dict[str, Tree] = {name: Name(name) for name in wanted}
        by_key = {name_key(name): name for name in wanted}
        for given, text in maps.items():
            name = given if given in self._trees else by_key.get(name_key(given))
            if name is None:
                raise InvalidError(
                    f"the map of {quoted(given)} is of no use, since the parameters graded are"
                    f" {quoted(', '.join(wanted), 160)}; write PARAMETER=EXPRESSION of the columns"
                )
            self._trees[name] = Name(text) if text in chains.names else self._parsed(name, text)
        used = {
            self._find(n, name) for name, t in self._trees.items() for n in expressions.names(t)
        }
        owners: dict[str, str] = {}
        for name in (name for name in wanted if self._trees[name] == Name(name)):
            if (other := owners.setdefault(chains.find(name), name)) != name:
                raise InvalidError(
                    f"{quoted(other)} and {quoted(name)} are both the column"
                    f" {quoted(chains.find(name))} of {chains.source}; give one of them a map"
                )
        self.unused = tuple(name for name in chains.names if name not in used)

    def weighting(self, weights: str | None, log_weights: str | None) -> Weighting | None:
        """The weights in the column that the user named, or else in a column of log weights."""
        if any(name and name.casefold() == _NO_WEIGHTS for name in (weights, log_weights)):
            return None
        if weights is not None:
            return self._weighting(self.chains.find(weights), logarithms=False)
        if log_weights is not None:
            return self._weighting(self.chains.find(log_weights), logarithms=True)
        found = [name for name in self.unused if name.casefold() in _LOG_WEIGHT_COLUMNS]
        if len(found) > 1:
            raise InvalidError(
                f"{self.chains.source} has both {found[0]} and {found[1]}; say which holds the"
                " weights, with --log-weights"
            )
        return self._weighting(found[0], logarithms=True) if found else None

    def possible_weighting(self) -> Weighting | None:
        """The weights in an ungraded column with a name like `weight`, if it could hold any."""
        for name in self.unused:
            if _LIKE_WEIGHTS.fullmatch(name.casefold()):
                with suppress(InvalidError):
                    return self._weighting(name, logarithms="log" in name.casefold())
        return None

    def others(self) -> Iterator[Sample]:
        """A few of the ungraded columns, without weights."""
        for name in self.unused[:: 1 + len(self.unused) // _MOST_OTHERS]:
            yield from self._unweighted(name)

    def rstan_log_density(self) -> Sample | None:
        """lp__, if it is the only trace of a sampler, as in what RStan's `extract` returns."""
        is_bare = self.chains.bookkeeping == ("lp__",) and len(self.chains.lengths) == 1
        return next(self._unweighted("lp__"), None) if is_bare else None

    def _unweighted(self, column: str) -> Iterator[Sample]:
        """The column's sample, or nothing unless it holds finite numbers that vary."""
        with suppress(InvalidError):
            values = self.chains.read(column)
            if np.isfinite(values).all() and values.min() < values.max():
                yield Sample(values, written_radius(values), np.array(self.chains.lengths))

    def _weighting(self, column: str, *, logarithms: bool) -> Weighting:
        given, lengths = self.chains.read(column), self.chains.lengths
        wrong = ~(given < np.inf) | (given < (-np.inf if logarithms else 0))
        if wrong.any():
            value, kind = given[wrong][0], "log weight" if logarithms else "weight"
            advice = "; if these are logarithms, use --log-weights" if value < 0 else ""
            raise InvalidError(
                f"{quoted(column)} is {value} at draw {wrong.argmax() + 1:,} of"
                f" {self.chains.source}, which is no {kind}{advice}"
            )
        with np.errstate(invalid="ignore", over="ignore"):
            sizes = np.exp(given - given.max()) if logarithms else given / given.max()
        # A draw of no weight takes no part, and so may lie anywhere.
        if not len(rows := np.flatnonzero(sizes > 1e-150)):
            raise InvalidError(f"every weight in {quoted(column)} is 0")
        rounding = (
            _rounding_of_log_weights(given[rows], sizes[rows])
            if logarithms
            else _rounding_of_weights(given)
        )
        kept = np.diff(np.searchsorted(rows, np.cumsum(lengths)), prepend=0)
        return Weighting(
            column, logarithms, rows, kept[kept > 0], Weights.of(sizes[rows], rounding)
        )

    def sample(self, name: str, weighting: Weighting | None, *, counts: bool) -> Sample:
        """A parameter's draws, with the rounding of its columns carried through its map."""
        tree, chains = self._trees[name], self.chains
        rows = weighting.rows if weighting else slice(None)
        columns = {each: chains.read(chains.find(each))[rows] for each in expressions.names(tree)}
        lengths = weighting.lengths if weighting else np.array(chains.lengths)
        weights = weighting.weights if weighting else EQUAL
        samples = {
            each: Sample(values, written_radius(values, counts=counts), lengths, weights)
            for each, values in columns.items()
        }
        return mapped(tree, samples, counts=counts)

    @staticmethod
    def _parsed(name: str, text: str) -> Tree:
        try:
            tree = expressions.parse(text)
            used = expressions.names(tree)
            if not used:
                raise InvalidError(f"{quoted(text)} uses no column")
            expressions.on_arrays(tree, dict.fromkeys(used, np.ones(1)))
        except InvalidError as error:
            raise InvalidError(f"the map of {quoted(name)}: {error}") from None
        return tree

    def _find(self, column: str, parameter: str) -> str:
        try:
            return self.chains.find(column)
        except InvalidError as error:
            if column != parameter:
                raise InvalidError(f"the map of {quoted(parameter)}: {error}") from None
            if "did you mean" in str(error):
                raise
            raise InvalidError(f"{error}; if it has another name there, give a map") from None


def _rounding_of_weights(weights: Floats) -> float:
    """The share of the weight that rounding may have moved. Whole weights are counts, and exact."""
    step = decimal_step(weights)
    return float(step / 2 * np.sum(weights < 1.5 * step) / weights.sum()) if 0 < step < 1 else 0.0


def _rounding_of_log_weights(logs: Floats, weights: Floats) -> float:
    """The same share for log weights, which are rounded coarsely if they hold a large constant."""
    radius = written_radius(logs, counts=bool(np.ptp(logs) == 0))
    return float(np.average(np.expm1(radius.clip(max=2)), weights=weights)) / 2


def mapped(tree: Tree, samples: Mapping[str, Sample], *, counts: bool) -> Sample:
    """An expression of some samples, with their rounding carried through it."""
    if isinstance(tree, Name):
        return samples[tree.name]
    columns = {name: sample.values for name, sample in samples.items()}
    values = np.asarray(expressions.on_arrays(tree, columns), dtype=float)
    radius = rounding_radius(values, counts=counts)
    for name, sample in samples.items():
        moved = (sample.values + side * sample.radius for side in (1, -1))
        ends = (expressions.on_arrays(tree, columns | {name: each}) for each in moved)
        radius += np.fmax(*(_distance(end, values) for end in ends))
    return replace(next(iter(samples.values())), values=values, radius=radius)


def _distance(moved: Floats, values: Floats) -> Floats:
    """0 where either is not finite, as when a step crosses the edge of a function's domain."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.nan_to_num(np.abs(moved - values), nan=0.0, posinf=0.0)
