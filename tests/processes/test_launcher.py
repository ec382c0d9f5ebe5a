"""covey run and covey info."""

import os
import signal
import subprocess
import unittest

import jobs
from jobs import COVEY, SCENARIO, processes, run, started, sums

# Each rank leaves a grandchild in a session of its own, and prints both processes.
FAMILY = 'setsid sleep 60 & echo "pid $COVEY_RANK $$"; echo "pid $((COVEY_RANK + 2)) $!"; wait'


def shell(ranks, script, *options):
    return [*processes(ranks, *options), "sh", "-c", script]


class Launcher(jobs.JobTest):
    def test_the_launcher_sets_the_rank_count(self):
        self.assert_prints(run(*processes(3), SCENARIO, "sum", 7), sums(3))
        self.assert_prints(run(SCENARIO, "sum", 3), sums(3, "threads"))

    def test_programs_may_follow_each_other_in_a_script(self):
        self.assert_prints(run(*shell(2, f"{SCENARIO} sum; {SCENARIO} sum")), 2 * sums(2))

    def test_runs_inside_a_rank_and_its_child_use_threads(self):
        expected = sums(3) + sums(2, "threads") + sums(1, "threads")
        self.assert_prints(run(*processes(3), SCENARIO, "nested"), expected)
        self.assert_prints(run(*processes(2), SCENARIO, "threads_on_one_rank"), sums(2, "threads"))

    def test_open_gives_the_launchers_group_or_one_rank(self):
        self.assert_prints(run(*processes(3), SCENARIO, "never_frees"), sums(3))
        self.assert_prints(run(SCENARIO, "never_frees"), sums(1, "threads"))

    def test_threads_and_processes_give_the_same_bits(self):
        for ranks in (3, 4):
            threads = run(SCENARIO, "bits", ranks)
            self.assertRegex(threads.stdout, r"^[0-9a-f]{16}\n$")
            self.assert_prints(run(*processes(ranks), SCENARIO, "bits"), threads.stdout.split())

    def test_the_first_failure_gives_the_status_and_stragglers_are_ended(self):
        script = '[ "$COVEY_RANK" = 1 ] && exit 42; exec sleep 60'
        result = run(*shell(3, script, "--grace", "0.1"), timeout=10)
        self.assertEqual(result.returncode, 42)
        self.assertEqual(result.stderr, "covey run: rank 1 exited with status 42\n")

    def test_every_rank_learns_of_a_late_failure(self):
        result = run(*processes(3), SCENARIO, "fails_late")
        self.assert_all_fail(result, range(3), "line 7 is empty")

    def test_a_rank_that_exits_is_named(self):
        for scenario in (["exits_inside", 0], ["exits_between"]):
            self.assert_all_fail(run(*processes(3), SCENARIO, *scenario), range(2), "rank 2 ")

    def test_bad_usage(self):
        missing = run(*processes(4), "/no/such/program")
        self.assertEqual((missing.returncode, missing.stderr.count("\n")), (127, 1))
        self.assertIn("/no/such/program", missing.stderr)
        for arguments in ([], ["-n", "-1", "true"], ["-n", "1025", "true"], ["-n", "x", "true"]):
            self.assertEqual(run(COVEY, "run", *arguments).returncode, 2)

    def test_tags_whole_lines(self):
        script = "printf a; sleep 0.05; echo b; echo c >&2; printf end"
        result = run(*shell(2, script, "--tag"))
        self.assert_prints(result, ["[0] ab", "[1] ab", "[0] end", "[1] end"])
        self.assertCountEqual(result.stderr.splitlines(), ["[0] c", "[1] c"])
        flood = run(*processes(2, "--tag"), "seq", 50000)
        self.assert_prints(flood, [f"[{r}] {i + 1}" for r in range(2) for i in range(50000)])

    def test_only_the_first_rank_reads_input(self):
        with started(*shell(2, "cat", "--tag"), stdin=subprocess.PIPE) as job:
            self.assert_prints(jobs.finish(job, stdin="text\n"), ["[0] text"])

    def test_binds_only_when_there_are_enough_cores(self):
        def masks(ranks, *options):
            result = run(*processes(ranks, *options), "grep", "allowed:", "/proc/self/status")
            lines = [line for line in result.stdout.splitlines() if line.startswith("Cpus")]
            return [int(line.split()[1].replace(",", ""), 16) for line in lines]

        whole = sum(1 << core for core in os.sched_getaffinity(0))
        cores = len(masks(0))
        self.assertEqual(sum(masks(cores)), whole)
        self.assertEqual(masks(cores + 1), [whole] * (cores + 1))
        self.assertEqual(masks(cores, "--no-bind"), [whole] * cores)

    def test_forwards_signals(self):
        with started(*processes(2), SCENARIO, "steady") as job:
            jobs.read_pids(job, 2)
            job.send_signal(signal.SIGUSR1)
            self.assert_prints(jobs.finish(job), sums(2))

    def test_nothing_outlives_the_launcher(self):
        for number, target in [(15, "front"), (9, "front"), (9, "supervisor")]:
            with self.subTest(signal=number, target=target), started(*shell(2, FAMILY)) as job:
                pids = jobs.read_pids(job, 4)
                with open(f"/proc/{pids[0]}/stat") as stat:
                    supervisor = int(stat.read().split()[3])
                os.kill(job.pid if target == "front" else supervisor, number)
                self.assertIn(jobs.finish(job, 10).returncode, (128 + number, -number))
                everyone = [*pids, supervisor]
                self.assertTrue(
                    jobs.eventually(lambda p=everyone: not any(map(jobs.is_running, p)))
                )

    def test_info(self):
        def facts(*prefix):
            lines = run(*prefix, COVEY, "info").stdout.splitlines()
            return {name: value.strip() for name, value in (s.split(":", 1) for s in lines)}

        one_core = facts("taskset", "-c", min(os.sched_getaffinity(0)))
        self.assertEqual(one_core["usable cores"], "1")
        self.assertEqual(f"covey {one_core['version']}\n", run(COVEY, "--version").stdout)
        self.assertIn(one_core["instruction set"].lower()[:3], ("avx", "sse", "neo", "bas"))
        denied = facts("env", "DENY_COPIES=all", SCENARIO, "execute")
        self.assertRegex(denied["kernel copies"], "^not allowed")
        self.assertRegex(facts("env", "COVEY_FABRIC=/no/such.so")["MPI"], "^none")
        for mpi in jobs.MPIS:
            named = facts("env", "COVEY_FABRIC=" + os.environ[f"FABRIC_{mpi}"])["MPI"]
            self.assertIn(mpi, named.lower().replace(" ", ""))


if __name__ == "__main__":
    unittest.main()
