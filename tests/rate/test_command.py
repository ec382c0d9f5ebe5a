"""Tables as people keep them, the outputs, and what is refused."""

import unittest
from datetime import date, datetime, timezone

from harness import CommandTest

GAMES = [
    (date(1969, 2, 1), "Ann", "Bo", 2, 0),
    (date(1969, 2, 1), "Cy", "Ann", 1, 1),
    (date(1970, 3, 25), "Bo", "Cy", 0, 3),
    (date(1971, 1, 2), "Bo", "Ann", 1, 0),
]


def table(header, row, games=GAMES):
    return "\n".join([header, *(row(*game) for game in games)]) + "\n"


def dated(spell):
    return table("date,p1,p2,score1,score2", lambda d, a, b, x, y: f'"{spell(d)}",{a},{b},{x},{y}')


def by_outcome(x, y, win, draw, loss):
    return win if x > y else loss if x < y else draw


class Reading(CommandTest):
    def assert_all_read(self, cases):
        # Fitted settings depend a little on the order of one day's games.
        expected = self.fit(dated(str), "--no-tune").ratings
        for contents, *options in cases:
            with self.subTest(contents):
                self.assert_ratings(
                    self.fit(contents, "--no-tune", *options).ratings, expected, 1e-5
                )

    def test_layouts(self):
        def winner_first(d, a, b, x, y):
            return f"{d},{a},{b},{'yes' * (x == y)}" if x >= y else f"{d},{b},{a},"

        def with_scores(d, a, b, x, y):
            return f"{d},{a},{b},{x},{y}"

        def per_player(d, a, b, x, y):
            return f"{d}{a},{d},{a},{x}\n{d}{a},{d},{b},{y}"

        def chess(d, a, b, x, y):
            return f"{d:%Y.%m.%d}\t{a}\t{b}\t{by_outcome(x, y, '1-0', '1/2-1/2', '0-1')}"

        def named(d, a, b, x, y):
            return f"{d},{a},{b},{by_outcome(x, y, a, 'draw', b)}"

        def share(d, a, b, x, y):
            return f"{d};{a};{b};{by_outcome(x, y, 1, '0,5', 0)}\r"

        def letters(d, a, b, x, y):
            return f"{d},{a},{b},{by_outcome(x, y, *'HDA')}"

        def beside_each(d, a, b, x, y):
            return f"{d},{a},{x},{b},{y}"

        def away_first(d, a, b, x, y):
            return beside_each(d, b, a, y, x)

        def split_date(d, a, b, x, y):
            return f"{d.day},{d:%b},{d.year},{a},{b},{x}:{y} (0:0)"

        def score_line(d, a, b, x, y):
            return f"{d},{a},1,{b},2,{x}-{y}" if x >= y else f"{d},{b},2,{a},1,{y}-{x}"

        def which(*sides):
            return lambda d, a, b, x, y: f"{d},{a},{b},{by_outcome(x, y, *sides)}"

        def shouted(d, a, b, x, y):
            return f"{d},{a},{b},{by_outcome(x, y, a, 'draw', b).upper()}"

        def places(d, a, b, x, y):
            first, second = by_outcome(x, y, ("1st", "2nd"), ("T1", "=1"), ("2.", "#1"))
            return f"{d}{a},{d},{a},{first}\n{d}{a},{d},{b},{second}"

        header, *rows = table("game,date,player,score", per_player).splitlines()
        columns = ["--first-score", "x", "--second-score", 5, "--first", 2, "--second", "B"]
        numbered = [*columns[2:6], "--first-score", 4, "--second", 3, "--header", "no"]
        self.assert_all_read(
            [
                [table("date,winner,loser,draw", winner_first)],
                [table("Club night\n\n Date ,WINNER,Loser,Is Draw", winner_first, GAMES[::-1])],
                [table("Date\tWhite\tBlack\tResult", chess)],
                [table("Datum,Player 1,Player 2,Winner", named)],
                [table("\ufeffdate;team_a;team_b;result\r", share)],
                [table("Date,HomeTeam,AwayTeam,FTR", letters), "--no-home"],
                [table("when,a,b,x,y", with_scores), *columns],
                [table("", with_scores), *numbered],
                [table("Date,Team,Score,Team,Score", beside_each)],
                [table("Date,Visitor/Neutral,PTS,Home/Neutral,PTS", away_first), "--no-home"],
                [table("Day,Month,Year,P1,P2,Score", split_date) + "9,Jan,1972,Ann,Bo,P-P"],
                [table("Date,Winner,Rank,Loser,Rank,Score\nWeek 1", score_line)],
                [table("Date,P1,P2,Winner", which(1, "draw", 2))],
                [table("Date,Player A,Player B,Winner", which("A", "tie", "B"))],
                [table("Date,P1,P2,Winner", shouted)],
                [table("game,date,player,place", places)],
                ["\n".join([header, *rows])],
                ["\n".join([header, *rows[::2], header, *rows[1::2]])],
                [dated(str) + "2030-01-01,Di,Ann,NA,NA\n2030-01-02,Bo,Ann\n"],
            ]
        )

    def test_dates(self):
        patterns = ["%d/%m/%Y", "%m/%d/%Y", "%-d.%-m.%Y", "%Y%m%d", "%d-%b-%Y", "%A, %B %d, %Y"]
        patterns += ["%FT19:30:00.5+02:00", "%m/%d/%Y 7:30 PM"]
        start = datetime(2001, 1, 1, tzinfo=timezone.utc).timestamp()
        self.assert_all_read(
            [
                *([dated(lambda d, pattern=pattern: d.strftime(pattern))] for pattern in patterns),
                [dated(lambda d: f"{d:%d/%m/%y}"), "--date-format", "%d/%m/%y"],
                [dated(date.toordinal)],
                [dated(lambda d: start + 86400 * (d - date(1970, 1, 1)).days)],
            ]
        )

    def test_ambiguous_dates(self):
        games = "date,winner,loser\n01/01/2020,a,b\n01/02/2020,b,a\n"
        self.assert_refused(games, r'games.csv: line 3: .*"01/02/2020".*day or the month first')
        self.fit(games, "--date-format", "mdy", "--curves", "curves.csv")
        self.assertEqual(
            {row["date"] for row in self.table("curves.csv")}, {"2020-01-01", "2020-01-02"}
        )
        self.assert_refused(games + "13/02/2020,a,b\n02/13/2020,a,b\n", "line 5: .*day first")

    def test_teams_in_a_cell(self):
        rows = "game,team,player,place\n1,x,a,1\n1,y,c,2\n1,x,b,1\n"
        cell = self.fit("winner,loser\na + b,c\n", "--team-separator", "+")
        self.assert_ratings(cell.ratings, self.fit(rows).ratings)

    def test_names_that_are_alike(self):
        games = "winner,loser\nZoë Lee,Bo\nBo,{}\nBo,Cy\n"
        clean = self.fit(games.format("Zoë Lee")).ratings
        self.assert_ratings(self.fit(games.format("Zoe\u0308 Lee")).ratings, clean)
        for name in "ZOË LEE", "Zoë\u00a0 Lee.":
            self.assert_refused(games.format(name), "line 3: .*--alike-names")
            self.assert_ratings(
                self.fit(games.format(name), "--alike-names", "merge").ratings, clean
            )
            self.assertIn(name, self.fit(games.format(name), "--alike-names", "keep").ratings)

    def test_any_name_can_be_the_result(self):
        names = ["1860 München", "+Cy", "李明", "a" * 4, "a" * 5, "a" * 24, "a" * 25, "a" * 70]
        pairs = list(zip(names, names[1:] + names[:1], strict=True)) * 2
        rows = "".join(f"{loser},{winner},{winner}\n" for winner, loser in pairs)
        ratings = self.fit("p1,p2,result\n" + rows).ratings
        self.assertEqual(len(ratings), len(names))
        self.assert_ratings(ratings, self.fit("loser,winner,x\n" + rows).ratings)

    def test_priors_and_fixtures_follow_the_rule_for_alike_names(self):
        games = "winner,loser\nZoë,Bo\n"

        def with_name(name):
            priors = self.save(f"player,mean,sigma\n{name},3,1\n", "priors.csv")
            fixtures = self.save(f"winner,loser\n{name},Bo\n", "fixtures.csv")
            return ["--priors", priors, "--fixtures", fixtures]

        clean = self.fit(games, *with_name("Zoë"))
        for name, *options in ["Zoe\u0308"], ["zoë", "--alike-names", "merge"]:
            fit = self.fit(games, *with_name(name), *options)
            self.assertEqual((fit.ratings, fit.fixtures), (clean.ratings, clean.fixtures))
        self.assert_refused(games, 'the priors, "zoë" is much like', *with_name("zoë")[:2])
        self.assert_refused(games, "fixtures.csv: .*much like", *with_name("zoë")[2:])
        self.assertIn("zoë", self.fit(games, *with_name("zoë"), "--alike-names", "keep").ratings)

    def test_bad_tables(self):
        long = "game,team,player,place,weight,home\n"
        cases = {
            "": "empty",
            "winner,loser\n": "no games",
            "x,y\na,b\n": "--winner and --loser.*columns are: x, y",
            "home,away\na,b\n": "--home-score",
            "winner,loser,winner\na,b,c\n": "columns 1 and 3",
            "winner,loser\na,b\nc,\n": 'line 3: column "loser" is empty',
            "winner,loser\na,b\nc,c\n": 'line 3: "c" is in the game twice',
            "winner,loser\na,b\nc,d\nLee, Ann,b\n": "line 4 has 3 cells",
            "date,winner,loser\n2021-02-30,a,b\n": "line 2: .*not a date",
            "date,winner,loser\n2021-02-03,a,b\n,a,b\n": 'line 3: column "date" is empty',
            "home,away,hg,ag\na,b,1,x\n": 'line 2: column "ag" is "x"',
            "home,away,hg,ag\na,b,1,1\na,b,1,\n": 'line 3: column "ag" is empty',
            "home,away,ft,neutral\na,b,1-0,maybe\n": "neither true nor false",
            "p1,p2,result\na,b,2\n": "not a result",
            "p1,p2,score\na,b,7-6(5) 6-7(3)\n": "not a result",
            "p1,p2,winner\na,b,1\na,b,0\n": "line 3: .*either side or a draw",
            "home,away,result\nA,B,A\n": "a side's name and also a result",
            "season,day,winner,loser\n2020,1,a,b\n": '"day" may start again with each "season"',
            "year,month,day,winner,loser\n2021,2,30,a,b\n": "line 2: .*2021-2-30.*not a date",
            "winner,loser\na,a\nb,c,d\nb,c\nc,b\n": 'line 2: "a" is in the game twice',
            long + "1,x,a,1\n1,y,b,DNF\n": "line 3: .*not a place",
            long + "1,x,a,1\n1,x,b,1\n": 'line 2: game "1": a game needs two sides',
            long + "1,x,a,1\n1,x,b,2\n1,y,c,3\n": "on one team but differ",
            long + "1,x,a,1\n1,y,b,\n": '"b" has no result',
            long + "1,x,a,1,-1\n1,y,b,2\n": "line 2: the weight",
            long + "1,x,a,1,1,1\n1,y,b,2,1,1\n": "at home",
            "game,date,player,place\n1,5,a,1\n1,6,b,2\n": "line 3: .*another time",
            f"winner,loser\n{'a' * 1001},b\n": "longer than 1000",
        }
        for contents, words in cases.items():
            with self.subTest(contents):
                self.assert_refused(contents, words)
        self.assert_refused(dated(str), "line 3 has a draw", "--draw-probability", 0, "-n", 3)
        self.assert_refused("a,b\nc,d\n", "--header", "--winner", 1, "--loser", 2)
        self.assert_refused(dated(str), 'no column "w"', "--winner", "w")

    def test_bad_usage(self):
        for options in [
            ("--beta", 0),
            ("--sigma", -1),
            ("--draw-probability", 1),
            ("--date-format", "soon"),
            ("--predictions", "p.csv"),
            ("--curves", "games.csv"),
        ]:
            with self.subTest(options):
                self.assert_refused(dated(str), "covey rate", *options, status=2)


class Outputs(CommandTest):
    def test_settings_that_are_not_fitted(self):
        model = self.fit(dated(str), "--no-tune", "--beta", 2).model
        self.assertEqual(
            [model["sigma"], model["gamma"], model["draw_probability"]], [12, 0.06, 0.25]
        )

    def test_says_when_it_has_not_converged(self):
        fit = self.fit(dated(str), "--max-iter", 2, "--quiet")
        self.assertEqual((fit.converged, fit.iterations), (False, 2))
        self.assertIn("not converged", fit.stderr)

    def test_curves_have_a_point_per_date_and_end_at_the_rating(self):
        fit = self.fit(dated(str), "--curves", "curves.csv")
        curve = [row for row in self.table("curves.csv") if row["player"] == "Ann"]
        self.assertEqual([row["date"] for row in curve], ["1969-02-01", "1971-01-02"])
        self.assertEqual(float(curve[-1]["mean"]), fit.ratings["Ann"][0])

    def test_ratings_carry_over_as_priors(self):
        first, second = 'winner,loser\n=1+1,"Lee, Ann"\nZoë,Bo\n', "=1+1,Zoë\n"
        options = ("--online", "--sigma", 3, "--gamma", 0.2)
        whole = self.fit(first + second, *options).ratings
        self.assertIn("'=1+1", whole)
        self.fit(first, *options)
        carried = self.fit("winner,loser\n" + second, *options, "--priors", self.out)
        self.assert_ratings(carried.ratings, whole)
        priors = self.save("player,mean,sigma\na,1,2\na,1,2\n", "priors.csv")
        self.assert_refused(first, "priors.csv: line 3: .*already", "--priors", priors)

    def test_an_output_that_fails_leaves_the_others(self):
        self.assert_refused(dated(str), "/dev/full: No space", "--curves", "/dev/full", "-n", 3)

    def test_fixtures_keep_their_order_and_sides(self):
        fixtures = self.save(
            "date,p1,p2\n1999-01-01,Cy,Bo\n1972-01-01,Bo,Cy\n1972-01-01,Di,Bo\n", "f"
        )
        fit = self.fit(
            dated(str),
            "--no-tune",
            "--first-score",
            "score1",
            "--fixtures",
            fixtures,
            "--predictions",
            "p",
        )
        later, sooner, _ = self.table("p")
        self.assertEqual((later["first"], sooner["first"]), ("Cy", "Bo"))
        self.assertGreater(float(sooner["loss"]), float(later["win"]))
        self.assertGreater(float(later["win"]), float(later["loss"]))
        self.assertIn('"Di"', fit.stderr)


if __name__ == "__main__":
    unittest.main()
