"""Skill through time, from a table of games."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _learn
from ._errors import ArgumentError
from ._games import Games, is_path, source, spell
from ._learning import ranks_for

Array = NDArray[Any]

# A row costs a fit about as much as this many values cost the other learners.
_WORK_PER_ROW = 20


class Rating(NamedTuple):
    """A player's skill at their last game."""

    mean: float
    sigma: float
    games: int
    last_time: float | np.datetime64


class Curve(NamedTuple):
    """A player's skill at each time that they played."""

    time: Array
    mean: Array
    sigma: Array


@dataclass(frozen=True, eq=False)
class Forecast:
    """Each fixture's chances for the side that is listed first.

    If any fixture is a race, of three or more sides, the arrays have an element for every side
    instead. `game` then holds its fixture's index, `side` its name and `place` its expected place.
    `log_loss` and `accuracy` cover the `n_played` fixtures that came with a result.
    """

    win: Array
    draw: Array
    loss: Array
    n_played: int
    log_loss: float
    accuracy: float
    n_new_players: int
    game: Array | None = None
    side: Array | None = None
    place: Array | None = None


_SIDE_FORECAST = np.dtype([("game", np.intp), ("win", float), ("draw", float), ("place", float)])


class Ratings(Mapping[str, Rating]):
    """Maps each player's name to a Rating, best first.

    Attributes
    ----------
    player, mean, sigma, games, last_time : the same as arrays
    rating : what they are ranked by: the mean less three sigmas, after drifting to the last date
    settings : the model's settings, with defaults filled in and after tuning
    home_advantage : its mean and sigma
    columns : the title of the column that was read for each role
    log_evidence, n_iter, converged
    n_games, n_unplayed : games so far, and those of this call that had no result
    n_pools : sets of players that no chain of games joins, whose ratings cannot be compared
    """

    __module__ = "covey"

    def __init__(self, fit: _learn._RateFit, form: dict[str, Any]) -> None:
        self._form, self._state, self._names = form, fit["state"], tuple(fit["names"])
        self._dated, self._settings_text = fit["dated"], fit["settings"]
        self._standings = np.frombuffer(fit["standings"]).reshape(-1, 6)
        self._points = np.frombuffer(fit["points"]).reshape(-1, 3)
        mean, sigma, rating, last_time, games, curve_lengths = self._standings.T.copy()
        self._curve_starts = np.concatenate([[0], curve_lengths.cumsum()]).astype(np.intp)
        self.player: Array = np.array(self._names, dtype=object)
        self.mean: Array = mean
        self.sigma: Array = sigma
        self.rating: Array = rating
        self.games: Array = games.astype(np.int64)
        self.last_time = self._times(last_time)
        self.settings = fit["model"]
        self.home_advantage = fit["home_advantage"]
        self.columns = {role.replace("-", "_"): title for role, title in fit["columns"].items()}
        self.log_evidence = fit["log_evidence"]
        self.n_iter = fit["iterations"]
        self.converged = fit["converged"]
        self.n_games = fit["games"]
        self.n_unplayed = fit["unplayed"]
        self.n_pools = fit["pools"]

    def _times(self, times: Array) -> Array:
        if not self._dated:
            return times
        return np.asarray(np.round(times * 86400).astype("datetime64[s]"))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._names)}

    def _place(self, player: object) -> int:
        """An id that came as "101.0" is listed as "101", and answers to both."""
        name = spell(player) or ""
        whole = name.removesuffix(".0")
        return self._places[whole if name not in self._places and whole.isdigit() else name]

    def __getitem__(self, player: object) -> Rating:
        place = self._place(player)
        mean, sigma = self._standings[place, :2].tolist()
        return Rating(mean, sigma, int(self.games[place]), self.last_time[place])

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        best = zip(self.rating, self.mean, self.sigma, self._names[:10], strict=False)
        rows = ["{:10.3f} {:10.3f} ± {:.3f}  {}".format(*row) for row in best]
        return "\n".join([f"Ratings of {len(self)} players from {self.n_games} games", *rows])

    def curve(self, player: object) -> Curve:
        """The player's skill through time."""
        if not len(self._points):
            raise ArgumentError("the curves were not kept; call rate with curves=True")
        place = self._place(player)
        start, end = self._curve_starts[place : place + 2]
        time, mean, sigma = self._points[start:end].T.copy()
        return Curve(self._times(time), mean, sigma)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each player, and the columns of the command's file."""
        import pandas

        columns = {name: getattr(self, name) for name in ("player", *Rating._fields, "rating")}
        settings = [self._settings_text] + [""] * (len(self) - 1)
        return pandas.DataFrame(columns | {"settings": settings})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the state, for `rate(from_=path)` or `covey rate --from`."""
        _learn.rate_save(self._state, os.fsencode(path))

    def predict(self, fixtures: Games, **columns: str | int | None) -> Forecast:
        """The chances in each of `fixtures`, a table like the games that needs no results."""
        found, names, played, log_loss, accuracy, new_players = _learn.rate_predict(
            *source(fixtures, self._form | _roles(columns)), self._state
        )
        score = played, log_loss, accuracy, new_players
        if not names:
            win, draw, loss = np.frombuffer(found).reshape(-1, 3).T.copy()
            return Forecast(win, draw, loss, *score)
        sides = np.frombuffer(found, _SIDE_FORECAST)
        game, win, draw, place = (sides[name].copy() for name in ("game", "win", "draw", "place"))
        loss = np.maximum(1 - win - draw, 0)
        return Forecast(win, draw, loss, *score, game, np.array(names, dtype=object), place)


def _roles(columns: dict[str, str | int | None]) -> dict[str, str]:
    return {role: "none" if title is None else str(title) for role, title in columns.items()}


def _priors(given: Any) -> bytes | list[tuple[str | None, float, float]]:
    if given is None:
        return []
    if is_path(given):
        return os.fsencode(given)
    if not isinstance(given, Mapping):
        raise ArgumentError("priors must be a path, or map each player to (mean, sigma)")
    return [(spell(player), prior[0], prior[1]) for player, prior in given.items()]


def _state(given: Any) -> bytes | tuple[bytes]:
    if isinstance(given, Ratings):
        return given._state
    if not is_path(given):
        raise ArgumentError("from_ must be Ratings, or the path of a saved state")
    return (os.fsencode(given),)


def _protect(inputs: list[Any], output: str | os.PathLike[str]) -> None:
    for path in filter(is_path, inputs):
        if os.path.exists(path) and os.path.exists(output) and os.path.samefile(path, output):
            raise ArgumentError(f"writing {os.fsdecode(output)} would replace an input")


def _fit(
    games: Games,
    form: dict[str, Any],
    priors: Any,
    from_: Any,
    settings: dict[str, Any],
    n_jobs: int | None,
) -> _learn._RateFit:
    as_priors = from_ is None and isinstance(priors, Ratings)
    if as_priors:
        from_, priors = priors, None
    state = None if from_ is None else _state(from_)
    table, spelling, table_form = (None, spell, form) if games is None else source(games, form)
    work = len(table[0][2]) * _WORK_PER_ROW if isinstance(table, list) and table else None
    ranks = 1 if games is None else ranks_for(n_jobs, work)
    return _learn.rate_fit(
        table, spelling, table_form, _priors(priors), state, as_priors, settings, ranks
    )


def rate(
    games: Games = None,
    *,
    from_: Ratings | str | os.PathLike[str] | None = None,
    save: str | os.PathLike[str] | None = None,
    mean: float = 0.0,
    sigma: float | None = None,
    beta: float = 1.0,
    gamma: float | None = None,
    draw_probability: float | None = None,
    rookie_gap: float | None = None,
    reversion: float | None = None,
    fade: float | None = None,
    fade_time: float | None = None,
    tune: bool = True,
    priors: Mapping[Any, Sequence[Any]] | str | os.PathLike[str] | None = None,
    home_mean: float = 0.0,
    home_sigma: float | None = None,
    online: bool = False,
    curves: bool = False,
    tol: float | None = None,
    max_iter: int | None = None,
    date_format: str | None = None,
    team_separator: str | None = None,
    alike_names: Literal["refuse", "merge", "keep"] = "refuse",
    skip_self_play: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    n_jobs: int | None = None,
    **columns: str | int | None,
) -> Ratings:
    """Rates players or teams through time, as `covey rate` does, with the same defaults.

    Parameters
    ----------
    games : a file's path or several, a data frame, a structured array, or a dict of columns
        A row is a game, or one player's part in a game. A cell may hold a list of players.
    from_ : earlier Ratings, or the path of a saved state
        Go on from there, with only the new games, or with none. Its settings hold unless given.
    save : a path for the state, as in Ratings.save
    mean, sigma, beta, gamma : float
        A new player's skill and its spread; that of a performance; and the drift per day.
    draw_probability : float
        Between equals.
    rookie_gap, reversion, fade : float
        The skill that experience adds; and the rates per day at which skills return to the mean,
        and a lead fades in forecasts. If sigma or gamma is given, None is 0.
    fade_time : float
        The days after which a lead fades no further.
    tune : bool
        Fit the settings that are None. With False, sigma is 6 betas, gamma is 0.03 betas and
        draw_probability is the share of draws.
    priors : earlier Ratings, a mapping from player to (mean, sigma), or a file's path
    home_mean, home_sigma : float
        The home advantage's prior. With home_sigma=0 it is not learned.
    online : bool
        Let no game revise the past.
    curves : bool
        Keep each player's skill through time, for Ratings.curve.
    tol, max_iter
        The move, in betas, that counts as settled, and the most passes over the history.
    date_format, team_separator : str
        "dmy", "mdy", "ymd" or a pattern for strptime; and the text between players in one cell.
    alike_names : "refuse", "merge" or "keep"
        What to do with names such as Ann and ann.
    skip_self_play : bool
        Leave out rows with one name on both sides, which are otherwise refused.
    separator, decimal, header, encoding
        What a file leaves ambiguous.
    n_jobs : int or None
        Threads. None uses all cores, or fewer for a small table.
    **columns
        A role's column where its title is unusual, as in winner="victor", or None for no column.
        The roles are time, winner, loser, draw, home, away, home_score, away_score, neutral, first,
        second, first_score, second_score, result, status, game, player, team, place, score, weight
        and at_home.
    """
    form = _roles(columns) | {
        "date_format": date_format,
        "team_separator": team_separator,
        "alike_names": alike_names,
        "skip_self_play": skip_self_play,
        "separator": separator,
        "decimal": decimal,
        "encoding": encoding,
        "header": None if header is None else "yes" if header else "no",
    }
    settings = {
        "mean": mean,
        "sigma": sigma,
        "beta": beta,
        "gamma": gamma,
        "draw_probability": draw_probability,
        "rookie_gap": rookie_gap,
        "reversion": reversion,
        "fade": fade,
        "fade_time": fade_time,
        "home_mean": home_mean,
        "home_sigma": home_sigma,
        "tune": bool(tune),
        "online": online,
        "curves": curves,
        "tol": tol,
        "max_iter": max_iter,
    }
    if save is not None:
        _protect([*(games if isinstance(games, list | tuple) else [games]), priors], save)
    if games is None and from_ is None:
        raise ArgumentError("give games, or from_")
    fit = _fit(games, form, priors, from_, settings, n_jobs)
    if fit["doubt"]:
        warnings.warn(fit["doubt"], RuntimeWarning, stacklevel=2)
    if not fit["converged"]:
        message = f"the ratings did not settle in {fit['iterations']} iterations; increase max_iter"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    ratings = Ratings(fit, form)
    if save is not None:
        ratings.save(save)
    return ratings
