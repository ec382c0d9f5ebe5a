"""Ranks as new interpreters.

multiprocessing's spawn would run the caller's script again, and cannot take a function from a
notebook.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ._core import memory_file
from ._errors import ArgumentError
from ._outcome import Outcome
from ._processes import Process, run_processes
from ._rank import Seat, loading_work

_START = (
    "import gc, sys; gc.disable(); sys.path[:] = sys.argv[1:]; "
    "from covey._rank import serve_file; serve_file{}"
)


def run_interpreters(
    fn: Callable[..., Any], args: tuple[Any, ...], size: int
) -> list[Outcome[Any]]:
    if loading_work.is_set():  # each rank would start more ranks, without end
        raise ArgumentError(
            "importing the function's module calls covey.run again; "
            'put that call under `if __name__ == "__main__":`'
        )
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]

    def start(seat: Seat, readers: Sequence[int]) -> Process:
        files = work.fileno(), ready.fileno()
        program = _START.format((seat, *files))
        return subprocess.Popen(
            [sys.executable, *flags, "-c", program, *map(str, sys.path)],
            stdin=subprocess.DEVNULL,
            pass_fds=[*files, seat[-1]],
        )

    def hand_out_work() -> None:
        """While the interpreters start, since importing cloudpickle takes half as long."""
        from ._pickling import dump_work

        with work:
            pickle.dump(sys.argv, work)
            dump_work((fn, args), work)
        os.eventfd_write(ready.fileno(), size)

    with (
        open(memory_file(), "wb") as work,
        open(os.eventfd(0, os.EFD_CLOEXEC | os.EFD_SEMAPHORE), "wb") as ready,
    ):
        return run_processes(start, size, hand_out_work)
