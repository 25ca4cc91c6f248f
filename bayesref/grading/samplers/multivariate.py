"""Generators of vectors and matrices: their support, and the statistics that a family declares."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from bayesref.catalogue.quantity import Subject
from bayesref.declarations.constraints import ROUNDING, Constraint
from bayesref.distributions.multivariate.base import Multivariate
from bayesref.distributions.multivariate.multinomial import OfCounts
from bayesref.distributions.multivariate.statistics import Statistic
from bayesref.draws.comparisons import Settings
from bayesref.draws.marginal import Floats, Marginal
from bayesref.draws.parameter import Sample
from bayesref.draws.rounding import rounding_radius
from bayesref.draws.sequential import DOUBT, Evidence, weigh
from bayesref.errors import BayesrefError
from bayesref.grading.implementation import Arguments
from bayesref.grading.samplers.discrepancy import Drawn
from bayesref.grading.samplers.replies import SIZE, Sampler, table_for

_OUTSIDE = "are outside the support: each must be {}"


class MultivariateCase:
    """One set of arguments, and the draws last given for it."""

    def __init__(self, subject: Subject, arguments: Arguments, sampler: Sampler) -> None:
        self._subject, self._arguments, self._sampler = subject, arguments, sampler
        self._parameters = {each.name: arguments[each.name] for each in subject.arguments}
        self._family: Multivariate = subject.build(self._parameters)
        own = [value for name, value in arguments.items() if name not in self._parameters]
        self._shape: tuple[int, ...] = self._family.event_shape(*own)
        self._tables: dict[object, Marginal] = {}
        self.draws: Floats = np.empty(0)

    def _draw(self, effort: int) -> None:
        self.draws = self._sampler.draws(self._arguments, SIZE * effort, self._shape)

    def _table(self, statistic: Statistic) -> Marginal:
        key = type(statistic.distribution), statistic.distribution.given
        if key not in self._tables:
            self._tables[key] = table_for(statistic.distribution, self._sampler.format)
        return self._tables[key]

    def _radius(self) -> Floats:
        format, is_count = self._sampler.format, self._family.discrete
        offsets = np.array(self._family.offsets(), dtype=float)
        return sum(rounding_radius(x, format, counts=is_count) for x in (self.draws, offsets))  # type: ignore[return-value]

    def _samples(self, family: Multivariate) -> Iterator[tuple[Statistic, Sample]]:
        """Each statistic's values, and how far the rounding of the draws may have moved them.

        One that overflow leaves unknown at some draw is left out, which can only spare a failure.
        """
        statistics, radius = list(family.statistics(self._shape[0])), self._radius()
        joint = [each for each in statistics if not each.is_entry]
        with np.errstate(all="ignore"):
            values = {each.name: each.of(self.draws) for each in statistics}
            radii = {each.name: each.of(radius) for each in statistics if each.is_entry}
            for each in joint:
                radii[each.name] = rounding_radius(values[each.name], counts=family.discrete)
            moved = self.draws.copy()
            for place in np.ndindex(self._shape):
                column = (slice(None), *place)
                for side in (1, -1):
                    moved[column] = self.draws[column] + side * radius[column]
                    for each in joint:
                        radii[each.name] += np.abs(each.of(moved) - values[each.name])
                moved[column] = self.draws[column]
        lengths = np.array([len(self.draws)])
        for each in statistics:
            if np.isfinite(radii[each.name]).all():
                yield each, Sample(values[each.name], radii[each.name], lengths)

    def _against(self, family: Multivariate) -> Evidence:
        samples = list(self._samples(family))
        settings = Settings(alpha=DOUBT, parameters=len(samples), independent=True)
        found = [(weigh(x, self._table(each), settings), each.name) for each, x in samples]
        worst, name = min(found, key=lambda pair: pair[0].p_value)
        return Evidence(worst.p_value, f"{name}: {worst.finding}")

    def _outside(self) -> tuple[Any, str]:
        """Which draws miss the support by more than rounding, and words for what they do."""
        draws, constraint = self.draws, self._family.constraint
        if (is_nan := np.isnan(draws).reshape(len(draws), -1).any(axis=1)).any():
            return is_nan, "hold NaN"
        if isinstance(self._family, OfCounts):
            misses = np.abs(draws.sum(axis=1) - self._family.n) > self._radius().sum(axis=1)
            are_counts = ((draws >= 0) & (draws == np.floor(draws))).all(axis=1)
            return misses | ~are_counts, _OUTSIDE.format("a list of counts that add up to n")
        if constraint is None:
            return is_nan, ""
        tolerance = max(float(ROUNDING), self._sampler.format.epsilon**0.5)
        with np.errstate(all="ignore"):
            wrong = _violations(constraint, draws, tolerance, self._sampler.format.least_normal)
        return wrong, _OUTSIDE.format(constraint.value)

    def attempt(self, effort: int) -> Evidence:
        self._draw(effort)
        wrong, words = self._outside()
        if wrong.any():
            return Evidence(0.0, f"{wrong.sum():,} of the {len(wrong):,} draws {words}")
        return self._against(self._family)

    def drawn(self) -> Drawn:
        """Fresh draws of each statistic, beside the distribution that they should have."""
        self._draw(1)
        samples = self._samples(self._family)
        return {each.name: (x.values[np.newaxis], self._table(each)) for each, x in samples}

    def likely_cause(self) -> str:
        """A sentence, after a space, if the draws fit another form with the same values."""
        usual = self._subject.usual
        for form in (usual, *usual.parameterisations.values()):
            names = [argument.name for argument in form.arguments]
            changed = [
                pair for pair in zip(self._parameters, names, strict=False) if len({*pair}) > 1
            ]
            with suppress(BayesrefError):
                rival = form.build(dict(zip(names, self._parameters.values(), strict=False)))
                if changed and not self._outside()[0].any() and self._against(rival).clear:
                    return " The draws match {} if {} is read as {}.".format(
                        usual.name, *changed[0]
                    )
        return ""


def _violations(constraint: Constraint, draws: Floats, tolerance: float, tiny: float) -> Any:
    """Whether each draw is outside the closure of the set. An overflowed matrix is not judged."""
    if constraint is Constraint.SIMPLEX:
        return (draws < -tolerance).any(axis=1) | (np.abs(draws.sum(axis=1) - 1) > tolerance)
    diagonal = np.diagonal(draws, axis1=1, axis2=2)
    wrong = (diagonal < 0).any(axis=1)
    if constraint is Constraint.CORRELATION_CHOLESKY:
        is_unit = (np.abs((draws**2).sum(axis=2) - 1) <= tolerance).all(axis=1)
        return wrong | np.triu(draws, 1).any(axis=(1, 2)) | ~is_unit
    if constraint is Constraint.CORRELATION:
        wrong |= ~(np.abs(diagonal - 1) <= tolerance).all(axis=1)
    sds = np.sqrt(diagonal + tiny / tolerance)
    scaled = draws / sds[:, :, np.newaxis] / sds[:, np.newaxis]
    scaled[~np.isfinite(scaled).all(axis=(1, 2))] = 0
    is_lopsided = (np.abs(scaled - scaled.mT) > tolerance).any(axis=(1, 2))
    return wrong | is_lopsided | (np.linalg.eigvalsh(scaled)[:, 0] < -tolerance)
