"""Rivals and losses, in terms of the models."""

from math import inf

from tests.independent.numbers import Unchecked, allowance, exp, real, require, sqrt
from tests.independent.operations import quantile


def weighed(log_evidences, weights):
    pairs = zip(log_evidences, weights or [1] * len(log_evidences), strict=True)
    joint = [exp(each) * weight for each, weight in pairs]
    return [share / sum(joint) for share in joint]


def _under(model, rivals):
    return [model, *(type(model)(*row, **model.data) for row in rivals)]


def _log_evidences(model, rivals):
    def of_rival(row):
        is_point = len(row) == 1
        return model.log_likelihood(*row) if is_point else _under(model, [row])[1].log_evidence()

    return [model.log_evidence(), *map(of_rival, rivals)]


def _bayes_factors(model, _, rivals):
    own, *others = _log_evidences(model, rivals)
    return [exp(own - other) for other in others]


def _posterior_sensitivity(model, _, rivals):
    posteriors = [each.after() for each in _under(model, rivals)]
    means = [posterior.mean() for posterior in posteriors]
    return {"mean": means, "sd": [sqrt(posterior.variance()) for posterior in posteriors]}


def _squared_loss(model, _):
    require(model.after().variance() < inf)
    return {"estimate": model.after().mean(), "risk": model.after().variance()}


def _linear_loss(model, start, under_cost=1, over_cost=1):
    posterior, total = model.after(), real(under_cost + over_cost)
    mean, tails = posterior.mean(), (under_cost / total, over_cost / total)
    at = estimate = quantile(posterior, *tails, start["estimate"])
    # The risk is least at the true estimate, which the judged digits may not place well enough.
    for _ in range(4):
        if not (density := posterior.pdf(at)) or not posterior.first < at < posterior.last:
            break
        over = at * posterior.tails(at)[0] - posterior.mean_below(at)
        risk = over_cost * over + under_cost * (over + mean - at)
        step = posterior.shortfall(at, *tails) / density
        if total * density * step**2 < allowance(risk) / 1e4:
            return {"estimate": estimate, "risk": risk}
        at += step
    raise Unchecked("the posterior is narrower than the digits of the estimate")


CRITICISM = {
    "bayes_factors": _bayes_factors,
    "model_probabilities": lambda model, _, rivals, weights=None: weighed(
        _log_evidences(model, rivals), weights
    ),
    "posterior_sensitivity": _posterior_sensitivity,
    "bayes_factor_sensitivity": lambda model, _, rivals, null_value: [
        each.bayes_factor(null_value) for each in _under(model, rivals)
    ],
    "squared_loss_estimate": _squared_loss,
    "absolute_loss_estimate": _linear_loss,
    "linear_loss_estimate": _linear_loss,
}
