/* The online update, a vector of features at a time. */
#include "learn/linear/kernels/vector.h"

#include <float.h>

/* The root of FLT_MIN. With both floors a rate stays finite, also for a value of 0. */
#define LEAST_SCALE 1.084202e-19F

static void unpack(const slot_map *map, const uint32_t *hashes, bool consecutive,
                   const float *values, uint32_t count, uint32_t valued, feature_list *list) {
    const slot_map at = *map;
    const feature_list to = {count + at.constant, list->slots, list->values, 0};
    words index = {EACH_QUAD(FOUR_FROM)};
    for (size_t i = 0; i < to.count; i += LANES, index += LANES) {
        ints present = index < (uint32_t)to.count, value = present & (ints)splat(1);
        words own = index + hashes[0];
        if (!consecutive) own = AT(const words, hashes + i);
        ints hash = choose(index < count, (ints)own, (ints)((words){0} + at.constant_hash));
        if (i < valued) value = choose(index < valued, AT(const ints, values + i), value);
        AT(ints, to.values + i) = value;
        AT(ints, to.slots + i) = choose(present, (ints)((words)hash << at.shift & at.mask),
                                        (ints)((words){0} + at.mask + 1));
    }
    list->count = to.count;
}

static void cross(const slot_map *map, const uint32_t *hashes, const float *values, uint32_t count,
                  uint32_t outer, float factor, feature_list *list) {
    const slot_map at = *map;
    uint32_t *slots = list->slots + list->count;
    float *products = list->values + list->count;
    for (size_t i = 0; i < count; i += LANES) {
        AT(words, slots + i) = (AT(const words, hashes + i) ^ outer) << at.shift & at.mask;
        AT(floats, products + i) = AT(const floats, values + i) * factor;
    }
    AT(words, slots + count) = (words){0} + at.mask + 1;
    AT(floats, products + count) = (floats){0};
    list->count += count;
}

static float gather(const slot *table, const feature_list *features, float threshold,
                    gathered *state) {
    const feature_list list = *features;
    const gathered to = *state;
    floats sum = {0};
    for (size_t i = 0; i < list.count; i += LANES) {
        floats fields[4];
        load_records(table, sizeof *table, list.slots + i, fields);
        floats weight = AT(floats, to.weights + i) = fields[0];
        AT(floats, to.squares + i) = fields[1];
        AT(floats, to.scales + i) = fields[2];
        if (threshold != 0)
            weight = (floats)((ints)larger(magnitude(weight) - threshold, (floats){0}) |
                              ((ints)weight & INT32_MIN));
        sum += weight * AT(floats, list.values + i);
    }
    return sum_lanes(sum);
}

INLINE float adapt_by(const feature_list list, const update_rule rule, float squared_gradient,
                      gathered *out) {
    const gathered state = *out;
    bool usual_power = rule.power_t == 0.5F;
    floats change = {0}, norm = {0};
    for (size_t i = 0; i < list.count; i += LANES) {
        floats value = AT(floats, list.values + i), square = value * value, rate = splat(1);
        if (rule.normalized) {
            floats old = AT(floats, state.scales + i), weight = AT(floats, state.weights + i);
            floats seen = state.repeats ? AT(floats, state.largest + i) : magnitude(value);
            floats scale = larger(larger(old, seen), splat(LEAST_SCALE)), inverse = 1 / scale;
            floats shrink = old * inverse;
            rate = inverse;
            if (!rule.adaptive) {
                shrink *= shrink;
                rate *= rate;
            } else if (!usual_power) {
                shrink = power(shrink, -2 * rule.scale_power);
                rate = power(scale * scale, rule.scale_power);
            }
            AT(ints, state.weights + i) =
                choose((old > 0) & (old < scale), (ints)(weight * shrink), (ints)weight);
            AT(floats, state.scales + i) = scale;
            norm += (value * inverse) * (value * inverse);
        }
        if (rule.adaptive) {
            floats added = state.repeats ? AT(floats, state.square_sums + i) : square;
            floats sum = AT(floats, state.squares + i) += squared_gradient * added;
            sum = larger(sum, splat(FLT_MIN));
            rate = usual_power ? rate * inverse_root(sum) : rate * power(sum, -rule.power_t);
        }
        change += square * rate;
        AT(floats, state.rates + i) =
            rate * (state.repeats ? AT(floats, state.value_sums + i) : value);
    }
    out->norm = sum_lanes(norm);
    return sum_lanes(change);
}

static __attribute__((noinline)) float adapt_any(const feature_list *features,
                                                 const update_rule *rule, float squared_gradient,
                                                 gathered *state) {
    return adapt_by(*features, *rule, squared_gradient, state);
}

static float adapt(const feature_list *features, const update_rule *rule, float squared_gradient,
                   gathered *state) {
    if (!rule->adaptive || !rule->normalized || rule->power_t != 0.5F)
        return adapt_any(features, rule, squared_gradient, state);
    return adapt_by(*features, (update_rule){true, true, 0.5F, -0.5F}, squared_gradient, state);
}

static void scatter(slot *table, const feature_list *features, const gathered *state,
                    float update) {
    const feature_list list = *features;
    const gathered from = *state;
    for (size_t i = 0; i < list.count; i += LANES) {
        floats fields[4] = {AT(floats, from.weights + i) + update * AT(floats, from.rates + i),
                            AT(floats, from.squares + i), AT(floats, from.scales + i)};
        store_records(table, list.slots + i, fields);
    }
}
