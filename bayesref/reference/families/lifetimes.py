"""The Weibull, χ² and inverse Gaussian distributions."""

from bayesref.reference.continuous import Continuous
from bayesref.reference.distribution import Distribution
from bayesref.reference.families.gamma import Gamma
from bayesref.reference.families.normal import Normal
from bayesref.reference.methods.functions import (
    ONE,
    ZERO,
    constant,
    exp,
    expm1,
    log,
    log1p,
    log_gamma,
    log_two_pi,
    sqrt,
    x_log_y,
)
from bayesref.reference.methods.incomplete import Tails, gamma_tails
from bayesref.reference.methods.precision import Number, minus, mp
from bayesref.reference.subjects import subject


@subject("weibull")
class Weibull(Continuous):
    """(k/s)(x/s)ᵏ⁻¹exp(−(x/s)ᵏ) on x ≥ 0. The hazard (x/s)ᵏ is a unit exponential."""

    def __init__(self, shape: Number, scale: Number) -> None:
        self.shape, self.scale = shape, scale

    def _hazard(self, x: Number) -> Number:
        return exp(self.shape * log(x / self.scale))

    def log_kernel(self, x: Number) -> Number:
        return x_log_y(self.shape - 1, x / self.scale) - self._hazard(x)

    def log_constant(self) -> Number:
        return log(self.shape / self.scale)

    def inner_tails(self, x: Number) -> Tails:
        return -expm1(-self._hazard(x)), exp(-self._hazard(x))

    def _at_hazard(self, hazard: Number) -> Number:
        return self.scale * exp(log(hazard) / self.shape)

    def inner_quantile(self, lower: Number, upper: Number) -> Number:
        return self._at_hazard(-log1p(-lower) if lower < upper else -log(upper))

    def typical(self) -> Number:
        return self.scale

    def _moment(self, order: Number) -> Number:
        """E (X/s)^order."""
        return exp(log_gamma(1 + order / self.shape))

    def mean(self) -> Number:
        return self.scale * self._moment(ONE)

    def variance(self) -> Number:
        return self.scale**2 * minus(self._moment(2 * ONE), self._moment(ONE) ** 2)

    def excesses(self, x: Number) -> tuple[Number, Number]:
        (below, above), shares = self.tails(x), gamma_tails(1 + 1 / self.shape, self._hazard(x))
        return minus(x * below, self.mean() * shares[0]), minus(self.mean() * shares[1], x * above)

    def _mean_log_density(self, other: "Weibull") -> Number:
        offset = log(self.scale / other.scale)
        mean_hazard = exp(other.shape * offset) * self._moment(other.shape)
        mean_log = offset - mp.euler / self.shape
        return other.log_constant() + (other.shape - 1) * mean_log - mean_hazard

    def entropy(self) -> Number:
        return -self._mean_log_density(self)

    def kl(self, other: Distribution | None) -> Number:
        if not isinstance(other, Weibull):
            return ZERO
        return minus(self._mean_log_density(self), self._mean_log_density(other))

    def turning_points(self) -> list[Number]:
        return [self._at_hazard(1 - 1 / self.shape)] if self.shape > 1 else []


@subject("chi_squared")
class ChiSquared(Gamma):
    """The gamma of shape df/2 and scale 2."""

    def __init__(self, df: Number) -> None:
        super().__init__(df / 2, constant(2, like=df))


@subject("inverse_gaussian")
class InverseGaussian(Continuous):
    """√(λ/2πx³)·exp(−λ(x − μ)²/2μ²x) on x > 0, with mean μ and shape λ."""

    def __init__(self, mean: Number, shape: Number) -> None:
        self.mu, self.shape = mean, shape

    def log_kernel(self, x: Number) -> Number:
        gap = (x - self.mu) / self.mu
        return -(3 * log(x) + self.shape * gap * gap / x) / 2

    def log_constant(self) -> Number:
        return -log_two_pi(1 / self.shape) / 2

    def inner_tails(self, x: Number) -> Tails:
        """A Brownian path with drift has passed a level by time x if it is beyond it now, or if
        it has been reflected back."""
        position = Normal(ZERO, self.mu * sqrt(x / self.shape))
        beyond, short = position.tails(x - self.mu)
        returned = exp(2 * self.shape / self.mu) * position.sf(x + self.mu)
        return beyond + returned, minus(short, returned)

    def mean(self) -> Number:
        return self.mu

    def variance(self) -> Number:
        return self.mu**3 / self.shape

    def typical(self) -> Number:
        return min(self.mu, self.shape)

    def diverges(self, order: int) -> tuple[bool, bool]:
        return False, False

    def turning_points(self) -> list[Number]:
        """The positive root of λx² + 3μ²x − λμ² = 0."""
        linear, product = 3 * self.mu**2, 2 * self.shape * self.mu
        return [product * self.mu / (linear + sqrt(linear**2 + product**2))]
