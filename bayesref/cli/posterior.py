"""Compute the reference posterior of a model file. Only digits that hold are printed.

With one parameter they are proved. With more, they rest on an estimate of the error.

examples:
  bayesref posterior model.toml
  bayesref posterior model.toml --mass 0.9 --mean "p / (1 - p)" --probability "p > 0.5"
  bayesref posterior model.toml --digits 12 --plot posterior.png --json

exit status: 0 computed, 2 bad input or an improper posterior, 3 undecided
"""

import argparse
import json
from pathlib import Path

from bayesref.cli import status
from bayesref.errors import InvalidError
from bayesref.posterior import Model, Posterior, load_model
from bayesref.progress import spinner
from bayesref.reports import pictures
from bayesref.reports.posterior import print_posterior


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.toml")
    add(
        "--digits",
        type=int,
        metavar="N",
        help="default: 30, 15 or 8 for 1, 2 or 3 parameters; 6 for any other model",
    )
    add("--mass", default="0.95", metavar="M", help="of intervals and regions (default: 0.95)")
    for option, metavar, job in [
        ("--quantile", "Q", "each parameter's quantile"),
        ("--mean", "EXPRESSION", "the mean of an expression in the parameters"),
        ("--probability", "INEQUALITY", "the probability of an inequality"),
    ]:
        add(option, action="append", default=[], metavar=metavar, help=f"add {job}; repeatable")
    add("--plot", type=Path, metavar="FILE", help="draw the posterior, as PNG, SVG or PDF")
    tobit = parser.add_argument_group("for a [tobit] model").add_argument
    tobit("--gibbs", action="store_true", help="use a long Gibbs run in place of integration")
    tobit("--draws", type=int, metavar="N", help="for each chain of that run")
    tobit("--seed", type=int, metavar="N", help="of that run")


def _refuse(options: argparse.Namespace, names: list[str], reason: str) -> None:
    for name in names:
        value = getattr(options, name)
        if value not in (None, []) and value is not False:
            raise InvalidError(f"--{name} {reason}")


def _posterior(model: Model, options: argparse.Namespace) -> Posterior:
    if not options.gibbs:
        return model.posterior(options.digits)
    from bayesref.posterior.tobit import TobitModel, TobitPosterior
    from bayesref.posterior.tobit.simulation import GibbsRun

    if not isinstance(model, TobitModel):
        raise InvalidError("--gibbs is only for a [tobit] model")
    _refuse(options, ["mean", "probability"], "is not for --gibbs")
    _refuse(options, ["digits"], "is not for --gibbs, whose digits follow from --draws")
    given = {key: getattr(options, key) for key in ("draws", "seed")}
    return TobitPosterior(
        model, run=GibbsRun.of(**{key: n for key, n in given.items() if n is not None})
    )


def run(options: argparse.Namespace) -> int:
    if not options.gibbs:
        _refuse(options, ["draws", "seed"], "belongs with --gibbs")
    if options.plot:
        pictures.check_can_save(options.plot)
    with spinner():
        posterior = _posterior(load_model(options.model), options)
        posterior.mass, posterior.levels = options.mass, options.quantile
        summary = posterior.summary(options.mean, options.probability)
        if options.plot:
            from bayesref.reports.posterior_plot import plot_posterior

            pictures.save(plot_posterior(posterior, summary.mass), options.plot)
    if options.json:
        print(json.dumps(summary.to_json()))
    else:
        print_posterior(summary)
    is_enough = summary.is_complete and summary.digits >= (options.digits or 0)
    return status.PASS if is_enough else status.INCONCLUSIVE
