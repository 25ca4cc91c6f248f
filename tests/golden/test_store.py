import subprocess
import sys

import pytest

from bayesref import InvalidError
from bayesref.golden import store


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2, "more": true', "format 2.*upgrade bayesref"),
        ('"version": 1', '"version": "one"', "line 1 is damaged"),
        ('"bayesref-golden"', '"other"', "header of a golden file"),
        ('"value": "0.98"', '"value": 0.98', r"line 2 is damaged.*\$.value"),
        ('"value": "0.98"', '"valeu": "0.98"', "line 2 is damaged.*valeu"),
        ('"value": "0.98"}', '"value": "0.9', "line 2 is damaged"),
        ('"status": "exact"', '"status": "close"', "line 2 is damaged.*close"),
        ('"gill-positive"', '"gill-no-condition"', "line 3: the id .* is used twice"),
        ('"gill-positive"', '"$(touch x)"', "line 3 is damaged"),
        ('"0.02"}', "NaN}", "line 2 is damaged"),
        ('"0.02"}', "[" * 100_000, "line 2 is damaged"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_or_newer_file_is_named(folder, old, new, message):
    folder.edit("claims", old, new)
    with pytest.raises(InvalidError, match=f"claims.jsonl.*{message}"):
        store.load(folder.path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data.decode().encode("utf-16"), "not UTF-8"),
        (lambda data: b"".join(data.splitlines(keepends=True)[:-1]), r"holds \d+ of its \d+"),
    ],
)
def test_a_file_that_is_cut_or_recoded_is_named(folder, change, message):
    path = folder.path / "values" / "beta.jsonl"
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InvalidError, match=f"beta.jsonl.*{message}"):
        store.load(folder.path)


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 100)
    with pytest.raises(InvalidError, match="past the limit"):
        store.load(store.own_folder())


def test_a_file_saved_on_windows_reads_the_same(folder, files):
    path = folder.path / "claims.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert store.load(folder.path) == files


def test_writing_gives_back_the_same_bytes(folder, files):
    before = folder.contents()
    for name, records in files.items():
        store.write(folder.path, name, records)
    assert folder.contents() == before


def test_a_failed_write_leaves_the_file_whole(folder, files):
    before = folder.contents()
    with pytest.raises(TypeError):
        store.write(folder.path, "claims", [*files["claims"], object()])
    assert folder.contents() == before


@pytest.mark.parametrize("is_killed", [False, True], ids=["full disk", "killed"])
def test_a_write_that_the_system_stops_part_way_leaves_the_files_whole(folder, files, is_killed):
    """A limit on the size of files stops it in mid-line: by an error, or by a fatal signal."""
    pytest.importorskip("resource")
    script = (
        "import resource, signal, sys\n"
        "from pathlib import Path\n"
        "from bayesref import golden\n"
        "from bayesref.cli import main\n"
        "records = golden.store.load(folder := Path(sys.argv[1]))['values/beta']\n"
        "plan = golden.Regeneration(folder, [], 0, {'values/beta': records[::-1]})\n"
        "golden.regenerate = lambda *_, **__: plan\n"
        f"signal.signal(signal.SIGXFSZ, signal.{'SIG_DFL' if is_killed else 'SIG_IGN'})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))\n"
        "sys.exit(main(['golden', '--write']))\n"
    )
    before = folder.contents()
    command = [sys.executable, "-B", "-c", script, folder.path]
    done = subprocess.run(command, capture_output=True, text=True)
    drafts = {path: data for path, data in folder.contents().items() if path not in before}
    assert folder.contents() == before | drafts
    assert store.load(folder.path) == files
    if is_killed:
        assert (done.returncode < 0, [*map(len, drafts.values())]) == (True, [10_000])
    else:
        assert (done.returncode, drafts, done.stderr.count("\n")) == (2, {}, 1)
        assert "beta.jsonl" in done.stderr
