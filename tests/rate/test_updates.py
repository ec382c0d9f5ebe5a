"""Going on from a state or from earlier ratings, against rating the whole history again."""

import unittest

import numpy as np
from harness import CommandTest

HEADER = "date,home,away,result\n"


def league(weeks, teams, seed):
    """Each week's rows. Skills drift, the home side gains 0.4, and some games are drawn."""
    random = np.random.default_rng(seed)
    skills = random.normal(0, 0.8, teams)
    for week in range(weeks):
        skills += random.normal(0, 0.05, teams)
        home, away = random.permutation(teams).reshape(2, -1)
        lead = 0.4 + skills[home] - skills[away] + random.normal(0, 2**0.5, teams // 2)
        results = np.array(["A", "D", "H"])[np.digitize(lead, [-0.4, 0.4])]
        day = np.datetime64("2010-01-02") + 7 * week
        yield "".join(f"{day},t{a},t{b},{r}\n" for a, b, r in zip(home, away, results, strict=True))


LONG = list(league(230, 100, seed=1))  # too long for a state to keep
SHORT = list(league(12, 8, seed=2))
STATE = "--from", "state", "--save", "state"


class Updates(CommandTest):
    def forecast(self, games, fixtures, *options):
        fixtures = self.save(HEADER + fixtures, "next.csv")
        fit = self.fit(games, "--fixtures", fixtures, "--predictions", "chances.csv", *options)
        rows = self.table("chances.csv")
        return fit, np.array([[float(row[t]) for t in ("win", "draw", "loss")] for row in rows])

    def test_a_long_history_goes_on_as_a_refit_would(self):
        refit, expected = self.forecast(HEADER + "".join(LONG[:-1]), LONG[-1])
        first = self.fit(HEADER + "".join(LONG[:-6]), "--save", "state")
        self.assertLess((self.folder / "state").stat().st_size, 6000)
        for start in ("--priors", self.out), STATE:
            for week in LONG[-6:-1]:
                fit, chances = self.forecast(HEADER + week, LONG[-1], *start)
            self.assertEqual(fit.stderr, "")
            self.assertLess(abs(chances - expected).max(), 0.02)
            for name in "sigma", "gamma", "draw_probability":
                self.assertEqual(fit.model[name], first.model[name])
            for name in "mean", "sigma":
                ratio = fit.home_advantage[name] / refit.home_advantage[name]
                self.assertAlmostEqual(ratio, 1, delta=0.02)
            self.assertEqual({row["games"] for row in self.table("ratings.csv")}, {"229"})

    def test_the_filter_goes_on_exactly_on_any_number_of_ranks(self):
        given = "--online", "--beta", 3, "--mean", 20, "--sigma", 2, "--gamma", 0.07
        given += "--draw-probability", 0.2
        for header, weeks in (HEADER, LONG), ("home,away,result\n", self.without_dates(LONG)):
            whole = self.fit(header + "".join(weeks), *given)
            times = [row["last_time"] for row in self.table("ratings.csv")]
            first = self.fit(header + "".join(weeks[:205]), *given, "--save", "state")
            rest = self.fit(header + "".join(weeks[205:]), "--online", *STATE, "-n", 2)
            self.assert_ratings(rest.ratings, whole.ratings, 1e-5)
            self.assertAlmostEqual(first.log_evidence + rest.log_evidence, whole.log_evidence, 4)
            self.assertEqual([row["last_time"] for row in self.table("ratings.csv")], times)

    @staticmethod
    def without_dates(weeks):
        return ["".join(row[11:] for row in week.splitlines(keepends=True)) for week in weeks]

    def test_a_short_history_is_fitted_again(self):
        seeds = "--priors", self.save("player,mean,sigma\nt3,2,0.5\nabsent,1,1\n", "seeds.csv")
        whole = self.fit(HEADER + "".join(SHORT), *seeds, "--gamma", 0.02)
        self.fit(HEADER + SHORT[0], *seeds, "--gamma", 0.02, "--save", "state")
        for number, week in enumerate(SHORT[1:]):
            fit = self.fit(HEADER + week, *STATE, *seeds * (number % 2))
        self.assert_ratings(fit.ratings, whole.ratings, 1e-5)
        self.assertEqual(fit.model["gamma"], 0.02)
        self.assertEqual((fit.games, fit.state["games"]), (4, 48))

    def test_forecasts_need_no_games(self):
        _, expected = self.forecast(HEADER + "".join(SHORT[:-1]), SHORT[-1], "--save", "state")
        ratings = self.out.read_text()
        _, chances = self.forecast(None, SHORT[-1], "--from", "state", "--report", "r", "-n", 2)
        self.assertEqual((chances.tolist(), self.out.read_text()), (expected.tolist(), ratings))
        self.assert_refused(None, "--gamma stays", "--from", "state", "--gamma", 1, status=2)
        self.assert_refused(None, "give a table of games", status=2)
        self.assert_refused(None, "no curves", "--from", "state", "--curves", "c", status=2)
        self.assert_refused(None, "replace an input", "--from", "state", "-o", "state", status=2)

    def test_what_the_new_games_lack_or_bring(self):
        decided = [row for row in "".join(LONG).splitlines(True) if not row.endswith("D\n")]
        games = HEADER + "".join(decided) + "".join(row.replace(",t", ",u") for row in decided)
        before = self.fit(games, "--online", "--save", "state")
        self.assertEqual(before.model["draw_probability"], 0)
        after = self.fit(
            "date,first,second,result\n2020-01-01,T1,new,draw\n", *STATE, "--alike-names", "merge"
        )
        self.assertGreater(after.model["draw_probability"], 0)
        self.assertEqual(after.home_advantage, before.home_advantage)
        self.assertEqual(after.ratings.keys() - before.ratings.keys(), {"new"})
        self.assertEqual(after.ratings["t2"], before.ratings["t2"])
        self.assertGreater(after.ratings["t1"][1], before.ratings["t1"][1])

    def test_no_game_is_counted_twice(self):
        for weeks in SHORT, LONG:
            self.fit(HEADER + "".join(weeks), "--online", "--save", "state")
            self.assert_refused(HEADER + weeks[-2], 'may have counted the game of "t', *STATE)
            self.assert_refused(HEADER + weeks[-1], "has counted .* already", *STATE)
            self.assert_refused(
                "winner,loser\nt1,t2\n", "no times, but the state's had dates", *STATE
            )
            late = self.fit(HEADER + "2010-01-03,t1,new,H\n", *STATE)
            self.assertIn("new", late.ratings)

    def test_a_file_that_has_grown_is_not_counted_twice(self):
        self.fit(HEADER + SHORT[0], "--save", "state")
        more = "2010-01-02,t1,new,H\n"
        for rows in SHORT[0] + more, more + SHORT[0]:
            self.assert_refused(HEADER + rows, "has counted 4 of these", *STATE)
        self.assertEqual(self.fit(HEADER + more * 5, *STATE).state["games"], 9)

        self.fit(HEADER + "2010-01-03 15:30,t1,t2,H\n", *STATE)
        self.assert_refused(HEADER + "2010-01-03 15:30,t1,t2,H\n", "has counted 1 of", *STATE)

        header, weeks = "home,away,result\n", self.without_dates(LONG[:4])
        self.fit(header + "".join(weeks[:2]), "--save", "state")
        self.assert_refused(header + "".join(weeks), "has counted 64 of these", *STATE)
        self.assertEqual(self.fit(header + "".join(weeks[2:]), *STATE).state["games"], 200)

    def test_a_week_without_results_changes_nothing(self):
        for weeks in SHORT, LONG:
            self.fit(HEADER + "".join(weeks), "--online", "--save", "state")
            files = self.out, self.folder / "state"
            before = [file.read_bytes() for file in files]
            for unplayed, rows in enumerate(["", "2020-01-01,t1,t2,postponed\n"]):
                fit = self.fit(HEADER + rows, *STATE, "-n", 2, "--report", "r")
                self.assertEqual((fit.games, fit.unplayed), (0, unplayed))
                self.assertEqual([file.read_bytes() for file in files], before)
        self.assert_refused(HEADER, "no curves", *STATE, "--curves", "c", status=2)
        self.assert_refused(HEADER, "--gamma stays", *STATE, "--gamma", 1, status=2)
        seeds = self.save("player,mean,sigma\nt3,2,0.5\n", "seeds.csv")
        self.assert_refused(HEADER, "priors need new games", *STATE, "--priors", seeds, status=2)
        self.assert_refused(HEADER, "no games")

    def test_a_damaged_state_is_refused(self):
        self.fit(HEADER + SHORT[0], "--save", "state")
        whole = (self.folder / "state").read_bytes()
        for contents in whole[:-9], whole[:99] + b"?" + whole[100:], HEADER.encode():
            (self.folder / "state").write_bytes(contents)
            self.assert_refused(HEADER + SHORT[1], "state: ", *STATE)

    def test_ratings_from_a_spreadsheet(self):
        self.fit(HEADER + "".join(SHORT[:5]) + "2010-02-06,t1,t2,H\n")
        header, *rows = self.out.read_text().splitlines(keepends=True)
        expected = self.fit(HEADER + SHORT[7], "--priors", self.out).ratings
        for by_day in True, False:
            text = header + "".join(sorted(rows, key=lambda row: "02-06" not in row))
            for month, day in (1, 30), (2, 6):
                parts = (day, month) if by_day else (month, day)
                text = text.replace(f"2010-{month:02}-{day:02}", "{}/{}/2010".format(*parts))
            fit = self.fit(HEADER + SHORT[7], "--priors", self.save(text, "sheet.csv"))
            self.assert_ratings(fit.ratings, expected)
        cut = self.save(text.replace("gamma=", ""), "cut.csv")
        self.assert_refused(HEADER + SHORT[7], 'cut.csv: line .*"settings"', "--priors", cut)
        bare = "".join(",".join(row.split(",")[:3]) + "\n" for row in [header, *rows])
        fit = self.fit(HEADER + SHORT[7], "--priors", self.save(bare, "bare.csv"))
        self.assertIn("use --save and --from", fit.stderr)
        fit = self.fit(HEADER + SHORT[0], "--priors", self.out)
        self.assertIn("older than the priors", fit.stderr)


if __name__ == "__main__":
    unittest.main()
