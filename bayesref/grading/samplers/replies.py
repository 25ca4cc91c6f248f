"""Asking for draws, reading what comes back, and tabulating what it should be."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

import numpy as np

from bayesref.cases.points import ends_of
from bayesref.cases.tiers import decades_of
from bayesref.distributions.base import Distribution
from bayesref.draws.marginal import Floats, Marginal
from bayesref.draws.rounding import significant_digits
from bayesref.draws.tabulation import COARSE, tabulate
from bayesref.errors import quoted
from bayesref.files.chains import name_key
from bayesref.grading.answers import read_answer
from bayesref.grading.implementation import Arguments
from bayesref.grading.samplers.outcome import Ask
from bayesref.numerics.exact import ONE
from bayesref.numerics.floats import FLOAT64, FloatFormat
from bayesref.numerics.working import session

SIZE = 2000
"""Of a case's first request."""

_SEEDS = 2**31
_SPARE_DECADES = 3.5
"""Of a standard draw, for the factors that it meets before it is squared."""
_MARGIN = 1e3


class BadReply(Exception):
    """The sampler raised, or gave something other than the draws asked for."""


class PartialReply(BadReply):
    """The first parameter came alone, so the draws may be sound but cannot pass."""


class Sampler:
    """An implementation, asked with a fresh seed each time. `request` is the last one sent.

    A case's seeds do not depend on the cases before it, so that a replay meets the same draws.
    """

    def __init__(self, ask: Ask, seed: int, format: FloatFormat = FLOAT64) -> None:
        self._ask, self._seed, self.format = ask, seed, format
        self._asked = Counter[str]()
        self.request: Arguments = {}
        self.answered = 0

    def draws(self, arguments: Arguments, size: int, shape: tuple[int, ...] = ()) -> Floats:
        """A generator's draws, each of this shape."""
        return _numbers(
            self._reply({**arguments, "size": size}), (size, *shape), "the value", chains=False
        )

    def chains(
        self, arguments: Arguments, names: Sequence[str], chains: int, size: int
    ) -> dict[str, Floats]:
        """A posterior sampler's draws, as (chains, size) for each name.

        Of one or two names, one may differ: `mu` for `theta`, or `variance` for `sigma2`.
        """
        reply = self._reply({**arguments, "size": size, "chains": chains})
        if not isinstance(reply, Mapping):
            raise BadReply(
                f"the value should map {', '.join(names)} to chains, not {quoted(reply)}"
            )
        given = {name_key(str(name)): value for name, value in reply.items()}
        missing = [name for name in names if name_key(name) not in given]
        if len(missing) == 1 and len(names) == len(given) <= 2:
            (other,) = given.keys() - set(map(name_key, names))
            given[name_key(missing.pop())] = given[other]
        if missing:
            kind = PartialReply if list(given) == [name_key(names[0])] else BadReply
            raise kind(f"the value lacks {', '.join(missing)}; it has {quoted(list(reply))}")
        return {name: _numbers(given[name_key(name)], (chains, size), name) for name in names}

    def _reply(self, request: Arguments) -> object:
        key = repr(sorted(request.items()))
        self._asked[key] += 1
        seed = Random(f"{self._seed} {key} {self._asked[key]}").randrange(_SEEDS)
        self.request = {**request, "seed": seed}
        try:
            reply = self._ask(dict(self.request))
        except NotImplementedError:
            raise
        except Exception as error:
            raise BadReply(str(error) or type(error).__name__) from error
        self.answered += 1
        return reply


def table_for(distribution: Distribution, format: FloatFormat) -> Marginal:
    """What a generator's draws are compared with.

    Generators scale a standard draw, and some square it. So nothing is asked of draws whose size,
    in scales, has a square that the format does not hold.
    """
    most = 10.0 ** (decades_of(format) - 2 * _SPARE_DECADES)
    reach, scale = most**0.5, float(distribution.location_and_scale()[1])
    with session(2 * format.bits):
        first, last = ends_of(distribution)
    if not distribution.discrete and last - first < math.inf:
        scale = last - first
    least, largest = (
        max(scale / reach, format.least_normal * _MARGIN),
        min(scale * reach, format.largest / _MARGIN),
    )
    return tabulate("", [(ONE, distribution)], COARSE, (least, largest))


def rounding_remark(values: Floats) -> str:
    """A sentence that blames the serialiser, if continuous draws have lost digits on the way."""
    digits = significant_digits(values)
    if digits is None or len(np.unique(values)) < 10:
        return ""
    return f" The draws have only {digits} digits, which may be the adapter's fault: reply with 17."


def _numbers(reply: Any, shape: tuple[int, ...], what: str, *, chains: bool = True) -> Floats:
    try:
        values = np.asarray(reply, dtype=float)
    except (TypeError, ValueError, OverflowError):
        try:  # The slow way, which also knows R's NA and hexadecimal floats.
            values = np.asarray(read_answer(reply), dtype=float)
        except (TypeError, ValueError):
            raise BadReply(f"{what} should be lists of numbers, not {quoted(reply)}") from None
    if values.shape != shape:
        counts, each = (shape, ()) if chains else (shape[:1], shape[1:])
        wanted = " chains of ".join(f"{count:,}" for count in counts) + " draws"
        wanted += f" of {' × '.join(map(str, each))} numbers" * bool(each)
        raise BadReply(f"{what} should be {wanted}, but has the shape {values.shape}")
    if np.isnan(values).any() and None in np.asarray(reply, dtype=object):
        raise BadReply(
            f"{what} holds null, which is the adapter's fault: write Infinity and NaN as strings"
        )
    return values
