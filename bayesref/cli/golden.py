"""Regenerate the golden files: show what would change, and write it only with --write.

Every record is recomputed on Arb and on mpmath, and a quantity that has none gets seeded ones. No
record is removed. The exit status is 1 while a change is unwritten or a record is stuck.

examples:
  bayesref golden
  bayesref golden --write
  bayesref golden --golden other/golden --norrander norrander.csv
"""

import argparse
import json

from bayesref import golden
from bayesref.catalogue.own_families import OWN_FAMILIES
from bayesref.cli import status
from bayesref.golden.norrander import VARIABLE
from bayesref.progress import progress_on_stderr
from bayesref.reports.golden import print_regeneration, regeneration_json


def add_places(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--golden", metavar="FOLDER", help="golden files other than bayesref's own")
    parser.add_argument(
        "--norrander",
        metavar="FILE",
        help=f"the data of Gill's Tobit table (default: ${VARIABLE}, or else not checked)",
    )


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--write", action="store_true", help="replace the files that change")
    add_places(parser)


@OWN_FAMILIES.hidden()
def run(options: argparse.Namespace) -> int:
    with progress_on_stderr("recomputing") as progress:
        plan = golden.regenerate(
            options.golden, norrander_data=options.norrander, progress=progress
        )
    if options.write:
        plan.write()
    if options.json:
        print(json.dumps(regeneration_json(plan, written=options.write)))
    else:
        print_regeneration(plan, written=options.write)
    return status.FAIL if plan.stuck or (plan.changes and not options.write) else status.PASS
