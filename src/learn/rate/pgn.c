/* Only tags are read. Moves are searched for comments, in which a line may look like a tag. */
#include "learn/rate/pgn.h"

#include "data/plain_locale.h"
#include "data/stream.h"

#include <string.h>

/* The last two only stand in for an unknown Date, and are no columns unless they are named. */
enum { DATE, WHITE, BLACK, RESULT, TERMINATION, USUAL_TAGS, OTHER_DATES = 2 };
static const char *const usual_tags[USUAL_TAGS + OTHER_DATES] = {
    "Date", "White", "Black", "Result", "Termination", "UTCDate", "EventDate"};

enum {
    MOST_TAGS = USUAL_TAGS + OTHER_DATES + COVEY_RATE_ROLES,
    VALUE_BYTES = COVEY_RATE_MAX_NAME_BYTES + 2, /* a longer name is still seen to be too long */
    MOST_LINES_ABOVE = 64
};

typedef struct pgn {
    const char *path;
    const covey_table_options *options;
    stream *in;
    char *rest;          /* of a line that starts the next game */
    size_t comment_line; /* where the open comment began, or 0 */
    size_t tag_count;
    const char *tags[MOST_TAGS], *cells[MOST_TAGS]; /* a cell is NULL until its tag is met */
    char values[MOST_TAGS][VALUE_BYTES];
} pgn;

typedef struct tag_pair {
    const char *name, *value, *value_end;
    size_t name_length;
} tag_pair;

static char *skip_blanks(char *text) { return text + strspn(text, " \t"); }

static bool is_name_letter(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c == '_';
}

/* Reads [Name "value"], and returns what follows it, or NULL. Quotes within a value are often not
 * escaped, so only one before the bracket ends it. */
static char *scan_tag(char *text, tag_pair *pair) {
    if (*text != '[') return NULL;
    pair->name = text = skip_blanks(text + 1);
    while (is_name_letter(*text)) text++;
    pair->name_length = (size_t)(text - pair->name);
    text = skip_blanks(text);
    if (!pair->name_length || *text != '"') return NULL;
    for (pair->value = ++text; *text; text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (*text == '"' && *skip_blanks(text + 1) == ']')
            break;
    }
    pair->value_end = text;
    return *text ? skip_blanks(skip_blanks(text + 1) + 1) : NULL;
}

/* Leaves NULL at the end of the file. Files that were joined keep their byte-order marks. */
static covey_status next_line(pgn *self, char **line) {
    size_t length;
    do COVEY_TRY(stream_line(self->in, line, &length));
    while (*line && **line == '%');
    if (*line) *line = skip_blanks(*line + (strncmp(*line, "\xef\xbb\xbf", 3) ? 0 : 3));
    return COVEY_OK;
}

static bool has_tag(const pgn *self, size_t index, const tag_pair *pair) {
    const char *tag = self->tags[index];
    return (*tag | 0x20) == (*pair->name | 0x20) && strlen(tag) == pair->name_length &&
           !plain_ncasecmp(tag, pair->name, pair->name_length);
}

/* Returns false if the game has this tag already, so that it must be the next game's. */
static bool take_tag(pgn *self, const tag_pair *pair) {
    for (size_t i = 0; i < self->tag_count; i++) {
        if (!has_tag(self, i, pair)) continue;
        if (self->cells[i]) return false;
        char *to = self->values[i];
        for (const char *at = pair->value;
             at < pair->value_end && to < self->values[i] + VALUE_BYTES - 1; at++) {
            at += *at == '\\' && (at[1] == '"' || at[1] == '\\');
            *to++ = *at;
        }
        *to = 0;
        self->cells[i] = self->values[i];
    }
    return true;
}

static bool is_known(const char *value) { return value && *value && *value != '?'; }

/* The moves end with the result too, which serves if the tag is missing. */
static void take_ending(pgn *self, const char *moves) {
    static const char *const endings[] = {"1-0", "0-1", "1/2-1/2"};
    if (is_known(self->cells[RESULT])) return;
    size_t length = strlen(moves);
    while (length && moves[length - 1] == ' ') length--;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        const size_t own = strlen(endings[i]);
        if (length >= own && !memcmp(moves + length - own, endings[i], own))
            self->cells[RESULT] = endings[i];
    }
}

static void pass_moves(pgn *self, char *at) {
    for (const char *moves = at;; moves = at) {
        at = self->comment_line ? strchrnul(at, '}') : at + strcspn(at, "{;");
        const char mark = *at;
        *at++ = 0;
        if (!self->comment_line) take_ending(self, moves);
        if (!mark || mark == ';') return;
        self->comment_line = mark == '{' ? stream_line_number(self->in) : 0;
    }
}

static covey_status refuse_comment(const pgn *self) {
    return BAD_DATA("line %zu: a comment's { is never closed", self->comment_line);
}

/* Reads up to the next game's first tag. `*first_line` stays 0 if there is no game. */
static covey_status read_game(pgn *self, size_t *first_line) {
    for (bool moved = false;;) {
        char *text = self->rest;
        self->rest = NULL;
        if (!text) COVEY_TRY(next_line(self, &text));
        if (!text) return self->comment_line ? refuse_comment(self) : COVEY_OK;
        if (self->comment_line && !strncmp(text, "[Event \"", 8)) return refuse_comment(self);
        while (!self->comment_line && *text == '[') {
            tag_pair pair;
            char *after = scan_tag(text, &pair);
            if (!after)
                return BAD_DATA("line %zu: '%.60s' is not a tag such as [White \"Name\"]",
                                stream_line_number(self->in), text);
            if (moved || !take_tag(self, &pair)) {
                self->rest = text;
                return COVEY_OK;
            }
            if (!*first_line) *first_line = stream_line_number(self->in);
            text = after;
        }
        moved |= *first_line && !self->comment_line && *text && *text != ';' && *text != '{';
        pass_moves(self, text);
    }
}

static covey_status advance_pgn(row_reader *reader) {
    pgn *self = reader->state;
    const char **cells = self->cells;
    memset((void *)cells, 0, sizeof self->cells);
    reader->row = (table_row){cells, reader->columns.width, 0};
    COVEY_TRY(read_game(self, &reader->row.line));
    for (size_t i = self->tag_count - OTHER_DATES; i < self->tag_count; i++)
        if (!is_known(cells[DATE]) && is_known(cells[i])) cells[DATE] = cells[i];
    /* A study, or a game of an unknown player, rates nobody. */
    if (!is_known(cells[WHITE]) || !is_known(cells[BLACK])) cells[RESULT] = "*";
    for (size_t i = 0; i < self->tag_count; i++)
        if (!cells[i]) cells[i] = "";
    return COVEY_OK;
}

static covey_status rewind_pgn(row_reader *reader) {
    pgn *self = reader->state;
    stream_close(self->in);
    self->rest = NULL;
    self->comment_line = 0;
    COVEY_TRY(stream_open(self->path, &self->in));
    stream_set_encoding(self->in, self->options);
    return COVEY_OK;
}

static void close_pgn(row_reader *reader) { stream_close(((pgn *)reader->state)->in); }

static const row_format pgn_format = {
    .unit = "line", .rewind = rewind_pgn, .advance = advance_pgn, .close = close_pgn};

/* Comments, or a few lines of text, may stand above the first game. */
static covey_status detect(pgn *self, bool *is_pgn) {
    for (size_t lines = 0; !*is_pgn && lines < MOST_LINES_ABOVE; lines++) {
        char *text;
        tag_pair pair;
        COVEY_TRY(next_line(self, &text));
        if (!text) break;
        const char *after = scan_tag(text, &pair);
        *is_pgn = after && (!*after || strchr("[;{", *after));
    }
    return COVEY_OK;
}

static void add_tag(pgn *self, const char *name) {
    for (size_t i = 0; i < self->tag_count; i++)
        if (!plain_casecmp(self->tags[i], name)) return;
    self->tags[self->tag_count++] = name;
}

covey_status pgn_open(const char *path, const covey_rate_format *format, row_reader **opened) {
    COVEY_TRY(rows_create(&pgn_format, sizeof(pgn), opened));
    row_reader *reader = *opened;
    pgn *self = reader->state;
    self->path = path;
    self->options = &format->table;
    for (size_t i = 0; i < USUAL_TAGS; i++) add_tag(self, usual_tags[i]);
    for (int role = 0; role < COVEY_RATE_ROLES; role++) {
        const char *name = format->columns[role];
        if (name && *name > '9' && strcmp(name, "none") != 0) add_tag(self, name);
    }
    reader->titles = (table_row){self->tags, self->tag_count, 0};
    reader->columns = (row_columns){self->tag_count, 0, self->tag_count, true};
    for (size_t i = 0; i < OTHER_DATES; i++)
        self->tags[self->tag_count++] = usual_tags[USUAL_TAGS + i];
    bool is_pgn = false;
    covey_status status = rewind_pgn(reader);
    if (status == COVEY_OK) status = detect(self, &is_pgn);
    if (is_pgn) return COVEY_OK;
    rows_close(reader);
    *opened = NULL;
    return status;
}
