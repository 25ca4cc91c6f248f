"""Bayes estimates: what to report so that the posterior expected loss, the risk, is least."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Final

import numpy as np
from flint import arb, fmpq

from bayesref.catalogue.result import bits_for
from bayesref.errors import InvalidError, quoted, suggestion
from bayesref.numerics.exact import INF, ONE
from bayesref.numerics.working import Real, midpoint, within
from bayesref.posterior.black_box import black_box
from bayesref.posterior.criticism.fits import Source, loaded
from bayesref.posterior.criticism.least_risk import least_risk
from bayesref.posterior.criticism.replicas import Values
from bayesref.posterior.criticism.variants import substituted
from bayesref.posterior.distributions import enclosure
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.findings import Findings, Row, derived, lacking
from bayesref.posterior.methods import MAX_DIGITS, USUAL_DIGITS
from bayesref.posterior.model import Model
from bayesref.posterior.result import Posterior
from bayesref.posterior.scope import Scope
from bayesref.posterior.small import SmallPosterior
from bayesref.progress import spinner, steps
from bayesref.symbolic.algebra import Term, variable
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.expressions import Call, Name, Number, Tree, names, on_arrays, parse
from bayesref.symbolic.fields import DOUBLES
from bayesref.symbolic.intervals import Interval, Intervals

ESTIMATE: Final = "estimate"
_NAMED: Final = ("squared", "absolute", "linear")
_BOUNDED: Final = "The least risk was found by a search with bounds in doubles, which is no proof."
_SCANNED: Final = "The loss is a Python function, so a narrow minimum elsewhere cannot be excluded."


@spinner()
def bayes_estimate(
    model: Source | Posterior,
    loss: str | tuple[str, str] | Callable[..., Any] = "squared",
    *,
    parameter: str | None = None,
    digits: int | None = None,
) -> Findings:
    """The estimate of least risk, and that risk.

    `loss` is "squared", "absolute" or "linear(under=3, over=1)", for each parameter or the one
    named; or an expression in `estimate` and the parameters; or two such expressions, for an
    estimate under and over the parameter; or a function with arguments of those names.
    """
    posterior = _posterior(model, digits)
    if parameter is not None and parameter not in posterior.names:
        hint = suggestion(parameter, posterior.names)
        raise InvalidError(f"there is no parameter {quoted(parameter)}{hint}")
    chosen = posterior.names if parameter is None else (parameter,)
    if isinstance(loss, str) and (rule := _named(loss)):
        rows = {name: rule(posterior, name) for name in steps(chosen, "parameter")}
        return Findings("bayes_estimate", "parameter", rows, posterior.digits)
    if isinstance(stated := posterior.model, Model) and stated.is_small:
        is_exact = isinstance(posterior, SmallPosterior)
        posterior = posterior if is_exact else SmallPosterior(stated, posterior.digits)
    if not isinstance(posterior, SmallPosterior):
        raise InvalidError(
            f"a loss of your own needs a model of at most three scalars; use {', '.join(_NAMED)}"
        )
    if ESTIMATE in posterior.names:
        raise InvalidError(f"a loss uses the name {ESTIMATE}, so no parameter may have it")
    shown = posterior.digits
    if digits and not isinstance(model, Posterior):
        # Near a minimum the risk is quadratic, so its place has half the digits of its value.
        size = len(posterior.names)
        finer = min(max(2 * digits + 2, USUAL_DIGITS[size]), MAX_DIGITS[size])
        posterior = SmallPosterior(posterior.model, finer)
    if callable(loss):
        row = _for_function(posterior, loss)
    elif isinstance(loss, str):
        row = _for_expressions(posterior, [loss], None)
    elif isinstance(loss, tuple) and len(loss) == 2 and len(chosen) == 1:
        row = _for_expressions(posterior, loss, chosen[0])
    else:
        raise InvalidError(
            "a loss with two sides is two expressions, and needs its parameter named"
        )
    remark = _SCANNED if callable(loss) else _BOUNDED
    label = chosen[0] if len(chosen) == 1 else "all"
    return Findings("bayes_estimate", "parameter", {label: row}, shown, (remark,))


def _posterior(model: Source | Posterior, digits: int | None) -> Posterior:
    if not isinstance(model, Posterior):
        model = loaded(model).posterior(digits)
    if not model.names:
        raise InvalidError("the model has no parameter to estimate")
    return model


def _named(loss: str) -> Callable[[Posterior, str], Row] | None:
    """The closed form for a loss that has a name; None for an expression."""
    tree = parse(loss)
    if isinstance(tree, Name) and tree.name in ("squared", "absolute"):
        return _squared if tree.name == "squared" else partial(_linear, Number(ONE), Number(ONE))
    if isinstance(tree, Name | Call) and tree.name == "linear":
        costs = dict(tree.keywords) if isinstance(tree, Call) and not tree.arguments else {}
        if costs.keys() != {"under", "over"}:
            raise InvalidError("give linear both its costs, as in linear(under=3, over=1)")
        return partial(_linear, costs["under"], costs["over"])
    if ESTIMATE not in names(tree):
        hint = suggestion(loss, _NAMED) or f", or be one of {', '.join(_NAMED)}"
        raise InvalidError(f"a loss must use the name {ESTIMATE}{hint}")
    return None


def _without_risk(moment: Estimate, name: str) -> Row:
    reason = f"the tails of {name} give every estimate an infinite risk"
    missing = lacking(moment, reason)
    return {ESTIMATE: missing, "risk": missing}


def _squared(posterior: Posterior, name: str) -> Row:
    if not (sd := posterior.sd(name)).exists:
        return _without_risk(sd, name)
    return {ESTIMATE: posterior.mean(name), "risk": derived(lambda x: x * x, sd)}


def _cost_quantile(posterior: Posterior, name: str, under: Real, over: Real) -> Estimate:
    """The quantile at under/(under + over). An irrational level is bracketed by rational ones."""
    (least, most), (low, high) = _bounds(under), _bounds(over)
    levels = dict.fromkeys([least / (least + high), most / (most + low)])
    ends = [posterior.quantile(name, level) for level in levels]
    return derived(arb.union, *ends) if len(ends) > 1 else ends[0]


def _bounds(number: Real) -> tuple[fmpq, fmpq]:
    if isinstance(number, fmpq):
        return number, number
    return midpoint(number) - midpoint(number.rad()), midpoint(number) + midpoint(number.rad())


def _linear(under_tree: Tree, over_tree: Tree, posterior: Posterior, name: str) -> Row:
    bits = 2 * bits_for(posterior.digits)
    under, over = enclosure(under_tree, bits), enclosure(over_tree, bits)
    if not (under > 0 and over > 0):
        raise InvalidError("the costs of a linear loss must be above 0")
    if not (mean := posterior.mean(name)).exists:
        return _without_risk(mean, name)
    if not (estimate := _cost_quantile(posterior, name, under, over)).exists:
        return {ESTIMATE: estimate, "risk": estimate}
    at, x = f"({midpoint(estimate.ball)})", f"`{name}`"
    short = posterior.mean_of(f"{x} - {at}", where=f"{x} > {at}")
    past = posterior.mean_of(f"{at} - {x}", where=f"{x} < {at}")

    def risk(short: arb, past: arb, estimate: arb) -> arb:
        # No slope of the risk is steeper than the greater cost.
        steepest = max(_bounds(under)[1], _bounds(over)[1])
        return under * short + over * past + within(estimate.rad() * steepest)

    return {ESTIMATE: estimate, "risk": derived(risk, short, past, estimate)}


def _for_expressions(posterior: SmallPosterior, texts: Sequence[str], split: str | None) -> Row:
    """One loss, or one each for an estimate under and over the parameter `split`."""
    sides = [f"{ESTIMATE} {sign} `{split}`" for sign in "<>"] if split else [None]
    parts = list(zip(texts, sides, strict=True))
    trees = [(parse(text), where and parse(where)) for text, where in parts]

    def loss(estimate: float, points: Values) -> Any:
        values = {**points, ESTIMATE: np.float64(estimate)}
        return sum(
            np.where(on_arrays(where, values) if where else True, on_arrays(tree, values), 0)
            for tree, where in trees
        )

    def risk(estimate: fmpq) -> Estimate:
        known = {ESTIMATE: estimate}
        means = [
            posterior.mean_of(substituted(text, known), where and substituted(where, known))
            for text, where in parts
        ]
        if any(mean.enclosure is INF for mean in means):
            return Estimate(INF)
        return derived(lambda *balls: sum(balls, arb(0)), *means)

    variables = dict(zip(posterior.names, posterior.problem.variables, strict=True))
    scope = Scope(variables | {ESTIMATE: (guess := variable(ESTIMATE))})
    terms = [scope.term(tree) for tree, _ in trees]

    def floor(low: float, high: float, points: Values) -> Any:
        def least(term: Term, low: Any, high: Any) -> Any:
            known = {variables[name]: Interval(values, values) for name, values in points.items()}
            known[guess] = Interval(np.atleast_1d(low), np.atleast_1d(high))
            return Intervals(DOUBLES, known)(term).low

        if split is None:
            return least(terms[0], low, high)
        edge = points[split]
        under = np.where(low < edge, least(terms[0], low, np.minimum(high, edge)), np.inf)
        over = np.where(high > edge, least(terms[1], np.maximum(low, edge), high), np.inf)
        return np.minimum(under, over)

    return least_risk(posterior, loss, risk, floor)


def _for_function(posterior: SmallPosterior, function: Callable[..., Any]) -> Row:
    takes = inspect.signature(function).parameters
    if ESTIMATE not in takes:
        raise InvalidError(f"a loss function needs an argument named {ESTIMATE}")
    takes_all = any(each.kind is each.VAR_KEYWORD for each in takes.values())
    for name, each in takes.items():
        is_needed = each.default is each.empty and each.kind is not each.VAR_KEYWORD
        if is_needed and name not in (ESTIMATE, *posterior.names):
            hint = suggestion(name, posterior.names) or f"; they are {', '.join(posterior.names)}"
            raise InvalidError(f"the loss's argument {quoted(name)} is no parameter{hint}")

    def at(estimate: float, points: Values) -> Any:
        given = {name: values for name, values in points.items() if takes_all or name in takes}
        return function(estimate=estimate, **given)

    def loss(estimate: float, points: Values) -> Any:
        # As a node of a formula, a function of plain floats is applied point by point.
        variables = posterior.problem.variables
        values = Points(DOUBLES, dict(zip(variables, points.values(), strict=True)))
        return values(black_box(partial(at, estimate), variables))

    def risk(estimate: fmpq) -> Estimate:
        return posterior.expect(partial(at, float(Estimate(estimate))))

    return least_risk(posterior, loss, risk)
