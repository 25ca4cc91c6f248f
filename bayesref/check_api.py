"""Grading an implementation from Python."""

from collections.abc import Callable
from concurrent.futures import Executor
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesref.errors import InvalidError
from bayesref.grading import report, run
from bayesref.grading.settings import Settings
from bayesref.progress import progress_on_a_terminal
from bayesref.reports import check_html, html
from bayesref.reports.check import plain_text

if TYPE_CHECKING:
    from bayesref.grading.model_code.statement import AnyModel

__all__ = ["Report", "check"]


class Report(report.Report):
    """What a check found. It prints as `bayesref check` does, and shows as a page in a notebook."""

    def __str__(self) -> str:
        return plain_text(self)

    def _repr_html_(self) -> str:
        return check_html.fragment(self)

    def to_html(self) -> str:
        """A self-contained page, with maps of correct digits."""
        return check_html.render(self)

    def save_html(self, path: str | PathLike[str]) -> None:
        """Write `to_html` to a file."""
        html.save(Path(path), self.to_html())


class ModelReport(Report):
    """What `check` found in a model's code. Each failure has the `lines` that are at fault."""

    def __str__(self) -> str:
        from bayesref.reports import model_code

        return model_code.plain_text(self)


def check(
    target: Any,
    settings: Settings | None = None,
    *,
    model: "AnyModel | None" = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Report:
    """Grade an implementation.

    `target` is a mapping from quantities' names to functions, "module:attribute", the name of a
    built-in adapter, or an `Implementation`. The options are those of `bayesref check`, and
    `quantities` sets them by name or glob: `check(mine, quantities={"beta.*": {"rtol": 1e-6}})`.
    `progress` is told how many cases, or seconds of a budget, are done, and of how many; by
    default a terminal shows a bar. After Ctrl-C the report so far is returned.

    With `model`, a model file or a `Model`, the target is that model's code: a function of its
    parameters, a NumPyro, PyMC or Stan model, or Stan's output. `data` is what the code takes, and
    `map` gives the file's parameters in the code's own: `map="theta = mu + tau*z"`.
    """
    if model is not None and (settings is not None or executor is not None):
        raise InvalidError("a model's code is checked in one process, with options by keyword")
    with progress_on_a_terminal("checking", progress) as advance:
        if model is None:
            found = run.check(target, settings, executor=executor, progress=advance, **options)
            return Report(**vars(found))
        from bayesref.grading.model_code.run import check_model

        return ModelReport(**vars(check_model(target, model, progress=advance, **options)))
