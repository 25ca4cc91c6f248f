"""Draws as every reader gives them: named columns, each with its chains laid end to end."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesref.errors import InvalidError, quoted, suggestion

Column = NDArray[np.float64]

MAX_DRAWS = 10**8

# The flag of a divergent transition, as Stan names it, and as ArviZ and NumPyro do.
STAN_DIVERGENT, DIVERGING = "divergent__", "diverging"
_NUMBERED = re.compile(r"([^\[]+)\[([+-]?[0-9]+(?:\.[0-9]*)?(?:e[+-]?[0-9]{1,3})?|true|false)\]")


def name_key(name: str) -> str:
    """A key that is the same for every program's spelling of one name.

    B[1, 2] is Stan's b.1.2 and R's b.1.2.; t.2[1] is Stan's t:2.1; (Intercept) is Intercept.
    """
    name = re.sub(r"^\((\w+)\)$|^X\.(\w+)\.$", r"\1\2", "".join(name.split()))
    parts = re.split(r"[.,:\[\]]", name.casefold())
    # An empty second part is kept, since R writes b[-1] as b..1.
    return ".".join(parts[:2] + [part for part in parts[2:] if part])


def _by_number(name: str) -> tuple[str, Decimal] | None:
    """One key for a[1], a[1.0], a[01] and a[True], since a model writes such a label as 1."""
    if not (found := _NUMBERED.fullmatch(name.casefold())):
        return None
    return found[1], Decimal({"true": "1", "false": "0"}.get(found[2], found[2]))


def element_name(variable: str, labels: Sequence[object]) -> str:
    """b[1,2], or just b if there are no labels."""
    return f"{variable}[{','.join(map(str, labels))}]" if labels else variable


def real_numbers(values: Any, name: str) -> Column:
    """Draws in memory as doubles. Complex numbers, dates and masked values are refused."""
    try:
        if np.asarray(values).dtype.kind in "cmM" or np.ma.is_masked(values):
            raise TypeError
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InvalidError(
            f"the draws of {quoted(name)} must be an array of real numbers, not {quoted(values)}"
        ) from None


@dataclass(frozen=True, eq=False)
class Chains:
    """One or more chains. A column is read only when it is asked for."""

    source: str
    names: tuple[str, ...]
    lengths: tuple[int, ...]
    read: Callable[[str], Column]
    notes: tuple[str, ...] = ()
    # Why the names may not be the ones that the file meant.
    remark: str = ""
    # Other names that a column answers to, unless another column has them.
    aliases: Mapping[str, str] = field(default_factory=dict)
    # A table's columns that are not parameters, such as lp__. They can be read too.
    bookkeeping: tuple[str, ...] = ()
    # For each draw, whether the transition to it diverged, if the sampler says.
    divergent: NDArray[np.bool_] | None = None

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.names:
            spellings.setdefault(name_key(name), []).append(name)
        return {name_key(alias): [name] for alias, name in self.aliases.items()} | spellings

    @cached_property
    def _numbered(self) -> dict[object, list[str]]:
        numbered: dict[object, list[str]] = {}
        for name in self.names:
            if key := _by_number(name):
                numbered.setdefault(key, []).append(name)
        return numbered

    def _alike(self, name: str) -> list[str]:
        return self._spellings.get(name_key(name)) or self._numbered.get(_by_number(name), [])

    def has(self, name: str) -> bool:
        """Whether some column answers to `name`."""
        return bool(self._alike(name))

    def find(self, name: str) -> str:
        """The column's own spelling of `name`."""
        alike = self._alike(name)
        found = [name] if name in alike else alike
        if len(found) == 1:
            return found[0]
        if found:
            choices = " or ".join(map(quoted, found))
            raise InvalidError(
                f"{quoted(name)} may be {choices} in {self.source}; write it exactly"
            )
        listing = f"; its columns are {quoted(', '.join(self.names), 160)}{self.remark}"
        advice = suggestion(name, self.names) or listing
        raise InvalidError(f"{quoted(name)} is not in {self.source}{advice}")

    def rows(self, kept: NDArray[np.intp], lengths: Sequence[int], *notes: str) -> "Chains":
        """These rows alone, in this order, as chains of these lengths."""
        return replace(
            self,
            lengths=tuple(lengths),
            read=lambda name: self.read(name)[kept],
            notes=self.notes + notes,
            divergent=None if self.divergent is None else self.divergent[kept],
        )

    def without_first(self, count: int, *notes: str) -> "Chains":
        """The chains without their first `count` draws."""
        if count >= min(self.lengths):
            raise InvalidError(
                f"{self.source} has a chain of {min(self.lengths):,} draws,"
                f" so nothing is left after a warm-up of {count:,}"
            )
        kept = np.concatenate([np.arange(length) >= count for length in self.lengths])
        return self.rows(np.flatnonzero(kept), [length - count for length in self.lengths], *notes)

    def with_divergences(self, column: str) -> "Chains":
        """The same chains, with this column read as flags of divergence and not as a parameter."""
        names = tuple(name for name in self.names if name != column)
        return replace(self, names=names, divergent=self.read(column) > 0)


def joined(parts: Sequence[Chains]) -> Chains:
    """The chains of all the parts. A column that some part lacks is an error when it is read."""
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(parts[0].names)
    for part in parts[1:]:
        names.update((name, None) for name in part.names if not parts[0].has(name))
    flags = [np.zeros(sum(p.lengths), bool) if p.divergent is None else p.divergent for p in parts]
    return Chains(
        f"{parts[0].source} and {len(parts) - 1} more",
        tuple(names),
        tuple(length for part in parts for length in part.lengths),
        lambda name: np.concatenate([part.read(part.find(name)) for part in parts]),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        parts[0].remark,
        parts[0].aliases,
        divergent=np.concatenate(flags) if any(p.divergent is not None for p in parts) else None,
    )
