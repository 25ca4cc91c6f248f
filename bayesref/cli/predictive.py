"""Check a model file against its data: how far into the tails of its own predictions they lie.

By default the mean, sd, least, greatest and count of zeros of each observed column are set against
simulated repeats of the study. With --rows, each observation's tails are found by integration.

examples:
  bayesref predictive counts.toml
  bayesref predictive counts.toml --draws 1000000 --seed 7
  bayesref predictive counts.toml --rows --json
"""

import argparse

from bayesref.cli.findings import add_digits, show
from bayesref.errors import InvalidError
from bayesref.posterior.criticism import predictive_check, predictive_tails


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.toml")
    parser.add_argument("--rows", action="store_true", help="give each observation's tails")
    parser.add_argument(
        "--draws", type=int, metavar="N", help="repeats (default 100,000; fewer past 500 rows)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the repeats (default 0)")
    add_digits(parser)


def run(options: argparse.Namespace) -> int:
    if not options.rows:
        findings = predictive_check(options.model, draws=options.draws, seed=options.seed)
        return show(findings, options)
    if options.draws is not None:
        raise InvalidError("--rows integrates, so it takes no --draws")
    return show(predictive_tails(options.model, digits=options.digits), options)
