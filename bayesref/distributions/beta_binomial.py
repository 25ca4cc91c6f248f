from typing import Any, Final

from bayesref.declarations.arguments import Shape, SummedCount
from bayesref.distributions.base import Region
from bayesref.distributions.discrete import Unimodal
from bayesref.numerics.autodiff import Traced, traced_tails
from bayesref.numerics.count_sums import falling_sum
from bayesref.numerics.exact import HALF, Exact
from bayesref.numerics.integer_search import Probe, highest_run
from bayesref.numerics.pairs.beta_order import order_probability
from bayesref.numerics.products import Product, beta_function, choose, rational_series
from bayesref.numerics.working import AnyNumber, Real, extra_bits

_MOST_SUMMED_TRIALS: Final = 100_000


class BetaBinomial(Unimodal):
    """The mass C(n, x) B(a + x, b + n − x)/B(a, b): the number of successes in n trials, whose
    common probability is drawn from beta(a, b). Where a + b < 2 the masses fall and then rise."""

    def __init__(self, n: SummedCount, a: Shape, b: Shape) -> None:
        self.n = n
        self.a = a
        self.b = b

    def support(self) -> tuple[int, int]:
        return 0, self.n

    def density(self, x: AnyNumber) -> Product:
        n, a, b = self.n, self.a, self.b
        return choose(n, x) * beta_function(a + x, b + n - x) / beta_function(a, b)

    def draw(self, random: Any, size: Any) -> Any:
        return random.binomial(self.n, random.beta(self.a, self.b, size))

    def _mirror(self) -> "BetaBinomial":
        """The distribution of n − X."""
        return BetaBinomial(self.n, self.b, self.a)

    def _is_u_shaped(self) -> bool:
        return self.a + self.b < 2

    def _turning_point(self) -> int:
        """The least mode, or the greatest antimode if the masses fall and then rise."""
        n, a, b = self.n, self.a, self.b
        if a + b == 2:
            return n if a > b else 0
        # The mass rises from k to k + 1 where k(a + b − 2) < n(a − 1) − (b − 1).
        level = (n * (a - 1) - (b - 1)) / (a + b - 2)
        return min(max(int(level.floor() + 1 if self._is_u_shaped() else level.ceil()), 0), n)

    def _step(self, k: int) -> tuple[tuple[Exact, Exact], tuple[Exact, Exact]]:
        """The two factors above the line, and the two below, of P(k + 1)/P(k)."""
        return (k + self.a, Exact(self.n - k)), (Exact(k + 1), self.n - k - 1 + self.b)

    def _falling_run(self, first: int, last: int) -> Real:
        """The mass of a run whose first point is its highest."""
        with extra_bits(int((self.n + self.a + self.b).ceil()).bit_length()):
            height = self.density(first).finite_value()
        return height * falling_sum(*self._step(first), last - first + 1)

    def _tails(self, x: int) -> tuple[Real, Real]:
        n = self.n
        if Traced in map(type, shapes := (self.a, self.b)):
            return traced_tails(lambda a, b: BetaBinomial(n, a, b)._tails(x), shapes)
        if self.a == self.b and 2 * x + 1 == n:
            return HALF, HALF
        if n > _MOST_SUMMED_TRIALS:
            # X ≤ x exactly where the (x + 1)-th least of n uniforms lies above the beta variable.
            shapes, order = (self.a, self.b), (Exact(x + 1), Exact(n - x))
            lower = order_probability(*shapes, *order)
            upper = 1 - lower if lower < Exact(999, 1000) else order_probability(*order, *shapes)
            return lower, upper
        is_u_shaped, mirror = self._is_u_shaped(), self._mirror()
        if x < self._turning_point():
            lower = self._falling_run(0, x) if is_u_shaped else mirror._falling_run(n - x, n)
            return lower, 1 - lower
        upper = mirror._falling_run(0, n - x - 1) if is_u_shaped else self._falling_run(x + 1, n)
        return 1 - upper, upper

    def _exact_cdf(self, k: int) -> Exact | None:
        if 2 * k > self.n:
            upper = self._mirror()._exact_cdf(self.n - k - 1)
            return None if upper is None else 1 - upper

        def ratio(j: int) -> Exact:
            above, below = self._step(j)
            return above[0] * above[1] / (below[0] * below[1])

        first = self.density(0).exact()
        total = None if first is None else rational_series(ratio, k + 1)
        return None if first is None or total is None else first * total

    def _hdr(self, mass: Exact) -> Region:
        if not self._is_u_shaped() or not self.n:
            return super()._hdr(mass)
        # Give up points from the lowest, the greater of a tie first, until one too many is gone.
        n = self.n
        points, outside = self._comparisons(mass)

        def no_lower(k: int, j: int) -> Probe:
            order, score = points(n - k, n - j)
            return order >= 0, score

        def too_many(left: int, right: int) -> Probe:
            order, score = outside(n - right, n - left)
            return order < 0, score

        left, right, spared = highest_run(n - self._turning_point(), n, n // 4, no_lower, too_many)
        if left == right:
            return [[0, n]]
        left, right = (left + 1, right) if spared == left else (left, right - 1)
        pieces = [(0, n - right - 1), (n - left + 1, n)]
        return [[first, last] for first, last in pieces if first <= last]

    def mean(self) -> Exact:
        return self.n * self.a / (self.a + self.b)

    def variance(self) -> Exact:
        total = self.a + self.b
        return self.mean() * self.b / total * (total + self.n) / (total + 1)

    def mode(self) -> int:
        if self._is_u_shaped():
            return self.n if self.a > self.b else 0
        return self._turning_point()

    def upper_deviation(self, x: int) -> Real:
        return (self.n - x) * (self.a + x) / (self.a + self.b) * self.density(x).finite_value()
