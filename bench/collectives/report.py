"""Turns the batches into a Markdown table and an SVG plot.

Each peer ran beside covey, at another time than the other peers. So a speed-up is the median over
the batches of the peer's time divided by covey's in the same batch, and never a ratio of columns.
"""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

WAYS = ("threads", "processes", "drop-in")
Cell = tuple[str, int]  # operation and bytes


@dataclass
class Part:
    """One peer's run: the seconds per call of each batch, by cell and subject."""

    name: str
    library: str = ""
    cells: dict[Cell, dict[str, list[float]]] = field(default_factory=dict)

    def ratio(self, cell: Cell, slow: str, fast: str) -> float:
        batches = self.cells[cell]
        return median(a / b for a, b in zip(batches[slow], batches[fast], strict=True))


def read_part(name: str, text: str) -> Part:
    part = Part(name)
    for kind, *words in (line.split() for line in text.splitlines() if line.strip()):
        if kind == "library":
            part.library = " ".join(words)
        elif kind == "batches":
            batches = part.cells.setdefault((words[0], int(words[1])), {})
            seconds = [float(word) for word in words[3:]]
            # A peer with two ways to make a call is given the faster.
            batches[words[2]] = min(batches.get(words[2], seconds), seconds, key=median)
    return part


def cells_of(parts: list[Part]) -> list[Cell]:
    return list(dict.fromkeys(cell for part in parts for cell in part.cells))


def size_text(size: int) -> str:
    for unit, shift in (("MiB", 20), ("KiB", 10)):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift} {unit}"
    return f"{size} B"


def size(text: str) -> int:
    shift = {"K": 10, "M": 20}.get(text[-1:].upper(), 0)
    value = int(text[:-1] if shift else text) << shift
    if not 0 < value < 1 << 31:
        raise ValueError(text)
    return value


def markdown(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def mean_and_worst(ratios: list[float]) -> str:
    return f"{geometric_mean(ratios):.2f} ({min(ratios):.2f})"


def microseconds(parts: list[Part], cell: Cell, way: str) -> str:
    batches = [each for part in parts if cell in part.cells for each in part.cells[cell][way]]
    value = median(batches) * 1e6
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def summary(parts: list[Part]) -> str:
    def entry(part: Part, way: str) -> str:
        return mean_and_worst([part.ratio(cell, "peer", way) for cell in part.cells])

    rows = [[part.name, *(entry(part, way) for way in WAYS)] for part in parts]
    paired = [part.ratio(cell, "processes", "threads") for part in parts for cell in part.cells]
    return (
        "covey's speed-up: the geometric mean, and in brackets the worst cell.\n\n"
        + markdown(["over", *WAYS], rows)
        + f"\nThreads are {geometric_mean(paired):.2f} times as fast as processes.\n"
    )


def details(parts: list[Part]) -> str:
    rows = [
        [cell[0], size_text(cell[1])]
        + [microseconds(parts, cell, way) for way in WAYS]
        + [f"{p.ratio(cell, 'peer', 'drop-in'):.2f}" if cell in p.cells else "" for p in parts]
        for cell in cells_of(parts)
    ]
    header = ["operation", "size", *(f"{way}, µs" for way in WAYS), *(p.name for p in parts)]
    caption = "covey's time per call, and the drop-in's speed-up over each peer.\n\n"
    return caption + markdown(header, rows)


def table(title: str, parts: list[Part]) -> str:
    libraries = "; ".join(dict.fromkeys(part.library for part in parts))
    return f"{title}. {libraries}.\n\n{summary(parts)}\n{details(parts)}"


def plot(title: str, parts: list[Part], path: Path, way: str = "drop-in") -> None:
    """A panel for each operation, of one way's speed-up by size, if there are several."""
    operations = list(dict.fromkeys(name for name, size in cells_of(parts) if size))
    sizes = {size for _, size in cells_of(parts) if size}
    if len(sizes) < 2:
        path.unlink(missing_ok=True)
        return
    columns = min(3, len(operations))
    rows = -(-len(operations) // columns)
    ticks = ", ".join(f"'{size_text(64 << shift)}' {64 << shift}" for shift in range(0, 25, 4))
    script = [
        f"set terminal svg size {340 * columns},{290 * rows + 30} background 'white' font ',11'",
        "set termoption noenhanced",
        f"set multiplot layout {rows},{columns} title '{title}'",
        "set logscale x 2; set logscale y 2; set grid",
        f"set xrange [{min(sizes) / 2}:{max(sizes) * 2}]",
        f"set xtics ({ticks}) font ',9'; set key below",
        "set arrow from graph 0, first 1 to graph 1, first 1 nohead",
    ]
    for operation in operations:
        curves, points, ratios = [], [], [1.0]
        for colour, part in enumerate(parts, 1):
            cells = sorted(cell for cell in part.cells if cell[0] == operation)
            if cells:
                curves.append(f"'-' title '{part.name}' with linespoints lt {colour} lw 2")
                curve = {cell[1]: part.ratio(cell, "peer", way) for cell in cells}
                points += [f"{size} {ratio}" for size, ratio in curve.items()] + ["e"]
                ratios += curve.values()
        script.append(f"set yrange [{min(ratios) / 1.3}:{max(ratios) * 1.3}]")
        script += [f"set title '{operation}'", "plot " + ", ".join(curves), *points]
    script.append("unset multiplot")
    drawn = subprocess.run(
        ["gnuplot"], input="\n".join(script), text=True, stdout=subprocess.PIPE, check=True
    )
    path.write_text(drawn.stdout)
