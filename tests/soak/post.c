#include "soak/post.h"

#include "core/tuning.h"
#include <string.h>

enum { MOST_HOPS = 3, USUAL_WORDS = 600, LETTER = 1 };
enum { LARGE_WORDS = STORED_MAIL_BYTES / 8, MOST_WORDS = LARGE_WORDS + USUAL_WORDS };

/* A letter's first word is its key, from which all else follows; the second is its hops to go. */
static size_t write_letter(uint64_t key, uint64_t hops, uint64_t *words) {
    size_t count = 2 + key % (key & 1 << 20 ? USUAL_WORDS - 2 : 8);
    if (key & 1 << 22) count += LARGE_WORDS;
    words[0] = key;
    words[1] = hops;
    for (size_t i = 2; i < count; i++) words[i] = random_next(&key);
    return count * sizeof *words;
}

static int receiver_of(const post *self, uint64_t key, uint64_t hops) {
    return (int)(random_at(key, hops, 0) % (uint64_t)covey_size(self->group));
}

static covey_status pass_on(post *self, uint64_t key, uint64_t hops) {
    uint64_t words[MOST_WORDS];
    size_t bytes = write_letter(key, hops, words);
    return covey_mailbox_send(self->mailbox, receiver_of(self, key, hops),
                              key & 1 << 21 ? COVEY_PRIORITY : COVEY_ORDINARY, LETTER, words,
                              bytes);
}

static covey_status read_letter(covey_mailbox *mailbox, const covey_mail *mail, void *context) {
    (void)mailbox;
    post *self = context;
    const uint64_t *words = mail->data;
    uint64_t key = words[0], hops = words[1], expected[MOST_WORDS];
    EXPECT(mail->bytes == write_letter(key, hops, expected) &&
               !memcmp(words, expected, mail->bytes),
           "a letter from rank %d is damaged", mail->source);
    self->owed -= random_at(key, hops, 1 + (uint64_t)covey_rank(self->group));
    return hops ? pass_on(self, key, hops - 1) : COVEY_OK;
}

covey_status post_open(post *self, covey_group *group) {
    *self = (post){.group = group};
    COVEY_TRY(covey_mailbox_create(group, 0, &self->mailbox));
    return covey_mailbox_on(self->mailbox, LETTER, read_letter, self);
}

covey_status post_send(post *self, uint64_t *state) {
    uint64_t key = random_next(state), hops = random_below(state, MOST_HOPS + 1);
    for (uint64_t hop = 0; hop <= hops; hop++)
        self->owed += random_at(key, hop, 1 + (uint64_t)receiver_of(self, key, hop));
    COVEY_TRY(pass_on(self, key, hops));
    return random_below(state, 4) ? COVEY_OK
                                  : covey_mailbox_poll(self->mailbox, COVEY_ORDINARY, NULL);
}

covey_status post_settle(post *self) {
    COVEY_TRY(covey_mailbox_settle(self->mailbox));
    uint64_t owed;
    COVEY_TRY(covey_allreduce(self->group, &self->owed, &owed, 1, COVEY_U64, COVEY_SUM));
    EXPECT(owed == 0, "a letter was lost, repeated or misdelivered");
    return COVEY_OK;
}
