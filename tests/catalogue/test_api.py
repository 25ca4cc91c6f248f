import doctest
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pandas as pd
import pytest

import bayesref
from bayesref import InvalidError, UndefinedError, api, catalogue, evaluate
from bayesref.catalogue.result import as_text

MEDIAN = "4.67090888279598372031267505808"


def test_a_result_has_mpmath_numbers_whatever_the_callers_precision():
    result = evaluate("gamma.median", shape=5, scale=1)
    assert (result.quantity, result.digits, result.certified) == ("gamma.median", 30, True)
    assert isinstance(result.value, mpmath.mpf)
    assert mpmath.nstr(result.value, 30) == result.text == str(result) == MEDIAN
    assert 0 < result.error < 1e-31
    assert result.exact is None
    assert float(result) == 4.670908882795984
    assert repr(result) == f"<gamma.median: {MEDIAN} (30 digits, certified)>"


def test_text_is_exact_and_a_float_is_its_double():
    assert evaluate("binomial.mean", n=10, p="0.1").exact == 1
    assert evaluate("binomial.mean", n=10.0, p=0.1).exact == 10 * Fraction(0.1)
    assert evaluate("binomial.mean", n=10, p="0.1").error == 0


def test_counts_are_integers_and_dyadic_values_come_out_whole():
    assert evaluate("poisson.hdr", rate=4, mass=0.5).value == [[3, 5]]
    assert type(evaluate("poisson.median", rate=4).value) is int
    assert evaluate("beta.cdf", a=2, b=3, x=0.5).value == 0.6875
    assert evaluate("normal.eti", mean=0, sd=1, mass=1).value == [-mpmath.inf, mpmath.inf]


def test_the_mpmath_arithmetic_estimates_its_error():
    document = evaluate("gamma.median", shape=5, scale=1, arithmetic="mpmath").to_json()
    assert (document["value"], document["certified"]) == (MEDIAN, False)
    assert 0 < float(document["error_estimate"]) < 1e-31


@pytest.mark.parametrize(
    ("number", "digits", "text"),
    [
        (flint.fmpq(95, 242), 4, "0.3926"),
        (flint.fmpq(1, 8), 4, "0.125"),
        (flint.fmpq(10001, 10000), 4, "1.000"),
        (flint.fmpq(1200), 4, "1200"),
        (flint.fmpq(12000), 4, "1.2e+4"),
        (flint.fmpq(-1, 10**7), 4, "-1e-7"),
        (flint.fmpq(999, 100), 1, "1e+1"),
        (flint.arb(0.25), 4, "0.2500"),
        (flint.arb(0), 4, "0"),
        (10**5000, 4, "1" + "0" * 5000),
    ],
    ids=lambda value: type(value).__name__,
)
def test_numbers_as_text(number, digits, text):
    assert as_text(number, digits) == text


@pytest.mark.parametrize("exponent", [4000, -(10**9), 10**40])
def test_huge_exponents_print_as_arb_prints_them(exponent):
    with flint.ctx.workprec(400):
        number = flint.arb(exponent).exp()
        assert as_text(number, 30) == number.str(30, radius=False)


def test_objects_answer_with_plain_values():
    gamma = bayesref.Gamma(shape=5, scale=1)
    assert gamma.hdr("0.9") == evaluate("gamma.hdr", shape=5, scale=1, mass="0.9").value
    assert mpmath.nstr(bayesref.Gamma(5, 1).median(digits=50, arithmetic="mpmath"), 30) == MEDIAN
    assert bayesref.BinomialModel(15, 2, observations=np.array([True, False])).posterior() == {
        "a": 16,
        "b": 3,
    }
    assert bayesref.BinomialModel(1, 1, 3, 6).rule_of_succession() == 0.5
    assert bayesref.Logic().equivalent("A", "not not A") is True
    assert repr(pickle.loads(pickle.dumps(gamma))) == "Gamma(shape=5, scale=1)"
    assert "hdr" in dir(gamma)
    assert "StudentT" in dir(bayesref)


def test_one_number_is_a_list_of_one():
    assert evaluate("hypotheses.evidence", priors=3, likelihoods=0.5).value == 0.5


def test_series_and_data_frames_are_lists():
    design = pd.DataFrame({"one": [1.0, 1.0], "x": [0.0, 2.0]})
    arguments = {"beta": [0, 1], "sigma2": 1}
    from_frame = evaluate("tobit.log_likelihood", y=pd.Series([0, 2.0]), X=design, **arguments)
    assert (
        from_frame.text == evaluate("tobit.log_likelihood", y="0,2", X="1,0;1,2", **arguments).text
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: bayesref.Pareto(shape=5, rate=1),
            InvalidError,
            "did you mean scale, which is 1/rate",
        ),
        (lambda: bayesref.Gamma(5, 1, 2), InvalidError, "takes shape, scale, once each"),
        (lambda: bayesref.Gamma(5, shape=5), InvalidError, "once each"),
        (lambda: bayesref.Gamma(5, 1).quantil(0.5), AttributeError, "did you mean quantile"),
        (lambda: bayesref.Gama, AttributeError, "no attribute"),
        (lambda: evaluate("beta.mean", a=1, b=1, digits=2001), InvalidError, "from 1 to 2,000"),
        (lambda: evaluate("beta.mean", a=1, b=1, digits=0), InvalidError, "from 1 to 2,000"),
        (lambda: evaluate("beta.mean", a=1, b=1, arithmetic="gmp"), InvalidError, "arb or mpmath"),
        (
            lambda: evaluate("hypotheses.evidence", priors={1, 2}, likelihoods=1),
            InvalidError,
            "not a number",
        ),
        (lambda: catalogue.matching("bta.*"), InvalidError, "did you mean beta"),
        (lambda: catalogue.subject("gaussian"), InvalidError, "did you mean normal"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("arithmetic", ["arb", "mpmath"])
def test_the_callers_precision_is_left_alone(arithmetic):
    with flint.ctx.workprec(77), mpmath.workprec(33):
        evaluate("gamma.hdr", shape=5, scale=1, mass=0.9, digits=60, arithmetic=arithmetic)
        with pytest.raises(UndefinedError):
            evaluate("beta.mode", a=1, b=1, arithmetic=arithmetic)
        assert (flint.ctx.prec, mpmath.mp.prec) == (77, 33)


def test_threads_get_the_same_answers():
    def quantile(k):
        options = {"digits": 5 + 40 * (k % 5), "arithmetic": "mpmath" if k % 7 == 0 else "arb"}
        return evaluate("beta.quantile", a=k + 0.5, b=3, q=0.1, **options).text

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(quantile, range(120))) == list(map(quantile, range(120)))
    finally:
        sys.setswitchinterval(interval)


def test_every_public_name_is_there():
    assert all(hasattr(bayesref, name) for name in dir(bayesref))


def test_every_quantity_has_a_definition():
    assert all(q.definition and q.subject.definition for q in catalogue.quantities())


def test_the_docstring_example():
    assert doctest.testmod(api) == (0, 1)


def test_eval_loads_no_heavy_library():
    script = (
        "import sys; from bayesref.cli import main;"
        "main(['eval', 'beta.quantile', 'a=2', 'b=3', 'q=0.1']);"
        "print({'numpy', 'scipy', 'pandas', 'hypothesis', 'rich'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "set()"


def test_a_value_whose_exponent_is_too_long_to_write():
    assert "e-43429448190325182765" in evaluate("exponential.sf", scale=1, x="1e999").text
    with pytest.raises(bayesref.UndecidedError, match="1,000 digits"):
        _ = evaluate("exponential.sf", scale=1, x="1e1001").text


@pytest.mark.parametrize(
    "name", ["loglogistic", "logit_normal", "zeta", "pareto2", "dgamma", "trinomial", "beta_prime"]
)
def test_another_distribution_is_never_offered_as_a_spelling(name):
    for ask in (
        lambda: catalogue.find(f"{name}.cdf"),
        lambda: catalogue.matching(f"{name}.*"),
        lambda: bayesref.Model({"m": f"{name}(a=1)"}),
    ):
        with pytest.raises(InvalidError) as caught:
            ask()
        assert "did you mean" not in str(caught.value)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("LogNormal.cdf", "lognormal.cdf"),
        ("log_normal.ppf", "lognormal.quantile"),
        ("nromal.mean", "normal.mean"),
        ("poison.pmf", "poisson.pdf"),
        ("multinormal.logpdf", "multivariate_normal.logpdf"),
        ("invgamma.var", "inverse_gamma.variance"),
    ],
)
def test_a_slip_a_style_or_a_synonym_is_mended(typed, meant):
    with pytest.raises(InvalidError, match=f"did you mean {meant}"):
        catalogue.find(typed)


def test_an_exact_argument_is_compared_with_pi_on_every_version_of_mpmath():
    given = {"loc": 0, "concentration": 2, "x": 1, "digits": 8}
    assert str(evaluate("von_mises.cdf", **given, arithmetic="mpmath")) == str(
        evaluate("von_mises.cdf", **given)
    )
