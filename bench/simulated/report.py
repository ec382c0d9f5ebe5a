"""Turns simulated times into Markdown tables and an SVG plot."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

SELECTORS = ("mpich", "ompi")
SUBJECTS = ("covey", *SELECTORS)
WRONG, FAILED, TOO_LONG, TOO_LARGE = "wrong", "failed", "timed out", "too large"
TOLERANCE = 1.15  # covey is behind where it takes this many times as long


class Layout(NamedTuple):
    hosts: int
    host_ranks: int = 1

    @staticmethod
    def parse(text: str) -> "Layout":
        return Layout(*map(int, text.split("x")))

    @property
    def ranks(self) -> int:
        return self.hosts * self.host_ranks

    def __str__(self) -> str:
        return f"{self.hosts}x{self.host_ranks}"


@dataclass
class Cell:
    layout: Layout
    call: str
    size: int
    times: dict[str, float | str]  # by subject: the seconds, or why there are none

    @property
    def speed_up(self) -> float | None:
        """covey's, over the faster selector."""
        own = self.times["covey"]
        peers = [time for name in SELECTORS if isinstance(time := self.times[name], float)]
        return min(peers) / own if peers and isinstance(own, float) else None


def size_text(size: int) -> str:
    unit, shift = ("MiB", 20) if size >= 1 << 20 else ("KiB", 10) if size >= 1 << 10 else ("B", 0)
    return f"{size / (1 << shift):g} {unit}"


def row(cell: Cell) -> list[str]:
    times = [cell.times[name] for name in SUBJECTS]
    texts = [time if isinstance(time, str) else f"{time * 1e6:.1f}" for time in times]
    speed_up = f"{cell.speed_up:.2f}" if cell.speed_up else ""
    return [str(cell.layout), cell.call, size_text(cell.size), *texts, speed_up]


def line(cell: Cell) -> str:
    return "{:7}{:15}{:>8}  covey {:>9}  mpich {:>9}  ompi {:>9} µs {:>6}x".format(*row(cell))


def markdown(rows: list[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(rows[0]) - 1)
    return "".join(f"| {' | '.join(each)} |\n" for each in [rows[0], rule, *rows[1:]])


def grouped(cells: list[Cell], key: str) -> dict:
    groups: dict = {}
    for cell in cells:
        if cell.speed_up:
            groups.setdefault(getattr(cell, key), []).append(cell)
    return groups


def summary(cells: list[Cell]) -> str:
    def entry(some: list[Cell]) -> str:
        ratios = [cell.speed_up for cell in some]
        return f"{geometric_mean(ratios):.2f} ({min(ratios):.2f})" if ratios else ""

    def behind(some: list[Cell]) -> str:
        return f"{sum(cell.speed_up * TOLERANCE < 1 for cell in some)} of {len(some)}"

    layouts = grouped(cells, "layout")
    rows = [["hosts x ranks", *map(str, layouts)]]
    for call in grouped(cells, "call"):
        rows.append([call, *(entry([c for c in of if c.call == call]) for of in layouts.values())])
    rows.append(["all", *map(entry, layouts.values())])
    rows.append([f"cells over {TOLERANCE} times as slow", *map(behind, layouts.values())])
    return (
        "covey's simulated speed-up over the faster selector: the geometric mean over the sizes, "
        "and in brackets the worst size.\n\n" + markdown(rows)
    )


def table(cells: list[Cell]) -> str:
    header = ["hosts x ranks", "call", "size", *(f"{name}, µs" for name in SUBJECTS), "speed-up"]
    return f"{summary(cells)}\n{markdown([header, *map(row, cells)])}"


def plot(cells: list[Cell], path: Path) -> None:
    """A panel for each call that has sizes, with a curve for each layout."""
    calls = grouped([cell for cell in cells if cell.size], "call")
    if not calls:
        path.unlink(missing_ok=True)
        return
    colours = {layout: at for at, layout in enumerate(grouped(cells, "layout"), 1)}
    columns = min(4, len(calls))
    rows = -(-len(calls) // columns)
    ticks = ", ".join(f"'{size_text(8 << shift)}' {8 << shift}" for shift in range(0, 22, 7))
    script = [
        f"set terminal svg size {320 * columns},{330 * rows + 30} background 'white' font ',11'",
        "set termoption noenhanced",
        f"set multiplot layout {rows},{columns} title 'Simulated speed-up over the best selector'",
        "set logscale x 2; set logscale y 2; set grid; set xrange [4:2**25]",
        f"set xtics ({ticks}) font ',9'; set key below font ',9' samplen 2",
        "set arrow from graph 0, first 1 to graph 1, first 1 nohead",
    ]
    for call, some in calls.items():
        ratios = [1.0, *(cell.speed_up for cell in some)]
        curves, points = [], []
        for layout, curve in grouped(some, "layout").items():
            curves.append(f"'-' title '{layout}' with linespoints lt {colours[layout]} lw 2")
            points += [f"{cell.size} {cell.speed_up}" for cell in curve] + ["e"]
        script.append(f"set yrange [{min(ratios) / 1.3}:{max(ratios) * 1.3}]")
        script += [f"set title '{call}'", "plot " + ", ".join(curves), *points]
    script.append("unset multiplot")
    drawn = subprocess.run(
        ["gnuplot"], input="\n".join(script), text=True, stdout=subprocess.PIPE, check=True
    )
    path.write_text(drawn.stdout)
