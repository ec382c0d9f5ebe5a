"""49,520 international football matches, against a plain sequential program run to convergence."""

import os
import sys
import unittest
from pathlib import Path

from harness import CommandTest

GAMES = Path(os.environ.get("COVEY_TEST_DATA", "")) / "rate" / "international_results.csv"
SETTINGS = ("--sigma", 2, "--beta", 1, "--gamma", 0.015, "--draw-probability", 0.28)
EXPECTED = {
    "home": (0.5713, 0.0097),
    "Spain": (4.4741, 0.3523),
    "Argentina": (4.6554, 0.3966),
    "Brazil": (3.7954, 0.3601),
    "San Marino": (-1.9659, 0.4880),
}


class Football(CommandTest):
    def test_the_fixed_point_on_any_number_of_ranks(self):
        alone = None
        for ranks in 1, 2, 3, 8:
            fit = self.fit(GAMES, *SETTINGS, "-n", ranks)
            self.assertAlmostEqual(fit.log_evidence, -44916.751, delta=1e-3)
            self.assertTrue(fit.converged)
            self.assertLessEqual(fit.iterations, 150)
            ratings = fit.ratings | {"home": tuple(fit.home_advantage.values())}
            self.assert_ratings({name: ratings[name] for name in EXPECTED}, EXPECTED, 2e-4)
            alone = alone or ratings
            self.assert_ratings(ratings, alone, 2e-4)

    def test_held_out_log_loss(self):
        header, *rows = GAMES.read_text(encoding="utf-8").splitlines(keepends=True)
        later = self.save(header + "".join(row for row in rows if row >= "2022"), "later.csv")
        earlier = header + "".join(row for row in rows if row < "2022")
        score = self.fit(earlier, *SETTINGS, "--fixtures", later).fixtures
        self.assertEqual(score["played"], 4680)
        self.assertAlmostEqual(score["log_loss"], 0.89026, delta=1e-4)

    def test_one_more_game_gives_what_a_refit_gives(self):
        history = GAMES.read_text(encoding="utf-8")
        header = history.splitlines(keepends=True)[0]
        game = "2026-09-05,England,France,2,1,Friendly,London,England,FALSE\n"
        fixture = self.save("date,home,away\n2026-10-10,England,France\n", "next.csv")

        def chances(games, *options):
            self.fit(games, "--fixtures", fixture, "--predictions", "chances.csv", *options)
            return [float(self.table("chances.csv")[0][title]) for title in ("win", "draw", "loss")]

        refit = chances(history + game)
        self.fit(GAMES, "--save", "state")
        for start in ("--priors", self.out), ("--from", "state"):
            for ours, theirs in zip(chances(header + game, *start), refit, strict=True):
                self.assertAlmostEqual(ours, theirs, delta=0.003)


if __name__ == "__main__":
    if not GAMES.exists():
        print("skipped: COVEY_TEST_DATA has no rate/international_results.csv")
        sys.exit(77)
    unittest.main()
