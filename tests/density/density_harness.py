"""Runs `covey density` in a scratch folder."""

import csv
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

COVEY = os.environ["COVEY"]
PLAIN = "--scale", "none", "--priors", "equal"


def blobs(rows, features, classes=2, seed=0):
    """Rows in the unit cube, with the label last."""
    generator = np.random.default_rng(seed)
    labels = generator.integers(classes, size=rows)
    centres = np.random.default_rng(features).uniform(0.3, 0.7, (classes, features))
    return np.column_stack([generator.normal(centres[labels], 0.13).clip(0.01, 0.99), labels])


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.model = self.folder / "model"

    def save(self, contents):
        """Writes text, bytes or an array; a path stands for itself."""
        if isinstance(contents, Path):
            return contents
        with open(self.folder / "rows", "wb") as file:
            if isinstance(contents, np.ndarray):
                np.save(file, contents)
            else:
                file.write(contents.encode() if isinstance(contents, str) else contents)
        return self.folder / "rows"

    def covey(self, *words, status=0, **environment):
        process = subprocess.run(
            [COVEY, "density", *map(str, words)],
            capture_output=True,
            text=True,
            env=os.environ | environment,
        )
        self.assertEqual(process.returncode, status, process.stderr)
        return process

    def summarised(self, *words, **environment):
        self.covey(*words, "--summary", self.folder / "summary", **environment)
        return json.loads((self.folder / "summary").read_text())

    def fit(self, rows, *options, **environment):
        return self.summarised("fit", self.save(rows), "-o", self.model, *options, **environment)

    def predict(self, rows, *options):
        """The summary, and the table with its header."""
        out = self.folder / "predictions"
        summary = self.summarised("predict", self.model, self.save(rows), "-o", out, *options)
        return summary, list(csv.reader(out.read_text().splitlines()))

    def answers(self, rows, option, classes=2):
        return np.array([row[-classes:] for row in self.predict(rows, option)[1][1:]], float)

    def grids(self):
        """For each class, the coefficients by point. A point has a (level, index) per feature."""
        grids = {}
        for row in csv.DictReader(self.covey("export", self.model).stdout.splitlines()):
            levels = [int(row[title]) for title in row if title.startswith("level_")]
            indices = [int(row[title]) for title in row if title.startswith("index_")]
            grid = grids.setdefault(row.get("class"), {})
            grid[tuple(zip(levels, indices, strict=True))] = float(row["coefficient"])
        return list(grids.values())

    def assert_refused(self, rows, words, *options, status=1):
        before = self.model.read_bytes() if self.model.exists() else None
        process = self.covey("fit", self.save(rows), "-o", self.model, *options, status=status)
        self.assertRegex(process.stderr, words)
        self.assertEqual(process.stderr.count("covey density fit:"), 1)
        self.assertEqual(self.model.read_bytes() if self.model.exists() else None, before)
        self.assertFalse(list(self.folder.glob("*.part")))


def assert_close(actual, expected, tolerance=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
