"""Which quantities a run grades, and which of their blocks fall to this shard."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from bayesref import catalogue
from bayesref.catalogue import Quantity
from bayesref.errors import InvalidError, quoted
from bayesref.grading.questions.source import (
    Block,
    CaseSource,
    Unasked,
    blocks,
    case_count,
    input_rows,
)
from bayesref.grading.report import QuantityReport
from bayesref.grading.run.quantity_run import QuantityRun
from bayesref.grading.settings import Scope, Settings, sampler_cases
from bayesref.grading.workers.tally import Tally

_MOST_SAMPLES: Final = 60_000
_MOST_SAMPLES_PER_TIER: Final = 1000


class Plan(NamedTuple):
    parts: list[QuantityRun]
    missing: list[QuantityReport]
    """Quantities that had to be graded, and cannot be."""
    unsupported: list[str]


def is_in_shard(settings: Settings, name: str, number: int = 0) -> bool:
    index, count = settings.shard
    return (zlib.crc32(name.encode()) + number) % count == index - 1


def is_endless(settings: Settings, scope: Scope) -> bool:
    return settings.time_budget is not None and not scope.cases_were_set and not scope.inputs


def own_blocks(settings: Settings, quantity: Quantity, scope: Scope) -> Iterator[Block]:
    planned = blocks(quantity, scope, endless=is_endless(settings, scope))
    return (block for block in planned if is_in_shard(settings, quantity.name, block.number))


def _require_valid_domain(quantity: Quantity, scope: Scope) -> None:
    """Refuse fixed values and ranges that do not go together, as successes above trials."""
    source = CaseSource(quantity, scope, seed=0)
    generator, error = source.generator("trial"), None
    for tier in scope.tiers * 5:
        drawn = source.drawn_case(tier.name, {}, generator)
        if not (isinstance(drawn, Unasked) and isinstance(drawn.error, InvalidError)):
            return
        error = drawn.error
    raise InvalidError(
        f"the ranges and fixed values leave no valid case of {quantity.name}: {error}"
    )


def _part(
    settings: Settings, quantity: Quantity, required: bool, samples: int
) -> QuantityRun | None:
    scope, is_named = settings.scope(quantity), quantity.name in settings.only
    tally = Tally(samples)
    if quantity.is_sampler:
        # A count that is meant for values would take a sampler hours.
        if not is_named:
            scope = replace(scope, cases=min(scope.cases, sampler_cases(quantity)))
        has_cases = not scope.inputs or bool(input_rows(quantity, scope))
        is_wanted = is_in_shard(settings, quantity.name) and has_cases
        return QuantityRun(quantity, scope, required, tally) if is_wanted else None
    if scope.inputs is not None:
        rows = input_rows(quantity, scope)
        if not rows and is_named:
            raise InvalidError(f"{scope.inputs.name} has no row with the arguments of {quantity!r}")
        given = (row.keys() | scope.fixed.keys() for row in rows)
        drawn = {a.name for names in given for a in quantity.arguments if a.name not in names}
        if drawn:
            tally.note(f"what the inputs do not give was drawn: {', '.join(sorted(drawn))}")
    elif scope.has_own_domain:
        _require_valid_domain(quantity, scope)
    if is_endless(settings, scope):
        return QuantityRun(quantity, scope, required, tally)
    planned = case_count(quantity, scope)
    if settings.shard[1] > 1:
        planned = sum(block.size for block in own_blocks(settings, quantity, scope))
    return QuantityRun(quantity, scope, required, tally, planned) if planned else None


def _unknown(settings: Settings, declared: Sequence[str]) -> Iterator[QuantityReport]:
    for name in dict.fromkeys(declared):
        try:
            catalogue.find(name)
        except InvalidError as error:
            if settings.selects(name) and name != "describe":
                shown = name if len(name) < 80 else quoted(name)
                yield QuantityReport(shown, notes=(f"it was declared, but {error}",))


def plan(settings: Settings, declared: Sequence[str] | None) -> Plan:
    selected = settings.selected()
    offered = [q for q in selected if declared is None or q.name in declared]
    if offered:
        settings.require_arguments(offered)
    if declared is not None:
        settings = settings.shared_among(len(offered))
    samples = min(_MOST_SAMPLES // max(2 * len(offered), 1), _MOST_SAMPLES_PER_TIER)
    required = {*settings.only, *(declared or ())}
    parts = [_part(settings, q, q.name in required, samples) for q in offered]
    inputs = settings.scope(offered[0]).inputs if offered and not any(parts) else None
    if inputs and not any(input_rows(q, settings.scope(q)) for q in offered):
        raise InvalidError(f"{inputs.name} has no row with the arguments of, say, {offered[0]!r}")
    lacking = [q.name for q in selected if q not in offered]
    note = "it was named, but the implementation does not declare it"
    missing = [QuantityReport(name, notes=(note,)) for name in lacking if name in settings.only]
    return Plan(
        [part for part in parts if part],
        [*missing, *_unknown(settings, declared or ())],
        [name for name in lacking if name not in settings.only],
    )
