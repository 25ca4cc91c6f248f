"""Gauss–Legendre quadrature."""

from functools import cache
from itertools import pairwise
from math import inf

import gmpy2
from flint import arb, ctx

from tests.independent.numbers import Unchecked, real, working

_MOST_PANELS = 2000


@cache
def _rule(order, bits, _library):
    with ctx.workprec(bits):
        pairs = [arb.legendre_p_root(order, k, weight=True) for k in range(order)]
    return [[real(x.mid().str(bits // 3, radius=False)) for x in pair] for pair in pairs]


def panel(f, start, end, order):
    middle, half = (start + end) / 2, abs(end - start) / 2
    rule = _rule(order, min(working().goal + 64, working().bits), working().library)
    return half * sum(weight * f(middle + node * half) for node, weight in rule)


def integral(f, edges, digits):
    """Of a smooth f, whose features are no narrower than the `edges` around them are apart.

    The edges ascend. The first and last may be infinite, where f must die away.
    """
    order, tolerance = 8 * (digits // 13 + 1), real(10) ** -digits
    inner = [edge for edge in edges if abs(edge) < inf]
    pending = [(*ends, panel(f, *ends, order)) for ends in pairwise(inner)]
    for end, (near, edge) in ((edges[0], inner[1::-1]), (edges[-1], inner[-2:])):
        while abs(end) == inf:
            near, edge = edge, 3 * edge - 2 * near
            pending.append((near, edge, part := panel(f, near, edge, order)))
            if abs(part) <= tolerance * _size(pending):
                break
    allowed, total = tolerance * _size(pending), real(0)
    for _ in range(_MOST_PANELS):
        if not pending:
            gmpy2.get_context().underflow = not total  # Otherwise what was lost is negligible.
            return total
        start, end, whole = pending.pop()
        if abs(whole) <= allowed / 1e6:
            continue
        halves = [
            (*ends, panel(f, *ends, order)) for ends in pairwise((start, (start + end) / 2, end))
        ]
        if abs((finer := halves[0][2] + halves[1][2]) - whole) <= allowed:
            total += finer
        else:
            pending += halves
    raise Unchecked("the quadrature does not settle")


def _size(panels):
    return sum(abs(part) for _, _, part in panels)
