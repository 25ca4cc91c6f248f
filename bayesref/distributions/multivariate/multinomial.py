"""How n trials fall among outcomes whose probabilities are known, or drawn from a Dirichlet."""

from collections.abc import Iterator
from functools import partial, reduce
from operator import mul
from typing import Any, Self

from bayesref.declarations.arguments import Chances, Count, CountsPoint, Logits, Shapes, SummedCount
from bayesref.declarations.operations import ErrorScale, parameterisation, quantity, slow
from bayesref.distributions.base import Number
from bayesref.distributions.beta_binomial import BetaBinomial
from bayesref.distributions.binomial import Binomial
from bayesref.distributions.gradients import Gradient
from bayesref.distributions.multivariate.base import OfVectors, WithCrossEntropy
from bayesref.distributions.multivariate.dirichlet import (
    Dirichlet,
    multivariate_beta,
    one_trial_covariance,
    one_trial_variances,
)
from bayesref.distributions.multivariate.statistics import Statistic, shares
from bayesref.distributions.pivots import exp_of
from bayesref.distributions.success import SuccessProbability
from bayesref.errors import InvalidError
from bayesref.numerics.exact import INF, ZERO, Exact
from bayesref.numerics.matrices import Matrix, Vector, scaled
from bayesref.numerics.products import Product, finite_log, gamma_function, power
from bayesref.numerics.working import Real, ball, session, sign


def _power_kernel(p: Real, x: Exact) -> Product:
    return power(p, x) / gamma_function(x + 1)


def _rising_kernel(alpha: Exact, x: Exact) -> Product:
    return gamma_function(alpha + x) / gamma_function(x + 1)


class OfCounts(OfVectors):
    """Its support is the lists of counts that add up to n."""

    discrete = True
    n: int

    def contains(self, x: Any) -> bool:
        are_counts = all(type(count) is int and count >= 0 for count in x)
        return super().contains(x) and are_counts and sum(x) == self.n

    def _orderings(self, x: Vector) -> Product:
        """n!/∏ xᵢ!."""
        return Product(gammas=((self.n + 1, 1), *((count + 1, -1) for count in x)))

    def pdf(self, x: CountsPoint) -> Number:  # type: ignore[override]
        return self.density_anywhere(x).value()

    def logpdf(self, x: CountsPoint) -> Number:  # type: ignore[override]
        return self.density_anywhere(x).log()

    def logpdf_grad(self, x: CountsPoint) -> Gradient:  # type: ignore[override]
        return self._gradient(x)


class Multinomial(OfCounts):
    """The mass n! ∏ pᵢ^xᵢ/xᵢ!, on lists of counts x that add up to n."""

    def __init__(self, n: Count, p: Chances) -> None:
        self.n, self._given, self.dimension = n, p, len(p)

    def weights(self) -> Vector:
        """The probabilities, up to a common factor."""
        return self._given

    def probabilities(self) -> list[Any]:
        total = sum(weights := self.weights())
        return [weight / total for weight in weights]

    def density(self, x: Any) -> Product:
        return reduce(mul, map(power, self.probabilities(), x), self._orderings(x))

    def typical_point(self, random: Any) -> Any:
        return random.multinomial(self.n, [float(each) for each in self.probabilities()])

    def statistics(self, dimension: int) -> Iterator[Statistic]:
        with session(128):
            weights = [Exact(*float(ball(p)).as_integer_ratio()) for p in self.probabilities()]
        total = sum(weights, ZERO)
        return shares(
            dimension,
            lambda parts: Binomial(self.n, sum((weights[i] for i in parts), ZERO) / total),
        )

    def mean(self) -> list[Real]:
        return [self.n * p for p in self.probabilities()]

    def variance(self) -> list[Real]:
        return [self.n * each for each in one_trial_variances(self.weights())]

    def covariance(self) -> Matrix:
        return scaled(one_trial_covariance(self.weights()), self.n)

    @quantity(error=ErrorScale.LOGARITHMIC)
    @slow(30)
    def entropy(self) -> Real:
        """−E[log f(X)], in nats."""
        if not self.n or any(p == 1 for p in self.probabilities()):
            return ZERO
        total: Real = ball(self.n + 1).lgamma()
        variances = one_trial_variances(self.weights())
        for p, variance in zip(self.probabilities(), variances, strict=True):
            if sign(p):
                count = Binomial(self.n, p)
                count.success = SuccessProbability(p, variance / p)
                total += count.mean_log(partial(_power_kernel, p))
        return -total

    def _has_probabilities_of(self, other: Self) -> bool:
        return self.probabilities() == other.probabilities()

    @quantity(error=ErrorScale.LOGARITHMIC, of_two=True)
    def kl(self, other: Self) -> Number:
        """The Kullback–Leibler divergence E[log f(X) − log f₂(X)] from a second member, in nats."""
        if self.dimension != other.dimension:
            raise InvalidError("the two distributions must have the same dimension")
        if self.n == other.n and (not self.n or self._has_probabilities_of(other)):
            return ZERO
        pairs = [
            (p, q)
            for p, q in zip(self.probabilities(), other.probabilities(), strict=True)
            if p != 0
        ]
        if self.n != other.n or any(q == 0 for _, q in pairs):
            return INF
        return self.n * sum((p * ball(p / q).log() for p, q in pairs), ball(0))


@parameterisation
class MultinomialByLogits(Multinomial):
    """pᵢ is in proportion to exp(logitsᵢ)."""

    def __init__(self, n: Count, logits: Logits) -> None:
        if not logits:
            raise InvalidError("logits must not be empty")
        super().__init__(n, [logit - logits[0] for logit in logits])

    def weights(self) -> Vector:
        return [exp_of(logit) for logit in self._given]

    def _has_probabilities_of(self, other: Self) -> bool:
        return self._given == other._given


class DirichletMultinomial(OfCounts, WithCrossEntropy):
    """The mass n! Γ(Σ alphaᵢ)/Γ(n + Σ alphaᵢ) ∏ Γ(xᵢ + alphaᵢ)/(Γ(alphaᵢ) xᵢ!), on lists of counts
    x that add up to n: a multinomial whose probabilities are drawn from dirichlet(alpha)."""

    slowness = 8

    def __init__(self, n: SummedCount, alpha: Shapes) -> None:
        self.n, self.prior, self.dimension = n, Dirichlet(alpha), len(alpha)

    def density(self, x: Any) -> Product:
        updated = [each + count for each, count in zip(self.prior.alpha, x, strict=True)]
        return self._orderings(x) * multivariate_beta(updated) / multivariate_beta(self.prior.alpha)

    def typical_point(self, random: Any) -> Any:
        return random.multinomial(self.n, self.prior.typical_point(random))

    def statistics(self, dimension: int) -> Iterator[Statistic]:
        return shares(dimension, lambda parts: BetaBinomial(self.n, *self.prior.shapes_of(parts)))

    def mean(self) -> list[Real]:
        return [self.n * p for p in self.prior.mean()]

    def variance(self) -> list[Real]:
        return [self.n * (self.n + self.prior.total) * each for each in self.prior.variance()]

    def covariance(self) -> Matrix:
        return scaled(self.prior.covariance(), Exact(self.n) * (self.n + self.prior.total))

    def _cross_entropy(self, other: Self) -> Real:
        """The log mass is a sum over the counts, each of which has a beta-binomial distribution."""
        if not self.n:
            return ZERO
        shared = gamma_function(self.n + 1) / gamma_function(other.prior.total + self.n)
        total = finite_log(shared / multivariate_beta(other.prior.alpha))
        for own, theirs in zip(self.prior.alpha, other.prior.alpha, strict=True):
            count = BetaBinomial(self.n, own, self.prior.total - own)
            total += count.mean_log(partial(_rising_kernel, theirs))
        return -total

    def kl(self, other: Self) -> Number:
        return INF if self.n != other.n and self.dimension == other.dimension else super().kl(other)
