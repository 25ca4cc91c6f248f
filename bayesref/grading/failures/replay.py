"""The line that asks one failing question again."""

import shlex
from collections.abc import Sequence

from bayesref.catalogue import Quantity
from bayesref.grading.answers import for_json
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.arguments import as_words
from bayesref.grading.settings import Scope
from bayesref.grading.verdict import Accuracy


def replay_line(
    words: Sequence[str], quantity: Quantity, args: Arguments, scope: Scope, **others: object
) -> str:
    """A command; or a call in Python, for a target that has no `words` on the command line."""
    accuracy = zip(Accuracy._fields, scope.accuracy, Accuracy(), strict=True)
    options = {name: value for name, value, usual in accuracy if value != usual} | others
    if scope.timeout_was_set:
        options["timeout"] = scope.timeout
    if not words:
        options = {"only": quantity.name, **({"fix": for_json(args)} if args else {}), **options}
        return f"bayesref.check(target, {', '.join(f'{k}={v!r}' for k, v in options.items())})"
    line = ["bayesref", "check", *words, "--only", quantity.name]
    for name, value in args.items():
        line += ["--fix", f"{name}={as_words(value)}"]
    for name, value in options.items():
        line += [f"--{name.replace('_', '-')}", as_words(value)]
    return shlex.join(line)
