"""L-BFGS on awkward features, against Newton's method on tame ones; and what its models predict."""

import unittest
from pathlib import Path

import numpy as np
from harness import LOGISTIC, CommandTest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, PoissonRegressor

VERSION_1 = Path(__file__).resolve().parents[1] / "data" / "version1"
ROWS = 400
draw = np.random.default_rng(7)
DAY, SIZE = draw.integers(-9, 10, ROWS), draw.normal(size=ROWS).round(3)
ONES, KNOWN = np.ones(ROWS), draw.random(ROWS) > 0.1
SIGNS = np.where(DAY / 5 + SIZE + draw.logistic(size=ROWS) > 0, 1, -1)
START = 1_700_000_000 + draw.integers(0, 30_000_000, ROWS)
SHOP = np.eye(3)[draw.integers(0, 3, ROWS)].T


def logistic_scores(columns, penalties=0):
    matrix = np.column_stack(columns).astype(float)
    weights, ridge = np.zeros(matrix.shape[1]), np.diag(penalties * np.ones(matrix.shape[1]))
    for _ in range(20):
        p = 1 / (1 + np.exp(-matrix @ weights))
        gradient = matrix.T @ (p - (SIGNS > 0)) + ridge @ weights
        weights -= np.linalg.solve(matrix.T * (p * (1 - p)) @ matrix + ridge, gradient)
    return matrix @ weights


def table_lines(labels, columns, bar="|a "):
    return [
        f"{label} {bar}" + " ".join(f"{j}:{x:.15g}" for j, x in enumerate(row, 1))
        for label, row in zip(labels, np.column_stack(columns), strict=True)
    ]


class OptimumTest(CommandTest):
    def scores(self, flags):
        """Of the saved model."""
        self.assertTrue(self.summary(f"data --termination 1e-12 -f model {flags}").converged)
        self.summary("data -t -i model -p p")
        return self.predictions()

    def test_offsets_and_scales(self):
        plain, lacking = [DAY, SIZE, ONES], [DAY * KNOWN, KNOWN, SIZE, ONES]
        cases = {
            "a date": ([20240116 + DAY, SIZE], "", plain),
            "times in milliseconds": ([1.7e12 + DAY, 1e6 + SIZE], "", plain),
            "scales": ([DAY * 1e-12, SIZE * 1e15], "", plain),
            "a large constant": ([DAY, SIZE, 7e6 * ONES, 3e9 * ONES], "", plain),
            "a missing time": ([(1.7e9 + DAY) * KNOWN, ~KNOWN, SIZE], "", lacking),
            "start and end": ([START, START + DAY, SIZE], "", [(START - 1.7e9) / 1e7, *plain]),
            "no constant": ([1.7e9 + DAY, SIZE, *SHOP], "--noconstant", [DAY, SIZE, *SHOP]),
        }
        for number, (name, (columns, flags, tame)) in enumerate(cases.items()):
            for how in "--bfgs -n 1", ("--hybrid", "--bfgs -n 3 --average yes")[number % 2]:
                with self.subTest(name=name, how=how):
                    self.save(table_lines(SIGNS, columns, ("|a ", "")[number % 2]))
                    found = self.scores(f"{LOGISTIC} {flags} {how}")
                    self.assert_close(found, logistic_scores(tame), 1e-3)

    def test_the_penalty_stays_on_the_weights_as_they_are(self):
        for columns, flags, penalties in (
            ([900 + DAY / 16, SIZE], "--l2 1e-6", 1e-6),
            ([900 + DAY / 16, SIZE], "--l2 5", 5),
            ([5000 + 400 * DAY, SIZE], "--l2 5", 5),
            ([900 + DAY, SIZE], "--l2 50 --no_bias_regularization", np.array([50, 50, 0])),
        ):
            self.save(table_lines(SIGNS, columns))
            found = self.scores(f"{LOGISTIC} --bfgs {flags}")
            self.assert_close(found, logistic_scores([*columns, ONES], penalties), 1e-3)
        columns = [30000 + DAY, SIZE, ONES]
        self.save(table_lines(SIGNS, columns))
        found = self.scores(f"{LOGISTIC} --bfgs --l2 5 --noconstant")
        self.assert_close(found, logistic_scores(columns, 5), 1e-3)

    def test_a_penalty_does_not_keep_a_date_from_being_learned(self):
        for offset, step, how in (
            (2015, 1, "--bfgs -n 1"),
            (20240116, 1, "--hybrid"),
            (-20240116, 1, "--bfgs -n 3"),
            (1.5e9, 2e7, "--bfgs -n 3 --average yes"),
        ):
            with self.subTest(offset=offset):
                self.save(table_lines(SIGNS, [offset + step * DAY, SIZE]))
                expected = logistic_scores([DAY, SIZE, ONES], np.array([2 / step**2, 2, 0]))
                self.assert_close(self.scores(f"{LOGISTIC} --l2 2 {how}"), expected, 1e-3)

    def test_a_date_among_many_words_and_in_products(self):
        words = [" ".join(f"w{word}" for word in draw.integers(0, 2000, 9)) for _ in range(ROWS)]
        found = []
        for offset in 0, 20240116:
            lines = table_lines(SIGNS, [offset + DAY, SIZE])
            self.save([f"{line} |w {text}" for line, text in zip(lines, words, strict=True)])
            found.append(self.scores(f"{LOGISTIC} --bfgs --l2 3 --no_bias_regularization"))
        self.assert_close(*found, 1e-3)
        lines = table_lines(SIGNS, [240116 + DAY])
        self.save(
            [f"{line} |s shop{shop}" for line, shop in zip(lines, SHOP.argmax(0), strict=True)]
        )
        found = self.scores(f"{LOGISTIC} --bfgs -q as")
        self.assert_close(found, logistic_scores([*SHOP * DAY, *SHOP]), 1e-3)

    def test_models_extrapolate(self):
        self.save([f"{3 * x - 1} |a x:{x}" for x in range(1, 8)])
        self.save(["|a x:500", "|a x:-20"], "new")
        for flags, expected in (
            ("--bfgs", [1499, -61]),
            ("--hybrid --predict_only_model", [1499, -61]),
            ("--bfgs --min_prediction 0", [1499, 0]),
        ):
            self.summary(f"data {flags} -f model")
            self.summary("new -t -i model -p p")
            self.assert_close(self.predictions(), expected)

    def test_softmax_and_poisson(self):
        counts = draw.poisson(np.exp(0.5 + DAY / 20 - SIZE / 2))
        matrix, classes = np.column_stack([DAY, SIZE]), np.minimum(counts, 3)
        self.save(table_lines(counts, [DAY, SIZE]))
        expected = PoissonRegressor(alpha=0, tol=1e-10).fit(matrix, counts).predict(matrix)
        self.assert_close(self.scores("--bfgs --loss_function poisson --link poisson"), expected)
        self.save(table_lines(classes, [20240116 + DAY, SIZE]))
        peer = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(matrix, classes)
        expected = softmax(peer.decision_function(matrix), axis=1).ravel()
        for ranks in "-n 1", "-n 3 --average yes":
            self.summary(
                f"data --oaa 4 --softmax --bfgs --l2 2 --no_bias_regularization {ranks} -f model"
            )
            self.summary("data -t -i model --probabilities -p p")
            found = [float(entry.split(":")[1]) for entry in self.read("p").split()]
            self.assert_close(found, expected, 1e-3)

    def test_each_index_has_a_weight_of_its_own(self):
        # At 18 bits the first two share a slot, and the third has the intercept's.
        indices = [7, 2**18 + 7, 116060, 2**19 - 1]
        self.save([*(f"{i + 2} {index}:1" for i, index in enumerate(indices)), "1"])
        self.save([f"0 {2**21 + 7}:1", "0 116060:1"], "new")
        for how in "--bfgs", "--hybrid -c", "--bfgs -n 2 --average yes":
            self.assert_close(self.scores(how), [2, 3, 4, 5, 1])
            run = self.summary("new -t -i model -p p")
            self.assert_close(self.predictions(), [1, 4])
            self.assertNotIn("share", run.stderr)
        self.save([f"{i + 1} {index}:1" for i, index in enumerate(indices[:3])])
        self.assert_close(self.scores("--bfgs --oaa 3"), [1, 2, 3])
        self.save(["1 5:1", "2 4000000000:1"])
        self.assert_refused("data --bfgs", "indices reach 4000000000, too far for a weight each")
        self.assertIn("share weights", self.summary("data --bfgs -b 10").stderr)

    def test_the_advice_on_shared_weights_can_be_followed(self):
        for index in 2**32 + 9, 2**31, 2**64 + 9, 10**40:
            self.save(["1 9:1", f"2 {index}:1"])
            self.assertRegex(self.summary("data").stderr, "share weights; no table here")
        self.save(["1 9:1", f"2 {2**19}:1"])
        self.assertIn("-b 20 keeps them apart", self.summary("data").stderr)
        self.assertNotIn("share", self.summary("data -b 20").stderr)

    def test_models_of_version_1_predict_as_they_did(self):
        """The expected lines are what the first release wrote."""
        self.save(["|a y:30 z:90", "|a s:-", "|a s:+"])
        model = self.save((VERSION_1 / "linear-classes.model").read_bytes(), "model")
        self.summary(f"data -t -i {model} -p p -r raw -f again")
        self.assertEqual(self.read("p"), "3\n1\n2\n")
        self.assertEqual(
            self.read("raw").splitlines(),
            ["1:-1 2:-1 3:1", "1:1 2:-0.896588 3:-1", "1:-0.371943 2:0.41421 3:-0.589175"],
        )
        self.assertEqual(self.summary("data -t -i again -p -").stdout, self.read("p"))
        model = self.save((VERSION_1 / "linear-lbfgs.model").read_bytes(), "model")
        self.assertEqual(self.summary(f"-t -i {model} -p -", input=b"|a x:100\n").stdout, "10\n")


if __name__ == "__main__":
    unittest.main()
