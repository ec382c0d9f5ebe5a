"""Text tables as people save them."""

import csv
import gzip
import io
import subprocess
import unittest

import numpy as np
from harness import COVEY, CommandTest, random_matrix, read_csv

CLEAN = "gene,a,b,c\nx,1.5,0,1200\ny,2,0.25,3\nz,7,4,1\n"
VALUES = [[1.5, 0, 1200], [2, 0.25, 3], [7, 4, 1]]
BARE = "1.5,0,1200\n2,0.25,3\n7,4,1\n"


class Tables(CommandTest):
    def names(self):
        rows = [row[0] for row in read_csv(self.out / "W.csv")[1:]]
        return rows, read_csv(self.out / "H.csv")[0][1:]

    def test_spellings_of_one_table(self):
        european = CLEAN.replace(",", ";").replace(".", ",")
        spellings = {
            "clean": CLEAN,
            "gzip": gzip.compress(CLEAN.encode()),
            "tabs": CLEAN.replace(",", "\t"),
            "bars": CLEAN.replace(",", "|"),
            "spaces": CLEAN.replace(",", "   "),
            "padded": CLEAN.replace(",", " , "),
            "decimal commas": european,
            "grouped digits": european.replace("1200", "1.200"),
            "quoted groups": CLEAN.replace("1200", '"1,200"'),
            "CRLF and a mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
            "CR": CLEAN.replace("\n", "\r"),
            "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
            "no last newline": CLEAN.strip(),
            "blank rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
            "trailing separators": CLEAN.replace("\n", ",\n"),
            "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
            "titles": "Counts, 2024\nExported today,,,\n\n" + CLEAN,
            "a year for a title": "2024\n" + CLEAN,
            "GCT's sizes": ("#1.2\n3,3\n" + CLEAN).replace(",", "\t"),
            "comment": "# made by a tool\n" + CLEAN,
            "Excel's hint": "sep=;\n" + european,
            "total row": CLEAN + "Total,10.5,4.25,1204\n",
            "total column": "gene,a,b,c,Sum\nx,1.5,0,1200,1202\ny,2,0.25,3,5.25\nz,7,4,1,12\n",
            "names last": "a,b,c,gene\n1.5,0,1200,x\n2,0.25,3,y\n7,4,1,z\n",
            "remarks": CLEAN.replace(",c", ",c,remarks").replace(",3", ",3,checked"),
            "pandas": CLEAN.replace("gene", ""),
            "R": CLEAN.replace("gene,", "").replace(",", " "),
        }
        for name, text in spellings.items():
            with self.subTest(name):
                self.assert_reads(text, VALUES, "-n", 4)
                self.assertEqual(self.names(), (list("xyz"), list("abc")))

    def test_with_and_without_names(self):
        self.assert_reads(BARE, VALUES)
        self.assertFalse((self.out / "W.csv").exists())
        self.assert_reads("a,b,c\n" + BARE, VALUES)
        self.assertEqual(self.names(), (list("123"), list("abc")))
        self.assert_reads(CLEAN.split("\n", 1)[1], VALUES)
        self.assertEqual(self.names(), (list("xyz"), list("123")))
        self.assert_reads(",0,1\n0,5,6\n1,7,8\n", [[5, 6], [7, 8]])
        self.assert_reads("gene_id,a\n7157,5\n672,6\n", [[5], [6]])
        self.assert_reads("Name,Description,a\nx,na,5\ny,na,6\n", [[5], [6]])
        self.assert_reads("UserId,a\n7157,5\n672,6\n", [[5], [6]])
        self.assert_reads("Lipid,a\n7157,5\n672,6\n", [[7157, 5], [672, 6]])
        self.assert_reads('n,a\n"two\nlines",5\n5" pipe,6\n', [[5], [6]], "-n", 2)
        self.assertEqual(self.names()[0], ["two\nlines", '5" pipe'])
        self.assert_reads("1\n2\n", [[1], [2]])
        self.assert_reads("1,2,3", [[1, 2, 3]])

    def test_quotes_as_python_writes_them(self):
        names = ["a,b", 'say "x"', '","', "x\n,y", "a;b|c", '"', "plain", "é,", ',"']
        values = np.floor(random_matrix(len(names), 3) * 100) / 4
        for separator in ",;\t":
            for quoting in csv.QUOTE_ALL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC:
                text = io.StringIO()
                rows = [[name, *row] for name, row in zip(names, values.tolist(), strict=True)]
                csv.writer(text, delimiter=separator, quoting=quoting).writerows(
                    [["name", "a", "b,", "c"], *rows]
                )
                self.assert_reads(text.getvalue(), values, "-n", 2)
                self.assertEqual(self.names(), (names, ["a", "b,", "c"]))

    def test_a_large_table_with_quoted_names(self):
        values = np.floor(random_matrix(30000, 3) * 100)
        rows = (f'"r{i}",{a:.0f},{b:.0f},{c:.0f}\n' for i, (a, b, c) in enumerate(values))
        self.assert_reads('"","a","b","c"\n' + "".join(rows), values)

    def test_a_late_nul_is_read_alike_with_and_without_gzip(self):
        text = ("name,a\n" + "x,1\n" * 20000 + "y\0z,1\n").encode()
        for contents in text, gzip.compress(text[:70000]) + gzip.compress(text[70000:]):
            self.assert_reads(contents, np.ones((20001, 1)), "--label-columns", 1)
            self.assertEqual(self.names()[0][-1], "y?z")

    def test_a_label_titled_like_a_feature_is_not_taken_for_it(self):
        rows = [(0, 10 + i % 3) if i % 2 else (1, 1 + i % 4) for i in range(20)]
        path = self.save("x,x\n" + "".join(f"{label},{x}\n" for label, x in rows))
        model, predictions = self.folder / "model", self.folder / "predictions"
        for words in (
            ["fit", path, "--label", "1", "--basis", "modified", "-o", model],
            ["predict", model, path, "-o", predictions],
        ):
            subprocess.run([COVEY, "density", *words, "--quiet"], check=True)
        self.assertEqual(read_csv(predictions)[1:], [[str(label)] for label, _ in rows])

    def test_gene_lengths_from_featurecounts_are_not_counts(self):
        header = "# Program:featureCounts\nGeneid Chr Start End Strand Length a.bam b.bam\n"
        for place in "chr1 100 900 +", "chr1;chr1 100;500 300;900 +;+":
            text = f"{header}x {place} 801 5 0\ny {place} 602 2 7\n".replace(" ", "\t")
            self.assert_reads(text, [[5, 0], [2, 7]])
            self.assertEqual(self.names()[0], ["x", "y"])

    def test_numbers_are_read_exactly(self):
        values = random_matrix(300, 30) * 10.0 ** np.arange(-15, 15) / 1e12
        for spelling in "{!r}", "{:.18e}", "{:.6g}", "{:.12f}":
            rows = [[spelling.format(float(value)) for value in row] for row in values]
            text = "\n".join(",".join(row) for row in rows)
            self.assert_reads(text, np.array(rows, float), "-n", 3, "--header", "no")

    def test_a_missing_or_bad_cell_is_named(self):
        cases = [
            (CLEAN.replace("0.25", ""), r'row "y": line 3, column 3 \(b\) is empty'),
            (CLEAN.replace("0.25", "NA"), r'line 3, column 3 \(b\) is "NA"'),
            (CLEAN.replace("0.25", "Inf"), '"Inf", which is not a number'),
            (CLEAN.replace(",1200", ","), r"line 2, column 4 \(c\) is empty"),
            (CLEAN.replace("x,1.5,0,1200", "x,,,"), r"line 2, column 2 \(a\) is empty"),
            (CLEAN.replace("x,1.5", "x,NA"), r'line 2, column 2 \(a\) is "NA"'),
            (
                CLEAN.replace("x,1.5", "x,1.5kg"),
                'line 2, column 2 .* "1.5kg", which is not a number',
            ),
            (
                CLEAN.replace("0.25", "-2"),
                r"line 3: row 2, column 2 \(b\) is -2, which is negative",
            ),
            (CLEAN.replace("0.25", "1,2"), "line 3 has 5 cells where the table has 4"),
            (CLEAN.replace("y", '"y'), "line 3: a quote is never closed"),
            (BARE.replace("1.5", ""), "line 1, column 1 is empty"),
            (BARE.replace("1.5", "nan"), 'line 1, column 1 is "nan"'),
            (BARE.replace("1200", ""), "line 1, column 3 is empty"),
            (BARE.replace("1200", "x"), 'line 1, column 3 is "x"'),
            (BARE.replace("1.5", "#DIV/0!"), 'line 1, column 1 is "#DIV/0!"'),
            (CLEAN + "Total,9,4.25,1204\n", r"line 5 \(Total\) may be a total.* --totals yes"),
            ("a\tb\n1.885\t5\n6\t2\n", "line 2, column 1 .* give --decimal"),
            ("a,b\n", "empty|no column holds numbers"),
        ]
        for text, words in cases:
            with self.subTest(words):
                self.assert_refused(text, words, "-n", 3)

    def test_numbered_samples_are_not_taken_for_a_row(self):
        text = "gene,1043,877,2210\nx,5,1,4\ny,2,7,3\n"
        self.assert_refused(text, "line 1 may name the columns.* give --header")
        self.assert_reads(text, [[5, 1, 4], [2, 7, 3]], "--header", "yes")
        self.assert_reads(text, [[1043, 877, 2210], [5, 1, 4], [2, 7, 3]], "--header", "no")

    def test_ambiguous_files_ask_and_options_answer(self):
        text = "a;b\n1,234;5\n6;2\n"
        self.assert_refused(text, "line 2, column 1 .* give --decimal")
        self.assert_reads(text, [[1.234, 5], [6, 2]], "--decimal", ",")
        self.assert_reads(text, [[1234, 5], [6, 2]], "--decimal", ".")
        text = "land,1990,1995,1992\nx,5,1,4\ny,2,7,3\n"
        self.assert_refused(text, "give --header")
        self.assert_reads(text, [[5, 1, 4], [2, 7, 3]], "--header", "yes")
        text = "day,a\n1,5\n2,3\n3,8\n4,1\n5,2\n"
        self.assert_refused(text, "give --name-columns 1 or --value-columns 1")
        self.assert_reads(text, [[5], [3], [8], [1], [2]], "--label-columns", 1)
        self.assert_reads("1:2\n4:3\n", [[1, 2], [4, 3]], "--separator", ":")


if __name__ == "__main__":
    unittest.main()
