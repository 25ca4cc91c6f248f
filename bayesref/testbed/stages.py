"""Running a sampler on one target until it is shown right or wrong, or plainly cannot mix.

Each stage takes fresh draws, four times as many as the last. A failure in the first stage is only
a suspicion. Later stages start two chains at the extremes of the most suspect statistic, since a
sound sampler leaves a region as rarely as it enters it: if it had merely missed one, these chains
stay behind, and the run shows as not mixed.
"""

import math
import zlib
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Final

import numpy as np

from bayesref.draws.results import DrawsResult, ParameterResult
from bayesref.draws.sequential import DOUBT, GROWTH
from bayesref.draws.sufficiency import LEAST_EFFECTIVE_SIZE, RHAT_LIMIT
from bayesref.testbed.answers import Graded, Statistics, grade
from bayesref.testbed.calling import Reply, Sampler, Stopped, call
from bayesref.testbed.results import Outcome, TargetResult
from bayesref.testbed.target import Floats, Target

STAGES: Final = 3
# A pass before the last stage needs this effective size, which excludes a bias of about 0.1 sd.
_EFFECTIVE_SIZE_WANTED: Final = 2000
# No later stage asks for more numbers than this, over all chains and coordinates.
_MOST_NUMBERS: Final = 32_000_000
# The extreme starting points are chosen from this many exact draws.
_POOL: Final = 1000
# A doubt that first arises in the last stage cannot be settled, so it must be stronger to count.
_DOUBT_AT_THE_END: Final = 1e-3
_RHAT_OF_MIXED: Final = 1.1
_FEWEST_MOVES, _MOST_MOVES = 100, 4000


@dataclass(frozen=True)
class Trial:
    """One target's share of a run. `alpha` is the rate of false alarms for all its stages."""

    target: Target
    draws: int
    seed: int
    alpha: float
    max_bias: float | None
    timeout: float

    def run(self, sampler: Sampler) -> TargetResult:
        target, draws, last = self.target, self.draws, None
        first_starts = np.empty((0, target.dimension))
        for stage, seed in enumerate(self._seeds()):
            result = TargetResult(
                target.name, target.tier, target.dimension, "pass", (), draws, seed, stage + 1
            )
            try:
                reply = call(sampler, target, draws, seed, first_starts, self.timeout)
            except Stopped as stopped:
                if stopped.outcome == "timed out" and last and last.verdict == "pass":
                    return replace(last, calls=stage + 1)
                return replace(result, outcome=stopped.outcome, findings=(stopped.reason,))
            graded = grade(target, reply.draws, reply.log_weights, self._level, self.max_bias)
            outcome, findings = self._outcome(reply, graded, last)
            last = _measured(replace(result, outcome=outcome, findings=findings), reply, graded)
            room = max(_MOST_NUMBERS / reply.draws.size, 1)
            growth = min(GROWTH ** (STAGES - 1 - stage), room)
            if _is_final(last, growth):
                break
            draws = int(draws * min(GROWTH, room))
            first_starts = _extremes(target, graded.most_suspect, seed)
            del reply
        assert last is not None
        return last

    @property
    def _level(self) -> float:
        return self.alpha / STAGES

    def _seeds(self) -> list[int]:
        """They do not depend on the other targets, and fit any library's 31 bits."""
        sequence = np.random.SeedSequence([self.seed, zlib.crc32(self.target.name.encode())])
        return [int(each) >> 1 for each in sequence.generate_state(STAGES)]

    def _outcome(
        self, reply: Reply, graded: Graded, last: TargetResult | None
    ) -> tuple[Outcome, tuple[str, ...]]:
        faults, shortfalls = tuple(graded.findings("fail")), tuple(graded.findings("inconclusive"))
        if coupling := _coupling(reply.draws):
            return "coupled chains", (coupling,)
        if graded.warmup:
            advice = f"drop {graded.warmup:,} more draws of each, or use target.starts"
            return "not mixed", (f"the chains start far from the posterior: {advice}",)
        # From exact starts, every draw of a sound sampler has the posterior's distribution.
        # Starting at the extremes of a pool multiplies any probability by at most the pool's size.
        if reply.used_starts and graded.outlier_p_value * (_POOL if last else 1) <= self._level:
            return "wrong", ("its chains go where the posterior has almost no mass", *faults)
        slowest = graded.slowest
        rhat = max(np.nan_to_num(each.rhat, nan=math.inf) for each in graded.statistics)
        if not (faults and graded.p_value <= self._level):
            if shortfalls:
                return "too few draws" if rhat <= RHAT_LIMIT else "not mixed", shortfalls
            was_clear = last and last.calls == STAGES - 1 and (last.p_value or 0) > DOUBT
            if graded.p_value > (_DOUBT_AT_THE_END if was_clear else DOUBT):
                return "pass", ()
            doubt = f"{graded.most_suspect.name} is suspect (p = {graded.p_value:.1g})"
            return "in doubt", (f"{doubt}, but not shown to be wrong; ask for more draws",)
        if not (slowest.effective_size >= LEAST_EFFECTIVE_SIZE and rhat <= _RHAT_OF_MIXED):
            reason = (
                f"{slowest.name} has an effective size of {slowest.effective_size:,.0f}, and R-hat"
                f" reaches {rhat:.3g}, so slow mixing may be the cause of these faults"
            )
            return "not mixed", (reason, *faults)
        if last is None:
            return "in doubt", faults
        if region := self.target.easily_missed:
            reason = f"the draws are off, but so are those of a sound sampler that misses {region}"
            return "biased", (reason, *faults)
        return "wrong", faults


def _is_final(result: TargetResult, growth: float) -> bool:
    """Whether a run of up to `growth` times the length would tell no more."""
    size = result.effective_size or 0
    if result.verdict == "pass":
        return size >= _EFFECTIVE_SIZE_WANTED or growth == 1
    cannot_mix = size * growth < LEAST_EFFECTIVE_SIZE
    return result.verdict == "fail" or result.outcome == "biased" or cannot_mix


def _extremes(target: Target, statistic: ParameterResult, seed: int) -> Floats:
    """Two exact draws that are extreme in it, the first on the side that the draws neglect."""
    pool = target.starts(_POOL, seed + 2**32)
    values = Statistics(target, pool).values[statistic.name]
    return pool[[values.argmin(), values.argmax()][:: 1 if statistic.bias > 0 else -1]]


def _coupling(x: Floats) -> str | None:
    """Chains that share their random numbers move the same way at the same step, and only then."""
    signs = np.sign(np.diff(x[:, -_MOST_MOVES:, 0]))
    for chain, (first, second) in enumerate(pairwise(signs), 1):
        products = np.array([first * np.roll(second, lag) for lag in (0, 5, 6, 7)])
        moves = np.count_nonzero(products, axis=1)
        together, *apart = abs(products.sum(1)) / moves.clip(min=1)
        is_alike = products[0].sum() > 0 and together > 0.6
        if moves.min() >= _FEWEST_MOVES and is_alike and max(apart) < together / 3:
            return (
                f"chains {chain} and {chain + 1} go the same way in {(1 + together) / 2:.0%} of"
                " their moves, as chains do that share a seed or a key"
            )
    return None


def _biases(details: DrawsResult) -> dict[str, float]:
    found = {}
    for name, each in details.parameters.items():
        found[f"the centre of {name}"] = abs(each.bias)
        for test in each.comparisons:
            if test.aspect == "spread":
                found[f"the spread of {name}"] = abs(test.observed / test.expected - 1)
    return {name: bias for name, bias in found.items() if math.isfinite(bias)}


def _measured(result: TargetResult, reply: Reply, graded: Graded) -> TargetResult:
    def finite(value: float) -> float | None:
        return float(value) if math.isfinite(value) else None

    own = graded.main.parameters
    biases = _biases(graded.main)
    largest = max(biases, key=biases.__getitem__, default=None)
    return replace(
        result,
        chains=len(reply.draws),
        bias=biases[largest] if largest else None,
        bias_of=largest,
        bias_bound=finite(max(max(p.bias_bound, p.spread_bias_bound) for p in own.values())),
        effective_size=finite(graded.slowest.effective_size),
        gradients=reply.gradients,
        densities=reply.densities,
        seconds=reply.seconds,
        p_value=graded.p_value,
        # A plot's function holds all the draws.
        details=replace(graded.main, parameters={n: replace(p, ecdf=None) for n, p in own.items()}),
    )
