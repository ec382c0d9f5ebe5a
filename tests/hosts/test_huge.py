"""An allreduce and an allgather of 2^31 + 17 bytes a rank. Needs 9 GB of memory."""

import unittest

from jobs import SCENARIO, mpiexec, processes, run


class Huge(unittest.TestCase):
    def check(self, launcher):
        result = run(*launcher, SCENARIO, "huge", timeout=500)
        self.assertEqual(result.returncode, 0, result)
        kibibytes = [int(line) for line in result.stdout.split()]
        print(f"memory beyond the buffer, by rank: {kibibytes} KiB")
        self.assertEqual(len(kibibytes), 2)
        self.assertLess(max(kibibytes), 16 << 10)

    def test_processes(self):
        self.check(processes(2))

    def test_openmpi(self):
        self.check(mpiexec("openmpi", 2, "1+1"))

    def test_mpich(self):
        self.check(mpiexec("mpich", 2, "1+1"))


if __name__ == "__main__":
    unittest.main()
