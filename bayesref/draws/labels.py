"""Label switching: draws whose components trade places, as a mixture's do.

If swapping two components leaves the density as it is, then sorting each draw's components turns
draws of the unordered model into draws of the ordered one, exactly. What else must change with a
swap, such as sds, slopes, weights and indicators, is found by trying candidates on the density.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, pairwise, product
from typing import Final, NamedTuple

import numpy as np

from bayesref.draws.comparisons import Settings
from bayesref.draws.identities.coordinates import Coordinates
from bayesref.draws.identities.tests import Identities, IdentityTests
from bayesref.draws.marginal import Floats
from bayesref.draws.parameter import Sample
from bayesref.draws.results import DrawsResult
from bayesref.errors import BayesrefError, listed
from bayesref.posterior.model import Model

_MOST_COMPONENTS: Final = 8
_MOST_WITH_ONE_FAMILY: Final = 16
_MOST_CANDIDATES: Final = 2_000
_TRIAL_DRAWS: Final = 3

Samples = Mapping[str, Sample]


class _Exchange(NamedTuple):
    """Two parameters trade values, element by element."""

    first: Sequence[str]
    second: Sequence[str]

    def __call__(self, samples: Samples) -> dict[str, Sample]:
        pairs = zip((*self.first, *self.second), (*self.second, *self.first), strict=True)
        return {name: samples[other] for name, other in pairs}


class _Reflection(NamedTuple):
    """x becomes low + high − x: for any x, or else only for the two states `low` and `high`."""

    names: Sequence[str]
    low: float
    high: float
    is_discrete: bool

    def __call__(self, samples: Samples) -> dict[str, Sample]:
        found = {}
        for name in self.names:
            x = samples[name].values
            moves = np.isin(x, (self.low, self.high)) | (not self.is_discrete)
            found[name] = replace(
                samples[name], values=np.where(moves, self.low + self.high - x, x)
            )
        return found


_Swap = Sequence[_Exchange | _Reflection]


def in_model_order(
    model: Model, samples: Samples
) -> tuple[dict[str, Sample], tuple[str, ...], str | None]:
    """An ordered model's draws, sorted if they need it.

    With them come the notes for the report, and the reason if they could not be sorted.
    """
    orders = [order for order in model.lines.ordered if _share_unsorted(samples, order)]
    if not orders:
        return dict(samples), (), None
    share = max(_share_unsorted(samples, order) for order in orders)
    sign = f"{100 * share:.3g}% of the draws are not in the order {' < '.join(orders[0])}"
    if not (found := _sorted(model.with_lines(ordered=()), orders, samples)):
        reason = (
            f"{sign}, as under label switching. Sorting them would not give this posterior, since"
            " the model changes when its components are swapped: keep the order in the sampler."
        )
        return dict(samples), (), reason
    note = (
        f"label switching: {sign}. The model is symmetric, so each draw's components were sorted"
        " before grading"
    )
    if derived := samples.keys() - found.keys():
        note += f", and {listed(sorted(derived))} left out"
    return found, (note,), None


def switching_in(model: Model, samples: Samples, result: DrawsResult, size: float) -> str | None:
    """What to do, if an unordered model's draws do not pass only because of their labels."""
    if model.lines.ordered:
        return None
    for order in _exchangeable(model, samples):
        # The identities hold under each labelling, so only a mix of labellings can fail them.
        if result.reference == "identities" and _share_unsorted(samples, order) in (0, 1):
            continue
        with suppress(BayesrefError):
            if found := _sorted(model, [order], samples):
                ordered = Identities(model.with_lines(ordered=[order]))
                parameters, others = IdentityTests(found, ordered, Settings(result.alpha)).at(size)
                if {each.verdict for each in (*parameters.values(), *others)} == {"pass"}:
                    names = ", ".join(f'"{name}"' for name in order)
                    return f"Put ordered = [[{names}]] at the top of the model, to grade them so."
    return None


def _share_unsorted(samples: Samples, order: Sequence[str]) -> float:
    pairs = [samples[a].values > samples[b].values for a, b in pairwise(order)]
    return float(np.mean(np.any(pairs, axis=0))) if pairs else 0.0


def _exchangeable(model: Model, samples: Samples) -> Iterator[list[str]]:
    """The sets of scalars that can trade places."""
    by_family = defaultdict(list)
    for key, text in model.lines.priors.items():
        if key in model.names:
            by_family[text.partition("(")[0].strip()].append(key)
    for names in (each for each in by_family.values() if 1 < len(each) <= _MOST_WITH_ONE_FAMILY):
        with suppress(BayesrefError):
            search = _Symmetries(Coordinates(model), samples)
            while names:
                order = [names[0], *(name for name in names[1:] if search.swap(names[0], name))]
                names = [name for name in names if name not in order]
                if 1 < len(order) <= _MOST_COMPONENTS:
                    yield order


def _sorted(
    unordered: Model, orders: Sequence[Sequence[str]], samples: Samples
) -> dict[str, Sample] | None:
    """A bubble sort of the parameters' draws, or None if some swap is no symmetry of the model."""
    coordinates = Coordinates(unordered)
    found = {name: samples[name] for name in coordinates.drawn}
    search = _Symmetries(coordinates, found)
    for order in orders:
        swaps = [search.swap(*pair) for pair in pairwise(order)]
        for _, ((a, b), swap) in product(order[1:], zip(pairwise(order), swaps, strict=True)):
            if swap is None:
                return None
            rows = found[a].values > found[b].values
            for name, new in _swapped(swap, found).items():
                old = found[name]
                values, radius = np.where(rows, [new.values, new.radius], [old.values, old.radius])
                found[name] = replace(old, values=values, radius=radius)
    return found


def _swapped(swap: _Swap, samples: Samples) -> dict[str, Sample]:
    return {name: sample for change in swap for name, sample in change(samples).items()}


class _Part(NamedTuple):
    """A continuous parameter or a Dirichlet's vector, and a value that every swap keeps."""

    names: Sequence[str]
    support: tuple[float, float] | None
    neutral: float


class _Symmetries:
    """A search for the changes that go with an exchange of two scalars, and keep the density.

    The other parameters start at neutral values, where it does not matter what the swap does to
    them. Each in turn gets its draws back, with a change under which the density still agrees.
    """

    def __init__(self, coordinates: Coordinates, samples: Samples) -> None:
        self._coordinates, joint = coordinates, coordinates.joint
        count = len(samples[coordinates.drawn[0]].values)
        rows = np.linspace(0, count - 1, 4 * _TRIAL_DRAWS).astype(int)
        self._trial = {
            name: replace(samples[name], values=samples[name].values[rows])
            for name in coordinates.drawn
        }
        self._parts = [_Part(names, None, 1 / len(names)) for names in coordinates.simplexes]
        self._relabellings: list[list[_Swap]] = []
        for p in (p for p in joint.parameters if p.names[0] in coordinates.drawn):
            if p.states is None:
                self._parts.append(_Part(p.names, joint.support(p), _neutral(*joint.support(p))))
            elif len(p.states) <= _MOST_COMPONENTS:
                pairs = combinations(p.states.tolist(), 2)
                self._relabellings.append([(), *([_Reflection(p.names, *x, True)] for x in pairs)])

    def swap(self, first: str, second: str) -> _Swap | None:
        """The exchange with all that goes with it, if after is any such symmetry."""
        parts = [part for part in self._parts if not {first, second} & set(part.names)]
        exchange = _Exchange([first], [second])
        stack = [
            ([exchange, *(change for each in chosen for change in each)], parts)
            for _, chosen in zip(
                range(_MOST_CANDIDATES), product(*self._relabellings), strict=False
            )
        ][::-1]
        for _ in range(_MOST_CANDIDATES):
            if not stack:
                break
            swap, neutral = stack.pop()
            if not self._may_keep_density(swap, neutral):
                continue
            if not neutral:
                return swap
            stack += [([*swap, *more], rest) for more, rest in _choices(*neutral)][::-1]
        return None

    def _may_keep_density(self, swap: _Swap, neutral: Sequence[_Part]) -> bool:
        """A density that is not finite proves nothing either way."""
        trial = self._trial | {
            name: replace(self._trial[name], values=np.full(4 * _TRIAL_DRAWS, part.neutral))
            for part in neutral
            for name in part.names
        }
        before, after = self._log_density(trial), self._log_density(trial | _swapped(swap, trial))
        if (is_finite := np.isfinite(before)).sum() < _TRIAL_DRAWS:
            return bool(neutral)
        return np.allclose(after[is_finite], before[is_finite], rtol=1e-9, atol=1e-7)

    def _log_density(self, samples: Samples) -> Floats:
        points = self._coordinates.points({name: s.values for name, s in samples.items()})
        return self._coordinates.joint.log_density(points, jacobian=False)


def _neutral(lower: float, upper: float) -> float:
    if np.isfinite(upper - lower):
        return (lower + upper) / 2
    return lower + 1 if np.isfinite(lower) else upper - 1 if np.isfinite(upper) else 0.0


def _choices(part: _Part, *rest: _Part) -> Iterator[tuple[_Swap, list[_Part]]]:
    """What a swap may do to one part, each with the parts that are then left."""
    yield (), list(rest)
    if part.support is None and len(part.names) <= _MOST_COMPONENTS:
        yield from (([_Exchange([a], [b])], list(rest)) for a, b in combinations(part.names, 2))
    if part.support == (0, 1):
        yield [_Reflection(part.names, 0, 1, False)], list(rest)
    for other in rest:
        if (other.support, len(other.names)) == (part.support, len(part.names)):
            yield [_Exchange(part.names, other.names)], [each for each in rest if each != other]
