/* The largest weights, for a report. They are picked from the readable model as it streams by, so
 * a large table needs no copy. */
#include "cli/linear.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WEIGHTS_SHOWN = 25, TAIL_BYTES = 64 /* enough for ":slot:weight" */ };

typedef struct picker {
    chart_bar largest[WEIGHTS_SHOWN];
    size_t count;
    bool past_header;
    char line[CHART_NAME_BYTES + 2 * TAIL_BYTES];
    size_t length;
} picker;

/* `line` is "slot:weight", or "name:slot:weight" with a name that may be empty. */
static void consider_weight(picker *self, char *line) {
    char *colon = strrchr(line, ':');
    if (!colon) return;
    *colon = 0;
    chart_bar bar = {.value = strtod(colon + 1, NULL)};
    size_t place = self->count;
    while (place && fabs(bar.value) > fabs(self->largest[place - 1].value)) place--;
    if (place == WEIGHTS_SHOWN) return;
    colon = strrchr(line, ':');
    if (colon && colon > line)
        snprintf(bar.name, sizeof bar.name, "%.*s", (int)(colon - line), line);
    else
        snprintf(bar.name, sizeof bar.name, "slot %.20s", colon ? colon + 1 : line);
    if (self->count < WEIGHTS_SHOWN) self->count++;
    memmove(&self->largest[place + 1], &self->largest[place],
            (self->count - 1 - place) * sizeof bar);
    self->largest[place] = bar;
}

static void take_byte(picker *self, char byte) {
    if (self->length == sizeof self->line) { /* drop the part of a name that is not shown */
        self->length -= TAIL_BYTES;
        memcpy(self->line + CHART_NAME_BYTES, self->line + self->length, TAIL_BYTES);
    }
    self->line[self->length++] = byte;
    if (byte != '\n') return;
    self->line[self->length - 1] = 0;
    self->length = 0;
    if (self->past_header)
        consider_weight(self, self->line);
    else
        self->past_header = !strcmp(self->line, ":0");
}

static ssize_t take_bytes(void *self, const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) take_byte(self, bytes[i]);
    return (ssize_t)count;
}

covey_status linear_draw(FILE *out, const covey_linear *model, bool with_names) {
    picker weights = {0};
    FILE *stream = fopencookie(&weights, "w", (cookie_io_functions_t){.write = take_bytes});
    if (!stream) return covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    covey_status status = covey_linear_write_readable(model, true, with_names, stream);
    fclose(stream);
    fprintf(out, "<p>The largest weights.%s</p>\n",
            with_names ? ""
                       : " To see the features&#39; names in place of their slots, add "
                         "<code>--invert_hash FILE</code>.");
    chart_bars(out, weights.largest, weights.count);
    return status;
}
