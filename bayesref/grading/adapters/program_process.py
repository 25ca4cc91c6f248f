"""A running program: lines in, lines out, and nothing of it left once it is stopped.

Threads do the reading and writing, since only they can wait on a pipe on every system.
"""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from enum import Enum
from typing import IO, Final

import psutil

from bayesref.errors import InvalidError, quoted

MAX_LINE_BYTES: Final = 64 * 2**20

_CHUNK_BYTES: Final = 2**16
_CHUNKS_HELD: Final = 16
_STDERR_BYTES_KEPT: Final = 2**12
_POLL_SECONDS: Final = 0.05
_GRACE_SECONDS: Final = 1.0
# Kills the program's group when its own input ends, which happens however we ourselves die.
_WATCHDOG: Final = 'read _; kill -s KILL -- "-$0"'


class Silence(Enum):
    """Why there is no line."""

    ENDED = "the program ended"
    LATE = "the time ran out"
    ENDLESS = "the line is past the limit"


class Process:
    """A string is run by the shell, and a list of words directly."""

    def __init__(self, command: str | Sequence[str], cwd: str | None = None) -> None:
        started = time.time()
        try:
            self._child = subprocess.Popen(
                command,
                cwd=cwd,
                shell=isinstance(command, str),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # Either keeps Ctrl-C from it, so that an interrupt is not taken for its crash.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            culprit = quoted(
                error.filename or (command if isinstance(command, str) else command[0])
            )
            raise InvalidError(f"cannot start {culprit}: {error.strerror}") from None
        self._owner = os.getpid()
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._output: queue.Queue[bytes] = queue.Queue(_CHUNKS_HELD)
        self._stderr = bytearray()
        self._lines: deque[bytes] = deque()
        self._ended = False
        self.unfinished_line = bytearray()
        stopped = threading.Event()
        watchdog = _watchdog(self._child.pid)
        self.stop = weakref.finalize(
            self, _stop, self._child, started, watchdog, self._input, stopped, self._owner
        )
        self._stderr_reader = _thread(_keep_tail, self._child.stderr, self._stderr)
        _thread(_read, self._child.stdout, self._output, stopped)
        _thread(_write, self._child.stdin, self._input)

    @property
    def is_ours(self) -> bool:
        """False in a forked copy of Python, which has the pipes and not the threads."""
        return self._owner == os.getpid()

    def send(self, data: bytes) -> None:
        self._input.put(data)

    def end_input(self) -> None:
        self._input.put(None)

    def finish(self) -> None:
        """Give the program a moment to end by itself, then stop it."""
        descendants = _descendants(self._child) if self.is_ours else []
        try:
            if self.is_ours:
                self.end_input()
                self._exit_status()
        finally:
            self.stop()
            _kill(descendants)

    def line(self, deadline: float) -> bytes | Silence:
        """The next line of output, if it comes before `time.monotonic()` reaches `deadline`."""
        while not self._lines:
            if len(self.unfinished_line) > MAX_LINE_BYTES:
                return Silence.ENDLESS
            if self._ended:
                return Silence.ENDED
            # The end of the output does not show an exit, where a grandchild holds the pipe open.
            exited = self._child.returncode is not None
            try:
                self._take(self._output.get(timeout=_POLL_SECONDS * (5 if exited else 1)))
            except queue.Empty:
                if exited:
                    self._take(b"")
                self._child.poll()
            if not (self._lines or self._ended) and time.monotonic() > deadline:
                return Silence.LATE if self._child.poll() is None else Silence.ENDED
        return self._lines.popleft()

    def _take(self, chunk: bytes) -> None:
        if not chunk:
            self._ended = True
            chunk = b"\n" if self.unfinished_line else b""
        *lines, rest = chunk.split(b"\n")
        if lines:
            lines[0] = bytes(self.unfinished_line) + lines[0]
            self.unfinished_line.clear()
            self._lines.extend(lines)
        self.unfinished_line += rest

    def _exit_status(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(_GRACE_SECONDS)
        return self._child.returncode

    def ending(self) -> str:
        """How the program ended, and its last words: the rest of "the program …"."""
        status = self._exit_status()
        self.stop()
        self._stderr_reader.join(_GRACE_SECONDS)
        return _described(status) + self.last_words()

    def last_words(self) -> str:
        """The end of a message: the lines of standard error most likely to name the cause."""
        lines = [line.strip() for line in self._stderr.decode(errors="replace").splitlines()]
        lines = [line for line in lines if line and line != "Execution halted"]
        # Node and Java print a stack after the cause, and R wraps a long one.
        causes = [i for i, line in enumerate(lines) if "error" in line.lower()[:40]]
        causes = [i for i in causes if not lines[i].startswith("at ")]
        shown = lines[causes[-1] :][:2] if causes else lines[-2:]
        text = " ".join(line for line in shown if not line.startswith("at "))
        return f"; it said {quoted(text, 300)}" if text else ""


def _described(status: int | None) -> str:
    if status is None:
        return "closed its standard output"
    # A shell reports a signal as 128 more than its number.
    number = -status if status < 0 else status - 128
    names = {known.value: known.name for known in signal.Signals}
    return f"was killed by {names[number]}" if number in names else f"ended with status {status}"


def _thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _write(pipe: IO[bytes], source: "queue.SimpleQueue[bytes | None]") -> None:
    # A closed pipe means that the program has ended, which the reader reports.
    with contextlib.suppress(OSError), pipe:
        while (data := source.get()) is not None:
            pipe.write(data)
            pipe.flush()


def _read(pipe: IO[bytes], sink: "queue.Queue[bytes]", stopped: threading.Event) -> None:
    with pipe:
        chunk = None
        while chunk != b"" and not stopped.is_set():
            chunk = os.read(pipe.fileno(), _CHUNK_BYTES)
            while not stopped.is_set():
                with contextlib.suppress(queue.Full):
                    sink.put(chunk, timeout=_POLL_SECONDS)
                    break


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), _CHUNK_BYTES):
            tail[:] = (tail + chunk)[-_STDERR_BYTES_KEPT:]


def _watchdog(group: int) -> "subprocess.Popen[bytes] | None":
    if sys.platform == "win32":
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _descendants(child: "subprocess.Popen[bytes]") -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        if child.poll() is None:
            return list(psutil.Process(child.pid).children(recursive=True))
    return []


def _orphans(child: "subprocess.Popen[bytes]", started: float) -> list[psutil.Process]:
    """On Windows they keep their parent's number, which an older process may once have had."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.ppid() == child.pid and process.create_time() >= started:
                found += [process, *process.children(recursive=True)]
    return found


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _stop(
    child: "subprocess.Popen[bytes]",
    started: float,
    watchdog: "subprocess.Popen[bytes] | None",
    requests: "queue.SimpleQueue[bytes | None]",
    stopped: threading.Event,
    owner: int,
) -> None:
    if owner != os.getpid():
        return
    stopped.set()
    # The tree holds those that left the group, and the group those whose parent has gone.
    descendants = _descendants(child)
    if sys.platform == "win32":
        descendants += _orphans(child, started)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    _kill(descendants)
    if watchdog is not None:
        with watchdog:
            watchdog.kill()
    requests.put(None)
    child.wait()
