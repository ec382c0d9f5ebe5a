"""Group: one rank's handle, and the ways to get one."""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from . import _core
from ._errors import ArgumentError, Error, summary_of
from ._objects import ObjectCalls
from ._timing import Phase, Timing

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._arrays import Array, IndexLists

T = TypeVar("T")

_PACKED = -1  # COVEY_PACKED


class Group(ObjectCalls):
    """One rank's handle on a group of ranks. One thread at a time may use it."""

    @classmethod
    def open(cls) -> Group:
        """The group of the launcher's processes, or of this rank alone without a launcher."""
        if _core.launcher() == "torchrun":
            return _joined(cls._open)
        return _closed_at_exit(cls._open())

    @classmethod
    def join(cls, job: str, rank: int, size: int, timeout: float | None = None) -> Group:
        """The group of the processes on this host that pass the same job."""
        return _joined(lambda: cls._join(job, rank, size, timeout or 0))

    @classmethod
    def from_mpi(cls, communicator: Any) -> Group:
        """The group of an mpi4py intra-communicator's processes, with the same ranks."""
        from mpi4py import MPI

        if not isinstance(communicator, MPI.Intracomm) or not communicator:
            raise ArgumentError(f"{communicator!r} is no intra-communicator of mpi4py")
        kind = "Open MPI" if MPI.get_vendor()[0] == "Open MPI" else "MPICH"
        return _closed_at_exit(cls._from_mpi(kind, communicator.py2f()))

    @classmethod
    def for_threads(cls, ranks: int) -> list[Group]:
        """A handle for each of the caller's own threads."""
        return cls._for_threads(ranks)

    def __enter__(self) -> Group:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.close()
            return
        if not isinstance(error, SystemExit) or error.code:
            self.abort(summary_of(error))
        with suppress(Error):
            self.close()

    def __repr__(self) -> str:
        return f"<covey.Group, rank {self.rank} of {self.size}{', closed' * self.closed}>"

    def phase(self, name: str) -> Phase:
        """A context manager that times its block under this name. Phases nest."""
        return Phase(self, name)

    def timing(self) -> Timing:
        """Collective. Where all ranks' time went, by phase and by kind of call."""
        return Timing(*self._timing())

    def shared_array(self, shape: int | Sequence[int], dtype: DTypeLike = float) -> Array:
        """Zeros in memory that this host's other ranks read in place. Not collective."""
        import numpy

        from ._arrays import outline

        like = outline(shape, dtype)
        return numpy.ndarray(like.shape, like.dtype, self._allocate(like.nbytes))

    def exchange_plan(
        self,
        *,
        dtype: DTypeLike,
        in_length: int | None = None,
        out_length: int | None = None,
        send: IndexLists | None = None,
        targets: IndexLists | None = None,
        receive: IndexLists | None = None,
        sources: IndexLists | None = None,
        row_shape: Sequence[int] = (),
    ) -> _core.ExchangePlan:
        """Collective. A plan that moves row send[d][k] of this rank to row receive[s][k] of rank d.

        Senders that know the places give targets instead of receive, and receivers that know the
        origins give sources instead of send. With only send or only receive, the other side's rows
        lie one after another in rank order, and its length is left out.
        """
        from ._arrays import index_lists, outline

        def side(
            names: tuple[str, str, str],
            length: int | None,
            own: IndexLists | None,
            told: IndexLists | None,
            opposite: IndexLists | None,
        ) -> tuple[int, Array | None, Array | None]:
            length_name, own_name, told_name = names
            if own is not None and told is not None:
                raise ArgumentError(f"give {own_name} or {told_name}, but not both")
            if (length is None) != (own is None and told is None) or (length or 0) < 0:
                raise ArgumentError(f"{own_name} or {told_name} goes with a valid {length_name}")
            if length is None:
                return _PACKED, None, None
            if own is not None:
                return length, *index_lists(own_name, own, self.size)
            assert told is not None and opposite is not None
            counts, indices = index_lists(told_name, told, self.size)
            if (counts != index_lists("the lists", opposite, self.size)[0]).any():
                raise ArgumentError(f"each list of {told_name} needs one entry per row that moves")
            return length, None, indices

        if send is None and receive is None:
            raise ArgumentError("a plan needs send, receive or both")
        row = outline((1, *row_shape), dtype)
        return self._plan(
            row[:0].copy(),
            row.nbytes,
            side(("in_length", "send", "sources"), in_length, send, sources, receive),
            side(("out_length", "receive", "targets"), out_length, receive, targets, send),
        )


def wait_all(requests: Iterable[_core.Request[T]]) -> list[T]:
    """Waits for every request, and returns their results."""
    return [request.wait() for request in list(requests)]


# In the order of their making, which all ranks share.
_open_groups: weakref.WeakKeyDictionary[Group, None] = weakref.WeakKeyDictionary()
_kept_groups: list[Group] = []


def _closed_at_exit(group: Group) -> Group:
    _open_groups[group] = None
    # Closing these waits for the other ranks, whose garbage collectors run at other times.
    if group.size > 1 and (group.hosts > 1 or os.environ.get("COVEY_TRACE")):
        _kept_groups[:] = [group, *(each for each in _kept_groups if not each.closed)]
    return group


def _joined(join: Callable[[], Group]) -> Group:
    """Joining has no place for a signal check, but waiting for a thread does."""
    outcome: list[Group | Exception] = []

    def arrive() -> None:
        try:
            outcome.append(join())
        except Exception as error:
            outcome.append(error)

    _core.openmp_unbind_rank()  # the library would do so for the other thread
    joiner = threading.Thread(target=arrive, daemon=True)
    joiner.start()
    joiner.join()
    group = outcome.pop()
    if isinstance(group, Exception):
        raise group
    return _closed_at_exit(group)


@atexit.register
def _close_open_groups() -> None:
    """MPI must still be there when a group across hosts closes."""
    for group in reversed(list(_open_groups)):
        with suppress(Error):
            group.close()
