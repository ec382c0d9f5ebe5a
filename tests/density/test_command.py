"""Files, outputs and refusals."""

import gzip
import struct
import subprocess
import unittest
import zlib

import numpy as np
from density_harness import COVEY, CommandTest, blobs

ROWS = blobs(90, 3).round(2)
QUICK = "--level", 3, "--lambda", 0.01
ARFF = """% a comment
@Relation 'some rows'
@ATTRIBUTE name string
@attribute 'first one' NUMERIC
@attribute\tb\treal % a comment
@attribute "c" numeric
@attribute class{'no, never',yes}

@data
"""


def text(form, header="", labels=("0", "1"), rows=ROWS):
    return header + "".join(form.format(*row[:3], labels[int(row[3])]) for row in rows.tolist())


class Files(CommandTest):
    def test_formats_give_the_same_model(self):
        self.fit(ROWS, *QUICK)
        expected = self.grids()
        words = "'no, never'", "yes"
        sparse = text("{{0 r, 1 {}, 2 {},3 {}, 4 {}}}\n", ARFF, words).replace(
            f", 4 {words[0]}", ""
        )
        for name, (contents, *options) in {
            "Fortran order": [np.asfortranarray(ROWS.astype(">f8"))],
            "no header": [text("{},{},{},{}\n", labels=("a", "b"))],
            "gzip, read again": [gzip.compress(text("{} {} {} {}\n").encode()), "--cache", 0],
            "array, read again": [np.asfortranarray(ROWS), "--cache", 0],
            "pandas": [text("{},{},{},{}\n", "0,1,2,label\n", ("-1.0", "1e0"))],
            "spreadsheet": [
                text("{};{};{};{}\r\n\r\n", "\ufeffMy rows\r\na;b;c;y\r\n").replace(".", ",")
            ],
            "label first": [text("{3},{0},{1},{2}\n", "Kind,a,b,c\n", "ab"), "--label", "kind"],
            "names and totals": [
                text("r,{},{},{},{}\n", "id,a,b,c,y\n") + "Total,{},{},{},{}".format(*ROWS.sum(0))
            ],
            "ids within": [text("{},7,{},8,{},{}\n", "a,userId,b,row_id,ACID,y\n")],
            "ignored": [text("{},m,{},{},{},NA\n", "a,sex,b,c,y,z\n"), "--ignore", "sex, 6"],
            "ARFF": [text("'it\\'s', {},{} ,{},{} % note\n", ARFF, words), "--cache", 0],
            "sparse ARFF": [sparse],
        }.items():
            with self.subTest(name):
                self.fit(contents, *QUICK, *options)
                self.assertEqual(self.grids(), expected)

    def test_predictions_match_columns_by_title(self):
        labels = "=1+1", "b"
        self.fit(text("{},{},{},{}\n", "a,b,c,y\n", labels), *QUICK)
        summary, table = self.predict(text("{},{},{},{}\n", labels=labels))
        predictions = [row[0] for row in table[1:]]
        self.assertEqual(set(predictions), {"'=1+1", "b"})
        right = [(name == "b") == row[3] for name, row in zip(predictions, ROWS, strict=True)]
        self.assertEqual(summary["accuracy"], np.mean(right))
        again, table = self.predict(text("r,{2},{3},{0},7,{1}\n", "id,C,Y,A,other,B\n", labels))
        self.assertEqual(table, [["id", "prediction"]] + [["r", name] for name in predictions])
        self.assertEqual(again["accuracy"], summary["accuracy"])
        _, table = self.predict(text("{},{},{},7,NA\n", "a,b,c,ID,y\n"))
        self.assertEqual(table, [["ID", "prediction"]] + [["7", name] for name in predictions])
        process = self.covey("predict", self.model, self.save(text("{},{},{},NA\n", "p,q,r,s\n")))
        self.assertRegex(process.stderr, r"by position\n90 rows\n$")
        bare, table = self.predict(ROWS[:, :3])
        self.assertEqual([row[0] for row in table[1:]], predictions)
        self.assertIsNone(bare["accuracy"])
        for rows, words in (
            (text("{},{},{}\n", "a,b,d\n"), 'no column "c"'),
            (ROWS[:, :2], "3 feat"),
        ):
            process = self.covey("predict", self.model, self.save(rows), status=1)
            self.assertIn(words, process.stderr)

    def test_many_chunks_keep_their_rows_on_any_number_of_ranks(self):
        self.fit(ROWS, *QUICK)
        answers = [row[1:] for row in self.predict(text("r,{},{},{}\n"), "--densities")[1][1:]]
        lines = text("{},{},{}\n").splitlines() * 800
        rows = "".join(f"r{i},{line}\n" for i, line in enumerate(lines))
        expected = [[f"r{i}", *answer] for i, answer in enumerate(answers * 800)]
        for ranks in 1, 3:
            self.assertTrue(self.predict(rows, "--densities", "-n", ranks)[1][1:] == expected)
        out = self.folder / "predictions"
        before = out.read_bytes()
        bad = self.save(rows + "r,1,x,1\n")
        process = self.covey("predict", self.model, bad, "-o", out, "-n", 3, status=1)
        self.assertRegex(process.stderr, r"\A[^\n]*line 72001, column 3[^\n]*\n\Z")
        self.assertEqual(out.read_bytes(), before)

    def test_a_full_disk_is_the_only_message(self):
        process = self.covey("fit", self.save(ROWS), "-o", "/dev/full", *QUICK, status=1)
        self.assertEqual(process.stdout, "")
        self.assertIn("No space left", process.stderr)

    def test_labels_in_two_unicode_forms_are_refused(self):
        rows = self.save(text("{},{},{},{}\n", labels=("caf\u00e9", "cafe\u0301")))
        process = self.covey("fit", rows, "-o", self.model, status=1)
        self.assertIn("may be one class", process.stderr)

    def test_labels_that_look_alike(self):
        summary = self.fit(text("{},{},{},{}\n", labels=("aa", "Aa")), *QUICK, "--exact-labels")
        self.assertEqual([each["label"] for each in summary["classes"]], ["Aa", "aa"])
        process = self.covey("predict", self.model, self.save("1,1,1,AA\n1,1,1,aa\n1,1,1,aa\n"))
        self.assertIn("1 of the rows have labels that the model lacks", process.stderr)

    def test_exact_labels_are_as_spelt(self):
        codes = "7.5", "7.50", "0075", "75"
        rows = "".join(f"{i % 4 + i / 999},{i % 3},{codes[i % 4]}\n" for i in range(80))
        for options in (), QUICK:
            summary = self.fit(rows, "--exact-labels", *options)
            self.assertCountEqual([each["label"] for each in summary["classes"]], codes)
            self.assertEqual(len(self.fit(rows, "--from", self.model)["classes"]), 4)
            summary, table = self.predict(rows)
            self.assertEqual([row[0] for row in table[1:]], [*codes] * 20)
            self.assertEqual(summary["accuracy"], 1)
        self.assertEqual([each["label"] for each in self.fit(rows)["classes"]], ["7.5", "75"])

    def test_predicting_the_training_file_warns_of_nothing(self):
        rows = self.save(text("{},{},{},{}\n", "a,b,c,y\n"))
        for options in (), QUICK:
            self.fit(rows, *options)
            process = self.covey("predict", self.model, rows, "-o", self.folder / "out")
            self.assertEqual(process.stderr, "")
            self.assertIn("label: y; values: a, b, c", process.stdout)

    def test_a_stored_factor(self):
        for name, *options in ["plain"], ["dense", "--refine", 1, "--coarsen", 2]:
            options += [*QUICK, "--factor", self.folder / name]
            self.assertFalse(self.fit(ROWS, *options)["factor_was_stored"])
            first = self.model.read_bytes()
            self.assertTrue(self.fit(ROWS, *options)["factor_was_stored"])
            self.assertEqual(self.model.read_bytes(), first)
        other = "--level", 3, "--lambda", 0.5, "--factor"
        self.assert_refused(
            ROWS, "plain: this factor .* lambda 0.01", *other, self.folder / "plain"
        )
        (copy := self.folder / "copy").write_bytes(self.model.read_bytes())
        self.assert_refused(ROWS, "not of covey factor", *other, copy)

    def test_bad_rows_leave_the_old_model(self):
        self.fit(ROWS, *QUICK)
        clean = text("{},{},{},{}\n", "a,b,c,y\n")
        arff = text("r,{},{},{},yes\n", ARFF)
        holed = ROWS.copy()
        holed[70, 1] = np.inf
        for rows, words, *options in [
            (clean + "1,,3,0\n", r"rows: line 92, column 2 \(b\) is empty", *QUICK),
            (clean + "1,x,3,0\n", "line 92, column 2.*not a number"),
            (clean + "1,1e999,3,0\n", "line 92, column 2.*too large"),
            (clean + "1,2,3,\n" * 91, "column 4 has no label in 91 of the 181 rows.*--label"),
            ("a,y\n1.5,\n0.5,\n", "no label in 2 of the 2 rows", "--label", "y"),
            (clean + "1,2,3,0,5\n", "line 92 has 5 cells"),
            (clean + "1,2,3,NA\n1,2,3,EU\n", 'line 92 has "NA".*--exact-labels'),
            (clean.replace("a,b", "a,Class"), "--label 2 or --label 4"),
            ("".join(f"{i % 3},{i},{i % 2}\n" for i in range(30)), "column 2 runs in order"),
            ("".join(f"{i % 3},{i % 2},n{i}\n" for i in range(30)), "30 labels for 30 rows"),
            (clean, 'no column "z"', "--label", "z"),
            (clean, 'no column "z"', "--ignore", "a,z"),
            (arff + "r,1,?,3,yes\n", "line 100, column 3.*missing", *QUICK),
            (arff + "r,1,2,yes\n", "line 100 has 4 values"),
            (arff + "r,1,2,3,yes,{2}\n", "line 100.*weights"),
            (arff + "{9 1}\n", "line 100.*index"),
            (arff + "'r,1,2,3,yes\n", "line 100.*quote"),
            (arff + "r,1,2,3,Yes.\n", '"Yes." and "yes" may be one class'),
            (ARFF, "no rows"),
            ("", "empty"),
            (holed, "row 71, column 2 is inf"),
            (ROWS[:, :3], "--label none"),
            (ROWS * [9, 9, 9, 1], "outside the unit cube", "--scale", "none"),
            (ROWS, r"level 25 in 3 .* \d{11} points.*; level 1\d, with \d+ points", "--level", 25),
        ]:
            with self.subTest(words):
                self.assert_refused(rows, words, *options)

    def test_rows_without_a_label_are_left_out(self):
        clean = text("{},{},{},{}\n", "a,b,c,y\n")
        lines = clean.splitlines(keepends=True)
        holed = "".join([*lines[:70], "5,6,7,\n1,2,3,NA\n", *lines[70:], "1,2,3,?\n1,2,3\n"])
        for options in (), QUICK, (*QUICK, "--cache", 0):
            self.assertEqual(self.fit(clean, *options)["rows_unlabelled"], 0)
            expected = self.model.read_bytes()
            summary = self.fit(holed, *options)
            self.assertEqual((summary["rows"], summary["rows_unlabelled"]), (90, 4))
            self.assertTrue(self.model.read_bytes() == expected)
        said = self.covey("fit", self.save(holed), "-o", self.model, "--exact-labels")
        self.assertIn("left out 3 of the rows, for having no label", said.stderr)
        self.assertIn("class NA: 1 rows", said.stdout)
        self.assert_refused(clean + "1;2;3;a\n", "line 92")
        self.assertEqual(self.fit(holed, "--from", self.model)["rows_unlabelled"], 3)

    def edit_model(self, old, new):
        """Replaces bytes by as many others, and keeps the checksum right."""
        stored = self.model.read_bytes()
        header, contents = stored[:32], stored[32:-4]
        self.assertEqual(contents.count(old), 1)
        contents = contents.replace(old, new)
        self.model.write_bytes(header + contents + struct.pack("<I", zlib.crc32(contents)))

    def test_a_row_count_that_wraps_around_leaves_the_old_model(self):
        first = self.fit(ROWS, *QUICK)["classes"][0]
        counts = [struct.pack("<QQ", rows, first["points"]) for rows in (first["rows"], 2**64 - 1)]
        self.edit_model(*counts)
        self.assertEqual(self.predict(ROWS)[0]["rows"], len(ROWS))
        self.assert_refused(ROWS, "overflowed", "--from", self.model)

    def test_a_named_class_in_a_model_without_labels_is_damage(self):
        self.fit(ROWS * [1, 1, 1, 0], *QUICK)
        stored = self.model.read_bytes()[32:]
        before_flags, flags = struct.unpack_from("<20sI", stored)
        self.edit_model(stored[:24], struct.pack("<20sI", before_flags, flags & ~1))
        self.assertIn("damaged", self.covey("export", self.model, status=1).stderr)

    def test_bad_usage(self):
        for words, *options in [
            ("hat, modified", "--basis", "cubic"),
            ("--level must be .* 1 to 30", "--level", 0),
            ("lambda is 0 or more", "--lambda", -1),
            ("--lambda must be auto", "--lambda", "1;2"),
            ("--forget must be", "--forget", "nan"),
            ("two classes", "--label", "none", "--refine", 1, "--score", "data"),
            ("--level is an option of grids", "--method", "blend", "--level", 3),
            ("the model fixes", "--from", "old", "--level", 3),
            ("replace an input", "--summary", self.folder / "rows"),
        ]:
            with self.subTest(words):
                self.assert_refused(ROWS, words, *options, status=2)

    def test_processes_write_what_threads_write(self):
        self.fit(ROWS, "--refine", 1, "--level", 2, "--batch", 10, "-n", 1)
        other = self.folder / "other"
        words = ["fit", self.folder / "rows", "-o", other, "--refine", 1, "--level", 2]
        words = [COVEY, "run", "-n", 3, COVEY, "density", *words, "--batch", 10, "--quiet"]
        subprocess.run(list(map(str, words)), check=True)
        self.assertEqual(other.read_bytes(), self.model.read_bytes())


if __name__ == "__main__":
    unittest.main()
