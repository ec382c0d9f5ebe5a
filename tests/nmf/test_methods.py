"""Each solver and start against an independent implementation, and the hard cases."""

import itertools
import unittest
import warnings

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse
from harness import CommandTest, direct_error, random_matrix, read_csv
from sklearn.decomposition import non_negative_factorization

SOLVERS = ["hals", "hals-plain", "mu", "mu-kl", "bpp", "admm"]
A, W, H = random_matrix(90, 40, 0.7), random_matrix(90, 6, seed=1), random_matrix(6, 40, seed=2)


def nnls_rows(matrix, h):
    return np.array([scipy.optimize.nnls(h.T, row)[0] for row in matrix])


class Solvers(CommandTest):
    def steps(self, solver, count, *options, matrix=A, w=W, h=H):
        start = ["--start-w", self.save(w, "w.npy"), "--start-h", self.save(h, "h.npy")]
        limits = ["--max-iter", count, "--tol", 0, "--precision", "f64"]
        return self.fit(matrix, "--solver", solver, *start, *limits, *options)

    def test_iterates_and_penalties_are_scikit_learns(self):
        peers = [("hals-plain", "cd", 2), ("mu", "mu", 2), ("mu-kl", "mu", 1)]
        for (ours, theirs, beta), scale in itertools.product(peers, [1, 1e7]):
            with self.subTest(solver=ours, scale=scale), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                root = scale**0.5
                alpha_w, alpha_h, ratio = 0.004 * root, 0.002 * root, 0.25
                w, h, _ = non_negative_factorization(
                    A * scale,
                    W * root,
                    H * root,
                    n_components=6,
                    init="custom",
                    solver=theirs,
                    beta_loss=beta,
                    tol=0,
                    max_iter=7,
                    alpha_W=alpha_w,
                    alpha_H=alpha_h,
                    l1_ratio=ratio,
                )
                penalties = ["--l1-w", alpha_w * ratio, "--l2-w", alpha_w * (1 - ratio)]
                penalties += ["--l1", alpha_h * ratio, "--l2", alpha_h * (1 - ratio)]
                fit = self.steps(ours, 7, *penalties, matrix=A * scale, w=W * root, h=H * root)
                np.testing.assert_allclose(fit.w, w, atol=1e-9 * w.max())
                np.testing.assert_allclose(fit.h, h, atol=1e-9 * h.max())

    def test_pivoting_is_exact_least_squares_with_squared_l1(self):
        w = nnls_rows(np.c_[A, np.zeros(90)], np.c_[H, np.full(6, 2.0)])
        fit = self.steps("bpp", 1, "--squared-l1-w", 4)
        np.testing.assert_allclose(fit.w, w, atol=1e-10)
        np.testing.assert_allclose(fit.h, nnls_rows(A.T, w.T).T, atol=1e-10)
        objective = np.sum((A - fit.w @ fit.h) ** 2) + 4 * np.sum(fit.w.sum(axis=1) ** 2)
        self.assertAlmostEqual(fit.objective, objective / 2)

    def test_admm_follows_its_definition(self):
        def update(x, dual, matrix, other):
            gram = other.T @ other
            rho = np.trace(gram) / 6
            for _ in range(5):
                z = np.linalg.solve(gram + rho * np.eye(6), (matrix @ other + rho * (x + dual)).T).T
                x = np.maximum(0, z - dual)
                dual = dual + x - z
            return x, dual

        w, h, w_dual, h_dual = W, H.T, 0, 0
        for _ in range(3):
            w, w_dual = update(w, w_dual, A, h)
            h, h_dual = update(h, h_dual, A.T, w)
        fit = self.steps("admm", 3)
        np.testing.assert_allclose(fit.w @ fit.h, w @ h.T, atol=1e-10)

    def test_default_solver_ends_at_a_stationary_point_sooner_than_plain_hals(self):
        fit = self.steps("hals", 400, "--l1", 0.001, "--l2", 0.002)
        residual = fit.w @ fit.h - A
        for x, gradient, across in (fit.w, residual @ fit.h.T, 40), (fit.h, fit.w.T @ residual, 90):
            self.assertLess(
                np.abs(np.minimum(x, gradient + across * (0.001 + 0.002 * x))).max(), 1e-3
            )
        exact = random_matrix(90, 6, seed=3) @ random_matrix(6, 40, seed=4)
        fast, plain = (
            self.steps("hals", 30, matrix=exact),
            self.steps("hals-plain", 100, matrix=exact),
        )
        self.assertLess(fast.objective, plain.objective)

    def test_kl_reports_its_divergence(self):
        for matrix in A, scipy.sparse.csr_matrix(A):
            fit = self.steps("mu-kl", 13, matrix=matrix)
            self.assertAlmostEqual(fit.objective, scipy.special.kl_div(A, fit.w @ fit.h).sum())

    def test_transform_is_least_squares_at_any_scale(self):
        for rows, scale in itertools.product([90, 7], [1, 1e-14, 1e14]):
            fit = self.fit(A[:rows], "--transform", self.save(H * scale, "h.npy"))
            np.testing.assert_allclose(fit.w * scale, nnls_rows(A[:rows], H), atol=1e-5)
            np.testing.assert_array_equal(fit.h, (H * scale).astype(np.float32))

    def test_one_given_factor_guides_the_fit(self):
        for option, factor in ("--start-w", W), ("--start-h", H):
            fit = self.fit(W @ H, option, self.save(factor, "start.npy"), "--max-iter", 2)
            cold = self.fit(W @ H, "-k", 6, "--max-iter", 2)
            self.assertLess(fit.relative_error, cold.relative_error / 2)

    def test_nndsvd_matches_an_exact_svd(self):
        # In both, the random subspace is the whole space.
        self.check_nndsvd(A[:, :14], 6)
        self.check_nndsvd(random_matrix(90, 48), 33)

    def check_nndsvd(self, matrix, k):
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        w, h = np.zeros((90, k)), np.zeros((k, matrix.shape[1]))
        for t in range(k):
            parts = [(np.maximum(s * left[:, t], 0), np.maximum(s * right[t], 0)) for s in (1, -1)]
            x, y = max(parts, key=lambda part: np.linalg.norm(part[0]) * np.linalg.norm(part[1]))
            w[:, t], h[t] = values[t] * x, y
        expected = self.steps("hals-plain", 1, matrix=matrix, w=w, h=h)
        options = ["--solver", "hals-plain", "--max-iter", 1, "--tol", 0, "--precision", "f64"]
        fit = self.fit(matrix, "-k", k, "--start", "nndsvd", *options)
        np.testing.assert_allclose(fit.w, expected.w, atol=1e-7)

    def test_symmetric_finds_planted_clusters(self):
        planted = np.kron(np.eye(3), np.ones((20, 1))) * (1 + random_matrix(60, 1))
        matrix = planted @ planted.T
        for solver, form in itertools.product(["hals", "bpp"], [np.array, scipy.sparse.csr_matrix]):
            fit = self.fit(form(matrix), "-k", 3, "--symmetric", "--solver", solver)
            np.testing.assert_array_equal(fit.w, fit.h.T)
            self.assertLess(direct_error(matrix, fit.w, fit.h), 1e-4)
        matrix[3, 40] += 0.01
        self.assert_refused(matrix, "needs a symmetric matrix", "--symmetric")
        self.assert_refused(A, "needs a square matrix", "--symmetric")


class HardCases(CommandTest):
    def fit_all_ways(self, matrix, *options):
        fits = []
        for solver, form in itertools.product(SOLVERS, [np.array, scipy.sparse.csr_matrix]):
            with self.subTest(solver=solver, form=form.__name__, options=options):
                fit = self.fit(form(matrix), "--solver", solver, "--max-iter", 60, *options)
                self.assertAlmostEqual(
                    fit.relative_error, direct_error(matrix, fit.w, fit.h), delta=2e-6
                )
                self.assertLess(fit.relative_error, 1.001)
                fits.append(fit)
        return fits

    def test_exact_fit_reports_about_zero(self):
        matrix = np.kron(np.eye(2), np.outer([1, 2, 3], [4, 5]))
        for form, precision in itertools.product(
            [np.array, scipy.sparse.csr_matrix], ["f32", "f64"]
        ):
            fit = self.fit(form(matrix), "-k", 2, "--precision", precision)
            self.assertLess(fit.relative_error, 1e-6)
            self.assertEqual(fit.stop, "tolerance")

    def test_a_dense_file_of_mostly_zeros_gives_the_sparse_files_fit(self):
        tall = random_matrix(150, 70, density=0.05)
        options = ["-k", 4, "--max-iter", 5, "--precision", "f64"]
        for matrix in tall, tall.T * 1e12, (255 * tall).astype(np.uint8):
            expected = self.fit(scipy.sparse.csr_matrix(matrix), *options)
            for order, grid in ("C", "2x2"), ("F", "4x1"):
                fit = self.fit(matrix.copy(order), *options, "-n", 4, "--grid", grid)
                self.assertEqual((fit.sparse, fit.entries), (True, np.count_nonzero(matrix)))
                np.testing.assert_allclose(fit.w, expected.w, atol=1e-8 * expected.w.max())
        self.fit("name,a\nfirst,1\n" + "other,0\n" * 30, "-k", 1)
        self.assertEqual(read_csv(self.out / "W.csv")[1], ["first", "1"])

    def test_weak_blocks_among_zeros_are_found(self):
        blocks = [random_matrix(20, 1, seed=i) * random_matrix(1, 10) * 3**i for i in range(8)]
        self.assertLess(self.fit(scipy.linalg.block_diag(*blocks), "-k", 8).relative_error, 1e-5)

    def test_zero_matrix(self):
        for fit in self.fit_all_ways(np.zeros((5, 4)), "-k", 2):
            self.assertEqual(fit.relative_error, 0)

    def test_zero_rows_and_columns(self):
        matrix = A.copy()
        matrix[::3] = matrix[:, ::4] = 0
        for fit in self.fit_all_ways(matrix, "-k", 4):
            self.assertLess(max(fit.w[::3].max(), fit.h[:, ::4].max()), 1e-3)

    def test_k_above_the_rank_and_above_a_side(self):
        for k in 4, 9:
            for fit in self.fit_all_ways(np.outer(range(1, 8), range(1, 6)), "-k", k, "-n", 8):
                self.assertLess(fit.relative_error, 1e-2)
        self.assert_refused(
            A, "at most the matrix's shorter side, 40", "-k", 41, "--start", "nndsvd"
        )

    def test_huge_penalties(self):
        for penalty in "--l1", "--l2", "--squared-l1", "--l1-h", "--l2-w":
            for fit in self.fit_all_ways(A, "-k", 3, penalty, 1e300):
                self.assertGreater(fit.relative_error, 0.999 if penalty == "--l1" else 0.1)

    def test_the_scale_of_the_values_does_not_matter(self):
        usual = [fit.relative_error for fit in self.fit_all_ways(A, "-k", 3)]
        for scale, precision in (1e30, "f32"), (1e-25, "f32"), (1e250, "f64"), (1e-250, "f64"):
            fits = self.fit_all_ways(A * scale, "-k", 3, "--precision", precision)
            np.testing.assert_allclose([fit.relative_error for fit in fits], usual, atol=1e-3)
        self.assert_refused(A * 1e60, "too large for f32; give --precision f64")
        self.assert_refused(A * 1e-60, "too small for f32; give --precision f64")


if __name__ == "__main__":
    unittest.main()
