"""quality.py BUILD [LEAGUE...]: walk-forward log loss of covey.rate, Elo and Glicko-2.

Each week or year of the last seasons is forecast from all the games before it. The leagues:

tennis    COVEY_BENCH_TENNIS    a folder with atp_matches_2000.csv to atp_matches_2024.csv,
                                of github.com/JeffSackmann/tennis_atp
football  COVEY_BENCH_FOOTBALL  results.csv of github.com/martj42/international_results
nfl       COVEY_BENCH_NFL       data/nfl_games.csv of github.com/fivethirtyeight/nfl-elo-game
afl       COVEY_BENCH_AFL       data/matches of github.com/akareen/AFL-Data-Analysis
"""

import ctypes
import os
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import covey

TITLES = ["date", "home", "away", "home_score", "away_score", "neutral"]


def tennis(folder):
    seasons = [Path(folder) / f"atp_matches_{year}.csv" for year in range(2000, 2025)]
    titles = ["tourney_date", "winner_id", "loser_id", "score"]
    games = pd.concat(pd.read_csv(path, usecols=titles, dtype=str) for path in seasons)
    games = games[~games.score.str.contains("W/O|Walkover", na=False)]
    return games.assign(won=1, lost=0, neutral=True)[[*titles[:3], "won", "lost", "neutral"]]


def football(path):
    titles = ["date", "home_team", "away_team", "home_score", "away_score", "neutral"]
    return pd.read_csv(path)[titles].dropna()


def nfl(path):
    return pd.read_csv(path)[["date", "team1", "team2", "score1", "score2", "neutral"]].dropna()


def afl(folder):
    games = pd.concat(map(pd.read_csv, sorted(Path(folder).glob("matches_*.csv"))))
    for team in "team_1", "team_2":
        games[team] = 6 * games[f"{team}_final_goals"] + games[f"{team}_final_behinds"]
    titles = ["date", "team_1_team_name", "team_2_team_name", "team_1", "team_2"]
    return games[titles].dropna().assign(date=lambda rows: rows.date.str[:10], neutral=False)


# The reader, and the first year that is forecast.
LEAGUES = {
    "tennis": (tennis, 2018),
    "football": (football, 2018),
    "nfl": (nfl, 2001),
    "afl": (afl, 2001),
}


def read(league):
    games = LEAGUES[league][0](os.environ[f"COVEY_BENCH_{league.upper()}"]).set_axis(TITLES, axis=1)
    games = games.assign(date=pd.to_datetime(games.date)).sort_values("date", kind="stable")
    numbers, _ = pd.factorize(pd.concat([games.home, games.away]))
    games["home"], games["away"] = numbers.reshape(2, -1)
    return games.reset_index(drop=True)


def days_of(games):
    return games.date.to_numpy("datetime64[D]").astype(np.int64)


def covey_loss(games, starts, update=False, **settings):
    """`starts` has the first game of each period to forecast."""
    total, ratings, known = 0, None, 0
    for start, end in pairwise([*starts, len(games)]):
        ratings = covey.rate(games[known:start], from_=ratings, n_jobs=1, **settings)
        total += (end - start) * ratings.predict(games[start:end]).log_loss
        ratings, known = (ratings, start) if update else (None, 0)
    return total / (len(games) - starts[0])


def rival_losses(library, games, period, first_scored, glicko):
    """Tuned on as many games before the forecasts, and then on the forecast games themselves."""
    score = (1 + np.sign(games.home_score - games.away_score)) / 2
    columns = [days_of(games), period, games.home, games.away, 1.0 - games.neutral, score]
    table = np.rec.fromarrays(columns, formats="i8,i8,i8,i8,f8,f8")
    players = int(max(games.home.max(), games.away.max())) + 1

    def loss(first, end, point):
        home, *logs = point
        settings = np.r_[home, np.exp(logs), 0, 0]
        settings[1] *= (score == 0.5).any()
        sizes = map(ctypes.c_size_t, (end, first, players))
        return library.walk_forward(table.ctypes, *sizes, settings.ctypes)

    draw = max(2 * np.mean(score == 0.5), 1e-3)
    point = np.r_[0.4, np.log([draw, 1, 0.05, 1, 0.5] if glicko else [draw, 1, 0.15])]
    bounds = [(-2, 2), (-9, 1), (-2, 1), (-7, 1), (-3, 2), (-3, np.log(1.2))][: len(point)]
    earlier = np.searchsorted(period, period[max(2 * first_scored - len(games), 0)])
    for span in (earlier, first_scored), (first_scored, len(games)):
        point = minimize(partial(loss, *span), point, bounds=bounds, options={"eps": 1e-5}).x
        yield loss(first_scored, len(games), point)


def main(build, *leagues):
    library = ctypes.CDLL(str(Path(build) / "lib/libbench-rate-rivals.so"))
    library.walk_forward.restype = ctypes.c_double
    print("| League | Games forecast | Each | Elo | Glicko-2 | covey | With `--from` |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for league in leagues or LEAGUES:
        games = read(league)
        year = games.date.dt.year.to_numpy(np.int64)
        for name, period in {"week": (days_of(games) + 3) // 7, "year": year}.items():
            starts = np.flatnonzero(np.diff(period)) + 1
            starts = starts[year[starts] >= LEAGUES[league][1]]
            cells = [league, f"{len(games) - starts[0]:,}", name]
            for glicko in False, True:
                losses = rival_losses(library, games, period, starts[0], glicko)
                cells.append("{:.4f} ({:.4f})".format(*losses))
            cells += [f"{covey_loss(games, starts, update):.4f}" for update in (False, True)]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
