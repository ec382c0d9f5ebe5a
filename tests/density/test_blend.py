"""The default method through the command, against the distributions that made the rows."""

import csv
import unittest
from pathlib import Path

import numpy as np
from density_harness import CommandTest, assert_close, blobs

STORED = Path(__file__).parent.parent / "data"
COLOURS = np.array(["red", "green", "blue"])


def normal(x, mean=0, deviation=1):
    return np.exp(-0.5 * ((x - mean) / deviation) ** 2) / (deviation * (2 * np.pi) ** 0.5)


def peaks(curve):
    return ((curve[1:-1] > curve[:-2]) & (curve[1:-1] > curve[2:])).sum()


def mixed_table(count, seed):
    """The label is whether x's sign goes with the colour red; size is noise. A tenth are gaps."""
    random = np.random.default_rng(seed)
    x, colour = random.normal(size=count), random.integers(3, size=count)
    x += np.sign(x)
    label = np.where((x > 0) == (colour == 0), "good", "bad")
    size = np.where(random.random(count) < 0.1, "NA", random.normal(size=count).round(2))
    other = np.where(random.random(count) < 0.1, "", COLOURS[random.integers(3, size=count)])
    return np.column_stack([COLOURS[colour], x.round(3), size, other, label])


def as_text(rows, header=""):
    return header + "".join(",".join(row) + "\n" for row in rows)


class Densities(CommandTest):
    def density(self, sample, at):
        self.assertEqual(self.fit(sample, "--label", "none")["method"], "blend")
        return self.answers(at, "--densities", 1)[:, 0]

    def test_a_normal_sample_has_one_peak(self):
        x = np.linspace(10, 90, 4001)
        for seed in range(4):
            found = self.density(np.random.default_rng(seed).normal(50, 7, 2000), x)
            self.assertEqual(peaks(found), 1)
            self.assertLess(abs(found - normal(x, 50, 7)).sum() * 0.02, 0.05)
            assert_close(found.sum() * 0.02, 1, 1e-3)

    def test_narrow_peaks_far_apart(self):
        random = np.random.default_rng(0)
        sample = random.permutation([*random.normal(0, 1, 1000), *random.normal(500, 3, 3000)])
        x = np.linspace(-50, 550, 6001)
        found = self.density(sample, x)
        self.assertEqual(peaks(found), 2)
        self.assertLess(abs(found - normal(x) / 4 - normal(x, 500, 3) * 0.75).sum() * 0.1, 0.07)

    def test_a_long_tail_keeps_its_units(self):
        logs = np.linspace(-7, 7, 2801)
        found = self.density(np.random.default_rng(0).lognormal(0, 1.2, 4000), np.exp(logs))
        self.assertLess(abs(found * np.exp(logs) - normal(logs, 0, 1.2)).sum() * 0.005, 0.08)

    def test_rounded_values_make_no_spikes(self):
        sample = np.random.default_rng(0).normal(20, 3, 5000).round()
        self.assertEqual(peaks(self.density(sample, np.linspace(5, 35, 601))), 1)

    def test_a_gap_is_integrated_out(self):
        random = np.random.default_rng(0)
        rows = random.normal(size=(1500, 3)) @ [[1, 0.8, 0.5], [0, 0.6, 0.5], [0, 0, 0.3]]
        rows[::3] += 3
        rows[:, 1] = np.exp(rows[:, 1] / 2)
        line = np.linspace(-40, 120, 16001)
        whole = np.column_stack([np.full_like(line, 0.3), line, np.full_like(line, 0.5)])
        found = self.density(rows, np.vstack([whole, [0.3, np.nan, 0.5], [np.nan] * 3]))
        assert_close(found[-2:], [found[:-2].sum() * 0.01, 1], 1e-4)

    def test_gaps_in_training_do_not_weaken_a_correlation(self):
        random = np.random.default_rng(0)
        rows = random.normal(size=(6000, 2)) @ [[1, 0.9], [0, 0.19**0.5]]
        train, test = rows[:4000], rows[4000:]
        train[random.random(train.shape) < 0.25] = np.nan
        truth = normal(test[:, 0]) * normal(test[:, 1], 0.9 * test[:, 0], 0.19**0.5)
        self.assertLess(np.log(truth / self.density(train, test)).mean(), 0.01)

    def test_an_export_interpolates_the_densities(self):
        self.fit(blobs(500, 2) * [3, 50, 1])
        table = list(csv.reader(self.covey("export", self.model).stdout.splitlines()))
        own = np.array([row for row in table[1:] if row[0] == "1"], float)
        levels, indices, places = own[:, 1:3], own[:, 3:5], own[:, 5:7]
        assert_close(self.answers(places, "--densities")[:, 1], own[:, 8])
        hats = (1 - abs((indices / 2**levels)[:, None] * 2**levels - indices)).clip(0).prod(2)
        volume = np.prod(np.ptp(places, axis=0) / np.ptp(indices / 2**levels, axis=0))
        assert_close(hats @ own[:, 7] / volume, own[:, 8])


class Tables(CommandTest):
    TITLES = "colour,x,size,other,label\n"

    def test_categories_and_gaps(self):
        train, test = mixed_table(600, 0), mixed_table(300, 1)
        for header in self.TITLES, "":
            summary = self.fit(as_text(train, header))
            self.assertEqual((summary["features"], summary["categorical_features"]), (4, 2))
            self.assertGreater(self.predict(as_text(test, header))[0]["accuracy"], 0.98)
        # In two rows without labels no word repeats, and nothing shows that they are categories.
        table = self.predict("red,2,0.5,blue\ngreen,2,0.1,red\n")[1]
        self.assertEqual(table, [["prediction"], ["good"], ["bad"]])

    def test_a_new_category_is_a_gap_until_it_is_learnt(self):
        self.fit(as_text(mixed_table(600, 0), self.TITLES))
        queries = "colour,x,size,other\npink,2,0,red\n,2,0,red\n"
        unknown, missing = self.answers(queries, "--probabilities")
        assert_close(unknown, missing)
        self.assertGreater(missing[0], 0.5)
        more = as_text(mixed_table(600, 2), self.TITLES).replace("\nred,", "\npink,")
        self.fit(more, "--from", self.model)
        self.assertLess(self.answers(queries, "--probabilities")[0, 0], 0.05)

    def test_numbers_as_categories(self):
        random = np.random.default_rng(0)
        codes = random.integers(60, size=1500)
        rows = np.column_stack([codes * 7.0, random.normal(size=1500), codes % 2])
        self.assertEqual(self.fit(rows[:1000], "--category-columns", 1)["categorical_features"], 1)
        self.assertEqual(self.predict(rows[1000:])[0]["accuracy"], 1)

    def test_words_beside_unlabelled_rows_are_names(self):
        rows = as_text(mixed_table(100, 0)[:, [1, 2, 4]], "x,size,kind\n")
        self.assertEqual(self.fit(rows, "--label", "none")["features"], 2)

    def test_refusals(self):
        rows = as_text(mixed_table(100, 0), self.TITLES)
        self.assert_refused(rows + "red,1,big,red,bad\n", "line 102, column 3.*not a number")
        inner = as_text(mixed_table(100, 0)[:, [1, 0, 1, 4]])
        self.assert_refused(inner, "column 2 has categories.*--ignore 2", "--level", 2)
        many = "".join(f"{i % 7},c{i // 2},{i % 2}\n" for i in range(9000))
        self.assert_refused(many, "column 2 has more than 4096 categories.*--ignore 2")
        self.assert_refused(np.array([[1e308, 0], [-1e308, 1]]), "too wide a range")
        self.fit(rows)
        self.assert_refused(rows, "--method grid", "--from", self.model, "--refine", 1, status=2)
        self.assert_refused(rows, "its method", "--from", self.model, "--method", "grid", status=2)


class Streams(CommandTest):
    def test_parts_give_the_bytes_of_one_fit(self):
        rows = blobs(1500, 3, 3)
        rows[:20, -1] = 1
        keep = "--keep-sample", "yes"
        for options in keep, (*keep, "--sample", 200):
            self.fit(rows, *options)
            whole = self.model.read_bytes()
            self.fit(rows[:20], *options)
            for part in rows[20:700], rows[700:]:
                self.fit(part, "--from", self.model, *keep)
            self.assertTrue(self.model.read_bytes() == whole)

    def test_a_rare_class_keeps_its_rows_and_its_prior(self):
        random = np.random.default_rng(0)
        labels = random.random(30000) < 0.01
        summary = self.fit(np.column_stack([random.normal(2 * labels), labels]), "--sample", 900)
        self.assertIn(summary["sample_rows"], (899, 900))
        x = np.linspace(0, 3, 7)
        found = self.answers(x, "--probabilities")
        truth = np.log(normal(x, 2) / normal(x) / 99)
        self.assertLess(abs(np.log(found[:, 1] / found[:, 0]) - truth).max(), 0.7)

    def test_forgetting_follows_a_change(self):
        old, new = blobs(3000, 6), blobs(1500, 6, seed=1)
        new[:, -1] = 1 - new[:, -1]
        self.fit(old)
        self.assertLess(self.predict(new)[0]["accuracy"], 0.2)
        summary = self.fit(new[:1000], "--from", self.model, "--batch", 100, "--forget", 0.5)
        self.assertAlmostEqual(summary["sample_rows"], 200, delta=40)
        self.assertGreater(self.predict(new[1000:])[0]["accuracy"], 0.8)

    def test_one_class_may_be_forgotten_whole(self):
        rows = blobs(2000, 6, 3)
        self.fit(rows)
        self.fit(rows[:1], "--from", self.model, "--forget", 1)
        others = rows[rows[:, -1] != rows[0, -1]]
        self.assertGreater(self.predict(others)[0]["accuracy"], 0.7)
        self.assertTrue(np.isfinite(self.answers(rows, "--densities", 3)).all())

    def test_a_stored_model_goes_on_nearly_as_one_fit(self):
        train, test = mixed_table(1200, 0), as_text(mixed_table(500, 1))
        for ends in [40], [600], range(600, 1200, 100):
            first, *others = np.split(train, ends)
            self.fit(as_text(first))
            for part in others:
                summary = self.fit(as_text(part), "--from", self.model)
            self.assertEqual(summary["sample_rows"], 1200)
            self.assertGreater(self.predict(test)[0]["accuracy"], 0.98)

    def test_a_run_says_whether_it_fitted_anew(self):
        rows = blobs(1500, 4)
        self.assertFalse(self.fit(rows[:300])["absorbed"])
        for part, anew in (rows[300:310], False), (rows[310:], True):
            said = self.covey("fit", self.save(part), "-o", self.model, "--from", self.model).stdout
            self.assertEqual(("cross-validation" in said, "absorbed" in said), (anew, not anew))

    def test_earlier_rows_keep_their_weight(self):
        random = np.random.default_rng(0)
        x = np.linspace(-10, 30, 801)
        for options in (), ("--sample", 1500):
            self.fit(random.normal(0, 1, 3000), "--label", "none", *options)
            self.fit(random.normal(20, 1, 12000), "--label", "none", "--from", self.model)
            found = self.answers(x, "--densities", 1)[:, 0]
            self.assertLess(abs(found - normal(x) / 5 - normal(x, 20) * 0.8).sum() * 0.05, 0.13)

    def test_small_parts_are_not_lost(self):
        random = np.random.default_rng(0)
        rows = random.normal(size=(2400, 4))
        rows[2000:, 0] += 1.5
        self.fit(rows[:2000], "--label", "none")
        for part in np.split(rows[2000:], 10):
            self.fit(part, "--label", "none", "--from", self.model)
        x = np.full((401, 4), np.nan)
        x[:, 0] = np.linspace(-10, 10, 401)
        mean = self.answers(x, "--densities", 1)[:, 0] @ x[:, 0] * 0.05
        self.assertAlmostEqual(mean, rows[:, 0].mean(), delta=0.01)


class Privacy(CommandTest):
    def test_a_model_holds_rows_only_if_asked(self):
        rows = blobs(2000, 3)
        self.fit(rows, "--keep-sample", "yes")
        expected, stored = self.answers(rows, "--probabilities"), self.model.read_bytes()
        self.assertTrue(all(value.tobytes() in stored for value in rows[:100, 0]))
        self.fit(rows[:10], "--from", self.model)
        further = self.model.read_bytes()
        self.fit(rows)
        assert_close(self.answers(rows, "--probabilities"), expected, 0)
        for stored in further, self.model.read_bytes():
            self.assertFalse(any(all(x.tobytes() in stored for x in row[:3]) for row in rows))

    def test_the_quantiles_of_few_rows_are_not_their_values(self):
        rows = blobs(16, 3)
        self.fit(rows)
        stored = self.model.read_bytes()
        for column in rows.T[:3]:  # the two ends, and a view's centre
            self.assertLessEqual(sum(x.tobytes() in stored for x in column), 3)

    def test_a_class_of_one_row_does_not_peak_at_it(self):
        rows = np.random.default_rng(0).normal(size=(301, 5))
        rows[:, 4] = np.arange(301) // 150
        rows[150:300, :4] += 2
        rows[300, :4] += 30
        self.fit(rows)
        self.assertEqual(self.predict(rows[300:])[0]["accuracy"], 1)
        self.assertFalse(any(x.tobytes() in self.model.read_bytes() for x in rows[300, :4]))
        steps = np.linspace(-3, 3, 601)
        lines = np.full((4, 601, 4), np.nan)
        for k in range(4):
            lines[k, :, k] = rows[300, k] + steps
        found = self.answers(lines.reshape(-1, 4), "--densities", 3)[:, 2].reshape(4, -1)
        self.assertGreater(np.linalg.norm(steps[found.argmax(1)]), 0.3)


class Sameness(CommandTest):
    def test_ranks_and_instruction_sets_give_the_same_bytes(self):
        rows, *more = map(as_text, np.split(mixed_table(2500, 0), [800, 2400]))
        models = set()
        for ranks, isa in (1, "base"), (2, "avx2"), (5, "avx512"):
            self.fit(rows, "-n", ranks, COVEY_ISA=isa)
            for part in more:
                self.fit(part, "--from", self.model, "-n", ranks, COVEY_ISA=isa)
            models.add(self.model.read_bytes())
        self.assertEqual(len(models), 1)

    def test_stored_models_predict_as_they_did(self):
        for name in "version1/density-default", "version2/density":
            self.model = STORED / f"{name}.model"
            expected = np.loadtxt(STORED / f"{name}.csv", delimiter=",", dtype=str)
            queries = as_text(expected[:, :-2])
            assert_close(self.answers(queries, "--probabilities"), expected[1:, -2:].astype(float))


if __name__ == "__main__":
    unittest.main()
