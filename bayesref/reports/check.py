"""A check in the terminal: the faults, gross ones first, then a table, and what went ungraded."""

from collections import Counter
from collections.abc import Iterator
from math import inf
from typing import Final

from rich.console import Console
from rich.text import Text

from bayesref.errors import listed
from bayesref.grading.report import QuantityReport, Report
from bayesref.reports import check_words as words
from bayesref.reports.terminal import GAP, aligned, column_widths, room_on
from bayesref.text import printable

_COLOURS: Final = {
    "pass": "green",
    "partial": "yellow",
    "inexact": "yellow",
    "fail": "bold red",
    "inconclusive": "yellow",
    "known": "cyan",
}
_HEADINGS: Final = ("quantity", "tier", "verdict", "cases", "failed", "median", "worst", "ungraded")
_WORD_COLUMNS: Final = 3
_MOST_IN_FULL: Final = 12
"""Of the new faults. The others get a line each."""
_MOST_TABULATED: Final = 40
"""With more quantities than this, those that pass are left out of the table; and if that leaves
too many, so are those whose faults are listed above it."""


def _rows(quantity: QuantityReport) -> Iterator[tuple[str, ...]]:
    if not quantity.tiers:
        yield printable(quantity.name), "", quantity.verdict, "0", "", "", "", ""
    for place, (name, tier) in enumerate(quantity.tiers.items()):
        failed, ungraded = (
            f"{n:,}" * bool(n) for n in (tier.failed, sum(tier.not_graded.values()))
        )
        digits = map(words.digits_words, (tier.median_digits, tier.worst_digits))
        yield (
            quantity.name * (not place),
            name,
            words.tier_standing(quantity, tier),
            f"{tier.cases:,}",
            failed,
            *digits,
            ungraded,
        )


def _stacked(rows: list[tuple[str, ...]]) -> Iterator[Text]:
    """The table as a list, for a terminal that is too narrow for it."""
    for name, tier, verdict, cases, failed, median, worst, ungraded in rows:
        if name:
            yield Text(name, "bold")
        yield Text.assemble(f"  {tier} " if tier else "  ", (verdict, _COLOURS.get(verdict, "")))
        counts = zip((cases, failed, ungraded), ("cases", "failed", "ungraded"), strict=True)
        yield Text("    " + ", ".join(f"{count} {what}" for count, what in counts if count))
        if median:
            yield Text(f"    digits: median {median}, worst {worst}")


def _table(quantities: list[QuantityReport], room: float) -> Iterator[Text]:
    """Laid out here, since a table that is squeezed to a narrow terminal would cut its cells."""
    rows = [_HEADINGS, *(row for quantity in quantities for row in _rows(quantity))]
    widths = column_widths(rows)
    if sum(widths) + 2 * (len(widths) - 1) > room:
        yield from _stacked(rows[1:])
        return
    digits_start = sum(widths[:5]) + 2 * 5
    yield Text(" " * digits_start + "digits".center(widths[5] + widths[6] + 2).rstrip(), "bold")
    for row, padded in zip(rows, aligned(rows, _WORD_COLUMNS), strict=True):
        cells = list(map(Text, padded))
        cells[2].stylize(_COLOURS.get(row[2], ""))
        line = Text(GAP, "bold" if row is _HEADINGS else "").join(cells)
        line.rstrip()
        yield line


def _faults(report: Report) -> Iterator[Text]:
    if headline := words.headline(report):
        yield from (Text(headline, "bold"), Text())
    new = [fault for fault in report.faults if not fault.failure.known]
    for fault in new[:_MOST_IN_FULL]:
        first, *rest = words.fault_lines(report, fault)
        style = "bold red" if fault.failure.severity == "gross" else "bold yellow"
        yield from (Text(first, style), *map(Text, rest), Text())
    if others := new[_MOST_IN_FULL:]:
        yield Text(
            f"{len(others)} more (--only NAME, --json and --html give them in full):", "bold"
        )
        yield from (Text(words.fault_in_brief(report, fault)) for fault in others)
    known = [fault for fault in report.faults if fault.failure.known]
    for fault in known:
        also = f"; also in {listed(fault.also_in, words.MOST_NAMED)}" * bool(fault.also_in)
        yield Text(f"known: {words.fault_lines(report, fault)[0]}{also}", "dim")
    if others or known:
        yield Text()


def _implemented(report: Report) -> list[QuantityReport]:
    return [quantity for quantity in report.quantities.values() if not quantity.is_unimplemented]


def _by_quantities(pairs: list[tuple[str, str]], everyone: int) -> Iterator[str]:
    """Each text once, after the quantities that it is true of."""
    names: dict[str, list[str]] = {}
    for name, text in pairs:
        names.setdefault(text, []).append(name)
    for text, alike in names.items():
        yield text if len(alike) == everyone else f"{listed(alike, words.MOST_NAMED)}: {text}"


def _remarks(report: Report) -> Iterator[str]:
    quantities = _implemented(report)
    scopes = [
        (q.name, f"{words.domain_words(q)}; {words.accuracy_words(q)}")
        for q in quantities
        if q.accuracy
    ]
    yield from (f"graded: {line}" for line in _by_quantities(scopes, len(scopes)))
    tried = {(law, verdict) for q in quantities for law, verdict in q.laws.items()}
    if tried:
        broken, held = (
            {law for law, was in tried if was == verdict} for verdict in ("fail", "pass")
        )
        others = {"broken": len(broken), "unsettled": len(dict(tried).keys() - broken - held)}
        counts = "".join(f", {count} {word}" for word, count in others.items() if count)
        yield f"laws: {len(held - broken)} held{counts}"
    if missing := [q.name for q in report.quantities.values() if q.is_unimplemented]:
        yield f"not implemented, so not graded: {', '.join(missing)}"
    if ungraded := sum((Counter(q.not_graded) for q in quantities), Counter[str]()):
        yield f"cases not graded: {words.not_graded_words(ungraded)}"
    if report.unsupported:
        count = len(report.unsupported)
        yield f"not offered, so not graded: {count} of the quantities (--json lists them)"
    notes = [(q.name, note) for q in quantities for note in q.notes]
    yield from (f"note: {line}" for line in (*_by_quantities(notes, 0), *report.notes))
    short = [(q.name, q.shortfall) for q in quantities if q.shortfall]
    yield from (f"inconclusive: {line}" for line in _by_quantities(short, 0))
    if never := [name for name in report.never_graded if name not in missing]:
        yield f"never graded: {listed(never, words.MOST_NAMED)}"
    if report.interrupted:
        yield "interrupted: this is the report so far"


def _conclusion(report: Report) -> Text:
    standings = Counter(map(words.standing, _implemented(report)))
    counts = ", ".join(f"{standings[name]} {name}" for name in _COLOURS if standings[name])
    if missing := len(report.quantities) - standings.total():
        counts += f"{', ' * bool(counts)}{missing} not implemented"
    cases = sum(quantity.cases for quantity in report.quantities.values())
    target = printable(report.target + f" ({report.version})" * bool(report.version))
    summary = f"quantities: {counts}; cases: {cases:,}" if counts else "nothing was graded"
    summary = "; ".join(filter(None, (summary, report.mostly_declined)))
    verdict = (report.standing.upper(), _COLOURS.get(report.standing, "yellow"))
    return Text.assemble(verdict, f"  {target}, seed {report.seed}; {summary}")


def _text(report: Report, room: float) -> Text:
    lines, tabulated = [*_faults(report)], _implemented(report)
    remarks = [*_remarks(report)]
    if len(tabulated) > _MOST_TABULATED:
        tabulated = [quantity for quantity in tabulated if words.standing(quantity) != "pass"]
        left_out = "pass"
        if len(tabulated) > _MOST_TABULATED:
            tabulated, left_out = [q for q in tabulated if not q.failures], "pass or have faults"
        remarks.insert(
            0, f"the quantities that {left_out} are not listed (--json and --html list them)"
        )
    lines += [*_table(tabulated, room), Text()] if tabulated else []
    lines += [*(Text(printable(line)) for line in remarks), _conclusion(report)]
    return Text("\n").join(lines)


def plain_text(report: Report) -> str:
    return _text(report, inf).plain


def show(report: Report, console: Console) -> None:
    # A replay line must stay one line, to be copied.
    console.print(_text(report, room_on(console)), soft_wrap=True)
