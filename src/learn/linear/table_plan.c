#include "learn/linear/table_plan.h"

#include "data/column_kinds.h"
#include "data/plain_locale.h"
#include "data/stream.h"
#include "learn/linear/options.h"

#include <isa-l/crc64.h>

typedef struct titled_place {
    const char *title;
    size_t place;
} titled_place;

typedef struct matcher {
    table_plan *plan;
    const model_columns *columns;
    const covey_linear_data *data;
    bool learning;
    bool complete;       /* whether the label and the weight must be there */
    size_t shift, width; /* of the file */
    char *uses;          /* by the file's column; 0 for none */
    titled_place *sorted;
} matcher;

typedef int title_order(const char *, const char *);

static int by_title(const void *a, const void *b, void *order) {
    const titled_place *left = a, *right = b;
    const int sign = (*(title_order **)order)(left->title, right->title);
    return sign ? sign : (left->place > right->place) - (left->place < right->place);
}

static const char *title_at(const matcher *self, const row_reader *in, size_t column) {
    return column < self->shift ? "" : rows_title(in, column - self->shift);
}

static void take(matcher *self, size_t own, size_t column) {
    self->plan->places[own] = (uint32_t)column;
    self->uses[column] = (char)self->columns->list[own].use;
}

/* Pairs the columns that are left. Those of one title go from left to right. */
static void match_titles(matcher *self, const row_reader *in, title_order *order) {
    titled_place *ours = self->sorted, *theirs = ours + self->columns->count;
    size_t own = 0, found = 0;
    for (size_t i = 0; i < self->columns->count; i++)
        if (self->plan->places[i] == ABSENT)
            ours[own++] = (titled_place){self->columns->list[i].title, i};
    for (size_t i = 0; i < self->width; i++)
        if (!self->uses[i]) theirs[found++] = (titled_place){title_at(self, in, i), i};
    qsort_r(ours, own, sizeof *ours, by_title, (void *)&order);
    qsort_r(theirs, found, sizeof *theirs, by_title, (void *)&order);
    for (size_t i = 0, j = 0; i < own && j < found;) {
        const int sign = order(ours[i].title, theirs[j].title);
        if (!sign) take(self, ours[i].place, theirs[j].place);
        i += sign <= 0;
        j += sign >= 0;
    }
}

static covey_status match_places(matcher *self, const row_reader *in) {
    const size_t count = self->columns->count, width = in->columns.width;
    const bool lacks_label = width + 1 == count && !self->complete;
    if (width != count && !lacks_label)
        return BAD_DATA("it has %zu columns, and the model has %zu with its label", width, count);
    for (size_t own = 0, column = 0; own < count; own++)
        if (!lacks_label || self->columns->list[own].use != AS_LABEL) take(self, own, column++);
    return COVEY_OK;
}

/* R leaves out the title of its row names. */
static bool lacks_corner(const matcher *self, const row_reader *in) {
    size_t longer = 0;
    for (size_t row = 0; row < in->sample_count; row++)
        longer += in->sample[row].count == in->columns.width + 1;
    return !*self->columns->list[0].title && 2 * longer > in->sample_count;
}

/* The user may name a label whose title differs from the model's. */
static void match_given_label(matcher *self, const row_reader *in) {
    bool unused;
    const char *given = self->data->label_column;
    const size_t column = given ? rows_named_column(in, given, &unused) : NO_COLUMN;
    for (size_t own = 0; own < self->columns->count && column != NO_COLUMN && !self->shift; own++)
        if (self->columns->list[own].use == AS_LABEL) take(self, own, column);
}

static covey_status match(const row_reader *in, void *context) {
    matcher *self = context;
    const model_columns *columns = self->columns;
    const bool by_place = !columns->titled || !in->columns.titled;
    self->shift = !by_place && lacks_corner(self, in);
    self->width = in->columns.width + self->shift;
    array_free(self->uses);
    array_free(self->sorted);
    self->sorted = NULL;
    COVEY_TRY(array_alloc(&self->uses, self->width, 1));
    COVEY_TRY(array_alloc(&self->sorted, columns->count + self->width, sizeof *self->sorted));
    memset(self->plan->places, 0xff, columns->count * sizeof *self->plan->places);
    if (by_place) return match_places(self, in);
    match_given_label(self, in);
    match_titles(self, in, strcmp);
    match_titles(self, in, plain_casecmp);
    for (size_t own = 0; own < columns->count; own++) {
        const column_use use = columns->list[own].use;
        const bool needed = use == AS_NUMBER || use == AS_CATEGORY ||
                            (self->complete && (use == AS_LABEL || use == AS_WEIGHT));
        if (needed && self->plan->places[own] == ABSENT)
            return rows_refuse_header(in, "there is no column \"%.60s\", which the model has",
                                      columns->list[own].title);
    }
    return COVEY_OK;
}

typedef struct marker {
    matcher *self;
    column_use use;
} marker;

static void mark_spare(size_t column, void *context) {
    const marker *mark = context;
    char *use = &mark->self->uses[column + mark->self->shift];
    if (!*use) *use = (char)mark->use;
}

void each_listed_here(const row_reader *in, const char *list,
                      void (*take_column)(size_t column, void *context), void *context) {
    for (size_t length; list && *(list += strspn(list, ",")); list += length) {
        char item[256];
        length = strcspn(list, ",");
        snprintf(item, sizeof item, "%.*s", (int)smaller(length, sizeof item), list);
        (void)rows_each_listed(in, item, take_column, context);
    }
}

static covey_status settle_spare_columns(matcher *self, const row_reader *in) {
    const covey_linear_data *data = self->data;
    each_listed_here(in, data->table.name_columns, mark_spare, &(marker){self, AS_NAME});
    each_listed_here(in, data->ignored_columns, mark_spare, &(marker){self, AS_NOTHING});
    plan_tail *tail = &self->plan->tail;
    for (size_t column = 0; column < self->width; column++) {
        const char *title = title_at(self, in, column);
        if (!self->uses[column] && self->learning && *title)
            return BAD_DATA("the model has no column \"%.60s\"; to leave it out, give %s", title,
                            covey_option_setting(IGNORE_OPTION, "%.60s", title).text);
        if (!self->uses[column]) self->uses[column] = AS_NOTHING;
        if (self->uses[column] == AS_NAME && tail->name_count < MOST_NAME_COLUMNS)
            tail->names[tail->name_count++] = (uint32_t)column;
    }
    return COVEY_OK;
}

static covey_status give_account(const matcher *self, const row_reader *in) {
    static const struct {
        column_use use;
        const char *role;
    } parts[] = {{AS_NAME, "names"},     {AS_LABEL, "label"},         {AS_WEIGHT, "weight"},
                 {AS_NUMBER, "numbers"}, {AS_CATEGORY, "categories"}, {AS_NOTHING, "left out"}};
    row_reader shifted = *in;
    shifted.untitled += self->shift;
    size_t *listed;
    COVEY_TRY(array_alloc(&listed, self->width, sizeof *listed));
    for (size_t part = 0; part < sizeof parts / sizeof *parts; part++) {
        size_t count = 0;
        for (size_t column = 0; column < self->width; column++)
            if (self->uses[column] == (char)parts[part].use) listed[count++] = column;
        report_columns(self->plan->account, parts[part].role, &shifted, listed, count);
    }
    report_titles(self->plan->account, in);
    array_free(listed);
    return COVEY_OK;
}

static size_t line_breaks_in(const table_row *row) {
    size_t count = 0;
    for (size_t i = 0; i < row->count; i++)
        for (const char *at = row->cells[i]; (at = strchr(at, '\n')); at++) count++;
    return count;
}

static void note_layout(const matcher *self, const row_reader *in) {
    table_plan *plan = self->plan;
    plan->tail.width = (uint32_t)self->width;
    plan->tail.totals = self->data->table.totals;
    plan->tail.separator = table_separator(in->table);
    plan->tail.decimal_mark = table_decimal_mark(in->table);
    plan->tail.titled = in->columns.titled && self->columns->titled;
    plan->header_lines =
        in->columns.titled ? in->titles.line + line_breaks_in(&in->titles) : in->sample->line - 1;
    plan->divisible = plan->header_lines <= 1;
    for (size_t row = 0; row < in->sample_count; row++)
        plan->divisible &= !line_breaks_in(&in->sample[row]);
}

covey_status plan_table(table_plan *plan, const model_columns *columns,
                        const covey_linear_data *data, bool learning, const buffer *head) {
    plan_free(plan);
    COVEY_TRY(array_alloc(&plan->places, columns->count, sizeof *plan->places));
    covey_table_options options = data->table;
    if (!columns->titled && options.header == COVEY_DETECT) options.header = COVEY_NO;
    matcher self = {
        .plan = plan, .columns = columns, .data = data, .learning = learning, .complete = true};
    row_reader *in;
    covey_status status = rows_open_text(head->bytes, head->size, &options, match, &self, &in);
    /* Only now, or a title above the header might pass for it. */
    self.complete = false;
    if (status == COVEY_ERR_DATA && !learning)
        status = rows_open_text(head->bytes, head->size, &options, match, &self, &in);
    if (status == COVEY_OK) status = settle_spare_columns(&self, in);
    if (status == COVEY_OK) status = give_account(&self, in);
    if (status == COVEY_OK) note_layout(&self, in);
    rows_close(in);
    array_free(self.uses);
    array_free(self.sorted);
    return status;
}

void plan_free(table_plan *plan) {
    array_free(plan->places);
    *plan = (table_plan){0};
}

covey_status plan_append(const table_plan *plan, const model_columns *columns, buffer *piece) {
    COVEY_TRY(buffer_append(piece, plan->places, columns->count * sizeof *plan->places));
    return buffer_append(piece, &plan->tail, sizeof plan->tail);
}

uint64_t crc_of_table_reading(uint64_t crc, const covey_linear_data *data,
                              const model_columns *columns) {
    const covey_table_options *table = &data->table;
    const int64_t choices[] = {table->separator, table->decimal_mark, table->header, table->totals};
    const char *const texts[] = {table->encoding, table->name_columns, data->label_column};
    crc = crc64_ecma_refl(crc, (const void *)choices, sizeof choices);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        const char *text = texts[i] ? texts[i] : "";
        crc = crc64_ecma_refl(crc, (const void *)text, strlen(text) + 1);
    }
    return crc64_ecma_refl(crc, (const void *)columns->text.bytes, columns->text.size);
}
