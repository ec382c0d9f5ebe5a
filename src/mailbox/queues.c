#include "mailbox/queues.h"

#include "core/inspection.h"
#include "core/piece.h"
#include <string.h>

/* A fragment's stamp is a command, or one of these. A batch's has its count above. */
enum {
    STAMP_BATCH = COVEY_MAX_COMMAND + 1,
    STAMP_PAUSE,
    STAMP_RESUME,
    STAMP_NOTICE,
    STAMP_COUNT_SHIFT = 32
};

enum {
    BATCH_BYTES = 8 << 10,
    COLLECT_BYTES = 16 << 10, /* from one rank before the next has its turn */
    FILL_BYTES = 32 << 10,
    SPARE_BYTES = 33 << 20 /* two of the largest buffers that are kept */
};

/* In a batch, this comes before each payload. */
typedef struct record {
    _Alignas(16) uint32_t command;
    uint32_t bytes;
} record;

static size_t record_bytes(size_t payload) { return sizeof(record) + (payload + 15) / 16 * 16; }

static bool is_batch(const mail_buffer *self) { return (uint32_t)self->stamp == STAMP_BATCH; }

static lane pipes_of(covey_lane which) {
    return which == COVEY_PRIORITY ? LANE_MESSAGE : LANE_BULK;
}

static mail_buffer *create_buffer(mail_queues *self, size_t bytes) {
    mail_buffer *made = buffer_create(&self->spares, bytes);
    covey_group *group = self->engine.group;
    if (!made)
        family_fail(group->family, COVEY_ERR_MEMORY,
                    "rank %d has no memory for a message of %zu bytes",
                    group_job_rank(group, group->rank), bytes);
    return made;
}

static void leave_backlog(mail_queues *self, mail_lane *way, mail_buffer *sent) {
    if (sent->body) {
        if (sent->body->references == 1) way->backlog_bytes -= buffer_footprint(sent->body);
        buffer_release(&self->spares, sent->body);
    }
    way->backlog_bytes -= buffer_footprint(sent);
    self->outgoing -= sent->messages;
    buffer_release(&self->spares, sent);
}

static bool push_backlog(mail_queues *self, covey_lane which, int to) {
    mail_lane *way = &self->lanes[which];
    buffer_queue *backlog = &way->backlogs[to];
    pipe_writer *writer = peer_writer(self->engine.group, pipes_of(which), to);
    uint32_t posted = writer->posted;
    while (backlog->first) {
        mail_buffer *head = backlog->first;
        const char *rest = (head->origin ? head->origin
                            : head->body ? head->body->data
                                         : head->data) +
                           head->done;
        size_t left = head->held - head->done;
        bool whole = piece_push(writer, head->stamp, head->total, rest, &left);
        head->done = head->held - left;
        if (!whole) break;
        leave_backlog(self, way, buffer_dequeue(backlog));
    }
    return writer->posted != posted;
}

static void forget_if_caught_up(mail_lane *way, int place) {
    if (!way->backlogs[way->behind[place]].first)
        way->behind[place] = way->behind[--way->behind_count];
}

static void join_backlog(mail_queues *self, mail_lane *way, int to, mail_buffer *added) {
    if (!way->backlogs[to].first) way->behind[way->behind_count++] = to;
    buffer_enqueue(&way->backlogs[to], added);
    way->backlog_bytes += buffer_footprint(added);
    engine_wake(&self->engine);
}

static void add_to_batch(mail_queues *self, mail_lane *way, int to, int command, const void *data,
                         size_t bytes) {
    mail_buffer *batch = way->backlogs[to].first ? way->backlogs[to].last : NULL;
    if (!batch || !is_batch(batch) || batch->done ||
        batch->held + record_bytes(bytes) > BATCH_BYTES) {
        if (!(batch = create_buffer(self, BATCH_BYTES))) return;
        batch->held = batch->messages = 0;
        join_backlog(self, way, to, batch);
    }
    record *header = (record *)(batch->data + batch->held);
    *header = (record){(uint32_t)command, (uint32_t)bytes};
    if (bytes) memcpy(header + 1, data, bytes);
    batch->total = batch->held += record_bytes(bytes);
    batch->stamp = STAMP_BATCH | (uint64_t)++batch->messages << STAMP_COUNT_SHIFT;
}

/* Pushes a backlog that is not empty. Returns whether it has gone. */
static bool catch_up(mail_queues *self, covey_lane which, int to) {
    mail_lane *way = &self->lanes[which];
    push_backlog(self, which, to);
    if (way->backlogs[to].first) return false;
    int place = 0;
    while (way->behind[place] != to) place++;
    forget_if_caught_up(way, place);
    return true;
}

/* Fills the backlog's last buffer from its end, and between steps sends what fits from its start.
 * So nothing waits, and little is copied twice for a receiver that keeps up. */
static void fill_while_sending(mail_queues *self, covey_lane which, int to, mail_buffer *last,
                               const char *rest) {
    last->origin = rest;
    for (size_t unfilled = last->held; unfilled > last->done;) {
        size_t step = unfilled - last->done < FILL_BYTES ? unfilled - last->done : FILL_BYTES;
        unfilled -= step;
        memcpy(last->data + unfilled, rest + unfilled, step);
        if (unfilled > last->done && catch_up(self, which, to)) return;
    }
    last->origin = NULL;
}

/* Sends what it can at once. Returns whether that was all; if not, `*left` bytes remain. */
static bool send_directly(mail_queues *self, int to, covey_lane which, int stamp, const void *data,
                          size_t *left) {
    self->sent++;
    if (self->lanes[which].backlogs[to].first && !catch_up(self, which, to)) return false;
    return piece_push(peer_writer(self->engine.group, pipes_of(which), to), (uint64_t)stamp, *left,
                      data, left);
}

static bool share_payload(mail_queues *self, mail_lane *way, const char *data, size_t bytes,
                          mail_buffer **shared) {
    if (*shared) {
        (*shared)->references++;
    } else if ((*shared = create_buffer(self, bytes))) {
        if (data) memcpy((*shared)->data, data, bytes);
        way->backlog_bytes += buffer_footprint(*shared);
    }
    return *shared;
}

/* With `shared`, a large payload is copied only for the first receiver that needs it queued. */
static void send_one(mail_queues *self, int to, covey_lane which, int stamp, const char *data,
                     size_t bytes, mail_buffer **shared) {
    size_t left = bytes;
    if (send_directly(self, to, which, stamp, data, &left)) return;
    mail_lane *way = &self->lanes[which];
    self->outgoing++;
    if (bytes <= COVEY_SMALL_MAIL_BYTES && left == bytes && stamp <= COVEY_MAX_COMMAND) {
        add_to_batch(self, way, to, stamp, data, bytes);
        return;
    }
    mail_buffer *queued = create_buffer(self, shared ? 0 : left);
    if (!queued) return;
    if (shared) {
        if (!share_payload(self, way, data, bytes, shared)) {
            buffer_release(&self->spares, queued);
            return;
        }
        queued->body = *shared;
        queued->held = bytes;
        queued->done = bytes - left;
    }
    queued->total = bytes;
    queued->stamp = (uint64_t)stamp;
    join_backlog(self, way, to, queued);
    if (!shared && data) fill_while_sending(self, which, to, queued, data + (bytes - left));
}

/* A lone message is sooner there by the pipe, which the receiver empties while it is filled. */
static bool has_mail_under_way(mail_queues *self, int to, covey_lane which) {
    return self->lanes[which].backlogs[to].first || store_is_in_use(&self->store) ||
           !pipe_drained(peer_writer(self->engine.group, pipes_of(which), to));
}

static bool put_in_store(mail_queues *self, int command, const void *data, size_t bytes,
                         int readers, store_notice *issued) {
    if (!store_put(&self->store, self->engine.group->family->node, self->limit, data, bytes,
                   readers, issued))
        return false;
    issued->command = (uint32_t)command;
    return true;
}

static void send_notice(mail_queues *self, int to, covey_lane which, const store_notice *issued) {
    send_one(self, to, which, STAMP_NOTICE, (const char *)issued, sizeof *issued, NULL);
}

void queues_send(mail_queues *self, int to, covey_lane which, int command, const void *data,
                 size_t bytes) {
    store_notice issued;
    if (bytes >= STORED_MAIL_BYTES && group_is_local(self->engine.group, to) &&
        has_mail_under_way(self, to, which) && put_in_store(self, command, data, bytes, 1, &issued))
        send_notice(self, to, which, &issued);
    else
        send_one(self, to, which, command, data, bytes, NULL);
}

void queues_broadcast(mail_queues *self, covey_lane which, int command, const void *data,
                      size_t bytes) {
    const covey_group *group = self->engine.group;
    mail_buffer *shared = NULL;
    int neighbours = 0;
    for (int to = 0; bytes >= STORED_MAIL_BYTES && to < group->size; to++)
        neighbours += to != group->rank && group_is_local(group, to);
    store_notice issued;
    bool stored = put_in_store(self, command, data, bytes, neighbours, &issued);
    for (int to = 0; to < group->size; to++) {
        if (to == group->rank) continue;
        if (stored && group_is_local(group, to))
            send_notice(self, to, which, &issued);
        else
            send_one(self, to, which, command, data, bytes, bytes ? &shared : NULL);
    }
}

void queues_pause_if_congested(mail_queues *self, covey_lane which) {
    if (self->congested || self->lanes[which].backlog_bytes < 2 * self->limit) return;
    self->congested = true;
    queues_broadcast(self, COVEY_PRIORITY, STAMP_PAUSE, NULL, 0);
}

/* Makes a notice's buffer stand for the entry's mail, and keep the hold on it; or fails the
 * family. */
static void follow_notice(mail_queues *self, mail_buffer *whole) {
    _Static_assert(sizeof(store_hold) <= sizeof(store_notice), "a hold takes its notice's place");
    covey_group *group = self->engine.group;
    store_notice shown;
    store_hold taken;
    memcpy(&shown, whole->data, sizeof shown);
    whole->origin =
        store_hold_begin(&taken, group->family->epoch, &self->maps[whole->source], &shown);
    if (!whole->origin) {
        family_fail(group->family, COVEY_ERR_MEMORY, "rank %d has no memory to map rank %d's mail",
                    group_job_rank(group, group->rank), group_job_rank(group, whole->source));
        return;
    }
    memcpy(whole->data, &taken, sizeof taken);
    whole->stamp = shown.command;
    whole->total = shown.bytes;
}

static void end_any_hold(const mail_buffer *arrived) {
    if (!arrived->origin) return;
    store_hold taken;
    memcpy(&taken, arrived->data, sizeof taken);
    store_hold_end(&taken);
}

void queues_release(mail_queues *self, mail_buffer *arrived) {
    end_any_hold(arrived);
    buffer_release(&self->spares, arrived);
}

void queues_discard(mail_buffer *arrived) {
    end_any_hold(arrived);
    free(arrived);
}

static void arrive(mail_queues *self, mail_lane *way, mail_buffer *whole) {
    if (whole->stamp == STAMP_PAUSE || whole->stamp == STAMP_RESUME) {
        self->pauses += whole->stamp == STAMP_PAUSE ? 1 : -1;
        self->finished++;
        buffer_release(&self->spares, whole);
        return;
    }
    whole->done = 0;
    if (is_batch(whole)) whole->messages = (uint32_t)(whole->stamp >> STAMP_COUNT_SHIFT);
    self->incoming += whole->messages;
    way->inbox_bytes += buffer_footprint(whole);
    buffer_enqueue(&way->inbox, whole);
}

static void collect_from(mail_queues *self, mail_lane *way, int source, pipe_reader *reader) {
    size_t enough = way->inbox_bytes + COLLECT_BYTES;
    for (const fragment *slot; way->inbox_bytes < enough && (slot = pipe_peek(reader));) {
        mail_buffer *filling = way->arriving[source];
        if (!filling) {
            if (!(filling = create_buffer(self, slot->total))) return;
            filling->stamp = slot->stamp;
            filling->source = source;
        }
        bool whole = piece_take(reader, slot, filling->data, &filling->done);
        way->arriving[source] = whole ? NULL : filling;
        if (whole) arrive(self, way, filling);
    }
}

bool queues_collect(mail_queues *self, covey_lane which) {
    covey_group *group = self->engine.group;
    mail_lane *way = &self->lanes[which];
    bool moved = false;
    for (int turn = 0; turn < group->size && way->inbox_bytes < self->limit; turn++) {
        int source = way->next_source;
        way->next_source = source + 1 == group->size ? 0 : source + 1;
        pipe_reader *reader = peer_reader_if_used(group, pipes_of(which), source);
        if (!reader || !pipe_peek(reader)) continue;
        uint32_t taken = reader->taken;
        collect_from(self, way, source, reader);
        moved |= reader->taken != taken;
    }
    return moved;
}

taken_mail queues_open(mail_buffer *single, covey_lane which) {
    return (taken_mail){
        {single->source, (int)single->stamp, which, queues_payload(single), single->total}, single};
}

taken_mail queues_take(mail_queues *self, covey_lane which) {
    mail_lane *way = &self->lanes[which];
    mail_buffer *head = way->inbox.first;
    if (head->stamp == STAMP_NOTICE) follow_notice(self, head);
    taken_mail taken = queues_open(head, which);
    if (is_batch(head)) {
        const record *header = (const record *)(head->data + head->done);
        taken.mail.command = (int)header->command;
        taken.mail.data = header + 1;
        taken.mail.bytes = header->bytes;
        head->done += record_bytes(header->bytes);
    }
    self->incoming--;
    if (--head->messages > 0)
        head->references++;
    else
        way->inbox_bytes -= buffer_footprint(buffer_dequeue(&way->inbox));
    return taken;
}

mail_buffer *queues_hand_over(mail_queues *self, taken_mail *taken) {
    mail_buffer *own = taken->buffer;
    if (is_batch(own)) {
        if (!(own = buffer_create(&self->spares, taken->mail.bytes))) return NULL;
        memcpy(own->data, taken->mail.data, taken->mail.bytes);
    } else {
        taken->buffer = NULL;
    }
    return own;
}

bool queues_advance(engine *base) {
    mail_queues *self = (mail_queues *)base;
    bool moved = false;
    size_t backlog_bytes = 0;
    for (int which = COVEY_PRIORITY; which >= COVEY_ORDINARY; which--) {
        mail_lane *way = &self->lanes[which];
        for (int place = way->behind_count - 1; place >= 0; place--) {
            moved |= push_backlog(self, which, way->behind[place]);
            forget_if_caught_up(way, place);
        }
        backlog_bytes += way->backlog_bytes;
        if (which >= MAIL_LANES - self->listening) moved |= queues_collect(self, which);
    }
    if (self->congested && backlog_bytes < self->limit) {
        self->congested = false;
        queues_broadcast(self, COVEY_PRIORITY, STAMP_RESUME, NULL, 0);
        moved = true;
    }
    if (!self->outgoing && !self->listening && !self->needs_peers) engine_rest(base);
    return moved;
}

/* No rank leaves a mailbox before all have settled, so any that is gone is a loss. */
void queues_inspect(engine *base, inspection *found) {
    mail_queues *self = (mail_queues *)base;
    covey_group *group = base->group;
    inspect_work(found, group, 0, self->listening && self->needs_peers, "a mailbox%s",
                 self->outgoing ? " whose mail is not being served" : "");
    for (int which = 0; which < MAIL_LANES; which++)
        for (int place = 0; place < self->lanes[which].behind_count; place++) {
            int to = self->lanes[which].behind[place];
            inspect_writer(found, to, peer_writer(group, pipes_of(which), to), true);
        }
    for (int source = 0; (self->needs_peers || self->listening) && source < group->size; source++) {
        if (source == group->rank) continue;
        if (self->needs_peers)
            inspect_reader(found, source,
                           peer_reader_if_used(group, pipes_of(COVEY_PRIORITY), source));
        if (self->listening) inspect_blocker(found, source, true);
    }
}

void queues_abandon(engine *base, covey_status why) {
    (void)why;
    engine_rest(base);
}

bool queues_init(mail_queues *self, const engine_class *class, covey_group *group, size_t limit) {
    *self = (mail_queues){.engine = {.class = class, .group = group}, .limit = limit};
    pool_init(&self->spares, SPARE_BYTES, sizeof(mail_buffer));
    size_t ranks = (size_t)group->size;
    for (mail_lane *way = self->lanes; way != self->lanes + MAIL_LANES; way++) {
        way->backlogs = calloc(ranks, sizeof *way->backlogs);
        way->behind = calloc(ranks, sizeof *way->behind);
        way->arriving = calloc(ranks, sizeof(mail_buffer *));
        if (!way->backlogs || !way->behind || !way->arriving) return false;
    }
    self->maps = calloc(ranks, sizeof(store_map *));
    return self->maps;
}

void queues_destroy(mail_queues *self) {
    engine_rest(&self->engine);
    for (mail_lane *way = self->lanes; way != self->lanes + MAIL_LANES; way++) {
        for (int place = 0; place < way->behind_count; place++)
            for (buffer_queue *backlog = &way->backlogs[way->behind[place]]; backlog->first;)
                leave_backlog(self, way, buffer_dequeue(backlog));
        for (int source = 0; way->arriving && source < self->engine.group->size; source++)
            free(way->arriving[source]);
        while (way->inbox.first) free(buffer_dequeue(&way->inbox));
        free(way->backlogs);
        free(way->behind);
        free((void *)way->arriving);
    }
    for (int source = 0; self->maps && source < self->engine.group->size; source++)
        store_map_release(self->maps[source]);
    free((void *)self->maps);
    store_destroy(&self->store, self->engine.group->family->epoch);
    pool_destroy(&self->spares);
}
