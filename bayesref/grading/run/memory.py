"""The failures of earlier runs, which are asked again."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final

from bayesref.catalogue import Quantity
from bayesref.errors import BayesrefError
from bayesref.files.atomic import replacing
from bayesref.grading.answers import for_json
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.arguments import canonical

FORMAT: Final = 1
MOST_REMEMBERED: Final = 50
"""For each quantity of each target."""


class Memory:
    """One target's earlier failures. It is a cache: a file that cannot be read counts as empty."""

    def __init__(self, folder: Path, target: str) -> None:
        self._target = target
        digest = hashlib.sha256(target.encode(errors="replace")).hexdigest()[:16]
        self._path = folder / f"failures-{digest}.json"
        try:
            document = json.loads(self._path.read_bytes())
            stored = document["failures"] if document["format"] == FORMAT else {}
            self._stored = {name: list(map(dict, inputs)) for name, inputs in stored.items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self._stored = {}

    def recall(self, quantity: Quantity) -> list[Arguments]:
        try:
            return [canonical(quantity, args) for args in self._stored.get(quantity.name, [])]
        except BayesrefError:
            return []

    def keep(self, failures: Mapping[str, Sequence[Arguments]]) -> None:
        """Add these, and keep the newest. Those that pass again stay, to catch a relapse."""
        stored = dict(self._stored)
        for name, inputs in failures.items():
            older = stored.get(name, [])
            if new := [args for args in for_json(inputs) if args not in older]:
                stored[name] = (older + new)[-MOST_REMEMBERED:]
        if stored == self._stored:
            return
        if not self._path.parent.exists():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            (self._path.parent / ".gitignore").write_text("*\n", encoding="utf-8")
        with replacing(self._path) as stream:
            json.dump({"format": FORMAT, "target": self._target, "failures": stored}, stream)
