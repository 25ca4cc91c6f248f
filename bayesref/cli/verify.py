"""Audit the texts' claims, the golden files and the laws.

A recorded erratum is not a failure. A changed value or a broken law exits 1, with its smallest
input and a line that replays it. Anything undecided exits 3.

examples:
  bayesref verify
  bayesref verify --only claims --only formulas
  bayesref verify --only 'gamma.*' --golden other/golden
  bayesref verify --only laws --longer 10 --seed 7
  bayesref verify --only tobit --norrander norrander.csv
"""

import argparse
import json
from typing import Any

from bayesref import golden
from bayesref.cli import status
from bayesref.cli.golden import add_places
from bayesref.errors import InvalidError, quoted
from bayesref.pool import usable_cores
from bayesref.progress import progress_on_stderr
from bayesref.reports.verify import audit_json, print_audit
from bayesref.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--only",
        action="append",
        default=[],
        metavar="GLOB",
        help="claims, tobit, formulas, reported, values, laws, or a name within one; repeatable",
    )
    add("--list", action="store_true", help="print the names, and check nothing")
    add("--seed", type=int, default=0, help="for the laws' inputs (default 0)")
    add(
        "--longer",
        type=int,
        default=1,
        metavar="N",
        help="N times the examples for each law, and every digit of the slow records on mpmath",
    )
    add("--tier", default="ordinary", help="of the laws' inputs: ordinary, wide or extreme")
    add("--replay", nargs=2, metavar=("LAW", "JSON"), help="try one law on one input")
    add(
        "--jobs",
        type=int,
        default=min(usable_cores(), 8),
        metavar="N",
        help="worker processes (default: one for each core, up to 8)",
    )
    add_places(parser)


def _stored_input(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InvalidError(f"--replay needs a JSON object, in quotes, not {quoted(text)}") from None


def _audit(options: argparse.Namespace) -> golden.Audit:
    with progress_on_stderr("verifying") as progress:
        if options.replay:
            return golden.replay(options.replay[0], _stored_input(options.replay[1]))
        return golden.verify(
            options.golden,
            only=options.only,
            norrander_data=options.norrander,
            seed=options.seed,
            longer=options.longer,
            tier=options.tier,
            jobs=options.jobs,
            progress=progress,
        )


def run(options: argparse.Namespace) -> int:
    if options.replay and (options.only or options.list):
        raise InvalidError("--replay names its own law; leave out --only and --list")
    if options.list:
        names = golden.names(options.golden, options.only)
        print(json.dumps({"names": names}) if options.json else "\n".join(map(printable, names)))
        return status.PASS
    audit = _audit(options)
    if options.json:
        print(json.dumps(audit_json(audit)))
    else:
        print_audit(audit)
    return status.OF_VERDICT[audit.verdict]
