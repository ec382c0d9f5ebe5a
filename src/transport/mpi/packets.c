/* Every packet has one tag and is received as soon as it is seen, so none waits in MPI for the
 * receiver's pleasure. What bounds memory is the senders' discipline: see net/link.h. */
#include "transport/mpi/packets.h"

#include <stdlib.h>

enum { PACKET_TAG };
_Static_assert(sizeof(MPI_Request) <= sizeof((packet *)0)->request, "a request fits in a packet");

covey_status mpi_check(int code, const char *call) {
    if (code == MPI_SUCCESS) return COVEY_OK;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, reason, &length);
    covey_set_error(COVEY_ERR_SYSTEM, "%s failed: %s", call, reason);
    return COVEY_ERR_SYSTEM;
}

static covey_status no_memory(void) {
    covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    return COVEY_ERR_MEMORY;
}

covey_status packets_create(MPI_Comm comm, int size, transport **created) {
    transport *self = malloc(sizeof *self);
    uint64_t *sent_to = calloc((size_t)size, sizeof *sent_to);
    if (!self || !sent_to) {
        free(self);
        free(sent_to);
        MPI_Comm_free(&comm);
        return no_memory();
    }
    *self = (transport){.comm = comm, .sent_to = sent_to, .census = MPI_REQUEST_NULL};
    *created = self;
    return COVEY_OK;
}

void packets_destroy(transport *self) {
    MPI_Comm_free(&self->comm);
    free((void *)self->sends);
    free((void *)self->send_requests);
    free(self->completed);
    free(self->sent_to);
    free(self);
}

static covey_status make_send_room(transport *self) {
    if (self->send_count < self->send_room) return COVEY_OK;
    size_t room = self->send_room ? 2 * (size_t)self->send_room : 64;
    packet **sends = realloc((void *)self->sends, room * sizeof(packet *));
    if (sends) self->sends = sends;
    MPI_Request *requests = realloc((void *)self->send_requests, room * sizeof(MPI_Request));
    if (requests) self->send_requests = requests;
    int *completed = realloc(self->completed, room * sizeof *completed);
    if (completed) self->completed = completed;
    if (!sends || !requests || !completed) return no_memory();
    self->send_room = (int)room;
    return COVEY_OK;
}

static covey_status start_send(transport *self, const packet *outgoing, bool *done) {
    COVEY_TRY(make_send_room(self));
    MPI_Request *request = &self->send_requests[self->send_count];
    if (outgoing->urgency == PACKET_CONFIRMED)
        MPI_TRY(MPI_Issend, outgoing->data, outgoing->bytes, MPI_BYTE, outgoing->peer, PACKET_TAG,
                self->comm, request);
    else
        MPI_TRY(MPI_Isend, outgoing->data, outgoing->bytes, MPI_BYTE, outgoing->peer, PACKET_TAG,
                self->comm, request);
    self->sent_to[outgoing->peer]++;
    int flag = 0;
    MPI_TRY(MPI_Test, request, &flag, MPI_STATUS_IGNORE);
    *done = flag;
    return COVEY_OK;
}

covey_status packets_send(transport *self, packet *outgoing) {
    bool done = true;
    covey_status status = self->finishing ? COVEY_OK : start_send(self, outgoing, &done);
    if (done) {
        free(outgoing);
    } else {
        self->sends[self->send_count++] = outgoing;
        self->unsent += outgoing->urgency != PACKET_CASUAL;
    }
    return status;
}

static covey_status retire_sends(transport *self, bool *moved) {
    int count = 0, kept = 0;
    /* Through a variable, or gcc takes MPICH's constant for an empty array. */
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE;
    MPI_TRY(MPI_Testsome, self->send_count, self->send_requests, &count, self->completed, ignored);
    if (count == 0) return COVEY_OK;
    for (int i = 0; i < self->send_count; i++) {
        if (self->send_requests[i] == MPI_REQUEST_NULL) {
            self->unsent -= self->sends[i]->urgency != PACKET_CASUAL;
            free(self->sends[i]);
        } else {
            self->sends[kept] = self->sends[i];
            self->send_requests[kept++] = self->send_requests[i];
        }
    }
    self->send_count = kept;
    *moved = true;
    return COVEY_OK;
}

static MPI_Request *request_of(packet *incoming) { return (MPI_Request *)&incoming->request; }

static covey_status match_next(transport *self, bool *moved) {
    int found = 0, bytes = 0;
    MPI_Message message;
    MPI_Status status;
    MPI_TRY(MPI_Improbe, MPI_ANY_SOURCE, PACKET_TAG, self->comm, &found, &message, &status);
    if (!found) return COVEY_OK;
    MPI_TRY(MPI_Get_count, &status, MPI_BYTE, &bytes);
    packet *incoming = malloc(sizeof *incoming + (size_t)bytes), **last = &self->arrivals;
    if (!incoming) return no_memory();
    *incoming = (packet){.peer = status.MPI_SOURCE, .bytes = bytes};
    *request_of(incoming) = MPI_REQUEST_NULL;
    int code = MPI_Imrecv(incoming->data, bytes, MPI_BYTE, &message, request_of(incoming));
    if (code != MPI_SUCCESS) {
        free(incoming);
        return mpi_check(code, "MPI_Imrecv");
    }
    while (*last) last = &(*last)->next;
    *last = incoming;
    *moved = true;
    return COVEY_OK;
}

static bool is_senders_first(const transport *self, const packet *incoming) {
    const packet *earliest = self->arrivals;
    while (earliest->peer != incoming->peer) earliest = earliest->next;
    return earliest == incoming;
}

/* A slow sender holds up only its own packets. */
static covey_status take_whole(transport *self, packet **arrived, bool *moved) {
    for (packet **link = &self->arrivals; *link; link = &(*link)->next) {
        int whole = 0;
        if (is_senders_first(self, *link))
            MPI_TRY(MPI_Test, request_of(*link), &whole, MPI_STATUS_IGNORE);
        if (!whole) continue;
        *arrived = *link;
        *link = (*link)->next;
        self->received++;
        *moved = true;
        break;
    }
    return COVEY_OK;
}

covey_status packets_poll(transport *self, packet **arrived, bool *moved) {
    *arrived = NULL;
    if (self->send_count) COVEY_TRY(retire_sends(self, moved));
    COVEY_TRY(match_next(self, moved));
    return take_whole(self, arrived, moved);
}

int packets_unsent_to(const transport *self) {
    for (int i = 0; self->unsent && i < self->send_count; i++)
        if (self->sends[i]->urgency != PACKET_CASUAL) return self->sends[i]->peer;
    return -1;
}

covey_status packets_finish(transport *self, bool *done) {
    if (!self->finishing) {
        self->finishing = true;
        MPI_TRY(MPI_Ireduce_scatter_block, self->sent_to, &self->expected, 1, MPI_UINT64_T, MPI_SUM,
                self->comm, &self->census);
    }
    int counted = 0;
    MPI_TRY(MPI_Test, &self->census, &counted, MPI_STATUS_IGNORE);
    *done = counted && self->received == self->expected && self->send_count == 0;
    return COVEY_OK;
}
