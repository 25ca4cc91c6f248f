"""Time the Tobit reference, and the Gibbs sampler beside MCMCpack's MCMCtobit.

    OMP_NUM_THREADS=1 python benchmarks/tobit.py [gill] [rows] [predictors] [gibbs] [--data FILE]

FILE is Norrander's data, with the response first and Gill's five predictors next. Without it,
simulated data of the same size stand in. Times are CPU seconds on one core.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bayesref.errors import UndecidedError
from bayesref.files.tables import read_table
from bayesref.posterior.estimates import held_digits
from bayesref.posterior.tobit import TobitModel, gibbs, integrate

GILL = {"B0": 0.02, "gamma0": 300, "gamma1": 100}
WEAK = {"B0": 0.02, "gamma0": 3, "gamma1": 1}
CHAINS, DRAWS, WARMUP = 512, 2000, 200

MCMCPACK = """
suppressMessages(library(MCMCpack))
arguments <- commandArgs(TRUE)
data <- read.table(arguments[1])
seconds <- system.time(draws <- MCMCtobit(V1 ~ ., data = data, below = 0, b0 = 0, B0 = 0.02,
    c0 = 300, d0 = 100, burnin = 200, mcmc = as.integer(arguments[3]), seed = 1))
writeBin(as.vector(draws), arguments[2])
cat(seconds[["user.self"]] + seconds[["sys.self"]])
"""


def simulated(rows, predictors):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, predictors))
    latent = X @ rng.normal(0, 0.7, predictors) + rng.normal(size=rows)
    return np.maximum(0, latent - np.quantile(latent, 0.31)), X


def timed(label, model, digits=None):
    start = time.process_time()
    try:
        posterior = integrate(model, digits)
        moments = min(held_digits(*each) for each in posterior.method.moments.with_units())
        whole = posterior.summary().digits
        outcome = f"{moments} digits in means and sds, {whole} with the intervals"
    except UndecidedError as error:
        outcome = f"undecided: {error}"
    print(f"{label:<42}{time.process_time() - start:6.1f} s  {outcome}", flush=True)


def gill(y, X):
    for name, priors in [("Gill's", GILL), ("weak", WEAK)]:
        for prior in ("scaled", "independent"):
            timed(f"{name} prior, {prior}", TobitModel(y, X, coefficient_prior=prior, **priors), 6)
    timed("Gill's prior, scaled, 9 digits", TobitModel(y, X, **GILL), 9)


def rows(*_):
    for count in (100, 1000, 10_000, 100_000):
        timed(f"{count:,} rows, 5 predictors", TobitModel(*simulated(count, 5), **WEAK))


def predictors(*_):
    for count in (1, 3, 5, 7, 9, 11):
        timed(f"300 rows, {count} predictors", TobitModel(*simulated(300, count), **WEAK))


def effective_draws(draws):
    """The least over the parameters, by batch means: `draws` is parameters × batches × draws."""
    return (draws.shape[1] * draws.var((1, 2)) / draws.mean(2).var(1, ddof=1)).min()


def mcmcpack(y, X):
    with tempfile.TemporaryDirectory() as folder:
        data, output, script = (Path(folder) / name for name in ("data", "draws", "run.R"))
        np.savetxt(data, np.column_stack([y, X]))
        script.write_text(MCMCPACK)
        command = ["Rscript", script, data, output, str(CHAINS * DRAWS)]
        seconds = float(subprocess.run(command, capture_output=True, check=True).stdout)
        return np.fromfile(output).reshape(-1, CHAINS, DRAWS), seconds


def beside_mcmcpack(y, X):
    if not shutil.which("Rscript"):
        raise SystemExit("the comparison needs Rscript and MCMCpack")
    model = TobitModel(y, X, coefficient_prior="independent", **GILL)
    start = time.process_time()
    ours = gibbs(model, DRAWS, CHAINS, seed=1, warmup=WARMUP)
    seconds = time.process_time() - start
    runs = {"bayesref": (np.array(list(ours.values())), seconds), "MCMCpack": mcmcpack(y, X)}
    exact, rates = integrate(model), []
    for name, (draws, seconds) in runs.items():
        rates.append(effective_draws(draws) / seconds)
        bias = np.abs((draws.mean((1, 2)) - exact.means) / exact.sds).max()
        print(
            f"{name}: {draws[0].size:,} draws in {seconds:.2f} s, {rates[-1]:,.0f} effective draws"
            f" a second, means within {bias:.4f} sd"
        )
    print(f"ratio: {rates[0] / rates[1]:.1f}")


def main():
    parts = {"gill": gill, "rows": rows, "predictors": predictors, "gibbs": beside_mcmcpack}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data")
    options = parser.parse_args()
    y, X = simulated(48, 5)
    if options.data:
        table = read_table(options.data)
        y, *columns = map(table.floats, table.columns[:6])
        X = np.transpose(columns)
    for part in options.parts:
        parts[part](y, X)


if __name__ == "__main__":
    main()
