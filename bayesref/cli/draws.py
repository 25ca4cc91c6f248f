"""Grade a sampler's output against known distributions, or a model file's exact posterior.

A model that cannot be integrated is held to the identities that every posterior obeys.
It reads plain tables, Stan CSV, CODA (the index and the chains, in any order), ArviZ netCDF, and
NumPy's .npz and .npy.

examples:
  bayesref draws chain*.csv --expect "theta=beta(a=3, b=9)"
  bayesref draws CODA*.txt --model model.toml --map "sigma2=1/tau" --map "Intercept=b[1]"
  bayesref draws fit.nc --model model.toml --max-bias 0.1 --html report.html
  bayesref draws particles.csv --model model.toml --log-evidence=-5.21 --evidence-se 0.02

exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive
"""

import argparse
import json
from pathlib import Path

from bayesref.cli import status
from bayesref.errors import InvalidError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="the draws; a file is a chain or several",
    )
    add(
        "--expect",
        action="append",
        metavar="NAME=DISTRIBUTION",
        help="what a parameter should follow; repeatable",
    )
    add("--model", type=Path, metavar="MODEL.toml", help="a model whose posterior was sampled")
    add(
        "--map",
        action="append",
        metavar="NAME=EXPRESSION",
        help="compute a parameter from the file's columns; repeatable",
    )
    add("--warmup", type=int, default=0, metavar="N", help="drop the first N draws of each chain")
    add("--alpha", type=float, default=1e-3, help="the rate of false alarms (default: 1e-3)")
    add(
        "--max-bias",
        type=float,
        metavar="SDS",
        help="pass only if a larger bias is excluded, and fail only if one is shown",
    )
    add(
        "--weights",
        metavar="COLUMN",
        help="the column of importance weights, or none (default: .log_weight or log_weight)",
    )
    add("--log-weights", metavar="COLUMN", help="the same, for the logs of the weights")
    add(
        "--effective-size",
        type=float,
        metavar="N",
        help="how many independent draws these are worth at most, if their order hides it",
    )
    add(
        "--reference",
        choices=("posterior", "identities"),
        help="what a model's draws are held to (default: the posterior, if it can be integrated)",
    )
    add("--log-evidence", type=float, metavar="X", help="an estimate of the log evidence to grade")
    add("--evidence-se", type=float, metavar="SE", help="that estimate's standard error")
    add("--html", type=Path, metavar="FILE", help="also write a page with plots")


def run(options: argparse.Namespace) -> int:
    from bayesref.draws_api import check_draws
    from bayesref.reports.terminal import console

    inputs = [*options.files, *filter(None, [options.model])]
    if options.html and options.html.resolve() in map(Path.resolve, inputs):
        raise InvalidError(f"--html would replace the input {options.html}; name another file")
    report = check_draws(
        options.files,
        expect=options.expect,
        model=options.model,
        map=options.map,
        warmup=options.warmup,
        alpha=options.alpha,
        max_bias=options.max_bias,
        weights=options.weights,
        log_weights=options.log_weights,
        effective_size=options.effective_size,
        reference=options.reference,
        log_evidence=options.log_evidence,
        evidence_se=options.evidence_se,
    )
    if options.html:
        report.save_html(options.html)
    if options.json:
        print(json.dumps(report.to_dict(), indent=2))
    else:
        report.show(console())
    return status.OF_VERDICT[report.verdict]
