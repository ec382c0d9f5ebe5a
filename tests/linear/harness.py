"""Runs `covey linear` in a scratch folder."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace

COVEY = os.environ["COVEY"]
LOGISTIC = "--loss_function logistic"
FOUR_LINES = ["1 |a x:2 y", "-1 2 |a x:4", "1 1 0.5 'k |a y:3 |b z", "-1 |a x y"]


def text_of(lines):
    return "".join(line + "\n" for line in lines)


def noisy_lines(count, seed=0):
    """Examples whose label follows from a few of their words."""
    draw = random.Random(seed)
    lines = []
    for _ in range(count):
        words = [draw.randrange(60) for _ in range(8)]
        size = draw.random()
        score = sum(word % 3 - 1 for word in words) + size + draw.gauss(0, 1)
        names = " ".join(f"word{word}" for word in words)
        lines.append(
            f"{1 if score > 0 else -1} |a {names} |b size:{size:.3f} u{draw.randrange(500)}"
        )
    return lines


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def save(self, contents, name="data"):
        if isinstance(contents, list):
            contents = text_of(contents)
        (self.folder / name).write_bytes(
            contents.encode() if isinstance(contents, str) else contents
        )
        return name

    def read(self, name):
        return (self.folder / name).read_text()

    def run_covey(self, flags, launcher=(), env=None, **how):
        if "input" not in how:
            how["stdin"] = subprocess.DEVNULL
        return subprocess.run(
            [*launcher, COVEY, "linear", *flags.split(), "--summary", "summary"],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            timeout=120,
            **how,
        )

    def summary(self, flags, **how):
        process = self.run_covey(flags, **how)
        self.assertEqual(process.returncode, 0, process.stderr)
        return SimpleNamespace(
            **json.loads(self.read("summary")),
            stdout=process.stdout.decode(),
            stderr=process.stderr.decode(),
        )

    def learn(self, flags, **how):
        """The summary, with the weights by slot."""
        result = self.summary(f"{flags} --predict_only_model --readable_model weights", **how)
        rows = self.read("weights").split("\n:0\n")[1].splitlines()
        result.weights = {int(slot): float(w) for slot, w in (row.split(":") for row in rows)}
        return result

    def predictions(self, name="p"):
        return [float(line.split()[0]) for line in self.read(name).splitlines()]

    def assert_close(self, found, expected, tolerance=1e-4):
        if isinstance(expected, dict):
            slots = sorted({*found, *expected})
            found, expected = ([w.get(slot, 0) for slot in slots] for w in (found, expected))
        self.assertEqual(len(found), len(expected))
        for got, wanted in zip(found, expected, strict=True):
            self.assertAlmostEqual(got, wanted, delta=tolerance * max(1, abs(wanted)))

    def assert_refused(self, flags, words, status=1, **how):
        process = self.run_covey(f"{flags} --quiet", **how)
        message = process.stderr.decode(errors="replace")
        self.assertEqual(process.returncode, status, message)
        self.assertRegex(message, words)
        self.assertEqual(message.count("covey linear:"), 1, message)
