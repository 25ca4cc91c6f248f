"""Groups that share a prior: one of several, or the one that a search finds likeliest."""

from math import inf

from tests.independent.criticism import weighed
from tests.independent.families import x_log_y
from tests.independent.models import BinomialModel, PoissonModel
from tests.independent.numbers import Unchecked, allowance, dot, exp, lngamma, log, real, require
from tests.independent.special import log_beta

_MOST_STEPS = 60


class _Groups:
    """A prior is a pair: the log of its weight, and its place, the log or log odds of its mean."""

    def __init__(self, events, sizes):
        self.data = list(zip(events, sizes, strict=True))
        self.events, self.size = sum(events), sum(sizes)

    def under(self, prior):
        return [self.model(*prior, *group) for group in self.data]

    def _derivatives(self, weight, place, step):
        """In the place: the height's slope and curvature, and the height."""
        left, middle, right = (self.height(weight, place + k * step) for k in (-1, 0, 1))
        return (right - left) / (2 * step), (left + right - 2 * middle) / step**2, middle

    def _ridge(self):
        """The best place and its height, at each of a falling series of weights."""
        place = self.pooled_place()
        for weight in range(int(2 * log(self.reach)) + 10, -9, -1):
            for _ in range(_MOST_STEPS):
                slope, bend, height = self._derivatives(real(weight), place, real(1e-20))
                move = min(max(slope / abs(bend), -1), 1)
                place += move
                if abs(move * slope) < 1e-3 * exp(-max(weight - log(self.reach), 0)):
                    break
            yield height + move * slope / 2, real(weight), place

    def _summit(self, weight, place):
        """Newton's method in both."""
        step = allowance(real(1))
        for _ in range(_MOST_STEPS):
            before, here, after = (
                self._derivatives(weight + k * step, place, step) for k in (-1, 0, 1)
            )
            (slope, bend, _), twist = here, (after[0] - before[0]) / (2 * step)
            rise = (after[2] - before[2]) / (2 * step) - twist * slope / bend
            sag = (before[2] + after[2] - 2 * here[2]) / step**2 - twist**2 / bend
            move = min(max(rise / abs(sag), -0.5), 0.5)
            weight, place = weight + move, place - (slope + twist * move) / bend
            if abs(move) + abs(slope / bend) < step and max(sag, bend) < 0:
                return self.height(weight, place), self.prior(weight, place)
        raise Unchecked("the search for the empirical prior does not settle")

    def likeliest(self):
        """The best prior near a scan of the weights; None if one common θ beats them all."""
        require(self.has_a_best_prior())
        ridge = list(self._ridge())
        threes = zip(ridge, ridge[1:], ridge[2:], strict=False)
        summits = [self._summit(*b[1:]) for a, b, c in threes if a[0] < b[0] >= c[0]]
        return max([(self.pooled_height(), None), *summits], key=lambda pair: pair[0])[1]


class _Proportions(_Groups):
    model, limit = BinomialModel, {"a": inf, "b": inf}

    def has_a_best_prior(self):
        self.reach = self.size
        return any(0 < k < n for k, n in self.data)

    def prior(self, weight, place):
        return [exp(weight) / (1 + exp(side * place)) for side in (-1, 1)]

    def height(self, weight, place):
        a, b = self.prior(weight, place)
        return sum(log_beta(a + k, b + n - k) for k, n in self.data) - len(self.data) * log_beta(
            a, b
        )

    def pooled_place(self):
        return log(self.events / (self.size - self.events))

    def pooled_height(self):
        return sum(x_log_y(k, k / self.size) for k in (self.events, self.size - self.events))


class _Counts(_Groups):
    model, limit = PoissonModel, {"shape": inf, "scale": 0}

    def has_a_best_prior(self):
        self.reach = self.events
        return self.events > 0

    def prior(self, weight, place):
        return [exp(weight), exp(place - weight)]

    def height(self, weight, place):
        shape, scale = self.prior(weight, place)
        each = (lngamma(shape + k) - (shape + k) * log(1 / scale + t) for k, t in self.data)
        return sum(each) - len(self.data) * (lngamma(shape) + shape * log(scale))

    def pooled_place(self):
        return log(self.events / self.size)

    def pooled_height(self):
        return self.events * (self.pooled_place() - 1)


def _empirical(groups, operation):
    if prior := groups.likeliest():
        models = groups.under(prior)
        means = [model.posterior_mean() for model in models]
        found = {"mean": models[0].before().mean(), **dict(zip(groups.limit, prior, strict=True))}
    else:
        found = {"mean": groups.events / groups.size, **groups.limit}
        means = [found["mean"]] * len(groups.data)
    return found if operation == "empirical_prior" else means


def _answer(groups, operation, priors=(), weights=None):
    if operation.startswith("empirical"):
        return _empirical(groups, operation)
    table, weights = [*map(groups.under, priors)], weights or [1] * len(priors)
    logs = [sum(model.log_evidence() for model in row) for row in table]
    if operation == "log_evidence":
        return log(dot(weights, map(exp, logs)) / sum(weights))
    if operation == "hyperposterior":
        return weighed(logs, weights)
    means = [[model.posterior_mean() for model in row] for row in table]
    return [dot(weighed(logs, weights), column) for column in zip(*means, strict=True)]


GROUPS = {
    "binomial_groups": lambda operation, _, successes, trials, **rest: _answer(
        _Proportions(successes, trials), operation, **rest
    ),
    "poisson_groups": lambda operation, _, counts, exposures, **rest: _answer(
        _Counts(counts, exposures), operation, **rest
    ),
}
