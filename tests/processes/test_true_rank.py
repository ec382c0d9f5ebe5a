"""Under any launcher, or several, a process is its true rank or gets an error."""

import itertools
import os
import pty
import shlex
import sys
import unittest

import jobs
from jobs import COVEY, MPIS, SCENARIO, mpiexec, processes, run, sums

SUM = f"{SCENARIO} sum"
ONLY_PMIX = ["env", "-u", "OMPI_COMM_WORLD_SIZE", "-u", "OMPI_COMM_WORLD_RANK"]
needs_open_mpi = unittest.skipUnless("openmpi" in MPIS, "needs Open MPI")
needs_mpich = unittest.skipUnless("mpich" in MPIS, "needs MPICH")


def torchrun(ranks, world=None):
    """Sets what torchrun sets."""
    job = f"TORCHELASTIC_RUN_ID=$$ WORLD_SIZE={world or ranks} LOCAL_WORLD_SIZE={ranks}"
    workers = [f'{job} RANK={rank} "$@"' for rank in range(ranks)]
    return ["sh", "-c", " & ".join(workers) + "; status=$?; wait; exit $status", "sh"]


def slurm_task(tasks, rank=0, *variables):
    """Sets what srun sets for one task."""
    step = f"SLURM_STEP_NUM_TASKS={tasks} SLURM_PROCID={rank} SLURM_STEP_ID=0 SLURM_TASK_PID=$$"
    return ["env", *variables, "sh", "-c", f'{step} exec "$@"', "sh"]


def on_terminal(*command):
    child, terminal = pty.fork()
    if child == 0:
        os.execvp(command[0], command)
    output = b""
    with open(terminal, "rb", buffering=0) as file:
        try:
            while piece := file.read(4096):
                output += piece
        except OSError:  # the terminal has closed
            os.waitpid(child, 0)
    return output.decode().splitlines()


class TrueRank(jobs.JobTest):
    @needs_open_mpi
    def test_a_launcher_that_sets_only_pmixs_variables(self):
        launcher = [*mpiexec("openmpi", 3, "2+1"), *ONLY_PMIX]
        self.assert_prints(run(*launcher, SCENARIO, "sum"), sums(3, hosts=2))

    def test_an_mpi_that_does_not_see_a_pmix_launcher_is_refused(self):
        for mpi, rank in itertools.product(MPIS, range(2)):
            fabric = mpiexec(mpi, 1)[:2]
            result = run(*fabric, f"PMIX_RANK={rank}", "PMIX_NAMESPACE=job", SCENARIO, "sum")
            self.assert_all_fail(result, [rank], "a PMIx launcher started this process")

    @needs_mpich
    def test_hydra_with_a_port(self):
        self.assert_prints(run(*mpiexec("mpich", 2), "-pmi-port", SCENARIO, "sum"), sums(2))

    def test_torchrun_joins_one_host_and_refuses_more(self):
        self.assert_prints(run(*torchrun(3), SCENARIO, "sum"), sums(3))
        self.assert_all_fail(run(*torchrun(2, 4), SCENARIO, "sum"), range(2), "one host only")

    def test_the_nearest_launcher_counts(self):
        mpis = [mpiexec(mpi, 1) for mpi in MPIS]
        wrapper = ["sh", "-c", '"$@"; exit', "sh"]
        for outer in [processes(1), torchrun(1), slurm_task(1), slurm_task(4), *mpis]:
            for inner in (processes(2), torchrun(2)):
                with self.subTest(outer=outer, inner=inner):
                    self.assert_prints(run(*outer, *inner, *wrapper, SCENARIO, "sum"), sums(2))

    def test_a_parent_with_a_title_does_not_hide_the_nearest_launcher(self):
        titled = ["perl", "-e", '$0 = "worker"; exit(system(@ARGV) != 0)']
        for outer, inner in ((processes(1), torchrun(2)), (torchrun(1), processes(2))):
            self.assert_prints(run(*outer, *inner, *titled, SCENARIO, "sum"), sums(2))

    @needs_mpich
    def test_mpiexec_inside_another_launcher(self):
        for outer in (processes(1), torchrun(1), slurm_task(1)):
            self.assert_prints(run(*outer, *mpiexec("mpich", 2), SCENARIO, "sum"), sums(2))

    def test_a_child_with_an_earlier_environment_is_no_rank(self):
        for launcher in [processes(2), *(mpiexec(mpi, 2) for mpi in MPIS)]:
            result = run(*launcher, SCENARIO, "runs_command", 0, f"{SUM} 3; exit")
            self.assert_prints(result, sums(2) + sums(3, "threads"))

    def test_a_rank_may_start_a_launcher(self):
        result = run(*processes(2), SCENARIO, "runs_command", 0, f"{COVEY} run -n 3 {SUM}")
        self.assert_prints(result, sums(2) + sums(3))

    @needs_mpich
    def test_a_rank_may_start_a_launch_whose_variables_equal_its_own(self):
        launcher = mpiexec("mpich", 2)
        # With the rank's descriptors closed, Hydra hands out the same numbers again.
        closing = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
        inner = shlex.join([*closing, *launcher, SCENARIO, "sum"])
        self.assert_prints(run(*launcher, SCENARIO, "runs_command", 0, inner), 2 * sums(2))

    def test_the_shell_of_srun_pty_is_no_launch_but_a_script_is(self):
        task = slurm_task(4, 0, "SLURM_PTY_PORT=1", "PMIX_RANK=0", "COVEY_FABRIC=/dev/null")
        line = shlex.join([SCENARIO, "sum", "2"]) + "; exit $?"
        self.assertLessEqual(
            set(sums(2, "threads")), set(on_terminal(*task, "bash", "--norc", "-ic", line))
        )
        self.assertIn("srun started this process", on_terminal(*task, "bash", "-c", line)[0])

    def test_closed_standard_streams_stay_apart_from_the_jobs_files(self):
        closing = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
        for launcher in [processes(2), *(mpiexec(mpi, 2) for mpi in MPIS)]:
            self.assert_prints(run(*launcher, *closing, SCENARIO, "writes_to_closed_streams"), [])

    def test_ranks_do_not_all_take_openmps_first_core(self):
        bound = ["env", "OMP_PROC_BIND=true", "LD_PRELOAD=libgomp.so.1", SCENARIO, "cores"]
        for launcher in ([], processes(2, "--no-bind"), torchrun(2)):
            unbound = run(*launcher, SCENARIO, "cores").stdout.splitlines()
            self.assert_prints(run(*launcher, *bound), unbound)


if __name__ == "__main__":
    unittest.main()
