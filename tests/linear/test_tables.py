"""CSV and other tables as input."""

import csv
import gzip
import io
import random
import subprocess
import time
import unittest

import numpy as np
from harness import COVEY, LOGISTIC, CommandTest

THREE_PROCESSES = [COVEY, "run", "-n", "3"]
TOWNS = ["Oslo", "Lima", "São Paulo", 'The "Hague", NL', "Bern"]
TITLES = ["id", "age", "town", "price", "member", "label"]


def shoppers(count, seed=0):
    draw = random.Random(seed)
    rows = []
    for number in range(count):
        age, town, member = draw.randrange(18, 70), draw.randrange(5), draw.random() < 0.4
        price = None if draw.random() < 0.1 else round(draw.uniform(0, 9), 2)
        score = (age - 40) / 15 + town % 3 - (price or 1) / 3 + member + draw.gauss(0, 1)
        rows.append([f"r{number}", age, TOWNS[town], price, member, int(score > 0.3)])
    return rows


def table(rows, titles=TITLES, order=None, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    for row in [titles, *rows] if titles else rows:
        writer.writerow([row[i] for i in order] if order else row)
    return text.getvalue()


def changed(rows, column, change):
    return [[*row[:column], change(row[column]), *row[column + 1 :]] for row in rows]


def design(rows):
    """One-hot, with a column for a missing price, and the constant."""
    return np.array(
        [
            [age, price or 0, price is None, member, *(town == each for each in TOWNS), 1]
            for _, age, town, price, member, _ in rows
        ],
        float,
    )


ROWS = shoppers(300)


class Case(CommandTest):
    def scores(self, contents, flags="", **how):
        self.summary(f"{self.save(contents)} {flags} -r p", **how)
        return self.read("p")


def logistic_optimum(rows):
    """With scikit-learn's penalty of C = 1, which spares the constant."""
    x, y = design(rows), np.array([row[-1] for row in rows])
    w, penalty = np.zeros(x.shape[1]), np.array([1] * (x.shape[1] - 1) + [0])
    for _ in range(30):
        p = 1 / (1 + np.exp(-x @ w))
        hessian = x.T @ (x * (p * (1 - p))[:, None]) + np.diag(penalty)
        w -= np.linalg.solve(hessian, x.T @ (p - y) + penalty * w)
    return w


class Defaults(Case):
    def chances(self):
        return [float(line.split()[1].split(":")[1]) for line in self.read("p").splitlines()]

    def test_sorted_rows_of_two_values_get_the_logistic_optimum(self):
        rows = sorted(ROWS, key=lambda row: row[-1])
        expected = 1 / (1 + np.exp(-design(rows) @ logistic_optimum(rows)))
        for pair, launcher, flags in [
            (("0", "1"), [], "-n 1"),
            (("-1", "1"), [], "-n 4 --average yes"),
            (("no", "yes"), THREE_PROCESSES, ""),
            (("False", "True"), [], "--bfgs"),
            (("2.0", "4.0"), THREE_PROCESSES, "--average yes"),
        ]:
            with self.subTest(pair):
                self.save(table(changed(rows, 5, pair.__getitem__)))
                run = self.summary(f"data {flags} -f m", launcher=launcher)
                self.assertIn("method: L-BFGS, logistic loss, softmax, --l2 2\n", run.stderr)
                self.summary("data -t -i m --probabilities -p p")
                self.assert_close(self.chances(), expected, 2e-3)
                self.summary("data -t -i m -p p")
                words = [pair[int(chance > 0.5)] for chance in expected]
                self.assertEqual(self.read("p").split()[::2], words)
        self.summary("--probabilities -p p -n 3", input=table(rows).encode())
        self.assert_close(self.chances(), expected, 2e-3)

    def test_amounts_get_least_squares(self):
        rows = [[*row[:5], 9000 + 500 * row[1] + 300 * row[5]] for row in ROWS]
        x = design(rows)
        expected = x @ np.linalg.lstsq(x, [row[5] for row in rows], rcond=None)[0]
        run = self.summary(f"{self.save(table(rows))} -p p")
        self.assertIn("method: L-BFGS, squared loss, --l2 0\n", run.stderr)
        self.assert_close(self.predictions(), expected)

    def test_all_labels_count_and_not_only_the_first(self):
        rows = [[i * 37 % 97 / 7, i // 100000] for i in range(200001)]
        for flags in "", "-n 3 --average yes":
            run = self.summary(f"{self.save(table(rows, ['x', 'y']))} {flags}")
            self.assertNotIn("classes", run.columns)
        self.assertNotIn("classes", self.summary("", input=self.read("data").encode()).columns)
        piped = {"input": table(rows[:-1], ["x", "y"]).encode()}
        self.assertIn("classes: 2", self.summary("", **piped).columns)
        self.assert_refused("--online", "is 0; .*--named_labels.*--loss_function squared", **piped)

    def test_two_values_are_matched_however_they_are_spelled(self):
        self.summary("-f m", input=b"x,y\n1,0\n2,0.0\n1,-0\n8,1\n9,+1\n8,1e0\n5,\n")
        run = self.summary("-t -i m -p -", input=b"x,y\n1,False\n9,YES\n")
        self.assertEqual((run.stdout, run.average_loss), ("0\n1\n", 0))
        self.assert_refused("-t -i m", "none of the model's classes", input=b"x,y\n1,2\n")

    def test_options_outrank_the_defaults(self):
        self.save(table(ROWS))
        for flags in "--online", "--sgd", "-l 0.1", "--passes 1", "--ftrl", "--l1 1e-6":
            self.assertRegex(self.summary(f"data {flags}").stderr, "method: online.*--l2 0\n")
        for flags, method in [
            ("--loss_function hinge", "online in the rows' order, hinge loss, --l2 0"),
            ("--loss_function squared", "L-BFGS, squared loss, --l2 0"),
            (LOGISTIC, "L-BFGS, logistic loss, --l2 1"),
            ("--oaa 3", "L-BFGS, logistic loss, softmax, --l2 1"),
            ("--l2 0", "L-BFGS, logistic loss, softmax, --l2 0"),
            ("--l2 30", "L-BFGS, logistic loss, softmax, --l2 30"),
        ]:
            self.assertIn(f"method: {method}\n", self.summary(f"data {flags}").stderr)
        self.assert_refused("data --online --bfgs", "give one of", status=2)

    def test_no_advice_leads_astray(self):
        self.summary(f"{self.save(table(ROWS))} --loss_function squared -f m")
        self.assert_refused("data -t -i m --probabilities", "trained on classes [^;]*$", status=2)
        self.assert_refused("data --link logistic", "give --probabilities", status=2)

    def test_further_learning_is_not_guessed(self):
        self.summary(f"{self.save(table(ROWS))} -f m")
        self.assert_refused("data -i m", "--testonly.*--bfgs.*--online", status=2)
        self.summary("data --online -f m")
        self.assertIn("method: online", self.summary("data -i m").stderr)

    def test_class_weights_go_by_the_labels_values(self):
        weighted = table([[*row, 1 + 4 * row[5]] for row in ROWS], [*TITLES, "w"])
        self.summary(f"{self.save(weighted)} --weight w --probabilities -p p")
        expected = self.chances()
        for pair, name in [((0.0, 1.0), "1"), (("left", "stayed"), "stayed")]:
            self.save(table(changed(ROWS, 5, pair.__getitem__)))
            flags = f"data --classweight {name}:5 --probabilities -p p"
            self.summary(flags, launcher=THREE_PROCESSES)
            self.assert_close(self.chances(), expected, 1e-3)
        self.assert_refused("data --classweight 1:5", "a class of the model", status=2)


class Ignoring(Case):
    def test_columns_go_by_title_or_number(self):
        expected = self.scores(table(ROWS, order=[0, 1, 3, 5]))
        for flags in "--ignore town,member", "--ignore 3 --ignore Member":
            self.assertEqual(self.scores(table(ROWS), f"{flags} -f m"), expected)
            run = self.summary(f"data -t -i m {flags} -r p")
            self.assertIn("left out: town, member", run.columns)
            self.assertEqual(self.read("p"), expected)
        self.summary("-t -i m --ignore town", input=table(ROWS, order=[1, 3]).encode())

    def test_a_name_that_would_do_nothing_is_refused(self):
        self.summary(f"{self.save(table(ROWS))} -f m")
        for flags in "data", "data data", "data -t -i m":
            self.assert_refused(f"{flags} --ignore twon", 'no column "twon"')
        for name in "age", "3":
            self.assert_refused(f"data -t -i m --ignore {name}", "has learned from the column")
        for flags in "--keep age", "--keep n --ignore town", "--ignore_linear price", "-q at":
            self.assert_refused(f"data {flags}", "a table.* namespaces", status=2)


class Learning(Case):
    def test_lbfgs_finds_the_optimum_of_the_one_hot_table(self):
        w = logistic_optimum(ROWS)
        run = self.summary(f"{self.save(table(ROWS))} {LOGISTIC} --bfgs --l2 1 -f model")
        self.assertEqual(
            run.columns, "names: id; label: label; numbers: age, price, member; categories: town"
        )
        self.assertIn(run.columns, run.stderr)
        later = shoppers(50, seed=1)
        unlabelled = table([[*row, "x"] for row in later], [*TITLES, "note"], [6, 4, 3, 0, 2, 1])
        run = self.summary(f"{self.save(unlabelled.upper().replace('NL', 'nl'))} -t -i model -p p")
        self.assert_close(self.predictions(), design(later) @ w, 2e-3)
        self.assertEqual(self.read("p").split()[1:4:2], ["R0", "R1"])
        self.assertIn("left out: NOTE", run.columns)

    def test_online_learning_is_that_of_the_same_examples_in_vws_format(self):
        lines = [
            f"{label} {age / 9} '{name}|a age:{age} member:{member:d} town{TOWNS.index(town)} "
            + ("gap" if price is None else f"price:{price}")
            for name, age, town, price, member, label in ROWS
        ]
        self.summary(f"{self.save(lines)} {LOGISTIC} -p p")
        expected = self.predictions()
        weighted = table([[*row, row[1] / 9] for row in ROWS], [*TITLES, "w"])
        self.summary(
            f"{self.save(weighted)} {LOGISTIC} --online --weight w -p p --invert_hash names"
        )
        self.assert_close(self.predictions(), expected)
        for name in "age:1:", "town=Oslo:", "price=:":
            self.assertIn("\n" + name, self.read("names"))

    def test_interactions(self):
        rows = [[x % 7, "ab"[x % 2], x % 7 * (x % 2 - 0.5)] for x in range(100)]
        self.save(table(rows, ["x", "kind", "y"]))
        self.assertGreater(self.summary("data --bfgs").average_loss, 0.5)
        self.assertLess(self.summary("data --bfgs -q nc").average_loss, 1e-4)

    def test_text_labels_become_classes(self):
        draw = random.Random(2)
        names = ["setosa", "big, blue", ">50K"]
        rows = [[draw.gauss(i // 4000, 0.1), draw.random(), names[i // 4000]] for i in range(12000)]
        rows += rows[-4000:] * 6 + [[9, 0.5, "late"]] * 50  # past the rows that are looked at first
        self.save(table(rows, ["a", "b", "kind"]))
        self.save("b,kind,a\n0.5,SETOSA,0\n0.5,>50K.,2\n0.5,,1\n0.5,late,9\n", "test")
        for flags, launcher in ("-n 2", []), ("", THREE_PROCESSES), ("-n 3 --average yes", []):
            self.summary(f"data --label kind --bfgs --l2 0.1 -f m {flags}", launcher=launcher)
            run = self.summary("test -t -i m -p p", launcher=launcher)
            self.assertEqual(self.read("p").splitlines(), ["setosa", ">50K", "big, blue", "late"])
            self.assertEqual(run.average_loss, 0)
        self.assertLess(self.summary("data --label kind --probabilities").log_loss, 0.5)
        self.assert_refused("data --label kind --oaa 5", "4 classes, and --oaa is 5")
        self.assert_refused("data --label kind --link logistic", "--probabilities", status=2)
        piped = {"input": self.read("data").encode()}
        self.assertIn("classes: 4", self.summary("--label kind", **piped).columns)
        self.assert_refused("--label kind --online", 'line 36002: .*"late".*--named_l', **piped)

    def test_signs_and_letters_are_classes(self):
        self.save("x,label\n1,+\n2,-\n3,p\n4,P\n5,?\n1,+\n")
        self.assertIn("classes: 4", self.summary("data").columns)
        self.assert_refused(self.save("x,label\n-,-\n1,a\n2,b\n"), 'line 2: .*is "-"')

    def test_named_labels_give_the_order(self):
        self.save("x,label\n1,7\n2,3\n1,7\n")
        self.summary("data --oaa 2 --named_labels 7,3 --l2 0.01 -p p")
        self.assertEqual(self.read("p").split(), ["7", "3", "7"])


class Saving(Case):
    def test_a_table_saved_another_way(self):
        def comma(price):
            return price and str(price).replace(".", ",")

        expected = self.scores(table(ROWS), LOGISTIC)
        header = ",".join(TITLES) + "\n"
        for contents in [
            table(ROWS, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
            table(ROWS, delimiter="|"),
            table(ROWS, quoting=csv.QUOTE_ALL, lineterminator="\r"),
            table(changed(ROWS, 3, comma), delimiter=";").encode("utf-8-sig"),
            table(changed(ROWS, 3, lambda price: "NA" if price is None else f"{price:e}")),
            table(changed(ROWS, 4, lambda member: "YES" if member else "no")),
            table(changed(ROWS, 5, bool)),
            table(changed(ROWS, 2, lambda town: random.choice([str.upper, str.lower])(town))),
            "Our shoppers\n\n" + table(ROWS[:99]) + "\n" + table(ROWS[99:]),
            table(ROWS).replace(header, header[3:]),
            gzip.compress(table(ROWS).encode()),
        ]:
            with self.subTest(contents[:70]):
                self.assertEqual(self.scores(contents, LOGISTIC), expected)
        latin = table(ROWS).encode("cp1252")
        self.assertEqual(self.scores(latin, f"{LOGISTIC} --encoding cp1252"), expected)
        bare = table(ROWS, None)
        self.assertEqual(self.scores(bare, f"{LOGISTIC} --label 6 --name-columns 1"), expected)
        self.summary(f"{LOGISTIC} -r p", input=table(ROWS).encode())
        self.assertEqual(self.read("p"), expected)

    def test_codes_are_the_same_however_they_are_spelled(self):
        rows = [[(1234, 7, 100000)[i % 3], i % 3] for i in range(30)]
        self.summary(f"{self.save(table(rows, ['zip', 'y']))} --category-columns zip --bfgs -f m")
        self.summary("-t -i m -p p", input=b"zip\n01234\n7.0\n1e+05\n")
        self.assert_close(self.predictions(), [0, 1, 2], 1e-3)

    def test_each_file_has_its_own_order(self):
        expected = self.scores(table(ROWS))
        self.save(table(ROWS[100:], order=[5, 4, 3, 2, 1, 0], delimiter=";"), "more")
        self.save("", "empty")
        self.assertEqual(self.scores(table(ROWS[:100]), "empty more"), expected)
        self.save(table([[*row, 1] for row in ROWS[100:]], [*TITLES, "x"]), "more")
        self.assert_refused("data more", 'more: the model has no column "x".*--ignore x')
        self.assertEqual(self.scores(table(ROWS[:100]), "more --ignore x"), expected)

    def test_a_table_without_a_header_goes_by_position(self):
        self.summary("--label 2 --bfgs -f m", input=b"1,2,1\n2,4,0\n5,10,1\n3,6,0\n")
        self.summary("-t -i m -p p", input=b"4,1\n")
        self.assert_close(self.predictions(), [8], 1e-3)

    def test_a_title_is_not_taken_for_a_header_without_the_label(self):
        self.summary("--bfgs -f m", input=b"price,y\n1,2\n2,4\n3,6\n")
        run = self.summary("-t -i m", input=b"Price\n\ny,price\n8,4\n2,1\n")
        self.assertLess(run.average_loss, 1e-6)
        self.assertIn("title, left out", run.columns)

    def test_the_cache_follows_the_options(self):
        self.save(table(ROWS))
        time.sleep(0.05)
        first = self.summary("data -c")
        again = self.summary("data -c")
        self.assertEqual((again.cache_used, again.average_loss), (True, first.average_loss))
        self.assertEqual(again.columns, first.columns)
        self.assertFalse(self.summary("data -c --category-columns age").cache_used)

    def test_rows_of_an_open_pipe_are_answered(self):
        self.summary(f"{self.save(table(ROWS))} -f model")
        words = [COVEY, "linear", "-t", "-i", "model", "-p", "-", "--quiet", "-n", "2"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(["timeout", "20", *words], cwd=self.folder, **pipes) as process:
            process.stdin.write(table([]).encode())
            for row in ROWS[:3]:
                process.stdin.write(table([row], None).encode())
                self.assertEqual(process.stdout.readline().split()[1:], [row[0].encode()])


class Ranks(Case):
    @classmethod
    def setUpClass(cls):
        cls.rows = shoppers(9000)

    def test_the_result_does_not_depend_on_the_ranks(self):
        broken = changed(self.rows, 2, lambda town: town.replace(" ", '\n",\n'))
        for rows in self.rows, broken:
            expected = self.scores(table(rows), "--online -n 1")
            self.assertEqual(len(expected.splitlines()), len(rows))
            self.assertEqual(self.scores(table(rows), "--online -n 11"), expected)
            found = self.scores(table(rows), "--online", launcher=THREE_PROCESSES)
            self.assertEqual(found, expected)

    def test_shards_take_each_row_once(self):
        broken = changed(self.rows, 2, lambda town: town.replace(" ", "\n"))
        for contents in table(self.rows), table(broken), "Title\n" + table(self.rows[:9]):
            flags = f"{self.save(contents)} {LOGISTIC} --bfgs --l2 1"
            alone = self.summary(f"{flags} -n 1")
            for more, launcher in ("-n 7", []), ("", THREE_PROCESSES):
                run = self.summary(f"{flags} --average yes {more}", launcher=launcher)
                self.assertEqual(run.examples, alone.examples)
                self.assertAlmostEqual(run.objective, alone.objective, delta=1e-6)

    def test_a_bad_row_is_found_by_its_line(self):
        self.save(table([*self.rows, ["z", "old", "Oslo", 1, 1, 1]]))
        for flags in "-n 3", "-n 3 --average yes":
            self.assert_refused(f"data {flags}", r'line 9002: column 2 \(age\) is "old".*columns 2')
        run = self.summary("data --skip_bad_lines")
        self.assertEqual((run.examples, run.skipped_lines), (9000, 1))


class Questions(Case):
    def test_nothing_is_dropped_or_learned_from_on_a_guess(self):
        draw = random.Random(3)
        for title, cells, choices in [
            ("n", range(1, 301), "name value"),
            ("account", draw.sample(range(10**7, 10**8), 300), "name value"),
            ("remark", [f"x{i % 250}" for i in range(300)], "name category"),
            ("when", [f"2024-01-{i // 20 + 1:02}" for i in range(300)], "name category"),
            ("shop_id", [draw.randrange(5) for _ in ROWS], "name category"),
        ]:
            with self.subTest(title):
                rows = [[cell, *row[1:]] for cell, row in zip(cells, ROWS, strict=True)]
                self.save(table(rows, [title, *TITLES[1:]]))
                one, other = (f"--{choice}-columns 1" for choice in choices.split())
                self.assert_refused("data", f"{one} or {other}")
                self.assertIn(f"names: {title}", self.summary(f"data {one}").columns)
                self.assertNotIn("names:", self.summary(f"data {other}").columns)

    def test_text_that_never_repeats_names_the_rows(self):
        rows = [[f"Sweet {i}", *row[1:]] for i, row in enumerate(ROWS)]
        self.save(table(rows, ["competitor", *TITLES[1:]]))
        self.assertIn("names: competitor;", self.summary("data").columns)

    def test_one_question_covers_all_columns(self):
        days = [f"2024-01-{i // 20 + 1:02}" for i in range(300)]
        rows = [[*row, day, day] for row, day in zip(ROWS, days, strict=True)]
        self.save(table(rows, [*TITLES, "from", "to"]))
        self.assert_refused("data", "from, to; give --name-columns 7,8 or --category-columns 7,8")
        run = self.summary("data --name-columns 7 --name-columns 8")
        self.assertIn("names: id, from, to;", run.columns)

    def test_the_label_must_be_clear(self):
        for titles in "a,b,c", "label,b,target", "a,class,c":
            self.save(titles + "\n1,2,3\n2,2,1\n")
            self.assert_refused("data", "give --label with .*The columns are")
        self.assert_refused("data --label z", 'no column "z"')

    def test_totals(self):
        clean = "name,x,y\na,1,2\nb,5,3\nc,2,9\n"
        self.assert_refused(self.save(clean + "Total,8,14\n"), "line 5.*--totals")
        self.assertEqual(self.scores(clean + "Total,8,14\n", "--totals yes"), self.scores(clean))

    def test_bad_rows(self):
        for row, words in [
            ("z,1,Oslo,1,1,1,1", "7 cells where the table has 6"),
            ("z,1,Oslo", "3 cells where the table has 6"),
            ("z,1,Oslo,1e30,1,1", "not from -1e19"),
            ("z,1,Oslo,inf,1,1", '"inf"'),
            ("z,1e30,Oslo,1,1,1", "not from -1e19"),
            ("z,1,Oslo,1,1,maybe", "--named_labels"),
            ('z,1,"Oslo,1,1,1', "never closed"),
        ]:
            self.assert_refused(self.save(table(ROWS) + row + "\n"), f"line 302: .*{words}")
        self.assert_refused(f"{self.save(table(ROWS))} -b 1", "3 columns of numbers need", status=2)

    def test_a_model_reads_what_it_was_learned_from(self):
        self.summary(f"{self.save(table(ROWS))} -f model")
        self.assert_refused(
            f"{self.save('age,town,price', 'few')} -t -i model", 'no column "member"'
        )
        self.save("1 |a x\n", "text")
        self.assert_refused("text -t -i model", "no column")
        self.summary("text -f model")
        self.assert_refused("data -t -i model", "knows no columns")


if __name__ == "__main__":
    unittest.main()
