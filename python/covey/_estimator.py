"""What the estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError, DataError

try:
    from scipy.sparse import csr_array, csr_matrix, issparse
    from sklearn.utils import assert_all_finite, get_tags
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_non_negative, validate_data
except ImportError as error:
    raise ImportError(
        "covey's estimators need scikit-learn 1.6 or later: pip install scikit-learn"
    ) from error

Array = NDArray[Any]
Matrix = Any  # array-like, a data frame or a SciPy sparse matrix

# The library reads these in place. Any other type becomes the first.
DTYPES = [np.float64, np.float32, np.uint8]


def _is_plain_matrix(X: Matrix) -> bool:
    return (
        type(X) in (np.ndarray, csr_array, csr_matrix)
        and X.ndim == 2
        and 0 not in X.shape
        and X.dtype in DTYPES
    )


def _is_plain_target(y: Any, rows: int) -> bool:
    return (
        type(y) is np.ndarray
        and y.shape == (rows,)
        and y.flags.c_contiguous
        and (y.dtype.kind in "iub" or (y.dtype.kind == "f" and bool(np.isfinite(y).all())))
    )


@contextmanager
def naming_times(X: Matrix) -> Iterator[None]:
    """Beside other columns, those of times make NumPy fail without saying which."""
    try:
        yield
    except TypeError as error:
        dtypes = X.dtypes.items() if hasattr(X, "iloc") and X.ndim == 2 else ()
        if not (times := {name: dtype.kind for name, dtype in dtypes if dtype.kind in "Mm"}):
            raise
        name, kind = next(iter(times.items()))
        start = " - start" if kind == "M" else ""
        raise DataError(
            f"X has dates or durations in {list(times)}; drop them, or turn them into numbers, "
            f"as with (X[{name!r}]{start}).dt.total_seconds()"
        ) from error


def validated(estimator: Any, X: Matrix, *y: Any, accept_sparse: Any, reset: bool = True) -> Any:
    """Checks X, or X and y, but leaves X's values to the library, which reads them anyway."""
    # On a small batch, scikit-learn takes as long to pass such arrays as the library to learn them.
    if (
        _is_plain_matrix(X)
        and (not y or _is_plain_target(y[0], X.shape[0]))
        and not hasattr(estimator, "feature_names_in_")
        and (reset or getattr(estimator, "n_features_in_", None) == X.shape[1])
    ):
        estimator.n_features_in_ = X.shape[1]
        return (X, *y) if y else X
    rules = {"accept_sparse": accept_sparse, "dtype": DTYPES, "ensure_all_finite": False}
    with naming_times(X):
        return validate_data(estimator, X, *y, reset=reset, **rules)


def packed(X: Matrix) -> Matrix:
    """X as the library takes it, without a copy if it is so already."""
    if issparse(X):
        parts = X.data, X.indices, X.indptr
        return (
            X if all(part.flags.c_contiguous and part.flags.aligned for part in parts) else X.copy()
        )
    return X if X.flags.forc and X.flags.aligned else X.copy()


@contextmanager
def reading(estimator: Any, X: Matrix, nonnegative: bool = False) -> Iterator[None]:
    """When the library refuses X, adds the words that scikit-learn's tools look for."""
    try:
        yield
    except DataError as error:
        try:
            assert_all_finite(X, allow_nan=get_tags(estimator).input_tags.allow_nan, input_name="X")
            if nonnegative:
                check_non_negative(X, type(estimator).__name__)
        except ValueError as customary:
            error.args = (f"{str(customary).rstrip('.')}: {error}",)
        raise


def check_range(name: str, value: Any, most: float = inf) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= most or value == inf:
        wanted = "0 or more" if most == inf else f"from 0 to {most}"
        raise ArgumentError(f"{name} must be a number, {wanted}, not {value!r}")
    return float(value)


def encode_labels(y: Array) -> tuple[Array, Array]:
    """The classes in order, and each label's place among them."""
    if y.dtype.kind in "iub" and int(y.min()) >= -1 and int(y.max()) < 1 << 16:
        # Counting is some ten times as fast as sorting, which can take as long as a fit.
        bins = y.astype(np.intp, copy=False) + 1
        seen = np.bincount(bins) > 0
        classes = (np.flatnonzero(seen) - 1).astype(y.dtype)
        return classes, (seen.cumsum(dtype=np.int32) - 1).take(bins)
    check_classification_targets(y)
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y).astype(np.int32)


def encode_batch(y: Array, known: Array | None, given: ArrayLike | None) -> tuple[Array, Array]:
    """The same for fitting further, where the classes are `known` or `given` at the start."""
    present, places = encode_labels(y)
    classes = known if given is None else np.unique(np.asarray(given))
    if classes is None:
        return present, places
    if known is not None and not np.array_equal(known, classes):
        raise ArgumentError(f"classes={classes} differs from the earlier classes, {known}")
    place_of = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in present.tolist() if label not in place_of]:
        raise DataError(
            f"y has the label {unknown[0]!r}, which is not among the classes {classes}; "
            "give all classes in the first call of partial_fit"
        )
    return classes, np.array([place_of[label] for label in present.tolist()], np.int32)[places]
