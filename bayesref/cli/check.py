"""Grade an implementation, and say what is wrong with it.

TARGET is scipy, torch, jax, numpyro, pymc, r or jstat, or module:attribute for a dictionary from
quantities' names to Python functions. With --model it is that model's code: module:attribute for a
function, a NumPyro model or a PyMC model; a .stan file; or Stan's .csv output.
Options may also be set, for all quantities or for some, in [tool.bayesref].

examples:
  bayesref check scipy --only 'beta.*'
  bayesref check mypackage.checks:functions --tier ordinary
  bayesref check ab:functions --range a1=10..1e5 --fix mass=0.95 --monte-carlo 100000
  bayesref check --command "Rscript adapter.R" --junit check.xml --html check.html
  bayesref check --values answers.csv --rtol 1e-6
  bayesref check scipy --only beta.quantile --tier extreme --time-budget 300
  bayesref check schools.py:model --model schools.toml --data schools.json
  bayesref check output.csv --model schools.toml --map "theta = mu + tau*z"
"""

import argparse
import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Final

from bayesref.cli import status
from bayesref.cli.check_options import add_scope, given_in, settings_from
from bayesref.errors import InvalidError
from bayesref.files.atomic import replacing
from bayesref.grading.adapters.program import START_SECONDS, Program
from bayesref.grading.adapters.targets import implementation_of
from bayesref.grading.implementation import Implementation
from bayesref.grading.report import Report
from bayesref.grading.run import check, grade_answered
from bayesref.grading.settings import DEFAULT_TIMEOUT, Settings
from bayesref.grading.settings.options import AUTOMATIC
from bayesref.grading.settings.pyproject import COMMAND_LINE_KEYS, find_config
from bayesref.progress import Advance, progress_on_stderr
from bayesref.reports import check_html, junit
from bayesref.reports.check import show
from bayesref.reports.terminal import console

MEMORY: Final = Path(".bayesref")
"""Where failures are kept, to be asked again first in the next run."""

_FILE_REPORTS: Final = {"junit": junit.render, "html": check_html.render}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", nargs="?", metavar="TARGET", help="a library's name, or module:attribute")
    add("--command", metavar="CMD", help="a program that speaks the protocol")
    add("--values", metavar="FILE", help="answers computed elsewhere: a table or JSON Lines")
    of_model = parser.add_argument_group("a model's code").add_argument
    of_model("--model", metavar="FILE", help="compare the code's log density with this file's")
    of_model("--data", metavar="FILE", help="JSON: the data of a Stan or NumPyro model")
    of_model(
        "--map",
        action="append",
        metavar="NAME=EXPRESSION",
        help="a parameter of the file, in the code's own; repeatable",
    )
    add_scope(parser)
    add("--monte-carlo", metavar="DRAWS", help="allow the error of a simulation of this size")
    add(
        "--in-support",
        action=argparse.BooleanOptionalAction,
        help="ask only inside the support, for code that promises no more",
    )
    add(
        "--invalid",
        action=argparse.BooleanOptionalAction,
        help="also ask with invalid parameters, which must give an error or NaN",
    )
    add("--fail-on", metavar="any|gross", help="the faults that fail the run (default any)")
    add(
        "--timeout",
        metavar="SECONDS",
        help=f"for each value (default {DEFAULT_TIMEOUT:g}; less for a built-in library)",
    )
    add("--jobs", metavar="N", help="processes (default: one a core, if there is enough work)")
    add("--time-budget", metavar="SECONDS", help="search this long; with --cases, at most this")
    add("--shard", metavar="I/N", help="run the Ith of N shares of the cases")
    off: dict[str, Any] = {"action": "store_false", "default": None}
    add("--no-known", dest="known", help="skip known hard cases and earlier failures", **off)
    add("--no-laws", dest="laws", help="skip the laws", **off)
    add("--baseline", type=Path, metavar="FILE", help="fail only on faults that it does not record")
    add("--update-baseline", action="store_true", help="record today's faults in the baseline")
    add("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    add("--html", type=Path, metavar="FILE", help="also write a page with maps of correct digits")


def _fill_from_config(options: argparse.Namespace) -> None:
    """The file's target runs in the file's folder, also when a replay line names it."""
    options.folder = None
    if not (config := find_config()):
        return
    has_source = any(x is not None for x in (options.target, options.command, options.values))
    for key in COMMAND_LINE_KEYS:
        value = config.table.get(key)
        if not isinstance(value, str | None):
            raise InvalidError(f"{config.path}: [tool.bayesref] {key} must be text")
        if options.model is not None:
            continue  # The file's target and baseline are those of the catalogue's quantities.
        if value and key == "baseline":
            options.baseline = options.baseline or config.path.parent / value
        elif value and (not has_source or getattr(options, key) == value):
            setattr(options, key, value)
            options.folder = config.path.parent


def _require_usable(options: argparse.Namespace) -> None:
    """Refuse now what would otherwise be refused after a long run."""
    if sum(x is not None for x in (options.target, options.command, options.values)) != 1:
        raise InvalidError("give one of TARGET, --command and --values (see bayesref check --help)")
    if options.model is None and (options.data or options.map):
        raise InvalidError("--data and --map need --model FILE")
    if options.update_baseline and not options.baseline:
        raise InvalidError("--update-baseline needs --baseline FILE")
    if options.values is not None and options.inputs is not None:
        raise InvalidError("--values brings its own inputs; leave out --inputs")
    for option in (*_FILE_REPORTS, "baseline"):
        path = getattr(options, option)
        if path and (path.is_dir() or not path.parent.is_dir()):
            raise InvalidError(f"--{option}: {path} must be a file in a folder that exists")


def _implementation(options: argparse.Namespace, settings: Settings) -> Implementation:
    if options.command is None:
        return implementation_of(options.target, settings.only, options.folder)
    timeout = max(layer.options.get("timeout", 0) for layer in settings.layers) or DEFAULT_TIMEOUT
    seconds = max(min(START_SECONDS, 10 + 5 * timeout), timeout)
    return Program(options.command, options.folder, start_seconds=seconds)


def _grade(
    options: argparse.Namespace, settings: Settings, progress: Advance
) -> tuple[Report, Any]:
    """The report, and where a baseline can ask its own cases again."""
    if options.values is not None:
        from bayesref.grading.vectors.answer_files import read_values

        rows, words = partial(read_values, options.values), ("--values", options.values)
        return grade_answered(rows(), settings, name=options.values, words=words), rows
    implementation = _implementation(options, settings)
    return check(implementation, settings, progress=progress), implementation


def _graded_model(options: argparse.Namespace, progress: Advance) -> Report:
    from bayesref.grading.baseline.of_models import against_baseline
    from bayesref.grading.model_code.run import check_model

    target = options.target or options.values or Program(options.command, options.folder)
    given = {"data": options.data, "map": options.map, "folder": options.folder}
    report = check_model(target, options.model, progress=progress, **given, **given_in(options))
    if options.baseline:
        return against_baseline(
            options.baseline, report, options.model, update=options.update_baseline
        )
    return report


def _graded_quantities(options: argparse.Namespace, progress: Advance) -> Report:
    settings = settings_from(options)
    settings = replace(settings, jobs=settings.jobs or AUTOMATIC, memory=settings.memory or MEMORY)
    if not (path := options.baseline):
        return _grade(options, settings, progress)[0]
    from bayesref.grading import baseline

    if path.exists() or not options.update_baseline:
        baseline.load(path)  # A damaged one is refused before the long run.
    report, source = _grade(options, settings, progress)
    apply = baseline.update if options.update_baseline else baseline.compare
    return apply(path, report, source, settings)


def _write_files(options: argparse.Namespace, report: Report) -> None:
    for option, render in _FILE_REPORTS.items():
        if path := getattr(options, option):
            with replacing(path) as stream:
                stream.write(render(report))


def _show(options: argparse.Namespace, report: Report) -> None:
    if options.model is None:
        show(report, console())
    else:
        from bayesref.reports import model_code

        model_code.show(report, console())


def run(options: argparse.Namespace) -> int:
    _fill_from_config(options)
    _require_usable(options)
    graded = _graded_quantities if options.model is None else _graded_model
    with progress_on_stderr("checking") as progress:
        report = graded(options, progress)
    try:
        _write_files(options, report)
    except OSError:
        # A full disk should not cost the result of a long run. With --json the error is the output.
        if not options.json:
            _show(options, report)
        raise
    if options.json:
        print(json.dumps(report.to_json(), allow_nan=False))
    else:
        _show(options, report)
    return status.OF_VERDICT[report.verdict]
