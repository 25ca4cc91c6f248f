"""Tables of estimates, and arithmetic on estimates that carries their errors and their absence."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final

from flint import arb, fmpq

from bayesref.catalogue.result import bits_for
from bayesref.errors import UndecidedError, UndefinedError
from bayesref.numerics.exact import exact
from bayesref.numerics.working import session
from bayesref.posterior.estimates import Estimate

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Estimate]

STANDARD_ERROR: Final = "standard_error"
DIGITS_ON_SCREEN: Final = 6
_SPARE_BITS: Final = 128


def derived(formula: Callable[..., arb | fmpq], *estimates: Estimate) -> Estimate:
    """A formula of estimates, with their errors carried through it."""
    for estimate in estimates:
        if not estimate.exists:
            return lacking(estimate, estimate.reason or "it rests on a value that is infinite")
    with precision_of(*estimates):
        value = formula(*(estimate.ball for estimate in estimates))
    if isinstance(value, arb) and not value.is_finite():
        return Estimate("undecided", reason="too few digits are known of what it rests on")
    return Estimate(value, all(estimate.certified for estimate in estimates))


def precision_of(*estimates: Estimate) -> session:
    """A session that adds no error worth counting to these estimates."""
    balls = [estimate.ball for estimate in estimates if estimate.exists]
    return session(_SPARE_BITS + max([bits_for(30), *(ball.bits() for ball in balls)]))


def as_written(value: float) -> Estimate:
    """A double of the data, as the short decimal that it stands for, if there is one."""
    short = f"{value:.15g}"
    return Estimate(
        exact(short) if float(short) == value else arb(value, 4 * math.ulp(value)), True
    )


def attempt(compute: Callable[[], Estimate]) -> Estimate:
    """An estimate, with a refusal turned into a cell so that the rest of its table is kept."""
    try:
        return compute()
    except (UndefinedError, UndecidedError) as error:
        return refused(error)


def attempt_row(compute: Callable[[], Row], *names: str) -> Row:
    try:
        return compute()
    except (UndefinedError, UndecidedError) as error:
        return dict.fromkeys(names, refused(error))


def refused(error: UndefinedError | UndecidedError) -> Estimate:
    is_undefined = isinstance(error, UndefinedError)
    return Estimate("undefined" if is_undefined else "undecided", reason=str(error))


def lacking(estimate: Estimate, reason: str) -> Estimate:
    """The result of a formula whose input is not a finite number: undecided, or else undefined."""
    return estimate if estimate.undecided else Estimate("undefined", reason=reason)


def _errors(row: Row) -> dict[str, str]:
    """A simulated share is exact as a count, and its error is the row's standard error."""
    if STANDARD_ERROR in row:
        return {}
    return {name: estimate.error_text() for name, estimate in row.items()}


def _inert(label: Any) -> Any:
    """With control characters escaped, so that a user's label cannot act on a terminal."""
    return repr(label) if isinstance(label, str) and not label.isprintable() else label


@dataclass(frozen=True, repr=False)
class Findings(Mapping[Any, Row]):
    """Maps each row's label to its estimates by name."""

    kind: str
    heading: str
    """What the labels are."""
    rows: dict[Any, Row]
    digits: int
    remarks: tuple[str, ...] = ()

    def __getitem__(self, label: Any) -> Row:
        return self.rows[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows.values() for name in row))

    def _estimates(self) -> list[Estimate]:
        return [estimate for row in self.rows.values() for estimate in row.values()]

    @property
    def certified(self) -> bool:
        """Whether every number comes with a proof."""
        numbers = [estimate for estimate in self._estimates() if estimate.exists]
        return bool(numbers) and all(estimate.certified for estimate in numbers)

    @property
    def undecided(self) -> bool:
        return any(estimate.undecided for estimate in self._estimates())

    @property
    def notes(self) -> list[str]:
        """The remarks, and each reason for an estimate's absence."""
        missing: dict[str, dict[str, None]] = {}
        for row in self.rows.values():
            for name, estimate in row.items():
                if estimate.reason and not estimate.exists:
                    missing.setdefault(estimate.reason, {})[name] = None
        return [*self.remarks, *(f"{', '.join(names)}: {why}." for why, names in missing.items())]

    def _frame(self, cell: Callable[[Estimate], Any]) -> "pd.DataFrame":
        import pandas as pd

        cells = [{name: cell(estimate) for name, estimate in row.items()} for row in self.values()]
        return pd.DataFrame(cells, index=pd.Index(list(self), name=self.heading))

    def to_frame(self, *, errors: bool = False) -> "pd.DataFrame":
        """The estimates as doubles, NaN where there is none; with `errors`, also NAME_error."""
        values = self._frame(float)
        if errors and STANDARD_ERROR not in values:
            return values.join(self._frame(lambda estimate: estimate.error).add_suffix("_error"))
        return values

    def _shown(self) -> "pd.DataFrame":
        """As text, since doubles would show false digits, and NaN for undefined and undecided."""
        return self._frame(lambda estimate: estimate.shown(min(self.digits, DIGITS_ON_SCREEN)))

    def to_json(self) -> dict[str, Any]:
        """Each estimate is text that holds only sound digits."""
        rows = [
            {
                "label": label,
                **{name: estimate.text(self.digits) for name, estimate in row.items()},
                "certified": all(
                    estimate.certified for estimate in row.values() if estimate.exists
                ),
                "errors": _errors(row),
            }
            for label, row in self.items()
        ]
        about = {"version": 1, "kind": self.kind, "labels": self.heading, "digits": self.digits}
        return about | {"certified": self.certified, "rows": rows, "notes": self.notes}

    def __repr__(self) -> str:
        table = self._shown().rename(index=_inert, columns=_inert)
        return "\n".join([table.to_string(max_rows=60, line_width=100), *map(_inert, self.notes)])

    def _repr_html_(self) -> str:
        from html import escape

        table = self._shown().to_html(max_rows=60)
        return table + "".join(f"<p>{escape(note)}</p>" for note in self.notes)
