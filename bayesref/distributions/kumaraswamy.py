from typing import Any, Self

from flint import acb

from bayesref.declarations.arguments import Shape
from bayesref.distributions.base import Distribution, Number, Region
from bayesref.distributions.functions import log_one_minus_exp, real_log
from bayesref.distributions.inversion import unimodal_region
from bayesref.distributions.pivots import CumulativeHazard, Pivot, log_of, raised
from bayesref.errors import UndefinedError
from bayesref.numerics.exact import ONE, ZERO, Exact
from bayesref.numerics.incomplete import IncompleteBeta
from bayesref.numerics.products import Product, beta_function, power
from bayesref.numerics.working import AnyNumber, Ball, Real, ball, power_of_two, within, work


class Kumaraswamy(Distribution):
    """f(x) = a b x^(a−1) (1 − xᵃ)^(b−1), for 0 ≤ x ≤ 1."""

    def __init__(self, a: Shape, b: Shape) -> None:
        self.a, self.b = a, b

    def support(self) -> tuple[Exact, Exact]:
        return ZERO, ONE

    def density(self, x: AnyNumber) -> Product:
        kernel = power(x, self.a - 1) * power(1 - raised(x, self.a), self.b - 1)
        return kernel * power(self.a * self.b, 1)

    def pivot(self, x: AnyNumber) -> Pivot:
        return Pivot(CumulativeHazard(), -self.b * log_one_minus_exp(self.a * log_of(x)))

    def draw(self, random: Any, size: Any) -> Any:
        return random.beta(1, self.b, size) ** (1 / self.a)

    def _invert(self, lower: Real, upper: Real) -> Number:
        log_power: Ball = log_one_minus_exp(-CumulativeHazard().invert(lower, upper) / self.b)
        return (log_power / self.a).exp()

    def is_unimodal(self) -> bool:
        return max(self.a, self.b) >= 1 and not self.a == self.b == 1

    def _hdr(self, mass: Exact) -> Region:
        if self.a == self.b == 1:
            return [self.lower_interval(mass)]
        if self.is_unimodal():
            return super()._hdr(mass)
        low, high = unimodal_region(_Trough(self.a, self.b), 1 - mass)
        return [[ZERO, low], [high, ONE]]

    def _moment(self, order: int) -> Real:
        return self.b * beta_function(1 + order / self.a, self.b).finite_value()

    def mean(self) -> Real:
        return self._moment(1)

    def variance(self) -> Real:
        return self._moment(2) - self._moment(1) ** 2

    def _turning_point(self) -> Real:
        return (ball(real_log((self.a - 1) / (self.a * self.b - 1))) / self.a).exp()

    def mode(self) -> Real:
        if self.a == self.b == 1:
            raise UndefinedError("kumaraswamy(1, 1) is flat, so it has no mode")
        if self.a < 1 or self.a == 1 < self.b:
            return ZERO
        return ONE if self.b <= 1 else self._turning_point()

    def _upper_mean(self, x: Exact) -> Real:
        odds = 1 / ball(-self.a * real_log(x)).expm1()
        return self.mean() * IncompleteBeta(1 + 1 / self.a, self.b).tails(odds)[1]

    def entropy(self) -> Real:
        harmonic = ball(self.b + 1).digamma() + Ball.const_euler()
        return 1 - 1 / self.b + (1 - 1 / self.a) * harmonic - real_log(self.a * self.b)

    def _mean_log_complement(self, degree: Exact) -> Real:
        """E[log(1 − X^degree)], by Arb's quadrature over the log of the hazard h = −log P(X > x).

        It is −1/b plus the mean of g = log((1 − X^degree)/(1 − Xᵃ)). With ρ = degree/a, g lies
        between 0 and log ρ, and is within (1 + ρ)·t of log ρ, where t = −a·log X.
        """
        if degree == self.a:
            return -1 / self.b
        ratio, b, fall = ball(degree / self.a), ball(self.b), ball(work.bits * 3 // 4 + 8)
        work.spend(1000 * work.bits, work.bits)

        def integrand(log_h: acb, analytic: bool) -> acb:
            y = (h := log_h.exp()) / b
            near_one = y.real > 1
            t = -((-(-y).exp()).log1p() if near_one else (-(-y).expm1()).log(analytic=analytic))
            return ((-(-ratio * t).expm1()).log(analytic=analytic) + y) * (log_h - h).exp()

        last = fall.min(b * (fall + ratio.log1p())).log().mid()
        first, tolerance = (last - fall - 8).mid(), power_of_two(-work.bits)
        total = acb.integral(integrand, first, last, rel_tol=tolerance, abs_tol=tolerance).real
        t_last = -(-(-last.exp() / b).exp()).log1p()
        doubt = abs(ratio.log()).min((1 + ratio) * t_last)
        ends = within(first.exp() * ratio.log()) + (-last.exp()).exp() * (
            ratio.log() + within(doubt)
        )
        return total + ends - 1 / self.b

    def _kl(self, other: Self) -> Real:
        mean_log = -(ball(self.b + 1).digamma() + Ball.const_euler()) / self.a
        cross = (other.a - 1) * mean_log + (other.b - 1) * self._mean_log_complement(other.a)
        return -cross - real_log(other.a * other.b) - self.entropy()


class _Trough(Kumaraswamy):
    """A U-shaped member with its density inverted and its tails kept.

    That makes it unimodal, and its HDR is the interval that the U-shaped one's leaves out.
    """

    def density(self, x: AnyNumber) -> Product:
        return Product() / super().density(x)

    def mode(self) -> Real:
        return self._turning_point()
