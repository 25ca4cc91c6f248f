"""Groups whose parameters share a prior: one of several, or the one of greatest evidence."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import ClassVar

from bayesref.errors import UndefinedError
from bayesref.reference.methods.functions import (
    ONE,
    ZERO,
    dot,
    exp,
    log,
    log1p,
    log_gamma,
    real,
    x_log_y,
)
from bayesref.reference.methods.precision import (
    INF,
    Number,
    extra_bits,
    gap_between,
    roughly,
    work,
)
from bayesref.reference.methods.roots import Interval, Root, compressed, derivative, last_run
from bayesref.reference.models.conjugate import BinomialModel, PoissonModel
from bayesref.reference.models.criticism import Model, Parameters, Rows, weighed
from bayesref.reference.subjects import subject


def _log_rising(x: Number, lengths: Counter[Number]) -> Number:
    """Σ log Γ(x + k)/Γ(x), over the k that are counted."""
    start = log_gamma(x)
    return sum(times * (log_gamma(x + k) - start) for k, times in lengths.items() if k)


class Groups(ABC):
    """For empirical Bayes a prior is two numbers: `weight`, the log of a + b or of the shape,
    and `place`, the log odds or the log of its mean."""

    model: ClassVar[Callable[..., Model]]
    limit: ClassVar[Parameters]
    """The prior with no spread."""

    def __init__(self, events: list[Number], sizes: list[Number]) -> None:
        self.data = [*zip(events, sizes, strict=True)]
        self.events, self.size = sum(events), sum(sizes)

    @abstractmethod
    def prior(self, weight: Number, place: Number) -> list[Number]: ...

    @abstractmethod
    def log_evidence_kernel(self, weight: Number, place: Number) -> Number:
        """The log evidence, less the terms that do not depend on the prior."""

    @abstractmethod
    def pooled(self) -> tuple[Number, Number]:
        """The place of one common θ, and `log_evidence_kernel` in that limit."""

    @abstractmethod
    def dominant_weight(self) -> Number:
        """The weight past which the prior outweighs the data."""

    def _under(self, row: list[Number]) -> list[Model]:
        return [type(self).model(ONE, ONE, *group).under(row) for group in self.data]

    def _weighed(self, priors: Rows, weights: list[Number] | None) -> tuple[list[Number], Number]:
        return weighed([sum(g.log_evidence() for g in self._under(row)) for row in priors], weights)

    def log_evidence(self, priors: Rows, weights: list[Number] | None = None) -> Number:
        return self._weighed(priors, weights)[1]

    def hyperposterior(self, priors: Rows, weights: list[Number] | None = None) -> list[Number]:
        return self._weighed(priors, weights)[0]

    def hierarchical_means(self, priors: Rows, weights: list[Number] | None = None) -> list[Number]:
        shares = self.hyperposterior(priors, weights)
        means = [[group.posterior_mean() for group in self._under(row)] for row in priors]
        return [dot(shares, column) for column in zip(*means, strict=True)]

    def _profile(self, weight: Number, best: Root) -> tuple[Number, Number]:
        """At this weight: the best place, and the log evidence's slope in the weight, rescaled."""
        excess = max(weight - log(self.dominant_weight()), 0)
        # Far out the slope falls as 1/weight, while the terms that cancel grow as the weight.
        with extra_bits(int(3 * excess)):
            place = best.of(
                lambda p: compressed(-derivative(lambda v: self.log_evidence_kernel(weight, v), p))
            )
            return place, derivative(lambda w: self.log_evidence_kernel(w, place), weight) * exp(
                real(excess)
            )

    def _brackets(self, best: Root) -> list[Interval]:
        """The intervals of a scan over the weights in which the log evidence has a maximum.

        It is no proof: two peaks within a factor of e of each other could pass for one.
        """
        top = int(log(self.dominant_weight())) + 3
        weights = [4 * top + 40, 3 * top + 20, *range(2 * top + 6, top, -3), *range(top, -3, -1)]
        slopes = [(w, self._profile(real(w), best)[1]) for w in weights]
        while slopes[-1][1] < 0:
            slopes.append((low := slopes[-1][0] - 1, self._profile(real(low), best)[1]))
        return [Interval(low, high) for (high, a), (low, b) in pairwise(slopes) if a < 0 <= b]

    def _likeliest(self) -> list[Number] | None:
        """The best prior; None if one common θ beats them all."""
        best = Root(self.pooled()[0])
        with last_run() as kept, roughly():
            brackets = kept.get("brackets") or self._brackets(best)
            kept["brackets"] = brackets

        def peak(line: Interval) -> tuple[Number, Number]:
            def fall(u: Number) -> Number:
                weight, stretch = line.at(u)
                return compressed(-self._profile(+weight, best)[1]) * line.length / stretch

            weight = +line.at(Root().of(fall))[0]
            return weight, self._profile(weight, best)[0]

        def height(point: tuple[Number, Number]) -> Number:
            with extra_bits(int(2 * max(point[0], 0))):
                return self.log_evidence_kernel(*point)

        if not brackets:
            return None
        top = max(map(peak, brackets), key=height)
        return (
            self.prior(*top) if gap_between(lambda: (height(top), self.pooled()[1])) > 0 else None
        )

    def empirical_prior(self) -> Parameters:
        if (prior := self._likeliest()) is None:
            return {"mean": self.events / self.size, **self.limit}
        mean = self._under(prior)[0].prior_distribution().mean()
        return {"mean": mean, **dict(zip(self.limit, prior, strict=True))}

    def empirical_means(self) -> list[Number]:
        if (prior := self._likeliest()) is None:
            return [self.events / self.size] * len(self.data)
        return [group.posterior_mean() for group in self._under(prior)]


@subject("binomial_groups")
class BinomialGroups(Groups):
    model = BinomialModel
    limit: ClassVar[Parameters] = {"a": INF, "b": INF}

    def __init__(self, successes: list[Number], trials: list[Number]) -> None:
        super().__init__(successes, trials)
        failures = [n - k for k, n in self.data]
        self._counts = [Counter(map(int, each)) for each in (successes, failures, trials)]

    def dominant_weight(self) -> Number:
        return self.size**2 / min(self.events, self.size - self.events)

    def prior(self, weight: Number, place: Number) -> list[Number]:
        return [exp(weight) / (1 + exp(side * place)) for side in (-1, 1)]

    def log_evidence_kernel(self, weight: Number, place: Number) -> Number:
        (a, b), (successes, failures, trials) = self.prior(weight, place), self._counts
        return _log_rising(a, successes) + _log_rising(b, failures) - _log_rising(a + b, trials)

    def pooled(self) -> tuple[Number, Number]:
        if not any(0 < k < n for k, n in self.data):
            raise UndefinedError(
                "no group has both a success and a failure, so no one beta prior fits best"
            )
        totals = self.events, self.size - self.events
        return log(totals[0] / totals[1]), sum(x_log_y(k, k / self.size) for k in totals)


@subject("poisson_groups")
class PoissonGroups(Groups):
    model = PoissonModel
    limit: ClassVar[Parameters] = {"shape": INF, "scale": ZERO}

    def __init__(self, counts: list[Number], exposures: list[Number] | None = None) -> None:
        super().__init__(counts, [ONE] * len(counts) if exposures is None else exposures)
        self._counts, self._groups = Counter(map(int, counts)), Counter(self.data)

    def dominant_weight(self) -> Number:
        return self.events

    def prior(self, weight: Number, place: Number) -> list[Number]:
        return [exp(weight), exp(place - weight)]

    def log_evidence_kernel(self, weight: Number, place: Number) -> Number:
        shape, scale = self.prior(weight, place)
        work.spend(20 * len(self._groups))
        spread = sum(n * (shape + k) * log1p(scale * t) for (k, t), n in self._groups.items())
        return _log_rising(shape, self._counts) + self.events * (place - weight) - spread

    def pooled(self) -> tuple[Number, Number]:
        if not self.events:
            raise UndefinedError("no group has an event, so no one gamma prior fits best")
        place = log(self.events / self.size)
        return place, self.events * (place - 1)
