"""Times each estimator's fit beside the command's, on the same data with the same settings.

    PYTHONPATH=BUILD/python python bench/python/estimators.py [--only WORD] [--repeats N]

It needs scikit-learn and pandas. The two take turns, and each one's best time counts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.exceptions import ConvergenceWarning

import covey


def sparse_rows(random, rows, columns, entries):
    """Like counts of words, of which a few are common."""
    indices = (columns * random.random(rows * entries) ** 3).astype(np.int32)
    starts = np.arange(0, len(indices) + 1, entries, dtype=np.int32)
    X = sparse.csr_array((np.ones(len(indices), np.float32), indices, starts), (rows, columns))
    X.sum_duplicates()
    return X


def nmf_cases(random, folder):
    def case(name, X, k):
        path = "x.npz" if sparse.issparse(X) else "x.npy"
        save = partial(sparse.save_npz, compressed=False) if sparse.issparse(X) else np.save
        save(folder / path, X)
        fit = partial(covey.NMF(k, tol=0, max_iter=100).fit, X)
        return f"NMF, {name}, k {k}", fit, f"nmf {path} -k {k} -o out --tol 0 --max-iter 100"

    yield case("dense 500 x 200", random.random((500, 200), np.float32), 8)
    yield case("dense 8,000 x 1,000", random.random((8000, 1000), np.float32), 20)
    yield case("sparse 20,000 x 5,000", sparse_rows(random, 20_000, 5000, 50), 20)


def linear_cases(random, folder):
    X = sparse_rows(random, 100_000, 50_000, 30)
    values = (X @ random.normal(size=X.shape[1]) + random.normal(size=X.shape[0])).round(3)
    online = {"solver": "online", "shuffle": False, "learning_rate": 0.5}
    for estimator, y, loss in [
        (covey.LinearClassifier, np.where(values > np.median(values), 1, -1), "logistic"),
        (covey.LinearRegressor, values, "squared"),
    ]:
        dump_svmlight_file(X, y, str(folder / "x.libsvm"))
        for name, settings, flags in [
            ("L-BFGS, 50 passes", {"max_iter": 50, "tol": 0}, "--bfgs --termination 0 --passes 50"),
            ("online, 5 passes", online | {"max_iter": 5}, "--passes 5"),
        ]:
            fit = partial(estimator(alpha=0, **settings).fit, X, y)
            words = f"linear x.libsvm --loss_function {loss} --holdout_off {flags}"
            yield f"{estimator.__name__}, {name}", fit, words


def density_cases(random, folder):
    for rows, features in (1000, 2), (200_000, 4):
        X = random.normal(size=(rows, features))
        y = (np.linalg.norm(X, axis=1) + random.normal(0, 0.2, rows) > 1.5).astype(int)
        np.save(folder / "x.npy", np.column_stack([X, y]))
        fit = partial(covey.DensityClassifier().fit, X, y)
        yield f"DensityClassifier, {rows:,} x {features}", fit, "density fit x.npy -o model"


def rate_cases(random, folder):
    count, players = 100_000, 2000
    names, skill = np.array([f"player {i}" for i in range(players)]), random.normal(size=players)
    first = random.integers(0, players, count)
    second = (first + random.integers(1, players, count)) % players
    won = skill[first] - skill[second] > random.normal(0, 1.4, count)
    games = pd.DataFrame(
        {
            "date": np.datetime64("2000-01-01") + np.sort(random.integers(0, 7000, count)),
            "winner": names[np.where(won, first, second)],
            "loser": names[np.where(won, second, first)],
        }
    )
    games.to_csv(folder / "games.csv", index=False)
    yield f"rate, {count:,} games in a DataFrame", partial(covey.rate, games), "rate games.csv"


def time_command(words, folder):
    line = [sys.executable, "-m", "covey", *words.split(), "--summary", "summary.json"]
    subprocess.run(line, cwd=folder, check=True, capture_output=True)
    seconds = json.loads((folder / "summary.json").read_text())["seconds"]
    return seconds["fit"], seconds["read"]


def time_call(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    groups = [nmf_cases, linear_cases, density_cases, rate_cases]
    parser.add_argument("--only", default="", help="nmf, linear, density or rate")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("| Case | Python, ms | Command's fit | Its read | Python / fit | Python / both |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as path:
        for cases in (group for group in groups if group.__name__.startswith(options.only)):
            for name, call, words in cases(np.random.default_rng(0), Path(path)):
                runs = [
                    (time_call(call), *time_command(words, Path(path)))
                    for _ in range(options.repeats)
                ]
                ours, fit, read = 1000 * np.min(runs, axis=0)
                figures = f"{ours:.1f} | {fit:.1f} | {read:.1f}"
                print(f"| {name} | {figures} | {ours / fit:.2f} | {ours / (fit + read):.2f} |")


if __name__ == "__main__":
    main()
