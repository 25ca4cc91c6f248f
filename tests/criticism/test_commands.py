"""The commands of criticism, as users call them."""

import json
from pathlib import Path

import pytest

from bayesref.cli import main

LINDLEY = ["sensitivity", "effect.toml", "--prior", "mu=normal(mean=0, sd=s)", "--null", "mu=0"]


@pytest.fixture(autouse=True)
def in_examples(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples/criticism")


def test_compare(capsys):
    assert main(["compare", "known_rate.toml", "one_rate.toml", "--json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["certified"]
    assert document["rows"][1]["bayes_factor"].startswith("2.8238")


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["estimate", "one_rate.toml", "--loss", "linear(under=9, over=1)"], "1.63531"),
        (["estimate", "one_rate.toml", "--loss", "(estimate - rate)**2/rate"], "1.38009"),
        (["predictive", "one_rate.toml", "--draws", "1000"], "zeros(faults)"),
        (["predictive", "known_rate.toml", "--rows"], "0.122456"),  # e^−2.1
        ([*LINDLEY, "--over", "s=1,1000"], "0.00146854"),
    ],
)
def test_a_narrow_screen_keeps_every_digit(words, shown, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    assert main(words) == 0
    assert shown in capsys.readouterr().out


def test_the_plot_is_written_and_keeps_text_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    picture = tmp_path / "lindley.svg"
    words = ["sensitivity", "effect.toml", "--prior", "mu=normal(mean=0, sd=`$\\x$`)"]
    assert main([*words, "--over", "$\\x$=0.1..10", "--steps", "3", "--plot", str(picture)]) == 0
    assert "log evidence" in picture.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compare", "effect.toml", "one_rate.toml"], "same data"),
        (["compare", "effect.toml", "effect.toml"], "given twice"),
        (["compare", "effect.toml", "--weights", "1,2"], "one for each model"),
        ([*LINDLEY, "--over", "t=1,2"], "no prior that is given uses 't'"),
        ([*LINDLEY, "--over", "s=0,1"], "at s = 0"),
        ([*LINDLEY, "--over", "s=5..1"], "low to high"),
        ([*LINDLEY, "--over", "s=1,2", "--plot", "x.txt"], "plot"),
        (["sensitivity", "effect.toml"], "list of priors"),
        (["sensitivity", "effect.toml", "--prior", "normal(mean=0, sd=1)"], "NAME=PRIOR"),
        (["estimate", "effect.toml", "--loss", "sqared"], "did you mean squared"),
        (["estimate", "effect.toml", "--under", "mu - estimate"], "both --under and --over"),
        (["estimate", "known_rate.toml"], "no parameter"),
        (["groups", "one_rate.toml"], "no groups"),
        (["predictive", "effect.toml", "--draws", "0"], "draws must be"),
    ],
)
def test_mistakes_name_their_cause(words, message, capsys):
    assert main(words) == 2
    assert message in capsys.readouterr().err


def test_a_terminal_is_told_each_step_and_a_log_is_not(capsys, monkeypatch):
    assert main([*LINDLEY, "--over", "s=1,2"]) == 0
    assert not capsys.readouterr().err
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert main([*LINDLEY, "--over", "s=1,2"]) == 0
    assert "Working: prior 2 of 2, the" in capsys.readouterr().err
