"""posteriordb's posteriors as model files: how many get their digits, and do Stan's draws pass?

python benchmarks/posteriordb.py CHECKOUT [--draws] [--cache FILE] [--seconds N] [PATTERN]

The models here are our own statements of the same posteriors. Data and draws are read from a
checkout of github.com/stan-dev/posteriordb. With --cache, each result is added to a file, and the
posteriors that are already in it are not run again. One that takes over 60 CPU seconds, or N, is
stopped and counts as unsolved.
"""

import argparse
import json
import signal
import time
import zipfile
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

import bayesref
from bayesref.errors import BayesrefError
from bayesref.posterior import Model
from bayesref.posterior.multilevel.averages import allowed_error
from bayesref.posterior.multilevel.posterior import MultilevelPosterior

Data = dict[str, Any]
Builder = Callable[[Data], Model]
POSITIVE, UNIT = "flat(lower=0)", "uniform(lower=0, upper=1)"


def normal(sd: object, mean: object = 0) -> str:
    return f"normal(mean={mean}, sd={sd})"


def half(scale: float) -> str:
    return f"half_normal(scale={scale})"


def cauchy(scale: float) -> str:
    return f"half_cauchy(scale={scale})"


def uniform(lower: float, upper: float) -> str:
    return f"uniform(lower={lower}, upper={upper})"


def columns(data: Data, size: str = "N") -> Data:
    return {k: v for k, v in data.items() if np.shape(v) == (data[size],)}


def written(
    priors: Data, likelihood: Data, size: str | Callable[[Data], Data] = "N", **lines: Any
) -> Builder:
    """Any line may name the data's scalars in braces."""

    def build(data: Data) -> Model:
        table = size(data) if callable(size) else columns(data, size)
        texts = [{k: v.format(**data) for k, v in each.items()} for each in (priors, likelihood)]
        return Model(*texts, table, **lines)

    return build


def regression(response: str, terms: str, sigma: str | None = POSITIVE) -> Builder:
    """Flat coefficients. A term may be centred (c_x), or standardised by 1 or 2 sd (z_x, h_x)."""
    parts = ["1", *terms.split(",")]
    mean = " + ".join(f"beta[{k}]*({term})" for k, term in enumerate(parts, 1))
    priors = {f"beta[{k + 1}]": "flat" for k in range(len(parts))} | (
        {"sigma": sigma} if sigma else {}
    )

    def table(data: Data) -> Data:
        found = columns(data)
        for name, values in list(found.items()):
            centred, sd = np.array(values) - np.mean(values), np.std(values, ddof=1) or 1
            found |= {
                f"c_{name}": centred,
                f"z_{name}": centred / sd,
                f"h_{name}": centred / sd / 2,
            }
        return found

    return written(
        priors, {response: normal("sigma", mean) if sigma else f"bernoulli(logit={mean})"}, table
    )


def radon(
    varying: str, mean: str, scalars: str = "", *, centred: bool, scale: str = half(1)
) -> Builder:
    priors, derived = dict.fromkeys(scalars.split(), normal(10)) | {"sigma_y": scale}, {}
    for name in varying.split():
        priors |= {f"mu_{name}": normal(10), f"sigma_{name}": scale}
        if centred:
            priors[f"{name}[county_idx]"] = normal(f"sigma_{name}", f"mu_{name}")
        else:
            priors[f"{name}_raw[county_idx]"] = normal(1)
            derived[f"{name}[county_idx]"] = f"mu_{name} + sigma_{name}*{name}_raw[county_idx]"
    return written(priors, {"log_radon": normal("sigma_y", mean)}, derived=derived)


def numbered(size: str) -> Callable[[Data], Data]:
    return lambda data: columns(data, size) | {"j": np.arange(1, data[size] + 1)}


def matrix(response: str, first: int = 0, *, centre: bool = False) -> Callable[[Data], Data]:
    def table(data: Data) -> Data:
        X = np.array(data["X"], dtype=float)[:, first:]
        X -= centre * X.mean(0)
        return {response: data[response], **{f"x{k + 1}": x for k, x in enumerate(X.T)}}

    return table


def dogs(data: Data) -> Data:
    y = np.array(data["y"])
    shocks = y.cumsum(1) - y
    return {
        "y": y.ravel(),
        "shock": shocks.ravel(),
        "avoid": (np.arange(y.shape[1]) - shocks).ravel(),
    }


def scalars(data: Data) -> Data:
    return {k: [v] for k, v in data.items()}


def lsat(data: Data) -> Data:
    answers = np.repeat(data["response"], np.diff(data["culm"], prepend=0), axis=0)
    student, item = np.indices(answers.shape) + 1
    return {"r": answers.ravel(), "student": student.ravel(), "item": item.ravel()}


def seeds(sd: float, spread: Data, scale: str) -> Builder:
    priors = dict.fromkeys(["alpha0", "alpha1", "alpha12", "alpha2"], normal(sd)) | spread
    line = "binomial(n=trials, logit=alpha0 + alpha1*x1 + alpha2*x2 + alpha12*x1*x2 + b[j])"

    def table(data: Data) -> Data:
        return {
            "y": data["n"],
            "trials": data["N"],
            "x1": data["x1"],
            "x2": data["x2"],
            "j": range(data["I"]),
        }

    return written(priors | {"b[j]": normal(scale)}, {"y": line}, table)


def captures(priors: Data, logit: str) -> Builder:
    """A row for each animal, which is absent or else caught on occasion {t} with these log odds."""

    def build(data: Data) -> Model:
        y, times = np.array(data["y"]), range(1, data["T"] + 1)
        table = {f"y{t}": y[:, t - 1] for t in times} | {"j": np.arange(1, len(y) + 1)}
        table |= {"y0": 0 * y[:, 0], "one": 1 + 0 * y[:, 0], "unseen": 1 - y.max(1)}
        odds = {t: logit.format(t=t, before=f"y{t - 1}") for t in times}
        history = " + ".join(f"y{t}*({x}) - log(1 + exp({x}))" for t, x in odds.items())
        line = f"omega*bernoulli(p=exp({history})) + (1 - omega)*bernoulli(p=unseen)"
        each = {name.format(t=t): prior for name, prior in priors.items() for t in times}
        return Model({"omega": UNIT} | each, {"one": line}, table)

    return build


def bones(data: Data) -> Data:
    """A graded response is proportional to passing its own threshold and failing the next."""
    rows = [
        (child, passed, data["delta"][item], data["gamma"][item][k])
        for child, grades in enumerate(data["grade"], 1)
        for item, grade in enumerate(grades)
        for passed, k in ((1, grade - 2), (0, grade - 1))
        if 0 <= k < data["ncat"][item] - 1
    ]
    return dict(zip(["child", "passed", "delta", "gamma"], np.array(rows).T, strict=True))


def losses(data: Data) -> Data:
    cohort, time = (np.array(data[key]) - 1 for key in ("cohort_id", "t_idx"))
    known = {"premium": np.take(data["premium"], cohort), "t": np.take(data["t_value"], time)}
    return known | {"loss": data["loss"], "cohort": cohort + 1}


def history(data: Data) -> Data:
    """Each row's value k + 1 steps back as yk, and whether there is one as hk. A recursion is then
    a sum over k."""
    y, t = np.array(data["y"]), np.arange(data["T"])
    table = {"y": y, "t": t}
    for k in t[:-1]:
        table |= {f"y{k}": np.roll(y, k + 1) * (t > k), f"h{k}": 1 * (t > k)}
    return table


def arma(data: Data) -> Model:
    past = "+".join(f"(-theta)**{k}*(d*y{k}-c*h{k})" for k in range(data["T"] - 1))
    priors = {"mu": normal(10), "phi": normal(2), "theta": normal(2), "sigma": cauchy(2.5)}
    derived = {"d": "phi + theta", "c": "mu*(phi + theta + phi*theta)"}
    line = normal("sigma", f"mu*(1 + phi) + {past}")
    return Model(priors, {"y": line}, history(data), derived=derived)


def garch(data: Data) -> Model:
    steps = range(data["T"] - 1)
    past = "+".join(f"beta1**{k}*h{k}*(alpha0+alpha1*(y{k}-mu)**2)" for k in steps)
    priors = {"mu": "flat", "alpha0": POSITIVE, "alpha1": UNIT}
    priors["beta1"] = "flat(lower=0, upper=1 - alpha1)"
    line = f"normal(mean=mu, variance={data['sigma1']}**2*beta1**t + {past})"
    return Model(priors, {"y": line}, history(data))


def gaussian_process(data: Data) -> Model:
    """On equally spaced points, the squared-exponential kernel's Cholesky factor is a product."""
    [step], count = set(np.diff(data["x"])), data["N"]

    def loading(k: int) -> str:
        rate = f"{step**2}/rho**2"
        ratios = (
            f"*expm1(-max(i - {m}, 0)*{rate})/sqrt(1 - exp(-{m + 1}*{rate}))" for m in range(k)
        )
        return f"exp(-(i - {k})**2*{step**2}/2/rho**2)" + "".join(ratios)

    priors = {"rho": "gamma(shape=25, rate=4)", "alpha": half(2), "sigma": half(1)}
    mean = " + ".join(f"alpha*z{k}*{loading(k)}" for k in range(count))
    return Model(
        priors | {f"z{k}": normal(1) for k in range(count)},
        {"y": f"normal(mean={mean}, variance=sigma)"},
        {"y": data["y"], "i": range(count)},
    )


def lone(priors: Data, likelihood: Data, **lines: Any) -> Builder:
    return written(priors, likelihood, scalars, **lines)


_A, _B = "alpha[county_idx]", "beta[county_idx]"
_VOLUME, _AREA, _SHAPE = "log(diam1*diam2*canopy_height)", "log(diam1*diam2)", "log(diam1/diam2)"
_SIZES = ["diam1", "diam2", "canopy_height", "total_height", "density"]
_CUBIC = "alpha + beta1*year + beta2*year**2 + beta3*year**3"
_BOX = {"alpha": uniform(-20, 20)} | dict.fromkeys(["beta1", "beta2", "beta3"], uniform(-10, 10))
_SCHOOLS = {"mu": normal(5), "tau": cauchy(5)}
_WELLS = "c_dist/100,c_arsenic,c_dist/100*c_arsenic"
MODELS: dict[str, Builder] = {
    "earn_height": regression("earn", "height"),
    "log10earn_height": regression("log(earn)/log(10)", "height"),
    "logearn_height": regression("log(earn)", "height"),
    "logearn_height_male": regression("log(earn)", "height,male"),
    "logearn_interaction": regression("log(earn)", "height,male,height*male"),
    "logearn_interaction_z": regression("log(earn)", "z_height,male,z_height*male"),
    "logearn_logheight_male": regression("log(earn)", "log(height),male"),
    "kidscore_momhs": regression("kid_score", "mom_hs", cauchy(2.5)),
    "kidscore_momiq": regression("kid_score", "mom_iq", cauchy(2.5)),
    "kidscore_momhsiq": regression("kid_score", "mom_hs,mom_iq", cauchy(2.5)),
    "kidscore_interaction": regression("kid_score", "mom_hs,mom_iq,mom_hs*mom_iq", cauchy(2.5)),
    "kidscore_interaction_c": regression("kid_score", "c_mom_hs,c_mom_iq,c_mom_hs*c_mom_iq"),
    "kidscore_interaction_c2": regression(
        "kid_score", "mom_hs-0.5,mom_iq-100,(mom_hs-0.5)*(mom_iq-100)"
    ),
    "kidscore_interaction_z": regression("kid_score", "h_mom_hs,h_mom_iq,h_mom_hs*h_mom_iq"),
    "kidscore_mom_work": regression("kid_score", "mom_work==2,mom_work==3,mom_work==4"),
    "mesquite": regression("weight", ",".join([*_SIZES, "group"])),
    "logmesquite": regression("log(weight)", ",".join([*(f"log({x})" for x in _SIZES), "group"])),
    "logmesquite_logvolume": regression("log(weight)", _VOLUME),
    "logmesquite_logva": regression("log(weight)", f"{_VOLUME},{_AREA},group"),
    "logmesquite_logvas": regression(
        "log(weight)", f"{_VOLUME},{_AREA},{_SHAPE},log(total_height),log(density),group"
    ),
    "logmesquite_logvash": regression(
        "log(weight)", f"{_VOLUME},{_AREA},{_SHAPE},log(total_height),group"
    ),
    "nes": regression(
        "partyid7",
        "real_ideo,race_adj,age_discrete==2,age_discrete==3,age_discrete==4,educ1,gender,income",
    ),
    "sesame_one_pred_a": regression("watched", "encouraged"),
    "nes_logit_model": regression("vote", "income", None),
    "wells_dist": regression("switched", "dist", None),
    "wells_dist100_model": regression("switched", "dist/100", None),
    "wells_dist100ars_model": regression("switched", "dist/100,arsenic", None),
    "wells_interaction_model": regression("switched", "dist/100,arsenic,dist/100*arsenic", None),
    "wells_interaction_c_model": regression("switched", _WELLS, None),
    "wells_dae_model": regression("switched", "dist/100,arsenic,educ/4", None),
    "wells_dae_c_model": regression("switched", f"{_WELLS},educ/4", None),
    "wells_daae_c_model": regression("switched", f"{_WELLS},assoc,educ/4", None),
    "wells_dae_inter_model": regression(
        "switched", f"{_WELLS},c_educ/4,c_dist/100*c_educ/4,c_arsenic*c_educ/4", None
    ),
    "kilpisjarvi": written(
        {
            "alpha": normal("{psalpha}", "{pmualpha}"),
            "beta": normal("{psbeta}", "{pmubeta}"),
            "sigma": POSITIVE,
        },
        {"y": normal("sigma", "alpha + beta*x")},
    ),
    "blr": written(
        {"beta[X]": normal(10), "sigma": half(10)},
        {"y": normal("sigma", "dot(X, beta)")},
        matrix("y"),
        columns={"X": "x*"},
    ),
    "diamonds": written(
        {
            "b[X]": normal(1),
            "Intercept": "student_t(df=3, loc=8, scale=10)",
            "sigma": "student_t(df=3, loc=0, scale=10, lower=0)",
        },
        {"Y": normal("sigma", "Intercept + dot(X, b)")},
        matrix("Y", 1, centre=True),
        columns={"X": "x*"},
    ),
    "arK": written(
        {
            "alpha": normal(10),
            **{f"beta[{k}]": normal(10) for k in range(1, 6)},
            "sigma": cauchy(2.5),
        },
        {
            "y": normal(
                "sigma", "alpha + " + " + ".join(f"beta[{k}]*lag(y, {k})" for k in range(1, 6))
            )
        },
        "T",
    ),
    "eight_schools_centered": written(
        _SCHOOLS | {"theta[j]": normal("tau", "mu")},
        {"y": normal("sigma", "theta[j]")},
        numbered("J"),
    ),
    "eight_schools_noncentered": written(
        _SCHOOLS | {"theta_trans[j]": normal(1)},
        {"y": normal("sigma", "theta[j]")},
        numbered("J"),
        derived={"theta[j]": "mu + tau*theta_trans[j]"},
    ),
    "radon_pooled": radon("", "alpha + beta*floor_measure", "alpha beta", centred=True),
    "radon_county_intercept": written(
        {_A: normal(10), "beta": normal(10), "sigma_y": half(1)},
        {"log_radon": normal("sigma_y", f"{_A} + beta*floor_measure")},
    ),
    **{
        f"radon_{name}_{form}": radon(*lines, centred=form == "centered")
        for form in ("centered", "noncentered")
        for name, lines in {
            "partially_pooled": ("alpha", _A),
            "variable_intercept": ("alpha", f"{_A} + beta*floor_measure", "beta"),
            "variable_slope": ("beta", f"alpha + {_B}*floor_measure", "alpha"),
            "variable_intercept_slope": ("alpha beta", f"{_A} + {_B}*floor_measure"),
            "hierarchical_intercept": (
                "alpha",
                f"{_A} + beta[1]*log_uppm + beta[2]*floor_measure",
                "beta[1] beta[2]",
            ),
        }.items()
    },
    "radon_county": written(
        {
            "mu_a": normal(1),
            "sigma_a": uniform(0, 100),
            "sigma_y": uniform(0, 100),
            "a[county]": normal("sigma_a", "mu_a"),
        },
        {"y": normal("sigma_y", "a[county]")},
    ),
    "pilots": written(
        dict.fromkeys(["mu_a", "mu_b"], normal(1))
        | dict.fromkeys(["sigma_a", "sigma_b", "sigma_y"], uniform(0, 100))
        | {
            "a[group_id]": normal("sigma_a", "10*mu_a"),
            "b[scenario_id]": normal("sigma_b", "10*mu_b"),
        },
        {"y": normal("sigma_y", "a[group_id] + b[scenario_id]")},
    ),
    "rats_model": written(
        dict.fromkeys(["mu_alpha", "mu_beta"], normal(100))
        | dict.fromkeys(["sigma_y", "sigma_alpha", "sigma_beta"], POSITIVE)
        | {f"{x}[rat]": normal(f"sigma_{x}", f"mu_{x}") for x in ("alpha", "beta")},
        {"y": normal("sigma_y", "alpha[rat] + beta[rat]*(x - {xbar})")},
        "Npts",
    ),
    "dugongs_model": written(
        {
            "alpha": normal(1000),
            "beta": normal(1000),
            "lambda": uniform(0.5, 1),
            "tau": "gamma(shape=0.0001, rate=0.0001)",
        },
        {"Y": normal("1/sqrt(tau)", "alpha - beta*lambda**x")},
    ),
    "dogs": written(
        {f"beta[{k}]": normal(100) for k in (1, 2, 3)},
        {"y": "bernoulli(logit=beta[1] + beta[2]*avoid + beta[3]*shock)"},
        dogs,
    ),
    "dogs_hierarchical": written(
        {"a": UNIT, "b": UNIT}, {"y": "bernoulli(p=a**shock * b**avoid)"}, dogs
    ),
    "dogs_log": written(
        {"beta[1]": uniform(-100, 0), "beta[2]": uniform(0, 100)},
        {"y": "bernoulli(logit=beta[1]*avoid + beta[2]*shock)"},
        dogs,
    ),
    "GLM_Binomial_model": written(
        dict.fromkeys(["alpha", "beta1", "beta2"], normal(100)),
        {"C": "binomial(n=N, logit=alpha + beta1*year + beta2*year**2)"},
        "nyears",
    ),
    "GLM_Poisson_model": written(_BOX, {"C": f"poisson(log_rate={_CUBIC})"}, "n"),
    "GLMM_Poisson_model": written(
        _BOX | {"sigma": uniform(0, 5), "eps[j]": normal("sigma")},
        {"C": f"poisson(log_rate={_CUBIC} + eps[j])"},
        numbered("n"),
    ),
    "GLMM1_model": written(
        {
            "mu_alpha": normal(10),
            "sd_alpha": uniform(0, 5),
            "alpha[obssite]": normal("sd_alpha", "mu_alpha"),
        },
        {"obs": "poisson(log_rate=alpha[obssite])"},
        "nobs",
    ),
    "M0_model": written(
        {"omega": UNIT, "p": UNIT},
        {"s": "omega*binomial(n={T}, p=p) + (1 - omega)*binomial(n={T}, p=0)"},
        lambda data: {"s": np.sum(data["y"], axis=1)},
    ),
    "Mh_model": written(
        {"omega": UNIT, "mean_p": UNIT, "sigma": uniform(0, 5), "eps_raw[j]": normal(1)},
        {
            "y": "omega*binomial(n={T}, logit=logit(mean_p) + sigma*eps_raw[j])"
            " + (1 - omega)*binomial(n={T}, p=0)"
        },
        numbered("M"),
    ),
    "Mb_model": captures({"p": UNIT, "c": UNIT}, "(1 - {before})*logit(p) + {before}*logit(c)"),
    "Mt_model": captures({"p[{t}]": UNIT}, "logit(p[{t}])"),
    "Mth_model": captures(
        {"mean_p[{t}]": UNIT, "sigma": uniform(0, 5), "eps_raw[j]": normal(1)},
        "logit(mean_p[{t}]) + sigma*eps_raw[j]",
    ),
    "Mtbh_model": captures(
        {"mean_p[{t}]": UNIT, "gamma": normal(10), "sigma": uniform(0, 3), "eps_raw[j]": normal(1)},
        "logit(mean_p[{t}]) + gamma*{before} + sigma*eps_raw[j]",
    ),
    "Survey_model": lambda data: Model(
        {"theta": UNIT, "n": f"discrete_uniform(lower={max(data['k'])}, upper={data['nmax']})"},
        {
            "one": "bernoulli(p=exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1))"
            " * theta**k * (1 - theta)**(n - k))"
        },
        {"k": data["k"], "one": [1] * data["m"]},
    ),
    "bones_model": written(
        {"theta[child]": normal(36)},
        {"passed": "bernoulli(logit=delta*(theta[child] - gamma))"},
        bones,
    ),
    "losscurve_sislob": written(
        dict.fromkeys(["omega", "theta", "sd_LR"], "lognormal(meanlog=0, sdlog=0.5)")
        | {
            "mu_LR": normal(0.5),
            "loss_sd": "lognormal(meanlog=0, sdlog=0.7)",
            "LR[cohort]": "lognormal(meanlog=mu_LR, sdlog=sd_LR)",
        },
        {"loss": normal("loss_sd*premium", "LR[cohort]*premium*(1 - exp(-(t/theta)**omega))")},
        losses,
    ),
    "arma11": arma,
    "garch11": garch,
    "gp_regr": gaussian_process,
    "Rate_1_model": lone({"theta": UNIT}, {"k": "binomial(n=n, p=theta)"}),
    "Rate_2_model": lone(
        {"theta1": UNIT, "theta2": UNIT},
        {f"k{i}": f"binomial(n=n{i}, p=theta{i})" for i in "12"},
        derived={"delta": "theta1 - theta2"},
    ),
    "Rate_3_model": lone({"theta": UNIT}, {f"k{i}": f"binomial(n=n{i}, p=theta)" for i in "12"}),
    "Rate_4_model": lone({"theta": UNIT, "thetaprior": UNIT}, {"k": "binomial(n=n, p=theta)"}),
    "Rate_5_model": lone({"theta": UNIT}, {f"k{i}": f"binomial(n=n{i}, p=theta)" for i in "12"}),
    "surgical_model": written(
        {
            "mu": normal(1000),
            "sigmasq": "inverse_gamma(shape=0.001, scale=0.001)",
            "b[j]": normal("sqrt(sigmasq)", "mu"),
        },
        {"r": "binomial(n=trials, logit=b[j])"},
        lambda data: {"r": data["r"], "trials": data["n"], "j": range(1, data["N"] + 1)},
    ),
    "seeds_model": seeds(1000, {"tau": "gamma(shape=0.001, rate=0.001)"}, "1/sqrt(tau)"),
    "seeds_stanified_model": seeds(1, {"sigma": cauchy(1)}, "sigma"),
    "lsat_model": written(
        {"alpha[item]": normal(100), "beta": half(100), "theta[student]": normal(1)},
        {"r": "bernoulli(logit=beta*theta[student] - alpha[item])"},
        lsat,
    ),
    "low_dim_gauss_mix": written(
        dict.fromkeys(["mu[1]", "mu[2]"], normal(2))
        | dict.fromkeys(["sigma[1]", "sigma[2]"], half(2))
        | {"theta": "beta(a=5, b=5)"},
        {"y": f"theta*{normal('sigma[1]', 'mu[1]')} + (1 - theta)*{normal('sigma[2]', 'mu[2]')}"},
        ordered=[["mu[1]", "mu[2]"]],
    ),
}


def unzipped(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(archive.namelist()[0]))


def digits_held(posterior: MultilevelPosterior) -> int:
    """In every mean and sd that exists. A mean's digits count from its sd's first."""
    pairs = [(posterior.mean(name), posterior.sd(name)) for name in posterior.names]
    figures = [
        (x, sd.value if sd.exists else 0)
        for mean, sd in pairs
        for x in (mean, sd)
        if x.exists or x.undecided
    ]
    errors, sizes = np.array([(x.error, max(abs(x.value), sd)) for x, sd in figures]).T
    return max(
        digits * bool((errors <= allowed_error(sizes, digits) / 0.9).all()) for digits in range(7)
    )


def with_latent_values(posterior: MultilevelPosterior, draws: Data) -> Data:
    """Stan's Gaussian process has only its positive scalars. The rest are drawn given those."""
    density, shape = posterior.solution.main.density, draws["rho"].shape
    points = np.log(np.column_stack([draws[name].ravel() for name in density.names]))
    random = np.random.default_rng(0)
    batches = [batch.draw(random) for batch in density.batches(points)]
    return draws | {
        p.name: np.concatenate([batch[p.variable] for batch in batches]).reshape(shape)
        for p in density.structure.gaussian
    }


def verdict(posterior: MultilevelPosterior, chains: list[Data]) -> str:
    model = posterior.model
    draws = {name: np.array([chain[name] for chain in chains]) for name in chains[0]}
    if "theta_trans[1]" in model.names:
        draws |= {
            f"theta_trans[{j}]": (draws[f"theta[{j}]"] - draws["mu"]) / draws["tau"]
            for j in range(1, 9)
        }
    draws = with_latent_values(posterior, draws) if "z0" in model.names else draws
    result = bayesref.check_draws(draws, model=model)
    return str(result.verdict) + "".join(
        f"; {n}: {p.findings[0]}" for n, p in result.parameters.items() if p.findings
    )


def out_of_time(*_: object) -> None:
    raise TimeoutError("out of time")


def measured(root: Path, stated: Data, seconds: float, *, with_draws: bool) -> Data:
    data = unzipped(root / f"data/data/{stated['data_name']}.json.zip")
    draws = root / f"reference_posteriors/draws/draws/{stated['reference_posterior_name']}.json.zip"
    row = {"name": stated["name"], "has_draws": bool(stated["reference_posterior_name"])}
    row |= {"digits": 0, "grid": 0, "remark": ""}
    start = time.process_time()
    signal.signal(signal.SIGPROF, out_of_time)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        posterior = MultilevelPosterior(MODELS[stated["model_name"]](data))
        row |= {"digits": digits_held(posterior), "grid": posterior.solution.main.density.size}
        row["seconds"] = time.process_time() - start
        if with_draws and draws.exists():
            signal.setitimer(signal.ITIMER_PROF, seconds)
            row["remark"] = verdict(posterior, unzipped(draws))
    except (BayesrefError, TimeoutError) as error:
        row = {"seconds": time.process_time() - start} | row | {"remark": str(error)}
    signal.setitimer(signal.ITIMER_PROF, 0)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("pattern", nargs="?", default="*")
    parser.add_argument("--draws", action="store_true")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_intermixed_args()
    root, cache = options.checkout / "posterior_database", options.cache
    stated = [json.loads(path.read_text()) for path in sorted(root.glob("posteriors/*.json"))]
    lines = cache.read_text().splitlines() if cache and cache.exists() else []
    rows = {row["name"]: row for row in map(json.loads, lines)}
    for each in stated:
        name = each["name"]
        if each["model_name"] in MODELS and fnmatchcase(name, options.pattern) and name not in rows:
            rows[name] = row = measured(root, each, options.seconds, with_draws=options.draws)
            line = "{name:<62} {digits} digits, grid of {grid}, {seconds:5.2f} s  {remark}"
            print(line.format(**row), flush=True)
            if cache:
                with cache.open("a") as file:
                    print(json.dumps(row), file=file)
    solved = [row for row in rows.values() if row["digits"] >= (4 if row["grid"] > 6 else 6)]
    times = [row["seconds"] for row in rows.values()]
    print(
        f"{len(solved)} of {len(stated)} solved, of {len(rows)} written;"
        f" {sum(row['has_draws'] for row in solved)} with reference draws,"
        f" of which {sum(row['remark'] == 'pass' for row in solved)} pass;"
        f" median {np.median(times):.2f} s, longest {max(times):.0f} s"
    )


if __name__ == "__main__":
    main()
