/* A name that is mistyped would leave its column among the features. */
#include "data/column_kinds.h"
#include "data/plain_locale.h"
#include "learn/linear/run.h"

enum { HEADER_BYTES = 64 << 10 };

typedef struct search {
    const model_columns *columns;
    const row_reader *in;
    size_t learned; /* a listed column of the file that is a feature of the model, or NO_COLUMN */
} search;

static size_t own_column(const model_columns *columns, const char *title) {
    size_t found = NO_COLUMN;
    for (size_t own = 0; own < columns->count; own++) {
        if (!strcmp(columns->list[own].title, title)) return own;
        if (!plain_casecmp(columns->list[own].title, title)) found = own;
    }
    return found;
}

static void note_learned(size_t column, void *context) {
    search *self = context;
    const model_columns *columns = self->columns;
    const size_t own = columns->titled && self->in->columns.titled
                           ? own_column(columns, rows_title(self->in, column))
                           : column;
    if (own < columns->count &&
        (columns->list[own].use == AS_NUMBER || columns->list[own].use == AS_CATEGORY))
        self->learned = column;
}

/* A file that cannot be read is refused in its turn. */
static bool has_column(source *file, const char *name, search *found) {
    buffer head;
    row_reader *in = NULL;
    covey_table_options options = file->data->table;
    options.name_columns = options.value_columns = NULL;
    bool has = source_glance(file, &head) == COVEY_OK && head.size &&
               source_head(file, HEADER_BYTES, &head) == COVEY_OK &&
               rows_open_text(head.bytes, head.size, &options, NULL, NULL, &in) == COVEY_OK;
    found->in = in;
    has = has && rows_each_listed(in, name, note_learned, found) == COVEY_OK;
    rows_close(in);
    return has;
}

static covey_status check_name(run *self, const char *name, bool saved) {
    search found = {.columns = &self->model->columns, .learned = NO_COLUMN};
    bool known = has_column(&self->source, name, &found);
    if (saved && found.learned != NO_COLUMN)
        return BAD_DATA("the model has learned from the column \"%.60s\"; to leave it out, train a "
                        "new one",
                        name);
    known |= own_column(found.columns, name) != NO_COLUMN;
    for (size_t i = self->source.next_file; !known && i < self->data->path_count; i++) {
        covey_linear_data one = *self->data;
        one.paths += i;
        one.path_count = 1;
        source file = {.data = &one, .shard = {0, 1}, .labels_only = true};
        known = has_column(&file, name, &found);
        source_release(&file);
    }
    return known ? COVEY_OK : BAD_DATA("there is no column \"%.60s\" to leave out", name);
}

covey_status check_ignored_columns(run *self, bool saved) {
    const char *list = self->data->ignored_columns;
    for (size_t length; list && *(list += strspn(list, ", ")); list += length) {
        char name[256];
        length = strcspn(list, ",");
        snprintf(name, sizeof name, "%.*s", (int)smaller(length, sizeof name), list);
        COVEY_TRY(check_name(self, name, saved));
    }
    return COVEY_OK;
}
