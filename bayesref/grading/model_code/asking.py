"""Asking the code at points, and reading its replies as numbers."""

from typing import Final, NamedTuple

import numpy as np

from bayesref.errors import quoted
from bayesref.grading.adapters.models.names import GRADIENT
from bayesref.grading.answers import WrongForm, aligned, read_answer
from bayesref.grading.implementation import Reply, Session
from bayesref.grading.model_code.comparison import Comparison, Densities, Gradients
from bayesref.grading.model_code.forms import Form
from bayesref.grading.verdict import Accuracy
from bayesref.posterior.multilevel.formulas import Floats

_PATIENCE: Final = 2
"""Crashes and time-outs after which the code is asked no more."""
_NOT_ASKED: Final = Reply("unsupported", message="abandoned")


class Answered(NamedTuple):
    """A point with no answer has NaN for one."""

    comparison: Comparison
    replies: list[Reply]


class PointAsker:
    """Asks one quantity at unconstrained points, in the arguments that `form` gives them."""

    def __init__(
        self, session: Session, name: str, form: Form, accuracy: Accuracy, timeout: float
    ) -> None:
        self.session, self.name, self.form, self.accuracy = session, name, form, accuracy
        self.timeout, self._patience = timeout, _PATIENCE
        self.is_gradient = name.partition("@")[0] == GRADIENT

    def __call__(self, points: Floats) -> Answered:
        values = self.form.statement.in_batches(self.form.values, points)
        values = values.astype(self.accuracy.format.name).astype(float)
        cases = [self.form.named(row) for row in values]
        replies = (
            self.session.answer(self.name, cases, self.timeout, self._patience)
            if self._patience
            else []
        )
        self._patience -= sum(reply.is_mishap for reply in replies)
        replies += [_NOT_ASKED] * (len(cases) - len(replies))
        answers = np.full((len(cases), values.shape[1] if self.is_gradient else 1), np.nan)
        own = self.form.continuous
        model = {name: (1.0 * x).tolist() for name, x in own.items()} if self.is_gradient else 0.0
        places = [k for x in own.values() for k in x.flat] if self.is_gradient else [0]
        for k, reply in enumerate(replies):
            if reply.status == "value":
                try:
                    numbers = aligned(read_answer(reply.value), model)
                except WrongForm:
                    wanted = (
                        "a derivative for each continuous argument, in its shape"
                        if self.is_gradient
                        else "one number"
                    )
                    replies[k] = Reply(
                        "error", message=f"the answer must be {wanted}, not {quoted(reply.value)}"
                    )
                else:
                    answers[k] = 0
                    answers[k, places] = numbers
        kind = Gradients if self.is_gradient else Densities
        return Answered(kind(self.form, self.accuracy, points, answers), replies)
