"""The communication layer for parallel machine learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core import Envelope, ExchangePlan, Mail, Mailbox, Request, test_any, usable_cores, wait_any
from ._core import version as __version__
from ._errors import (
    AbortedError,
    ArgumentError,
    DataError,
    DeadlineError,
    DeadlockError,
    Error,
    MismatchError,
    OutOfMemoryError,
    PlatformError,
    RankLostError,
)
from ._group import Group, wait_all
from ._run import run
from ._timing import Spread, Timing, TimingRow
from ._torch_plugin import register_torch_backend

if TYPE_CHECKING:
    from ._arrays import indexed as indexed
    from ._density import DensityClassifier as DensityClassifier
    from ._linear import LinearClassifier as LinearClassifier
    from ._linear import LinearRegressor as LinearRegressor
    from ._nmf import NMF as NMF
    from ._rate import Ratings as Ratings
    from ._rate import rate as rate

__all__ = [
    "AbortedError",
    "ArgumentError",
    "DataError",
    "DeadlineError",
    "DeadlockError",
    "Envelope",
    "Error",
    "ExchangePlan",
    "Group",
    "Mail",
    "Mailbox",
    "MismatchError",
    "OutOfMemoryError",
    "PlatformError",
    "RankLostError",
    "Request",
    "Spread",
    "Timing",
    "TimingRow",
    "__version__",
    "register_torch_backend",
    "run",
    "test_any",
    "usable_cores",
    "wait_all",
    "wait_any",
]

# Imported on first use, since they load NumPy or scikit-learn.
_LAZY = {
    "indexed": "_arrays",
    "NMF": "_nmf",
    "LinearClassifier": "_linear",
    "LinearRegressor": "_linear",
    "DensityClassifier": "_density",
    "Ratings": "_rate",
    "rate": "_rate",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'covey' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"covey.{_LAZY[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
