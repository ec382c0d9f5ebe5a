"""The fit against a dense, slow form of the same model, and against planted skills."""

import itertools
import math
import unittest
from statistics import NormalDist

import numpy as np
import planted
from harness import COVEY, CommandTest

SIGMA, GAMMA, DRAWS = 2, 0.2, 0.2
SETTINGS = ("--mean", 1, "--sigma", SIGMA, "--gamma", GAMMA, "--draw-probability", DRAWS)
NORMAL = NormalDist()


def random_games(count, players, seed, days):
    """A game is (day, sides from best to worst, drawn, home side); a side has weights by player."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        sizes = [(1, 1), (1, 1), (2, 2), (1, 2), (1, 1, 1), (2, 1, 1, 1)][random.integers(6)]
        chosen = iter(random.permutation(players))
        sides = [
            {next(chosen): random.choice([1, 1, 0.5, 0][: 4 if i else 3]) for i in range(size)}
            for size in sizes
        ]
        drawn = len(sides) == 2 and random.random() < 0.3
        yield random.integers(days), sides, drawn, random.integers(len(sides) + 1)


def as_table(games):
    return "game,day,team,player,place,weight,home\n" + "".join(
        f"{number},{day},{place},{player},{0 if drawn else place},{weight},{place == home}\n"
        for number, (day, sides, drawn, home) in enumerate(games)
        for place, side in enumerate(sides)
        for player, weight in side.items()
    )


def truncated(mean, variance, low, high):
    sigma = math.sqrt(variance)
    a, b = (low - mean) / sigma, min((high - mean) / sigma, 50)
    mass = NORMAL.cdf(-a) - NORMAL.cdf(-b)
    shift = (NORMAL.pdf(a) - NORMAL.pdf(b)) / mass
    spread = 1 + (a * NORMAL.pdf(a) - b * NORMAL.pdf(b)) / mass - shift**2
    return mean + sigma * shift, variance * spread


def game_posterior(mean, variance, sides, drawn):
    """Expectation propagation with a full covariance over one game's variables. `sides` holds each
    side's weights on them, and its number of players."""
    covariance = np.diag(np.r_[variance, np.ones(len(sides))])
    centre = np.r_[mean, np.zeros(len(sides))]
    rows = []
    for index, (weights, _) in enumerate(sides):
        rows.append(np.r_[weights, np.linalg.norm(weights[:-1]) * np.eye(len(sides))[index]])
    sites = np.zeros((len(sides) - 1, 2))
    for _, i in itertools.product(range(1 if len(sides) == 2 else 8), range(len(sites))):
        row = rows[i] - rows[i + 1]
        margin = NORMAL.inv_cdf((1 + DRAWS) / 2) * math.sqrt(sides[i][1] + sides[i + 1][1])
        along = covariance @ row
        m, v = row @ centre, row @ along
        pi, tau = 1 / v - sites[i, 0], m / v - sites[i, 1]
        bounds = (-margin, margin) if drawn else (margin, math.inf)
        new_m, new_v = truncated(tau / pi, 1 / pi, *bounds)
        sites[i] = 1 / new_v - pi, new_m / new_v - tau
        centre = centre + along * (new_m - m) / v
        covariance = covariance - np.outer(along, along) * (v - new_v) / v**2
    return centre[: len(mean)], np.diag(covariance)[: len(mean)]


def reference(games, reversion=0):
    """One skill per player and day, and the home advantage last; marginals by matrix inversion."""
    skills = sorted({(p, day) for day, sides, *_ in games for side in sides for p in side})
    precision, pull = np.zeros((len(skills) + 1,) * 2), np.zeros(len(skills) + 1)
    precision[-1, -1] = 1
    for i, (player, day) in enumerate(skills):
        if i and skills[i - 1][0] == player:
            time = day - skills[i - 1][1]
            kept = math.exp(-reversion * time)
            variance = GAMMA**2 * ((1 - kept**2) / (2 * reversion) if reversion else time)
            step = np.array([-kept, 1])
            precision[i - 1 : i + 1, i - 1 : i + 1] += np.outer(step, step) / variance
            pull[i - 1 : i + 1] += step * (1 - kept) / variance
        else:
            precision[i, i] += SIGMA**-2
            pull[i] += SIGMA**-2
    messages = [(0, 0)] * len(games)
    for _, number in itertools.product(range(45), range(len(games))):
        day, sides, drawn, home = games[number]
        players = [p for side in sides for p in side]
        used = [skills.index((p, day)) for p in players] + [-1]
        precision[used, used] -= messages[number][0]
        pull[used] -= messages[number][1]
        covariance = np.linalg.inv(precision)
        mean, variance = (covariance @ pull)[used], np.diag(covariance)[used]
        weights = [
            (np.array([side.get(p, 0) for p in players] + [i == home], float), len(side))
            for i, side in enumerate(sides)
        ]
        new_mean, new_variance = game_posterior(mean, variance, weights, drawn)
        messages[number] = (
            1 / new_variance - 1 / variance,
            new_mean / new_variance - mean / variance,
        )
        precision[used, used] += messages[number][0]
        pull[used] += messages[number][1]
    covariance = np.linalg.inv(precision)
    marginals = zip(covariance @ pull, np.sqrt(np.diag(covariance)), strict=True)
    return dict(zip([*skills, "home"], marginals, strict=True))


class Model(CommandTest):
    def curves(self):
        return {
            (int(row["player"]), int(row["time"])): (float(row["mean"]), float(row["sigma"]))
            for row in self.table("curves.csv")
        }

    def test_every_kind_of_game_matches_the_dense_form(self):
        games = list(random_games(18, 7, seed=3, days=6))
        for reversion in 0, 0.2:
            options = *SETTINGS, "--reversion", reversion, "--curves", "curves.csv"
            fit = self.fit(as_table(games), *options)
            ours = self.curves() | {"home": tuple(fit.home_advantage.values())}
            self.assert_ratings(ours, reference(games, reversion), 2e-5)

    def test_ranks_reach_one_fixed_point(self):
        table = as_table(random_games(2600, 300, seed=4, days=100))
        for mode in ("--online",), (), ("--reversion", 0.01):
            options = (*SETTINGS, *mode, "--curves", "curves.csv")
            alone, curves = self.fit(table, *options), self.curves()
            for how in {"launcher": (COVEY, "run", "-n", 2)}, {}:
                fit = self.fit(table, *options, "-n", 5, **how)
                self.assertTrue(fit.converged)
                self.assertEqual(fit.ranks, 2 if how else 5)
                self.assertAlmostEqual(fit.log_evidence, alone.log_evidence, delta=1e-7)
                self.assert_ratings(self.curves(), curves, 1e-4)

    def test_lopsided_histories_converge(self):
        random = np.random.default_rng(5)
        pairs = [random.permutation(20)[:2] for _ in range(40)]
        home_wins = "home,away,result\n" + "".join(f"{a},{b},H\n" for a, b in pairs)
        fit = self.fit(home_wins, "--home-sigma", 50, "--sigma", 0, "--gamma", 0)
        self.assertTrue(fit.converged)
        # Forty wins say little more than that the advantage is above 0: a half normal.
        self.assertAlmostEqual(fit.home_advantage["mean"], 50 * math.sqrt(2 / math.pi), delta=12)
        self.assertTrue(self.fit(home_wins, "--home-sigma", 50).converged)
        one_sided = self.fit("winner,loser\n" + "a,b\n" * 2100, "--gamma", 0, "-n", 2)
        self.assertLess(one_sided.iterations, 150)
        self.assertAlmostEqual(one_sided.ratings["a"][0], -one_sided.ratings["b"][0], delta=1e-4)

    def test_planted_skills_and_settings_are_recovered(self):
        for games in 30_000, 210_000:  # the search starts on a part of the longer
            history = planted.plant(games, 1000)
            planted.write(history, self.folder / "planted.csv")
            fit = self.fit(self.folder / "planted.csv", "-n", 2)
            for name in "sigma", "gamma", "draw_probability":
                ratio = fit.model[name] / getattr(planted, name.upper())
                self.assertAlmostEqual(ratio, 1, delta=0.15, msg=name)
            errors = planted.errors_in_sigmas(history.final, self.out)
            self.assertAlmostEqual(np.sqrt(np.mean(errors**2)), 1, delta=0.08)


if __name__ == "__main__":
    unittest.main()
