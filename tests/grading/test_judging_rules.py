"""Formats, gradients, supports and ties in the verdict; and severity in the reports."""

import json
import math
from math import inf, nan

import pytest

import bayesref
from bayesref import catalogue
from bayesref.grading.implementation import Reply
from bayesref.grading.judging.arguments import canonical
from bayesref.grading.judging.case import Case
from bayesref.grading.verdict import Accuracy
from bayesref.numerics.floats import FLOAT32
from bayesref.reports import check_html, junit
from benchmarks import sound_singles
from benchmarks.planted_faults import InProcess, each, true

SINGLE = Accuracy(1e-3, format=FLOAT32)
NORMAL = {"mean": 0.0, "sd": 1.0}


def judged(name, answer, accuracy=None, **args):
    quantity = catalogue.find(name)
    return Case(quantity, canonical(quantity, args), accuracy or Accuracy()).judge(Reply.of(answer))


def outcome(name, answer, accuracy=None, **args):
    return judged(name, answer, accuracy, **args).outcome


def checked(functions, **options):
    options = {"cases": 60, "config": False, "laws": False, "known": False} | options
    return bayesref.check(InProcess(functions), **options)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("normal.sf", NORMAL | {"x": 14.0}),
        ("normal.sf", NORMAL | {"x": 30.0}),
        ("gamma.variance", {"shape": 1.0, "scale": 2.0**70}),
        ("poisson.mode", {"rate": 2.0**24 * 3}),
        ("negative_binomial.mode", {"r": 2.0**49, "p": 2.0**-95}),
        ("dirichlet.logpdf_grad", {"alpha": [1e7, 1e7 + 3], "x": [0.5, 0.5]}),
        ("gamma.logpdf_grad", {"shape": 2.0**30, "scale": 1.0, "x": 2.0**-100}),
    ],
)
def test_the_truth_rounded_to_float32_passes_with_no_tolerance(name, args):
    answer = each(true(name, **args), lambda x: FLOAT32.nearest(float(x)))
    assert outcome(name, answer, Accuracy(0, format=FLOAT32), **args) == "pass"


def test_underflow_overflow_and_conditioning_follow_the_format():
    for name, answer, args in [
        ("normal.sf", 0.0, NORMAL | {"x": 14.0}),
        ("gamma.variance", inf, {"shape": 1.0, "scale": 2.0**70}),
        ("normal.cdf", 0.502, {"mean": 2.0**14, "sd": 1.0, "x": 2.0**14}),
    ]:
        assert (outcome(name, answer, SINGLE, **args), outcome(name, answer, **args)) == (
            "pass",
            "fail",
        )
    assert outcome("normal.sf", 0.0, SINGLE, **NORMAL, x=12.0) == "fail"
    assert judged("normal.cdf", 0.5, SINGLE, **NORMAL, x=0.0).digits == 8


def test_sound_formulas_in_float32_pass_the_ordinary_tier():
    report = checked(sound_singles.FUNCTIONS, dtype="float32", tier="ordinary", cases=10)
    assert report.standing == "pass"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"mean": 2.0, "sd": 3.0, "x": -2.0}, "pass"),
        ([2.0, 3.0, -2.0], "pass"),
        ({"sd": 3.0}, "pass"),
        ({"sd": 3.0, "x": 2.0}, "fail"),
        ({"sd": nan}, "fail"),
        ({"sd": None}, "fail"),
        ({"sigma": 3.0}, "fail"),
        ({}, "unsupported"),
    ],
)
def test_some_partials_are_enough_and_none_is_no_pass(answer, expected):
    assert outcome("normal.logpdf_grad", answer, **NORMAL, x=2.0) == expected


@pytest.mark.parametrize("sd", [2.0**-30, 1.0, 2.0**30])
def test_a_partial_of_a_log_is_judged_in_its_natural_scale(sd):
    for name, x in (("mean", 0.0), ("x", 0.0), ("sd", sd)):
        near, far = ({name: error / sd} for error in (5e-10, 2e-9 + 4e-15))
        assert outcome("normal.logpdf_grad", near, mean=0.0, sd=sd, x=x) == "pass"
        assert outcome("normal.logpdf_grad", far, mean=0.0, sd=sd, x=x) == "fail"


@pytest.mark.parametrize("loc", [0.0, 3.0])
def test_at_a_kink_just_what_lies_between_the_two_sides_passes(loc):
    slopes = (-0.6, -0.5, 0.0, 0.2, 0.5, 0.6, nan)
    found = [outcome("laplace.logpdf_grad", {"x": s}, loc=loc, scale=2.0, x=loc) for s in slopes]
    assert found == ["fail", "pass", "pass", "pass", "pass", "fail", "fail"]


def test_only_directions_that_stay_in_the_domain_are_graded():
    point = {"alpha": [2.0, 3.0], "x": [0.25, 0.75]}
    assert outcome("dirichlet.logpdf_grad", {"x": [14.0, 10 + 8 / 3]}, **point) == "pass"
    assert outcome("dirichlet.logpdf_grad", {"x": [14.0, 8 / 3]}, **point) == "fail"
    point = {"eta": 2.0, "x": [[1.0, 0.5], [0.5, 1.0]]}
    assert outcome("lkj.logpdf_grad", {"x": [[9.0, 0.0], [-4 / 3, nan]]}, **point) == "pass"
    assert outcome("lkj.logpdf_grad", {"x": [[9.0, 0.0], [-2 / 3, 0.0]]}, **point) == "fail"


def test_a_zero_that_balls_cannot_prove_is_graded():
    args = {"logits": [1.0, 0.0, 1.0, 0.0], "x": 1}
    assert outcome("categorical.kl@logits", 0.0, logits=[1.0, 2.0], logits2=[2.0, 3.0]) == "pass"
    assert outcome("categorical.logcdf_grad@logits", {"logits": [1.0] * 4}, **args) == "fail"
    args = {"mean": 0.0, "sd": 1.0, "lower": -2.0, "upper": 2.0, "x": 0.0}
    assert outcome("truncated_normal.cdf_grad", {"sd": 0.0}, **args) == "pass"
    assert outcome("truncated_normal.logcdf_grad", {"sd": 1e-6}, **args) == "fail"


@pytest.mark.parametrize(
    ("name", "wrong", "args"),
    [
        ("uniform.logpdf", -inf, {"lower": 2.0, "upper": 5.0, "x": 2.0}),
        ("uniform.pdf", 0.0, {"lower": 2.0, "upper": 5.0, "x": math.nextafter(2, 3)}),
        ("pareto.pdf", 0.0, {"shape": 2.0, "scale": 3.0, "x": 3.0}),
        ("uniform.kl", inf, {"lower": 2.0, "upper": 5.0, "lower2": 2.0, "upper2": 6.0}),
    ],
)
def test_moving_an_input_does_not_carry_a_point_off_the_support(name, wrong, args):
    assert outcome(name, wrong, **args) == "fail"


def test_ties_among_listed_masses_and_turns():
    p = [0.375, 0.25, 0.375]
    assert [outcome("categorical.mode", k, p=p) for k in (0, 1, 2)] == ["pass", "fail", "pass"]
    regions = [[[k, k]] for k in (0, 1, 2)]
    found = [outcome("categorical.hdr", region, p=p, mass=0.25) for region in regions]
    assert found == ["pass", "fail", "pass"]
    modes = (3 - math.tau, 3 - math.pi)
    found = [outcome("von_mises.mode", mode, loc=3.0, concentration=2.0) for mode in modes]
    assert found == ["pass", "fail"]


@pytest.mark.parametrize(
    ("factor", "accuracy", "is_gross"),
    [(1.0005, None, False), (1.002, None, True), (1.002, SINGLE, False), (1.02, SINGLE, True)],
)
def test_under_three_digits_is_gross_or_two_in_float32(factor, accuracy, is_gross):
    judgement = judged("gamma.mean", 6 * factor, accuracy, shape=2.0, scale=3.0)
    assert (judgement.outcome, judgement.is_gross) == ("fail", is_gross)


def slightly_wrong(shape, scale):
    return shape * scale * (1 + 1e-8 * min(shape, 1e3))


def as_rate(name):
    return lambda scale, **others: true(name, scale=1 / scale, **others)


def test_fail_on_gross_reports_inexact_answers_and_passes():
    assert checked({"gamma.mean": slightly_wrong}).verdict == "fail"
    report = checked({"gamma.mean": slightly_wrong}, fail_on="gross")
    (failure,) = report.quantities["gamma.mean"].failures
    assert (report.verdict, failure.severity) == ("pass", "inexact")
    assert failure.worst.digits == 5.0 < failure.digits
    assert "worst" in str(report) and "<skipped" in junit.render(report)

    def also_nan(shape, scale):
        return nan if shape > 1e4 else slightly_wrong(shape, scale)

    assert checked({"gamma.mean": also_nan}, fail_on="gross").verdict == "fail"


def test_a_report_leads_with_gross_faults_gathered_by_their_root():
    def missing(**_):
        raise NotImplementedError

    functions = {name: as_rate(name) for name in ("weibull.cdf", "weibull.quantile")}
    functions |= {"gamma.mean": slightly_wrong, "beta.cdf": missing, "beta.sf": missing}
    report = checked(functions, tier="ordinary")
    faults = json.loads(json.dumps(report.to_json()))["faults"]
    assert [(sorted(f["quantities"]), f["severity"], f["cause"]) for f in faults] == [
        (["weibull.cdf", "weibull.quantile"], "gross", "rate_for_scale"),
        (["gamma.mean"], "inexact", "wrong"),
    ]
    lines = str(report).splitlines()
    assert "1 gross fault and 1 inexact fault," in lines[0] and lines[2].startswith("weibull.")
    assert [line for line in lines if "beta." in line] == [
        "not implemented, so not graded: beta.cdf, beta.sf"
    ]
    assert "also in" in check_html.render(report)


def test_a_run_that_declines_most_cases_is_no_plain_pass():
    def choosy(shape, scale):
        if shape > 2:
            raise NotImplementedError
        return shape * scale

    report = checked({"gamma.mean": choosy})
    assert str(report).splitlines()[-1].startswith("PARTIAL PASS")
    assert report.to_json()["partial"] and "<skipped" in junit.render(report)
    assert "Only a part was graded" in check_html.render(report)


@pytest.mark.parametrize(
    ("name", "log_constant", "words"),
    [
        ("gamma.logpdf", lambda a: -math.lgamma(a["shape"]), "1/Γ(shape)"),
        ("gamma.logpdf@rate", lambda a: a["shape"] * math.log(a["rate"]), "rate^shape"),
        ("poisson.logpdf", lambda a: -math.lgamma(a["x"] + 1), "1/Γ(x + 1)"),
        ("half_normal.logpdf", lambda a: math.log(2), "factor 2"),
        ("laplace.logpdf", lambda a: -math.log(2 * a["scale"]), "depends on scale"),
    ],
)
def test_a_dropped_constant_is_read_off_the_family(name, log_constant, words):
    report = checked({name: lambda **a: true(name, **a) - log_constant(a)}, tier="ordinary")
    assert words in report.faults[0].failure.diagnosis


def test_a_misnamed_partial_fails_and_is_named():
    def gradient(mean, sd, x):
        return {"x": (mean - x) / sd / sd, "sigma": 1.0}

    (fault,) = checked({"normal.logpdf_grad": gradient}, cases=10).faults
    assert fault.failure.cause == "form"
    assert "'sigma' is not an argument" in fault.failure.diagnosis
    with_value = {"mean": 1.0, "sd": 0.0, "x": -1.0, "value": -1.4}
    assert outcome("normal.logpdf_grad", with_value, **NORMAL, x=1.0) == "pass"


def test_a_failure_is_not_described_by_a_pattern_that_it_breaks():
    def logpdf(**args):
        return true("normal.logpdf", **args) * (1 + 1e-6) if args["sd"] < 1e4 else 0.0

    gross, slight = checked({"normal.logpdf": logpdf}).quantities["normal.logpdf"].failures
    assert (gross.got, gross.severity) == (0, "gross")
    assert "each wrong answer" not in gross.diagnosis
    assert "1.000001 times the truth" in slight.diagnosis


def test_an_overflow_that_flips_a_sign_is_no_missing_factor():
    def gradient(**args):
        by_scale = true("cauchy.logpdf_grad", **args)["scale"]
        return {
            "scale": -by_scale if abs(args["x"] - args["loc"]) > 1e12 * args["scale"] else by_scale
        }

    (fault,) = checked({"cauchy.logpdf_grad": gradient}, cases=150).faults
    assert fault.failure.cause == "wrong"


def test_a_long_report_has_a_line_for_each_later_fault_and_no_table_of_them():
    families = ["normal", "gamma", "beta", "weibull", "logistic", "laplace", "gumbel", "lognormal"]
    operations = ["mean", "variance", "sd", "entropy", "median", "logpdf"]
    names = [f"{family}.{operation}" for family in families for operation in operations]
    report = checked(dict.fromkeys(names, lambda **_: nan), cases=1, tier="ordinary")
    lines = str(report).splitlines()
    assert sum(line.startswith("  replay") for line in lines) == 12
    assert sum(line.startswith("gross ") for line in lines) == len(report.faults) - 12 > 20
    assert len(lines) < 12 * 8 + len(report.faults)


def test_a_generator_s_failures_are_one_fault():
    report = checked({"normal.sample": lambda size, **_: [0.0] * size}, cases=4)
    assert len(report.quantities["normal.sample"].failures) > len(report.faults) == 1


def test_the_first_faults_are_the_commonest_and_of_different_families():
    functions = {
        "beta.mean": lambda a, b: nan if a > 100 else a / (a + b),
        "gamma.mean": lambda **_: nan,
        "gamma.entropy": lambda **_: nan,
        "normal.mean": lambda mean, sd: nan if sd > 1 else mean,
    }
    faults = checked(functions, cases=60, tier="ordinary").faults
    families = [fault.quantity.partition(".")[0] for fault in faults]
    assert families == ["gamma", "normal", "beta", "gamma"]


def test_a_fault_is_shown_where_it_is_plain():
    def mean(shape, scale):
        return shape * scale * (1.005 if shape < 100 else 2)

    (fault,) = checked({"gamma.mean": mean}, cases=100, tier="ordinary").faults
    assert fault.failure.digits < 1


def test_the_partial_by_an_infinite_bound_may_be_nan_and_no_other_number():
    name, fix = "truncated_normal.logpdf_grad", {"upper": inf}

    def verdict(**changes):
        function = {name: lambda **args: true(name, **args) | changes}
        return checked(function, cases=6, fix=fix, range={"lower": "-1..1"}).verdict

    assert (verdict(upper=nan), verdict(upper=1.0), verdict(lower=nan)) == ("pass", "fail", "fail")


def test_shrinking_keeps_a_vector_where_its_distribution_puts_it():
    def density(mean, covariance, x):
        return nan if abs(x[0]) > 1e3 else true(name, mean=mean, covariance=covariance, x=x)

    name = "multivariate_normal.logpdf"
    (fault,) = checked({name: density}, cases=30, in_support=True).faults
    assert float(fault.failure.expected) > -200


def test_no_point_is_drawn_for_a_matrix_that_doubles_cannot_factorise():
    scale = [[3.0, 1.0], [1.0, math.nextafter(1 / 3, 1)]]
    with pytest.raises(bayesref.InvalidError, match="too near to singular"):
        checked({"wishart.logpdf": lambda **_: 0.0}, cases=2, fix={"scale": scale})


def test_a_fault_that_needs_a_huge_matrix_is_not_called_ordinary():
    def mean(df, scale):
        return [[nan if scale[0][0] > 1e5 else df * x for x in row] for row in scale]

    (fault,) = checked({"wishart.mean": mean}, cases=40).faults
    assert fault.failure.tier == "wide"
