"""Progress for the torch.distributed back end.

covey's requests advance only inside its calls, while torch expects work to finish by itself. So a
caller that waits polls, and a thread looks after the work that nobody waits for.
"""

import atexit
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from ._core import Request
from ._errors import DeadlineError, Error
from ._group import Group

Tensors = list[torch.Tensor]
Finish = Callable[[], object] | None

SPIN_SECONDS = 0.005  # before a waiting caller starts to nap
NAP_SECONDS = 0.0002
FUTURE_SECONDS = 0.05  # before get_future leaves the rest to the thread
THREAD_NAP_SECONDS = 0.005
THREAD_IDLE_NAPS = 20  # before the thread ends
BYTES_PER_SECOND = 1e9  # a spell of polling lasts as long as a transfer at this speed


class Done(dist.Work):
    """Work that has finished."""

    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        self._tensors = tensors

    def wait(self, timeout: timedelta | None = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Exception | None:
        return None

    def result(self) -> Tensors:
        self.wait()
        return self._tensors

    def get_future(self) -> Any:
        future: Any = torch.futures.Future()
        future.set_result(self._tensors)
        return future


class Work(Done):
    """Requests under way. `finish` then puts their results where torch wants them."""

    def __init__(
        self, progress: "Progress", requests: list[Request[Any]], tensors: Tensors, finish: Finish
    ) -> None:
        super().__init__(tensors)
        self._progress = progress
        self._requests = requests
        self._finish = finish
        self._transfer_seconds = sum(tensor.nbytes for tensor in tensors) / BYTES_PER_SECOND
        self._done = False
        self._watched = False  # by a caller, so the thread need not
        self._error: Exception | None = None
        self._future: Any = None
        self._future_deadline = float("inf")

    def is_completed(self) -> bool:
        with self._progress.lock:
            if self._done:
                return True
            try:
                if not all(request.test() for request in self._requests):
                    return False
                if self._finish:
                    self._finish()
            except Exception as error:
                self._error = error
            self._done = True
            self._progress.pending.pop(self, None)
            future, self._future = self._future, None
        if future is not None:  # its callbacks may communicate, so the lock is free by now
            future.set_result(None)
        return True

    def _poll(self, seconds: float) -> bool:
        end = time.monotonic() + seconds + self._transfer_seconds
        while not self.is_completed():
            if time.monotonic() >= end:
                return False
        return True

    def finishes_within(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        self._watched = True
        try:
            done = self._poll(SPIN_SECONDS)
            while not done and time.monotonic() < end:
                time.sleep(NAP_SECONDS)
                done = self._poll(0)
        finally:
            self._watched = False
        return done

    def _give_up(self, seconds: float) -> DeadlineError:
        reason = f"an operation of torch.distributed did not finish within {seconds:g} s"
        self._progress.group.abort(reason)
        self.is_completed()
        return DeadlineError(reason)

    def look_after(self) -> None:
        if not self._watched and not self._poll(0) and time.monotonic() > self._future_deadline:
            self._give_up(self._progress.timeout)

    def wait(self, timeout: timedelta | None = None) -> bool:
        seconds = timeout.total_seconds() if timeout else self._progress.timeout
        if not self.finishes_within(seconds):
            raise self._give_up(seconds)
        if self._error:
            raise self._error
        return True

    def exception(self) -> Exception | None:
        return self._error

    def _source_rank(self) -> int:
        self.wait()
        return int(self._requests[0].wait().source)

    source_rank = _source_rank

    def get_future(self) -> Any:
        if self.finishes_within(FUTURE_SECONDS) and not self._error:
            return super().get_future()
        with self._progress.lock:
            future: Any = self._future or torch.futures.Future()
            if self._done:
                future.set_result(None)
            else:
                self._future = future
                self._future_deadline = time.monotonic() + self._progress.timeout
        # torch's C++ sees an error that a callback raises, but not one from set_exception.
        return future.then(lambda _: self.result())


class Progress:
    """One group, the lock that lets several threads use it, and its unfinished work."""

    def __init__(self, group: Group, timeout: float) -> None:
        self.group = group
        self.timeout = timeout
        self.lock = threading.Lock()
        self.pending: dict[Work, None] = {}
        self._process = os.getpid()
        self._thread: threading.Thread | None = None
        self._is_serving = False
        # A thread that is inside torch when the interpreter ends would abort the process.
        atexit.register(self.close)

    def watch(self, requests: list[Request[Any]], tensors: Tensors, finish: Finish) -> Work:
        """The caller holds the lock."""
        work = Work(self, requests, tensors, finish)
        self.pending[work] = None
        if not self._is_serving:
            self._thread = threading.Thread(target=self._serve, name="covey progress", daemon=True)
            self._thread.start()
            self._is_serving = True
        return work

    def _serve(self) -> None:
        idle_naps = 0
        while True:
            time.sleep(THREAD_NAP_SECONDS)
            with self.lock:
                unfinished = list(self.pending)
                idle_naps = 0 if unfinished else idle_naps + 1
                if idle_naps > THREAD_IDLE_NAPS or (self.group.closed and not unfinished):
                    self._is_serving = False
                    return
            for work in unfinished:
                work.look_after()

    def close(self) -> None:
        atexit.unregister(self.close)
        if os.getpid() != self._process:
            return
        end = time.monotonic() + FUTURE_SECONDS
        for work in list(self.pending):
            work.finishes_within(end - time.monotonic())
        if not self.lock.acquire(timeout=FUTURE_SECONDS):  # another thread is in a blocking call
            self.group.abort("its process group was shut down during a call")
            self.lock.acquire()
        with suppress(Error):  # a failure has reached whoever waited
            self.group.close()
        self.lock.release()
        for work in list(self.pending):
            work.is_completed()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()
