"""How far `transform` is from `fit_transform`; docs/performance-nmf.md has the method.

python3 -m bench.nmf.agreement DATA
"""

import itertools
import sys
import warnings
from pathlib import Path

import numpy as np
import scipy.io

import covey

SOLVERS = {name: {"solver": name} for name in ("hals", "cd", "mu", "bpp", "admm")}
SOLVERS["mu-kl"] = {"beta_loss": "kullback-leibler"}
PENALTIES = {}, {"alpha_W": 0.001}, {"alpha_W": 0.001, "l1_ratio": 1}


def matrices(folder):
    cells = scipy.io.mmread(folder / "10x_v3_chr21/matrix.mtx.gz").tocsr()
    table = folder / "sigprofiler_Samples_SBS.txt"
    mutations = np.loadtxt(table, skiprows=1, usecols=range(1, 22))
    yield "genes by cells", cells, (10, 30)
    yield "cells by genes", cells.T.tocsr(), (10, 30)
    yield "mutations by tumours", mutations, (5, 21)
    yield "tumours by mutations", mutations.T, (5, 30)
    yield "images", np.load(folder / "fashion_2000x784_u8.npy")[:500], (16,)


def distance(one, other):
    return np.linalg.norm(one - other) / np.linalg.norm(one)


def worst(matrix, ks, solver):
    """For the whole matrix, and for a third of its rows given alone."""
    found = []
    for k, penalty, dtype in itertools.product(ks, PENALTIES, (np.float32, np.float64)):
        values, model = matrix.astype(dtype), covey.NMF(k, **solver, **penalty)
        w = model.fit_transform(values)
        found += (
            distance(w, model.transform(values)),
            distance(w[::3], model.transform(values[::3])),
        )
    return max(found)


def main():
    warnings.simplefilter("ignore")
    print("| Input | k |", " | ".join(f"`{name}`" for name in SOLVERS), "|")
    for name, matrix, ks in matrices(Path(sys.argv[1])):
        cells = (f"{worst(matrix, ks, solver):.0e}" for solver in SOLVERS.values())
        print("|", name, "|", ", ".join(map(str, ks)), "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
