"""What a user gets without options: fitted settings, the ranking, and races."""

import math
import re
import unittest
from statistics import NormalDist

import numpy as np
from harness import CommandTest


def races(performances):
    """A row of performances is a race among the same players."""
    return "race,player,score\n" + "".join(
        f"{race},p{player},{score}\n"
        for race, row in enumerate(performances)
        for player, score in enumerate(row)
    )


def priors(means, sigmas):
    rows = enumerate(zip(means, sigmas, strict=True))
    return "player,mean,sigma\n" + "".join(f"p{i},{mean},{sigma}\n" for i, (mean, sigma) in rows)


class Settings(CommandTest):
    def rematch(self, wins, losses=0):
        fixture = self.save("first,second\na,b\n", "next.csv")
        games = "winner,loser\n" + "a,b\n" * wins + "b,a\n" * losses
        self.fit(games, "--fixtures", fixture, "--predictions", "chances.csv")
        return float(self.table("chances.csv")[0]["win"])

    def test_a_handful_of_games_comes_near_the_rule_of_succession(self):
        for wins, losses in (1, 0), (3, 0), (10, 0), (2, 1), (4, 4):
            expected = (wins + 1) / (wins + losses + 2)
            self.assertAlmostEqual(self.rematch(wins, losses), expected, delta=0.07)

    def test_a_few_scores_leave_room_for_a_draw_and_for_a_win(self):
        for score in "2,1", "1,1":
            fit = self.fit(f"home,away,home_score,away_score\na,b,{score}\n")
            self.assertTrue(0.05 < fit.model["draw_probability"] < 0.7, fit.model)
        self.assertEqual(self.fit("winner,loser\na,b\n").model["draw_probability"], 0)

    def test_they_depend_on_neither_units_nor_ranks(self):
        random = np.random.default_rng(1)
        walks = np.cumsum(random.normal(0, 0.05, (1500, 12)), axis=0)
        games = []
        for day, skills in enumerate(walks):
            pair = random.permutation(12)[:2]
            games.append((day, *pair[np.argsort(-skills[pair] - random.normal(size=2))]))

        def fit(unit, *options):
            rows = "".join(f"{day * unit},{a},{b}\n" for day, a, b in games)
            return self.fit("time,winner,loser\n" + rows, *options).model

        model = fit(1)
        self.assertAlmostEqual(model["gamma"], 0.05, delta=0.015)
        self.assertEqual(fit(1, "-n", 3), model)
        self.assertAlmostEqual(fit(1e-4)["gamma"] / model["gamma"], 100, delta=0.01)
        self.assertAlmostEqual(fit(1, "--beta", 200)["sigma"] / model["sigma"], 200, delta=0.01)


class Careers(CommandTest):
    """A league of 40 in which players come and go, a round a week."""

    def history(self, gap=0, keep=1, home=lambda week: 0, margin=lambda week: 0, turnover=0):
        random = np.random.default_rng(5)
        names, talent, games = np.arange(40), random.normal(0, 0.6, 40), np.zeros(40)
        rows = []
        for week in range(700):
            for i in np.flatnonzero(random.random(40) < turnover):
                names[i], talent[i], games[i] = names.max() + 1, random.normal(0, 0.6), 0
            talent = keep * talent + random.normal(0, 0.6 * math.sqrt(1 - keep**2), 40)
            skills = talent + gap * games / (games + 10) + random.normal(size=40)
            games += 1
            for a, b in random.permutation(40).reshape(-1, 2):
                lead = skills[a] - skills[b] + home(week)
                result = "D" if abs(lead) < margin(week) else "H" if lead > 0 else "A"
                rows.append(
                    f"{np.datetime64('2000-01-01') + 7 * week},{names[a]},{names[b]},{result}\n"
                )
        return ["date,home,away,result\n", *rows]

    def test_a_plain_league_gets_the_plain_model(self):
        fit = self.fit("".join(self.history(turnover=0.02, home=lambda week: 0.3)))
        self.assertEqual([fit.model[name] for name in ("rookie_gap", "reversion", "fade")], [0] * 3)
        self.assertEqual([fit.recent["home_change"], fit.recent["draw_probability"]], [0, 0])

    def test_the_rookie_gap_is_found_and_carried(self):
        header, *rows = self.history(gap=1.5, turnover=0.02)
        fit = self.fit(header + "".join(rows))
        self.assertAlmostEqual(fit.model["rookie_gap"], 1.5, delta=0.25)
        self.assert_ratings(self.fit(header + "".join(rows), "-n", 3).ratings, fit.ratings, 1e-4)
        self.assertEqual(self.fit(header + "".join(rows), "--gamma", 0.01).model["rookie_gap"], 0)

        given = "--online", "--sigma", 0.6, "--gamma", 0.01, "--rookie-gap", 1.5
        whole = self.fit(header + "".join(rows), *given).ratings
        for start in ("--from", "state"), ("--priors", self.out):
            self.fit(header + "".join(rows[:12000]), *given, "--save", "state")
            rest = self.fit(header + "".join(rows[12000:]), "--online", *start)
            self.assert_ratings(rest.ratings, whole, 1e-5)

    def test_the_smoother_adds_the_same_experience_as_the_filter(self):
        """Against an opponent who is sure to lose, a curve is only what experience adds."""
        games = "day,winner,loser\n" + "".join(f"{day},a,b\n" for day in range(30))
        given = "--sigma", 1, "--gamma", 0.1, "--rookie-gap", 2, "--curves", "curves.csv"
        given += "--priors", self.save("player,mean,sigma\na,0,1\nb,-50,0\n", "p.csv")
        for mode in (), ("--online",):
            self.fit(games, *given, *mode)
            curve = [float(row["mean"]) for row in self.table("curves.csv") if row["player"] == "a"]
            np.testing.assert_allclose(curve, [2 * n / (n + 10) for n in range(30)], atol=1e-5)

    def test_reversion_is_found_and_carried(self):
        header, *rows = self.history(keep=0.985)
        model = self.fit(header + "".join(rows)).model
        self.assertAlmostEqual(7 * model["reversion"], 0.015, delta=0.004)
        self.assertEqual((model["rookie_gap"], model["fade"]), (0, 0))

        given = "--online", "--mean", 5, "--sigma", 0.6, "--gamma", 0.04, "--reversion", 0.002
        whole = self.fit(header + "".join(rows), *given).ratings
        self.fit(header + "".join(rows[:12000]), *given, "--save", "state")
        rest = self.fit(header + "".join(rows[12000:]), "--online", "--from", "state")
        self.assert_ratings(rest.ratings, whole, 1e-5)
        distant = self.save("date,first,second\n2100-01-01,0,1\n", "next.csv")
        self.fit(None, "--from", "state", "--fixtures", distant, "--predictions", "chances.csv")
        self.assertAlmostEqual(float(self.table("chances.csv")[0]["win"]), 0.5, delta=1e-6)

    def test_a_lead_fades_no_further_than_the_fade_time(self):
        games = "time,winner,loser\n" + "".join(f"{day},Ann,Bo\n" for day in range(5))
        fixtures = self.save("time,first,second\n14,Ann,Bo\n24,Ann,Bo\n900,Ann,Bo\n", "next.csv")
        given = "--gamma", 0, "--fixtures", fixtures, "--predictions", "chances.csv"

        def leads(*more):
            self.fit(games, *given, *more)
            return [NormalDist().inv_cdf(float(row["win"])) for row in self.table("chances.csv")]

        whole = leads()[0]
        for lead, days in zip(leads("--fade", 0.02, "--fade-time", 20), (10, 20, 20), strict=True):
            self.assertAlmostEqual(lead, whole * math.exp(-0.02 * days), delta=1e-4)

    def test_forecasts_follow_the_last_years(self):
        header, *rows = self.history(
            keep=0.985,
            home=lambda week: 0.9 if week < 180 else 0.1,
            margin=lambda week: 0.6 if week < 180 else 0.1,
        )
        fixtures = "--fixtures", self.save(header + "".join(rows[-2000:]), "next.csv")
        games = header + "".join(rows[:-2000])
        plain = self.fit(games, *fixtures, "--reversion", 0, "--fade", 0)
        fit = self.fit(games, *fixtures, "--reversion", 0, "--save", "state")
        self.assertAlmostEqual(
            fit.home_advantage["mean"] + fit.recent["home_change"], 0.1, delta=0.06
        )
        self.assertAlmostEqual(fit.recent["draw_probability"], math.erf(0.05), delta=0.015)
        # The fade stands in for the reversion that was turned off.
        self.assertTrue(0.015 < 7 * fit.model["fade"] < 0.03, fit.model)
        self.assertLess(fit.fixtures["log_loss"], plain.fixtures["log_loss"] - 0.03)
        self.assertTrue(0 < fit.model["fade_time"] <= 365, fit.model)
        home_wins = header + "".join(row[:-2] + "H\n" for row in rows[-200:])
        starts = ("--priors", self.out), ("--from", "state")
        by_table, by_state = (self.fit(home_wins, *start).recent for start in starts)
        self.assertEqual(by_state["draw_probability"], fit.recent["draw_probability"])
        self.assertAlmostEqual(by_table["home_change"], by_state["home_change"], delta=1e-5)
        self.assertGreater(by_state["home_change"], fit.recent["home_change"] + 0.03)


class Ranking(CommandTest):
    def test_neither_the_lucky_nor_the_retired_come_first(self):
        games = "date,winner,loser\n" + "2001-01-01,Retired,Steady\n" * 30
        games += "2024-01-01,Steady,Weak\n" * 25 + "2024-01-01,Weak,Steady\n" * 3
        games += "2024-01-02,Lucky,Steady\n"
        fit = self.fit(games, "--sigma", 2, "--gamma", 0.02, "--report", "report.html")
        by_mean = sorted(fit.ratings, key=lambda name: -fit.ratings[name][0])
        self.assertEqual(set(by_mean[:2]), {"Retired", "Lucky"})
        rows, order = self.table("ratings.csv"), list(fit.ratings)
        for row in rows:
            idle = np.datetime64("2024-01-02") - np.datetime64(row["last_time"])
            now = math.sqrt(float(row["sigma"]) ** 2 + 0.02**2 * idle.astype(int))
            self.assertAlmostEqual(float(row["rating"]), float(row["mean"]) - 3 * now, delta=1e-6)
        self.assertEqual(rows, sorted(rows, key=lambda row: -float(row["rating"])))
        self.assertEqual(order[0], "Steady")
        for text in fit.stdout, (self.folder / "report.html").read_text():
            self.assertEqual(list(dict.fromkeys(re.findall("|".join(order), text))), order)


class Races(CommandTest):
    def test_all_orders_of_new_players_are_equally_likely(self):
        for size in 3, 10, 100, 2000:
            fit = self.fit(races([range(size)]), "--online")
            self.assertAlmostEqual(fit.log_evidence, -math.lgamma(size + 1), delta=0.005)

    def test_the_evidence_of_an_upset_is_its_share_of_simulated_races(self):
        means, sigmas = [0.5, -0.5, 1, 0], [0, 1, 0.5, 2]
        draws = np.random.default_rng(2).normal(means, np.hypot(sigmas, 1), (400_000, 4))
        share = np.mean(np.all(np.diff(draws) > 0, axis=1))
        fit = self.fit(races([range(4)]), "--priors", self.save(priors(means, sigmas), "p.csv"))
        self.assertAlmostEqual(fit.log_evidence, math.log(share), delta=0.04)

    def test_the_spread_of_skill_is_found_from_large_races(self):
        random = np.random.default_rng(3)
        skills = random.normal(0, 0.5, 60)
        fit = self.fit(races(skills + random.normal(size=(25, 60))), "--online")
        self.assertAlmostEqual(fit.model["sigma"], skills.std(), delta=0.06)

    def test_forecasts_match_simulated_races(self):
        random = np.random.default_rng(4)
        means, sigmas = random.normal(size=9), random.uniform(0, 3, 9)
        draws = random.normal(means, np.hypot(sigmas, 1), (200_000, 9))
        places = 1 + np.argsort(np.argsort(-draws))
        options = ["--priors", self.save(priors(means, sigmas), "p.csv"), "--predictions", "c.csv"]
        fixtures = self.save(races([-np.arange(9)]), "next.csv")
        score = self.fit("winner,loser\nx,y\n", *options, "--fixtures", fixtures).fixtures
        rows = self.table("c.csv")
        for i, row in enumerate(rows):
            self.assertEqual((row["game"], row["side"]), ("1", f"p{i}"))
            self.assertAlmostEqual(float(row["win"]), np.mean(places[:, i] == 1), delta=0.004)
            self.assertAlmostEqual(float(row["place"]), places[:, i].mean(), delta=0.02)
        self.assertEqual(len(rows), 9)
        self.assertAlmostEqual(score["log_loss"], -math.log(float(rows[0]["win"])), delta=1e-6)


if __name__ == "__main__":
    unittest.main()
