/* Ranks to name in a message. Starts as all zero. */
#ifndef COVEY_CORE_RANK_LIST_H
#define COVEY_CORE_RANK_LIST_H

#include <stdbool.h>

enum { LISTED_RANKS = 32 };

typedef struct rank_list {
    int job_ranks[LISTED_RANKS]; /* ascending */
    int count;
    bool more;
} rank_list;

typedef struct rank_list_text {
    char text[LISTED_RANKS * 12 + 16];
} rank_list_text;

void rank_list_add(rank_list *self, int job_rank);

/* Such as "rank 2" or "ranks 2, 5". */
rank_list_text rank_list_describe(const rank_list *self);

#endif
