"""Checking one record on both routes: the certified formulas, and the mpmath reference."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Final

from bayesref.catalogue import ARITHMETICS
from bayesref.errors import UndecidedError
from bayesref.golden.answers import Answer, answer, answer_of_text
from bayesref.golden.figures import PINNED_DIGITS, agrees, status_of
from bayesref.golden.findings import Mismatch
from bayesref.golden.model_files import MODEL_FILE
from bayesref.golden.records import Case, Claim, Misprint
from bayesref.reference import NoDefinitionError
from bayesref.reference.methods.precision import single_run

TRUTH_DIGITS: Final = 25
BRIEF_DIGITS: Final = 10
"""What mpmath confirms of a slow record, unless the audit is thorough."""
NOT_PINNED: Final = "no value is pinned yet; run bayesref golden --write"


def check_record(record: Case | Claim | Misprint, *, thorough: bool) -> Any:
    """The value, recomputed.

    Raises `Mismatch`, or `UndecidedError` if nothing is wrong but something is not settled.
    """
    answers, undecided = [], None
    is_brief = isinstance(record, Case) and record.slow and not thorough
    for arithmetic in ARITHMETICS:
        digits = BRIEF_DIGITS if is_brief and arithmetic == "mpmath" else PINNED_DIGITS
        try:
            check = partial(_check_on, arithmetic, record, digits)
            answers.append(check() if thorough or arithmetic == "arb" else _confirmed(check))
        except UndecidedError as error:
            if not (record.quantity == MODEL_FILE and isinstance(error, NoDefinitionError)):
                undecided = undecided or UndecidedError(f"on {arithmetic}, {error}")
    if undecided:
        raise undecided
    return answers[0].pinned


def _confirmed(check: Callable[[], Answer]) -> Answer:
    """One run of mpmath is enough to agree with a record. To differ, it must settle its digits."""
    with suppress(Mismatch, UndecidedError), single_run():
        return check()
    return check()


def _check_on(arithmetic: str, record: Case | Claim | Misprint, digits: int) -> Answer:
    compare = partial(_compare, arithmetic)
    truth = answer(record.quantity, record.args, arithmetic, digits)
    compare("the pinned value", record.value, truth)
    if isinstance(record, Claim):
        _check_claim(record, truth, arithmetic)
    elif isinstance(record, Misprint):
        _check_misprint(record, compare, arithmetic)
    elif record.truth is not None and not agrees(
        record.truth, truth.working, min(digits, TRUTH_DIGITS)
    ):
        problem = f"{arithmetic} does not give the independent truth"
        raise Mismatch(problem, record.truth, truth.pinned)
    return truth


def _compare(arithmetic: str, what: str, pinned: Any, computed: Answer) -> None:
    if pinned is None:
        raise UndecidedError(NOT_PINNED)
    if not computed.rounds_to(pinned):
        raise Mismatch(f"{arithmetic} does not give {what}", pinned, computed.pinned)


def _check_claim(claim: Claim, truth: Answer, arithmetic: str) -> None:
    printed = claim.read_as or claim.printed
    if (status := status_of(printed, truth.working)) != claim.status:
        raise Mismatch(
            f"the status of {claim.printed} is not the one recorded", claim.status, status
        )
    if status == "differs" and not (claim.reason and any(not c.figure for c in claim.checks)):
        raise Mismatch(
            "a claim that differs needs a reason, and a check that gives what is printed"
        )
    for check in claim.checks:
        found, figure = answer(check.quantity, check.args, arithmetic), check.figure or printed
        if status_of(figure, found.working) == "differs":
            raise Mismatch(f"the explanation fails: {check.says}", figure, found.pinned)


def _check_misprint(
    record: Misprint, compare: Callable[[str, Any, Answer], None], arithmetic: str
) -> None:
    mended = answer_of_text(record, arithmetic, mended=True)
    compare("the pinned value from the mended formula", record.value, mended)
    printed = answer_of_text(record, arithmetic, mended=False)
    compare("the pinned value of the formula as printed", record.as_printed, printed)
    if printed.rounds_to(record.value):
        raise Mismatch("this is no counterexample: the formula as printed is right at this input")
