"""A run's settings, from layers of options.

Later layers win: the defaults, `[tool.bayesref]`, its tables for quantities, the caller's options,
and the caller's options for quantities.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import tee
from pathlib import Path
from typing import Any, Final, NamedTuple

from bayesref import catalogue
from bayesref.cases.draw import Range, nearest_in
from bayesref.cases.membership import COUNT_ROLES
from bayesref.cases.tiers import MOST_COUNT, WIDE
from bayesref.catalogue import Argument, Quantity
from bayesref.errors import InvalidError, quoted, suggestion
from bayesref.grading.implementation import Implementation
from bayesref.grading.judging.arguments import plain_value
from bayesref.grading.settings.options import PER_QUANTITY, PER_RUN, read_options
from bayesref.grading.settings.pyproject import COMMAND_LINE_KEYS, find_config
from bayesref.grading.settings.scope import (
    DEFAULT_CASES,
    DEFAULT_TIMEOUT,
    Scope,
    sampler_cases,
    slowness,
)
from bayesref.grading.verdict import Accuracy
from bayesref.numerics.floats import FLOAT32, FLOAT64, FloatFormat, format_named

_MOST_BY_DEFAULT: Final = 200_000
_FEWEST_BY_DEFAULT: Final = 6
_SAMPLERS_IN_FULL: Final = 20
"""So many generators each get their usual number of cases. More of them share that many."""
_DEFAULT_RTOLS: Final = {FLOAT32: 1e-3}
"""Where it is not that of `Accuracy`."""


class Layer(NamedTuple):
    """Options for the quantities that match a glob, from the caller or from pyproject.toml."""

    pattern: str
    options: dict[str, Any]
    is_callers: bool


@dataclass(frozen=True)
class Settings:
    only: tuple[str, ...] = ()
    dtype: FloatFormat | None = None
    """None leaves it to the implementation."""
    seed: int = 0
    jobs: int | None = None
    time_budget: float | None = None
    shard: tuple[int, int] = (1, 1)
    known: bool = True
    """Whether to replay the known hard cases, and the failures kept in `memory`."""
    laws: bool = True
    memory: Path | None = None
    """A folder in which failures are kept from one run to the next."""
    focus: str | None = None
    """The one quantity to grade now, of those selected. It is planned as in the whole run."""
    layers: tuple[Layer, ...] = ()
    default_cases: int = DEFAULT_CASES
    default_timeout: float = DEFAULT_TIMEOUT
    default_format: FloatFormat = FLOAT64
    most_cases: int = _MOST_BY_DEFAULT
    """How many cases the quantities share by default."""
    sampler_share: float = 1.0
    """Of a sampler's usual number of cases."""

    @classmethod
    def of(cls, *, config: bool = True, **options: Any) -> "Settings":
        """From the options of `check`. With `config`, they are laid over `[tool.bayesref]`."""
        run: dict[str, Any] = {}
        layers: list[Layer] = []
        if config and (found := find_config()):
            table = {k: v for k, v in found.table.items() if k not in COMMAND_LINE_KEYS}
            try:
                run, layers = _read(table, found.path.parent)
            except InvalidError as error:
                raise InvalidError(f"{found.path}: [tool.bayesref] {error}") from None
        own_run, own_layers = _read(options, None)
        settings = cls(**(run | own_run), layers=(*layers, *own_layers))
        settings.require_arguments(_with_other_forms(settings.selected()))
        return settings

    @property
    def format(self) -> FloatFormat:
        return self.dtype or self.default_format

    def selected(self, declared: Collection[str] = ()) -> list[Quantity]:
        """The quantities that `only` names, in the catalogue's order.

        Another parameterisation is among them if it is `declared`, or is named with its @.
        """
        names = {q.name for pattern in self.only or ["*"] for q in catalogue.matching(pattern)}
        names.update(filter(self.selects, declared))
        everything = catalogue.quantities(parameterisations=any("@" in name for name in names))
        return [quantity for quantity in everything if quantity.name in names]

    def offered(self, declared: Collection[str] | None) -> list[Quantity]:
        """Those selected that an implementation declares; all, if it declares nothing.

        A caller who sets an argument of one form of a quantity does not mean the others.
        """
        found = [q for q in self.selected(declared or ()) if declared is None or q.name in declared]
        own = [layer for layer in self.layers if layer.is_callers]

        def arguments_set(quantity: Quantity) -> int:
            tables = [layer.options for layer in own if quantity.fits(layer.pattern)]
            names = {name for t in tables for key in ("range", "fix") for name in t.get(key, ())}
            return sum(argument.name in names for argument in quantity.arguments)

        most: dict[str, int] = {}
        for quantity in found:
            most[quantity.usual_name] = max(
                most.get(quantity.usual_name, 0), arguments_set(quantity)
            )
        return [
            q
            for q in found
            if arguments_set(q) == most[q.usual_name] or (q.subject.suffix and q.name in self.only)
        ]

    def selects(self, name: str) -> bool:
        usual = name.partition("@")[0]
        return not self.only or any(
            fnmatchcase(name if "@" in pattern else usual, pattern) for pattern in self.only
        )

    def is_named(self, quantity: Quantity) -> bool:
        """Whether `only` names it exactly, in this form or in the usual one."""
        return quantity.name in self.only or quantity.usual_name in self.only

    def unmet(self, names: Collection[str]) -> list[Quantity]:
        """The quantities that `only` names exactly, and that these names have in no form."""
        met = {*names, *(name.partition("@")[0] for name in names)}
        return [q for q in self.selected() if q.name in self.only and q.name not in met]

    def shared_among(self, quantities: Collection[Quantity]) -> "Settings":
        """With fewer cases by default, if there are so many quantities that a run would be long."""
        samplers = sum(quantity.is_sampler for quantity in quantities)
        in_full = _SAMPLERS_IN_FULL * self.most_cases / _MOST_BY_DEFAULT
        return replace(
            self,
            default_cases=min(DEFAULT_CASES, self.most_cases // max(len(quantities), 1)),
            sampler_share=min(max(in_full, 1) / max(samplers, 1), 1.0),
        )

    def suited_to(self, implementation: Implementation) -> "Settings":
        """With the implementation's own defaults, where it has them."""
        return replace(
            self,
            default_timeout=implementation.timeout or self.default_timeout,
            most_cases=implementation.most_cases or self.most_cases,
        )

    def by_default_in(self, dtype: str | None) -> "Settings":
        """In the format that the answers are said to be in, unless the user has set one."""
        return self if dtype is None else replace(self, default_format=format_named(dtype))

    def in_its_format(self, implementation: Implementation) -> Implementation:
        """The implementation in the format that the user has set, if it has a choice."""
        return implementation.in_format(self.dtype.name) if self.dtype else implementation

    def require_arguments(self, quantities: Iterable[Quantity]) -> None:
        """Refuse a caller's range or value for an argument that none of the quantities has."""
        general = [each.options for each in self.layers if each.is_callers and each.pattern == "*"]
        for options, candidates in zip(general, tee(quantities, len(general)), strict=True):
            _require_arguments(options, candidates)

    def scope(self, quantity: Quantity) -> Scope:
        arguments = {argument.name: argument for argument in quantity.arguments}
        options: dict[str, Any] = {}
        ranges: dict[str, Range] = {}
        fixed: dict[str, Any] = {}
        for pattern, layer, _ in self.layers:
            if not quantity.fits(pattern):
                continue
            options |= layer
            for name in arguments.keys() & layer.get("range", {}).keys():
                ranges[name] = _checked(quantity, arguments[name], layer["range"][name])
                fixed.pop(name, None)
            for name in arguments.keys() & layer.get("fix", {}).keys():
                fixed[name] = _fixed(quantity, arguments[name], layer["fix"][name], self.format)
                ranges.pop(name, None)
        accuracy_set = tuple(key for key in Accuracy._fields if key in options)
        accuracy = Accuracy(_DEFAULT_RTOLS.get(self.format, Accuracy().rtol), format=self.format)
        accuracy = accuracy._replace(**{key: options[key] for key in accuracy_set})
        is_one_case = len(fixed) == len(arguments) and not quantity.is_sampler
        usual = max(self.default_cases // slowness(quantity, accuracy), _FEWEST_BY_DEFAULT)
        usual = sampler_cases(quantity, self.sampler_share) if quantity.is_sampler else usual
        inputs = None if is_one_case else options.get("inputs")
        return Scope(
            tier=options.get("tier", WIDE),
            cases=1 if is_one_case else options.get("cases", usual),
            cases_were_set=is_one_case or "cases" in options,
            timeout=options.get("timeout", self.default_timeout),
            timeout_was_set="timeout" in options,
            accuracy=accuracy,
            accuracy_set=accuracy_set,
            ranges={name: ranges[name] for name in arguments if name in ranges},
            fixed={name: fixed[name] for name in arguments if name in fixed},
            inputs=inputs,
            inputs_file=inputs.file if inputs else None,
            in_support=options.get("in_support"),
            invalid=options.get("invalid", False),
            fail_on=options.get("fail_on", "any"),
            dtype=self.dtype and self.dtype.name,
        )


def _read(given: Mapping[str, Any], folder: Path | None) -> tuple[dict[str, Any], list[Layer]]:
    """The options of the run, and the layers for quantities. Paths are relative to `folder`."""

    def rooted(table: Mapping[str, Any]) -> dict[str, Any]:
        paths = (key for key in ("inputs", "memory") if isinstance(table.get(key), str))
        return {**table, **{key: folder / table[key] for key in paths if folder}}

    by_pattern = given.get("quantities") or {}
    if not isinstance(by_pattern, Mapping) or not all(
        isinstance(table, Mapping) for table in by_pattern.values()
    ):
        raise InvalidError('quantities must map names or globs to settings: {"beta.*": {…}}')
    general = {key: value for key, value in rooted(given).items() if key != "quantities"}
    options = read_options(general, PER_QUANTITY | PER_RUN)
    layers = [Layer("*", {k: v for k, v in options.items() if k in PER_QUANTITY}, not folder)]
    for pattern, table in by_pattern.items():
        if pattern in catalogue.SUBJECTS:
            raise InvalidError(f'quantities: put the whole name in quotes, as in "{pattern}.*"')
        layers.append(Layer(pattern, read_options(rooted(table), PER_QUANTITY), not folder))
    for layer in layers:
        if layer.pattern != "*" or "range" in layer.options or "fix" in layer.options:
            _require_arguments(layer.options, _with_other_forms(catalogue.matching(layer.pattern)))
    return {key: value for key, value in options.items() if key in PER_RUN}, layers


def _with_other_forms(quantities: Iterable[Quantity]) -> Iterator[Quantity]:
    for quantity in quantities:
        yield from (quantity, *quantity.parameterisations)


def _require_arguments(options: Mapping[str, Any], quantities: Iterable[Quantity]) -> None:
    ranges, fixed = options.get("range", {}), options.get("fix", {})
    names = {a.name for q in (quantities if ranges or fixed else ()) for a in q.arguments}
    for name in (*ranges, *fixed):
        if name not in names:
            hint = suggestion(name, names) or "; see bayesref list"
            raise InvalidError(f"no quantity that is graded has the argument {quoted(name)}{hint}")
        if name in ranges and name in fixed:
            raise InvalidError(f"{name} has both a range and a fixed value; give one")


def _fixed(quantity: Quantity, argument: Argument, value: object, format: FloatFormat) -> Any:
    try:
        return plain_value(argument, nearest_in(format, plain_value(argument, value)))
    except InvalidError as error:
        raise InvalidError(f"the fixed value does not suit {quantity.name}: {error}") from None


def _checked(quantity: Quantity, argument: Argument, limits: Range) -> Range:
    """The range, of whole numbers for a count. An end may be one that the argument only nears."""
    limits = limits._replace(whole=limits.whole or argument.kind.role in COUNT_ROLES)
    low, high = limits.low, limits.high
    if limits.whole:
        low, high = float(math.ceil(low)), float(math.floor(high))
    try:
        if low > high:
            raise InvalidError("it holds no whole number")
        if not low < high or limits.whole or argument.kind.read(low) is not None:
            argument.read(low)
        else:
            argument.read(math.nextafter(low, high))
        if not isinstance(plain_value(argument, high), int | float):
            raise InvalidError(f"{argument.name} is not a single number")
        if argument.kind.role in COUNT_ROLES and high > MOST_COUNT:
            raise InvalidError("a count must be below 2^53")
    except InvalidError as error:
        raise InvalidError(f"the range {limits} does not suit {quantity.name}: {error}") from None
    return limits


def settings_of(settings: Settings | None, options: Mapping[str, Any]) -> Settings:
    """For a function that takes either ready settings or their options."""
    if settings is None:
        return Settings.of(**options)
    if options:
        raise InvalidError(f"give {', '.join(options)} to Settings.of, or give no settings")
    return settings
