"""What can be slow shows that it is working on a terminal, and never in its output."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pty = pytest.importorskip("pty")
EXAMPLES = Path(__file__).parents[2] / "examples"
ANSWERS = '{"quantity": "normal.cdf", "args": {"mean": 0, "sd": 1, "x": 0}, "value": 0.5}'


SCHOOLS = str(EXAMPLES / "multilevel/eight_schools.toml")


def in_shell(*words):
    return ["-m", "bayesref", *words]


def in_python(call):
    return ["-c", f"import bayesref; print({call})"]


@pytest.mark.parametrize(
    ("words", "sign"),
    [
        (in_shell("eval", "gamma.mean", "shape=5", "scale=1"), b"Working"),
        (in_shell("posterior", SCHOOLS), b"Working"),
        (in_shell("check", "--values", "answers.jsonl"), b"checking"),
        (in_python(f"bayesref.load_model({SCHOOLS!r}).posterior().to_frame()"), b"Working"),
        (in_python("bayesref.verify(only=['laws/*/laplace']).seed"), b"verifying"),
    ],
)
def test_a_terminal_sees_progress_and_a_pipe_does_not(words, sign, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("answers.jsonl").write_text(ANSWERS)
    command = [sys.executable, *words]
    settings = {"stdout": subprocess.PIPE, "env": os.environ | {"TERM": "xterm"}, "check": True}
    screen, terminal = pty.openpty()
    watched = subprocess.run(command, stderr=terminal, **settings)
    os.write(terminal, b"end")
    assert sign in os.read(screen, 2**16)
    os.close(screen), os.close(terminal)
    piped = subprocess.run(command, stderr=subprocess.PIPE, **settings)
    assert (piped.stdout, piped.stderr) == (watched.stdout, b"")
