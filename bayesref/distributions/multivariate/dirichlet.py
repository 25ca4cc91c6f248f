from collections.abc import Iterator
from functools import reduce
from itertools import accumulate
from operator import mul
from typing import Any, Self

from bayesref.declarations.arguments import Shapes
from bayesref.declarations.constraints import Constraint
from bayesref.declarations.operations import Returns, quantity
from bayesref.distributions.beta import Beta
from bayesref.distributions.multivariate.base import OfVectors, WithCrossEntropy
from bayesref.distributions.multivariate.statistics import Statistic, shares
from bayesref.errors import InvalidError, UndefinedError
from bayesref.numerics.exact import ZERO, Exact
from bayesref.numerics.matrices import Matrix, Vector, dot, scaled
from bayesref.numerics.products import Product, finite_log, power
from bayesref.numerics.working import Real, ball


def multivariate_beta(alpha: Vector) -> Product:
    """∏ Γ(αᵢ) / Γ(Σ αᵢ)."""
    return Product(gammas=(*((each, 1) for each in alpha), (sum(alpha), -1)))


def one_trial_variances(weights: Vector) -> list[Real]:
    """Each p(1 − p), where p is in proportion to the weights."""
    # Summing the other weights keeps the digits that 1 − p would lose.
    *before, total = accumulate(weights, initial=ZERO)
    after = [*accumulate(weights[:0:-1], initial=ZERO)][::-1]
    return [w * (b + a) / (total * total) for w, b, a in zip(weights, before, after, strict=True)]


def one_trial_covariance(weights: Vector) -> Matrix:
    """diag(p) − ppᵀ, for the same p."""
    square, variances = sum(weights) ** 2, one_trial_variances(weights)
    return [
        [variances[i] if i == j else -own * other / square for j, other in enumerate(weights)]
        for i, own in enumerate(weights)
    ]


class Dirichlet(OfVectors, WithCrossEntropy):
    """The density Γ(Σ alphaᵢ) ∏ xᵢ^(alphaᵢ−1)/Γ(alphaᵢ), on lists x ≥ 0 that add up to 1."""

    constraint = Constraint.SIMPLEX

    def __init__(self, alpha: Shapes) -> None:
        if len(alpha) < 2:
            raise InvalidError("alpha must have at least two entries")
        self.alpha, self.total, self.dimension = alpha, sum(alpha), len(alpha)

    def density(self, x: Any) -> Product:
        kernel = reduce(mul, map(power, x, (each - 1 for each in self.alpha)))
        return kernel / multivariate_beta(self.alpha)

    def typical_point(self, random: Any) -> Any:
        return random.dirichlet([float(each) for each in self.alpha])

    def shapes_of(self, parts: list[int]) -> tuple[Exact, Exact]:
        """Those of the beta distribution of some entries' sum."""
        own = sum((self.alpha[i] for i in parts), ZERO)
        return own, self.total - own

    def statistics(self, dimension: int) -> Iterator[Statistic]:
        return shares(dimension, lambda parts: Beta(*self.shapes_of(parts)))

    def mean(self) -> list[Real]:
        return [each / self.total for each in self.alpha]

    def variance(self) -> list[Real]:
        return [each / (self.total + 1) for each in one_trial_variances(self.alpha)]

    def covariance(self) -> Matrix:
        return scaled(one_trial_covariance(self.alpha), 1 / (self.total + 1))

    @quantity(Returns.LIST)
    def mode(self) -> list[Exact]:
        """The point at which the density is highest, where there is just one."""
        if min(self.alpha) < 1 or self.total == self.dimension:
            raise UndefinedError(
                "there is one mode only if every alpha is 1 or more, and not all 1"
            )
        return [(each - 1) / (self.total - self.dimension) for each in self.alpha]

    def _cross_entropy(self, other: Self) -> Real:
        of_total = ball(self.total).digamma()
        mean_logs = [ball(each).digamma() - of_total for each in self.alpha]
        kernel: Real = dot(mean_logs, [each - 1 for each in other.alpha])
        return finite_log(multivariate_beta(other.alpha)) - kernel
