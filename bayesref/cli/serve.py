"""Answer requests, one JSON object a line, until the input ends. See docs/protocol.md.

example:
  echo '{"id": 1, "quantity": "beta.cdf", "args": {"a": 2, "b": 3, "x": "0.1"}}' | bayesref serve
"""

import argparse
import sys

from bayesref.catalogue.quantity import check_digits
from bayesref.cli import status
from bayesref.cli.options import add_precision
from bayesref.numerics.exact import MAX_INPUT_DIGITS
from bayesref.server import serve


def configure(parser: argparse.ArgumentParser) -> None:
    add_precision(parser)


def run(options: argparse.Namespace) -> int:
    sys.set_int_max_str_digits(MAX_INPUT_DIGITS)  # Python's own limit is lower than ours.
    serve(sys.stdin.buffer, sys.stdout.buffer, check_digits(options.digits), options.arithmetic)
    return status.PASS
