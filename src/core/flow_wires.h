/* The ends of a flow that reach other hosts by wire. Only flow.c uses these. */
#ifndef COVEY_CORE_FLOW_WIRES_H
#define COVEY_CORE_FLOW_WIRES_H

#include "core/flow.h"

/* Gives a wire to each sink that should have one. Returns false while one has no room. */
bool wires_begin_sending(const flow_set *set, flow *self);

/* Takes up each wire that a source has announced. Returns whether there was one. */
bool wires_begin_receiving(const flow_set *set, flow *self);

/* Whether the flow only sends its source as it is, and by wire alone. */
bool wires_do_it_all(const flow *self);

/* Sets the end's room, and lowers *count to the elements there. Returns false if there is none. */
bool wire_find_next(const flow_set *set, flow_end *end, bool sends, size_t *count,
                    size_t element_size);

/* Tells the wires how far the flow has come, and sets `released`. Returns whether any moved. */
bool wires_advance(const flow_set *set, flow *self, bool *done);

/* Returns whether the flow must wait for that source. */
bool wire_inspect_source(const flow_set *set, const flow_end *end, inspection *found);
void wire_inspect_sink(const flow_set *set, const flow *self, const flow_end *end,
                       inspection *found);

#endif
