"""Draws in whatever form a Python user has them. `docs/draws-files.md` lists the forms."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesref.draws.axes import FEWEST_STEPS, interleaved_chains, steps_run_down
from bayesref.errors import InvalidError, at_key, quoted
from bayesref.files.chains import (
    DIVERGING,
    MAX_DRAWS,
    STAN_DIVERGENT,
    Chains,
    Column,
    element_name,
    joined,
    name_key,
    real_numbers,
)
from bayesref.files.draws import read_draws
from bayesref.files.labelled import has_draws, labelled_chains, posterior_chains
from bayesref.files.numpy_arrays import is_numpy, read_arrays
from bayesref.files.opening import opening
from bayesref.files.plain_draws import arranged, is_bookkeeping
from bayesref.files.table_scan import MAX_COLUMNS

_SOURCE = "the arrays"
_BLACKJAX_DIVERGENT = "is_divergent"
# At most this many columns are examined to find the axis along which draws are autocorrelated.
_COLUMNS_SEEN = 4
_MOST_ELEMENTS_A_DRAW = 10
_NAME = re.compile(r"[^\W\d][\w.]*(?:\[[^\]]*\])?")


def as_chains(draws: Any, names: Sequence[str], expressions: Iterable[str] = ()) -> Chains:
    """Files, a data frame, arrays, ArviZ's data, or a list of those with a chain in each.

    `names` are the parameters to be graded, and `expressions` those that compute any of them from
    columns. Both tell which arrays are vectors, and a bare array takes `names` for its own.
    """
    wanted = [*names, *(name for text in expressions for name in _NAME.findall(text))]
    return _chains(draws, names, wanted)


def _chains(draws: Any, names: Sequence[str], wanted: Sequence[str]) -> Chains:
    chains = _as_given(draws, names, wanted)
    for column in (STAN_DIVERGENT, DIVERGING, _BLACKJAX_DIVERGENT):
        if column in (*chains.names, *chains.bookkeeping) and column not in wanted:
            with suppress(InvalidError):  # Such as flags that are words, or of another length.
                return chains.with_divergences(column)
    return chains


def _as_given(draws: Any, names: Sequence[str], wanted: Sequence[str]) -> Chains:
    if isinstance(draws, Chains):
        return draws
    if hasattr(draws, "get_extra_fields"):  # NumPyro's MCMC.
        fields = draws.get_extra_fields(group_by_chain=True)
        flags = {DIVERGING: fields[DIVERGING]} if DIVERGING in fields else {}
        draws = draws.get_samples(group_by_chain=True) | flags
    elif hasattr(draws, "get_chain"):  # emcee's sampler or backend.
        draws = draws.get_chain().swapaxes(0, 1)
    elif isinstance(draws, tuple) and hasattr(draws, "position"):  # BlackJAX's states.
        draws = draws.position
    if isinstance(draws, str | PathLike):
        draws = [draws]
    if isinstance(draws, list | tuple) and draws:
        if all(isinstance(each, str | PathLike) for each in draws):
            return _from_files(list(map(Path, draws)), names, wanted)
        if all(isinstance(each, Mapping) or hasattr(each, "columns") for each in draws):
            return joined([_chains(each, names, wanted) for each in draws])
    if hasattr(draws, "to_frame") and len(names) == 1:
        draws = draws.to_frame(names[0])  # A series, whose index may hold the chain.
    if hasattr(draws, "columns"):
        return _deinterleaved(_from_frame(draws), wanted)
    posterior = getattr(draws, "posterior", draws)
    if hasattr(posterior, "data_vars"):
        return posterior_chains(posterior, getattr(draws, "sample_stats", None), "the data set")
    if has_draws(draws):
        return _from_labelled_array(draws, names, wanted)
    if isinstance(draws, np.ndarray) and draws.dtype.names:  # A structured array.
        draws = {name: draws[name] for name in draws.dtype.names}
    if not isinstance(draws, Mapping):
        return _from_bare_array(draws, names)
    if draws and all(map(has_draws, draws.values())):
        return labelled_chains(draws, _SOURCE)
    return _from_arrays(draws, wanted)


def _from_files(paths: Sequence[Path], names: Sequence[str], wanted: Sequence[str]) -> Chains:
    """NumPy's files do not say what their axes are, so they are read as arrays in memory are."""
    starts = {path: opening(path) for path in paths}
    if not any(map(is_numpy, starts.values())):
        return _deinterleaved(read_draws(paths), wanted)

    def chains_in(path: Path) -> Chains:
        if not is_numpy(starts[path]):
            return _chains(path, names, wanted)
        arrays = read_arrays(path, starts[path])
        with at_key(str(path)):
            return replace(_chains(arrays, names, wanted), source=str(path))

    return joined([chains_in(path) for path in paths])


def _from_frame(frame: Any) -> Chains:
    if any(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.reset_index(level=[n for n in frame.index.names if n and n not in frame])
    columns = {str(name): name for name in frame.columns}
    if len(columns) < len(frame.columns):
        raise InvalidError("the data frame has two columns of one name; rename one")
    return arranged(
        "the data frame",
        list(columns),
        len(frame),
        lambda name: real_numbers(frame[columns[name]], name),
        lambda name: np.asarray(frame[columns[name]]).astype(str),
    )


def _from_labelled_array(array: Any, names: Sequence[str], wanted: Sequence[str]) -> Chains:
    """Its elements keep their own names, unless none is wanted and there is one for each name."""
    variable = array.name or names[0].partition("[")[0]
    chains = labelled_chains({variable: array}, _SOURCE)
    if any(map(chains.has, wanted)) or len(chains.names) != len(names):
        return chains
    own = dict(zip(names, chains.names, strict=True))
    return Chains(_SOURCE, tuple(names), chains.lengths, lambda name: chains.read(own[name]))


def _from_bare_array(array: Any, names: Sequence[str]) -> Chains:
    if len(names) == 1:
        return _from_arrays({names[0]: array}, names)
    values = real_numbers(array, ", ".join(names))
    if values.ndim < 2 or values.shape[-1] != len(names):
        raise InvalidError(
            f"an array of shape {values.shape} does not end in one column for each of"
            f" {quoted(', '.join(names), 120)}; give a mapping of names to arrays"
        )
    if values.ndim == 3 and len(values) >= FEWEST_STEPS > values.shape[1] == len(names):
        raise InvalidError(
            f"an array of shape {values.shape} may have its parameters on either of its last axes;"
            " give a mapping of names to arrays of shape (chains, draws)"
        )
    return _from_arrays(dict(zip(names, np.moveaxis(values, -1, 0), strict=True)), names)


def _from_arrays(given: Mapping[Any, Any], wanted: Sequence[str]) -> Chains:
    """Arrays of shape (draws, …) or (chains, draws, …), or lists of chains of unequal lengths."""
    if not given:
        raise InvalidError("there are no draws")
    variables = {str(name): _Variable(str(name), values) for name, values in given.items()}
    indices = {name_key(n.partition("[")[0]): n.count(",") + 1 for n in wanted if "[" in n}
    indices |= {name_key(name): 0 for name in wanted}
    graded = [each for name, each in variables.items() if name_key(name) in indices]
    first = next(iter(graded or variables.values()))
    axes = first.sample_axes(indices.get(name_key(first.name)), variables.values())
    lengths = first.lengths(axes)
    if not lengths or not all(lengths):
        raise InvalidError("there are no draws, or a chain is empty")
    if sum(lengths) > MAX_DRAWS:
        raise InvalidError(f"{_SOURCE} are past the limit of {MAX_DRAWS:,} draws")
    if sum(prod(each.element_shape(axes)) for each in variables.values()) > MAX_COLUMNS:
        raise InvalidError(f"{_SOURCE} are past the limit of {MAX_COLUMNS:,} parameters")
    places, aliases = {}, {}
    for name, variable in variables.items():
        shape = variable.element_shape(axes)
        for index in np.ndindex(shape):
            places[element_name(name, index)] = variable, index
        if shape and prod(shape) == 1:
            aliases[name] = element_name(name, (0,) * len(shape))

    def read(name: str) -> Column:
        variable, index = places[name]
        if variable.lengths(axes) != lengths:
            raise InvalidError(
                f"{quoted(first.name)} and {quoted(variable.name)} have different numbers of"
                " chains or of draws"
            )
        return real_numbers(variable.values[..., *index], name).ravel()

    if len(lengths) == 1:
        chain = arranged(_SOURCE, list(places), lengths[0], read, read)
        return _deinterleaved(replace(chain, aliases=aliases), wanted)
    chains = Chains(_SOURCE, tuple(places), lengths, read, aliases=aliases)
    return chains if first.ragged else _with_steps_last(chains, quoted(first.name), wanted)


class _Variable:
    """One entry of a mapping. Its values are checked only when they are read."""

    def __init__(self, name: str, values: Any) -> None:
        self.name = name
        # The lengths of a list of unequal chains, which `values` then holds end to end.
        self.ragged: tuple[int, ...] = ()
        try:
            if isinstance(values, list | tuple) and values and np.ndim(values[0]) == 1:
                lengths = tuple(map(len, values))
                self.ragged = lengths if len(set(lengths)) > 1 else ()
                flat = np.ma.hstack(values)
                values = flat if self.ragged else flat.reshape(len(lengths), lengths[0])
            self.values: NDArray[Any] = values if np.ma.isMA(values) else np.asarray(values)
        except (TypeError, ValueError):
            raise InvalidError(
                f"the draws of {quoted(name)} are not an array of numbers: {quoted(values)}"
            ) from None

    def sample_axes(self, indices: int | None, variables: Iterable["_Variable"]) -> int:
        """1 for (draws, …) or 2 for (chains, draws, …).

        `indices` is how many the graded name has, such as 2 for b[0,1]; None if it is not graded.
        """
        shape = self.values.shape
        if not shape:
            shown = quoted(self.values.item())
            raise InvalidError(f"the draws of {quoted(self.name)} must be an array, not {shown}")
        if prod(shape[1:]) == 1:
            return 1
        scalars = [each.values.shape for each in variables if not is_bookkeeping(each.name)]
        has_scalar = shape[:1] in scalars
        if indices and len(shape) - indices == 1:
            last = shape[-1]
            looks_transposed = (
                shape[0] < FEWEST_STEPS <= last or _MOST_ELEMENTS_A_DRAW * shape[0] < last
            )
            if not has_scalar and (looks_transposed or (last,) in scalars or (1, last) in scalars):
                raise InvalidError(
                    f"{quoted(self.name)} reads as {shape[0]:,} draws of {prod(shape[1:]):,}"
                    " elements; arrays are (chains, draws, …), so transpose it if its draws are"
                    " on the last axis, or else add an axis for the chain"
                )
            return 1
        if indices is not None:
            # A scalar beside it shows that a long first axis is the draws, and not an ensemble's.
            return 1 if has_scalar and shape[0] > shape[1] else 2
        return 1 if has_scalar or shape[1] < FEWEST_STEPS <= shape[0] else 2

    def lengths(self, axes: int) -> tuple[int, ...]:
        shape = self.values.shape
        return self.ragged or (
            shape[:1] if self._sample_axes_here(axes) == 1 else (shape[1],) * shape[0]
        )

    def element_shape(self, axes: int) -> tuple[int, ...]:
        return self.values.shape[self._sample_axes_here(axes) :]

    def _sample_axes_here(self, axes: int) -> int:
        """Of a single chain, some variables may have an axis for it, and others not."""
        shape = self.values.shape
        if prod(shape[1:]) == 1:
            return 1
        return 2 if shape[0] == 1 else axes


def _some_columns(chains: Chains, wanted: Sequence[str]) -> Iterator[Column]:
    """A few columns, graded ones first. A bad one is reported later, if it is graded."""
    for name in islice([*filter(chains.has, wanted)] or chains.names, _COLUMNS_SEEN):
        with suppress(InvalidError):
            yield chains.read(chains.find(name))


def _with_steps_last(chains: Chains, what: str, wanted: Sequence[str]) -> Chains:
    """Chains from an array whose first two axes may be (steps, chains), as emcee's are."""
    rows, columns = len(chains.lengths), chains.lengths[0]
    if any(steps_run_down(each.reshape(rows, columns)) for each in _some_columns(chains, wanted)):
        if rows < FEWEST_STEPS:
            raise InvalidError(
                f"{what} reads as {rows} chains of {columns:,} draws, but each chain"
                " follows the one before. If the first axis is an ensemble's steps, give at least"
                f" {FEWEST_STEPS}; if it is chains, give each its own seed"
            )
        return _split_in_turn(
            chains, columns, "the draws depend on one another along the first axis"
        )
    if columns < FEWEST_STEPS <= rows:
        raise InvalidError(
            f"{what} reads as {rows:,} chains of {columns} draws;"
            " arrays are (chains, draws, …), so transpose it, or add an axis for the chain"
        )
    return chains


def _deinterleaved(chains: Chains, wanted: Sequence[str]) -> Chains:
    """One series in which several chains take turns, as in emcee's flat array, as those chains."""
    if len(chains.lengths) > 1:
        return chains
    chains = replace(chains, read=lru_cache(_COLUMNS_SEEN)(chains.read))
    count = max(map(interleaved_chains, _some_columns(chains, wanted)), default=1)
    if count == 1:
        return chains
    steps, rest = divmod(chains.lengths[0], count)
    if steps < FEWEST_STEPS <= count and not rest:
        # These may as well be a few chains from one seed, laid end to end.
        return _with_steps_last(replace(chains, lengths=(count,) * steps), "the series", wanted)
    return _split_in_turn(chains, count, f"each draw depends on the one {count:,} rows before it")


def _split_in_turn(chains: Chains, count: int, reason: str) -> Chains:
    """Draw i goes to chain i modulo `count`."""
    chain = np.arange(sum(chains.lengths)) % count
    lengths = np.bincount(chain).tolist()
    note = f"{reason}, so they were read as {count:,} chains, or walkers, of {lengths[0]:,} steps"
    return chains.rows(np.argsort(chain, kind="stable"), lengths, note)
