"""Compare model files on the same data: Bayes factors, posterior probabilities, BIC and DIC.

Bayes factors are of each model over the first. A file with no [priors] is a point hypothesis.
Models may share an improper prior, if its parameter enters each of them in the same way.

examples:
  bayesref compare null.toml effect.toml
  bayesref compare poisson.toml overdispersed.toml zero_inflated.toml --weights 2,1,1 --json
"""

import argparse

from bayesref.cli.findings import add_digits, show
from bayesref.posterior.criticism import compare


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL.toml")
    parser.add_argument(
        "--weights",
        metavar="W1,W2,…",
        help="in proportion to the prior probabilities (default equal)",
    )
    add_digits(parser)


def run(options: argparse.Namespace) -> int:
    return show(compare(options.models, weights=options.weights, digits=options.digits), options)
