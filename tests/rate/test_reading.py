"""Times, names and results as programs and sports write them; several files; PGN."""

import gzip
import subprocess
import unittest
from datetime import date, timedelta

from harness import COVEY, CommandTest

PLAYERS = ["Ann", "Bo", "Cy", "Di", "Ed"]
SEASON = [
    (date(2016, 8, 13) + timedelta(9 * i), PLAYERS[i % 5], PLAYERS[(i + 1 + i // 5 % 4) % 5])
    for i in range(24)
]
FIXED = ("--no-tune",)


def rows(header, row, games=SEASON):
    return "\n".join([header, *(row(*game) for game in games)]) + "\n"


def dated(pattern, games=SEASON):
    spell = pattern if callable(pattern) else lambda day: day.strftime(pattern)
    return rows("date,winner,loser", lambda day, a, b: f'"{spell(day)}",{a},{b}', games)


class Case(CommandTest):
    def assert_same(self, contents, expected, *options, also=()):
        wanted = self.fit(expected, *FIXED, *also).ratings
        fit = self.fit(contents, *FIXED, *options, *also)
        self.assert_ratings(fit.ratings, wanted, 1e-5)
        return fit


class Times(Case):
    def test_dates_in_digits(self):
        patterns = ["%Y%m%d.0", "%d%m%Y", "%m%d%Y", "%Y%m%d120000", "%Y%m%d1930", "%Y%m%d19"]
        patterns += ["%Y%m%dT193000Z", "%d%m%Y193000", "%d. %m. %Y", "%Y. %m. %d.", "%d%b%Y"]
        patterns += [lambda day: int(f"{day:%d%m%Y}"), lambda day: f"{int(f'{day:%Y%m%d}'):.18e}"]
        for pattern in patterns:
            with self.subTest(dated(pattern)[:50]):
                self.assert_same(dated(pattern), dated("%F"))

    def test_years_of_two_digits(self):
        def mixed(day):
            return day.strftime("%d/%m/%y" if day.year == 2016 else "%d/%m/%Y")

        for pattern in "%d/%m/%y", "%-m/%-d/%y", "%y-%m-%d", "%d-%b-%y", mixed:
            for games in SEASON, SEASON[::-1]:
                with self.subTest(dated(pattern, games)[:50]):
                    self.assert_same(dated(pattern, games), dated("%F"))
                    self.assertEqual(self.table("ratings.csv")[0]["last_time"][:4], "2017")
        few = dated("%d/%m/%y", SEASON[:2])
        self.assert_refused(few, "line 2: .*day or the year first.*--date-format ymd")
        self.assert_same(few, dated("%F", SEASON[:2]), "--date-format", "dmy")
        self.assert_refused("date,winner,loser\n25/02/66,a,b\n", "century")

    def test_the_order_is_sought_to_the_end(self):
        games = [(date(2020, 1, 2), "a", "b")] * 200 + [(date(2020, 1, 13), "b", "a")]
        self.assert_same(dated("%m/%d/%Y", games), dated("%F", games))

    def test_numbers_that_may_be_dates(self):
        for pattern in "%y%m%d", "%d%m%y", "%Y%m":
            self.assert_refused(dated(pattern), "six digits.*--date-format")
        games = [(date(2009, 1, 5), "a", "b"), (date(2011, 2, 1), "b", "a")]
        short = dated(lambda day: int(f"{day:%y%m%d}"), games)
        self.assert_same(short, dated("%F", games), "--date-format", "%y%m%d")
        self.assert_refused(dated("2.02211E+13"), "no likely Unix time")
        self.assert_refused(dated("%Y%m%d") + "20170231,Ann,Bo\n", "line 26: .*not a date")
        untitled = dated("%Y%m%d").replace("date", "Datum")
        self.assert_refused(untitled, "may hold dates; give --time 1 or --time none")
        self.assert_same(untitled, dated("%F"), "--time", 1)
        self.assert_refused("created_at,winner,loser\n1504210000000,a,b\n", "--time 1")

    def test_years_and_seasons(self):
        games = [(2020, "a", "b"), (1999, "b", "c"), (2011, "c", "a")]

        def by(title, spell):
            return rows(f"{title},winner,loser", lambda y, a, b: f"{spell(y)},{a},{b}", games)

        for contents in [
            by("year", str),
            by("YEAR", float),
            by("Season", lambda year: f"{year}/{(year + 1) % 100:02}"),
            by("season", lambda year: f"{year}-{(year + 1) % 100:02}"),
            by("season", lambda year: f"{year}\u2013{year + 1}"),
        ]:
            with self.subTest(contents):
                self.assert_same(contents, by("time", str))
        months = rows("month,year,winner,loser", lambda d, a, b: f"{d.month}.0,{d.year},{a},{b}")
        self.assertEqual(self.assert_same(months, dated("%Y-%m-01")).columns["time"], "year+month")
        self.assert_same(dated("%Y-%m"), dated("%Y-%m-01"))


class Names(Case):
    def test_ids_that_have_been_floats(self):
        clean = "winner,loser\n101,102\n102,100000\n100000,101\n"
        self.assert_same("winner,loser\n101,102.0\n102,1e+05\n100000.00,101.0\n", clean)
        self.assert_same("winner;loser\n101;102,0\n102;100000,0\n100000;101,0\n", clean)
        self.assert_same("p1,p2,winner\n2,1,1.0\n2,3,2.0\n", "winner,loser\n1,2\n2,3\n")
        long = "game,team,player,place\n1,1,7,1\n1.0,1.0,8.0,1\n1,2,9,2\n"
        self.assert_same(long, long.replace(".0", ""))
        versions = self.fit("winner,loser\n1.1,1.10\n101,101.000\n").ratings
        self.assertEqual(set(versions), {"1.1", "1.10", "101", "101.000"})
        self.assert_refused("winner,loser\nO'Neil,a\na,O\u2019Neil\n", "--alike-names merge")
        self.assert_refused("winner,loser\n007,1\n1,7\n", "--alike-names merge")

    def test_a_name_is_the_same_among_the_priors(self):
        games = "winner,loser\n'=x,O'Neil\n-y,'t Hart\n5.0,''=z\n"
        first = self.fit(games).ratings
        priors = self.save(self.out.read_text(), "priors.csv")
        self.assertEqual(self.fit(games, "--priors", priors).ratings.keys(), first.keys())

    def test_missing_names_are_no_players(self):
        self.assert_refused("winner,loser\n1,2\n2,NA\n", 'line 3: "NA" may be a missing name')
        self.assertIn("NA", self.fit("winner,loser\nEU,NA\n", "--alike-names", "keep").ratings)
        self.assert_same("winner,loser\na,b\nNA,NA\na,BYE\n", "winner,loser\na,b\n")
        alone = "game,team,player,place\n1,NA,a,1\n1,NA,b,2\n"
        self.assert_same(alone, "winner,loser\na,b\n")

    def test_self_play(self):
        games = "winner,loser\na,b\nUnknown,Unknown\n"
        self.assert_refused(games, "line 3: .*twice; --skip-self-play")
        fit = self.assert_same(games, "winner,loser\na,b\n", "--skip-self-play")
        self.assertEqual(fit.unplayed, 1)

    def test_names_with_spaces_in_rows_that_end_early(self):
        clean = "winner,loser\nA a,B b\nB b,C c\nC c,A a\nA a,C c\n"
        gaps = "winner,loser,x,y,z\nA a,B b,1,,\nB b,C c,,,\nC c,A a,1,1,\nA a,C c,,,\n"
        self.assert_same(gaps, clean)

    def test_rows_that_r_has_numbered(self):
        self.assert_same('"winner" "loser"\n"1" "a" "b"\n"2" "b" "c"\n', "winner,loser\na,b\nb,c\n")


class Results(Case):
    def test_the_away_side_is_listed_first(self):
        clean = "home,away,hg,ag\na,b,5,0\nb,c,1,4\nc,a,1,1\n"
        listed = "Visitor,Home,{}\nb,a,{}\nc,b,{}\na,c,{}\n"
        for title, cells in [("Score", ["0-5", "4-1", "1-1"]), ("Result", "LWD")]:
            games = listed.format(title, *cells)
            self.assert_refused(games, f"line 2: .*--away-score {title} .*--home-score {title}")
            self.assert_same(games, clean, "--away-score", title)
        self.assert_same(listed.format("Score", "5-0", "1-4", "1-1"), clean, "--home-score", 3)
        self.assert_same(listed.format("Result", 0, 1, 0.5), clean, "--away-score", 3)
        for cells in "HAD", "12X", ["home", "c", "draw"]:
            self.assert_same(listed.format("Result", *cells), clean)
        self.assert_refused("home,away,result\na,b,1\nb,a,0\na,b,2\n", "line 4: .*not a result")

    def test_dashes_and_halves(self):
        games = 'white,black,result\na,b,"{}"\nb,c,"{}"\nc,a,"{}"\n'
        for cells in [
            ("1\u20130", "½\u2013½", "0\u20131"),
            ("1 \u2014 0", "1/2\u20131/2", "0\u22121"),
            ("2½-1½", "0,5-0,5", "1,5:2,5"),
            ("2-1 a.e.t.", "(4) 1\u20131 (3)", "0:1 n.V."),
            ("True", "=", "False"),
        ]:
            with self.subTest(cells):
                self.assert_same(games.format(*cells), games.format(1, 0.5, 0))
        self.assert_refused("home,away,score\na,b,1-0\nb,a,15:00\n", "line 3: .*not a result")

    def test_a_missing_flag_is_false(self):
        games = "home,away,hg,ag,neutral\na,b,2,0,{}\na,c,1,1,{}\n"
        for no in "NA", "", "nan", "0.0":
            self.assert_same(games.format(no, "yes"), games.format("FALSE", "TRUE"))
        self.assert_refused(games.format("H", "N"), "neither true nor false")

    def test_games_that_were_not_played(self):
        def check(header, played, row, cells):
            contents = "\n".join([header, *played, *(row.format(cell) for cell in cells)])
            fit = self.assert_same(contents, "\n".join([header, *played]))
            self.assertEqual((fit.games, fit.unplayed), (len(played), len(cells)))

        tennis = ["W/O", " w.o.", "Walkover", "DEF", "0-0 RET", "6-4 2-2 ABD", "UNP", "Bye"]
        tennis += ["6-3 1-1 Played and unfinished"]
        played = ["a,b,6-4 7-6(5)", "b,c,3-3 RET", "a,c,6-0 2-1 DEF", "c,b,", "a,b,UNK", "a,b,def."]
        check("winner,loser,score", played, "c,a,{}", tennis)
        self.assertEqual(self.fit("\n".join(["winner,loser,score", *played])).games, 6)
        check("p1,p2,winner,score", ["a,b,b,6-4 6-4"], "a,b,a,{}", tennis)
        remarks = ["Walkover", "Awarded", "POSTPONED", "Sched", "Match awarded to b", "Cancelled"]
        check("Winner,Loser,Comment", ["a,b,Completed", "b,c,Retired"], "c,a,{}", remarks)
        played = ["a,b,1,0,FINISHED", "b,c,0,0,moved when it was postponed"]
        check("home,away,hg,ag,status", played, "c,a,3,0,{}", remarks)
        scores = ["3-0 awd.", "0-3 (w/o)", "1-1 abandoned", "P-P", "-:-", "+/-", "--+", "1F-0F"]
        check("home,away,score", ["a,b,2-1"], "b,a,{}", scores)
        check("home,away,hg,ag", ["a,b,2,1"], "b,a,{}", ["P,P", "W/O,", "-,-"])
        check("winner,loser,winner_score,loser_score", ["a,b,2,1", "b,c,,"], "b,a,{}", ["w/o,"])
        self.assertEqual(self.fit("winner,loser,score\na,b,W/O\n", "--score", "none").games, 1)


class Files(Case):
    def test_seasons_with_their_own_columns(self):
        second = rows("x;Loser Name;winner_name;Date", lambda d, a, b: f"1;{b};{a};{d}", SEASON[8:])
        (self.folder / "b.gz").write_bytes(gzip.compress(second.encode()))
        empty = self.save("date,winner,loser\n", "c.csv")
        fit = self.assert_same(dated("%d/%m/%Y", SEASON[:8]), dated("%F"), "b.gz", empty)
        self.assertEqual(fit.columns["winner"], "winner or winner_name")

    def test_other_files_show_the_order_of_dates(self):
        begun = [(date(2016, 7, 1), "Ann", "Bo")]
        rest = self.save(dated("%m/%d/%Y"), "rest.csv")
        self.assert_same(dated("%m/%d/%Y", begun), dated("%F", begun + SEASON), rest)
        other = self.save(dated("%d/%m/%Y"), "other.csv")
        self.assert_refused(dated("%m/%d/%Y", begun), "games.csv: line 2: .*dmy", rest, other)

    def test_each_file_numbers_its_own_games(self):
        later = self.save("game,player,place\n1,b,1\n1,c,2\n", "later.csv")
        self.assert_same("game,player,place\n1,a,1\n1,b,2\n", "winner,loser\na,b\nb,c\n", later)

    def test_files_that_do_not_go_together(self):
        rounds = "time,winner,loser\n1,a,b\n38,b,a\n"
        again = self.save(rounds, "again.csv")
        self.assert_refused(rounds, "again.csv: its times overlap.*--time none", again)
        self.assertEqual(self.fit(rounds, again, "--time", "none").games, 4)
        self.assert_refused(dated("%F"), "again.csv: it has numbers.*games.csv has dates", again)
        self.assert_refused(rounds, "the same file", "./games.csv")
        self.assert_refused(rounds, "again.csv", again, "--curves", again, status=2)
        drawn = self.save("winner,loser,draw\na,b,no\na,b,yes\n", "drawn.csv")
        options = drawn, "--draw-probability", 0
        self.assert_refused("winner,loser\na,b\n", "drawn.csv: line 3 has a draw", *options)


PGN = """\
; a club's games
[Event "One"]
[Date "2021.03.04"]
[White "Lee, Ann \\"Rook\\""]
[Black "Bo"]
[Result "1-0"]
[WhiteTeam "North"] [BlackTeam "South"]

1. e4 { a comment that quotes
[Result "0-1"]
} e5 ; and { no other
2. Nf3 1-0
%[White "Nobody"]

[Date "????.??.??"]
[UTCDate "2020.01.02"]
[White "Bo"]
[Black "Cy"]
[WhiteTeam "South"] [BlackTeam "East"]
1. d4 d5 1/2-1/2 {agreed}

[Date "2019.??.??"]
[White "Cy"]
[Black "Bo"]
[Result "0-1"]
[WhiteTeam "East"] [BlackTeam "South"]
[Date "2022.01.01"]
[White "Bo"]
[Black "Cy"]
[Result "*"]

*

[Date "2022.01.01"] [White "Bo"] [Black "?"] [Result "1-0"] 1-0
[Date "2022.01.01"] [White "Bo"] [Black "Cy"] [Result "1-0"] [Termination "Abandoned"] 1-0
"""


class Pgn(Case):
    table_of_games = (
        'date,white,black,result\n2021-03-04,"Lee, Ann ""Rook""",Bo,1\n'
        "2020-01-02,Bo,Cy,0.5\n2019-01-01,Cy,Bo,0\n"
    )

    def test_tags(self):
        for contents in PGN, "\ufeff" + PGN.replace("\n", "\r\n"):
            self.assertEqual(self.assert_same(contents, self.table_of_games).unplayed, 3)
        teams = self.fit(PGN, "--first", "WhiteTeam", "--second", "blackteam").ratings
        self.assertEqual(set(teams), {"North", "South", "East"})

    def test_without_dates(self):
        game = '[Date "????.??.??"]\n[White "{}"]\n[Black "{}"]\n[Result "1-0"]\n\n1-0\n\n'
        self.assert_same(game.format("a", "b") + game.format("b", "c"), "winner,loser\na,b\nb,c\n")
        self.assert_refused(PGN + game.format("a", "b"), "line 36: .*needs a time.*--time none")

    def test_damage(self):
        self.assert_refused(PGN.replace("{agreed}", "{"), "line 20: .*never closed")
        self.assert_refused(PGN.replace('"Cy"]', '"Cy', 1), "line 18: .*not a tag")

    def test_pipes(self):
        def ratings(contents):
            words = [COVEY, "rate", "-", "-o", "-", "--quiet", "-n", "2"]
            return subprocess.run(words, input=contents, capture_output=True, check=True).stdout

        piped = ratings(gzip.compress(PGN.encode()))
        self.assertIn(b"Rook", piped)
        self.assertEqual(piped, ratings(self.table_of_games.encode()))


if __name__ == "__main__":
    unittest.main()
