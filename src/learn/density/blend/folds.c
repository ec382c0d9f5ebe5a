#include "learn/density/blend/folds.h"

enum { ENOUGH_HELD = 1200, MOST_HELD = 8192, MOST_HELD_SCORES = 1 << 19 };

static covey_status deal_fold(const row_sample *sample, size_t index, size_t period, pool *arrays,
                              fold *made) {
    POOL_ALLOC(arrays, made->training, sample->count);
    POOL_ALLOC(arrays, made->starts, sample->classes + 1);
    POOL_ALLOC(arrays, made->held, divide_up(sample->count, period));
    for (uint32_t c = 0, row = 0, kept = 0; c < sample->classes; made->starts[++c] = kept)
        for (size_t i = 0; i < sample->strata[c].count; i++, row++) {
            if (row % period == index && sample->strata[c].count > 1)
                made->held[made->held_count++] = row;
            else
                made->training[kept++] = row;
        }
    return COVEY_OK;
}

covey_status folds_deal(const row_sample *sample, size_t wanted, pool *arrays, fold_set *made) {
    const size_t most = smaller(MOST_HELD, MOST_HELD_SCORES / sample->classes);
    const size_t period = wanted * most < sample->count ? divide_up(sample->count, most) : wanted;
    const size_t enough = divide_up(smaller(ENOUGH_HELD, most) * period, sample->count);
    *made = (fold_set){.count = smaller(wanted, enough)};
    POOL_ALLOC(arrays, made->folds, made->count + 1);
    for (size_t f = 0; f <= made->count; f++) {
        fold *own = &made->folds[f];
        COVEY_TRY(deal_fold(sample, f < made->count ? f : period, period, arrays, own));
        own->first_tile = made->tiles;
        made->tiles += divide_up(own->held_count, TILE);
        made->held_count += own->held_count;
    }
    POOL_ALLOC(arrays, made->truths, made->tiles * TILE);
    for (size_t i = 0; i < made->tiles * TILE; i++) made->truths[i] = NO_CLASS;
    for (const fold *own = made->folds; own < made->folds + made->count; own++) {
        size_t end = sample->strata[0].count;
        for (uint32_t i = 0, c = 0; i < own->held_count; i++) {
            while (own->held[i] >= end) end += sample->strata[++c].count;
            made->truths[own->first_tile * TILE + i] = c;
        }
    }
    return COVEY_OK;
}
