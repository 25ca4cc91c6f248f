"""Distributions that are built to have one difficulty each. `Density` states the contract."""

from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Final

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayesref.testbed.target import Array, Density, Floats

_LARGEST_SCORE: Final = 40.0


def numbered(name: str, count: int, form: str = "{}") -> list[str]:
    """name[1], name[2] and so on, or the bare name of a scalar, each put into `form`."""
    return [form.format(f"{name}[{k + 1}]" if count > 1 else name) for k in range(count)]


def written(family: str, **arguments: float) -> str:
    """A distribution as `--expect` takes it."""
    return f"{family}({', '.join(f'{k}={float(v)!r}' for k, v in arguments.items())})"


def by_name(names: Iterable[str], x: Floats) -> dict[str, Floats]:
    return dict(zip(names, np.moveaxis(x, -1, 0), strict=True))


def residual_names(names: Sequence[str]) -> list[str]:
    """The names of the residuals of these parameters, each given all that come before it."""
    earlier = (f"{names[0]} to {name}" if k else name for k, name in enumerate(names))
    return [names[0], *(f"{name} given {e}" for name, e in zip(names[1:], earlier, strict=False))]


def normal_score(below: Array, above: Array) -> Floats:
    """Φ⁻¹ of a cdf, from whichever of its two tails is the smaller, and so has its digits."""
    score = np.copysign(special.ndtri(np.minimum(below, above)), below - above)
    return np.asarray(score.clip(-_LARGEST_SCORE, _LARGEST_SCORE))


def gamma_score(shape: ArrayLike, x: Floats) -> Floats:
    a = np.asarray(shape, dtype=float)
    return normal_score(special.gammainc(a, x), special.gammaincc(a, x))


def _beta_score(a: Floats, b: Floats, logit: Floats) -> Floats:
    p, q = special.expit(logit), special.expit(-logit)
    return normal_score(special.betainc(a, b, p), special.betainc(b, a, q))


def _log_gammas(shapes: Floats, count: int, random: np.random.Generator) -> Floats:
    return np.asarray(np.log(random.gamma(shapes, size=(count, len(shapes)))))


class Normal(Density):
    """Normal(mean, covariance)."""

    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None:
        self._mean = np.asarray(mean, dtype=float)
        self._factor = np.linalg.cholesky(np.asarray(covariance, dtype=float))
        self._whitening = np.linalg.inv(self._factor)
        self.coordinates = numbered("x", len(self._mean))

    def _whitened(self, x: Array) -> Array:
        return (x - self._mean) @ self._whitening.T

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return -(self._whitened(x) ** 2).sum(-1) / 2

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        return -self._whitened(x) @ self._whitening

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        return np.asarray(
            self._mean + random.normal(size=(count, len(self._mean))) @ self._factor.T
        )

    @property
    def marginals(self) -> dict[str, str]:
        moments = zip(self.coordinates, self._mean, np.hypot.reduce(self._factor, 1), strict=True)
        return {name: written("normal", mean=mean, sd=sd) for name, mean, sd in moments}

    def residuals(self, x: Floats) -> dict[str, Floats]:
        return by_name(residual_names(self.coordinates), self._whitened(x))


class Autoregression(Density):
    """Normals of mean 0 and these sds, where x[i] and x[j] have a correlation of ρ^|i − j|."""

    def __init__(self, sds: ArrayLike, rho: float) -> None:
        self._sds, self._rho = np.asarray(sds, dtype=float), rho
        self._innovation_sds = np.full(len(self._sds), (1 - rho**2) ** 0.5)
        self._innovation_sds[0] = 1
        self.coordinates = numbered("x", len(self._sds))

    def _innovations(self, x: Array, xp: ModuleType) -> Array:
        u = x / self._sds
        if not self._rho:
            return u
        steps = xp.concat([u[..., :1], u[..., 1:] - self._rho * u[..., :-1]], axis=-1)
        return steps / self._innovation_sds

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return -(self._innovations(x, xp) ** 2).sum(-1) / 2

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        slope = self._innovations(x, xp) / -self._innovation_sds
        if self._rho:
            slope = xp.concat(
                [slope[..., :-1] - self._rho * slope[..., 1:], slope[..., -1:]], axis=-1
            )
        return slope / self._sds

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        u = random.normal(size=(count, len(self._sds))) * self._innovation_sds
        for k in range(1, len(self._sds)):
            u[:, k] += self._rho * u[:, k - 1]
        return np.asarray(u * self._sds)

    @property
    def marginals(self) -> dict[str, str]:
        sds = zip(self.coordinates, self._sds, strict=True)
        return {name: written("normal", mean=0, sd=sd) for name, sd in sds}

    def residuals(self, x: Floats) -> dict[str, Floats]:
        names = residual_names(self.coordinates) if self._rho else self.coordinates
        return by_name(names, self._innovations(x, np))


class Gammas(Density):
    """Independent rates, each Gamma(shape, rate), as their logs: shape·x − rate·eˣ."""

    def __init__(self, shapes: ArrayLike, rates: ArrayLike) -> None:
        self._shapes, self._rates = np.asarray(shapes, dtype=float), np.asarray(rates, dtype=float)
        self._names = numbered("rate", len(self._shapes))
        self.coordinates = numbered("rate", len(self._shapes), "log({})")

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return (x * self._shapes - xp.exp(x) * self._rates).sum(-1)

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        return self._shapes - xp.exp(x) * self._rates

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        return np.asarray(_log_gammas(self._shapes, count, random) - np.log(self._rates))

    def parameters(self, x: Floats) -> dict[str, Floats]:
        return by_name(self._names, np.exp(x))

    @property
    def marginals(self) -> dict[str, str]:
        own = zip(self._names, self._shapes, self._rates, strict=True)
        return {name: written("gamma", shape=shape, scale=1 / rate) for name, shape, rate in own}

    def residuals(self, x: Floats) -> dict[str, Floats]:
        return by_name(self._names, gamma_score(self._shapes, np.exp(x) * self._rates))


class Betas(Density):
    """Independent probabilities, each Beta(a, b), as their logits: a·x − (a + b)·log(1 + eˣ)."""

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        self._a, self._b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
        self._names = numbered("p", len(self._a))
        self.coordinates = numbered("p", len(self._a), "logit({})")

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return (x * self._a - xp.logaddexp(0, x) * (self._a + self._b)).sum(-1)

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        return self._a - (1 + xp.tanh(x / 2)) / 2 * (self._a + self._b)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        return _log_gammas(self._a, count, random) - _log_gammas(self._b, count, random)

    def parameters(self, x: Floats) -> dict[str, Floats]:
        return by_name(self._names, special.expit(x))

    @property
    def marginals(self) -> dict[str, str]:
        own = zip(self._names, self._a, self._b, strict=True)
        return {name: written("beta", a=a, b=b) for name, a, b in own}

    def residuals(self, x: Floats) -> dict[str, Floats]:
        return by_name(self._names, _beta_score(self._a, self._b, x))


class Dirichlet(Density):
    """Dirichlet(alpha), as the log of each share over the last: Σ alpha·log(share)."""

    def __init__(self, alpha: ArrayLike) -> None:
        self._alpha = np.asarray(alpha, dtype=float)
        self._names = numbered("w", len(self._alpha))
        self.coordinates = [f"log({name}/{self._names[-1]})" for name in self._names[:-1]]

    def _log_shares(self, x: Array, xp: ModuleType) -> Array:
        logs = xp.concat([x, xp.zeros_like(x[..., :1])], axis=-1)
        return logs - _log_sum_exp(logs, xp)[..., None]

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return self._log_shares(x, xp) @ self._alpha

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        return (self._alpha - xp.exp(self._log_shares(x, xp)) * self._alpha.sum())[..., :-1]

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        logs = _log_gammas(self._alpha, count, random)
        return logs[:, :-1] - logs[:, -1:]

    def parameters(self, x: Floats) -> dict[str, Floats]:
        return by_name(self._names, np.exp(self._log_shares(x, np)))

    @property
    def marginals(self) -> dict[str, str]:
        own = zip(self._names, self._alpha, strict=True)
        return {name: written("beta", a=a, b=self._alpha.sum() - a) for name, a in own}

    def residuals(self, x: Floats) -> dict[str, Floats]:
        """Each share's part of what is left is a beta."""
        logs = self._log_shares(x, np)
        later = np.logaddexp.accumulate(logs[..., :0:-1], axis=-1)[..., ::-1]
        rest = self._alpha[:0:-1].cumsum()[::-1]
        scores = _beta_score(self._alpha[:-1], rest, logs[..., :-1] - later)
        return by_name(residual_names(self._names[:-1]), scores)


def _log_sum_exp(logs: Array, xp: ModuleType) -> Array:
    top = logs.max(-1)
    return top + xp.log(xp.exp(logs - top[..., None]).sum(-1))


class Laplaces(Density):
    """Independent Laplace distributions about 0, whose gradient jumps there: −|x|/scale."""

    def __init__(self, scales: ArrayLike) -> None:
        self._scales = np.asarray(scales, dtype=float)
        self.coordinates = numbered("x", len(self._scales))

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return -(abs(x) / self._scales).sum(-1)

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        return -xp.sign(x) / self._scales

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        return random.laplace(0, self._scales, (count, len(self._scales)))

    @property
    def marginals(self) -> dict[str, str]:
        own = zip(self.coordinates, self._scales, strict=True)
        return {name: written("laplace", loc=0, scale=scale) for name, scale in own}

    def residuals(self, x: Floats) -> dict[str, Floats]:
        tail = np.exp(-abs(x) / self._scales) / 2
        return by_name(self.coordinates, np.copysign(normal_score(tail, 1 - tail), x))


class Student(Density):
    """The spherical Student's t: −(df + d)/2 · log(1 + |x|²/df). Its tails go together."""

    def __init__(self, df: float, dimension: int) -> None:
        self._df, self._power = df, df + dimension
        self.coordinates = numbered("x", dimension)

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return -self._power / 2 * xp.log1p((x**2).sum(-1) / self._df)

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        return -self._power * x / (self._df + (x**2).sum(-1, keepdims=True))

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        normals = random.normal(size=(count, len(self.coordinates)))
        return normals / np.sqrt(random.chisquare(self._df, (count, 1)) / self._df)

    @property
    def marginals(self) -> dict[str, str]:
        return dict.fromkeys(self.coordinates, written("student_t", df=self._df, loc=0, scale=1))

    def residuals(self, x: Floats) -> dict[str, Floats]:
        """Given k others, x is a t of df + k degrees, with scale² = (df + Σx²)/(df + k)."""
        dfs = self._df + np.arange(x.shape[-1])
        earlier = np.cumulative_sum(x[..., :-1] ** 2, axis=-1, include_initial=True)
        tail = special.stdtr(dfs, -abs(x) * np.sqrt(dfs / (self._df + earlier)))
        return by_name(
            residual_names(self.coordinates), np.copysign(normal_score(tail, 1 - tail), x)
        )


class Banana(Density):
    """x ~ Normal(0, 1), and y ~ Normal(bend·(x² − 1), width)."""

    coordinates = ("x", "y")

    def __init__(self, bend: float, width: float) -> None:
        self._bend, self._width = bend, width

    def _residual(self, x: Array) -> Array:
        return (x[..., 1] - self._bend * (x[..., 0] ** 2 - 1)) / self._width

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return -(x[..., 0] ** 2 + self._residual(x) ** 2) / 2

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        slope = self._residual(x) / self._width
        return xp.stack([x[..., 0] * (2 * self._bend * slope - 1), -slope], axis=-1)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        x = random.normal(size=count)
        return np.column_stack([x, random.normal(self._bend * (x**2 - 1), self._width)])

    @property
    def marginals(self) -> dict[str, str]:
        return {"x": written("normal", mean=0, sd=1)}

    def residuals(self, x: Floats) -> dict[str, Floats]:
        return {"x": x[..., 0], "y given x": self._residual(x)}


class Funnel(Density):
    """Neal's funnel: v ~ Normal(0, sd), and each x ~ Normal(0, exp(v/2))."""

    def __init__(self, sd: float, elements: int) -> None:
        self._sd, self._elements = sd, elements
        self.coordinates = ["v", *numbered("x", elements)]

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        v, squares = x[..., 0], (x[..., 1:] ** 2).sum(-1)
        return -((v / self._sd) ** 2 + self._elements * v + squares * xp.exp(-v)) / 2

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        v, rest = x[..., :1], x[..., 1:]
        slope = rest * xp.exp(-v)
        of_v = ((rest * slope).sum(-1, keepdims=True) - self._elements) / 2 - v / self._sd**2
        return xp.concat([of_v, -slope], axis=-1)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        v = random.normal(0, self._sd, (count, 1))
        return np.hstack([v, random.normal(0, np.exp(v / 2), (count, self._elements))])

    @property
    def marginals(self) -> dict[str, str]:
        return {"v": written("normal", mean=0, sd=self._sd)}

    def residuals(self, x: Floats) -> dict[str, Floats]:
        names = numbered("x", self._elements, "{} given v")
        return {"v": x[..., 0] / self._sd} | by_name(names, x[..., 1:] * np.exp(-x[..., :1] / 2))


class Ring(Density):
    """A uniform angle, and a squared radius that is Gamma(shape, 1): (shape − 1)·log r² − r²."""

    coordinates = ("x", "y")

    def __init__(self, shape: float) -> None:
        self._shape = shape

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        square = (x**2).sum(-1)
        return (self._shape - 1) * xp.log(square) - square

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        return 2 * x * ((self._shape - 1) / (x**2).sum(-1, keepdims=True) - 1)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        angle, square = random.uniform(-np.pi, np.pi, count), random.gamma(self._shape, size=count)
        return np.asarray((np.sqrt(square) * [np.cos(angle), np.sin(angle)]).T)

    def parameters(self, x: Floats) -> dict[str, Floats]:
        return {"squared radius": (x**2).sum(-1), "angle": np.arctan2(x[..., 1], x[..., 0])}

    @property
    def marginals(self) -> dict[str, str]:
        return {
            "squared radius": written("gamma", shape=self._shape, scale=1),
            "angle": written("uniform", lower=-np.pi, upper=np.pi),
        }

    def residuals(self, x: Floats) -> dict[str, Floats]:
        square, angle = self.parameters(x).values()
        return {
            "squared radius": gamma_score(self._shape, square),
            "angle": normal_score(0.5 + angle / (2 * np.pi), 0.5 - angle / (2 * np.pi)),
        }


class Mixture(Density):
    """Spherical normals with these weights, centres and sds."""

    def __init__(self, weights: ArrayLike, centres: ArrayLike, sds: ArrayLike) -> None:
        self._weights, self._centres = np.asarray(weights), np.asarray(centres, dtype=float)
        self._sds = np.asarray(sds, dtype=float)[:, None]
        self._log_peaks = np.log(self._weights / self._sds[:, 0] ** self._centres.shape[1])
        self.coordinates = numbered("x", self._centres.shape[1])

    def _standardised(self, x: Array) -> Array:
        """Its last two axes are the component and the coordinate."""
        return (x[..., None, :] - self._centres) / self._sds

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return _log_sum_exp(self._log_peaks - (self._standardised(x) ** 2).sum(-1) / 2, xp)

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        z = self._standardised(x)
        logs = self._log_peaks - (z**2).sum(-1) / 2
        shares = xp.exp(logs - _log_sum_exp(logs, xp)[..., None])
        return -(shares[..., None] * z / self._sds).sum(-2)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        chosen = random.choice(len(self._weights), count, p=self._weights)
        return random.normal(self._centres[chosen], self._sds[chosen])

    @property
    def marginals(self) -> dict[str, str]:
        return {
            name: " + ".join(
                f"{weight}*{written('normal', mean=mean, sd=sd)}"
                for weight, mean, sd in zip(self._weights, means, self._sds[:, 0], strict=True)
            )
            for name, means in zip(self.coordinates, self._centres.T, strict=True)
        }

    def residuals(self, x: Floats) -> dict[str, Floats]:
        """Given earlier coordinates, it is the same mixture with their posterior weights."""
        z = self._standardised(x)
        logs = -(z[..., :-1] ** 2) / 2 - np.log(self._sds)
        earlier = np.cumulative_sum(logs, axis=-1, include_initial=True)
        shares = special.softmax(earlier + np.log(self._weights)[:, None], axis=-2)
        below, above = ((shares * special.ndtr(side * z)).sum(-2) for side in (1, -1))
        return by_name(residual_names(self.coordinates), normal_score(below, above))
