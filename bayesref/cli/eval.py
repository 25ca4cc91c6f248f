"""Compute one quantity. Numbers are exact as written: 0.1, 1/3, 1e-400, inf, 0x1.8p1.

examples:
  bayesref eval gamma.hdr shape=5 scale=1 mass=0.9
  bayesref eval beta.quantile a=1000 b=9090 q=0.975 --digits 100
  bayesref eval binomial_model.posterior a=1 b=1 observations=1,0,1,1 --json
"""

import argparse
import json
import sys

from bayesref import catalogue
from bayesref.cli import status
from bayesref.cli.options import add_precision, named_values
from bayesref.numerics.guesses import do_without_scipy
from bayesref.progress import spinner


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("quantity", help="a name from bayesref list, such as beta.cdf")
    parser.add_argument("arguments", nargs="*", default=[], metavar="NAME=VALUE")
    add_precision(parser)


def run(options: argparse.Namespace) -> int:
    do_without_scipy()
    quantity = catalogue.find(options.quantity)
    arguments = named_values(options.arguments, "each argument")
    with spinner():
        result = quantity.evaluate(arguments, options.digits, options.arithmetic)
    if options.json:
        print(json.dumps(result.to_json()))
        return status.PASS
    print(result)
    if not result.certified:
        estimate = result.to_json()["error_estimate"]
        print(f"not certified: the relative error is estimated at {estimate}", file=sys.stderr)
    return status.PASS
