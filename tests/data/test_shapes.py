"""Which of a table's cells are names, values and totals; long tables; and LIBSVM as a matrix."""

import subprocess
import unittest

import numpy as np
from harness import COVEY, CommandTest, read_csv

COUNTS = np.array([[4, 0, 11], [2, 9, 3], [8, 2, 0], [0, 6, 5], [3, 1, 9]])
NAMES = ["oak", "elm", "ash", "fir", "yew"]
CODES = [88211, 1407, 52930, 3318, 70544]


def table(columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def with_column(title, cells, place, values=COUNTS):
    columns = [(f"s{i}", column) for i, column in enumerate(values.T)]
    columns.insert(place, (title, cells))
    return table(dict(columns))


class Columns(CommandTest):
    def test_a_column_is_judged_alike_in_any_place(self):
        flags = [True, False, False, True, True]
        for place in 0, 2, 3:
            number = place + 1
            for title, cells in [
                ("tree", NAMES),
                ("day", [f"2024-03-0{day}" for day in (1, 1, 2, 5, 9)]),
                ("plot_id", [3, 3, 1, 2, 1]),
                ("Total", COUNTS.sum(1)),
            ]:
                fit = self.assert_reads(with_column(title, cells, place), COUNTS, "-n", 2)
                role = "totals, left out" if title == "Total" else "names"
                self.assertIn(f"{role}: {title}", fit.stdout)
                self.assertIn("values: s0, s1, s2", fit.columns_taken)
            self.assert_reads(with_column("f", flags, place), np.insert(COUNTS, place, flags, 1))
            for cells in ["<2", "<2", 3.5, "<2", "<2"], ["€4"] * 5, ["ND", "ND", 7, "ND", "ND"]:
                text = with_column("x", cells, place)
                self.assert_refused(text, f'column {number} .* "{cells[0]}".*--name-columns')

    def test_what_looks_like_ids_draws_a_question(self):
        for place, cells in [
            (0, CODES),
            (2, CODES),
            (0, range(1, 6)),
            (3, [2021, 2021, 2023, 2022, 2021]),
            (1, ["007", "012", "003", "040", "009"]),
        ]:
            text, number = with_column("k", cells, place), place + 1
            self.assert_refused(text, f"--name-columns {number} or --value-columns {number}")
            self.assert_reads(text, COUNTS, "--name-columns", "k")
            self.assertEqual(read_csv(self.out / "W.csv")[1][0], str(cells[0]))
            values = np.insert(COUNTS, place, np.array(cells, int), 1)
            self.assert_reads(text, values, "--value-columns", f"{number}-{number}")
        self.assert_refused(text, 'no column "q"', "--name-columns", "q")
        self.assert_refused(with_column("AMOUNT_PAID", CODES, 3), "--value-columns 4")

    def test_ids_stand_out_among_columns_that_trend(self):
        values = np.random.default_rng(6).integers(5, 60, (12, 5)).cumsum(0) + 100
        uneven = [1980, 1985, 1990, *range(1992, 2001)]
        for cells in range(1949, 1961), range(1, 13), range(60, 0, -5), uneven, [1, *range(3, 14)]:
            text = with_column("k", cells, 0, values)
            self.assert_refused(text, "--name-columns 1 or --value-columns 1")
            self.assert_reads(text.replace("k", "index"), values)
        self.assert_reads(with_column("k", values[:, 0], 0, values[:, 1:]), values)

    def test_a_header_of_several_lines_is_named(self):
        body = "".join(f"{1949 + i},{a},{b},{c}\n" for i, (a, b, c) in enumerate(COUNTS))
        for head, lines in [
            (",n,n,n\nmonth,May,June,July\nyear,,,\n", "1 to 3"),
            (",n,n,n\nday,7,14,21\nyear,,,\n", "1 to 3"),
            ("age,20,20,30\nsex,F,M,F\nyear,,,\n", "1 to 3"),
            (",n,n,n\n,sum,sum,sum\nday,7,14,21\nyear,,,\n", "1 to 4"),
            ("year,a,a,b\n,min,max,min\n", "1 and 2"),
            ("year,mass,length,time\n,kg,m,s\n", "1 and 2"),
        ]:
            self.assert_refused(head + body, f"lines {lines} .* name the columns")
        self.assert_refused("tree,a,b\noak,ND,ND\nelm,1,2\nash,3,4\n", 'line 2, .* "ND"')
        self.assert_refused(",a,b\noak,1,2\nelm,,\nash,3,4\n", "line 3, .* is empty")

    def test_a_run_names_the_lines_above_the_table(self):
        text = with_column("tree", NAMES, 0)
        self.assertNotIn("title", self.assert_reads(text, COUNTS).stdout)
        fit = self.assert_reads("pine,,,\n" + text.split("\n", 1)[1], COUNTS, "--header", "no")
        self.assertIn("title, left out: line 1\n", fit.stdout)
        fit = self.assert_reads("Trees\n\nBy plot\n" + text, COUNTS)
        self.assertIn("title, left out: lines 1 to 3", fit.stdout)

    def test_later_rows_tell_ids_from_amounts(self):
        chance = np.random.default_rng(1)
        values = chance.gamma(2, 200, (900, 3)).round(1)
        self.assert_refused(with_column("k", chance.permutation(900), 1, values), "never repeat")
        amounts = np.tile(chance.choice(np.arange(9000, 30000), 300, replace=False), 3)
        self.assert_reads(with_column("k", amounts, 1, values), np.insert(values, 1, amounts, 1))
        late = ["ND"] * 899 + [0.5]
        self.assert_refused(with_column("k", late, 0, values), "line 901, column 1 is 0.5", "-n", 2)

    def test_counts_draw_no_question(self):
        chance = np.random.default_rng(2)
        for rows, columns in (6, 3), (20, 4), (9, 300), (500, 3), (200, 12):
            means = chance.lognormal(3, 2, (rows, 1)) * chance.lognormal(0, 0.3, columns)
            for values in chance.poisson(means), chance.poisson(2, means.shape):
                text = table({f"w{i}": column for i, column in enumerate(values.T)})
                self.assert_reads(text, values)
        words = chance.poisson(2, (30, 5))
        titles = "about", "all", "cell", "id", "name"
        self.assert_reads(table(dict(zip(titles, words.T, strict=True))), words)

    def test_a_question_names_the_column_where_titles_are_numbers(self):
        text = table({"k": CODES, "1": COUNTS[:, 0], "2": COUNTS[:, 1], "3": COUNTS[:, 2]})
        self.assert_refused(text, "--name-columns 1-1 or")
        self.assert_reads(text, COUNTS, "--name-columns", "1-1")

    def test_titles_that_are_numbers(self):
        body = "".join(
            f"{name},{a},{b},{c}\n" for name, (a, b, c) in zip(NAMES, COUNTS, strict=True)
        )
        bare = "".join(line.split(",", 1)[1] + "\n" for line in body.splitlines())
        for text in "tree,2019,2020,2021\n" + body, "7,5,6\n" + body, '"7","5","6"\n' + bare:
            self.assert_reads(text, COUNTS)
        for text in "tree,12,3,7\n" + body, "700,52,613\n" + bare, "1,2,3\n" + bare:
            self.assert_refused(text, "line 1 may name the columns")
            self.assert_reads(text, COUNTS, "--header", "yes")
        self.assert_refused(",a,a,b\n,1,2,1\n" + body, "lines 1 and 2 both")

    def test_an_empty_last_cell_is_no_missing_corner(self):
        body = "".join(f"{a},{b},{c}\n" for a, b, c in COUNTS)
        self.assert_reads("a,b,\n" + body, COUNTS, "--value-columns", "3")
        self.assertEqual(read_csv(self.out / "H.csv")[0][1:], ["a", "b", ""])
        self.assert_reads("b,c,\n" + body.replace("\n", ",\n"), COUNTS[:, 1:])
        self.assert_reads("a,b,\noak,1,2\nelm,3,4\n", [[1, 2], [3, 4]])
        self.assertEqual(read_csv(self.out / "H.csv")[0][1:], ["a", "b"])
        self.assert_refused("5.5,oak,\n1.5,elm,2\n2.5,oak,3\n", "line 1, column 3 is empty")

    def test_a_first_row_of_gaps_is_no_header(self):
        for text in "oak,NA,NA\nelm,1,2\nash,3,4\n", "ND,3\n1,2\n3,4\n":
            self.assert_refused(text, "line 1.* may name the columns")

    def test_three_decimals_among_whole_numbers(self):
        text = "name\ta\tb\nx\t1.250\t2.118\ny\t4.007\t640\nz\t1.002\t9.330\n"
        self.assert_refused(text, "--decimal")
        self.assert_reads(text, [[1250, 2118], [4007, 640], [1002, 9330]], "--decimal", ",")
        self.assert_reads(
            text.replace("640", "0.640"), [[1.25, 2.118], [4.007, 0.64], [1.002, 9.33]]
        )

    def test_density_asks_only_about_its_features(self):
        columns = {"k": CODES, "x": COUNTS[:, 0], "class": "aabab"}
        self.assertIn("--name-columns 1", self.density(columns))
        for options in ["--name-columns", "k"], ["--value-columns", "k"], ["--ignore", "k"]:
            self.assertIn("label: class", self.density(columns, *options))

    def test_density_takes_no_ids_for_labels(self):
        columns = {"kind": "aababb", "x": [1.5, 2, 7, 1, 8, 9], "id": [*CODES, 9]}
        self.assertRegex(self.density(columns), "column 3 never repeats.*--label")
        self.assertIn("label: kind", self.density(columns, "--label", "kind"))

    def density(self, columns, *options):
        command = [COVEY, "density", "fit", self.save(table(columns)), *options]
        command += ["-o", self.folder / "model"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.stderr if done.returncode else done.stdout

    def test_density_takes_no_notes_for_labels(self):
        columns = {"x": COUNTS[:, 0], "kind": "aabab", "Notes": ["ok", "ok", "odd", "ok", "odd"]}
        self.assertIn("--ignore 3 or --label 3", self.density(columns))
        self.assertIn("label: kind", self.density(columns, "--ignore", "3"))

    def test_density_says_what_to_do_with_a_cell(self):
        columns = {"cost": ["$3.50", "$1", "$2", "$9", "$7"], "x": COUNTS[:, 0], "class": "aabab"}
        self.assertRegex(self.density(columns), "sign or unit is removed.*--name-columns 1")
        self.assertIn("names: cost", self.density(columns, "--name-columns", "1"))

    def test_yes_no_and_a_third_word_are_categories(self):
        answers = ["yes", "no", "unknown", "no", "yes"]
        columns = {"x": COUNTS[:, 0], "loan": answers, "class": "aabab"}
        self.assertIn("categories: loan", self.density(columns))
        self.assert_refused(with_column("loan", answers, 1), 'line 4, .* "unknown"')

    def test_arff_with_spaces_for_commas(self):
        head = "@relation r\n@attribute n string\n@attribute a real\n@attribute b real\n@data\n"
        self.assert_reads(
            head + "'x y' 1 2.5\nz 4 , 3 % note\nu v,7,0\n", [[1, 2.5], [4, 3], [7, 0]]
        )
        self.assertEqual([row[0] for row in read_csv(self.out / "W.csv")], ["n", "x y", "z", "u v"])


class Totals(CommandTest):
    def with_row(self, name, cells, place=5):
        values = np.insert(COUNTS.astype(float), place, cells, 0)
        return with_column("tree", [*NAMES[:place], name, *NAMES[place:]], 0, values)

    def test_a_title_and_arithmetic_together_leave_a_row_out(self):
        for place in 0, 2, 5:
            fit = self.assert_reads(self.with_row("All", COUNTS.sum(0), place), COUNTS, "-n", 3)
            self.assertIn(f"left out: line {place + 2}", fit.columns_taken)
        means = "Mean," + ",".join(map(str, COUNTS.mean(0)))
        self.assert_reads(self.with_row("Sum", COUNTS.sum(0)) + means, COUNTS)

    def test_either_alone_draws_a_question(self):
        sums = COUNTS.sum(1)
        for text, kept in [
            (self.with_row("Summe", COUNTS.sum(0)), np.vstack([COUNTS, COUNTS.sum(0)])),
            (self.with_row("All", [3, 3, 7]), np.vstack([COUNTS, [3, 3, 7]])),
            (with_column("n", sums, 3), np.column_stack([COUNTS, sums])),
            (with_column("Total", sums + 2, 3), np.column_stack([COUNTS, sums + 2])),
        ]:
            self.assert_refused(text, "--totals yes .* --totals no")
            self.assert_reads(text, COUNTS, "--totals", "yes")
            self.assert_reads(text, kept, "--totals", "no")

    def test_a_total_or_mean_may_begin_a_footer(self):
        for name, cells in ("Total", COUNTS.sum(0)), ("Mean", COUNTS.mean(0)):
            for rest in "Max,8,9,11\n", "SD,3,3.8,4.4\nMin,0,0,0\nMax,8,9,11\n":
                text = self.with_row(name, cells) + rest
                self.assert_refused(text, f"line 7 .{name}., with the rows below it")
                fit = self.assert_reads(text, COUNTS, "--totals", "yes", "-n", 2)
                self.assertIn("left out: line 7 on", fit.columns_taken)

    def test_small_values_do_not_pass_for_a_rounded_mean(self):
        values = np.column_stack([COUNTS, [7, 1, 9, 2, 3]]) / 8192
        self.assert_reads(with_column("mean", values[:, 3], 3, values[:, :3]), values)
        self.assert_reads(
            with_column("mean", (COUNTS.mean(1) / 8).round(2), 3, COUNTS / 8), COUNTS / 8
        )

    def test_a_class_may_be_called_all(self):
        values = np.random.default_rng(4).poisson(5, (100, 3))
        for kinds in ["AML"] * 70 + ["ALL"] * 30, ["AML", "ALL"] * 50:
            self.assert_reads(with_column("kind", kinds, 0, values), values)

    def test_margins_on_both_sides_need_no_known_title(self):
        values = np.vstack([COUNTS, COUNTS.sum(0)])
        columns = {"": [*NAMES, "Razem"], **dict(zip("abc", values.T, strict=True))}
        self.assert_reads(table({**columns, "Razem": values.sum(1)}), COUNTS)

    def test_a_total_beside_ids_is_not_taken_for_ids(self):
        values = np.tile(COUNTS, 9)
        columns = {
            "nSum": values.sum(1),
            "k": CODES,
            **{f"s{i}": v for i, v in enumerate(values.T)},
        }
        self.assert_refused(table(columns), "column 1 .* --totals yes")
        self.assert_reads(table(columns), values, "--name-columns", "k")

    def test_a_bare_matrix_has_no_totals(self):
        self.assert_reads(
            "20,15,35\n40,1,41\n60,16,76\n", [[20, 15, 35], [40, 1, 41], [60, 16, 76]]
        )


class Sparse(CommandTest):
    def setUp(self):
        super().setUp()
        chance = np.random.default_rng(3)
        self.matrix = chance.integers(1, 6, (40, 12)) * (chance.random((40, 12)) < 0.5)
        self.rows, self.columns = chance.permutation(np.argwhere(self.matrix)).T
        self.values = self.matrix[self.rows, self.columns]

    def test_a_long_table_with_named_keys(self):
        times = 1_700_000_000 + 977 * np.arange(len(self.rows))
        keys = {"shopper_id": self.rows + 5, "product": [f"p{i}" for i in self.columns]}
        text = table({**keys, "stars": self.values, "at": times})
        for ranks in 1, 4:
            fit = self.assert_reads(text, self.matrix, "-n", ranks)
        self.assertIn("rows: shopper_id; columns: product; values: stars; not used: at", fit.stdout)
        self.assertEqual(read_csv(self.out / "H.csv")[0][1:], [f"p{i}" for i in range(12)])
        self.assertEqual(read_csv(self.out / "W.csv")[40][0], "44")
        expected = self.matrix.T.copy()
        expected[0, 0] += 2
        self.assert_reads(text + "5.0,p0,2,1", expected, "--long", "product,1,stars")
        self.assert_refused(text + text.split("\n", 1)[1], "--long 1,2,3 .* add up repeats")
        self.assert_reads(text, self.matrix > 0, "--long", "1,2")
        self.assert_refused(text + "5,,1,1", 'column "product" is empty')
        self.assert_refused(text + "5,p1,-1,1", '"-1", which is negative')
        self.assert_refused(text, "takes ROW,COLUMN,VALUE", "--long", "1", status=2)

    def test_a_long_table_drops_no_amounts_on_a_guess(self):
        keys = {"from": [f"c{i}" for i in self.rows], "to": [f"c{i}" for i in self.columns]}
        seats = np.random.default_rng(5).integers(1000, 900_000, len(self.rows))
        self.assert_refused(table({**keys, "stops": self.values, "seats": seats}), "--long")

    def test_a_long_table_whose_second_name_repeats_late(self):
        lines = [f"cell{i // 17000},gene{i % 17000},{i % 7}\n" for i in range(34000)]
        self.assert_refused("".join(["a,b,x\n", *lines]), "--long 1,2,3")

    def test_margins_in_a_long_table(self):
        keys = {"a": [*"uuuvvv", *["All"] * 3], "b": ["x", "y", "All"] * 3}
        text = table({**keys, "n": [1, 2, 3, 4, 5, 9, 5, 7, 12]})
        self.assert_refused(text, '"All" may be a total')
        self.assert_reads(text, [[1, 2], [4, 5]], "--totals", "yes")
        self.assert_reads(text, [[12, 5, 7], [3, 1, 2], [9, 4, 5]], "--totals", "no")
        self.assert_reads(table({**keys, "n": [1, 2, 1] * 3}), [[1, 1, 2]] * 3)

    def test_three_columns_of_numbers_draw_a_question(self):
        text = table({"i": self.rows, "j": self.columns, "x": self.values})
        self.assert_refused(text, "--long 1,2,3 .* --long no")
        self.assert_reads(text, self.matrix, "--long", "1,2,3")
        triples = np.column_stack([self.rows, self.columns, self.values])
        self.assert_reads(text, triples, "--long", "no")

    def test_new_rows_get_the_columns_of_the_fit(self):
        fitted = self.save(",0,1,2,3\na,1,0,0,0\nb,0,1,0,0\nc,0,0,1,0\nd,0,0,0,1\n", "H.csv")
        options = "--transform", fitted, "-n", 2
        for text in "1 1:5\n1 2:3 1:4\n", "row_id,item_id,x\n7,1,5\n8,2,3\n8,1,4\n":
            np.testing.assert_array_equal(self.fit(text, *options).w, [[0, 5, 0, 0], [0, 4, 3, 0]])
            self.assertIn("given H has", self.run_covey(text.replace("2", "4"), *options).stderr)

    def test_names_that_are_nearly_alike(self):
        fit = self.assert_reads("a,b,x\nu,é,1\nv,e\u0301,2\nv,É,3\nu,É,4\n", [[4, 1], [3, 2]])
        self.assertIn("alike names, kept apart: é, É", fit.stdout)

    def test_libsvm(self):
        for first in 0, 1:
            lines = [
                f"{i % 3 - 1} qid:7 " + " ".join(f"{j + first}:{row[j]}" for j in row.nonzero()[0])
                for i, row in enumerate(self.matrix)
            ]
            text = "# made by a tool\n2\n" + " # note\r\n".join(lines) + "\n"
            for ranks in 1, 4:
                self.assert_reads(text, np.vstack([np.zeros(12), self.matrix]), "-n", ranks)
        self.assertEqual([row[0] for row in read_csv(self.out / "W.csv")[:3]], ["label", "2", "-1"])
        for line, words in ("1 3:-2", "negative"), ("1 x:2", "INDEX"), ("1 9999999999:1", "INDEX"):
            self.assert_refused(text + line, f'line 43: "{line[2:]}" .*{words}', "-n", 3)


if __name__ == "__main__":
    unittest.main()
