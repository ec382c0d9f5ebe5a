"""Turns a table of games into columns that the library reads by the rules for a file."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._errors import ArgumentError

Games = Any  # paths, a data frame, a structured array or a mapping from titles to columns
Column = tuple[str, str, Any]  # title, kind and values

# Joins the players of a team that is given as a list. No name holds it.
_UNIT_SEPARATOR = "\x1f"


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def spell(cell: Any, team_separator: str = _UNIT_SEPARATOR) -> str | None:
    """A cell as a file would have it, or None if it is missing."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, Integral | np.bool_):
        return str(int(cell))
    if isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        return team_separator.join(spell(player) or "" for player in cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    # NaN and NaT differ from themselves, and pandas.NA will not say.
    equal = cell == cell
    if not isinstance(equal, bool | np.bool_) or not equal:
        return None
    if isinstance(cell, Real) and float(cell).is_integer():
        return str(int(float(cell)))
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _titled_columns(table: Games) -> Iterable[tuple[Any, Any]]:
    if isinstance(table, Mapping):
        return table.items()
    if hasattr(table, "reset_index") and hasattr(table, "columns"):
        # A pandas index often holds the dates, which must not be lost.
        index = table.index
        levels = [(name, index.get_level_values(i)) for i, name in enumerate(index.names)]
        return [
            *(
                ("date" if name is None else name, level)
                for name, level in levels
                if name is not None or level.dtype.kind == "M"
                if ("date" if name is None else name) not in table.columns
            ),
            *table.items(),
        ]
    for titles in (
        getattr(getattr(table, "dtype", None), "names", None),  # NumPy
        getattr(table, "column_names", None),  # Arrow
        getattr(table, "columns", None),  # Polars
    ):
        if titles is not None:
            return [(title, table[title]) for title in titles]
    raise ArgumentError(
        "games must be a path or a list of them, a data frame or a dict of columns, "
        f"not a {type(table).__name__}"
    )


def _column(title: str, values: Any) -> Column:
    if isinstance(values, list | tuple | range):
        return title, "cells", list(values)
    if np.ma.is_masked(values):
        return title, "cells", values.tolist()
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "tz", None):
        values = values.to_numpy("datetime64[us]")
    array = np.asarray(values)
    if array.ndim == 0:
        raise ArgumentError(f'column "{title}" must be a list or an array')
    kind = array.dtype.kind if array.ndim == 1 else "O"
    if kind == "f" and not isinstance(dtype, np.dtype) and np.any(np.abs(array) >= 2**53):
        # Integers became floats for the sake of a missing one, and would lose digits.
        return title, "cells", list(values)
    if kind == "M":
        return title, "days", (array - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    if kind == "m":
        return title, "reals", array / np.timedelta64(1, "D")
    if kind == "f":
        return title, "reals", np.require(array, np.float64, ["C", "A"])
    if kind in "iub" and np.can_cast(array.dtype, np.int64):
        return title, "integers", np.require(array, np.int64, ["C", "A"])
    return title, "cells", array.tolist()


def source(
    games: Games, form: dict[str, Any]
) -> tuple[tuple[bytes, ...] | list[Column], Any, dict[str, Any]]:
    """The first three arguments of the library's calls."""
    if is_path(games):
        games = [games]
    elif isinstance(games, Iterator):  # as Path.glob gives
        games = list(games)
    if isinstance(games, list | tuple) and games and all(map(is_path, games)):
        return tuple(map(os.fsencode, games)), spell, form
    separator = form["team_separator"] or _UNIT_SEPARATOR
    columns = [_column(str(title), values) for title, values in _titled_columns(games)]
    return columns, lambda cell: spell(cell, separator), form | {"team_separator": separator}
