"""A check of a model's code in the terminal: each fault under its line, then what was compared."""

from collections.abc import Iterator, Mapping
from typing import Any, Final

from rich.console import Console
from rich.text import Text

from bayesref.errors import listed
from bayesref.grading.model_code.conclusion import ModelFailure
from bayesref.grading.report import Fault, QuantityReport, Report
from bayesref.reports import check_words as words
from bayesref.text import printable

_COLOURS: Final = {"pass": "green", "fail": "bold red"}
_MOST_NAMES: Final = 6
_MOST_ELEMENTS: Final = 3


def _number(value: Any) -> str:
    if not isinstance(value, list):
        return f"{value:.6g}"
    shown = [*map(_number, value[:_MOST_ELEMENTS]), *"…" * (len(value) > _MOST_ELEMENTS)]
    return f"[{', '.join(shown)}]"


def _point(args: Mapping[str, Any]) -> str:
    return listed([f"{name}={_number(value)}" for name, value in args.items()], _MOST_NAMES)


def _pair(got: float, expected: float) -> tuple[str, ...]:
    """With enough digits to tell them apart."""
    pairs = ((f"{got:.{digits}g}", f"{expected:.{digits}g}") for digits in (6, 9, 12, 17))
    return next((pair for pair in pairs if pair[0] != pair[1]), (repr(got), repr(expected)))


def _fault(fault: Fault) -> Iterator[Text]:
    failure = fault.failure
    style = "dim" if failure.known else "bold red" if failure.severity == "gross" else "bold yellow"
    yield Text(printable("known: " * failure.known + failure.diagnosis), style)
    if failure.known:
        return
    lines = [*failure.written[:_MOST_NAMES]] if isinstance(failure, ModelFailure) else []
    lines.append(f"at {_point(failure.args)}")
    if isinstance(failure.got, dict):
        ((name, got),) = failure.got.items()
        got, expected = _pair(got, float(failure.expected[name]))
        lines.append(f"the code's derivative for {name} is {got}, and the file's is {expected}")
    elif failure.got is not None:
        got, expected = _pair(failure.got, float(failure.expected))
        lines.append(f"the code gives {got}, and the file {expected} with the code's constant")
    yield from (Text(f"  {printable(line)}") for line in lines)


def _counts(quantity: QuantityReport) -> str:
    found = f"{quantity.failed:,} of {quantity.cases:,} points differ"
    if not quantity.failed:
        digits = (tier.median_digits for tier in quantity.tiers.values() if tier.cases)
        found = f"{quantity.cases:,} points agree, most to {min(d or 0 for d in digits):.0f} digits"
    found += f" in {words.format_of(quantity).name}"
    if quantity.not_graded:
        found += f"; not graded: {words.not_graded_words(quantity.not_graded)}"
    return f"{quantity.name}: {found}"


def _text(report: Report) -> Text:
    lines = [line for fault in report.faults for line in (*_fault(fault), Text())]
    quantities = report.quantities.values()
    remarks = [_counts(quantity) for quantity in quantities if quantity.cases]
    remarks += (f"note: {note}" for note in report.notes)
    for quantity in quantities:
        if quantity.verdict == "inconclusive":
            reason = quantity.shortfall or "no point was graded"
            remarks.append(f"inconclusive: {quantity.name}: {reason}")
    remarks += ["interrupted: this is the report so far"] * report.interrupted
    faults = sum(not fault.failure.known for fault in report.faults)
    summary = f"{faults} fault{'s' * (faults > 1)}" if faults else "no fault found"
    summary = summary.replace("no fault", "no new fault") if report.faults else summary
    summary = summary if report.verdict != "inconclusive" else "not settled"
    target = report.target + f" ({report.version})" * bool(report.version)
    verdict = report.standing.upper(), _COLOURS.get(report.standing, "yellow")
    last = Text.assemble(verdict, printable(f"  {target}, seed {report.seed}: {summary}"))
    return Text("\n").join([*lines, *(Text(printable(line)) for line in remarks), last])


def plain_text(report: Report) -> str:
    return _text(report).plain


def show(report: Report, console: Console) -> None:
    console.print(_text(report), soft_wrap=True)
