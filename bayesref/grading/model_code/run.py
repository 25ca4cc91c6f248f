"""A whole check of a model's code."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Final

import numpy as np

from bayesref.draws.mapping import Definitions, by_name
from bayesref.errors import InvalidError, listed, quoted, suggestion
from bayesref.grading.adapters.models.names import (
    DENSITY,
    IN_SUPPORT,
    PARAMETERS,
    QUANTITIES,
    UNCONSTRAINED,
)
from bayesref.grading.adapters.models.targets import code_of, is_stan_output
from bayesref.grading.adapters.shell import command_line
from bayesref.grading.answers import read_answer
from bayesref.grading.implementation import Implementation, Reply, Session
from bayesref.grading.model_code.asking import PointAsker
from bayesref.grading.model_code.comparison import Comparison, Densities
from bayesref.grading.model_code.conclusion import MOST_NAMED, SHOWN, ModelFailure, Outcomes
from bayesref.grading.model_code.floors import Floor
from bayesref.grading.model_code.forms import Conventions, Form
from bayesref.grading.model_code.limits import narrower_limits, outside_limits
from bayesref.grading.model_code.matching import (
    Parameters,
    Reading,
    best_of,
    is_library_model,
    parameters_in,
    readings,
)
from bayesref.grading.model_code.points import Points
from bayesref.grading.model_code.stan_output import Output
from bayesref.grading.model_code.statement import AnyModel, Statement
from bayesref.grading.report import Failure, QuantityReport, Report, TierReport
from bayesref.grading.settings import DEFAULT_TIMEOUT
from bayesref.grading.settings.options import PER_QUANTITY, PER_RUN, read_options
from bayesref.grading.verdict import Accuracy
from bayesref.numerics.floats import FLOAT32, FLOAT64, FloatFormat, format_named
from bayesref.posterior.multilevel.formulas import Floats

MOST_POINTS: Final = 10_000
_FEWEST_POINTS: Final = 16
_USUAL_POINTS: Final = 40, 200
_USUAL_CELLS: Final = 300_000
"""Points times rows, which sets the number of points between those two."""
_TRIED: Final = 12
"""Points at which each reading of the code is tried."""
_FURTHER_ROUNDS: Final = 5
"""Of more far points, while some line is too faint to be checked."""
_OWN_RTOL: Final = {"PyMC": 2e-7}
"""PyTensor works out constants such as sqrt(2.0) in single precision, even among doubles."""
_NOTABLE_ALLOWANCE: Final = 0.01
"""An allowance near the posterior that is above this is worth a note."""
_NEGLIGIBLE_ALLOWANCE: Final = 0.02
"""A line that is hidden by a smaller allowance hardly shapes the posterior."""
_LARGEST_ALLOWANCE: Final = 0.25
"""Draws with a larger allowance say too little about the posterior to pass."""


@dataclass(frozen=True)
class Options:
    only: tuple[str, ...] = ()
    seed: int = 0
    cases: int | None = None
    dtype: FloatFormat | None = None
    rtol: float | None = None
    atol: float | None = None
    timeout: float | None = None
    fail_on: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        options = read_options(given, PER_QUANTITY | PER_RUN)
        options.pop("jobs", None)  # One process is enough, as it may be for any check.
        for name in options.keys() - cls.__dataclass_fields__.keys():
            raise InvalidError(
                f"{name} does not apply to a model's code; its settings are"
                f" {', '.join(cls.__dataclass_fields__)}"
            )
        if not _FEWEST_POINTS <= options.get("cases", _FEWEST_POINTS) <= MOST_POINTS:
            raise InvalidError(f"cases: a model takes from {_FEWEST_POINTS} to {MOST_POINTS:,}")
        for pattern in options.get("only", ()):
            if not any(fnmatchcase(name, pattern) for name in QUANTITIES):
                hint = suggestion(pattern, QUANTITIES) or f"; they are {', '.join(QUANTITIES)}"
                raise InvalidError(f"a model has no quantity {quoted(pattern)}{hint}")
        return cls(**options)

    def selects(self, name: str) -> bool:
        forms = name, name.partition("@")[0]
        return not self.only or any(fnmatchcase(n, p) for n in forms for p in self.only)

    def accuracy(self, format: FloatFormat, library: str = "") -> Accuracy:
        rtol = _OWN_RTOL.get(library, Accuracy().rtol) if self.rtol is None else self.rtol
        return Accuracy(rtol, self.atol or 0.0, format=format)


def check_model(
    target: Any,
    model: AnyModel,
    *,
    data: Any = None,
    map: Definitions | None = None,
    folder: Path | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Report:
    """Grade a model's code. `bayesref.check` describes the arguments."""
    maps = {name: str(text) for name, text in by_name(map, "theta=mu+tau*z").items()}
    run = _Run(model, data, maps, Options.of(options))
    if is_stan_output(target):
        if data is not None:
            raise InvalidError("Stan's output needs no data; leave it out")
        return run.of_draws(Path(target))
    return run.of_code(target, folder, progress or (lambda done, total: None))


class _Run:
    def __init__(self, model: AnyModel, data: Any, maps: dict[str, str], options: Options) -> None:
        self._statement = Statement(model)
        self._model, self._data, self._maps, self._options = model, data, maps, options
        self._notes: list[str] = []
        self._floors: list[Floor] = []

    def _replay(self, words: Sequence[str], name: str) -> str:
        """One point shows nothing where a constant is free, so the quantity is asked again."""
        given = vars(self._options) | {
            "only": name,
            "dtype": self._options.dtype and self._options.dtype.name,
        }
        options = {key: value for key, value in given.items() if value is not None}
        files = {"model": self._model} | ({} if self._data is None else {"data": self._data})
        if not (words and all(isinstance(file, str | os.PathLike) for file in files.values())):
            shown = [f"{key}={key}" for key in files] + [f"map={self._maps!r}"] * bool(self._maps)
            shown += [f"{key}={value!r}" for key, value in options.items()]
            return f"bayesref.check(target, {', '.join(shown)})"
        pairs = [
            *files.items(),
            *(("map", f"{k}={v}") for k, v in self._maps.items()),
            *options.items(),
        ]
        flags = (
            word for key, value in pairs for word in (f"--{key.replace('_', '-')}", str(value))
        )
        return command_line(["bayesref", "check", *words, *flags])

    def _report(
        self,
        name: str,
        tiers: Mapping[str, TierReport],
        failures: Sequence[Failure],
        accuracy: Accuracy,
        **rest: Any,
    ) -> QuantityReport:
        fail_on = self._options.fail_on or "any"
        return QuantityReport(
            name, tiers, tuple(failures), accuracy=accuracy.to_json(), fail_on=fail_on, **rest
        )

    def of_draws(self, path: Path) -> Report:
        name, accuracy = DENSITY + UNCONSTRAINED, self._options.accuracy(FLOAT64)
        output = Output(path, self._statement, self._maps, accuracy)
        reading = best_of(output.readings(), output.draws)
        draws = output.draws(reading.conventions)
        count = len(draws.points)
        outcomes = Outcomes(draws, [Reply("value")] * count, ["draws"] * count)
        allowance = float(np.median(draws.strict))
        notes = [
            *reading.notes,
            "only the draws were compared, and their digits allow lp__ an error of"
            f" {allowance:.1g}",
        ]
        if outcomes.wrong.any() and (hidden := output.hidden_maps(reading.conventions)):
            flags = " ".join(f'--map "{text}"' for text in hidden)
            shortfall = (
                "lp__ is right if the program is not centred, as with an offset and a multiplier,"
                f" and otherwise lacks the log of a scale; if it is not centred, give {flags}"
            )
            found = self._report(name, {}, [], accuracy, shortfall=shortfall)
            return Report(str(path), self._options.seed, {name: found})
        tiers, failures = outcomes.conclude(None, self._replay([str(path)], name))
        shortfall = ""
        if failures:
            notes.append("lp__ was taken to hold the Jacobians of the file's bounds")
        elif allowance - accuracy.atol > _LARGEST_ALLOWANCE:
            shortfall = "the draws have too few digits; sample with sig_figs=17"
        elif unseen := [n for n, seen in outcomes.visibilities().items() if seen.max() < SHOWN]:
            words = (
                f"{listed(unseen, MOST_NAMED)} varied too little over the draws to be checked;"
                " check the program itself, or sample with sig_figs=17"
            )
            if allowance - accuracy.atol > _NEGLIGIBLE_ALLOWANCE:
                shortfall = words
            else:
                notes.append(words)
        domain = {"inputs": str(path)}
        found = self._report(name, tiers, failures, accuracy, shortfall=shortfall, domain=domain)
        quantities = {name: _if_guessed(found, reading)}
        return Report(str(path), self._options.seed, quantities, notes=tuple(notes))

    def of_code(
        self, target: Any, folder: Path | None, progress: Callable[[int, int], None]
    ) -> Report:
        options, statement = self._options, self._statement
        given = Form(statement, Conventions(self._maps))
        progress(0, 1)
        self._points = Points(statement, options.seed)
        labels = {block.index.labels for block in statement.blocks if block.index}
        expected = {"names": list(given.layout), "labels": list(labels)}
        exact = [name for name in options.only if name in QUANTITIES]
        lone = exact[0] if len(exact) == 1 else None
        code: Implementation = code_of(target, expected, self._data, lone, folder)
        code = code.in_format(options.dtype.name) if options.dtype else code
        found: dict[str, QuantityReport] = {}
        interrupted = False
        with code.open() as session:
            declared = session.declared()
            names = [
                n for n in QUANTITIES if options.selects(n) and (declared is None or n in declared)
            ]
            try:
                own = self._own_parameters(session)
                reading = self._reading(session, readings(given, own), names)
                self._notes += reading.notes
                for done, name in enumerate(names, 1):
                    progress(done, len(names) + 1)
                    form = Form(statement, reading.conventions, unconstrained="@" in name)
                    report = self._grade(session, name, form, self._replay(code.words, name))
                    if declared is not None or not report.is_unimplemented:
                        found[name] = _if_guessed(report, reading)
                    if report.failures and is_library_model(own):
                        break  # Its gradient is automatic, and would only show the fault again.
            except KeyboardInterrupt:
                interrupted = True
            notes, version = [*session.notes, *dict.fromkeys(self._notes)], session.version
        for name in exact if not any(report.failures for report in found.values()) else ():
            if not any(name in (each, each.partition("@")[0]) for each in found):
                found[name] = QuantityReport(name, shortfall="it is not offered")
        notes += [f"the code offers none of {', '.join(QUANTITIES)}"] * (not found)
        return Report(code.name, options.seed, found, (), tuple(notes), interrupted, version)

    def _asker(self, session: Session, name: str, form: Form) -> PointAsker:
        options = self._options
        timeout = options.timeout or DEFAULT_TIMEOUT
        asker = PointAsker(session, name, form, options.accuracy(FLOAT64), timeout)
        self._points.restart()
        library = (session.version or "").partition(" ")[0]
        asker.accuracy = options.accuracy(self._format(session, asker), library)
        return asker

    def _own_parameters(self, session: Session) -> Parameters | None:
        if PARAMETERS not in (session.declared() or ()):
            return None
        timeout = self._options.timeout or DEFAULT_TIMEOUT
        return parameters_in(*session.answer(PARAMETERS, [{}], timeout, 1))

    def _reading(self, session: Session, found: Sequence[Reading], names: Sequence[str]) -> Reading:
        def asked(conventions: Conventions) -> Comparison:
            form = Form(self._statement, conventions, unconstrained="@" in names[0])
            return self._asker(session, names[0], form)(self._points.ordinary(_TRIED)).comparison

        return best_of(found, asked) if names else found[0]

    def _format(self, session: Session, asker: PointAsker) -> FloatFormat:
        """The one that is stated, or else float32 if the first answers are all such numbers."""
        if stated := self._options.dtype or (session.dtype and format_named(session.dtype)):
            return stated
        answers = asker(self._points.ordinary(4)).comparison.answers
        answers = answers[abs(answers) < FLOAT32.largest]
        # Small numbers with few binary digits, such as 0 or 2.5, are no sign of a format.
        is_telling = (answers * 1024 % 1 != 0) | (abs(answers) > 2**13)
        is_single = bool(is_telling.any() and (answers.astype(np.float32) == answers).all())
        self._notes += ["the answers are float32 numbers, and were graded as such"] * is_single
        return FLOAT32 if is_single else FLOAT64

    def _usable(self, points: Floats, form: Form, format: FloatFormat) -> Floats:
        """Those where the density is above 0, and which the format can tell from a limit."""
        statement = self._statement

        def is_usable(some: Floats) -> Floats:
            is_clear = format.epsilon * form.input_magnitudes(some) < 1e-2 * (1 + abs(some))
            in_range = abs(form.values(some)) < format.largest**0.5
            return np.asarray(
                is_clear.all(1) & in_range.all(1) & np.isfinite(statement.joint.log_density(some))
            )

        return np.asarray(points[statement.in_batches(is_usable, points).astype(bool)])

    def _grade(self, session: Session, name: str, form: Form, replay: str) -> QuantityReport:
        options, points = self._options, self._points
        asker = self._asker(session, name, form)
        accuracy, format = asker.accuracy, asker.accuracy.format
        count = options.cases or int(np.clip(_USUAL_CELLS // form.width, *_USUAL_POINTS))
        near = self._usable(points.ordinary(count // 4), form, format)
        if len(near) < 2:
            shortfall = f"no points near the posterior could be given in {format.name}"
            return self._report(name, {}, [], accuracy, shortfall=shortfall)
        far = points.wide(count - count // 4)
        edges = points.near_limits()[: len(far) // 4]
        far = self._usable(np.vstack([far[: len(far) - len(edges)], edges]), form, format)
        comparison, replies = asker(np.vstack([near, far]))
        tiers = ["ordinary"] * len(near) + ["wide"] * len(far)
        outcomes = Outcomes(comparison, replies, tiers, self._floors)
        faint = outcomes.faint_lines()
        for _ in range(_FURTHER_ROUNDS):
            if not faint:
                break
            # Search on, from where the faintest lines show best.
            best = [seen.argmax() for seen in sorted(faint.values(), key=np.max)[:3]]
            size = max(count // 2 // len(best), 8)
            far = np.vstack([points.wide(size, comparison.points[k]) for k in best])
            if len(far := self._usable(far, form, format)):
                more = asker(far)
                comparison, replies = comparison.joined(more.comparison), replies + more.replies
                tiers += ["wide"] * len(far)
                outcomes = Outcomes(comparison, replies, tiers, self._floors)
                faint = outcomes.faint_lines()
        reports, failures = outcomes.conclude(lambda some: asker(some).comparison, replay)
        if name == DENSITY and IN_SUPPORT in (session.declared() or ()):
            failures += self._wider_supports(asker, near[0], replay)
        if name == DENSITY and not failures and np.isneginf(comparison.answers).any():
            failures += self._narrower_supports(asker, near[0], replay)
        unseen = [line for line, seen in faint.items() if seen.max() < SHOWN]
        shortfall = "" if failures else _shortfall(outcomes, unseen)
        self._floors += outcomes.floors
        floored = [self._statement.title(line) for each in outcomes.floors for line in each.lines]
        if floored and not outcomes.wrong.any():
            self._notes.append(
                f"the code seems to put a floor under the density of {listed(floored, MOST_NAMED)},"
                " as log(1e-300 + pdf) does; it has no effect near the posterior, and the far"
                " points where it has were not graded"
            )
        if any(f.cause == "wrong" for f in failures) and outcomes.passed[: len(near)].all():
            self._notes.append(
                "the code agrees near the posterior, and differs only far from it; a weak prior can"
                " do that, and so can a guard such as clip(eta, -20, 20) or sd + 1e-12"
            )
        allowance = float(np.median(comparison.strict[: len(near)])) - accuracy.atol
        if isinstance(comparison, Densities) and allowance > _NOTABLE_ALLOWANCE:
            self._notes.append(
                f"near the posterior, {format.name} could hide an error of {2 * allowance:.1g}"
                " in the log density" + "; float64 would show far more" * (format is FLOAT32)
            )
        return self._report(
            name,
            reports,
            failures,
            accuracy,
            shortfall=shortfall,
            domain={"tier": "wide", "in_support": True},
        )

    def _narrower_supports(
        self, asker: PointAsker, centre: Floats, replay: str
    ) -> Iterator[ModelFailure]:
        for line, side, limit, own_limit, point in narrower_limits(asker, centre):
            yield ModelFailure.on(
                self._statement,
                [line],
                f"the code's {side} limit is {own_limit:g}, and the file's is {limit:.6g}",
                args=asker.form.named(asker.form.values(point[None])[0]),
                cause="wrong_limit",
                tier="wide",
                replay=replay,
            )

    def _wider_supports(
        self, asker: PointAsker, centre: Floats, replay: str
    ) -> Iterator[ModelFailure]:
        for line, side, limit, values in outside_limits(asker.form, centre, asker.accuracy.format):
            args = asker.form.named(values)
            (reply,) = asker.session.answer(IN_SUPPORT, [args], asker.timeout, 1)
            if read_answer(reply.value) is True:
                yield ModelFailure.on(
                    self._statement,
                    [line],
                    f"the code lacks the file's {side} limit of {limit:.6g}",
                    args=args,
                    cause="missing_limit",
                    tier="ordinary",
                    replay=replay,
                )


def _if_guessed(report: QuantityReport, reading: Reading) -> QuantityReport:
    """A named mistake accounts for every answer, and so confirms a map. Other failures do not."""
    unnamed = [failure for failure in report.failures if failure.cause == "wrong"]
    if not (unnamed and reading.guessed):
        return report
    shortfall = (
        f"if {' and '.join(reading.guessed)}, there is a fault ({unnamed[0].diagnosis});"
        " that map was guessed, so give it, or the one that is meant"
    )
    return QuantityReport(report.name, accuracy=report.accuracy, shortfall=shortfall)


def _shortfall(outcomes: Outcomes, unseen: Sequence[str]) -> str:
    """Why a quantity with no failure cannot pass, if it cannot."""
    remedy = "; compute in float64" * (outcomes.comparison.accuracy.format is FLOAT32)
    near = outcomes.tiers == "ordinary"
    if outcomes.missed[near].mean() > 0.5:
        return (
            "near the posterior the code is off by more than careful rounding explains, though"
            f" by no more than careless rounding could{remedy}"
        )
    if outcomes.passed[near].mean() < 0.25:
        return "too few points near the posterior were graded"
    if not unseen:
        return ""
    return (
        f"no point that was graded would show the absence of {listed(unseen, MOST_NAMED)}{remedy}"
    )
