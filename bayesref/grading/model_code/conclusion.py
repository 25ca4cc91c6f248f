"""From a quantity's answers to its verdict and its failures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np

from bayesref.errors import listed
from bayesref.grading.implementation import Arguments, Reply
from bayesref.grading.model_code.comparison import Comparison, Densities, Gradients
from bayesref.grading.model_code.diagnosis import Ask, Diagnosis, Finding
from bayesref.grading.model_code.floor_modes import LEAST_LOG_MASS, floor_modes, least_rise
from bayesref.grading.model_code.floors import Floor, floors_in, possible_floors
from bayesref.grading.model_code.statement import Statement, Terms, terms_of
from bayesref.grading.report import Failure, TierReport
from bayesref.grading.verdict import MOST_DIGITS
from bayesref.numerics.floats import FLOAT32, FLOAT64
from bayesref.posterior.multilevel.formulas import Flags, Floats

SHOWN: Final = 3.0
"""A line counts as seen if it amounts to so many allowances. Its absence would show from 2."""
_WELL_SHOWN: Final = 10 * SHOWN
MOST_NAMED: Final = 6
_OUT_OF_REACH: Final = 30
"""A fall in log density, beyond one for each dimension, that no draw of a posterior has."""


@dataclass(frozen=True)
class ModelFailure(Failure):
    lines: tuple[str, ...] = ()
    """The lines of the model file that are at fault, such as "[priors] tau"."""
    written: tuple[str, ...] = ()
    """Each of them as it is written, after its file and its number there."""

    @classmethod
    def on(
        cls, statement: Statement, lines: Sequence[str], clause: str, **rest: Any
    ) -> "ModelFailure":
        titles = tuple(map(statement.title, lines))
        rest = {"got": None, "expected": None, "root": f"{titles} {rest['cause']}", **rest}
        return cls(
            **rest,
            diagnosis=f"{listed(titles, MOST_NAMED)}: " * bool(titles) + clause,
            lines=titles,
            written=tuple(filter(None, map(statement.quoted_line, lines))),
        )


class Outcomes:
    """What became of each point, whose tier `tiers` names.

    A finite answer has `passed` within the strict allowance, or else `missed` it, and is `wrong`
    beyond the lenient one too. Any other is `unanswered`, unless `reasons` excuses it.
    """

    def __init__(
        self,
        comparison: Comparison,
        replies: Sequence[Reply],
        tiers: Sequence[str],
        known_floors: Sequence[Floor] = (),
    ) -> None:
        self.comparison, self.replies, self.tiers = comparison, replies, np.array(tiers)
        statuses = np.array([reply.status for reply in replies])
        self.is_finite = np.asarray(np.isfinite(comparison.gaps).all(1))
        self.reasons = np.full(len(replies), "", dtype=object)
        """Why a point is not graded, if it is not."""
        doubted = ~self.is_finite & np.isin(statuses, ("value", "error"))
        if doubted.any() and (doubted := doubted & ~self._is_within_reach).any():
            excused = comparison.may_overflow(doubted, self._is_within_reach)
            self.reasons[np.flatnonzero(doubted)[excused]] = "ill_conditioned"
        self.reasons[~np.isfinite(comparison.truth + comparison.strict).all(1)] = "undecided"
        for k in np.flatnonzero(statuses == "unsupported").tolist():
            self.reasons[k] = replies[k].message or "unsupported"
        self.is_finite &= self.reasons == ""
        self.missed = comparison.misses()[0] & self.is_finite
        comparison.widen(self.missed)
        self.wrong = comparison.misses()[1] & self.missed
        self.passed = self.is_finite & ~self.missed
        self.floors = self._floors(known_floors) if self.wrong.any() else []
        """Those that the code puts under densities, if they change nothing near the posterior."""
        self.wrong &= not self.floors

    def _floors(self, known: Sequence[Floor]) -> list[Floor]:
        graded = self.is_finite
        with np.errstate(all="ignore"):
            return floors_in(
                self.comparison.only(graded),
                self.wrong[graded],
                self._is_within_reach[graded],
                known,
            )

    @cached_property
    def _is_within_reach(self) -> Flags:
        """Where a sampler may go. Ordinary points come from a rough normal, and some stray."""
        is_ordinary, size = np.asarray(self.tiers != "wide"), self.comparison.statement.joint.size
        logs = self.comparison.form.file_log_density(self.comparison.points)
        least = logs[is_ordinary].max(initial=-np.inf) - size - _OUT_OF_REACH
        return np.asarray(is_ordinary & (logs >= least))

    @property
    def unanswered(self) -> Flags:
        return np.asarray(~self.is_finite & (self.reasons == ""))

    def visibilities(self) -> dict[str, Floats]:
        """How well each line, and each Jacobian, shows at each point that passed."""
        form, statement = self.comparison.form, self.comparison.statement
        sums: dict[str, Terms] = {
            statement.title(line): terms_of(factors) for line, factors in statement.lines.items()
        }
        if not isinstance(self.comparison, Densities):
            discrete = {
                statement.title(n)
                for n, held in statement.blocks_in.items()
                if all(b.is_discrete for b in held)
            }
            sums = {line: terms for line, terms in sums.items() if line not in discrete}
        for block in statement.blocks:
            if jacobian := form.jacobians.get(block, block.jacobian):
                sums[f"the Jacobian of {block.name}"] = jacobian
        return {
            name: self.comparison.visibility(terms, self.passed) for name, terms in sums.items()
        }

    def faint_lines(self) -> dict[str, Floats]:
        """The `visibilities` that more points should improve; none if the verdict is settled."""
        if self.wrong.any() or self.unanswered.any() or not self.passed.any():
            return {}
        return {name: x for name, x in self.visibilities().items() if x.max() < _WELL_SHOWN}

    def _digits(self) -> Floats:
        """Correct digits at each point: of a difference of log densities, or of the worst slope."""
        comparison = self.comparison
        with np.errstate(all="ignore"):
            gaps, truth = (
                comparison.relative(x, comparison.strict)[0]
                for x in (comparison.gaps, comparison.truth)
            )
            errors = np.nan_to_num(abs(gaps) / np.maximum(abs(truth), 1), nan=1).max(1)
            return np.asarray(-np.log10(errors.clip(10**-MOST_DIGITS, 1)) + 0.0)

    def conclude(
        self, ask: Ask | None, replay: str
    ) -> tuple[dict[str, TierReport], list[ModelFailure]]:
        failures = list(self._mishaps(replay))
        if ask and not self.wrong.any() and (failure := self._added_mode(ask, replay)):
            self.wrong = self.missed
            failures.append(failure)
        elif self.missed.any() and not self.floors:
            diagnosis = Diagnosis(self.comparison.only(self.is_finite), ask)
            findings = diagnosis.named()
            if findings:
                self.wrong = self.missed
            elif self.wrong.any():
                findings = diagnosis.located()
                if all(finding.cause == "wrong" for finding in findings):
                    findings = self._single_precision(findings) or findings
                    # Another formula may well overflow where the file's does not.
                    failures = [f for f in failures if f.tier != "wide" or f.lines]
            failures += [self._failure(finding, replay) for finding in findings]
        self.reasons[self.missed & ~self.wrong] = "ill_conditioned"
        failed, digits, tiers = self.wrong | self.unanswered, self._digits(), {}
        for name in dict.fromkeys(self.tiers.tolist()):
            own = self.tiers == name
            graded = digits[own & (failed | self.passed)]
            tiers[name] = TierReport(
                int((own & self.passed).sum()),
                int((own & failed).sum()),
                dict(Counter(filter(None, self.reasons[own]))),
                round(float(np.median(graded)), 1) if len(graded) else None,
                round(float(graded.min()), 1) if len(graded) else None,
            )
        return tiers, failures

    def _added_mode(self, ask: Ask, replay: str) -> ModelFailure | None:
        """A mode that the floors add to the posterior, if the code's answer there confirms it."""
        near = self.comparison.only(self._is_within_reach & self.passed)
        if not (len(near.points) and self.missed.any()):
            return None
        graded = self.is_finite
        with np.errstate(all="ignore"):
            floors = self.floors or possible_floors(
                self.comparison.only(graded), self.missed[graded], self._is_within_reach[graded]
            )
            if not floors:
                return None
            centre = near.points[near.form.file_log_density(near.points).argmax()]
            modes = floor_modes(near.form, floors, centre, self.comparison.points)
        for mode in modes:
            both = near.joined(ask(mode.point[None]))
            tiers = ["ordinary"] * len(near.points) + ["wide"]
            there = Outcomes(both, [Reply("value")] * len(tiers), tiers)
            if not there.missed[-1]:
                continue
            if isinstance(near, Gradients):
                rise = least_rise(near, ask, centre, mode.point)
            else:
                rise = both.relative(both.gaps, both.strict)[0][-1, 0]
            if mode.log_mass + rise > LEAST_LOG_MASS:
                got, expected = there._shown(len(near.points))
                return ModelFailure.on(
                    both.statement,
                    [line for floor in floors for line in floor.lines],
                    "a floor under the density, as in log(1e-300 + pdf), gives the code's"
                    " posterior a mode that the file's lacks; compute the log density directly",
                    args=there._arguments(len(near.points)),
                    got=got,
                    expected=expected,
                    cause="floor",
                    tier="wide",
                    replay=replay,
                    count=int(self.missed.sum()),
                )
        return None

    def _single_precision(self, located: Sequence[Finding]) -> list[Finding]:
        """The finding that code in float64 would pass as float32, if it would."""
        comparison = self.comparison.only(self.is_finite)
        is_near = (self.tiers == "ordinary")[self.is_finite]
        if (
            comparison.accuracy.format is not FLOAT64
            or not self.wrong[self.is_finite][is_near].any()
        ):
            return []
        accuracy = comparison.accuracy._replace(format=FLOAT32)
        single = type(comparison)(comparison.form, accuracy, comparison.points, comparison.answers)
        single.widen(missed := single.misses()[0])
        if missed[is_near].any() or single.misses()[1].any():
            return []
        lines = [comparison.statement.title(line) for finding in located for line in finding.lines]
        clause = (
            "the code agrees with the file only to single precision; if it rounds its data or"
            " constants so, give --dtype float32, and otherwise look for a small slip, a guard"
            " such as log(p + 1e-8), or a subtraction of large sums"
            + f" in {listed(lines, MOST_NAMED)}"
            * bool(lines)
        )
        return [Finding((), "single_precision", clause)]

    def _arguments(self, point: int) -> Arguments:
        comparison = self.comparison
        values = comparison.form.values(comparison.points[[point]])[0]
        short = np.array([float(f"{x:.12g}") for x in values])
        values = np.where(abs(short - values) <= 1e-14 * abs(values), short, values)
        return comparison.form.named(values.astype(comparison.accuracy.format.name).astype(float))

    def _mishaps(self, replay: str) -> Iterator[ModelFailure]:
        """Points with no finite answer, one of each kind."""
        kinds: dict[tuple[str, str], list[int]] = {}
        for k in np.flatnonzero(self.unanswered).tolist():
            reply, answers = self.replies[k], self.comparison.answers[k]
            if reply.status != "value":
                kind = str(reply.status), ""
            elif np.isnan(answers).any():
                kind = "nan", "the answer holds NaN, inside the file's support"
            else:
                kind = "infinite", "the answer is infinite, inside the file's support"
            kinds.setdefault(kind, []).append(k)
        for (cause, clause), (k, *others) in kinds.items():
            lines = self._narrower_support([k, *others])
            clause = clause or self.replies[k].message
            yield ModelFailure.on(
                self.comparison.statement,
                lines,
                "the code allows less than the file does; " * bool(lines) + clause,
                args=self._arguments(k),
                cause=cause,
                tier=str(self.tiers[k]),
                replay=replay,
                count=1 + len(others),
            )

    def _narrower_support(self, refused: list[int]) -> tuple[str, ...]:
        """The prior of a parameter, if the answers stop just where it passes some limits."""
        statement, points = self.comparison.statement, self.comparison.points
        if len(refused) < 3 or self.is_finite.sum() < 8:
            return ()
        found = []
        for block in statement.blocks:
            own, answered = (
                points[rows][:, block.coordinates] for rows in (refused, self.is_finite)
            )
            if ((own.min(1) < answered.min()) | (own.max(1) > answered.max())).all():
                found.append(block.line)
        return tuple(found) if len(found) == 1 else ()

    def _failure(self, finding: Finding, replay: str) -> ModelFailure:
        comparison, digits = self.comparison, self._digits()
        near = self.wrong & (self.tiers != "wide")
        k = int(np.where(near if near.any() else self.wrong, digits, np.inf).argmin())
        got, expected = self._shown(k)
        is_slight = (
            finding.cause in ("wrong", "single_precision")
            and 10 ** -digits[self.wrong].min() < comparison.accuracy.gross_error
        )
        return ModelFailure.on(
            comparison.statement,
            finding.lines,
            finding.clause,
            args=self._arguments(k),
            got=got,
            expected=expected,
            cause=finding.cause,
            tier=str(self.tiers[k]),
            replay=replay,
            count=int(self.wrong.sum()),
            digits=round(float(digits[k]), 1),
            severity="inexact" if is_slight else "gross",
        )

    def _shown(self, k: int) -> tuple[Any, Any]:
        """The answer and the truth: with the code's constant, or for the gradient's worst entry."""
        comparison = self.comparison
        if isinstance(comparison, Densities):
            got = float(comparison.got[k, 0])
            return (
                got,
                f"{got - comparison.relative(comparison.gaps, comparison.strict)[0][k, 0]:.10g}",
            )
        place = int((abs(comparison.gaps[k]) / comparison.strict[k]).argmax())
        block = next(b for b in comparison.statement.blocks if place in b.coordinates)
        name, got, gap = f"along {block.name}", comparison.got[k, place], comparison.gaps[k, place]
        for argument, places, slope in comparison.form.own_slopes(comparison.points[[k]]):
            for j in np.flatnonzero(places == place):
                name, gap = argument.names[j], gap / slope[0, j]
                got = comparison.answers[k, comparison.form.spans[argument]][j]
        return {name: float(got)}, {name: f"{got - gap:.10g}"}
