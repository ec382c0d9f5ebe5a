#include "comm/rank_list.h"

#include <stdio.h>
#include <string.h>

void rank_list_add(rank_list *self, int label) {
    int at = 0;
    while (at < self->count && self->labels[at] < label) at++;
    if (at < self->count && self->labels[at] == label) return;
    if (self->count == LISTED_RANKS) {
        self->more = true;
        return;
    }
    memmove(&self->labels[at + 1], &self->labels[at], (size_t)(self->count - at) * sizeof(int));
    self->labels[at] = label;
    self->count++;
}

rank_list_text rank_list_describe(const rank_list *self) {
    rank_list_text out;
    size_t used = (size_t)snprintf(out.text, sizeof out.text, "rank%s", self->count > 1 ? "s" : "");
    for (int i = 0; i < self->count; i++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s %d", i ? "," : "",
                                 self->labels[i]);
    if (self->more) snprintf(out.text + used, sizeof out.text - used, " and more");
    return out;
}
