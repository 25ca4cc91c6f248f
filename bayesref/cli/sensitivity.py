"""Show how a model file's posterior and Bayes factor move over a list or a range of priors.

examples:
  bayesref sensitivity coin.toml --prior "p=beta(a=1, b=1)" --prior "p=beta(a=15, b=2)"
  bayesref sensitivity effect.toml --prior "mu=normal(mean=0, sd=s)" --over s=0.01..1000 \\
      --null mu=0 --plot lindley.png
  bayesref sensitivity tobit.toml --over B0=0.001,0.02,1 --against smaller.toml
"""

import argparse
from pathlib import Path

from bayesref.cli.findings import add_digits, assignment, show
from bayesref.errors import InvalidError
from bayesref.posterior.criticism import sensitivity
from bayesref.posterior.criticism.priors import DEFAULT_STEPS, spaced
from bayesref.progress import spinner
from bayesref.reports import pictures
from bayesref.reports.sensitivity_plot import plot_sensitivity


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.toml")
    parser.add_argument(
        "--prior",
        action="append",
        default=[],
        metavar="NAME=PRIOR",
        help="a prior in the place of the file's; repeatable",
    )
    parser.add_argument(
        "--over",
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help="a name in those priors, or a Tobit setting, with values 1,2,5 or a range LOW..HIGH",
    )
    parser.add_argument(
        "--steps", type=int, default=DEFAULT_STEPS, help="in a range (default %(default)s)"
    )
    null = parser.add_mutually_exclusive_group()
    null.add_argument(
        "--null",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="give the Bayes factor over this point; repeatable",
    )
    null.add_argument("--against", metavar="OTHER.toml", help="or over this model")
    parser.add_argument("--mass", default="0.95", help="of the intervals (default %(default)s)")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw it, as PNG, SVG or PDF"
    )
    add_digits(parser)


def run(options: argparse.Namespace) -> int:
    priors: dict[str, list[str]] = {}
    for name, text in (assignment(word, "--prior NAME=PRIOR") for word in options.prior):
        priors.setdefault(name, []).append(text)
    ranges = [assignment(word, "--over NAME=VALUES") for word in options.over]
    point = dict(assignment(word, "--null NAME=VALUE") for word in options.null)
    if len(ranges) > 1 or len(point) < len(options.null):
        raise InvalidError("give --over once, and --null once for each parameter")
    if options.plot:
        pictures.check_can_save(options.plot)
    with spinner():
        findings = sensitivity(
            options.model,
            {name: texts[0] if len(texts) == 1 else texts for name, texts in priors.items()},
            over={name: spaced(values, options.steps) for name, values in ranges},
            null=point or options.against,
            mass=options.mass,
            digits=options.digits,
        )
        if options.plot:
            pictures.save(plot_sensitivity(findings), options.plot)
    return show(findings, options)
