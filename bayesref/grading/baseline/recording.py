"""Recording today's faults in the baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Final

from bayesref import catalogue
from bayesref.catalogue import Quantity
from bayesref.grading.answers import for_json
from bayesref.grading.baseline.asking import (
    Ask,
    Source,
    answers_to,
    asking,
    has_failed,
    inputs_of,
    key_of,
)
from bayesref.grading.baseline.file import Entry, Fault, load, save
from bayesref.grading.diagnosis import Answered
from bayesref.grading.implementation import MISHAPS, Arguments, Implementation
from bayesref.grading.questions.source import cases
from bayesref.grading.report import QuantityReport, Report
from bayesref.grading.settings import Settings
from bayesref.version import __version__

MOST_INPUTS: Final = 4000
"""Kept for one quantity of an implementation."""


def _still_failing(entry: Entry, answers: Sequence[Answered]) -> list[Fault]:
    failing = {key_of([*case.args.values()]) for case, _ in filter(has_failed, answers)}
    return [fault for fault in entry.faults if key_of([*fault.args.values()]) in failing]


def _entry(
    quantity: Quantity, found: QuantityReport, old: Entry, ask: Ask, fresh: Iterator[Arguments]
) -> Entry:
    """Older inputs stay, so that a narrower run forgets nothing."""
    faults = [Fault(f.cause, f.tier, for_json(f.args), f.diagnosis) for f in found.failures]
    own = (fault.args for fault in faults if fault.cause not in MISHAPS)
    inputs = {key_of([*args.values()]): args for args in chain(own, fresh, inputs_of(old))}
    examples = (fault.args for fault in old.faults if fault.cause not in MISHAPS)
    answers = answers_to(ask, quantity, chain(examples, islice(inputs.values(), MOST_INPUTS)))
    unaskable = [f for f in old.faults if f.cause in MISHAPS and found.failures]
    for fault in _still_failing(old, answers) + unaskable:
        if fault.cause not in {listed.cause for listed in faults}:
            faults.append(fault)
    entry = Entry(faults, [argument.name for argument in quantity.arguments])
    for case, judgement in answers:
        if judgement.symptom not in MISHAPS:
            rows = entry.passed if judgement.outcome == "pass" else entry.failed
            rows.append([*for_json(list(case.args.values())), round(judgement.digits, 1)])
    return entry


def update(path: str | PathLike[str], report: Report, source: Source, settings: Settings) -> Report:
    """Record the report's faults. Entries of quantities that were not graded stay as they are."""
    if report.interrupted:
        return replace(report, notes=(*report.notes, "the baseline was left as it was"))
    entries = load(path) if Path(path).exists() else {}
    graded = {
        name: found
        for name, found in report.quantities.items()
        if found.failures or (found.cases and name in entries)
    }
    quantities = dict(report.quantities)
    with asking(source, graded, settings) as ask:
        for name, found in graded.items():
            quantity = catalogue.find(name)
            is_open = isinstance(source, Implementation) and not quantity.is_sampler
            fresh = islice(cases(quantity, settings), MOST_INPUTS if is_open else 0)
            old = entries.pop(name, Entry([]))
            entry = _entry(quantity, found, old, ask, (case.args for case in fresh))
            entry.seed, entry.drawn_by = report.seed, __version__
            if entry.faults or entry.failed:
                entries[name] = entry
            known = tuple(replace(failure, known=True) for failure in found.failures)
            quantities[name] = replace(found, failures=known)
    save(path, entries)
    note = f"the baseline {path} now records faults in {len(entries)} of the quantities"
    return replace(report, quantities=quantities, notes=(*report.notes, note))
