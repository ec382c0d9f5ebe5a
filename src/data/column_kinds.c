#include "data/column_kinds.h"

#include "data/memory.h"
#include "data/options.h"
#include "data/plain_locale.h"
#include "data/series.h"
#include "data/totals.h"

#include <string.h>

enum {
    MOST_IDS = 8,        /* more columns than this that look like ids are the table's nature */
    OUT_OF_SCALE = 10,   /* times the other columns */
    LONG_LOOK = 16384,   /* rows in which ids must stay distinct, */
    REPEATS_ALLOWED = 50 /* but for one in so many */
};

/* What is kept of a column's series until the others have been seen. */
typedef struct column_trait {
    float middle, high;
    uint8_t sign; /* a column_doubt that the column shows by itself, */
    uint8_t sign_besides_order;
    uint8_t hint;
    bool open; /* numbers, which neither the user nor a title has settled */
    bool whole, distinct, leading, regular;
} column_trait;

typedef struct survey {
    row_reader *reader;
    const covey_table_options *options;
    bool matrix;
    column_trait *traits;
    size_t numeric, ordered, regular, distinct, signs[DOUBT_COUNT]; /* columns of each sort */
    double highest[MOST_IDS + 1];                                   /* upper quartiles, falling */
    double fractional_high, repeated_high;
} survey;

/* The chance that numbers drawn from their range would all differ. */
static double chance_of_distinct(const series *cells) {
    double chance = 1;
    for (size_t i = 1; i < cells->numbers; i++)
        chance *= 1 - (double)i / (cells->most - cells->least + 1);
    return chance;
}

/* A pattern is likelier to be chance in one of many columns than in the first. */
static double count_tries(const survey *self, bool leading) {
    return leading ? 1 : (double)self->reader->columns.width;
}

static bool runs_in_order(const survey *self, const series *cells, bool leading) {
    const bool serial =
        cells->whole && cells->distinct && cells->even && cells->step == 1 && cells->numbers >= 4;
    if (leading && (series_is_axis(cells) || serial) && (cells->rising || cells->even)) return true;
    if (leading && self->matrix && cells->in_runs && cells->numbers >= 6) return true;
    return serial && cells->first <= 1 &&
           count_tries(self, leading) < (double)(1ULL << (cells->numbers - 1));
}

static column_doubt find_sign_besides_order(const survey *self, const series *cells, bool leading) {
    const bool ids = cells->whole && cells->distinct && cells->numbers >= 3;
    const double tries = count_tries(self, leading);
    const bool shuffled_serial = cells->least <= 1 && cells->most <= (double)cells->numbers;
    if (ids && chance_of_distinct(cells) * tries < (shuffled_serial ? 0.02 : 0.001))
        return DOUBT_DISTINCT;
    if ((ids || self->matrix) && cells->whole && (cells->padded || series_is_narrow(cells)))
        return DOUBT_CODES;
    return DOUBT_NONE;
}

static void note_numbers(survey *self, size_t column, const series *cells) {
    column_trait *trait = &self->traits[column];
    trait->middle = (float)fmin(cells->middle, 1e38);
    trait->high = (float)fmin(cells->high, 1e38);
    trait->whole = cells->whole;
    trait->distinct = cells->distinct && cells->numbers >= 2;
    trait->leading = !self->numeric++;
    trait->regular = cells->even || cells->in_runs;
    if (trait->open) {
        trait->sign_besides_order = (uint8_t)find_sign_besides_order(self, cells, trait->leading);
        trait->sign =
            runs_in_order(self, cells, trait->leading) ? DOUBT_ORDER : trait->sign_besides_order;
    }
    self->regular += trait->regular;
    self->signs[trait->sign]++;
    self->distinct += trait->whole && trait->distinct;
    self->ordered += cells->ordered || cells->in_runs;
    if (!cells->whole && cells->high > self->fractional_high) self->fractional_high = cells->high;
    if (!cells->distinct && cells->high > self->repeated_high) self->repeated_high = cells->high;
    size_t place = MOST_IDS;
    if (cells->high <= self->highest[place]) return;
    for (; place && self->highest[place - 1] < cells->high; place--)
        self->highest[place] = self->highest[place - 1];
    self->highest[place] = cells->high;
}

static title_hint hint_of(const survey *self, size_t column) {
    const char *title = rows_title(self->reader, column);
    if (!self->reader->columns.titled) return TITLE_PLAIN;
    if (*title) return hint_of_title(title);
    return self->numeric ? TITLE_MAY_NAME : TITLE_NAMES;
}

/* As ENTREZID does, but also AMOUNT_PAID; so this settles nothing. */
static bool ends_in_id(const char *title) {
    const size_t length = strlen(title);
    return length > 5 && !strcmp(title + length - 2, "ID");
}

/* featureCounts describes each gene in six columns, of which up to three look like counts. */
static size_t gene_annotation_columns(const row_reader *reader) {
    static const char *const titles[] = {"Geneid", "Chr", "Start", "End", "Strand", "Length"};
    for (size_t column = 0; column < sizeof titles / sizeof *titles; column++)
        if (plain_casecmp(rows_title(reader, column), titles[column]) != 0) return 0;
    return sizeof titles / sizeof *titles;
}

/* By the column's own cells and title. */
static column_kind find_kind(const survey *self, size_t column, const series *cells) {
    const column_trait *trait = &self->traits[column];
    const size_t texts = cells->words + cells->marked, rows = self->reader->sample_count;
    const bool first = !self->numeric && trait->hint != TITLE_PLAIN;
    if (trait->open && trait->hint == TITLE_NAMES && (first || cells->whole)) return COLUMN_NAMES;
    if (series_is_text(cells))
        return cells->texts_repeated || cells->numbers ? COLUMN_TEXT : COLUMN_NAMES;
    if (!trait->open) return COLUMN_NUMBERS;
    if (!cells->numbers && !cells->flags && trait->hint != TITLE_PLAIN && rows) return COLUMN_TEXT;
    if (first && !column && cells->distinct && !cells->flags) return COLUMN_NAMES;
    if (texts && !column && rows && is_total_title(table_cell(&self->reader->sample[rows - 1], 0)))
        return COLUMN_NAMES;
    /* Such as <=50K and >50K, or yes, no and unknown, which a learner with categories can use. */
    if (!self->matrix && texts && !cells->numbers &&
        (cells->flags || 2 * cells->texts_repeated >= texts))
        return COLUMN_TEXT;
    return COLUMN_NUMBERS;
}

static void survey_columns(survey *self) {
    row_reader *reader = self->reader;
    const covey_choice labels = self->options->labels;
    const size_t names = labels == COVEY_DETECT ? gene_annotation_columns(reader)
                                                : table_label_columns(self->options);
    column_totals totals = {.reader = reader, .matrix = self->matrix};
    for (size_t column = 0; column < reader->columns.width; column++) {
        column_note *note = &reader->notes[column];
        column_trait *trait = &self->traits[column];
        note->given |= labels == COVEY_NO && !column && self->matrix;
        if (column < names && !note->given) *note = (column_note){COLUMN_NAMES, .given = true};
        totals.named |= note->kind != COLUMN_NUMBERS;
        if (note->kind != COLUMN_NUMBERS) continue;
        series cells;
        series_of_column(reader->table, reader->sample, reader->sample_count, column, &cells);
        trait->hint = (uint8_t)hint_of(self, column);
        trait->open = labels == COVEY_DETECT && !note->given;
        if (!note->given) note->kind = (uint8_t)find_kind(self, column, &cells);
        note->flags = note->kind == COLUMN_NUMBERS && cells.flags > cells.numbers;
        note->numberless = !cells.numbers;
        totals.named |= note->kind != COLUMN_NUMBERS;
        const char *title = rows_title(reader, column);
        const bool likely_ids = cells.distinct && *title && (trait->hint || ends_in_id(title));
        if (note->kind == COLUMN_NUMBERS && self->options->totals != COVEY_NO && !likely_ids)
            totals_meet_column(&totals, column, &cells);
        trait->open &= note->kind == COLUMN_NUMBERS;
        if (note->kind == COLUMN_NUMBERS && !note->flags) note_numbers(self, column, &cells);
    }
    totals_finish_columns(&totals);
}

/* A sign counts only if few columns show it. */
static size_t count_few(const survey *self) {
    return smaller(smaller(MOST_IDS, (self->numeric + 1) / 2), self->numeric - 1);
}

/* Where most columns trend, order says nothing; but even steps, and the other signs, still do. */
static column_doubt find_rare_sign(const survey *self, const column_trait *trait) {
    const size_t few = count_few(self);
    if (trait->sign != DOUBT_ORDER || self->ordered <= (self->numeric + 1) / 2)
        return self->signs[trait->sign] <= few ? (column_doubt)trait->sign : DOUBT_NONE;
    if (trait->regular && self->regular <= few) return DOUBT_ORDER;
    const column_doubt other = (column_doubt)trait->sign_besides_order;
    return self->signs[other] < few ? other : DOUBT_NONE;
}

static column_doubt judge(const survey *self, const column_trait *trait) {
    const size_t few = count_few(self);
    const column_doubt sign = find_rare_sign(self, trait);
    if (sign) return sign;
    if (!trait->whole || self->reader->sample_count < 3) return DOUBT_NONE;
    const double rest = fmax(fmax(self->highest[few], self->fractional_high), 1);
    /* With many rows, being distinct and first says much by itself. */
    const double factor = trait->leading && self->reader->sample_count >= 16 ? 3 : OUT_OF_SCALE;
    if (trait->distinct && trait->middle > factor * fmax(rest, self->repeated_high))
        return DOUBT_SCALE;
    return self->matrix && trait->middle > OUT_OF_SCALE * OUT_OF_SCALE * rest ? DOUBT_CODES
                                                                              : DOUBT_NONE;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Amounts that are distinct in the sample come to repeat further on, and ids do not. Sets `doubt`
 * to DOUBT_NONE if they repeat, and to DOUBT_DISTINCT if chance would have made them. */
static void weigh_repeats(double *values, size_t count, bool *repeats, column_doubt *doubt) {
    size_t same = 0;
    qsort(values, count, sizeof *values, compare_doubles);
    for (size_t i = 1; i < count; i++) same += values[i] == values[i - 1];
    const double range = 2 * (values[count * 3 / 4] - values[count / 4] + 1);
    const double by_chance = (double)count * (double)count / (2 * range);
    if ((*repeats = same * REPEATS_ALLOWED > count))
        *doubt = DOUBT_NONE;
    else if (!*doubt && by_chance > 12 && (double)same < by_chance / 20)
        *doubt = DOUBT_DISTINCT;
}

/* A bad row ends the look; it is refused when the table is read. */
static covey_status look_further(row_reader *reader, size_t column, column_doubt *doubt) {
    double *values;
    COVEY_TRY(rows_rewind(reader));
    COVEY_TRY(array_alloc(&values, LONG_LOOK, sizeof *values));
    reader->cells_wanted = column + 1;
    bool more = true, repeats = false;
    for (size_t row = 0, count = 0, until = LONG_LOOK / 64; more && !repeats; until *= 4) {
        for (; row < until && (more = rows_advance(reader) == COVEY_OK && reader->row.line); row++)
            count += rows_value(reader, column, &values[count]) == CELL_NUMBER;
        more &= until < LONG_LOOK;
        weigh_repeats(values, count, &repeats, doubt);
    }
    array_free(values);
    return COVEY_OK;
}

/* A title and a sign together make names, and either alone a question. */
static covey_status settle(const survey *self, size_t column) {
    const column_trait *trait = &self->traits[column];
    column_note *note = &self->reader->notes[column];
    if (!trait->open || note->kind != COLUMN_NUMBERS || note->flags) return COVEY_OK;
    column_doubt doubt = judge(self, trait);
    const bool hinted = trait->hint != TITLE_PLAIN && trait->whole;
    const char *title = rows_title(self->reader, column);
    const bool is_id = hinted && !plain_casecmp(title, "id");
    if ((hinted && doubt) || (is_id && (!self->matrix || !column))) {
        note->kind = COLUMN_NAMES;
        return COVEY_OK;
    }
    const bool may_be_shuffled = !doubt && trait->whole && trait->distinct &&
                                 self->distinct <= count_few(self) &&
                                 self->reader->sample_count + 1 >= TABLE_SAMPLE_ROWS;
    if (doubt == DOUBT_SCALE || doubt == DOUBT_DISTINCT || may_be_shuffled)
        COVEY_TRY(look_further(self->reader, column, &doubt));
    if (hinted && (!column || (trait->distinct && self->reader->sample_count >= 3)))
        doubt = DOUBT_TITLE;
    /* A total is out of scale too, and does not add up while ids are among the values. */
    if (doubt == DOUBT_SCALE && self->matrix && has_total_word(title))
        doubt = self->options->totals == COVEY_NO ? DOUBT_NONE : DOUBT_TOTAL;
    if (doubt) note->kind = COLUMN_DOUBTFUL;
    note->doubt = (uint8_t)doubt;
    return COVEY_OK;
}

static void take_as_names(size_t column, void *notes) {
    ((column_note *)notes)[column] = (column_note){COLUMN_NAMES, .given = true};
}

static void take_as_values(size_t column, void *notes) {
    ((column_note *)notes)[column] = (column_note){COLUMN_NUMBERS, .given = true};
}

static void find_value_span(row_reader *reader) {
    size_t first = 0, end = reader->columns.width;
    while (first < end && !rows_may_hold_values(reader, first)) first++;
    while (end > first && !rows_may_hold_values(reader, end - 1)) end--;
    reader->columns.first_value = first;
    reader->columns.values_end = end;
}

covey_status rows_find_kinds(row_reader *reader, const covey_table_options *options, bool matrix) {
    const size_t width = reader->columns.width;
    survey self = {.reader = reader, .options = options, .matrix = matrix};
    if (!reader->notes) COVEY_TRY(array_alloc(&reader->notes, width, sizeof *reader->notes));
    COVEY_TRY(rows_each_listed(reader, options->name_columns, take_as_names, reader->notes));
    COVEY_TRY(rows_each_listed(reader, options->value_columns, take_as_values, reader->notes));
    COVEY_TRY(array_alloc(&self.traits, width, sizeof *self.traits));
    survey_columns(&self);
    covey_status status = COVEY_OK;
    for (size_t column = 0; column < width && status == COVEY_OK; column++) {
        column_note *note = &reader->notes[column];
        status = settle(&self, column);
        if (note->doubt == DOUBT_TOTAL && options->totals == COVEY_YES) note->kind = COLUMN_TOTALS;
    }
    array_free(self.traits);
    find_value_span(reader);
    return status;
}

covey_status rows_ask(const row_reader *reader, size_t column) {
    static const char *const reasons[DOUBT_COUNT] = {
        [DOUBT_TITLE] = "has whole numbers, and no title or that of a name",
        [DOUBT_ORDER] = "runs in order",
        [DOUBT_DISTINCT] = "has whole numbers that never repeat",
        [DOUBT_SCALE] = "has distinct whole numbers that are out of scale with the rest",
        [DOUBT_CODES] = "has whole numbers that look like codes or dates"};
    const column_doubt doubt = reader->notes[column].doubt;
    const char *title = rows_title(reader, column);
    char name[96];
    snprintf(name, sizeof name, "column %zu%s%.60s%s", column + 1, *title ? " (" : "", title,
             *title ? ")" : "");
    if (doubt == DOUBT_TOTAL) return ask_about_total(name);
    return BAD_DATA(
        "%s %s, so it may name the rows; give %s or %s", name, reasons[doubt],
        SETTING_OF(covey_table_options, name_columns, "%s", refer_to(reader, column).text),
        SETTING_OF(covey_table_options, value_columns, "%s", refer_to(reader, column).text));
}

covey_status rows_offer_names(const row_reader *reader, size_t column) {
    return BAD_DATA(
        "%s; if the column holds no values, give %s", covey_error(),
        SETTING_OF(covey_table_options, name_columns, "%s", refer_to(reader, column).text));
}
