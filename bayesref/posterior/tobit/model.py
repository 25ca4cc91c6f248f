"""The Tobit model of Gill's slides: y = max(0, Xβ + ε), with ε ~ N(0, σ²)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike, NDArray
from scipy import optimize

from bayesref.errors import (
    BayesrefError,
    InvalidError,
    UndecidedError,
    UndefinedError,
    quoted,
    suggestion,
)
from bayesref.files.tables import Table
from bayesref.posterior.model import Model
from bayesref.posterior.multilevel.censored.regression import (
    COLLINEAR,
    CensoredRegression,
    rank,
    unit_columns,
)
from bayesref.posterior.multilevel.declarations import Declarations
from bayesref.posterior.multilevel.formulas import LOG_TWO_PI, Floats, triangle
from bayesref.posterior.multilevel.joint import Factor
from bayesref.posterior.rows import as_table
from bayesref.posterior.tobit.settings import IN_DOUBT, LARGEST, NOT_NEGATIVE, model_arguments
from bayesref.posterior.written import Lines, line_name
from bayesref.symbolic import algebra

if TYPE_CHECKING:
    from bayesref.posterior.tobit.posterior import TobitPosterior

INTERCEPT = "Intercept"
VARIANCE = "sigma2"
PRIORS = ("scaled", "independent")

MAX_COEFFICIENTS = 500
LARGEST_SQUARE = 1e100
"""For `B0` and `gamma1`, whose units are squared."""
SETTINGS = ("beta0", "B0", "gamma0", "gamma1")
_MARGIN = 1e-6


class TobitModel(Model):
    """Data and priors: σ² ~ IG(gamma0/2, gamma1/2), and each β ~ N(beta0, σ²/B0) or N(beta0, 1/B0).

    `predictors` has one row for each response. A `B0`, `gamma0` or `gamma1` of 0 is the improper
    limit of its prior. The model is written as `lines` only when they are needed.
    """

    is_small = False
    source: tuple[Table, str, list[str]] | None = None
    """The table, the response's name and the predictors' names, if the model was read from one."""

    def __init__(
        self,
        response: ArrayLike,
        predictors: ArrayLike | None = None,
        *,
        beta0: ArrayLike = 0.0,
        B0: float,
        gamma0: float,
        gamma1: float,
        coefficient_prior: str = "scaled",
        names: Sequence[str] | None = None,
        intercept: bool = True,
    ) -> None:
        self.response = _responses(response)
        columns = _columns(predictors, len(self.response))
        self.design = (
            np.column_stack([np.ones(len(columns)), columns]) if intercept else columns.copy()
        )
        self.coefficients = _coefficient_names(names, columns.shape[1], intercept)
        sizes = abs(np.column_stack([self.design, self.response])).max(axis=0)
        if ((sizes > 0) & (sizes < 1 / LARGEST_SQUARE)).any():
            raise InvalidError(f"a column is all below {1 / LARGEST_SQUARE:g}; change its units")
        self.beta0 = _prior_means(beta0, self.coefficients)
        self.B0 = _not_negative(B0, "B0", LARGEST_SQUARE)
        self.gamma0 = _not_negative(gamma0, "gamma0")
        self.gamma1 = _not_negative(gamma1, "gamma1", LARGEST_SQUARE)
        if coefficient_prior not in PRIORS:
            raise InvalidError(
                f'coefficient_prior is {quoted(coefficient_prior)}, not "scaled" or "independent"'
                + suggestion(str(coefficient_prior), PRIORS)
            )
        self.coefficient_prior = coefficient_prior
        self._check_proper()

    @classmethod
    def from_table(cls, settings: Mapping[str, Any], data: Table) -> "TobitModel":
        """The model that a model file's `[tobit]` table describes."""
        arguments = model_arguments(settings, data)
        try:
            model = cls(**arguments)
        except InvalidError as error:
            raise InvalidError(f"[tobit] {error}") from None
        model.source = data, settings["response"], arguments["names"]
        return model

    def with_settings(self, **changes: Any) -> "TobitModel":
        """This model with other arguments."""
        kept = {key: getattr(self, key) for key in ("response", *SETTINGS, "coefficient_prior")}
        kept |= {"predictors": self.design, "names": self.coefficients, "intercept": False}
        return TobitModel(**kept | changes)

    @cached_property
    def lines(self) -> Lines:  # type: ignore[override]
        """An improper prior is completed by `unwritten_factors`."""
        taken = {name.casefold() for name in self.names}

        def unused(name: str) -> str:
            return unused(f"{name}_") if name in taken else name

        shape, scale = self.gamma0 / 2, self.gamma1 / 2
        inverse_gamma = f"inverse_gamma(shape={shape!r}, scale={scale!r})"
        priors = {VARIANCE: inverse_gamma if shape and scale else "log_flat"}
        spread = f"{VARIANCE if self.scaled else 1}/{self.B0!r}"
        data, terms = {unused("response"): self.response}, []
        for j, (name, mean) in enumerate(zip(self.coefficients, self.beta0.tolist(), strict=True)):
            priors[name] = f"normal(mean={mean!r}, variance={spread})" if self.B0 else "flat"
            data[column := unused(f"c{j}")] = self.design[:, j]
            quote = next((each for each in "`'" if each not in name), '"')
            terms.append(f"{quote}{name}{quote}*{column}")
        line = f"censored(normal(mean={' + '.join(terms)}, variance={VARIANCE}), lower=0)"
        return Lines(priors, {unused("response"): line}, as_table(data))

    @cached_property
    def unwritten_factors(self) -> list[Factor]:
        """The part σ^(−a)·exp(−b/2σ²) of an improper prior, which `lines` cannot hold."""
        a, b = (0.0, 0.0) if self.gamma0 and self.gamma1 else (self.gamma0, self.gamma1)
        a += len(self.beta0) * (self.scaled and not self.B0)
        t = algebra.variable(VARIANCE)
        return [
            Factor(
                line_name("priors", VARIANCE),
                -term * fmpq(*weight.as_integer_ratio()) / 2,
                np.ones(1),
                t,
            )
            for term, weight in ((t, a), (algebra.exp(-t), b))
            if weight
        ]

    @cached_property
    def declarations(self) -> Declarations:
        found = Declarations(self.lines)
        joint = found.joint
        variance, *coefficients = joint.quantities
        found.joint = replace(
            joint,
            factors=(*joint.factors, *self.unwritten_factors),
            quantities=(*coefficients, variance),
        )
        return found

    def with_lines(self, **changes: Any) -> Model:
        if self.unwritten_factors:
            raise InvalidError("this improper prior cannot be written as lines; raise the zeros")
        return super().with_lines(**changes)

    @cached_property
    def regression(self) -> CensoredRegression:
        count = len(self.beta0)
        flat = 0 if self.scaled or self.B0 else count

        def log_prior(s: Floats) -> Floats:
            kernel = self.gamma0 * s - self.gamma1 * np.exp(2 * s) / 2
            return np.asarray(kernel + self.log_prior_constant + math.log(2))

        return CensoredRegression(
            self.names,
            self.design,
            self.response,
            self.censored,
            self.beta0,
            np.full(count, self.B0),
            self.scaled,
            log_prior,
            tail_index=self.gamma0 + (self.observed - flat),
        )

    def posterior(self, digits: int | None = None) -> "TobitPosterior":
        from bayesref.posterior.tobit.posterior import TobitPosterior

        return TobitPosterior(self, digits)

    def __repr__(self) -> str:
        return (
            f"<TobitModel: {len(self.response)} rows, {self.censored.sum()} censored,"
            f" {len(self.coefficients)} coefficients, {self.coefficient_prior} prior>"
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters: the coefficients, then `sigma2`."""
        return (*self.coefficients, VARIANCE)

    @property
    def rows(self) -> int:
        return len(self.response)

    @property
    def scaled(self) -> bool:
        """Whether the coefficients' prior variance is proportional to σ²."""
        return self.coefficient_prior == "scaled"

    @property
    def proper(self) -> bool:
        """Whether the prior integrates to 1, so that there is an evidence."""
        return min(self.B0, self.gamma0, self.gamma1) > 0

    @cached_property
    def censored(self) -> NDArray[np.bool_]:
        """Which rows have a response of 0."""
        return np.equal(self.response, 0)

    @cached_property
    def observed(self) -> int:
        """The number of rows that are not censored."""
        return int(np.count_nonzero(self.response))

    def log_joint(self, beta: ArrayLike, sigma2: ArrayLike) -> Floats:
        """The log of prior × likelihood, a density in β and σ²."""
        variance = np.asarray(sigma2, dtype=float)
        spread = variance if self.scaled else np.ones_like(variance)
        distance = ((np.asarray(beta, dtype=float) - self.beta0) ** 2).sum(-1)
        of_beta = len(self.beta0) * np.log(spread) + self.B0 * distance / spread
        of_variance = (self.gamma0 + 2) * np.log(variance) + self.gamma1 / variance
        prior = self.log_prior_constant - (of_beta + of_variance) / 2
        return np.asarray(prior + self.regression.log_likelihood(beta, sigma2))

    @property
    def log_prior_constant(self) -> float:
        """The log of the prior's normalising constant, taken as 0 if the prior is improper."""
        if not self.proper:
            return 0.0
        of_variance = self.gamma0 / 2 * math.log(self.gamma1 / 2) - math.lgamma(self.gamma0 / 2)
        return of_variance + len(self.beta0) * (math.log(self.B0) - LOG_TWO_PI) / 2

    def _check_proper(self) -> None:
        """Accept an improper prior only where the uncensored rows make the posterior proper."""
        data = self.regression
        if data.tail_index <= 0:
            raise UndefinedError(
                f"the posterior is improper with {self.observed} uncensored rows; raise gamma0"
            )
        if not self.B0 and rank(data.observed_root[:, :-1]) < len(self.coefficients):
            raise self._refusal(
                self.design,
                "B0 = 0 is a flat prior, and the uncensored rows do not determine every coefficient"
                " (they are too few, or columns are collinear)",
                "B0",
                self._has_free_direction(),
            )
        if not self.gamma1 and rank(data.penalised_root) == rank(data.penalised_root[:, :-1]):
            raise self._refusal(
                np.column_stack([self.design, self.response]),
                "gamma1 = 0 leaves σ² free to shrink to 0, since the uncensored rows can be fitted"
                " exactly",
                "gamma1",
                self._has_exact_fit(),
            )

    def _refusal(self, table: Floats, cause: str, key: str, is_improper: bool) -> BayesrefError:
        if is_rank_in_doubt(table[~self.censored]):
            return UndecidedError(f"{IN_DOUBT}, or give {key} above 0")
        if is_improper:
            return UndefinedError(f"{cause}; give {key} above 0")
        return UndecidedError(
            f"{cause}. The censored rows may make the posterior proper, but it cannot be"
            f" integrated; give {key} above 0"
        )

    def _has_free_direction(self) -> bool:
        """Whether some direction of β moves no uncensored row, and raises no censored one."""
        design = unit_columns(self.design)
        if rank(design) < design.shape[1]:
            return True
        pulls = design[self.censored] @ _null_space(design[~self.censored])
        found = optimize.linprog(pulls.sum(axis=0), pulls, np.zeros(len(pulls)), bounds=(-1, 1))
        return bool((found.fun or 0) < -_MARGIN)

    def _has_exact_fit(self) -> bool:
        """Whether a β that fits the uncensored rows exactly puts every censored one below 0."""
        if self.scaled and self.B0:
            return bool((self.design[self.censored] @ self.beta0 <= 0).all())
        # With t > 0 for the response's weight, maximise the margin m: Xβ = ty, and Xβ + m ≤ 0.
        rows = unit_columns(np.column_stack([self.design, -self.response]))
        free = _null_space(rows[~self.censored])
        sides = np.vstack([rows[self.censored] @ free, -free[-1]])
        sides = np.column_stack([sides, np.abs(sides).max(axis=1) > 0])
        margin = -np.eye(sides.shape[1])[-1]
        found = optimize.linprog(margin, sides, np.zeros(len(sides)), bounds=(-1, 1))
        return bool((found.fun or 0) < -_MARGIN)


def _null_space(rows: Floats) -> Floats:
    """An orthonormal basis of the directions that no row sees. The columns have lengths up to 1."""
    square = triangle(np.vstack([rows, np.zeros((rows.shape[1],) * 2)]))
    _, spectrum, directions = np.linalg.svd(square)
    return np.asarray(directions[spectrum <= COLLINEAR].T)


def is_rank_in_doubt(matrix: Floats) -> bool:
    """Whether columns seem collinear only because they vary so little beside their size."""
    ones = np.ones(len(matrix))
    plain, centred = (np.column_stack([ones, each]) for each in (matrix, matrix - matrix[:1]))
    return len(matrix) > 1 and rank(centred) > rank(plain)


def _numbers(values: object, what: str, largest: float = LARGEST) -> Floats:
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InvalidError(f"{what} must hold only numbers, not {quoted(values)}") from None
    bad = np.argwhere(~(np.abs(np.atleast_1d(numbers)) <= largest))
    if len(bad):
        place = f" in row {bad[0][0] + 1}" if numbers.ndim else ""
        value = np.atleast_1d(numbers)[tuple(bad[0])]
        raise InvalidError(f"{what} is {value}{place}; it must be a number within ±{largest:g}")
    return numbers


def _responses(values: ArrayLike) -> Floats:
    response = _numbers(values, "the response")
    if response.ndim != 1 or not len(response):
        raise InvalidError("the response must be a list of at least one number")
    if response.min() < 0:
        row = int(np.argmax(response < 0))
        raise InvalidError(f"the response is {response[row]} in row {row + 1}; {NOT_NEGATIVE}")
    return response


def _columns(values: ArrayLike | None, rows: int) -> Floats:
    columns = np.empty((rows, 0)) if values is None else _numbers(values, "a predictor")
    if columns.ndim == 1:
        columns = columns[:, None]
    if columns.ndim != 2 or len(columns) != rows:
        raise InvalidError(f"predictors has shape {columns.shape}, but there are {rows} responses")
    return columns


def _coefficient_names(names: Sequence[str] | None, count: int, intercept: bool) -> tuple[str, ...]:
    given = [f"x{j + 1}" for j in range(count)] if names is None else list(names)
    if len(given) != count:
        raise InvalidError(f"there are {len(given)} names for {count} predictors")
    coefficients = [INTERCEPT] * intercept + given
    if not 0 < len(coefficients) <= MAX_COEFFICIENTS:
        raise InvalidError(
            f"predictors give {len(coefficients)} coefficients; 1 to {MAX_COEFFICIENTS} are allowed"
        )
    for name in given:
        if [*coefficients, VARIANCE].count(name) > 1:
            raise InvalidError(
                f"predictors give two parameters the name {quoted(name)}; remove or rename one"
            )
    return tuple(coefficients)


def _prior_means(values: ArrayLike, coefficients: Sequence[str]) -> Floats:
    means = _numbers(values, "beta0")
    if means.shape not in ((), (len(coefficients),)):
        raise InvalidError(
            f"beta0 has {means.size} numbers; give one number, or one for each of the"
            f" {len(coefficients)} coefficients, starting with {quoted(coefficients[0])}"
        )
    return np.full(len(coefficients), means)


def _not_negative(value: float, key: str, largest: float = LARGEST) -> float:
    number = _numbers(value, key, largest)
    if number.ndim or number < 0 or 0 < number < 1 / largest:
        raise InvalidError(f"{key} is {number}; it must be one number, 0 or from {1 / largest:g}")
    return float(number)
