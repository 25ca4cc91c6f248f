"""The proved polynomial that stands in for a sum over rows, against the rows summed on mpmath."""

import mpmath as mp
import numpy as np
import pytest
from flint import arb, ctx, fmpq

from bayesref.integration.certified import row_sums
from bayesref.integration.certified.row_sums import RADIUS, Interpolant, RowSums, T
from bayesref.posterior import Model
from bayesref.symbolic.algebra import column, exp, log
from bayesref.symbolic.sums import total

CELLS = np.random.default_rng(0).integers(-200, 200, 80).tolist()
X = column(np.array([fmpq(cell, 64) for cell in CELLS], dtype=object))
ROWS = {
    "student": (log(1 + (X - T) ** 2 / 4), lambda x, t: mp.log(1 + (x - t) ** 2 / 4)),
    "logistic": (log(1 + exp(X * T)), lambda x, t: mp.log(1 + mp.exp(x * t))),
    "poisson": (exp(X * T), lambda x, t: mp.exp(x * t)),
}
CENTRE, HALF = 0.375, 0.125


def misses(name, order, bits):
    """How many of an interpolant's claims are false."""
    formula, row = ROWS[name]
    term = total(formula, np.ones(len(CELLS), dtype=int))

    def truth(t):
        return mp.fsum(row(mp.mpf(cell) / 64, t) for cell in CELLS)

    def holds(ball, value):
        return abs(mp.mpf(ball.mid()) - value) <= mp.mpf(ball.rad())

    with ctx.workprec(bits), mp.workprec(120):
        rest = RowSums().taylor_models(arb(CENTRE), arb(RADIUS * HALF))(term).rest.item()
        interpolant = Interpolant(term, arb(CENTRE), arb(HALF), rest.upper(), order)
        claims = [holds(interpolant.at(arb(t)), truth(t)) for t in (0.25, 0.28125, 0.375, 0.5)]
        low, high = interpolant.range(arb(0.25), arb(0.375))
        claims += [
            low.is_finite() and mp.mpf(low) <= truth(t) <= mp.mpf(high) for t in (0.25, 0.375)
        ]
        for centre, radius in ((0.4375, 0.1875), (0.25, 2**-6), (0.5, 2**-30)):
            value, slope, rest = interpolant.taylor_model(arb(centre), arb(radius))
            at, rise = truth(centre), mp.diff(truth, centre) * radius
            claims += [rest.is_finite(), holds(value, at), holds(slope, rise)]
            for step in (1, 1j, -1):
                claims += [abs(truth(centre + radius * step) - at - rise * step) <= mp.mpf(rest)]
    return claims.count(False)


@pytest.mark.parametrize(("order", "bits"), [(2, 100), (5, 100), (16, 24)])
@pytest.mark.parametrize("name", ROWS)
def test_the_bounds_hold_with_few_nodes_or_few_bits(name, order, bits):
    assert not misses(name, order, bits)


def test_a_bound_that_is_too_small_would_show(monkeypatch):
    sound = Interpolant._error
    monkeypatch.setattr(Interpolant, "_error", lambda *given: sound(*given) / 1000)
    assert misses("logistic", 5, 100)


def test_a_whole_report_has_the_digits_that_the_rows_give(monkeypatch):
    y = np.random.default_rng(1).standard_t(3, 100)
    model = Model(
        {"m": "normal(mean=0, sd=10)"}, {"y": "student_t(df=3, loc=m, scale=1)"}, {"y": y}
    )
    built = []
    monkeypatch.setattr(
        row_sums, "Interpolant", lambda *given: built.append(1) or Interpolant(*given)
    )
    quick = model.posterior().to_json()
    assert built
    built.clear()
    monkeypatch.setattr(row_sums, "FEWEST_ROWS", 1000)
    plain = model.posterior().to_json()
    assert not built
    assert quick["certified"] and quick["digits"] == 30
    assert quick | {"errors": None} == plain | {"errors": None}
