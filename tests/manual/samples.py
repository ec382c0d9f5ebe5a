"""Small made-up files under the names that the manual's blocks use."""

import datetime
import gzip
import subprocess

import numpy as np
from pages import SOURCE

TEAMS = ["Argentina", "Brazil", "Chile", "Ecuador", "Peru", "Uruguay"]


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def counts(random, rows, columns=30):
    return random.poisson(4 * random.random((rows, 3)) @ random.random((3, columns)))


def named_counts(random, rows):
    header = ["sample", *(f"gene{j}" for j in range(30))]
    return lines([header, *([f"s{i}", *row] for i, row in enumerate(counts(random, rows)))])


def cell_ranger_files(random):
    matrix = counts(random, 40)
    entries = [(i + 1, j + 1, matrix[i, j]) for i, j in zip(*matrix.nonzero(), strict=True)]
    return {
        "matrix.mtx": "%%MatrixMarket matrix coordinate integer general\n"
        + lines([(*matrix.shape, len(entries)), *entries], " "),
        "features.tsv": lines(((f"ID{i}", f"gene{i}", "Gene Expression") for i in range(40)), "\t"),
        "barcodes.tsv": lines([f"CELL{j}-1"] for j in range(30)),
    }


def clicks(random, form):
    pairs = random.integers(1, 10, (200, 2))
    return "".join(form.format(1 if user > ad else -1, user, ad + 10) for user, ad in pairs)


def points(random, labelled=True):
    rows = [("x", "y", "class")]
    for label in random.integers(0, 2, 300):
        rows.append((*random.normal(3 * label, 1, 2).round(3), "ab"[label]))
    return lines(row if labelled else row[:2] for row in rows)


def matches(random, days, played=True):
    rows = [("date", "home_team", "away_team", "home_score", "away_score")]
    for day in days:
        home, away = random.choice(len(TEAMS), 2, replace=False)
        date = datetime.date(2020, 1, 1) + datetime.timedelta(day)
        rows.append((date, TEAMS[home], TEAMS[away], *random.poisson([3 - home / 3, 2 - away / 3])))
    return lines(row if played else row[:3] for row in rows)


def write(folder, environment):
    """Each file has a generator of its own, so that a new one changes no output in the manual."""

    def seeded(seed):
        return np.random.default_rng(seed)

    vw = "{} |user u{} |ad a{}\n"
    texts = {
        "counts.csv": named_counts(seeded(1), 40),
        "data.csv": named_counts(seeded(2), 40),
        "new.csv": named_counts(seeded(3), 5),
        "train.vw": clicks(seeded(4), vw),
        "test.vw": clicks(seeded(5), vw),
        "train.libsvm": clicks(seeded(6), "{} {}:1 {}:1\n"),
        "part-0.vw.gz": clicks(seeded(7), vw),
        "part-1.vw.gz": clicks(seeded(8), vw),
        "train.csv": points(seeded(9)),
        "test.csv": points(seeded(10)),
        "points.csv": points(seeded(11), labelled=False),
        "results.csv": matches(seeded(12), range(120)),
        "games.csv": matches(seeded(13), range(120)),
        "next.csv": matches(seeded(14), range(120, 124), played=False),
        "today.csv": matches(seeded(15), range(120, 123)),
        "cup.csv": "round,victor,loser\n1,Brazil,Peru\n1,Chile,Uruguay\n2,Brazil,Chile\n",
        "program.c": (SOURCE / "tests/manual/program.c").read_text(),
    }
    for name, text in cell_ranger_files(seeded(15)).items():
        texts[f"filtered_feature_bc_matrix/{name}"] = text
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        data = text.encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    np.save(folder / "big.npy", counts(seeded(16), 80, 60))

    example = SOURCE / "examples/gradient_descent.c"
    train = f"cc '{example}' $(pkg-config --cflags --libs covey) -o train"
    program = "! command -v mpicc.openmpi >/dev/null || mpicc.openmpi program.c -o program"
    subprocess.run(["sh", "-ec", f"{train}\n{program}"], cwd=folder, env=environment, check=True)
