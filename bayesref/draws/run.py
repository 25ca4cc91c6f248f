"""One run of the tests, from whatever the user gave to the verdict."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from bayesref.draws.comparisons import Settings
from bayesref.draws.divergences import with_divergences
from bayesref.draws.evidence import graded_evidence
from bayesref.draws.expectations import target_of
from bayesref.draws.identities.causes import likely_cause
from bayesref.draws.identities.tests import Identities, IdentityTests
from bayesref.draws.labels import in_model_order, switching_in
from bayesref.draws.mapping import Columns, Definitions, Weighting, by_name, mapped
from bayesref.draws.marginal import Reference
from bayesref.draws.mistakes import OTHER_SCALES
from bayesref.draws.options import NO_MAX_BIAS, Options
from bayesref.draws.ordering import (
    HiddenDependence,
    Ties,
    hidden_dependence,
    signs_in_others,
    ties_in,
)
from bayesref.draws.parameter import Target
from bayesref.draws.repairs import leftover_warmup, repeated_chains, without_chains
from bayesref.draws.results import (
    CorrelationResult,
    DrawsResult,
    OverallResult,
    ParameterResult,
    ReferenceKind,
)
from bayesref.draws.sources import as_chains
from bayesref.draws.verdicts import Tests, judge
from bayesref.errors import InvalidError, UndecidedError
from bayesref.posterior.model import Model
from bayesref.posterior.model_file import load_model
from bayesref.symbolic.expressions import parse

if TYPE_CHECKING:
    from bayesref.draws.models import AnyModel

# Draws on a grid cannot pass unless it has about as many points as there are cells to test.
_FEWEST_GRID_POINTS = 200
# Draws "show no dependence" if they are worth this share of as many independent ones.
_NEARLY_INDEPENDENT = 0.7
_SWITCHING = "The cause is label switching: the draws are sound once their components are sorted."

_Result = TypeVar("_Result", ParameterResult, CorrelationResult, OverallResult)


def grade_draws(
    draws: object, expect: Definitions | None, model: "AnyModel | None", options: Options
) -> DrawsResult:
    """See `bayesref.check_draws`."""
    expected = by_name(expect, "theta=beta(a=3, b=9)")
    model = load_model(model) if isinstance(model, str | PathLike) else model
    target = target_of(expected, model)
    with_density = _model_with_density(model, options)
    maps = by_name(options.maps, "sigma2=1/tau")
    chains = as_chains(draws, target.names, maps.values())
    if target.has_vectors:
        target = target_of(expected, model, chains.names)
    if warmup := options.warmup:
        chains = chains.without_first(warmup, f"{warmup:,} draws a chain were dropped as warm-up")
    if target.matching:
        names, renamed, notes = target.matching(chains, maps)
        target, maps = replace(target, names=names), {**renamed, **maps}
        chains = replace(chains, notes=chains.notes + notes)
    # A missing column is named before any time goes on the reference.
    columns = Columns(chains, maps, target.names)
    weighting = columns.weighting(options.weights, options.log_weights)
    evidence = graded_evidence(model, options.log_evidence, options.evidence_se, options.alpha)
    run = Run(target, columns, weighting, options, model=with_density)
    result = run.result()
    kind: ReferenceKind = "identities" if isinstance(run.reference, Identities) else "posterior"
    result = replace(result, reference="distribution" if model is None else kind)
    if options.weights is None and not weighting and (possible := columns.possible_weighting()):
        weighted = Run(target, columns, possible, options, run.reference, with_density).result()
        if weighted.verdict != result.verdict:
            result = replace(result, doubt=_question_about_weights(possible, result, weighted))
    if not (result.passed or result.doubt):
        result = run.explained(result)
    result = with_divergences(result, chains.divergent, run.samples)
    return replace(result, overall=evidence + result.overall)


def _model_with_density(given: object, options: Options) -> Model | None:
    """The model, if it has priors and a likelihood, which the identities and relabelling need."""
    model = getattr(given, "model", given)
    if given is None and options.reference:
        raise InvalidError("a choice of reference goes with a model, and not with expect")
    if options.reference == "identities" and not isinstance(model, Model):
        raise InvalidError("the identities need a model with [priors] and [likelihood]")
    return model if isinstance(model, Model) else None


def _question_about_weights(weighting: Weighting, plain: DrawsResult, weighted: DrawsResult) -> str:
    column, option = weighting.column, "--log-weights" if weighting.logarithms else "--weights"
    return (
        f"the verdict is {weighted.verdict} if the column {column} holds importance weights, and"
        f" {plain.verdict} if it does not. Say which, with {option} {column} or --weights none."
    )


class Run:
    """The draws under one choice of weights, and the reference that they are tested against."""

    def __init__(
        self,
        target: Target,
        columns: Columns,
        weighting: Weighting | None,
        options: Options,
        reference: Reference | Identities | None = None,
        model: Model | None = None,
    ) -> None:
        self._model = model
        self._columns, self._weighting, self._options = columns, weighting, options
        samples = {n: columns.sample(n, weighting, counts=n in target.counts) for n in target.names}
        self._notes = columns.chains.notes + ((weighting.note,) if weighting else ())
        if repeats := repeated_chains(samples):
            samples = {name: without_chains(sample, repeats) for name, sample in samples.items()}
            copy, original = next(iter(repeats.items()))
            self._notes += (
                f"chain {copy + 1} repeats chain {original + 1}, as chains with one seed do;"
                f" {len(repeats)} of the {len(columns.chains.lengths)} chains were left out as"
                " copies",
            )
        self._unsorted: str | None = None
        if model and model.lines.ordered:
            samples, notes, self._unsorted = in_model_order(model, samples)
            self._notes += notes
        self.samples, self._first = samples, next(iter(samples.values()))
        self.reference = reference or self._reference_of(target)
        self.settings = Settings(float(options.alpha), len(samples), float(options.max_bias or 0))
        self._ties = {n: t for n in samples if (t := self._ties_in(n, n in target.counts))}
        self._hidden = hidden_dependence(samples, self._ties)
        stated = float(options.effective_size or math.inf)
        self._size = min(stated, self._hidden.most) if self._hidden else stated

    def _reference_of(self, target: Target) -> Reference | Identities:
        options, model = self._options, self._model
        if model and options.reference == "identities":
            return Identities(model, (), options.progress)
        try:
            return target.reference(self.samples)
        except UndecidedError as error:
            if not model or options.reference:
                raise
            if options.max_bias:
                raise UndecidedError(f"{error}; and {NO_MAX_BIAS}") from None
            return Identities(
                model, (f"the posterior was not integrated: {error}",), options.progress
            )

    def _ties_in(self, name: str, is_count: bool) -> Ties | None:
        sample = self.samples[name]
        if isinstance(self.reference, Identities):
            joint = self.reference.model.joint
            ends = np.array(joint.support(joint.find(name)[0]))
            return ties_in(sample, ends[np.isfinite(ends)], discrete=is_count)
        marginal = self.reference.marginals[name]
        return ties_in(sample, marginal.cuts[marginal.tail == 0], discrete=marginal.discrete)

    @cached_property
    def _tests(self) -> Tests | IdentityTests:
        if isinstance(self.reference, Identities):
            return IdentityTests(self.samples, self.reference, self.settings)
        return Tests(self.samples, self.reference, self.settings)

    def result(self) -> DrawsResult:
        """The verdicts. A failure is inconclusive if hidden dependence could explain it."""
        tests = self._tests
        parameters, others = tests.at(self._size)
        weight_column = self._weighting.column if self._weighting else None
        result = DrawsResult(
            {n: self._unless_on_a_grid(p, self._ties.get(n)) for n, p in parameters.items()},
            tuple(each for each in others if isinstance(each, CorrelationResult)),
            overall=tuple(each for each in others if isinstance(each, OverallResult)),
            chains=len(self._first.lengths),
            draws=len(self._first.values),
            alpha=self.settings.alpha,
            max_bias=self.settings.max_bias or None,
            source=self._columns.chains.source,
            ungraded=tuple(name for name in self._columns.unused if name != weight_column),
            notes=self._notes + self.reference.notes + tests.notes + self._size_notes(),
            weights=weight_column,
        )
        if result.verdict != "fail":
            return result
        failed = _failed(result) or list(parameters)
        # Look again at the failed parameters alone, with less correction for multiple tests.
        hidden = self._hidden or hidden_dependence({n: self.samples[n] for n in failed}, {})
        hidden = hidden or self._hidden_in_other_columns()
        if hidden and self._options.effective_size is None:
            return _allowing_for(result, tests, hidden)
        independent = len(self._first.values) / self._first.weights.inflation
        sizes = [parameters[name].effective_size for name in failed]
        if self._ties or not all(size > _NEARLY_INDEPENDENT * independent for size in sizes):
            return result
        critical = _critical_size(partial(tests.fails, names=failed), max(sizes) * 2)
        return replace(result, critical_effective_size=critical)

    def _hidden_in_other_columns(self) -> HiddenDependence | None:
        """Ungraded columns are weaker evidence: they can soften a failure, but not a pass."""
        if self._weighting or len(self._first.values) != sum(self._columns.chains.lengths):
            return None
        others = list(self._columns.others())
        return signs_in_others(self.samples, others, self._columns.rstan_log_density())

    def _size_notes(self) -> tuple[str, ...]:
        if self._size == self._options.effective_size:
            return (f"the effective size is taken to be at most {self._size:,.0f}, as stated",)
        if not (self._hidden and math.isfinite(self._size)):
            return ()
        return (
            f"{self._hidden.sign}, so their effective size is taken to be {self._size:,.0f}; if it"
            " is less, so that a larger bias could be missed, give it with --effective-size",
        )

    def _unless_on_a_grid(self, result: ParameterResult, ties: Ties | None) -> ParameterResult:
        if not (ties and ties.on_a_grid) or result.verdict != "pass" or self.settings.max_bias:
            return result
        points = len(self._first.values) / ties.multiplicity
        if points >= _FEWEST_GRID_POINTS:
            return result
        finding = f"the draws sit on a grid, and amount to only about {points:.0f} values"
        return replace(result, verdict="inconclusive", findings=(finding,))

    def explained(self, result: DrawsResult) -> DrawsResult:
        """A result that is not a pass, with its likely cause."""
        if self._unsorted:
            return replace(result, diagnosis=self._unsorted)
        stated = float(self._options.effective_size or math.inf)
        if self._model and (advice := switching_in(self._model, self.samples, result, stated)):
            return replace(result, diagnosis=_SWITCHING, advice=advice)
        if isinstance(self.reference, Reference):
            return replace(result, diagnosis=self._diagnosis(result, self.reference))
        if result.verdict != "fail":
            return result
        assert isinstance(self._tests, IdentityTests)
        cause = likely_cause(self._tests, self.samples, self.reference, self._size)
        return replace(result, diagnosis=cause)

    def _diagnosis(self, result: DrawsResult, reference: Reference) -> str | None:
        """The likely cause, if the draws pass against a well-known mistake."""
        samples, warmup = self.samples, self._options.warmup
        if not self._weighting and (more := leftover_warmup(samples, reference)):
            advice = f"try a warm-up of {warmup + more:,} draws"
            return f"The chains start far from the posterior; {advice}."
        failed = {name for name, each in result.parameters.items() if each.verdict == "fail"}
        for sentence, rival in reference.rivals() if failed else ():
            if failed & rival.marginals.keys():
                own = {name: samples[name] for name in rival.marginals}
                found, _ = judge(own, rival, self.settings, self._size)
                if all(each.verdict == "pass" for each in found.values()):
                    return sentence
        return self._other_scale(reference, *failed) if len(failed) == 1 else None

    def _other_scale(self, whole: Reference, name: str) -> str | None:
        """The diagnosis, if the draws pass after a common transform, such as a square root."""
        reference = Reference({name: whole.marginals[name]})
        for what, formula in OTHER_SCALES.items():
            sample = mapped(parse(formula), {"x": self.samples[name]}, counts=False)
            found, _ = judge({name: sample}, reference, self.settings, self._size)
            if found[name].verdict == "pass":
                return f"The draws of {name} match {what}; a map can convert them."
        return None


def _failed(result: DrawsResult) -> list[str]:
    """The parameters that failed, alone or in a pair."""
    names = [name for name, each in result.parameters.items() if each.verdict == "fail"]
    pairs = (pair for pair in result.correlations if pair.verdict == "fail")
    return list(dict.fromkeys([*names, *(n for pair in pairs for n in (pair.first, pair.second))]))


def _critical_size(fails: Callable[[float], bool], size: float) -> float | None:
    """The effective size under which a failure at `size` would vanish, to 1%, if there is one."""
    low, high = 1.0, size
    if fails(low):
        return None
    while high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if fails(middle) else (middle, high)
    return low


def _allowing_for(
    result: DrawsResult, tests: Tests | IdentityTests, hidden: HiddenDependence
) -> DrawsResult:
    """Make inconclusive each failure that would vanish at the least effective size allowed for."""
    parameters, others = tests.at(hidden.least)
    standing = {name for name, each in parameters.items() if each.verdict == "fail"}
    standing |= {each.name for each in others if each.verdict == "fail"}

    def softened(each: _Result) -> _Result:
        if each.verdict != "fail" or each.name in standing:
            return each
        reason = (
            f"{hidden.sign}, which hides the draws' error. {hidden.advice}. As they stand,"
            f" {each.findings[0]}"
        )
        return replace(each, verdict="inconclusive", findings=(reason, *each.findings[1:]))

    return replace(
        result,
        parameters={name: softened(each) for name, each in result.parameters.items()},
        correlations=tuple(map(softened, result.correlations)),
        overall=tuple(map(softened, result.overall)),
    )
