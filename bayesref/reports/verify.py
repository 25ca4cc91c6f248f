"""An audit, for people and for programs."""

import os
import shlex
from collections.abc import Iterator
from typing import Any, Final

from msgspec import to_builtins
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from bayesref.golden import Audit, Finding
from bayesref.golden.store import line_of
from bayesref.reports.terminal import VERDICT_STYLES, console
from bayesref.reports.verify_tables import Section, sections
from bayesref.text import printable, printable_lines

MOST_PROBLEMS: Final = 20

_GAP: Final = 2
_WIDTH_IN_A_PIPE: Final = 160
_STYLES: Final = {
    "FAILED": "bold red",
    "UNDECIDED": "bold yellow",
    "differs": "yellow",
    "erratum": "yellow",
    "not": "dim",
}


def audit_json(audit: Audit) -> dict[str, Any]:
    """Every claim, formula and law, and the golden values that did not pass."""
    document: dict[str, Any] = {"version": 1, "verdict": audit.verdict, "seed": audit.seed}
    document["longer"] = audit.longer
    document["counts"] = {s: audit.count(s) for s in ("pass", "fail", "undecided", "not checked")}
    document["claims"] = [_json(f) for f in audit.of("claims") + audit.of("tobit")]
    for section in ("formulas", "laws"):
        document[section] = [_json(finding) for finding in audit.of(section)]
    for section in ("values", "reported"):
        others = [_json(finding) for finding in audit.of(section) if finding.state != "pass"]
        document[section] = {"records": len(audit.of(section)), "not_reproduced": others}
    document["problems"] = [_json(finding) | {"alike": n} for finding, n in audit.problems()]
    return document


def _json(finding: Finding) -> dict[str, Any]:
    fields = to_builtins(finding) | {"replay": shlex.join(finding.replay)}
    return {key: item for key, item in fields.items() if item not in (None, "")}


def print_audit(audit: Audit) -> None:
    out = console()
    if not (out.is_terminal or "COLUMNS" in os.environ):
        out.width = _WIDTH_IN_A_PIPE
    for section in sections(audit):
        _print_section(out, section)
    problems = list(audit.problems())
    for finding, alike in problems[:MOST_PROBLEMS]:
        # The terminal wraps these, so that a number or a command can be copied whole.
        for line in _problem(finding, alike):
            out.print(line, soft_wrap=True)
        out.print()
    if len(problems) > MOST_PROBLEMS:
        out.print(f"{len(problems) - MOST_PROBLEMS:,} more went wrong; --json lists them all.\n")
    out.print(Text.assemble((audit.verdict.upper(), VERDICT_STYLES[audit.verdict]), _tally(audit)))


def _cells(row: tuple[str, ...]) -> list[Text]:
    style = _STYLES.get(row[-1].split()[0], "green")
    return [*(Text(printable_lines(cell)) for cell in row[:-1]), Text(row[-1], style)]


def _print_section(out: Console, section: Section) -> None:
    out.print(section.title, style="bold")
    if widths := _widths(section, out.width):
        out.print(_table(section, widths))
    else:
        for row in section.rows:
            _print_stacked(out, section.header, _cells(row))
    if section.notes:
        out.print()
    for note in section.notes:
        out.print(printable(note))
    out.print()


def _widths(section: Section, room: int) -> list[int] | None:
    """Column widths that break no word and no status; None if there is no room for a table."""
    widths, floors = [], []
    for column in zip(section.header, *section.rows, strict=True):
        text = printable_lines("\n".join(column))
        widths.append(max(map(cell_len, text.split("\n"))))
        floors.append(max(map(cell_len, text.split())))
    floors[1], floors[-1] = max(floors[1], min(widths[1], section.least_prose)), widths[-1]
    room -= _GAP * (len(widths) - 1)
    if sum(floors) > room:
        return None
    widths = [min(width, room) for width in widths]
    while sum(widths) > room:
        widths[max(range(len(widths)), key=lambda i: widths[i] - floors[i])] -= 1
    return widths


def _table(section: Section, widths: list[int]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for place, (heading, width) in enumerate(zip(section.header, widths, strict=True), 1):
        # The box itself leaves one space of the gap.
        gap = 0 if place == len(widths) else _GAP - 1
        table.add_column(heading, width=width + gap, overflow="fold")
    for row in section.rows:
        *cells, status = _cells(row)
        table.add_row(*(Padding(cell, (0, _GAP - 1, 0, 0)) for cell in cells), status)
    return table


def _print_stacked(out: Console, header: tuple[str, ...], cells: list[Text]) -> None:
    pairs = zip(header[2:-1], cells[2:-1], strict=True)
    details = (f"; {heading.lower()}: {cell}" for heading, cell in pairs)
    out.print(Text.assemble(cells[0], ": ", cells[-1], *details))
    out.print(Padding(cells[1], (0, 0, 0, 4), expand=False))


def _problem(finding: Finding, alike: int) -> Iterator[Text]:
    word = "FAILED" if finding.state == "fail" else "UNDECIDED"
    others = f" (the smallest of {alike})" if alike > 1 else ""
    yield Text.assemble((word, _STYLES[word]), printable(f" {finding.name}{others}"))
    yield Text(printable(f"  {finding.problem}"))
    details = {"input": finding.input, "recorded": finding.expected, "computed": finding.got}
    for label, item in details.items():
        if item is not None:
            yield Text(printable(f"  {label + ':':<10}{line_of(item)}"))
    yield Text(printable(f"  {'replay:':<10}{shlex.join(finding.replay)}"))


def _tally(audit: Audit) -> str:
    counts = {
        "passed": audit.count("pass"),
        "failed": audit.count("fail"),
        "undecided": audit.count("undecided"),
        "not checked": audit.count("not checked"),
    }
    return ": " + ", ".join(f"{count:,} {word}" for word, count in counts.items() if count) + "."
