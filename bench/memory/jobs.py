"""The jobs that run under memory limits, and their made-up inputs."""

import lzma
import random
import struct
from array import array


def crossed_words(out, noise):
    """Five million pairs, which reach most of a table of 21 bits."""
    for i in range(500):
        words = " ".join(map(str, noise.sample(range(50_000), 100)))
        out.write(f"{i % 2} |a {words} |b {words}\n".encode())


def reviews(out, noise):
    lines = []
    for _ in range(10_000):
        words = noise.choices(range(40_000), k=60)
        lines.append(f"{1 if sum(words) > 1_200_000 else -1} | w{' w'.join(map(str, words))}\n")
    out.write("".join(lines).encode() * 40)


def games(count, players):
    def write(out, noise):
        out.write(b"time,winner,loser\n")
        for i in range(count):
            winner = noise.randrange(players)
            loser = (winner + noise.randrange(1, players)) % players
            out.write(f"{noise.randrange(3000) if i % 999 else 0},p{winner},p{loser}\n".encode())

    return write


def sparse_matrix(rows, columns, entries):
    def write(out, noise):
        out.write(b"%%MatrixMarket matrix coordinate real general\n")
        out.write(f"{rows} {columns} {entries}\n".encode())
        for _ in range(entries):
            out.write(b"%d %d 1\n" % (noise.randrange(rows) + 1, noise.randrange(columns) + 1))

    return write


def dense_matrix(out, noise):
    header = str({"descr": "<f4", "fortran_order": False, "shape": (30_000, 1000)}).encode()
    out.write(b"\x93NUMPY\x01\x00" + struct.pack("<H", 118) + header.ljust(117) + b"\n")
    out.write(array("f", (noise.random() for _ in range(300_000))).tobytes() * 100)


def packed_table(out, noise):
    """Each rank that reads it fills a window of 32 MiB."""
    rows = [",".join(str(noise.randrange(10**8)) for _ in range(50)) for _ in range(100)]
    with lzma.open(
        out, "wt", filters=[{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 2**25}]
    ) as text:
        text.writelines(f"row{i},{rows[i % 100]}\n" for i in range(100_000))


def points(rows, features, classes, copies=1):
    def write(out, noise):
        lines = []
        for i in range(rows):
            values = (f"{noise.gauss(i % classes / classes, 1):.3f}" for _ in range(features))
            lines.append(f"{','.join(values)},c{i % classes}\n")
        out.write("".join(lines).encode() * copies)

    return write


INPUTS = {
    "pairs.vw": crossed_words,
    "reviews.vw": reviews,
    "games.csv": games(1_500_000, 20_000),
    "players.csv": games(300_000, 200_000),
    "wide.mtx": sparse_matrix(50, 10_000_000, 1000),
    "counts.mtx": sparse_matrix(100_000, 5000, 6_000_000),
    "table.csv.xz": packed_table,
    "dense.npy": dense_matrix,
    "season.csv": games(2000, 40),
    "small.mtx": sparse_matrix(300, 200, 5000),
    "few.csv": points(2000, 2, 2),
    "many.csv": points(20_000, 8, 3, copies=75),
    "broad.csv": points(2000, 120, 10),
}

# Each has one of the inputs among its words.
JOBS = {
    "linear-lbfgs": "linear pairs.vw --bfgs -b 21 -q ab --hash all --passes 6 --holdout_off",
    "linear-examples": "linear reviews.vw --bfgs --passes 3 --loss_function logistic",
    "linear-shards": "linear pairs.vw -b 21 -q ab --hash all --passes 2 --average yes -f out",
    "linear-cache": "linear reviews.vw --passes 2 -c --readable_model out",
    "linear-names": "linear pairs.vw -b 20 -q ab --hash all --ftrl --invert_hash out",
    "linear-small": "linear pairs.vw --bfgs --passes 3",
    "rate-small": "rate season.csv -o out",
    "rate-games": "rate games.csv --max-iter 1 -o out",
    "rate-curves": "rate players.csv --max-iter 2 -o out --curves curves",
    "nmf-small": "nmf small.mtx -k 5 --max-iter 5 -o factors",
    "nmf-wide": "nmf wide.mtx -k 2 --max-iter 2 -o factors",
    "nmf-sparse": "nmf counts.mtx -k 32 --max-iter 2 --restarts 2 --solver mu-kl -o factors",
    "nmf-dense": "nmf dense.npy -k 64 --max-iter 2 --start nndsvd -o factors",
    "nmf-packed": "nmf table.csv.xz -k 8 --max-iter 2 --header no -o factors",
    "density-small": "density fit few.csv -o out",
    "density-rows": "density fit many.csv -o out",
    "density-features": "density fit broad.csv -o out",
    "density-grid": "density fit few.csv --level 10 --lambda 0.001,0.01 -o out",
    "density-refine": "density fit many.csv --level 4 --lambda 0.01 --refine 1 --coarsen 5 -o out",
}


def words_of(job, folder):
    """The command's arguments. The input is made in `folder` unless it is there."""
    words = job.split()
    for place, name in enumerate(words):
        if name not in INPUTS:
            continue
        words[place] = str(folder / name)
        if not (folder / name).exists():
            with open(folder / "draft", "wb") as out:
                INPUTS[name](out, random.Random(1))
            (folder / "draft").rename(folder / name)
    return words
