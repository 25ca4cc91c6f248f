"""The command line: one module per command, each with `configure(parser)` and `run(options)`.

A command's module docstring is its help text. Only the module asked for is imported, which keeps
`eval` quick to start.
"""

import argparse
import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from bayesref.cli import status
from bayesref.errors import BayesrefError, InvalidError, UndecidedError, quoted, suggestion
from bayesref.text import printable
from bayesref.version import __version__

_SECTIONS = {
    "test your code": {
        "check": "grade a library's functions, or the code of a model",
        "draws": "grade a sampler's output against a model or a distribution",
        "testbed": "run a sampler on posteriors whose answers are known exactly",
        "adapter": "print a starting point for grading code in another language",
        "vectors": "write test cases that your own tests can read without Python",
    },
    "analyse a model file": {
        "posterior": "compute the posterior of every parameter, and the evidence",
        "compare": "compare models by Bayes factors, BIC and DIC",
        "sensitivity": "show how the results depend on the prior",
        "predictive": "check the model's predictions against its data",
        "estimate": "find the Bayes estimate under a loss",
        "groups": "estimate each group's own parameter in a hierarchical model",
    },
    "look up a value": {
        "list": "name the quantities, with their arguments and definitions",
        "eval": "compute one quantity, with every digit proved",
        "serve": "answer JSON requests for values on standard input",
    },
    "audit bayesref itself": {
        "verify": "check its values by a second route, and its laws",
        "golden": "regenerate the files of known values",
    },
}
COMMANDS = [name for section in _SECTIONS.values() for name in section]

_EXAMPLES = """examples:
  bayesref check mymodel:log_density --model model.toml
  bayesref draws chain*.csv --model model.toml
  bayesref check scipy --only 'beta.*'
  bayesref eval gamma.hdr shape=5 scale=1 mass=0.9

bayesref COMMAND --help describes a command.
exit status: 0 pass, 1 fault found, 2 bad input, 3 inconclusive"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidError(f"{message} (see {self.prog} --help)")


def _overview() -> _Parser:
    sections = [
        "\n".join([f"{title}:", *(f"  {name:<13}{job}" for name, job in jobs.items())])
        for title, jobs in _SECTIONS.items()
    ]
    parser = _Parser(
        prog="bayesref",
        usage="bayesref COMMAND [options]",
        description="\n\n".join(["Is my Bayesian code right?", *sections]),
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"bayesref {__version__}")
    return parser


def _dispatch(words: Sequence[str]) -> int:
    if not words or words[0].startswith("-"):
        _overview().parse_args(words)
        _overview().print_help(sys.stderr)
        return status.BAD_INPUT
    name = words[0]
    if name not in COMMANDS:
        raise InvalidError(f"there is no command {quoted(name)}{suggestion(name, COMMANDS)}")
    command = importlib.import_module(f"bayesref.cli.{name}")
    parser = _Parser(
        prog=f"bayesref {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.configure(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    exit_status: int = command.run(parser.parse_intermixed_args(words[1:]))
    sys.stdout.flush()
    return exit_status


def _refuse(kind: str, message: str, words: Sequence[str]) -> int:
    print(f"bayesref: {kind}: {printable(message)}", file=sys.stderr)
    if "--json" in words:
        import json

        print(json.dumps({"error": message, "kind": kind}))
    return status.INCONCLUSIVE if kind == UndecidedError.kind else status.BAD_INPUT


def _is_closed_pipe(error: OSError) -> bool:
    as_on_windows = os.name == "nt" and error.errno == errno.EINVAL and not error.filename
    return as_on_windows or isinstance(error, BrokenPipeError)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. No failure ends in a traceback."""
    words = sys.argv[1:] if arguments is None else arguments
    # A closed stream is None, and print would send what was meant for it to standard output.
    sys.stdout, sys.stderr = (s or io.TextIOWrapper(io.BytesIO()) for s in (sys.stdout, sys.stderr))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(words)
    except BayesrefError as error:
        return _refuse(error.kind, str(error), words)
    except OSError as error:
        if _is_closed_pipe(error):
            # Python flushes standard output once more at exit; give it somewhere to go.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return status.CLOSED_PIPE
        place = f"{error.filename}: " if error.filename else ""
        return _refuse(InvalidError.kind, f"{place}{error.strerror or error}", words)
    except KeyboardInterrupt:
        return status.INTERRUPTED
    except Exception as error:
        if os.environ.get("BAYESREF_DEBUG"):
            raise
        fault = f"{type(error).__name__}: {error}"
        advice = "this is a bug in bayesref; set BAYESREF_DEBUG=1 to see where"
        return _refuse(UndecidedError.kind, f"{fault} ({advice})", words)
