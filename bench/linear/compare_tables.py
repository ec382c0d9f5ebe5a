"""Times covey linear on CSV files beside pandas with scikit-learn, and beside vw's --csv.

    [VW_PYTHON=/path/to/python] compare_tables.py COVEY FOLDER [--rows N] [--repeat N] [CASE...]

Each job reads a table, learns a logistic model and saves it. covey is timed as a whole process, and
the peers after their imports. The tables are made in FOLDER if they are not there.
"""

import argparse
import json
import os
import pickle
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

# Numbers and categories, and whether the labels are words.
TABLES = {"numbers": (28, 0, False), "mixed": (12, 8, False), "words": (12, 8, True)}
ONLINE = ["--online", "--loss_function", "logistic"]
VW = """
import sys, time, vowpalwabbit
began = time.perf_counter()
learner = vowpalwabbit.Workspace(sys.argv[1])
loss = learner.get_sum_loss() / learner.get_weighted_examples()
learner.finish()
print(time.perf_counter() - began, loss)
"""


def make_table(path, rows, numbers, categories, words):
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, numbers)) @ random.normal(size=(numbers, numbers)) / 4
    frame = pd.DataFrame(values.round(4), columns=[f"x{i}" for i in range(numbers)])
    score = values @ random.normal(size=numbers) / 3
    for i, size in enumerate(np.geomspace(3, 200, categories).astype(int)):
        codes = random.integers(0, size, rows)
        frame[f"c{i}"] = np.array([f"Kind{code}" for code in range(size)])[codes]
        score += random.normal(size=size)[codes] / 2
    chosen = score > random.logistic(size=rows)
    frame["_label"] = np.where(chosen, *(("kept", "lost") if words else (1, -1)))
    frame.to_csv(path, index=False)


def read_with_pandas(path):
    """Categories are read as such, which is faster than OneHotEncoder."""
    titles = pd.read_csv(path, nrows=0).columns
    kinds = [title for title in titles if title.startswith("c")]
    frame = pd.read_csv(path, dtype=dict.fromkeys([*kinds, "_label"], "category"))
    labels = frame.pop("_label").cat.codes.to_numpy()
    numbers = StandardScaler().fit_transform(frame.drop(columns=kinds).to_numpy())
    if not kinds:
        return numbers, labels
    sizes = [numbers.shape[1], *(len(frame[title].cat.categories) for title in kinds)]
    starts, rows = np.cumsum(sizes), len(frame)
    codes = np.column_stack([frame[title].cat.codes for title in kinds]) + starts[:-1]
    indices = np.hstack([np.tile(np.arange(sizes[0]), (rows, 1)), codes]).astype(np.int32)
    values = np.hstack([numbers, np.ones(codes.shape)])
    pointers = np.arange(rows + 1, dtype=np.int32) * values.shape[1]
    return scipy.sparse.csr_matrix((values.ravel(), indices.ravel(), pointers)), labels


def with_sklearn(path, online):
    began = time.perf_counter()
    x, y = read_with_pandas(path)
    if online:
        model = SGDClassifier("log_loss", learning_rate="constant", eta0=0.002, shuffle=False)
        model.partial_fit(x, y, classes=[0, 1])
    else:
        model = LogisticRegression().fit(x, y)
    Path("sklearn.model").write_bytes(pickle.dumps(model))
    return time.perf_counter() - began, log_loss(y, model.predict_proba(x))


def with_vw(path):
    flags = f"--csv -d {path} --loss_function logistic -f vw.model --quiet"
    words = [os.environ["VW_PYTHON"], "-c", VW, flags]
    return tuple(map(float, subprocess.check_output(words).split()))


def with_covey(covey, path, flags, progressive=False):
    words = [covey, "linear", path, "--quiet", "--summary", "summary.json"]
    began = time.perf_counter()
    subprocess.run([*words, "-f", "model", *flags], check=True)
    seconds = time.perf_counter() - began
    classes = TABLES[Path(path).stem][2] or not flags
    if not progressive:
        subprocess.run([*words, "-t", "-i", "model", *["--probabilities"] * classes], check=True)
    summary = json.loads(Path("summary.json").read_text())
    return seconds, summary["log_loss" if classes else "average_loss"]


def compare(title, ours, theirs, repeat):
    runs = [(ours(), theirs()) for _ in range(repeat)]
    (seconds, loss), (their_seconds, their_loss) = map(min, zip(*runs, strict=True))
    print(
        f"{title:36} covey {seconds:6.3f} s  peer {their_seconds:6.3f} s  "
        f"{their_seconds / seconds:5.1f}x  loss {loss:.5f}, {their_loss:.5f}",
        flush=True,
    )


def compare_on(case, covey, repeat):
    path = f"{case}.csv"
    for peer, flags in ("SGDClassifier", ONLINE), ("LogisticRegression", []):
        compare(
            f"{case}: {peer}",
            lambda flags=flags: with_covey(covey, path, flags),
            lambda flags=flags: with_sklearn(path, online=bool(flags)),
            repeat,
        )
    if "VW_PYTHON" in os.environ and not TABLES[case][2]:
        compare(
            f"{case}: vw",
            lambda: with_covey(covey, path, ONLINE, True),
            lambda: with_vw(path),
            repeat,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=os.path.abspath)
    parser.add_argument("folder")
    parser.add_argument("cases", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--repeat", type=int, default=3, help="the best run counts")
    arguments = parser.parse_intermixed_args()
    os.makedirs(arguments.folder, exist_ok=True)
    os.chdir(arguments.folder)
    for case in arguments.cases:
        if not Path(f"{case}.csv").exists():
            make_table(f"{case}.csv", arguments.rows, *TABLES[case])
        if arguments.repeat:
            compare_on(case, arguments.covey, arguments.repeat)


if __name__ == "__main__":
    main()
