/* Rank 0 reads the pieces into a ring and keeps each worker supplied. Whenever the oldest piece is
 * not back yet, it parses a new one itself, so the work balances at any ratio of parsing to
 * learning. Threads pass a job's address; processes pass the text and the batch. */
#include "learn/linear/pipeline.h"

#include <covey/message.h>

/* More workers than this would only wait for rank 0. */
enum { MAX_WORKERS = 8, JOBS_PER_WORKER = 4, RING = 2 * MAX_WORKERS * JOBS_PER_WORKER };

/* Other tags toward a worker are the text's format. */
enum { TAG_STOP = 100, TAG_PARSED, TAG_FAILED };

typedef struct job {
    piece piece;
    const covey_linear_data *table; /* if not NULL, these rows of its matrix stand for the piece */
    row_range rows;
    buffer parsed;
    int worker; /* who has it now; 0 once it is done */
    bool failed;
    covey_request *sending;
} job;

typedef struct pipeline {
    covey_group *group;
    parser *lines;
    source *from;
    int workers, held[MAX_WORKERS + 1];
    size_t ring_size, oldest, next;
    row_range rows; /* the latest of a matrix */
    bool ended;
    job ring[RING];
} pipeline;

static int worker_count(const covey_group *group) {
    return group ? (int)smaller((size_t)covey_size(group) - 1, MAX_WORKERS) : 0;
}

static bool parse_fails(parser *lines, job *work) {
    if (work->table) return parse_rows(lines, work->table, work->rows, &work->parsed) != COVEY_OK;
    return parse_text(lines, &work->piece.text, work->piece.format, &work->parsed) != COVEY_OK;
}

/* The message is on the thread that failed, so a bad row is met again here. */
static covey_status failure_of(parser *lines, job *work) {
    if (work->table) COVEY_TRY(parse_rows(lines, work->table, work->rows, &work->parsed));
    return out_of_memory();
}

static covey_status serve_threads(covey_group *group, parser *lines) {
    for (;;) {
        void *work;
        covey_envelope envelope;
        COVEY_TRY(covey_receive(group, &work, sizeof work, 0, COVEY_ANY_TAG, &envelope));
        if (envelope.tag == TAG_STOP) return COVEY_OK;
        COVEY_TRY(
            covey_send(group, NULL, 0, 0, parse_fails(lines, work) ? TAG_FAILED : TAG_PARSED));
    }
}

static covey_status receive_into(covey_group *group, const covey_envelope *envelope, buffer *to) {
    if (buffer_reserve(to, envelope->bytes) != COVEY_OK) return covey_abort(group, covey_error());
    to->size = envelope->bytes;
    return covey_receive(group, to->bytes, to->size, envelope->source, envelope->tag, NULL);
}

static covey_status serve_processes(covey_group *group, parser *lines, job *ring) {
    for (size_t turn = 0;; turn++) {
        job *work = &ring[turn % JOBS_PER_WORKER];
        covey_envelope envelope;
        COVEY_TRY(covey_wait(&work->sending));
        COVEY_TRY(covey_probe(group, 0, COVEY_ANY_TAG, &envelope));
        COVEY_TRY(receive_into(group, &envelope, &work->piece.text));
        if (envelope.tag == TAG_STOP) return COVEY_OK;
        work->piece.format = (covey_linear_format)envelope.tag;
        int tag = parse_fails(lines, work) ? TAG_FAILED : TAG_PARSED;
        COVEY_TRY(
            covey_isend(group, work->parsed.bytes, work->parsed.size, 0, tag, &work->sending));
    }
}

static job *job_at(pipeline *self, size_t index) { return &self->ring[index % self->ring_size]; }

static bool has_room(const pipeline *self) {
    if (self->ended || self->next - self->oldest == self->ring_size) return false;
    return self->next == self->oldest || !self->from->answered || !source_would_wait(self->from);
}

/* Reads a piece and gives it to `worker`, or parses it here if that is 0. */
static covey_status start_job(pipeline *self, int worker) {
    job *work = job_at(self, self->next);
    if (self->from->data->matrix) {
        work->table = self->from->data;
        work->rows = self->rows = next_rows(work->table->matrix, self->rows);
    } else {
        COVEY_TRY(source_next_piece(self->from, &work->piece));
    }
    self->ended = work->table ? work->rows.first == work->rows.end : !work->piece.text.size;
    if (self->ended) return COVEY_OK;
    self->next++;
    work->worker = worker;
    if (!worker) {
        work->failed = parse_fails(self->lines, work);
        return COVEY_OK;
    }
    self->held[worker]++;
    void *address = work;
    if (covey_is_threads(self->group))
        return covey_send(self->group, &address, sizeof address, worker, 0);
    return covey_isend(self->group, work->piece.text.bytes, work->piece.text.size, worker,
                       (int)work->piece.format, &work->sending);
}

/* A worker answers in the order in which it was asked. */
static covey_status take_answer(pipeline *self, const covey_envelope *envelope) {
    size_t index = self->oldest;
    while (job_at(self, index)->worker != envelope->source) index++;
    job *work = job_at(self, index);
    COVEY_TRY(covey_is_threads(self->group)
                  ? covey_receive(self->group, NULL, 0, envelope->source, envelope->tag, NULL)
                  : receive_into(self->group, envelope, &work->parsed));
    self->held[work->worker]--;
    work->worker = 0;
    work->failed = envelope->tag == TAG_FAILED;
    return covey_wait(&work->sending);
}

static covey_status await_job(pipeline *self, const job *work) {
    while (work->worker) {
        covey_envelope envelope;
        COVEY_TRY(covey_probe(self->group, work->worker, COVEY_ANY_TAG, &envelope));
        COVEY_TRY(take_answer(self, &envelope));
    }
    return COVEY_OK;
}

static covey_status tend_workers(pipeline *self) {
    for (int worker = 1; worker <= self->workers; worker++) {
        for (bool found = true; found && self->held[worker];) {
            covey_envelope envelope;
            COVEY_TRY(covey_iprobe(self->group, worker, COVEY_ANY_TAG, &envelope, &found));
            if (found) COVEY_TRY(take_answer(self, &envelope));
        }
        while (self->held[worker] < JOBS_PER_WORKER && has_room(self))
            COVEY_TRY(start_job(self, worker));
    }
    return COVEY_OK;
}

static covey_status lead(pipeline *self, batch_fn *take, void *context) {
    uint64_t lines = 0;
    uint32_t file = 0;
    while (!self->ended || self->oldest < self->next) {
        COVEY_TRY(tend_workers(self));
        job *work = job_at(self, self->oldest);
        if (self->oldest == self->next || work->worker) {
            COVEY_TRY(has_room(self) ? start_job(self, 0) : await_job(self, work));
            continue;
        }
        self->oldest++;
        if (work->failed) return failure_of(self->lines, work);
        batch *examples = batch_in(&work->parsed);
        examples->first_line = file == work->piece.file ? lines : 0;
        examples->file = file = work->piece.file;
        lines = examples->first_line + examples->lines;
        COVEY_TRY(take(examples, context));
    }
    const source *from = self->from;
    if (!from->overlong) return COVEY_OK;
    batch unread = {.file = (uint32_t)from->next_file - 1};
    unread.first_line = unread.file == file ? lines : 0;
    return at_line(from->data, from->shard, &unread, 1,
                   BAD_DATA("the line is longer than %d MiB", MAX_LINE_BYTES >> 20));
}

static covey_status dismiss_workers(pipeline *self) {
    for (; self->oldest < self->next; self->oldest++)
        COVEY_TRY(await_job(self, job_at(self, self->oldest)));
    for (int worker = 1; worker <= self->workers; worker++)
        COVEY_TRY(covey_send(self->group, NULL, 0, worker, TAG_STOP));
    return COVEY_OK;
}

covey_status pipeline_run(covey_group *group, parser *lines, source *from, batch_fn *take,
                          void *context) {
    int workers = worker_count(group), rank = group ? covey_rank(group) : 0;
    if (rank > workers) return COVEY_OK;
    pipeline *self = calloc(1, sizeof *self);
    if (!self) return group ? covey_abort(group, "out of memory") : out_of_memory();
    self->group = group;
    self->lines = lines;
    self->from = from;
    self->workers = workers;
    self->ring_size = workers ? 2 * (size_t)workers * JOBS_PER_WORKER : 1;
    covey_status status;
    if (rank) {
        status = covey_is_threads(group) ? serve_threads(group, lines)
                                         : serve_processes(group, lines, self->ring);
    } else {
        status = lead(self, take, context);
        covey_status dismissed = dismiss_workers(self);
        /* In a failed group a thread may still be parsing into the ring, so that stays. */
        if (dismissed != COVEY_OK) return dismissed; /* NOLINT(clang-analyzer-unix.Malloc) */
    }
    for (job *work = self->ring; work < self->ring + RING; work++) {
        covey_status sent = covey_wait(&work->sending);
        if (status == COVEY_OK) status = sent;
        buffer_free(&work->piece.text);
        buffer_free(&work->parsed);
    }
    free(self);
    return status;
}
