/* Allreduce by recursive doubling: at each distance, two neighbouring subtrees of the fold swap
 * their values, and every member of both combines them. Where hosts fold first, their leaders
 * double. */
#include "coll/routes.h"

enum { MOST_RECEIVERS = 4 };

static port member(const team *self, int index) {
    return port_of(LANE_COLLECTIVE, team_rank(self, index));
}

/* Two subtrees: members [first, first + left), and the `right` after them. The right one may be
 * much the smaller, so its value reaches the left ones by a tree whose nodes are the right members
 * and then the left ones. */
typedef struct pairing {
    const team *team;
    int first, left, right, fan_out;
} pairing;

static port node_at(const pairing *self, int place) {
    return member(self->team,
                  self->first + (place < self->right ? self->left + place : place - self->right));
}

/* Adds a step that sends a value on to a node's children, if it has any. */
static bool send_to_children(call_plan *made, const pairing *self, int place, port from,
                             step send) {
    int first = place * self->fan_out;
    if (first >= self->left) return false;
    plan_step(made, send);
    plan_source(made, from);
    for (int child = first; child < first + self->fan_out && child < self->left; child++)
        plan_sink(made, member(self->team, self->first + child));
    return true;
}

/* Sends this rank's value where it is needed, and returns the port of the other subtree's. */
static port swap(call_plan *made, const pairing *self, partial *own, step send) {
    int index = self->team->index - self->first;
    send.trails = own->step;
    if (index >= self->left) {
        if (send_to_children(made, self, index - self->left, own->where, send))
            own->step = made->step_count;
        return member(self->team, self->first + index - self->left);
    }
    if (index < self->right)
        send.trails = own->step = plan_copy(made, own->where, node_at(self, index), send);
    port parent = node_at(self, index / self->fan_out);
    send.out = port_at(AREA_WORK, send.count * send.out_size);
    if (!send_to_children(made, self, self->right + index, parent, send)) return parent;
    own->step = made->step_count;
    return send.out;
}

/* Begins the step that folds a subtree. */
static partial begin_fold(call_plan *made, const task *self, span part, partial own, bool last) {
    step folding = route_fold_step(self, part.count, true, !last);
    folding.trails = own.step;
    folding.out = last ? port_at(AREA_OUT, part.offset) : port_at(AREA_WORK, 0);
    return (partial){folding.out, plan_step(made, folding)};
}

static partial meet_in_pairs(call_plan *made, const task *self, const team *all, span part,
                             partial own, int distance) {
    int first = all->index / (2 * distance) * (2 * distance);
    int right = all->size - first - distance;
    if (right <= 0) return own;
    if (right > distance) right = distance;
    int fan_out = (distance + right - 1) / right;
    pairing pair = {all, first, distance, right,
                    fan_out < MOST_RECEIVERS ? fan_out : MOST_RECEIVERS};
    port other = swap(made, &pair, &own, step_of(part.count, self->wide_size));
    partial both = begin_fold(made, self, part, own, 2 * distance >= all->size);
    bool is_left = all->index < first + distance;
    plan_source(made, is_left ? own.where : other);
    plan_source(made, is_left ? other : own.where);
    return both;
}

/* Two distances in one round, for four whole subtrees. */
static partial meet_in_fours(call_plan *made, const task *self, const team *all, span part,
                             partial own, int distance) {
    step send = step_of(part.count, self->wide_size);
    send.trails = own.step;
    own.step = plan_step(made, send);
    plan_source(made, own.where);
    for (int i = 1; i < 4; i++) plan_sink(made, member(all, all->index ^ (i * distance)));
    partial whole = begin_fold(made, self, part, own, 4 * distance >= all->size);
    for (int i = 0; i < 4; i++)
        route_input(made, self, LANE_COLLECTIVE,
                    team_rank(all, (all->index & ~(3 * distance)) + i * distance), own.where);
    return whole;
}

static void double_up(call_plan *made, const task *self, const team *all, span part, partial own) {
    bool in_fours = route_radix(self) == 4 && part.bytes <= SMALLEST_SLICE / 2;
    for (int distance = 1; distance < all->size; distance *= 4) {
        if (in_fours && (all->index | (4 * distance - 1)) < all->size) {
            own = meet_in_fours(made, self, all, part, own, distance);
        } else {
            own = meet_in_pairs(made, self, all, part, own, distance);
            own = meet_in_pairs(made, self, all, part, own, 2 * distance);
        }
    }
}

static void make_plan(call_plan *made, const task *self) {
    span part = route_window(made, self, blocks_at(&self->in, 0), WINDOW_BYTES);
    if (part.count == 0 && self->kind != OPERATION_BARRIER) return;
    team all = route_team(self, 0);
    port to_host = port_of(LANE_SPREAD, team_rank(&all, all.index));
    partial own = route_climb(made, self, part);
    if (!own.where.area) {
        plan_copy(made, to_host, port_at(AREA_OUT, part.offset),
                  step_of(part.count, self->element_size));
        return;
    }
    double_up(made, self, &all, part, own);
    if (all.hosts && level_size(all.hosts, all.index) > 1) plan_sink(made, to_host);
}

static bool serves(const task *self) { return self->size > 1; }

const algorithm doubling_algorithm = {"doubling", CALLS(ALLREDUCE) | CALLS(BARRIER), serves,
                                      make_plan};
