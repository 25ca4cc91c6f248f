"""A baseline for a model's code: the named mistakes that are meant, such as a prior left out.

A named mistake accounts for the whole difference, so any further fault changes the diagnosis. One
that is not named could hide others behind it, and is never excused.
"""

from dataclasses import replace
from pathlib import Path
from typing import Final

from bayesref.grading.baseline.file import Baseline, Entry, RecordedFault, load, save
from bayesref.grading.report import Report

_SYMPTOMS: Final = ("wrong", "tempered", "single_precision", "nan", "infinite")
_NOT_NAMED: Final = (*_SYMPTOMS, "error", "crash", "timeout", "adapter")


def against_baseline(path: Path, report: Report, model: str | Path, *, update: bool) -> Report:
    """The report with its known failures marked. A file may serve several models."""
    baseline = load(path) if path.exists() or not update else Baseline({})
    quantities, notes = {}, list(report.notes)
    for name, found in report.quantities.items():
        key = f"{name} of {Path(model).name}"
        if update and not report.interrupted:
            faults = [
                RecordedFault(f.cause, f.tier, {}, f.diagnosis)
                for f in found.failures
                if f.cause not in _NOT_NAMED
            ]
            baseline.quantities[key] = Entry(faults)
        known = {fault.diagnosis for fault in baseline.quantities.get(key, Entry([])).faults}
        failures = tuple(replace(f, known=f.diagnosis in known) for f in found.failures)
        quantities[name] = replace(found, failures=failures)
        if update and not all(failure.known for failure in failures):
            notes.append(f"{name}: a baseline records only mistakes that are named")
    if update:
        save(path, baseline)
    return replace(report, quantities=quantities, notes=tuple(notes))
