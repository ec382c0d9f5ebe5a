"""covey.run: one function on every rank, whatever the ranks run on."""

import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from . import _core
from ._errors import ArgumentError, summary_of
from ._group import Group
from ._outcome import Outcome, attempt, results_of

T = TypeVar("T")

_MAX_RANKS = 1024  # COVEY_MAX_HOST_RANKS


def run(
    fn: Callable[..., T],
    ranks: int = 0,
    *,
    args: Iterable[Any] = (),
    threads: bool = False,
    fork: bool = False,
) -> list[T]:
    """Calls fn(group, *args) on each rank, and returns the ranks' results in a list.

    The ranks are new interpreters, threads or forks, and 0 means one per usable core. Under
    `covey run`, mpiexec, srun or torchrun they are the launcher's processes, unless threads are
    asked for.
    The exception that made a rank fail is raised here, with its traceback.
    """
    ranks = operator.index(ranks)
    if not 0 <= ranks <= _MAX_RANKS:
        raise ArgumentError(f"a host runs 1 to {_MAX_RANKS} ranks, not {ranks}")
    ranks = ranks or min(_core.usable_cores(), _MAX_RANKS)
    if threads and fork:
        raise ArgumentError("ask for threads or for a fork, not both")
    if threads:
        with _unbound():
            return results_of(_run_threads(fn, tuple(args), ranks))
    if _core.launcher():
        return _run_launched(fn, tuple(args))
    if fork:
        from ._forks import run_forks as run_ranks
    else:
        from ._interpreters import run_interpreters as run_ranks
    with _standard_streams_filled(), _unbound():
        return results_of(run_ranks(fn, tuple(args), ranks))


@contextmanager
def _unbound() -> Iterator[None]:
    """Ranks would otherwise inherit the one place that OpenMP has bound this thread to."""
    if not _core.openmp_may_bind():
        yield
        return
    cores = os.sched_getaffinity(0)
    _core.openmp_unbind()
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def _standard_streams_filled() -> Iterator[None]:
    """A pipe or a rank's file would otherwise take the place of one that is closed."""
    with ExitStack() as stack:
        while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
            stack.callback(os.close, descriptor)
            os.set_inheritable(descriptor, True)
        os.close(descriptor)
        yield


def _run_launched(fn: Callable[..., T], args: tuple[Any, ...]) -> list[T]:
    with Group.open() as world:
        # A rank that has returned must count as gone, although it still waits for the results.
        with world._stand_in() as group:
            result = fn(group, *args)
        return world.allgather_objects(result)


def _run_threads(fn: Callable[..., T], args: tuple[Any, ...], ranks: int) -> list[Outcome[T]]:
    groups = Group.for_threads(ranks)
    outcomes: dict[int, Outcome[T]] = {}

    def work(group: Group) -> None:
        outcomes[group.rank] = attempt(group, fn, args)

    workers = [
        threading.Thread(target=work, args=(group,), name=f"covey rank {group.rank}", daemon=True)
        for group in groups
    ]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    except BaseException as error:
        for group in groups:
            group.abort(summary_of(error))
        raise
    return [outcomes[rank] for rank in range(ranks)]
