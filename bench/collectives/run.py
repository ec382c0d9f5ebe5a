#!/usr/bin/env python3
"""Times covey's collectives beside each peer's, and writes a table and a plot.

Each peer's batches are kept in the output folder, so peers can be run one at a time: the table has
all that were run with the same settings. COVEY_PEERS names a folder that holds, or is to hold, the
installations ompi5, mpich5 and impi.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import peers
import report

USUAL = [
    "barrier",
    "allreduce",
    "broadcast",
    "allgather",
    "reduce_scatter",
    "subset_rs",
    "alltoall",
]
OPERATIONS = [*USUAL, "reduce", "gather", "scatter", "scan", "exscan"]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--peers", nargs="*", choices=peers.NAMES, default=list(peers.NAMES), help="default: all")
    add("-n", "--ranks", type=int, default=2, help="default: 2")
    add("--sizes", nargs="+", type=report.size, help="of the whole vector, such as 1000 16K 4M")
    add("--operations", nargs="+", choices=OPERATIONS, default=USUAL)
    add("--type", choices=["f32", "f64", "i32"], default="f32")
    add("--in-place", action="store_true")
    add("--seconds", type=float, default=0.02, help="for each library in each cell")
    add("--build", type=Path, default=peers.SOURCE / "build", help="CMake's folder")
    add("--output", type=Path, help="default: collectives in CMake's folder")
    add("--only", choices=["build", "run"], help="do one of the two steps")
    options = parser.parse_args()
    if options.ranks < 2 or not options.seconds > 0:
        parser.error("--ranks must be at least 2, and --seconds above 0")
    crowded = options.ranks > len(os.sched_getaffinity(0))
    options.sizes = options.sizes or [64 << 4 * step for step in range(5 if crowded else 6)]
    options.build = options.build.resolve()
    options.output = options.output or options.build / "collectives"
    return options


def run(peer: str, options: argparse.Namespace, settings: list[str]) -> str:
    print(f"Timing beside {peers.NAMES[peer]}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as meeting_place:
        words = [options.seconds, *settings, *([meeting_place] if peer == "gloo" else [])]
        return peers.run("bench-collectives", peer, options.build, options.ranks, *words)


def main() -> None:
    options = read_options()
    if options.only != "run":
        options.peers = peers.prepare("bench-collectives", options.peers, options.build)
    if options.only == "build":
        return

    placing = "in-place" if options.in_place else "apart"
    settings = [options.type, placing, ",".join(options.operations)]
    settings.append(",".join(map(str, options.sizes)))
    heading = " ".join(["settings", *settings]) + "\n"
    stem = options.output / f"{options.ranks}-ranks-{options.type}-{placing}"
    stem.mkdir(parents=True, exist_ok=True)
    for peer in options.peers:
        (stem / f"{peer}.txt").write_text(heading + run(peer, options, settings))

    parts = []
    for peer, name in peers.NAMES.items():
        kept = stem / f"{peer}.txt"
        if kept.exists() and kept.read_text().startswith(heading):
            parts.append(report.read_part(name, kept.read_text()))
    parts = [part for part in parts if part.cells]
    if not parts:
        sys.exit("Nothing has been timed with these settings")
    title = f"{options.ranks} ranks, {options.type}" + (", in place" if options.in_place else "")
    table = report.table(title, parts)
    (stem / "collectives.md").write_text(table)
    report.plot(f"Speed-up of the drop-in: {title}", parts, stem / "collectives.svg")
    print(table)
    print(f"The table, the plot and the batches are in {stem}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed with status {error.returncode}")
