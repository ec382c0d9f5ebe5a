#!/usr/bin/env python3
"""Times covey's messages, exchange, mailbox and subset reduce-scatter against Open MPI and MPICH.

Each line has covey's time, and how many times as long the MPI's best way took in the same run.
"""

import argparse
import itertools
import os
import pathlib
import statistics
import subprocess

SIZES = {
    "subset": [64 * 4**i for i in range(10)],
    "exchange": [64 * 4**i for i in range(10)],
    "mailbox": [8 * 8**i for i in range(7)],
    "ping-pong": [4 * 4**i for i in range(12)],
}


def launcher(mpi: str, ranks: int, cores: int) -> list[str]:
    """Binds ranks where each can have a core, and else lets Open MPI yield."""
    fits = ranks <= cores
    if mpi == "mpich":
        return ["mpiexec.mpich", *(["-bind-to", "hwthread"] if fits else [])]
    placing = ["hwthread"] if fits else ["none", "--mca", "mpi_yield_when_idle", "1"]
    return ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", *placing]


def compare(command: list[str]) -> list[float]:
    ratios = []
    for line in subprocess.check_output(command, text=True).splitlines():
        _, size, *rivals, seconds = line.split()
        ratio, way = min(zip(map(float, rivals[1::2]), rivals[::2], strict=True))
        ratios.append(ratio)
        print(f"{size:>10} B {float(seconds) * 1e6:11.3f} us {ratio:9.2f}x  {way}")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path, help="the build folder")
    parser.add_argument("--jobs", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--mpi", nargs="+", default=["openmpi", "mpich"])
    parser.add_argument("--ranks", nargs="+", type=int, default=[2, 8])
    parser.add_argument("--sizes", nargs="+", type=int, help="in bytes")
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    for job, ranks, mpi in itertools.product(options.jobs, options.ranks, options.mpi):
        print(f"{job}, {ranks} processes, {mpi}")
        program = options.build / "bin" / f"bench-messages-{mpi}"
        words = ["-n", ranks, program, job, *(options.sizes or SIZES[job])]
        ratios = compare([*launcher(mpi, ranks, cores), *map(str, words)])
        mean = statistics.geometric_mean(ratios)
        print(f"  geometric mean {mean:.2f}x, least {min(ratios):.2f}x", flush=True)


if __name__ == "__main__":
    main()
