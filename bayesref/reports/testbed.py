"""The verdict on a sampler, for terminals and as JUnit XML; and the list of targets."""

from collections import Counter
from collections.abc import Iterable
from typing import Final
from xml.etree import ElementTree as xml

from rich.console import Console
from rich.text import Text

from bayesref.reports import junit
from bayesref.reports.base import Printed
from bayesref.reports.terminal import GAP, VERDICT_STYLES, aligned
from bayesref.testbed.results import SamplerResult, TargetResult
from bayesref.testbed.target import Target
from bayesref.text import printable

_FINDINGS_SHOWN: Final = 2
_FINDINGS_EXPLAINED: Final = 12


class SamplerReport(Printed, SamplerResult):
    """The verdict on a sampler, which prints as a table."""

    def show(self, console: Console) -> None:
        """Print the table, the first findings on each target, and the conclusion."""
        results = sorted(self.targets.values(), key=lambda each: each.verdict != "fail")
        remarks = [f"{r.name}: {text}" for r in results for text in r.findings[:_FINDINGS_SHOWN]]
        remarks += [f"Note: {note}." for note in self.notes]
        verdict = (self.verdict.upper(), VERDICT_STYLES[self.verdict])
        for line in (
            *self._table(),
            Text(),
            *(Text(printable(line)) for line in remarks),
            Text.assemble(verdict, ": ", self.conclusion),
        ):
            console.print(line, soft_wrap=True)

    @property
    def conclusion(self) -> str:
        """What the verdict means, in a sentence or two."""
        counts = Counter(each.outcome for each in self.targets.values())
        tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        text = f"{tally} (alpha = {self.alpha:g} for the whole run, seed {self.seed})."
        if self.verdict == "inconclusive":
            return f"{text} Nothing was shown to be wrong."
        if self.verdict == "fail":
            return text
        bound = max(each.bias_bound or 0 for each in self.graded)
        return f"{text} A bias of up to {bound:.2g} sd could have been missed."

    def _table(self) -> list[Text]:
        results = list(self.targets.values())
        has_gradients = any(each.gradients for each in results)
        cost = "gradient" if has_gradients or not any(r.densities for r in results) else "density"
        rows = [["target", "dim", "draws", "bias (sd)", "ESS", f"ESS/{cost}", "outcome"]]
        for each in results:
            rate = each.effective_per_gradient if has_gradients else each.effective_per_density
            figures = (
                (each.dimension, ","),
                (each.details.draws if each.details is not None else None, ","),
                (each.bias, ".3f" if (each.bias or 0) < 100 else ".2g"),
                (each.effective_size, ",.0f"),
                (rate, "#.2g"),
            )
            cells = ("–" if value is None else format(value, form) for value, form in figures)
            rows.append([each.name, *cells, each.outcome])
        heading, *lines = map(GAP.join, aligned([row[:-1] for row in rows]))
        return [Text(f"{heading}  outcome", "dim")] + [
            Text.assemble(line, "  ", (each.outcome, VERDICT_STYLES[each.verdict]))
            for line, each in zip(lines, results, strict=True)
        ]

    def to_junit(self) -> str:
        """A test case for each target. An inconclusive one is an error, and not a pass."""
        root = xml.Element("testsuites")
        suite = junit.add(root, "testsuite", name=f"bayesref testbed {self.sampler}")
        junit.add(junit.add(suite, "properties"), "property", name="seed", value=self.seed)
        for each in self.targets.values():
            case = junit.add(suite, "testcase", classname="bayesref.testbed", name=each.name)
            tag = {"pass": "system-out", "fail": "failure"}.get(each.verdict, "error")
            tag = "skipped" if each.outcome == "unsupported" and self.graded else tag
            attributes = {} if each.verdict == "pass" else {"message": each.outcome}
            junit.add(case, tag, explanation(each), **attributes)
        return junit.document(root, suite)


def explanation(result: TargetResult) -> str:
    """One target's outcome, findings and figures."""
    lines = [f"{result.name}: {result.outcome}", *result.findings[:_FINDINGS_EXPLAINED]]
    if result.bias is not None and result.effective_size is not None:
        lines.append(
            f"The largest bias is {result.bias:.2g} sd, in {result.bias_of}, and the least"
            f" effective size is {result.effective_size:,.0f}."
        )
    lines.append(f"Call {result.calls} had draws={result.draws} and seed={result.seed}.")
    return "\n".join(map(printable, lines))


def listing(targets: Iterable[Target]) -> list[str]:
    """A line for each target."""
    targets = list(targets)
    rows = aligned([[each.name, each.tier, f"{each.dimension:,}"] for each in targets], left=2)
    return [GAP.join([*row, each.summary]) for row, each in zip(rows, targets, strict=True)]
