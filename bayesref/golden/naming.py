"""The names by which records and laws are reported and selected, such as values/beta.cdf/2."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Final

from bayesref import catalogue
from bayesref.catalogue.subjects import FIRST_SUBJECTS
from bayesref.errors import InvalidError, quoted, suggestion
from bayesref.golden.records import Case, Record
from bayesref.golden.store import VALUES, Files

_LATER_OPERATIONS: Final = ("entropy", "kl", "bayes_factor_within", "log_bayes_factor_within")


def named(files: Files) -> Iterator[tuple[str, str, Record]]:
    """Each record, after its file and its name. A quantity's records count from 1."""
    counts: Counter[str] = Counter()
    for file, records in files.items():
        section = file.partition("/")[0]
        for record in records:
            if isinstance(record, Case):
                counts[group := f"{section}/{record.quantity}"] += 1
                yield file, f"{group}/{counts[group]}", record
            else:
                yield file, f"{section}/{record.id}", record


def unrecorded(files: Files) -> list[catalogue.Quantity]:
    """The quantities that have a value, and no record of it under values/."""
    recorded = {
        record.quantity
        for file, records in files.items()
        for record in records
        if file.startswith(f"{VALUES}/") and isinstance(record, Case)
    }
    return [q for q in catalogue.quantities() if not (q.is_sampler or q.name in recorded)]


def added_since(files: Files) -> set[str]:
    """The names of the quantities that release 0.2.0 lacked, if the files hold none of them."""
    newer = {
        quantity.name
        for quantity in catalogue.quantities()
        if quantity.subject.name not in FIRST_SUBJECTS
        or quantity.operation in _LATER_OPERATIONS
        or quantity.declared.gradient_of
    }
    records = (record for _, _, record in named(files) if isinstance(record, Case))
    return set() if any(record.quantity in newer for record in records) else newer


def _selectors(name: str) -> list[str]:
    """What selects a name: its start up to any slash, with or without the section."""
    parts = name.split("/")
    return ["/".join(parts[i:j]) for i in (0, 1) for j in range(i + 1, len(parts) + 1)]


def selected(names: Sequence[str], patterns: Sequence[str]) -> set[str]:
    """The names that fit any of the globs, or all of them. A glob that fits none is an error."""
    if not patterns:
        return set(names)
    by_selector = defaultdict(set)
    for name in names:
        for selector in _selectors(name):
            by_selector[selector].add(name)

    def fitting(glob: str) -> set[str]:
        # A plain name is looked up, so that a long list of them takes no longer than one glob.
        selectors = (
            [glob] if glob in by_selector else (h for h in by_selector if fnmatchcase(h, glob))
        )
        return {name for selector in selectors for name in by_selector[selector]}

    chosen = set()
    for pattern in patterns:
        glob = pattern.rstrip("/")
        # A glob that fits nothing may name a family, as hdr does for hdr.mass and hdr.shortest.
        fits = fitting(glob) or fitting(f"{glob}.*")
        if not fits:
            hint = suggestion(pattern, by_selector)
            raise InvalidError(f"nothing matches {quoted(pattern)}{hint or '; see --list'}")
        chosen |= fits
    return chosen
