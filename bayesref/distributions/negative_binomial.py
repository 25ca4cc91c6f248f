from typing import Annotated, Any, Final, Self

from bayesref.declarations.arguments import (
    AS_COMPLEMENT,
    ExpectedCount,
    LogExpectedCount,
    Logit,
    PositiveProbability,
    Shape,
)
from bayesref.declarations.kinds import Role, real
from bayesref.declarations.operations import parameterisation, slow
from bayesref.distributions.discrete import Unimodal, count_below
from bayesref.distributions.pivots import Pivot
from bayesref.distributions.success import LogOdds, SuccessProbability
from bayesref.numerics.count_sums import mean_log_ways
from bayesref.numerics.exact import INF, ONE, ZERO, Exact, Infinity, magnitude
from bayesref.numerics.incomplete import IncompleteBeta, log_of_tail
from bayesref.numerics.products import Product, gamma_function, power
from bayesref.numerics.working import AnyNumber, Real, ball, extra_bits

_LEAST_SUMMED_P: Final = Exact(1, 2**32)
_BELOW_ONE = real(
    Role.FAILURE_PROBABILITY, "0 or more, and below 1", lambda x: 0 <= x < 1, (ZERO, ONE)
)
FailureProbability = Annotated[Exact, _BELOW_ONE.mistaken(*AS_COMPLEMENT)]


class NegativeBinomial(Unimodal):
    """The mass Γ(r + x)/(Γ(r) x!) pʳ (1 − p)ˣ: the number of failures before the r-th success,
    where p is the probability of success."""

    success: SuccessProbability | LogOdds

    def __init__(self, r: Shape, p: PositiveProbability) -> None:
        self.r, self.success = r, SuccessProbability(p, 1 - p)

    def support(self) -> tuple[int, int | Infinity]:
        return 0, (0 if self.success.is_certain() else INF)

    def density(self, x: AnyNumber) -> Product:
        ways = gamma_function(self.r + x) / (gamma_function(self.r) * gamma_function(x + 1))
        return ways * power(self.success.p, self.r) * power(self.success.q, x)

    def pivot(self, x: AnyNumber) -> Pivot:
        return Pivot(IncompleteBeta(self.r, x + 1), self.success.odds())

    def draw(self, random: Any, size: Any) -> Any:
        return random.negative_binomial(self.r, self.success.p, size)

    def _failures_per_success(self) -> Real:
        ratio: Real = self.success.q / self.success.p
        return ratio

    def mean(self) -> Real:
        return self.r * self._failures_per_success()

    def variance(self) -> Real:
        return self.mean() * (1 + self._failures_per_success())

    def mode(self) -> int:
        return count_below((self.r - 1) * self._failures_per_success()) if self.r > 1 else 0

    def upper_deviation(self, x: int) -> Real:
        return (self.r + x) * self._failures_per_success() * self.density(x).finite_value()

    def _is_too_wide_to_sum(self) -> bool:
        """Whether its counts span too many orders of magnitude to be summed quickly."""
        return bool(self.success.p < _LEAST_SUMMED_P)

    @slow(8)
    def entropy(self) -> Real:
        return self._cross_entropy(self) if self._is_too_wide_to_sum() else super().entropy()

    @slow(8)
    def _kl(self, other: Self) -> Real | Infinity:
        if self._is_too_wide_to_sum() and self.r != other.r:
            return self._cross_entropy(other) - self.entropy()
        return super()._kl(other)

    def _cross_entropy(self, other: Self) -> Real:
        """−E[log of the other's mass]."""
        p, q = other.success.p, other.success.q
        with extra_bits(max(magnitude(self.r + other.r), 0)):
            ways = mean_log_ways(self.r, ball(self._failures_per_success()), other.r)
            return -(ways + other.r * log_of_tail(p, q) + self.mean() * log_of_tail(q, p))


@parameterisation
class NegativeBinomialByLogit(NegativeBinomial):
    """The probability of success, p, is 1/(1 + exp(−logit))."""

    def __init__(self, r: Shape, logit: Logit) -> None:
        self.r, self.success = r, LogOdds(logit)


@parameterisation
class NegativeBinomialByMean(NegativeBinomial):
    """p is r/(r + mean)."""

    def __init__(self, r: Shape, mean: ExpectedCount) -> None:
        self.r, self.success = r, SuccessProbability(r / (r + mean), mean / (r + mean))


@parameterisation
class NegativeBinomialByLogMean(NegativeBinomial):
    """p is r/(r + exp(log_mean))."""

    def __init__(self, r: Shape, log_mean: LogExpectedCount) -> None:
        self.r, self.success = r, LogOdds(-log_mean, r)


@parameterisation
class NegativeBinomialByFailure(NegativeBinomial):
    """p is 1 − p_failure."""

    def __init__(self, r: Shape, p_failure: FailureProbability) -> None:
        self.r, self.success = r, SuccessProbability(1 - p_failure, p_failure)


class Geometric(NegativeBinomial):
    """The mass p (1 − p)ˣ: the number of failures before the first success."""

    def __init__(self, p: PositiveProbability) -> None:
        super().__init__(ONE, p)

    def density(self, x: AnyNumber) -> Product:
        return power(self.success.q, x) * power(self.success.p, 1)

    def _tails(self, x: int) -> tuple[Real, Real]:
        log_upper = (x + 1) * log_of_tail(self.success.q, self.success.p)
        return -log_upper.expm1(), log_upper.exp()


@parameterisation
class GeometricByLogit(Geometric):
    """p is 1/(1 + exp(−logit))."""

    def __init__(self, logit: Logit) -> None:
        self.r, self.success = ONE, LogOdds(logit)
