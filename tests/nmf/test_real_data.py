"""Public data sets, from the folder that COVEY_TEST_DATA names."""

import gzip
import os
import sys
import unittest
from pathlib import Path

import numpy as np
import scipy.io
from harness import CommandTest, direct_error, read_csv

DATA = Path(os.environ.get("COVEY_TEST_DATA", "")) / "nmf"


class RealData(CommandTest):
    def check(self, name, matrix, k, *options):
        fit = self.fit(DATA / name, "-k", k, *options)
        self.assertAlmostEqual(fit.relative_error, direct_error(matrix, fit.w, fit.h), places=6)
        return fit

    def test_images_give_one_error_on_any_number_of_ranks(self):
        name = "fashion_2000x784_u8.npy"
        fits = [self.check(name, np.load(DATA / name), 16, "-n", n) for n in (1, 2, 4, 6)]
        self.assertLess(np.ptp([fit.relative_error for fit in fits]), 1e-5)
        singular = np.linalg.svd(np.load(DATA / name), compute_uv=False)
        floor = np.linalg.norm(singular[16:]) / np.linalg.norm(singular)
        self.assertLess(fits[0].relative_error, 1.1 * floor)

    def test_single_cell_counts(self):
        with gzip.open(DATA / "10x_v3_chr21/matrix.mtx.gz") as file:
            self.check("10x_v3_chr21", scipy.io.mmread(file).toarray(), 5)
        self.assertEqual(read_csv(self.out / "W.csv")[1][:2], ["ENSG00000279493", "CH507-9B2.2"])
        self.assertEqual(read_csv(self.out / "H.csv")[0][1], "AAACCCAAGGAGAGTA-1")

    def test_mutation_tables(self):
        name = "sigprofiler_Samples_SBS.txt"
        matrix = np.loadtxt(DATA / name, delimiter="\t", skiprows=1, usecols=range(1, 22))
        self.check(name, matrix, 4, "--solver", "mu-kl")
        self.assertEqual(read_csv(self.out / "W.csv")[1][0], "A[C>A]A")
        name = "sigprofiler_csv_example.csv"
        self.check(
            name, np.loadtxt(DATA / name, delimiter=",", skiprows=1, usecols=range(2, 11)), 3
        )
        self.assertEqual(read_csv(self.out / "W.csv")[1][:2], ["C>A", "ACA"])

    def test_bag_of_words(self):
        matrix = np.zeros((9, 12))
        for document, word, count in np.loadtxt(DATA / "gensim_testcorpus.uci", int, skiprows=3):
            matrix[document - 1, word - 1] = count
        self.assertIn("graph", self.check("gensim_testcorpus.uci", matrix, 2).stdout)


if __name__ == "__main__":
    if "COVEY_TEST_DATA" not in os.environ:
        print("skipped: COVEY_TEST_DATA is not set")
        sys.exit(77)
    unittest.main()
