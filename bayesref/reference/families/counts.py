"""The binomial and Poisson distributions, and their mixtures over conjugate priors."""

from fractions import Fraction
from typing import Final

from bayesref.reference.discrete import Discrete, Run
from bayesref.reference.distribution import Summand
from bayesref.reference.methods.functions import (
    HALF,
    ZERO,
    log,
    log_beta,
    log_gamma,
    x_log_y,
)
from bayesref.reference.methods.incomplete import (
    Tails,
    beta_tails,
    fixed_point,
    gamma_tails,
    series,
    with_complement,
)
from bayesref.reference.methods.precision import INF, Number, work
from bayesref.reference.methods.roots import least_integer
from bayesref.reference.subjects import subject

_MOST_TERMS: Final = 100_000


def _log_orders(n: Number, k: Number) -> Number:
    """log(k!(n − k)!)."""
    return log_gamma(k + 1) + log_gamma(n - k + 1)


@subject("binomial")
class Binomial(Discrete):
    """C(n, k)·pᵏ(1 − p)ⁿ⁻ᵏ (Gill, the beta-binomial example)."""

    unimodal = True

    def __init__(self, n: Number, p: Number) -> None:
        self.n, self.p = n, p
        self.first, self.last = n if 1 - p == 0 else ZERO, ZERO if p == 0 else n

    def log_kernel(self, x: Number) -> Number:
        return x_log_y(x, self.p) + x_log_y(self.n - x, 1 - self.p) - _log_orders(self.n, x)

    def log_constant(self) -> Number:
        return log_gamma(self.n + 1)

    def step(self, k: Number) -> Number:
        return (self.n - k) * self.p / ((k + 1) * (1 - self.p))

    def inner_tails(self, x: Number) -> Tails:
        return beta_tails(self.n - x, x + 1, 1 - self.p, self.p)

    def mean(self) -> Number:
        return self.n * self.p

    typical = mean

    def variance(self) -> Number:
        return self.n * self.p * (1 - self.p)

    def size_biased(self) -> "Binomial":
        return Binomial(self.n - 1, self.p)


@subject("poisson")
class Poisson(Discrete):
    """λᵏe^(−λ)/k!, where λ is the rate (Whelan 2.24)."""

    unimodal = True

    def __init__(self, rate: Number) -> None:
        self.rate, self.last = rate, ZERO if rate == 0 else INF

    def log_kernel(self, x: Number) -> Number:
        return x_log_y(x, self.rate) - log_gamma(x + 1)

    def log_constant(self) -> Number:
        return -self.rate

    def step(self, k: Number) -> Number:
        return self.rate / (k + 1)

    def inner_tails(self, x: Number) -> Tails:
        return gamma_tails(x + 1, self.rate)[::-1]

    def mean(self) -> Number:
        return self.rate

    typical = variance = mean

    def size_biased(self) -> "Poisson":
        return self


@subject("negative_binomial")
class NegativeBinomial(Discrete):
    """Γ(r + k)/(Γ(r)·k!)·pʳ(1 − p)ᵏ: a Poisson count whose rate is gamma."""

    unimodal = True

    def __init__(self, r: Number, p: Number) -> None:
        self.r, self.p, self.last = r, p, ZERO if 1 - p == 0 else INF

    def log_kernel(self, x: Number) -> Number:
        return log_gamma(self.r + x) - log_gamma(x + 1) + x_log_y(x, 1 - self.p)

    def log_constant(self) -> Number:
        return self.r * log(self.p) - log_gamma(self.r)

    def step(self, k: Number) -> Number:
        return (self.r + k) * (1 - self.p) / (k + 1)

    def inner_tails(self, x: Number) -> Tails:
        return beta_tails(self.r, x + 1, self.p, 1 - self.p)

    def mean(self) -> Number:
        return self.r * (1 - self.p) / self.p

    typical = mean

    def variance(self) -> Number:
        return self.mean() / self.p

    def size_biased(self) -> "NegativeBinomial":
        return NegativeBinomial(self.r + 1, self.p)


@subject("beta_binomial")
class BetaBinomial(Discrete):
    """C(n, k)·B(a + k, b + n − k)/B(a, b) (Gill, the marginal distribution for y)."""

    unimodal = True

    def __init__(self, n: Number, a: Number, b: Number) -> None:
        self.a, self.b = a, b
        self.last = self.n = n

    def log_kernel(self, x: Number) -> Number:
        return log_gamma(self.a + x) + log_gamma(self.b + (self.n - x)) - _log_orders(self.n, x)

    def log_constant(self) -> Number:
        a, b, n = self.a, self.b, self.n
        return log_gamma(n + 1) - log_gamma(a + b + n) - log_beta(a, b)

    def step(self, k: Number) -> Number:
        return (self.a + k) * (self.n - k) / ((k + 1) * (self.b + (self.n - k - 1)))

    def _trough(self) -> int | None:
        """The point of least mass, where the masses fall and then rise."""
        if not (self.n > 1 and self.step(ZERO) < 1 < self.step(self.n - 1)):
            return None
        return least_integer(lambda k: self.step(Fraction(k)) - 1, 0, 0, self.n - 1)

    def mode(self) -> int:
        if self._trough() is None:
            return super().mode()
        return int(self.n) if self.a > self.b else 0

    def falling_runs(self) -> tuple[Run, Run]:
        if (trough := self._trough()) is None:
            return super().falling_runs()
        return Run(0, 1, trough + 1), Run(int(self.n), -1, self.n - trough)

    def expectation(self, f: Summand, low: Number = -INF, high: Number = INF) -> Number:
        if (trough := self._trough()) is None:
            return super().expectation(f, low, high)
        start, stop = 0 if low < 0 else int(low) + 1, int(min(high, self.n))
        return self._long_sum(f, start, stop, trough)

    def _upper_sum(self, k: int) -> Number:
        """P(X ≥ k), term by term."""
        (bits, a, b), n = fixed_point([self.a, self.b]), int(self.n)
        ratios = (
            ((a + (j << bits)) * (n - j), (b + (n - j - 1 << bits)) * (j + 1)) for j in range(k, n)
        )
        return self.pdf(Fraction(k)) * series(ratios, bits)

    def inner_tails(self, x: Number) -> Tails:
        if self.a == self.b and 2 * x + 1 == self.n:
            return HALF, HALF
        if x < self.mean() - 1 or (x < self.mean() and 2 * x + 1 < self.n):
            return BetaBinomial(self.n, self.b, self.a)._tails_from_above(self.n - x - 1)[::-1]
        return self._tails_from_above(x)

    def _tails_from_above(self, x: Number) -> Tails:
        far = x + _MOST_TERMS
        if far < self.n and self.logpdf(far) > self.logpdf(x + 1) - work.goal:
            return with_complement(lambda: self.expectation(lambda *_: 1, low=x))[::-1]
        return with_complement(lambda: self._upper_sum(int(x) + 1))[::-1]

    def mean(self) -> Number:
        return self.n * self.a / (self.a + self.b)

    typical = mean

    def variance(self) -> Number:
        """E[X²] is the mean times that of the size-biased distribution."""
        return self.mean() * (1 + self.size_biased().mean() - self.mean())

    def size_biased(self) -> "BetaBinomial":
        return BetaBinomial(self.n - 1, self.a + 1, self.b)
