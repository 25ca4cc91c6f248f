"""Programs that misbehave: each gets a message that names the cause, on the right case."""

import math
import pickle
import signal
import subprocess
import sys
import textwrap
import time

import psutil
import pytest

from bayesref.errors import InvalidError
from bayesref.grading.adapters import program as program_module
from bayesref.grading.adapters.program import Program
from bayesref.grading.adapters.shell import command_line

LOOP = """
import json, os, signal, subprocess, sys, time
{setup}
for line in sys.stdin:
    request = json.loads(line)
    x = request["args"].get("x")
    reply = {{"id": request["id"], "value": ["normal.cdf"] if x is None else x}}
    if x == 3:
{fault}
    print(json.dumps(reply), flush={flush})
"""
CASES = [{"x": float(x)} for x in range(6)]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(program_module, "_PROMPT_SECONDS", 0.7)


def words(fault="pass", setup="", flush="True"):
    source = LOOP.format(setup=setup, fault=textwrap.indent(fault, " " * 8), flush=flush)
    return [sys.executable, "-I", "-S", "-c", source]


def ask(command, cases=CASES, timeout=20.0, patience=3):
    with Program(command).open() as session:
        return session.answer("normal.cdf", cases, timeout, patience), session.notes


def assert_only_the_fourth_failed(replies, status, cause):
    assert [reply.value for reply in replies] == [0, 1, 2, None, 4, 5]
    assert replies[3].status == status
    assert cause in replies[3].message


def assert_gone(pids):
    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(is_alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert pids and not any(map(is_alive, pids))


def test_many_cases_come_back_in_order_with_every_bit():
    cases = [{"x": 0.1 + i / 7} for i in range(5000)] + [{"x": -math.inf}]
    replies, notes = ask(words(), cases)
    assert [reply.value for reply in replies] == [c["x"] for c in cases[:-1]] + ["-Infinity"]
    assert notes == ()


def test_a_program_survives_pickling_and_declares_its_quantities():
    with pickle.loads(pickle.dumps(Program(words()))).open() as session:
        assert session.declared() == ["normal.cdf"]


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        ("raise KeyError('shape')", "crash", "KeyError: 'shape'"),
        ("sys.exit(0)", "crash", "until its input ends"),
        pytest.param("os.kill(os.getpid(), 9)", "crash", "SIGKILL", marks=posix_only),
        ("reply['id'] = 99", "adapter", "the id 99"),
        ("del reply['id']", "adapter", "no id"),
        ("reply['id'] = [reply['id']]", "adapter", "auto_unbox"),
        ("continue", "adapter", "reply once to each request"),
        ("reply = request", "adapter", 'no "value"'),
        ("print(reply, flush=True); continue", "adapter", "double quotes"),
        ("print(json.dumps(reply, indent=1), flush=True); continue", "adapter", "pretty"),
        ("print('{\"id\": 4, \"value\": ' + '[' * 10**5)", "adapter", "not one JSON object"),
        ("while True: sys.stdout.write('x' * 2**20)", "adapter", "endless line"),
        ("while True: print('working')", "adapter", "stray output 'working'"),
        ("reply = {'id': reply['id'], 'error': 'no\\nway'}", "error", "no way"),
        ("reply.update(value=None, error=None, unsupported=True)", "unsupported", ""),
    ],
)
def test_a_mishap_is_named_and_costs_one_case(fault, status, cause):
    assert_only_the_fourth_failed(ask(words(fault))[0], status, cause)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("time.sleep(600)", "no reply within 0.6 s"),
        ("print(json.dumps(reply), end='', flush=True); time.sleep(600)", "newline"),
        ("while True: print('.', end='', flush=True); time.sleep(0.01)", "never ended"),
    ],
)
def test_a_hang_times_out(fault, cause):
    assert_only_the_fourth_failed(ask(words(fault), timeout=0.6)[0], "timeout", cause)


def test_replies_lost_in_a_buffer_do_not_shift_the_blame():
    source = """
import json, os, sys
while chunk := os.read(0, 2**16):
    for request in map(json.loads, chunk.splitlines()):
        x = request["args"].get("x")
        if x == 3:
            os._exit(7)
        print(json.dumps({"id": request["id"], "value": x}))
    sys.stdout.flush()
"""
    replies, _ = ask([sys.executable, "-I", "-c", source])
    assert_only_the_fourth_failed(replies, "crash", "status 7")


def test_a_crash_that_does_not_recur_still_fails(tmp_path):
    fault = f"if not os.path.exists({str(tmp_path / 'x')!r}): open({str(tmp_path / 'x')!r}, 'w')"
    assert_only_the_fourth_failed(ask(words(f"{fault}; sys.exit(1)"))[0], "crash", "second try")


@pytest.mark.parametrize(("is_deterministic", "status"), [(False, "timeout"), (True, "value")])
def test_a_lone_stall_is_forgiven_only_a_deterministic_program(tmp_path, is_deterministic, status):
    mark = repr(str(tmp_path / "x"))
    program = Program(words(f"if not os.path.exists({mark}): open({mark}, 'w'); time.sleep(600)"))
    program.is_deterministic = is_deterministic
    with program.open() as session:
        assert session.answer("normal.cdf", CASES, 1.0, 3)[3].status == status


@pytest.mark.parametrize(
    ("platform", "line"),
    [
        ("linux", """a=1 'A & B' 'x="y"' 'C:\\my dir\\' '[1,2]'"""),
        ("win32", '''a=1 "A & B" "x=""y""" "C:\\my dir\\\\" "[1,2]"'''),
    ],
)
def test_a_command_line_is_quoted_for_the_systems_shell(platform, line, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    assert command_line(["a=1", "A & B", 'x="y"', "C:\\my dir\\", "[1,2]"]) == line


def test_asking_stops_when_patience_runs_out():
    replies, _ = ask(words("sys.exit(1)"), [{"x": 1.0}] + [{"x": 3.0}] * 9, patience=2)
    assert [reply.status for reply in replies] == ["value", "crash", "crash"]


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        ("print('loading')", "'loading'"),
        ("print('loading', end='')", "'loading'"),
        ("print('got', line)", "stray output"),
        ("print(json.dumps({'level': 'info'}))", "stray output"),
        ("sys.stdout.flush(); os.write(1, b'\\xff\\x1b[2J\\n')", "\\x1b"),
        ("print(json.dumps(reply))", "twice"),
    ],
)
def test_output_that_costs_no_answer_is_noted(fault, note):
    replies, notes = ask(words(fault))
    assert [reply.value for reply in replies] == [0, 1, 2, 3, 4, 5]
    assert len(notes) == 1 and note in notes[0] and notes[0].isprintable()


def test_a_flood_on_standard_error_is_harmless():
    replies, notes = ask(words("sys.stderr.write('x' * 2**25)"))
    assert ([reply.value for reply in replies], notes) == ([0, 1, 2, 3, 4, 5], ())


def test_a_program_that_never_flushes_is_told_so_and_still_graded():
    replies, notes = ask(words("os._exit(5)", flush="False"))
    assert_only_the_fourth_failed(replies, "crash", "status 5")
    assert "flush" in notes[0]


def test_a_slow_start_is_neither_a_time_out_nor_a_missing_flush():
    replies, notes = ask(words(setup="time.sleep(1)"), timeout=0.9)
    assert ([reply.value for reply in replies], notes) == ([0, 1, 2, 3, 4, 5], ())


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-program-here"], "cannot start 'no-such-program-here'"),
        ("no-such-program-here --fast", "not found|recognize"),
        (words(setup="import missing_module"), "No module named"),
        (words(setup="time.sleep(600)"), "no reply within 1.5 s"),
        (" ", "empty"),
    ],
)
def test_a_program_that_cannot_start_says_why(command, cause):
    with pytest.raises(InvalidError, match=cause):
        Program(command, start_seconds=1.5).open()


def with_grandchildren(record, fault="time.sleep(600)"):
    """A program that starts one process in its own group and one outside it."""
    setup = f"""
sleeper = [sys.executable, "-I", "-S", "-c", "import time; time.sleep(600)"]
pids = [subprocess.Popen(sleeper, start_new_session=new).pid for new in (False, LEAVES)]
with open({str(record)!r}, "a") as record:
    print(os.getpid(), *pids, file=record)
"""
    return lambda leaves: words(fault, setup.replace("LEAVES", str(leaves)))


@pytest.mark.parametrize(
    ("fault", "leaves"), [("time.sleep(600)", True), ("pass", True), ("os._exit(1)", False)]
)
def test_no_descendant_is_left_behind(tmp_path, fault, leaves):
    record = tmp_path / "pids"
    replies, _ = ask(with_grandchildren(record, fault)(leaves), CASES[3:4], timeout=0.6)
    assert replies[0].status == {"t": "timeout", "p": "value", "o": "crash"}[fault[0]]
    assert_gone([int(pid) for pid in record.read_text().split()])


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_no_descendant_outlives_us(tmp_path, name):
    record = tmp_path / "pids"
    asked = tmp_path / "asked"
    fault = f"open({str(asked)!r}, 'w'); time.sleep(600)"
    source = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from bayesref.grading.adapters.program import Program
Program({with_grandchildren(record, fault)(False)!r}).open().answer("q", [{{"x": 3}}], 600, 1)
"""
    with subprocess.Popen([sys.executable, "-c", source], stderr=subprocess.DEVNULL) as grader:
        while not asked.exists() and grader.poll() is None:
            time.sleep(0.02)
        grader.send_signal(getattr(signal, name))
    assert_gone([int(pid) for pid in record.read_text().split()])
