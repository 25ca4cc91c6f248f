"""What a distribution of vectors or of matrices answers, from the few formulas that it supplies."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NoReturn, Self

from bayesref.declarations.arguments import MatrixPoint, SampleSize, Seed, VectorPoint
from bayesref.declarations.constraints import Constraint, require_square
from bayesref.declarations.operations import ErrorScale, Meaning, Returns, quantity
from bayesref.distributions.base import Number, refuse_to_sample
from bayesref.distributions.gradients import Gradient, Member, log_density_gradient, no_gradient
from bayesref.distributions.multivariate.statistics import Statistic
from bayesref.errors import InvalidError
from bayesref.numerics.exact import ZERO, Infinity
from bayesref.numerics.matrices import Matrix, diagonal
from bayesref.numerics.products import NOTHING, Product
from bayesref.numerics.working import Real, sqrt


def require_length(name: str, value: Any, dimension: int) -> None:
    if len(value) != dimension:
        raise InvalidError(f"{name} must have a length of {dimension}, not {len(value)}")


class Multivariate(Member, ABC):
    discrete: ClassVar[bool] = False
    slowness: ClassVar[int] = 4
    constraint: ClassVar[Constraint | None] = None
    """Its support, if that is not the whole space."""
    dimension: int

    @abstractmethod
    def density(self, x: Any) -> Product:
        """The density or mass at a point of the support. It must not branch on a value."""

    @abstractmethod
    def typical_point(self, random: Any) -> Any:
        """A point for a test case, by a NumPy generator: a draw, but kept from being singular."""

    @abstractmethod
    def statistics(self, dimension: int) -> Iterator[Statistic]:
        """Those by which draws are tested: a vector's entries in order, and then joint ones."""

    def offsets(self) -> Any:
        """What a generator adds to each entry of a draw, whose rounding the entry then carries."""
        return 0

    def contains(self, x: Any) -> bool:
        require_length("x", x, self.dimension)
        return self.constraint is None or self.constraint.holds(x)

    def density_anywhere(self, x: Any) -> Product:
        return self.density(x) if self.contains(x) else NOTHING

    def _gradient(self, x: Any, x_name: str = "x") -> Gradient:
        if not self.contains(x):
            raise no_gradient()
        return log_density_gradient(self, x, None if self.discrete else x_name)


class OfVectors(Multivariate):
    def event_shape(self) -> tuple[int, ...]:
        return (self.dimension,)

    @quantity(meaning=Meaning.DENSITY)
    def pdf(self, x: VectorPoint) -> Number:
        """The density at x, or the mass if discrete. At a singular matrix it is 0."""
        return self.density_anywhere(x).value()

    @quantity(error=ErrorScale.LOGARITHMIC, log_of="pdf")
    def logpdf(self, x: VectorPoint) -> Number:
        """The natural log of pdf."""
        return self.density_anywhere(x).log()

    @quantity(Returns.GRADIENT, ErrorScale.LOGARITHMIC, gradient_of="logpdf")
    def logpdf_grad(self, x: VectorPoint) -> Gradient:
        """The partial derivatives of logpdf by each real argument, and by x if continuous."""
        return self._gradient(x)

    @quantity(Returns.LIST)
    @abstractmethod
    def mean(self) -> list[Real]:
        """E[X], a list or a matrix as X is."""

    @quantity(Returns.MATRIX)
    @abstractmethod
    def covariance(self) -> Matrix:
        """E[(X − mean)(X − mean)ᵀ]."""

    @quantity(Returns.LIST, meaning=Meaning.VARIANCE)
    def variance(self) -> Sequence[Real | Infinity]:
        """The variance of each entry."""
        return diagonal(self.covariance())

    @quantity(Returns.LIST, meaning=Meaning.SD)
    def sd(self) -> list[Real | Infinity]:
        """The square root of each entry's variance."""
        return [each if isinstance(each, Infinity) else sqrt(each) for each in self.variance()]

    @quantity(Returns.DRAWS)
    def sample(self, size: SampleSize, seed: Seed) -> NoReturn:
        """Independent draws, each a list. Graded by check, and not evaluated."""
        refuse_to_sample()


class OfMatrices(Multivariate):
    def event_shape(self) -> tuple[int, ...]:
        return self.dimension, self.dimension

    def contains(self, x: Matrix) -> bool:
        require_square(x)
        return super().contains(x)

    @quantity(meaning=Meaning.DENSITY)
    def pdf(self, x: MatrixPoint) -> Number:
        """The density of the entries of x on and below its diagonal; 0 at a singular matrix."""
        return self.density_anywhere(x).value()

    @quantity(error=ErrorScale.LOGARITHMIC, log_of="pdf")
    def logpdf(self, x: MatrixPoint) -> Number:
        """The natural log of pdf."""
        return self.density_anywhere(x).log()

    @quantity(Returns.GRADIENT, ErrorScale.LOGARITHMIC, gradient_of="logpdf")
    def logpdf_grad(self, x: MatrixPoint) -> Gradient:
        """The partial derivatives of logpdf by each real argument, and by x if continuous."""
        return self._gradient(x)

    @quantity(Returns.MATRIX)
    @abstractmethod
    def mean(self) -> Matrix:
        """E[X], a list or a matrix as X is."""

    @quantity(Returns.MATRIX, meaning=Meaning.VARIANCE)
    @abstractmethod
    def variance(self) -> Matrix:
        """The variance of each entry."""

    @quantity(Returns.MATRIX)
    @abstractmethod
    def mode(self) -> Matrix:
        """The matrix at which the density is highest."""

    @quantity(Returns.DRAWS)
    def sample(self, size: SampleSize, seed: Seed) -> NoReturn:
        """Independent draws, each a list of rows. Graded by check, and not evaluated."""
        refuse_to_sample()


class WithCrossEntropy(Multivariate):
    """A family whose cross-entropy has a closed form, from which entropy and KL follow."""

    @abstractmethod
    def _cross_entropy(self, other: Self) -> Real:
        """−E[log g(X)], where g is the other member's density."""

    @quantity(error=ErrorScale.LOGARITHMIC)
    def entropy(self) -> Real:
        """−E[log f(X)], in nats."""
        return self._cross_entropy(self)

    @quantity(error=ErrorScale.LOGARITHMIC, of_two=True)
    def kl(self, other: Self) -> Number:
        """The Kullback–Leibler divergence E[log f(X) − log f₂(X)] from a second member, in nats."""
        if self.dimension != other.dimension:
            raise InvalidError("the two distributions must have the same dimension")
        return ZERO if self.given == other.given else self._cross_entropy(other) - self.entropy()
