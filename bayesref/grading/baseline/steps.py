"""Comparing a report with its baseline, and recording it there."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from bayesref import catalogue
from bayesref.catalogue import Quantity
from bayesref.errors import InvalidError
from bayesref.grading.baseline import answers, coverage
from bayesref.grading.baseline.answers import Changes, EntryComparison
from bayesref.grading.baseline.draws import SamplerRecord
from bayesref.grading.baseline.file import (
    Baseline,
    Entry,
    Graded,
    RecordedFault,
    key_of,
    load,
    save,
)
from bayesref.grading.diagnosis import Answered
from bayesref.grading.failures.conclusion import Conclusion
from bayesref.grading.failures.dependence import Replayer
from bayesref.grading.implementation import Implementation, Reply, Session
from bayesref.grading.invalid_check import INVALID
from bayesref.grading.judging.case import OUTSIDE
from bayesref.grading.judging.support import off_support
from bayesref.grading.questions.source import cases
from bayesref.grading.report import Failure, QuantityReport, Report
from bayesref.grading.settings import Scope, Settings
from bayesref.grading.workers.job import Job
from bayesref.numerics.floats import FLOAT64
from bayesref.version import __version__

Rows = Callable[[], Iterable[Sequence[Any]]]
Source = Implementation | Rows


def _dtype(found: QuantityReport) -> str:
    return str(found.accuracy.get("dtype", FLOAT64.name))


def _recorded_dtype(baseline: Baseline, name: str) -> str | None:
    if name in baseline.graded:
        return baseline.graded[name].dtype
    return FLOAT64.name if name in baseline.quantities else None


def _require_same_format(path: str | PathLike[str], baseline: Baseline, report: Report) -> None:
    for name, found in report.quantities.items():
        recorded = _recorded_dtype(baseline, name)
        if found.cases and recorded not in (None, _dtype(found)):
            raise InvalidError(
                f"{path} records {name} in {recorded}, and this run is in {_dtype(found)};"
                " keep a baseline for each dtype"
            )


class _Live(ExitStack):
    """An implementation, which is started only if there is something to ask."""

    def __init__(self, implementation: Implementation, settings: Settings) -> None:
        super().__init__()
        self._settings = settings.suited_to(implementation)
        implementation = settings.in_its_format(implementation)
        self._job = Job("", implementation, settings.seed, settings.known, settings.only)

    @cached_property
    def _session(self) -> Session:
        return self.enter_context(self._job.implementation.open())

    def offers(self, name: str) -> bool:
        """Of a quantity that a report lacks: it may only have fallen to another shard."""
        declared = self._session.declared()
        return "@" not in name if declared is None else name in declared

    def changes(self, quantity: Quantity, found: QuantityReport, entry: Entry) -> Changes:
        settings = self._settings.by_default_in(_dtype(found))
        job, session, scope = self._job, self._session, settings.scope(quantity)
        if quantity.is_sampler:
            return SamplerRecord(job, session, quantity, scope).changes(found, entry)
        replayer = Replayer(job, session, scope.timeout)
        conclusion = Conclusion(quantity, scope, job.implementation.words, replayer=replayer)
        ask = answers.asking(session, quantity, scope)
        return EntryComparison(entry, found, conclusion, ask, is_file=False).changes()

    def record(self, quantity: Quantity, found: QuantityReport, old: Entry) -> Entry:
        settings = self._settings.by_default_in(_dtype(found))
        job, session, scope = self._job, self._session, settings.scope(quantity)
        if quantity.is_sampler:
            return SamplerRecord(job, session, quantity, scope).record(found, old)
        fresh = islice(cases(quantity, settings, as_run=True), answers.MOST_INPUTS)
        ask = answers.asking(session, quantity, scope)
        return answers.record(quantity, found, old, ask, (case.args for case in fresh))


class _FileOfAnswers(ExitStack):
    """Its inputs are its own, so what matters is its failures and the rows that were recorded."""

    def __init__(
        self, rows: Rows, report: Report, settings: Settings, entries: Mapping[str, Entry]
    ):
        super().__init__()
        self._rows, self._report, self._settings, self._entries = rows, report, settings, entries

    def offers(self, name: str) -> bool:
        return name in self._report.quantities

    def _scope(self, quantity: Quantity) -> Scope:
        dtype = _dtype(self._report.quantities[quantity.name])
        return self._settings.by_default_in(dtype).scope(quantity)

    @cached_property
    def _kept(self) -> dict[str, list[Answered]]:
        kept: dict[str, list[Answered]] = defaultdict(list)
        keys = {name: set(answers.recorded_keys(entry)) for name, entry in self._entries.items()}
        for name, args, value, *_ in self._rows():
            quantity = catalogue.find(name).taking(args)
            if (name := quantity.name) not in self._report.quantities:
                continue
            if case := answers.case_at(quantity, args, self._scope(quantity)):
                judgement = case.judge(Reply.of(value))
                if judgement.outcome == "fail" or key_of(case.args) in keys.get(name, ()):
                    kept[name].append(Answered(case, judgement))
        return kept

    def changes(self, quantity: Quantity, found: QuantityReport, entry: Entry) -> Changes:
        conclusion = Conclusion(quantity, self._scope(quantity), ("--values", self._report.target))
        kept = self._kept[quantity.name]
        return EntryComparison(entry, found, conclusion, lambda _: kept, is_file=True).changes()

    def record(self, quantity: Quantity, found: QuantityReport, old: Entry) -> Entry:
        wrong = [each for each in self._kept[quantity.name] if each.judgement.outcome == "fail"]
        return answers.record(quantity, found, old, lambda _: wrong, iter(()))


def _opened(
    source: Source, report: Report, settings: Settings, baseline: Baseline
) -> _Live | _FileOfAnswers:
    if isinstance(source, Implementation):
        return _Live(source, settings)
    return _FileOfAnswers(source, report, settings, baseline.quantities)


def _not_offered(
    recorded: list[str], report: Report, settings: Settings, opened: _Live | _FileOfAnswers
) -> list[str]:
    """The recorded quantities that have gone."""
    absent = (n for n in recorded if n not in report.quantities and settings.focus in (None, n))
    return [name for name in absent if name in report.unsupported or not opened.offers(name)]


def _is_drawn_outside(quantity: Quantity, failure: Failure) -> bool:
    return failure.source in (OUTSIDE, "earlier") and bool(off_support(quantity, failure.args))


def _marked(
    quantity: Quantity, changes: Changes, *, is_other_draw: bool, predates_outside: bool
) -> tuple[list[Failure], list[str]]:
    """The failures with the known ones marked, and notes for the run.

    `is_other_draw`: this run's cases may differ from those of the run that was recorded.
    `predates_outside`: that run asked nothing outside the support.
    """
    failures, notes = list(changes.regressions), list(changes.notes)
    for failure, novelty in changes.judged:
        if novelty and predates_outside and _is_drawn_outside(quantity, failure):
            notes.append(
                f"{quantity.name} is wrong outside the support or at a point that is not whole,"
                " where this baseline's run did not ask; fix it, or record it with"
                f" --update-baseline; see it with {failure.replay}"
            )
        elif novelty and is_other_draw and changes.is_unchanged:
            # The cases are all that is seen to differ, so what they find was there before.
            notes.append(
                f"{quantity.name} answers its recorded inputs as before, but this run met a failure"
                f" of a kind that the baseline lacks; see it with {failure.replay}"
            )
        elif novelty:
            failures.append(replace(failure, diagnosis=f"{novelty}; {failure.diagnosis}"))
            continue
        failures.append(replace(failure, known=True))
    return failures, notes


def _apart_from_invalid(found: QuantityReport) -> tuple[QuantityReport, list[Failure]]:
    valid = tuple(failure for failure in found.failures if failure.source != INVALID)
    return replace(found, failures=valid), [f for f in found.failures if f.source == INVALID]


def _recorded(opened: _Live | _FileOfAnswers, found: QuantityReport, old: Entry) -> Entry:
    """Failures at invalid parameters stay until a run that asks them shows them mended."""
    valid, invalid = _apart_from_invalid(found)
    faults = list(map(RecordedFault.of, invalid))
    if INVALID not in found.tiers:
        faults = [fault for fault in old.faults if fault.tier == INVALID]
    old.faults = [fault for fault in old.faults if fault.tier != INVALID]
    entry = opened.record(catalogue.find(found.name), valid, old)
    entry.faults += faults
    return entry


def _compared(
    found: QuantityReport, baseline: Baseline, opened: _Live | _FileOfAnswers, seed: int
) -> tuple[QuantityReport, list[str]]:
    name, quantity = found.name, catalogue.find(found.name)
    is_file, is_format_1 = isinstance(opened, _FileOfAnswers), name not in baseline.graded
    entry = baseline.quantities.get(name)
    found, invalid = _apart_from_invalid(found)
    # Recorded inputs show exactly what is no longer answered, and counts only roughly.
    is_counted = is_file or entry is None
    counts = baseline.graded[name].domains if is_counted and not is_format_1 else {}
    shortfall = coverage.shortfall(counts, found, is_file=is_file)
    # The same invalid parameters are asked in every run, so a recorded failure recurs exactly.
    faults = entry.faults if entry else []
    accepted = {key_of(fault.args) for fault in faults if fault.tier == INVALID}
    if entry is not None:
        entry = msgspec.structs.replace(entry, faults=[f for f in faults if f.tier != INVALID])
        entry = None if entry.is_empty else entry
    if entry is None:
        unexcused = "new fault: the baseline records none of this quantity"
        changes = Changes([], [(failure, unexcused) for failure in found.failures], False, [])
    else:
        changes = opened.changes(quantity, found, entry)
    failures, notes = _marked(
        quantity,
        changes,
        is_other_draw=is_format_1
        or not entry
        or (seed, __version__) != (entry.seed, entry.drawn_by),
        predates_outside=is_format_1 and (baseline.from_format_1 or entry is not None),
    )
    failures += [replace(each, known=key_of(each.args) in accepted) for each in invalid]
    if lost := coverage.lost_partials(baseline.graded.get(name), found):
        notes = []  # Its wrong answers are not mended, but gone.
    shortfall = found.shortfall or lost or changes.shortfall or shortfall
    return replace(found, failures=tuple(failures), shortfall=shortfall), notes


def compare(
    path: str | PathLike[str], report: Report, source: Source, settings: Settings
) -> Report:
    """The report with known failures marked, and with what the recorded inputs show added."""
    baseline = load(path)
    if report.interrupted:
        return report
    _require_same_format(path, baseline, report)
    quantities, notes = dict(report.quantities), list(report.notes)
    # If nothing that is recorded is known to be this target's, all of it may be.
    owners = {graded.target for graded in baseline.graded.values()}
    is_unknown = report.target not in owners and baseline.graded.keys().isdisjoint(quantities)
    offered = baseline.graded if is_unknown else report.quantities
    recorded = coverage.recorded_names(baseline, settings, report.target, offered)
    gone: list[str] = []
    try:
        with _opened(source, report, settings, baseline) as opened:
            gone = _not_offered(recorded, report, settings, opened)
            for name, found in report.quantities.items():
                if found.cases:
                    quantities[name], more = _compared(found, baseline, opened, report.seed)
                    notes += more
                elif name in recorded:
                    why = "the baseline records it, and none of its cases was graded"
                    quantities[name] = replace(found, required=True, shortfall=why)
    except KeyboardInterrupt:
        report = replace(report, interrupted=True)
    quantities |= {name: QuantityReport(name, shortfall=coverage.NOT_OFFERED) for name in gone}
    unsupported = tuple(name for name in report.unsupported if name not in gone)
    return replace(report, quantities=quantities, notes=tuple(notes), unsupported=unsupported)


def _drop(baseline: Baseline, names: Collection[str]) -> None:
    for name in names:
        baseline.quantities.pop(name, None)
        baseline.graded.pop(name, None)


def forget(path: str | PathLike[str], name: str) -> None:
    """Drop all that is recorded of a quantity."""
    _drop(baseline := load(path), [name])
    save(path, baseline)


def update(path: str | PathLike[str], report: Report, source: Source, settings: Settings) -> Report:
    """Record the report's faults, and how much it graded.

    A selected quantity that is no longer offered is dropped. Others that were not graded stay.
    """
    if report.interrupted:
        return replace(report, notes=(*report.notes, "the baseline was left as it was"))
    baseline = load(path) if Path(path).exists() else Baseline({})
    _require_same_format(path, baseline, report)
    quantities, entries = dict(report.quantities), dict(baseline.quantities)
    recorded = coverage.recorded_names(baseline, settings, report.target, report.quantities)
    with _opened(source, report, settings, baseline) as opened:
        gone = _not_offered(recorded, report, settings, opened)
        for name, found in report.quantities.items():
            if not found.cases:
                continue
            graded = baseline.graded.setdefault(name, Graded(report.target, dtype=_dtype(found)))
            graded.target, counts = report.target, graded.domains
            graded.left_out = list(found.left_out)
            key = coverage.domain_key(found, is_file=isinstance(opened, _FileOfAnswers))
            counts[key] = counts.get(key, {}) | coverage.counts_of(found)
            if found.failures or name in entries:
                entry = _recorded(opened, found, entries.pop(name, Entry([])))
                entry.seed, entry.drawn_by = report.seed, __version__
                if not entry.is_empty:
                    entries[name] = entry
                known = tuple(replace(failure, known=True) for failure in found.failures)
                quantities[name] = replace(found, failures=known)
    baseline.quantities = entries
    _drop(baseline, gone)
    baseline.from_format_1 &= bool(settings.only) or settings.shard[1] > 1
    save(path, baseline)
    notes = [f"the baseline {path} now records faults in {len(entries)} of the quantities"]
    notes += [f"dropped from the baseline, as no longer offered: {', '.join(gone)}"] * bool(gone)
    return replace(report, quantities=quantities, notes=(*report.notes, *notes))
