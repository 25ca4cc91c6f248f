"""The verdict of a calibration, for terminals and notebooks."""

import numpy as np
from rich.console import Console
from rich.text import Text

from bayesref.draws.calibration import TOP_RANK
from bayesref.draws.simulations import CalibrationResult, QuantityResult
from bayesref.reports.base import WithPage
from bayesref.reports.draws_plot import ecdf_plot
from bayesref.reports.terminal import GAP, VERDICT_STYLES, aligned
from bayesref.text import printable

_BINS = 8
_BARS = " ▁▂▃▄▅▆▇█"
_MOST_ROWS, _MOST_FINDINGS, _MOST_PLOTS = 40, 20, 100


class CalibrationReport(WithPage, CalibrationResult):
    """The verdict of `calibrate`, which prints as text and shows as a page of rank plots."""

    template = "calibration.html"

    def show(self, console: Console) -> None:
        """Print a histogram of each quantity's ranks, the findings and the conclusion."""
        lines = self.findings[:_MOST_FINDINGS] + self._remarks()
        if (rest := len(self.quantities) - _MOST_ROWS) > 0:
            lines.insert(0, f"… and {rest:,} more quantities.")
        for line in (Text(self._extent(), "dim"), Text(), *self._table(), Text()):
            console.print(line, soft_wrap=True)
        for remark in lines:
            console.print(Text(printable(remark)), soft_wrap=True)
        verdict = Text(self.verdict.upper(), VERDICT_STYLES[self.verdict])
        console.print(Text.assemble(verdict, ": ", self.conclusion), soft_wrap=True)

    @property
    def conclusion(self) -> str:
        """What the verdict means, in a sentence or two."""
        if self.verdict == "fail":
            return f"the sampler is not calibrated for this model (alpha = {self.alpha:g})."
        if self.shortfall:
            return f"nothing was shown to be wrong, but {self.shortfall}."
        return (
            f"the ranks are uniform (alpha = {self.alpha:g}). A steady bias of about"
            f" {self.bias_bound:.2g} sd could have been missed, and so could a fault on rare data."
        )

    def _table(self) -> list[Text]:
        shown = self._failures_first()[:_MOST_ROWS]
        rows = [["quantity", "ranks", "bias (sd)"]]
        for each in shown:
            bars = "".join(_BARS[round(8 * height)] for height in _heights(each))
            rows.append([printable(each.name), bars, f"{each.bias:+.2f}"])
        heading, *lines = (GAP.join([*row, ""]) for row in aligned(rows, left=2))
        return [Text(f"{heading}verdict", "dim")] + [
            Text.assemble(line, (each.verdict, VERDICT_STYLES[each.verdict]))
            for line, each in zip(lines, shown, strict=True)
        ]

    def _failures_first(self) -> list[QuantityResult]:
        return sorted(self.quantities.values(), key=lambda each: each.verdict == "pass")

    def _extent(self) -> str:
        return f"{self.simulations:,} simulated data sets, from seed {self.seed}"

    def _remarks(self) -> list[str]:
        count = len(self.unmixed)
        unmixed = [f"{count:,} of the fits had mixed too little, and were left out"] * bool(count)
        return [f"Note: {note}." for note in (*self.notes, *unmixed)]

    def _context(self) -> dict[str, object]:
        shown = self._failures_first()[:_MOST_PLOTS]
        return {
            "verdict": self.verdict,
            "report": self,
            "findings": self.findings[:_MOST_PLOTS],
            "extent": self._extent(),
            "remarks": self._remarks(),
            "plots": [(each, _heights(each), ecdf_plot(each.ecdf())) for each in shown],
        }


def _heights(quantity: QuantityResult) -> list[float]:
    """Of the histogram's bars, from 0 to 1. Uniform ranks reach a half."""
    counts = np.bincount(np.array(quantity.ranks) * _BINS // (TOP_RANK + 1), minlength=_BINS)
    heights: list[float] = (counts / max(2 * counts.mean(), counts.max())).tolist()
    return heights
