"""Install bayesref for testing, with the lowest version of each dependency that it allows."""

import subprocess
import sys
import tomllib
from pathlib import Path

root = Path(__file__).parents[1]
project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
# The libraries that are only graded have their own environment, or are too large.
extras = [project["optional-dependencies"][name] for name in ("dask", "netcdf", "plot", "test")]
declared = [need for needs in (project["dependencies"], *extras) for need in needs]
pins = [need.replace(">=", "==") for need in declared if not need.startswith("bayesref")]
install = [sys.executable, "-m", "pip", "install", "-q", "--no-compile"]
subprocess.run([*install, "-e", root, *pins], check=True)
