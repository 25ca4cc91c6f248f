"""Criticism of model files, against the catalogue's closed forms and plain sums."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from mpmath import mp
from scipy import stats

from bayesref import InvalidError, UndecidedError, UndefinedError, evaluate
from bayesref.posterior import Model, distributions
from bayesref.posterior.boxes.domain import Domain
from bayesref.posterior.criticism import (
    bayes_estimate,
    compare,
    group_estimates,
    hierarchy,
    predictive_check,
    predictive_tails,
    sensitivity,
)
from bayesref.posterior.criticism.replicas import Replica
from bayesref.posterior.criticism.variants import substituted
from bayesref.posterior.tobit import TobitModel, integrate

MARRIAGES = Path(__file__).parents[3] / "shared/data/marriage-rates.csv"
COIN = {"a": 3, "b": 2, "successes": 2, "trials": 7}


def coin(prior="beta(a=3, b=2)", seen=2):
    return Model({"p": prior}, {"y": "binomial(n=7, p=p)"}, {"y": [seen]})


def closed(operation, **more):
    return evaluate(f"binomial_model.{operation}", digits=40, **COIN, **more).value


def holds(figure, truth, digits=25):
    """Every digit that the figure claims is right, and it claims enough."""
    with mp.workdps(50):
        error = abs(figure.to_mpmath() - truth)
        return figure.digits >= digits and error <= abs(truth) * 10.0 ** (
            1 - min(figure.digits, 35)
        )


def test_compare_gives_the_closed_forms():
    fair = Model({}, {"y": "binomial(n=7, p=0.5)"}, {"y": [2]})
    found = compare(
        {"ours": coin(), "flat": coin("beta(a=1, b=1)"), "fair": fair}, weights=[1, 2, 5]
    )
    shares = closed("model_probabilities", rivals="1,1;0.5", weights="1,2,5")
    assert all(holds(row["probability"], p) for row, p in zip(found.values(), shares, strict=True))
    with mp.workdps(50):
        assert holds(found["fair"]["bayes_factor"], 1 / closed("bayes_factor", null_value="0.5"))
        # One row is one observation, however many trials it sums.
        assert holds(found["ours"]["bic"], closed("bic") - mp.log(7))
    assert holds(found["ours"]["dic"], closed("dic"))
    assert holds(found["ours"]["effective_parameters"], closed("effective_parameters"))
    assert found["fair"]["effective_parameters"].text(30) == "0"
    assert found.certified
    assert found.to_frame()["probability"].sum() == pytest.approx(1)


def test_two_parameters_give_the_normal_inverse_gamma_criteria():
    data = [1.5, 0.25, 3.0, 2.0, -0.5]
    priors = {"v": "inverse_gamma(shape=3, scale=4)", "m": "normal(mean=0.5, sd=sqrt(v/2))"}
    [row] = compare(
        [Model(priors, {"y": "normal(mean=m, sd=sqrt(v))"}, {"y": data})], digits=9
    ).values()
    for name in ("log_evidence", "bic", "dic", "effective_parameters"):
        arguments = {"prior_mean": 0.5, "prior_n": 2, "shape": 3, "scale": 4, "observations": data}
        assert holds(
            row[name], evaluate(f"normal_inverse_gamma_model.{name}", **arguments).value, 7
        )


def test_an_improper_prior_has_criteria_but_no_probability():
    flat, proper = (
        Model({"m": prior}, {"y": "normal(mean=m, sd=1)"}, {"y": [1, 2]})
        for prior in ("flat", "normal(mean=0, sd=1)")
    )
    found = compare([proper, flat])
    assert found["model 1"]["probability"].text(5) == "undefined"
    assert holds(found["model 2"]["effective_parameters"], 1)
    assert any("improper" in note for note in found.notes)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (coin(seen=3), "other values"),
        (Model({}, {"y": "normal(mean=0, sd=1)"}, {"y": [2]}), "discrete or censored"),
        (Model({"p": "beta(a=1, b=1)"}), "no data"),
    ],
)
def test_models_of_other_events_are_refused(other, message):
    with pytest.raises(InvalidError, match=message):
        compare([coin(), other])


def test_a_flat_likelihood_has_a_bic():
    model = Model({"t": "flat"}, {"y": "uniform(lower=t - 1, upper=t + 1)"}, {"y": [1, 2]})
    with mp.workdps(50):
        assert holds(compare([model])["model 1"]["bic"], 5 * mp.log(2))


def tobit(**more):
    return TobitModel([0, 0, 1.5, 0.25, 3, 2], **({"B0": 0.5, "gamma0": 6, "gamma1": 4} | more))


def test_a_tobit_model_and_the_same_one_written_out_are_equally_likely():
    priors = {"v": "inverse_gamma(shape=3, scale=2)", "m": "normal(mean=0, sd=sqrt(2*v))"}
    line = "censored(normal(mean=m, sd=sqrt(v)), lower=0)"
    written = Model(priors, {"y": line}, {"y": tobit().response})
    first, second = compare([tobit(), written], digits=5).values()
    assert second["probability"].value == pytest.approx(0.5, abs=1e-5)
    for name in ("bic", "dic", "effective_parameters"):
        assert second[name].value == pytest.approx(first[name].value, rel=1e-4)
    checks = [predictive_check(model, draws=20_000).to_frame() for model in (tobit(), written)]
    assert checks[0]["upper"].tolist() == pytest.approx(checks[1]["upper"].tolist(), abs=0.025)


def test_a_tobit_setting_varies():
    found = sensitivity(tobit(), over={"B0": [0.1, 2]}, digits=5)
    assert found[2.0]["Intercept.mean"].value == pytest.approx(
        integrate(tobit(B0=2)).means[0], 1e-4
    )


def test_lindleys_paradox():
    model = Model({"mu": "flat"}, {"y": "normal(mean=mu, sd=0.05)"}, {"y": ["0.13"]})
    found = sensitivity(model, {"mu": "normal(mean=0, sd=s)"}, over={"s": "1,1000"}, null={"mu": 0})
    data = {"prior_mean": 0, "sample_mean": "0.13", "n": 400, "sd": 1, "null_value": 0}
    for sd, row in found.items():
        assert holds(
            row["bayes_factor"], evaluate("normal_model.bayes_factor", prior_sd=sd, **data).value, 8
        )
        assert row["mu.lower"].value > 0
    assert found[1]["bayes_factor"].value > 1 > 500 * found[1000]["bayes_factor"].value


def test_a_list_of_priors():
    found = sensitivity(coin(), {"p": ["beta(a=3, b=2)", "beta(a=1, b=1)"]})
    truth = closed("posterior_sensitivity", rivals="1,1")
    for place, row in enumerate(found.values()):
        assert holds(row["p.mean"], truth["mean"][place], 8)
        assert holds(row["p.sd"], truth["sd"][place], 8)


def test_only_names_are_substituted():
    text = "normal(mean=mean, sd=e*1e3 + exp(e2) + `e` + e[1] + e.x)"
    assert (
        substituted(text, {"mean": -1, "e": 2, "exp": 3, "e3": 4})
        == "normal(mean=(-1), sd=(2)*1e3 + exp(e2) + (2) + e[1] + e.x)"
    )


def test_a_null_fixes_a_parameter_that_is_tested_for_equality():
    priors = {"k": "bernoulli(p=0.5)", "m": "normal(mean=0, sd=1)"}
    model = Model(priors, {"y": "normal(mean=m, sd=where(k == 1, 2, 1))"}, {"y": [3]})
    [row] = sensitivity(model, {"m": [priors["m"]]}, null={"k": 1}).values()
    narrow, wide = stats.norm.pdf(3, scale=np.sqrt([2, 5]))
    assert row["bayes_factor"].value == pytest.approx((narrow + wide) / 2 / wide, rel=1e-6)


def test_predictive_tails_by_both_routes():
    truth, simulated = closed("predictive_tails"), predictive_check(coin())["mean(y)"]
    for side, figure in list(predictive_tails(coin())["y[1]"].items())[1:]:
        assert holds(figure, truth[side], 8)
        assert abs(simulated[side].value - truth[side]) < 4 * simulated["standard_error"].value


def test_a_check_finds_overdispersion_and_takes_a_users_statistic():
    counts = {"y": [0, 0, 1, 14, 0, 22, 3, 0]}
    model = Model({"r": "gamma(shape=1, scale=10)"}, {"y": "poisson(rate=r)"}, counts)
    found = predictive_check(model, {"range": lambda sets: np.ptp(sets, axis=1)}, draws=5000)
    assert found["range(y)"]["upper"].value < 0.002
    with pytest.raises(InvalidError, match="axis=1"):
        predictive_check(model, {"range": np.ptp})


def mixed(x):
    return 0.3 * stats.norm.cdf(x, -1, 1) + 0.7 * stats.t.cdf(x, 3, 2, 0.5)


def cut(cdf, lower, upper):
    return lambda x: (cdf(x) - cdf(lower)) / (cdf(upper) - cdf(lower))


MIXED = "0.3*normal(mean=-1, sd=1) + 0.7*student_t(df=3, loc=2, scale=0.5)"


@pytest.mark.parametrize(
    ("text", "x", "cdf", "atom"),
    [
        ("beta(a=2, b=3)", 0.3, stats.beta(2, 3).cdf, 0),
        ("exponential(scale=2)", 1, stats.expon(0, 2).cdf, 0),
        ("inverse_gamma(shape=3, scale=2)", 1, stats.invgamma(3, 0, 2).cdf, 0),
        ("normal(mean=0, sd=2, lower=40)", 40.1, stats.truncnorm(20, np.inf, 0, 2).cdf, 0),
        ("log_flat(lower=1, upper=100)", 3, stats.loguniform(1, 100).cdf, 0),
        ("flat(lower=1, upper=5)", 2, stats.uniform(1, 4).cdf, 0),
        (MIXED, 1, mixed, 0),
        (f"truncated({MIXED}, lower=-1, upper=2)", 1, cut(mixed, -1, 2), 0),
        ("beta_binomial(n=9, a=2, b=3)", 4, stats.betabinom(9, 2, 3).cdf, 1),
        ("beta_binomial(n=9, a=2, b=3, lower=1)", 4, cut(stats.betabinom(9, 2, 3).cdf, 0, 9), 1),
        ("negative_binomial(r=2.5, p=0.4)", 3, stats.nbinom(2.5, 0.4).cdf, 1),
        ("poisson(rate=2, lower=1, upper=4)", 2, cut(stats.poisson(2).cdf, 0, 4), 1),
        ("poisson(rate=2, lower=9, upper=40)", 10, cut(stats.poisson(2).cdf, 8, 40), 1),
        ("binomial(n=50, p=0.5, upper=15)", 14, cut(stats.binom(50, 0.5).cdf, -1, 15), 1),
        ("beta_binomial(n=9, a=1, b=9, lower=5)", 6, cut(stats.betabinom(9, 1, 9).cdf, 4, 9), 1),
        ("gamma(shape=0.1, scale=1, upper=1e-20)", 1e-23, lambda x: (x / 1e-20) ** 0.1, 0),
        ("censored(normal(mean=1, sd=2), lower=0)", 0, stats.norm(1, 2).cdf, np.inf),
    ],
)
def test_replicas(text, x, cdf, atom):
    replica = Replica(distributions.read(text), {})
    expected = [cdf(x), 1 - cdf(x - atom)]
    with np.errstate(all="ignore"):
        assert [replica.at_most(x), replica.at_least(x)] == pytest.approx(expected, rel=1e-9)
        drawn = replica.draw(np.random.default_rng(1), (4000, 1))
    assert [(drawn <= x).mean(), (drawn >= x).mean()] == pytest.approx(expected, abs=0.03)


def test_named_losses():
    for loss, operation, costs in [
        ("squared", "squared", {}),
        ("absolute", "absolute", {}),
        ("linear(under=9, over=2)", "linear", {"under_cost": 9, "over_cost": 2}),
    ]:
        found = bayes_estimate(coin(), loss)
        truth = closed(f"{operation}_loss_estimate", **costs)
        assert found.certified
        assert all(holds(found["p"][name], truth[name]) for name in truth)


@pytest.mark.parametrize(
    ("loss", "estimate", "digits"),
    [
        ("(estimate - p)**2 / p", lambda: mp.mpf(4) / 11, 13),
        ("(estimate - log(p))**2", lambda: mp.digamma(5) - mp.digamma(12), 13),
        (
            ("p - estimate", "estimate - p"),
            lambda: closed("absolute_loss_estimate")["estimate"],
            13,
        ),
        (lambda estimate, p: (estimate - p) ** 2, lambda: mp.mpf(5) / 12, 4),
        (
            lambda estimate, p: max(3 * (p - estimate), estimate - p),
            lambda: evaluate("beta.quantile", a=5, b=7, q=0.75).value,
            4,
        ),
    ],
)
def test_a_users_loss(loss, estimate, digits):
    with mp.workdps(40):
        assert holds(bayes_estimate(coin(), loss)["p"]["estimate"], estimate(), digits)


def test_the_deeper_of_two_dips_wins_and_a_tie_is_undecided():
    def estimate(weight):
        prior = f"{weight}*normal(mean=-5, sd=1) + (1 - {weight})*normal(mean=5, sd=1)"
        return bayes_estimate(Model({"x": prior}), "1 - exp(-(x - estimate)**2)", digits=6)

    assert estimate("0.499")["x"]["estimate"].value == pytest.approx(5)
    with pytest.raises(UndecidedError, match="same risk"):
        estimate("0.5")


def test_an_infinite_risk_gives_no_estimate():
    cauchy = Model({"x": "student_t(df=1, loc=2, scale=1)"})
    assert bayes_estimate(cauchy, "absolute")["x"]["estimate"].text(5) == "undefined"
    with pytest.raises(UndefinedError, match="infinite"):
        bayes_estimate(cauchy, "(x - estimate)**2", digits=3)


def test_groups_of_proportions():
    data = {"y": [1, 9, 0], "n": [10, 12, 7]}
    model = Model({"a": "gamma(shape=2, scale=1)"}, {"y": "beta_binomial(n=n, a=a, b=3)"}, data)

    def moment(power):
        def joint(a):
            groups = (
                mp.beta(a + y, 3 + n - y) / mp.beta(a, 3)
                for y, n in zip(*data.values(), strict=True)
            )
            return a * mp.exp(-a) * mp.fprod(groups) * mp.rf(a + 9, power) / mp.rf(a + 15, power)

        return mp.quad(joint, [0, 1, 5, 20, 100])

    with mp.workdps(25):
        mean, row = moment(1) / moment(0), group_estimates(model)["y[2]"]
        assert holds(row["mean"], mean, 8)
        assert row["mean"].certified
        assert row["alone"].text(25).startswith("0.75")
        assert holds(row["sd"], mp.sqrt(moment(2) / moment(0) - mean**2), 8)


@pytest.mark.parametrize(("df", "most_on_the_grid", "partitions"), [(30, 0, 3), (1, 10, 1)])
def test_groups_of_counts_share_their_nodes(df, most_on_the_grid, partitions, monkeypatch):
    monkeypatch.setattr(hierarchy, "_MOST_DIGITS_ON_THE_GRID", most_on_the_grid)
    priors = {"r": f"student_t(df={df}, loc=0, scale=5, lower=0)", "m": "gamma(shape=3, scale=1)"}
    counts = [0, 2, 9, 4]
    model = Model(priors, {"y": "negative_binomial(r=r, p=r/(r + m))"}, {"y": counts})
    with mock.patch.object(Domain, "partition", autospec=True, side_effect=Domain.partition) as spy:
        found = group_estimates(model, digits=6).to_frame()
    assert spy.call_count <= partitions
    r, m = np.exp(np.mgrid[-9:18:0.1, -6:4:0.05])
    joint = stats.t.pdf(r / 5, df) * stats.gamma.pdf(m, 3) * r * m
    joint *= np.prod([stats.nbinom.pmf(y, r, r / (r + m)) for y in counts], axis=0)
    truths = [np.average((r + y) * m / (r + m), weights=joint) for y in counts]
    assert list(found["mean"]) == pytest.approx(truths, rel=1e-5)


@pytest.mark.parametrize("most_proved", [40, 0])
@pytest.mark.parametrize(
    "argument", ["mean=2*s", "log_mean=log(2*s)", "logit=-log(s)", "p_failure=s/(1 + s)"]
)
def test_groups_of_counts_in_other_arguments(argument, most_proved, monkeypatch):
    monkeypatch.setattr(hierarchy, "_MOST_PROVED", most_proved)
    counts = {"y": f"negative_binomial(r=2, {argument})"}
    found = group_estimates(Model({"s": "log_flat"}, counts, {"y": [1, 4]}), digits=6)["y[2]"]
    # The group's count is gamma(6, scale q), and q = s/(1 + s) has the posterior beta(5, 4).
    q = stats.beta(5, 4)
    assert found["mean"].value == pytest.approx(6 * q.mean(), rel=1e-6)
    assert found["sd"].value == pytest.approx(np.sqrt(36 * q.var() + 6 * q.moment(2)), rel=1e-6)


def test_an_exposure_is_refused_where_it_would_have_no_effect():
    data = {"g": ["a", "b"], "y": [1, 4], "hours": [2, 3]}
    model = Model({"r[g]": "exponential(scale=1)"}, {"y": "poisson(rate=r[g])"}, data)
    with pytest.raises(InvalidError, match="exposure applies only"):
        group_estimates(model, exposure="hours")


def test_groups_whose_rates_are_tiny():
    counts = {"y": "negative_binomial(r=2, p=1/(1 + s))"}
    found = group_estimates(Model({"s": "exponential(scale=1e-13)"}, counts, {"y": [0, 1]}))
    # The one event leaves s as good as gamma(2, 1e-13), and the group's rate is gamma(3, s).
    assert found["y[2]"]["mean"].value == pytest.approx(6e-13, rel=1e-8)
    assert found["y[2]"]["sd"].value == pytest.approx(6e-13, rel=1e-8)


@pytest.mark.skipif(not MARRIAGES.exists(), reason="the Italian marriage rates are not here")
def test_italian_marriage_rates_under_a_hierarchical_prior():
    rates = np.loadtxt(MARRIAGES, delimiter=",", skiprows=1)[:, 1]
    priors = {"shape": "gamma(shape=1, scale=10)", "rate": "gamma(shape=1, scale=1)"}
    model = Model(priors, {"y": "negative_binomial(r=shape, p=rate/(1 + rate))"}, {"y": rates})
    # The trapezoid rule in the logs of the shape and of the mean.
    shape, mean = np.exp(np.mgrid[-4:7:0.05, -1:6:0.02])
    rate = shape / mean
    joint = np.exp(-shape / 10 - rate) / 10 * shape * rate * 0.001
    for y in rates:
        joint *= stats.nbinom.pmf(y, shape, rate / (1 + rate))
    assert model.posterior(8).log_evidence.value == pytest.approx(np.log(joint.sum()), rel=1e-7)
    found = group_estimates(model).to_frame()
    truths = [(joint * (shape + y) / (rate + 1)).sum() / joint.sum() for y in rates]
    assert found["mean"].tolist() == pytest.approx(truths, rel=1e-7)
    # The years differ far less than counts would, which no Poisson model can mimic.
    assert predictive_check(model, draws=5000)["sd(y)"]["lower"].value < 0.002


@pytest.mark.parametrize(
    ("law", "seen", "quantity", "arguments"),
    [
        ("poisson(rate=1e8)", 100046000, "poisson.sf", {"rate": 10**8, "x": 100045999}),
        ("poisson(rate=1)", 200, "poisson.sf", {"rate": 1, "x": 199}),
        ("normal(mean=1e9, sd=1e-3)", "1000000000.002", "normal.sf", {"mean": 0, "sd": 1, "x": 2}),
    ],
)
def test_a_rows_tail_keeps_digits_that_doubles_lose(law, seen, quantity, arguments):
    found = predictive_tails(Model({}, {"y": law}, {"y": [seen]}))
    assert holds(found["y[1]"]["upper"], evaluate(quantity, digits=40, **arguments).value, 8)
    assert found["y[1]"]["upper"].certified


def test_rows_tails_with_two_parameters_are_students():
    data = [-1, 0, 1, 0, 0, 6]
    model = Model({"m": "flat", "s": "log_flat"}, {"y": "normal(mean=m, sd=s)"}, {"y": data})
    for seen, row in zip(data, predictive_tails(model).values(), strict=True):
        law = {"df": 5, "loc": 1, "scale": (6.4 * 7 / 6) ** 0.5, "x": seen}
        assert holds(row["lower"], evaluate("student_t.cdf", **law).value, 7)
        assert holds(row["upper"], evaluate("student_t.sf", **law).value, 7)


def test_many_rows_share_their_nodes_and_keep_tiny_tails():
    data = [*range(-25, 26), 400]
    model = Model({"m": "flat"}, {"y": "normal(mean=m, sd=20)"}, {"y": data})
    for seen, row in zip(data, predictive_tails(model).values(), strict=True):
        z = (seen - mp.mpf(400) / 52) / (20 * mp.sqrt(mp.mpf(53) / 52))
        assert [row["lower"].value, row["upper"].value] == pytest.approx(
            [float(mp.ncdf(z)), float(mp.ncdf(-z))], rel=1e-8, abs=0
        )


def test_rows_tails_where_a_limit_moves():
    model = Model({"t": "log_flat"}, {"y": "uniform(lower=0, upper=t)"}, {"y": [1, 2, 3]})
    assert holds(predictive_tails(model)["y[1]"]["lower"], 0.25, 7)


def test_data_far_from_zero_make_no_false_ties_or_digits():
    def check(start):
        data = {"y": [f"{start}.{tail}" for tail in ("102", "1031", "1005")]}
        model = Model({"m": "flat"}, {"y": "normal(mean=m, sd=0.001)"}, data)
        return predictive_check(model, draws=5000)

    found = check(1_700_000_000)
    assert found["mean(y)"]["lower"].value == pytest.approx(0.5, abs=0.03)
    assert holds(found["sd(y)"]["observed"], mp.sqrt(mp.mpf(511) / 3) / 10**4, 3)
    assert "0.001305 " in repr(found)
    with pytest.raises(UndecidedError, match="subtract a constant"):
        check(10**12)


def test_input_past_a_limit_is_refused():
    rows = Model({"m": "flat"}, {"y": "normal(mean=m, sd=1)"}, {"y": range(2001)})
    for words, ask in [
        ("limit of 2,000", lambda: predictive_tails(rows)),
        ("10,000,000", lambda: predictive_check(coin(), draws=10**7 + 1)),
        ("1,000 priors", lambda: sensitivity(coin(), {"p": ["beta(a=1, b=1)"] * 1001})),
    ]:
        with pytest.raises(InvalidError, match=words):
            ask()


def test_long_sums_of_masses_are_in_doubles_and_have_a_limit():
    def lower(trials):
        line = {"y": f"beta_binomial(n={trials}, a=a, b=1)"}
        return predictive_tails(Model({"a": "gamma(shape=2, scale=1)"}, line, {"y": [70]}))

    def mass(a, k):
        return a * mp.beta(a + k, 201 - k) * mp.binomial(200, k)

    def mean(power):
        # With b = 1 the masses up to k add up to (a + k)/a times the last.
        return mp.quad(
            lambda a: a * mp.exp(-a) * mass(a, 70) * (mass(a, 70) * (a + 70) / a) ** power,
            [0, 2, 10, 60],
        )

    assert holds(lower(200)["y[1]"]["lower"], mean(1) / mean(0), 8)
    assert "at most 100,000" in lower(100_001).notes[-1]
