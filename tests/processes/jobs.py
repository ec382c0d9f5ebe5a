"""Starts the scenario program under each launcher, and reads what it prints."""

import contextlib
import os
import re
import subprocess
import time
import unittest
from pathlib import Path

COVEY = os.environ["COVEY"]
SCENARIO = os.environ["SCENARIO"]
MPIS = os.environ.get("TEST_MPIS", "").split()
TIMEOUT = 60

# After a failed rank, Open MPI would wait a second before each signal that it sends.
os.environ.update(OMPI_MCA_odls_base_sigkill_timeout="0")


def processes(ranks, *options):
    return [COVEY, "run", "-n", str(ranks), *options]


def mpiexec(mpi, ranks, hosts="", fabric=None):
    module = os.environ[f"FABRIC_{fabric or mpi}"]
    launcher = os.environ[f"MPIEXEC_{mpi}"].split()
    return ["env", f"COVEY_FABRIC={module}", f"COVEY_HOSTS={hosts}", *launcher, "-n", str(ranks)]


@contextlib.contextmanager
def started(*command, **options):
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
    job = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, **options)
    with job:
        try:
            yield job
        finally:
            job.terminate()  # a launcher takes its ranks with it


def finish(job, timeout=TIMEOUT, stdin=None):
    out, err = job.communicate(stdin, timeout=timeout)
    return subprocess.CompletedProcess(job.args, job.returncode, out, err)


def run(*command, timeout=TIMEOUT):
    with started(*command) as job:
        return finish(job, timeout)


def read_line(job):
    """Reads no further than the line, so that finish() gets the rest."""
    line = b""
    while not line.endswith(b"\n"):
        byte = os.read(job.stdout.fileno(), 1)
        assert byte, f"the job ended early: {job.stderr.read()}"
        line += byte
    return line.decode()


def read_pids(job, ranks):
    """By rank, from lines of 'pid RANK PID'."""
    found = dict(map(int, read_line(job).split()[1:]) for _ in range(ranks))
    return [found[rank] for rank in range(ranks)]


def errors(result):
    """{rank: (time, message)}"""
    lines = re.findall(r"^error (\d+) (\S+) (.*)$", result.stdout, re.MULTILINE)
    return {int(rank): (float(when), message) for rank, when, message in lines}


def sums(ranks, kind="processes", hosts=1):
    """What the scenario `sum` prints."""
    total = ranks * (ranks + 1) // 2
    return [f"{rank} of {ranks} {kind} on {hosts}: {total}" for rank in range(ranks)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def eventually(condition, seconds=5):
    end = time.monotonic() + seconds
    while not condition() and time.monotonic() < end:
        time.sleep(0.01)
    return condition()


def core_shares(pids, seconds):
    """The part of a core that each process uses from now on."""

    def used():
        return [int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids]

    before = used()
    time.sleep(seconds)
    return [(late - early) / 1e9 / seconds for early, late in zip(before, used(), strict=True)]


def may_unshare(*options):
    return run("unshare", *options, "true").returncode == 0


class JobTest(unittest.TestCase):
    def assert_prints(self, result, lines):
        self.assertEqual(result.returncode, 0, result)
        self.assertCountEqual(result.stdout.splitlines(), lines)

    def assert_all_fail(self, result, ranks, *words):
        self.assertNotEqual(result.returncode, 0, result)
        found = errors(result)
        self.assertCountEqual(found, ranks, result)
        for _, message in found.values():
            for word in words:
                self.assertIn(word, message)
