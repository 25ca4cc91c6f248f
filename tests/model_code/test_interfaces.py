"""Each way in: the command with a function or a program, Python, pytest, and the report files."""

import json
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from bayesref import InvalidError, Model, check
from bayesref.cli import main
from bayesref.grading.adapters.models.loading import load_code
from tests.model_code.support import EXAMPLES, centred, graded, normal, schools

LINE = "[priors] theta[school]"
PROGRAM = """
import json, math, sys

EFFECT, ERROR = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
JACOBIAN = int(sys.argv[1])


def at(mu, tau, theta):
    z = [(x - mu) / tau for x in theta]
    pulls = [(y - x) / s**2 for y, x, s in zip(EFFECT, theta, ERROR)]
    squares = sum(x * x for x in z)
    value = -mu * mu / 50 - math.log1p(tau * tau / 25) - squares / 2 - 8 * math.log(tau)
    return value - sum((p * s) ** 2 for p, s in zip(pulls, ERROR)) / 2, {
        "mu": sum(z) / tau - mu / 25,
        "tau": (squares - 8) / tau - 2 * tau / (25 + tau * tau),
        "theta": [p - x / tau for p, x in zip(pulls, z)],
    }


def unconstrained(mu, tau, theta):
    value, slopes = at(mu, math.exp(tau), theta)
    return value + JACOBIAN * tau, slopes | {"tau": slopes["tau"] * math.exp(tau) + JACOBIAN}


NAMES = [f"model.log_density{a}{b}" for b in ("", "@unconstrained") for a in ("", "_grad")]
for line in sys.stdin:
    request = json.loads(line)
    name, value = request["quantity"], NAMES
    if name != "describe":
        value = (unconstrained if "@" in name else at)(**request["args"])["grad" in name]
    print(json.dumps({"id": request["id"], "value": value}), flush=True)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES / "schools.py", tmp_path)
    shutil.copy(EXAMPLES / "multilevel/eight_schools.toml", tmp_path / "schools.toml")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def command(*words):
    return main(["check", *words, "--model", "schools.toml", "--cases", "40"])


def test_the_example_and_its_report_files(folder, capsys):
    assert command("schools.py:log_density", "--junit", "out.xml", "--html", "out.html") == 1
    first, second, *_ = capsys.readouterr().out.splitlines()
    assert first.startswith(f"{LINE}: a normalising term that holds tau is dropped")
    assert second == '  schools.toml:12: "theta[school]" = "normal(mean=mu, sd=tau)"'
    failure = ElementTree.parse("out.xml").find(".//failure")
    assert failure.get("type") == "dropped_normaliser"
    assert failure.get("message").startswith(LINE)
    assert "a normalising term that holds tau" in (folder / "out.html").read_text("utf-8")


def test_a_program_through_the_protocol(folder, capsys):
    (folder / "program.py").write_text(PROGRAM)
    program = f"{shlex.quote(sys.executable)} -S program.py"
    assert command("--command", f"{program} 1", "--json") == 0
    assert len(json.loads(capsys.readouterr().out)["quantities"]) == 4
    assert command("--command", f"{program} 0", "--json") == 1
    report = json.loads(capsys.readouterr().out)
    (fault,) = report["faults"]
    assert fault["cause"] == "missing_jacobian"
    assert sorted(fault["quantities"]) == [
        "model.log_density@unconstrained",
        "model.log_density_grad@unconstrained",
    ]
    name = fault["quantities"][0]
    assert report["quantities"][name]["failures"][0]["lines"] == ["[priors] tau"]
    assert main(shlex.split(fault["replay"])[1:]) == 1
    assert "the Jacobian of its unconstraining transform is missing" in capsys.readouterr().out


def test_a_function_with_its_data_from_python():
    def density(mu, tau, theta, shift, unused=None):
        return centred(mu + shift, tau, theta)

    assert check(density, model=schools(), data={"shift": 0}, cases=20).verdict == "pass"


def test_pytest_with_a_baseline(folder):
    (folder / "sound.py").write_text(
        (folder / "schools.py").read_text().replace("** 2)\n", "** 2 + 2 * np.log(sd))\n", 1)
    )
    (folder / "test_schools.py").write_text(
        "import bayesref\n"
        "options = {'model': 'schools.toml', 'cases': 20}\n"
        "test_sound = bayesref.suite('sound.py:log_density', **options)\n"
        "test_faulty = bayesref.suite('schools.py:log_density', **options)\n"
        "test_known = bayesref.suite('schools.py:log_density', baseline='known.json', **options)\n"
    )
    assert command("schools.py:log_density", "--baseline", "known.json", "--update-baseline") == 0
    words = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", str(folder)]
    done = subprocess.run(words, cwd=folder.parent, capture_output=True, text=True)
    assert "1 failed, 1 passed, 1 xfailed" in done.stdout, done.stdout
    assert f"{LINE}: a normalising term" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["scipy"], "the target is module:attribute"),
        (["absent.stan"], "there is no file"),
        (["schools.py:log_density", "--data", "schools.toml"], "must be one JSON object"),
        (["schools.py:log_density", "--tier", "extreme"], "does not apply to a model"),
        (["schools.py:normal"], "the code has no mu, tau, theta, and has x, mean, sd"),
    ],
)
def test_bad_input_is_refused(folder, capsys, words, message):
    assert command(*words) == 2
    assert message in " ".join(capsys.readouterr().err.split())


def test_what_is_no_models_code():
    for target, data, message in [
        (3, None, "a model's code is a function"),
        ({"model.logdensity": centred}, None, "did you mean"),
        (centred, {"y": 1}, "does not take 'y'"),
    ]:
        with pytest.raises(InvalidError, match=message):
            load_code(target, ["mu", "tau", "theta"], [], data, None)


def test_a_line_is_quoted_in_its_own_script():
    data = {"y": [1.0, 2.5], "città": ["東京", "Zürich"]}
    priors = {"u[città]": "normal(mean=0, sd=1)"}
    model = Model(priors, {"y": "normal(mean=u[città], sd=1)"}, data)
    (fault,) = graded(lambda u: normal(u, 0, 2) + normal(u[::-1], data["y"], 1), model).faults
    assert fault.failure.written == ('"u[città]" = "normal(mean=0, sd=1)"',)
