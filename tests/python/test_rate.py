"""covey.rate, against the command and closed forms."""

import pickle
import subprocess
import sys
from math import pi, sqrt
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from learning import command, interrupt
from numpy.testing import assert_allclose, assert_array_equal

import covey

random = np.random.default_rng(0)
TEAMS = np.array(["Côte d'Ivoire", "Peru", "Mali", "Fiji", "Oman", "Cuba"])
HOME = random.integers(0, 6, 200)
AWAY = (HOME + random.integers(1, 6, 200)) % 6
GAMES = pd.DataFrame(
    {
        "date": np.datetime64("1965-01-01") + random.integers(0, 4000, 200),
        "home_team": TEAMS[HOME],
        "away_team": TEAMS[AWAY],
        "home_score": random.poisson(1 + HOME / 2),
        "away_score": random.poisson(0.7 + AWAY / 2),
        "neutral": random.random(200) < 0.2,
    }
)


def assert_same(ratings, expected):
    assert list(ratings) == list(expected)
    assert_allclose([ratings.mean, ratings.sigma], [expected.mean, expected.sigma], atol=1e-9)


def test_one_game_has_a_closed_form():
    ratings = covey.rate({"winner": ["Ann"], "loser": ["Bo"]}, sigma=2, gamma=0)
    gain = 4 / sqrt(10) * sqrt(2 / pi)
    assert ratings["Ann"][:3] == pytest.approx((gain, sqrt(4 - gain**2), 1))
    assert ratings["Bo"].mean == pytest.approx(-gain)
    assert ratings.log_evidence == pytest.approx(np.log(0.5))
    forecast = ratings.predict({"first": ["Ann", "Cy"], "second": ["Bo", "Di"]})
    lead = NormalDist(2 * gain, sqrt(2 * (5 - gain**2)))
    assert_allclose(forecast.win, [1 - lead.cdf(0), 0.5])
    assert (forecast.n_new_players, forecast.n_played) == (2, 0)


@pytest.mark.parametrize(
    "flags, settings",
    [
        ("", {}),
        ("--no-tune", {"tune": False}),
        ("--beta 4 --mean 25 --online", {"beta": 4, "mean": 25, "online": True}),
        ("--tune --gamma 0.01 --no-home", {"tune": True, "gamma": 0.01, "home_sigma": 0}),
    ],
)
def test_it_gives_the_commands_results(tmp_path, flags, settings):
    GAMES.to_csv(tmp_path / "games.csv", index=False)
    outputs = "-o ratings.csv --curves curves.csv --fixtures games.csv --predictions chances.csv"
    summary = command(tmp_path, *f"rate games.csv {outputs} {flags}".split())
    ratings = pickle.loads(pickle.dumps(covey.rate(GAMES, curves=True, n_jobs=2, **settings)))
    assert ratings.log_evidence == pytest.approx(summary["log_evidence"])

    expected, frame = pd.read_csv(tmp_path / "ratings.csv"), ratings.to_frame()
    assert list(frame.player) == list(expected.player)
    assert list(frame) == list(expected)
    numbers = ["mean", "sigma", "games", "rating"]
    assert_allclose(frame[numbers], expected[numbers], atol=1e-4)

    curve = pd.read_csv(tmp_path / "curves.csv", parse_dates=["date"]).query("player == 'Mali'")
    assert_array_equal(ratings.curve("Mali").time, curve.date)
    assert_allclose(ratings.curve("Mali").mean, curve["mean"], atol=1e-4)
    assert ratings["Mali"].last_time == curve.date.max()

    chances, forecast = pd.read_csv(tmp_path / "chances.csv"), ratings.predict(GAMES)
    for outcome in "win", "draw", "loss":
        assert_allclose(getattr(forecast, outcome), chances[outcome], atol=1e-4)
    assert forecast.n_played == 200


FORMS = {
    "lists": lambda: GAMES.to_dict("list"),
    "arrays": lambda: {title: column.to_numpy() for title, column in GAMES.items()},
    "records": lambda: GAMES.to_records(index=False),
    "text": lambda: GAMES.astype(str),
    "categories": lambda: GAMES.astype("category"),
    "nullable": GAMES.convert_dtypes,
    "date index": lambda: GAMES.set_index("date"),
    "unnamed index": lambda: GAMES.set_index("date").rename_axis(None),
    "date objects": lambda: GAMES.assign(date=GAMES.date.dt.date),
    "time zone": lambda: GAMES.assign(date=GAMES.date.dt.tz_localize("UTC")),
    "other columns": lambda: GAMES.assign(notes=[{"a": 1}, None] * 100, length=pd.Timedelta("2h")),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_table_gives_the_same_ratings(form):
    assert_same(covey.rate(FORMS[form]()), covey.rate(GAMES))


def test_a_file_with_titles_of_its_own(tmp_path):
    table = GAMES.rename(columns={"home_score": "für", "date": "Tag"})
    table.to_csv(tmp_path / "games.txt", sep=";", date_format="%d.%m.%Y", index=False)
    ratings = covey.rate(tmp_path / "games.txt", home_score="für", time="Tag", date_format="dmy")
    assert_same(ratings, covey.rate(GAMES))
    assert ratings.columns["home_score"] == "für"


@pytest.mark.parametrize("dtype", [float, "Int64", object])
def test_games_without_a_result_are_left_out(dtype):
    table = GAMES.astype({"home_score": dtype, "away_score": dtype})
    table.loc[190:, ["home_score", "away_score"]] = None
    ratings = covey.rate(table)
    assert_same(ratings, covey.rate(GAMES[:190]))
    assert (ratings.n_games, ratings.n_unplayed) == (190, 10)


def test_several_files_are_one_history(tmp_path):
    GAMES[:90].to_csv(tmp_path / "a.csv", index=False)
    GAMES[90:].iloc[:, ::-1].to_csv(tmp_path / "b.csv", sep=";", encoding="utf-8")
    whole = covey.rate(GAMES)
    assert_allclose(covey.rate(sorted(tmp_path.glob("*.csv"))).mean, whole.mean)
    assert covey.rate(tmp_path.glob("*.csv")).n_games == len(GAMES)


@pytest.mark.parametrize(
    "change",
    [
        {"date": GAMES.date.dt.strftime("%Y%m%d").astype(float)},
        {"date": GAMES.date.dt.strftime("%d%m%Y").astype(int)},
        {"date": GAMES.date.dt.strftime("%Y%m%d%H%M%S").astype(int)},
        {"neutral": GAMES.neutral.map({True: "yes", False: "NA"})},
        {"neutral": GAMES.neutral.map({True: 1.0})},
    ],
)
def test_a_frame_is_read_as_its_file_is(change, tmp_path):
    games = GAMES.assign(**change)
    games.to_csv(tmp_path / "games.csv")
    expected = covey.rate(GAMES)
    for ratings in covey.rate(games), covey.rate(tmp_path / "games.csv"):
        assert_allclose(ratings.mean, expected.mean)
        assert_array_equal(ratings.last_time, expected.last_time)


def test_a_frame_draws_a_files_questions():
    games = {"away": ["a", "b", "a"], "home": ["b", "c", "c"], "score": ["0-1", "2-0", "W/O"]}
    with pytest.raises(covey.DataError, match="away_score='score'"):
        covey.rate(games)
    ratings = covey.rate(games | {"year": [2001, 2003, 2005]}, away_score="score")
    assert (next(iter(ratings)), ratings.n_unplayed, ratings["b"].last_time) == ("b", 1, 2003)


def test_numbers_serve_as_names():
    large = 2**63 + 1
    ratings = covey.rate({"winner": np.array([large], np.uint64), "loser": np.array([7.0])})
    assert list(ratings) == [str(large), "7"]
    assert ratings[large].mean > 0 > ratings[7].mean
    assert 8 not in ratings


def test_a_team_is_a_list_or_has_a_separator():
    lists = covey.rate({"winner": [["A", "B+"], ["A"]], "loser": [("C", "D"), "C"]})
    text = covey.rate({"winner": ["A&B+", "A"], "loser": ["C&D", "C"]}, team_separator="&")
    assert_same(lists, text)
    assert sorted(lists) == ["A", "B+", "C", "D"]


def test_names_that_are_alike():
    games = {"winner": ["Ann", "ann"], "loser": ["Bo", "Bo"]}
    with pytest.raises(covey.DataError, match="give alike_names='merge'"):
        covey.rate(games)
    assert len(covey.rate(games, alike_names="merge")) == 2
    assert len(covey.rate(games, alike_names="keep")) == 3


def test_priors_from_ratings_a_dict_or_a_file(tmp_path):
    games = GAMES.sort_values("date")
    earlier = covey.rate(games[:100])
    earlier.to_frame().to_csv(tmp_path / "priors.csv", index=False)
    later = covey.rate(games[100:], priors=earlier)
    assert_same(covey.rate(games[100:], priors=tmp_path / "priors.csv"), later)
    assert covey.rate(GAMES, priors={"Peru": (9, 0)}, gamma=0)["Peru"].mean == pytest.approx(9)
    earlier.to_frame()[["player", "mean", "sigma"]].to_csv(tmp_path / "bare.csv", index=False)
    with pytest.warns(RuntimeWarning, match="use save and from_"):
        covey.rate(games[100:], priors=tmp_path / "bare.csv")
    with pytest.warns(RuntimeWarning, match="older than the priors"):
        covey.rate(games, priors=earlier)
    # Dates say nothing of rounds, so the drift is fitted anew.
    cup = covey.rate(
        {"round": [1], "winner": ["Peru"], "loser": ["Mali"]}, priors=earlier, time="round"
    )
    assert cup["Peru"].last_time == 1 and np.isnan(cup["Oman"].last_time)
    assert cup.settings["sigma"] == earlier.settings["sigma"]


@pytest.mark.parametrize("alike_names", ["refuse", "keep"])
def test_a_name_means_the_same_in_games_priors_and_lookups(alike_names):
    games = {"winner": ["101.0"], "loser": ["'=x"]}
    priors = {"101.0": (9, 0), "'=x": (4, 0)}
    ratings = covey.rate(games, priors=priors, alike_names=alike_names, curves=True)
    assert list(ratings) == ["101", "=x"]
    assert_allclose(ratings.mean, [9, 4])
    assert ratings["101.0"] == ratings[101] and len(ratings.curve("101.0").mean) == 1
    assert "102.0" not in ratings


def test_states_pass_between_python_and_the_command(tmp_path):
    games = GAMES.sort_values("date", kind="stable")
    whole, earlier = covey.rate(games), covey.rate(games[:150], save=tmp_path / "early")
    assert_same(covey.rate(games[150:], from_=pickle.loads(pickle.dumps(earlier))), whole)
    games[150:].to_csv(tmp_path / "later.csv", index=False)
    command(tmp_path, "rate", "later.csv", "--from", "early", "--save", "late")
    loaded = covey.rate(from_=tmp_path / "late")
    assert_allclose(loaded.rating, whole.rating, atol=1e-5)
    assert_allclose(loaded.predict(GAMES).win, whole.predict(GAMES).win, atol=1e-5)
    assert (loaded.n_games, loaded["Mali"][2:]) == (200, whole["Mali"][2:])
    for idle in games[:0], games[:3].assign(home_score=np.nan, away_score=np.nan):
        assert_same(covey.rate(idle, from_=loaded), loaded)
    with pytest.raises(covey.DataError, match="give only the new games"):
        covey.rate(games, from_=loaded)
    with pytest.raises(covey.ArgumentError, match="gamma stays as the state has it"):
        covey.rate(from_=loaded, gamma=1)
    with pytest.raises(covey.DataError, match="not a model"):
        covey.rate(from_=tmp_path / "later.csv")
    with pytest.raises(covey.ArgumentError, match="would replace an input"):
        covey.rate([tmp_path / "later.csv"], save=tmp_path / "later.csv")


def test_a_race_is_forecast_side_by_side():
    ratings = covey.rate(GAMES)
    names = ["Peru", "Cuba", "Oman", "Mali", "Fiji"]
    forecast = ratings.predict({"race": [7, 7, 7, 8, 8], "player": names})
    assert (list(forecast.side), list(forecast.game)) == (names, [0, 0, 0, 1, 1])
    assert (forecast.win[:3].sum(), forecast.place[:3].sum()) == pytest.approx((1, 6))
    pair = ratings.predict({"first": ["Mali"], "second": ["Fiji"]})
    assert_allclose(forecast.win[3:], [pair.win[0], pair.loss[0]])
    assert pair.side is None


@pytest.mark.parametrize(
    "games, settings, error, words",
    [
        ({"a": ["x"], "b": ["y"]}, {}, covey.DataError, "give winner and loser"),
        ({"winner": ["x", "y"], "loser": ["y"]}, {}, covey.DataError, "has 1 rows"),
        ({"winner": ["x", None], "loser": ["y", "x"]}, {}, covey.DataError, "row 2"),
        ({"winner": ["x\0y"], "loser": ["x"]}, {}, covey.DataError, "NUL"),
        (GAMES, {"time": "--day"}, covey.DataError, 'no column "--day" for time'),
        (GAMES, {"sigmaa": 1}, TypeError, "sigmaa"),
        (GAMES, {"sigma": -1}, covey.ArgumentError, "sigma must be"),
        (GAMES[:0], {}, covey.DataError, "no games"),
        ([1, 2], {}, covey.ArgumentError, "not a list"),
        ("missing.csv", {}, covey.Error, "missing.csv"),
    ],
)
def test_refusals_name_the_cause(games, settings, error, words):
    with pytest.raises(error, match=words):
        covey.rate(games, **settings)


def test_it_warns_when_it_has_not_converged():
    with pytest.warns(RuntimeWarning, match="increase max_iter"):
        assert not covey.rate(GAMES, max_iter=1).converged


def test_ctrl_c():
    interrupt(lambda: covey.rate(GAMES, tol=0, max_iter=2**31 - 1, n_jobs=2))


def test_it_needs_numpy_alone():
    code = "import covey, sys; covey.rate({'winner': ['a'], 'loser': ['b']}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).split()
    assert not {"sklearn", "scipy", "pandas"} & set(loaded)
