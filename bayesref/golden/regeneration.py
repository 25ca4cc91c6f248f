"""Bringing the golden files up to date with the reference. No record is ever removed."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final, Literal

from msgspec.structs import replace

from bayesref.errors import InvalidError
from bayesref.golden import norrander, store
from bayesref.golden.answers import Answer, answer, answer_of_text
from bayesref.golden.checks import check_record
from bayesref.golden.findings import finding_of_error
from bayesref.golden.model_files import MODEL_FILE
from bayesref.golden.naming import named, unrecorded
from bayesref.golden.records import Case, Misprint, Record, TobitClaim
from bayesref.golden.seeding import seeded_cases
from bayesref.reference.methods.precision import work

SLOW_WORK: Final = 150_000
"""About 0.1 s of mpmath's work. It is counted and not timed, so that it is repeatable."""


@dataclass(frozen=True)
class Change:
    """What cannot be computed is `stuck` and stays as it is, or if newly drawn is `left out`."""

    name: str
    action: Literal["add", "change", "stuck", "left out"]
    old: Record | None
    new: Record | None
    problem: str = ""


@dataclass(frozen=True)
class Regeneration:
    """What would change in a folder of golden files. Nothing does until `write`."""

    folder: Path
    changes: list[Change]
    not_checked: int
    """How many claims were passed over for want of the Norrander data."""
    files: store.Files = field(repr=False)
    """The files that would change, as they would be."""

    @property
    def stuck(self) -> bool:
        return any(change.action in ("stuck", "left out") for change in self.changes)

    def write(self) -> None:
        if self.folder.resolve() == store.INSTALLED.resolve():
            raise InvalidError(
                "the installed golden files are not rewritten; work in a checkout, or give --golden"
                f" a copy of {self.folder}"
            )
        for name, records in self.files.items():
            store.write(self.folder, name, records)


def regenerate(
    golden: str | os.PathLike[str] | None = None,
    *,
    norrander_data: str | os.PathLike[str] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Regeneration:
    """Recompute every record, and draw records for each quantity that has none."""
    folder = store.find_folder(golden)
    files = store.load(folder)
    data = norrander.find_data(norrander_data)
    figures = norrander.figures_of(norrander.read_model(data)) if data else {}
    old = list(named(files))
    changes = _seed(files)
    known, entries = {name for _, name, _ in old}, list(named(files))
    renewed, touched = store.Files(), []
    for done, (file, name, record) in enumerate(entries, 1):
        kept: Record | None = record if name in known else None
        if data or not isinstance(record, TobitClaim):
            for change in _change(name, kept, record, figures):
                changes.append(change)
                if change.new:
                    kept = change.new
                    touched.append(file)
        renewed.setdefault(file, []).extend([kept] if kept else [])
        progress(done, len(entries))
    not_checked = 0 if data else len(files["tobit"])
    return Regeneration(folder, changes, not_checked, {file: renewed[file] for file in touched})


def _seed(files: store.Files) -> list[Change]:
    """Add inputs for each quantity that has none, and give those for which none can be drawn."""
    undrawn = []
    for quantity in unrecorded(files):
        try:
            cases = seeded_cases(quantity)
        except Exception as error:
            name = f"{store.VALUES}/{quantity.name}"
            problem = finding_of_error(name, None, error).problem
            undrawn.append(Change(name, "left out", None, None, problem))
        else:
            files.setdefault(f"{store.VALUES}/{quantity.subject.name}", []).extend(cases)
    return undrawn


def _change(
    name: str, stored: Record | None, record: Record, figures: norrander.Figures
) -> Iterator[Change]:
    try:
        new = _renewed(record, figures)
    except Exception as error:
        problem = finding_of_error(name, record, error).problem
        yield Change(name, "stuck" if stored else "left out", record, None, problem)
    else:
        if new != stored:
            yield Change(name, "add" if record.value in (None, []) else "change", stored, new)


def _renewed(record: Record, figures: norrander.Figures) -> Record:
    """The record with today's values, provided that it would then pass an audit."""
    if isinstance(record, TobitClaim):
        if not norrander.reproduces(record, figures):
            record = replace(record, value=norrander.value_of(record, figures))
        norrander.check_claim(record, figures)
        return record
    new = replace(record, value=_pin(record.value, answer(record.quantity, record.args, "arb")))
    if isinstance(new, Misprint):
        printed = answer_of_text(new, "arb", mended=False)
        new = replace(new, as_printed=_pin(new.as_printed, printed))
    start = work.spent
    check_record(new, thorough=new != record)
    # A record is marked only when first pinned, so a faster method changes no file.
    if isinstance(new, Case) and record.value is None and new.quantity != MODEL_FILE:
        return replace(new, slow=new.slow or work.spent - start > SLOW_WORK)
    return new


def _pin(pinned: Any, computed: Answer) -> Any:
    return pinned if computed.rounds_to(pinned) else computed.pinned
