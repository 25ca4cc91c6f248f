"""The default t-test, and experiments with any number of arms."""

from collections.abc import Sequence
from fractions import Fraction
from math import prod
from typing import Final

from bayesref.errors import UndefinedError
from bayesref.reference.families.beta import Beta
from bayesref.reference.families.gamma import Gamma
from bayesref.reference.families.normal import Normal
from bayesref.reference.methods.functions import (
    HALF,
    ONE,
    ZERO,
    exp,
    is_finite,
    log,
    log1p,
    log_gamma,
    real,
    sqrt,
)
from bayesref.reference.methods.incomplete import beta_tails
from bayesref.reference.methods.precision import INF, Number, extra_bits, mp, work
from bayesref.reference.methods.quadrature import integrals, line_integrals
from bayesref.reference.methods.roots import Interval
from bayesref.reference.subjects import subject

_LONGEST_SERIES: Final = 600


@subject("t_test")
class TTest:
    """An effect δ with a Cauchy prior, over δ = 0. Given δ, t is noncentral by δ√n."""

    def __init__(
        self, t: Number, n1: Number, n2: Number, prior_scale: Number, lower: Number, upper: Number
    ) -> None:
        self.df, self.n = (n1 + n2 - 2, n1 * n2 / (n1 + n2)) if n2 else (n1 - 1, n1)
        self.t, self.scale, self.lower, self.upper = t, prior_scale, lower, upper

    def _over_variance(self, side: int) -> Number:
        """The Cauchy is normal(0, variance g·scale²), averaged over g ~ inverse_gamma(½, ½).

        Given g, the factor is a ratio of central t densities. To keep only the effects on one
        `side` of 0 multiplies it by twice their posterior chance, which is a tail of Student's t.
        """
        t, df, unit = self.t, self.df, self.n * self.scale**2
        share = t * t / (df + t * t)

        def integrand(log_g: Number) -> tuple[Number, list[Number]]:
            variance = unit * exp(log_g)
            explained = share * variance / (1 + variance)
            rest = (1 - share) + share / (1 + variance)
            log_rest = log1p(-explained) if explained < HALF else log(rest)
            height = -(log_g + exp(-log_g) + log1p(variance) + (df + 1) * log_rest) / 2
            if side and t:
                inner, outer = beta_tails(HALF, (df + 1) / 2, explained, rest)
                height += log(1 + inner if side * t > 0 else outer)
            return height, [1]

        # The prior's own peak and the data's may be far apart, so each has an interval to itself.
        valley = -log(unit * (1 + share * df))
        if valley < 12:
            start = log(1 + t * t / unit) if side * t >= 0 else ZERO
            return line_integrals(integrand, start)[0] / sqrt(2 * mp.pi)

        def in_g(g: Number) -> tuple[Number, list[Number]]:
            return integrand(log(g))[0] - log(g), [1]

        edges = [ZERO, exp(valley), INF]
        return integrals(in_g, edges, [ONE, (1 + t * t) / unit])[0] / sqrt(2 * mp.pi)

    def _log_likelihood_ratio(self, shift: Number) -> Number:
        """The noncentral t density over the central: by Kummer's functions, or its definition."""
        t, df = self.t, self.df
        u = t * shift / sqrt(df + t * t)
        if (size := abs(u) * (sqrt(df + 1) + abs(u) / 2)) < _LONGEST_SERIES:
            work.spend(20 + int(size))
            with extra_bits(0, guard=3 * int(size) if u < 0 else 0):
                even = mp.hyp1f1(_pair(df + 1), (1, 2), u * u / 2)
                odd = mp.hyp1f1(_pair(df + 2), (3, 2), u * u / 2)
                ratio = exp(log_gamma(df / 2 + 1) - log_gamma((df + 1) / 2))
                return log(even + sqrt(2) * u * ratio * odd) - shift * shift / 2

        def given_sd(log_s: Number) -> tuple[Number, list[Number]]:
            """t·s is normal about the shift, where df·s² is chi-squared."""
            s = exp(log_s)
            return (df + 1) * log_s - (df * s * s + (t * s - shift) ** 2) / 2, [1]

        pull, weight = t * shift, df + t * t
        root = sqrt(pull * pull + 4 * weight * (df + 1))
        mode = (pull + root) / (2 * weight) if pull > 0 else 2 * (df + 1) / (root - pull)
        (total,) = line_integrals(given_sd, log(mode), 1 / sqrt(df + 1 + weight * mode * mode))
        return log(2 * total) - log_gamma((df + 1) / 2) + (df + 1) / 2 * log(weight / 2)

    def _over_effect(self) -> Number:
        t, root_n = self.t, sqrt(self.n)

        def prior(effect: Number) -> tuple[Number, list[Number]]:
            return -log1p((effect / self.scale) ** 2), [1]

        def joint(effect: Number) -> tuple[Number, list[Number]]:
            return prior(effect)[0] + self._log_likelihood_ratio(effect * root_n), [1]

        valley = (1 if t > 0 else -1) / (root_n * (1 + min(abs(t), sqrt(self.df))))
        inner = [ZERO, valley] if self.scale < abs(valley) / 1000 else [ZERO]
        edges = [self.lower, *sorted(x for x in inner if self.lower < x < self.upper), self.upper]
        bends = [-self.scale, self.scale]
        return integrals(joint, edges, [t / root_n, *bends])[0] / integrals(prior, edges, bends)[0]

    def bayes_factor(self) -> Number:
        sides = {(-INF, INF): 0, (ZERO, INF): 1, (-INF, ZERO): -1}
        side = sides.get((self.lower, self.upper))
        return self._over_effect() if side is None else self._over_variance(side)

    def log_bayes_factor(self) -> Number:
        return log(self.bayes_factor())


def _pair(twice: Fraction) -> tuple[int, int]:
    """Half of a whole number, as mpmath takes an exact parameter."""
    return int(twice), 2


def _mean_lead(x: Number, arm: Beta | Gamma | Normal) -> Number:
    """E max(x − θ, 0), with as many more bits as its two terms cancel."""
    terms, more = abs(real(x if is_finite(arm.first) else x - arm.mean())) * arm.cdf(x), 16
    while True:
        with extra_bits(more):
            if (lead := arm.excesses(x)[0]) > mp.ldexp(terms, -more):
                return lead
        more *= 3


class Arms:
    """Independent variables, one for each arm."""

    def __init__(self, arms: Sequence[Beta | Gamma | Normal]) -> None:
        self.arms = arms

    def _line(self, arm: Beta | Gamma | Normal) -> tuple[Interval, Number, Number]:
        """The support as a line, with about where the arm's mass is on it, and how wide."""
        mean, sd = arm.mean(), arm.sd()
        line = Interval(arm.first, arm.last, mean, sd)
        if not is_finite(arm.first):
            return line, ZERO, ONE
        return line, line.place(mean), min(sd / line.at(line.place(mean))[1], ONE)

    def _where_largest(self, places: list[int], shortfall_of: int | None = None) -> list[Number]:
        """The chance that each of some arms is the largest; or its mean lead then over another."""
        line, start, width = self._line(self.arms[places[0]])

        def integrand(u: Number) -> tuple[Number, list[Number]]:
            x, step = line.at(u)
            below = [
                ONE if [k] == places else _mean_lead(x, arm) if k == shortfall_of else arm.cdf(x)
                for k, arm in enumerate(self.arms)
            ]
            terms = [self.arms[k].pdf(x) / below[k] for k in places]
            total = mp.fsum(terms)
            return log(prod(below, start=total * step)), [term / total for term in terms]

        return line_integrals(integrand, start, width)

    def _groups(self, places: list[int]) -> list[list[int]]:
        """The arms that overlap the highest share their nodes, and so their tails; others don't."""
        top = max(self.arms, key=lambda arm: arm.mean())
        line, start, width = self._line(top)

        def is_alike(arm: Beta | Gamma | Normal) -> bool:
            is_near = abs(line.place(arm.mean()) - start) < 8 * width
            return bool(is_near and top.sd() / 64 < arm.sd() < 8 * top.sd())

        alike = [k for k in places if is_alike(self.arms[k])]
        return [group for group in (alike, *([k] for k in places if k not in alike)) if group]

    def prob_best(self) -> list[Number]:
        if len(self.arms) == 1:
            return [ONE]
        found: dict[int, Number] = {}
        for group in self._groups([*range(len(self.arms))]):
            found.update(zip(group, self._where_largest(group), strict=True))
        return [found[k] for k in sorted(found)]

    def expected_loss(self) -> list[Number]:
        """E(largest) is any arm's mean plus its loss."""
        means = [arm.mean() for arm in self.arms]
        best = means.index(max(means))
        groups = self._groups([k for k in range(len(means)) if k != best])
        least = sum((lead for group in groups for lead in self._where_largest(group, best)), ZERO)
        return [least + (means[best] - mean) for mean in means]

    def relative_expected_loss(self) -> list[Number]:
        if not all(means := [arm.mean() for arm in self.arms]):
            raise UndefinedError("an arm's mean is 0, so its loss cannot be a share of that")
        return [loss / abs(mean) for loss, mean in zip(self.expected_loss(), means, strict=True)]


@subject("beta_arms")
def betas(a: list[Number], b: list[Number]) -> Arms:
    return Arms([*map(Beta, a, b)])


@subject("gamma_arms")
def gammas(shape: list[Number], scale: list[Number]) -> Arms:
    return Arms([*map(Gamma, shape, scale)])


@subject("normal_arms")
def normals(mean: list[Number], sd: list[Number]) -> Arms:
    return Arms([*map(Normal, mean, sd)])
