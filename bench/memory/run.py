#!/usr/bin/env python3
"""Checks that each learner peaks within a memory limit or refuses, and refuses no job that would
use under half of it. For each job and way of starting ranks, it tries 64 MiB and twice the free
peak, and closes in on the least limit between them that is accepted."""

import argparse
import sys
from pathlib import Path

import jobs
import limited

LEAST_LIMIT = 64


def sweep(command, sampled, steps):
    """Returns the peak with no limit, and the outcomes by limit."""
    free = limited.measure(command, None, sampled).peak
    low, high = LEAST_LIMIT, max(LEAST_LIMIT, int(2 * free) + 1)
    outcomes = {limit: limited.measure(command, limit, sampled) for limit in {low, high}}
    for _ in range(steps if outcomes[low].refused else 1):
        middle = round((low * high) ** 0.5)
        if middle not in outcomes:
            outcomes[middle] = limited.measure(command, middle, sampled)
        low, high = (middle, high) if outcomes[middle].refused else (low, middle)
    return free, outcomes


def faults_of(free, outcomes):
    for limit, outcome in sorted(outcomes.items()):
        if outcome.peak > limit:
            yield f"{outcome.peak:.0f} MiB under {limit}" + ", then refused" * outcome.refused
        if outcome.refused and free < limit / 2:
            yield f"refused under {limit}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", nargs="+", default=list(jobs.JOBS), choices=jobs.JOBS)
    parser.add_argument("--ways", nargs="+", default=["threads", "processes", "mpi"])
    parser.add_argument("--ranks", nargs="+", type=int, default=[1, 2, 7])
    parser.add_argument("--steps", type=int, default=5, help="of closing in")
    options = parser.parse_args()
    covey, folder = str(options.build.resolve() / "bin/covey"), options.build.resolve() / "memory"
    folder.mkdir(exist_ok=True)
    layouts = [(way, n) for way in options.ways for n in options.ranks if n > 1 or way == "threads"]
    failed = False
    print("| Job | Ranks | Free peak, MiB | Least limit accepted | Fullest, % | Runs | Faults |")
    print("|---|---|---|---|---|---|---|")
    for name in options.jobs:
        words = jobs.words_of(jobs.JOBS[name], folder)
        for way, ranks in layouts:
            command = limited.on_ranks(covey, words, way, ranks)
            free, outcomes = sweep(command, way != "threads", options.steps)
            least = min((limit for limit, it in outcomes.items() if not it.refused), default="none")
            fullest = max(100 * outcome.peak / limit for limit, outcome in outcomes.items())
            faults = "; ".join(faults_of(free, outcomes))
            failed |= bool(faults)
            cells = name, f"{ranks} {way}", round(free), least, int(fullest), len(outcomes), faults
            print("|", " | ".join(map(str, cells)), "|", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
