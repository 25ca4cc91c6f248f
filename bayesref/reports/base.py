"""What the reports of draws, calibration and the testbed share: printing, and showing as a page."""

import io
from abc import ABC, abstractmethod
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from rich.console import Console

from bayesref.reports import html


class Printed(ABC):
    """Added to a result's dataclass, it makes a report that prints as the command does."""

    @classmethod
    def of(cls, result: Any) -> Self:
        return cls(**{each.name: getattr(result, each.name) for each in fields(result)})

    @abstractmethod
    def show(self, console: Console) -> None: ...

    def __repr__(self) -> str:
        stream = io.StringIO()
        self.show(Console(file=stream, force_terminal=False, force_jupyter=False))
        return stream.getvalue().rstrip()


class WithPage(Printed):
    """A report that also shows as a page in a notebook."""

    template: ClassVar[str]

    @abstractmethod
    def _context(self) -> dict[str, object]: ...

    def _repr_html_(self) -> str:
        return html.fragment(self.template, **self._context())

    def to_html(self) -> str:
        """A self-contained page, with plots."""
        return html.page(self.template, **self._context())

    def save_html(self, path: str | PathLike[str]) -> None:
        """Write `to_html` to a file."""
        html.save(Path(path), self.to_html())
