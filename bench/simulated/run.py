#!/usr/bin/env python3
"""Times covey's collectives beside SimGrid's MPICH and Open MPI selectors, on a simulated cluster.

Writes simulated.md and simulated.svg in the build folder. The selectors' times are kept there, and
used again. COVEY_ALGORITHM forces an algorithm, as it does outside the simulator.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import report
from report import Cell, Layout

HERE = Path(__file__).resolve().parent
LAYOUTS = "16,100,128,1024,8x16,128x16"
VECTOR_CALLS = ["allreduce", "broadcast", "reduce", "scan"]
BLOCK_CALLS = ["allgather", "alltoall", "reduce_scatter", "subset_rs"]
VECTOR_SIZES = [8, 512, 8 << 10, 128 << 10, 1 << 20, 16 << 20]
BLOCK_SIZES = [8, 128, 2 << 10, 32 << 10, 512 << 10]
LARGEST_BUFFER = 16 << 20
ALL_BUFFERS = 1 << 30  # one of each rank, together
LIMITS = {3: report.TOO_LONG, 4: report.TOO_LARGE}  # by the worker's exit status

OVERHEAD = 0.5e-6
HOST_BYTES_PER_SECOND = 10e9
PLATFORM = f"""<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
<cluster id="cluster" prefix="host" suffix="" radical="0-{{last}}" speed="1Gf" core="{{cores}}"
 bw="100Gbps" lat="1us" sharing_policy="SPLITDUPLEX"
 loopback_bw="{HOST_BYTES_PER_SECOND:.0f}Bps" loopback_lat="0us"/>
</platform>
"""
# By size. A message of 3 bytes is free: it only wakes a rank (see waiting.c).
OVERHEADS = f"0:{OVERHEAD}:0;2:0:0;3:{OVERHEAD}:0"
SETTINGS = {
    "network/model": "CM02",
    "network/crosstraffic": 0,
    "smpi/os": OVERHEADS,
    "smpi/ois": OVERHEADS,
    "smpi/or": OVERHEADS,
    "smpi/async-small-thresh": 65536,  # smaller messages go before their receive is posted
    "smpi/simulate-computation": "no",
    "smpi/test": 0,
    "smpi/iprobe": 0,
    "smpi/privatization": "no",
    "contexts/stack-size": 256,
}


def sizes_of(layout: Layout, call: str) -> list[int]:
    """A block's for the calls that have one for each rank, or else the vector's."""
    if call == "barrier":
        return [0]
    largest = min(LARGEST_BUFFER, ALL_BUFFERS // layout.ranks)
    if call in BLOCK_CALLS:
        largest //= layout.ranks
    largest = 1 << largest.bit_length() - 1
    sizes = [n for n in (BLOCK_SIZES if call in BLOCK_CALLS else VECTOR_SIZES) if n <= largest]
    return [*sizes, largest] if largest >= 4 * max(sizes, default=0) else sizes


def build(folder: Path) -> None:
    quiet = {"check": True, "stdout": subprocess.DEVNULL}
    subprocess.run(["cmake", "-S", HERE, "-B", folder, "-DCMAKE_BUILD_TYPE=Release"], **quiet)
    subprocess.run(["cmake", "--build", folder, "-j", str(os.cpu_count())], **quiet)


def simulate(
    options: argparse.Namespace, layout: Layout, subject: str, call: str, sizes: list[int]
) -> dict[int, float | str]:
    """The seconds for each size, or why there are none."""
    settings = SETTINGS | {"smpi/coll-selector": "mpich" if subject == "covey" else subject}
    worker = options.build.resolve() / "lib/libsimulated.so"
    with tempfile.TemporaryDirectory() as folder:
        platform = PLATFORM.format(last=layout.hosts - 1, cores=layout.host_ranks)
        Path(folder, "platform.xml").write_text(platform)
        hosts = (f"host{rank // layout.host_ranks}\n" for rank in range(layout.ranks))
        Path(folder, "hosts").write_text("".join(hosts))
        command = ["smpirun", "-np", layout.ranks, "-wrapper", f"env LD_PRELOAD={worker}"]
        command += ["-platform", "platform.xml", "-hostfile", "hosts", "--log=root.thres:error"]
        command += [f"--cfg={name}:{value}" for name, value in settings.items()]
        command += [worker, subject, layout.host_ranks]
        command += [OVERHEAD, HOST_BYTES_PER_SECOND, options.seconds, call, *sizes]
        run = subprocess.run(list(map(str, command)), cwd=folder, text=True, capture_output=True)
    times: dict[int, float | str] = {}
    for line in run.stdout.splitlines():
        if line.startswith("cell "):
            _, size, seconds, wrong_ranks = line.split()
            times[int(size)] = float(seconds) if wrong_ranks == "0" else report.WRONG
    why = LIMITS.get(run.returncode, report.FAILED)
    if len(times) < len(sizes) and why == report.FAILED:
        print(f"{subject}, {call} on {layout}: {run.stderr[:600]}", file=sys.stderr)
    return {size: times.get(size, why) for size in sizes}


def selector_times(
    options: argparse.Namespace, layout: Layout, selector: str, call: str, sizes: list[int]
) -> dict[int, float | str]:
    method = hashlib.sha256(repr((PLATFORM, SETTINGS)).encode()).hexdigest()[:8]
    path = (options.kept or options.build / "kept") / f"{method}-{layout}-{selector}-{call}.json"
    times = dict(json.loads(path.read_text())) if path.exists() else {}
    missing = [size for size in sizes if size not in times]
    if (selector, call) == ("ompi", "scan"):  # each rank holds the inputs of all before it
        times |= {n: report.TOO_LARGE for n in missing if n * layout.ranks**2 > 2 * ALL_BUFFERS}
        missing = [size for size in missing if size not in times]
    if missing:
        times |= simulate(options, layout, selector, call, missing)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(list(times.items())))
    return times


def measure(options: argparse.Namespace, layout: Layout, call: str) -> list[Cell]:
    sizes = options.sizes if options.sizes and call != "barrier" else sizes_of(layout, call)
    times = {name: selector_times(options, layout, name, call, sizes) for name in report.SELECTORS}
    times["covey"] = simulate(options, layout, "covey", call, sizes)
    return [Cell(layout, call, size, {name: times[name][size] for name in times}) for size in sizes]


def parse_options() -> argparse.Namespace:
    def each(convert):
        return lambda text: [convert(word) for word in text.split(",")]

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path("build-simulated"), help="the build folder")
    add("--layouts", type=each(Layout.parse), default=LAYOUTS, help="each HOSTS or HOSTSxRANKS")
    add("--calls", type=each(str), default=["barrier", *VECTOR_CALLS, *BLOCK_CALLS])
    add("--sizes", type=each(int), help="bytes of the vector, or of each rank's block")
    add("--seconds", type=int, default=1800, help="of processor time for one simulation")
    add("--kept", type=Path, help="another folder for the selectors' times")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    build(options.build)
    cells = []
    for layout in options.layouts:
        for call in options.calls:
            for cell in measure(options, layout, call):
                print(report.line(cell), flush=True)
                cells.append(cell)
    print(report.summary(cells))
    (options.build / "simulated.md").write_text(report.table(cells))
    report.plot(cells, options.build / "simulated.svg")
    if any(cell.times["covey"] in (report.WRONG, report.FAILED) for cell in cells):
        sys.exit("covey failed, or gave a wrong result")


if __name__ == "__main__":
    main()
