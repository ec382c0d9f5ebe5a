/* A factor's storage, its Gram matrix, and its travel between ranks. */
#include "learn/agree.h"
#include "learn/nmf/engine.h"

enum { ROOT_LINES = 2048 /* that rank 0 sends or receives in one round, over all ranks */ };

typedef struct owned {
    share held;
    size_t first, count;
} owned;

/* The lines that any rank of the whole group owns. */
static owned owned_by(const covey_nmf_input *input, const axis *along, size_t rank) {
    size_t grid_columns = input->block.columns.parts;
    size_t row = rank / grid_columns, column = rank % grid_columns;
    owned lines = {.held = along->held};
    lines.held.part = along->is_rows ? row : column;
    size_t held = share_count(&lines.held), owners = (size_t)covey_size(along->group);
    size_t owner = along->is_rows ? column : row;
    lines.first = held * owner / owners;
    lines.count = held * (owner + 1) / owners - lines.first;
    return lines;
}

covey_status side_create(engine *e, side *s, const axis *along) {
    owned lines = owned_by(e->input, along, (size_t)covey_rank(e->input->group));
    size_t held = share_count(&along->held), owners = (size_t)covey_size(along->group);
    *s = (side){.axis = along,
                .unit = sqrt(e->input->scale),
                .first = lines.first,
                .own = lines.count,
                .stale = true};
    COVEY_TRY(array_alloc(&s->counts, owners, sizeof *s->counts));
    for (size_t i = 0; i < owners; i++)
        s->counts[i] = (held * (i + 1) / owners - held * i / owners) * e->width;
    COVEY_TRY(array_alloc(&s->moments, (e->k + 1) * e->k, sizeof *s->moments));
    COVEY_TRY(array_reserve(&s->panels, side_bytes(e, s), 1));
    COVEY_TRY(array_reserve(&s->previous, side_bytes(e, s), 1));
    if (s == &e->u && owners == 1) return COVEY_OK;
    COVEY_TRY(array_reserve(&s->lines, held * e->width, e->kernels->size));
    return array_reserve(&s->sums, held * e->width, e->kernels->size);
}

covey_status side_claim(const engine *e, side *s, bool solves) {
    if (solves || s->lines) COVEY_TRY(array_claim(s->panels, side_bytes(e, s), 1));
    if (solves) COVEY_TRY(array_claim(s->previous, side_bytes(e, s), 1));
    if (!s->lines) return COVEY_OK;
    size_t count = share_count(&s->axis->held) * e->width;
    if (!s->line_users || covey_rank(s->axis->group) == 0)
        COVEY_TRY(array_claim(s->lines, count, e->kernels->size));
    return array_claim(s->sums, count, e->kernels->size);
}

covey_status side_pool_lines(engine *e, side *s) {
    covey_group *owners = s->axis->group;
    if (covey_size(owners) == 1 || !covey_is_threads(e->input->group)) return COVEY_OK;
    const bool first = covey_rank(owners) == 0;
    covey_status status = first ? array_alloc(&s->line_users, 1, sizeof *s->line_users) : COVEY_OK;
    if (s->line_users) atomic_init(s->line_users, 1);
    COVEY_TRY(agree(e->input->group, status));
    /* The others are counted before they can see the lines, and the first could free them. */
    if (s->line_users) atomic_store(s->line_users, (size_t)covey_size(owners));
    void *pool[] = {s->lines, s->line_users};
    COVEY_TRY(covey_broadcast(owners, pool, sizeof pool, COVEY_U8, 0));
    if (!first) array_free(s->lines);
    s->lines = pool[0];
    s->line_users = pool[1];
    return COVEY_OK;
}

void side_keep_only_factor(side *s) {
    if (!s->line_users || atomic_fetch_sub(s->line_users, 1) == 1) {
        array_free(s->lines);
        array_free(s->line_users);
    }
    array_free(s->sums);
    array_free(s->previous);
    s->previous = s->lines = s->sums = NULL;
    s->line_users = NULL;
}

void side_free(side *s) {
    side_keep_only_factor(s);
    void *arrays[] = {s->counts, s->moments, s->panels};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) array_free(arrays[i]);
    *s = (side){0};
}

void panels_to_lines(const engine *e, const void *panels, size_t count, void *lines) {
    for (size_t i = 0; i < count; i += PANEL)
        e->kernels->transpose(panel_at(e, panels, i), e->k, PANEL,
                              real_at(e->kernels, lines, i * e->width), smaller(PANEL, count - i),
                              e->width);
}

/* Adds lines' * lines to the upper triangle of `gram`. */
static void add_gram(const nmf_kernels *kernels, const void *lines, size_t count, size_t k,
                     size_t width, void *partial, double *gram) {
    const size_t band = kernels->lanes < 8 ? 8 : kernels->lanes;
    for (size_t t = 0; t < k; t += band) {
        const void *from = real_at(kernels, lines, t);
        kernels->product(&(product_args){.rows = smaller(band, k - t),
                                         .width = width - t,
                                         .depth = count,
                                         .a = from,
                                         .a_row_stride = 1,
                                         .a_depth_stride = width,
                                         .b = from,
                                         .b_stride = width,
                                         .c = real_at(kernels, partial, t * width + t),
                                         .c_stride = width});
    }
    kernels->add_triangle(partial, k, width, gram);
}

static void mirror(double *gram, size_t k) {
    for (size_t t = 0; t < k; t++)
        for (size_t s = 0; s < t; s++) gram[t * k + s] = gram[s * k + t];
}

void side_add_moments(engine *e, side *s, const void *lines, size_t count) {
    const nmf_kernels *kernels = e->kernels;
    stopwatch_switch(e->watch, STAGE_GRAM);
    add_gram(kernels, lines, count, e->k, e->width, e->partial_gram, s->moments);
    if (!e->need_column_sums) return;
    double one;
    real_set(kernels, &one, 0, 1);
    kernels->product(&(product_args){.rows = 1,
                                     .width = e->width,
                                     .depth = count,
                                     .a = &one,
                                     .b = lines,
                                     .b_stride = e->width,
                                     .c = e->partial_gram});
    for (size_t t = 0; t < e->k; t++)
        s->moments[e->k * e->k + t] += real_get(kernels, e->partial_gram, t);
}

covey_status side_reduce_moments(engine *e, side *s) {
    stopwatch_switch(e->watch, STAGE_ALLREDUCE);
    COVEY_TRY(covey_allreduce(e->input->group, s->moments, s->moments, (e->k + 1) * e->k, COVEY_F64,
                              COVEY_SUM));
    mirror(s->moments, e->k);
    s->stale = s->shared = false;
    return COVEY_OK;
}

covey_status side_refresh(engine *e, side *s) {
    if (!s->stale) return COVEY_OK;
    memset(s->moments, 0, (e->k + 1) * e->k * sizeof *s->moments);
    for (size_t i = 0; i < s->own; i += e->walk.capacity) {
        size_t count = smaller(e->walk.capacity, s->own - i);
        void *lines =
            s->lines ? real_at(e->kernels, s->lines, (s->first + i) * e->width) : e->strip_lines;
        stopwatch_switch(e->watch, STAGE_GRAM);
        panels_to_lines(e, panel_at(e, s->panels, i), count, lines);
        side_add_moments(e, s, lines, count);
    }
    return side_reduce_moments(e, s);
}

covey_status side_share(engine *e, side *s) {
    COVEY_TRY(side_refresh(e, s));
    /* Pooled lines are whole already: summing the moments waited for every owner. */
    if (s->shared || s->line_users || covey_size(s->axis->group) == 1) return COVEY_OK;
    stopwatch_switch(e->watch, STAGE_ALLGATHER);
    s->shared = true;
    return covey_allgatherv(s->axis->group, real_at(e->kernels, s->lines, s->first * e->width),
                            s->lines, s->counts, NULL, e->kernels->type);
}

covey_status side_precise_gram(engine *e, const side *s, double *gram) {
    const nmf_kernels *doubles = e->input->doubles;
    const size_t k = e->k, width = whole_vectors(doubles, k), step = e->walk.capacity;
    double *wide = NULL;
    covey_status status =
        agree(e->input->group, array_alloc(&wide, (step + k) * width, sizeof *wide));
    memset(gram, 0, k * k * sizeof *gram);
    for (size_t i = 0; status == COVEY_OK && i < s->own; i += step) {
        size_t count = smaller(step, s->own - i);
        panels_to_lines(e, panel_at(e, s->panels, i), count, e->strip_lines);
        doubles->convert(e->strip_lines, e->kernels->type, e->width, count, width, 1, wide, width);
        add_gram(doubles, wide, count, k, width, wide + step * width, gram);
    }
    array_free(wide);
    COVEY_TRY(status);
    COVEY_TRY(covey_allreduce(e->input->group, gram, gram, k * k, COVEY_F64, COVEY_SUM));
    mirror(gram, k);
    return COVEY_OK;
}

/* In each round, `step` lines of every rank pass through rank 0's buffer. */
typedef struct relay {
    size_t ranks, step, longest;
    bool root;
    void *buffer;
} relay;

static covey_status relay_create(const engine *e, const side *s, relay *r) {
    covey_group *group = e->input->group;
    *r = (relay){.ranks = (size_t)covey_size(group), .root = covey_rank(group) == 0};
    r->step = smaller(e->walk.capacity, divide_up(ROOT_LINES, r->ranks * PANEL) * PANEL);
    for (size_t rank = 0; rank < r->ranks; rank++) {
        size_t count = owned_by(e->input, s->axis, rank).count;
        if (count > r->longest) r->longest = count;
    }
    size_t lines = r->root ? r->ranks * r->step : 0;
    return agree(group, array_alloc(&r->buffer, lines * e->width, e->kernels->size));
}

/* Puts one rank's lines of a round where they belong in W (a row each) or H (a column each). */
static void place_lines(const engine *e, const side *s, const owned *from, size_t first,
                        size_t count, const void *lines, void *values) {
    const nmf_kernels *kernels = e->kernels;
    size_t places[PANEL];
    for (size_t start = 0; start < count; start += PANEL) {
        size_t part = smaller(PANEL, count - start);
        const void *source = real_at(kernels, lines, start * e->width);
        for (size_t i = 0; i < part; i++)
            places[i] = share_global(&from->held, from->first + first + start + i);
        for (size_t i = 0; s->axis->is_rows && i < part; i++)
            memcpy(real_at(kernels, values, places[i] * e->k),
                   real_at(kernels, source, i * e->width), e->k * kernels->size);
        for (size_t t = 0; !s->axis->is_rows && t < e->k; t++)
            for (size_t i = 0; i < part; i++)
                real_set(kernels, values, t * from->held.size + places[i],
                         real_get(kernels, source, i * e->width + t));
    }
}

static covey_status collect_round(engine *e, const side *s, const relay *r, size_t first,
                                  const double *scales, void *values) {
    const nmf_kernels *kernels = e->kernels;
    for (size_t i = first; i < smaller(first + r->step, s->own); i += PANEL) {
        for (size_t t = 0; t < e->k; t++)
            kernels->convert(real_at(kernels, panel_at(e, s->panels, i), t * PANEL), kernels->type,
                             0, 1, PANEL, (scales ? scales[t] : 1) / s->unit,
                             real_at(kernels, e->panel, t * PANEL), 0);
        panels_to_lines(e, e->panel, PANEL,
                        real_at(kernels, e->strip_lines, (i - first) * e->width));
    }
    COVEY_TRY(covey_gather(e->input->group, e->strip_lines, r->buffer, r->step * e->width,
                           kernels->type, 0));
    for (size_t rank = 0; r->root && rank < r->ranks; rank++) {
        owned from = owned_by(e->input, s->axis, rank);
        if (first < from.count)
            place_lines(e, s, &from, first, smaller(r->step, from.count - first),
                        real_at(kernels, r->buffer, rank * r->step * e->width), values);
    }
    return COVEY_OK;
}

covey_status side_collect(engine *e, const side *s, const double *scales, void *values) {
    relay r;
    covey_status status = relay_create(e, s, &r);
    for (size_t first = 0; status == COVEY_OK && first < r.longest; first += r.step)
        status = collect_round(e, s, &r, first, scales, values);
    array_free(r.buffer);
    return status;
}

static covey_status distribute_round(engine *e, side *s, const relay *r, size_t first,
                                     const covey_matrix *matrix) {
    const nmf_kernels *kernels = e->kernels;
    for (size_t rank = 0; r->root && rank < r->ranks; rank++) {
        owned to = owned_by(e->input, s->axis, rank);
        for (size_t i = first; i < smaller(first + r->step, to.count); i++) {
            size_t line = share_global(&to.held, to.first + i);
            size_t at = (rank * r->step + i - first) * e->width;
            for (size_t t = 0; t < e->k; t++)
                real_set(kernels, r->buffer, at + t,
                         s->unit * (s->axis->is_rows ? matrix_get(matrix, line, t)
                                                     : matrix_get(matrix, t, line)));
        }
    }
    COVEY_TRY(covey_scatter(e->input->group, r->buffer, e->strip_lines, r->step * e->width,
                            kernels->type, 0));
    for (size_t i = first; i < smaller(first + r->step, s->own); i += PANEL)
        kernels->transpose(real_at(kernels, e->strip_lines, (i - first) * e->width),
                           smaller(PANEL, s->own - i), e->width, panel_at(e, s->panels, i), e->k,
                           PANEL);
    return COVEY_OK;
}

covey_status side_distribute(engine *e, side *s, const covey_matrix *matrix) {
    relay r;
    covey_status status = relay_create(e, s, &r);
    for (size_t first = 0; status == COVEY_OK && first < r.longest; first += r.step)
        status = distribute_round(e, s, &r, first, matrix);
    array_free(r.buffer);
    s->stale = true;
    return status;
}
