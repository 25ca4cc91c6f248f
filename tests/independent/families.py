"""The distributions, from their definitions and the usual identities."""

from functools import cached_property
from itertools import accumulate
from math import inf

from tests.independent.numbers import (
    Unchecked,
    digamma,
    erf,
    erfc,
    exp,
    floor,
    lngamma,
    log,
    log1p,
    real,
    require,
    sqrt,
    two_pi,
)
from tests.independent.special import beta_tails, gamma_tails, log_beta

MOST_TERMS = 50_000


def x_log_y(x, y):
    return x * log(y) if x else real(0)


def log_choose(n, k):
    return -log(n + 1) - log_beta(k + 1, n - k + 1)


class Family:
    """`peaks` are the candidates for a density's mode. `mean_below(x)` is E[X; X ≤ x]."""

    discrete = False
    first, last = 0, inf

    def logpdf(self, x):
        outside = not self.first <= x <= self.last or abs(x) == inf
        return real(-inf) if outside or (self.discrete and x != floor(x)) else self.log_density(x)

    def pdf(self, x):
        return exp(self.logpdf(x))

    def tails(self, x):
        x = floor(x) if self.discrete and abs(x) < inf else x
        if x >= self.last:
            return real(1), real(0)
        if x < self.first or (x == self.first and not self.discrete):
            return real(0), real(1)
        return self.inner_tails(x)

    def between(self, low, high):
        """P(low < X ≤ high)."""
        (below, above), (through, beyond) = self.tails(low), self.tails(high)
        return through - below if below < 0.5 else above - beyond

    def shortfall(self, x, lower, upper):
        """How much of the mass `lower`, which is 1 − `upper`, is not at or below x."""
        below, above = self.tails(x)
        return lower - below if lower < upper else above - upper

    def mean_below(self, x):
        """x·f(x) is the mean times the density of a neighbour in the same family."""
        return self.mean() and self.mean() * self.size_biased().tails(x - self.discrete)[0]


class Beta(Family):
    last = 1

    def __init__(self, a, b):
        self.a, self.b = a, b

    def log_density(self, x):
        return x_log_y(self.a - 1, x) + x_log_y(self.b - 1, 1 - x) - log_beta(self.a, self.b)

    def inner_tails(self, x):
        return beta_tails(self.a, self.b, x, 1 - x)

    def mean(self):
        return self.a / (self.a + self.b)

    def variance(self):
        return self.mean() * (self.size_biased().mean() - self.mean())

    def size_biased(self):
        return Beta(self.a + 1, self.b)

    def peaks(self):
        require(not self.a == self.b == 1)
        inner = [(self.a - 1) / (self.a + self.b - 2)] if min(self.a, self.b) > 1 else []
        return [real(0), *inner, real(1)]


class Gamma(Family):
    def __init__(self, shape, scale):
        self.shape, self.scale = shape, scale

    def log_density(self, x):
        constant = lngamma(self.shape) + self.shape * log(self.scale)
        return x_log_y(self.shape - 1, x) - x / self.scale - constant

    def inner_tails(self, x):
        return gamma_tails(self.shape, x / self.scale)

    def mean(self):
        return self.shape * self.scale

    def variance(self):
        return self.mean() * (self.size_biased().mean() - self.mean())

    def size_biased(self):
        return Gamma(self.shape + 1, self.scale)

    def peaks(self):
        return [real(0), (self.shape - 1) * self.scale]


class InverseGamma(Family):
    def __init__(self, shape, scale):
        self.shape, self.scale = shape, scale
        self.reciprocal = Gamma(shape, 1 / scale)

    def log_density(self, x):
        return self.reciprocal.logpdf(1 / x) - 2 * log(x) if x else real(-inf)

    def inner_tails(self, x):
        return self.reciprocal.tails(1 / x)[::-1]

    def mean(self):
        return self.scale / (self.shape - 1) if self.shape > 1 else inf

    def variance(self):
        return self.mean() * (self.size_biased().mean() - self.mean()) if self.shape > 2 else inf

    def size_biased(self):
        return InverseGamma(self.shape - 1, self.scale)

    def peaks(self):
        return [self.scale / (self.shape + 1)]


class GammaLog(Family):
    first = -inf

    def __init__(self, shape, scale):
        self.shape, self.scale = shape, scale

    def log_density(self, x):
        return self.shape * (x - log(self.scale)) - exp(x) / self.scale - lngamma(self.shape)

    def inner_tails(self, x):
        return gamma_tails(self.shape, exp(x) / self.scale)

    def mean(self):
        return digamma(self.shape) + log(self.scale)

    def peaks(self):
        return [log(self.shape * self.scale)]


def _normal_tail(z):
    return erfc(z / sqrt(real(2))) / 2


def _normal_mass(low, high):
    if low > 1 or high < -1:
        return abs(_normal_tail(abs(low)) - _normal_tail(abs(high)))
    return (erf(high / sqrt(real(2))) - erf(low / sqrt(real(2)))) / 2


class Normal(Family):
    """Truncated, if it is given ends."""

    def __init__(self, mean, sd, lower=-inf, upper=inf):
        self.centre, self.sd, self.first, self.last = mean, sd, lower, upper
        self.low, self.high = self._z(lower), self._z(upper)
        self.kept = _normal_mass(self.low, self.high)
        self.constant = log(sd * sqrt(two_pi()) * self.kept)

    def _z(self, x):
        return (x - self.centre) / self.sd

    def log_density(self, x):
        return -(self._z(x) ** 2) / 2 - self.constant

    def inner_tails(self, x):
        z = self._z(x)
        return _normal_mass(self.low, z) / self.kept, _normal_mass(z, self.high) / self.kept

    def shortfall(self, x, lower, upper):
        if not (lower == upper and self.low < -1 < self._z(x) < 1 < self.high):
            return super().shortfall(x, lower, upper)
        # Distant ends move a median from the centre by less than the digits of one half can show.
        lost = _normal_tail(-self.low) - _normal_tail(self.high)
        return (lost - erf(self._z(x) / sqrt(real(2)))) / (2 * self.kept)

    def mean_below(self, x):
        fall = self.pdf(self.first) - self.pdf(max(self.first, min(x, self.last)))
        return self.centre * self.tails(x)[0] + self.sd**2 * fall

    def mean(self):
        return self.mean_below(self.last)

    def variance(self):
        ends = self.first, self.last
        low, high = ((x - self.centre) * self.pdf(x) if abs(x) < inf else 0 for x in ends)
        return self.sd**2 * (1 + low - high) - (self.mean() - self.centre) ** 2

    def peaks(self):
        return sorted([self.centre, self.first, self.last])


class StudentT(Family):
    first = -inf

    def __init__(self, df, loc, scale):
        self.df, self.loc, self.scale = df, loc, scale
        self.constant = log_beta(df / 2, real(0.5)) + log(scale * sqrt(df))

    def log_density(self, x):
        df, t = self.df, (x - self.loc) / self.scale
        return -(df + 1) / 2 * log1p(t * t / df) - self.constant

    def inner_tails(self, x):
        # Through the symmetric beta, where the product goes through beta(1/2, df/2).
        df, t = self.df, abs(x - self.loc) / self.scale
        root = sqrt(t * t + df)
        small = df / (2 * root * (root + t))
        tails = beta_tails(df / 2, df / 2, small, 1 - small) if t else (real(0.5), real(0.5))
        return tails if x < self.loc else tails[::-1]

    def mean(self):
        require(self.df > 1)
        return self.loc

    def variance(self):
        require(self.df > 1)
        return self.scale**2 * self.df / (self.df - 2) if self.df > 2 else inf

    def mean_below(self, x):
        weight = (self.df * self.scale**2 + (x - self.loc) ** 2) / (self.df - 1)
        return self.loc * self.tails(x)[0] - weight * self.pdf(x)

    def peaks(self):
        return [self.loc]


class Binomial(Family):
    discrete = True

    def __init__(self, n, p):
        self.n, self.p = n, p
        self.first, self.last = (n if p == 1 else 0), (n if p else 0)

    def log_density(self, k):
        return log_choose(self.n, k) + x_log_y(k, self.p) + x_log_y(self.n - k, 1 - self.p)

    def inner_tails(self, k):
        return beta_tails(k + 1, self.n - k, self.p, 1 - self.p)[::-1]

    def mean(self):
        return self.n * self.p

    def variance(self):
        return self.mean() * (1 - self.p)

    def size_biased(self):
        return Binomial(self.n - 1, self.p)


class Poisson(Family):
    discrete = True

    def __init__(self, rate):
        self.rate, self.last = rate, inf if rate else 0

    def log_density(self, k):
        return x_log_y(k, self.rate) - self.rate - lngamma(k + 1)

    def inner_tails(self, k):
        return gamma_tails(k + 1, self.rate)[::-1]

    def mean(self):
        return self.rate

    variance = mean

    def size_biased(self):
        return self


class NegativeBinomial(Family):
    discrete = True

    def __init__(self, r, p):
        self.r, self.p, self.last = r, p, inf if p < 1 else 0

    def log_density(self, k):
        ways = -log(k + self.r) - log_beta(self.r, k + 1)
        return ways + self.r * log(self.p) + x_log_y(k, 1 - self.p)

    def inner_tails(self, k):
        return beta_tails(self.r, k + 1, self.p, 1 - self.p)

    def mean(self):
        return self.r * (1 - self.p) / self.p

    def variance(self):
        return self.mean() / self.p

    def size_biased(self):
        return NegativeBinomial(self.r + 1, self.p)


class BetaBinomial(Family):
    """Everything but one mass is a plain sum over the support."""

    discrete = True

    def __init__(self, n, a, b):
        self.last, self.a, self.b = n, a, b

    def log_density(self, k):
        n, a, b = self.last, self.a, self.b
        return log_choose(n, k) + log_beta(k + a, n - k + b) - log_beta(a, b)

    @cached_property
    def masses(self):
        if (n := int(self.last)) > MOST_TERMS:
            raise Unchecked("too many trials to sum over")

        def after(mass, k):
            return mass * (k + self.a) * (n - k) / ((n - k - 1 + self.b) * (k + 1))

        return list(accumulate(range(n), after, initial=self.pdf(real(0))))

    def inner_tails(self, k):
        return sum(self.masses[: int(k) + 1]), sum(self.masses[int(k) + 1 :])

    def mean_below(self, x):
        return sum(k * mass for k, mass in enumerate(self.masses) if k <= x)

    def mean(self):
        return self.mean_below(self.last)

    def variance(self):
        mean = self.mean()
        return sum((k - mean) ** 2 * mass for k, mass in enumerate(self.masses))


FAMILIES = {
    "beta": Beta,
    "gamma": Gamma,
    "exponential": lambda scale: Gamma(real(1), scale),
    "inverse_gamma": InverseGamma,
    "gamma_reciprocal": lambda shape, scale: InverseGamma(shape, 1 / scale),
    "gamma_log": GammaLog,
    "normal": Normal,
    "truncated_normal": Normal,
    "student_t": StudentT,
    "binomial": Binomial,
    "poisson": Poisson,
    "negative_binomial": NegativeBinomial,
    "beta_binomial": BetaBinomial,
}
