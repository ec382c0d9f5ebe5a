/* One history from its files, or from a table in memory. */
#include "data/held_file.h"
#include "data/memory.h"
#include "data/stored_file.h"
#include "data/stream.h"
#include "learn/rate/format.h"
#include "learn/rate/frame.h"
#include "learn/rate/pgn.h"
#include "learn/rate/read.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

typedef struct source {
    held_file held;
    row_reader *in;
    layout layout;
    time_reader times;
} source;

/* What a file has given. */
typedef struct stretch {
    size_t games;
    double first_time, last_time;
} stretch;

typedef struct collection {
    const covey_rate_format *format;
    games_builder builder;
    const char *const *paths;
    size_t count;
    stretch *stretches;
    bool surveyed_all;
    unsigned ruled_out; /* the orders of dates that some file's do not fit */
} collection;

static covey_status open_file(source *file, const char *path, const covey_rate_format *format) {
    *file = (source){.layout.format = format};
    COVEY_TRY(hold_file(path, &file->held));
    path = file->held.path;
    COVEY_TRY(pgn_open(path, format, &file->in));
    COVEY_TRY(file->in
                  ? layout_find(file->in, &file->layout)
                  : rows_open_titled(path, &format->table, layout_find, &file->layout, &file->in));
    return times_survey(&file->times, &file->layout, file->in);
}

static void close_source(source *from) {
    rows_close(from->in);
    held_close(&from->held);
}

/* A season that has just begun may have no day past the 12th. The others then show the order. */
static void borrow_order(collection *self, time_reader *times) {
    for (size_t i = 0; i < self->count && !self->surveyed_all; i++) {
        source other;
        if (is_pipe_path(self->paths[i])) continue;
        if (open_file(&other, self->paths[i], self->format) == COVEY_OK)
            self->ruled_out |= other.times.dates.ruled_out;
        close_source(&other);
    }
    self->surveyed_all = true;
    if (self->ruled_out != ALL_DATE_ORDERS) times->dates.ruled_out |= self->ruled_out;
}

enum { TITLE_BYTES = 200 };

static void title_of(const source *from, covey_rate_role role, char text[TITLE_BYTES]) {
    const layout *columns = &from->layout;
    const char *title = rows_title(from->in, columns->column[role]);
    if (role == COVEY_RATE_TIME && columns->month != NO_COLUMN)
        snprintf(text, TITLE_BYTES, "%s+%s%s%s", rows_title(from->in, columns->year),
                 rows_title(from->in, columns->month), columns->day == NO_COLUMN ? "" : "+",
                 rows_title(from->in, columns->day));
    else if (*title)
        snprintf(text, TITLE_BYTES, "%s", title);
    else
        snprintf(text, TITLE_BYTES, "%zu", columns->column[role] + 1);
}

static bool lists_title(const char *list, const char *title) {
    const size_t length = strlen(title);
    for (const char *at = list; (at = strstr(at, title)); at++)
        if ((at == list || at[-1] == ' ') && (!at[length] || !strncmp(at + length, " or ", 4)))
            return true;
    return false;
}

static covey_status note_columns(const source *from, covey_rate_games_info *info) {
    for (int role = 0; role < COVEY_RATE_ROLES; role++) {
        if (from->layout.column[role] == NO_COLUMN ||
            (role == COVEY_RATE_TIME && from->times.clock == COVEY_RATE_NO_TIMES))
            continue;
        char title[TITLE_BYTES], *joined;
        title_of(from, role, title);
        const char *earlier = info->columns[role];
        if (earlier && lists_title(earlier, title)) continue;
        if (asprintf(&joined, "%s%s%s", earlier ? earlier : "", earlier ? " or " : "", title) < 0)
            return out_of_memory();
        free((void *)earlier);
        info->columns[role] = joined;
    }
    return COVEY_OK;
}

static covey_status add_games(collection *self, source *from, stretch *added) {
    covey_rate_games *games = self->builder.games;
    const size_t first = games->info.games;
    COVEY_TRY(read_games(&from->times, &self->builder));
    *added = (stretch){games->info.games - first, INFINITY, -INFINITY};
    if (!added->games) return COVEY_OK;
    COVEY_TRY(times_finish(&from->times, games->times + first, added->games));
    for (size_t i = first; i < games->info.games; i++) {
        if (games->times[i] < added->first_time) added->first_time = games->times[i];
        if (games->times[i] > added->last_time) added->last_time = games->times[i];
    }
    if (!first) games->info.clock = from->times.clock;
    return note_columns(from, &games->info);
}

/* Rounds that start again with each file would mix the seasons. */
static covey_status check_times(const collection *self, size_t file, const time_reader *times) {
    static const char *const clocks[] = {[COVEY_RATE_NO_TIMES] = "no times",
                                         [COVEY_RATE_NUMBERS] = "numbers as times",
                                         [COVEY_RATE_DATES] = "dates"};
    const covey_rate_clock clock = self->builder.games->info.clock;
    const stretch *own = &self->stretches[file];
    for (size_t i = 0; i < file && own->games; i++) {
        const stretch *other = &self->stretches[i];
        if (!other->games) continue;
        if (times->clock != clock)
            return BAD_DATA("it has %s, and %s has %s; give %s to take the games in the order of "
                            "the files and their rows",
                            clocks[times->clock], self->paths[i], clocks[clock],
                            ROLE_SET_TO(COVEY_RATE_TIME, "none"));
        if (clock == COVEY_RATE_NUMBERS && !times->years && !self->format->date_format &&
            own->first_time < other->last_time && other->first_time < own->last_time)
            return BAD_DATA("its times overlap those of %s, and may start again with each file; "
                            "give %s if they do, or %s if they run on",
                            self->paths[i], ROLE_SET_TO(COVEY_RATE_TIME, "none"),
                            DATE_FORMAT("number"));
    }
    return COVEY_OK;
}

static covey_status add_file(collection *self, size_t file) {
    covey_rate_games *games = self->builder.games;
    if (self->count > 1 && !games->draws)
        snprintf(games->unit, sizeof games->unit, "%.240s: line", self->paths[file]);
    source from;
    covey_status status = open_file(&from, self->paths[file], self->format);
    if (status == COVEY_OK && from.times.in_doubt && self->count > 1)
        borrow_order(self, &from.times);
    if (status == COVEY_OK) status = add_games(self, &from, &self->stretches[file]);
    if (status == COVEY_OK) status = check_times(self, file, &from.times);
    close_source(&from);
    return status;
}

/* Its games would count twice. */
static covey_status refuse_repeats(const collection *self) {
    struct stat *files;
    COVEY_TRY(array_alloc(&files, self->count, sizeof *files));
    covey_status status = COVEY_OK;
    for (size_t i = 0; i < self->count && status == COVEY_OK; i++) {
        if (stat(self->paths[i], &files[i]) != 0) continue;
        for (size_t j = 0; j < i && status == COVEY_OK; j++)
            if (files[j].st_ino == files[i].st_ino && files[j].st_dev == files[i].st_dev)
                status = BAD_DATA("%s and %s are the same file", self->paths[j], self->paths[i]);
    }
    array_free(files);
    return status;
}

static covey_status add_files(collection *self) {
    COVEY_TRY(refuse_repeats(self));
    COVEY_TRY(array_alloc(&self->stretches, self->count, sizeof *self->stretches));
    for (size_t i = 0; i < self->count; i++) COVEY_TRY(in_file(self->paths[i], add_file(self, i)));
    return COVEY_OK;
}

static covey_status begin(collection *self, const covey_rate_format *format, const char *unit) {
    static const covey_rate_format usual;
    self->format = format = format ? format : &usual;
    if ((unsigned)format->purpose > COVEY_RATE_FIXTURES)
        return FAILURE(COVEY_ERR_ARGUMENT, "the format has no such purpose");
    COVEY_TRY(covey_options_check(covey_rate_format_table, format));
    COVEY_TRY(times_check_format(format->date_format));
    COVEY_TRY(games_begin(&self->builder, format->purpose, unit));
    self->builder.games->spelling = format->spelling;
    self->builder.games->bare_names = true;
    self->builder.may_be_empty = format->may_be_empty && format->purpose == COVEY_RATE_HISTORY;
    return COVEY_OK;
}

covey_status covey_rate_games_read_files(const char *const *paths, size_t count,
                                         const covey_rate_format *format,
                                         covey_rate_games **games) {
    bool complete = paths && count && games;
    for (size_t i = 0; complete && i < count; i++) complete = paths[i];
    if (!complete) return FAILURE(COVEY_ERR_ARGUMENT, "give a path and a result");
    *games = NULL;
    collection self = {.paths = paths, .count = count};
    COVEY_TRY(begin(&self, format, "line"));
    const covey_status status = add_files(&self);
    array_free(self.stretches);
    const covey_status ended = games_end(&self.builder, status, games);
    return status == COVEY_OK && count == 1 ? in_file(*paths, ended) : ended;
}

covey_status covey_rate_games_read(const char *path, const covey_rate_format *format,
                                   covey_rate_games **games) {
    return covey_rate_games_read_files(&path, 1, format, games);
}

static covey_status add_frame(collection *self, const covey_rate_table *table, source *from) {
    COVEY_TRY(frame_open(table, &from->in));
    COVEY_TRY(layout_find(from->in, &from->layout));
    COVEY_TRY(times_survey(&from->times, &from->layout, from->in));
    return add_games(self, from, &(stretch){0});
}

covey_status covey_rate_games_from_table(const covey_rate_table *table,
                                         const covey_rate_format *format,
                                         covey_rate_games **games) {
    if (!table || !games || (table->column_count && !table->columns))
        return FAILURE(COVEY_ERR_ARGUMENT, "give a table and a result");
    *games = NULL;
    collection self = {0};
    COVEY_TRY(begin(&self, format, "row"));
    source from = {.layout.format = self.format};
    const covey_status status = add_frame(&self, table, &from);
    close_source(&from);
    return games_end(&self.builder, status, games);
}
