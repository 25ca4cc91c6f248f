"""What regenerating the golden files would change, for people and for programs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from bayesref.golden import Change, Regeneration
from bayesref.golden.store import line_of
from bayesref.text import printable


def regeneration_json(plan: Regeneration, *, written: bool) -> dict[str, Any]:
    return {
        "version": 1,
        "folder": str(plan.folder),
        "written": written,
        "files": [f"{name}.jsonl" for name in plan.files],
        "not_checked": plan.not_checked,
        "changes": to_builtins(plan.changes),
    }


def print_regeneration(plan: Regeneration, *, written: bool) -> None:
    for change in plan.changes:
        for line in _lines(change):
            print(printable(line))
    counts = Counter(change.action for change in plan.changes)
    tally = ", ".join(f"{action} {count:,}" for action, count in counts.items())
    summary = f"{plan.folder}: {tally or 'up to date'}."
    if plan.files:
        summary += " Written." if written else " Nothing was written; add --write to do so."
    if plan.stuck:
        summary += " What is stuck or left out needs a fix in the reference, or in the record."
    if plan.not_checked:
        summary += f" {plan.not_checked} Tobit claims were not recomputed, for want of --norrander."
    print(printable(summary))


def _lines(change: Change) -> Iterator[str]:
    old, new = to_builtins(change.old) or {}, to_builtins(change.new) or {}
    given = (new or old).get("args")
    yield f"{change.action} {change.name}" + (f" {line_of(given)}" if given else "")
    if change.problem:
        yield f"  {change.problem}"
    for key in ("as_printed", "value"):
        if new and old.get(key) != new.get(key):
            if key in old:
                yield f"  - {key}: {line_of(old[key])}"
            yield f"  + {key}: {line_of(new[key])}"
