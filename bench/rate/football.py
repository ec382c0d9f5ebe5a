"""football.py COVEY RESULTS.csv: an iteration of covey rate beside one of trueskillthroughtime.

The peer comes from PyPI. RESULTS.csv is results.csv of github.com/martj42/international_results.
"""

import csv
import sys
import time
from datetime import date

import trueskillthroughtime as peer
from timed import run, seconds_in

SIGMA, GAMMA, DRAW_PROBABILITY = 2, 0.015, 0.28


def time_peer(path):
    with open(path, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    began = time.perf_counter()
    history = peer.History(
        [[[r["home_team"], *["home"] * (r["neutral"] == "FALSE")], [r["away_team"]]] for r in rows],
        [[int(r["home_score"]), int(r["away_score"])] for r in rows],
        [date.fromisoformat(r["date"]).toordinal() for r in rows],
        {"home": peer.Player(peer.Gaussian(0, 1), beta=0, gamma=0)},
        sigma=SIGMA,
        gamma=GAMMA,
        p_draw=DRAW_PROBABILITY,
    )
    filtered = time.perf_counter() - began
    print(f"peer: log evidence {history.log_evidence():.3f}, filter {filtered:.2f} s")
    began = time.perf_counter()
    history.iteration()
    return time.perf_counter() - began


def main(covey, path):
    theirs = time_peer(path)
    print(f"peer: {theirs:.2f} s an iteration")
    settings = ["--sigma", SIGMA, "--gamma", GAMMA, "--draw-probability", DRAW_PROBABILITY]
    for ranks in 1, 2:
        runs = [run(covey, path, *settings, "-n", ranks) for _ in range(5)]
        median = sorted(runs, key=lambda summary: summary["seconds"]["fit"])[2]
        ours = seconds_in(median, "fit/smooth") / median["iterations"]
        print(
            f"covey, {ranks} ranks: log evidence {median['log_evidence']:.3f}, "
            f"{ours * 1e3:.2f} ms an iteration ({theirs / ours:.0f}x), "
            f"{median['iterations']} iterations, read {median['seconds']['read']:.3f} s, "
            f"fit {median['seconds']['fit']:.3f} s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
