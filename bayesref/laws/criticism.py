"""Criticism and comparison of the conjugate models, against quadrature of prior × likelihood."""

from functools import partial
from typing import Any, Final

from flint import arb

from bayesref.errors import UndecidedError
from bayesref.laws.answers import rational, real
from bayesref.laws.conjugacy import model_law
from bayesref.laws.measures.continuous import Continuous
from bayesref.laws.measures.model import Values
from bayesref.laws.measures.models import conjugate_models, model_of
from bayesref.laws.registry import Given, law
from bayesref.laws.strategies import arguments_of
from bayesref.laws.trial import Trial


class Stated:
    """A model with its arguments. Its posterior is kept, so that integrals share their nodes."""

    def __init__(self, subject: str, given: Values) -> None:
        model = model_of(subject)
        self.prior, self.posterior = model.prior_kernel(given), model.posterior(given)
        self._log_likelihood = model.log_likelihood(given)

    def evidence(self) -> arb:
        return self.posterior.total / Continuous(self.prior).total

    def likelihood(self, theta: Any) -> arb:
        if not self.prior.first < real(theta) < self.prior.last:
            raise UndecidedError("the point is at an end of the support")
        return self._log_likelihood(real(theta)).exp()


def under(subject: str, prior: list[Any], data: Values) -> Stated:
    names = model_of(subject).prior.values()
    return Stated(subject, {**data, **dict(zip(names, prior, strict=True))})


def _with_rivals(trial: Trial, given: Given) -> list[Stated]:
    rivals = [under(trial.subject, row, given) for row in given["rivals"]]
    return [Stated(trial.subject, given), *rivals]


def require_list(trial: Trial, operation: str, given: Given, truths: list[arb]) -> None:
    if trial.offers(operation):
        found = trial.numbers(len(truths), operation, given)
        for place, (value, truth) in enumerate(zip(found, truths, strict=True), 1):
            trial.equal(f"entry {place} of {operation}", value, truth)


def weighed(evidences: list[arb], weights: list[Any]) -> tuple[list[arb], arb]:
    """Posterior probabilities, and the average evidence."""
    joint = [real(weight) * each for weight, each in zip(weights, evidences, strict=True)]
    total = sum(joint, arb(0))
    return [part / total for part in joint], total / sum(map(real, weights))


@model_law(
    "criticism.several_models",
    needs=["model_probabilities|bayes_factors"],
    inputs=arguments_of("model_probabilities"),
    examples=3,
)
def several_models(trial: Trial, given: Given) -> None:
    """Models' probabilities go as prior weight × evidence, and factors as evidence (Whelan 4.5)."""
    evidences = [stated.evidence() for stated in _with_rivals(trial, given)]
    require_list(trial, "model_probabilities", given, weighed(evidences, given["weights"])[0])
    require_list(trial, "bayes_factors", given, [evidences[0] / other for other in evidences[1:]])


@model_law(
    "criticism.sensitivity",
    needs=["posterior_sensitivity|bayes_factor_sensitivity"],
    inputs=arguments_of("bayes_factor_sensitivity"),
    examples=2,
)
def sensitivity(trial: Trial, given: Given) -> None:
    """Each entry of a sensitivity is what that prior alone would give (Gill, step III)."""
    models = _with_rivals(trial, given)
    factors = [stated.evidence() / stated.likelihood(given["null_value"]) for stated in models]
    require_list(trial, "bayes_factor_sensitivity", given, factors)
    if not trial.offers("posterior_sensitivity"):
        return
    found = trial.value("posterior_sensitivity", given)
    columns = [found.get(name) if isinstance(found, dict) else None for name in ("mean", "sd")]
    is_table = all(isinstance(column, list) and len(column) == len(models) for column in columns)
    trial.require(is_table, "posterior_sensitivity should give a mean and an sd for each prior")
    for place, truth in enumerate(stated.posterior for stated in models):
        if any(truth.diverges(1)):
            continue
        trial.equal(f"mean {place + 1}", found["mean"][place], truth.mean(), scale=truth.spread)
        if not any(truth.diverges(2)):
            trial.equal(f"sd {place + 1}", found["sd"][place], truth.variance().sqrt())


_CRITERIA: Final = "bic|dic|effective_parameters"


@law(
    "criticism.criteria",
    subjects=partial(conjugate_models, lambda model: model.is_whole and model.size),
    needs=[_CRITERIA],
    inputs=arguments_of("dic"),
    examples=8,
)
def criteria(trial: Trial, given: Given) -> None:
    """BIC is the least deviance plus log n, and DIC is the mean deviance plus its excess over the
    deviance at the mean."""
    model = model_of(trial.subject)
    size, best = real(given[model.size]), model.best_fit(given).log_likelihood
    truths = {}
    if size > 0 and best.is_finite():
        truths["bic"] = model.parameters * size.log() - 2 * best
    if fits := model.posterior_fits(given):
        at_means, shortfall = fits
        truths |= {"dic": 4 * shortfall - 2 * at_means, "effective_parameters": 2 * shortfall}
    for operation in trial.offered(_CRITERIA):
        if operation in truths:
            trial.equal(operation, trial.number(operation, given), truths[operation], scale=1)
        else:
            trial.refuses(operation, given)


def _require_linear(
    trial: Trial, truth: Continuous, estimate: arb, risk: arb, under: arb, over: arb
) -> None:
    """`under` and `over` are the costs of each unit by which the estimate is below or above θ."""
    below, above = truth.tails(estimate)
    trial.equal("the expected cost of a step up", over * below, under * above)
    short = truth.expectation(lambda x: x - estimate, 1, lower=estimate.mid())
    past = truth.expectation(lambda x: estimate - x, 1, upper=estimate.mid())
    trial.equal("the risk", risk, under * short + over * past)


_ESTIMATES: Final = "squared_loss_estimate|absolute_loss_estimate|linear_loss_estimate"


@model_law(
    "criticism.bayes_estimates",
    needs=[_ESTIMATES],
    inputs=arguments_of("linear_loss_estimate"),
    examples=4,
)
def bayes_estimates(trial: Trial, given: Given) -> None:
    """At a Bayes estimate the expected loss is level, and equals the risk (Whelan §2.2)."""
    truth = Stated(trial.subject, given).posterior
    for operation in trial.offered(_ESTIMATES):
        if any(truth.diverges(2 if operation.startswith("squared") else 1)):
            trial.refuses(operation, given)
            continue
        estimate, risk = trial.fields(["estimate", "risk"], operation, given).values()
        if operation.startswith("squared"):
            trial.equal("the squared-loss estimate", estimate, truth.mean(), scale=truth.spread)
            trial.equal("its risk", risk, truth.variance())
        elif operation.startswith("absolute"):
            _require_linear(trial, truth, estimate, risk, arb(1), arb(1))
        else:
            costs = real(given["under_cost"]), real(given["over_cost"])
            _require_linear(trial, truth, estimate, risk, *costs)


@law(
    "criticism.model_files",
    subjects=["poisson_model"],
    needs=["dic", "model_probabilities", "linear_loss_estimate"],
    inputs=arguments_of("linear_loss_estimate"),
    examples=3,
    doubles=False,
)
def model_files(trial: Trial, given: Given) -> None:
    """Criticism of a conjugate model that is written as a model file gives the closed forms."""
    from bayesref.posterior import Model
    from bayesref.posterior.criticism import bayes_estimate, compare

    numbers = {name: rational(value) for name, value in given.items()}
    likelihood = {"y": "poisson(rate=x * ({exposure}))".format(**numbers)}
    prior = "gamma(shape={shape}, scale={scale})".format(**numbers)
    model = Model({"x": prior}, likelihood, {"y": [given["count"]]})
    row = compare([model, model.with_priors(x="gamma(shape=2, scale=3)")], digits=26)["model 1"]
    loss = "linear(under={under_cost}, over={over_cost})".format(**numbers)
    row |= bayes_estimate(model, loss, digits=26)["x"]
    closed = {
        "dic": trial.number("dic", given),
        "probability": trial.numbers(2, "model_probabilities", given, rivals=[[2, 3]])[0],
        **trial.fields(["estimate", "risk"], "linear_loss_estimate", given),
    }
    for name, value in closed.items():
        if row[name].undecided:
            raise UndecidedError(row[name].reason)
        trial.equal(f"the file's {name}", row[name].ball, value, scale=int(name == "dic"))
