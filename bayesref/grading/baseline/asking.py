"""Putting a baseline's inputs to an implementation, or finding them in a file of answers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from bayesref import catalogue
from bayesref.catalogue import Quantity
from bayesref.errors import BayesrefError
from bayesref.grading.answers import for_json
from bayesref.grading.baseline.file import Entry
from bayesref.grading.diagnosis import Answered
from bayesref.grading.implementation import MISHAPS, MOST_MISHAPS, Arguments, Implementation, Reply
from bayesref.grading.judging.arguments import canonical
from bayesref.grading.judging.case import Case
from bayesref.grading.settings import Settings

Rows = Callable[[], Iterable[Sequence[Any]]]
Source = Implementation | Rows
Ask = Callable[[Quantity, Iterable[Arguments]], list[Answered]]
"""Gives the cases that passed or failed."""


def _case(quantity: Quantity, args: Arguments, settings: Settings) -> Case | None:
    with suppress(BayesrefError):
        return Case(quantity, canonical(quantity, args), settings.scope(quantity).accuracy)
    return None


def _failures_in(rows: Rows, names: Collection[str], settings: Settings) -> Ask:
    """A file's inputs are its own, so only its failures matter, and those all do."""
    failures: dict[str, list[Answered]] = defaultdict(list)
    for name, args, value, *_ in rows() if names else ():
        if name in names and (case := _case(catalogue.find(name), args, settings)):
            judgement = case.judge(Reply.of(value))
            if judgement.outcome == "fail":
                failures[name].append(Answered(case, judgement))
    return lambda quantity, _: failures[quantity.name]


@contextmanager
def asking(source: Source, names: Collection[str], settings: Settings) -> Iterator[Ask]:
    """A way to ask about the quantities in `names`."""
    if not isinstance(source, Implementation):
        yield _failures_in(source, names, settings)
        return
    if not names:
        yield lambda *_: []
        return
    with source.open() as session:

        def ask(quantity: Quantity, inputs: Iterable[Arguments]) -> list[Answered]:
            made = (_case(quantity, args, settings) for args in inputs)
            cases = list({repr(case.args): case for case in made if case}.values())
            timeout = settings.suited_to(source).scope(quantity).timeout
            args = [case.args for case in cases]
            replies = session.answer(quantity.name, args, timeout, MOST_MISHAPS) if args else []
            answers = (
                Answered(case, case.judge(reply, source.conventions))
                for case, reply in zip(cases, replies, strict=False)
            )
            return [answer for answer in answers if answer.judgement.outcome in ("pass", "fail")]

        yield ask


def key_of(values: Sequence[object]) -> str:
    return repr(for_json(list(values)))


def inputs_of(entry: Entry) -> Iterator[Arguments]:
    yield from (f.args for f in entry.faults if f.cause not in MISHAPS)
    for row in entry.failed + entry.passed:
        yield dict(zip(entry.arguments, row[:-1], strict=True))


def answers_to(ask: Ask, quantity: Quantity, inputs: Iterator[Arguments]) -> list[Answered]:
    return [] if quantity.is_sampler else ask(quantity, inputs)


def has_failed(answered: Answered) -> bool:
    return answered.judgement.outcome == "fail"
