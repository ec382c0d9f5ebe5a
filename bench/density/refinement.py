"""Accuracy against points, for regular and refined grids.

    python3 bench/density/refinement.py BUILD TRAIN TEST ['OPTIONS OF A FIT'...]

Lambda is cross-validated on TRAIN for each grid.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

# Each regular grid, and then a coarser one refined to under half of its points in 3 dimensions.
GRIDS = [
    "--level 5",
    "--level 4 --refine 1 --refine-points 10 --level-penalty",
    "--level 6",
    "--level 5 --refine 2 --refine-points 12 --level-penalty",
    "--level 7",
    "--level 6 --refine 1 --refine-points 55 --level-penalty",
]


def main(build, train, test, *grids):
    with tempfile.TemporaryDirectory() as scratch:
        model, summary = Path(scratch) / "model", Path(scratch) / "summary"

        def run(*words):
            covey = Path(build) / "bin/covey"
            subprocess.run([covey, "density", *words, "--quiet", "--summary", summary], check=True)
            return json.loads(summary.read_text())

        for grid in grids or GRIDS:
            fit = run("fit", train, "-o", model, *grid.split())
            accuracy = run("predict", model, test, "-o", Path(scratch) / "out")["accuracy"]
            points = max(each["points"] for each in fit["classes"])
            seconds = fit["seconds"]["fit"]
            print(f"{grid:58}{points:6} points  {accuracy:.4f}  {seconds:.2f} s")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
