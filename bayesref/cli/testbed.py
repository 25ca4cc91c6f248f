"""Run a general-purpose sampler on posteriors with exact answers, and grade its draws.

SAMPLER is module:function or file.py:function. It is called with (target, draws, seed), and returns
an array of shape (chains, draws, dimension). The target has log_density(x), gradient(x), dimension
and starts(chains, seed).

examples:
  bayesref testbed --list
  bayesref testbed mysampler:sample --tier easy
  bayesref testbed nuts.py:sample --only 'eight_schools*' --junit testbed.xml

exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive
"""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Final

from bayesref.cli import status
from bayesref.errors import InvalidError, quoted
from bayesref.files.atomic import replacing
from bayesref.grading.adapters.user_code import described, imported
from bayesref.progress import progress_on_stderr
from bayesref.reports.terminal import console
from bayesref.reports.testbed import listing
from bayesref.sampler_api import check_sampler
from bayesref.testbed.calling import Sampler
from bayesref.testbed.run import DEFAULT_DRAWS, DEFAULT_TIMEOUT
from bayesref.testbed.target import TIERS
from bayesref.testbed.targets import selected

_KEYWORDS: Final = ("only", "tier", "draws", "seed", "alpha", "max_bias", "timeout", "jobs")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sampler", nargs="?", metavar="SAMPLER", help="module:function, or file.py:function")
    add("--list", action="store_true", help="name the targets")
    add("--only", action="append", metavar="GLOB", help="the targets to run; repeatable")
    add("--tier", choices=TIERS, help="the hardest tier to include (default: hard)")
    add(
        "--draws",
        type=int,
        default=DEFAULT_DRAWS,
        metavar="N",
        help="of each chain in the first call; later calls ask for more (default: %(default)s)",
    )
    add("--seed", type=int, default=0, metavar="N", help="the seed of the run (default: 0)")
    add("--alpha", type=float, default=1e-3, help="the run's rate of false alarms (default: 1e-3)")
    add(
        "--max-bias",
        type=float,
        metavar="SDS",
        help="pass only if a larger bias is excluded, and fail only if one is shown",
    )
    add(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="for each call (default: %(default)g)",
    )
    add("--jobs", type=int, metavar="N", help="processes (default: 1)")
    add("--junit", type=Path, metavar="FILE", help="also write JUnit XML")


def _load(spec: str | None) -> Sampler:
    if not spec or ":" not in spec:
        given = f", not {quoted(spec)}" * bool(spec)
        raise InvalidError(f"give a sampler as module:function or file.py:function{given}")
    sys.path.insert(0, str(Path.cwd()))
    try:
        sampler: Sampler = imported(spec)
    except InvalidError:
        raise
    except (Exception, SystemExit) as error:
        raise InvalidError(f"cannot load {spec}: {described(error)}") from None
    return sampler


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Keep what a sampler prints, from Python, C or a worker, out of the report."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _list(options: argparse.Namespace) -> int:
    targets = selected(options.only, options.tier or TIERS[-1])
    if options.json:
        keys = ("tier", "dimension", "summary", "coordinates", "expect")
        found = {each.name: {key: getattr(each, key) for key in keys} for each in targets}
        print(json.dumps({"version": 1, "targets": found}))
    else:
        print("\n".join(listing(targets)))
    return status.PASS


def run(options: argparse.Namespace) -> int:
    if options.list:
        return _list(options)
    if (path := options.junit) and (path.is_dir() or not path.parent.is_dir()):
        raise InvalidError(f"--junit: {path} must be a file in a folder that exists")
    keywords = {name: getattr(options, name) for name in _KEYWORDS}
    with _printing_to_stderr(), progress_on_stderr("sampling") as progress:
        report = check_sampler(_load(options.sampler), progress=progress, **keywords)
    if not options.json:
        report.show(console())
    if path:
        with replacing(path) as stream:
            stream.write(report.to_junit())
    if options.json:
        print(json.dumps(report.to_dict(), allow_nan=False))
    return status.OF_VERDICT[report.verdict]
