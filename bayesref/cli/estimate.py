"""Give a model file's Bayes estimate under a loss, and its risk: the posterior expected loss.

A loss is squared, absolute, linear(under=…, over=…), or an expression in `estimate` and the
parameters. --under and --over give the two sides of a loss that has a kink.

examples:
  bayesref estimate model.toml --loss absolute
  bayesref estimate model.toml --loss "linear(under=9, over=1)" --parameter rate
  bayesref estimate model.toml --loss "(estimate - rate)**2 / rate"
  bayesref estimate model.toml --under "5 * (rate - estimate)**2" --over "estimate - rate"
"""

import argparse

from bayesref.cli.findings import add_digits, show
from bayesref.errors import InvalidError
from bayesref.posterior.criticism import bayes_estimate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.toml")
    parser.add_argument("--loss", help="default squared")
    parser.add_argument("--under", metavar="LOSS", help="where the estimate is under the parameter")
    parser.add_argument("--over", metavar="LOSS", help="where it is over")
    parser.add_argument("--parameter", metavar="NAME", help="the one to estimate (default: each)")
    add_digits(parser)


def run(options: argparse.Namespace) -> int:
    loss, sides = options.loss or "squared", (options.under, options.over)
    if any(sides):
        if options.loss or not all(sides):
            raise InvalidError("give either --loss, or both --under and --over")
        loss = sides
    given = {"parameter": options.parameter, "digits": options.digits}
    return show(bayes_estimate(options.model, loss, **given), options)
