"""Running a law on drawn inputs, shrinking a failure, and replaying a stored one."""

import json
import math
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from random import Random
from typing import Any, Final, NamedTuple

from bayesref import catalogue
from bayesref.cases.tiers import Tier, tier_named
from bayesref.errors import InvalidError, UndecidedError, quoted
from bayesref.laws.implementation import Implementation, reference
from bayesref.laws.outcome import Failure, Outcome, Tally
from bayesref.laws.registry import Given, Law, law_named
from bayesref.laws.stored import require_drawable
from bayesref.laws.trial import Broken, Trial, shown
from bayesref.numerics.working import Imprecise, session

BITS: Final = 192
MOST_SHRINKS: Final = 60
"""The examples tried after a failure, in search of a smaller one."""
_DRAWS_FOR_ONE: Final = 5

_hypothesis_lock: Final = threading.RLock()


class _EnoughShrinks(BaseException):
    """Ends a search. Hypothesis would take an `Exception` for another failure."""


class _Judgement(NamedTuple):
    failure: Failure | None = None
    doubt: str = ""
    digits: float = math.inf


def _judge(
    law: Law,
    implementation: Implementation,
    subject: str,
    given: Given,
    *,
    skip_conditioning: bool = False,
) -> _Judgement:
    memory: dict[str, Any] = {}
    # Conditioning is costly to measure, and matters only to an example that is about to fail.
    for conditioning in (False, True):
        trial = Trial(implementation, subject, memory, conditioning=conditioning)
        with session(BITS):
            try:
                law.check(trial, given)
            except (UndecidedError, Imprecise) as error:
                return _Judgement(doubt=str(error) or "the working precision could not settle it")
            except Broken as broken:
                if conditioning or skip_conditioning:
                    return _Judgement(_failure(law, trial, given, broken))
            else:
                break
    doubt = trial.doubt if trial.comparisons else "there was nothing to compare"
    return _Judgement(doubt=doubt, digits=trial.digits)


def _failure(law: Law, trial: Trial, given: Given, broken: Broken) -> Failure:
    asked = f" Asked: {trial.transcript()}." if trial.quantities else ""
    message = (
        f"{law.name} fails for {trial.subject} at {shown(given)}: {broken}.{asked} "
        f"The law: {law.statement}"
    )
    return Failure(trial.subject, {"subject": trial.subject, **given}, message, trial.quantities)


def _tally(judgements: list[_Judgement]) -> Tally:
    passes = [one.digits for one in judgements if not (one.failure or one.doubt)]
    doubts = [one.doubt for one in judgements if one.doubt]
    digits = min(passes, default=math.inf)
    fewest = round(digits, 1) if math.isfinite(digits) else None
    return Tally(len(passes), len(doubts), fewest, doubts[0] if doubts else "")


@contextmanager
def _hypothesis_borrowed() -> Iterator[None]:
    """Use Hypothesis, and leave its process-wide state as it was.

    It keeps caches in its home even when it has no database, so it is lent another. It also seeds
    the global generators of `random` and NumPy, and puts back what it found. Two threads at once
    would put back each other's home and seeds, so they take turns.
    """
    from hypothesis.configuration import set_hypothesis_home_dir, storage_directory

    with _hypothesis_lock, tempfile.TemporaryDirectory() as folder:
        callers = storage_directory(intent_to_write=False)
        set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            set_hypothesis_home_dir(getattr(callers, "path", callers))  # type: ignore[arg-type]


def _search(
    law: Law, implementation: Implementation, subject: str, tier: Tier, examples: int, seed: int
) -> tuple[Tally, Failure | None]:
    """Try drawn inputs until one fails, and then shrink it. Only the drawn ones are counted."""
    import hypothesis

    judged: dict[str, _Judgement] = {}
    counted: list[_Judgement] = []
    is_lone = examples == 1
    simplest: list[Given] = []
    failing: list[Given] = []

    def failed() -> bool:
        return bool(counted and counted[-1].failure)

    def fails(given: Given) -> bool:
        # A lone example is not Hypothesis's first, the simplest, and is replaced if undecided.
        if is_lone and not simplest:
            simplest.append(given)
            return False
        if is_lone and counted and not (counted[-1].doubt or failed()):
            return False
        key = json.dumps(given)
        if key not in judged:
            if len(judged) >= len(counted) + MOST_SHRINKS:
                raise _EnoughShrinks
            is_shrinking = failed()
            judged[key] = _judge(
                law, implementation, subject, given, skip_conditioning=is_shrinking
            )
            if not is_shrinking:
                counted.append(judged[key])
        if judged[key].failure:
            failing.append(given)
        return judged[key].failure is not None

    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=_DRAWS_FOR_ONE if is_lone else examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        verbosity=hypothesis.Verbosity.quiet,
    )
    # Each subject has its own stream, so its examples do not depend on which others are run.
    random = Random(f"{seed} {law.name} {subject}")
    with suppress(hypothesis.errors.NoSuchExample, _EnoughShrinks):
        hypothesis.find(law.inputs(subject, tier), fails, settings=settings, random=random)
    if failing:
        least, found = failing[-1], counted[-1]
        if judged[json.dumps(least)] is found:
            return _tally(counted), found.failure
        # Shrinking ignored conditioning, so its result stands only if it fails in full.
        return _tally(counted), _judge(law, implementation, subject, least).failure or found.failure
    if simplest and not counted:  # There is no other input.
        counted.append(_judge(law, implementation, subject, simplest[0]))
    return _tally(counted), counted[-1].failure if counted else None


def run(
    law: Law | str,
    implementation: Implementation | None = None,
    *,
    examples: int | None = None,
    seed: int = 0,
    tier: str = "ordinary",
    subjects: Collection[str] | None = None,
) -> Outcome:
    """Try a law on `examples` inputs for each of its subjects, or for those among `subjects`.

    The implementation defaults to the reference. The same seed gives the same inputs.
    """
    law = law_named(law) if isinstance(law, str) else law
    implementation, domain = implementation or reference(), tier_named(tier)
    examples = law.examples if examples is None else examples
    if type(examples) is not int or examples < 1:
        raise InvalidError(f"examples must be a whole number, 1 or more, not {quoted(examples)}")
    for name in subjects or ():
        if name not in law.subjects:  # It is ignored, unless no subject has that name.
            catalogue.subject(name)
    chosen = [name for name in law.subjects if subjects is None or name in subjects]
    with _hypothesis_borrowed():
        searched = {
            name: _search(law, implementation, name, domain, examples, seed)
            for name in chosen
            if law.runs_on(implementation, name)
        }
    return Outcome(
        law.name,
        law.statement,
        {name: tally for name, (tally, _) in searched.items()},
        tuple(name for name in chosen if name not in searched),
        tuple(failure for _, failure in searched.values() if failure),
    )


def replay(
    law: Law | str, stored: Mapping[str, Any], implementation: Implementation | None = None
) -> Outcome:
    """Try a law on one input, such as a failure's."""
    law = law_named(law) if isinstance(law, str) else law
    implementation = implementation or reference()
    given = dict(stored) if isinstance(stored, Mapping) else {}
    if (subject := given.pop("subject", None)) not in law.subjects:
        raise InvalidError(f"the input of {law.name} needs a subject: {', '.join(law.subjects)}")
    if not law.runs_on(implementation, subject):
        return Outcome(law.name, law.statement, {}, (subject,))
    try:
        require_drawable(law.name, subject, given)
        judgement = _judge(law, implementation, subject, given)
    except (LookupError, TypeError, ValueError, ZeroDivisionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InvalidError(f"this is not an input of {law.name}: {cause}") from None
    failures = (judgement.failure,) if judgement.failure else ()
    return Outcome(law.name, law.statement, {subject: _tally([judgement])}, (), failures)
