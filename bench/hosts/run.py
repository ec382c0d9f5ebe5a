#!/usr/bin/env python3
"""Times covey between hosts that are network namespaces, beside the MPI that carries its packets.

--layouts times the collectives, and --learners whole jobs. Each layout gets tables and plots.
Each peer's batches are kept in the output folder, so peers can be run one at a time: a table has
all that were run with the same settings. COVEY_PEERS names a folder that holds, or is to hold, the
installations mpich5 and ompi5.
"""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "collectives"))
sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/hosts"))

import launching
import learners
import namespaces
import peers
import report

SIZED = ["allreduce", "broadcast", "reduce", "allgather", "reduce_scatter", "alltoall"]
OTHERS = ["late", "barrier", "subset_rs", "gather", "scatter", "scan", "exscan"]
WAYS = {"processes": "covey", "drop-in": "drop-in"}
USUAL = {"layouts": "2x1 2x4@1gbit 4x2@1gbit", "learners": "2x1@1gbit 2x4@1gbit"}
LATE = ("late", 8)


@dataclass
class Layout:
    """HOSTSxRANKS, and @RATE for shaped links."""

    text: str

    def __post_init__(self) -> None:
        parts = re.fullmatch(r"(\d+)x([1-9]\d*)(?:@(\d+[mg]bit))?", self.text)
        if not parts or not 2 <= int(parts[1]) <= len(namespaces.ADDRESSES):
            raise ValueError(self.text)
        self.hosts, self.width, self.rate = int(parts[1]), int(parts[2]), parts[3]
        self.title = f"{self.hosts} hosts x {self.width}, {self.rate or 'unshaped'}"
        self.peers = ["ompi4", "han", "rings"] if self.width > 1 else ["ompi4", "mpich5"]
        self.operations = SIZED if self.width > 1 else [*SIZED, "late"]
        sizes = "64K 512K 4M" if self.rate else "8 128 2K 16K 128K 1M 8M 64M"
        self.sizes = list(map(report.size, sizes.split()))


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    for name, usual in USUAL.items():
        text = f"HOSTSxRANKS[@RATE]; if neither kind is given: {usual}"
        add(f"--{name}", nargs="+", type=Layout, default=[], metavar="LAYOUT", help=text)
    add("--before", type=Path, help="another version's CMake folder, whose learners run too")
    add("--peers", nargs="*", choices=launching.PEERS, help="default: as suits each layout")
    add("--sizes", nargs="+", type=report.size, help="of the whole vector, such as 1000 16K 4M")
    add("--operations", nargs="+", choices=SIZED + OTHERS, help="late: after a wait of 250 ms")
    add("--seconds", type=float, default=0.03, help="for each library in each cell")
    add("--build", type=Path, default=peers.SOURCE / "build", help="CMake's folder")
    add("--output", type=Path, help="default: hosts in CMake's folder")
    add("--only", choices=["build", "run"], help="do one of the two steps")
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.output = options.output or options.build / "hosts"
    if not options.layouts and not options.learners:
        for name, usual in USUAL.items():
            setattr(options, name, list(map(Layout, usual.split())))
    for layout in options.layouts:
        for name in ("peers", "sizes", "operations"):
            if getattr(options, name) is not None:
                setattr(layout, name, getattr(options, name))
    return options


def time_beside(key: str, layout: Layout, options: argparse.Namespace, settings: list[str]) -> str:
    peer = launching.PEERS[key]
    print(f"Timing {layout.title} beside {peer.name}", file=sys.stderr)
    worker = [options.build / f"bin/bench-collectives-{peer.mpi}", options.seconds, *settings]
    with namespaces.Hosts(layout.hosts, layout.rate) as hosts:
        text = launching.run(peer, options.build, hosts, layout.width, *worker)
        cells = report.read_part(key, text).cells
        least = sum(size * len(ways["peer"]) for (_, size), ways in cells.items())
        if hosts.bytes_on_link() < least:
            sys.exit(f"{peer.name} did not use the link between the hosts")
    return text


def summary(parts: list[report.Part]) -> str:
    def entry(among: list[report.Part], way: str) -> str:
        cells = report.cells_of(among)
        return report.mean_and_worst([min(p.ratio(c, "peer", way) for p in among) for c in cells])

    rivals = {part.name: [part] for part in parts}
    if len(parts) > 1:
        rivals["the best in each cell"] = parts
    rows = [[name, *(entry(among, way) for way in WAYS)] for name, among in rivals.items()]
    caption = "covey's speed-up: the geometric mean, and in brackets the worst cell.\n\n"
    return caption + report.markdown(["over", *WAYS.values()], rows)


def details(parts: list[report.Part]) -> str:
    rows = [
        [cell[0], report.size_text(cell[1]), report.microseconds(parts, cell, "processes")]
        + [" / ".join(f"{part.ratio(cell, 'peer', way):.2f}" for way in WAYS) for part in parts]
        for cell in report.cells_of(parts)
    ]
    header = ["operation", "size", "covey, µs", *(part.name for part in parts)]
    caption = "covey's time per call, and its speed-up over each peer: own calls / drop-in.\n\n"
    return caption + report.markdown(header, rows)


def late_calls(parts: list[report.Part]) -> str:
    rows = [[p.name, *(report.microseconds([p], LATE, w) for w in [*WAYS, "peer"])] for p in parts]
    caption = "Microseconds of an 8-byte allreduce on a rank that comes 250 ms late.\n\n"
    return caption + report.markdown(["on", *WAYS.values(), "MPI"], rows)


def time_layout(layout: Layout, options: argparse.Namespace) -> None:
    settings = ["f32", "apart", ",".join(layout.operations), ",".join(map(str, layout.sizes))]
    heading = " ".join(["settings", *settings]) + "\n"
    folder = options.output / layout.text
    folder.mkdir(parents=True, exist_ok=True)
    parts = []
    for key, peer in launching.PEERS.items():
        kept = folder / f"{key}.txt"
        if key in layout.peers and (options.build / f"bin/bench-collectives-{peer.mpi}").exists():
            kept.write_text(heading + time_beside(key, layout, options, settings))
        if kept.exists() and kept.read_text().startswith(heading):
            parts.append(report.read_part(peer.name, kept.read_text()))
    if not parts:
        sys.exit(f"Nothing has been timed on {layout.title} with these settings")
    libraries = "; ".join(dict.fromkeys(part.library for part in parts))
    sections = [f"{layout.title}. {libraries}.\n"]
    if LATE in parts[0].cells:
        sections.append(late_calls(parts))
        for part in parts:
            del part.cells[LATE]
    if parts[0].cells:
        sections += [details(parts), summary(parts)]
    (folder / "hosts.md").write_text("\n".join(sections))
    print("\n".join(sections), flush=True)
    for way, name in WAYS.items():
        report.plot(f"Speed-up of {name}: {layout.title}", parts, folder / f"{name}.svg", way)


def time_learners(layout: Layout, options: argparse.Namespace) -> None:
    builds = {"before": options.before.resolve()} if options.before else {}
    with namespaces.Hosts(layout.hosts, layout.rate) as hosts:
        table = learners.table(builds | {"now": options.build}, hosts, layout.width)
    text = f"The learners on {layout.title}, and how far each result is from one host's.\n\n{table}"
    (options.output / layout.text).mkdir(parents=True, exist_ok=True)
    (options.output / layout.text / "learners.md").write_text(text)
    print(text, flush=True)


def main() -> None:
    options = read_options()
    if options.only != "run":
        mpis = [launching.PEERS[key].mpi for layout in options.layouts for key in layout.peers]
        peers.prepare("bench-hosts", list(dict.fromkeys(["ompi4", *mpis])), options.build)
    if options.only == "build":
        return
    if not namespaces.isolate("--only", "run"):
        print("Nothing was timed: this needs the privilege to make network namespaces, as root has")
        return
    os.environ.pop("COVEY_HOSTS", None)
    for layout in options.layouts:
        time_layout(layout, options)
    for layout in options.learners:
        time_learners(layout, options)
    print(f"The tables, the plots and the batches are in {options.output}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except subprocess.SubprocessError as error:
        sys.exit(str(error))
