"""SG++'s own output, and an independent program's grids. They lie beside COVEY_TEST_DATA."""

import importlib
import os
import re
import sys
import unittest
from pathlib import Path

import numpy as np
from density_harness import PLAIN, CommandTest, assert_close

DATA = Path(os.environ.get("COVEY_TEST_DATA", "/nonexistent")) / "density"
REFERENCE = DATA.parent.parent / "reference"
SGPP = REFERENCE / "density_sgpp_ripley.txt"
TRAIN, TEST = DATA / "ripley.train.arff", DATA / "ripley.test.arff"


def reference_cases():
    for case in SGPP.read_text().split("\nREFINE ")[0].split("\nCASE ")[1:]:
        head, *lines = (line.split() for line in case.splitlines())
        yield dict(zip(head[::2], head[1::2], strict=True)), lines


def skin(part):
    rows = np.array((DATA / f"skin.{part}.csv").read_text().replace(",", " ").split()[4:], float)
    return (rows.reshape(-1, 4) + [0.5, 0.5, 0.5, 0]) / [256, 256, 256, 1]


class RealData(CommandTest):
    def test_sgpp_on_ripley(self):
        compared = 0
        for case, lines in reference_cases():
            basis = "hat" if case["basis"] == "hat" else "modified"
            options = [f"--{key}={case[key]}" for key in ("level", "lambda", "batch")]
            summary = self.fit(TRAIN, *PLAIN, "--basis", basis, *options, "--forget", case["beta"])
            self.assertEqual(f"{self.predict(TEST)[0]['correct']}/1000", case["correct"])
            grids = self.grids()
            queries = np.array([line[2:4] for line in lines if line[0] == "DENS"], float)
            densities = iter(self.answers(queries, "--densities"))
            for kind, c, *where, value in lines:
                if kind == "ALPHA":
                    l0, i0, l1, i1 = map(int, where)
                    actual = grids[int(c)][(l0, i0), (l1, i1)]
                elif kind == "DENS":
                    actual = next(densities)[int(c)]
                else:
                    actual = summary["classes"][int(c)]["integral"]
                self.assertLess(abs(actual - float(value)), 1e-9)
                compared += 1
        self.assertGreater(compared, 200)

    def test_sgpp_grid_sizes(self):
        cases = re.findall(r"REFINE basis (\w+) .* (\w+): sizes (\d+) (\d+) *\n", SGPP.read_text())
        self.assertEqual(
            len(cases), 4
        )  # the others are marked as ties, which SG++ leaves to chance
        options = "--level", 4, "--lambda", 0.01, "--refine", 1, "--refine-points", 5
        for basis, score, *sizes in cases:
            basis, score = basis.replace("mod", "modified"), score.replace("zero", "zero-crossing")
            summary = self.fit(TRAIN, *PLAIN, *options, "--basis", basis, "--score", score)
            self.assertEqual([str(each["points"]) for each in summary["classes"]], sizes)

    def test_skin(self):
        train, test = skin("train"), skin("test")
        for priors, correct in ("equal", 42682), ("data", 43124):
            self.fit(train, "--scale", "none", "--level", 7, "--lambda", 1e-4, "--priors", priors)
            self.assertEqual(self.predict(test)[0]["correct"], correct)

    def test_refined_grids(self):
        sys.path.append(str(REFERENCE))
        oracle = importlib.import_module("density_oracle")
        x, y = oracle.load(TRAIN)
        edges = np.where(np.arange(len(x))[:, None] % 3, x, np.round(x * 16) / 16)
        thirds = np.where(np.arange(len(y)) % 3 == 1, 2, y)
        for basis, score, rows, labels in [
            (basis, score, *data)
            for basis, data in (("hat", (x, y)), ("mod", (x, y)), ("hat", (edges, thirds)))
            for score in ("surplus", "data", "zero-crossing")
        ]:
            names = np.unique(labels)
            grids, priors = [oracle.regular_grid(2, 3)] * len(names), [1] * len(names)
            for step in range(4):
                alphas = [
                    oracle.fit(basis, grid, oracle.factor(basis, grid, 0.01), rows, labels, name)
                    for grid, name in zip(grids, names, strict=True)
                ]
                if step == 3:
                    break
                scores = [
                    oracle.score_surplus(basis, grids[c], alphas[c])
                    if score == "surplus"
                    else oracle.score_data(basis, grids, alphas, priors, c, rows)
                    if score == "data"
                    else oracle.score_zero(basis, grids, alphas, priors, c)
                    for c in range(len(names))
                ]
                grids = [oracle.refine(*each, 5) for each in zip(grids, scores, strict=True)]
            with self.subTest(basis=basis, score=score, classes=len(names)):
                options = "--level", 3, "--lambda", 0.01, "--refine", 3, "--refine-points", 5
                options += "--basis", "hat" if basis == "hat" else "modified", "--score", score
                self.fit(np.column_stack([rows, labels]), *PLAIN, *options, "--batch", 64)
                for found, grid, alpha in zip(self.grids(), grids, alphas, strict=True):
                    self.assertEqual(list(found), grid)
                    assert_close(list(found.values()), alpha)


if __name__ == "__main__":
    if not (DATA.is_dir() and REFERENCE.is_dir()):
        print("skipped: COVEY_TEST_DATA has no density folder, or no reference beside it")
        sys.exit(77)
    unittest.main()
