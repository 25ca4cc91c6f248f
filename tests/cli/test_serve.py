import io
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesref import server

GOOD = b'{"id": 7, "quantity": "beta.cdf", "args": {"a": 2.0, "b": 3, "x": "0.5"}}'
ANSWER = {"id": 7, "value": "0.68750", "certified": True}


def replies(*lines, end=b"\n"):
    sink = io.BytesIO()
    server.serve(io.BufferedReader(io.BytesIO(b"\n".join(lines) + end)), sink, 5, "arb")
    return [json.loads(line) for line in sink.getvalue().splitlines()]


def request(quantity, **arguments):
    return json.dumps({"id": 1, "quantity": quantity, "args": arguments}).encode()


def test_a_json_number_is_a_double_and_a_string_is_exact():
    asked = [request("binomial.quantile", n=1, p="0.9", q=q) for q in ("0.1", 0.1)]
    assert [reply["value"] for reply in replies(*asked)] == ["0", "1"]


def test_describe_samplers_infinities_and_large_integers():
    names, sample, infinite, large = replies(
        request("describe"),
        request("beta.sample", a=1, b=1, size=1, seed=1),
        request("normal.cdf", mean=0, sd=1, x="-Infinity"),
        request("binomial.quantile", n=10**30 + 1, p=0.5, q=1),
    )
    assert "beta.cdf" in names["value"]
    assert "beta.sample" not in names["value"]
    assert sample == {"id": 1, "unsupported": True}
    assert (infinite["value"], large["value"]) == ("0", str(10**30 + 1))


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (b"{", "invalid"),
        (b"[1]", "invalid"),
        (b"\xff\xfe", "invalid"),
        (b"[" * 100_000, "invalid"),
        (b'{"id": 1, "quantity": ["beta.cdf"]}', "invalid"),
        (b'{"id": 1, "quantity": "beta.cdf", "args": []}', "invalid"),
        (b'{"id": "\\ud800", "quantity": "\\ud800"}', "invalid"),
        (request("beta.mean", a=float("nan"), b=1), "invalid"),
        (request("beta.mean", a=None, b={}), "invalid"),
        (request("beta.mode", a=1, b=1), "undefined"),
        (request("gamma_log.cdf", shape=1, scale=1, x=1e7), "undecided"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_it_outlives_a_bad_line(line, kind):
    refusal, answer = replies(line, GOOD)
    assert (refusal["kind"], answer) == (kind, ANSWER)
    assert "value" not in refusal


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.integers(0, len(GOOD)), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_line_never_meets_a_fault_of_ours(place, lost, inserted):
    line = GOOD[:place] + inserted.replace(b"\n", b"") + GOOD[place + lost :]
    first, second = replies(line, GOOD)
    assert "value" in first or first["kind"] == "invalid"
    assert second == ANSWER


def test_line_endings_blank_lines_and_a_byte_order_mark():
    assert replies(b"\xef\xbb\xbf" + GOOD + b"\r", b"", b" ", GOOD, end=b"") == [ANSWER] * 2


def test_an_endless_line_is_refused_without_being_kept(monkeypatch):
    monkeypatch.setattr(server, "MAX_LINE_BYTES", 100_000)
    refusal, answer, last = replies(b"x" * 10**6, GOOD, b"y" * 10**6, end=b"")
    assert "at most" in refusal["error"]
    assert (answer, last) == (ANSWER, refusal)


def test_each_reply_is_flushed_before_the_next_request():
    command = [sys.executable, "-m", "bayesref", "serve", "--digits", "5"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for _ in range(2):
            process.stdin.write(GOOD + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline()) == ANSWER
    assert process.returncode == 0


def test_a_json_integer_may_be_as_long_as_any_number():
    def line(digits):
        return b'{"quantity": "poisson.mode", "args": {"rate": 1%s}}\n' % (b"0" * (digits - 1))

    command = [sys.executable, "-m", "bayesref", "serve"]
    done = subprocess.run(command, input=line(10_000) + line(10_001), capture_output=True)
    within, past = map(json.loads, done.stdout.splitlines())
    assert (within["value"], past["kind"]) == ("9" * 9_999, "invalid")
