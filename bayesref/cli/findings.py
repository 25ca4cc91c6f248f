"""What the commands of criticism share: their digits, and how their table is given."""

import argparse
import json
import math
import sys

from bayesref.cli import status
from bayesref.errors import InvalidError, UndefinedError, quoted
from bayesref.posterior.findings import DIGITS_ON_SCREEN, Findings
from bayesref.reports.criticism import print_findings


def add_digits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--digits",
        type=int,
        metavar="N",
        help=f"significant digits (default: {DIGITS_ON_SCREEN} on screen, and more in JSON)",
    )


def assignment(word: str, form: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not equals or "(" in name:
        raise InvalidError(f"write {form}, not {quoted(word)}")
    return name.strip(), value.strip()


def show(findings: Findings, options: argparse.Namespace) -> int:
    estimates = [estimate for row in findings.values() for estimate in row.values()]
    if not (findings.undecided or any(estimate.exists for estimate in estimates)):
        raise UndefinedError(estimates[0].reason)
    if options.json:
        print(json.dumps(findings.to_json()))
    else:
        print_findings(findings, min(options.digits or DIGITS_ON_SCREEN, findings.digits))
    # An estimate that cannot be told from zero has no digits to count.
    fewest = min((f.digits for f in estimates if f.exists and f.digits), default=math.inf)
    if options.digits and fewest < options.digits:
        print(f"bayesref: undecided: some values hold only {fewest} digits", file=sys.stderr)
        return status.INCONCLUSIVE
    return status.INCONCLUSIVE if findings.undecided else status.PASS
