import pickle
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import fmpq, fmpz
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesref import InvalidError
from bayesref.numerics.exact import INF, NEG_INF, exact, magnitude, square_root

TENTH_AS_DOUBLE = fmpq(3602879701896397, 2**55)


@pytest.mark.parametrize(
    ("given_value", "expected"),
    [
        ("0.1", fmpq(1, 10)),
        (" +1.50E+2 ", fmpq(150)),
        ("−.5", fmpq(-1, 2)),
        ("5.", fmpq(5)),
        ("-1 / 3", fmpq(-1, 3)),
        ("0.5/0.25", fmpq(2)),
        ("1e-400", fmpq(1, 10**400)),
        ("1e100000", fmpq(10) ** 100_000),
        ("0x1.8p1", fmpq(3)),
        ("-0XFF", fmpq(-255)),
        ("0x.4p-300000", fmpq(1, 4) / fmpq(2) ** 300_000),
        ("0x1.999999999999ap-4", TENTH_AS_DOUBLE),
        ("007", fmpq(7)),
        ("9" * 10_000, fmpq(10) ** 10_000 - 1),
        ("Infinity", INF),
        ("-INF", NEG_INF),
        (0.1, TENTH_AS_DOUBLE),
        (-np.inf, NEG_INF),
        (np.float32(0.1), fmpq(13421773, 2**27)),
        (np.float32("inf"), INF),
        (np.int64(7), fmpq(7)),
        (10**400, fmpq(10**400)),
        (fmpz(3), fmpq(3)),
        (fmpq(3, 7), fmpq(3, 7)),
        (Fraction(-2, 7), fmpq(-2, 7)),
        (Decimal("1.10"), fmpq(11, 10)),
        (mpmath.mpf(-0.1), -TENTH_AS_DOUBLE),
        (mpmath.mpf(12), fmpq(12)),
        (mpmath.mpf(0), fmpq(0)),
        (mpmath.inf, INF),
    ],
    ids=lambda value: type(value).__name__,
)
def test_numbers_are_read_exactly(given_value, expected):
    assert exact(given_value) == expected


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        *(
            (word, "not a number")
            for word in ["", ".", "e5", "nan", "1_0", "--1", "0x", "٣", "1/2/3"]
        ),
        *(
            (other, "not a number")
            for other in [float("nan"), np.float32("nan"), True, None, [1], 1j]
        ),
        (mpmath.nan, "not a number"),
        ("1/0", "divides by zero"),
        ("90%", "write 90% as 0.9"),
        ("0,5", "decimal mark"),
        *((big, "at most 10,000 digits") for big in ["1e100001", "1e-100001", "0x1p300001"]),
        *((big, "at most 10,000 digits") for big in ["1" * 10_021, "1e" + "9" * 5000]),
        *(
            (big, "at most")
            for big in [2**370_000, Fraction(1, 2**370_000), mpmath.mpf("1e200000")]
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_not_a_number_is_refused(value, cause):
    with pytest.raises(InvalidError, match=cause):
        exact(value)


@settings(derandomize=True, database=None, max_examples=400, deadline=None)
@given(st.text("0123456789.eE+-/x p_inf,", max_size=12))
def test_any_text_is_refused_or_read_as_python_reads_it(text):
    try:
        number = exact(text)
    except InvalidError:
        return
    if not set(text) & set("/xi"):
        assert Fraction(int(number.p), int(number.q)) == Fraction(Decimal(text.strip()))


def test_infinities_order_and_survive_pickling():
    assert NEG_INF < fmpq(0) < INF
    assert NEG_INF <= NEG_INF <= fmpq(0) <= INF <= INF
    assert INF >= INF >= fmpq(0) >= NEG_INF >= NEG_INF
    assert not (INF > INF or NEG_INF < NEG_INF or fmpq(0) >= INF or fmpq(0) <= NEG_INF)
    assert (-INF, -NEG_INF, float(NEG_INF)) == (NEG_INF, INF, -np.inf)
    assert pickle.loads(pickle.dumps([INF, NEG_INF])) == [INF, NEG_INF]


def test_magnitude_and_square_root():
    assert [magnitude(fmpq(1, 1024)), magnitude(fmpq(-1024))] == [-10, 10]
    assert [square_root(fmpq(9, 4)), square_root(fmpq(9, 5))] == [fmpq(3, 2), None]


def test_a_short_float_that_prints_with_an_exponent_keeps_its_bits():
    number = np.float32(1e-5)
    assert exact(number) == exact(float(number)) != exact("1e-5")
