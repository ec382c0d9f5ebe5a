#include "learn/density/blend/sample.h"

#include <covey/density.h>
#include <math.h>

enum { MOST_ROWS = 1 << 16, MOST_VALUES = 1 << 21, LEAST_CAPACITY = 256 };

#define TOTAL_LOSS 40.0 /* an age that puts every lot above 0 */

/* A ballot's lot, and the limit, are less their class's `age` at the time. */
typedef struct intake {
    uint64_t seen, fresh, kept;
    size_t batches; /* up to the last that had the class */
    double age, limit;
} intake;

size_t sample_default_room(size_t dims) { return smaller(MOST_ROWS, MOST_VALUES / dims); }

void sampler_free(sampler *self) {
    array_free(self->intakes);
    array_free(self->ballots);
    array_free(self->rows);
}

static covey_status reserve(sampler *self, size_t capacity) {
    sampler old = {.ballots = self->ballots, .rows = self->rows};
    self->ballots = NULL;
    self->rows = NULL;
    covey_status status = array_alloc(&self->ballots, capacity, sizeof *self->ballots);
    if (status == COVEY_OK)
        status = array_alloc(&self->rows, capacity * self->dims, sizeof(double));
    if (status == COVEY_OK && old.ballots && old.rows) {
        memcpy(self->ballots, old.ballots, self->capacity * sizeof *self->ballots);
        memcpy(self->rows, old.rows, self->capacity * self->dims * sizeof *self->rows);
    }
    for (; status == COVEY_OK && self->capacity < capacity; self->capacity++)
        self->ballots[self->capacity].place = (uint32_t)self->capacity;
    sampler_free(&old);
    return status;
}

static void admit(sampler *self, const double *row, uint32_t label, double lot, bool is_new) {
    ballot *own = &self->ballots[self->count++];
    *own = (ballot){lot, own->place, (uint16_t)label, is_new};
    memcpy(self->rows + own->place * self->dims, row, self->dims * sizeof *row);
}

covey_status sampler_begin(sampler *self, const row_sample *earlier, const size_t *rows_seen) {
    COVEY_TRY(array_alloc(&self->intakes, COVEY_DENSITY_MAX_CLASSES, sizeof *self->intakes));
    for (size_t id = 0; id < COVEY_DENSITY_MAX_CLASSES; id++) self->intakes[id].limit = INFINITY;
    COVEY_TRY(reserve(self, LEAST_CAPACITY + (earlier ? earlier->count * 9 / 8 : 0)));
    for (uint32_t c = 0; earlier && c < earlier->classes; c++) {
        const stratum *own = &earlier->strata[c];
        self->intakes[c] = (intake){.seen = rows_seen[c],
                                    .fresh = own->fresh,
                                    .limit = own->limit < 0 ? own->limit : INFINITY};
        for (size_t i = 0; i < own->count; i++)
            admit(self, earlier->rows + self->count * self->dims, c, earlier->lots[self->count],
                  false);
    }
    return COVEY_OK;
}

static int by_lot(const void *left, const void *right) {
    const ballot *a = left, *b = right;
    if (a->lot != b->lot) return a->lot < b->lot ? -1 : 1;
    return a->label != b->label ? (a->label > b->label) - (a->label < b->label)
                                : (a->place > b->place) - (a->place < b->place);
}

/* The most rows that every class may keep, and at least one. A class that has been cut would fill
 * any quota. */
static size_t find_quota(const sampler *self, size_t labels) {
    size_t low = 1;
    for (size_t high = self->room; low < high;) {
        const size_t quota = (low + high + 1) / 2;
        size_t total = 0;
        for (const intake *own = self->intakes; own < self->intakes + labels; own++)
            total += own->limit + own->age < 0 ? quota : smaller(own->kept, quota);
        if (total <= self->room)
            low = quota;
        else
            high = quota - 1;
    }
    return low;
}

/* Leaves the ballots that stay in the order of their lots. */
static void thin(sampler *self) {
    size_t labels = 0, count = 0;
    qsort(self->ballots, self->count, sizeof *self->ballots, by_lot);
    for (const ballot *each = self->ballots; each < self->ballots + self->count; each++) {
        while (labels <= each->label) self->intakes[labels++].kept = 0;
        self->intakes[each->label].kept += each->lot + self->intakes[each->label].age <= 0;
    }
    const size_t quota = find_quota(self, labels);
    for (size_t id = 0; id < labels; id++) self->intakes[id].kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        const ballot each = self->ballots[i];
        intake *own = &self->intakes[each.label];
        if (own->kept && each.lot + own->age > 0) continue;
        if (own->kept == quota) {
            own->limit = fmin(own->limit, each.lot);
            continue;
        }
        own->kept++;
        self->ballots[i] = self->ballots[count];
        self->ballots[count++] = each;
    }
    self->count = count;
}

static covey_status make_room(sampler *self) {
    const size_t most = self->room * 3 / 2 + COVEY_DENSITY_MAX_CLASSES;
    if (self->capacity < most) return reserve(self, smaller(4 * self->capacity, most));
    thin(self);
    return COVEY_OK;
}

covey_status sampler_offer(sampler *self, const double *rows, const uint32_t *labels,
                           size_t count) {
    const double ageing = fmin(-log1p(-self->forgetting), TOTAL_LOSS);
    for (size_t i = 0; i < count; i++, self->offered++) {
        intake *own = &self->intakes[labels[i]];
        if (ageing > 0 && own->batches <= self->offered / self->batch) {
            own->batches = self->offered / self->batch + 1;
            own->age += ageing;
        }
        if (self->count == self->capacity) COVEY_TRY(make_room(self));
        const double lot = log(uniform_at(own->seen++)) - own->age;
        if (lot >= own->limit) continue;
        own->fresh++;
        admit(self, rows + i * self->dims, labels[i], lot, true);
    }
    return COVEY_OK;
}

covey_status sampler_finish(sampler *self, const uint32_t *class_of, size_t classes,
                            row_sample *made) {
    thin(self);
    const size_t dims = self->dims;
    *made =
        (row_sample){.dims = dims, .classes = classes, .count = self->count, .room = self->room};
    size_t *next;
    POOL_ALLOC(&made->arrays, made->strata, classes);
    POOL_ALLOC(&made->arrays, made->rows, made->count * dims);
    POOL_ALLOC(&made->arrays, made->lots, made->count);
    POOL_ALLOC(&made->arrays, made->is_new, made->count);
    POOL_ALLOC(&made->arrays, next, classes);
    for (size_t id = 0; id < classes; id++) {
        const intake *own = &self->intakes[id];
        made->strata[class_of[id]] =
            (stratum){own->kept, own->fresh, fmin(own->limit + own->age, 0)};
    }
    for (size_t c = 1; c < classes; c++) next[c] = next[c - 1] + made->strata[c - 1].count;
    for (const ballot *each = self->ballots; each < self->ballots + self->count; each++) {
        const size_t row = next[class_of[each->label]]++;
        made->is_new[row] = each->is_new;
        made->lots[row] = fmin(each->lot + self->intakes[each->label].age, 0);
        memcpy(made->rows + row * dims, self->rows + each->place * dims, dims * sizeof(double));
    }
    return COVEY_OK;
}
