"""A check's findings as plain lines, for the terminal, JUnit, pytest and the HTML page alike."""

from collections.abc import Mapping

from bayesref.grading.judging.arguments import as_words
from bayesref.grading.report import NOT_GRADED, QuantityReport, TierReport


def standing(quantity: QuantityReport) -> str:
    """The verdict, or `known` for faults that a baseline excuses."""
    return "known" if quantity.excused else quantity.verdict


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
    return ", ".join(parts)


def accuracy_words(quantity: QuantityReport) -> str:
    accuracy = quantity.accuracy
    parts = [f"{name} {accuracy[name]:g}" for name in ("rtol", "atol") if accuracy.get(name)]
    if draws := accuracy.get("monte_carlo"):
        parts.append(f"the Monte Carlo error of {draws:,} draws")
    return ", ".join(parts) or ("rtol 0" if accuracy else "")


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
    failures = sorted(quantity.failures, key=lambda failure: failure.known)
    return "\n".join([*lines, *quantity.notes, *(f"\n{f.text(quantity.name)}" for f in failures)])
