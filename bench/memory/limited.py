"""Runs a command under a made-up cgroup limit, and finds the peak of all its ranks together.

The limit is a file in a mount namespace of the command's own. The kernel does not enforce it, so a
job that passes it is seen to, and is not killed.
"""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20
UNSHARE = ["unshare", "--map-root-user", "--mount"]
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


class Outcome(NamedTuple):
    refused: bool
    peak: float  # MiB
    message: str


def under(limit):
    """What to put before a command. `limit` is in MiB."""
    tree = "/sys/fs/cgroup"
    script = (
        f"mount -t tmpfs none {tree} && mkdir {tree}/memory && echo {int(limit * MIB)}"
        f' | tee {tree}/memory.max >{tree}/memory/memory.limit_in_bytes && exec "$@"'
    )
    return [*UNSHARE, "sh", "-c", script, "sh"]


def on_ranks(covey, words, way, ranks):
    launchers = {"processes": [covey, "run"], "mpi": ["mpiexec.openmpi", "--oversubscribe"]}
    if way == "threads":
        return [covey, *words, "-n", str(ranks)]
    return [*launchers[way], "-n", str(ranks), covey, *words]


def held_by_ranks(pid):
    """KiB in the last descendants of a process. Each has its part of the pages that they share."""
    with contextlib.suppress(OSError, TypeError):  # it has ended
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        if children:
            return sum(map(held_by_ranks, children))
        return int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])
    return 0


def measure(command, limit=None, sampled=False):
    """One process's peak is exact. That of several is `sampled`, every 2 ms."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/messages", "w+") as messages:
        # GNU time forks afresh, so its figure leaves out this interpreter's memory.
        timed = ["/usr/bin/time", "-qf", "%M", "-o", "peak", *(under(limit) if limit else [])]
        job = subprocess.Popen(
            [*timed, *command],
            cwd=folder,
            env=os.environ | AS_ROOT,
            stdout=subprocess.DEVNULL,
            stderr=messages,
        )
        peak = 0
        while sampled and job.poll() is None:
            peak = max(peak, held_by_ranks(job.pid))
            time.sleep(0.002)
        status = job.wait()
        messages.seek(0)
        message = messages.read()
        if status and (status != 1 or message.count("this job may use") != 1):
            raise RuntimeError(f"{command} under {limit} MiB gave status {status}: {message}")
        return Outcome(
            status != 0, max(peak, int(Path(folder, "peak").read_text())) / 1024, message
        )
