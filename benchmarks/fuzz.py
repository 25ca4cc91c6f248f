"""Damage valid input to each parser, under a cap on memory and time. Needs a Unix.

    python benchmarks/fuzz.py [--seconds N] [--seed N] [--only NAME ...]

A parser may accept the damaged input or refuse it with one of our errors. Anything else is
printed: another exception, a hang, or a number in the result that is nowhere in the input.
"""

import argparse
import contextlib
import io
import json
import multiprocessing
import os
import random
import re
import resource
import signal
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import xarray

from bayesref import BayesrefError, evaluate, server
from bayesref.draws.sources import as_chains
from bayesref.files.draws import read_draws
from bayesref.grading.answers import read_answer
from bayesref.grading.vectors.answer_files import read_values
from bayesref.numerics.exact import exact
from bayesref.posterior import load_model
from bayesref.symbolic import expressions

MOST_BYTES = 2 * 2**30
MOST_SECONDS = 10
REFUSED = 2
PIECES = [*"\n\r\t ,;.#\"'=-+*/()[]{}e0\\\0é", "**", "NA", "inf", "1e999", "9" * 30, "(" * 300]

ROWS = "".join(f"-{k}.25,0.{k}1,{k}.5\n" for k in range(1, 7))
STAN = (
    "# model = coin\n# method = sample (Default)\n#     num_samples = 6\n#     num_warmup = 6\n"
    "#     save_warmup = 0 (Default)\n#     thin = 1 (Default)\nlp__,accept_stat__,theta\n"
    f"# Adaptation terminated\n# Step size = 0.9\n{ROWS}# \n#  Elapsed Time: 0.01 seconds\n"
)
CODA_INDEX = "mu 1 4\nb[1] 5 8\n"
CODA_CHAIN = "".join(f"{101 + k % 4}  {k}.75\n" for k in range(8))
MODEL = (
    '[data]\ny = [1, 3]\n[priors]\nr = "gamma(shape=2, scale=1)"\n'
    '[likelihood]\ny = "poisson(rate=2*r)"\n'
)
MULTILEVEL = """\
data = "groups.csv"
ordered = [["c1", "c2"]]
[columns]
X = "x*"
[priors]
c1 = "normal(mean=0, sd=2)"
c2 = "normal(mean=1, sd=2)"
tau = "half_cauchy(scale=2.5)"
w = "dirichlet(alpha=[1, 2])"
"b[X]" = "normal(mean=0, sd=1)"
"a[site]" = "normal(mean=c1, sd=tau)"
[derived]
share = "tau**2 / (1 + tau**2)"
[likelihood]
"log(y)" = "normal(mean=a[site] + dot(X, b) + c2*lag(x1, 1), sd=1 + share)"
"""
GROUPS = "site,x1,x2,y\n" + "".join(f"{'ABC'[k % 3]},{k % 2},0.{k}5,{k}.5\n" for k in range(1, 7))
ARRAYS = {"mu": np.arange(12.0).reshape(2, 6), "b": np.arange(24.0).reshape(2, 6, 2) / 4}
REQUEST = '{"id": 1, "quantity": "beta.cdf", "args": {"a": 2.0, "b": 3, "x": "1/3"}}'


def damaged(text, generator):
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(text) + 1)
        end = start + generator.choice([0, 0, 1, 1, 3, 20])
        patch = generator.choice(["", generator.choice(PIECES), text[start:end] * 2])
        text = text[:start] + patch + (text[end:] if generator.random() < 0.95 else "")
    return text


def damaged_bytes(contents, generator):
    """Most changes keep the length, since a binary format's offsets would all break."""
    contents = bytearray(contents)
    for _ in range(generator.randint(1, 3)):
        patch = generator.choice([generator.randbytes(1), b"\0" * 4, b"\xff" * 4, b"9", b"9" * 12])
        start = generator.randrange(len(contents) + 1)
        end = generator.choices([start + len(patch), start, len(contents)], [18, 1, 1])[0]
        contents[start:end] = patch
    return bytes(contents)


def saved(folder, name, contents):
    (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder / name


def written_by(write, path):
    write(path)
    return path.read_bytes()


def binary_draws(folder, contents, has_checksums=False):
    path = saved(folder, "draws", contents)
    chains = as_chains(path, ["mu"])
    columns = {name: chains.read(name) for name in chains.names}
    assert all(len(column) == sum(chains.lengths) for column in columns.values()), "misread"
    if has_checksums and "mu" in columns:
        assert np.array_equal(columns["mu"], ARRAYS["mu"].ravel()), "misread"


def in_a_child(parse, contents):
    """HDF5 can loop for ever in C on a damaged file, where no Python handler can stop it."""

    def child():
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        try:
            parse(contents)
        except BayesrefError:
            os._exit(REFUSED)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    if process.exitcode == REFUSED:
        raise BayesrefError
    hang = process.exitcode == -signal.SIGPROF
    assert not process.exitcode, "hang" if hang else f"exit status {process.exitcode}"


def cpu_seconds():
    return sum(os.times()[:4])


def multilevel_density(folder, model=MULTILEVEL, table=GROUPS):
    saved(folder, "groups.csv", table)
    joint = load_model(saved(folder, "multilevel.toml", model)).joint
    with np.errstate(all="ignore"):
        joint.log_density(np.zeros((1, joint.size)))


def draws_are_in_the_text(folder, **files):
    chains = read_draws([saved(folder, f"{name}.txt", text) for name, text in files.items()])
    text = " ".join(files.values())
    # A table may hold fractions, hexadecimal floats and decimal commas.
    words = re.split(r"[\s,;|\"]+", text) + re.split(r"[\s;|\"]+", text.replace(",", "."))
    written = set()
    for word in words:
        with contextlib.suppress(BayesrefError, OverflowError):
            written.add(float(exact(word)))
    for name in chains.names:
        column = chains.read(name)
        assert set(column[np.isfinite(column)].tolist()) <= written, "misread"


def served(text):
    sink = io.BytesIO()
    server.serve(io.BufferedReader(io.BytesIO(text.encode())), sink, 10, "arb")
    for reply in map(json.loads, sink.getvalue().splitlines()):
        assert not re.match(r"\w+Error: ", reply.get("error", "")), reply


def parsers(folder):
    axes = {"mu": ("chain", "draw"), "b": ("chain", "draw", "school")}
    dataset = xarray.Dataset({n: (axes[n], x) for n, x in ARRAYS.items()}, {"school": ["A", "B"]})
    netcdf = partial(dataset.to_netcdf, engine="h5netcdf", group="posterior")
    classic = partial(dataset.to_netcdf, engine="scipy")
    npz = partial(np.savez_compressed, **ARRAYS)
    npy = partial(np.save, arr=ARRAYS["mu"])
    binary = partial(binary_draws, folder)
    return {
        "number": ("-12.5e-3/0x1.8p1", exact),
        "answer": ("-1.25e-3", read_answer),
        "proposition": (
            "not (A and B) => C",
            lambda t: evaluate("logic.truth_table", proposition=t),
        ),
        "expression": ("0.5 * normal(mean=-b[1], sd=sqrt(v ** 2)) + 1e-3", expressions.parse),
        "model file": (MODEL, lambda t: load_model(saved(folder, "model.toml", t))),
        "multilevel model": (MULTILEVEL, lambda t: multilevel_density(folder, model=t)),
        "data with labels": (GROUPS, lambda t: multilevel_density(folder, table=t)),
        "request": (REQUEST, served),
        "values": (
            "quantity,a,b,value\nbeta.mean,1,3,0.25\nbeta.sd,1,1,0.2887\n",
            lambda t: list(read_values(saved(folder, "values.csv", t))),
        ),
        "Stan": (STAN, lambda t: draws_are_in_the_text(folder, stan=t)),
        "CODA index": (
            CODA_INDEX,
            lambda t: draws_are_in_the_text(folder, index=t, chain=CODA_CHAIN),
        ),
        "CODA chain": (
            CODA_CHAIN,
            lambda t: draws_are_in_the_text(folder, index=CODA_INDEX, chain=t),
        ),
        "netCDF": (written_by(netcdf, folder / "hdf5.nc"), partial(in_a_child, binary)),
        "classic netCDF": (written_by(classic, folder / "classic.nc"), binary),
        "npz": (written_by(npz, folder / "valid.npz"), partial(binary, has_checksums=True)),
        "npy": (written_by(npy, folder / "valid.npy"), binary),
    }


def hung(*_):
    raise KeyboardInterrupt("hang")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="of CPU for each parser")
    parser.add_argument("--seed", type=int, default=random.randrange(2**31))
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the parsers to try")
    options = parser.parse_args()
    print(f"seed {options.seed}")
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, hung)
    generator, faults = random.Random(options.seed), 0
    with tempfile.TemporaryDirectory() as folder:
        for name, (valid, parse) in parsers(Path(folder)).items():
            if options.only and name not in options.only:
                continue
            parse(valid)
            damage = damaged if isinstance(valid, str) else damaged_bytes
            counts, end = Counter(), cpu_seconds() + options.seconds
            while cpu_seconds() < end:
                text = damage(valid, generator)
                signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
                try:
                    parse(text)
                    counts["read"] += 1
                except BayesrefError:
                    counts["refused"] += 1
                except (Exception, KeyboardInterrupt) as error:
                    counts["FAULT"] += 1
                    if counts["FAULT"] <= 3:
                        print(f"  {error!r:.150} on {text!r:.400}")
            print(name, dict(counts), flush=True)
            faults += counts["FAULT"]
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
