"""A model's results do not depend on the format of its data, their units, or the order of the rows.

The studies are drawn as data are recorded: rounded, tied, censored, and far from zero.
"""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import numpy as np
from flint import arb, fmpq
from hypothesis import strategies as st

from bayesref.errors import InvalidError, UndecidedError, UndefinedError
from bayesref.laws.registry import Check, Given, Law, law
from bayesref.laws.trial import Broken, Trial
from bayesref.symbolic.algebra import Array

if TYPE_CHECKING:
    from bayesref.posterior import Model

_DIGITS: Final = 8
_ROUNDING: Final = {np.float64: 1e-6, np.float32: 1e-3}
"""How far storing the data as floats may move a figure, in posterior sds or in nats."""

# {u} is the unit, {limit} is a value that some rows have, and {centre} is near the data.
_MEAN: Final = "normal(mean={centre}, sd=20*{u})"
_STUDIES: Final = {
    "censored": ({"m": _MEAN}, "censored(normal(mean=m, sd={u}), lower={limit})"),
    "limit_column": ({"m": _MEAN}, "censored(student_t(df=4, loc=m, scale={u}), lower=floor)"),
    "truncated": ({"m": _MEAN}, "normal(mean=m, sd={u}, lower={limit})"),
    "unknown_limit": (
        {"m": "uniform(lower={limit}, upper={limit} + 50*{u})"},
        "uniform(lower={limit}, upper=m)",
    ),
    "unknown_spread": (
        {"m": _MEAN, "s": "gamma(shape=3, scale={u})"},
        "censored(normal(mean=m, sd=s), lower={limit})",
    ),
}

_INPUTS: Final = st.fixed_dictionaries(
    {
        "origin": st.sampled_from([0, 0, -7, 1990, 10**6]),
        "limit": st.integers(-99, 99).filter(lambda hundredths: hundredths % 25),
        "at_limit": st.integers(1, 3),
        "tenths": st.lists(st.integers(1, 25), min_size=2, max_size=5, unique=True),
        "ties": st.integers(0, 2),
        "exponent": st.sampled_from([-40, 40]) | st.integers(-40, 40).filter(bool),
        "seed": st.integers(0, 999),
    }
)


class _Study(NamedTuple):
    priors: dict[str, str]
    likelihood: dict[str, str]
    data: dict[str, list[Decimal]]

    def model(self, data: Any = None) -> "Model":
        from bayesref.posterior import Model

        return Model(self.priors, self.likelihood, self.data if data is None else data)

    def saved(self, folder: Path, data: str) -> "Model":
        """From a model file, in which `data` is the TOML that gives the data."""
        from bayesref.posterior import Model, load_model

        lines = [data]
        for title, table in (("priors", self.priors), ("likelihood", self.likelihood)):
            lines += [f"[{title}]", *(f"{key} = {json.dumps(text)}" for key, text in table.items())]
        (folder / "model.toml").write_text("\n".join(lines), encoding="utf-8")
        model = load_model(folder / "model.toml")
        assert isinstance(model, Model)
        return model


def _study(subject: str, given: Given, exponent: int = 0) -> _Study:
    limit = given["origin"] + Decimal(given["limit"]) / 100
    above = [limit + Decimal(k) / 10 for k in given["tenths"] + given["tenths"][: given["ties"]]]
    y = [value.scaleb(exponent) for value in [limit] * given["at_limit"] + above]
    numbers = {"u": f"1e{exponent}", "limit": y[0], "centre": y[-1]}
    priors, line = _STUDIES[subject]
    return _Study(
        {name: text.format(**numbers) for name, text in priors.items()},
        {"y": line.format(**numbers)},
        {"y": y, "floor": [y[0]] * len(y)},
    )


def _figures(model: "Model", exponent: int = 0) -> dict[str, tuple[arb, arb]]:
    """Each figure in units of 10^exponent, with the size against which a change in it counts."""
    from bayesref.posterior.criticism.lines import lines_of

    posterior, unit = model.posterior(_DIGITS), fmpq(10) ** exponent
    densities = sum(int((~line.is_mass).sum()) for line in lines_of(model))
    found = {
        "the log evidence": (posterior.log_evidence.ball + densities * arb(unit).log(), arb(1))
    }
    for name in model.names:
        sd = posterior.sd(name).ball / unit
        found[f"the mean of {name}"] = posterior.mean(name).ball / unit, sd
        found[f"the sd of {name}"] = sd, sd
    for what, (value, size) in found.items():
        if not value.rad() < size * 1e-4 + abs(value) * 10.0**-_DIGITS:
            raise UndecidedError(f"{what} has too few digits")
    return found


def _require_same(
    trial: Trial,
    expected: Mapping[str, tuple[arb, arb]],
    found: Mapping[str, tuple[arb, arb]],
    how: str,
    slack: float = 0,
) -> None:
    for what, (value, size) in expected.items():
        other = found[what][0]
        trial.require(
            not abs(value - other) > size * slack,
            f"{what} is {float(value):.12g}, but {how} it is {float(other):.12g}",
        )


def _formats(study: _Study, folder: Path, float_type: type) -> Iterator[tuple[str, "Model"]]:
    import pandas as pd

    arrays: dict[str, Array] = {
        name: np.array(values, dtype=float_type) for name, values in study.data.items()
    }
    yield "from arrays", study.model(arrays)
    yield "from lists", study.model({name: list(values) for name, values in arrays.items()})
    table = np.column_stack(list(arrays.values()))
    # NumPy's default, and R's.
    for form in ("%.18e", "%.15g"):
        np.savetxt(folder / "y.csv", table, form, ",", header=",".join(arrays), comments="")
        yield f"from a file in {form}", study.saved(folder, 'data = "y.csv"')
    yield "from a data frame", study.model(pd.DataFrame(arrays))
    pd.DataFrame(arrays).to_csv(folder / "y.csv", index=False)
    yield "from a data frame's file", study.saved(folder, 'data = "y.csv"')


def _law(name: str, examples: int, *, most_parameters: int = 1) -> Callable[[Check], Law]:
    subjects = [key for key, (priors, _) in _STUDIES.items() if len(priors) <= most_parameters]
    return law(name, subjects=subjects, needs=[], inputs=lambda *_: _INPUTS, examples=examples)


@_law("model_files.formats", examples=1)
def any_format(trial: Trial, given: Given) -> None:
    """Text, floats, a data frame and a saved file give one posterior, to the floats' rounding."""
    study = _study(trial.subject, given)
    float_type = np.float32 if not given["origin"] and given["seed"] % 2 else np.float64
    lists = (f"{name} = [{', '.join(map(str, values))}]" for name, values in study.data.items())
    with tempfile.TemporaryDirectory() as folder:
        from_text = study.saved(Path(folder), "\n".join(["[data]", *lists]))
        try:
            models = dict(_formats(study, Path(folder), float_type))
        except InvalidError as error:
            raise Broken(f"data that are sound as text are refused as floats: {error}") from None
    expected, slack = _figures(from_text), _ROUNDING[float_type]
    # Every format gives its likelihood, and one is drawn to be integrated, which takes far longer.
    drawn = list(models)[given["seed"] // 2 % len(models)]
    _require_same(trial, expected, _figures(models[drawn]), drawn, slack)
    point = {name: expected[f"the mean of {name}"][0].mid() for name in study.priors}
    heights = {
        how: {"the log likelihood": (model.log_likelihood(point).ball, arb(1))}
        for how, model in {"from text": from_text, **models}.items()
    }
    for how in models:
        _require_same(trial, heights["from text"], heights[how], how, slack)


@_law("model_files.units", examples=1, most_parameters=2)
def any_units(trial: Trial, given: Given) -> None:
    """New units scale each mean and sd, and the evidence by the Jacobian (Whelan §2.2.1)."""
    exponent = given["exponent"]
    expected = _figures(_study(trial.subject, given).model())
    try:
        found = _figures(_study(trial.subject, given, exponent).model(), exponent)
    except (InvalidError, UndefinedError) as error:
        raise Broken(f"in units of 1e{exponent} the model is refused: {error}") from None
    _require_same(trial, expected, found, f"in units of 1e{exponent}")


@_law("model_files.row_order", examples=1)
def any_order(trial: Trial, given: Given) -> None:
    """The order of the rows changes no figure, and the reordered rows count as the same data."""
    from bayesref.posterior.criticism.same_data import require_same_data

    study = _study(trial.subject, given)
    order = np.random.default_rng(given["seed"]).permutation(len(study.data["y"]))
    shuffled = {name: [values[row] for row in order] for name, values in study.data.items()}
    models = {"the rows": study.model(), "the reordered rows": study.model(shuffled)}
    expected, found = map(_figures, models.values())
    _require_same(trial, expected, found, "in another order")
    try:
        require_same_data(models)
    except InvalidError as error:
        raise Broken(str(error)) from None
