"""The life of a process that covey.run has started. Every import here delays every run."""

import gc
import os
import pickle
import select
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import _core
from ._errors import summary_of
from ._group import Group
from ._outcome import Outcome, attempt, failure

WATCHER = "covey watcher"  # a thread that holds no lock
loading_work = threading.Event()
Pickler = Callable[[object], bytes]
Seat = tuple[str, int, int, int]  # the job, the rank, the group's size and the pipe to report on


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _end_with_caller(pipe: int) -> None:
    watch = select.poll()
    watch.register(pipe, select.POLLERR)  # nobody is left to read
    watch.poll()
    os._exit(1)


def _interrupt_once(number: int, frame: object) -> None:
    """Ctrl-C comes from the terminal and again from the caller; the second must not cut cleanup."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _load_work(descriptor: int, ready: int) -> Any:
    import mmap

    os.eventfd_read(ready)
    os.close(ready)
    loading_work.set()
    # Mapped, since all ranks share the descriptor's position.
    with mmap.mmap(descriptor, 0, prot=mmap.PROT_READ) as file:
        os.close(descriptor)
        sys.argv = pickle.load(file)
        reader = pickle.Unpickler(file)
        work = reader.load()
        # pickle, and so torch.save and multiprocessing, look the script's classes up by name.
        vars(sys.modules["__main__"]).update(reader.load())
    loading_work.clear()
    return work


def _report(outcome: Outcome[Any], dumps: Pickler) -> tuple[tuple[str, str, int] | None, bytes]:
    if outcome.error is None:
        try:
            return None, dumps(outcome.result)
        except Exception as error:
            outcome = failure(outcome.rank, error)
    import traceback

    assert outcome.error is not None
    pickled = b""
    with suppress(Exception):
        pickled = dumps(outcome.error)
    text = "".join(traceback.format_exception(outcome.error))
    return (summary_of(outcome.error), text, outcome.blame), pickled


def _take_share_of_cores(rank: int, size: int) -> None:
    """Each rank's OpenMP runtime binds it to the first core that it has."""
    cores = sorted(os.sched_getaffinity(0))
    first, end = (number * len(cores) // size for number in (rank, rank + 1))
    os.sched_setaffinity(0, cores[first : max(end, first + 1)])


def serve(seat: Seat, load_work: Callable[[], Any], dumps: Pickler) -> None:
    """SIGINT is blocked at first."""
    job, rank, size, pipe = seat
    os.set_inheritable(pipe, False)
    threading.Thread(target=_end_with_caller, args=(pipe,), name=WATCHER, daemon=True).start()
    # Before NumPy loads: each rank would otherwise start a BLAS thread on every core.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, _core.usable_cores() // size)))
    if _core.openmp_may_bind():
        _take_share_of_cores(rank, size)
    process = os.getpid()
    try:
        signal.signal(signal.SIGINT, _interrupt_once)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        fn, args = load_work()
        outcome = attempt(Group.join(job, rank, size), fn, args)
    except BaseException as error:
        outcome = failure(rank, error)
    if os.getpid() != process:  # a child that fn forked ends as it would in a script
        if outcome.error is not None:
            exit_call = outcome.error.__cause__
            raise exit_call if isinstance(exit_call, SystemExit) else outcome.error
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    flush_output()
    with open(pipe, "wb", closefd=False) as file:
        pickle.dump(_report(outcome, dumps), file)


def serve_file(seat: Seat, work_file: int, ready: int) -> None:
    """All that a new interpreter does."""
    from ._pickling import dumps

    gc.freeze()  # these imports leave no garbage to look for, now or at the exit
    gc.enable()
    serve(seat, lambda: _load_work(work_file, ready), dumps)
