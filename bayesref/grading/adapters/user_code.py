"""Importing what a user names as `module:name`, and describing the errors that it raises."""

import importlib
import sys
import traceback
from functools import reduce
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from bayesref.errors import InvalidError, quoted, suggestion


def _from_file(file: Path) -> ModuleType:
    """The file's module, even if its name has a dot or is that of another, as code.py's is."""
    if not file.is_file():
        raise InvalidError(f"there is no file {quoted(str(file))}")
    file = file.absolute()
    sys.path.insert(0, str(file.resolve().parent))
    name = file.stem
    taken = sys.modules.get(name)
    if taken and (own := getattr(taken, "__file__", None)) and file.samefile(own):
        return taken
    if taken or "." in name:
        name = f"_bayesref_target_{name.replace('.', '_')}"
    spec = spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def imported(spec: str) -> Any:
    """The object named by `module:name` or `file.py:name`."""
    location, _, attribute = spec.rpartition(":")
    if location.endswith(".py"):
        module, location = _from_file(Path(location)), Path(location).stem
    else:
        module = importlib.import_module(location)
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        hint = suggestion(attribute, dir(module))
        raise InvalidError(f"{location} has no attribute {quoted(attribute)}{hint}") from None


def described(error: BaseException) -> str:
    """Its type and message, and the last line of the user's code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        f
        for f in frames
        if not Path(f.filename).is_relative_to(Path(__file__).parent)
        and not f.filename.startswith("<")
    ]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}".removesuffix(": ") + place
