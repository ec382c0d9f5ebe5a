"""Writes the benchmark's seeded data sets: make_data.py FOLDER [EXAMPLES]."""

import sys
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

NUMBERS, CATEGORIES = 13, 27
BLOCK = 50_000


def zipf(generator, size, shape):
    """Ranks from 0 to size - 1, with the chance of each about 1 / rank."""
    return (np.power(size + 1.0, generator.random(shape)) - 1).astype(np.int64)


def table(words):
    return np.array(list(words), dtype=bytes)


def write_lines(file, columns):
    """Joins arrays of byte strings side by side, without their padding."""
    raw = np.hstack([np.ascontiguousarray(c).view(np.uint8).reshape(len(c), -1) for c in columns])
    file.write(raw[raw != 0].tobytes())


def draw_labels(generator, score, endings):
    positive = generator.random(len(score)) < 1 / (1 + np.exp(-score))
    return table([b"-1" + endings, b"1" + endings])[positive.astype(int)]


def clicks(folder, examples):
    """A click log: 13 counts and 27 categories with 10 to 1,000,000 values, in four namespaces.

    clicks.libsvm has the same rows for liblinear, with one column for each value that occurs.
    """
    generator = np.random.default_rng(1)
    sizes = np.geomspace(10, 1e6, CATEGORIES).astype(int)
    ids = np.stack([zipf(generator, size, examples) for size in sizes], axis=1)
    ids += np.cumsum(sizes) - sizes
    present = np.zeros(sizes.sum(), bool)
    present[ids] = True
    ids = (np.cumsum(present) - 1)[ids]
    count = int(present.sum())
    effects = generator.normal(0, 0.25, count)
    slopes = generator.normal(0, 0.3, NUMBERS)
    names = table(b" %08x" % code for code in generator.integers(0, 1 << 32, count).tolist())
    indices = table(b" %d:1" % (NUMBERS + 1 + i) for i in range(count))
    levels = np.round(np.log1p(np.arange(1, 1001)) / 4, 3)
    values = table(b"%g" % level for level in levels)
    with open(folder / "clicks.vw", "wb") as vw, open(folder / "clicks.libsvm", "wb") as libsvm:
        for block in np.array_split(ids, -(-examples // BLOCK)):
            counts = zipf(generator, 1000, (len(block), NUMBERS))
            score = effects[block].sum(1) + (levels[counts] - levels[counts].mean()) @ slopes - 1
            label = draw_labels(generator, score, b"")

            same = partial(np.full, len(block))
            line, row = [label, same(b" |i")], [label]
            for j in range(NUMBERS):
                line += [same(b" I%d:" % (j + 1)), values[counts[:, j]]]
                row += [same(b" %d:" % (j + 1)), values[counts[:, j]]]
            for j, space in enumerate([b" |u", b" |a", b" |c"]):
                line += [same(space), names[block[:, j::3]]]
            write_lines(vw, [*line, same(b"\n")])
            write_lines(libsvm, [*row, indices[block], same(b"\n")])


def words(folder, examples):
    """Documents of 20 to 1,000 words, with repeats, from a vocabulary of 200,000."""
    generator = np.random.default_rng(2)
    vocabulary, longest = 200_000, 1000
    letters = generator.integers(97, 123, (vocabulary + 1, 13), dtype=np.uint8)
    letters[:, 0] = ord(" ")
    letters[np.arange(13) > generator.integers(2, 13, (vocabulary + 1, 1))] = 0
    letters[-1] = 0
    spelled = letters.view("S13").ravel()
    effects = np.append(generator.normal(0, 0.1, vocabulary), 0)
    with open(folder / "words.vw", "wb") as file:
        for start in range(0, examples, 2000):
            rows = min(2000, examples - start)
            ids = zipf(generator, vocabulary, (rows, longest))
            ids[np.arange(longest) >= generator.integers(20, longest + 1, (rows, 1))] = vocabulary
            score = effects[ids].sum(1)
            label = draw_labels(generator, score - score.mean(), b" |w")
            write_lines(file, [label, spelled[ids], np.full(rows, b"\n")])


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    total = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
    clicks(target, total)
    words(target, total // 20)
    with open(target / "clicks.vw", "rb") as lines:
        (target / "small.vw").write_bytes(b"".join(islice(lines, 10_000)))
