"""Ranks that are killed or stopped, and machines that are short of something."""

import os
import random
import signal
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jobs
from jobs import SCENARIO, finish, processes, run, started, sums

KILLS = int(os.environ.get("KILLS", 200))


class Hardship(jobs.JobTest):
    def kill_one(self, seed):
        """Returns how long the slowest survivor took, and whether the group had yet to form."""
        chance = random.Random(seed)
        ranks = chance.randint(2, 5)
        victim = chance.randrange(ranks)
        # Only the victim speaks, before the program is even loaded.
        script = f'[ $COVEY_RANK = {victim} ] && echo $$ $COVEY_JOB; exec "$0" churn'
        with started(
            *processes(ranks), "sh", "-c", script, SCENARIO, start_new_session=True
        ) as job:
            pid, name = jobs.read_line(job).split()
            time.sleep(chance.choice([0, 0.003, 0.05]) * chance.random())
            killed_at = time.monotonic()
            os.kill(int(pid), signal.SIGKILL)
            result = finish(job)
        self.assert_all_fail(result, set(range(ranks)) - {victim})
        found = jobs.errors(result).values()
        for _, message in found:
            self.assertRegex(message, f"^rank {victim} (died|was killed)")
        self.assertEqual(result.returncode, 128 + signal.SIGKILL)
        self.assertIn(f"rank {victim} was killed by signal 9", result.stderr)
        self.assertRaises(ProcessLookupError, os.killpg, job.pid, 0)
        self.assertNotIn(name, Path("/proc/net/unix").read_text())
        return max(when for when, _ in found) - killed_at, "had formed" in result.stdout

    def test_survivors_name_a_killed_rank_within_a_second(self):
        with ThreadPoolExecutor(4) as pool:
            delays, early = zip(*pool.map(self.kill_one, range(KILLS)), strict=True)
        print(f"{KILLS} kills, {sum(early)} at start-up; slowest error: {max(delays):.3f} s")
        self.assertLess(max(delays), 1)
        self.assertTrue(0 < sum(early) < KILLS)

    def test_the_others_rest_while_a_rank_is_stopped(self):
        with started(*processes(3), SCENARIO, "steady") as job:
            *others, stopped = jobs.read_pids(job, 3)
            os.kill(stopped, signal.SIGSTOP)
            shares = jobs.core_shares(others, 1)
            os.kill(stopped, signal.SIGCONT)
            job.send_signal(signal.SIGUSR1)
            self.assert_prints(finish(job), sums(3))
        print(f"with a rank stopped, the others use {sum(shares):.2%} of a core")
        self.assertLess(sum(shares), 0.05)

    def test_needs_no_room_in_dev_shm_and_leaves_nothing(self):
        if not jobs.may_unshare("--mount", "--ipc"):
            self.skipTest("no privilege to mount")
        script = """mount -t tmpfs -o size=1m none /dev/shm && "$@" || exit
            "$1" run -n 3 "$5" child_outlives > /dev/null
            ls -A /dev/shm; tail -n +2 /proc/sysvipc/shm"""
        job = [*processes(3), SCENARIO, "large"]
        self.assert_prints(
            run("unshare", "--mount", "--ipc", "sh", "-c", script, "-", *job), sums(3)
        )

    def test_works_with_and_without_kernel_copies(self):
        for setting in ("DENY_COPIES=-1", "DENY_COPIES=all", "DENY_COPIES=1"):
            with self.subTest(setting):
                self.assert_prints(run("env", setting, *processes(3), SCENARIO, "large"), sums(3))

    def test_a_child_that_exits_changes_nothing(self):
        self.assert_prints(run(*processes(3), SCENARIO, "child_exits"), sums(3))

    def test_a_child_does_not_hide_its_parents_death(self):
        result = run(*processes(3), SCENARIO, "child_outlives")
        self.assert_all_fail(result, range(2), "rank 2 died")
        _, child, died_at = result.stdout.splitlines()[0].split()
        self.assertLess(max(when for when, _ in jobs.errors(result).values()) - float(died_at), 1)
        self.assertFalse(jobs.is_running(child))

    def test_works_beside_a_process_that_hogs_a_ranks_core(self):
        core = min(os.sched_getaffinity(0))
        with started("taskset", "-c", core, "sh", "-c", "while :; do :; done"):
            for ranks in (2, 3):
                self.assert_prints(run(*processes(ranks), SCENARIO, "large"), sums(ranks))


if __name__ == "__main__":
    unittest.main()
