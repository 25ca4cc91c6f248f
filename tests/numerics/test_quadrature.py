"""Gauss's rules, their estimates of error, and the driver that refines panels."""

import pytest
from flint import arb, ctx

from bayesref.errors import UndecidedError
from bayesref.numerics import quadrature
from bayesref.numerics.quadrature import Piece, clipped, from_samples, gauss_legendre, integrate

ORDER = 12


@pytest.fixture(autouse=True)
def _precise():
    gauss_legendre.cache_clear()
    with ctx.workprec(128):
        yield


def piece(function, half_width=1):
    rule = gauss_legendre(ORDER, 128)
    samples = [arb(function(x)) for x in (arb(-1), *rule.nodes, arb(1))]
    return [each[0] for each in from_samples([samples], arb(half_width), rule)]


@pytest.mark.parametrize("order", [5, 12, 60])
def test_a_rule_is_exact_up_to_twice_its_order(order):
    nodes, weights, _ = gauss_legendre(order, 128)
    assert nodes == sorted(nodes) and max(x.rad() for x in nodes + weights) < 2**-126
    for degree in (0, 2 * order - 2, 2 * order):
        found = sum(
            w * x**degree for x, w in zip(nodes, weights, strict=True) if x != 0 or not degree
        )
        assert (found * (degree + 1)).contains(2) == (degree < 2 * order)


def test_a_polynomial_of_low_degree_has_no_error():
    value, size, error = piece(lambda x: (x + 1) ** 7, 0.25)
    assert value.contains(8) and abs(size - 8) < 1e-30 and error < 1e-30


@pytest.mark.parametrize("degree", [8, 9, 10, 11])
def test_the_error_counts_the_last_four_coefficients(degree):
    assert abs(piece(lambda x: 3 * x.legendre_p(degree), 0.25)[2] - 3 * 0.5) < 1e-30


@pytest.mark.parametrize("side", [-1, 1])
def test_a_cliff_beyond_the_last_node_is_counted(side):
    value, _, error = piece(lambda x: 1 + 5 * (x == side))
    most_missed = 5 * (1 - gauss_legendre(ORDER, 128).nodes[-1])
    assert value.contains(2) and abs(error / most_missed - 2) < 1e-30


def test_an_integral_that_cancels_still_has_a_size():
    assert abs(piece(lambda x: 1 - 3 * x * x, 4)[1] - 0.476) < 1e-3


def test_a_tail_is_estimated_generously_from_its_fall():
    # Here 3·e^(−t/2) has been sampled at t = −4 and at 0.
    assert abs(quadrature.remainder(-3 * arb(2).exp(), arb(-3), arb(4)) - 16 * 6) < 1e-30
    assert quadrature.remainder(arb(0), arb(0), arb(1)) == 0
    assert not quadrature.remainder(arb(1), arb(2), arb(1)).is_finite()


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (None, None, [1, 2, 4]),
        (1.5, None, [1.5, 2, 4]),
        (None, 2, [1, 2]),
        (1, 3, [1, 2, 3]),
        (2.5, 3, [2.5, 3]),
        (7, None, [7, 7.5]),
        (None, 1, [0.5, 1]),
    ],
)
def test_clipping(first, last, expected):
    ends = (None if t is None else arb(t) for t in (first, last))
    assert clipped([arb(1), arb(2), arb(4)], *ends, arb(0.5)) == expected


class Known(quadrature.Integrand):
    """Gauss's rule, with the errors that known antiderivatives show it to have."""

    def __init__(self, *pairs):
        self.pairs, self.panels = pairs, 0

    def over(self, lower, upper):
        assert lower < upper and lower.is_exact() and upper.is_exact()
        self.panels += 1
        half, (nodes, weights, _) = (upper - lower) / 2, gauss_legendre(5, 128)
        values = [
            half * sum(w * f(lower + half * (x + 1)) for x, w in zip(nodes, weights, strict=True))
            for f, _ in self.pairs
        ]
        truths = [primitive(upper) - primitive(lower) for _, primitive in self.pairs]
        errors = [abs(a - b).upper() for a, b in zip(values, truths, strict=True)]
        return Piece(values, [*map(abs, truths)], errors)

    def beyond(self, inner, edge):
        errors = [abs(F(edge) - F((edge - inner).sgn() * 2**60)).upper() for _, F in self.pairs]
        return Piece([arb(0)] * len(errors), [arb(0)] * len(errors), errors)


LOGISTIC = (lambda t: 1 / (2 + 2 * t.cosh()), lambda t: 1 / (1 + (-t).exp()))
TINY_SPIKE = (
    lambda t: (-1e4 * t * t).exp() / 1e20,
    lambda t: (100 * t).erf() * arb.pi().sqrt() / 2e22,
)


@pytest.mark.parametrize(
    ("below", "above", "most"),
    [(False, False, 47), (True, False, 67), (False, True, 62), (True, True, 80)],
)
def test_each_integral_meets_its_own_tolerance(below, above, most):
    integrand = Known(LOGISTIC, TINY_SPIKE)
    values, breaks = integrate(
        integrand, [*map(arb, (-2, -1, 0.25, 3))], 30, below=below, above=above
    )
    for value, (_, primitive) in zip(values, integrand.pairs, strict=True):
        expected = primitive(arb(2**60 if above else 3)) - primitive(arb(-(2**60) if below else -2))
        assert value.contains(expected.mid()) and value.rad() < 2**-30 * expected
    assert integrand.panels <= most
    assert breaks == sorted(set(breaks))
    # Each new panel at an open end is twice as wide as the last.
    assert (breaks[0], breaks[-1]) == (-32 if below else -2, 41.5 if above else 3)


class Stated(quadrature.Integrand):
    """The integral of 1, with errors that are given as functions of a panel or of an edge."""

    def __init__(self, error, tail=None):
        self.error, self.tail, self.tried = error, tail, []

    def over(self, lower, upper):
        self.tried.append((lower, upper))
        return Piece([upper - lower], [upper - lower], [arb(self.error(lower, upper))])

    def beyond(self, inner, edge):
        return Piece([arb(0)], [arb(0)], [self.tail(edge)])


def stated(integrand, breaks, bits=10):
    return integrate(integrand, [*map(arb, breaks)], bits, below=False, above=bool(integrand.tail))


def test_only_panels_above_half_their_share_are_split():
    errors = {(0, 1): 3.5, (1, 2): 0.55, (2, 3): 0.45, (3, 4): 0}
    integrand = Stated(lambda a, b: errors.get((float(a), float(b)), 0) * 2.0**-10)
    assert stated(integrand, range(5)).breaks == [0, 0.5, 1, 1.5, 2, 3, 4]


def test_panels_wait_while_others_are_far_worse():
    errors = {(0, 1): 2.0**30, (1, 2): 2.0**10.1, (2, 3): 2.0**9.9, (0, 0.5): 2.0**20}
    integrand = Stated(lambda a, b: errors.get((float(a), float(b)), 0))
    stated(integrand, range(4))
    order = [integrand.tried.index(span) for span in ((1, 1.5), (0, 0.25), (2, 2.5))]
    assert order == sorted(order)


def test_a_panel_with_no_bound_is_split():
    integrand = Stated(lambda a, b: arb.nan() if b - a > 1 else 0)
    assert stated(integrand, [0, 2]).breaks == [0, 1, 2]


@pytest.mark.parametrize(
    ("integrand", "message", "most"),
    [
        (lambda: Stated(lambda a, b: b - a), "did not settle on 2,000 panels", 4095),
        (lambda: Stated(lambda a, b: int(b == 1)), "faster than the working precision", 260),
        (lambda: Stated(lambda a, b: 0, lambda edge: arb.pos_inf()), "too slowly", 22),
    ],
)
def test_what_does_not_settle_is_refused(integrand, message, most):
    with pytest.raises(UndecidedError, match=message):
        stated(integrand := integrand(), [0, 1])
    assert len(integrand.tried) <= most
