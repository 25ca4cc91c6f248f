"""Whether `check` catches every planted fault, and leaves sound code alone.

python benchmarks/check_faults.py caught [--seeds 20]
python benchmarks/check_faults.py repairs [--seeds 20] [--cases 2000]
python benchmarks/check_faults.py alarms [--seeds 3] [--cases 2000] [--truth-cases 60]
"""

import argparse
import sys
from collections import Counter
from functools import partial

import sound_code
import sound_singles
from planted_faults import FAULTS, InProcess, true
from repaired_faults import REPAIRED

from bayesref import catalogue, check
from bayesref.grading.questions.blocks import blocks
from bayesref.grading.settings import Settings
from bayesref.grading.workers.asking import MishapHistory
from bayesref.grading.workers.grade_block import grade_block
from bayesref.grading.workers.job import Job
from bayesref.reports.check_words import explanation

EARLY = 1200


def cases_until_caught(fault, seed):
    """The default run, stopped at the end of the first block with a failure; None if none has."""
    quantity = catalogue.find(fault.quantity)
    scope = Settings.of(config=False, only=fault.quantity, dtype=fault.dtype).scope(quantity)
    job = Job(f"{fault.name} {seed}", InProcess({fault.quantity: fault.function}), seed, known=True)
    for block in blocks(quantity, scope):
        if grade_block(job, fault.quantity, scope, block, MishapHistory(), 0).tally.failures:
            return block.start + block.size
    return None


def caught(options, faults=FAULTS):
    needed = Counter()
    for fault in faults:
        counts = [cases_until_caught(fault, seed) for seed in range(options.seeds)]
        needed.update(counts)
        if None in counts:
            print(f"MISSED {fault.name} on {counts.count(None)} seeds", flush=True)
        elif max(counts) > EARLY:
            print(f"late: {fault.name} on {sum(n > EARLY for n in counts)} seeds", flush=True)
    missed = needed.pop(None, 0)
    print(f"{len(faults)} faults × {options.seeds} seeds: {missed} missed")
    print("caught within so many cases:", dict(sorted(needed.items())))
    return missed


def repairs(options):
    """The faults that have a repair are caught, and then each repair passes, on the first seed."""
    wrong = caught(options, REPAIRED)
    cases = 0
    for fault in REPAIRED:
        settings = {"cases": options.cases, "dtype": fault.dtype, "config": False}
        graded = check(InProcess({fault.quantity: fault.repair}), **settings).quantities
        cases += graded[fault.quantity].cases
        if graded[fault.quantity].verdict != "pass":
            wrong += 1
            print(f"REPAIR of {fault.name}: {explanation(graded[fault.quantity])}", flush=True)
    print(f"{len(REPAIRED)} repairs, {cases:,} cases")
    return wrong


def alarms(options):
    names = [quantity.name for quantity in catalogue.quantities() if not quantity.is_sampler]
    truth = InProcess({name: partial(true, name) for name in names})
    few = {name: {"cases": 3} for name in ("*_comparison.*_eti", "*_groups.empirical_*")}
    runs = [
        (
            "the rounded truth",
            truth,
            {"tier": "extreme", "cases": options.truth_cases, "quantities": few, "laws": False},
        )
    ] * bool(options.truth_cases)
    sound = InProcess(sound_code.FUNCTIONS)
    for seed in range(options.seeds):
        runs.append(
            ("sound code", sound, {"tier": "ordinary", "cases": options.cases, "seed": seed})
        )
        singles = {"tier": "ordinary", "cases": options.cases, "seed": seed, "dtype": "float32"}
        runs.append(("sound code in float32", InProcess(sound_singles.FUNCTIONS), singles))
    false = 0
    for label, implementation, settings in runs:
        report = check(implementation, config=False, **settings)
        graded = report.quantities.values()
        failed = sum(quantity.failed for quantity in graded)
        cases, ungraded = (
            sum(q.cases for q in graded),
            sum((Counter(q.not_graded) for q in graded), Counter()),
        )
        print(
            f"{label}: {len(graded)} quantities, {cases:,} cases, {failed} failed",
            dict(ungraded),
            flush=True,
        )
        for quantity in graded:
            if quantity.verdict != "pass":
                print(explanation(quantity))
        false += failed
    return false


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["caught", "repairs", "alarms"])
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--truth-cases", type=int, default=60)
    chosen = parser.parse_args()
    if chosen.seeds is None:
        chosen.seeds = 3 if chosen.what == "alarms" else 20
    sys.exit(bool({"caught": caught, "repairs": repairs, "alarms": alarms}[chosen.what](chosen)))
