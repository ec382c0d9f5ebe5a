"""Programs under mpiexec, on pretend hosts. Choose an MPI with -k."""

import os
import signal
import unittest

import jobs
from jobs import SCENARIO, mpiexec, run, started, sums


class Hosts:
    def play(self, ranks, hosts, *scenario):
        return run(*mpiexec(self.mpi, ranks, hosts), SCENARIO, *scenario)

    def test_one_host_gives_the_bits_of_threads(self):
        self.assert_prints(self.play(3, "", "bits"), run(SCENARIO, "bits", 3).stdout.split())

    def test_runs_inside_a_rank_and_its_child_use_threads(self):
        expected = sums(3, hosts=2) + sums(2, "threads") + sums(1, "threads")
        self.assert_prints(self.play(3, "2+1", "nested"), expected)

    def test_a_group_need_not_be_freed(self):
        self.assert_prints(self.play(3, "1+2", "never_frees"), sums(3, hosts=2))

    def test_groups_from_communicators(self):
        for hosts in ("", "2+2"):
            result = run(*mpiexec(self.mpi, 4, hosts), os.environ[f"EMBEDDED_{self.mpi}"])
            self.assert_prints(result, ["ok"] * 4)
            self.assertEqual(result.stderr, "")

    def test_what_the_transport_makes_hard(self):
        # MPICH ignores these. Open MPI's TCP sends whole packets that are not yet expected.
        tcp = ["env", "OMPI_MCA_btl=tcp,self", "OMPI_MCA_btl_tcp_if_include=lo"]
        result = run(*tcp, *mpiexec(self.mpi, 2, "1+1"), os.environ[f"TROUBLES_{self.mpi}"])
        self.assert_prints(result, ["ok"] * 2)

    def test_every_host_learns_of_a_late_failure(self):
        self.assert_all_fail(self.play(3, "1+2", "fails_late"), range(3), "line 7 is empty")

    def test_a_mismatch_that_no_call_sees(self):
        self.assert_all_fail(self.play(2, "1+1", "all_are_root"), range(2), "root 0", "root 1")

    def test_a_rank_outside_covey_holds_up_no_error(self):
        for scenario, words in [
            ("misses_deadline", ["not arrived: rank 2"]),
            ("root_differs_and_goes", ["rank 2 called broadcast(count 2", "count 1"]),
        ]:
            result = self.play(3, "2+1", scenario)
            self.assert_all_fail(result, range(3), *words)
            found = jobs.errors(result)
            self.assertLess(max(found[0][0], found[1][0]), found[2][0])

    def test_a_rank_that_exits_is_named(self):
        self.assert_all_fail(self.play(2, "", "exits_inside", 0), [0], "rank 1 left")
        self.assert_all_fail(self.play(2, "1+1", "exits_inside", 3), [0], "rank 1 left")
        self.assert_all_fail(self.play(2, "1+1", "exits_between"), [0], "rank 1 exited")

    def test_a_stopped_rank_is_awaited_and_a_killed_one_ends_the_job(self):
        with started(*mpiexec(self.mpi, 3, "1+2"), SCENARIO, "steady") as job:
            pids = jobs.read_pids(job, 3)
            os.kill(pids[2], signal.SIGSTOP)
            shares = jobs.core_shares(pids[:2], 1)
            os.kill(pids[2], signal.SIGKILL)
            self.assertNotEqual(jobs.finish(job, 20).returncode, 0)
        print(f"with a rank stopped, another uses up to {max(shares):.2%} of a core")
        self.assertLess(max(shares), 0.05)
        self.assertTrue(jobs.eventually(lambda: not any(map(jobs.is_running, pids))))

    def test_a_wrong_layout_is_refused(self):
        self.assert_all_fail(self.play(2, "2+1", "sum"), range(2), "COVEY_HOSTS=2+1")

    def test_another_mpi_is_refused(self):
        for other in set(jobs.MPIS) - {self.mpi}:
            launcher = mpiexec(self.mpi, 2, fabric=other)
            for program in ([SCENARIO, "sum"], [os.environ[f"EMBEDDED_{self.mpi}"]]):
                result = run(*launcher, *program)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn("covey was built for", result.stdout)
                self.assertNotIn(" of ", result.stdout)

    def test_an_srun_that_mpi_does_not_see_is_refused(self):
        slurm = ["SLURM_STEP_NUM_TASKS=4", "SLURM_PROCID=2", "SLURM_STEP_ID=0"]
        fabric = "COVEY_FABRIC=" + os.environ[f"FABRIC_{self.mpi}"]
        result = run("env", fabric, *slurm, SCENARIO, "sum")
        self.assert_all_fail(result, [2], "srun started 4 processes", "--mpi")


class On_openmpi(Hosts, jobs.JobTest):
    mpi = "openmpi"

    def test_a_rank_that_exits_with_an_error_waits_for_no_absent_receiver(self):
        self.assertEqual(self.play(2, "1+1", "exits_in_a_large_call").returncode, 3)


class On_mpich(Hosts, jobs.JobTest):
    mpi = "mpich"


if __name__ == "__main__":
    unittest.main()
