"""The starter adapters and the built-in ones for R and jStat, each run for real."""

import math
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from bayesref import check
from bayesref.cli import main
from bayesref.errors import InvalidError
from bayesref.grading.adapters.built_in import JStat, R
from bayesref.grading.adapters.program import Program
from bayesref.grading.adapters.starters import adapter_text
from bayesref.grading.answers import read_answer

ROOT = Path(__file__).parents[2]
RUNNERS = {
    "python": (sys.executable, "adapter.py"),
    "r": ("Rscript", "adapter.R"),
    "javascript": ("node", "adapter.js"),
}
TRICKY = {
    "python": """
def fail(): raise ValueError('a "quoted" é')
def decline(): raise NotImplementedError
quantities = {"echo": lambda x: print("chatter") or x, "square": lambda n: n * n, "fail": fail,
              "decline": decline, "region": lambda: [(1, float("inf"))], "nan": lambda: 1e999 * 0}
""",
    "r": """
quantities <- list(echo = function(x) { cat("chatter\\n"); x }, square = function(n) n * n,
  fail = function() stop('a "quoted" \\u00e9'), decline = function() NULL,
  region = function() cbind(1, Inf), nan = function() NA)
""",
    "javascript": """
const quantities = {echo: ({x}) => { console.log("chatter"); return x; }, square: ({n}) => n * n,
  fail() { throw new Error('a "quoted" é'); }, decline() {}, region: async () => [[1, Infinity]],
  nan: () => NaN};
""",
}


def require(program):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")


def require_jstat():
    require("node")
    probe = subprocess.run(["node", "-e", "require('jstat')"], capture_output=True, cwd=ROOT)
    if probe.returncode:
        pytest.skip("jstat is not installed: run npm install --no-save jstat")


def saved(folder, language, text):
    runner, name = RUNNERS[language]
    require(runner)
    (folder / name).write_text(text, encoding="utf-8")
    return Program([runner, folder / name])


@pytest.mark.parametrize("language", RUNNERS)
def test_a_starter_passes_and_fails_once_it_is_broken(language, tmp_path, capsys):
    assert main(["adapter", language]) == 0
    text = capsys.readouterr().out
    report = check(saved(tmp_path, language, text), cases=150, tier="extreme", laws=False)
    assert (report.verdict, len(report.quantities), report.notes) == ("pass", 3, ())

    broken = saved(tmp_path, language, text.replace("shape * scale", "shape / scale"))
    (failure,) = check(broken, only="gamma.mean", cases=40).quantities["gamma.mean"].failures
    assert failure.cause == "rate_for_scale"


@pytest.mark.parametrize("language", RUNNERS)
def test_a_loop_carries_every_value_unchanged(language, tmp_path):
    generator = Random(1)
    doubles = [struct.unpack("d", generator.randbytes(8))[0] for _ in range(500)]
    values = [x for x in doubles if x == x] + [5e-324, sys.float_info.max, -math.inf, 2**53 - 1]
    values += [[0.1, 0.2], [[1.5, 2.5], [3.5, 4.5]], "A and B"]
    with saved(tmp_path, language, adapter_text(language, TRICKY[language])).open() as session:

        def one(name, **args):
            return session.answer(name, [args], 30, 1)[0]

        replies = session.answer("echo", [{"x": x} for x in values], 30, 1)
        assert [read_answer(reply.value) for reply in replies] == values
        assert read_answer(one("square", n=100_000).value) == 1e10
        assert read_answer(one("region").value) == [[1, math.inf]]
        assert math.isnan(read_answer(one("nan").value))
        assert one("fail").status == "error" and 'a "quoted"' in one("fail").message
        assert one("decline").status == one("unheard_of").status == "unsupported"
        assert session.notes == ()


def test_the_javascript_starter_also_runs_as_a_module(tmp_path):
    (tmp_path / "package.json").write_text('{"type": "module"}')
    with saved(tmp_path, "javascript", adapter_text("javascript")).open() as session:
        assert "gamma.mean" in session.declared()


def test_functions_must_define_quantities(tmp_path, capsys):
    (tmp_path / "mine.R").write_text("f <- 1")
    assert main(["adapter", "r", str(tmp_path / "mine.R")]) == 2
    assert "does not define `quantities`" in capsys.readouterr().err


def test_an_adapter_is_written_as_utf8_under_any_code_page(tmp_path):
    (tmp_path / "mine.R").write_text("quantities <- list() # θ é", encoding="utf-8")
    line = [sys.executable, "-m", "bayesref", "adapter", "r", tmp_path / "mine.R"]
    output = subprocess.check_output(line, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "# θ é" in output.decode()


def test_base_r_is_right_on_ordinary_cases():
    require("Rscript")
    report = check("r", tier="ordinary", cases=10, known=False, laws=False)
    assert report.verdict == "pass" and len(report.quantities) > 150, str(report)
    assert report.version.startswith("R ")


def test_jstat_is_mapped_rightly_and_its_faults_are_found(monkeypatch):
    require_jstat()
    monkeypatch.chdir(ROOT)
    # Each mapping is right if the typical answer is; jStat's own faults are in the minority.
    report = check("jstat", tier="ordinary", cases=20, known=False, laws=False)
    tiers = [quantity.tiers["ordinary"] for quantity in report.quantities.values()]
    is_first = report.version.startswith("jStat 1.")
    assert len(tiers) == (55 if is_first else 74) and all(tier.passed for tier in tiers)
    assert all(q.verdict == "pass" for q in report.quantities.values() if "sample" in q.name)
    report = check("jstat", only="beta.cdf", fix={"a": 1e6, "b": 1e6, "x": 0.5})
    wrong = [failure.got for failure in report.quantities["beta.cdf"].failures]
    assert wrong == ([pytest.approx(0.44, abs=0.01)] if is_first else [])
    report = check("jstat", only="beta.mode", fix={"a": 1, "b": 0.9})
    assert report.quantities["beta.mode"].failures[0].got == 0


@pytest.mark.parametrize("adapter", [R, JStat])
def test_draws_follow_the_seed(adapter, monkeypatch):
    require("Rscript") if adapter is R else require_jstat()
    monkeypatch.chdir(ROOT)
    cases = [{"rate": 50.0, "size": 20, "seed": seed} for seed in (1, 2, 1)]
    with adapter().open() as session:
        first, second, again = session.answer("poisson.sample", cases, 30, 1)
    assert first == again != second and len(first.value) == 20


@pytest.mark.parametrize(("adapter", "remedy"), [(R, "r-base-core"), (JStat, "nodejs.org")])
def test_a_missing_interpreter_says_how_to_install_it(adapter, remedy, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InvalidError, match=remedy):
        adapter().open()


def test_jstat_is_found_from_the_users_folder_or_asked_for(monkeypatch, tmp_path):
    require("node")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NODE_PATH", raising=False)
    if not subprocess.run(["node", "-e", "require('jstat')"], capture_output=True).returncode:
        pytest.skip("jstat is installed for every folder")
    with pytest.raises(InvalidError, match="npm install jstat"):
        JStat().open()
    package = tmp_path / "node_modules" / "jstat"
    package.mkdir(parents=True)
    (package / "package.json").write_text('{"version": "0.0.7"}')
    (package / "index.js").write_text("module.exports = new Proxy({}, {get: () => ({})});")
    with JStat().open() as session:
        assert session.version == "jStat 0.0.7"


def test_a_missing_jsonlite_says_how_to_install_it(monkeypatch, tmp_path):
    require("Rscript")
    (tmp_path / "profile.R").write_text("requireNamespace <- function(...) FALSE\n")
    monkeypatch.setenv("R_PROFILE_USER", os.fspath(tmp_path / "profile.R"))
    with pytest.raises(InvalidError, match=r"install\.packages\('jsonlite'\)"):
        R().open()
