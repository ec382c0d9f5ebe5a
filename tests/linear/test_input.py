"""Files as they come, bad lines, bad flags, the cache and damaged models."""

import gzip
import os
import random
import time
import unittest

import numpy as np
from harness import FOUR_LINES, LOGISTIC, CommandTest, noisy_lines, text_of

BAD_LINES = {
    "1\t|a x": "a tab stands before",
    "id\t1 |a x": "a tab stands before",
    "abc |a x": "the label 'abc'",
    "1 tg |a x": "the importance 'tg'.*a tag starts with",
    "1 -1 |a x": "the importance is -1",
    "1 2 3 4 |a x": "more than a label",
    "1 3:1 5:2": r"no '\|'",
    "1 |a x:nan": "'x:nan'",
    "1 |a x:inf": "'x:inf'",
    "1 |a x:1e40": "'x:1e40'",
    "1 |a x:12abc y": "'x:12abc'",
    "1 |a t:12:30 y": "'t:12:30'",
    "1 |a x:1,5": "'x:1,5'",
    "1 |a x: y": "'x:' has no value",
    "1 |a x: 3": "'x:' has no value",
    "1 |:2 x": "needs a name",
    "1 |a:b x": "scale 'b'",
    "1 |a x\0y": "control character 0x00",
    "2 |a x": "the label is 2",
    "1 |a x:0.123456789x": "'x:0.123456789x'",
    "1 |a x:\u22121": "not a number",
    "1\xa0|a x": "the tag.*no-break space",
    "1 |a\xa0x": "the namespace.*no-break space",
    "1 |a x:1\xa0y": "not a number.*no-break space",
}


class InputTest(CommandTest):
    def test_bad_lines(self):
        lines = noisy_lines(3000)
        for line, words in BAD_LINES.items():
            with self.subTest(line=line):
                self.save([*lines, "", line, *FOUR_LINES])
                self.assert_refused(f"data {LOGISTIC} -f model", f"data: line 3002: .*{words}")
        self.assertEqual(os.listdir(self.folder), ["data"])
        self.save([*lines, *BAD_LINES, *FOUR_LINES])
        skipping = self.learn(f"data {LOGISTIC} --skip_bad_lines --quiet")
        self.assertIn(f"skipped: {len(BAD_LINES)}; the first: data: line 3001", skipping.stderr)
        self.save([*lines, *FOUR_LINES])
        self.assertEqual(skipping.weights, self.learn(f"data {LOGISTIC}").weights)

    def test_files_that_would_teach_nothing_or_nonsense(self):
        for contents, flags, words in [
            ("", "", "no examples"),
            ("", "--bfgs --noconstant", "no examples"),
            ("1|a x\n", "", "no example has a label"),
            ("0 |a x\n-1 |a y\n", LOGISTIC, "line 2: both 0 and -1"),
            ("3 |a x\n0 |a y\n", "--oaa 3", "line 2: both 0 and 3"),
            ("4 |a x\n", "--oaa 3", "line 1: the label is 4"),
            ("1,2,3\n", "", "give --label"),
            ("1e19 |a x:1e19\n-1e19 |a x:1e19\n", "", "too large"),
            (gzip.compress(text_of(noisy_lines(50)).encode())[:-30], "", "cut short"),
            (f"1 |a{' x' * 1000}\n", "--cubic aaa", "line 1: .*the limit is"),
        ]:
            with self.subTest(words=words):
                self.save(contents)
                self.save("earlier", "model")
                self.assert_refused(f"data {flags} -f model", words)
                self.assertEqual(self.read("model"), "earlier")

    def test_the_same_examples_saved_otherwise(self):
        text = text_of(noisy_lines(2500))
        self.save(text)
        clean = self.learn(f"data {LOGISTIC}").weights
        plain, packed = text.encode(), gzip.compress(text.encode(), 1)
        for form, contents in {
            "CRLF and a mark": "\ufeff" + text.replace("\n", " \r\n\r\n"),
            "CR": text.replace("\n", "\r"),
            "no last LF": text[:-1],
            "tabs": text.replace(" word", "\tword"),
            "labels 0 and 1": text.replace("-1 |", "0 |"),
            "UTF-16": text.encode("utf-16"),
            "gzip": packed,
        }.items():
            with self.subTest(form=form):
                self.assertEqual(self.learn(f"{self.save(contents)} {LOGISTIC}").weights, clean)
        for piped in plain, packed:
            self.assertEqual(self.learn(LOGISTIC, input=piped).weights, clean)

    def test_libsvm_scales_and_long_lines(self):
        self.save(["1 | 3:1.5 7:-2", "-1 | 3:16 9"])
        clean = self.learn("data").weights
        self.save("# a | comment\n+1 qid:4 3:1.5\t7:-2 8:0 # more\n\n-1 3:0x10 9:1\r\n")
        self.assertEqual(self.learn("data").weights, clean)
        self.save(["1 |0:0.5 3:3 7:-4", "-1 |0:2 3:8 9:.5"])
        self.assertEqual(self.learn("data").weights, clean)
        self.save(["1 |a x", "1 | " + " ".join(map(str, range(100_000))), "1 |a x"])
        self.assertEqual(self.summary("data").features, 100_005)

    def test_values_in_every_spelling(self):
        draw = random.Random(2)
        words = [
            f"{draw.uniform(-10, 10) * 10 ** draw.randrange(-4, 9):.{draw.randrange(28)}{form}}"
            for form in "fffeg" * 200
        ]
        words = [word for word in words if float(word)]
        # With a weight of 1 for the feature, the base cancels a value only if both are read alike.
        self.summary(f"{self.save(['1 | 1'])} --noconstant --bfgs -f model")
        self.save([f"1 1 {(-float(np.float32(word))).hex()} | 1:{word}" for word in words])
        self.summary("data -t -i model -r p")
        self.assertEqual(self.read("p"), "0\n" * len(words))

    def test_tags_that_look_like_comments(self):
        self.save(["1 #7|a x", "-1 #8|a y"])
        self.assertEqual(self.summary("data -p -").stdout.split()[1::2], ["#7", "#8"])

    def test_examples_that_are_not_learned_as_meant(self):
        self.save(["1 |a x", "1|a y"])
        self.assertIn("without a label", self.summary("data --quiet").stderr)
        self.save(["1 3:1 262144:1"])
        self.assertIn("-b 21 keeps", self.summary("data --quiet --oaa 3").stderr)
        self.assertEqual(self.summary("data --quiet -b 19").stderr, "")

    def test_a_line_past_the_limit(self):
        self.save(FOUR_LINES)
        self.save("1 |a x\n" * 20_000, "long")
        os.truncate(self.folder / "long", 1 << 40)
        self.assert_refused("data long", "long: line 20001: the line is longer than 256 MiB")

    def test_tables_that_do_not_fit_in_memory(self):
        slots = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // 16
        bits = slots.bit_length() - 1  # one table fits, and two do not
        if bits > 31:
            self.skipTest("the largest tables fit")
        for flags in "--passes 2", "--bfgs", "-n 2 --average yes":
            self.assert_refused(f"{self.save(FOUR_LINES)} -b {bits} {flags}", "tables.*would take")

    def test_flags_that_cannot_be_met(self):
        self.save(FOUR_LINES)
        for flags, words in {
            "--nn 4": "--nn is not supported",
            "--span_server=host": "--span_server is not supported.*mpiexec",
            "--loss_function huber": "one of squared.* not 'huber'",
            "--bfgs --l1 1": "cannot apply --l1",
            "--bfgs --loss_function hinge": "smooth",
            "-q abc": "-q takes",
            "-b 40": "bit_precision.* 1 to 31",
            "--probabilities": "trained on classes",
            "--probabilities --loss_function logistic": "needs --oaa.*--link logistic",
            "-b -1": "bit_precision",
            "-t -p p": "give -i MODEL",
            "-f data": "replace an input",
            "-f out -p out": "two outputs",
        }.items():
            self.assert_refused(f"data {flags}", words, 2)

    def test_later_passes_from_disk(self):
        self.save(noisy_lines(6000))
        for flags in "--passes 3 -q ab", "--passes 5 --bfgs --l2 1":
            spilled = self.learn(f"data {flags} --memory 0.2", env={"TMPDIR": str(self.folder)})
            self.assertEqual(spilled.weights, self.learn(f"data {flags}").weights)
        self.assert_refused("data --passes 2 --memory 0.2", "TMPDIR", env={"TMPDIR": "absent"})

    def test_a_stale_cache_is_never_used(self):
        def run(flags=""):
            time.sleep(0.03)  # a file changed just now is not trusted
            return self.learn(f"data -c {flags}")

        self.save(FOUR_LINES)
        first, second = run(), run()
        self.assertEqual((first.cache_used, second.cache_used), (False, True))
        self.assertEqual(first.weights, second.weights)
        self.assertEqual(run("--passes 3").weights, self.learn("data --passes 3").weights)
        times = (self.folder / "data").stat()
        self.save(text_of(FOUR_LINES).replace("x:2", "x:7"))
        os.utime(self.folder / "data", ns=(times.st_atime_ns, times.st_mtime_ns))
        self.assertEqual(run().weights, self.learn("data").weights)
        self.assertFalse(run("-k").cache_used or run("--ignore b").cache_used)

        cache = self.folder / "data.covey-cache"
        cache.write_bytes(cache.read_bytes().replace(b"\0\0\x80\xbf", b"\0\0\x80\x3f"))
        self.assert_refused("data -c --ignore b", "cache was damaged")
        self.save("someone else's", "other")
        self.assertIn("not covey's cache", self.summary("data --cache_file other").stderr)
        self.assertEqual(self.read("other"), "someone else's")

    def test_damaged_models(self):
        self.summary(f"{self.save(FOUR_LINES)} -f model")
        good = (self.folder / "model").read_bytes()
        for contents, words in [
            (good[:-5], "cut short"),
            (good[:-9] + bytes([good[-9] ^ 1]) + good[-8:], "damaged"),
            (b"\x07\0\0\x009.10.0\0" * 9, "vw's own models do not load"),
        ]:
            self.assert_refused(f"data -t -i {self.save(contents, 'bad')}", f"bad: .*{words}")


if __name__ == "__main__":
    unittest.main()
