"""Counts how many tables, as pandas, polars and R save them, covey reads, asks about and misreads.

A question is answered as the table's author would, and the reading must then be right. Needs
Rscript (scripts/install-packages bench-tables), and NumPy, pandas and polars from pip."""

import argparse
import collections
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from tables import write_batch


def answer(table, message):
    """The offered option that is true of the table."""
    if found := re.search(r"--name-columns ([\d-]+)", message):
        title = re.search(r"column \d+ \((.*?)\)", message)
        is_value = title and title[1] in table.columns and title[1] not in table.names
        is_value = is_value or (not table.header and "--value-columns" in message)
        return ["--value-columns" if is_value else "--name-columns", found[1]]
    if found := re.search(r"--long (\d\S*)", message):
        return ["--long", found[1] if table.long else "no"]
    if "--header" in message:
        return ["--header", "yes" if table.header else "no"]
    if "--totals" in message:
        return ["--totals", "yes" if any("margins" in trait for trait in table.traits) else "no"]
    return None


def read(covey, path, options, folder):
    """With H fixed at the identity, W is the matrix as covey read it. Or gives the refusal."""
    command = [covey, "nmf", path, "-o", folder / "out", "-n", "1", "--precision", "f64", *options]
    done = subprocess.run([*command, "-k", "1", "--max-iter", "1"], capture_output=True, text=True)
    if done.returncode:
        return done.stderr.strip()
    np.save(folder / "identity.npy", np.eye(np.load(folder / "out/H.npy").shape[1]))
    subprocess.run([*command, "--transform", folder / "identity.npy", "--quiet"], check=True)
    return np.load(folder / "out/W.npy")


def judge(covey, table, path, folder):
    """Gives the verdict, and covey's first message."""
    options, messages = [], []
    while isinstance(result := read(covey, path, options, folder), str):
        reply = answer(table, result)
        if not reply or result in messages:
            return "refused", result
        messages.append(result)
        if reply[0].endswith("-columns") and reply[0] in options:
            options[options.index(reply[0]) + 1] += "," + reply[1]
        else:
            options += reply
    if result.shape != table.matrix.shape or not np.allclose(result, table.matrix, 1e-12, 0):
        return "misread", f"{result.shape} for {table.matrix.shape} {' '.join(options)}"
    return ("asked", messages[0]) if messages else ("read", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", help="the command")
    parser.add_argument("--batch", type=int, choices=(1, 2), default=1)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the tables")
    parser.add_argument("--questions", action="store_true", help="list them too")
    options = parser.parse_args()
    tally = collections.Counter(dict.fromkeys(["read", "asked", "refused", "misread"], 0))
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        for table, path in write_batch(options.batch, options.count, folder, options.seed):
            verdict, message = judge(options.covey, table, path, Path(scratch))
            tally[verdict] += 1
            if verdict != "read" and (verdict != "asked" or options.questions):
                print(verdict, path.name, table.traits, message.replace(f"covey nmf: {path}: ", ""))
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.items()))
    sys.exit(bool(tally["misread"] or tally["refused"] or 5 * tally["asked"] > options.count))


if __name__ == "__main__":
    main()
