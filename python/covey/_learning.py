"""What all learners share. It does not need scikit-learn."""

import os
from numbers import Integral

from ._core import usable_cores
from ._errors import ArgumentError

# Work, in values to go over, below which starting a thread takes longer than it saves.
_VALUES_PER_RANK = 20_000


def ranks_for(n_jobs: int | None, values: int | None = None) -> int:
    """The number of threads for a job that goes over `values` values."""
    if n_jobs is None:
        if values is not None and values < 2 * _VALUES_PER_RANK:
            return 1
        ranks = usable_cores()
        # joblib sets this in its workers, so that a parallel search does not crowd the cores.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        if limit.isdecimal():
            ranks = min(ranks, int(limit))
        return max(1, ranks if values is None else min(ranks, values // _VALUES_PER_RANK))
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ArgumentError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}")
    return int(n_jobs if n_jobs > 0 else max(1, usable_cores() + 1 + n_jobs))
