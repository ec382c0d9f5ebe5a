"""Ranks as new interpreters.

A fork would inherit the locks of the caller's other threads, OpenMP's among them. multiprocessing's
spawn would run the caller's script again, and cannot take a function from a notebook.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, TypeVar

from . import _core, _pickling
from ._errors import ArgumentError, Error, RankLostError
from ._group import Group
from ._outcome import DEATH, Outcome, attempt, failure

T = TypeVar("T")

GRACE_SECONDS = 0.5  # for the other ranks to clean up after a failure
POLL_SECONDS = 0.2  # a dead rank's child may keep its connection open
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = sys.argv[2:]; from covey._processes import serve; serve(int(sys.argv[1]))"
)

_loading_work = threading.Event()


class RankTraceback(Exception):
    """Shows where another process raised the exception that has this as its cause."""


class _Rank:
    def __init__(self, number: int) -> None:
        self.number = number
        self.connection, theirs = Pipe()
        with theirs:
            flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
            self.process = subprocess.Popen(
                [sys.executable, *flags, "-c", _START, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def outcome(self) -> Outcome[Any] | None:
        """None while it runs."""
        has_ended = self.process.poll() is not None
        if not has_ended and not self.connection.poll():
            return None
        if message := self._last_word():
            return _unpack(self.number, message)
        code = self.process.wait()
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"status {code}"
        error = RankLostError(f"rank {self.number} ended with {how} before its function returned")
        return Outcome(self.number, error=error, blame=DEATH)

    def _last_word(self) -> bytes | None:
        try:
            return self.connection.recv_bytes() if self.connection.poll() else None
        except (EOFError, OSError):
            return None

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()


def run_processes(fn: Callable[..., T], args: tuple[Any, ...], size: int) -> list[Outcome[T]]:
    if _loading_work.is_set():  # each rank would start more ranks, without end
        raise ArgumentError(
            "importing the function's module calls covey.run again; "
            'put that call under `if __name__ == "__main__":`'
        )
    work = _pickling.dumps((fn, args))
    job = os.urandom(16).hex()
    with ExitStack() as stack:
        ranks = []
        for number in range(size):
            ranks.append(_Rank(number))
            stack.callback(ranks[-1].end)
        for rank in ranks:
            with suppress(OSError):  # its death is reported below
                rank.connection.send((job, rank.number, size, sys.argv))
                rank.connection.send_bytes(work)
        try:
            outcomes = _collect(ranks)
        except KeyboardInterrupt:
            for rank in ranks:
                rank.process.send_signal(signal.SIGINT)
            _await_ends(ranks, GRACE_SECONDS)
            raise
        _await_ends(ranks, GRACE_SECONDS if any(each.blame for each in outcomes) else None)
        return outcomes


def _collect(ranks: list[_Rank]) -> list[Outcome[Any]]:
    """Every rank's outcome, or after a failure those that come in time."""
    running, outcomes, give_up_at = list(ranks), [], float("inf")
    while running and time.monotonic() < give_up_at:
        wait([rank.connection for rank in running], POLL_SECONDS)
        for rank in list(running):
            if outcome := rank.outcome():
                running.remove(rank)
                outcomes.append(outcome)
                # A mere consequence may be heard of long before its cause has been sent.
                if outcome.blame:
                    patience = GRACE_SECONDS * (1 if outcome.blame >= DEATH else 4)
                    give_up_at = min(give_up_at, time.monotonic() + patience)
    for rank in running:
        rank.process.kill()
    return sorted(outcomes, key=lambda outcome: outcome.rank)


def _await_ends(ranks: list[_Rank], seconds: float | None) -> None:
    start = time.monotonic()
    for rank in ranks:
        with suppress(subprocess.TimeoutExpired):
            rank.process.wait(None if seconds is None else start + seconds - time.monotonic())


def _pack(outcome: Outcome[Any]) -> bytes:
    if outcome.error is None:
        try:
            return pickle.dumps((None, _pickling.dumps(outcome.result)))
        except Exception as error:
            outcome = failure(outcome.rank, error)
    assert outcome.error is not None
    pickled = b""
    with suppress(Exception):
        pickled = _pickling.dumps(outcome.error)
    text = "".join(traceback.format_exception(outcome.error))
    return pickle.dumps(((repr(outcome.error), text, outcome.blame), pickled))


def _unpack(rank: int, message: bytes) -> Outcome[Any]:
    description, pickled = pickle.loads(message)
    if description is None:
        return Outcome(rank, pickle.loads(pickled))
    summary, text, blame = description
    error: BaseException = Error(f"rank {rank} raised {summary}")
    with suppress(Exception):  # not every exception survives pickling
        error = pickle.loads(pickled)
    error.__cause__ = RankTraceback(f"on rank {rank}\n\n{text}")
    return Outcome(rank, error=error, blame=blame)


def _end_with_caller(descriptor: int) -> None:
    with suppress(OSError):
        os.read(descriptor, 1)
    os._exit(1)


def _interrupt_once(number: int, frame: object) -> None:
    """Ctrl-C comes from the terminal and again from the caller; the second must not cut cleanup."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def serve(descriptor: int) -> None:
    """The life of a rank's process."""
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    job, rank, size, sys.argv = connection.recv()
    work = connection.recv_bytes()
    threading.Thread(target=_end_with_caller, args=(os.dup(descriptor),), daemon=True).start()
    # Before NumPy loads: each rank would otherwise start a BLAS thread on every core.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, _core.usable_cores() // size)))
    try:
        signal.signal(signal.SIGINT, _interrupt_once)
        _loading_work.set()
        fn, args = pickle.loads(work)
        _loading_work.clear()
        del work
        outcome = attempt(Group.join(job, rank, size), fn, args)
    except BaseException as error:
        outcome = failure(rank, error)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    connection.send_bytes(_pack(outcome))
