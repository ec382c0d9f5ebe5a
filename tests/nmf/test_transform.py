"""A transform finds the best W under the fit's loss and penalties, and so does a fit's end."""

import itertools
import shutil
import unittest
from pathlib import Path

import numpy as np
import scipy.optimize
import scipy.sparse
from harness import CommandTest, direct_error, random_matrix

RATES = random_matrix(60, 4, 0.7, seed=1) @ random_matrix(4, 25, 0.7, seed=2)
COUNTS = np.random.default_rng(3).poisson(6 * RATES).astype(float)


def distance(one, other):
    return np.linalg.norm(one - other) / np.linalg.norm(other)


def least_divergence(row, h, l1, l2, squared):
    def objective(w):
        fitted = w @ h
        value = fitted.sum() - row @ np.log(fitted)
        value += l1 * w.sum() + (l2 * w @ w + squared * w.sum() ** 2) / 2
        return value, h @ (1 - row / fitted) + l1 + l2 * w + squared * w.sum()

    rules = {"jac": True, "bounds": [(1e-12, None)] * len(h), "tol": 1e-14}
    return scipy.optimize.minimize(objective, np.ones(len(h)), **rules).x


class Solving(CommandTest):
    def test_the_divergence_is_at_its_minimum_under_each_penalty(self):
        h = random_matrix(5, 25, seed=4)
        given = ["--transform", self.save(h, "h.npy"), "--solver", "mu-kl"]
        for l1, l2, squared in (0, 0, 0), (0.2, 0, 0), (0, 5, 0), (0.1, 0.1, 3):
            best = np.array([least_divergence(a, h, 25 * l1, 25 * l2, squared) for a in COUNTS])
            options = [*given, "--l1", l1, "--l2", l2, "--squared-l1", squared, "-n", 4]
            for rows, form, grid in (60, np.array, "2x2"), (7, scipy.sparse.csr_matrix, "1x4"):
                fit = self.fit(form(COUNTS[:rows]), *options, "--grid", grid)
                self.assertLess(distance(fit.w, best[:rows]), 1e-3)

    def test_least_squares_is_optimal_on_dependent_components(self):
        basis = random_matrix(6, 25, seed=5)
        for h, l1 in itertools.product(
            [random_matrix(40, 6, 0.6) @ basis, random_matrix(70, 25), basis[[0, 1, 1, 2, 0]]],
            [0, 0.02],
        ):
            options = ["--transform", self.save(h, "h.npy"), "--l1", l1, "--precision", "f64"]
            w = self.fit(COUNTS, *options).w
            gradient = (w @ h - COUNTS) @ h.T + 25 * l1
            self.assertLess(np.abs(np.minimum(w, gradient)).max(), 1e-8)

    def test_many_dependent_components_are_solved_nearly(self):
        h = random_matrix(150, 80, seed=6)
        matrix = random_matrix(20, 150, seed=7) @ h
        fit = self.fit(matrix, "--transform", self.save(h, "h.npy"))
        self.assertLess(direct_error(matrix, fit.w, h), 1e-3)

    def test_pivoting_fits_any_k_above_the_rank_in_few_iterations(self):
        small, thin = random_matrix(3, 5), random_matrix(200, 2) @ random_matrix(2, 12, seed=1)
        for matrix, k in (small, 512), (small.T, 2048), (thin, 300):
            fit = self.fit(matrix, "-k", k, "--solver", "bpp")
            self.assertLess(direct_error(matrix, fit.w, fit.h), 1e-3)
            self.assertLess(fit.iterations, 40)

    def test_refitting_lowers_the_objective_and_tol_0_leaves_it_out(self):
        for solver in "mu", "mu-kl":
            options = ["-k", 4, "--solver", solver, "--max-iter", 20]
            bare = self.fit(COUNTS, *options, "--refit", "no")
            np.testing.assert_array_equal(self.fit(COUNTS, *options, "--tol", 0).w, bare.w)
            for more in [], ["--tol", 0, "--refit", "yes"]:
                self.assertLess(self.fit(COUNTS, *options, *more).objective, 0.99 * bare.objective)


class Settings(CommandTest):
    def fit_model(self, *options):
        fit = self.fit(COUNTS, "-k", 4, *options)
        self.model = self.folder / "model"
        shutil.rmtree(self.model, ignore_errors=True)
        self.out.rename(self.model)
        return fit

    def transform(self, *options, name=""):
        return self.fit(COUNTS, "--transform", self.model / name, *options)

    def test_no_flag_need_be_repeated(self):
        penalties = ["--l1", 0.03, "--l2-w", 0.01, "--squared-l1", 0.5]
        for solver, more in itertools.product(["hals", "mu", "mu-kl"], [[], penalties]):
            fit = self.fit_model("--solver", solver, "--precision", "f64", *more)
            for name in "", "H.npy":
                again = self.transform("-n", 3, name=name)
                self.assertLess(distance(again.w, fit.w), 1e-4)
                self.assertEqual((again.solver, again.precision), (solver, "f64"))
                self.assertEqual(again.stderr, "")

    def test_a_typed_flag_wins(self):
        fit = self.fit_model("--solver", "mu-kl", "--l1", 0.1, "--l2", 0.1, "--precision", "f64")
        again = self.transform("--solver", "bpp", "--l1", 0, "--l2-w", 0, "--precision", "f32")
        best = [scipy.optimize.nnls(fit.h.T, row)[0] for row in COUNTS]
        self.assertLess(distance(again.w @ fit.h, best @ fit.h), 1e-3)
        self.assertEqual(again.precision, "f32")

    def test_a_folder_without_settings_gives_what_it_has_and_says_what_it_lacks(self):
        fit = self.fit_model("--solver", "mu-kl")
        (self.model / "nmf.settings").unlink()
        shutil.copy(self.folder / "summary.json", self.model / "run.json")
        again = self.transform()
        self.assertLess(distance(again.w, fit.w), 1e-3)
        self.assertIn("the fit's penalties are not recorded", again.stderr)
        (self.model / "run.json").write_text('{"solver": "mu-kl"}')
        again = self.transform()
        self.assertEqual(again.solver, "hals")
        self.assertIn("loss and penalties are not recorded; give its --solver", again.stderr)
        self.assertEqual(self.transform("--solver", "mu-kl").stderr, "")
        shutil.copy(Path(__file__).parents[1] / "data/version1/nmf.checkpoint", self.model)
        again = self.transform()
        self.assertEqual((again.precision, again.stderr), ("f64", ""))

    def test_damaged_settings_are_refused(self):
        self.fit_model()
        file = self.model / "nmf.settings"
        text = file.read_text()
        for damaged, line in ("", 1), (text.replace("l2-w 0", "l2-w -1"), 4), (text[:-16], 8):
            file.write_text(damaged)
            self.assert_refused(
                COUNTS, f"nmf.settings: line {line} ", "-k", 4, "--transform", self.model
            )


if __name__ == "__main__":
    unittest.main()
