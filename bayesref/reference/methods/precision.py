"""A private mpmath context, and raising its precision until a value's digits hold.

Two runs that differ only in precision can agree and both be wrong: (1 + ε) − 1 is 0 in each. So
one run rounds down and the other rounds up, which keeps such a term visible. Each iterative method
also tests its own convergence, and moves its result by what it leaves in doubt (`perturbed`), down
in one run and up in the other. Any later cancellation then magnifies the gap between the runs, and
that gap is the estimate of the error.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import lru_cache, wraps
from typing import Any, Final, NamedTuple, TypeAlias, TypeVar

import mpmath
from mpmath import libmp

from bayesref.errors import UndecidedError

Number: TypeAlias = Any
"""An int or Fraction, which is exact, or an mpf of `mp`. mpmath has no type annotations."""
Value: TypeAlias = Any
"""A number, a word or a truth value, or lists and dictionaries of those."""

MAX_BITS: Final = 50_000
BUDGET: Final = 100_000_000
"""The work allowed to one call, in series terms at low precision: under a minute."""
_ROUGH_BITS: Final = 40

_Owner = TypeVar("_Owner")
_Result = TypeVar("_Result")


@lru_cache(maxsize=1024)
def _rounded(top: int, bottom: int, bits: int, rounding: str) -> Any:
    """A ratio as mpmath's raw tuple. An integrand meets the same few parameters at every node."""
    if bottom & (bottom - 1):
        return libmp.from_rational(top, bottom, bits, rounding)
    return libmp.from_man_exp(top, 1 - bottom.bit_length(), bits, rounding)


class _Context(mpmath.MPContext):  # type: ignore[misc]
    """Lets Fractions mix with mpfs, rounded in the current direction, as mpmath 1.3 does not."""

    def __init__(self) -> None:
        super().__init__()
        usual = self.mpf.mpf_convert_rhs
        self.mpf.mpf_convert_rhs = self.constant.mpf_convert_rhs = staticmethod(
            lambda x: self.convert(x)._mpf_ if type(x) is Fraction else usual(x)
        )

    def convert(self, x: Number, strings: bool = True) -> Number:
        """The base class tries many types in turn, which is slow for these two."""
        if type(x) is Fraction:
            return self.make_mpf(_rounded(*x.as_integer_ratio(), *self._prec_rounding))
        if type(x) is int:
            return self.make_mpf(libmp.from_int(x))
        return super().convert(x, strings)


mp: Final = _Context()
INF: Final = mp.inf


class Imprecise(ArithmeticError):
    """The working precision is too low to go on. The call starts again with more."""


class _Work:
    """The state of the call that holds the lock."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.goal = self.base_goal = 53
        """The accuracy, in bits, at which iterations stop. `mp.prec` has bits to spare."""
        self.direction = 1
        self.budget = BUDGET
        self.spent = 0
        """The work of all the calls that have ended."""
        self.tie_bits = MAX_BITS
        """Numbers that still cannot be told apart at this goal are taken to be equal."""
        self.exponent_bits: Number = 0
        """The size in bits of the most extreme exponential so far, outside searches and integrals.

        A term that small may be all that sets two numbers apart, so it adds to `tie_bits`.
        """
        self.parameter_bits = MAX_BITS
        """The accuracy of the subject's parameters, if they came of rounding."""
        self.starts: list[dict[str, Number]] = []
        """Where each search of the last run ended, which is where it starts in the next."""
        self.searches = self.depth = 0

    def spend(self, terms: int) -> None:
        """Counting work, and not timing it, keeps results repeatable."""
        self.budget -= int(terms * (1 + (mp.prec / 800) ** 1.5))
        if self.budget < 0:
            raise UndecidedError("the budget of work ran out before the digits were established")


work: Final = _Work()
_is_single_run: Final = ContextVar("is_single_run", default=False)


def is_exact(x: Number) -> bool:
    return type(x) is Fraction or type(x) is int


def magnitude(x: Number) -> Number:
    """log₂|x|, to within two; −inf for zero."""
    if type(x) is mp.mpf and (raw := x._mpf_)[1]:
        return raw[2] + raw[3]
    if type(x) is Fraction:
        return x.numerator.bit_length() - x.denominator.bit_length() if x else -INF
    return mp.mag(x)


def tolerance() -> Number:
    return _power_of_two(-work.goal)


@lru_cache(maxsize=256)
def _power_of_two(exponent: int) -> Number:
    return mp.ldexp(1, exponent)


def perturbed(value: Number, error: Number) -> Number:
    """The value moved by its absolute error, in the direction in which this run rounds."""
    return value + abs(error) if work.direction > 0 else value - abs(error)


def minus(a: Number, b: Number) -> Number:
    """a − b where they may cancel. What is lost shows in the error, even if nothing is left."""
    return a - b if is_exact(a) and is_exact(b) else perturbed(a - b, tolerance() * a)


class extra_bits:
    """Raise the goal and the precision for a block whose result will lose that many bits.

    `guard` raises the precision alone, for terms that cancel inside the block.
    """

    def __init__(self, bits: int, guard: int = 0) -> None:
        self._bits, self._more = int(bits), int(bits + guard)

    def __enter__(self) -> None:
        if work.goal + self._more > MAX_BITS:
            raise _out_of_precision()
        work.goal += self._bits
        if self._more:
            mp.prec += self._more

    def __exit__(self, *_: object) -> None:
        work.goal -= self._bits
        if self._more:
            mp.prec -= self._more


@contextmanager
def roughly() -> Iterator[None]:
    """Lower the goal for a block that only finds a starting point, or decides a sign."""
    outer, work.base_goal = work.base_goal, min(work.base_goal, _ROUGH_BITS)
    try:
        with extra_bits(work.base_goal - outer):
            yield
    finally:
        work.base_goal = outer


def per_precision(method: Callable[[_Owner], _Result]) -> Callable[[_Owner], _Result]:
    """Keep a method's result until it is asked for at a higher precision."""
    key = f"_kept_{method.__name__}"

    @wraps(method)
    def kept(self: _Owner) -> _Result:
        known: tuple[int, _Result] | None = self.__dict__.get(key)
        if known is None or known[0] < mp.prec:
            known = self.__dict__[key] = mp.prec, method(self)
        return known[1]

    return kept


@contextmanager
def nested() -> Iterator[None]:
    """Marks a search or an integral. Its trial points do not count towards `exponent_bits`."""
    work.depth += 1
    try:
        yield
    finally:
        work.depth -= 1


@contextmanager
def building() -> Iterator[None]:
    """Wraps the making of a subject, to note whether its parameters are rounded exponentials."""
    outer, work.exponent_bits = work.exponent_bits, 0
    yield
    work.parameter_bits = work.goal if work.exponent_bits else MAX_BITS
    work.exponent_bits = max(outer, work.exponent_bits)


def _enough_for_a_tie() -> int:
    return work.tie_bits + 2 * int(min(work.exponent_bits, MAX_BITS))


def gap_between(sides: Callable[[], tuple[Number, Number]]) -> Number:
    """a − b, with a sign that is sure, for sides whose error is absolute below 1.

    It is 0 for a tie, which is where `work.tie_bits` still cannot tell the two apart.
    """
    more = 0
    while True:
        with extra_bits(more):
            work.spend(20)
            a, b = sides()
            if (is_exact(a) and is_exact(b)) or INF in (abs(a), abs(b)):
                return 0 if a == b else a - b
            if abs(a - b) > 256 * tolerance() * max(1, abs(a)):
                return a - b
            if work.goal >= (enough := _enough_for_a_tie()):
                return 0
            if work.goal >= work.parameter_bits:
                raise Imprecise
            more += min(3 * work.goal, enough, work.parameter_bits) - work.goal


class Approximation(NamedTuple):
    """An mpf's mantissa and exponent, and the log₂ of its estimated relative error."""

    mantissa: int
    exponent: int
    log_error: int


def each_leaf(change: Callable[..., Value], value: Value, *others: Value) -> Value:
    """A value with `change` applied to each leaf, and to the matching leaves of the others."""
    if isinstance(value, dict):
        return {key: each_leaf(change, value[key], *(o[key] for o in others)) for key in value}
    if type(value) in (list, tuple):
        return [each_leaf(change, *items) for items in zip(value, *others, strict=True)]
    return change(value, *others)


def leaves(value: Value) -> list[Value]:
    found: list[Value] = []
    each_leaf(found.append, value)
    return found


@contextmanager
def working(bits: int, spare: int = 64, direction: int = 1) -> Iterator[None]:
    """Hold the lock, with `mp` set for a goal of `bits`, and put all back afterwards."""
    with work.lock:
        outer = dict(vars(work)), mp.prec, mp._prec_rounding[1]
        work.budget, work.tie_bits = BUDGET, bits + 600
        work.exponent_bits, work.parameter_bits = 0, MAX_BITS
        work.starts = []
        _begin_run(bits, spare, direction)
        try:
            yield
        finally:
            vars(work).update(outer[0], spent=work.spent + BUDGET - work.budget)
            mp.prec, mp._prec_rounding[1] = outer[1:]


@contextmanager
def single_run() -> Iterator[None]:
    """Have `settle` stop after its first run, with no estimate of the error, at half the cost.

    This is only for confirming a value that another route gave: agreement with that value then
    takes the place of agreement with a second run. A zero is still settled in full.
    """
    token = _is_single_run.set(True)
    try:
        yield
    finally:
        _is_single_run.reset(token)


def _begin_run(goal: int, spare: int, direction: int) -> None:
    work.goal = work.base_goal = goal
    work.direction, work.searches, work.depth = direction, 0, 0
    mp.prec = goal + spare
    mp._prec_rounding[1] = libmp.round_ceiling if direction > 0 else libmp.round_floor


def _out_of_precision() -> UndecidedError:
    return UndecidedError(f"{MAX_BITS:,} bits of precision did not establish the digits")


def settle(compute: Callable[[], Value], bits: int, arguments: Value = ()) -> Value:
    """What `compute` gives, with each mpf as an `Approximation` that is good to `bits` bits.

    Exact numbers stay so, and infinities become floats. The `arguments` tell how much may cancel:
    a number that shrinks with the precision until that is far past their length is taken to be 0.
    """
    given = {x for x in leaves(arguments) if is_exact(x) and x}
    length = sum(x.numerator.bit_length() + x.denominator.bit_length() for x in given)
    spare = 64 + min(max([0, *map(magnitude, given)]), 1500)
    goal, earlier = bits + 10, None
    with working(bits):
        work.tie_bits += 2 * length
        while True:
            try:
                _begin_run(goal, spare + goal - bits, -1)
                budget, low = work.budget, compute()
                rounded = [*filter(_is_rounded, leaves(low))]
                is_sure = budget == work.budget and not rounded
                if is_sure or (_is_single_run.get() and all(x and mp.isfinite(x) for x in rounded)):
                    return each_leaf(_reported, low, low)
                _begin_run(goal + 12, spare + goal - bits + 12, 1)
                high = compute()
            except (Imprecise, ZeroDivisionError):
                reached = 0
            else:
                if each_leaf(_outline, low) != each_leaf(_outline, high):
                    reached, earlier = 0, None
                else:
                    pair = low, high
                    if earlier is not None and goal >= _enough_for_a_tie():
                        pair = _with_zeros(low, high, *earlier)
                    reached = min(leaves(each_leaf(_agreement, *pair)), default=bits)
                    if reached >= bits:
                        return each_leaf(_reported, *pair)
                    earlier = low, high, goal
            is_hopeless = (
                not reached and goal > 4 * work.tie_bits and _enough_for_a_tie() > MAX_BITS
            )
            if goal >= MAX_BITS - 12 or is_hopeless:
                raise _out_of_precision()
            if reached > 4:
                goal += bits - reached + 16
            else:
                enough = _enough_for_a_tie()
                goal = min(3 * goal, enough + 64) if goal < enough else 3 * goal
            goal = min(goal, MAX_BITS - 12)


def _is_rounded(leaf: Value) -> bool:
    if isinstance(leaf, mp.mpf):
        return bool(abs(leaf) != INF)
    if not isinstance(leaf, int | Fraction | str):
        raise TypeError(f"a definition gave a {type(leaf).__name__}, which has no known precision")
    return False


def _outline(leaf: Value) -> Value:
    """What the two runs must give exactly alike."""
    return None if _is_rounded(leaf) or type(leaf) is Fraction else leaf


def _agreement(low: Value, high: Value) -> int:
    """The leading bits that the two runs share. A zero that came of rounding has none."""
    if not (_is_rounded(low) or _is_rounded(high)):
        return MAX_BITS if low == high else 0
    if not high or not mp.isfinite(low - high):
        return 0
    return int(max(min(magnitude(high) - magnitude(low - high) - 3, work.goal), 0))


def _with_zeros(
    low: Value, high: Value, old_low: Value, old_high: Value, old_goal: int
) -> tuple[Value, Value]:
    """Both runs, with an exact 0 for each number that shrinks as rounding error does."""

    def zeroed(own: Value, *all_runs: Value) -> Value:
        if not any(map(_is_rounded, all_runs[:2])):
            return own
        now, before = (max(map(magnitude, pair)) for pair in (all_runs[:2], all_runs[2:]))
        shrinks = -4 * mp.prec < now < before - (work.goal - old_goal) // 3
        return Fraction(0) if now == -INF or (shrinks and not _agreement(*all_runs[:2])) else own

    if each_leaf(_outline, old_low) != each_leaf(_outline, low):
        return low, high
    runs = low, high, old_low, old_high
    return each_leaf(zeroed, low, *runs), each_leaf(zeroed, high, *runs)


def _reported(low: Value, high: Value) -> Value:
    if not _is_rounded(high):
        return float(high) if isinstance(high, mp.mpf) else high
    sign, mantissa, exponent, _ = high._mpf_
    return Approximation((-1) ** sign * int(mantissa), int(exponent), -_agreement(low, high))
