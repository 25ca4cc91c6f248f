from collections.abc import Iterator
from functools import partial, reduce
from operator import mul
from typing import Any, ClassVar, NoReturn

from bayesref.declarations.arguments import Dimension, MatrixPoint, SampleSize, Seed, Shape
from bayesref.declarations.constraints import Constraint
from bayesref.declarations.operations import (
    ErrorScale,
    Meaning,
    Returns,
    parameterisation,
    quantity,
)
from bayesref.distributions.base import Number, refuse_to_sample
from bayesref.distributions.beta import Beta
from bayesref.distributions.gradients import Gradient
from bayesref.distributions.multivariate.base import Multivariate
from bayesref.distributions.multivariate.positive_definite import PositiveDefinite
from bayesref.distributions.multivariate.statistics import Statistic, neighbours
from bayesref.numerics.exact import HALF, Exact
from bayesref.numerics.matrices import Matrix
from bayesref.numerics.products import Product, power, root_pi_to_the


class Lkj(Multivariate):
    """The density det(x)^(eta−1)/c of the entries below the diagonal of a d × d correlation matrix,
    where c = ∏ π^(k/2) Γ(eta + (d−1−k)/2)/Γ(eta + (d−1)/2) over k = 1, …, d − 1."""

    constraint: ClassVar[Constraint] = Constraint.CORRELATION

    def __init__(self, eta: Shape) -> None:
        self.eta = eta

    def contains(self, x: Matrix) -> bool:
        return self.constraint.holds(x)

    def _normaliser(self, d: int) -> Product:
        gammas = [(self.eta + Exact(k, 2), 1) for k in range(d - 1)]
        gammas.append((self.eta + Exact(d - 1, 2), 1 - d))
        return Product(gammas=tuple(gammas)) * root_pi_to_the(d * (d - 1) // 2)

    def density(self, x: Any) -> Product:
        return power(PositiveDefinite(x).determinant(), self.eta - 1) / self._normaliser(len(x))

    def _draw_factor(self, random: Any) -> Any:
        """Each row of the Cholesky factor is a direction: normals, and a χ on the diagonal."""
        import numpy as np

        d = int(random.choice([2, 2, 3, 3, 3, 5]))
        squares = np.maximum(random.chisquare(2 * float(self.eta) + d - 1 - np.arange(d)), 0.01)
        rows = np.tril(random.normal(size=(d, d)), -1) + np.diag(np.sqrt(squares))
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def typical_point(self, random: Any) -> Any:
        return (factor := self._draw_factor(random)) @ factor.T

    def event_shape(self, dimension: int) -> tuple[int, ...]:
        return dimension, dimension

    def offsets(self) -> Any:
        """A correlation is often drawn as 2·beta − 1."""
        return 1

    def _correlation(self, x: Any, i: int, j: int) -> Any:
        return x[:, i, j]

    def statistics(self, dimension: int) -> Iterator[Statistic]:
        """Each correlation r has (1 + r)/2 ~ beta(s, s), where s = eta − 1 + d/2.

        Given one other entry, a partial correlation has the same, with s less by ½.
        """
        shape, r = self.eta - 1 + Exact(dimension, 2), self._correlation

        def plain(x: Any, i: int, j: int) -> Any:
            return (1 + r(x, i, j)) / 2

        def given_first(x: Any, i: int, j: int) -> Any:
            a, b = r(x, i, 0), r(x, j, 0)
            return (1 + (r(x, i, j) - a * b) / ((1 - a * a) * (1 - b * b)) ** 0.5) / 2

        for i, j in neighbours(dimension):
            name = f"(1 + r)/2, of the correlation r of {i + 1} and {j + 1}"
            yield Statistic(name, partial(plain, i=i, j=j), Beta(shape, shape))
            if i and j:
                beta = Beta(shape - HALF, shape - HALF)
                yield Statistic(f"{name} given 1", partial(given_first, i=i, j=j), beta)

    @quantity(meaning=Meaning.DENSITY)
    def pdf(self, x: MatrixPoint) -> Number:
        """The density at the correlation matrix x; 0 at a singular one."""
        return self.density_anywhere(x).value()

    @quantity(error=ErrorScale.LOGARITHMIC, log_of="pdf")
    def logpdf(self, x: MatrixPoint) -> Number:
        """The natural log of pdf."""
        return self.density_anywhere(x).log()

    @quantity(Returns.GRADIENT, ErrorScale.LOGARITHMIC, gradient_of="logpdf")
    def logpdf_grad(self, x: MatrixPoint) -> Gradient:
        """The partial derivatives of logpdf by each real argument, and by x if continuous."""
        return self._gradient(x)

    @quantity(Returns.DRAWS)
    def sample(self, dimension: Dimension, size: SampleSize, seed: Seed) -> NoReturn:
        """Independent draws, each a list of rows. Graded by check, and not evaluated."""
        refuse_to_sample()


@parameterisation
class LkjCholesky(Lkj):
    """The Cholesky factor L of that matrix. The entries below its diagonal have the density
    ∏ Lₖₖ^(d − k + 2·eta − 2)/c over k = 2, …, d."""

    constraint = Constraint.CORRELATION_CHOLESKY

    def density(self, x: Any) -> Product:
        d = len(x)
        factors = (power(x[k][k], d - k - 3 + 2 * self.eta) for k in range(1, d))
        return reduce(mul, factors, Product()) / self._normaliser(d)

    def typical_point(self, random: Any) -> Any:
        return self._draw_factor(random)

    def _correlation(self, x: Any, i: int, j: int) -> Any:
        return (x[:, i] * x[:, j]).sum(axis=1)

    def pdf(self, x_cholesky: MatrixPoint) -> Number:
        return super().pdf(x_cholesky)

    def logpdf(self, x_cholesky: MatrixPoint) -> Number:
        return super().logpdf(x_cholesky)

    def logpdf_grad(self, x_cholesky: MatrixPoint) -> Gradient:
        return self._gradient(x_cholesky, "x_cholesky")
