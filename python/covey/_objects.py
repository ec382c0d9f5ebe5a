"""Python objects between ranks, as pickles. Every rank gets a copy, the sender too."""

import pickle
from array import array
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, TypeVar

from . import _core
from ._errors import ArgumentError

T = TypeVar("T")


def _dumps(value: object) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):  # a lambda, or a class that has no module here
        from ._pickling import dumps

        return dumps(value)


def _loads_each(pickles: bytearray, sizes: Sequence[int]) -> list[Any]:
    view = memoryview(pickles)
    ends = accumulate(sizes)
    return [pickle.loads(view[end - size : end]) for size, end in zip(sizes, ends, strict=True)]


class ObjectCalls(_core.Group):
    """The methods of Group that take any picklable object."""

    def _all_sizes(self, data: bytes) -> Sequence[int]:
        sizes = array("Q", [len(data)] * self.size)
        self.allgather(sizes[:1], sizes)
        return sizes

    def broadcast_object(self, value: object = None, root: int = 0) -> Any:
        """A copy of the root's value."""
        data = _dumps(value) if self.rank == root else b""
        (size,) = self.broadcast(array("Q", [len(data)]), root)
        return pickle.loads(self.broadcast(data or bytearray(size), root))

    def gather_objects(self, value: T, root: int = 0) -> list[T] | None:
        """The list of all ranks' values on the root, and None elsewhere."""
        data = _dumps(value)
        sizes = self._all_sizes(data)
        pickles = bytearray(sum(sizes) if self.rank == root else 0)
        self.gather(data, pickles, root, sizes)
        return _loads_each(pickles, sizes) if self.rank == root else None

    def allgather_objects(self, value: T) -> list[T]:
        """The list of all ranks' values."""
        data = _dumps(value)
        sizes = self._all_sizes(data)
        return _loads_each(self.allgather(data, bytearray(sum(sizes)), sizes), sizes)

    def scatter_objects(self, values: Sequence[object] | None = None, root: int = 0) -> Any:
        """Rank r gets a copy of the root's values[r]."""
        parts = [b""] * self.size
        if self.rank == root:
            if values is None or len(values) != self.size:
                raise ArgumentError(f"the root needs one value for each of the {self.size} ranks")
            parts = [_dumps(value) for value in values]
        sizes = self.broadcast(array("Q", map(len, parts)), root)
        return pickle.loads(self.scatter(b"".join(parts), bytearray(sizes[self.rank]), root, sizes))

    def allmerge(self, value: T, merge: Callable[[T, T], T]) -> T:
        """Reduces all ranks' values by an associative merge(lower ranks', higher ranks')."""

        def merge_pickles(left: bytes, right: bytes) -> bytes:
            return _dumps(merge(pickle.loads(left), pickle.loads(right)))

        merged: T = pickle.loads(self._allmerge(_dumps(value), merge_pickles))
        return merged

    def send_object(self, value: object, to: int, tag: int = 0) -> None:
        """Sends a message for receive_object."""
        self.send(_dumps(value), to, tag)

    def receive_object(self, source: int | None = None, tag: int | None = None) -> Any:
        """The value of a message from send_object. None matches any source or tag."""
        envelope = self.probe(source, tag)
        data = bytearray(envelope.nbytes)
        self.receive(data, envelope.source, envelope.tag)
        return pickle.loads(data)
