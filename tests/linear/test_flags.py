"""vw's smaller flags. The recorded numbers are what Vowpal Wabbit 9.11 gives for these lines."""

import math
import re
import unittest

from harness import FOUR_LINES, LOGISTIC, CommandTest, noisy_lines

FIVE_LINES = [
    "1 |a x:2 y |b u",
    "0 2 |a x:4 |b v:3",
    "3 |a y:3 |b u v",
    "0 |a x y",
    "2 |a x:3 |b u:2",
]
# The predictions, and then the average loss.
FROM_VW = {
    "--ftrl": [0.0, 1.0, 0.83964, 1.00227, 1.208, 1.54983],
    "--ftrl --ftrl_alpha 0.3 --ftrl_beta 0.5 --l1 1.5 --l2 0.5": [
        0.0,
        0.70176,
        0.0,
        0.46652,
        0.57797,
        2.20413,
    ],
    "--coin": [0.0, 0.0, 0.3, 0.05861, 0.10468, 2.00972],
    "--coin --ftrl_alpha 1 -q ab": [0.0, 0.0, 0.05357, 0.01689, 0.06042, 2.15475],
    "--pistol": [0.0, 1.0, 0.0, 3.0, 0.93009, 3.69079],
    "--loss_function poisson --link poisson": [1.0, 1.0, 0.7009, 0.9552, 1.09493, 1.77266],
    "--loss_function poisson --sgd -l 0.02": [0.0, 0.0, -0.08, -0.02569, -0.2361, 1.69393],
    "--loss_function classic -l 0.1": [0.0, 0.15, 0.20811, 0.12568, 0.29954, 1.95784],
    "--loss_function expectile --expectile_q 0.2": [
        0.0,
        0.47409,
        0.67821,
        0.48234,
        1.10997,
        0.98045,
    ],
    "--initial_t 7": [0.0, 0.58087, 0.59769, 0.44249, 1.02975, 1.43052],
    "--sgd -l 0.02 --initial_t 9": [0.0, 0.34153, 0.09509, 0.42021, 0.27006, 2.14017],
    "--normalized -l 0.1 --initial_t 0.5": [0.0, 0.1633, 0.25665, 0.16675, 0.4136, 1.85397],
    "--initial_weight 0.1": [0.5, 1.0, 0.84478, 0.34432, 1.0546, 1.31789],
    "--constant 0.7": [0.7, 0.91697, 0.77295, 0.81913, 1.13085, 1.35964],
    "--random_weights --random_seed 11": [0.89983, 1.0, 1.09602, 0.39037, 0.21014, 1.49853],
    "--normal_weights": [0.85974, 0.0, 0.15591, 0.65442, 1.10823, 1.55534],
    "--truncated_normal_weights -b 6": [0.0, 1.0, 0.0, 0.0, 0.81175, 2.23532],
    "--min_prediction -1 --max_prediction 0.9": [0.0, 0.47409, 0.63726, 0.40373, 0.9, 1.40084],
    "--classweight 0:0.25,3:2": [0.0, 0.47409, 0.70483, 0.5729, 1.32631, 2.56504],
    "--ignore_linear a -q ab": [0.0, 0.15803, 0.75103, 0.33415, 1.47265, 1.08292],
    "--ignore_linear b": [0.0, 0.57938, 0.60086, 0.43166, 0.17374, 1.8248],
}
PETS = ["cat |a purr", "dog 2 |a bark", "7 |a hiss", "cat 'tag |a purr hiss"] * 5


class FlagTest(CommandTest):
    def test_vws_numbers(self):
        self.save(FIVE_LINES)
        for flags, expected in FROM_VW.items():
            with self.subTest(flags=flags):
                loss = self.summary(f"data {flags} -p p").average_loss
                self.assert_close([*self.predictions(), loss], expected)

    def test_each_update_goes_on_from_its_model(self):
        lines = noisy_lines(200)
        self.save(lines[:120], "first")
        self.save(lines[120:], "second")
        for flags in "--ftrl", "--coin", "--pistol", "--initial_t 5 --max_prediction 2 -b 8":
            self.summary(f"first second {LOGISTIC} {flags} -f whole")
            self.summary(f"first {LOGISTIC} {flags} -f model")
            self.summary("second -i model -f model")
            self.assertEqual(*((self.folder / name).read_bytes() for name in ("whole", "model")))

    def test_each_update_on_shards_and_with_a_holdout(self):
        self.save(noisy_lines(1500))
        self.save(noisy_lines(500, seed=1), "new")
        for update in "--ftrl", "--coin", "--pistol":
            for how in "-n 3 --average yes --passes 2 --holdout_off", "--passes 9":
                self.summary(f"data {LOGISTIC} {update} {how} -f model")
                self.assertLess(self.summary("new -t -i model").average_loss, 0.5, update + how)

    def test_one_end_of_the_range_leaves_the_other_to_the_labels(self):
        self.save(["4 |a x", "-4 |a y"] * 30)
        self.summary("data --min_prediction -1 -f model")
        self.save(["|a x:9", "|a y:9"], "new")
        self.assertEqual(self.summary("new -t -i model -p -").stdout, "4\n-1\n")

    def test_class_weights_are_importances(self):
        lines = noisy_lines(100)
        self.save([line.replace("-1 |", "0 |") for line in lines])
        self.save([line.replace("-1 |", "-1 3 |") for line in lines], "weighted")
        for method in "", "--bfgs --l2 1":
            found = self.learn(f"data {LOGISTIC} {method} --classweight -1:9 --classweight 0:3")
            expected = self.learn(f"weighted {LOGISTIC} {method}")
            self.assertEqual(found.weights, expected.weights)
            self.assertEqual(found.average_loss, expected.average_loss)

    def test_named_labels(self):
        self.save(PETS)
        numbers = {"cat": "1", "dog": "2", "7": "3"}
        self.save([numbers[line.split()[0]] + line[line.index(" ") :] for line in PETS], "numbers")
        named = self.learn(
            f"data {LOGISTIC} --named_labels cat,dog,7 --classweight dog:2 -n 3 -f model"
        )
        self.assertEqual(
            named.weights, self.learn(f"numbers {LOGISTIC} --oaa 3 --classweight 2:2").weights
        )
        run = self.summary("data -t -i model -p - -n 3")
        self.assertEqual(
            (run.stdout.split("\n")[:4], run.average_loss), (["cat", "dog", "7", "cat tag"], 0)
        )
        self.assertRegex(
            self.summary("data -t -i model --probabilities -p -").stdout, r"^cat:\S+ dog:\S+ 7:"
        )
        self.save(["dog 1:1", "cat 2:1"], "libsvm")
        self.assertEqual(self.summary("libsvm --named_labels cat,dog").examples, 2)
        self.assert_refused("data --named_labels cat,dog", "line 3: the label '7' is not among")
        self.assert_refused("data -i model --named_labels dog,cat,7", "class 1 is 'cat'", 2)

    def test_a_cache_follows_the_names(self):
        self.save(PETS)
        self.summary("data -c --named_labels cat,dog,7")
        self.summary("data -c --named_labels cat,dog,7")
        self.summary("data -c --named_labels 7,dog,cat -p p")
        self.assertEqual(self.read("p").split()[-2:], ["cat", "tag"])

    def test_ignore_linear_in_the_audit(self):
        self.save(["1 |a x y |b z |a w"])
        audit = self.summary("data -a --ignore_linear a -q ab").stdout
        names = sorted(entry.split(":")[0] for entry in audit.split("\t")[1:])
        self.assertEqual(names, ["Constant", "a^w*b^z", "a^x*b^z", "a^y*b^z", "b^z"])

    def test_progress(self):
        self.save(["1 |a x"] * 30)
        for flag, counts in ("10", [10, 20, 30]), ("3.0", [1, 3, 9, 27]), ("1.0", [1, 2, 4, 8, 16]):
            lines = re.findall(
                r"^[\d.]+ +[\d.]+ +(\d+) ", self.summary(f"data -P {flag}").stderr, re.M
            )
            self.assertEqual(list(map(int, lines)), counts)

    def test_a_dash_is_a_missing_value_and_a_word_a_category(self):
        self.save(["1 |a x:- y:. :- :2 u:info v:e w:-x"])
        audit = self.summary("data -a --noconstant").stdout
        found = [entry.split(":")[:2] for entry in audit.split("\t")[1:]]
        self.assertEqual([name for name, _ in found], ["a^", "a^u^info", "a^v^e", "a^w^-x"])
        self.assertEqual(found[0][1], "92595")  # the second position

    def test_a_link_outranks_the_models_signs(self):
        self.save(FOUR_LINES)
        self.summary(f"data {LOGISTIC} --binary -f model")
        self.summary("data -t -i model --link logistic -p p -r raw")
        self.assert_close(
            self.predictions(), [1 / (1 + math.exp(-x)) for x in self.predictions("raw")]
        )
        self.summary("data -t -i model -p p")
        self.assertEqual({abs(sign) for sign in self.predictions()}, {1})

    def test_classes_are_picked_by_their_whole_scores(self):
        self.save([f"{i % 3 + 1} |a x{i % 3} all" for i in range(90)])
        self.save(["|a x0:-900 x1:-900 x2:-890 all:9000", "|a x1:9000 x2:9100 all:-9000"], "new")
        for loss in "squared", "logistic":
            self.summary(f"data --oaa 3 --loss_function {loss} -f model")
            self.summary("new -t -i model -p p -r raw")
            for picked, line in zip(self.predictions(), self.read("raw").splitlines(), strict=True):
                scores = [float(entry.split(":")[1]) for entry in line.split()]
                self.assertGreater(abs(sorted(scores)[-2]), 50 if loss == "logistic" else 1)
                self.assertEqual(picked, 1 + scores.index(max(scores)))
        self.summary("new -t -i model --probabilities -p p")
        shares = [float(entry.split(":")[1]) for entry in self.read("p").split()[:3]]
        self.assert_close(sorted(shares), [0, 0, 1], 1e-3)

    def test_flags_that_cannot_be_met(self):
        self.save(FIVE_LINES)
        for flags, words in {
            "--ftrl --coin": "give one update",
            "--ftrl --sgd": "give one update",
            "--min_prediction 2 --max_prediction 1": "is above --max_prediction",
            "--classweight 1": "CLASS:FACTOR",
            "--classweight 1:-2": "weight is 0 to",
            "--oaa 3 --classweight 4:1": "takes a class of the model",
            "--oaa 3 --named_labels a,b": "one for each class",
            "--named_labels a,b,a": "two classes are named 'a'",
            "--named_labels a,,b": "name is empty",
            "--softmax": "needs --oaa",
            "--scores": "needs --oaa",
            "-P 0": "a step such as",
            "--random_weights --initial_weight 1": "one way to start",
            "--no_bias_regularization": "is for --bfgs",
        }.items():
            self.assert_refused(f"data {flags}", words, 2)
        self.assert_refused(f"{self.save(FOUR_LINES)} --loss_function poisson", "line 2: .*below 0")


if __name__ == "__main__":
    unittest.main()
