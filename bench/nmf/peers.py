"""Runs covey, scikit-learn and PLANC on one matrix."""

import json
import os
import re
import subprocess
import time
import warnings

import numpy as np
import scipy.sparse

from . import inputs, job

CORES = len(os.sched_getaffinity(0))
COVEY = os.environ.get("COVEY", "covey")
EARLIER = os.environ.get("EARLIER")  # the command of an earlier release
PLANC = os.environ.get("PLANC")  # the folder with dense_distnmf and sparse_distnmf
PLANC_SOLVERS = {"mu": 0, "hals-plain": 1, "bpp": 2, "admm": 4}


def covey(folder, name, *options, launcher=(), peak=False, program=COVEY):
    """The summary, with the whole command's wall time and, if asked, its peak memory in MiB."""
    summary, usage = folder / "summary.json", folder / "usage"
    command = [program, "nmf", inputs.path(folder, name), "-o", folder / "factors"]
    command += ["--quiet", "--summary", summary, *options]
    for old in summary, usage, *folder.glob("factors/*"):
        old.unlink(missing_ok=True)
    measured = [*launcher, *(["time", "-a", "-o", usage, "-f", "%M"] if peak else []), *command]
    began = time.perf_counter()
    subprocess.run([str(word) for word in measured], check=True)
    wall = time.perf_counter() - began
    most = max(map(int, usage.read_text().split())) / 1024 if peak else None
    return json.loads(summary.read_text()) | {"wall": wall, "peak": most}


def sklearn_fit(matrix, k, iterations, solver, init, **start):
    model = job.sklearn_model(k, iterations, solver, init)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        began = time.perf_counter()
        w = model.fit_transform(matrix, **start)
    return time.perf_counter() - began, w, model.components_


def sklearn_divergence(matrix, k, target, most_seconds):
    """The seconds until the divergence is at most `target`, or time is up; and the divergence."""
    seconds, reached, start = 0, np.inf, {}
    while reached > target and seconds < most_seconds:
        model = job.sklearn_model(k, 30, "mu", "custom" if start else "nndsvda")
        model.set_params(beta_loss="kullback-leibler")
        began = time.perf_counter()
        start = {"W": model.fit_transform(matrix, **start), "H": model.components_}
        seconds += time.perf_counter() - began
        reached = model.reconstruction_err_**2 / 2
    return seconds, reached


def sklearn_iterations(matrix, k, target, solver, init, most):
    """How many iterations reach the target, to within 5%; None if more than `most` do."""
    precise, done, start = matrix.astype(np.float64), 0, {}
    while done < most:
        step = 1 + done // 20
        _, w, h = sklearn_fit(matrix, k, step, solver, "custom" if start else init, **start)
        if inputs.relative_error(precise, w, h) <= target:
            return done + 1  # the fewest that it can have been
        done, start = done + step, {"W": w, "H": h}
    return None


def sklearn_settings(folder, name, k, target, most=400):
    """The iteration count, solver and start that reach the target soonest. The search is slow, so
    its answer is kept."""
    file = folder / f"{name}-{k}-{target}.sklearn.json"
    if not file.exists():
        matrix, found = inputs.load(folder, name), []
        choices = [("cd", "nndsvd"), ("cd", "random"), ("cd", "nndsvda"), ("mu", "nndsvda")]
        for solver, init in choices[: 4 if k < 64 else 3]:  # mu falls far behind as k grows
            iterations = sklearn_iterations(matrix, k, target, solver, init, most)
            if iterations:
                found.append([iterations, solver, init])
                most = min(most, iterations + 30)  # NNDSVD costs no more than 30 iterations
        if not found:
            raise SystemExit(f"scikit-learn does not reach {target} on {name}")
        if len(found) > 1:
            found.sort(key=lambda settings: sklearn_fit(matrix, k, *settings)[0])
        file.write_text(json.dumps(found[0]))
    return json.loads(file.read_text())


def planc_input(folder, name, matrix, grid):
    """Dense: doubles in column order. Sparse: a text file of local entries for each rank."""
    prefix = folder / f"{name}.planc"
    if not scipy.sparse.issparse(matrix):
        if not prefix.exists():
            np.ascontiguousarray(matrix.T, np.float64).tofile(prefix)
        return prefix
    rows, columns = (
        np.array_split(np.arange(n), p) for n, p in zip(matrix.shape, grid, strict=True)
    )
    for i, j in np.ndindex(*grid):
        file = folder / f"{prefix.name}{i}_{j}"
        if not file.exists():
            block = matrix[rows[i]][:, columns[j]].tocoo()
            np.savetxt(file, np.c_[block.row, block.col, block.data], "%d %d %.9g")
    return prefix


def planc(folder, name, k, solver, target=None, iterations=10**4, seconds=np.inf):
    """PLANC's own clock after each iteration, which leaves out reading and its error computation.
    The flag says whether it reached the target before that clock passed `seconds`."""
    matrix = inputs.load(folder, name)
    grid = (CORES, 1) if matrix.shape[0] >= matrix.shape[1] else (1, CORES)
    program = "sparse_distnmf" if scipy.sparse.issparse(matrix) else "dense_distnmf"
    command = ["mpiexec.openmpi", "--allow-run-as-root", "-n", CORES, f"{PLANC}/{program}"]
    command += ["-k", k, "-a", PLANC_SOLVERS[solver]]
    command += ["-i", planc_input(folder, name, matrix, grid), "--unpartitioned", 0]
    command += ["-d", "{} {}".format(*matrix.shape), "-p", "{} {}".format(*grid)]
    command += ["-t", iterations, "-e", int(target is not None)]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    clock, reached = [], False
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, text=True, env=os.environ | threads
    ) as process:
        for line in process.stdout:
            if found := re.search(r"completed it=(\d+)::taken::(\S+)", line):
                # Sparse BPP first runs some HALS iterations, and then counts from 0 again.
                clock = [*clock[: int(found[1])], float(found[2])]
            found = re.search(r"relative error::(\S+)", line)
            reached = bool(found and float(found[1]) <= target)
            if reached or (clock and clock[-1] > seconds):
                process.terminate()
                process.stdout.read()
                break
    if not clock:
        raise RuntimeError(f"PLANC finished no iteration: {' '.join(words)}")
    return clock, reached
