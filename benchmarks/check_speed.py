"""The speed and size of `check`. Each figure is measured beside its baseline, in one run.

python benchmarks/check_speed.py hypothesis   graded cases a second, beside a plain Hypothesis test
python benchmarks/check_speed.py scipy        the default check of SciPy, and its reported faults
python benchmarks/check_speed.py others       the default checks of R and jStat (on NODE_PATH)
python benchmarks/check_speed.py search       those faults again, with the known cases switched off
python benchmarks/check_speed.py jobs         two jobs beside one; needs two idle cores
python benchmarks/check_speed.py memory       the peak of a million cases, over all the processes
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time

import psutil

import bayesref

FOUR = ("beta.cdf", "beta.quantile", "gamma.cdf", "gamma.quantile")
SEARCH_SECONDS = 300


# Each fault that is live in SciPy 1.17.1, with a test for a failure of its kind.
LIVE = [
    ("beta.quantile", "wide", lambda f: f["args"]["a"] == 1000 and f["digits"] < 2),
    ("binomial.isf", "wide", lambda f: f["cause"] == "one_minus"),
    ("beta_binomial.sf", "wide", lambda f: f["cause"] == "one_minus"),
    ("student_t.cdf", "wide", lambda f: abs(float(f["expected"]) - 0.5) < 1e-6),
    ("student_t.quantile", "extreme", lambda f: f["digits"] < 2),
    ("binomial.logpdf", "extreme", lambda f: f["args"]["n"] > 1e6),
    ("truncated_normal.mean", "extreme", lambda f: True),
    ("truncated_normal.variance", "extreme", lambda f: True),
    ("negative_binomial.logcdf", "extreme", lambda f: f["cause"] == "log_after_underflow"),
    ("beta.logcdf", "extreme", lambda f: f["cause"] == "log_after_underflow"),
    ("gamma.logsf", "extreme", lambda f: f["cause"] == "log_after_underflow"),
    ("gamma.cdf", "extreme", lambda f: f["args"]["shape"] > 1e5),
]


def cpu_seconds():
    """Of this process and of the children that have ended."""
    return sum(os.times()[:4])


def command(*words):
    """The report of `bayesref check`, its wall and CPU seconds, and its peak memory in bytes."""
    began, used, peak = time.monotonic(), cpu_seconds(), 0
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        line = [sys.executable, "-m", "bayesref", "check", *words, "--json"]
        with psutil.Popen(line, cwd=folder, stdout=output, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                try:
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                except psutil.Error:
                    pass
                time.sleep(0.2)
        output.seek(0)
        return json.load(output), time.monotonic() - began, cpu_seconds() - used, peak


def plain_hypothesis(name, examples):
    """The test that a maintainer would write: SciPy beside mpmath at 30 digits, in `ordinary`."""
    from hypothesis import HealthCheck, given, settings
    from hypothesis import strategies as st
    from mpmath import mp
    from scipy import stats

    subject, operation = name.split(".")
    shapes = st.floats(math.log(0.5), math.log(500)).map(math.exp)
    graded = 0

    def cdf(first, second, x):
        if subject == "beta":
            return mp.betainc(first, second, 0, x, regularized=True)
        return mp.gammainc(first, 0, x / mp.mpf(second), regularized=True)

    @settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    @given(shapes, shapes, st.floats(1e-6, 1 - 1e-6))
    def test(first, second, q):
        nonlocal graded
        parameters = (first, second) if subject == "beta" else (first, 0, second)
        x = float(getattr(stats, subject).ppf(q, *parameters))
        with mp.workdps(30):
            if operation == "cdf":
                got, truth = getattr(stats, subject).cdf(x, *parameters), cdf(first, second, x)
            else:
                # The search starts at SciPy's answer, which is as kind to it as can be.
                start = x, x * (1 - 1e-14)
                got, truth = (
                    x,
                    mp.findroot(lambda t: cdf(first, second, t) - q, start, verify=False),
                )
            mp.almosteq(got, truth, 1e-9)
            graded += 1

    test()
    return graded


def beside_hypothesis():
    plain_hypothesis("beta.cdf", 5)
    ratios = []
    print(f"{'cases a CPU second':20}{'check':>10}{'Hypothesis':>12}{'ratio':>8}")
    for name in FOUR:
        began = cpu_seconds()
        theirs = plain_hypothesis(name, 1000) / (cpu_seconds() - began)
        began = cpu_seconds()
        report = bayesref.check("scipy", only=name, tier="ordinary", cases=100_000, config=False)
        ours = report.quantities[name].cases / (cpu_seconds() - began)
        ratios.append(ours / theirs)
        print(f"{name:20}{ours:10,.0f}{theirs:12,.0f}{ours / theirs:8.1f}", flush=True)
    print(f"geometric mean of the ratios: {math.prod(ratios) ** (1 / len(ratios)):.1f}")


def default_check(target):
    report, wall, cpu, peak = command(target)
    cases = sum(quantity["cases"] for quantity in report["quantities"].values())
    print(f"{target}: {len(report['quantities'])} quantities, {cases:,} cases")
    print(f"{wall:.0f} s of wall time, {cpu:.0f} s of CPU, {peak / 2**20:.0f} MB")
    return report


def default_scipy():
    report = default_check("scipy")
    for name, tier, is_it in LIVE:
        if tier == "wide":
            found = any(map(is_it, report["quantities"][name]["failures"]))
            print(f"{name:28}{'reported' if found else 'MISSED'}")


def search():
    """Longer and longer searches, each of which starts as the one of five minutes does."""
    for name, tier, is_it in LIVE:
        cases, cpu, found = 2000, 0, []
        while not found and cpu < SEARCH_SECONDS:
            options = "--only", name, "--tier", tier, "--cases", str(cases), "--jobs", "1"
            report, _, cpu, _ = command("scipy", *options, "--no-known", "--no-laws")
            found, cases = list(filter(is_it, report["quantities"][name]["failures"])), 5 * cases
        where = found[0]["args"] if found else "MISSED"
        print(f"{name:28}{cases // 5:>10,} cases{cpu:6.1f} s  {where}", flush=True)


def jobs():
    options = "scipy", "--only", "beta.cdf", "--only", "gamma.quantile", "--cases", "100000"
    runs = [command(*options, "--jobs", count) for count in "12"]
    for count, (_, wall, cpu, _) in enumerate(runs, 1):
        print(f"--jobs {count}: {wall:.1f} s of wall time, {cpu:.1f} s of CPU")
    reports = "equal" if runs[0][0] == runs[1][0] else "DIFFERENT"
    print(f"ratio: {runs[0][1] / runs[1][1]:.2f}; the reports are {reports}")


def memory():
    options = "--only", "normal.logpdf", "--cases", "1000000", "--jobs", "2"
    report, _, cpu, peak = command("scipy", *options)
    cases = report["quantities"]["normal.logpdf"]["cases"]
    print(f"{cases:,} cases on two jobs: {peak / 2**20:.0f} MB, {cpu:.0f} s of CPU")


if __name__ == "__main__":
    parts = {
        "hypothesis": beside_hypothesis,
        "scipy": default_scipy,
        "others": lambda: [default_check(target) for target in ("r", "jstat")],
        "search": search,
        "jobs": jobs,
        "memory": memory,
    }
    if len(sys.argv) != 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]]()
