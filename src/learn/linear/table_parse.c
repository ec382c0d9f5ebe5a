/* A number's hash is its place among the model's numbers, so that no two share a slot. It counts
 * from 1, since a product with the hash 0 would have the other's. A category's is that of its text,
 * seeded by its column; so is that of a missing value, as the empty text. */
#include "learn/linear/table_parse.h"

#include "data/plain_locale.h"
#include "data/roster.h"
#include "data/stream.h"
#include "data/totals.h"
#include "data/words.h"
#include "learn/linear/category.h"
#include "learn/linear/options.h"
#include "learn/linear/parse.h"
#include "learn/linear/table_plan.h"

#include <math.h>

typedef struct feature_column {
    uint32_t place, hash, seed;
    const char *title;
} feature_column;

typedef struct table_parser {
    draft *example;
    plan_tail plan;
    table_reader *table;
    table_row row;
    feature_column *numbers, *categories;
    size_t number_count, category_count;
    uint32_t *gaps; /* the numbers that the row lacks */
    feature_column label, weight;
    bool starts_with_category, trusts_points;
    buffer tag, sifted;
    roster labels;  /* those met, with `labels_only`; else the classes' plain spellings */
    buffer classes; /* a uint32_t for each of those spellings */
    category_memo memo;
} table_parser;

/* "age", or "colour=red". */
static covey_status note_name(draft *example, size_t feature, const feature_column *column,
                              const char *value) {
    buffer *names = &example->names;
    char number[16];
    snprintf(number, sizeof number, "%u", column->place + 1);
    const char *parts[] = {*column->title ? column->title : number, value ? "=" : "",
                           value ? value : ""};
    const size_t start = names->size;
    example->read.names[feature] = (uint32_t)start;
    for (size_t i = 0; i < 3; i++) COVEY_TRY(buffer_append(names, parts[i], strlen(parts[i])));
    for (size_t i = start; i < names->size; i++)
        if ((uint8_t)names->bytes[i] <= ' ') names->bytes[i] = '_';
    return buffer_append(names, "", 1);
}

static covey_status refuse_cell(const table_parser *self, const feature_column *column,
                                const char *complaint, const char *remedy) {
    const char *title = column->title;
    return BAD_DATA("column %u%s%.30s%s is \"%.30s\", %s%s", column->place + 1, *title ? " (" : "",
                    title, *title ? ")" : "", table_cell(&self->row, column->place), complaint,
                    remedy);
}

/* Gives NAN for a missing value. */
static covey_status read_unusual(const table_parser *self, const feature_column *column,
                                 cell_kind kind, double *value) {
    const char *cell = table_cell(&self->row, column->place);
    if (kind == CELL_AMBIGUOUS)
        return refuse_cell(self, column, "which may have decimals or thousands; give ",
                           NAMED(covey_table_options, decimal_mark));
    if (kind == CELL_NUMBER)
        return refuse_cell(self, column, "which is not from -1e19 to 1e19", "");
    if (kind == CELL_MISSING) *value = NAN;
    if (kind == CELL_MISSING || read_boolean(cell, value)) return COVEY_OK;
    if (column == &self->weight) return refuse_cell(self, column, "which is not a number", "");
    if (column == &self->label)
        return refuse_cell(self, column, "where numbers were; list classes with ",
                           covey_option_name(CLASS_LIST_OPTION).text);
    return refuse_cell(self, column, "which is not a number; mend it, or learn with ",
                       SETTING_OF(covey_linear_data, category_columns, "%u", column->place + 1));
}

static inline covey_status read_value(const table_parser *self, const feature_column *column,
                                      double *value) {
    const cell_kind kind =
        read_cell(table_cell(&self->row, column->place), self->plan.decimal_mark, value);
    if (kind == CELL_NUMBER && fabs(*value) <= MAX_VALUE) return COVEY_OK;
    return read_unusual(self, column, kind, value);
}

/* Most numbers are short, and have a point or none. */
static inline bool read_short_value(const table_parser *self, uint32_t place, float *value) {
    if (place >= self->row.count || !self->trusts_points) return false;
    const char *cell = self->row.cells[place];
    const uint32_t negative = *cell == '-';
    uint32_t length;
    load_text(cell += negative, &length);
    if (cell[length] || !read_short_decimal(cell, length, value) || *value >= LARGE_VALUE)
        return false;
    *value *= (float)(1 - 2 * (int)negative);
    return true;
}

static inline void put_feature(const feature_columns *to, uint32_t at, uint32_t hash, float value,
                               uint8_t group) {
    to->hashes[at] = hash;
    to->values[at] = value;
    to->groups[at] = group;
}

static covey_status read_numbers(table_parser *self) {
    draft *example = self->example;
    const feature_columns to = example->read;
    const bool notes = example->keep_names || example->keep_remainders;
    uint32_t count = 0, gaps = 0;
    for (uint32_t i = 0; i < self->number_count; i++) {
        const feature_column *column = &self->numbers[i];
        float rounded = 0;
        const bool is_short = read_short_value(self, column->place, &rounded);
        double value = rounded;
        if (!is_short) COVEY_TRY(read_value(self, column, &value));
        if (isnan(value)) {
            self->gaps[gaps++] = i;
            continue;
        }
        put_feature(&to, count, column->hash, (float)value, NUMBER_GROUP);
        if (notes && fabs(value) >= LARGE_VALUE)
            COVEY_TRY(draft_note_remainder(example, count, value));
        if (notes && example->keep_names) COVEY_TRY(note_name(example, count, column, NULL));
        count += (float)value != 0;
    }
    example->head.valued = count;
    for (uint32_t i = 0; i < gaps; i++) {
        const feature_column *column = &self->numbers[self->gaps[i]];
        if (example->keep_names) COVEY_TRY(note_name(example, count, column, ""));
        put_feature(&to, count++, murmur("\0\0\0", 0, column->seed), 1, NUMBER_GROUP);
    }
    example->head.count = count;
    return COVEY_OK;
}

static covey_status read_categories(table_parser *self) {
    draft *example = self->example;
    const feature_columns to = example->read;
    uint32_t count = example->head.count;
    for (size_t i = 0; i < self->category_count; i++, count++) {
        const feature_column *column = &self->categories[i];
        const char *cell = table_cell(&self->row, column->place);
        uint32_t hash;
        COVEY_TRY(hash_category(&self->memo, cell, column->seed, &hash));
        put_feature(&to, count, hash, 1, CATEGORY_GROUP);
        if (example->keep_names) COVEY_TRY(note_name(example, count, column, cell));
    }
    example->head.count = count;
    return COVEY_OK;
}

/* Of classes that are spelled alike, the first counts. */
static covey_status list_plain_classes(table_parser *self) {
    const class_names *names = self->example->class_names;
    for (uint32_t i = 0, number; i < names->count; i++) {
        char *plain = plain_category(names->by_index[i].text);
        const covey_status status =
            plain ? roster_add(&self->labels, plain, strlen(plain), &number) : out_of_memory();
        free(plain);
        COVEY_TRY(status);
        if (number * sizeof i == self->classes.size)
            COVEY_TRY(buffer_append(&self->classes, &i, sizeof i));
    }
    return COVEY_OK;
}

static covey_status read_class(table_parser *self, const char *cell) {
    draft *example = self->example;
    const class_name *exact = class_names_find(example->class_names, cell, strlen(cell));
    if (exact) example->head.label = (float)exact->index + 1;
    if (exact) return COVEY_OK;
    if (!self->labels.count) COVEY_TRY(list_plain_classes(self));
    char *plain = plain_category(cell);
    if (!plain) return out_of_memory();
    uint32_t number;
    const bool missing = !*plain, found = !missing && roster_find(&self->labels, plain, &number);
    free(plain);
    if (found) example->head.label = (float)((uint32_t *)self->classes.bytes)[number] + 1;
    if (found || missing) return COVEY_OK;
    const class_name *equal = class_of_value(example->class_names, cell);
    if (equal) example->head.label = (float)equal->index + 1;
    if (equal) return COVEY_OK;
    double unused;
    char remedy[2 * sizeof(option_text) + 32];
    const bool is_number = label_value(cell, &unused);
    snprintf(remedy, sizeof remedy, "%s%s%s", covey_option_name(CLASS_LIST_OPTION).text,
             is_number ? ", or learn amounts with " : "",
             is_number ? SETTING_OF(covey_linear_task, loss, "squared") : "");
    return refuse_cell(self, &self->label, "which is none of the model's classes; list all with ",
                       remedy);
}

static covey_status read_head(table_parser *self) {
    record *head = &self->example->head;
    double value = NAN;
    if (self->label.place != ABSENT && self->example->class_names->count) {
        COVEY_TRY(read_class(self, table_cell(&self->row, self->label.place)));
    } else if (self->label.place != ABSENT) {
        COVEY_TRY(read_value(self, &self->label, &value));
        head->label = (float)value;
    }
    if (self->weight.place != ABSENT) {
        COVEY_TRY(read_value(self, &self->weight, &value));
        if (isnan(value)) return refuse_cell(self, &self->weight, "but a row needs its weight", "");
        head->importance = (float)value;
    }
    return draft_check_head(self->example);
}

static covey_status read_tag(table_parser *self) {
    buffer *tag = &self->tag;
    tag->size = 0;
    for (size_t i = 0; i < self->plan.name_count; i++) {
        const char *cell = table_cell(&self->row, self->plan.names[i]);
        if (i) COVEY_TRY(buffer_append(tag, " ", 1));
        COVEY_TRY(buffer_append(tag, cell, strlen(cell)));
    }
    for (size_t i = 0; i < tag->size; i++)
        if ((uint8_t)tag->bytes[i] < ' ') tag->bytes[i] = ' ';
    self->example->tag = tag->bytes;
    self->example->head.tag_bytes = (uint32_t)tag->size;
    return COVEY_OK;
}

static bool holds_title(const table_parser *self, const feature_column *column) {
    const char *cell = table_cell(&self->row, column->place);
    return (*cell | 0x20) == (*column->title | 0x20) && !plain_casecmp(cell, column->title);
}

/* Files that were joined end to end repeat their header. */
static bool repeats_header(const table_parser *self) {
    if (!self->plan.titled || (self->label.place != ABSENT && !holds_title(self, &self->label)))
        return false;
    for (size_t i = 0; i < self->number_count; i++)
        if (!holds_title(self, &self->numbers[i])) return false;
    for (size_t i = 0; i < self->category_count; i++)
        if (!holds_title(self, &self->categories[i])) return false;
    return self->label.place != ABSENT || self->number_count;
}

static bool is_total(const table_parser *self) {
    const char *first = self->row.cells[0];
    if (self->plan.totals == COVEY_NO || *first < 'A' || !strchr("agmst", *first | 0x20))
        return false;
    return (self->plan.totals == COVEY_YES || !self->starts_with_category) && is_total_title(first);
}

/* As under a header, for columns that have no unit. */
static bool is_all_dashes(const table_row *row) {
    for (size_t i = 0; i < row->count; i++)
        if (row->cells[i][strspn(row->cells[i], "-")]) return false;
    return true;
}

static covey_status tell_label(table_parser *self, buffer *out) {
    if (is_all_dashes(&self->row)) return COVEY_OK;
    draft *example = self->example;
    const size_t known = self->labels.count;
    uint32_t number;
    example->tag = table_cell(&self->row, self->label.place);
    example->head.tag_bytes = (uint32_t)strlen(example->tag);
    COVEY_TRY(roster_add(&self->labels, example->tag, example->head.tag_bytes, &number));
    return number < known ? COVEY_OK : draft_emit(example, out);
}

static covey_status parse_row(table_parser *self, buffer *out) {
    draft *example = self->example;
    example->head = (record){.label = NAN, .importance = 1, .line = (uint32_t)self->row.line};
    example->names.size = 0;
    if (self->row.count > self->plan.width)
        return BAD_DATA("the row has %zu cells where the table has %u; text that holds the "
                        "separator needs quotes",
                        self->row.count, self->plan.width);
    if (is_total(self))
        return self->plan.totals == COVEY_YES ? COVEY_OK : ask_about_total("the row");
    if (repeats_header(self)) return COVEY_OK;
    /* Missing values at a row's end still have their separators. */
    if (table_cells_cut(self->table) < self->plan.width)
        return BAD_DATA("the row has %zu cells where the table has %u",
                        table_cells_cut(self->table), self->plan.width);
    if (self->plan.labels_only) return tell_label(self, out);
    COVEY_TRY(read_head(self));
    COVEY_TRY(read_numbers(self));
    COVEY_TRY(read_categories(self));
    if (self->plan.name_count) COVEY_TRY(read_tag(self));
    return draft_emit(example, out);
}

static void note_bad_lines(batch *made, size_t line, size_t count, const char *problem) {
    if (!made->bad_lines) {
        made->first_bad_line = (uint32_t)line;
        snprintf(made->problem, sizeof made->problem, "%s", problem);
    }
    made->bad_lines += (uint32_t)count;
}

static covey_status parse_all_rows(table_parser *self, buffer *out) {
    for (size_t line = 0;;) {
        covey_status status = table_next(self->table, SIZE_MAX, &self->row);
        const size_t reached = table_line_number(self->table);
        if (status == COVEY_ERR_DATA)
            note_bad_lines(batch_in(out), line + 1, reached - line, "a quote is never closed");
        else
            COVEY_TRY(status);
        batch_in(out)->lines = (uint32_t)(line = reached);
        if (!self->row.line) return COVEY_OK;
        status = parse_row(self, out);
        if (status == COVEY_ERR_DATA)
            note_bad_lines(batch_in(out), self->row.line, 1, covey_error());
        else
            COVEY_TRY(status);
    }
}

static covey_status read_plan(table_parser *self, const char *places) {
    const model_columns *columns = self->example->columns;
    const covey_linear_features *features = self->example->features;
    const column_swap swap = column_swap_of(features);
    memcpy(&self->plan, places + columns->count * sizeof(uint32_t), sizeof self->plan);
    COVEY_TRY(array_alloc(&self->numbers, columns->count, sizeof *self->numbers));
    COVEY_TRY(array_alloc(&self->gaps, columns->numbers, sizeof *self->gaps));
    self->categories = self->numbers + columns->numbers;
    self->weight.place = ABSENT;
    self->trusts_points =
        self->plan.decimal_mark == '.' || self->plan.decimal_mark == POINT_UNPROVEN;
    for (uint32_t i = 0, numbers = 0, categories = 0; i < columns->count; i++) {
        const column_use use = columns->list[i].use;
        const uint32_t key[] = {use, use == AS_NUMBER ? ++numbers : categories, 0};
        categories += use == AS_CATEGORY;
        feature_column column = {.hash = column_hash(swap, key[1]),
                                 .seed = murmur((const char *)key, 8, features->hash_seed),
                                 .title = columns->list[i].title};
        memcpy(&column.place, places + i * sizeof column.place, sizeof column.place);
        if (use == AS_LABEL) self->label = column;
        if (use == AS_WEIGHT) self->weight = column;
        if (use == AS_NUMBER) self->numbers[self->number_count++] = column;
        if (use == AS_CATEGORY) self->categories[self->category_count++] = column;
        self->starts_with_category |= !column.place && (use == AS_CATEGORY || use == AS_LABEL);
    }
    return columns_reserve(&self->example->read, columns->count + 1);
}

/* The cell of a line without quotes, counted from the nearer end. */
static cell_name find_cell(const char *line, const char *end, const plan_tail *plan, size_t place) {
    const char *found;
    /* Separators at the end may be spare, or be those of missing values. */
    const bool ends_empty = end - line < 2 || end[end[-1] == '\r' ? -2 : -1] == plan->separator;
    if (ends_empty || 2 * place < plan->width) {
        for (; (found = memchr(line, plan->separator, (size_t)(end - line))) && place; place--)
            line = found + 1;
        return (cell_name){line, (size_t)((found ? found : end) - line)};
    }
    for (; (found = memrchr(line, plan->separator, (size_t)(end - line))) && ++place < plan->width;)
        end = found;
    line = found ? found + 1 : line;
    return (cell_name){line, (size_t)(end - line)};
}

/* To list the labels, only the first few rows with each need to be split. */
static covey_status keep_new_labels(const table_parser *self, const char *text, size_t size,
                                    buffer *kept) {
    enum { TRIES = 4 }; /* in case of a bad row */
    roster seen = {0};
    buffer counts = {0};
    COVEY_TRY(buffer_reserve(kept, 0));
    covey_status status = buffer_reserve(&counts, 0);
    for (const char *line = text, *end; line < text + size && status == COVEY_OK; line = end + 1) {
        end = rawmemchr(line, '\n');
        const cell_name cell = find_cell(line, end, &self->plan, self->label.place);
        uint32_t number;
        status = roster_add(&seen, cell.text, cell.length, &number);
        if (status == COVEY_OK && number == counts.size) status = buffer_append(&counts, "", 1);
        if (status != COVEY_OK || counts.bytes[number] == TRIES) continue;
        counts.bytes[number]++;
        status = buffer_append(kept, line, (size_t)(end + 1 - line));
    }
    roster_free(&seen);
    buffer_free(&counts);
    return status;
}

static covey_status open_rows(table_parser *self, const char *text, size_t size) {
    const char separator = self->plan.separator;
    const bool sifts = self->plan.labels_only && separator != ' ' && !memchr(text, '"', size);
    if (!sifts) return table_open_rows(text, size, separator, &self->table);
    COVEY_TRY(keep_new_labels(self, text, size, &self->sifted));
    return table_open_rows(self->sifted.bytes, self->sifted.size, separator, &self->table);
}

covey_status parse_table(draft *example, const buffer *piece, buffer *out) {
    const size_t size = size_without_plan(piece, example->columns);
    table_parser self = {.example = example};
    COVEY_TRY(buffer_reserve(out, smaller(2 * size, 256 << 10)));
    COVEY_TRY(batch_begin(out));
    covey_status status = read_plan(&self, piece->bytes + size);
    if (status == COVEY_OK) status = open_rows(&self, piece->bytes, size);
    if (status == COVEY_OK) status = parse_all_rows(&self, out);
    if (status == COVEY_OK) batch_end(out);
    table_close(self.table);
    array_free(self.numbers);
    array_free(self.gaps);
    array_free(self.memo.entries);
    buffer_free(&self.tag);
    buffer_free(&self.sifted);
    buffer_free(&self.classes);
    roster_free(&self.labels);
    return status;
}
