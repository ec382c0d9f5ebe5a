"""Runs `covey nmf` in a scratch folder."""

import csv
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import scipy.sparse

COVEY = os.environ["COVEY"]


def random_matrix(rows, columns, density=1.0, seed=0):
    generator = np.random.default_rng(seed)
    return generator.random((rows, columns)) * (generator.random((rows, columns)) < density)


def direct_error(matrix, w, h):
    scale = matrix.max() or 1
    residual = matrix / scale - (w.astype(float) / scale) @ h.astype(float)
    return np.linalg.norm(residual) / (np.linalg.norm(matrix / scale) or 1)


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.out = self.folder / "out"

    def save(self, contents, name="input"):
        """Writes text, bytes, an array or a sparse matrix; a path stands for itself."""
        if isinstance(contents, Path):
            return contents
        path = self.folder / name
        with open(path, "wb") as file:
            if scipy.sparse.issparse(contents):
                scipy.sparse.save_npz(file, contents)
            elif isinstance(contents, np.ndarray):
                np.save(file, contents)
            else:
                file.write(contents.encode() if isinstance(contents, str) else contents)
        return path

    def command(self, contents, *options):
        words = [COVEY, "nmf", self.save(contents), "-o", self.out, *options]
        return [*map(str, words), "--summary", str(self.folder / "summary.json")]

    def run_covey(self, contents, *options, **how):
        command = self.command(contents, *options)
        return subprocess.run(command, capture_output=True, text=True, errors="replace", **how)

    def result(self, **more):
        summary = json.loads((self.folder / "summary.json").read_text())
        folder = self.out if (self.out / "W.npy").exists() else self.out / f"k{summary['k']}"
        w, h = np.load(folder / "W.npy"), np.load(folder / "H.npy")
        for factor in w, h:
            self.assertTrue(np.isfinite(factor).all() and (factor >= 0).all())
        return SimpleNamespace(w=w, h=h, **summary, **more)

    def fit(self, contents, *options):
        process = self.run_covey(contents, *options)
        self.assertEqual(process.returncode, 0, process.stderr)
        return self.result(stdout=process.stdout, stderr=process.stderr)

    def assert_refused(self, contents, words, *options, status=1):
        options = options if "-k" in options else ("-k", 1, *options)
        process = self.run_covey(contents, *options)
        self.assertEqual(process.returncode, status, process.stderr + process.stdout)
        self.assertRegex(process.stderr, words)
        self.assertEqual(process.stderr.count("covey nmf:"), 1, process.stderr)

    def assert_reads(self, contents, expected, *options):
        """With H fixed at the identity, W is the matrix as covey read it."""
        expected = np.asarray(expected, float)
        identity = self.save(np.eye(expected.shape[1]), "identity.npy")
        fit = self.fit(contents, "--transform", identity, "--precision", "f64", *options)
        np.testing.assert_array_equal(fit.w, expected)
        return fit
