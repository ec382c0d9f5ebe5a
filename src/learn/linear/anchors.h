/* An exact change of variables for L-BFGS, which takes the offsets out of the features.
 *
 * A date such as 20240116 is, to six digits, a multiple of the constant, and a time of arrival is
 * nearly the time of departure. What tells examples apart is then lost in rounding. So such a
 * feature is replaced by itself less multiples of others, its anchors. families.h and dependents.h
 * choose them; a wrong choice costs time, and never changes the optimum. */
#ifndef COVEY_LEARN_LINEAR_ANCHORS_H
#define COVEY_LEARN_LINEAR_ANCHORS_H

#include "learn/linear/walk.h"

/* The target's value loses `ratio` times the anchor's. Both are members' numbers. */
typedef struct subtraction {
    uint32_t target, anchor;
    double ratio;
} subtraction;

/* A feature that takes part. */
typedef struct member {
    uint32_t slot;
    bool anchors_others;
    uint32_t position;   /* in the example at hand, from 1 */
    double given, value; /* there, before and after the change */
    double error;        /* about how much of `value` is rounding */
} member;

/* Start from {0}, which changes nothing. */
typedef struct anchors {
    slot_map map;
    size_t count, step_count;
    member *members;
    subtraction *steps; /* taken in order */
    size_t member_room, step_room;
    uint32_t index_mask, *index; /* open addressing by slot; a member's number from 1 */
    buffer slots, values;
} anchors;

/* Adds a last step, between features given by their first slots. */
covey_status anchors_subtract(anchors *self, const slot_map *map, uint32_t target, uint32_t anchor,
                              double ratio);

/* Goes back to when there were so many members and steps. */
void anchors_truncate(anchors *self, size_t count, size_t step_count);

/* NULL if this slot takes no part. */
member *anchors_member(const anchors *self, uint32_t slot_number);

/* The example's features in the new variables. They last until the next call. */
covey_status anchors_apply(anchors *self, const example *current, feature_list *changed);

/* These work on a number for each member: a gradient changes as values do, and weights inversely.
 */
void anchors_change_values(const anchors *self, double *values);
void anchors_change_weights(const anchors *self, double *weights);
void anchors_restore_weights(const anchors *self, double *weights);

void anchors_free(anchors *self);

#endif
