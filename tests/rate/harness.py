"""Runs `covey rate` in a scratch folder."""

import csv
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace

COVEY = os.environ["COVEY"]


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.out = self.folder / "ratings.csv"

    def save(self, contents, name="games.csv"):
        """Writes text; a path stands for itself."""
        if isinstance(contents, Path):
            return contents
        (self.folder / name).write_bytes(contents.encode())
        return self.folder / name

    def table(self, name):
        with open(self.folder / name, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def run_covey(self, contents, *options, launcher=()):
        games = [] if contents is None else [self.save(contents)]
        words = [*launcher, COVEY, "rate", *games, "-o", self.out, "-n", 1, *options]
        words = [*map(str, words), "--summary", "summary.json"]
        return subprocess.run(words, capture_output=True, text=True, cwd=self.folder)

    def fit(self, contents, *options, **how):
        process = self.run_covey(contents, *options, **how)
        self.assertEqual(process.returncode, 0, process.stderr)
        summary = json.loads((self.folder / "summary.json").read_text())
        rows = self.table("ratings.csv")
        ratings = {row["player"]: (float(row["mean"]), float(row["sigma"])) for row in rows}
        return SimpleNamespace(
            ratings=ratings, stdout=process.stdout, stderr=process.stderr, **summary
        )

    def assert_ratings(self, ratings, expected, tolerance=1e-6):
        self.assertEqual(ratings.keys(), expected.keys())
        for name, skill in expected.items():
            for ours, theirs in zip(ratings[name], skill, strict=True):
                self.assertAlmostEqual(ours, theirs, delta=tolerance, msg=name)

    def assert_refused(self, contents, words, *options, status=1):
        self.out.write_text("earlier")
        process = self.run_covey(contents, *options)
        self.assertEqual(process.returncode, status, process.stderr + process.stdout)
        self.assertRegex(process.stderr, words)
        self.assertEqual(process.stderr.count("covey rate:"), 1, process.stderr)
        self.assertEqual(self.out.read_text(), "earlier")
