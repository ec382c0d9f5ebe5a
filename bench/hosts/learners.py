"""Runs two learners between hosts, and compares their results with those on one host."""

import array
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import launching
import namespaces
import report

RUNS = 3
ROUNDING = 1e-6  # of the largest value; the weights are printed as floats
SIDE, ENTRIES, EXAMPLES, WORDS = 10_000, 200_000, 40_000, 50_000


def write_inputs(folder: Path) -> None:
    draw = random.Random(1)
    with (folder / "matrix.mtx").open("w") as out:
        out.write(f"%%MatrixMarket matrix coordinate integer general\n{SIDE} {SIDE} {ENTRIES}\n")
        for place in sorted(draw.sample(range(SIDE * SIDE), ENTRIES)):
            out.write(f"{place // SIDE + 1} {place % SIDE + 1} {draw.randint(1, 9)}\n")
    with (folder / "examples.vw").open("w") as out:
        for _ in range(EXAMPLES):
            words = draw.sample(range(WORDS), 20)
            score = sum(word % 3 - 1 for word in words) + draw.gauss(0, 2)
            out.write(f"{1 if score > 0 else -1} | {' '.join(f'w{word}' for word in words)}\n")


# Both make a fixed number of steps, so that every build does the same work.
def nmf(folder: Path) -> list[object]:
    flags = "-k 16 --start random --precision f64 --tol 0 --max-iter 20"
    return ["nmf", folder / "matrix.mtx", *flags.split(), "-o", folder / "factors"]


def linear(folder: Path) -> list[object]:
    flags = "--bfgs -b 20 --loss_function logistic --l2 1 --passes 20 --holdout_off"
    flags += " --termination 0 --predict_only_model --readable_model"
    return ["linear", "-d", folder / "examples.vw", *flags.split(), folder / "weights"]


def read_factors(folder: Path) -> dict[int, float]:
    values = array.array("d")
    for name in ("W.npy", "H.npy"):
        values.frombytes((folder / "factors" / name).read_bytes().partition(b"\n")[2])
    return dict(enumerate(values))


def read_weights(folder: Path) -> dict[int, float]:
    lines = (folder / "weights").read_text().partition("\n:0\n")[2].split()
    return {int(slot): float(weight) for slot, weight in (line.split(":") for line in lines)}


JOBS = {"nmf": (nmf, read_factors), "linear --bfgs": (linear, read_weights)}


def difference(one: dict[int, float], other: dict[int, float]) -> float:
    largest = max(abs(one.get(key, 0) - other.get(key, 0)) for key in one | other)
    return largest / max(map(abs, one.values()))


def time_job(job: str, builds: dict[str, Path], hosts: namespaces.Hosts, width: int, folder: Path):
    """Yields a row of the table for each build. Their runs alternate."""
    arguments, read_result = JOBS[job]
    summary = folder / "summary.json"
    words = [*arguments(folder), "--quiet", "--summary", summary]
    figures = {name: [] for name in builds}
    expected = {}
    for name, build in builds.items():
        threads = [build / "bin/covey", *words, "-n", len(hosts.addresses) * width]
        subprocess.run(list(map(str, threads)), check=True, stdout=subprocess.DEVNULL)
        expected[name] = read_result(folder)
    for name, build in list(builds.items()) * RUNS:
        before = hosts.bytes_on_link()
        launching.run(launching.PEERS["ompi4"], build, hosts, width, build / "bin/covey", *words)
        told = json.loads(summary.read_text())
        talking = sum(row["seconds"]["mean"] for row in told["operations"])
        crossed = (hosts.bytes_on_link() - before) / 1e6
        off = difference(expected[name], read_result(folder))
        if not off <= ROUNDING:
            sys.exit(f"{job} ({name}) differs from its result on one host by {off:.1g}")
        figures[name].append((talking, told["seconds"]["total"], crossed, off))
    for name, runs in figures.items():
        talking, total, crossed, offs = zip(*runs, strict=True)
        times = [f"{median(each):.2f}" for each in (talking, total)]
        yield [f"{job}, {name}", *times, f"{median(crossed):.0f}", f"{max(offs):.1g}"]


def table(builds: dict[str, Path], hosts: namespaces.Hosts, width: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name))
        rows = [row for job in JOBS for row in time_job(job, builds, hosts, width, Path(name))]
    header = ["job", "communication, s", "total, s", "on the link, MB", "difference"]
    return report.markdown(header, rows)
