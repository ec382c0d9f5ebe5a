"""Learning on several threads and processes."""

import gzip
import unittest

from harness import COVEY, FOUR_LINES, LOGISTIC, CommandTest, noisy_lines, text_of

THREE_PROCESSES = [COVEY, "run", "-n", "3"]


class RankTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.lines = noisy_lines(12_000)

    def test_the_default_does_not_depend_on_the_ranks(self):
        self.save(self.lines)
        results = set()
        for flags, launcher in ("-n 1", []), ("-n 2", []), ("-n 11", []), ("", THREE_PROCESSES):
            self.summary(f"data {LOGISTIC} -q ab --passes 2 -f m -p p {flags}", launcher=launcher)
            results.add(((self.folder / "m").read_bytes(), self.read("p")))
        self.assertEqual(len(results), 1)

    def test_lbfgs_is_the_same_however_divided(self):
        self.save(self.lines)
        flags = f"data {LOGISTIC} --bfgs --l2 1"
        alone = self.learn(f"{flags} -n 1")
        for more, launcher in ("-n 3", []), ("", THREE_PROCESSES), ("-n 5 --average yes", []):
            run = self.learn(f"{flags} {more}", launcher=launcher)
            self.assertAlmostEqual(run.objective, alone.objective, delta=1e-7)
            self.assertAlmostEqual(run.average_loss, alone.average_loss, delta=1e-4)
            self.assertEqual(run.examples, len(self.lines))
            self.assert_close(run.weights, alone.weights, 2e-3)

    def test_processes_share_names_anchors_and_a_grown_table(self):
        names = ["low", "mid", "top"]
        self.save(
            [
                f"{names[(i % 7 + i % 5) // 4]} 1:{1_700_000_000 + i % 7} {300_000 + i % 4}:1"
                for i in range(6000)
            ]
        )
        flags = "data --named_labels low,mid,top --softmax --bfgs --l2 1 --no_bias_regularization"
        self.summary(f"{flags} -n 1 -f model")
        alone = self.summary("data -t -i model --probabilities")
        self.assertLess(alone.log_loss, 0.7)  # it is 1.0 without the time
        self.summary(f"{flags} -f model", launcher=THREE_PROCESSES)
        run = self.summary("data -t -i model --probabilities", launcher=THREE_PROCESSES)
        self.assertAlmostEqual(run.log_loss, alone.log_loss, delta=1e-5)

    def test_lbfgs_on_threads_names_every_weight(self):
        self.save([f"{line} rare{i // 100}" for i, line in enumerate(self.lines)])
        self.summary("data --bfgs --l2 1 -n 3 --predict_only_model --invert_hash names")
        self.assertNotRegex(self.read("names").split("\n:0\n")[1], r"(?m)^:")

    def test_weighted_averaging_as_in_vw(self):
        files = f"{self.save(FOUR_LINES[:2], 'a')} {self.save(FOUR_LINES[2:], 'b')}"
        expected = {42847: 0.038675, 55432: -0.0417414, 116060: -0.12093, 124687: 0.13718}
        run = self.learn(f"{files} -n 2 --average yes --invert_hash names")
        self.assert_close(run.weights, expected, 1e-6)
        self.assertEqual(run.slots_exchanged, 4)
        self.assertIn("b^z:124687:", self.read("names"))
        files += " " + self.save("", "empty")
        with_empty = self.learn(f"{files} --average yes", launcher=THREE_PROCESSES)
        self.assertEqual(with_empty.weights, run.weights)

    def test_shards_of_one_file_cover_each_line_once(self):
        for count, ranks in (1, 3), (7, 5), (12_000, 3):
            text = text_of(f"1 {i}|a x{'y' * (i % 30)}" for i in range(count))
            for contents in text, "\ufeff" + text[:-1], gzip.compress(text.encode(), 1):
                self.summary(f"{self.save(contents)} -n {ranks} --average yes -p p")
                rows = "".join(self.read(f"p.{rank}") for rank in range(ranks)).splitlines()
                self.assertEqual([int(row.split()[1]) for row in rows], list(range(count)))

    def test_one_bad_line_stops_all_ranks(self):
        self.save([*self.lines[:9000], "1 |a x:nan", *self.lines[9000:]])
        for flags, launcher in ("-n 3", []), ("-n 3 --average yes", []), ("", THREE_PROCESSES):
            self.assert_refused(f"data {flags}", "data: line 9001: ", launcher=launcher)


if __name__ == "__main__":
    unittest.main()
