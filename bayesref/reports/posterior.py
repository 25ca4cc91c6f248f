"""A model's posterior in the terminal: one figure a line, so that no digit is folded or cut."""

from collections.abc import Iterator
from typing import Any

from bayesref.posterior.figures import Figure
from bayesref.posterior.summary import Summary
from bayesref.reports.terminal import console
from bayesref.reports.text import printable

Line = tuple[str, Any]


def print_posterior(summary: Summary) -> None:
    out, posterior = console(), summary.posterior
    lines = [(printable(label), value) for label, value in _lines(summary)]
    width = min(max(len(label) for label, value in lines if value is not None), 28)
    rows = posterior.model.rows
    subject = printable(", ".join(posterior.names)) or "no parameters"
    out.print(f"Posterior of {subject}, from {rows:,} row{'s' * (rows != 1)}")
    for label, value in lines:
        shown = "" if value is None else _text(value, posterior.digits)
        out.print(f"{label:<{width}}  {shown}".rstrip(), soft_wrap=True)
    out.print()
    for note in summary.notes:
        out.print(printable(note))


def _text(value: Figure | list[Figure], digits: int) -> str:
    if isinstance(value, Figure):
        return value.shown(digits)
    return " to ".join(_text(end, digits) for end in value)


def _lines(summary: Summary) -> Iterator[Line]:
    figures, names = summary.figures, summary.posterior.names
    percent = f"{100 * float(summary.mass):.10g}%"
    yield "log evidence", figures["log_evidence"]
    for name, row in figures["parameters"].items():
        yield name, None
        yield from ((f"  {key}", row[key]) for key in ("mean", "sd", "mode", "median"))
        yield from ((f"  quantile {q}", value) for q, value in row.get("quantiles", {}).items())
        yield f"  {percent} ETI", row["eti"]
        if "hdr" in row:
            pieces = row["hdr"] if isinstance(row["hdr"], list) else [row["hdr"]]
            yield from (("    and" if k else f"  {percent} HDR", p) for k, p in enumerate(pieces))
    for i, first in enumerate(names):
        for j, second in list(enumerate(names))[i + 1 :]:
            yield f"cov({first}, {second})", figures["covariance"][i][j]
    if "hdr_area" in figures:
        yield f"{percent} HDR level", figures["hdr_level"]
        yield f"{percent} HDR area", figures["hdr_area"]
    yield from ((f"E[{text}]", value) for text, value in figures.get("means", {}).items())
    yield from ((f"P({text})", value) for text, value in figures.get("probabilities", {}).items())
