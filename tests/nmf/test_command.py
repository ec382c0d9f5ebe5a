"""What `covey nmf` prints and writes, how it stops, and how it survives being stopped."""

import os
import pty
import resource
import signal
import subprocess
import time
import unittest

import numpy as np
import scipy.sparse
from harness import COVEY, CommandTest, direct_error, random_matrix, read_csv

A = random_matrix(120, 50)
ENDLESS = ["--tol", 0, "--max-iter", 10**9, "--checkpoint", 0.01]


class Results(CommandTest):
    def test_breakdown_has_eleven_fields_that_add_up(self):
        fit = self.fit(A, "-k", 4, "-n", 4, "--grid", "2x2")
        mean = {name: spread["mean"] for name, spread in fit.breakdown.items()}
        self.assertEqual(len(mean), 11)
        # Threads read one copy of each factor.
        self.assertEqual([name for name in mean if not mean[name] > 0], ["allgather"])
        self.assertAlmostEqual(mean["compute"], mean["gram"] + mean["multiply"] + mean["nnls"])
        moving = mean["allgather"] + mean["allreduce"] + mean["reduce_scatter"]
        self.assertAlmostEqual(mean["communication"], moving)
        errors = mean["error_compute"] + mean["error_communication"]
        self.assertLess(mean["compute"] + moving + errors, mean["total"])
        self.assertRegex(fit.stdout, r"reduce-scatter +[\d.]+ +[\d.]+ +[\d.]+")
        self.assertIn("fit/multiply", [phase["name"] for phase in fit.phases])
        self.assertGreater(min(fit.seconds["read"], fit.seconds["fit"]), 0)
        self.assertEqual(fit.stderr, "")

    def test_grid_moves_the_fewest_words(self):
        for shape, grid in ((600, 10), [6, 1]), ((10, 600), [1, 6]), ((60, 40), [3, 2]):
            self.assertEqual(self.fit(random_matrix(*shape), "-k", 2, "-n", 6).grid, grid)

    def test_it_says_why_it_stopped(self):
        converged = self.fit(A, "-k", 4)
        self.assertEqual(converged.stop, "tolerance")
        target = converged.relative_error * 1.01
        fit = self.fit(A, "-k", 4, "--target-error", target)
        self.assertEqual(fit.stop, "target-error")
        self.assertLess(direct_error(A, fit.w, fit.h), target)
        self.assertLess(fit.iterations, converged.iterations)
        fit = self.fit(A, "-k", 4, "--max-iter", 3)
        self.assertEqual((fit.stop, fit.iterations), ("max-iter", 3))
        self.assertIn("had not converged", fit.stderr)
        self.assertIn("short of the target", self.fit(A, "-k", 4, "--target-error", 0.01).stderr)

    def test_a_fit_at_rest_stops_before_ten_iterations(self):
        fit = self.fit(A, "-k", 1)
        self.assertLess(fit.iterations, 10)
        values = np.linalg.svd(A, compute_uv=False)
        best = np.linalg.norm(values[1:]) / np.linalg.norm(values)
        self.assertAlmostEqual(fit.relative_error, best, places=6)

    def test_the_seed_decides_the_factors(self):
        first, again, other = (self.fit(A, "-k", 3, "--seed", seed).w for seed in (5, 5, 6))
        np.testing.assert_array_equal(first, again)
        self.assertFalse(np.allclose(first, other))

    def test_restarts_and_a_range_of_k(self):
        self.fit(A, "-k", "2-3,7", "--restarts", 3, "--max-iter", 5)
        rows = read_csv(self.out / "errors.csv")[1:]
        self.assertEqual([row[:2] for row in rows], [[k, run] for k in "237" for run in "123"])
        for k in 2, 3, 7:
            best = min((row for row in rows if row[0] == str(k)), key=lambda row: float(row[2]))
            self.assertEqual(best[6], "true")
            w, h = (np.load(self.out / f"k{k}/{name}.npy") for name in "WH")
            self.assertAlmostEqual(direct_error(A, w, h), float(best[2]), places=6)
        self.assertEqual(list(self.out.rglob("*checkpoint*")), [])

    def test_names_reach_the_tables_as_text(self):
        text = 'gene,"a,""b""",=1+1,-5\n@x,1,0,3\nÅ,2,9,1e-9\n'
        for precision, kind in ("f32", np.float32), ("f64", np.float64):
            fit = self.fit(text, "-k", 2, "--precision", precision, "--top", 2)
            w, h = read_csv(self.out / "W.csv"), read_csv(self.out / "H.csv")
            self.assertEqual([row[0] for row in w], ["gene", "'@x", "Å"])
            self.assertEqual(h[0][1:], ['a,"b"', "'=1+1", "-5"])
            for table, factor in (w, fit.w), (h, fit.h):
                np.testing.assert_array_equal(
                    np.array([row[1:] for row in table[1:]], kind), factor
                )
        top = [row[4] for row in read_csv(self.out / "top.csv") if row[:2] == ["1", "column"]]
        self.assertEqual(top, [h[0][1 + j] for j in np.argsort(-fit.h[0])[:2] if fit.h[0, j] > 0])

        model = self.out.rename(self.folder / "model")
        self.assertLess(self.fit(text, "--transform", model).relative_error, 1e-3)
        swapped = text.replace("=1+1,-5", "-5,=1+1")
        self.assert_refused(swapped, 'column 2 is "-5"', "-k", 2, "--transform", model)
        self.fit(A, "-k", 2)
        self.assertEqual(len(read_csv(self.out / "W.csv")), 1 + len(A))

    def test_no_table_of_an_earlier_fit_stands_beside_new_factors(self):
        self.fit("name,a,b\nx,1,2\ny,3,1\n", "-k", 2, "--restarts", 2)
        (self.out / "W.csv").unlink()
        fit = self.fit(A, "-k", 3)
        table = np.array([row[1:] for row in read_csv(self.out / "H.csv")[1:]], np.float32)
        np.testing.assert_array_equal(table, fit.h)
        self.assertEqual([row[:2] for row in read_csv(self.out / "errors.csv")[1:]], [["3", "1"]])
        (self.out / "errors.csv").write_text("the user's own")
        self.fit(A, "-k", 3)
        self.assertEqual((self.out / "errors.csv").read_text(), "the user's own")

    def test_progress_is_shown_on_a_terminal(self):
        ours, theirs = pty.openpty()
        command = self.command(A, "-k", 3, *ENDLESS)
        with subprocess.Popen(command, stderr=theirs, stdout=subprocess.DEVNULL) as process:
            os.close(theirs)
            shown = b""
            try:
                while b"relative error" not in shown:
                    shown += os.read(ours, 4096)
            finally:
                process.kill()
                os.close(ours)
        self.assertRegex(shown.decode(), r"\rk 3, run 1 of 1, iteration \d+")


class Failures(CommandTest):
    def test_bad_values_are_named(self):
        for value, words in (-1, "is -1"), (np.nan, "is NaN"), (np.inf, "is infinite"):
            matrix = A.copy()
            matrix[100, 7] = value
            for order in "CF":
                self.assert_refused(
                    matrix.copy(order), f"input: row 101, column 8 .*{words}", "-n", 4
                )
        self.assertFalse(self.out.exists())

    def test_bad_usage(self):
        cases = [["-k", 0], ["-k", "3-2"], ["--solver", "cd"], ["--l1", -1], ["--tol", "nan"]]
        cases += [["-n", 3, "--grid", "2x2"], ["--grid", "2"], ["--nonsense"], ["--max-iter", 0]]
        for options in cases:
            self.assert_refused(A, "covey nmf: ", *options, status=2)

    def test_outputs_replace_neither_the_matrix_nor_the_fit_that_a_transform_uses(self):
        w = self.fit(A, "-k", 2).w
        self.fit(A, "-k", "2-3")
        self.assert_refused(self.out / "k3/W.npy", "W.npy would replace", "-k", "1-3", status=2)
        for fitted in self.out, self.out / "H.npy":
            self.assert_refused(A[:9], "would replace", "-k", 2, "--transform", fitted, status=2)
        np.testing.assert_array_equal(self.result().w, w)
        self.assert_refused(A, "has no H.npy", "--transform", self.folder)
        self.fit(A, "--start-w", self.out, "--start-h", self.out)

    def test_a_bad_value_names_its_flag_and_what_it_takes(self):
        for flag, value, wanted in [
            ("--tol", "nan", "a number of at least 0"),
            ("--restarts", "2.5", "an integer from 1 to 10000"),
            ("--max-iter", "4294967297", "an integer from 1 to 2147483647"),
            ("--precision", "", "one of f32, f64"),
            ("--grid", "2x", "ROWSxCOLUMNS, as in 4x2"),
        ]:
            self.assert_refused(A, f"{flag} must be {wanted}, not '{value}'", flag, value, status=2)
        fits = [self.fit(A, "-k", 2, "--seed", seed).w for seed in (-1, 2**64 - 1, 2**64 - 2)]
        self.assertEqual([np.array_equal(fits[0], w) for w in fits[1:]], [True, False])

    def test_a_failed_write_leaves_the_earlier_files(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

        self.fit(A, "-k", 2)
        before = {path: path.read_bytes() for path in self.out.iterdir()}
        options = ["-k", 30, "--precision", "f64", "--max-iter", 1]
        process = self.run_covey(A.T, *options, preexec_fn=limit_file_size)
        self.assertEqual(process.returncode, 1)
        self.assertIn("cannot write", process.stderr)
        self.assertEqual({path: path.read_bytes() for path in self.out.iterdir()}, before)


class Processes(CommandTest):
    def launchers(self):
        yield [COVEY, "run", "-n"]
        if os.environ.get("COVEY_MPIEXEC"):
            yield [*os.environ["COVEY_MPIEXEC"].split(), "-n"]

    def launch(self, launcher, ranks, *arguments):
        usage = self.folder / "usage"
        usage.unlink(missing_ok=True)
        measured = [str(ranks), "time", "-qao", usage, "-f", "%M", *self.command(*arguments)]
        process = subprocess.run(launcher + measured, capture_output=True, text=True)
        return process, [int(peak) * 1024 for peak in usage.read_text().split()]

    def test_processes_give_the_threads_bits_and_each_holds_only_its_block(self):
        matrix = random_matrix(16000, 1000).astype(np.float32)
        arguments = [self.save(matrix, "large.npy"), "-k", 3, "--max-iter", 2]
        threads = self.fit(*arguments, "-n", 4)
        for launcher in self.launchers():
            _, idle = self.launch(launcher, 4, A, "-k", 3)
            process, peaks = self.launch(launcher, 4, *arguments)
            self.assertEqual(process.stdout.count("relative error"), 1, process.stderr)
            np.testing.assert_array_equal(self.result().w, threads.w)
            self.assertLess(max(peaks) - max(idle), 0.4 * matrix.nbytes)

    def test_copies_of_a_factor_give_the_bits_of_the_threads_single_one(self):
        matrix = scipy.sparse.csr_matrix(random_matrix(700, 300, density=0.1))
        for solver, grid in ("hals", "4x1"), ("hals", "2x2"), ("mu-kl", "2x2"), ("admm", "1x4"):
            with self.subTest(solver=solver, grid=grid):
                arguments = [matrix, "-k", 5, "--max-iter", 12, "--solver", solver, "--grid", grid]
                threads = self.fit(*arguments, "-n", 4)
                process, _ = self.launch([COVEY, "run", "-n"], 4, *arguments)
                self.assertEqual(process.returncode, 0, process.stderr)
                processes = self.result()
                self.assertGreater(processes.breakdown["allgather"]["min"], 0)
                np.testing.assert_array_equal(processes.w, threads.w)
                np.testing.assert_array_equal(processes.h, threads.h)

    def test_ranks_with_different_instruction_sets_work_together(self):
        lower_one = ["sh", "-c", 'mkdir "$0" 2>&- && export COVEY_ISA=base; exec "$@"']
        launcher = [COVEY, "run", "-n", "2", *lower_one, self.folder / "first"]
        process = subprocess.run(launcher + self.command(A, "-k", 3), capture_output=True)
        self.assertEqual(process.returncode, 0, process.stderr)
        fit = self.result()
        self.assertAlmostEqual(fit.relative_error, direct_error(A, fit.w, fit.h), places=6)

    def test_processes_count_each_others_memory(self):
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        # W is 3/4 of the memory, and is held twice at the end.
        matrix = scipy.sparse.coo_matrix((installed * 3 // 4 // 2048 // 4, 2))
        process, _ = self.launch([COVEY, "run", "-n"], 4, matrix, "-k", 2048)
        self.assertEqual(process.returncode, 1)
        self.assertEqual(process.stderr.count("GiB of memory"), 1)

    def test_bad_data_on_one_process_gives_one_message(self):
        matrix = A.copy()
        matrix[-1, -1] = -1
        process, _ = self.launch([COVEY, "run", "-n"], 3, matrix, "-k", 2)
        self.assertEqual(process.returncode, 1)
        self.assertEqual(process.stderr.count("row 120, column 50"), 1)


class Checkpoints(CommandTest):
    def stop_with(self, number, checkpoint, *options):
        command = self.command(A, *options)
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while not checkpoint.exists() and process.poll() is None:
                time.sleep(0.002)
            process.send_signal(number)
        return process.returncode

    def test_ctrl_c_writes_the_factors_and_resuming_goes_on_from_them(self):
        options = ["-k", 5, "--solver", "mu", "--precision", "f64"]
        self.assertEqual(
            self.stop_with(signal.SIGINT, self.out / "nmf.checkpoint", *options, *ENDLESS), 0
        )
        stopped = self.result()
        self.assertEqual(stopped.stop, "interrupted")
        self.assertAlmostEqual(stopped.relative_error, direct_error(A, stopped.w, stopped.h))
        options += ["--tol", 0, "--max-iter", stopped.iterations + 5]
        resumed = self.fit(A, *options, "--resume", "-n", 3)
        np.testing.assert_allclose(resumed.w, self.fit(A, *options).w, atol=1e-7)

    def test_a_reader_that_leaves_early_costs_no_files(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as pipe:
            process = subprocess.run(self.command(A, "-k", 3), stdout=pipe, stderr=subprocess.PIPE)
        self.assertEqual(process.returncode, -signal.SIGPIPE, process.stderr)
        self.assertEqual(self.result().w.shape, (120, 3))

    def test_resuming_after_a_kill(self):
        checkpoint = self.out / "nmf.checkpoint"
        self.stop_with(signal.SIGKILL, checkpoint, "-k", 5, *ENDLESS)
        saved = checkpoint.read_bytes()
        self.assert_refused(A, "for another matrix, k", "-k", 4, "--resume")
        self.assert_refused(A * 1.01, "for another matrix", "-k", 5, "--resume")
        flipped = saved[:500] + bytes([saved[500] ^ 1]) + saved[501:]
        for damaged, words in (
            (flipped, "damaged"),
            (saved[:-9], "cut short"),
            (b"x" * 999, "not a model"),
        ):
            checkpoint.write_bytes(damaged)
            self.assert_refused(A, words, "-k", 5, "--resume")
        checkpoint.write_bytes(saved)
        resumed = self.fit(A, "-k", 5, "--resume", "--max-iter", 1)
        self.assertGreater(resumed.iterations, 1)
        self.assertLess(
            resumed.relative_error, self.fit(A, "-k", 5, "--max-iter", 1).relative_error
        )

    def test_resuming_keeps_finished_runs(self):
        options = ["-k", "2,40", "--restarts", 2, "--tol", 0]
        self.stop_with(signal.SIGKILL, self.out / "k2/W.npy", *options, "--max-iter", 3000)
        runs = self.fit(A, *options, "--max-iter", 2, "--resume").runs
        self.assertEqual([run["iterations"] for run in runs], [3000, 3000, 2, 2])


if __name__ == "__main__":
    unittest.main()
