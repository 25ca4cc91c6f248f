"""Finding how the code holds the file's parameters, where the user has not said.

Sound code may sum a discrete parameter out, leave a vector not centred, or number a column's
labels in an order of its own. Each such reading is tried, and the one that fits is kept.
"""

import ast
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice, product
from typing import Any, Final, NamedTuple

import numpy as np

from bayesref import catalogue
from bayesref.declarations.kinds import Role
from bayesref.draws.multilevel import other_orders
from bayesref.errors import InvalidError, quoted
from bayesref.grading.adapters.models.names import PARAMETERS
from bayesref.grading.answers import read_answer
from bayesref.grading.implementation import Reply
from bayesref.grading.model_code.comparison import Comparison
from bayesref.grading.model_code.forms import Conventions, Form
from bayesref.grading.model_code.statement import Block, Statement
from bayesref.posterior.distributions import families
from bayesref.posterior.multilevel.joint import Index

Parameters = Mapping[str, Sequence[Any] | None]
"""The answer to `PARAMETERS`."""

_LOCATION_AND_SCALE: Final = Role.LOCATION, Role.SCALE
_AS_SCALE: Final = {"variance": "sqrt({})", "precision": "1/sqrt({})"}
_MOST_READINGS: Final = 48
_CLEARLY_BETTER: Final = 3
"""A later reading displaces an earlier one only if its errors are smaller by this factor."""


class Reading(NamedTuple):
    """One hypothesis on how the code holds the parameters, with the report's notes on it."""

    conventions: Conventions
    notes: tuple[str, ...] = ()
    guessed: tuple[str, ...] = ()
    """The maps that the user did not give."""


def parameters_in(reply: Reply) -> Parameters:
    def is_axis(axis: Any) -> bool:
        if isinstance(axis, list):
            return all(type(k) is float for k in axis) and sorted(axis) == list(range(len(axis)))
        return isinstance(axis, float) and axis.is_integer()

    own = read_answer(reply.value)
    if not isinstance(own, dict) or not all(
        axes is None or (isinstance(axes, list) and all(map(is_axis, axes)))
        for axes in own.values()
    ):
        raise InvalidError(
            f"{PARAMETERS} must give each name with its shape or null, as in"
            f' {{"mu": [], "z": [8]}}, not {quoted(reply.message or reply.value)}'
        )
    return own


def is_library_model(own: Parameters | None) -> bool:
    """Code that knows its shapes was not written for the file, and numbers labels as it likes."""
    return own is not None and None not in own.values()


def location_and_scale(statement: Statement, block: Block) -> list[str]:
    """As its prior writes them; nothing unless that family declares exactly one of each."""
    text = statement.text(block.line).strip()
    try:
        call = ast.parse(text, mode="eval").body
    except (SyntaxError, RecursionError):
        return []
    if not (isinstance(call, ast.Call) and (name := ast.unparse(call.func)) in families()):
        return []
    given = {str(keyword.arg): keyword.value for keyword in call.keywords}
    arguments = catalogue.subject(name).taking(given).arguments
    keys = [[a.name for a in arguments if a.kind.role is role] for role in _LOCATION_AND_SCALE]
    if not all(len(own) == 1 and own[0] in given for own in keys):
        return []
    written = ((key, ast.get_source_segment(text, given[key])) for (key,) in keys)
    return [_AS_SCALE.get(key, "{}").format(each) for key, each in written]


def not_centred(statement: Statement, block: Block, name: str) -> list[str]:
    """The ways to write a parameter with a location and a scale in another, `name`."""
    if not (parts := location_and_scale(statement, block)):
        return []
    location, scale = parts
    shift = "" if location == "0" else f"{location} + "
    times = scale if scale.isidentifier() else f"({scale})"
    return [f"{shift}{times}*{name}", shift + name]


def by_likeness(name: str, others: Sequence[str]) -> list[str]:
    return sorted(others, key=lambda other: -SequenceMatcher(None, name, other).ratio())


def _size(axes: Sequence[Any]) -> int:
    return math.prod(len(axis) if isinstance(axis, list) else int(axis) for axis in axes)


def _guesses(form: Form, own: Parameters) -> list[list[tuple[str, str]]]:
    """For each vector that the code lacks, maps to the likeliest name that the file lacks."""
    spare, found = [name for name in own if name not in form.layout], []
    for block in form.statement.blocks:
        if block.name in own or block.name not in form.layout or not block.index:
            continue
        size = len(block.index.labels)
        fitting = [n for n in spare if n.isidentifier() and _size(own[n] or [size]) == size]
        fitting = [n for n in fitting if own[n] is None or len(own[n] or ()) == 1]
        if fitting:
            name = by_likeness(block.name, fitting)[0]
            if texts := not_centred(form.statement, block, name):
                spare.remove(name)
                found.append([(block.name, text) for text in dict.fromkeys([*texts, name])])
    return found


def _require_same(form: Form, own: Parameters) -> None:
    ours = form.layout
    lacking, others = ([name for name in a if name not in b] for a, b in ((ours, own), (own, ours)))
    if lacking or others:
        problems = [f"has no {', '.join(lacking[:9])}"] * bool(lacking)
        problems += [f"has {', '.join(others[:9])}, which the model file lacks"] * bool(others)
        message = f"the code {', and '.join(problems)}"
        if others:
            message += "; give the code its data"
        if lacking and others:
            rename = f"{lacking[0]} = {others[0]}"
            message += f', or give a map, such as "{rename}" or "{rename}[0]"'
        raise InvalidError(message)
    for name, axes in own.items():
        shape = tuple(_size([axis]) for axis in axes or ())
        is_flat = ours[name].ndim < 2 and sum(length > 1 for length in shape) < 2
        if (
            axes is not None
            and shape != ours[name].shape
            and not (is_flat and _size(shape) == ours[name].size)
        ):
            raise InvalidError(
                f"{name} has the shape {shape} in the code, and {ours[name].shape} in the model"
                " file" + "; map each vector to a part, such as z[:,1]" * (len(shape) > 1)
            )


def _stated_orders(form: Form, own: Parameters) -> dict[str, list[int]]:
    """Those of the vectors whose axes the code labels."""
    return {
        argument.block.name: list(map(int, axis))
        for argument in form.spans
        if (index := argument.block.index)
        for axis in own.get(argument.place.name) or ()
        if isinstance(axis, list) and len(axis) == len(index.labels)
    }


def _usual_orders(index: Index) -> dict[str, list[int]]:
    """The other orders in which R, pandas and the like number a column's labels."""
    found = {tuple(range(len(index.labels))): ""}
    for how, order in other_orders(index) if index.codes is not None else ():
        if "appearance" in how or "sorted" in how:
            found.setdefault(tuple(order), how)
    return {how: list(order) for order, how in found.items() if how}


def in_each_order(statement: Statement, reading: Reading) -> Iterator[Reading]:
    """The reading itself first."""
    conventions = reading.conventions
    blocks = [b for b in statement.blocks if b.index and b.name not in conventions.orders]
    blocks = [block for block in blocks if block.name not in conventions.summed_out]
    indexes = list(dict.fromkeys(block.index for block in blocks if block.index))
    for choice in product(*([None, *_usual_orders(index).items()] for index in indexes)):
        chosen = {index: each for index, each in zip(indexes, choice, strict=True) if each}
        orders = {block.name: chosen[block.index][1] for block in blocks if block.index in chosen}
        notes = [
            f"the code numbers the groups of {index.name} {how}, and its draws will do so too"
            for index, (how, _) in chosen.items()
        ]
        yield reading._replace(
            conventions=replace(conventions, orders={**conventions.orders, **orders}),
            notes=(*reading.notes, *notes),
        )


def with_guesses(conventions: Conventions, guessed: Mapping[str, str]) -> Reading:
    written = tuple(f"{name} = {text}" for name, text in guessed.items())
    notes = [f"the code was read with the map {each}" for each in written]
    if summed := conventions.summed_out:
        notes.append(f"the code was taken to sum out {', '.join(summed)}")
    return Reading(
        replace(conventions, maps={**conventions.maps, **guessed}), tuple(notes), written
    )


def readings(given: Form, own: Parameters | None) -> list[Reading]:
    """The hypotheses that suit the code's `own` parameters, the likeliest first."""
    statement, conventions = given.statement, given.conventions
    found = [Reading(conventions)]
    if own is not None:
        lacking = (a.block for a in given.spans if a.place.name not in own)
        summed = tuple(dict.fromkeys(block.name for block in lacking if block.is_discrete))
        given = Form(statement, conventions := replace(conventions, summed_out=summed))
        choices = islice(product(*_guesses(given, own)), _MOST_READINGS)
        found = [with_guesses(conventions, dict(choice)) for choice in choices]
        first = Form(statement, found[0].conventions)
        _require_same(first if first.layout.keys() == own.keys() else given, own)
        orders = _stated_orders(first, own)
        found = [r._replace(conventions=replace(r.conventions, orders=orders)) for r in found]
    if given.has_correlation:
        found += [r._replace(conventions=replace(r.conventions, is_cholesky=False)) for r in found]
    if is_library_model(own):
        ordered = zip(*(in_each_order(statement, reading) for reading in found), strict=True)
        found = list(islice((reading for alike in ordered for reading in alike), _MOST_READINGS))
    return found


def best_of(found: Sequence[Reading], asked: Callable[[Conventions], Comparison]) -> Reading:
    """The first that agrees. If the code has a fault, the first that is nearly the closest."""
    distances = []
    for reading in found if len(found) > 1 else ():
        comparison = asked(reading.conventions)
        if not comparison.misses()[0].any():
            return reading
        with np.errstate(all="ignore"):
            gaps = comparison.relative(comparison.gaps, comparison.strict)[0]
            sizes = np.nan_to_num(abs(gaps), nan=np.inf, posinf=np.inf).max(1)
        distances.append(np.sort(sizes)[3 * len(sizes) // 4])
    least = min(distances, default=0)
    return found[next((k for k, x in enumerate(distances) if x <= _CLEARLY_BETTER * least), 0)]
