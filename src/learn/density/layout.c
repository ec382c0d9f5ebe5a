#include "learn/density/layout.h"

#include <covey/system.h>

typedef struct subspace {
    layout_step step;
    size_t dim; /* the last that is refined */
    size_t points;
    uint32_t start; /* of its slots */
    size_t slots, filled;
    bool wanted, needed;
} subspace;

typedef struct builder {
    const point_set *set;
    point_set keys; /* each subspace's first point */
    subspace *subspaces;
    uint32_t *subspace_of; /* by id */
} builder;

static covey_status find_subspaces(builder *b, layout *made) {
    const size_t dims = made->dims;
    uint32_t key[MAX_DIMS];
    for (size_t id = 0; id < made->count; id++) {
        for (size_t k = 0; k < dims; k++) key[k] = level_start(point_at(b->set, id)[k]);
        COVEY_TRY(points_add(&b->keys, key, &b->subspace_of[id]));
    }
    COVEY_TRY(array_alloc(&b->subspaces, b->keys.count, sizeof *b->subspaces));
    for (size_t id = 0; id < made->count; id++) {
        b->subspaces[b->subspace_of[id]].points++;
        b->subspaces[b->subspace_of[id]].wanted |= id >= made->first;
    }
    /* Parents come before their children, so one sweep backwards finds all that is needed. */
    for (size_t s = b->keys.count - 1; s > 0; s--) {
        subspace *space = &b->subspaces[s];
        point_copy(&b->keys, s, key);
        size_t k = dims - 1;
        while (k && key[k] == 1) k--;
        space->dim = k;
        space->step.factor = (uint32_t)node_level(key[k]) - 2;
        key[k] /= 2;
        space->step.parent = points_find(&b->keys, key);
        key[k] = 1;
        space->step.base = points_find(&b->keys, key);
        space->needed |= space->wanted;
        if (!space->needed) continue;
        b->subspaces[space->step.parent].needed = b->subspaces[space->step.base].needed = true;
        if (space->step.factor + 2 > made->levels[k])
            made->levels[k] = (uint8_t)(space->step.factor + 2);
    }
    b->subspaces[0].needed = true;
    return COVEY_OK;
}

/* A sparse subspace has a slot for each point, after one that takes the rows that meet none. */
static covey_status assign_slots(builder *b, layout *made) {
    size_t remap_count = 0;
    b->subspaces[0].slots = made->slot_count = 1;
    for (size_t s = 1; s < b->keys.count; s++) {
        subspace *space = &b->subspaces[s];
        const subspace *parent = &b->subspaces[space->step.parent];
        size_t cells = 2 * parent->slots;
        space->step.sparse = cells > 8 * space->points + 64;
        space->start = (uint32_t)made->slot_count;
        space->slots = space->step.sparse ? space->points + 1 : cells;
        space->step.shift =
            (space->step.sparse ? (uint32_t)remap_count : space->start) - 2 * parent->start;
        made->slot_count += space->slots;
        if (space->step.sparse) remap_count += cells;
        if (made->slot_count + remap_count > INT32_MAX) return out_of_memory();
    }
    COVEY_TRY(array_alloc(&made->remap, remap_count, sizeof *made->remap));
    for (size_t s = 1; s < b->keys.count; s++) {
        const subspace *space = &b->subspaces[s], *parent = &b->subspaces[space->step.parent];
        for (uint32_t cell = 0; space->step.sparse && cell < 2 * parent->slots; cell++)
            made->remap[2 * parent->start + cell + space->step.shift] = space->start;
    }
    for (size_t id = 1; id < made->count; id++) {
        subspace *space = &b->subspaces[b->subspace_of[id]];
        uint32_t point[MAX_DIMS];
        point_copy(b->set, id, point);
        uint32_t side = point[space->dim] & 1;
        point[space->dim] /= 2;
        uint32_t slot = 2 * made->slots[points_find(b->set, point)] + side + space->step.shift;
        if (space->step.sparse) slot = made->remap[slot] = space->start + (uint32_t)++space->filled;
        made->slots[id] = slot;
    }
    return COVEY_OK;
}

static covey_status list_steps(builder *b, layout *made) {
    subspace *all = b->subspaces;
    for (size_t s = 0; s < b->keys.count; s++)
        if (all[s].wanted) all[s].step.self = (uint32_t)made->places++;
    made->wanted_places = made->places;
    for (size_t s = 0; s < b->keys.count; s++)
        if (all[s].needed && !all[s].wanted) all[s].step.self = (uint32_t)made->places++;
    made->root_place = all[0].step.self;

    uint32_t first_factor[MAX_DIMS] = {0};
    for (size_t k = 0; k < made->dims; k++) {
        first_factor[k] = (uint32_t)made->factor_count;
        made->factor_count += made->levels[k] - 1U;
    }
    COVEY_TRY(array_alloc(&made->steps, made->places, sizeof *made->steps));
    for (size_t s = 1; s < b->keys.count; s++) {
        if (!all[s].needed) continue;
        layout_step step = all[s].step;
        step.parent = all[step.parent].step.self;
        step.base = all[step.base].step.self;
        step.factor += first_factor[all[s].dim];
        made->steps[made->step_count++] = step;
    }
    return COVEY_OK;
}

covey_status layout_build(const point_set *set, size_t first, layout *made) {
    *made = (layout){.dims = set->dims, .first = first, .count = set->count};
    memset(made->levels, 1, sizeof made->levels);
    builder b = {.set = set, .keys = {.dims = set->dims}};
    covey_status status = array_alloc(&b.subspace_of, set->count, sizeof *b.subspace_of);
    if (status == COVEY_OK) status = array_alloc(&made->slots, set->count, sizeof *made->slots);
    if (status == COVEY_OK) status = find_subspaces(&b, made);
    if (status == COVEY_OK) status = assign_slots(&b, made);
    if (status == COVEY_OK) status = list_steps(&b, made);
    points_free(&b.keys);
    array_free(b.subspaces);
    array_free(b.subspace_of);
    if (status != COVEY_OK) layout_free(made);
    return status;
}

void layout_free(layout *self) {
    array_free(self->steps);
    array_free(self->remap);
    array_free(self->slots);
    *self = (layout){0};
}

covey_status sweep_scratch(const layout *self, void **scratch) {
    return array_alloc(scratch, self->places + self->factor_count,
                       LANES * (sizeof(double) + sizeof(uint32_t)));
}

extern const density_kernels density_kernels_base, density_kernels_avx2, density_kernels_avx512;

const density_kernels *density_kernels_here(void) {
    static const density_kernels *const tables[] = {
        [COVEY_ISA_BASE] = &density_kernels_base,
#ifdef __x86_64__
        [COVEY_ISA_AVX2] = &density_kernels_avx2,
        [COVEY_ISA_AVX512] = &density_kernels_avx512,
#endif
    };
    return tables[covey_instruction_set()];
}
