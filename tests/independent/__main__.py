import sys
from collections import Counter

from tests.independent.records import confirms, records

WORDS = {True: "confirmed", False: "CONTRADICTED", None: "not covered"}

tally = Counter()
for record in records():
    tally[verdict := confirms(record, slow=True)] += 1
    if not verdict:
        print(WORDS[verdict], record, flush=True)
print(", ".join(f"{count:,} {WORDS[verdict]}" for verdict, count in tally.most_common()))
sys.exit(bool(tally[False]))
