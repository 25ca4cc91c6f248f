"""Draws with labelled dimensions: xarray's objects, ArviZ's among them, and their netCDF files.

A file is opened as the object that it was saved from, so both give the same draws.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import product
from math import prod
from operator import mod, sub
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bayesref.errors import BayesrefError, InvalidError, quoted
from bayesref.files.chains import DIVERGING, MAX_DRAWS, Chains, Column, element_name, real_numbers
from bayesref.files.table_scan import MAX_COLUMNS

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

_WEIGHTS = "log_weight"
# The blocks that are kept take at most 2 GiB.
_BLOCK_VALUES, _BLOCKS_KEPT = 2**23, 32


def is_netcdf(opening: bytes) -> bool:
    """Whether a file that begins like this is netCDF: HDF5, or one of the classic formats."""
    return opening.startswith((b"\x89HDF", b"CDF\x01", b"CDF\x02"))


def has_draws(array: object) -> bool:
    """Whether this is a labelled array that runs over draws."""
    return hasattr(array, "coords") and bool(_sample_dimensions(array))  # type: ignore[arg-type]


def posterior_chains(posterior: "Dataset", statistics: "Dataset | None", source: str) -> Chains:
    """ArviZ's `posterior` group, with any weights and divergences of `sample_stats`."""
    others = {} if statistics is None else statistics.data_vars
    columns = {name: others[name] for name in (_WEIGHTS, DIVERGING) if name in others}
    return labelled_chains({**posterior.data_vars, **columns}, source)


def netcdf_chains(path: Path, opening: bytes) -> Chains:
    """The draws in the file's `posterior` group, or in a file that has no groups."""
    with _reading(path):
        posterior, statistics = _groups(path, is_classic=opening.startswith(b"CDF"))

    # xarray opens the file again whenever it is read. Left open, it could not be overwritten.
    @contextmanager
    def closed_afterwards() -> Iterator[None]:
        with _reading(path), posterior, nullcontext() if statistics is None else statistics:
            yield

    with closed_afterwards():
        chains = posterior_chains(posterior, statistics, str(path))
    return replace(chains, read=closed_afterwards()(chains.read))


def _groups(path: Path, *, is_classic: bool) -> tuple["Dataset", "Dataset | None"]:
    import xarray

    # A parameter whose units are "days" is still a number.
    dataset = partial(xarray.open_dataset, path, decode_timedelta=False, cache=False)
    if is_classic:
        return dataset(engine="scipy"), None
    import h5netcdf

    with h5netcdf.File(path, "r") as file:
        present = set(file.groups)
    posterior = dataset(engine="h5netcdf", group="posterior" if "posterior" in present else None)
    if "sample_stats" not in present:
        return posterior, None
    return posterior, dataset(engine="h5netcdf", group="sample_stats")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InvalidError(f"to read {path}, run: pip install xarray h5netcdf h5py") from None
    except BayesrefError:
        raise
    except (OSError, LookupError, MemoryError, RuntimeError, TypeError, ValueError) as error:
        # A damaged length in a header shows as a MemoryError, which has no text.
        cause = " ".join(str(error).split()) or "it needs more memory than there is"
        raise InvalidError(f"{path} is truncated, or is not netCDF: {cause}") from None


def labelled_chains(variables: Mapping[Any, "DataArray"], source: str) -> Chains:
    """The variables that run over draws. Elements are named by their coordinates: b[Choate]."""
    drawn = {str(name): array for name, array in variables.items() if has_draws(array)}
    if not drawn:
        raise InvalidError(f"{source} has no posterior variable with a dimension named draw")
    fullest = max(drawn.values(), key=lambda array: len(_sample_dimensions(array)))
    sample = _sample_sizes(fullest)
    if not 0 < (count := prod(sample.values())) <= MAX_DRAWS:
        raise InvalidError(f"{source} has {count:,} draws, not 1 to {MAX_DRAWS:,}")
    if sum(prod(_element_sizes(array).values()) for array in drawn.values()) > MAX_COLUMNS:
        raise InvalidError(f"{source} is past the limit of {MAX_COLUMNS:,} parameters")
    places, aliases = {}, {}
    for variable, array in drawn.items():
        for name, alias, position in _elements(variable, array):
            places[name] = variable, position
            aliases[alias] = name
    order, lengths = _order(fullest)
    shapes = {variable: _block_shape(array, count) for variable, array in drawn.items()}

    @lru_cache(_BLOCKS_KEPT)
    def block(variable: str, start: tuple[int, ...]) -> NDArray[Any]:
        """Neighbouring elements are read together, since a file compresses them together."""
        spans = zip(shapes[variable].items(), start, strict=True)
        part = drawn[variable].variable.isel({d: slice(k, k + size) for (d, size), k in spans})
        return np.asarray(part.transpose(*shapes[variable], *sample).values)

    def read(name: str) -> Column:
        variable, position = places[name]
        if _sample_sizes(drawn[variable]) != sample:
            raise InvalidError(
                f"{quoted(name)} in {source} does not run over the chains and draws of the others"
            )
        within = tuple(map(mod, position, shapes[variable].values()))
        values = block(variable, tuple(map(sub, position, within)))[within]
        return real_numbers(values, name).ravel()[order]

    return Chains(source, tuple(places), lengths, read, aliases=aliases)


def _sample_dimensions(array: "DataArray") -> tuple[str, ...]:
    """(chain, draw); or (draw) of one chain; or the one in which `arviz.extract` stacks both."""
    if "draw" in array.dims:
        return ("chain", "draw") if "chain" in array.dims else ("draw",)
    if "draw" in array.coords:
        return tuple(map(str, array.coords["draw"].dims))
    return ("sample",) if "sample" in array.dims else ()


def _sample_sizes(array: "DataArray") -> dict[str, int]:
    return {each: array.sizes[each] for each in _sample_dimensions(array)}


def _element_sizes(array: "DataArray") -> dict[str, int]:
    sample = _sample_dimensions(array)
    return {str(each): size for each, size in array.sizes.items() if each not in sample}


def _block_shape(array: "DataArray", draws: int) -> dict[str, int]:
    """How many elements are read at once along each dimension. The last ones are filled first."""
    shape, room = _element_sizes(array), _BLOCK_VALUES // draws
    for dimension in reversed(shape):
        shape[dimension] = max(min(shape[dimension], room), 1)
        room //= shape[dimension]
    return shape


def _order(array: "DataArray") -> tuple[NDArray[np.intp], tuple[int, ...]]:
    """The order that lays the chains end to end, each as it was drawn; and their lengths."""
    *outer, inner = _sample_dimensions(array)
    size = array.sizes[inner]
    draw = array.coords["draw"].values if "draw" in array.coords else np.arange(size)
    if inner == "draw":
        # Numbers that come again are those of runs that were joined, and say nothing of order.
        within = np.argsort(draw) if len(np.unique(draw)) == size else np.arange(size)
        chains = array.sizes["chain"] if outer else 1
        return (size * np.arange(chains)[:, None] + within).ravel(), (size,) * chains
    labels = np.broadcast_to(array.coords["chain"].values if "chain" in array.coords else 0, size)
    _, chain, lengths = np.unique(labels, return_inverse=True, return_counts=True)
    return np.lexsort((draw, chain)), tuple(lengths.tolist())


def _elements(variable: str, array: "DataArray") -> Iterator[tuple[str, str, tuple[int, ...]]]:
    """Each element's name, its alias with positions in place of labels, and its index."""
    sizes = _element_sizes(array)

    @cache
    def labels(dimension: str) -> list[str]:
        """The coordinates, or the positions if those would not tell the elements apart."""
        given = array.coords[dimension].values if dimension in array.coords else np.array([])
        found = list(map(_label, given))
        return found if len(set(found)) == sizes[dimension] else positions(dimension)

    def positions(dimension: str) -> list[str]:
        return [str(i) for i in range(sizes[dimension])]

    # Where a coordinate is a whole number, that number can name no other element.
    numbered = {d for d in sizes if any(x.removeprefix("-").isdigit() for x in labels(d))}
    numbers = [labels(d) if d in numbered else positions(d) for d in sizes]
    for place in product(*map(range, sizes.values())):
        name = element_name(variable, [labels(d)[i] for d, i in zip(sizes, place, strict=True)])
        alias = element_name(variable, [each[i] for each, i in zip(numbers, place, strict=True)])
        yield name, alias, place


def _label(coordinate: object) -> str:
    """The same text however it is stored: a file may hold words as bytes, or 1 as 1.0."""
    if isinstance(coordinate, bytes):
        return coordinate.decode(errors="replace")
    if isinstance(coordinate, np.datetime64):
        return str(np.datetime_as_string(coordinate, unit="auto"))
    if isinstance(coordinate, float | np.floating) and float(coordinate).is_integer():
        return str(int(coordinate))
    return str(coordinate)
