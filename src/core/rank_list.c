#include "core/rank_list.h"

#include <stdio.h>
#include <string.h>

void rank_list_add(rank_list *self, int job_rank) {
    int at = 0;
    while (at < self->count && self->job_ranks[at] < job_rank) at++;
    if (at < self->count && self->job_ranks[at] == job_rank) return;
    if (self->count == LISTED_RANKS) {
        self->more = true;
        return;
    }
    memmove(&self->job_ranks[at + 1], &self->job_ranks[at],
            (size_t)(self->count - at) * sizeof(int));
    self->job_ranks[at] = job_rank;
    self->count++;
}

rank_list_text rank_list_describe(const rank_list *self) {
    rank_list_text out;
    size_t used = (size_t)snprintf(out.text, sizeof out.text, "rank%s", self->count > 1 ? "s" : "");
    for (int i = 0; i < self->count; i++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s %d", i ? "," : "",
                                 self->job_ranks[i]);
    if (self->more) snprintf(out.text + used, sizeof out.text - used, " and more");
    return out;
}
