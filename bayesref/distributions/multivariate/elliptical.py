"""The multivariate normal and Student distributions, whose contours are ellipsoids."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from bayesref.declarations.arguments import (
    CholeskyFactor,
    Locations,
    PrecisionMatrix,
    ScaleMatrix,
    Shape,
)
from bayesref.declarations.operations import ErrorScale, Returns, parameterisation, quantity
from bayesref.distributions.base import Distribution
from bayesref.distributions.beta import Beta
from bayesref.distributions.chi_squared import ChiSquared
from bayesref.distributions.multivariate.base import (
    OfVectors,
    WithCrossEntropy,
    require_length,
)
from bayesref.distributions.multivariate.positive_definite import PositiveDefinite
from bayesref.distributions.multivariate.statistics import Statistic, directions, entry, whitening
from bayesref.distributions.normal import Normal
from bayesref.distributions.student_t import StudentT
from bayesref.errors import UndefinedError
from bayesref.numerics.exact import HALF, INF, ONE, ZERO, Exact, Infinity
from bayesref.numerics.matrices import (
    Matrix,
    Vector,
    scaled,
    times_transpose,
)
from bayesref.numerics.products import (
    Product,
    exp,
    finite_log,
    gamma_function,
    power,
    root_pi_to_the,
)
from bayesref.numerics.working import Real, ball


class Elliptical(OfVectors):
    def __init__(self, centre: Vector, matrix: PositiveDefinite) -> None:
        require_length("the location", centre, matrix.dimension)
        self.centre, self._matrix, self.dimension = list(centre), matrix, matrix.dimension

    @property
    def scale(self) -> Matrix:
        return self._matrix.rows

    def _squared_distance(self, x: Vector) -> Any:
        """The squared Mahalanobis distance, (x − centre)ᵀ scale⁻¹ (x − centre)."""
        offset = [a - b for a, b in zip(x, self.centre, strict=True)]
        return self._matrix.inverse().quadratic_form(offset)

    def _volume(self, unit: Any) -> Product:
        """√det(unit·π·scale)."""
        root = power(self._matrix.determinant(), HALF) * power(unit, HALF * self.dimension)
        return root * root_pi_to_the(self.dimension)

    def _draw_at(self, random: Any, radius: float) -> Any:
        import numpy as np

        factor = np.linalg.cholesky(np.array(self.scale, dtype=float))
        return np.array(self.centre, float) + radius * factor @ random.normal(size=self.dimension)

    @abstractmethod
    def _projection(self, centre: Exact, scale: Exact) -> Distribution:
        """The distribution of a·X, given a·centre and √(a·scale·aᵀ)."""

    @abstractmethod
    def _radial(self, squared_distance: Callable[[Any], Any]) -> Statistic:
        """A function of the Mahalanobis distance, which ties all the entries together."""

    def offsets(self) -> Any:
        return self.centre

    def statistics(self, dimension: int) -> Iterator[Statistic]:
        for i, row in enumerate(self.scale):
            yield entry(
                self._projection(self.centre[i], Exact(*math.sqrt(row[i]).as_integer_ratio())), i
            )
        centre, standard = [float(each) for each in self.centre], self._projection(ZERO, ONE)
        for name, a in directions(self.scale):
            yield Statistic(f"x along {name}", lambda x, a=a: (x - centre) @ a, standard)  # type: ignore[misc]
        rows = whitening(self.scale)
        yield self._radial(lambda x: (((x - centre) @ rows.T) ** 2).sum(axis=1))

    @quantity(Returns.LIST)
    def mode(self) -> list[Real]:
        """The point at which the density is highest."""
        return self.centre


class MultivariateNormal(Elliptical, WithCrossEntropy):
    """The density exp(−(x − mean)ᵀ covariance⁻¹ (x − mean)/2)/√det(2π·covariance)."""

    def __init__(self, mean: Locations, covariance: ScaleMatrix) -> None:
        super().__init__(mean, PositiveDefinite(covariance))

    def density(self, x: Any) -> Product:
        return exp(-self._squared_distance(x) / 2) / self._volume(2)

    def typical_point(self, random: Any) -> Any:
        return self._draw_at(random, 1.0)

    def _projection(self, centre: Exact, scale: Exact) -> Distribution:
        return Normal(centre, scale)

    def _radial(self, squared_distance: Callable[[Any], Any]) -> Statistic:
        name = "the squared Mahalanobis distance"
        return Statistic(name, squared_distance, ChiSquared(Exact(self.dimension)))

    def mean(self) -> list[Real]:
        return self.centre

    def covariance(self) -> Matrix:
        return self.scale

    def _cross_entropy(self, other: Self) -> Real:
        spread: Real = other._matrix.inverse().trace_times(self._matrix)
        return spread / 2 - finite_log(other.density(self.centre))


@parameterisation
class MultivariateNormalByCholesky(MultivariateNormal):
    """The covariance is cholesky·choleskyᵀ."""

    def __init__(self, mean: Locations, cholesky: CholeskyFactor) -> None:
        super().__init__(mean, times_transpose(cholesky))


@parameterisation
class MultivariateNormalByPrecision(MultivariateNormal):
    """The covariance is the inverse of the precision."""

    def __init__(self, mean: Locations, precision: PrecisionMatrix) -> None:
        Elliptical.__init__(self, mean, PositiveDefinite(precision, inverted=True))


class MultivariateStudentT(Elliptical):
    """The density Γ((df + d)/2) (1 + (x − loc)ᵀ scale⁻¹ (x − loc)/df)^(−(df + d)/2) /
    (Γ(df/2) √det(df·π·scale)), in d dimensions. The scale is a matrix in the units of x²."""

    def __init__(self, df: Shape, loc: Locations, scale: ScaleMatrix) -> None:
        super().__init__(loc, PositiveDefinite(scale))
        self.df = df

    def density(self, x: Any) -> Product:
        exponent = (self.df + self.dimension) / 2
        height = gamma_function(exponent) / gamma_function(self.df / 2) / self._volume(self.df)
        return height * power(1 + self._squared_distance(x) / self.df, -exponent)

    def typical_point(self, random: Any) -> Any:
        df = float(self.df)
        return self._draw_at(random, (df / max(random.chisquare(df), 1e-60)) ** 0.5)

    def _projection(self, centre: Exact, scale: Exact) -> Distribution:
        return StudentT(self.df, centre, scale)

    def _radial(self, squared_distance: Callable[[Any], Any]) -> Statistic:
        df, beta = float(self.df), Beta(Exact(self.dimension, 2), self.df / 2)
        name = "m/(df + m), of the squared Mahalanobis distance m"
        return Statistic(name, lambda x: (m := squared_distance(x)) / (df + m), beta)

    def mean(self) -> list[Real]:
        if self.df <= 1:
            raise UndefinedError("Student's distribution has no mean at df ≤ 1")
        return self.centre

    def variance(self) -> Sequence[Real | Infinity]:
        return super().variance() if self.df > 2 else [INF for _ in self.mean()]

    def covariance(self) -> Matrix:
        if self.df <= 2:
            raise UndefinedError("Student's distribution has no covariance at df ≤ 2")
        return scaled(self.scale, self.df / (self.df - 2))

    @quantity(error=ErrorScale.LOGARITHMIC)
    def entropy(self) -> Real:
        """−E[log f(X)], in nats."""
        exponent = (self.df + self.dimension) / 2
        mean_log = ball(exponent).digamma() - ball(self.df / 2).digamma()
        return exponent * mean_log - finite_log(self.density(self.centre))


@parameterisation
class MultivariateStudentTByCholesky(MultivariateStudentT):
    """The scale is cholesky·choleskyᵀ."""

    def __init__(self, df: Shape, loc: Locations, cholesky: CholeskyFactor) -> None:
        super().__init__(df, loc, times_transpose(cholesky))


@parameterisation
class MultivariateStudentTByPrecision(MultivariateStudentT):
    """The scale is the inverse of the precision."""

    def __init__(self, df: Shape, loc: Locations, precision: PrecisionMatrix) -> None:
        Elliptical.__init__(self, loc, PositiveDefinite(precision, inverted=True))
        self.df = df
