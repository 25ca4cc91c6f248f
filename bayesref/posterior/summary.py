"""Everything that `bayesref posterior` says of a model, as estimates and as text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, Final

from flint import arb, fmpq

from bayesref.errors import listed
from bayesref.numerics.exact import HALF
from bayesref.numerics.working import session
from bayesref.posterior.estimates import Estimate, each_estimate
from bayesref.posterior.result import Hdr, Posterior
from bayesref.posterior.small import SmallPosterior
from bayesref.progress import steps

MOST_IN_COVARIANCE: Final = 30


@dataclass
class Summary:
    """The report of a posterior. All its estimates are computed when it is made."""

    posterior: Posterior
    mass: fmpq
    means: Sequence[str] = ()
    probabilities: Sequence[str] = ()
    estimates: dict[str, Any] = field(init=False)
    """A tree of dictionaries and lists, shaped like the JSON document."""

    def __post_init__(self) -> None:
        posterior = self.posterior
        # What the user typed goes first, so that a slip in it is found before the long work.
        asked = {
            "means": {text: posterior.mean_of(text) for text in self.means},
            "probabilities": {text: posterior.probability(text) for text in self.probabilities},
        }
        self.estimates = {
            "log_evidence": posterior.log_evidence,
            "parameters": {name: self._row(name) for name in steps(posterior.names, "parameter")},
            **self._joint_estimates(),
            **{key: found for key, found in asked.items() if found},
        }
        if "hdr" in self.estimates:
            self.estimates["parameters"][posterior.names[0]]["hdr"] = self.estimates["hdr"]

    def _interval(self, name: str) -> dict[str, Any]:
        """The mean, the sd, the equal-tailed interval and any further quantiles."""
        posterior = self.posterior
        row = {"mean": posterior.mean(name), "sd": posterior.sd(name)}
        quantiles = {level: posterior.quantile(name, level) for level in posterior.levels}
        more = {"quantiles": quantiles} if quantiles else {}
        return {**row, "eti": list(posterior.eti(name, self.mass)), **more}

    def _row(self, name: str) -> dict[str, Any]:
        row = self._interval(name) | {"median": self.posterior.quantile(name, HALF)}
        return row | {"mode": self.posterior.mode()[name]} if self._is_small else row

    @property
    def _is_small(self) -> bool:
        return self.posterior.model.is_small

    @cached_property
    def hdr(self) -> Hdr | None:
        has_region = self._is_small and 1 <= len(self.posterior.names) <= 2
        return self.posterior.hdr(self.mass) if has_region else None

    def _joint_estimates(self) -> dict[str, Any]:
        posterior, count = self.posterior, len(self.posterior.names)
        found: dict[str, Any] = {}
        if 0 < count <= MOST_IN_COVARIANCE:
            found["covariance"] = posterior.covariances()
        if count and self._is_small:
            found["modes"] = posterior.modes()
        if hdr := self.hdr:
            if count == 1:
                found["hdr"] = [list(piece) for piece in hdr.pieces] or hdr.level
            found |= {"hdr_level": hdr.level, ("hdr_length", "hdr_area")[count - 1]: hdr.size}
        return found

    @property
    def _essentials(self) -> dict[str, Any]:
        """The estimates whose absence is reported. A large model's covariances are optional."""
        optional = ["modes", *["covariance"] * (not self._is_small)]
        return {key: branch for key, branch in self.estimates.items() if key not in optional}

    @property
    def notes(self) -> list[str]:
        posterior, notes = self.posterior, list(self.posterior.notes)
        leaves = _leaves(self.estimates) if posterior.names and posterior.certified else ()
        if loose := [path for path, each in leaves if not (each.certified or each.undecided)]:
            notes.append(f"Estimated, and not proved: {', '.join(dict.fromkeys(loose))}.")
        if self.digits < posterior.digits:
            notes.append(f"Only {self.digits} of {posterior.digits} digits could be established.")
        has_contour = self.hdr and self.hdr.contour
        if has_contour and isinstance(posterior, SmallPosterior) and posterior.has_pole:
            notes.append(
                "The density has a pole inside the HDR, and the contour may be incomplete near it."
            )
        if len(self.estimates.get("modes", ())) > 1:
            notes.append("Several points tie for the mode; the least is shown, and --json has all.")
        return notes + self._reasons(self._essentials)

    @staticmethod
    def _reasons(estimates: dict[str, Any]) -> list[str]:
        """Why any of these are undecided."""
        reasons: dict[str, list[str]] = {}
        for path, estimate in _leaves(estimates):
            if estimate.undecided:
                reasons.setdefault(estimate.reason, []).append(path)
        return [
            f"Undecided ({listed(dict.fromkeys(paths), 12)}): {why}."
            for why, paths in reasons.items()
        ]

    @cached_property
    def digits(self) -> int:
        """The fewest that hold in the evidence, an sd, or a mean judged on the scale of its sd."""
        rows, evidence = self.estimates["parameters"].values(), self.posterior.log_integral
        pairs = [
            (evidence, arb(1)),
            *((row[key], row["sd"].ball) for row in rows for key in ("mean", "sd")),
        ]
        with session(1024):
            sized = [
                Estimate(abs(x.ball) + scale.mid())
                for x, scale in pairs
                if x.exists and scale.is_finite()
            ]
        return min(self.posterior.digits, *(estimate.digits for estimate in sized))

    @property
    def is_complete(self) -> bool:
        """Whether all is decided but a median or a mode, which a sound model may leave in doubt."""
        needed = self._essentials
        needed["parameters"] = [
            [estimate for key, estimate in row.items() if key not in ("median", "mode")]
            for row in self.estimates["parameters"].values()
        ]
        return not any(estimate.undecided for _, estimate in _leaves(needed))

    @property
    def title(self) -> str:
        names, rows = self.posterior.names, self.posterior.model.rows
        is_listed = self._is_small or len(names) == 1
        subject = ", ".join(names) if is_listed else f"{len(names):,} quantities"
        return f"Posterior of {subject or 'no parameters'}, from {rows:,} row{'s' * (rows != 1)}"

    @property
    def remarks(self) -> list[str]:
        """What is printed below the numbers."""
        return self.notes

    def text(self, estimate: Estimate) -> str:
        return estimate.shown(self.posterior.digits)

    def table(self) -> dict[str, dict[str, str]]:
        """A row of text for each parameter, by heading."""
        tail, rows = 50 * (1 - float(self.mass)), {}
        for name, row in self.estimates["parameters"].items():
            cells = {
                "mean": row["mean"],
                "sd": row["sd"],
                f"{tail:.10g}%": row["eti"][0],
                "median": row.get("median"),
                f"{100 - tail:.10g}%": row["eti"][1],
                **{f"quantile {q}": each for q, each in row.get("quantiles", {}).items()},
                "mode": row.get("mode"),
            }
            rows[name] = {key: self.text(each) for key, each in cells.items() if each is not None}
        return rows

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each label with its text, for what no row holds."""
        yield "log evidence", self.text(self.estimates["log_evidence"])
        yield from self._joint_lines()
        for key, form in (("means", "E[{}]"), ("probabilities", "P({})")):
            asked = self.estimates.get(key, {})
            yield from ((form.format(text), self.text(each)) for text, each in asked.items())

    def _joint_lines(self) -> Iterable[tuple[str, str]]:
        names, region = self.posterior.names, f"{100 * float(self.mass):.10g}% HDR"
        for (i, a), (j, b) in combinations(enumerate(names), 2) if self._is_small else ():
            yield f"cov({a}, {b})", self.text(self.estimates["covariance"][i][j])
        if self.hdr and len(names) == 1:
            for k, ends in enumerate(self.hdr.pieces or [[self.hdr.level]]):
                yield "  and" if k else region, " to ".join(map(self.text, ends))
        elif self.hdr:
            yield f"{region} level", self.text(self.hdr.level)
            yield f"{region} area", self.text(self.hdr.size)

    def to_json(self) -> dict[str, Any]:
        """Each estimate is text that holds only sound digits, and `errors` has the same shape."""
        posterior = self.posterior
        document = {
            "version": 1,
            "names": list(posterior.names),
            "rows": posterior.model.rows,
            "certified": all(
                each.certified or each.undecided for _, each in _leaves(self.estimates)
            )
            and posterior.log_integral.certified,
            "digits": self.digits,
            "mass": float(self.mass),
            **each_estimate(self.estimates, lambda estimate: estimate.text(posterior.digits)),
            "errors": each_estimate(self.estimates, Estimate.error_text),
            "notes": self.notes,
        }
        if self.hdr and self.hdr.contour:
            document["hdr_contour"] = [line.tolist() for line in self.hdr.contour]
        return document


def _leaves(tree: Any, path: str = "") -> Iterator[tuple[str, Estimate]]:
    if isinstance(tree, Estimate):
        yield path.removeprefix("parameters "), tree
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        yield from _leaves(branch, f"{path} {key}".strip())
    for branch in tree if isinstance(tree, list) else ():
        yield from _leaves(branch, path)
