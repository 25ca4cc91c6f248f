"""One call of the user's sampler: counting its work, ending a hang, and reading its reply."""

import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NoReturn, TypeAlias

import numpy as np

from bayesref.errors import InvalidError, quoted
from bayesref.testbed.results import Outcome
from bayesref.testbed.target import Array, Floats, Target

Sampler: TypeAlias = Callable[[Target, int, int], object]
"""It is given the target, the draws wanted of each chain, and a seed."""

_KEYS: Final = ("draws", "gradients", "densities", "log_weights")
# Only every 61st evaluation is checked for NaN and for the time, to keep the overhead small.
_CHECK_EVERY: Final = 61
# A divergent trajectory may run on in NaN, but for no more than a few thousand steps.
_MOST_NANS_IN_A_ROW: Final = 50_000


class Stopped(BaseException):
    """A call that gave nothing to grade. A sampler's own `except Exception` lets it through."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(outcome, reason)
        self.outcome, self.reason = outcome, reason


@dataclass
class _Meter:
    seconds: float
    started: float = field(default_factory=time.time)
    points: dict[str, int] = field(default_factory=lambda: {"densities": 0, "gradients": 0})
    calls: int = 0
    nans_in_a_row: int = 0
    was_traced: bool = False
    gave_starts: bool = False

    def count(self, what: str, x: Array) -> None:
        if not isinstance(x, np.ndarray):
            self.was_traced = True
            return
        self.points[what] += x.size // x.shape[-1]
        self.calls += 1
        if self.calls % _CHECK_EVERY:
            return
        is_nan = not np.isfinite(x).all(-1).any()
        self.nans_in_a_row = (self.nans_in_a_row + _CHECK_EVERY) * is_nan
        if self.nans_in_a_row > _MOST_NANS_IN_A_ROW:
            reason = f"it asked {_MOST_NANS_IN_A_ROW:,} times in a row about NaN or infinity"
            raise Stopped("not finite", f"{reason}, and was stopped")
        if time.time() - self.started > self.seconds:
            self.time_out()

    def time_out(self, *_: object) -> NoReturn:
        raise Stopped("timed out", f"it had not returned after {self.seconds:g} s (see --timeout)")


@dataclass(frozen=True, eq=False, kw_only=True)
class _MeteredTarget(Target):
    meter: _Meter = field(repr=False)
    first_starts: Floats = field(repr=False)

    def log_density(self, x: Array) -> Array:
        self.meter.count("densities", x := self._point(x))
        return super().log_density(x)

    def gradient(self, x: Array) -> Array:
        self.meter.count("gradients", x := self._point(x))
        return super().gradient(x)

    def starts(self, chains: int, seed: int | np.random.Generator | None = None) -> Floats:
        self.meter.gave_starts = True
        points = super().starts(chains, seed)
        points[: len(self.first_starts)] = self.first_starts[:chains]
        return points


@dataclass(frozen=True)
class Reply:
    """Draws of shape (chains, draws, dimension), and the evaluations that they took, if known."""

    draws: Floats
    log_weights: Floats | None
    gradients: int | None
    densities: int | None
    seconds: float
    used_starts: bool


def call(
    sampler: Sampler, target: Target, draws: int, seed: int, first_starts: Floats, timeout: float
) -> Reply:
    """Raises `Stopped` for the sampler's faults, and `InvalidError` for a reply of another form."""
    meter = _Meter(timeout)
    metered = _MeteredTarget(**vars(target), meter=meter, first_starts=first_starts)
    try:
        with _alarm(meter):
            reply = sampler(metered, draws, seed)
            # JAX returns at once, and computes when the numbers are read.
            parts = dict(reply) if isinstance(reply, Mapping) else {"draws": reply}
            parts = {k: np.asarray(v) if hasattr(v, "__array__") else v for k, v in parts.items()}
    except NotImplementedError as error:
        raise Stopped("unsupported", str(error) or "it raised NotImplementedError") from None
    except (Exception, SystemExit) as error:
        raise Stopped("crashed", _described(error)) from None
    seconds = time.time() - meter.started
    if unknown := [key for key in parts if key not in _KEYS]:
        raise InvalidError(f"a sampler's reply may hold {', '.join(_KEYS)}, not {quoted(unknown)}")
    x, log_weights = _arranged(parts, target, draws)
    if count := int(np.sum(~np.isfinite(x).all(-1))):
        raise Stopped(
            "not finite", f"{count:,} of its {x[..., 0].size:,} draws are NaN or infinite"
        )
    if log_weights is not None and not np.isfinite(log_weights.max()):
        raise Stopped("not finite", f"its largest log weight is {log_weights.max()}")
    gradients, densities = (_count(parts, key, meter) for key in ("gradients", "densities"))
    return Reply(x, log_weights, gradients, densities, seconds, meter.gave_starts)


@contextmanager
def _alarm(meter: _Meter) -> Iterator[None]:
    """End a sampler that hangs without calling its target, where a signal can reach it."""
    is_main = threading.current_thread() is threading.main_thread()
    # A timer that is already running is another's, such as pytest-timeout's.
    if not (is_main and hasattr(signal, "setitimer")) or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    handler = signal.signal(signal.SIGALRM, meter.time_out)
    signal.setitimer(signal.ITIMER_REAL, meter.seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def _described(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    user_frames = [each for each in frames if Path(each.filename).parent != Path(__file__).parent]
    places = dict.fromkeys(
        f"{Path(f.filename).name}:{f.lineno}" for f in user_frames[:1] + user_frames[-1:]
    )
    message = " ".join(str(error).split())[:500]
    where = f" (at {', then '.join(places)})" if places else ""
    return f"{type(error).__name__}: {message}".removesuffix(": ") + where


def _numbers(value: object, what: str) -> Floats:
    try:
        if (array := np.asarray(value)).dtype.kind in "fiu":
            return array.astype(float, copy=False)
    except ValueError:
        pass
    raise InvalidError(f"a sampler's {what} must be one array of numbers, not {quoted(value)}")


def _arranged(
    parts: Mapping[str, object], target: Target, draws: int
) -> tuple[Floats, Floats | None]:
    """The chains on the first axis. emcee and `jax.lax.scan` put the steps there."""
    x = given = _numbers(parts.get("draws"), "draws")
    if target.dimension == 1 and x.ndim < 3 and x.shape[-1:] != (1,):
        x = x[..., None]
    if x.ndim not in (2, 3) or x.shape[-1] != target.dimension or not x.size:
        raise InvalidError(
            f"the sampler's draws of {target.name} have the shape {given.shape}; give"
            f" (chains, {draws}, {target.dimension}), for the chains, the draws and the coordinates"
        )
    has_steps_first = x.ndim == 3 and x.shape[1] != draws and x.shape[0] > x.shape[1]

    def by_chain(values: Floats) -> Floats:
        return values.swapaxes(0, 1) if has_steps_first else values if x.ndim == 3 else values[None]

    if parts.get("log_weights") is None:
        return by_chain(x), None
    log_weights = _numbers(parts["log_weights"], "log weights")
    if log_weights.shape != x.shape[:-1]:
        raise InvalidError(f"log_weights has the shape {log_weights.shape}, not {x.shape[:-1]}")
    return by_chain(x), by_chain(log_weights)


def _count(parts: Mapping[str, object], key: str, meter: _Meter) -> int | None:
    if (stated := parts.get(key)) is None:
        return None if meter.was_traced else meter.points[key] or None
    total = float(_numbers(stated, key).sum())
    if not 0 <= total < np.inf:
        raise InvalidError(f"a sampler's {key} must be a count, not {quoted(stated)}")
    return round(total) or None
