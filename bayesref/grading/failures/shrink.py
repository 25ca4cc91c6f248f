"""Making a failing input short and round, while it still fails in the same way."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from random import Random
from typing import Any, Final

from bayesref.cases.draw import rounded
from bayesref.cases.multivariate import VECTOR_ROLES
from bayesref.cases.points import POINT_ROLES
from bayesref.cases.tiers import TIERS, WIDE
from bayesref.declarations.constraints import Constraint
from bayesref.declarations.kinds import Kind, Role
from bayesref.errors import BayesrefError
from bayesref.grading.answers import leaves, shaped_like
from bayesref.grading.diagnosis import Answered
from bayesref.grading.implementation import Arguments, Reply
from bayesref.grading.judging.arguments import as_words, with_whole_points
from bayesref.grading.judging.case import Case
from bayesref.grading.judging.support import point_argument
from bayesref.grading.judging.truth import truth_at
from bayesref.grading.questions.source import CaseSource
from bayesref.grading.questions.sweep import DEPENDENT_ROLES
from bayesref.grading.workers.asking import Asker
from bayesref.numerics.exact import exact
from bayesref.numerics.floats import FloatFormat

_PLAIN: Final = (1, 2, 0, 3, 5, 10, 0.5, 0.1, 0.9, -1, 100)
"""Values that are tried for any argument. Its own is also rounded to each number of `_DIGITS`."""
_DIGITS: Final = (1, 2, 3, 4, 6, 9, 12)
_BATCH: Final = 4
_MOST_TRIED: Final = 300
_MOST_SIMULATED: Final = 80
_MOST_COSTLY: Final = 16
"""The three budgets of cases, for one failure."""
_ROUGH_BITS: Final = 24


def length(value: Any, format: FloatFormat) -> tuple[int, float]:
    """Shorter text is simpler, and then a number nearer to 1."""
    is_sized = isinstance(value, int | float) and value and math.isfinite(value)
    return len(as_words(value, format)), abs(math.log10(abs(value))) if is_sized else 0.0


def _simpler_lists(value: list[Any]) -> Iterator[list[Any]]:
    """Many will be outside the argument's domain, or move the point off the support."""
    items, size = leaves(value), len(value)
    if not all(type(x) is float for x in items):
        return
    if items and type(value[0]) is list:
        yield [[float(i == j) for j in range(len(row))] for i, row in enumerate(value)]
    elif items:
        yield from ([x] * size for x in (0.0, 1.0, 2.0))
        yield [float(k + 1) for k in range(size)]
        yield _adding_to_one([0.25 if size < 5 else 0.125] * size)
    for digits in _DIGITS[:3]:
        shorter = [rounded(x, digits) for x in items]
        yield shaped_like(value, iter(shorter))
        if items and len(items) == size:
            yield _adding_to_one(shorter)


def _adding_to_one(shares: list[float]) -> list[float]:
    top = shares.index(max(shares))
    rest = rounded(1 - math.fsum(shares[:top] + shares[top + 1 :]), 15)
    return [*shares[:top], rest, *shares[top + 1 :]]


def _without_entry(case: Case, place: int) -> Arguments:
    """A question about a multivariate family, in one dimension less."""
    args = dict(case.args)
    for name, kind, _ in case.quantity.arguments:
        if kind.rank:
            rest = [x for i, x in enumerate(args[name]) if i != place]
            if kind.rank == 2:
                rest = [[x for j, x in enumerate(row) if j != place] for row in rest]
            elif type(rest[0]) is int:
                rest[0] += args[name][place]  # The counts keep their total.
            elif kind.role is not Role.SHAPES and Constraint.SIMPLEX.holds(
                list(map(exact, args[name]))
            ):
                rest = _adding_to_one(rest)
            args[name] = rest
    return args


def _simpler(value: Any, format: FloatFormat, *, plain: bool) -> list[Any]:
    """Simpler values to try, the simplest first."""
    candidates: list[Any]
    if isinstance(value, list):
        candidates = list(_simpler_lists(value))
    elif isinstance(value, str) or not value or math.isinf(value):
        return []
    else:
        power = math.log10(abs(value))
        numbers = [rounded(value, digits) for digits in _DIGITS[: None if plain else 3]]
        if plain:
            powers = (round(power / 2), math.floor(power), math.ceil(power))
            numbers += [*_PLAIN, *(math.copysign(float(f"1e{k}"), value) for k in powers)]
        if 0.9 < value < 1:
            numbers += [rounded(1 - rounded(1 - value, digits), 16) for digits in _DIGITS[:3]]
        finite = (x for x in numbers if math.isfinite(x) and (type(value) is float or not x % 1))
        candidates = list(dict.fromkeys(map(type(value), finite)))
    size = partial(length, format=format)
    return sorted((x for x in candidates if size(x) < size(value)), key=size)


def _shifted(case: Case, step: float) -> Arguments:
    """The same question, moved along the line."""
    places = (a.name for a in case.quantity.arguments if a.kind.role in DEPENDENT_ROLES)
    return case.args | {n: case.args[n] + step for n in places if type(case.args[n]) is float}


def _is_valid(kind: Kind, value: Any) -> bool:
    try:
        return kind.read(value) is not None
    except BayesrefError:
        return False


class _Shrinker:
    def __init__(
        self,
        source: CaseSource,
        asker: Asker,
        first: Answered,
        is_alike: Callable[[Answered], bool],
    ) -> None:
        self._source = source
        self._asker = asker
        self._is_alike = is_alike
        self.best = first
        self._tried: set[str] = set()
        self._costly = source.quantity.is_costly
        usual = _MOST_SIMULATED if first.case.is_simulated else _MOST_TRIED
        self._budget = _MOST_COSTLY if self._costly else usual

    def _changes(self, name: str, *, redraw: bool) -> Iterator[Arguments]:
        case = self.best.case
        value = case.args[name]
        kinds = {argument.name: argument.kind for argument in case.quantity.arguments}
        kind = kinds[name]
        twins = [
            other
            for other, same in case.args.items()
            if other != name and type(same) is type(value) and same == value
        ]
        kept = {key: case.args[key] for key in self._source.independent}
        redraw = redraw and kind.role not in POINT_ROLES and len(kept) < len(case.args)
        origin = [0.0] if kind.role is Role.LOCATION and value and type(value) is float else []
        for simpler in origin + _simpler(
            value, case.accuracy.format, plain=kind.role is Role.MASS or not self._costly
        ):
            if not _is_valid(kind, simpler):
                continue
            change = {name: simpler}
            if twins and all(_is_valid(kinds[twin], simpler) for twin in twins):
                yield case.args | change | dict.fromkeys(twins, simpler)
            yield case.args | change
            if origin:
                yield _shifted(case, simpler - value) | change
            if redraw and case.point is not None:
                # The point moves with the distribution, and so keeps its tail probability.
                try:
                    yield self._source.at(case.tier, case.point, kept | change)
                except BayesrefError:
                    continue

    def _cases(self, changes: Iterable[Arguments]) -> Iterator[Case]:
        origin, order = self.best.case, list(TIERS)
        for args in changes:
            if self._budget <= 0:
                return
            if repr(args) not in self._tried:
                self._tried.add(repr(args))
                case = self._within(args, origin)
                is_alike = case and case.off_support == origin.off_support
                if case and is_alike and order.index(case.tier) <= order.index(origin.tier):
                    self._budget -= 1
                    yield case

    def _within(self, args: Arguments, origin: Case) -> Case | None:
        try:
            args = with_whole_points(origin.quantity, args)
            if not origin.off_support and self._is_remote(args, origin.tier):
                return None
        except BayesrefError:
            return None
        return self._source.within_scope(args, origin.source, point=origin.point, kind=origin.kind)

    def _is_remote(self, args: Arguments, tier: str) -> bool:
        """Whether a vector or a matrix is far less likely than a drawn one.

        A tier bounds a number's tails, and these have none.
        """
        quantity = self._source.quantity
        point = point_argument(quantity)
        if point is None or point.kind.role is not Role.MULTIVARIATE_POINT:
            return False
        parameters = {name: value for name, value in args.items() if name != point.name}
        typical = self._source.at(tier, self._source.point(Random(0)), parameters)
        density = quantity.subject.quantity("logpdf")
        own, usual = (truth_at(density, each, _ROUGH_BITS) for each in (args, typical))
        return bool(own < usual + math.log(WIDE.least_tail))

    def improve(self, name: str, *, redraw: bool) -> None:
        self._take_first(self._changes(name, redraw=redraw))

    def lower_dimension(self) -> None:
        lists = [a for a in self._source.quantity.arguments if a.kind.rank]
        if lists and all(a.kind.role in VECTOR_ROLES for a in lists):
            for size in range(len(self.best.case.args[lists[0].name]), 2, -1):
                case = self.best.case
                if all(len(case.args[a.name]) == size for a in lists):
                    self._take_first(_without_entry(case, k) for k in reversed(range(size)))

    def _take_first(self, changes: Iterable[Arguments]) -> None:
        """Make the first change after which the input still fails alike."""
        cases = self._cases(changes)
        while batch := list(islice(cases, 1 if self._costly else _BATCH)):
            for case, reply in zip(batch, self._asker.replies(batch), strict=False):
                judgement = case.judge(reply, hasty=self._costly)
                answered = Answered(case.with_allowance(judgement.allowance), judgement)
                if (
                    judgement.outcome == "fail"
                    and self._is_clear(answered)
                    and self._is_alike(answered)
                ):
                    self.best = answered
                    return
            if self._asker.is_spent:
                return

    def _is_clear(self, answered: Answered) -> bool:
        """A simulated answer must fail by enough that it will again when it is replayed."""
        case, judgement = answered
        return (
            judgement.got is None or not case.is_simulated or not 0 < case.strain(judgement.got) < 2
        )


def shrink(
    source: CaseSource, asker: Asker, first: Answered, is_alike: Callable[[Answered], bool]
) -> Answered:
    """A simpler failure that `is_alike` accepts, by greedy changes to one argument at a time."""
    shrinker = _Shrinker(source, asker, first, is_alike)
    shrinker.lower_dimension()
    masses = [a.name for a in source.quantity.arguments if a.kind.role is Role.MASS]
    names = sorted(
        first.case.args, key=lambda name: (name not in source.independent, name not in masses)
    )
    for redraw in (True, False, False):
        for name in names:
            shrinker.improve(name, redraw=redraw)
    case, judgement = shrinker.best
    if source.quantity.is_costly and shrinker.best is not first and judgement.got is not None:
        judgement = case.judge(Reply("value", judgement.got))
    return Answered(case, judgement) if judgement.outcome == "fail" else first
