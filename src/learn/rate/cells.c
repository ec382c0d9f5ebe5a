#include "learn/rate/cells.h"

#include "data/words.h"
#include "learn/rate/format.h"

#include <math.h>
#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* The length of the hyphen, minus or dash of any width that starts the text, or 0. */
static size_t dash_length(const char *text) {
    if (*text == '-') return 1;
    const bool dash = !strncmp(text, "\xe2\x80", 2) && text[2] >= '\x90' && text[2] <= '\x95';
    return dash || !strncmp(text, "−", 3) ? 3 : 0;
}

bool read_season(const char *text, double *year) {
    if (strspn(text, "0123456789") != 4) return false;
    const char *second = text + 4 + (text[4] == '/' || text[4] == '_' ? 1 : dash_length(text + 4));
    const size_t digits = strspn(second, "0123456789");
    if ((digits != 2 && digits != 4) || second[digits]) return false;
    const long first = strtol(text, NULL, 10);
    *year = (double)first;
    return strtol(second, NULL, 10) == (digits == 2 ? (first + 1) % 100 : first + 1);
}

/* The entry that has the cell, or else the one for it to take. `*letters` is 0 for a cell that is
 * empty or too long. */
static struct memo_entry *look_up(cell_memo *memo, const char *text, uint64_t *letters) {
    size_t length = 0;
    for (*letters = 0; length < sizeof *letters && text[length]; length++)
        *letters = *letters << 8 | (unsigned char)text[length];
    if (text[length]) *letters = 0;
    return &memo->entries[(*letters * 0x9e3779b97f4a7c15U) >> 58];
}

static bool find_flag(row_reader *in, size_t column, flag_kind kind, double *value) {
    static const char *const own_words[][2] = {[IS_DRAW] = {"", "draw drawn tie tied d"},
                                               [IS_NEUTRAL] = {"", "neutral"},
                                               [IS_AT_HOME] = {"away a neutral", "home h"}};
    const char *text = rows_cell(in, column);
    *value = find_word("true yes y t x wahr vrai verdadero vero ja oui", text) ||
             find_word(own_words[kind][1], text);
    if (*value || find_word("false no n f falsch faux falso nein non", text) ||
        find_word(own_words[kind][0], text))
        return true;
    const cell_kind cell = rows_value(in, column, value);
    if (cell == CELL_MISSING) *value = 0;
    return (cell == CELL_MISSING || cell == CELL_NUMBER) && (*value == 0 || *value == 1);
}

covey_status read_flag(cell_memo *memo, row_reader *in, size_t column, flag_kind kind, bool *flag) {
    *flag = false;
    const char *text = column == NO_COLUMN ? "" : rows_cell(in, column);
    if (!*text) return COVEY_OK;
    uint64_t letters;
    struct memo_entry *entry = look_up(memo, text, &letters);
    double value = entry->meaning;
    if ((!letters || entry->letters != letters) && !find_flag(in, column, kind, &value))
        return rows_refuse(in, column, "which is neither true nor false");
    *entry = (struct memo_entry){letters, value};
    *flag = value == 1;
    return COVEY_OK;
}

/* Words for a game that was not played out, whoever was given the points. */
#define UNPLAYED_WORDS                                                                             \
    "wo walkover bye forfeit forfeited ff 1f 0f awarded awd postponed ppd pst cancelled canceled " \
    "canc abandoned abd abn unfinished unterminated suspended void voided annulled unp unplayed "

static bool has_unplayed_word(const char *text) {
    char word[16];
    for (size_t length; *(text += strspn(text, " ()[],-")); text += length) {
        length = strcspn(text, " ()[],-");
        if (length >= sizeof word) continue;
        *(char *)mempcpy(word, text, length) = 0;
        if (find_word(UNPLAYED_WORDS, word)) return true;
    }
    return false;
}

/* Most cells are scores, which need no search among words. */
static bool has_letters(const char *text) {
    while (*text && (*text | 0x20) < 'a') text++;
    return *text;
}

bool says_unplayed(const char *text) {
    /* Chess marks a forfeit by +/- or -:+ and the like. */
    if (!has_letters(text)) return strchr(text, '+') && !text[strspn(text, "+-/: ")];
    if (find_word(UNPLAYED_WORDS "pp notplayed notstarted scheduled sched timed inprogress inplay "
                                 "playedandabandoned playedandunfinished default 00ret 00def",
                  text) ||
        !strcmp(text, "DEF")) /* "def." also stands for "defeated" */
        return true;
    /* Free text such as "moved after it was postponed" may be of a game that was played. */
    const bool terse = is_digit(*text) || !strncmp(text, "Match ", 6);
    return terse && has_unplayed_word(text);
}

/* What may follow a score: "aet", or one bracket, with the half-time score or the penalties. */
static bool is_remark(const char *text) {
    text += strspn(text, " ");
    const char *closed = strchr(text, ')');
    return *text == '(' ? closed && !closed[1]
                        : !*text || find_word("aet et ot so ft p pen pens nv ap", text);
}

/* As in 2, 0.5, 0,5, ½, 2½ or 1/2. */
static const char *scan_points(const char *text, double *points) {
    *points = 0.5;
    if (!strncmp(text, "1/2", 3)) return text + 3;
    if (!strncmp(text, "½", 2)) return text + 2;
    if (!(text = scan_number(text, points))) return NULL;
    if (strncmp(text, "½", 2) != 0 && strncmp(text, ",5", 2) != 0) return text;
    *points += 0.5;
    return text + 2;
}

/* As in "2-1", "2:1" or "2 – 1"; or "(4) 1-1 (3)", with penalties. */
static bool read_score_line(const char *text, double *lead) {
    double first, second;
    const char *closed = *text == '(' ? strchr(text, ')') : NULL;
    if (closed) text = closed + 1 + strspn(closed + 1, " ");
    const char *start = text;
    if (!(text = scan_points(text, &first))) return false;
    /* 15:00 is the kick-off of a game to come. */
    if (*text == ':' && *start != '0' && text[1] == '0' && is_digit(text[2])) return false;
    text += strspn(text, " ");
    const size_t dash = *text == ':' ? 1 : dash_length(text);
    if (!dash || !(text = scan_points(text + dash + strspn(text + dash, " "), &second)))
        return false;
    *lead = first - second;
    return is_remark(text) && isfinite(*lead);
}

static bool has_home(result_view view) { return view != OF_FIRST_SIDE && view != OF_WINNER; }

/* A result that means the same from either side. */
static bool read_plain_result(const char *text, result_view view, double *lead) {
    if (find_word("h home homewin hometeam", text) || (view == OF_WINNER && find_word("a", text)))
        *lead = 1;
    else if (find_word("away awaywin awayteam visitor", text) ||
             (view != OF_FIRST_SIDE && find_word(has_home(view) ? "a" : "b", text)))
        *lead = -1;
    else if (find_word("draw d drawn tie t tied x ½ ½½", text) || !strcmp(text, "1/2") ||
             !strcmp(text, "=") || !strcmp(text, "=-="))
        *lead = 0;
    else if (says_unplayed(text) || find_word("tbd tba v vs p", text) || !strcmp(text, "*") ||
             (*text && !text[strspn(text, "-:? ")]) || (dash_length(text) == 3 && !text[3]))
        *lead = NAN;
    else
        return false;
    return true;
}

/* A result as one side sees it. */
static bool read_own_result(row_reader *in, size_t column, result_view view, double *lead) {
    const char *text = rows_cell(in, column);
    if (read_score_line(text, lead)) return true;
    *lead = 1;
    if (find_word("win w won true white first player1 team1 playera teama modela", text))
        return true;
    *lead = -1;
    if (find_word("loss l lost lose false black second player2 team2 playerb teamb modelb", text))
        return true;
    double value;
    const cell_kind kind = rows_value(in, column, &value);
    *lead = NAN;
    if (kind != CELL_NUMBER) return kind == CELL_MISSING;
    if (view == OF_POOLS && value == 0) return false;
    if ((view == OF_WINNER || view == OF_POOLS) && value == 2) value = 0;
    *lead = value - 0.5;
    return value == 0 || value == 0.5 || value == 1;
}

static bool find_lead(row_reader *in, size_t column, result_view view, double *lead) {
    const char *text = rows_cell(in, column);
    /* Scores come first for speed, but one with a word after it may not have been played. */
    const bool is_score = is_digit(*text) && !has_letters(text) && read_score_line(text, lead);
    if (!is_score && read_plain_result(text, view, lead)) return true;
    if (!is_score && !read_own_result(in, column, view, lead)) return false;
    if (view == OF_AWAY_SIDE) *lead = -*lead;
    return view != OF_EITHER_SIDE || *lead == 0 || isnan(*lead);
}

bool read_lead(cell_memo *memo, row_reader *in, size_t column, result_view view, double *lead) {
    uint64_t letters;
    struct memo_entry *entry = look_up(memo, rows_cell(in, column), &letters);
    *lead = entry->meaning;
    if ((!letters || entry->letters != letters) && !find_lead(in, column, view, lead)) return false;
    *entry = (struct memo_entry){letters, *lead};
    return true;
}

covey_status refuse_result(row_reader *in, size_t column, result_view view) {
    double lead;
    char number[NUMBER_TEXT_BYTES];
    snprintf(number, sizeof number, "%zu", column + 1);
    const char *name = *rows_title(in, column) ? rows_title(in, column) : number;
    if (view == OF_EITHER_SIDE && find_lead(in, column, OF_HOME_SIDE, &lead))
        return rows_refuse(in, column,
                           "and the away side is listed before the home side; give %s if the away "
                           "side's score or result comes first, or else %s",
                           ROLE_SET_TO(COVEY_RATE_AWAY_SCORE, name),
                           ROLE_SET_TO(COVEY_RATE_HOME_SCORE, name));
    return rows_refuse(in, column,
                       "which is not a result such as win, draw, loss, 1, 0.5, 0 or 2-1");
}

double read_remark(cell_memo *memo, row_reader *in, size_t column) {
    const char *text = rows_cell(in, column);
    if (!*text) return 1;
    uint64_t letters;
    struct memo_entry *entry = look_up(memo, text, &letters);
    if (letters && entry->letters == letters) return entry->meaning;
    double lead, meaning = 1;
    if (says_unplayed(text))
        meaning = NAN;
    else if (!letters && is_digit(*text) ? read_score_line(text, &lead)
                                         : find_lead(in, column, OF_FIRST_SIDE, &lead))
        meaning = lead != 0;
    *entry = (struct memo_entry){letters, meaning};
    return meaning;
}

covey_status read_place(row_reader *in, size_t column, double *place) {
    cell_kind kind = rows_value(in, column, place);
    if (kind == CELL_NUMBER && isfinite(*place)) return COVEY_OK;
    const char *text = rows_cell(in, column);
    const char *end = kind == CELL_TEXT ? scan_number(text + strspn(text, "T=#"), place) : NULL;
    if (end && *place >= 1 && isfinite(*place) &&
        (!*end || !strcmp(end, "=") || find_word("st nd rd th t", end)))
        return COVEY_OK;
    if (kind != CELL_TEXT) return rows_number(in, column, place);
    return rows_refuse(in, column,
                       "which is not a place; give those who did not finish the last, or leave "
                       "their rows out");
}
