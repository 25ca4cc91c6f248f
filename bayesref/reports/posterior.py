"""A model's posterior in the terminal: a row for each parameter, with no digit folded or cut."""

from collections.abc import Mapping

from rich.cells import cell_len
from rich.console import Console

from bayesref.posterior.summary import Summary
from bayesref.reports.terminal import GAP, console, room_on, ruled
from bayesref.text import printable

_WIDEST_LABEL = 28


def print_posterior(summary: Summary) -> None:
    out = console()
    out.print(printable(summary.title))
    if rows := summary.table():
        _print_rows(out, rows)
    lines = [(printable(label), text) for label, text in summary.lines()]
    width = min(max(cell_len(label) for label, _ in lines), _WIDEST_LABEL)
    for label, text in lines:
        out.print(label + " " * (width - cell_len(label)) + GAP + text, soft_wrap=True)
    out.print()
    for note in summary.remarks:
        out.print(printable(note))


def _print_rows(out: Console, rows: Mapping[str, Mapping[str, str]]) -> None:
    """A table of parameters; or a block for each, if a narrow terminal would fold the table."""
    headings = ["parameter", *next(iter(rows.values()), ())]
    table = [
        list(map(printable, row))
        for row in (headings, *([n, *cells.values()] for n, cells in rows.items()))
    ]
    lines = ["", *ruled(table)]
    if cell_len(lines[1]) > room_on(out):
        lines = []
        for name, *cells in table[1:]:
            figures = zip(table[0][1:], cells, strict=True)
            lines += ["", name, *(f"  {heading:<12} {cell}" for heading, cell in figures)]
    out.print("\n".join([*lines, ""]), soft_wrap=True)
