"""The line that asks one failing question again."""

from collections.abc import Sequence

from bayesref.catalogue import Quantity
from bayesref.grading.adapters.shell import command_line
from bayesref.grading.answers import for_json
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.arguments import as_words
from bayesref.grading.settings import Scope


def replay_line(
    words: Sequence[str], quantity: Quantity, args: Arguments, scope: Scope, **others: object
) -> str:
    """A command; or a call in Python, for a target that has no `words` on the command line."""
    # A default is repeated if it was set, since it may have overridden pyproject.toml.
    options = {name: getattr(scope.accuracy, name) for name in scope.accuracy_set} | others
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
    return command_line(line)
