"""The Wishart distribution of a positive-definite matrix, and that of its inverse."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar, Self

from bayesref.declarations.arguments import CholeskyFactor, MatrixDf, PrecisionMatrix, ScaleMatrix
from bayesref.declarations.constraints import Constraint
from bayesref.declarations.operations import parameterisation
from bayesref.distributions.base import Distribution
from bayesref.distributions.gamma import Gamma
from bayesref.distributions.inverse_gamma import InverseGamma
from bayesref.distributions.multivariate.base import OfMatrices, WithCrossEntropy
from bayesref.distributions.multivariate.positive_definite import PositiveDefinite
from bayesref.distributions.multivariate.statistics import Statistic, directions, entry
from bayesref.errors import InvalidError, UndefinedError
from bayesref.numerics.exact import ONE, Exact
from bayesref.numerics.matrices import (
    Matrix,
    scaled,
    times_transpose,
)
from bayesref.numerics.products import Product, exp, finite_log, power, root_pi_to_the
from bayesref.numerics.working import Real, ball


def _quadratic_form(a: Any, x: Any) -> Any:
    """aᵀXa for each of a stack of matrices. NumPy is far faster on their rows as one matrix."""
    return (x.reshape(-1, len(a)) @ a).reshape(-1, len(a)) @ a


class _Scatter(OfMatrices, WithCrossEntropy):
    """W = X, or W = X⁻¹, has the density det(W)^((df−d−1)/2) exp(−tr(rate·W)/2)/normaliser."""

    constraint = Constraint.POSITIVE_DEFINITE
    is_inverse: ClassVar[bool]

    def __init__(self, df: Exact, scale: PositiveDefinite) -> None:
        d = scale.dimension
        if isinstance(df, Exact) and df <= d - 1:
            raise InvalidError(f"df must be above {d - 1}, which is the dimension less 1")
        self.df, self._scale, self.dimension = df, scale, d
        self._rate = scale if self.is_inverse else scale.inverse()
        # Inverting has the Jacobian det(W)^(d+1).
        self._degree = (df + (1 if self.is_inverse else -1) * (d + 1)) / 2

    @property
    def scale(self) -> Matrix:
        return self._scale.rows

    def _normaliser(self) -> Product:
        """det(rate/2)^(−df/2) times the multivariate gamma function of df/2."""
        d = self.dimension
        gammas = Product(gammas=tuple(((self.df - k) / 2, 1) for k in range(d)))
        size = power(self._rate.determinant() / 2**d, -self.df / 2)
        return size * gammas * root_pi_to_the(d * (d - 1) // 2)

    def density(self, x: Any) -> Product:
        w = PositiveDefinite(x, inverted=self.is_inverse)
        kernel = power(w.determinant(), self._degree) * exp(-self._rate.trace_times(w) / 2)
        return kernel / self._normaliser()

    def _cross_entropy(self, other: Self) -> Real:
        digammas = sum(ball((self.df - k) / 2).digamma() for k in range(self.dimension))
        mean_log = digammas - ball(self._rate.determinant() / 2**self.dimension).log()
        mean_trace: Real = self.df * other._rate.trace_times(self._rate.inverse())
        return finite_log(other._normaliser()) + mean_trace / 2 - other._degree * mean_log

    def _forms(self, of_form: Callable[[Exact], Distribution]) -> Iterator[Statistic]:
        """Quadratic forms a·X·aᵀ, whose distribution depends only on a·scale·aᵀ."""
        yield from (entry(of_form(row[i]), i, i) for i, row in enumerate(self.scale))
        for name, a in directions(self.scale):
            form = partial(_quadratic_form, a)
            yield Statistic(f"the quadratic form along {name}", form, of_form(ONE))

    def _draw_scatter(self, random: Any) -> Any:
        """A typical W, by Bartlett's decomposition."""
        import numpy as np

        d = self.dimension
        squares = np.maximum(random.chisquare(float(self.df) - np.arange(d)), 0.01)
        bartlett = np.tril(random.normal(size=(d, d)), -1) + np.diag(np.sqrt(squares))
        factor = np.linalg.cholesky(np.array(self._rate.inverse().rows, dtype=float)) @ bartlett
        return factor @ factor.T


class Wishart(_Scatter):
    """The density det(x)^((df−d−1)/2) exp(−tr(scale⁻¹x)/2) / (det(2·scale)^(df/2) Γ_d(df/2)), on
    d × d positive-definite matrices. df is above d − 1."""

    is_inverse = False

    def __init__(self, df: MatrixDf, scale: ScaleMatrix) -> None:
        super().__init__(df, PositiveDefinite(scale))

    def typical_point(self, random: Any) -> Any:
        return self._draw_scatter(random)

    def statistics(self, dimension: int) -> Iterator[Statistic]:
        yield from self._forms(lambda size: Gamma(self.df / 2, 2 * size))
        rate = [[float(each) for each in row] for row in self._rate.rows]
        total = Gamma(self.df * dimension / 2, Exact(2))
        yield Statistic("tr(scale⁻¹·x)", lambda x: (x * rate).sum(axis=(1, 2)), total)

    def mean(self) -> Matrix:
        return scaled(self.scale, self.df)

    def variance(self) -> Matrix:
        s, places = self.scale, range(self.dimension)
        return [[self.df * (s[i][j] ** 2 + s[i][i] * s[j][j]) for j in places] for i in places]

    def mode(self) -> Matrix:
        if self.df < self.dimension + 1:
            raise UndefinedError("there is no one mode where df is below the dimension plus 1")
        return scaled(self.scale, self.df - self.dimension - 1)


class InverseWishart(_Scatter):
    """The density det(x)^(−(df+d+1)/2) exp(−tr(scale·x⁻¹)/2) det(scale/2)^(df/2) / Γ_d(df/2), on
    d × d positive-definite matrices. df is above d − 1."""

    is_inverse = True

    def __init__(self, df: MatrixDf, scale: ScaleMatrix) -> None:
        super().__init__(df, PositiveDefinite(scale))

    def typical_point(self, random: Any) -> Any:
        import numpy as np

        return np.linalg.inv(self._draw_scatter(random))

    def statistics(self, dimension: int) -> Iterator[Statistic]:
        return self._forms(lambda size: InverseGamma((self.df - dimension + 1) / 2, size / 2))

    def _spare_df(self, least: int, moment: str) -> Exact:
        if (spare := self.df - self.dimension) <= least:
            raise UndefinedError(f"there is no {moment} unless df is above the dimension + {least}")
        return spare

    def mean(self) -> Matrix:
        return scaled(self.scale, 1 / (self._spare_df(1, "mean") - 1))

    def variance(self) -> Matrix:
        k, s, places = self._spare_df(3, "variance"), self.scale, range(self.dimension)
        tops = [
            [(k + 1) * s[i][j] ** 2 + (k - 1) * s[i][i] * s[j][j] for j in places] for i in places
        ]
        return scaled(tops, 1 / (k * (k - 1) ** 2 * (k - 3)))

    def mode(self) -> Matrix:
        return scaled(self.scale, 1 / (self.df + self.dimension + 1))


@parameterisation
class WishartByCholesky(Wishart):
    """The scale is cholesky·choleskyᵀ."""

    def __init__(self, df: MatrixDf, cholesky: CholeskyFactor) -> None:
        super().__init__(df, times_transpose(cholesky))


@parameterisation
class WishartByPrecision(Wishart):
    """The scale is the inverse of the precision."""

    def __init__(self, df: MatrixDf, precision: PrecisionMatrix) -> None:
        _Scatter.__init__(self, df, PositiveDefinite(precision, inverted=True))


@parameterisation
class InverseWishartByCholesky(InverseWishart):
    """The scale is cholesky·choleskyᵀ."""

    def __init__(self, df: MatrixDf, cholesky: CholeskyFactor) -> None:
        super().__init__(df, times_transpose(cholesky))


@parameterisation
class InverseWishartByPrecision(InverseWishart):
    """The scale is the inverse of the precision."""

    def __init__(self, df: MatrixDf, precision: PrecisionMatrix) -> None:
        _Scatter.__init__(self, df, PositiveDefinite(precision, inverted=True))
