"""The audit: the texts' claims, the golden files and the laws."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from bayesref import pool
from bayesref.cases.tiers import tier_named
from bayesref.catalogue.own_families import OWN_FAMILIES
from bayesref.errors import BayesrefError, InvalidError, quoted
from bayesref.golden import norrander, store
from bayesref.golden.checks import check_record
from bayesref.golden.findings import Audit, Finding, finding_of_error
from bayesref.golden.law_checks import Search, check_law, law_names, replay_law
from bayesref.golden.naming import added_since, named, selected, unrecorded
from bayesref.golden.records import Case, Claim, Misprint, TobitClaim
from bayesref.progress import Advance, progress_on_a_terminal

if TYPE_CHECKING:
    from bayesref.posterior.tobit import TobitModel

MAX_LONGER: Final = 10_000

_BATCH: Final = 60
_COMMAND: Final = ("bayesref", "verify")

Place = str | os.PathLike[str] | None
Task = Callable[[], list[Finding]]


def names(golden: Place = None, only: Sequence[str] = ()) -> list[str]:
    """What `verify` would check, in the order of its findings."""
    return _names(store.load(store.find_folder(golden)), only)


def _names(files: store.Files, only: Sequence[str]) -> list[str]:
    every = [name for _, name, _ in named(files)]
    every += [f"{store.VALUES}/{quantity.name}" for quantity in unrecorded(files)]
    every += law_names()
    chosen = selected(every, [only] if isinstance(only, str) else only)
    return [name for name in every if name in chosen]


@OWN_FAMILIES.hidden()
def verify(
    golden: Place = None,
    *,
    only: Sequence[str] = (),
    norrander_data: Place = None,
    seed: int = 0,
    longer: int = 1,
    tier: str = "ordinary",
    jobs: int = 1,
    progress: Advance | None = None,
) -> Audit:
    """Audit a folder of golden files, by default this package's own, and run the laws.

    `only` holds globs for names. `longer` multiplies the number of examples of each law, and
    above 1 has mpmath reproduce every digit of the slow records. With
    `jobs` above 1, a script must call this under `if __name__ == "__main__":`.
    """
    _require_whole("longer", longer, MAX_LONGER)
    _require_whole("jobs", jobs, pool.MAX_JOBS)
    folder, data = store.find_folder(golden), norrander.find_data(norrander_data)
    files = store.load(folder)
    wanted = _names(files, only)
    search = Search(seed, longer, tier_named(tier).name)
    with progress_on_a_terminal("verifying", progress) as advance:
        results = _run_all(list(_tasks(files, wanted, data, search)), jobs, advance)
    found = {finding.name: finding for findings in results for finding in findings}
    places = {"--golden": None if golden is None else folder, "--norrander": data}
    return Audit(seed, longer, [_with_replay(found[name], places) for name in wanted])


@OWN_FAMILIES.hidden()
def replay(law: str, stored: Mapping[str, Any]) -> Audit:
    """Try one law on one input, such as a failure's."""
    return Audit(None, 1, [_with_replay(replay_law(law, stored), {})])


def _run_all(tasks: list[Task], jobs: int, progress: Advance) -> list[list[Finding]]:
    results: list[list[Finding]] = []

    def take(findings: list[Finding]) -> None:
        results.append(findings)
        progress(len(results), len(tasks))

    with pool.pool_of(min(jobs, len(tasks)), None) as workers:
        workers.run(pool.Task(partial(_on_built_in_subjects, task), take) for task in tasks)
    return results


@OWN_FAMILIES.hidden()
def _on_built_in_subjects(task: Task) -> list[Finding]:
    return task()


def _require_whole(name: str, number: int, most: int) -> None:
    if type(number) is not int or not 1 <= number <= most:
        raise InvalidError(
            f"{name} must be a whole number from 1 to {most:,}, not {quoted(number)}"
        )


def _tasks(
    files: store.Files, wanted: list[str], data: Path | None, search: Search
) -> Iterator[Task]:
    """The longest tasks come first, so that the workers finish together."""
    chosen, laws = set(wanted), law_names()
    records = {name: record for _, name, record in named(files) if name in chosen}
    if table := {name: r for name, r in records.items() if isinstance(r, TobitClaim)}:
        yield partial(_check_table, table, norrander.read_model(data) if data else None)
    others = [(name, r) for name, r in records.items() if not isinstance(r, TobitClaim)]
    check = partial(_check_records, thorough=search.longer > 1)
    # Neighbours cost alike, so dealing them out evens the batches.
    batches = -(-len(others) // _BATCH)
    yield from (partial(check, others[first::batches]) for first in range(batches))
    yield from (partial(check_law, *laws[name], search) for name in wanted if name in laws)
    if missing := [name for name in wanted if name not in records and name not in laws]:
        yield partial(_without_records, missing, added_since(files))


def _check_records(
    records: list[tuple[str, Case | Claim | Misprint]], thorough: bool
) -> list[Finding]:
    findings = [_finding(*pair, partial(check_record, thorough=thorough)) for pair in records]
    more = ("--longer", "2") if thorough else ()
    return [replace(finding, replay=("--only", finding.name, *more)) for finding in findings]


def _check_table(table: dict[str, TobitClaim], model: "TobitModel | None") -> list[Finding]:
    if model is None:
        return [Finding(name, "not checked", r, norrander.NOT_GIVEN) for name, r in table.items()]
    try:
        check = partial(norrander.check_claim, figures=norrander.figures_of(model))
    except BayesrefError as error:
        return [finding_of_error(name, record, error) for name, record in table.items()]
    return [_finding(name, record, check) for name, record in table.items()]


def _finding(name: str, record: Any, check: Callable[[Any], Any]) -> Finding:
    try:
        return Finding(name, record=record, got=check(record))
    except Exception as error:
        return finding_of_error(name, record, error)


def _without_records(missing: list[str], newer: set[str]) -> list[Finding]:
    """A folder is not at fault for lacking quantities that are `newer` than it."""
    problem = "this quantity has no record; bayesref golden --write adds some"
    excused = {f"{store.VALUES}/{name}" for name in newer}
    return [
        Finding(name, "not checked" if name in excused else "undecided", problem=problem)
        for name in missing
    ]


def _with_replay(finding: Finding, places: Mapping[str, Path | None]) -> Finding:
    if finding.state not in ("fail", "undecided"):
        return replace(finding, replay=())
    words = [*_COMMAND, *(finding.replay or ("--only", finding.name))]
    needed = {"laws": (), "tobit": ("--golden", "--norrander")}.get(finding.section, ("--golden",))
    for option in needed:
        if path := places[option]:
            words += [option, str(path.absolute())]
    return replace(finding, replay=tuple(words))
