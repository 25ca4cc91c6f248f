"""The verdict on draws, for terminals and notebooks."""

import math

from rich.console import Console
from rich.text import Text

from bayesref.draws.evidence import EVIDENCE
from bayesref.draws.findings import beside
from bayesref.draws.results import DrawsResult, ParameterResult
from bayesref.errors import listed
from bayesref.reports.base import WithPage
from bayesref.reports.draws_plot import ecdf_plot
from bayesref.reports.terminal import GAP, VERDICT_STYLES, aligned, column_widths, room_on
from bayesref.text import printable

_URGENCY = {"fail": 0, "inconclusive": 1, "pass": 2}
_HEADINGS = ("mean", "expected", "sd", "expected", "bias (sd)", "ESS", "R-hat")
# The columns of figures to show, from the widest terminal to the narrowest.
_FIGURES = ((1, 2, 3, 4, 5, 6, 7), (1, 2, 5, 6, 7), (5, 6, 7), (5,))
_MOST_LISTED = 12
_MOST_PLOTS = 100
_LOOSE = 0.5
"""A bound on the bias, in sds, above which a pass by the identities says little."""
# A terminal shows so many rows and findings. The JSON and the page have them all.
_MOST_ROWS, _MOST_FINDINGS = 60, 30
_UNSEEN_BY_IDENTITIES = (
    "The identities test the posterior's shape wherever the draws went. They cannot see a mode or a"
    " region that no chain reached, nor wrong weights among separate modes."
)


class DrawsReport(WithPage, DrawsResult):
    """The verdict on a sampler's draws, which prints as text and shows as a page."""

    template = "draws.html"

    def show(self, console: Console) -> None:
        """Print the table, the findings and the conclusion."""
        verdict = (self.verdict.upper(), VERDICT_STYLES[self.verdict])
        findings = [each for each in self.findings if each != self.doubt]
        if (rest := len(findings) - _MOST_FINDINGS) > 1:
            findings[_MOST_FINDINGS:] = [f"… and {rest:,} more findings."]
        for line in (
            Text(printable(self._extent()), "dim"),
            Text(),
            *self._table(room_on(console)),
            Text(),
            *(Text(printable(line)) for line in findings + self._remarks()),
            Text.assemble(verdict, ": ", printable(self.conclusion)),
        ):
            console.print(line, soft_wrap=True)

    @property
    def conclusion(self) -> str:
        """What the verdict means, in a sentence or two."""
        if self.doubt:
            return self.doubt
        advice = f" {self.advice}" if self.advice else ""
        if self.verdict == "inconclusive":
            if not self.more_draws_needed:
                return f"nothing was shown to be wrong, but these draws cannot settle it.{advice}"
            return (
                f"nothing was shown to be wrong, but about {self.more_draws_needed:,} more draws"
                " are needed to settle it."
            )
        if self.verdict == "fail":
            claim = "the draws do not follow the reference"
            if {each.name for each in self.results if each.verdict == "fail"} == {EVIDENCE}:
                claim = "the estimate of the evidence is wrong"
            elif self.reference == "identities":
                claim = "the draws break identities that the posterior obeys"
            elif self.max_bias:
                claim = f"the draws are off by more than {self.max_bias:g} sd"
            cause = f" {self.diagnosis}" if self.diagnosis else ""
            return f"{claim} (alpha = {self.alpha:g}).{cause}{advice}"
        spread = max(each.spread_bias_bound for each in self.parameters.values())
        claim = (
            f"a bias above {self.max_bias:g} sd is excluded" if self.max_bias else "no fault found"
        )
        if self.reference == "identities":
            return (
                f"the draws obey the posterior's identities (alpha = {self.alpha:g}). A bias of"
                f" about {self.bias_bound:.2g} sd in a centre, or {spread:.0%} in a spread, could"
                f" have been missed, and so could a mode that no chain found.{self._omissions()}"
            )
        return (
            f"{claim} (alpha = {self.alpha:g}). A bias of up to {self.bias_bound:.2g} sd"
            f" in a centre, or {spread:.1%} in a spread, could have been missed.{self._omissions()}"
        )

    def _omissions(self) -> str:
        if not (count := len(self.ungraded)):
            return ""
        return f" {count:,} other parameter{' was' if count == 1 else 's were'} not graded."

    def _extent(self) -> str:
        chains = "1 chain" if self.chains == 1 else f"{self.chains:,} chains"
        return f"{self.draws:,} draws in {chains}, from {self.source}"

    def _remarks(self) -> list[str]:
        remarks = [f"Note: {note}." for note in self.notes]
        if self.reference == "identities":
            remarks.append(_UNSEEN_BY_IDENTITIES)
            loose = [name for name, each in self.parameters.items() if each.bias_bound > _LOOSE]
            if loose and self.passed:
                remarks.append(
                    f"They say little about {listed(loose)}, where a bias of over {_LOOSE} sd could"
                    " have been missed. That is usual in a centred hierarchy."
                )
        remarks += [
            f"The log evidence agrees: {beside(each.observed, each.expected)}."
            for each in self.overall
            if each.name == EVIDENCE and each.verdict == "pass"
        ]
        if size := self.critical_effective_size:
            remarks.append(
                "The draws show no dependence and no ties, so they count as independent. The"
                f" failure would vanish at an effective size below {math.floor(size):,}; if they"
                " were shuffled or resampled, give theirs with --effective-size."
            )
        if self.diagnosis and self.verdict != "fail":
            remarks.append(self.diagnosis)
        if self.correlations and all(each.verdict == "pass" for each in self.correlations):
            remarks.append(f"Every correlation agrees ({len(self.correlations)} compared).")
        if self.ungraded:
            remarks.append(f"Not graded: {listed(self.ungraded, _MOST_LISTED)}.")
        return remarks

    def _table(self, width: float) -> list[Text]:
        """A narrow terminal loses whole columns, and never the end of a name or a number."""
        chosen = list(self.parameters.values())
        if len(chosen) > _MOST_ROWS:
            first = sorted(chosen, key=lambda p: (_URGENCY[p.verdict], "[" in p.name))[:_MOST_ROWS]
            chosen = [p for p in chosen if any(p is each for each in first)]
        rows = [["parameter", *_HEADINGS, "verdict"]]
        rows += [[printable(p.name), *self._cells(p), p.verdict] for p in chosen]
        widths = column_widths(rows)
        fitting = (
            c
            for c in _FIGURES
            if widths[0] + widths[-1] + sum(widths[i] + 2 for i in c) + 2 <= width
        )
        shown = [i for i in next(fitting, ()) if i - 1 in self._columns]
        lines: list[Text] = []
        for row, cells in zip(rows, aligned(rows), strict=True):
            figures = GAP.join([cells[0], *(cells[i] for i in shown), ""])
            verdict = (row[-1], VERDICT_STYLES.get(row[-1], ""))
            lines.append(Text.assemble(figures, verdict, style="" if lines else "dim"))
        if rest := len(self.parameters) - len(chosen):
            lines.append(Text(f"… and {rest:,} more, which --json and --html list", "dim"))
        return lines

    @property
    def _columns(self) -> list[int]:
        """Of `_HEADINGS`. The identities expect no mean and no sd."""
        is_expected = self.reference != "identities"
        return [i for i, heading in enumerate(_HEADINGS) if is_expected or heading != "expected"]

    def _cells(self, result: ParameterResult) -> list[str]:
        if self.reference == "identities":
            return _cells(result, result.mean, result.sd)
        return _cells(result, result.expected_mean, result.expected_sd)

    def _context(self) -> dict[str, object]:
        rows = [(p, [self._cells(p)[i] for i in self._columns]) for p in self.parameters.values()]
        urgent = sorted(self.parameters.values(), key=lambda each: each.verdict == "pass")
        return {
            "verdict": self.verdict,
            "report": self,
            "extent": self._extent(),
            "remarks": self._remarks(),
            "headings": [_HEADINGS[i] for i in self._columns],
            "rows": rows,
            "plots": [(p, ecdf_plot(p.ecdf()) if p.ecdf else None) for p in urgent[:_MOST_PLOTS]],
            "figure": _figure,
        }


def _figure(value: float, form: str = ".4g") -> str:
    return "–" if math.isnan(value) else format(value, form)


def _cells(result: ParameterResult, mean: float, sd: float) -> list[str]:
    # A mean far from zero needs more digits to show a fraction of an sd.
    ratio = abs(mean) / sd if sd > 0 else 0
    form = f".{4 + int(math.log10(min(ratio, 1e12)))}g" if ratio > 10 else ".4g"
    has_mean, has_sd = math.isfinite(mean), math.isfinite(sd)
    return [
        _figure(result.mean if has_mean else math.nan, form),
        _figure(result.expected_mean, form),
        _figure(result.sd if has_sd else math.nan),
        _figure(result.expected_sd),
        _figure(result.bias, "+.3f" if abs(result.bias) < 100 else "+.2g"),
        _figure(result.effective_size, ",.0f"),
        _figure(result.rhat, ".3f" if result.rhat < 100 else ".2g"),
    ]
