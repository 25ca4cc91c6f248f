from typing import Annotated, Any

from bayesref.declarations.arguments import SCALE, SD, Location
from bayesref.distributions.base import Distribution
from bayesref.distributions.functions import log_normal_cdf, normal_tails
from bayesref.distributions.normal import Normal
from bayesref.numerics.exact import INF, NEG_INF, Exact, Extended, magnitude
from bayesref.numerics.products import Product, exp
from bayesref.numerics.roots import isolate
from bayesref.numerics.working import AnyNumber, Ball, Real, ball, extra_bits, power_of_two, work

# The ratio of the two sets the skewness, so each keeps to a narrower range than other scales do.
_RANGES = (0.2, 5), (1e-3, 1e3), (1e-8, 1e8)
_Sd = Annotated[Exact, SD.typically(*_RANGES)]
_Scale = Annotated[Exact, SCALE.typically(*_RANGES)]


class ExGaussian(Distribution):
    """f(x) = exp(k²/2 − k z) Φ(z − k)/scale, where z = (x − loc)/sd and k = sd/scale: the sum of
    normal(loc, sd) and exponential(scale)."""

    slowness = 4

    def __init__(self, loc: Location, sd: _Sd, scale: _Scale) -> None:
        self.loc, self.width, self.scale = loc, sd, scale

    def support(self) -> tuple[Extended, Extended]:
        return NEG_INF, INF

    def _log_cdf_gap(self, x: AnyNumber) -> Any:
        """The log of scale·f(x), which is the cdf of normal(loc, sd) less this one."""
        z, k = (x - self.loc) / self.width, self.width / self.scale
        return k * (k / 2 - z) + log_normal_cdf(z - k)

    def density(self, x: AnyNumber) -> Product:
        return exp(self._log_cdf_gap(x)) / self.scale

    def _tails(self, x: AnyNumber) -> tuple[Real, Real]:
        below, above = normal_tails((x - self.loc) / self.width)
        gap = self._log_cdf_gap(x).exp()
        return below - gap, above + gap

    def draw(self, random: Any, size: Any) -> Any:
        return random.normal(self.loc, self.width, size) + random.exponential(self.scale, size)

    def is_unimodal(self) -> bool:
        return True

    def mean(self) -> Exact:
        return self.loc + self.scale

    def variance(self) -> Exact:
        return self.width**2 + self.scale**2

    def mode(self) -> Real:
        """Where the density meets the normal's. Their ratio is Mills's, which rises with z."""
        k, tolerance = self.width / self.scale, power_of_two(-work.bits)

        def log_ratio(z: Ball) -> tuple[Ball, None]:
            w = z - k
            return log_normal_cdf(w) + w * w / 2 + (2 * Ball.pi() * k * k).log() / 2, None

        with extra_bits(4 * max(magnitude(k), 0) + 24):
            return self.loc + self.width * isolate(log_ratio, ball(0), ball(1), tolerance)

    def upper_deviation(self, x: Exact) -> Real:
        gap: Ball = self._log_cdf_gap(x).exp()
        return Normal(self.loc, self.width).upper_deviation(x) + (x - self.loc) * gap
