"""The communication layer for parallel machine learning."""

from importlib import import_module
from typing import Any

from ._errors import (
    AbortedError,
    ArgumentError,
    DataError,
    DeadlineError,
    Error,
    MismatchError,
    OutOfMemoryError,
    PlatformError,
    RankLostError,
)

__all__ = [
    "AbortedError",
    "ArgumentError",
    "DataError",
    "DeadlineError",
    "Error",
    "MismatchError",
    "OutOfMemoryError",
    "PlatformError",
    "RankLostError",
]

# Imported on first use, since they load NumPy or scikit-learn.
_LAZY = {
    "NMF": "_nmf",
    "LinearClassifier": "_linear",
    "LinearRegressor": "_linear",
    "DensityClassifier": "_density",
    "rate": "_rate",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'covey' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"covey.{_LAZY[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
