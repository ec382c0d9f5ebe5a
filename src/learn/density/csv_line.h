#ifndef COVEY_LEARN_DENSITY_CSV_LINE_H
#define COVEY_LEARN_DENSITY_CSV_LINE_H

#include "data/formats.h"

/* Puts commas between the cells of a line. */
typedef struct csv_line {
    FILE *out;
    bool started;
} csv_line;

static inline FILE *next_cell(csv_line *line) {
    if (line->started) putc_unlocked(',', line->out);
    line->started = true;
    return line->out;
}

static inline void put_text(csv_line *line, const char *text) {
    write_csv_text(next_cell(line), text);
}

static inline void put_number(csv_line *line, double value) {
    write_csv_number(next_cell(line), value, COVEY_F64);
}

static inline void put_title(csv_line *line, const char *prefix, const char *name) {
    char title[512];
    snprintf(title, sizeof title, "%s%s%s", prefix, *prefix && *name ? "_" : "", name);
    put_text(line, title);
}

static inline void end_line(csv_line *line) {
    putc_unlocked('\n', line->out);
    line->started = false;
}

#endif
