"""Fresh random cases over every quantity and tier: is any digit wrong, or any case undecided?

    python benchmarks/reach.py [--cases N] [--seed N] [--only PATTERN] [--tier NAME] [--slow]

Each case is judged by the second route, in tests/independent; its A/B quadratures take seconds
each, and need --slow. One case in ten, and every case that the route leaves, is also computed on
mpmath to 12 more digits.
"""

import argparse
import random
import sys
from collections import Counter
from pathlib import Path

from mpmath import mp

from bayesref import UndecidedError, UndefinedError, catalogue
from bayesref.catalogue.domains import Domain
from bayesref.catalogue.tiers import TIERS

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.independent.arithmetics import same_to
from tests.independent.judge import agrees

DIGITS = 30
# These cost a thousand times the others, so they get a tenth of the cases.
COSTLY = ("difference_eti", "lift_eti")


def outcomes(quantity, arguments, also_mpmath, slow):
    try:
        result = quantity.evaluate(arguments, DIGITS)
    except UndefinedError:
        is_right = agrees(quantity.name, arguments, "undefined", DIGITS, slow=slow)
        return ["undefined" if is_right is not False else "DEFINED by the second route"]
    except UndecidedError:
        return ["UNDECIDED"]
    verdict = agrees(quantity.name, arguments, result.text, DIGITS, slow=slow)
    found = [] if verdict is None else [f"{'right' if verdict else 'WRONG'} by the second route"]
    if also_mpmath or (verdict is None and quantity.operation not in COSTLY):
        try:
            second = quantity.evaluate(arguments, DIGITS + 12, "mpmath")
        except UndecidedError:
            return [*found, "UNDECIDED on mpmath"]
        found.append("same on mpmath" if same_to(result, second) else "DIFFERS on mpmath")
    return found or ["not judged"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=random.randrange(2**31))
    parser.add_argument("--only", default="*")
    parser.add_argument("--tier", action="append", choices=TIERS)
    parser.add_argument("--slow", action="store_true")
    options = parser.parse_args()
    print(f"seed {options.seed}")
    mp.dps = 2 * DIGITS
    quantities = [q for q in catalogue.matching(options.only) if not q.is_sampler]
    tiers = options.tier or list(TIERS)
    each = -(-options.cases // (len(quantities) * len(tiers)))
    for tier in tiers:
        counts = Counter()
        for quantity in quantities:
            domain = Domain(quantity, TIERS[tier])
            generator = random.Random(f"{options.seed} {tier} {quantity.name}")
            for place in range(1 + each // 10 if quantity.operation in COSTLY else each):
                arguments = domain.random(generator)
                found = outcomes(quantity, arguments, place % 10 == 9, options.slow)
                counts.update(["cases", *found])
                if any(word[0].isupper() for word in found):
                    print(found, quantity.name, arguments, flush=True)
        print(tier, dict(counts), flush=True)


if __name__ == "__main__":
    main()
