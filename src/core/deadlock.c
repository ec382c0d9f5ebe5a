#include "core/deadlock.h"

#include "core/inspection.h"
#include "core/tuning.h"
#include <stdio.h>
#include <stdlib.h>

enum { MOST_OPEN_QUESTIONS = 64, CHAIN_END_BYTES = 96, LONGEST_CHAIN = 1024, LIKE_LINKS_SHOWN = 3 };

/* A search goes in rounds, in each of which every member is heard once. */
enum { GATHERING = 1, COUNTING_LOOKS, CONFIRMING };

typedef struct suspect {
    uint64_t serial, looks;
    int heard_in; /* a round, or 0 */
} suspect;

typedef struct deadlock_search {
    uint64_t serial;  /* of this rank's latest note */
    bool shown;       /* that note is up */
    double last_look; /* when the latest look that counted was made */
    double next_start, pause;

    uint64_t number; /* answers to earlier searches are ignored */
    int round;       /* 0 between searches */
    suspect *by_rank;
    int *members, member_count;
    rank_set member_set;
    int asked, open; /* in this round: a place in `members`, and the answers that are owed */
    int chain_next;  /* the rank whose note comes next in `chain`; -1 once that has closed */
    bool all_looked;
    int64_t balance;
    int links, like_links; /* in all, and at its end with one activity */
    size_t summary_start;  /* of the text that stands for those */
    wait_note last_note;
    char chain[ERROR_BYTES];
} deadlock_search;

static wait_board *board_of(const family *owner, int rank) {
    return &group_neighbour(owner->first, rank)->wait;
}

static wait_board *own_board(const family *owner) { return board_of(owner, owner->first->rank); }

static int ranks_per_bit(const family *owner) {
    return (owner->first->size + RANK_SET_BITS - 1) / RANK_SET_BITS;
}

void deadlock_set_add(const family *owner, rank_set *set, int rank) {
    int bit = rank / ranks_per_bit(owner);
    set->words[bit / 64] |= (uint64_t)1 << bit % 64;
}

bool deadlock_set_has(const family *owner, const rank_set *set, int rank) {
    int bit = rank / ranks_per_bit(owner);
    return set->words[bit / 64] >> bit % 64 & 1;
}

static void stop_search(deadlock_search *self) {
    free(self->by_rank);
    free(self->members);
    self->by_rank = NULL;
    self->members = NULL;
    self->round = 0;
}

/* The rank that was found at work searches in its turn, so these repeats are only a safety net. */
static void put_off_search(deadlock_search *self) {
    stop_search(self);
    if (self->pause < LONGEST_SEARCH_PAUSE_SECONDS) self->pause *= 2;
    self->next_start = covey_seconds() + self->pause;
}

static void add_members(const family *owner, deadlock_search *self, const rank_set *added) {
    int width = ranks_per_bit(owner);
    for (int word = 0; word < RANK_SET_BITS / 64; word++) {
        uint64_t fresh = added->words[word] & ~self->member_set.words[word];
        self->member_set.words[word] |= fresh;
        for (; fresh; fresh &= fresh - 1) {
            int first = (64 * word + __builtin_ctzll(fresh)) * width;
            for (int rank = first; rank < first + width && rank < owner->first->size; rank++)
                self->members[self->member_count++] = rank;
        }
    }
}

/* A long run of like waits is cut short, so that it cannot crowd out the one that differs. */
static void extend_chain(const family *owner, deadlock_search *self, const wait_note *note) {
    bool is_like = self->links && strcmp(note->activity, self->last_note.activity) == 0;
    self->like_links = is_like ? self->like_links + 1 : 1;
    self->last_note = *note;
    if (self->links++ == 0)
        snprintf(self->chain, sizeof self->chain, "deadlock: rank %d",
                 group_job_rank(owner->first, owner->first->rank));
    if (self->like_links <= LIKE_LINKS_SHOWN + 1) self->summary_start = strlen(self->chain);
    char *end = self->chain + self->summary_start;
    size_t room = sizeof self->chain - self->summary_start;
    int length =
        self->like_links > LIKE_LINKS_SHOWN + 1
            ? snprintf(end, room, ", which likewise, by way of %d more, waits for rank %d",
                       self->like_links - LIKE_LINKS_SHOWN - 1, note->next_job_rank)
            : snprintf(end, room, "%s waits for %s %d%s in %s", self->links > 1 ? ", which" : "",
                       note->among_others ? "any rank, such as rank" : "rank", note->next_job_rank,
                       note->among_others ? "," : "", note->activity);
    bool fits = (size_t)length + CHAIN_END_BYTES < room && self->links < LONGEST_CHAIN;
    if (!fits) snprintf(end, room, ", and so on");
    self->chain_next = fits && !self->by_rank[note->next].heard_in ? note->next : -1;
}

/* Returns whether the search goes on. */
static bool hear(const family *owner, deadlock_search *self, int rank, const wait_answer *answer) {
    const wait_report *report = &answer->report;
    suspect *other = &self->by_rank[rank];
    bool gone = report->serial == WAIT_GONE;
    other->heard_in = self->round;
    self->open--;
    if (self->round == GATHERING) {
        bool later = rank != owner->first->rank && report->since > own_board(owner)->since;
        if (report->serial == WAIT_NONE || (gone ? rank == self->chain_next : later)) return false;
        other->serial = report->serial;
        if (!gone) add_members(owner, self, &report->note.awaited);
        if (rank == self->chain_next) extend_chain(owner, self, &report->note);
        return true;
    }
    if (self->round == COUNTING_LOOKS) other->looks = report->looks;
    self->all_looked &= gone || report->looks >= other->looks + 2;
    self->balance += answer->balance;
    return report->serial == other->serial;
}

/* Between hosts every rank is asked by packet, since only it knows its balance. */
static bool ask(family *owner, deadlock_search *self, int rank) {
    self->open++;
    if (owner->other_hosts) {
        owner->other_hosts->ask_about_wait(
            owner, rank, &(wait_question){self->number, covey_seconds(), self->member_set});
        return true;
    }
    wait_answer answer = {0};
    wait_board_read(board_of(owner, rank), &answer.report);
    return hear(owner, self, rank, &answer);
}

/* The chain is followed first, one rank at a time, since most searches end within a few steps. */
static int next_to_ask(deadlock_search *self) {
    if (self->chain_next >= 0) return self->open ? -1 : self->chain_next;
    while (self->open < MOST_OPEN_QUESTIONS && self->asked < self->member_count) {
        int rank = self->members[self->asked++];
        if (self->by_rank[rank].heard_in != self->round) return rank;
    }
    return -1;
}

static void begin_round(deadlock_search *self) {
    self->round++;
    self->asked = 0;
    self->all_looked = true;
    self->balance = 0;
}

/* Goes on until an answer is owed or a round is over. Looks take time, so once they are being
 * counted, each round is begun by an inspection. */
static void pursue(family *owner, deadlock_search *self) {
    for (;;) {
        for (int rank; (rank = next_to_ask(self)) >= 0;)
            if (!ask(owner, self, rank)) {
                put_off_search(self);
                return;
            }
        if (self->open || self->round != GATHERING) break;
        begin_round(self);
    }
    if (!self->open && self->round >= CONFIRMING && self->all_looked && self->balance == 0)
        family_fail(owner, COVEY_ERR_DEADLOCK, "%s", self->chain);
}

static void start_search(family *owner, deadlock_search *self) {
    size_t ranks = (size_t)owner->first->size;
    self->by_rank = calloc(ranks, sizeof *self->by_rank);
    self->members = calloc(ranks, sizeof *self->members);
    if (!self->by_rank || !self->members) {
        put_off_search(self);
        return;
    }
    self->number++;
    self->member_count = self->open = 0;
    self->member_set = (rank_set){{0}};
    self->chain_next = owner->first->rank;
    *self->chain = '\0';
    self->links = 0;
    rank_set own = {{0}};
    deadlock_set_add(owner, &own, owner->first->rank);
    add_members(owner, self, &own);
    begin_round(self);
    pursue(owner, self);
}

void deadlock_hear(family *owner, int rank, const wait_answer *answer) {
    deadlock_search *self = owner->search;
    if (!self || !self->round || answer->search != self->number) return;
    if (hear(owner, self, rank, answer))
        pursue(owner, self);
    else
        put_off_search(self);
}

wait_answer deadlock_answer(const family *owner, const wait_question *question) {
    wait_answer answer = {.search = question->search};
    wait_board_read(own_board(owner), &answer.report);
    answer.report.since = question->asked - (covey_seconds() - answer.report.since);
    if (!owner->groups) answer.report.serial = WAIT_GONE;
    return answer;
}

static bool shows(const family *owner, const wait_note *note) {
    wait_report current;
    wait_board_read(own_board(owner), &current);
    return current.serial != WAIT_NONE && memcmp(&current.note, note, sizeof *note) == 0;
}

void deadlock_watch(family *owner, const inspection *found, double began) {
    if (found->moved || !found->note_weight) {
        deadlock_forget(owner);
        return;
    }
    if (!owner->search && !(owner->search = calloc(1, sizeof *owner->search))) return;
    deadlock_search *self = owner->search;
    wait_board *board = own_board(owner);
    double now = covey_seconds();
    if (!shows(owner, &found->note)) {
        stop_search(self);
        wait_board_write(board, &(wait_report){++self->serial, .since = now, .note = found->note});
        board->began = began;
        self->shown = true;
        self->pause = FIRST_SEARCH_SECONDS;
        self->next_start = now + self->pause;
    }
    /* A mismatch is the better diagnosis, so a look counts only with fresh logs from other hosts.
     */
    if (found->refreshed >= self->last_look) {
        self->last_look = now;
        board->looks++;
    }
    if (!self->round && now >= self->next_start) {
        start_search(owner, self);
    } else if (self->round && !self->open) {
        begin_round(self);
        pursue(owner, self);
    }
}

void deadlock_forget(family *owner) {
    deadlock_search *self = owner->search;
    if (!self || !self->shown) return;
    self->shown = false;
    own_board(owner)->serial = WAIT_NONE;
    own_board(owner)->began = 0;
    stop_search(self);
}

void deadlock_end(family *owner) {
    deadlock_forget(owner);
    free(owner->search);
    owner->search = NULL;
}
