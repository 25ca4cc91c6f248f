"""Draws against model files: from real samplers, from exact ones, and from mistaken ones."""

import shutil
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayesref.cli import main
from bayesref.draws import models, run, tobit
from bayesref.draws.run import Run
from bayesref.draws.tabulation import COARSE
from bayesref.draws_api import assert_draws, check_draws
from bayesref.errors import InvalidError, UndecidedError
from bayesref.posterior.multilevel.censored import integration, marginals
from bayesref.posterior.tobit import TobitModel, gibbs
from bayesref.posterior.tobit.simulation import GibbsRun
from examples.samplers.gibbs import MISTAKES, draw_table, sample

EXAMPLES = Path(__file__).parents[2] / "examples" / "samplers"
DATA, SCALED, INDEPENDENT = (EXAMPLES / n for n in ("tobit.csv", "scaled.toml", "independent.toml"))
NORRANDER = Path(__file__).parents[3] / "shared" / "data" / "norrander.csv"


@pytest.fixture(scope="module", autouse=True)
def integrate_each_file_once():
    """A posterior keeps its integrals, so the tests of one file share one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "load_model", cache(run.load_model))
        patch.setattr(models, "SmallPosterior", cache(models.SmallPosterior))
        patch.setattr(tobit, "TobitPosterior", cache(tobit.TobitPosterior))
        yield


@pytest.fixture
def no_diagnosis(monkeypatch):
    """Looking for a cause integrates several more models."""
    monkeypatch.setattr(Run, "explained", lambda self, result: result)


@pytest.mark.usefixtures("no_diagnosis")
@pytest.mark.skipif(not shutil.which("jags"), reason="JAGS is not installed")
def test_jags_passes_with_its_own_names_and_precision(tmp_path, capsys):
    subprocess.run([sys.executable, EXAMPLES / "run_jags.py", DATA, tmp_path], check=True)
    words = ["draws", *map(str, tmp_path.glob("CODA*")), "--model", str(SCALED)]
    words += ["--map", "Intercept=b[1]", "--map", "x1=b[2]", "--map", "x2=b[3]"]
    assert main([*words, "--map", "sigma2=1/tau"]) == 0
    assert main([*words, "--map", "sigma2=1/sqrt(tau)"]) == 1
    assert main(words) == 2
    assert "'sigma2' is not in" in capsys.readouterr().err


def has_mcmcpack():
    probe = ["Rscript", "-e", 'quit(status = !nzchar(system.file(package = "MCMCpack")))']
    return shutil.which("Rscript") and not subprocess.run(probe, capture_output=True).returncode


def test_mcmcpack_passes_on_its_own_prior_and_fails_on_gills(tmp_path):
    if not has_mcmcpack():
        pytest.skip("R with MCMCpack is not installed")
    draws = tmp_path / "draws.csv"
    subprocess.run(["Rscript", EXAMPLES / "mcmcpack.R", DATA, draws], check=True)
    assert len(assert_draws(draws, model=INDEPENDENT).correlations) == 6
    report = check_draws(draws, model=SCALED)
    assert report.verdict == "fail"
    assert '"independent" coefficient prior' in report.diagnosis


@cache
def gibbs_draws(mistake):
    return draw_table(pd.read_csv(DATA), mistake, size=1000)


@pytest.mark.usefixtures("no_diagnosis")
@pytest.mark.parametrize("mistake", [None, *MISTAKES])
def test_the_gibbs_sampler_passes_unless_it_is_mistaken(mistake):
    report = check_draws(gibbs_draws(mistake), model=SCALED)
    assert report.verdict == ("fail" if mistake else "pass")


@pytest.mark.parametrize(
    ("mistake", "cause"), [("prior", "match the prior"), ("uncensored", "at face value")]
)
def test_the_gibbs_samplers_mistake_is_named(mistake, cause):
    assert cause in check_draws(gibbs_draws(mistake)[::5], model=SCALED).diagnosis


@pytest.mark.usefixtures("no_diagnosis")
def test_columns_shuffled_apart_fail_on_their_correlations_alone():
    table, rng = draw_table(pd.read_csv(DATA), size=2000)[::15], np.random.default_rng(1)
    report = check_draws(table.assign(x1=rng.permutation(table["x1"])), model=SCALED)
    assert {each.verdict for each in report.parameters.values()} == {"pass"}
    assert report.findings[0].startswith("Intercept and x1: the correlation is")


def test_a_reference_from_a_gibbs_run_has_its_error_allowed_for(monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise UndecidedError

    monkeypatch.setattr(integration.Integration, "__init__", refuse)
    monkeypatch.setattr(tobit, "_RUN", GibbsRun.of(400))
    shutil.copy(DATA, tmp_path)
    data = pd.read_csv(DATA)
    model = TobitModel(data["y"], data[["x1", "x2"]], B0=0.5, gamma0=12, gamma1=24)
    draws = gibbs(model, draws=2000, chains=200, seed=5, warmup=100)
    report = assert_draws(draws, model=shutil.copy(SCALED, tmp_path))
    assert "Gibbs run" in report.notes[0]
    assert report.bias_bound > 0.04


@pytest.mark.parametrize(("error", "by_gibbs"), [(1e-3, False), (0.1, True)])
def test_gibbs_replaces_only_an_integration_that_is_blunt(error, by_gibbs, monkeypatch):
    monkeypatch.setattr(marginals, "_rounding_error", lambda *_: error)
    monkeypatch.setattr(integration, "_BUDGET", 1e5)
    monkeypatch.setattr(integration, "_FEWEST_NODES", 1e4)
    monkeypatch.setattr(tobit, "_RUN", GibbsRun.of(300))
    model = TobitModel([0, 1, 2, 4], B0=0.5, gamma0=12, gamma1=24)
    assert bool(tobit.tobit_reference(model, COARSE, tobit.FEW_DIGITS).notes) == by_gibbs


@pytest.mark.usefixtures("no_diagnosis")
@pytest.mark.skipif(not NORRANDER.is_file(), reason=f"{NORRANDER} is missing")
def test_the_slides_conditional_fails_on_gills_own_data(tmp_path):
    data = pd.read_csv(NORRANDER)
    response, *predictors = data.columns[:6]
    path = tmp_path / "gill.toml"
    path.write_text(
        f"data = {NORRANDER.as_posix()!r}\n[tobit]\nresponse = {response!r}\n"
        f"predictors = {predictors}\nB0 = 0.02\ngamma0 = 300\ngamma1 = 100"
    )
    design = np.column_stack([np.ones(len(data)), data[predictors]])
    for mistake, verdict in ((None, "pass"), ("slide", "fail")):
        betas, sigma2 = sample(data[response], design, 0, 0.02, 300, 100, 1000, 4, 1, mistake)
        report = check_draws(np.dstack([betas, sigma2]), model=path)
        assert report.verdict == verdict
    assert report.findings[0].startswith("sigma2: the mean is too low")


REGRESSION = """
[data]
y = [1.2, 3.1, 2.2, 5.0, 4.1, 0.3, 2.8, 3.6, 1.9, 4.4, 2.5, 3.3]
x = [-1.0, 0.2, 0.1, 1.9, 1.1, -1.2, 0.9, 0.4, 0.0, 1.5, -0.3, 1.0]
[priors]
v = "inverse_gamma(shape=4, scale=2)"
a = "normal(mean=0, sd=sqrt(10 * v))"
"""


@pytest.mark.usefixtures("no_diagnosis")
@pytest.mark.parametrize("slope", [False, True])
def test_models_of_two_and_three_parameters(slope, tmp_path):
    path = tmp_path / "model.toml"
    prior, mean = ('b = "normal(mean=0, sd=sqrt(10 * v))"', "a + b * x") if slope else ("", "a")
    path.write_text(f'{REGRESSION}{prior}\n[likelihood]\ny = "normal(mean={mean}, sd=sqrt(v))"')
    data, rng = tomllib.loads(REGRESSION)["data"], np.random.default_rng(1)
    y, design = np.array(data["y"]), np.column_stack([np.ones(12), data["x"]])[:, : 1 + slope]
    precision = design.T @ design + np.eye(1 + slope) / 10
    centre = np.linalg.solve(precision, design.T @ y)
    v = (2 + (y @ y - centre @ precision @ centre) / 2) / rng.gamma(10, size=(20_000, 1))
    noise = rng.multivariate_normal(0 * centre, np.linalg.inv(precision), len(v))
    report = assert_draws(np.hstack([v, centre + np.sqrt(v) * noise]), model=path)
    assert len(report.correlations) == (3 if slope else 1)
    assert report.parameters["a"].spread_bias_bound < 0.05
    assert (
        check_draws(np.hstack([v, centre + 1.1 * np.sqrt(v) * noise]), model=path).verdict == "fail"
    )


def test_a_model_of_one_parameter_whose_draws_underflow(tmp_path):
    path, rng = tmp_path / "model.toml", np.random.default_rng(1)
    path.write_text(
        'data = {y = [0]}\npriors = {rate = "gamma(shape=0.001, scale=1000)"}\n'
        'likelihood = {y = "poisson(rate=rate)"}'
    )
    assert assert_draws(rng.gamma(0.001, 1 / 1.001, 20_000), model=path).bias_bound < 0.06
    assert "match the prior" in check_draws(rng.gamma(0.001, 1000, 20_000), model=path).diagnosis
    with pytest.raises(InvalidError, match="not both"):
        check_draws([1, 2], "rate=poisson(rate=1)", model=path)
