"""The golden records, each held to this route's rounding."""

import json
from pathlib import Path

from tests.independent.judge import agrees

GOLDEN = Path(__file__).parents[2] / "golden"


def records():
    for path in sorted(GOLDEN.rglob("*.jsonl")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if "quantity" in (record := json.loads(line)):
                yield record


def confirms(record, *, slow=False):
    """True or False; None where this route does not cover it."""
    name, arguments = record["quantity"], record["args"]
    digits = arguments.get("digits", 50)
    return agrees(name, arguments, record["value"], digits, units=0.5001, slow=slow)
