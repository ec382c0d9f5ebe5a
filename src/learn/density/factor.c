#include "learn/density/factor.h"

#include "data/stream.h"
#include "learn/density/lapack.h"

#include <math.h>

enum { MOST_SPARE = 256 }; /* columns kept free for later points */

static bool is_right(uint32_t node) { return node > 1 && node & level_start(node) >> 1; }
static uint32_t mirror_of(uint32_t node) { return node ^ (level_start(node) - 1); }

static covey_status not_definite(double lambda) {
    return BAD_DATA("the system is not positive definite with lambda %g; give a larger one",
                    lambda);
}

double head_bytes(size_t dims, int level) {
    double bytes = 0;
    for (size_t odd = 0; odd < (size_t)level; odd++)
        bytes += pow(regular_block_count(dims, level, odd), 2) * sizeof(double);
    return bytes;
}

/* After the change of basis, a point stands for the function that is odd in those dimensions where
 * it lies right of the centre. Returns how many they are, with the point that has them first, and
 * the coarsest point that has the same ones. */
static size_t classify(const point_set *set, size_t id, uint32_t *sorted, uint32_t *pattern) {
    const uint32_t *point = point_at(set, id);
    uint32_t arranged[MAX_DIMS], coarsest[MAX_DIMS];
    size_t odd = 0;
    for (size_t k = 0; k < set->dims; k++) {
        coarsest[k] = is_right(point[k]) ? 3 : 1;
        if (is_right(point[k])) arranged[odd++] = point[k];
    }
    for (size_t k = 0, next = odd; k < set->dims; k++)
        if (!is_right(point[k])) arranged[next++] = point[k];
    *sorted = points_find(set, arranged);
    *pattern = points_find(set, coarsest);
    return odd;
}

static covey_status place_points(factor_head *head, const point_set *set, uint32_t *work) {
    uint32_t *sorted = work, *pattern = work + head->count, *odd = pattern + head->count;
    uint32_t *row = odd + head->count, *copy = row + head->count;
    for (uint32_t id = 0; id < head->count; id++) {
        odd[id] = (uint32_t)classify(set, id, &sorted[id], &pattern[id]);
        if (odd[id] >= head->block_count) head->block_count = odd[id] + 1;
        if (sorted[id] == id) row[id] = (uint32_t)head->blocks[odd[id]].size++;
        if (pattern[id] == id) copy[id] = (uint32_t)head->blocks[odd[id]].copies++;
    }
    for (size_t j = 0, start = 0; j < head->block_count; j++) {
        head_block *block = &head->blocks[j];
        block->start = start;
        start += block->size * block->copies;
        COVEY_TRY(array_alloc(&block->ids, block->size, sizeof *block->ids));
        COVEY_TRY(array_alloc(&block->u, block->size * block->size, sizeof *block->u));
    }
    for (uint32_t id = 0; id < head->count; id++) {
        const head_block *block = &head->blocks[odd[id]];
        if (sorted[id] == id) block->ids[row[id]] = id;
        head->places[id] =
            (uint32_t)(block->start + copy[pattern[id]] * block->size + row[sorted[id]]);
    }
    return COVEY_OK;
}

static covey_status pair_mirrors(factor_head *head, const point_set *set) {
    for (size_t k = 0; k < set->dims; k++)
        for (size_t id = 0; id < head->count; id++) {
            if (!is_right(point_at(set, id)[k])) continue;
            uint32_t left[MAX_DIMS];
            point_copy(set, id, left);
            left[k] = mirror_of(left[k]);
            COVEY_TRY(grow_array(&head->mirrors, &head->mirror_room, head->mirror_count + 2,
                                 sizeof *head->mirrors));
            head->mirrors[head->mirror_count++] = head->places[points_find(set, left)];
            head->mirrors[head->mirror_count++] = head->places[id];
        }
    return COVEY_OK;
}

covey_status head_plan(factor_head *head, const point_set *set) {
    head->count = (size_t)regular_count(set->dims, head->level);
    uint32_t *work;
    COVEY_TRY(array_alloc(&head->places, head->count, sizeof *head->places));
    COVEY_TRY(array_alloc(&work, 5 * head->count, sizeof *work));
    covey_status status = place_points(head, set, work);
    array_free(work);
    return status == COVEY_OK ? pair_mirrors(head, set) : status;
}

/* Above level 1 the two halves do not overlap, so sums and differences have the integrals of their
 * halves. Only the root, which is its own mirror image, meets both. */
static covey_status factor_blocks(factor_head *head, const point_set *set) {
    for (size_t j = 0; j < head->block_count; j++) {
        const head_block *block = &head->blocks[j];
        for (size_t i = 0; i < block->size; i++) {
            double *column = block->u + i * block->size;
            gram_column(head->basis, set, block->ids[i], block->ids, i + 1, true, column);
            column[i] += head->lambda;
        }
        if (!(head->is_small ? plain_cholesky : lapack_cholesky)(block->size, block->u,
                                                                 block->size))
            return not_definite(head->lambda);
    }
    return COVEY_OK;
}

covey_status head_factor(factor_head *head, const point_set *set) {
    size_t held = 0;
    COVEY_TRY(memory_hold(&held, head->is_small ? 0 : lapack_work_bytes(head->blocks[0].size)));
    covey_status status = factor_blocks(head, set);
    memory_hold(&held, 0);
    return status;
}

void head_free(factor_head *head) {
    for (size_t j = 0; j < head->block_count; j++) {
        array_free(head->blocks[j].u);
        array_free(head->blocks[j].ids);
    }
    array_free(head->places);
    free(head->mirrors);
    *head = (factor_head){0};
}

/* The change of basis, which is its own inverse. */
static void reflect(const factor_head *head, double *vector) {
    for (size_t i = 0; i < head->mirror_count; i += 2) {
        double *left = vector + head->mirrors[i], *right = vector + head->mirrors[i + 1];
        double sum = *left + *right, difference = *left - *right;
        *left = sum * M_SQRT1_2;
        *right = difference * M_SQRT1_2;
    }
}

static covey_status change_basis(const factor_head *head, bool back, double *vectors, size_t stride,
                                 size_t count) {
    double *work;
    COVEY_TRY(array_alloc(&work, head->count, sizeof *work));
    for (double *vector = vectors; count--; vector += stride) {
        if (back) reflect(head, vector);
        memcpy(work, vector, head->count * sizeof *work);
        for (size_t id = 0; id < head->count; id++)
            if (back)
                vector[id] = work[head->places[id]];
            else
                vector[head->places[id]] = work[id];
        if (!back) reflect(head, vector);
    }
    array_free(work);
    return COVEY_OK;
}

/* A call takes all vectors for one copy of a block, or all copies in one vector. */
static void solve_blocks(const factor_head *head, bool transposed, double *vectors, size_t stride,
                         size_t count) {
    __typeof__(lapack_solve) *solve = head->is_small ? plain_solve : lapack_solve;
    for (const head_block *block = head->blocks; block < head->blocks + head->block_count;
         block++) {
        const size_t n = block->size;
        double *first = vectors + block->start;
        if (block->copies <= count)
            for (size_t copy = 0; copy < block->copies; copy++)
                solve(transposed, n, count, block->u, n, first + copy * n, stride);
        else
            for (size_t j = 0; j < count; j++)
                solve(transposed, n, block->copies, block->u, n, first + j * stride, n);
    }
}

static covey_status solve_forward(const factor *self, double *vectors, size_t stride,
                                  size_t count) {
    const size_t head = self->head->count, own = factor_stride(self);
    COVEY_TRY(change_basis(self->head, false, vectors, stride, count));
    solve_blocks(self->head, true, vectors, stride, count);
    if (!self->tail) return COVEY_OK;
    lapack_subtract_product(true, self->tail, count, head, self->border, own, vectors, stride,
                            vectors + head, stride);
    lapack_solve(true, self->tail, count, self->border + head, own, vectors + head, stride);
    return COVEY_OK;
}

covey_status factor_solve(const factor *self, double *vectors, size_t count) {
    const size_t head = self->head->count, own = factor_stride(self), stride = head + self->tail;
    COVEY_TRY(solve_forward(self, vectors, stride, count));
    if (self->tail) {
        lapack_solve(false, self->tail, count, self->border + head, own, vectors + head, stride);
        lapack_subtract_product(false, head, count, self->tail, self->border, own, vectors + head,
                                stride, vectors, stride);
    }
    solve_blocks(self->head, false, vectors, stride, count);
    return change_basis(self->head, true, vectors, stride, count);
}

static covey_status copy_with_room(const factor *from, size_t room, factor *to) {
    *to = (factor){.head = from->head, .tail = from->tail, .room = room};
    size_t stride = factor_stride(to);
    COVEY_TRY(array_alloc(&to->ids, room, sizeof *to->ids));
    COVEY_TRY(array_alloc(&to->border, room * stride, sizeof *to->border));
    for (size_t j = 0; j < from->tail; j++) {
        to->ids[j] = from->ids[j];
        memcpy(to->border + j * stride, from->border + j * factor_stride(from),
               (from->head->count + j + 1) * sizeof *to->border);
    }
    return COVEY_OK;
}

covey_status factor_copy(const factor *from, factor *to) {
    return copy_with_room(from, from->tail, to);
}

covey_status factor_reserve(factor *self, size_t tail) {
    if (tail <= self->room) return COVEY_OK;
    factor old = *self;
    covey_status status = copy_with_room(&old, tail + smaller(old.tail / 2, MOST_SPARE), self);
    factor_free(&old);
    return status;
}

void factor_free(factor *self) {
    array_free(self->ids);
    array_free(self->border);
    *self = (factor){0};
}

/* Without column j, each later one reaches one row below the diagonal. Givens rotations of
 * neighbouring rows clear that, and leave U^T U as it is. */
static void remove_point(factor *self, size_t j, double (*rotations)[2]) {
    const size_t head = self->head->count, stride = factor_stride(self);
    self->tail--;
    for (size_t c = j; c < self->tail; c++) {
        double *column = self->border + c * stride, *own = column + head;
        memcpy(column, column + stride, (head + c + 2) * sizeof *column);
        self->ids[c] = self->ids[c + 1];
        double upper = own[j];
        for (size_t r = j; r < c; r++) {
            double lower = own[r + 1];
            own[r] = rotations[r][0] * upper + rotations[r][1] * lower;
            upper = rotations[r][0] * lower - rotations[r][1] * upper;
        }
        own[c] = hypot(upper, own[c + 1]);
        rotations[c][0] = upper / own[c];
        rotations[c][1] = own[c + 1] / own[c];
        own[c + 1] = 0;
    }
}

/* With the new columns C and corner E: W = U^-T C, and the new corner factors E - W^T W. */
static covey_status append_points(factor *self, const point_set *set, const uint32_t *ids,
                                  size_t count) {
    const size_t head = self->head->count, old = head + self->tail, added = count - old;
    if (!added) return COVEY_OK;
    COVEY_TRY(factor_reserve(self, count - head));
    const size_t stride = factor_stride(self);
    double *columns = self->border + self->tail * stride;
    for (size_t j = 0; j < added; j++) {
        double *column = columns + j * stride;
        gram_column(self->head->basis, set, ids[old + j], ids, old + j + 1, false, column);
        column[old + j] += self->head->lambda;
        self->ids[self->tail + j] = ids[old + j];
    }
    COVEY_TRY(solve_forward(self, columns, stride, added));
    lapack_subtract_square(added, old, columns, stride, columns + old, stride);
    if (!lapack_cholesky(added, columns + old, stride)) return not_definite(self->head->lambda);
    self->tail += added;
    return COVEY_OK;
}

covey_status factor_update(factor *self, const point_set *set, const uint32_t *ids, size_t count) {
    double(*rotations)[2];
    COVEY_TRY(array_alloc(&rotations, self->tail, sizeof *rotations));
    const size_t head = self->head->count;
    for (size_t j = 0; j < self->tail;)
        if (head + j < count && self->ids[j] == ids[head + j])
            j++;
        else
            remove_point(self, j, rotations);
    array_free(rotations);
    size_t held = 0, added = count - head - self->tail;
    COVEY_TRY(memory_hold(&held, added ? lapack_work_bytes(added) : 0));
    covey_status status = append_points(self, set, ids, count);
    memory_hold(&held, 0);
    return status;
}
