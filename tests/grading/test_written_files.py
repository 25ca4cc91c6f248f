"""A write that fails part-way, or a run that is killed in one, leaves the older file whole."""

import subprocess
import sys

import pytest

pytest.importorskip("resource", reason="this system cannot limit the size of a file")

# Past the limit a write fails, as on a full disk; or, with the signal's default, the process dies.
LIMITED = """
import resource, signal, sys
from bayesref.cli import main
sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
sys.exit(main(sys.argv[2:]))
"""
OLDER = '{"format": 1, "quantities": {}}'
CHECK = "check", "--values", "answers.csv"
COMMANDS = {
    "baseline": [*CHECK, "--update-baseline", "--baseline"],
    "junit": [*CHECK, "--junit"],
    "html": [*CHECK, "--html"],
    "vectors": ["vectors", "--only", "poisson.mean", "--output"],
}


def cut_short(folder, action, kind):
    (folder / "answers.csv").write_text("quantity,rate,value\npoisson.mean,2,3\n")
    (folder / "older").write_text(OLDER)
    line = [sys.executable, "-c", LIMITED, action, *COMMANDS[kind], "older"]
    result = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert (folder / "older").read_text() == OLDER
    return result


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_full_disk_is_named_and_leaves_no_draft(tmp_path, kind):
    result = cut_short(tmp_path, "SIG_IGN", kind)
    assert result.returncode == 2
    assert "older: File too large" in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["answers.csv", "older"]
    assert ("FAIL" in result.stdout) == (kind in ("junit", "html"))


@pytest.mark.parametrize("kind", ["baseline", "vectors"])
def test_a_run_is_killed_while_it_writes(tmp_path, kind):
    assert cut_short(tmp_path, "SIG_DFL", kind).returncode < 0
    (draft,) = tmp_path.glob(".older.*")
    assert draft.stat().st_size == 100
