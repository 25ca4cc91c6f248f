"""Self-contained HTML pages: no script, no request, and foreign text stays text.

A report's template extends `base.html` and fills the blocks `title`, `subtitle`, `style` and
`content`. Its context holds `verdict`, which the header shows.
"""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bayesref.files.atomic import replacing
from bayesref.text import printable_lines
from bayesref.version import __version__

if TYPE_CHECKING:
    import jinja2


def _inert(value: object) -> object:
    """Escape the control characters that autoescaping lets through. Markup is ours already."""
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return printable_lines(value)
    return value


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("bayesref.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _render(template: str, context: dict[str, object], *, whole_page: bool) -> str:
    found = _environment().get_template(template)
    return found.render(context, whole_page=whole_page, version=__version__)


def page(template: str, **context: object) -> str:
    """A whole document."""
    return _render(template, context, whole_page=True)


def fragment(template: str, **context: object) -> str:
    """The same report for a notebook's `_repr_html_`; its styles reach nothing outside it."""
    return _render(template, context, whole_page=False)


def save(path: Path, document: str) -> None:
    """Write a page, replacing any older one atomically."""
    with replacing(path) as stream:
        stream.write(document)
