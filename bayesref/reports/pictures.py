"""Making and saving Matplotlib figures. Matplotlib is an extra, and no window is ever opened."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Final

from bayesref.errors import InvalidError, quoted
from bayesref.files.atomic import replacing
from bayesref.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS: Final = ("png", "svg", "pdf")


def _require_matplotlib() -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise InvalidError("plots need Matplotlib: pip install matplotlib")


def blank_figure(width: float, height: float) -> "Figure":
    _require_matplotlib()
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def plain(text: str) -> str:
    """A user's text, which Matplotlib would read as mathematics between dollar signs."""
    return printable(text).replace("$", r"\$")


def check_can_save(path: Path) -> None:
    """Call it before the long computation."""
    _require_matplotlib()
    if path.suffix[1:].lower() not in _FORMATS:
        raise InvalidError(f"a plot's name must end in .png, .svg or .pdf, not {quoted(path.name)}")


def save(figure: "Figure", path: Path) -> None:
    with replacing(path) as stream:
        figure.savefig(stream.buffer, format=path.suffix[1:].lower(), dpi=150)
