"""A command that can be slow shows that it is working on a terminal, and never in its output."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pty = pytest.importorskip("pty")
EXAMPLES = Path(__file__).parents[2] / "examples"
ANSWERS = '{"quantity": "normal.cdf", "args": {"mean": 0, "sd": 1, "x": 0}, "value": 0.5}'


@pytest.mark.parametrize(
    ("words", "sign"),
    [
        (["eval", "gamma.mean", "shape=5", "scale=1"], b"Working"),
        (["posterior", str(EXAMPLES / "multilevel/eight_schools.toml")], b"Working"),
        (["check", "--values", "answers.jsonl"], b"checking"),
    ],
)
def test_a_terminal_sees_progress_and_a_pipe_does_not(words, sign, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("answers.jsonl").write_text(ANSWERS)
    command = [sys.executable, "-m", "bayesref", *words]
    settings = {"stdout": subprocess.PIPE, "env": os.environ | {"TERM": "xterm"}, "check": True}
    screen, terminal = pty.openpty()
    watched = subprocess.run(command, stderr=terminal, **settings)
    os.write(terminal, b"end")
    assert sign in os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    piped = subprocess.run(command, stderr=subprocess.PIPE, **settings)
    assert (piped.stdout, piped.stderr) == (watched.stdout, b"")
