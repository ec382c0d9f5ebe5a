"""Two hosts that are network namespaces, with real TCP between them.

The script runs itself again in namespaces of its own, so that it touches no network of the machine
and everything ends with it. It uses Open MPI alone: over TCP, MPICH 4.0 with UCX often hangs in
MPI_Finalize, in programs without covey too."""

import os
import socket
import subprocess
import sys
import unittest
from pathlib import Path

import jobs
from jobs import SCENARIO, run

NEAR, FAR = "10.77.0.1", "10.77.0.2"
REMOTE_SHELL = str(Path(__file__).resolve().with_name("remote-shell"))
OPTIONS = [
    "--mca",
    "plm_rsh_agent",
    REMOTE_SHELL,
    "--mca",
    "pml",
    "ob1",
    "--mca",
    "btl",
    "tcp,self",
]
ISOLATION = ["--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]


def make_hosts():
    script = "hostname far && echo && exec sleep 3600"
    far = subprocess.Popen(
        ["unshare", "--net", "--uts", "sh", "-c", script], stdout=subprocess.PIPE
    )
    far.stdout.readline()
    os.environ.update(FAR_PID=str(far.pid), FAR_ADDRESS=FAR)
    socket.sethostname("near")
    subprocess.run(f"ip link add wire type veth peer wire netns {far.pid}".split(), check=True)
    for address in (NEAR, FAR):
        setup = f"ip address add {address}/24 dev wire && ip link set wire up && ip link set lo up"
        subprocess.run([REMOTE_SHELL, address, setup], check=True)
    for address in (NEAR, FAR):
        show = [REMOTE_SHELL, address, "ip link show wire"]
        assert jobs.eventually(lambda command=show: "state UP" in run(*command).stdout)
    # Names resolve at once, where there is no name server to ask.
    names = f"127.0.0.1 localhost\n{NEAR} near\n{FAR} far\n"
    subprocess.run(["mount", "-t", "tmpfs", "none", "/mnt"], check=True)
    Path("/mnt/hosts").write_text(names)
    subprocess.run(["mount", "--bind", "/mnt/hosts", "/etc/hosts"], check=True)
    subprocess.run(["umount", "/mnt"], check=True)
    return far


def bytes_on_link():
    line = next(s for s in Path("/proc/net/dev").read_text().splitlines() if "wire:" in s)
    fields = line.split(":")[1].split()
    return int(fields[0]) + int(fields[8])


class Namespaces(jobs.JobTest):
    def launch(self, near, far, *program):
        """Returns the result, and the bytes that crossed the link."""
        before = bytes_on_link()
        launcher = [*jobs.mpiexec("openmpi", near + far), *OPTIONS, "--host"]
        result = run(*launcher, f"{NEAR}:{near},{FAR}:{far}", *program)
        self.assertEqual(result.returncode, 0, result)
        return result, bytes_on_link() - before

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
    if os.getpid() == 1:
        far_host = make_hosts()
        unittest.main()
    if not jobs.may_unshare(*ISOLATION):
        print("skipped: no privilege to make network namespaces")
        sys.exit(77)
    os.execvp("unshare", ["unshare", *ISOLATION, sys.executable, "-B", *sys.argv])
