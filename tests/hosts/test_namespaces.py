"""Two hosts that are network namespaces, with real TCP between them.

It uses Open MPI alone: over TCP, MPICH 4.0 with UCX often hangs in MPI_Finalize, in programs
without covey too."""

import os
import sys
import unittest

import jobs
import namespaces
from jobs import SCENARIO, run

OPTIONS = ["--mca", "plm_rsh_agent", namespaces.REMOTE_SHELL]
OPTIONS += ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]


class Namespaces(jobs.JobTest):
    def launch(self, near, far, *program):
        """Returns the result, and the bytes that crossed the link."""
        with namespaces.Hosts(2) as hosts:
            launcher = [*hosts.on_first(), *jobs.mpiexec("openmpi", near + far), *OPTIONS]
            result = run(*launcher, "--host", hosts.slots([near, far]), *program)
            self.assertEqual(result.returncode, 0, result)
            return result, hosts.bytes_on_link()

    def test_conformance(self):
        result, crossed = self.launch(2, 1, os.environ["CONFORMANCE"], "openmpi", 3)
        self.assertIn("PASSED", result.stdout + result.stderr)
        self.assertGreater(crossed, 10 << 20)

    def test_a_reduction_crosses_once_for_each_host(self):
        _, alone = self.launch(1, 1, SCENARIO, "allreduce_mebibytes", 16)
        result, crowded = self.launch(4, 4, SCENARIO, "allreduce_mebibytes", 16)
        print(f"bytes on the link: {alone} with 1 rank a host, {crowded} with 4")
        self.assertAlmostEqual(alone / (32 << 20), 1, delta=0.1)
        self.assertAlmostEqual(crowded / alone, 1, delta=0.1)
        counted = sum(map(int, result.stdout.split()))
        self.assertAlmostEqual(counted / crowded, 1, delta=0.1)


if __name__ == "__main__":
    if not namespaces.isolate():
        print("skipped: no privilege to make network namespaces")
        sys.exit(77)
    unittest.main()
