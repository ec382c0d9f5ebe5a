"""Times covey's density classifier beside SG++, fit plus predict.

    COVEY_BENCH_SGPP=PATH python3 bench/density/compare.py BUILD [CASE...]

PATH is sgpp.cc compiled against an SG++ that has GSL and OpenBLAS. Without it only covey is timed.
A case is FEATURES:LEVEL:BASIS:STEPS. Each run is a new process, and the best time counts.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

CASES = ["4:6:hat:0", "5:6:hat:0", "4:6:modified:0", "5:6:modified:0", "4:4:hat:5"]
TRAIN_ROWS, TEST_ROWS, LAMBDA, POINTS_PER_STEP = 400_000, 100_000, 1e-4, 20
RUNS, PEER_RUNS = 7, int(os.environ.get("COVEY_BENCH_PEER_RUNS", "1"))


def write_rows(folder, features):
    """Each of two classes is a mixture of three Gaussians in the unit cube."""
    generator = np.random.default_rng(features)
    centres = generator.uniform(0.3, 0.7, (2, 3, features))
    for name, count in ("train", TRAIN_ROWS), ("test", TEST_ROWS):
        labels = generator.integers(2, size=count)
        means = centres[labels, generator.integers(3, size=count)]
        rows = np.column_stack([generator.normal(means, 0.12).clip(0.001, 0.999), labels]).round(6)
        np.save(folder / f"{name}.npy", rows)
        line = "%.6f," * features + "%d\n"
        (folder / f"{name}.csv").write_text(line * count % tuple(rows.ravel().tolist()))


def run(*words):
    return subprocess.run(list(map(str, words)), stdout=subprocess.PIPE, check=True).stdout


def best_of(runs, *words):
    return min((json.loads(run(*words)) for _ in range(runs)), key=lambda result: result["seconds"])


def time_command(covey, folder, suffix, options):
    start, model = time.perf_counter(), folder / "model"
    run(covey, "density", "fit", folder / f"train.{suffix}", "-o", model, *options)
    run(covey, "density", "predict", model, folder / f"test.{suffix}", "-o", folder / "out.csv")
    return {"seconds": time.perf_counter() - start}


def compare(build, folder, case):
    features, level, basis, steps = case.split(":")
    write_rows(folder, int(features))
    files = folder / "train.npy", folder / "test.npy"
    settings = level, basis, LAMBDA, steps, POINTS_PER_STEP
    driver, peer = build / "bin/bench-density", os.environ.get("COVEY_BENCH_SGPP")
    results = {}
    if peer:
        results["SG++"] = best_of(PEER_RUNS, peer, *files, features, *settings)
    results["C API, 1 rank"] = best_of(RUNS, driver, *files, 1, *settings)
    results["C API"] = best_of(RUNS, driver, *files, 0, *settings)
    results["C API, stored factor"] = best_of(RUNS, driver, *files, 0, *settings, folder / "factor")
    options = ["--level", level, "--basis", basis, "--lambda", LAMBDA, "--refine", steps]
    options += ["--refine-points", POINTS_PER_STEP, "--scale", "none", "--priors", "equal"]
    for suffix in "npy", "csv":
        runs = [time_command(build / "bin/covey", folder, suffix, options) for _ in range(3)]
        results[f"commands, {suffix}"] = min(runs, key=lambda result: result["seconds"])
    print(f"{features} features, level {level}, {basis} basis, {steps} steps of refinement")
    for name, result in results.items():
        ratio = f"{results['SG++']['seconds'] / result['seconds']:6.1f}x" if peer else ""
        details = ", ".join(f"{key} {value}" for key, value in result.items() if key != "seconds")
        print(f"  {name:22}{result['seconds']:8.3f} s {ratio}  {details}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for wanted in sys.argv[2:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(sys.argv[1]), Path(scratch), wanted)
