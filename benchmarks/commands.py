"""Every command and its Python entry, on small, usual and tenfold inputs that are drawn afresh.

    python benchmarks/commands.py [--seed N] [--only WORD ...]

For each run it prints the CPU seconds and peak memory of the command, the longest time for which
its terminal stood still, and the CPU seconds of the Python call, made after `import bayesref` in
a new process. It needs a Unix.
"""

import argparse
import json
import os
import pty
import select
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

PLACES = ("Zürich Nord", "São Paulo", "東京", "Αθήνα", "Leeds")
COUNTS = """data = "counts.csv"
[priors]
rate = "{prior}"
[likelihood]
faults = "poisson(rate=rate*hours)"
"""
FILES = {
    "counts.toml": COUNTS.format(prior="gamma(shape=2, scale=1)"),
    "rival.toml": COUNTS.format(prior="lognormal(meanlog=0, sdlog=1)"),
    "few.toml": COUNTS.format(prior="gamma(shape=2, scale=1)").replace("counts", "few"),
    "robust.toml": """data = "sales.csv"
[priors]
b = "normal(mean=0, sd=100)"
sigma = "half_normal(scale=100)"
[likelihood]
sales = "student_t(df=4, loc=500 + b*price, scale=sigma)"
""",
    "sales.toml": """data = "sales.csv"
[priors]
mu = "normal(mean=0, sd=1000)"
b = "normal(mean=0, sd=100)"
tau = "half_normal(scale=100)"
sigma = "half_normal(scale=100)"
"a[shop]" = "normal(mean=mu, sd=tau)"
[likelihood]
sales = "normal(mean=a[shop] + b*price, sd=sigma)"
""",
    "clinics.toml": """data = "clinics.csv"
[priors]
m = "beta(a=1, b=1)"
k = "gamma(shape=2, scale=10)"
[likelihood]
cured = "beta_binomial(n=patients, a=m*k, b=(1 - m)*k)"
""",
    "tobit.toml": """data = "sales.csv"
[tobit]
response = "excess"
predictors = ["price"]
beta0 = 0
B0 = 0.0001
gamma0 = 3
gamma1 = 1
coefficient_prior = "scaled"
""",
    "mine.py": """import numpy as np
import pandas as pd
from scipy import special

functions = {"gamma.cdf": lambda shape, scale, x: special.gammainc(shape, max(x, 0) / scale)}
rows = pd.read_csv("sales.csv")
shop, price, sales = pd.factorize(rows.shop, sort=True)[0], rows.price.values, rows.sales.values

def normal(x, mean, sd):
    return np.sum(-0.5 * ((x - mean) / sd) ** 2 - np.log(sd))

def log_density(mu, b, tau, sigma, a):
    prior = normal(mu, 0, 1000) + normal(np.array([b, tau, sigma]), 0, 100) + normal(a, mu, tau)
    return prior + normal(sales, a[shop] + b * price, sigma)

def metropolis(target, draws, seed):
    random, chains = np.random.default_rng(seed), []
    for x in target.starts(4, seed):
        here, chain = target.log_density(x), []
        for _ in range(2 * draws):
            y = x + 2 * random.normal(size=len(x))
            if np.log(random.random()) < (there := target.log_density(y)) - here:
                x, here = y, there
            chain.append(x)
        chains.append(chain[draws:])
    return np.array(chains)

def fit(data, seed):
    shape, scale = 2 + data["faults"].sum(), 1 / (1 + data["hours"].sum())
    return {"rate": np.random.default_rng(seed).gamma(shape, scale, 400)}
""",
}


class Job(NamedTuple):
    """`{n}` stands for the size, whose usual value is `usual`."""

    name: str
    unit: str
    usual: int
    command: str | None
    python: str | None


def of_model(name, file, words, call, unit="rows"):
    return Job(name, unit, 1000, words.format(file), call.replace("{}", repr(file)))


POSTERIOR = "posterior {}", "bayesref.load_model({}).posterior().summary()"
JOBS = [
    Job(
        "eval",
        "digits",
        100,
        "eval gamma.hdr shape=7.3 scale=2.1 mass=0.9 --digits {n}",
        "bayesref.Gamma('7.3', '2.1').hdr('0.9', digits={n})",
    ),
    Job("serve", "requests", 10_000, "serve", None),
    Job(
        "check",
        "cases",
        1000,
        "check mine:functions --tier ordinary --cases {n}",
        "bayesref.check('mine:functions', tier='ordinary', cases={n})",
    ),
    Job("check --values", "answers", 10_000, "check --values answers.csv", None),
    Job(
        "check --model",
        "rows",
        1000,
        "check mine:log_density --model sales.toml",
        "bayesref.check('mine:log_density', model='sales.toml')",
    ),
    Job("vectors", "cases", 1000, "vectors --only gamma.cdf --cases {n} -o vectors.jsonl", None),
    Job(
        "draws",
        "draws",
        40_000,
        "draws draws.csv --expect 'theta=gamma(shape=3, scale=2)'",
        "bayesref.check_draws('draws.csv', expect='theta=gamma(shape=3, scale=2)')",
    ),
    Job(
        "testbed",
        "draws",
        1000,
        "testbed mine:metropolis --only normal --draws {n}",
        "import mine; bayesref.check_sampler(mine.metropolis, only='normal', draws={n})",
    ),
    Job(
        "calibrate",
        "fits",
        200,
        None,
        "import mine; bayesref.calibrate('few.toml', mine.fit, {n})",
    ),
    of_model("posterior, 1 parameter", "rival.toml", *POSTERIOR),
    of_model("posterior, 2 parameters", "robust.toml", *POSTERIOR),
    of_model("posterior, multilevel", "sales.toml", *POSTERIOR),
    of_model("posterior, Tobit", "tobit.toml", *POSTERIOR),
    of_model(
        "compare", "counts.toml", "compare {} rival.toml", "criticism.compare([{}, 'rival.toml'])"
    ),
    of_model(
        "sensitivity",
        "counts.toml",
        "sensitivity {} --prior 'rate=gamma(shape=2, scale=s)' --over s=0.1,1,10",
        "criticism.sensitivity({}, dict(rate='gamma(shape=2, scale=s)'), over={{'s': '0.1,1,10'}})",
    ),
    of_model("predictive", "counts.toml", "predictive {}", "criticism.predictive_check({})"),
    of_model(
        "estimate",
        "counts.toml",
        "estimate {} --loss absolute",
        "criticism.bayes_estimate({}, 'absolute')",
    ),
    of_model("groups", "clinics.toml", "groups {}", "criticism.group_estimates({})", "groups"),
]


def write_inputs(folder, n, random):
    """Every job's files at one size, as people keep them: rounded, and labelled in any script."""
    hours, price = random.uniform(0.5, 9, n).round(2), random.uniform(2, 20, n).round(2)
    shops = max(n // 20, 3)
    shop = np.arange(n) % shops
    sales = random.normal(500, 40, shops)[shop] - 7 * price + random.normal(0, 25, n)
    patients = random.integers(5, 200, n)
    x = random.normal(size=n)
    tables = {
        "counts.csv": {"hours": hours, "faults": random.poisson(1.3 * hours)},
        "few.csv": {"hours": hours[:20], "faults": random.poisson(1.3 * hours[:20])},
        "sales.csv": {
            "shop": [f"{PLACES[k % len(PLACES)]} {k:05}" for k in shop],
            "price": price,
            "sales": sales.round(1),
            "excess": np.maximum(sales - 400, 0).round(1),
        },
        "clinics.csv": {
            "patients": patients,
            "cured": random.binomial(patients, random.beta(4, 9, n)),
        },
        "draws.csv": {"chain": np.arange(n) * 4 // n, "theta": random.gamma(3, 2, n)},
        "answers.csv": {
            "quantity": "normal.logpdf",
            "mean": 0,
            "sd": 1,
            "x": x,
            "value": -(x**2 + np.log(2 * np.pi)) / 2,
        },
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / name, index=False)
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    with (folder / "requests.jsonl").open("w") as requests:
        for a in hours.tolist():
            args = {"a": a, "b": 3.5, "q": random.random()}
            print(json.dumps({"id": 1, "quantity": "beta.quantile", "args": args}), file=requests)


def run_command(words, folder):
    """CPU seconds, peak megabytes, the longest wait for the screen to change, and the status."""
    screen, terminal = pty.openpty()
    with (folder / "requests.jsonl").open() as requests:
        process = subprocess.Popen(
            [sys.executable, "-m", "bayesref", *shlex.split(words)],
            cwd=folder,
            env=os.environ | {"TERM": "xterm"},
            stdin=requests,
            stdout=terminal,
            stderr=terminal,
        )
    last, longest, memory = time.perf_counter(), 0, 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        longest = max(longest, time.perf_counter() - last)
        # The peak that wait4 reports would count the memory of this process too.
        memory = max(memory, psutil.Process(process.pid).memory_info().rss)
        if select.select([screen], [], [], 0.05)[0]:
            os.read(screen, 2**16)
            last = time.perf_counter()
    os.close(screen), os.close(terminal)
    _, status, usage = ended
    seconds = usage.ru_utime + usage.ru_stime
    return seconds, memory / 2**20, longest, os.waitstatus_to_exitcode(status)


def run_python(call, folder):
    imports = "from bayesref.posterior import criticism" * ("criticism" in call)
    script = f"import time, bayesref\nstart = time.process_time()\n{imports}\n{call}\n"
    script += "print(time.process_time() - start)"
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True)
    return f"{float(done.stdout):.1f} s" if done.stdout else done.stderr.decode().splitlines()[-1]


def measure(job, n, seed):
    parts = [f"{job.name:<24}{n:>8,} {job.unit:<9}"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, n, np.random.default_rng([seed, n]))
        if job.command:
            seconds, memory, wait, status = run_command(job.command.format(n=n), folder)
            parts.append(f"{seconds:6.1f} s {memory:5.0f} MB  still {wait:4.1f} s  exit {status}")
        if job.python:
            parts.append(f"Python {run_python(job.python.format(n=n), folder)}")
    return "  ".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=[""], help="words in the jobs' names")
    options = parser.parse_args()
    for job in JOBS:
        if any(word in job.name for word in options.only):
            for n in (job.usual // 10, job.usual, job.usual * 10):
                print(measure(job, n, options.seed), flush=True)


if __name__ == "__main__":
    main()
