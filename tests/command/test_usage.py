"""Suggestions for mistyped names, and examples in the help."""

import os
import subprocess
import unittest


def covey(line):
    return subprocess.run([os.environ["COVEY"], *line.split()], capture_output=True, text=True)


class Usage(unittest.TestCase):
    def test_the_nearest_name_is_suggested(self):
        for line, meant in {
            "nfm": "nmf",
            "--verison": "--version",
            "density perdict": "predict",
            "density fit --lamda 1": "--lambda",
            "nmf --max_iter=3": "--max-iter",
            "nmf -report x": "--report",
            "rate --draw-prob 0.1": "--draw-probability",
            "linear --loss-function logistic": "--loss_function",
            "bench --Ranks 2": "--ranks",
            "run --grase 1": "--grace",
        }.items():
            done = covey(line)
            self.assertEqual(done.returncode, 2, line)
            self.assertIn(f"did you mean '{meant}'?", done.stderr)

    def test_nothing_far_is_suggested(self):
        for line in "cluster", "nmf --colour", "nmf -z", "linear --nn 4", "rate --" + "x" * 500:
            done = covey(line)
            self.assertEqual(done.returncode, 2, line)
            self.assertNotIn("did you mean", done.stderr)

    def test_a_bad_number_names_its_option(self):
        for words, name in {
            "--max-iter many": "--max-iter",
            "--max-iter=many": "--max-iter",
            "-n 99999999999": "--ranks",
            "-nx": "--ranks",
            "--tol -.": "--tol",
        }.items():
            self.assertIn(f"covey rate: {name} must be ", covey(f"rate games {words}").stderr)

    def test_help_has_an_example(self):
        for command in (
            "",
            "nmf",
            "rate",
            "linear",
            "density",
            "density fit",
            "info",
            "bench",
            "run",
        ):
            self.assertIn(f"Example: covey {command}", covey(f"{command} --help").stdout)
            self.assertEqual(covey(f"{command} -h").stdout, covey(f"help {command}").stdout)

    def test_learners_share_their_options(self):
        commands = "nmf", "linear", "rate", "density fit", "density predict"
        sections = [covey(f"{c} --help").stdout.split("Running:")[1] for c in commands]
        (shared,) = {" ".join(section.split("\n\n")[0].split()) for section in sections}
        for option in "-n,", "--summary", "--report", "--trace", "--quiet":
            self.assertIn(option, shared)


if __name__ == "__main__":
    unittest.main()
