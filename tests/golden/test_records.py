"""The committed golden files."""

import json
import tomllib

import jsonschema
import pandas as pd
import pytest

from bayesref import catalogue, golden
from bayesref.golden import store
from bayesref.golden.misprints import MISPRINTS
from bayesref.golden.naming import named, unrecorded
from bayesref.golden.recipes import RECIPES
from bayesref.numerics.nested import leaves

RECORDS = [name for name in golden.names() if not name.startswith(("laws/", "tobit/"))]
SHARES = 24


@pytest.mark.long
@pytest.mark.parametrize("share", range(SHARES))
def test_both_arithmetics_reproduce_every_record(share):
    """In shares, which workers can take side by side."""
    audit = golden.verify(only=RECORDS[share::SHARES])
    assert [finding for finding in audit.findings if finding.state != "pass"] == []
    assert audit.count("pass") == len(RECORDS[share::SHARES]) > 1500 / SHARES


def test_every_quantity_has_records(files):
    assert unrecorded(files) == [], "run bayesref golden --write"


def test_the_values_hold_every_kind_of_answer(files):
    values = [r.value for file, _, r in named(files) if file.startswith("values/")]
    assert {"inf", "-inf", "0", "1", "undefined", True, False} <= set(leaves(values))
    regions = [r.value for r in files["values/beta"] if r.quantity == "beta.hdr"]
    assert {len(region) for region in regions} == {1, 2}


def test_reported_inputs_keep_their_doubles_and_their_truths(files, pytestconfig):
    path = pytestconfig.rootpath.parent / "shared" / "cases" / "reported.json"
    assert all(record.truth is not None for record in files["reported"])
    if not path.exists():
        pytest.skip("the original list of reports is not beside the repository")
    kept = [(record.quantity, repr(record.args), str(record.truth)) for record in files["reported"]]
    for case in json.loads(path.read_text(encoding="utf-8")):
        assert (case["quantity"], repr(case["args"]), str(case["truth"])) in kept


def test_a_double_and_its_decimal_are_different_inputs(files):
    ties = [r for r in files["values/binomial"] if r.args.get("q") in (0.81, "0.81")]
    assert {type(r.args["q"]): r.value for r in ties} == {str: "0", float: "1"}


def test_the_headline_claims_keep_both_values(files):
    claims = {claim.id: claim for claim in files["claims"]}
    for name, printed, status, start in [
        ("gill-informed-posterior", "BE(32, 9)", "exact", "32"),
        ("whelan-median", "4.67", "rounded", "4.6709088827959837203126750580"),
        ("whelan-hdr", "1.52 to 8.34", "differs", "1.50866365438283119823572831439"),
        ("gill-predictive-value", "0.38", "differs", "0.392561983471074380165289256198"),
    ]:
        assert (claims[name].printed, claims[name].status) == (printed, status)
        assert leaves(claims[name].value)[0].startswith(start)


def test_no_recipe_or_misprint_lacks_a_record(files):
    assert {record.id for record in files["formulas"]} == set(MISPRINTS)
    checks = [check for claim in files["claims"] for check in claim.checks]
    used = {record.quantity for record in [*files["claims"], *files["formulas"], *checks]}
    assert used - {quantity.name for quantity in catalogue.quantities()} == set(RECIPES)


def test_every_line_satisfies_the_schema():
    text = (store.own_folder() / "schema.json").read_text(encoding="utf-8")
    assert json.loads(text) == json.loads(store.schema())
    validator = jsonschema.Draft202012Validator(json.loads(text))
    validator.check_schema(validator.schema)
    for path in store.own_folder().rglob("*.jsonl"):
        for line in path.read_text(encoding="utf-8").splitlines():
            validator.validate(json.loads(line))
    assert not validator.is_valid({"quantity": "beta.cdf", "args": {}, "value": 0.5})


def test_the_records_of_model_files_hold_the_examples(files, pytestconfig):
    assert len(files["values/model_file"]) == 14
    for record in files["values/model_file"]:
        path = pytestconfig.rootpath / record.note
        document = tomllib.loads(path.read_text(encoding="utf-8"))
        data = document["data"]
        data = pd.read_csv(path.parent / data) if isinstance(data, str) else data
        assert all(record.args[key] == document[key] for key in ("priors", "likelihood"))
        for name, column in record.args["data"].items():
            assert [*data[name]] in (column, [*map(float, pd.to_numeric(column, errors="coerce"))])
