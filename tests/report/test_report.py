"""--report, for every learner: what the page shows, and that users' names stay text."""

import html.parser
import json
import os
import pathlib
import random
import re
import subprocess
import tempfile
import threading
import time
import unittest

MARKUP = "<script>a&amp;'é</script>"
TAGS = """html head meta style title body h1 h2 dl div dt dd p b i span small code bdi table thead
    tbody tr th td figure figcaption svg line path text polyline circle"""


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.elements, self.texts = source, [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]

    def lines(self):
        return [
            [tuple(map(float, point.split(","))) for point in line["points"].split()]
            for line in self.all("polyline")
        ]

    def images(self):
        """Of each, the shade of every cell that is not blank, by (row, column)."""
        return [
            {
                (int(row), int(column) + i): float(shade)
                for shade, path in re.findall(r"opacity=(\S+) d='(.*?)'", image)
                for column, row, length in re.findall(r"M(\d+) (\d+)h(\d+)", path)
                for i in range(int(length))
            }
            for image in re.findall(r"<svg class=image.*?</svg>", self.source, re.S)
        ]

    def times(self, table):
        """Milliseconds of compute, communication and waiting, by row."""
        body = re.search(rf"id={table}>.*?</table>", self.source, re.S)[0]
        rows = re.findall(r"</i><td>([\d.]+)<td>([\d.]+)<td>([\d.]+)", body)
        return [list(map(float, row)) for row in rows]


class Reports(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def save(self, rows):
        lines = (row if isinstance(row, str) else ",".join(map(str, row)) for row in rows)
        (self.folder / "data").write_text("\n".join(lines) + "\n", "utf-8", "surrogateescape")

    def covey(self, line):
        command = [os.environ["COVEY"], *line.split(), "--quiet"]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def report(self, line, ranks=2):
        done = self.covey(f"{line} -n {ranks} --report page.html --summary summary.json --trace t")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.summary = json.loads((self.folder / "summary.json").read_text("utf-8"))
        page = Page((self.folder / "page.html").read_text("utf-8"))
        for tag, attributes in page.elements:
            self.assertIn(tag, TAGS.split())
            self.assertFalse({"src", "href"} & set(attributes))
        self.assertNotRegex(page.source, r"\b(nan|inf)\b")
        self.assertEqual(len(page.times("ranks")), ranks)
        self.assertIn(f"covey {line} -n {ranks}", "".join(page.texts))
        return page

    def test_nmf_lists_top_features(self):
        rows = [[i, 9 * i, 4 * i + i % 2] for i in (3, 1, 4, 1, 5, 2, 6, 5)]
        self.save([["low", MARKUP, "mid"], *rows])
        page = self.report("nmf data -k 1 -o out --restarts 2")
        self.assertEqual(
            [th["title"] for th in page.all("th") if "title" in th], [MARKUP, "mid", "low"]
        )
        self.assertEqual(len(page.lines()), 2)

    def test_nmf_draws_square_images(self):
        lit = 10, 11, *range(56, 64)
        self.save([[i * (pixel in lit) for pixel in range(64)] for i in range(1, 9)])
        page = self.report("nmf data -k 1 -o out --precision f64", ranks=1)
        self.assertEqual(page.images(), [{divmod(pixel, 8): 1 for pixel in lit}])

    def test_linear_lists_the_largest_weights(self):
        names = [MARKUP, "w" * 1000, "é" * 99, "cut\udcc3", "\u202eback"] + [
            f"f{i}" for i in range(40)
        ]
        self.save([f"{(50 - i) * (-1) ** i} | {name}" for i, name in enumerate(names)] * 3)
        page = self.report("linear data --bfgs --noconstant --invert_hash /dev/null")
        expected = [MARKUP, "w" * 126 + "…", "é" * 63 + "…", "cut\\xC3", "back", *names[5:25]]
        self.assertEqual([th["title"] for th in page.all("th") if "title" in th], expected)
        self.assertIn("<td>-49\n", page.source)
        heights = [y for _, y in page.lines()[0]]
        self.assertLess(heights[0], heights[-1])
        self.assertIn("title='slot ", self.report("linear data").source)

    def test_density_maps_each_class_where_it_lies(self):
        noise = random.Random(1)
        centres = [(0.25, 0.75, 0.2, MARKUP), (0.75, 0.25, 0.8, "plain")] * 100
        rows = [[noise.gauss(x, 0.04) for x in row[:3]] + [row[3]] for row in centres]
        self.save([["<x>", "y", "z", "label"], *rows])
        for line in "fit data -o model --scale none --level 4", "predict model data -o out":
            page = self.report(f"density {line}")
            self.assertIn(f"class {MARKUP}", page.texts)
            for image, middle in zip(page.images(), (12, 36), strict=True):
                for place in max(image, key=image.get):
                    self.assertAlmostEqual(place, middle, delta=2)
        self.save([["x", "label"]] + [[row[0], row[3]] for row in rows])
        self.assertEqual(len(self.report("density fit data -o model --lambda 0.01").lines()), 2)

    def test_rate_thins_long_curves(self):
        games = [[i, MARKUP, "Bo"] if i % 5 else [i, "Bo", MARKUP] for i in range(1500)]
        self.save([["time", "winner", "loser"], *games])
        page = self.report("rate data")
        self.assertTrue(any(text.startswith(MARKUP) for text in page.texts))
        convergence, winner, loser = page.lines()
        self.assertLessEqual(len(convergence), self.summary["iterations"])
        self.assertEqual(len(winner), 1500 // 4 + 1)
        self.assertLess(winner[-1][1], loser[-1][1])

    def test_the_rank_that_reads_slowly_is_named(self):
        def feed():
            with open(self.folder / "data", "w") as pipe:
                time.sleep(0.4)
                pipe.write("1 | a\n-1 | b\n")

        os.mkfifo(self.folder / "data")
        threading.Thread(target=feed, daemon=True).start()
        page = self.report("linear data", ranks=3)
        self.assertIn("The others waited for rank 0.", page.texts)
        reader, *others = page.times("ranks")
        self.assertGreater(reader[0], 300)
        self.assertGreater(min(waiting for _, _, waiting in others), 200)
        phases = sum(map(sum, page.times("phases")))
        self.assertAlmostEqual(phases, 1000 * self.summary["seconds"]["total"], delta=phases / 5)


if __name__ == "__main__":
    unittest.main()
