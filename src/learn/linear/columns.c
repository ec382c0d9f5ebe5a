#include "learn/linear/columns.h"

#include "data/stream.h"

static covey_status list_columns(model_columns *self) {
    const char *text = self->text.bytes, *end = text + self->text.size;
    size_t labels = 0, weights = 0;
    for (const char *at = text; at < end; at++) self->count += !*at;
    COVEY_TRY(array_alloc(&self->list, self->count, sizeof *self->list));
    for (size_t i = 0; i < self->count && *text && strchr("LWNCTX", *text); i++) {
        self->list[i] = (model_column){(column_use)*text, text + 1};
        labels += *text == AS_LABEL;
        weights += *text == AS_WEIGHT;
        self->numbers += *text == AS_NUMBER;
        self->titled |= text[1] != 0;
        text += strlen(text) + 1;
    }
    if (text == end && labels == 1 && weights <= 1) return COVEY_OK;
    return FAILURE(COVEY_ERR_ARGUMENT, "the columns are not those of a table with a label");
}

covey_status model_columns_set(model_columns *self, const char *text, size_t bytes) {
    model_columns made = {0};
    covey_status status = buffer_append(&made.text, text, bytes);
    if (status == COVEY_OK) status = list_columns(&made);
    model_columns_free(status == COVEY_OK ? self : &made);
    if (status == COVEY_OK) *self = made;
    return status;
}

void model_columns_free(model_columns *self) {
    buffer_free(&self->text);
    array_free(self->list);
    *self = (model_columns){0};
}
