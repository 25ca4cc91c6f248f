"""Write test vectors for use without Python: inputs, truths, accepted ranges and flags.

An answer is right if low ≤ answer ≤ high. See docs/vectors.md.

examples:
  bayesref vectors --only 'beta.*' --output beta.jsonl
  bayesref vectors --only gamma.cdf --tier ordinary --cases 500 --format csv > gamma.csv
  bayesref vectors --only gamma.logpdf@rate --dtype float32
  bayesref vectors --schema
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from bayesref.catalogue import Quantity
from bayesref.cli import status
from bayesref.cli.check_options import add_scope, settings_from
from bayesref.errors import InvalidError, UndecidedError
from bayesref.files.atomic import replacing
from bayesref.grading.diagnosis import MISTAKES
from bayesref.grading.settings import Settings
from bayesref.grading.vectors import writing
from bayesref.grading.vectors.schema import FORMAT, schema
from bayesref.progress import progress_on_stderr


def configure(parser: argparse.ArgumentParser) -> None:
    add_scope(parser, writing.DEFAULT_CASES)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="in place of standard output")
    add("--format", choices=("jsonl", "csv"), help="default: csv for FILE.csv, and else jsonl")
    add("--schema", action="store_true", help="print the JSON Schema of a line, with every flag")


def _found(
    quantities: list[Quantity], settings: Settings, counts: Counter[str]
) -> Iterator[writing.Vector]:
    with progress_on_stderr("vectors") as progress:
        for done, quantity in enumerate(quantities):
            progress(done, len(quantities))
            for vector in writing.vectors(quantity, settings, counts):
                counts["written"] += 1
                yield vector
    if not counts["written"]:
        raise UndecidedError(f"no vector could be made{_left_out(counts)}")


def _left_out(counts: Counter[str]) -> str:
    parts = [f"{counts[key]:,} {words}" for key, words in writing.LEFT_OUT.items() if counts[key]]
    return f"; cases left out: {', '.join(parts)}" if parts else ""


def run(options: argparse.Namespace) -> int:
    if options.schema:
        print(json.dumps(schema({m.name: m.text for m in MISTAKES}), indent=1))
        return status.PASS
    settings = settings_from(options)
    quantities = [quantity for quantity in settings.selected() if not quantity.is_sampler]
    settings.require_arguments(quantities)
    if not quantities:
        raise InvalidError("a sampler has no vectors; grade it with bayesref check")
    path, counts = options.output, Counter[str]()
    is_csv = (options.format or (path.suffix.lower()[1:] if path else "")) == "csv"
    found = _found(quantities, settings, counts)
    if options.json and not path:
        print(json.dumps({"format": FORMAT, "vectors": list(found)}))
        return status.PASS
    with replacing(path) if path else nullcontext(sys.stdout) as stream:
        if is_csv:
            writing.write_csv(stream, found, quantities, settings.format)
        else:
            writing.write_json_lines(stream, found)
    print(f"vectors written: {counts['written']:,}{_left_out(counts)}", file=sys.stderr)
    if options.json:
        written = counts.pop("written")
        summary = {"format": FORMAT, "file": str(path), "written": written, "left_out": counts}
        print(json.dumps(summary))
    return status.PASS
