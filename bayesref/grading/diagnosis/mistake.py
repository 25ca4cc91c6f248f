"""A usual mistake, as the answers that it would give."""

from collections.abc import Callable, Iterable
from functools import cache
from operator import mul
from typing import Any, Final, NamedTuple

from bayesref.catalogue import Quantity
from bayesref.errors import BayesrefError
from bayesref.grading.answers import leaves, shaped_like
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.arguments import with_whole_points
from bayesref.grading.judging.case import Case
from bayesref.numerics.floats import FloatFormat

_SMALL: Final = 1e-5


class Variant(NamedTuple):
    """One form that a mistake takes for one quantity."""

    text: str
    predict: Callable[[Case], Any]
    """The mistaken answer, or the `Case` that is answered in place of this one."""
    fits: Callable[[Case, Any], bool | None] | None = None
    """A test for the mistake's signs in an answer, where no single prediction would match.

    None for a case that the mistake would not touch.
    """
    is_telling: Callable[[Any], bool] | None = None
    """Whether such signs in an answer rule out chance. If given, they must in at least one."""
    words: Callable[[Case], str] | None = None
    """A fuller text, where that needs a case."""
    is_pervasive: bool = False
    """Whether it spoils every answer, so that signs in many of them account for the rest."""

    def prediction(self, case: Case) -> Any:
        """None where the mistaken formula has no value."""
        try:
            return self.predict(case)
        except (BayesrefError, ArithmeticError, ValueError, TypeError):
            return None

    def describe(self, case: Case) -> str:
        return self.words(case) if self.words else self.text


Variants = Callable[[Quantity], Iterable[Variant]]


class Mistake(NamedTuple):
    name: str
    text: str
    variants: Variants


MISTAKES: list[Mistake] = []
"""Where two explain the same answers, the earlier is named."""


def mistake(name: str, text: str) -> Callable[[Variants], Variants]:
    def register(variants: Variants) -> Variants:
        MISTAKES.append(Mistake(name, text, variants))
        return variants

    return register


@cache
def variants_of(quantity: Quantity) -> list[tuple[str, Variant]]:
    return [(known.name, variant) for known in MISTAKES for variant in known.variants(quantity)]


def tolerances(format: FloatFormat) -> tuple[float, float]:
    """The least and the most by which an answer may miss a mistake's prediction, relatively."""
    return 45 * format.epsilon, max(1e-6, 1000 * format.epsilon)


def instead(case: Case, changes: Arguments, quantity: Quantity | None = None) -> Case:
    """The case with some arguments changed, or for another quantity."""
    quantity, args = quantity or case.quantity, case.args | changes
    args = with_whole_points(quantity, {a.name: args[a.name] for a in quantity.arguments})
    return Case(quantity, args, case.accuracy)


def changing(names: Iterable[str], change: Callable[[Any], Any]) -> Callable[[Case], Any]:
    """The answer where each number of these arguments is changed before it is used."""

    def slope(x: float) -> float:
        step = _SMALL * (abs(x) or 1)
        found: float = (change(x + step) - change(x - step)) / (2 * step)
        return found

    def predict(case: Case) -> Any:
        changed = instead(case, {name: each(case.args[name], change) for name in names})
        if not case.partials:
            return changed
        # The change is part of the function that is differentiated.
        gradient = dict(changed.truth)
        for name in gradient.keys() & names:
            factors = map(slope, leaves(case.args[name]))
            gradient[name] = shaped_like(gradient[name], map(mul, leaves(gradient[name]), factors))
        return gradient

    return predict


def asking(quantity: Quantity) -> Callable[[Case], Case]:
    return lambda case: instead(case, {}, quantity)


def each(value: Any, change: Callable[[Any], Any]) -> Any:
    """A value with each of its numbers changed."""
    return shaped_like(value, map(change, leaves(value)))
