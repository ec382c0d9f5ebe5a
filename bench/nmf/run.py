"""Times covey nmf beside scikit-learn and PLANC; docs/performance-nmf.md has the method.

COVEY=build/bin/covey [PLANC=FOLDER] python3 -m bench.nmf.run FOLDER TABLE [CASE...]
"""

import argparse
import statistics
from pathlib import Path
from time import sleep

import scipy.sparse

from . import inputs, peers

# Each target is about 1% short of what scikit-learn converges to: 1% of the error, or of the part
# that the factors explain if that is less.
CASES = {
    "fashion-5": ("fashion.npy", 5, 0.415),
    "fashion-16": ("fashion.npy", 16, 0.334),
    "fashion-23": ("fashion.npy", 23, 0.316),
    "fashion-64": ("fashion.npy", 64, 0.255),
    "fashion-100": ("fashion.npy", 100, 0.224),
    "fashion-wide-16": ("fashion-wide.npy", 16, 0.334),
    "fashion-wide-64": ("fashion-wide.npy", 64, 0.255),
    "fashion-small-10": ("fashion-small.npy", 10, 0.362),
    "gcide-5": ("gcide.npz", 5, 0.99178),
    "gcide-16": ("gcide.npz", 16, 0.98337),
    "gcide-23": ("gcide.npz", 23, 0.97986),
    "gcide-64": ("gcide.npz", 64, 0.96518),
    "gcide-100": ("gcide.npz", 100, 0.95597),
    "gcide-wide-16": ("gcide-wide.npz", 16, 0.98337),
    "gcide-wide-64": ("gcide-wide.npz", 64, 0.96518),
}
REPEATS = 5


def show(*cells):
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def search(folder, case):
    """case | scikit-learn's iterations | solver | start"""
    show(case, *peers.sklearn_settings(folder, *CASES[case]))


def to_error(folder, case):
    """case | target | fit | command | scikit-learn | PLANC | fit ratio | command ratio | seeds"""
    name, k, target = CASES[case]
    options = ["-k", k, "--target-error", target]
    sleep(0.5)  # OpenBLAS's threads spin for a while after it loads or works
    runs = [peers.covey(folder, name, *options, "--seed", seed) for seed in range(REPEATS)]
    reached = [run["relative_error"] <= target for run in runs]
    fit, wall = (
        statistics.median(
            time if ok else float("inf") for time, ok in zip(times, reached, strict=True)
        )
        for times in ([run["seconds"]["fit"] for run in runs], [run["wall"] for run in runs])
    )
    matrix, settings = inputs.load(folder, name), peers.sklearn_settings(folder, *CASES[case])
    best = sklearn = peers.sklearn_fit(matrix, k, *settings)[0]
    if sklearn < 3:
        best = sklearn = min(sklearn, peers.sklearn_fit(matrix, k, *settings)[0])
    planc = "not run"
    if peers.PLANC:
        planc = "slower"
        for solver in "hals-plain", "admm", "bpp":
            clock, done = peers.planc(folder, name, k, solver, target, seconds=best)
            if done and clock[-1] < best:
                best, planc = clock[-1], f"{clock[-1]:.3g} ({solver})"
    show(
        case,
        str(target),
        fit,
        wall,
        sklearn,
        planc,
        best / fit,
        best / wall,
        f"{sum(reached)}/{REPEATS}",
    )


def iteration_seconds(summary):
    parts = "compute", "communication", "error_communication"
    return sum(summary["breakdown"][part]["mean"] for part in parts) / summary["iterations"]


def per_iteration(folder, case, iterations=3):
    """case | solver | covey in f64 | PLANC | ratio"""
    name, k, _ = CASES[case]
    for solver in peers.PLANC_SOLVERS:
        options = ["-k", k, "--precision", "f64", "--start", "random", "--tol", 0]
        run = peers.covey(folder, name, *options, "--solver", solver, "--max-iter", iterations)
        clock, _ = peers.planc(folder, name, k, solver, iterations=iterations)
        ours, theirs = iteration_seconds(run), clock[-1] / len(clock)
        show(case, solver, ours, theirs, theirs / ours)


def scaling(folder, case):
    """case | fit on one rank | on two threads | ratio | on two processes | ratio"""
    name, k, _ = CASES[case]

    def fit(*ranks, launcher=()):
        options = ["-k", k, "--tol", 0, "--max-iter", 30, *ranks]
        return peers.covey(folder, name, *options, launcher=launcher)["seconds"]["fit"]

    launcher = [peers.COVEY, "run", "-n", 2]
    times = [(fit("-n", 1), fit("-n", 2), fit(launcher=launcher)) for _ in range(3)]
    one, threads, processes = map(statistics.median, zip(*times, strict=True))
    show(case, one, threads, one / threads, processes, one / processes)


def refit(folder, case):
    """case | solver | fit by the EARLIER command | with --refit no | by default | both ratios"""
    name, k, _ = CASES[case]
    for solver, most in ("hals", 500), ("bpp", 10), ("mu-kl", 50):
        options = ["-k", k, "--solver", solver, "--max-iter", most]
        ways = [([], peers.EARLIER), (["--refit", "no"], peers.COVEY), ([], peers.COVEY)]
        times = [
            [peers.covey(folder, name, *options, *more, program=program) for more, program in ways]
            for _ in range(3)
        ]
        earlier, bare, usual = (
            min(run["seconds"]["fit"] for run in runs) for runs in zip(*times, strict=True)
        )
        show(case, solver, earlier, bare, usual, bare / earlier, usual / earlier)


def divergence(folder, case):
    """case | fit | scikit-learn | ratio | its divergence over covey's"""
    name, k, _ = CASES[case]
    ours = peers.covey(folder, name, "-k", k, "--solver", "mu-kl")
    seconds, reached = peers.sklearn_divergence(
        inputs.load(folder, name), k, 1.001 * ours["objective"], 10 * ours["seconds"]["fit"]
    )
    fit = ours["seconds"]["fit"]
    show(case, fit, seconds, seconds / fit, f"{reached / ours['objective']:.4f}")


def memory(folder, case):
    """case | matrix and factors, MiB | peak | ratio | the largest rank's on 1, 2 and 4 processes"""
    name, k, _ = CASES[case]
    matrix = inputs.load(folder, name)
    arrays = (
        [matrix.data, matrix.indices, matrix.indptr] if scipy.sparse.issparse(matrix) else [matrix]
    )
    size = (sum(array.nbytes for array in arrays) + sum(matrix.shape) * k * 4) / 2**20
    options = ["-k", k, "--tol", 0, "--max-iter", 5]
    peak = peers.covey(folder, name, *options, peak=True)["peak"]
    launchers = ([peers.COVEY, "run", "-n", n] for n in (1, 2, 4))
    ranks = [
        peers.covey(folder, name, *options, launcher=launcher, peak=True)["peak"]
        for launcher in launchers
    ]
    show(case, size, peak, peak / size, *ranks)


def main():
    makers = search, to_error, divergence, refit, per_iteration, scaling, memory
    tables = {table.__name__: table for table in makers}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where the inputs are made and kept")
    parser.add_argument("table", choices=tables)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    show(tables[arguments.table].__doc__)
    for case in arguments.cases:
        tables[arguments.table](arguments.folder, case)


if __name__ == "__main__":
    main()
