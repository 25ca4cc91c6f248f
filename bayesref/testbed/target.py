"""What a sampler is given, and what each kind of posterior must state."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from types import ModuleType
from typing import TYPE_CHECKING, Any, Final, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesref.errors import InvalidError, quoted

if TYPE_CHECKING:
    from bayesref.posterior import Model

Floats: TypeAlias = NDArray[np.float64]
Array: TypeAlias = Any
"""An array of NumPy or of JAX, perhaps traced. Its last axis has the coordinates."""

Tier: TypeAlias = Literal["easy", "hard", "cruel"]
TIERS: Final[tuple[Tier, ...]] = ("easy", "hard", "cruel")


class Density(ABC):
    """A distribution on all of Rᵈ. `xp` is the array's own library, so one formula serves each."""

    coordinates: Sequence[str]

    @abstractmethod
    def log_density(self, x: Array, xp: ModuleType) -> Array:
        """The log density up to a constant, with the Jacobian of any transform."""

    @abstractmethod
    def gradient(self, x: Array, xp: ModuleType) -> Array:
        """The gradient of `log_density`."""

    @abstractmethod
    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Independent draws, a row each."""

    def parameters(self, x: Floats) -> dict[str, Floats]:
        """Each parameter on its own scale."""
        return dict(zip(self.coordinates, np.moveaxis(x, -1, 0), strict=True))

    @property
    def marginals(self) -> Mapping[str, str]:
        """The distribution of each parameter that has a closed form, as `--expect` takes it."""
        return {}

    @property
    def model(self) -> "Model | None":
        """The model whose integrated posterior gives the marginals, if they have no closed form."""
        return None

    def residuals(self, x: Floats) -> dict[str, Floats]:
        """Independent standard normals, each from one parameter's cdf given the earlier ones.

        This is Rosenblatt's transform. Where there are d of them, they determine the distribution.
        One that is named as a parameter is a rising function of that parameter alone.
        """
        return {}


@dataclass(frozen=True, eq=False)
class Target:
    """A posterior on the unconstrained scale, with its exact answers.

    Points are arrays of NumPy or JAX whose last axis has `dimension` coordinates. Other axes are a
    batch, so that all chains can be moved at once.
    """

    name: str
    tier: Tier
    summary: str
    density: Density = field(repr=False)
    easily_missed: str = ""
    """A region that a sound sampler may leave out with no sign in its draws."""

    @property
    def coordinates(self) -> Sequence[str]:
        """What each coordinate of a point is, such as log(sigma2)."""
        return self.density.coordinates

    @property
    def dimension(self) -> int:
        return len(self.density.coordinates)

    def log_density(self, x: Array) -> Array:
        """The log density up to a constant, with the Jacobian. JAX can differentiate it."""
        x = self._point(x)
        with np.errstate(all="ignore"):
            return self.density.log_density(x, x.__array_namespace__())

    def gradient(self, x: Array) -> Array:
        """The gradient of the log density, in the shape of `x`."""
        x = self._point(x)
        with np.errstate(all="ignore"):
            return self.density.gradient(x, x.__array_namespace__())

    def starts(self, chains: int, seed: int | np.random.Generator | None = None) -> Floats:
        """A starting point for each chain, a row each. They are independent, exact draws."""
        if not (isinstance(chains, Integral) and int(chains) > 0):
            raise InvalidError(f"chains must be a whole number from 1, not {quoted(chains)}")
        # A sampler may seed its own generator alike, and must not get these numbers again.
        return self.density.draw(int(chains), np.random.default_rng(seed).spawn(1)[0])

    def constrain(self, x: ArrayLike) -> dict[str, Floats]:
        """The parameters by name, on their own scales."""
        with np.errstate(all="ignore"):
            return self.density.parameters(self._point(np.asarray(x, dtype=float)))

    @property
    def expect(self) -> dict[str, str]:
        """The exact distribution of each parameter that has a closed form, for `check_draws`."""
        return dict(self.density.marginals)

    @property
    def model(self) -> "Model | None":
        """The model, where the answers come from integrating it."""
        return self.density.model

    def _point(self, x: Array) -> Array:
        if not hasattr(x, "__array_namespace__"):
            x = np.asarray(x, dtype=float)
        if x.shape[-1:] != (len(self.density.coordinates),):
            raise InvalidError(
                f"a point of {self.name} has {self.dimension} coordinates on its last axis, unlike"
                f" an array of shape {x.shape}"
            )
        return x
