"""Makes tables with ids, margins, booleans and dates in varied places, and has pandas, polars and R
save them. Each comes with the matrix that it holds, and with the answers to covey's questions."""

import datetime
import json
import subprocess
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl

# Batch 1 served to write the rules. Batch 2 has other words, and is only for measuring.
WORDS = {
    1: {
        "text id": ["gene", "name", "species", "doc", "Country", "SYMBOL"],
        "number id": ["id", "ID", "user_id", "PassengerId", "index", "ENTREZID", "X", "patient"],
        "date": ["date", "Day", "collected"],
        "total": ["Total", "All", "Sum", "sum", "row_total", "Gesamt"],
        "value": ["s{}", "V{}", "sample_{}", "w{}"],
    },
    2: {
        "text id": ["taxon", "Title", "store", "barcode", "Région", "term"],
        "number id": ["Id", "order_id", "movieId", "subject.id", "row", "geneid", "key", "SEQN"],
        "date": ["when", "visit_date", "TIME"],
        "total": ["TOTAL", "Grand Total", "rowSums", "All", "totals", "Summe"],
        "value": ["col{}", "T{}", "rep.{}", "item {}"],
    },
}
NOUNS = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "kite", "lark"]


@dataclass
class Table:
    matrix: np.ndarray
    columns: dict  # title: cells, in the file's order
    index: list | None = None  # the rows' own names, as pandas and R keep them
    names: list = field(default_factory=list)  # titles of columns that are not values
    header: bool = True
    long: bool = False
    traits: list = field(default_factory=list)


def pick(chance, choices):
    return choices[chance.integers(len(choices))]


def make_values(chance):
    shape = pick(chance, [5, 8, 12, 30, 100, 400]), pick(chance, [3, 4, 6, 10, 25])
    kind = pick(chance, ["small counts", "reads", "words", "reals"])
    if kind == "small counts":
        return chance.poisson(pick(chance, [1, 4, 20]), shape)
    if kind == "reads":
        means = chance.lognormal(4, 2, (shape[0], 1)) * chance.lognormal(0, 0.4, shape[1])
        return chance.negative_binomial(5, 5 / (5 + means))
    if kind == "words":
        lengths = chance.lognormal(0, 0.5, (shape[0], 1))
        return chance.poisson(40 * lengths / np.arange(1, shape[1] + 1))
    return chance.gamma(2, pick(chance, [0.1, 3, 200]), shape).round(pick(chance, [1, 2, 4]))


def text_ids(chance, count):
    if chance.random() < 0.5:
        return [f"{pick(chance, ['ENSG0', 'r', 'OTU_'])}{i + 1}" for i in range(count)]
    return [NOUNS[i % len(NOUNS)] + "xyz"[i % 3] * (i // len(NOUNS)) for i in range(count)]


def number_ids(chance, count, matrix):
    least = 20 * int(matrix.max()) + 1000
    return pick(
        chance,
        [
            np.arange(count) + pick(chance, [0, 1, 1001]),
            chance.permutation(count) + (1 if count > 10 else 5001),
            chance.choice(900 * least, count, replace=False) + least,
        ],
    ).tolist()


def dates(chance, count):
    days = np.sort(chance.integers(0, 700, count)).tolist()
    days = [datetime.date(2023, 1, 1) + datetime.timedelta(day) for day in days]
    if chance.random() < 0.15:
        return [int(day.strftime("%Y%m%d")) for day in days]
    return days


def insert(chance, table, title, cells, places=("first", "first", "last", "middle")):
    items = list(table.columns.items())
    place = {"first": 0, "last": len(items), "middle": 2}[pick(chance, places)]
    items.insert(place, (title, cells))
    table.columns = dict(items)


def add_margins(chance, table, word):
    values = [title for title in table.columns if title not in table.names]
    sides = pick(chance, ["row", "column", "both", "both"])
    if sides != "row":
        insert(chance, table, word, table.matrix.sum(1).round(6).tolist(), ["last"] * 4 + ["first"])
        values.append(word)
    if sides != "column" and table.index:
        table.index.append(word)
        for title, cells in table.columns.items():
            cells.append(round(sum(cells), 6) if title in values else None)
    table.traits.append(f"margins: {sides}, {word}")


def make_long(chance, words):
    matrix = chance.integers(1, 6, (pick(chance, [6, 40]), pick(chance, [5, 30])))
    matrix *= chance.random(matrix.shape) < 0.6
    matrix = matrix[matrix.any(1)][:, matrix.any(0)]
    rows, columns = pick(chance, [np.argwhere(matrix), chance.permutation(np.argwhere(matrix))]).T
    titles = pick(chance, [("userId", "itemId"), ("doc", "term"), ("doc", "term"), ("i", "j")])
    keys = [
        [f"{title}{i}" if title in ("doc", "term") else i + 1 for i in side.tolist()]
        for title, side in zip(titles, (rows, columns), strict=True)
    ]
    table = Table(matrix, dict(zip(titles, keys, strict=True)), long=True, traits=["long"])
    table.columns["value"] = matrix[rows, columns].tolist()
    if chance.random() < 0.5:
        table.columns[pick(chance, words["date"])] = dates(chance, len(rows))
    return table


def make_table(chance, words):
    if chance.random() < 0.08:
        return make_long(chance, words)
    matrix = make_values(chance)
    count, width = matrix.shape
    titles = [pick(chance, words["value"]).format(i + 1) for i in range(width)]
    if numbered := chance.random() < 0.15:
        start = pick(chance, [0, 1, 1990, None])
        numbers = chance.choice(5000, width, False) if start is None else np.arange(width) + start
        titles = [str(number) for number in numbers]
    table = Table(matrix, dict(zip(titles, matrix.T.tolist(), strict=True)))
    table.traits += ["numbered titles"] * numbered
    if chance.random() < 0.2:
        insert(chance, table, "flag", (chance.random(count) < 0.5).tolist())
        table.matrix = np.array(list(table.columns.values()), float).T
        table.traits.append("booleans")
    if chance.random() < 0.4:
        table.index = text_ids(chance, count)
    for sort, share, cells in [
        ("date", 0.2, dates(chance, count)),
        ("number id", 0.3, number_ids(chance, count, matrix)),
        ("text id", 0.3 * (not table.index), text_ids(chance, count)),
    ]:
        if chance.random() < share:
            table.names.append(pick(chance, words[sort]))
            insert(chance, table, table.names[-1], cells)
            table.traits.append(sort)
    if chance.random() < 0.25:
        add_margins(chance, table, pick(chance, words["total"]))
    table.header = bool(table.traits) or chance.random() > 0.2
    return table


def save_with_pandas(chance, table, path):
    frame = pd.DataFrame(table.columns, index=table.index)
    form = pick(chance, [{}, {}, {"sep": "\t"}, {"sep": ";", "decimal": ","}])
    index = bool(table.index) or (table.header and chance.random() < 0.5)
    frame.to_csv(path, index=index, header=table.header, **form)


def save_with_polars(chance, table, path):
    columns = {"feature": table.index, **table.columns} if table.index else table.columns
    frame = pl.DataFrame(columns, strict=False)
    if table.header and not table.index and not table.names and chance.random() < 0.3:
        frame = frame.with_row_index()
    frame.write_csv(path, include_header=table.header, separator=pick(chance, ",,\t"))


def r_vector(cells):
    def literal(cell):
        if cell is None or isinstance(cell, bool):
            return {None: "NA", True: "TRUE", False: "FALSE"}[cell]
        return f'"{cell}"' if isinstance(cell, str | datetime.date) else repr(cell)

    vector = "c(" + ",\n".join(map(literal, cells)) + ")"
    return f"as.Date({vector})" if isinstance(cells[0], datetime.date) else vector


def r_statement(chance, table, path):
    columns = [f"`{title}` = {r_vector(cells)}" for title, cells in table.columns.items()]
    columns += [f"row.names = {r_vector(table.index)}"] if table.index else []
    frame = f"data.frame({', '.join(columns)}, check.names = FALSE)"
    named = bool(table.index) or (table.header and chance.random() < 0.5)
    call = pick(chance, ["write.csv(", "write.csv(", "write.csv2(", "write.table(", None])
    if not call or not table.header:
        call = f"write.table(sep = '\\t', quote = FALSE, col.names = {str(table.header).upper()}, "
    return f"{call}{frame}, {json.dumps(path.name)}, row.names = {str(named).upper()})"


def write_batch(batch, count, folder, seed=0):
    """Gives each table with its path."""
    chance = np.random.default_rng([batch, seed])
    tables, statements = [], []
    for number in range(count):
        writer = ("pandas", "polars", "R")[number % 3]
        table, path = make_table(chance, WORDS[batch]), folder / f"{number}-{writer}.csv"
        if writer == "R":
            statements.append(r_statement(chance, table, path))
        else:
            (save_with_pandas if writer == "pandas" else save_with_polars)(chance, table, path)
        tables.append((table, path))
    (folder / "write.R").write_text("\n".join(statements) + "\n")
    subprocess.run(
        ["Rscript", "-e", "source('write.R', encoding = 'UTF-8')"], cwd=folder, check=True
    )
    return tables
