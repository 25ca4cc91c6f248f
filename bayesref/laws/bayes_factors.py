"""Evidence and Bayes factors (Whelan §4; Gill, on Bayes factors)."""

from typing import Any, Final

from flint import arb

from bayesref import catalogue
from bayesref.errors import UndecidedError
from bayesref.laws.answers import HUGE, rational, real
from bayesref.laws.conjugacy import ask_posterior, model_law, whole_model_law
from bayesref.laws.measures.continuous import Continuous
from bayesref.laws.measures.measure import Kernel
from bayesref.laws.measures.model import Values
from bayesref.laws.measures.models import model_of
from bayesref.laws.registry import Given, law
from bayesref.laws.strategies import arguments_of, with_batches, with_rival_priors
from bayesref.laws.trial import Trial

# Logs come first, so that they are judged even where the factor itself overflows.
_EVIDENCE: Final = "log_evidence|evidence"
AGAINST_POINT: Final = "log_bayes_factor|bayes_factor"
_BETWEEN: Final = "log_bayes_factor_between|bayes_factor_between"


def ask_factor(trial: Trial, operation: str, given: Values, /, **more: Any) -> arb:
    """The factor itself, whether the operation gives it or its log."""
    answer = trial.number(operation, given, **more)
    trial.require(answer.is_finite(), f"{operation} should be finite")
    return answer.exp() if operation.startswith("log") else answer


def _as_second(trial: Trial, prior: Values) -> dict[str, Any]:
    """A prior's arguments, under the names that they have as the other one of two."""
    seconds = catalogue.find(f"{trial.subject}.bayes_factor_between").own_arguments
    firsts = model_of(trial.subject).prior.values()
    return {second.name: prior[first] for first, second in zip(firsts, seconds, strict=True)}


def null_value(trial: Trial, given: Given) -> arb:
    null, prior = real(given["null_value"]), model_of(trial.subject).prior_kernel(given)
    if not prior.first < null < prior.last:
        raise UndecidedError("the null value is at an end of the support")
    return null


def require_factor(trial: Trial, operation: str, given: Values, truth: arb) -> None:
    answer, is_log = trial.number(operation, given), operation.startswith("log")
    trial.equal(operation, answer, truth.log() if is_log else truth, scale=int(is_log))


@model_law("evidence.quadrature", needs=[_EVIDENCE], inputs=arguments_of("evidence"), examples=20)
def evidence(trial: Trial, given: Given) -> None:
    """The evidence is the integral of prior × likelihood (Whelan 4.7)."""
    truth = model_of(trial.subject).evidence(given)
    for operation in trial.offered(_EVIDENCE):
        require_factor(trial, operation, given, truth)


@model_law(
    "bayes_factor.against_point",
    needs=[AGAINST_POINT],
    inputs=arguments_of("bayes_factor"),
    examples=12,
)
def against_point(trial: Trial, given: Given) -> None:
    """Against a point, the factor is the evidence over the likelihood there (Whelan 4.6, 4.13)."""
    model = model_of(trial.subject)
    truth = model.evidence(given) / model.log_likelihood(given)(null_value(trial, given)).exp()
    for operation in trial.offered(AGAINST_POINT):
        require_factor(trial, operation, given, truth)


@model_law(
    "bayes_factor.savage_dickey",
    needs=[AGAINST_POINT, "posterior_pdf"],
    inputs=arguments_of("bayes_factor"),
    examples=12,
)
def savage_dickey(trial: Trial, given: Given) -> None:
    """Against a point, the factor is the prior over the posterior density there (Whelan 2.7)."""
    prior = Continuous(model_of(trial.subject).prior_kernel(given)).density(
        null_value(trial, given)
    )
    posterior = trial.number("posterior_pdf", given, theta=given["null_value"])
    for operation in trial.offered(AGAINST_POINT):
        product = ask_factor(trial, operation, given) * posterior
        trial.equal(f"the posterior density times the factor of {operation}", product, prior)


@model_law(
    "bayes_factor.between", needs=[_BETWEEN], inputs=with_rival_priors("evidence", 1), examples=8
)
def between_priors(trial: Trial, given: Given) -> None:
    """The factor between two priors is the ratio of their evidences (Whelan 4.6; Gill)."""
    model, (rival,) = model_of(trial.subject), given["rivals"]
    truth = model.evidence(given) / model.evidence(given | rival)
    for operation in trial.offered(_BETWEEN):
        require_factor(trial, operation, given | _as_second(trial, rival), truth)


@model_law(
    "bayes_factor.reciprocity",
    needs=[_BETWEEN],
    inputs=with_rival_priors("evidence", 1),
    examples=25,
)
def reciprocity(trial: Trial, given: Given) -> None:
    """B₁₂·B₂₁ = 1 (Whelan 4.6)."""
    (rival,) = given["rivals"]
    for operation in trial.offered(_BETWEEN):
        forward = ask_factor(trial, operation, given | _as_second(trial, rival))
        back = ask_factor(trial, operation, given | rival | _as_second(trial, given))
        trial.equal(f"B₁₂·B₂₁ by {operation}", forward * back, 1)


@model_law(
    "bayes_factor.transitivity",
    needs=[_BETWEEN],
    inputs=with_rival_priors("bayes_factor", 2),
    examples=25,
)
def transitivity(trial: Trial, given: Given) -> None:
    """B₁₂·B₂₃ = B₁₃, whether the third model is a prior or a point (Whelan 4.6)."""
    second, third = given["rivals"]
    for between in trial.offered(_BETWEEN):
        first_step = ask_factor(trial, between, given | _as_second(trial, second))
        # With a further parameter, a point's evidence depends on the prior that it is set against.
        points = trial.offered(between.removesuffix("_between"))
        for last in (between, *(points if model_of(trial.subject).parameters == 1 else ())):
            if last != between:
                null_value(trial, given)
            second_step = ask_factor(trial, last, given | second | _as_second(trial, third))
            direct = ask_factor(trial, last, given | _as_second(trial, third))
            trial.equal(f"B₁₂·B₂₃ by {between} and {last}", first_step * second_step, direct)


@whole_model_law(
    "bayes_factor.chain_rule",
    needs=[AGAINST_POINT, "posterior"],
    inputs=with_batches("bayes_factor"),
    examples=12,
)
def chain_rule(trial: Trial, given: Given) -> None:
    """The whole factor is the product of each batch's, given the batches before (Whelan 2.1)."""
    model, parts = model_of(trial.subject), given["batches"]
    null = null_value(trial, first := given | parts[0])
    prior, posterior = (Continuous(model.kernel(first, *data)) for data in ((), parts))
    at_once = prior.density(null) / posterior.density(null)
    for operation in trial.offered(AGAINST_POINT):
        belief, product = given, arb(1)
        for place in given["order"]:
            product *= ask_factor(trial, operation, belief | parts[place])
            belief = given | model.as_prior(ask_posterior(trial, belief | parts[place]))
        trial.equal(f"the product over the batches, by {operation},", product, at_once)


@whole_model_law(
    "bayes_factor.occam_factor",
    needs=["occam_factor"],
    inputs=arguments_of("occam_factor"),
    examples=8,
)
def occam_factor(trial: Trial, given: Given) -> None:
    """The Occam factor is the evidence over the greatest likelihood (Whelan, after 4.14)."""
    model = model_of(trial.subject)
    if not (best := model.best_fit(given).log_likelihood).is_finite():
        trial.refuses("occam_factor", given)
        return
    answer = trial.number("occam_factor", given)
    trial.at_most("the Occam factor", answer, 1)
    trial.equal("the Occam factor", answer, model.evidence(given) / best.exp())


@law(
    "bayes_factor.occam_limit",
    subjects=["normal_model"],
    needs=["broad_prior_bayes_factor"],
    inputs=arguments_of("broad_prior_bayes_factor"),
    examples=15,
)
def occam_limit(trial: Trial, given: Given) -> None:
    """As the prior broadens, the factor tends to the Occam factor times the fit (Whelan 4.14)."""
    model, null = model_of(trial.subject), null_value(trial, given)
    # In the limit the prior is flat across the likelihood, at the height of its peak.
    height = Continuous(model.prior_kernel(given)).density(real(given["prior_mean"]))
    area = Continuous(Kernel(model.log_likelihood(given))).total
    limit = trial.number("broad_prior_bayes_factor", given)
    trial.equal("the limit", limit, height * area / model.log_likelihood(given)(null).exp())
    if not trial.doubles:
        broad = trial.number("bayes_factor", given, prior_sd=rational(given["prior_sd"]) * HUGE)
        trial.equal("a very broad prior's factor, rescaled,", broad * HUGE, limit)
