"""Give the posterior mean and sd of each group's own parameter in a hierarchical model file.

The file may have a vector over the groups, such as "p[ward]". Or it may integrate them out, with
beta_binomial(n=trials, a=a, b=b) for proportions, or
negative_binomial(r=shape, p=1/(1 + scale*exposure)) for counts.

examples:
  bayesref groups hospitals.toml
  bayesref groups failures.toml --exposure hours --json
"""

import argparse

from bayesref.cli.findings import add_digits, show
from bayesref.posterior.criticism import group_estimates


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.toml")
    parser.add_argument("--exposure", metavar="COLUMN", help="give rates per unit of this column")
    add_digits(parser)


def run(options: argparse.Namespace) -> int:
    given = {"exposure": options.exposure, "digits": options.digits}
    return show(group_estimates(options.model, **given), options)
