"""A/B comparisons: closed forms for the ratio of two gammas, and otherwise quadrature over θ₁."""

from math import inf

from tests.independent.families import Beta, Family, Gamma
from tests.independent.numbers import exp, log, real, sqrt, working
from tests.independent.operations import interval
from tests.independent.quadrature import integral
from tests.independent.special import beta_tails, log_beta

SLOW = ("beta_comparison.", "gamma_comparison.difference_eti")


class _BetaArm(Beta):
    """A point comes with its distance from one, which may be too small for it to carry."""

    def __init__(self, a, b):
        super().__init__(a, b)
        self.constant = log_beta(a, b)

    def size_biased(self):
        return _BetaArm(self.a + 1, self.b)

    def density_at(self, x, rest):
        return exp((self.a - 1) * log(x) + (self.b - 1) * log(rest) - self.constant)

    def below(self, x, rest):
        return beta_tails(self.a, self.b, x, rest)[0]

    def landmark(self, sds):
        a, b = self.a + 1, self.b + 1
        return 1 / (1 + b / a * exp(-sds * sqrt(1 / a + 1 / b)))


class _GammaArm(Gamma):
    def size_biased(self):
        return _GammaArm(self.shape + 1, self.scale)

    def density_at(self, x, _):
        return self.pdf(x)

    def below(self, x, _):
        return self.tails(x)[0]

    def landmark(self, sds):
        return (self.shape + 1) * self.scale * exp(sds / sqrt(self.shape + 1))


def _average(first, second, stretch, shift, f, digits):
    """E f(θ₁, y, 1 − y), over the θ₁ for which y = θ₁·stretch + shift is in θ₂'s support.

    It is integrated in the log odds of θ₁ within that range, where a pole is a plain exponential.
    """
    top = first.last
    low, high = max(0, -shift / stretch), min(top, (top - shift) / stretch)

    def integrand(u):
        if high == inf:
            from_low, to_high, slope = exp(u), inf, exp(u)
        else:
            from_low, to_high = ((high - low) / (1 + exp(side * u)) for side in (-1, 1))
            slope = from_low * to_high / (high - low)
        y = max(shift, 0) + stretch * from_low
        rest = max(1 - stretch - shift, 0) + stretch * to_high
        x = low + from_low
        return slope * first.density_at(x, max(1 - high, 0) + to_high) * f(x, y, rest)

    grid = range(-16, 17, 4)
    marks = [*map(first.landmark, grid), *((second.landmark(k) - shift) / stretch for k in grid)]
    places = {log((x - low) / (1 if high == inf else high - x)) for x in marks if low < x < high}
    edges = sorted(places if len(places) > 1 else {*places, real(-1), real(1)})
    return integral(integrand, [-inf, *edges, inf], digits)


def _chance_below(first, second, stretch, shift):
    """P(θ₂ < θ₁·stretch + shift)."""
    digits = working().digits + 14
    certain = first.tails((first.last - shift) / stretch)[1]
    return certain + _average(first, second, stretch, shift, lambda _, *y: second.below(*y), digits)


def _gap_quantile(first, second, q, start, *, lift):
    """One Newton step from `start`. θ₂ is at θ₁·(1 + gap), or at θ₁ + gap."""
    line = (1 + start, real(0)) if lift else (real(1), start)
    density = _average(first, second, *line, lambda x, *y: second.density_at(*y) * x**lift, 8)
    return start + (q - _chance_below(first, second, *line)) / density


class _GammaLift(Family):
    """θ₂/θ₁ − 1: the ratio of two gammas is a multiple of the odds of a beta."""

    first = -1

    def __init__(self, first, second):
        self.a, self.b, self.unit = second.shape, first.shape, second.scale / first.scale

    def log_density(self, x):
        odds = (1 + x) / self.unit
        constant = log_beta(self.a, self.b) + log(self.unit)
        return (self.a - 1) * log(odds) - (self.a + self.b) * log(1 + odds) - constant

    def inner_tails(self, x):
        odds = (1 + x) / self.unit
        return beta_tails(self.a, self.b, odds / (1 + odds), 1 / (1 + odds))


def _prob_less(first, second):
    """P(θ₂ < θ₁)."""
    if isinstance(first, Gamma):
        return _GammaLift(first, second).tails(real(0))[0]
    return _chance_below(first, second, real(1), real(0))


def _compare(operation, start, first, second, mass):
    if operation == "prob_greater":
        return _prob_less(second, first)
    if operation == "expected_loss":
        # E[θ·1(θ₁ > θ₂)] is θ's mean times that chance with θ biased by its size.
        of_first = first.mean() * _prob_less(first.size_biased(), second)
        return of_first - second.mean() * _prob_less(first, second.size_biased())
    tail, lift = (1 - mass) / 2, operation == "lift_eti"
    if lift and isinstance(first, Gamma):
        return interval(_GammaLift(first, second), mass, tail, tail, start)
    ends = zip((tail, 1 - tail), start, strict=True)
    return [_gap_quantile(first, second, q, end, lift=lift) for q, end in ends]


def _betas(operation, start, a1, b1, a2, b2, mass=None):
    return _compare(operation, start, _BetaArm(a1, b1), _BetaArm(a2, b2), mass)


def _gammas(operation, start, shape1, scale1, shape2, scale2, mass=None):
    return _compare(operation, start, _GammaArm(shape1, scale1), _GammaArm(shape2, scale2), mass)


COMPARISONS = {"beta_comparison": _betas, "gamma_comparison": _gammas}
