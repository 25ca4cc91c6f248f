"""What must get no digits: improper posteriors, infinite moments, separate modes, and mistakes."""

import numpy as np
import pytest

from bayesref.errors import BayesrefError, InvalidError, UndecidedError, UndefinedError
from bayesref.posterior import Model
from bayesref.posterior.multilevel.tail_checks import check_ties

NORMAL = "normal(mean=0, sd=1)"
RANDOM = np.random.default_rng(0)
CAMPS = np.r_[RANDOM.normal(-3, 1, 40), RANDOM.normal(3, 1, 40)]
MIXTURE = {"y": "w*normal(mean=m1, sd=s1) + (1 - w)*normal(mean=m2, sd=s2)"}
MEANS = {"w": "beta(a=2, b=2)"} | dict.fromkeys(["m1", "m2"], "normal(mean=0, sd=5)")


def schools(scale, y=(-20, 0, 25, 40), mean="flat"):
    priors = {"m": mean, "s": scale, "a[g]": "normal(mean=m, sd=s)"}
    return Model(
        priors, {"y": "normal(mean=a[g], sd=1)"}, {"g": list(range(len(y))), "y": list(y)}
    ).posterior()


def test_a_plateau_far_below_the_mode_is_improper():
    with pytest.raises(UndefinedError, match="as s falls"):
        schools("log_flat").mean("m")


def test_too_few_groups_for_a_flat_scale():
    with pytest.raises(UndefinedError, match="as s rises"):
        schools("flat(lower=0)", [0, 3]).mean("m")


def test_moments_that_a_heavy_tail_takes_away():
    three, four = schools("flat(lower=0)", [0, 3, 5]), schools("flat(lower=0)")
    assert [three.mean("s").text(), three.mean("m").text()] == ["inf", "undefined"]
    assert four.mean("s").digits >= 5 and four.sd("s").text() == four.sd("m").text() == "inf"
    assert three.quantile("s", "0.5").digits >= 5 and three.sd("a[0]").digits >= 5


def test_a_heavy_prior_behind_a_plateau_leaves_no_mean():
    y = np.random.default_rng(1).standard_t(1, 60)
    model = Model(
        {"df": "half_cauchy(scale=5)"},
        {"y": "student_t(df=df, loc=0, scale=1)"},
        {"y": y},
        derived={"d": "df"},
    )
    assert not model.posterior().mean("d").exists


def test_the_exponential_of_a_student_has_no_mean():
    lines = (
        {"m": "flat", "s": "log_flat"},
        {"y": "normal(mean=m, sd=s)"},
        {"y": np.sin(np.arange(200)) / 9},
    )
    posterior = Model(*lines, derived={"e": "exp(m)"}).posterior()
    assert not posterior.mean("e").exists and posterior.quantile("e", "0.5").digits >= 6


def test_collinear_columns_under_flat_priors():
    data = {"x1": [0.1, 0.2, 0.7], "x2": [0.3, 0.6, 2.1], "y": [1, 2, 4]}
    model = Model(
        {"b[X]": "flat"}, {"y": "normal(mean=dot(X, b), sd=1)"}, data, columns={"X": "x*"}
    )
    with pytest.raises(UndefinedError, match="collinear"):
        model.posterior().mean("b[x1]")


@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 1, 1]])
def test_separated_data_under_flat_priors(y):
    data = {"x": [-2, -1, -1, 1, 2, 3], "z": [0, 0, 0, 1, 1, 1], "y": y}
    model = Model(dict.fromkeys("abc", "flat"), {"y": "bernoulli(logit=a + b*x + c*(z > 0))"}, data)
    with pytest.raises((UndefinedError, UndecidedError)):
        model.posterior().mean("a")


def test_a_mixture_on_tied_data_is_improper():
    priors = MEANS | dict.fromkeys(["s1", "s2"], "half_normal(scale=2)")
    with pytest.raises(UndefinedError, match="can shrink onto them"):
        Model(priors, MIXTURE, {"y": CAMPS.round(1)}, ordered=[["m1", "m2"]]).posterior().mean("w")


def test_a_mixture_without_an_order_has_two_modes():
    priors = MEANS | dict.fromkeys(["s1", "s2"], "lognormal(meanlog=0, sdlog=0.5)")
    with pytest.raises(UndecidedError, match="ordered"):
        Model(priors, MIXTURE, {"y": CAMPS}).posterior(3).mean("w")


def test_a_mirror_image_is_found():
    model = Model({"a": "normal(mean=0, sd=5)"}, {"y": "normal(mean=abs(a), sd=0.01)"}, {"y": [3]})
    with pytest.raises(UndecidedError, match="separate modes"):
        model.posterior().mean("a")


def test_a_group_with_two_modes():
    likelihood = {"y": "normal(mean=a[g]**2, sd=0.1)"}
    model = Model({"a[g]": "normal(mean=0.1, sd=3)"}, likelihood, {"g": [1, 2], "y": [9, 4]})
    with pytest.raises(UndecidedError, match="separate modes"):
        model.posterior().mean("a[1]")


def test_a_model_past_reach_says_why_at_once():
    data = {"i": np.arange(400) // 20, "j": np.arange(400) % 20, "y": np.arange(400) % 3 == 0}
    model = Model({"a[i]": NORMAL, "b[j]": NORMAL}, {"y": "bernoulli(logit=a[i] - b[j])"}, data)
    with pytest.raises(UndecidedError, match="20 elements of b are neither jointly normal nor"):
        model.posterior().mean("a[0]")
    assert model.joint.gradient(np.zeros(40)).shape == (40,)


def test_a_continuous_change_point_is_refused():
    model = Model({"c": NORMAL}, {"y": "normal(mean=(t > c), sd=1)"}, {"t": [0, 1], "y": [0, 1]})
    with pytest.raises(UndecidedError, match="discrete_uniform"):
        model.posterior().mean("c")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"likelihood": {"y": "normal(mean=a, sd=1)"}}, r"write a\[g\]"),
        ({"likelihood": {"y": "normal(mean=a[w], sd=1)"}}, "not a label"),
        ({"likelihood": {"y": "normal(mean=a[x], sd=1)"}}, "lacks"),
        ({"likelihood": {"y": "normal(mean=0, sd=a[g])"}}, "must be a finite number above 0"),
        ({"likelihood": {"y": "normal(mean=dot(x, a), sd=1)"}}, r"from \[columns\]"),
        ({"likelihood": {"y": "normal(mean=lag(y, 3), sd=1)"}}, "no rows left"),
        ({"likelihood": {"y": "poisson(log_rate=a[g])"}}, "row 2: 2.5 is impossible"),
        ({"priors": {"a[g]": "normal(mean=x, sd=1)"}}, "row 3: 'x' differs"),
        ({"priors": {"a[g]": "normal(mean=m, sd=1)", "m": NORMAL}}, "only the parameters above"),
        ({"priors": {"a[g]": NORMAL, "k": "poisson(rate=1)"}}, "finite support"),
        ({"derived": {"d": "x + 1"}}, "this line has no rows"),
        ({"derived": {"d": "e", "e": "d"}}, "only the parameters above"),
        ({"derived": {"a": "1"}}, "declared twice"),
        ({"columns": {"X": "q*"}}, "no column"),
        ({"ordered": ["a", "b"]}, "list of lists"),
        ({"data": {"g": ["u", "NA", "u"], "y": [1, 2, 3]}}, "row 2: 'g' is missing"),
    ],
)
def test_mistakes_are_named(changes, words):
    data = {"g": ["u", "v", "u"], "x": [1, 2, 3], "y": [1, 2.5, 3]}
    lines = {
        "priors": {"a[g]": NORMAL},
        "likelihood": {"y": "normal(mean=a[g], sd=1)"},
        "data": data,
    }
    with pytest.raises(InvalidError, match=words):
        Model(**lines | changes)


def test_derived_quantities_cannot_multiply_without_limit():
    derived = {"d0[g]": "a[g]"} | {f"d{k + 1}[g]": f"d{k}[g] + exp(d{k}[g])" for k in range(40)}
    with pytest.raises(BayesrefError, match="written out"):
        Model({"a[g]": NORMAL}, data={"g": [1, 2]}, derived=derived)


def test_tied_rows_under_degrees_of_freedom_that_reach_zero():
    def check(df):
        priors = {"m": NORMAL, "s": "half_normal(scale=1)", "df": df}
        data = {"y": np.r_[0, 0, 0, 0, np.sin(np.arange(1, 30))]}
        check_ties(Model(priors, {"y": "student_t(df=df, loc=m, scale=s)"}, data).joint)

    check("gamma(shape=2, scale=10, lower=1)")
    with pytest.raises(UndefinedError, match="4 rows are equal"):
        check("gamma(shape=2, scale=10)")


def test_a_group_whose_tail_leaves_no_variance():
    priors, data = {"a[g]": "cauchy(loc=0, scale=1)"}, {"g": [1, 2], "y": [0, 0.5]}
    line = "0.999999999*normal(mean=a[g], sd=1) + 1e-9*normal(mean=0, sd=1)"
    with pytest.raises(UndecidedError):
        Model(priors, {"y": line}, data).posterior().sd("a[1]")


def test_collinear_columns_under_proper_priors_are_not_called_improper():
    priors = dict.fromkeys("abcd", "normal(mean=0, sd=1e16)")
    model = Model(priors, {"y": "normal(mean=a + b + c + d, sd=1)"}, {"y": [1, 2]})
    with pytest.raises(UndecidedError, match="too wide for doubles"):
        model.posterior().mean("a")
