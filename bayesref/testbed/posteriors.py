"""Posteriors of models with data. `Density` states the contract."""

from abc import abstractmethod
from functools import cached_property
from types import ModuleType
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from bayesref.posterior import Model
from bayesref.posterior.multilevel.posterior import MultilevelPosterior
from bayesref.testbed.densities import by_name, gamma_score, numbered, residual_names, written
from bayesref.testbed.target import Array, Density, Floats

_DIGITS: Final = 5


class Regression(Density):
    """y ~ Normal(X·b, σ), with b ~ Normal(0, σ·prior_sds) and σ² ~ InverseGamma(2, 1).

    With P = XᵀX + diag(prior_sds⁻²), b given σ² is Normal(m = P⁻¹Xᵀy, σ²P⁻¹), and σ² is
    InverseGamma(2 + n/2, 1 + S(m)/2), where S(b) = |y − X·b|² + |b/prior_sds|².
    """

    _PRIOR_SHAPE: Final = 2.0
    _PRIOR_SCALE: Final = 1.0

    def __init__(self, design: Floats, response: Floats, prior_sds: ArrayLike) -> None:
        self.design, self.response = design, response
        self.prior_sds = np.broadcast_to(prior_sds, design.shape[1])
        # The prior enters S as one more row for each coefficient.
        self._rows = np.vstack([design, np.diag(1 / self.prior_sds)])
        self._values = np.append(response, np.zeros(design.shape[1]))
        self._power = self._PRIOR_SHAPE + len(self._rows) / 2
        self._names = numbered("b", design.shape[1])
        self.coordinates = ["log(sigma2)", *self._names]

        self._factor = np.linalg.cholesky(np.linalg.inv(self._rows.T @ self._rows))
        self._mean = np.linalg.lstsq(self._rows, self._values)[0]
        self._shape = self._PRIOR_SHAPE + len(design) / 2
        self._scale = float(self._misfit(self._mean)[1])

    def _misfit(self, b: Array) -> tuple[Array, Array]:
        """The errors, and the prior's scale + S(b)/2."""
        errors = self._values - b @ self._rows.T
        return errors, self._PRIOR_SCALE + (errors**2).sum(-1) / 2

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        return -self._power * x[..., 0] - self._misfit(x[..., 1:])[1] * xp.exp(-x[..., 0])

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        (errors, scale), precision = self._misfit(x[..., 1:]), xp.exp(-x[..., :1])
        parts = scale[..., None] * precision - self._power, errors @ self._rows * precision
        return xp.concat(parts, axis=-1)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        variance = self._scale / random.gamma(self._shape, size=(count, 1))
        offsets = random.normal(size=(count, len(self._mean))) @ self._factor.T
        return np.hstack([np.log(variance), self._mean + np.sqrt(variance) * offsets])

    def parameters(self, x: Floats) -> dict[str, Floats]:
        return {"sigma2": np.exp(x[..., 0])} | by_name(self._names, x[..., 1:])

    @property
    def marginals(self) -> dict[str, str]:
        scales = np.hypot.reduce(self._factor, 1) * (self._scale / self._shape) ** 0.5
        return {"sigma2": written("inverse_gamma", shape=self._shape, scale=self._scale)} | {
            name: written("student_t", df=2 * self._shape, loc=loc, scale=scale)
            for name, loc, scale in zip(self._names, self._mean, scales, strict=True)
        }

    def residuals(self, x: Floats) -> dict[str, Floats]:
        of_variance = -gamma_score(self._shape, self._scale * np.exp(-x[..., :1]))
        of_b = (x[..., 1:] - self._mean) @ np.linalg.inv(self._factor).T * np.exp(-x[..., :1] / 2)
        return by_name(
            residual_names(["sigma2", *self._names]), np.concat([of_variance, of_b], axis=-1)
        )


class Integrated(Density):
    """A posterior with no closed form, whose answers come from integrating its model."""

    @abstractmethod
    def _declared(self) -> Model: ...

    @cached_property
    def model(self) -> Model:
        return self._declared()

    @cached_property
    def _posterior(self) -> MultilevelPosterior:
        return MultilevelPosterior(self.model, _DIGITS)

    def _points(self, parameters: dict[str, Floats]) -> Floats:
        """The inverse of `parameters`."""
        return np.column_stack([parameters[name] for name in self.coordinates])

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        return self._points(self._posterior.draws(count, int(random.integers(2**62))))

    def __getstate__(self) -> dict[str, object]:
        """A target that is sent to another process leaves its integration behind."""
        return {k: v for k, v in vars(self).items() if k not in ("model", "_posterior")}


class Logistic(Integrated):
    """y ~ Bernoulli(expit(X·b)), with each b ~ Normal(0, prior_sd)."""

    def __init__(self, design: Floats, response: ArrayLike, prior_sd: float) -> None:
        self._design, self._response = design, np.asarray(response, dtype=float)
        self._prior_sd = prior_sd
        self.coordinates = [f"b[x{k}]" for k in range(design.shape[1])]

    def _declared(self) -> Model:
        columns = {f"x{k}": column for k, column in enumerate(self._design.T)}
        return Model(
            {"b[X]": written("normal", mean=0, sd=self._prior_sd)},
            {"y": "bernoulli(logit=dot(X, b))"},
            {"y": self._response, **columns},
            columns={"X": "x*"},
        )

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        logits = x @ self._design.T
        likelihood = logits @ self._response - xp.logaddexp(0, logits).sum(-1)
        return likelihood - (x**2).sum(-1) / (2 * self._prior_sd**2)

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        probabilities = (1 + xp.tanh(x @ self._design.T / 2)) / 2
        return (self._response - probabilities) @ self._design - x / self._prior_sd**2


class EightSchools(Integrated):
    """effect ~ Normal(θ, error), θ ~ Normal(μ, τ), μ ~ Normal(0, 5) and τ ~ HalfCauchy(5).

    The data are Rubin's (1981). Unless it is `centred`, the coordinates hold (θ − μ)/τ for θ.
    """

    _EFFECTS: Final = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
    _ERRORS: Final = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
    _PRIOR_SCALE: Final = 5.0

    def __init__(self, *, centred: bool) -> None:
        self._centred, self._names = centred, numbered("theta", 8)
        form = "{}" if centred else "({} - mu)/tau"
        self.coordinates = ["log(tau)", "mu", *numbered("theta", 8, form)]

    def _declared(self) -> Model:
        priors = {
            "tau": written("half_cauchy", scale=self._PRIOR_SCALE),
            "mu": written("normal", mean=0, sd=self._PRIOR_SCALE),
            "theta[school]": "normal(mean=mu, sd=tau)",
        }
        data = {"school": np.arange(1, 9), "effect": self._EFFECTS, "error": self._ERRORS}
        return Model(priors, {"effect": "normal(mean=theta[school], sd=error)"}, data)

    def _parts(self, x: Array, xp: ModuleType) -> tuple[Array, Array, Array, Array]:
        """τ, μ, θ and (θ − μ)/τ."""
        tau, mu, rest = xp.exp(x[..., :1]), x[..., 1:2], x[..., 2:]
        if self._centred:
            return tau, mu, rest, (rest - mu) / tau
        return tau, mu, mu + tau * rest, rest

    def log_density(self, x: Array, xp: ModuleType) -> Array:
        tau, mu, theta, z = self._parts(x, xp)
        squares = (z**2 + ((theta - self._EFFECTS) / self._ERRORS) ** 2).sum(-1)
        priors = -((mu / self._PRIOR_SCALE) ** 2) / 2 - xp.log1p((tau / self._PRIOR_SCALE) ** 2)
        return priors[..., 0] - squares / 2 + (1 - 8 * self._centred) * x[..., 0]

    def gradient(self, x: Array, xp: ModuleType) -> Array:
        tau, mu, theta, z = self._parts(x, xp)
        slope = (self._EFFECTS - theta) / self._ERRORS**2
        if self._centred:
            of_tau, of_mu, of_rest = z**2 - 1, z / tau, slope - z / tau
        else:
            of_tau, of_mu, of_rest = slope * tau * z, slope, slope * tau - z
        of_tau = of_tau.sum(-1, keepdims=True) - xp.tanh(x[..., :1] - np.log(self._PRIOR_SCALE))
        of_mu = of_mu.sum(-1, keepdims=True) - mu / self._PRIOR_SCALE**2
        return xp.concat([of_tau, of_mu, of_rest], axis=-1)

    def _points(self, parameters: dict[str, Floats]) -> Floats:
        tau, mu = parameters["tau"], parameters["mu"]
        theta = np.array([parameters[name] for name in self._names])
        return np.column_stack([np.log(tau), mu, *(theta if self._centred else (theta - mu) / tau)])

    def parameters(self, x: Floats) -> dict[str, Floats]:
        tau, mu, theta, _ = self._parts(x, np)
        return {"tau": tau[..., 0], "mu": mu[..., 0]} | by_name(self._names, theta)

    def residuals(self, x: Floats) -> dict[str, Floats]:
        """Given τ the rest is normal, since each effect is then Normal(μ, √(τ² + error²))."""
        tau, mu, _, z = self._parts(x, np)
        weights = 1 / (tau**2 + self._ERRORS**2)
        precision = weights.sum(-1) + self._PRIOR_SCALE**-2
        of_mu = (mu[..., 0] - weights @ self._EFFECTS / precision) * np.sqrt(precision)
        of_theta = (z - tau * weights * (self._EFFECTS - mu)) / (self._ERRORS * np.sqrt(weights))
        names = numbered("theta", 8, "{} given tau and mu")
        return {"mu given tau": of_mu} | by_name(names, of_theta)
