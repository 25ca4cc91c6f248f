"""For test suites: one declaration that yields a test for each quantity, and one assertion."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, NoReturn
from weakref import WeakSet

from bayesref.errors import InvalidError
from bayesref.grading import baseline as baselines
from bayesref.grading.adapters.kept_running import Kept
from bayesref.grading.adapters.program import Program
from bayesref.grading.adapters.targets import implementation_of, offered
from bayesref.grading.baseline.coverage import NOT_OFFERED
from bayesref.grading.implementation import Implementation
from bayesref.grading.report import Report
from bayesref.grading.run import check, grade_answered
from bayesref.grading.run.plan import without_inputs
from bayesref.grading.settings import Settings
from bayesref.reports.check_words import explanation, failure_lines
from bayesref.text import printable

if TYPE_CHECKING:
    import pytest

_OVERRIDES = ("tier", "cases", "seed")


def _complaint(report: Report, name: str) -> str:
    """Why the quantity did not pass; nothing if it did."""
    quantity = report.quantities.get(name)
    if quantity is not None and quantity.verdict == "pass":
        return ""
    lines = [explanation(quantity) if quantity else f"{name} is not offered"]
    lines += map(printable, report.notes)
    is_wrong = quantity is not None and quantity.verdict == "fail"
    return "inconclusive, which is not a pass: " * (not is_wrong) + "\n".join(lines)


def assert_correct(
    quantity: str,
    value: object,
    /,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    monte_carlo: int | None = None,
    dtype: str | None = None,
    **arguments: object,
) -> None:
    """Assert that `value` is a right answer, by the rule of `bayesref check`.

    >>> assert_correct("beta.cdf", 0.6875, a=2, b=3, x=0.5)
    """
    __tracebackhide__ = True
    accuracy = {"rtol": rtol, "atol": atol, "monte_carlo": monte_carlo, "dtype": dtype}
    report = grade_answered([(quantity, arguments, value)], Settings.of(config=False, **accuracy))
    ((quantity, graded),) = report.quantities.items()
    if graded.failures:
        *lines, _replay = failure_lines(quantity, graded.failures[0])
        raise AssertionError("\n".join(lines))
    if graded.verdict != "pass" and "convention" not in graded.not_graded:
        raise AssertionError(_complaint(report, quantity))


class _Quantities(Collection[str]):
    """A suite's quantities, found when pytest collects it and not when its module is imported.

    The process that runs a Python target imports that module too, and must start nothing.
    """

    def __init__(
        self, target: Any, options: dict[str, Any], baseline: str | PathLike[str] | None
    ) -> None:
        self.file = _test_file()
        self.baseline = None if baseline is None else (self.file.parent / baseline).resolve()
        self._target = target
        self._options = options

    @cached_property
    def implementation(self) -> Implementation:
        settings = Settings.of(**self._options)
        return settings.in_its_format(implementation_of(self._target, settings.only))

    @cached_property
    def present(self) -> list[str]:
        """What it offers, and what is named exactly, which must not go missing in silence."""
        settings, implementation = Settings.of(**self._options), self.implementation
        names = offered(implementation, settings)
        if names is None:
            probe = {"only": settings.only or None, "cases": 20, "laws": False, "jobs": 1}
            names = list(check(implementation, Settings.of(config=False, **probe)).quantities)
        named = [quantity.name for quantity in settings.unmet(names)]
        if not (names or named):
            raise InvalidError(f"{implementation.name} offers none of the quantities asked for")
        known = settings.offered(names)
        idle = {quantity.name for quantity in without_inputs(settings, known)}
        idle |= {
            quantity.name for quantity in settings.selected(names) if quantity not in known
        } - {*named}
        return [name for name in dict.fromkeys([*names, *named]) if name not in idle]

    @cached_property
    def _names(self) -> list[str]:
        """With those that the baseline records, so that deleting one does not delete its test."""
        if not (self.baseline and self.baseline.exists()):
            return self.present
        settings = Settings.of(**self._options)
        recorded = baselines.recorded_names(
            baselines.load(self.baseline), settings, self.file.name, self.present
        )
        return list(dict.fromkeys([*self.present, *recorded]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names


_SUITES: Final[WeakSet[_Quantities]] = WeakSet()


def _test_file() -> Path:
    """The file at whose top level a suite is being declared."""
    frame = sys._getframe(1)
    while frame.f_code.co_name != "<module>" and frame.f_back:
        frame = frame.f_back
    return Path(frame.f_code.co_filename).resolve()


def _handle_deleted(path: Path, name: str, config: "pytest.Config") -> NoReturn:
    """End the test of a recorded quantity that its suite does not offer."""
    import pytest

    if any(other.baseline == path and name in other.present for other in _SUITES):
        pytest.skip("another suite with this baseline grades it")
    if not _is_updating(config):
        pytest.fail(
            f"inconclusive, which is not a pass: {name}: {_for_pytest(NOT_OFFERED)}", pytrace=False
        )
    baselines.forget(path, name)
    pytest.skip("dropped from the baseline, as no longer offered")


def _for_pytest(text: str) -> str:
    return text.replace("--update-baseline", "--bayesref-update-baseline")


def _is_updating(config: "pytest.Config") -> bool:
    is_updating = bool(config.getoption("bayesref_update_baseline", False))
    if is_updating and hasattr(config, "workerinput"):
        raise InvalidError("workers would overwrite each other's baseline; record it with -n 0")
    return is_updating


def _against(
    path: Path, report: Report, source: Implementation, settings: Settings, config: "pytest.Config"
) -> Report:
    if not _is_updating(config):
        if not path.exists():
            raise InvalidError(
                f"there is no baseline {path}; run pytest --bayesref-update-baseline"
            )
        return baselines.compare(path, report, source, settings)
    return baselines.update(path, report, source, settings)


def _model_test(
    target: Any, baseline: str | PathLike[str] | None, options: dict[str, Any]
) -> Callable[..., None]:
    """One test, since starting a model's code costs more than grading all its quantities."""
    import pytest

    folder = _test_file().parent

    def located(given: Any) -> Any:
        return folder / given if isinstance(given, str | PathLike) else given

    def test(request: pytest.FixtureRequest) -> None:
        from bayesref.grading.baseline.of_models import against_baseline
        from bayesref.grading.model_code.run import check_model
        from bayesref.reports.model_code import plain_text

        config, files = request.config, {k: located(options.get(k)) for k in ("model", "data")}
        given = {name: config.getoption(f"bayesref_{name}", None) for name in ("cases", "seed")}
        overrides = {name: value for name, value in given.items() if value is not None}
        code = target if isinstance(target, str) and ":" in target[2:] else located(target)
        report = check_model(code, folder=folder, **options | files | overrides)
        if baseline is not None:
            name = files["model"] if isinstance(files["model"], Path) else request.node.name
            report = against_baseline(folder / baseline, report, name, update=_is_updating(config))
        if report.interrupted:
            raise KeyboardInterrupt
        if report.verdict != "pass":
            pytest.fail(_for_pytest(plain_text(report)), pytrace=False)
        request.node.user_properties += [("bayesref", printable(note)) for note in report.notes]
        if report.faults:
            pytest.xfail("known faults, which the baseline records")

    return test


def suite(
    target: Any = None,
    *,
    command: str | Sequence[str] | None = None,
    baseline: str | PathLike[str] | None = None,
    **options: Any,
) -> Callable[..., None]:
    """A pytest test for each quantity of a target. Give the result a name that starts with test.

        test_mine = suite({"beta.cdf": my_beta_cdf}, tier="ordinary")

    `target` and the options are those of `check`. `baseline` is relative to the test's file.
    With `model` there is one test, of a model's code, and every path is relative to that file.
    """
    import pytest

    if (target is None) == (command is None):
        raise InvalidError("give a suite either a target or a command")
    if options.get("model") is not None:
        code = target if command is None else Program(command, _test_file().parent)
        return _model_test(code, baseline, options)
    quantities = _Quantities(target if command is None else Program(command), options, baseline)
    _SUITES.add(quantities)
    running: list[Kept] = []

    def started(config: pytest.Config) -> Kept:
        if not running:
            kept = Kept(quantities.implementation)
            config.add_cleanup(kept.session.close)
            config.add_cleanup(running.clear)
            running.append(kept)
        return running[0]

    @pytest.mark.parametrize("quantity", quantities)
    def test(quantity: str, request: pytest.FixtureRequest) -> None:
        config = request.config
        if quantities.baseline and quantity not in quantities.present:
            _handle_deleted(quantities.baseline, quantity, config)
        given = {name: config.getoption(f"bayesref_{name}", None) for name in _OVERRIDES}
        overrides = {name: value for name, value in given.items() if value is not None}
        settings = replace(Settings.of(**options | overrides), focus=quantity)
        implementation = (
            started(config) if settings.jobs in (None, 1) else quantities.implementation
        )
        report = check(implementation, settings)
        if quantities.baseline:
            # Functions have no lasting name, so a baseline knows them by their test file.
            report = replace(report, target=quantities.file.name)
            report = _against(quantities.baseline, report, implementation, settings, config)
        if report.interrupted:
            raise KeyboardInterrupt
        if complaint := _complaint(report, quantity):
            pytest.fail(_for_pytest(complaint), pytrace=False)
        notes = [_for_pytest(printable(n)) for n in (*report.notes, report.mostly_declined) if n]
        request.node.user_properties += [("bayesref", note) for note in notes]
        if report.quantities[quantity].excused:
            pytest.xfail("known faults, which the baseline records")

    return test
