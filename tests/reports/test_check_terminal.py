"""A check as text, in a terminal and from Python."""

import io
import re
from dataclasses import replace

import pytest
from rich.console import Console

import bayesref
from bayesref.reports.check import show
from bayesref.reports.check_words import explanation
from bayesref.reports.terminal import console
from benchmarks.planted_faults import InProcess

ESCAPES = "\x1b[2J\x9b\r[bold]"


def checked(function):
    return bayesref.check(InProcess({"gamma.mean": function}), cases=20, config=False)


@pytest.mark.parametrize(("width", "is_a_table"), [(40, False), (100, True)])
def test_the_table_fits_the_terminal(width, is_a_table):
    screen = io.StringIO()
    terminal = Console(file=screen, width=width, force_terminal=True, color_system=None)
    show(checked(lambda shape, scale: shape * scale), terminal)
    table = screen.getvalue().split("\n\n")[0]
    assert max(map(len, table.splitlines())) <= width
    assert ("verdict" in table) == is_a_table
    assert all(word in table for word in ("gamma.mean", "ordinary", "wide", "pass", "16.0"))


@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color_is_heeded(no_color, monkeypatch, capsys):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": no_color}.items():
        monkeypatch.setenv(name, value)
    show(checked(lambda shape, scale: 0.5), console())
    assert bool(re.search(r"\x1b\[[\d;]*3\dm", capsys.readouterr().out)) == (not no_color)


def test_an_implementations_escape_codes_are_shown_and_not_obeyed():
    report = replace(checked(lambda shape, scale: ESCAPES), version=ESCAPES, notes=(ESCAPES,))
    for text in (str(report), explanation(report.quantities["gamma.mean"])):
        assert r"\x1b[2J\x9b\r[bold]" in text
        assert text.replace("\n", "").isprintable()
