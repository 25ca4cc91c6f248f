"""Print a working adapter for `bayesref check --command`. Edit the functions at its top.

examples:
  bayesref adapter r > adapter.R
  bayesref check --command "Rscript adapter.R"

  bayesref adapter javascript functions.js > adapter.cjs     (around your own `quantities`)
"""

import argparse
import json
import sys
from pathlib import Path

from bayesref.cli import status
from bayesref.errors import InvalidError
from bayesref.grading.adapters.starters import LANGUAGES, adapter_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("language", type=str.lower, choices=LANGUAGES)
    parser.add_argument(
        "functions",
        nargs="?",
        type=Path,
        help="a file that defines `quantities`, to print in place of the example functions",
    )


def run(options: argparse.Namespace) -> int:
    try:
        functions = options.functions and options.functions.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidError(f"{options.functions} is not UTF-8 text") from None
    if functions is not None and "quantities" not in functions:
        raise InvalidError(
            f"{options.functions} does not define `quantities`;"
            f" see bayesref adapter {options.language} for an example"
        )
    text = adapter_text(options.language, functions)
    if options.json:
        print(json.dumps({"language": options.language, "source": text}))
    else:
        # Source code is UTF-8, whatever code page the system gives to a redirected stream.
        sys.stdout.buffer.write(text.encode())
    return status.PASS
