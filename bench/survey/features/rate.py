"""Ratings through time, beside TrueSkillThroughTime.jl and its Python version.

COVEY_BENCH_JULIA is a julia that finds the first package, and COVEY_BENCH_TTT_PYTHON a python that
has the second. covey runs with its defaults, and the peers are given the settings that it fitted.
"""

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from measure import Row, growth_of, in_turns, output_of, seconds_of

DRIVERS = Path(__file__).resolve().parents[2] / "rate"
SIGMA, GAMMA = 1.2, 0.025
PEER_ITERATIONS = 10
MOST_DIFFERENCE = 0.01  # in sigmas, between a player's two ratings

GIVEN = [
    "Ana",
    "Björn",
    "Chidi",
    "Dmitri",
    "Émile",
    "Fatima",
    "Guðrún",
    "Hiroshi",
    "Inés",
    "Jamal",
    "Kai",
    "Łucja",
]
FAMILY = [
    "Abara",
    "Brown",
    "Çelik",
    "Dvořák",
    "Eriksson",
    "García",
    "Hosseini",
    "Ivanova",
    "Li",
    "Nguyễn",
    "O'Neill",
]


class League(NamedTuple):
    games: int
    players: int
    years: int

    def path(self, place):
        return place.work / f"league-{self.games}-{self.players}-{self.years}.csv"


JOBS = {"small": League(600, 24, 3), "large": League(100_000, 4000, 5)}
USUAL = League(300_000, 10_000, 3)
TENFOLD = {
    "300,000 games": USUAL._replace(games=3_000_000),
    "10,000 players": USUAL._replace(players=100_000),
    "3 years": USUAL._replace(years=30),
}


def write_league(league, path):
    """Some players are far more active than others, and skills drift from month to month."""
    random = np.random.default_rng(league)
    day = np.sort(random.integers(365 * league.years, size=league.games))
    activity = random.gamma(2, size=league.players)
    one, other = random.choice(league.players, (2, league.games), p=activity / activity.sum())
    other = np.where(one == other, (other + 1) % league.players, other)
    skill, lead = random.normal(0, SIGMA, league.players), random.normal(0, 2**0.5, league.games)
    for month in np.split(np.arange(league.games), np.flatnonzero(np.diff(day // 30)) + 1):
        lead[month] += skill[one[month]] - skill[other[month]]
        skill += random.normal(0, GAMMA * 30**0.5, league.players)
    margin, fewer = np.trunc(lead / 0.36).clip(-4, 4).astype(int), random.poisson(1, league.games)
    names = np.array(
        [f"{GIVEN[i % 12]} {FAMILY[i % 11]} {i // 132 + 1}" for i in range(league.players)], object
    )
    dates = (np.datetime64("1995-01-01") + np.arange(day[-1] + 1)).astype(str).astype(object)
    columns = (
        dates[day],
        names[one],
        names[other],
        fewer + margin.clip(0),
        fewer - margin.clip(None, 0),
    )
    titles = "Date", "Player 1", "Player 2", "Score 1", "Score 2"
    pd.DataFrame(dict(zip(titles, columns, strict=True))).to_csv(path, index=False)


def prepare(place, part):
    for league in [USUAL, *TENFOLD.values()] if part == "growth" else [JOBS[part]]:
        if not league.path(place).exists():
            write_league(league, league.path(place))


def check_agreement(ours, theirs):
    """The peer stops long before the common level settles, so that is left out."""
    ours, theirs = (pd.read_csv(path, index_col="player") for path in (ours, theirs))
    gap = ours["mean"] - theirs["mean"]
    worst = (abs(gap - gap.median()) / ours["sigma"]).max(skipna=False)
    print(f"rate: the ratings differ by at most {worst:.3f} sigmas", file=sys.stderr)
    if not worst < MOST_DIFFERENCE:
        raise SystemExit("rate: the ratings differ from the peer's")


def in_python(games, out):
    import covey

    ratings = covey.rate(games)
    ratings.to_frame().to_csv(out, columns=["player", "mean", "sigma"], index=False)


def time_peers(place, part):
    """For each, its name, its seconds as a process, and its seconds inside one."""
    peers = {"TrueSkillThroughTime.jl": [os.environ["COVEY_BENCH_JULIA"], DRIVERS / "peer.jl"]}
    if part == "small":  # where it can win, having nothing to compile
        peers["trueskillthroughtime"] = [os.environ["COVEY_BENCH_TTT_PYTHON"], DRIVERS / "peer.py"]
    files = JOBS[part].path(place), place.work / "peer.csv"
    summary = output_of(place.covey, "rate", files[0], "--quiet", "--summary", "/dev/stdout")
    settings = [
        json.loads(summary)["model"][name] for name in ("sigma", "gamma", "draw_probability")
    ]
    for name, words in peers.items():
        printed = []
        words += [*files, *settings, PEER_ITERATIONS]
        whole = seconds_of(lambda: printed.append(output_of(*words)))  # noqa: B023
        yield name, whole, float(printed[0])


def rows(place, part):
    league = JOBS[part]
    games, peers = league.path(place), list(time_peers(place, part))
    outs = {name: place.work / f"{name}.csv" for name in ("C", "command", "Python")}
    driver = place.build / "bin/bench-rate-files"
    command = [place.covey, "rate", games, "-o", outs["command"], "--quiet"]
    timers = {
        "C": lambda: float(output_of(driver, games, outs["C"])),
        "command": partial(seconds_of, output_of, *command),
        "Python": partial(seconds_of, in_python, games, outs["Python"]),
    }
    job = f"{league.games:,} games among {league.players:,} players, CSV"
    for interface, seconds in in_turns(timers, 5).items():
        check_agreement(outs[interface], place.work / "peer.csv")
        times = {name: whole if interface == "command" else inside for name, whole, inside in peers}
        fastest = min(times, key=times.get)
        yield Row("Rating", job, interface, seconds, fastest, times[fastest])


def growth(place):
    def command(league):
        return [place.covey, "rate", league.path(place), "-o", place.work / "out.csv", "--quiet"]

    for job, league in TENFOLD.items():
        yield growth_of("Rating", job, command(USUAL), command(league))
