"""A check's findings as plain lines, for the terminal, JUnit, pytest and the HTML page alike."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Final

from bayesref.catalogue.result import one_line
from bayesref.errors import listed
from bayesref.grading.answers import leaves, shaped_like
from bayesref.grading.judging.arguments import as_words
from bayesref.grading.report import NOT_GRADED, Failure, Fault, QuantityReport, Report, TierReport
from bayesref.numerics.floats import FLOAT64, FORMATS, FloatFormat
from bayesref.text import printable
from bayesref.version import __version__

_MOST_SHOWN: Final = 400
_MOST_IN_A_CALL: Final = 1_000
MOST_NAMED: Final = 5
_MOST_IN_A_FAULT: Final = 12
_MOST_ELSEWHERE: Final = 3


def _shown(value: Any, format: FloatFormat) -> str:
    text = one_line(shaped_like(value, (as_words(item, format) for item in leaves(value))))
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}…"


def format_of(quantity: QuantityReport) -> FloatFormat:
    return FORMATS[quantity.accuracy.get("dtype") or quantity.domain.get("dtype", FLOAT64.name)]


def _opening(value: Any, format: FloatFormat) -> str:
    is_long = isinstance(value, list) and len(value) > MOST_NAMED
    return as_words([*value[:MOST_NAMED], "…"] if is_long else value, format)


def call_words(quantity: str, args: Mapping[str, Any], format: FloatFormat) -> str:
    given = ", ".join(f"{name}={as_words(value, format)}" for name, value in args.items())
    if len(given) > _MOST_IN_A_CALL:
        given = ", ".join(f"{name}={_opening(value, format)}" for name, value in args.items())
    return f"{quantity}({given[:_MOST_IN_A_CALL]}{'…' * (len(given) > _MOST_IN_A_CALL)})"


def _digits(digits: float) -> str:
    return f"{digits:.1f} correct digits" if digits else "no correct digit"


def severity_words(failure: Failure) -> str:
    has_digits = failure.got is not None and failure.expected is not None
    return failure.severity + f", with {_digits(failure.digits)}" * has_digits


def _parts(quantity: str, failure: Failure, format: FloatFormat) -> list[tuple[str, str]]:
    expected = failure.expected
    if type(expected) is dict and type(failure.got) is dict:
        expected = {name: expected[name] for name in expected if name in failure.got} or expected
    values = {"got": failure.got, "expected": expected}
    parts = [(name, _shown(value, format)) for name, value in values.items() if value is not None]
    parts += [("severity", severity_words(failure)), ("cause", failure.diagnosis)]
    if worst := failure.worst:
        parts.append(
            ("worst", f"{call_words(quantity, worst.args, format)}: {_digits(worst.digits)}")
        )
        got, truth = _shown(worst.got, format), _shown(worst.expected, format)
        parts.append(("", f"got {got}, expected {truth}"))
    return parts


def _lines(head: str, parts: list[tuple[str, str]]) -> list[str]:
    return [printable(line) for line in (head, *(f"  {name:<9}{text}" for name, text in parts))]


def failure_lines(quantity: str, failure: Failure, format: FloatFormat = FLOAT64) -> list[str]:
    """The question, the answer and the truth, the cause and the replay. They are safe to print."""
    parts = [*_parts(quantity, failure, format), ("replay", failure.replay)]
    return _lines(call_words(quantity, failure.args, format), parts)


def fault_lines(report: Report, fault: Fault) -> list[str]:
    """The lines of its first failure, with where else the fault shows."""
    name, failure = fault.quantity, fault.failure
    format = format_of(report.quantities[name])
    parts = _parts(name, failure, format)
    elsewhere = [other for quantity, other in fault.others if quantity == name]
    for other in elsewhere[:_MOST_ELSEWHERE]:
        parts.append(
            ("also at", f"{call_words(name, other.args, format)}: {severity_words(other)}")
        )
    if fault.also_in:
        parts.append(("also in", listed(fault.also_in, _MOST_IN_A_FAULT)))
    return _lines(call_words(name, failure.args, format), [*parts, ("replay", failure.replay)])


def fault_in_brief(report: Report, fault: Fault) -> str:
    """One line: the severity, the question and the cause."""
    name, failure = fault.quantity, fault.failure
    call = call_words(name, failure.args, format_of(report.quantities[name]))
    also = f"; also in {listed(fault.also_in, _MOST_ELSEWHERE)}" * bool(fault.also_in)
    digits = f", {_digits(failure.digits)}" * bool(failure.digits)
    return printable(f"{failure.severity:<8}{call}: {failure.cause}{digits}{also}")


def headline(report: Report) -> str:
    """What was graded, and how many new faults of each severity it has; nothing if none."""
    counts = Counter(f.failure.severity for f in report.faults if not f.failure.known)
    if not counts:
        return ""
    graded = [q for q in report.quantities.values() if not q.is_unimplemented]
    faulty = sum(any(not failure.known for failure in q.failures) for q in graded)
    formats = " and ".join(sorted({format_of(q).name for q in graded if q.accuracy}))
    faults = " and ".join(
        f"{count} {severity} fault{'s' * (count > 1)}" for severity, count in counts.items()
    )
    spread = f", in {faulty} of {len(graded)} quantities" * (len(graded) > 1)
    return printable(
        f"{report.version or report.target}{f' in {formats}' * bool(formats)}:"
        f" {faults}{spread} (bayesref {__version__})"
    )


def standing(quantity: QuantityReport) -> str:
    """The verdict or, where "pass" would say too much, `known`, `inexact` or `partial`."""
    if quantity.verdict != "pass":
        return quantity.verdict
    if quantity.failures:
        return "known" if quantity.excused else "inexact"
    return "partial" if quantity.is_mostly_declined else "pass"


def tier_standing(quantity: QuantityReport, tier: TierReport) -> str:
    own = standing(quantity)
    if tier.failed:
        return "known" if quantity.excused else "inexact" if own == "inexact" else "fail"
    if quantity.shortfall:
        return "inconclusive"
    return "partial" if 0 < tier.cases < tier.withheld else tier.verdict


def not_graded_words(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {NOT_GRADED[reason]}" for reason, count in counts.items())


def digits_words(digits: float | None) -> str:
    return "" if digits is None else f"{digits:.1f}"


def domain_words(quantity: QuantityReport) -> str:
    domain = quantity.domain
    parts = [f"inputs from {domain['inputs']}"] if "inputs" in domain else []
    if "tier" in domain and not parts:
        parts.append(f"tiers up to {domain['tier']}")
    parts += [f"{name} in {limits}" for name, limits in domain.get("range", {}).items()]
    parts += [f"{name} = {as_words(value)}" for name, value in domain.get("fix", {}).items()]
    return ", ".join(parts + ["inside the support"] * bool(domain.get("in_support")))


def accuracy_words(quantity: QuantityReport) -> str:
    accuracy = quantity.accuracy
    parts = [f"{name} {accuracy[name]:g}" for name in ("rtol", "atol") if accuracy.get(name)]
    if draws := accuracy.get("monte_carlo"):
        parts.append(f"the Monte Carlo error of {draws:,} draws")
    words = ", ".join(parts) or ("rtol 0" if "rtol" in accuracy else "")
    if (format := format_of(quantity)) != FLOAT64:
        words += f"{', ' * bool(words)}in {format.name}"
    return words + "; only gross faults fail" * (quantity.fail_on == "gross")


def _tier_line(name: str, tier: TierReport) -> str:
    line = f"{name}: {tier.passed:,} passed, {tier.failed:,} failed"
    if tier.median_digits is not None:
        line += f"; correct digits: median {tier.median_digits}, worst {tier.worst_digits}"
    return line + f"; not graded: {not_graded_words(tier.not_graded)}" * bool(tier.not_graded)


def tier_lines(quantity: QuantityReport) -> list[str]:
    return [_tier_line(name, tier) for name, tier in quantity.tiers.items()]


def explanation(quantity: QuantityReport) -> str:
    """Why a quantity did not pass, in a text that stands alone."""
    scope = "; ".join(filter(None, (domain_words(quantity), accuracy_words(quantity))))
    if quantity.failures:
        head = f"{quantity.name}: {quantity.failed:,} of {quantity.cases:,} cases failed"
    else:
        head = f"{quantity.name}: {quantity.cases:,} cases were graded"
    lines = [head + f" ({scope})" * bool(scope)]
    if quantity.not_graded:
        lines.append(f"not graded: {not_graded_words(quantity.not_graded)}")
    lines += filter(None, (quantity.shortfall, *quantity.notes))
    for failure in sorted(quantity.failures, key=lambda f: (f.known, f.severity != "gross")):
        lines += ["", *failure_lines(quantity.name, failure, format_of(quantity))]
    return "\n".join(map(printable, lines))
