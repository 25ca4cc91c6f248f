"""The cases of one quantity: known hard ones, sweeps of special values, and random draws.

The case at each index depends only on the seed, the scope and the block that it falls in.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from random import Random
from typing import Any, Final, NamedTuple

from bayesref.cases.comparisons import is_comparison
from bayesref.cases.domains import COORDINATES_PER_ARGUMENT, Domain
from bayesref.cases.draw import PLAIN_SHARE, has_exponent, nearest_in
from bayesref.cases.membership import is_in_tier
from bayesref.cases.points import POINT_ROLES, distribution_of, is_discrete
from bayesref.cases.tiers import Tier
from bayesref.catalogue import Argument, Quantity
from bayesref.declarations.kinds import Role
from bayesref.errors import BayesrefError, InvalidError, UndecidedError
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.arguments import with_whole_points
from bayesref.grading.judging.case import GIVEN, OUTSIDE, Case
from bayesref.grading.judging.support import point_argument
from bayesref.grading.questions.blocks import Block, blocks
from bayesref.grading.questions.known import known_cases
from bayesref.grading.questions.outside import moved_off_support
from bayesref.grading.questions.relations import related_values
from bayesref.grading.questions.sweep import (
    DEPENDENT_ROLES,
    TEXTBOOK_VALUES,
    fragile_values,
    sweep_values,
)
from bayesref.grading.settings import Scope, Settings

SEARCH_SHARE: Final = 0.15
SEARCH_ROUNDS: Final = 4

_LEAST_BLOCK_TO_SEARCH: Final = 80
_GOLDEN_RATIO: Final = (5**0.5 - 1) / 2
"""Its multiples, modulo 1, fill the unit interval evenly."""
_ATTEMPTS: Final = 30
_PINNED_ATTEMPTS: Final = 10
_STYLES: Final = (
    *("all", "random", "dependent") * 2,
    "all",
    "random",
    "textbook",
    "standard",
    "one",
    "related",
)
"""Which arguments are pinned to swept values, case by case."""
_FRAGILE_TURNS: Final = (0, 1, 7)
"""The places in `_STYLES` that a gradient gives to `fragile_values`. A logit's value gives one."""
_OUTSIDE_TURNS: Final = (1, 7)
"""The places in `_STYLES` whose random case goes off the support, from the wide tier on."""
_POINTS_OF_OTHERS: Final = (Role.PARAMETER, Role.PREDICTION)
"""Roles that are points of a posterior or a predictive distribution, and not of the subject."""
_STANDARD: Final = {Role.SCALE: 1.0, Role.LOCATION: 0.0}


def searched(block: Block) -> int:
    """How many of a block's cases a run chooses by searching, once it has the others' answers."""
    is_searched = block.size >= _LEAST_BLOCK_TO_SEARCH and not block.rows
    return int(block.size * SEARCH_SHARE / SEARCH_ROUNDS) * SEARCH_ROUNDS * is_searched


class LeftOut(InvalidError):
    """A point off the support, where the settings keep to it."""


class Unasked(NamedTuple):
    """Stands where a case would, if it has no answer or the reference cannot decide it."""

    tier: str
    error: BayesrefError

    @property
    def outcome(self) -> str:
        if isinstance(self.error, LeftOut):
            return "off_support"
        return "undecided" if isinstance(self.error, UndecidedError) else "undefined"


class CaseSource:
    """Makes a quantity's cases from points of the unit cube, with some arguments set (pinned)."""

    def __init__(self, quantity: Quantity, scope: Scope, seed: int, *, known: bool = True) -> None:
        self.quantity = quantity
        self.scope = scope
        self._seed = seed
        self._wants_known = known
        self._offset = self.generator("offset").random()
        self._domains = {t.name: Domain(quantity, t, ranges=scope.ranges) for t in scope.tiers}
        self._domains[GIVEN] = self._domains["ordinary"]
        self._is_narrow = scope.tiers[0].is_narrow
        self._fragile_turns = (
            _FRAGILE_TURNS
            if quantity.declared.gradient_of
            else _FRAGILE_TURNS[:1] * has_exponent(quantity)
        )
        self._sweeps: dict[tuple[str, str, int], list[float]] = {}
        self._exempt = [*scope.ranges, *scope.fixed]
        free = [a for a in quantity.arguments if a.name not in scope.fixed]
        self._dependent = [a for a in free if a.kind.role in DEPENDENT_ROLES]
        self._independent = [a for a in free if a.kind.role not in DEPENDENT_ROLES]
        self._points = [a.name for a in quantity.arguments if a.kind.role in POINT_ROLES]
        roles = POINT_ROLES if is_discrete(quantity.subject.formulas) else _POINTS_OF_OTHERS
        self._maybe_discrete = [a for a in free if a.kind.role in roles]
        self.independent = {argument.name for argument in self._independent}
        self._standard = {
            a.name: _STANDARD[a.kind.role]
            for a in free
            if a.kind.role in _STANDARD and a.name not in scope.ranges
        }

    def generator(self, *purpose: object) -> Random:
        return Random(" ".join(map(str, (self._seed, self.quantity.name, *purpose))))

    def at(self, tier: str, point: Sequence[float], pinned: Mapping[str, Any]) -> Arguments:
        """The arguments at a point of a tier's cube. Raises if they do not go together."""
        pinned = {**pinned, **self.scope.fixed}
        args = self._domains[tier].at(point, pinned)
        if Fraction in map(type, args.values()):
            raise InvalidError("no double lies in the range that the other arguments leave")
        has_pinned_point = any(name in pinned for name in self._points)
        return with_whole_points(self.quantity, args) if has_pinned_point else args

    def _in_format(self, args: Arguments) -> Arguments:
        return nearest_in(self.scope.accuracy.format, args) if self._is_narrow else args

    def case(self, args: Arguments, tier: str, source: str, **details: Any) -> Case:
        case = Case(
            self.quantity, self._in_format(args), self.scope.accuracy, tier, source, **details
        )
        if self.scope.in_support and case.off_support:
            raise LeftOut(f"its point is {case.off_support}, and in_support is set")
        return case

    def within_scope(self, args: Arguments, source: str, **details: Any) -> Case | None:
        """The case for arguments from elsewhere, if they are in the domain and have an answer."""
        tier = self.scope.tier_of(self.quantity, args := self._in_format(args))
        try:
            return tier and self.case(args, tier.name, source, **details)
        except BayesrefError:
            return None

    @cached_property
    def _known(self) -> list[Case]:
        if not self._wants_known or len(self.scope.fixed) == len(self.quantity.arguments):
            return []
        found = (self.within_scope(a, "known", kind=kind) for a, kind in known_cases(self.quantity))
        return [case for case in found if case]

    def _swept(self, tier: str, arguments: Sequence[Argument], turn: int) -> Arguments:
        """The value that each of the arguments takes at this turn. Each lap has its own order."""
        pinned = {}
        for argument in arguments:
            if length := len(self._lap(tier, argument, 0)):
                values = self._lap(tier, argument, turn // length)
                pinned[argument.name] = values[turn % length % len(values)]
        return pinned

    def _lap(self, tier: str, argument: Argument, lap: int) -> list[float]:
        """An argument's swept values, shuffled anew for each pass (lap) through them."""
        key = tier, argument.name, lap
        if key not in self._sweeps:
            limits, own = self._domains[tier].tier, self.scope.ranges.get(argument.name)
            values = sweep_values(self.quantity, argument, limits, own, self.generator(*key))
            self._sweeps[key] = values
        return self._sweeps[key]

    @cached_property
    def _related(self) -> list[list[Arguments]]:
        free = tuple(argument.name for argument in (*self._independent, *self._dependent))
        related = list(related_values(self.quantity, free))
        self.generator("related").shuffle(related)
        return related

    def _related_pins(self, tier: str, turn: int, generator: Random) -> Arguments:
        if not self._related:
            return {}
        # The tiers start from opposite ends, so that a long list is covered sooner.
        place = turn if tier == "ordinary" else -1 - turn
        return generator.choice(self._related[place % len(self._related)])

    def _textbook_pins(self, generator: Random) -> Arguments:
        return {
            name: (int if kind.is_whole else float)(generator.choice(TEXTBOOK_VALUES[kind.role]))
            for name, kind, _ in self.quantity.arguments
            if kind.role in TEXTBOOK_VALUES and name not in self._exempt
        }

    def textbook_arguments(self, count: int) -> list[Arguments]:
        """Up to so many valid sets, as short as the ordinary tier allows."""
        generator, found = self.generator("textbook"), list[Arguments]()
        for _ in range(_ATTEMPTS):
            with suppress(BayesrefError):
                args = self.at("ordinary", self.point(generator), self._textbook_pins(generator))
                short = {
                    n: float(f"{x:.2g}")
                    for n, x in args.items()
                    if n in self._points and type(x) is float
                }
                self.quantity.formula(
                    args := self._in_format({**args, **short, **self.scope.fixed})
                )
                found.append(args)
            if len(found) == count:
                break
        return found

    def _pins(self, tier: str, turn: int, generator: Random) -> Arguments:
        """The arguments that are set, and not drawn, in a tier's case number `turn`."""
        lap, place = divmod(turn, len(_STYLES))
        style = _STYLES[place]
        turn = lap * _STYLES.count(style) + _STYLES[:place].count(style)
        if place in self._fragile_turns:
            count = lap * len(self._fragile_turns) + self._fragile_turns.index(place)
            pins = fragile_values(self.quantity, self._domains[tier].tier, generator, count)
            return {name: pins[name] for name in pins if name not in self._exempt}
        if style == "textbook":
            return self._textbook_pins(generator)
        if style == "related":
            return self._related_pins(tier, turn, generator)
        if style == "standard":
            return self._standard
        if style == "all" and not is_comparison(self.quantity):
            return self._swept(tier, self._independent, turn)
        arguments = self._dependent if style == "dependent" else self._independent
        if style == "random" or not arguments:
            return {}
        turn, which = divmod(turn, len(arguments))
        return self._swept(tier, [arguments[which]], turn)

    def point(
        self, generator: Random, turn: int | None = None, *, plain: bool = False
    ) -> list[float]:
        """A point of the cube. Over the turns, the tails at x are spread with no gaps."""
        point = [generator.random() for _ in range(self._domains[GIVEN].dimension)]
        for place, argument in enumerate(self.quantity.arguments if turn is not None else ()):
            if argument.name in self._points:
                side, size = divmod(2 * (self._offset + (turn or 0) * _GOLDEN_RATIO) % 2, 1)
                first = COORDINATES_PER_ARGUMENT * place
                point[first : first + 2] = size, (side + point[first + 1]) / 2
                point[first + 2] *= PLAIN_SHARE if plain else 1
        return point

    def within_tier(
        self, tier: str, point: Sequence[float], pins: Arguments, source: str
    ) -> Case | None:
        """The case at a point with some arguments pinned, if in the tier and with an answer."""
        try:
            args = self.at(tier, point, pins)
            limits, unchecked = self._domains[tier].tier, self._unchecked(pins)
            if (
                self.scope.allows(args)
                and self._is_whole_if_discrete(args, pins)
                and is_in_tier(self.quantity, args, limits, unchecked)
                and self.scope.is_coherent(self.quantity, args, limits)
            ):
                case = self.case(args, tier, source, point=point)
                # A distribution's own point has been checked with its tier, and a model's has not.
                is_of_model = self._point and self._point.kind.role in _POINTS_OF_OTHERS
                return None if is_of_model and self._strays(case) else case
        except BayesrefError:
            pass
        return None

    @cached_property
    def _point(self) -> Argument | None:
        """The argument that may be moved off the support. One that the user has set may not."""
        argument = point_argument(self.quantity)
        return argument if argument and argument.name not in self._exempt else None

    def _strays(self, case: Case) -> bool:
        return self._point is not None and case.off_support is not None

    def _moved_outside(self, case: Case, turn: int) -> Case:
        """The case with its point off the support; or as it is, if that has no answer."""
        generator = self.generator("outside", case.tier, turn)
        try:
            # Faults off the support are plainest under ordinary parameters.
            is_plain = generator.random() < 0.5
            args = self.at("ordinary", self.point(generator), {}) if is_plain else case.args
            moved = moved_off_support(
                self.quantity, args, turn, generator, self.scope.accuracy.format
            )
            outside = self.case(moved, case.tier, OUTSIDE) if moved else case
        except BayesrefError:
            return case
        if not self._strays(outside) or not self.scope.tier_of(self.quantity, outside.args):
            return case
        outside.kind = str(outside.off_support)
        return outside

    def _swept_case(self, tier: str, pins: Arguments, generator: Random, turn: int) -> Case | None:
        is_dependent = any(argument.name in pins for argument in self._dependent)
        for attempt in range(
            _PINNED_ATTEMPTS if is_dependent or is_comparison(self.quantity) else 1
        ):
            # A round point is far likelier to be in the tier of a standard distribution.
            pinned = self._standard | pins if attempt % 2 else pins
            # At an end of the support, the answer would say nothing of the swept values.
            point = self.point(generator, turn, plain=_STYLES[turn % len(_STYLES)] == "all")
            if case := self.within_tier(tier, point, pinned, "sweep"):
                return case
        return None

    def _unchecked(self, pins: Arguments) -> list[str]:
        """Arguments that need no check of their tier: the user's, and real points just drawn."""
        if self._is_narrow or is_discrete(self.quantity.subject.formulas):
            return self._exempt
        return [*self._exempt, *(name for name in self._points if name not in pins)]

    def _is_whole_if_discrete(self, args: Arguments, pins: Arguments) -> bool:
        return not any(
            a.name in pins
            and type(args[a.name]) is float
            and is_discrete(distribution_of(self.quantity, a, args))
            for a in self._maybe_discrete
        )

    def _is_sound(self, args: Arguments, tier: Tier, given: Arguments) -> bool:
        """A draw is in its tier, unless rounding has moved it or no likely count is."""
        counts = (args[name] for name in self._points if type(args[name]) is int)
        is_doubtful = self._is_narrow or any(count >= tier.most_count for count in counts)
        if is_doubtful and not is_in_tier(self.quantity, args, tier, [*self._exempt, *given]):
            return False
        return self.scope.is_coherent(self.quantity, args, tier)

    def drawn_case(
        self, tier: str, pins: Arguments, generator: Random, turn: int | None = None
    ) -> Case | Unasked:
        is_given = tier == GIVEN
        is_complete = len(pins.keys() | self.scope.fixed.keys()) == len(self.quantity.arguments)
        for left in reversed(range(1 if is_complete else _ATTEMPTS)):
            point = self.point(generator, turn)
            try:
                args = self.at(tier, point, pins)
                # The user's own ranges may leave no case that is coherent.
                if left and not self._is_sound(args, self._domains[tier].tier, pins):
                    continue
                source = GIVEN if is_given else "random"
                return self.case(args, tier, source, point=None if is_given else point)
            except BayesrefError as error:
                unasked = Unasked(tier, error)
                if isinstance(error, UndecidedError):
                    break
        return unasked

    def planned(self, block: Block, *, as_run: bool = False) -> Iterator[Case | Unasked]:
        """The block's cases. The tiers take turns.

        `as_run` keeps cases back for the search, and moves some points off the support.
        """
        has_outside = self._point is not None and not self.quantity.declared.gradient_of
        outside = as_run and has_outside and not self.scope.in_support
        generator, tiers = self.generator("block", block.number), self.scope.tiers
        is_one_case = len(self.scope.fixed) == len(self.quantity.arguments)
        # The cases that a search takes over must leave no holes in the sweeps.
        start = int(block.start * (1 - SEARCH_SHARE)) if as_run else block.start
        for offset in range(block.size - searched(block) * as_run):
            index = start + offset
            if block.rows or is_one_case:
                yield self.drawn_case(GIVEN, block.rows[offset] if block.rows else {}, generator)
            elif block.number == 0 and index < len(self._known):
                yield self._known[index]
            else:
                turn, which = divmod(index, len(tiers))
                tier = tiers[which].name
                pins = self._pins(tier, turn, generator)
                swept = self._swept_case(tier, pins, generator, turn) if pins else None
                case = swept or self.drawn_case(tier, {}, generator, turn)
                lap, place = divmod(turn, len(_STYLES))
                is_due = outside and tiers[which].boundaries and place in _OUTSIDE_TURNS
                if is_due and isinstance(case, Case):
                    count = lap * len(_OUTSIDE_TURNS) + _OUTSIDE_TURNS.index(place)
                    case = self._moved_outside(case, count)
                yield case


def cases(quantity: Quantity, settings: Settings, *, as_run: bool = False) -> Iterator[Case]:
    """The cases that need no implementation to choose them, and that have an answer."""
    scope = settings.scope(quantity)
    source = CaseSource(quantity, scope, settings.seed, known=settings.known)
    for block in blocks(quantity, scope):
        planned = source.planned(block, as_run=as_run)
        yield from (case for case in planned if isinstance(case, Case))


def require_valid_domain(quantity: Quantity, scope: Scope) -> None:
    """Refuse fixed values and ranges that do not go together, as successes above trials."""
    if scope.inputs is not None or not scope.has_own_domain:
        return
    source = CaseSource(quantity, scope, seed=0)
    generator, error = source.generator("trial"), None
    for tier in scope.tiers * 5:
        drawn = source.drawn_case(tier.name, {}, generator)
        if not (isinstance(drawn, Unasked) and isinstance(drawn.error, InvalidError)):
            return
        error = drawn.error
    raise InvalidError(
        f"the ranges and fixed values leave no valid case of {quantity.name}: {error}"
    )
