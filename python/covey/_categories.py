"""Turns the categories of a data frame or an array into the numbers that the library takes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ._errors import ArgumentError, DataError
from ._estimator import Array, Matrix


def _is_frame(X: Matrix) -> bool:
    return hasattr(X, "iloc") and X.ndim == 2


def _holds_words(values: Any) -> bool:
    """Objects may well be numbers, with None for gaps, and text may spell numbers."""
    try:
        np.array([value for value in values if isinstance(value, str | bytes)], float)
    except ValueError:
        return True
    return False


def _found_places(X: Matrix) -> list[int]:
    if _is_frame(X):
        return [
            place
            for place, dtype in enumerate(X.dtypes)
            if dtype.name == "category"
            or (dtype.kind in "OSU" and _holds_words(X.iloc[:, place].unique()))
        ]
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OSU":
        return [place for place, column in enumerate(X.T) if _holds_words(column.tolist())]
    return []


def _places(X: Matrix, chosen: Any) -> list[int]:
    chosen, width = np.asarray(chosen), np.shape(X)[-1]
    if chosen.dtype.kind == "b" and chosen.shape == (width,):
        return np.flatnonzero(chosen).tolist()
    names = list(getattr(X, "columns", ()))
    places = [
        names.index(each) if isinstance(each, str) and each in names else each
        for each in chosen.ravel().tolist()
    ]
    for each in places:
        if type(each) is not int or not -width <= each < width:
            raise ArgumentError(f"categorical_features has {each!r}, which is no column of X")
    return [each % width for each in places]


def _distinct(X: Matrix, place: int) -> tuple[Array, list[Any]]:
    """A column's values in the order in which they come, and each row's number; -1 is a gap."""
    if _is_frame(X):
        numbers, values = X.iloc[:, place].factorize()
        return numbers, values.tolist()
    seen: dict[Any, int] = {}
    numbers = [
        -1 if value is None or value != value else seen.setdefault(value, len(seen))
        for value in X[:, place].tolist()
    ]
    return np.array(numbers, np.intp), list(seen)


@dataclass(frozen=True)
class Categories:
    """For each categorical column's place, the numbers of its values. It never changes."""

    numbers: dict[int, dict[Any, int]] = field(default_factory=dict)

    @staticmethod
    def of(X: Matrix, chosen: Any, find_more: bool) -> Categories:
        places = [] if chosen is None else _places(X, chosen)
        places += _found_places(X) if find_more else []
        return Categories({place: {} for place in sorted(places)})

    def marks(self, width: int) -> Array:
        marks = np.zeros(width, bool)
        marks[list(self.numbers)] = True
        return marks

    def _as_table(self, X: Matrix) -> Matrix:
        if not _is_frame(X):
            X = X.toarray() if issparse(X) else X
            X = X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object)
        if X.ndim != 2 or X.shape[1] <= max(self.numbers):
            raise DataError(f"X has the shape {X.shape}, and too few features for the model")
        return X

    def with_those_of(self, X: Matrix) -> Categories:
        X = self._as_table(X) if self.numbers else X
        grown = {place: dict(known) for place, known in self.numbers.items()}
        for place, known in grown.items():
            for value in _distinct(X, place)[1]:
                known.setdefault(value, len(known))
        return Categories(grown)

    def numbered(self, X: Matrix) -> Matrix:
        """A category that it does not know is a gap."""
        if not self.numbers:
            return X
        X = self._as_table(X)
        table = (
            X.copy(deep=False)
            if _is_frame(X)
            else X.astype(object if X.dtype.kind in "OSU" else float)
        )
        for place, known in self.numbers.items():
            rows, values = _distinct(X, place)
            column = np.array([*(known.get(value, np.nan) for value in values), np.nan])[rows]
            if _is_frame(X):
                table.isetitem(place, column)
            else:
                table[:, place] = column
        return table
