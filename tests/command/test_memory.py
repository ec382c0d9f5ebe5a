"""A job keeps to the memory of its own cgroup, here a made-up one like a batch system's."""

import json
import os
import pathlib
import random
import resource
import subprocess
import sys
import time
import unittest

from learners import COVEY, DENSITY, LINEAR, NMF, CommandTest

sys.path.append(str(pathlib.Path(__file__).parents[2] / "bench/memory"))
import jobs
import limited


class JobLimit(CommandTest):
    def within(self, limit):
        tree = "/sys/fs/cgroup"
        return self.in_own_mounts(
            f"mount -t tmpfs none /sys && mkdir -p {tree}/job/task"
            f" && echo {limit} >{tree}/job/memory.max && echo 0::/job/task >{tree}/membership"
            f" && mount --bind {tree}/membership /proc/$$/cgroup"
        )

    def setUp(self):
        self.enter_folder(LINEAR)

    def test_info_shows_it(self):
        self.assertRegex(self.covey("info", self.within(2**29)).stdout, "usable memory: +0.5 GiB")

    def test_a_larger_model_is_refused(self):
        words = "1.0 GiB of memory, and this job may use 0.5 GiB"
        self.assert_refused("linear data -b 26 -f out", words, before=self.within(2**29))

    def test_examples_past_half_of_it_go_to_a_file(self):
        self.save(LINEAR.rows * 200)
        line = f"{LINEAR.line()} --passes 2 --quiet"
        no_room = {**os.environ, "TMPDIR": str(self.folder / "missing")}
        self.covey(line, self.within(2**29), env=no_room)
        self.assert_refused(line, "missing", before=self.within(2**21), env=no_room)

    def test_a_cache_past_half_of_it_is_read_again_for_each_pass(self):
        self.save(LINEAR.rows * 200)
        time.sleep(0.05)  # a cache is not trusted for a text that has only just changed
        line = f"{LINEAR.line()} --passes 3 -c --quiet --summary summary"
        self.covey(line)
        model = (self.folder / "out").read_bytes()
        self.covey(line, self.within(2**21), env={**os.environ, "TMPDIR": "missing"})
        self.assertTrue(json.loads((self.folder / "summary").read_text())["cache_used"])
        self.assertEqual((self.folder / "out").read_bytes(), model)

    def fill_table(self):
        """Returns the options. Five million pairs reach most of a table of 32 MiB."""
        words = [" ".join(map(str, range(first, first + 100))) for first in range(0, 50_000, 100)]
        self.save([f"{i % 2} |a {each} |b {each}" for i, each in enumerate(words)])
        return "linear data -b 21 -q ab --hash all --quiet"

    def test_a_model_that_fits_only_without_its_file_is_refused(self):
        self.covey(f"{self.fill_table()} -f model")
        line = "linear data -t -i model --quiet"
        self.covey(line, self.within(64 << 20))
        self.assert_refused(line, "loading the model", before=self.within(40 << 20))

    def test_saving_a_model_takes_no_copy_of_it(self):
        def peak_kib(line):
            return int(self.covey(line, ["/usr/bin/time", "-f", "%M"]).stderr.splitlines()[-1])

        line = self.fill_table()
        self.assertLess(peak_kib(f"{line} -f model") - peak_kib(line), 8 << 10)
        self.assertGreater((self.folder / "model").stat().st_size, 24 << 20)


class Costs(CommandTest):
    def test_a_small_job_reads_no_usage_and_makes_nothing_that_could_outlive_it(self):
        strace = ["strace", "-f", "-o", "calls", "-e", "trace=openat,%ipc"]
        self.enter_folder(LINEAR)
        if subprocess.run([*strace, "true"], cwd=self.folder, capture_output=True).returncode:
            self.skipTest("tracing is not allowed")
        self.covey(f"run -n 2 {COVEY} linear data --bfgs --quiet", strace)
        calls = (self.folder / "calls").read_text()
        self.assertIn('"data"', calls)
        self.assertNotRegex(calls, "shmget|/proc/self/(pagemap|smaps)")
        self.assertLess(calls.count("/proc/self/status"), 4)


class Peaks(CommandTest):
    """A few of the jobs of bench/memory, made smaller."""

    def setUp(self):
        self.in_own_mounts("true")
        self.enter_folder(NMF)

    def job(self, write, line):
        with open(self.folder / "data", "wb") as out:
            write(out, random.Random(2))
        return line.replace("data", str(self.folder / "data")).split()

    def check(self, words, limits, way="threads", ranks=1):
        """`limits` says of each whether the job is refused under it. Returns the last message."""
        command = limited.on_ranks(COVEY, words, way, ranks)
        for limit, refused in limits.items():
            outcome = limited.measure(command, limit, way != "threads")
            self.assertEqual(outcome.refused, refused, f"{way}, {limit} MiB: {outcome}")
            self.assertLess(outcome.peak, limit, way)
        return outcome.message

    def test_lbfgs_counts_every_rank_and_shortens_its_history(self):
        words = self.job(
            jobs.crossed_words, "linear data --bfgs -b 19 -q ab --passes 15 --termination 0.5"
        )
        for way in "threads", "processes":
            message = self.check(words, {64: True, 180: False}, way, 7)
            self.assertRegex(message, "remembers [0-9]+ steps, not 15")
        # As in containers, each rank has a user namespace of its own.
        apart = limited.measure(
            [COVEY, "run", "-n", "7", *limited.under(64), COVEY, *words], None, True
        )
        self.assertTrue(apart.refused and apart.peak < 64, apart)

    def test_rate_counts_every_rank(self):
        words = self.job(jobs.games(150_000, 150_000), "rate data --no-tune --max-iter 1")
        self.check(words, {64: True, 200: False}, "processes", 2)

    def test_nmf_is_not_refused_for_arrays_that_it_never_touches(self):
        words = self.job(jobs.sparse_matrix(50, 3_000_000, 99), "nmf data -k 2 --max-iter 1 -o f")
        self.check(words, {64: True, 100: False})
        self.check(words, {64: True, 128: False}, "processes", 7)

    def test_density_reads_again_what_it_cannot_keep(self):
        rows = jobs.points(1000, 20, 2, copies=380)
        words = self.job(rows, "density fit data --level 2 --lambda 1 -o model")
        self.check(words, {64: False}, "processes", 7)

    def test_a_limit_on_address_space_ends_the_job_one_way_or_the_other(self):
        self.enter_folder(DENSITY)
        lambdas = ",".join(map(str, range(1, 17)))
        line = f"density fit data --level 7 --lambda {lambdas} -n 16 -o out"

        def within(mib):
            return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (mib << 20,) * 2)}

        self.covey(line, **within(2048))
        self.assert_refused(line.replace("-n 16", "-n 1"), "out of memory", **within(160))


if __name__ == "__main__":
    unittest.main()
