/* The range of performances is cut into cells, so the time grows with the sides and not with their
 * pairs. The chance that the best performance falls in a cell is exact, and is shared among the
 * sides by how fast the log of each one's distribution function rises across it. */
#include "learn/rate/race.h"

#include "data/memory.h"

#include <math.h>

enum { CELLS_PER_SIGMA = 24, MAX_CELLS = 8192, REACH = 7 /* sigmas */ };

typedef struct grid {
    double low, width;
    size_t cells;
} grid;

static grid cover(const moments *performances, size_t count) {
    double low = INFINITY, high = -INFINITY, narrowest = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double sigma = sqrt(performances[i].variance);
        low = fmin(low, performances[i].mean - REACH * sigma);
        high = fmax(high, performances[i].mean + REACH * sigma);
        narrowest = fmin(narrowest, sigma);
    }
    double cells = fmin(ceil(CELLS_PER_SIGMA * (high - low) / narrowest) + 1, MAX_CELLS);
    return (grid){low, (high - low) / cells, (size_t)cells};
}

/* The chance that the performance is below an edge, and its log. They are 0 and 1 at the ends. */
static double below(const grid *span, moments performance, size_t edge, double *log_chance) {
    const double least = -1e4;
    double z =
        (span->low + span->width * (double)edge - performance.mean) / sqrt(performance.variance);
    if (edge == span->cells || (edge && z > 2 * REACH)) {
        *log_chance = 0;
        return 1;
    }
    double chance = edge ? erfc(-z * M_SQRT1_2) / 2 : 0;
    *log_chance = chance > 0 ? log(chance) : least;
    return chance;
}

covey_status rate_forecast_race(const moments *performances, size_t count,
                                covey_rate_side_forecast *sides) {
    const grid span = cover(performances, count);
    struct edge {
        double sides_below, log_all_below;
        double share; /* of the cell that ends here: its chance to hold the best, per rise */
    } * edges;
    COVEY_TRY(array_alloc(&edges, span.cells + 1, sizeof *edges));
    for (size_t i = 0; i < count; i++)
        for (size_t edge = 0; edge <= span.cells; edge++) {
            double log_chance;
            edges[edge].sides_below += below(&span, performances[i], edge, &log_chance);
            edges[edge].log_all_below += log_chance;
        }
    for (size_t edge = 1; edge <= span.cells; edge++) {
        double rise = edges[edge].log_all_below - edges[edge - 1].log_all_below;
        if (rise > 0) edges[edge].share = exp(edges[edge].log_all_below) * -expm1(-rise) / rise;
    }
    for (size_t i = 0; i < count; i++) {
        double log_before, log_after, before = below(&span, performances[i], 0, &log_before);
        /* Counting the side among those below it adds a half. */
        sides[i].place = (double)count + 0.5;
        sides[i].win = 0;
        for (size_t edge = 1; edge <= span.cells; edge++) {
            double after = below(&span, performances[i], edge, &log_after);
            sides[i].win += edges[edge].share * (log_after - log_before);
            sides[i].place -=
                (after - before) * (edges[edge - 1].sides_below + edges[edge].sides_below) / 2;
            before = after;
            log_before = log_after;
        }
    }
    array_free(edges);
    return COVEY_OK;
}
