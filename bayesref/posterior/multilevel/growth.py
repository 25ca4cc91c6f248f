"""Whether a derived quantity outgrows the fall of the density, far beyond the range of doubles.

Under a half-normal prior on a scale s, exp(s²) has no mean however many rows there are, but it
overflows long before its product with the density turns upward. So sizes are compared as logs.
"""

from functools import reduce
from typing import Final

import numpy as np

from bayesref.posterior.multilevel.collapsed import Collapsed
from bayesref.posterior.multilevel.formulas import Doubles, Flags, Floats, Values, variables
from bayesref.posterior.multilevel.groups import Groups
from bayesref.posterior.multilevel.joint import Quantity
from bayesref.posterior.multilevel.quantities import Dependence
from bayesref.posterior.multilevel.tail_checks import LOG_DISTANCES, Rays
from bayesref.symbolic.algebra import Term, factors, summands

_DRAWS: Final = 16
_FAR: Final = 1e3
"""In sds of the normal parameters, where an exponential's slope is measured."""
_MARGIN: Final = 1.5
"""On that slope's square, which a few draws give only roughly."""
_CLEAR_RISE: Final = 3.0


def _log_size(term: Term, at: Doubles) -> Floats:
    """log|term|, roughly where the term itself overflows."""
    direct = np.log(abs(at.of(term)))
    if np.isfinite(direct).all() or not term.varies:
        return np.asarray(direct)
    if term.op == "exp" or term.detail == "expm1":
        rough = at.of(term.args[0])
    elif term.op == "product":
        rough = reduce(np.add, (float(p) * _log_size(base, at) for base, p in factors(term)))
    elif term.op == "sum":
        rough = reduce(np.fmax, (_log_size(part, at) for part, _ in summands(term)))
    elif term.op == "where":
        rough = np.where(at.is_positive(term.args[0]), *(_log_size(x, at) for x in term.args[1:]))
    else:
        rough = reduce(np.fmax, (_log_size(x, at) for x in term.args), direct * np.nan)
    return np.where(np.isfinite(direct), direct, rough)


def outgrows(quantity: Quantity, density: Collapsed, rays: Rays) -> Flags:
    """For the mean and for the variance of each element: whether it may diverge along a ray."""
    normal = {p.variable for p in density.structure.gaussian} & variables(quantity.value)
    is_live = np.isfinite(rays.logs)
    sizes = np.full((2, *rays.logs.shape, quantity.size), np.nan)

    def size(values: Values) -> Floats:
        logs = _log_size(quantity.value, Doubles(density.constants, values))
        return np.broadcast_to(np.maximum(logs, 0), (len(batch.shares), quantity.size))

    # The same seed at each distance, so that chance does not change the slope along a ray.
    for probe in np.flatnonzero(is_live.any(0)):
        points, found = rays.points[is_live[:, probe], probe], []
        states = np.concatenate([each.shares.argmax(1) for each in density.batches(points)])
        for batch in density.batches(points, states=states):
            random, levels, squares = np.random.default_rng(0), [], []
            with np.errstate(all="ignore"):
                for _ in range(_DRAWS if normal else 1):
                    here = batch.draw(random) if variables(quantity.value) & density.inner else {}
                    here = {**batch.values, **here}
                    other = batch.draw(random) if normal else {}
                    ends = [
                        here | {x: here[x] + far * (other[x] - here[x]) for x in normal}
                        for far in (_FAR, -_FAR)
                    ]
                    levels.append(size(here))
                    rise = np.fmax(*map(size, ends)) - levels[-1]
                    squares.append((np.maximum(rise, 0) / _FAR) ** 2 / 2)
                # The mean of exp(level + slope·z) is exp(level + slope²/2).
                level, square = np.mean(levels, 0), _MARGIN * np.mean(squares, 0)
                found.append([k * level + k**2 * square / 2 for k in (1, 2)])
        sizes[:, is_live[:, probe], probe] = np.concatenate(found, axis=1)
    return np.array([rays.divergence(each)[0].any(0) for each in sizes])


def outgrows_its_group(dependence: Dependence, rays: Rays) -> Flags:
    """Likewise, in the tail of the element's own group, which is heavy where a shared parameter
    such as Student's degrees of freedom is small."""
    block, quantity, density = dependence.block, dependence.original, dependence.density
    assert isinstance(block, Groups)
    found = np.zeros((2, quantity.size), bool)
    for probe, log_distance in enumerate(LOG_DISTANCES[:3]):
        points = rays.points[np.isfinite(rays.logs[:, probe]), probe]
        for batch in density.batches(points, np.inf):
            with np.errstate(all="ignore"):
                if not (tails := block.far_tails(batch.values, np.exp(log_distance))):
                    return found
                at = Doubles(
                    density.constants, {**batch.values, block.parameter.variable: tails[0]}
                )
                sizes = np.maximum(_log_size(quantity.value, at), 0)
                for k in (1, 2):
                    logs = tails[1][..., dependence.groups] + k * sizes
                    found[k - 1] |= (logs[:, 1] - logs[:, 0] > _CLEAR_RISE).any((0, 1))
    return found
