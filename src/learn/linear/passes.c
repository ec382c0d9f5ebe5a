/* Getting batches to the ranks that work on them. */
#include "learn/agree.h"
#include "learn/linear/lbfgs.h"
#include "learn/linear/pipeline.h"
#include "learn/linear/print.h"
#include "learn/linear/run.h"

#include <covey/covey.h>
#include <covey/message.h>

static covey_status pass_over(run *self, batch *examples) {
    COVEY_TRY(check_interrupt(self->options));
    covey_status status = (self->surveying ? online_survey : online_batch)(&self->online, examples);
    if (status == COVEY_OK) return flush_printing(self->options);
    if (status != COVEY_ERR_DATA) return status;
    return at_line(self->data, self->shard, examples, self->online.walker.line, status);
}

static covey_status note_bad_lines(run *self, const batch *examples) {
    covey_linear_result *result = self->result;
    if (!result->skipped_lines) {
        covey_status status = at_line(self->data, self->shard, examples, examples->first_bad_line,
                                      BAD_DATA("%s", examples->problem));
        if (!self->data->skip_bad_lines) return status;
        snprintf(result->first_skipped, sizeof result->first_skipped, "%s", covey_error());
    }
    result->skipped_lines += examples->bad_lines;
    return COVEY_OK;
}

static bool keeps_cache(const run *self) {
    return self->storing && self->cache.size <= self->store.budget;
}

static covey_status take_batch(batch *examples, void *context) {
    run *self = context;
    if (examples->bad_lines) COVEY_TRY(note_bad_lines(self, examples));
    if (!self->cache.mapping) examples->first_example = self->examples;
    self->examples += examples->examples;
    if (examples->largest_index > self->result->largest_index)
        self->result->largest_index = examples->largest_index;
    double began = covey_seconds();
    COVEY_TRY(covey_phase_begin(self->group, "learn"));
    covey_status status = pass_over(self, examples);
    covey_phase_end(self->group);
    self->result->read_seconds -= covey_seconds() - began;
    COVEY_TRY(status);
    cache_write(&self->cache, examples);
    if (!self->storing) return COVEY_OK;
    if (!self->cache.mapping) return store_add(&self->store, examples);
    if (keeps_cache(self)) return store_borrow(&self->store, examples);
    return store_refer(&self->store, self->cache.mapped,
                       (size_t)((char *)examples - self->cache.mapping), examples->bytes);
}

/* A second thread checks the cache one stretch ahead of the reader, which also maps its pages. */
typedef struct check_request {
    const cache *cache; /* NULL: there are no more */
    size_t from;
} check_request;

static covey_status serve_checks(covey_group *group) {
    for (;;) {
        check_request request;
        COVEY_TRY(covey_receive(group, &request, sizeof request, 0, 0, NULL));
        if (!request.cache) return COVEY_OK;
        size_t reached = cache_check(request.cache, request.from);
        COVEY_TRY(covey_send(group, &reached, sizeof reached, 0, 0));
    }
}

/* Takes the answer to the last request, and makes the next. */
static covey_status renew_check(run *self, const cache *next) {
    COVEY_TRY(covey_receive(self->group, &self->cache.checked, sizeof(size_t), 1, 0, NULL));
    check_request request = {next, self->cache.checked};
    return covey_send(self->group, &request, sizeof request, 1, 0);
}

static covey_status take_cached_batches(run *self, bool helped) {
    for (;;) {
        batch *examples;
        if (helped && self->cache.offset >= self->cache.checked)
            COVEY_TRY(renew_check(self, &self->cache));
        COVEY_TRY(cache_read(&self->cache, keeps_cache(self), &examples));
        if (!examples) return COVEY_OK;
        COVEY_TRY(take_batch(examples, self));
    }
}

static covey_status read_cache(run *self) {
    covey_group *group = self->group;
    bool helped = !self->sharded && covey_is_threads(group) && covey_size(group) > 1;
    if (!self->reads) return helped && covey_rank(group) == 1 ? serve_checks(group) : COVEY_OK;
    if (!helped) return take_cached_batches(self, false);
    check_request first = {&self->cache, self->cache.offset};
    COVEY_TRY(covey_send(group, &first, sizeof first, 1, 0));
    covey_status status = take_cached_batches(self, true), dismissed = renew_check(self, NULL);
    return status != COVEY_OK ? status : dismissed;
}

static covey_status read_shard(run *self, parser *lines) {
    covey_linear_data data = *self->data;
    if (lines->draft.keep_names) data.cache = NULL;
    if (self->reads) cache_open(&self->cache, &data, self->shard, &lines->draft);
    /* Other processes cannot see a matrix. */
    struct {
        bool alone, cached;
    } plan = {self->sharded || (data.matrix && !covey_is_threads(self->group)),
              self->cache.mapping};
    if (!self->sharded) COVEY_TRY(covey_broadcast(self->group, &plan, sizeof plan, COVEY_U8, 0));
    self->online.read_only = self->result->cache_used = self->cache.mapping;
    if (plan.cached) return read_cache(self);
    if (plan.alone && !self->reads) return COVEY_OK;
    covey_status status =
        pipeline_run(plan.alone ? NULL : self->group, lines, &self->source, take_batch, self);
    source_release(&self->source);
    return status;
}

covey_status first_pass(run *self) {
    double began = covey_seconds();
    parser lines;
    parser_init(&lines, self->model, self->rules);
    COVEY_TRY(covey_phase_begin(self->group, "read"));
    covey_status status = read_shard(self, &lines);
    /* Ctrl-C also ends the program that fills a pipe, which looks like the data's end. */
    if (status == COVEY_OK) status = check_interrupt(self->options);
    cache_close(&self->cache, status == COVEY_OK);
    parser_free(&lines);
    status = agree(self->group, status);
    covey_phase_end(self->group);
    self->result->read_seconds += covey_seconds() - began;
    return status;
}

static covey_status pass_over_store(run *self, const store *batches, size_t first, size_t step) {
    buffer scratch = {0};
    covey_status status = COVEY_OK;
    for (size_t i = first; i < batches->count && status == COVEY_OK; i += step) {
        batch *examples;
        status = store_get(batches, i, &scratch, &examples);
        if (status == COVEY_OK) status = pass_over(self, examples);
    }
    buffer_free(&scratch);
    return status;
}

static covey_status end_learning(run *self, covey_status status) {
    status = agree(self->group, status);
    covey_phase_end(self->group);
    return status;
}

covey_status stored_pass(run *self) {
    COVEY_TRY(covey_phase_begin(self->group, "learn"));
    return end_learning(self, self->reads ? pass_over_store(self, &self->store, 0, 1) : COVEY_OK);
}

/* Works with rank 0's model and store, unless a deadline has made that rank give up on this one. */
static covey_status help_to_close(run *self, run *first, const model_state *state) {
    if (pthread_rwlock_tryrdlock(&first->lent) != 0)
        return covey_set_error(COVEY_ERR_ABORTED, "rank 0 has given up");
    self->online.walker.model = self->online.model = first->model;
    self->online.state = *state;
    self->online.printing = false;
    self->data = first->data;
    covey_status status = pass_over_store(self, &first->store, (size_t)covey_rank(self->group),
                                          (size_t)covey_size(self->group));
    pthread_rwlock_unlock(&first->lent);
    return status;
}

covey_status closing_pass(run *self) {
    covey_group *group = self->group;
    if (self->sharded || !covey_is_threads(group)) return stored_pass(self);
    struct {
        run *address;
        model_state state;
        bool in_order;
    } first = {self, self->online.state, self->online.printing || self->online.named};
    COVEY_TRY(covey_broadcast(group, &first, sizeof first, COVEY_U8, 0));
    if (first.in_order) return stored_pass(self);
    COVEY_TRY(covey_phase_begin(group, "learn"));
    if (!self->reads) return end_learning(self, help_to_close(self, first.address, &first.state));
    covey_status status =
        end_learning(self, pass_over_store(self, &self->store, 0, (size_t)covey_size(group)));
    /* The caller may free the model next. */
    if (status != COVEY_OK) pthread_rwlock_wrlock(&self->lent);
    return status;
}

/* Batch i goes to rank i modulo `ranks`. */
static covey_status deal_batches(run *self, size_t count, size_t ranks, buffer *scratch) {
    covey_group *group = self->group;
    size_t rank = (size_t)covey_rank(group);
    for (size_t i = 0; i < count; i++) {
        batch *examples;
        covey_envelope envelope;
        if (!rank && i % ranks) {
            COVEY_TRY(store_get(&self->store, i, scratch, &examples));
            COVEY_TRY(covey_send(group, examples, examples->bytes, (int)(i % ranks), 0));
        } else if (rank && i % ranks == rank) {
            COVEY_TRY(covey_probe(group, 0, 0, &envelope));
            COVEY_TRY(buffer_reserve(scratch, envelope.bytes));
            COVEY_TRY(covey_receive(group, scratch->bytes, envelope.bytes, 0, 0, NULL));
            COVEY_TRY(store_add(&self->store, batch_in(scratch)));
        }
    }
    return COVEY_OK;
}

/* Each rank that has examples needs a table, so on a host with many cores some may have to idle. */
static size_t ranks_with_room(const run *self) {
    size_t ranks = (size_t)covey_size(self->group), room = memory_room();
    size_t host_ranks = ranks_per_host(self->group);
    room -= smaller(lbfgs_most_bytes(self->model, self->options, host_ranks), room / 4 * 3);
    size_t tables = room / (self->model->slot_count * sizeof(slot));
    return smaller(tables ? tables : 1, ranks);
}

static covey_status share_store(run *self, objective *problem) {
    covey_group *group = self->group;
    struct {
        const store *address;
        size_t count, ranks;
    } first = {&self->store, self->store.count, self->reads ? ranks_with_room(self) : 0};
    COVEY_TRY(covey_broadcast(group, &first, sizeof first, COVEY_U8, 0));
    if (covey_is_threads(group) || self->reads) {
        problem->store = first.address;
        size_t rank = (size_t)covey_rank(group);
        problem->first_batch = rank < first.ranks ? rank : first.count;
        problem->batch_step = first.ranks;
    }
    if (covey_is_threads(group)) return COVEY_OK;
    buffer scratch = {0};
    covey_status status = deal_batches(self, first.count, first.ranks, &scratch);
    buffer_free(&scratch);
    return status == COVEY_OK ? status : covey_abort(group, covey_error());
}

covey_status minimise(run *self) {
    objective problem = {.group = self->group,
                         .model = self->model,
                         .options = self->options,
                         .holds_model = self->reads,
                         .holdout = self->online.holdout,
                         .examples = self->examples,
                         .store = &self->store,
                         .batch_step = 1};
    COVEY_TRY(covey_phase_begin(self->group, "lbfgs"));
    covey_status status = self->sharded ? COVEY_OK : share_store(self, &problem);
    if (status == COVEY_OK) status = lbfgs_minimise(&problem, self->result);
    objective_free(&problem);
    covey_phase_end(self->group);
    return status;
}
