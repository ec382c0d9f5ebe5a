"""large.py COVEY FOLDER [GAMES PLAYERS]: time, memory and accuracy on a planted history.

The history is kept in FOLDER for the next run.
"""

import sys
from pathlib import Path
from statistics import median

import numpy as np
import planted
from timed import run, seconds_in

ROUNDS = 4


def main(covey, folder, games=5_000_000, players=200_000):
    table = Path(folder) / f"planted-{games}-{players}.csv"
    truth, ratings = table.with_suffix(".npy"), Path(folder) / "ratings.csv"
    if not truth.exists():
        history = planted.plant(int(games), int(players))
        planted.write(history, table)
        np.save(truth, history.final)

    runs = {1: [], 2: []}
    for ranks in [1, 2] * ROUNDS:
        runs[ranks].append(run(covey, table, *planted.SETTINGS, "-n", ranks, "-o", ratings))
    fit = {}
    for ranks, summaries in runs.items():
        fits = [summary["seconds"]["fit"] for summary in summaries]
        fit[ranks], last = median(fits), summaries[-1]
        iteration = median(seconds_in(s, "fit/smooth") / s["iterations"] for s in summaries)
        print(
            f"{ranks} ranks: read {median(s['seconds']['read'] for s in summaries):.2f} s, "
            f"fit {fit[ranks]:.2f} s ({min(fits):.2f} to {max(fits):.2f}), "
            f"{last['iterations']} iterations of {iteration * 1e3:.0f} ms, "
            f"{last['peak'] / last['games']:.0f} bytes a game"
        )
    print(f"two ranks fit {fit[1] / fit[2]:.2f}x as fast as one")
    errors = abs(planted.errors_in_sigmas(np.load(truth), ratings))
    print(
        f"errors in sigmas: root mean square {np.sqrt(np.mean(errors**2)):.3f}, "
        f"{np.mean(errors < 1):.1%} within 1, {np.mean(errors < 1.96):.1%} within 1.96"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
