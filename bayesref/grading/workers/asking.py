"""Asking an implementation that may crash or hang: a run's cases, and later questions about them.

Inputs that crashed or hung are gathered into boxes that hold no input that was answered, and
cases within a box are left out. The budget counts mishaps and not seconds, so that the same
cases are asked on any machine.
"""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

from bayesref.grading.implementation import Arguments, Mishap, Reply, Session
from bayesref.grading.judging.case import OUTSIDE, Case, Judgement
from bayesref.grading.workers.job import Job

MOST_CRASHES: Final = 16
SECONDS_FOR_HANGS: Final = 90.0
"""For one quantity. It is allowed at least `_FEWEST_HANGS`, however long its time-out."""

_FEWEST_HANGS: Final = 3
_MOST_OFF_SUPPORT: Final = 2
"""For each way of missing the support. These are not charged to the budget."""
_MOST_FOLLOW_UP_CRASHES: Final = 8
_MOST_ANSWERED_KEPT: Final = 3000
_SHARE_WORTH_PROBING: Final = 0.03
_ENOUGH_TO_BOUND: Final = 4
"""So many mishaps have found a region's edge: two that showed it, and two that probed it."""

Box = dict[str, tuple[float, float]]
"""A closed range for each argument that matters."""


def _is_within(box: Box, args: Arguments) -> bool:
    return all(
        isinstance(x := args.get(name), int | float) and low <= x <= high
        for name, (low, high) in box.items()
    )


def _hull(points: Sequence[Arguments]) -> Box:
    columns = {name: [args.get(name) for args in points] for name in points[0]}
    numbers = {name: [x for x in xs if isinstance(x, int | float)] for name, xs in columns.items()}
    return {name: (min(xs), max(xs)) for name, xs in numbers.items() if len(xs) == len(points)}


def _is_empty(box: Box, answered: Sequence[Arguments]) -> bool:
    return not any(_is_within(box, args) for args in answered)


def _widened(hull: Box, answered: Sequence[Arguments]) -> Box:
    """The hull without the arguments that it does not need, and out to the nearest answers."""
    box = dict(hull)

    def answers_in_range(name: str) -> int:
        return sum(_is_within({name: hull[name]}, args) for args in answered)

    def without(name: str) -> Box:
        return {other: ends for other, ends in box.items() if other != name}

    for name in sorted(hull, key=answers_in_range, reverse=True):
        if _is_empty(without(name), answered):
            del box[name]
    for name, (low, high) in box.items():
        others = without(name) | {name: (-math.inf, math.inf)}
        values = [args[name] for args in answered if _is_within(others, args)]
        box[name] = (
            max((math.nextafter(x, math.inf) for x in values if x < low), default=-math.inf),
            min((math.nextafter(x, -math.inf) for x in values if x > high), default=math.inf),
        )
    return box


class Region(NamedTuple):
    """Inputs that went wrong, and the neighbourhood of them in which none has gone right."""

    members: list[Arguments]
    box: Box

    def holds(self, args: Arguments) -> bool:
        return _is_within(self.box, args)

    def is_among_members(self, args: Arguments) -> bool:
        hull = _hull(self.members)
        return bool(self.box) and _is_within({name: hull[name] for name in self.box}, args)


def regions(wrong: Sequence[Arguments], right: Sequence[Arguments]) -> list[Region]:
    """Gather the `wrong` inputs into boxes that hold none of the `right` ones."""
    clusters: list[list[Arguments]] = []
    for args in wrong:
        joinable = (c for c in clusters if _is_empty(_hull([*c, args]), right))
        if cluster := max(joinable, key=len, default=None):
            cluster.append(args)
        else:
            clusters.append([args])
    return [Region(cluster, _widened(_hull(cluster), right)) for cluster in clusters]


class MishapHistory(NamedTuple):
    """What is known of where a quantity crashes or hangs. It is empty until it has."""

    mishaps: tuple[Mishap, ...] = ()
    answered: tuple[Arguments, ...] = ()
    off_support: tuple[str, ...] = ()
    """How the point missed the support, for each mishap at a point drawn outside it."""

    def spent(self, timeout: float) -> float:
        """The share of the budget that is used."""
        hang = min(max(timeout / SECONDS_FOR_HANGS, 1 / MOST_CRASHES), 1 / _FEWEST_HANGS)
        costs = (hang if m.status == "timeout" else 1 / MOST_CRASHES for m in self.mishaps)
        return round(sum(costs), 9)


class CautiousAsker:
    """Asks one quantity's cases, stepping around those that are likely to crash or hang."""

    def __init__(self, session: Session, name: str, timeout: float, known: MishapHistory) -> None:
        self._session = session
        self._name = name
        self._timeout = timeout
        self._mishaps, self._answered = list(known.mishaps), list(known.answered)
        self._off_support = list(known.off_support)

    @property
    def history(self) -> MishapHistory:
        answered = self._answered[-_MOST_ANSWERED_KEPT:] if self._mishaps else []
        return MishapHistory(tuple(self._mishaps), tuple(answered), tuple(self._off_support))

    @property
    def _spent(self) -> float:
        return MishapHistory(tuple(self._mishaps)).spent(self._timeout)

    def replies(self, cases: Sequence[Case]) -> list[Reply | None]:
        """One for each case, or None for one that was not asked.

        Points drawn outside the support have a batch of their own, since code may refuse a whole
        batch for one of them.
        """
        inside = {place: case.args for place, case in enumerate(cases) if case.source != OUTSIDE}
        outside = {place: case for place, case in enumerate(cases) if case.source == OUTSIDE}
        replies = self._inside(inside) | self._outside(outside)
        return [replies.get(place) for place in range(len(cases))]

    def _until_a_mishap(self, cases: dict[int, Arguments]) -> dict[int, Reply]:
        got = self._session.answer(self._name, list(cases.values()), self._timeout, 1)
        end = next((count for count, reply in enumerate(got, 1) if reply.is_mishap), None)
        return dict(zip(cases, got[:end], strict=False))

    def _outside(self, cases: dict[int, Case]) -> dict[int, Reply]:
        replies: dict[int, Reply] = {}
        while pending := {
            place: case.args
            for place, case in cases.items()
            if place not in replies and self._off_support.count(case.kind) < _MOST_OFF_SUPPORT
        }:
            got = self._until_a_mishap(pending)
            self._off_support += [cases[place].kind for place in got if got[place].is_mishap]
            replies |= got
        return replies

    def _inside(self, cases: dict[int, Arguments]) -> dict[int, Reply]:
        replies: dict[int, Reply] = {}
        has_probed = False
        while len(replies) < len(cases) and self._spent < 1:
            pending = {place: args for place, args in cases.items() if place not in replies}
            # One mishap says too little of which arguments caused it.
            found = regions([mishap.args for mishap in self._mishaps], self._answered)
            found = [region for region in found if len(region.members) > 1]
            chosen = pending
            for region in found:
                chosen = {place: args for place, args in chosen.items() if not region.holds(args)}
            if not chosen:
                is_most = 2 * len(pending) > len(cases)
                if is_most or not has_probed:
                    chosen = self._probes(pending, found, len(cases), is_most=is_most)
                has_probed = True
            if not chosen:
                break
            for place, reply in (got := self._until_a_mishap(chosen)).items():
                if reply.is_mishap:
                    self._mishaps.append(Mishap(cases[place], reply.status))
                else:
                    self._answered.append(cases[place])
            replies |= got
        return replies

    def _probes(
        self, pending: dict[int, Arguments], found: list[Region], total: int, *, is_most: bool
    ) -> dict[int, Arguments]:
        """A region's cases from its edge inwards, which finds the true edge for one mishap."""
        # Regions that hold nearly every case rest on few answers, and leave little to save for.
        if self._spent >= (0.75 if len(pending) > 0.9 * total else 0.5):
            return {}
        doubtful = (
            (r, {p: a for p, a in pending.items() if r.holds(a) and not r.is_among_members(a)})
            for r in found
            if is_most or len(r.members) < _ENOUGH_TO_BOUND
        )
        region, cases = max(doubtful, key=lambda pair: len(pair[1]), default=(found[0], {}))
        if len(cases) < max(_SHARE_WORTH_PROBING * total, 2):
            return {}
        depths = dict.fromkeys(cases, len(cases))
        for name, ends in region.box.items():
            ascending = [place for _, place in sorted((a[name], p) for p, a in cases.items())]
            for end, order in zip(ends, (ascending, ascending[::-1]), strict=True):
                for depth, place in enumerate(order if math.isfinite(end) else ()):
                    depths[place] = min(depths[place], depth)
        return {place: cases[place] for place in sorted(cases, key=depths.__getitem__)}


class Asker:
    """Asks follow-up questions, until one time-out, a few crashes, or the end of the run's time."""

    def __init__(self, job: Job, session: Session, timeout: float) -> None:
        self._job = job
        self._session = session
        self._timeout = timeout
        self._patience = _MOST_FOLLOW_UP_CRASHES

    @property
    def is_spent(self) -> bool:
        return self._patience <= 0 or self._job.is_out_of_time

    def replies(self, cases: Sequence[Case]) -> list[Reply]:
        """Up to the first mishap."""
        if self.is_spent or not cases:
            return []
        name = cases[0].quantity.name
        replies = self._session.answer(name, [case.args for case in cases], self._timeout, 1)
        if replies[-1].is_mishap:
            self._patience = self._patience - 1 if replies[-1].status == "crash" else 0
        return replies

    def judgements(self, cases: Sequence[Case], *, hasty: bool = False) -> list[Judgement]:
        pairs = zip(cases, self.replies(cases), strict=False)
        return [case.judge(reply, hasty=hasty) for case, reply in pairs]
