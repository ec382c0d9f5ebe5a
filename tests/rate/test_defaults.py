"""What a user gets without options: fitted settings, the ranking, and races."""

import math
import re
import unittest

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
