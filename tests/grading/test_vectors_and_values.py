"""Vectors go out, and files of answers come in."""

import csv
import json
import math
import shutil
import subprocess
from pathlib import Path

import pytest

from bayesref import catalogue
from bayesref.cli import main
from bayesref.errors import InvalidError
from bayesref.grading.answers import read_answer
from bayesref.grading.implementation import Reply
from bayesref.grading.judging.arguments import canonical
from bayesref.grading.judging.case import Case
from bayesref.grading.run import grade_answered
from bayesref.grading.vectors.answer_files import read_values

CONSUMER = Path(__file__).parents[2] / "examples" / "vectors_consumer.mjs"
OF_EVERY_FORM = [
    *("gamma.cdf", "normal.eti", "beta.hdr", "binomial.hdr", "poisson.quantile", "logic.*"),
    *("hypotheses.posterior", "binomial_model.posterior", "truncated_normal.logpdf"),
    "tobit.beta_conditional",
]


def write(path, *patterns, cases=20):
    only = [word for pattern in patterns for word in ("--only", pattern)]
    assert main(["vectors", *only, "--cases", str(cases), "--output", str(path)]) == 0
    return path


def objects(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def grade(path):
    return grade_answered(read_values(path), config=False)


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    return objects(write(tmp_path_factory.mktemp("vectors") / "v.jsonl", *OF_EVERY_FORM))


def test_every_vector_fits_the_schema(vectors, capsys):
    jsonschema = pytest.importorskip("jsonschema")
    assert main(["vectors", "--schema"]) == 0
    validator = jsonschema.Draft202012Validator(json.loads(capsys.readouterr().out))
    validator.check_schema(validator.schema)
    for vector in vectors:
        validator.validate(vector)
    assert not validator.is_valid(vectors[0] | {"flags": ["unheard_of"]})
    assert len({vector["quantity"] for vector in vectors}) == 11


def test_the_range_is_exactly_what_check_accepts(vectors):
    scalar = [v for v in vectors if v["quantity"] in ("gamma.cdf", "truncated_normal.logpdf")]
    assert len(scalar) > 30
    for vector in scalar:
        quantity = catalogue.find(vector["quantity"])
        case = Case(quantity, canonical(quantity, vector["args"]))
        low, truth, high = (read_answer(vector[key]) for key in ("low", "truth", "high"))
        assert low <= truth <= high
        for end, outwards in ((low, -math.inf), (high, math.inf)):
            assert case.judge(Reply("value", end)).outcome == "pass"
            if math.isfinite(end):
                beyond = math.nextafter(math.nextafter(end, outwards), outwards)
                assert case.judge(Reply("value", beyond)).outcome == "fail"


def test_a_flag_marks_the_vectors_that_its_fault_fails(tmp_path):
    found = objects(write(tmp_path / "v.jsonl", "gamma.mean", cases=60))
    caught = [not v["low"] <= v["args"]["shape"] / v["args"]["scale"] <= v["high"] for v in found]
    assert caught == ["rate_for_scale" in vector["flags"] for vector in found]
    assert any(caught) and not all(caught)


def test_known_hard_cases_are_flagged(tmp_path):
    found = objects(write(tmp_path / "v.jsonl", "beta.quantile"))
    (hard,) = (v for v in found if v["args"] == {"a": 1000, "b": 9090, "q": 0.975})
    assert hard["truth"] == "0.10501284476401793712"
    assert "known_inverse_solver_lands_on_wrong_point" in hard["flags"]


def test_a_case_with_many_right_answers_gives_no_vector(tmp_path, capsys):
    flat = ["--only", "beta.hdr", "--fix", "a=1", "--fix", "b=1", "--fix", "mass=0.5"]
    (tmp_path / "v.jsonl").write_text("older")
    assert main(["vectors", *flat, "--output", str(tmp_path / "v.jsonl")]) == 3
    assert "no vector could be made" in capsys.readouterr().err
    assert (tmp_path / "v.jsonl").read_text() == "older"


def test_fixed_values_that_do_not_go_together_are_refused(capsys):
    fixed = ["--fix", "successes=9", "--fix", "trials=3"]
    assert main(["vectors", "--only", "binomial_model.posterior", *fixed]) == 2
    assert "more successes than trials" in capsys.readouterr().err


def test_filled_in_json_lines_are_graded(vectors, tmp_path):
    filled = [vector | {"value": vector["truth"]} for vector in vectors]
    path = tmp_path / "answers.txt"
    path.write_text("\n".join(map(json.dumps, filled)))
    report = grade(path)
    assert report.verdict == "pass"
    assert sum(quantity.cases for quantity in report.quantities.values()) == len(vectors)


def test_a_filled_in_table_is_graded(vectors, tmp_path):
    with write(tmp_path / "v.csv", *OF_EVERY_FORM).open(newline="") as stream:
        rows = [row | {"value": row["truth"]} for row in csv.DictReader(stream)]
    wrong = next(row for row in rows if row["quantity"] == "normal.eti")
    wrong["value"] = "[1, 2]"
    with (tmp_path / "answers.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    quantities = grade(tmp_path / "answers.csv").quantities.values()
    assert {q.name: q.failed for q in quantities if q.failed} == {"normal.eti": 1}
    assert sum(quantity.cases for quantity in quantities) == len(vectors)


def test_arguments_survive_fifteen_digits(vectors):
    numbers = [x for vector in vectors for x in vector["args"].values() if type(x) is float]
    assert all(float(f"{x:.15g}") in (x, 1) for x in numbers if x < 1e15)


@pytest.mark.skipif(shutil.which("node") is None, reason="node is not installed")
def test_the_example_consumer_needs_no_python(tmp_path):
    path = write(tmp_path / "v.jsonl", "normal.logpdf", "gamma.mean")
    broken = tmp_path / "broken.mjs"
    broken.write_text(CONSUMER.read_text().replace("shape * scale", "shape / scale"))
    right, wrong = (
        subprocess.run(["node", script, path], capture_output=True, text=True)
        for script in (CONSUMER, broken)
    )
    assert (right.returncode, wrong.returncode) == (0, 1)
    assert "rate_for_scale" in wrong.stdout


@pytest.mark.parametrize(
    "text",
    [
        "quantity,a,b,x,value\nbeta.cdf,2,3,0.5,0.6875\n",
        "\ufeffMy results\r\n\r\nQuantity;A;B;X;Value\r\nBeta.CDF;2;3;0,5;0,6875\r\n;;;;\r\n",
        '"","quantity","a","b","x","q","value"\n"1","beta.cdf",2,3,0.5,NA,6.875e-01\n',
        "quantity\ta\tb\tx\tnote\tvalue\nbeta.cdf\t2\t3\t1/2\tchecked\t0x1.6p-1\n",
        '\ufeff\r\n{"quantity": "beta.cdf", "args": {"a": 2, "b": 3, "x": "0.5"}, "value": 0.6875}',
    ],
)
def test_files_as_people_save_them(text, tmp_path):
    (tmp_path / "answers.dat").write_bytes(text.encode())
    report = grade(tmp_path / "answers.dat")
    assert (report.verdict, report.quantities["beta.cdf"].cases) == ("pass", 1)


def test_a_number_in_a_table_is_the_double(tmp_path):
    # One minus this decimal is 1e-13, and one minus its double differs in the fourth digit.
    x = 0.9999999999999
    (tmp_path / "a.csv").write_text(f"quantity,a,b,x,value\nbeta.sf,1,1,{x},{1 - x}\n")
    assert grade(tmp_path / "a.csv").quantities["beta.sf"].tiers["given"].worst_digits == 16


@pytest.mark.parametrize("cell", ["", "NA", "NaN", "oops"])
def test_a_missing_answer_fails(cell, tmp_path):
    rows = f"quantity,rate,value\npoisson.mean,2,2\npoisson.mean,3,{cell}\n"
    (tmp_path / "a.csv").write_text(rows)
    (failure,) = grade(tmp_path / "a.csv").quantities["poisson.mean"].failures
    assert "line 3" in failure.diagnosis


GOOD = '{"quantity": "poisson.mean", "args": {"rate": 2}, "value": 2}'


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", "\n", "holds no answers"),
        ("a.csv", "quantity,rate,value\n", "holds no answers|no rows"),
        ("a.jsonl", f"{GOOD}\n{GOOD[:-9]}", "line 2 is not a JSON object"),
        ("a.json", f"[{GOOD}]", "one object on each line"),
        ("a.jsonl", "[" * 10**5, "line 1 is not a JSON object"),
        ("a.jsonl", GOOD[:-1] + ', "value": 3}', "given twice"),
        ("a.jsonl", GOOD[:-1] + ', "format": 2}', "reads format 1"),
        ("a.jsonl", GOOD.replace("value", "truth"), 'has no "value"'),
        ("a.jsonl", GOOD.replace("args", "arguments"), '"args"'),
        ("a.csv", "quantity,rate,truth\npoisson.mean,2,2\n", "add one, with your answers"),
        ("a.csv", "format,quantity,rate,value\n2,poisson.mean,2,2\n", "reads format 1"),
        ("a.csv", "quantity,rate,value\npoisson.men,2,2\n", "line 2: .*did you mean poisson.mean"),
        ("a.csv", "quantity,shape,rate,value\npareto.mean,2,2,1\n", "scale, which is 1/rate"),
        ("a.csv", "quantity,a,b,value\nbeta.mean,2,,1\n", "line 2: beta.mean needs b"),
        *(
            ("a.csv", f'quantity,rate,value\npoisson.mean,8400,"{cell}"\n', "line 2: .*not a plain")
            for cell in ("8,400.0", "8 400.0", "8'400", "840000%")
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InvalidError, match=message):
        grade(tmp_path / name)
