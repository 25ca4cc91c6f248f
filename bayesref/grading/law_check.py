"""Running the laws on an implementation.

A broken law is traced to the answer that broke it, which is then graded like any other. So a law
never fails code that the verdict rule passes, nor for an input outside the domain that was asked.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Final, NamedTuple

from bayesref import catalogue, laws
from bayesref.errors import BayesrefError
from bayesref.grading.answers import WrongForm, aligned, shaped_like
from bayesref.grading.implementation import Reply
from bayesref.grading.judging.arguments import canonical
from bayesref.grading.judging.case import Case
from bayesref.grading.questions.source import CaseSource
from bayesref.grading.settings import Scope
from bayesref.grading.workers.asking import Asker
from bayesref.grading.workers.job import Job
from bayesref.grading.workers.tally import Record

EXAMPLES: Final = 3
"""For each law and subject. The cases do the searching; the laws are a second route."""


class LawResult(NamedTuple):
    verdicts: dict[str, dict[str, str]]
    """For each quantity, the verdict of each law that asked about it."""
    failures: list[tuple[str, Record]]


def laws_by_subject(names: Collection[str]) -> dict[str, list[str]]:
    """The laws that can be run on these quantities."""
    offer = laws.Implementation(lambda *_: None, names)
    found: dict[str, list[str]] = {}
    for law in laws.all_laws():
        for subject in law.subjects:
            if law.runs_on(offer, subject):
                found.setdefault(subject, []).append(law.name)
    return found


class _RecordingAnswerer:
    """Answers a law's questions with the implementation's answers, and remembers them."""

    def __init__(self, asker: Asker, scopes: Mapping[str, Scope]) -> None:
        self._asker = asker
        self._sources = {n: CaseSource(catalogue.find(n), scope, 0) for n, scope in scopes.items()}
        self.asked: dict[str, tuple[Case, Reply]] = {}

    def ask(self, name: str, given: dict[str, Any]) -> Any:
        source = self._sources[name]
        try:
            args = canonical(source.quantity, given)
        except BayesrefError:
            raise laws.Unsupported from None
        if (key := f"{name} {args}") not in self.asked:
            case = source.within_scope(args, "law")
            replies = self._asker.replies([case]) if case and not case.off_support else []
            if not case or not replies:
                raise laws.Unsupported
            self.asked[key] = case, replies[0]
        case, reply = self.asked[key]
        judgement = case.judge(reply)
        if judgement.outcome not in ("pass", "fail"):
            raise laws.Unsupported
        if reply.status != "value":
            raise RuntimeError(reply.message)
        try:
            return shaped_like(case.truth, iter(aligned(judgement.got, case.truth)))
        except WrongForm:
            return judgement.got

    def wrong_answers(self, law: str) -> Iterator[tuple[str, Record]]:
        for case, reply in self.asked.values():
            if (judgement := case.judge(reply)).outcome == "fail":
                yield case.quantity.name, Record.of(case, judgement)._replace(kind=law)


def run_laws(job: Job, subject: str, names: list[str], scopes: Mapping[str, Scope]) -> LawResult:
    accuracies = {name: laws.Accuracy(*scope.accuracy[:2]) for name, scope in scopes.items()}
    result = LawResult({}, [])
    with job.session() as session:
        asker = Asker(job, session, max(scope.timeout for scope in scopes.values()))
        for law in names:
            if asker.is_spent:
                break
            answerer = _RecordingAnswerer(asker, scopes)
            mine = laws.Implementation(answerer.ask, scopes.keys(), accuracy_by_quantity=accuracies)
            outcome = laws.run(law, mine, examples=EXAMPLES, seed=job.seed, subjects=[subject])
            wrong = list(answerer.wrong_answers(law)) if outcome.failures else []
            result.failures.extend(wrong)
            for name in {case.quantity.name for case, _ in answerer.asked.values()}:
                is_culprit = any(culprit == name for culprit, _ in wrong)
                verdict = "pass" if outcome.verdict == "pass" else "inconclusive"
                result.verdicts.setdefault(name, {})[law] = "fail" if is_culprit else verdict
    return result
