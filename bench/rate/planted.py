"""Histories of games drawn from the model itself, so that the true skills are known."""

from types import SimpleNamespace

import numpy as np
from scipy.special import ndtri

SIGMA, GAMMA, DRAW_PROBABILITY, DAYS = 1.5, 0.02, 0.15, 3650
SETTINGS = ["--sigma", SIGMA, "--gamma", GAMMA, "--draw-probability", DRAW_PROBABILITY]


def plant(games, players, seed=1):
    """Careers last one to ten years. Activity is log-normal, but ten players have 2% of the games
    each."""
    random = np.random.default_rng(seed)
    activity = random.lognormal(0, 1, players)
    activity *= 0.9 / activity[10:].sum()
    activity[:10] = 0.01
    counts = 1 + random.multinomial(int(2.01 * games) - players, activity / activity.sum())
    length = random.uniform(365, DAYS, players)
    length[:10] = DAYS
    start = random.uniform(0, DAYS - length)
    player = np.repeat(np.arange(players, dtype=np.int32), counts)
    moment = start[player] + length[player] * random.random(len(player))

    # Whoever turns up next is the opponent.
    order = np.argsort(moment)[: len(player) // 2 * 2].reshape(-1, 2)
    order = order[player[order[:, 0]] != player[order[:, 1]]][:games]
    sides, day = player[order], moment[order[:, 0]].astype(np.int32)

    by_player = np.argsort(sides.ravel(), kind="stable")
    who, when = sides.ravel()[by_player], day[by_player // 2]
    first = np.r_[True, who[1:] != who[:-1]]
    variance = np.where(first, SIGMA**2, GAMMA**2 * np.diff(when, prepend=0))
    steps = np.sqrt(variance) * random.standard_normal(len(who))
    walk = np.cumsum(steps)
    walk -= (walk - steps)[first][np.cumsum(first) - 1]
    skills, final = np.empty(len(who)), np.full(players, np.nan)
    skills[by_player] = walk
    last = np.r_[first[1:], True]
    final[who[last]] = walk[last]

    lead = skills[::2] - skills[1::2] + np.sqrt(2) * random.standard_normal(len(day))
    margin = ndtri((1 + DRAW_PROBABILITY) / 2) * np.sqrt(2)
    result = (lead > margin).astype(np.int8) + (lead >= -margin)
    return SimpleNamespace(sides=sides, day=day, result=result, final=final)


def write(history, path):
    dates = [str(np.datetime64("2015-01-01") + day) for day in range(DAYS + 1)]
    words = ["loss", "draw", "win"]
    columns = (history.day, *history.sides.T, history.result)
    with open(path, "w") as file:
        file.write("date,player1,player2,result\n")
        rows = zip(*(column.tolist() for column in columns), strict=True)
        file.writelines(f"{dates[day]},p{a},p{b},{words[result]}\n" for day, a, b, result in rows)


def errors_in_sigmas(final, ratings_path):
    """How far each rating is from the planted skill, in units of its stated sigma."""
    player, mean, sigma = np.loadtxt(
        ratings_path,
        delimiter=",",
        skiprows=1,
        usecols=(0, 1, 2),
        converters={0: lambda name: name[1:]},
        unpack=True,
    )
    return (mean - final[player.astype(int)]) / sigma
