"""Model files, and posteriors by integration from prior × likelihood.

    model = load_model("model.toml")         # a [tobit] table gives a TobitModel
    model = Model({"p": "beta(a=1, b=1)"}, {"y": "binomial(n=10, p=p)"}, {"y": [3, 5]})
    posterior = model.posterior(digits=None)
    posterior.log_evidence, posterior.mean("p"), posterior.quantile("p", "0.025")
    posterior.mean_of("p / (1 - p)"), posterior.probability("p > 0.5"), posterior.hdr("0.9")

Answers are `Estimate`s; see `Posterior` for all of them. `FunctionModel` takes a Python function.

A model is *small* if it has at most three continuous scalars and only elementary expressions
(`written.Lines.is_small`). A small model becomes one exact formula; any other goes to `multilevel`.

| Step | Modules |
|---|---|
| Read the text | `model_file`, `written`, `distributions`, `categories` |
| Read the data exactly | `rows`, `rounding`, `limits` |
| Build the formula | `model`, `scope`, `densities`, `families`, `normalisers` |
| Take a Python function instead | `functions`, `black_box` |
| Integrate it | `small` and `methods`, which call `integration.certified` or `boxes` |
| Hand back results | `result`, `estimates`, `findings`, `summary`, `curves`, `progress` |

`line` stands apart: it integrates a function of one variable for the laws.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesref.posterior.estimates import Estimate
    from bayesref.posterior.functions import FunctionModel
    from bayesref.posterior.model import Model
    from bayesref.posterior.model_file import load_model
    from bayesref.posterior.result import Hdr, Posterior

__all__ = ["Estimate", "FunctionModel", "Hdr", "Model", "Posterior", "load_model"]

# Imported on first use, since the laws need none of them.
_HOMES = {
    "Estimate": "estimates",
    "FunctionModel": "functions",
    "Hdr": "result",
    "Model": "model",
    "Posterior": "result",
    "load_model": "model_file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
