"""A table of criticism, in the terminal."""

from rich.cells import cell_len

from bayesref.posterior.criticism import Findings
from bayesref.posterior.findings import STANDARD_ERROR
from bayesref.reports.terminal import GAP, console, ruled
from bayesref.text import printable

_HEADINGS = {
    "bic": "BIC",
    "dic": "DIC",
    "bayes_factor": "Bayes factor",
    "log_bayes_factor": "log Bayes factor",
    "log_evidence": "log evidence",
    "effective_parameters": "effective parameters",
    STANDARD_ERROR: "standard error",
}


def print_findings(findings: Findings, digits: int) -> None:
    """Print only digits that hold. A table too wide for the screen goes on below."""
    out = console()
    labels = [f"{label:.10g}" if isinstance(label, float) else label for label in findings]
    first = [printable(text) for text in (findings.heading, *labels)]
    columns = [
        [
            _HEADINGS.get(name, printable(name)),
            *(row[name].shown(digits) for row in findings.values()),
        ]
        for name in findings.columns
    ]
    if findings.kind == "comparison":
        # There are few models, and they are read side by side.
        first, *columns = (list(row) for row in zip(first, *columns, strict=True))
    for block in _blocks(columns, out.width - max(map(cell_len, first))):
        out.print("\n".join([*ruled(list(zip(first, *block, strict=True))), ""]), soft_wrap=True)
    for note in [*findings.notes, _standing(findings)]:
        out.print(printable(note))


def _blocks(columns: list[list[str]], room: int) -> list[list[list[str]]]:
    blocks: list[list[list[str]]] = []
    left = 0
    for column in columns:
        if (width := len(GAP) + max(map(cell_len, column))) > left:
            blocks.append([])
            left = room
        blocks[-1].append(column)
        left -= width
    return blocks


def _standing(findings: Findings) -> str:
    if findings.certified:
        return "Certified: every digit is proved."
    if STANDARD_ERROR in findings.columns:
        return "Not certified: the shares are simulated, and hold only to a few standard errors."
    return "Not certified: some digits rest on an error estimate, which is not a proof."
