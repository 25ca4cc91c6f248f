"""Draws of a model's parameters as points on its unconstrained scale."""

from collections.abc import Iterator, Mapping
from typing import Final

import numpy as np
from numpy.typing import NDArray

from bayesref.draws.marginal import Floats, Integers
from bayesref.draws.parameter import Sample
from bayesref.posterior.model import Model
from bayesref.posterior.multilevel.formulas import variables
from bayesref.posterior.multilevel.joint import Parameter

# A draw is outside a limit only by this many times its rounding: the limit may be rounded too.
_ROUNDINGS: Final = 4


class Coordinates:
    """`names` are those of the coordinates, and `drawn` those of the draws that they need.

    The two differ for a Dirichlet's vector. Each weight but the last has a coordinate: the log of
    its ratio to the sum of the later ones.
    """

    ROUNDINGS_TRIED: Final = 16
    """How many random roundings of a draw are tried, to see what rounding could have done."""

    def __init__(self, model: Model) -> None:
        self.joint = joint = model.joint
        declared = [model.declarations.quantities[key] for key in model.lines.priors]
        self.drawn = [name for each in declared for q in each for name in q.names]
        self.simplexes: list[list[str]] = []
        self._weights: dict[Parameter, list[str]] = {}
        for weights in (each for each in declared if not isinstance(each[0], Parameter)):
            self.simplexes.append(names := [weight.name for weight in weights])
            shares = (p for p in joint.parameters if p.variable in variables(weights[-1].value))
            self._weights |= {share: names[k:] for k, share in enumerate(shares)}
        self.owners = [p for p in joint.parameters for _ in range(p.size)]
        self.names = [n for p in joint.parameters for n in self._weights.get(p, [])[:1] or p.names]
        ends = np.cumsum([p.size for p in joint.parameters]).tolist()
        self.columns = {
            p: slice(end - p.size, end) for p, end in zip(joint.parameters, ends, strict=True)
        }

    def points(self, values: Mapping[str, Floats]) -> Floats:
        """(draws, coordinates). A draw at a limit is infinite there, and one beyond it is NaN."""
        with np.errstate(all="ignore"):
            ratios = {
                share: values[first] / sum(values[name] for name in later)
                for share, (first, *later) in self._weights.items()
            }
            given = {
                p.name: 1 / (1 + 1 / ratios[p][:, None]) if p in ratios else _stacked(values, p)
                for p in self.joint.parameters
            }
            points = self.joint.unconstrain(given)
            for share, ratio in ratios.items():  # A share near 1 has lost these digits.
                points[:, self.columns[share].start] = np.log(ratio)
        return points

    def within_rounding(
        self, samples: Mapping[str, Sample], rows: Integers, count: int
    ) -> Iterator[Floats]:
        """Some rows' points, `count` times, with each value at either end of its interval."""
        random = np.random.default_rng(0)
        signs = np.ones((len(self.drawn), len(rows)))
        for k in range(count):
            signs = -signs if k % 2 else 2.0 * random.integers(2, size=signs.shape) - 1
            yield self.points(
                {
                    name: samples[name].values[rows] + sign * samples[name].radius[rows]
                    for name, sign in zip(self.drawn, signs, strict=True)
                }
            )

    def values(self, points: Floats) -> dict[str, Floats]:
        """Every element of every parameter and derived quantity."""
        with np.errstate(all="ignore"):
            found = self.joint.constrain(points)
        return {n: found[q.name][:, k] for n, (q, k) in self.joint.places.items()}

    def outside(self, samples: Mapping[str, Sample], points: Floats) -> dict[str, str]:
        """For each parameter with draws that the model rules out, what is wrong with them."""
        found: dict[str, str] = {}
        for name, wrong, what in self._wrong(samples, points):
            if count := int(np.count_nonzero(wrong)):
                found.setdefault(name, f"{count:,} of the {len(points):,} draws {what}")
        return found

    def _wrong(
        self, samples: Mapping[str, Sample], points: Floats
    ) -> Iterator[tuple[str, NDArray[np.bool_], str]]:
        for name in self.drawn:
            yield name, np.isnan(samples[name].values), "are not numbers (NaN)"
            yield name, np.isinf(samples[name].values), "are infinite"
        for names in self.simplexes:
            yield from ((n, samples[n].values < -samples[n].radius, "are negative") for n in names)
            excess = abs(np.sum([samples[name].values for name in names], axis=0) - 1)
            rounding = _ROUNDINGS * np.sum([samples[name].radius for name in names], axis=0)
            yield names[-1], excess > rounding, "have weights that do not add up to 1"
        for p in (p for p in self.joint.parameters if p not in self._weights):
            for limit, side, where in (
                (p.lower, -1, "below its lower"),
                (p.upper, 1, "above its upper"),
            ):
                if limit is not None:
                    with np.errstate(all="ignore"):
                        end = self.joint.evaluate([limit], points)[0][..., 0]
                    for name in p.names:
                        beyond = side * (samples[name].values - end)
                        yield name, beyond > _ROUNDINGS * samples[name].radius, f"lie {where} limit"
            if p.states is not None:
                what = f"are not whole numbers from {p.states[0]:g} to {p.states[-1]:g}"
                yield from ((n, ~np.isin(samples[n].values, p.states), what) for n in p.names)


def _stacked(values: Mapping[str, Floats], parameter: Parameter) -> Floats:
    return np.column_stack([values[name] for name in parameter.names])
