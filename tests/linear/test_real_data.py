"""vw 9.10.0's losses, and SciPy's optimum, on three sets from the UCI repository."""

import os
import sys
import unittest
from pathlib import Path

from harness import LOGISTIC, CommandTest

DATA = Path(os.environ.get("COVEY_TEST_DATA", "/nonexistent")).resolve() / "linear"
MPIEXEC = os.environ.get("MPIEXEC", "").split()

LOSSES = [
    ("adult", LOGISTIC, 0.348983, 0.335779),
    ("adult", f"{LOGISTIC} -q wp -q np", 0.342218, 0.328441),
    ("adult", f"{LOGISTIC} --passes 20", 0.315826, 0.321017),
    ("adult", f"{LOGISTIC} --l1 1e-5", 0.366753, 0.358465),
    ("adult", f"{LOGISTIC} --l2 1e-5", 0.349878, 0.337279),
    ("abalone", "", 5.413554, 7.826997),
    ("abalone", "--passes 20 --holdout_off", 5.637356, 6.225428),
    ("abalone", "--loss_function quantile", 0.794534, 0.901662),
    ("digits", "--oaa 10", 0.105007, 0.069638),
    ("digits", f"--oaa 10 {LOGISTIC} --passes 10 --holdout_off", 0.050765, 0.044568),
]


class RealDataTest(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "sets").symlink_to(DATA)

    def test_losses(self):
        for name, flags, train, test in LOSSES:
            with self.subTest(name=name, flags=flags):
                learned = self.summary(f"sets/{name}.train.vw {flags} --predict_only_model -f m")
                tested = self.summary(f"sets/{name}.test.vw -t -i m")
                self.assertAlmostEqual(learned.average_loss, train, delta=1e-4)
                self.assertAlmostEqual(tested.average_loss, test, delta=1e-4)

    def test_lbfgs_reaches_the_optimum(self):
        flags = f"sets/adult.train.vw {LOGISTIC} --bfgs --l2 1 --passes 100 --holdout_off -f m"
        ways = [(ranks, f"-n {ranks}", []) for ranks in (1, 2, 3)]
        ways += [(ranks, "", [*MPIEXEC, "-n", str(ranks)]) for ranks in (1, 2, 3) if MPIEXEC]
        for ranks, more, launcher in ways:
            with self.subTest(ranks=ranks, launcher=launcher):
                hosts = {"COVEY_HOSTS": f"{ranks}x1"} if launcher else {}
                run = self.summary(f"{flags} {more}", launcher=launcher, env=hosts)
                self.assertEqual(run.sharded, bool(launcher) and ranks > 1)
                self.assertEqual(run.ranks, ranks)
                self.assertAlmostEqual(run.objective, 0.317334, delta=1e-6)
        error = self.summary("sets/adult.test.vw -t -i m --binary").average_loss
        self.assertAlmostEqual(error, 0.147657, delta=2e-4)

    def test_libsvm_files_give_liblinears_accuracy(self):
        for name, flags, error in (
            ("adult", "--binary", 2417 / 16281),
            ("digits", "--oaa 10", 17 / 359),
        ):
            self.summary(f"sets/{name}.train.libsvm {LOGISTIC} {flags} --bfgs --l2 1 -f m")
            tested = self.summary(f"sets/{name}.test.libsvm -t -i m")
            self.assertAlmostEqual(tested.average_loss, error, delta=2e-4)


if __name__ == "__main__":
    if not DATA.is_dir():
        print("skipped: COVEY_TEST_DATA names no folder with linear/")
        sys.exit(77)
    unittest.main()
