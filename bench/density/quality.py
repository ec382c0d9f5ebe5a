"""The default classifier beside scikit-learn's, on the sets of datasets.py.

A time is that of one fit and the test rows' probabilities, in Python, on all cores.
"""

import argparse
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import datasets
import numpy as np
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def measure(make: Callable[[], Any], split: list[np.ndarray], runs: int) -> list[float]:
    """The accuracy, the log loss, and the least of the runs' times in milliseconds."""
    train, test, labels, truth = split
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        found = make().fit(train, labels).predict_proba(test)
        seconds.append(time.perf_counter() - start)
    loss = log_loss(truth, found, labels=np.unique(labels))
    return [(found.argmax(1) == truth).mean(), loss, 1000 * min(seconds)]


def compare_densities(classifier: Callable[..., Any]) -> None:
    """L1 errors from 2,000 values, and the most peaks, over ten samples of each distribution."""
    print("\n| Distribution | covey | Grid | Gaussian kernels |\n|---|---|---|---|")
    for name, truth in {
        "Normal": stats.norm(),
        "Log-normal": stats.lognorm(1),
        "Student's t, 3 degrees": stats.t(3),
        "Laplace": stats.laplace(),
        "Uniform": stats.uniform(),
    }.items():
        x, step = np.linspace(truth.ppf(1e-4) - 0.5, truth.isf(1e-4) + 0.5, 2000, retstep=True)
        curves = []
        for seed in range(10):
            sample = truth.rvs((2000, 1), random_state=seed)
            models = [classifier(method=way).fit(sample, [0] * 2000) for way in ("blend", "grid")]
            curves.append([model.predict_density(x[:, None])[:, 0] for model in models])
            curves[-1].append(stats.gaussian_kde(sample[:, 0])(x))
        errors = abs(curves - truth.pdf(x)).sum(2).mean(0) * step
        rises = np.diff(curves)
        peaks = ((rises[..., :-1] > 0) & (rises[..., 1:] < 0)).sum(2).max(0)
        cells = (f"{error:.3f} ({most})" for error, most in zip(errors, peaks, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


def compare_streams(classifier: Callable[..., Any], names: list[str], seed: int) -> None:
    """The model is pickled after each part of the training rows."""
    print("| Set | One fit | 2 halves | 10 tenths | A half, then 50 parts | 50 parts |")
    print("|---" * 6 + "|")
    streams = [[], [0.5], np.arange(1, 10) / 10, np.arange(50, 100) / 100, np.arange(1, 50) / 50]
    table = []
    for name in names:
        train, test, labels, truth = datasets.split(name, seed)
        row = []
        for ends in streams:
            model = classifier()
            for part in np.split(np.arange(len(train)), [int(end * len(train)) for end in ends]):
                model.partial_fit(train[part], labels[part], np.unique(labels))
                model = pickle.loads(pickle.dumps(model))
            row.append(model.score(test, truth))
        table.append(row)
        print(f"| {name} | {' | '.join(f'{each:.3f}' for each in row)} |", flush=True)
    print(f"| **Mean** | {' | '.join(f'{each:.3f}' for each in np.mean(table, 0))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build")
    parser.add_argument("groups", nargs="*", default=list(datasets.GROUPS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--densities", action="store_true", help="compare those instead")
    parser.add_argument("--streams", action="store_true", help="compare them with one fit instead")
    parser.add_argument("--seed", type=int, default=0, help="of the splits")
    options = parser.parse_args()
    sys.path.insert(0, f"{options.build}/python")
    import covey

    warnings.simplefilter("ignore")
    if options.densities:
        compare_densities(covey.DensityClassifier)
        return
    if options.streams:
        names = [name for group in options.groups for name in datasets.GROUPS[group].split()]
        compare_streams(covey.DensityClassifier, names, options.seed)
        return
    learners = [
        (covey.DensityClassifier, options.runs),
        (HistGradientBoostingClassifier, options.runs),
        (lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)), 1),
        (lambda: covey.DensityClassifier(method="grid"), 1),
    ]
    print(
        "| Set | Majority | Grid | covey | Boosting | Logistic | covey, ms | Boosting, ms | Ratio |"
    )
    print("|---" * 9 + "|")
    for group in options.groups:
        rows = []
        for name in datasets.GROUPS[group].split():
            split = datasets.split(name, options.seed)
            found = [measure(make, split, runs) for make, runs in learners]
            rows.append([np.bincount(split[3]).max() / len(split[3]), *np.ravel(found)])
            show(f"{name}, {len(split[0]):,} x {split[0].shape[1]}", rows[-1])
        show(f"**Mean of {group}**", np.mean(rows, 0).tolist())


def show(title: str, row: list[float]) -> None:
    ours, boosting, logistic, grid = np.reshape(row[1:], (4, 3))
    scores = " | ".join(f"{each[0]:.3f} ({each[1]:.3f})" for each in (ours, boosting, logistic))
    times = f"{ours[2]:.0f} | {boosting[2]:.0f} | {boosting[2] / ours[2]:.1f}"
    print(f"| {title} | {row[0]:.3f} | {grid[0]:.3f} | {scores} | {times} |", flush=True)


if __name__ == "__main__":
    main()
