#include "transport/mpi/transfers.h"

#include <limits.h>
#include <stdlib.h>

/* On UCX, MPICH 5.0 never completes an MPI_Irecv from MPI_ANY_SOURCE whose message is there
 * already. Any of its ABI may be that library at run time. */
#ifdef OPEN_MPI
enum { PROBES_FIRST = false };
#else
enum { PROBES_FIRST = true };
#endif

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

covey_status transfers_create(MPI_Comm comm, int size, transport **created) {
    transport *self = malloc(sizeof *self);
    uint64_t *sent_to = calloc((size_t)size, sizeof *sent_to);
    if (!self || !sent_to) {
        free(self);
        free(sent_to);
        MPI_Comm_free(&comm);
        return no_memory();
    }
    *self = (transport){
        .comm = comm, .lowest_refused = INT_MAX, .sent_to = sent_to, .census = MPI_REQUEST_NULL};
    *created = self;
    return COVEY_OK;
}

void transfers_destroy(transport *self) {
    MPI_Comm_free(&self->comm);
    free((void *)self->transfers);
    free((void *)self->requests);
    free(self->statuses);
    free(self->indices);
    free(self->sent_to);
    free(self);
}

static covey_status make_room(transport *self) {
    if (self->count < self->room) return COVEY_OK;
    size_t room = self->room ? 2 * (size_t)self->room : 64;
    transfer **transfers = realloc((void *)self->transfers, room * sizeof(transfer *));
    if (transfers) self->transfers = transfers;
    MPI_Request *requests = realloc((void *)self->requests, room * sizeof(MPI_Request));
    if (requests) self->requests = requests;
    MPI_Status *statuses = realloc(self->statuses, room * sizeof *statuses);
    if (statuses) self->statuses = statuses;
    int *indices = realloc(self->indices, room * sizeof *indices);
    if (indices) self->indices = indices;
    if (!transfers || !requests || !statuses || !indices) return no_memory();
    self->room = (int)room;
    return COVEY_OK;
}

/* clang-tidy knows no way to complete a request but MPI_Wait.
 * NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

covey_status transfers_post(transport *self, transfer *begun, bool *ended) {
    *ended = true;
    if (self->finishing && begun->kind != TRANSFER_RECEIVE) return COVEY_OK;
    if (PROBES_FIRST && begun->peer == TRANSFER_ANY_PEER) {
        begun->next = self->held;
        self->held = begun;
        *ended = false;
        return COVEY_OK;
    }
    COVEY_TRY(make_room(self));
    MPI_Request *request = &self->requests[self->count];
    int bytes = (int)begun->bytes, peer = begun->peer, tag = begun->tag;
    if (begun->kind == TRANSFER_RECEIVE)
        MPI_TRY(MPI_Irecv, begun->memory, bytes, MPI_BYTE,
                peer == TRANSFER_ANY_PEER ? MPI_ANY_SOURCE : peer, tag, self->comm, request);
    else if (begun->kind == TRANSFER_SEND)
        MPI_TRY(MPI_Isend, begun->memory, bytes, MPI_BYTE, peer, tag, self->comm, request);
    else
        MPI_TRY(MPI_Issend, begun->memory, bytes, MPI_BYTE, peer, tag, self->comm, request);
    if (begun->kind != TRANSFER_RECEIVE) self->sent_to[peer]++;

    /* A test that finds nothing costs a poll of the network, so only a packet, which has usually
     * gone, gets one. */
    int code = MPI_SUCCESS;
    if (begun->kind == TRANSFER_SEND && tag == 0)
        code = MPI_Test(request, &(int){0}, MPI_STATUS_IGNORE);
    *ended = *request == MPI_REQUEST_NULL;
    if (!*ended) self->transfers[self->count++] = begun;
    return mpi_check(code, "MPI_Test");
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* A receive of the transport's own links to itself. */
static bool is_discarding(const transfer *each) { return each->next == each; }

static covey_status discard_one(transport *self) {
    int found = 0, bytes = 0;
    MPI_Status status;
    MPI_TRY(MPI_Iprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, self->comm, &found, &status);
    if (!found || status.MPI_TAG < self->lowest_refused) return COVEY_OK;
    MPI_TRY(MPI_Get_count, &status, MPI_BYTE, &bytes);
    transfer *made = malloc(sizeof *made + (size_t)bytes);
    if (!made) return no_memory();
    *made = (transfer){made, (char *)(made + 1), (size_t)bytes, status.MPI_SOURCE,
                       .tag = status.MPI_TAG};
    bool ended = false;
    covey_status posted = transfers_post(self, made, &ended);
    if (ended) free(made);
    return posted;
}

/* A probe that finds nothing costs a poll of the network, which a lone message is spared. */
static covey_status post_held(transport *self) {
    for (bool takes_all = self->in_burst; self->held;) {
        transfer *each = self->held;
        int found = 0;
        MPI_Status status;
        MPI_TRY(MPI_Iprobe, MPI_ANY_SOURCE, each->tag, self->comm, &found, &status);
        self->in_burst = found;
        if (!found) break;
        each->peer = status.MPI_SOURCE;
        COVEY_TRY(transfers_post(self, each, &(bool){false}));
        self->held = each->next;
        if (!takes_all) break;
    }
    return COVEY_OK;
}

static void conclude_receive(transport *self, transfer *ended, MPI_Status *status) {
    int cancelled = 0, bytes = 0;
    if (ended->tag >= self->lowest_refused) MPI_Test_cancelled(status, &cancelled);
    ended->is_void |= cancelled;
    if (cancelled) return;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    ended->bytes = (size_t)bytes;
    ended->peer = status->MPI_SOURCE;
    self->received++;
}

static int class_of(int code) {
    int class = MPI_ERR_UNKNOWN;
    MPI_Error_class(code, &class);
    return class;
}

covey_status transfers_poll(transport *self, transfer **ended) {
    *ended = NULL;
    COVEY_TRY(post_held(self));
    /* With nothing to test, the probe still lets MPI move the program's own messages. */
    if (self->lowest_refused != INT_MAX || (self->count == 0 && !self->held))
        COVEY_TRY(discard_one(self));
    int count = 0, kept = 0;
    if (self->count == 0) return COVEY_OK;
    int code = MPI_Testsome(self->count, self->requests, &count, self->indices, self->statuses);
    bool some_failed = code != MPI_SUCCESS && class_of(code) == MPI_ERR_IN_STATUS;
    if (!some_failed && (code != MPI_SUCCESS || count <= 0)) return mpi_check(code, "MPI_Testsome");
    for (int i = count - 1; i >= 0; i--) {
        transfer *each = self->transfers[self->indices[i]];
        self->transfers[self->indices[i]] = NULL;
        each->is_void = some_failed && self->statuses[i].MPI_ERROR != MPI_SUCCESS;
        if (each->is_void) code = self->statuses[i].MPI_ERROR;
        if (each->kind == TRANSFER_RECEIVE) conclude_receive(self, each, &self->statuses[i]);
        if (is_discarding(each)) {
            free(each);
            continue;
        }
        each->next = *ended;
        *ended = each;
    }
    for (int i = 0; i < self->count; i++) {
        self->transfers[kept] = self->transfers[i];
        self->requests[kept] = self->requests[i];
        kept += self->transfers[i] != NULL;
    }
    self->count = kept;
    return mpi_check(code, "MPI_Testsome");
}

/* A receive that has matched cannot be cancelled, and ends as its sender makes calls. The latest go
 * first, so that no message meets a receive that was meant for a later, shorter one. */
static void refuse_from(transport *self, int lowest) {
    for (int i = self->count - 1; i >= 0; i--) {
        const transfer *each = self->transfers[i];
        if (each->kind == TRANSFER_RECEIVE && each->tag >= lowest &&
            each->tag < self->lowest_refused)
            MPI_Cancel(&self->requests[i]);
    }
    if (lowest < self->lowest_refused) self->lowest_refused = lowest;
}

void transfers_refuse(transport *self) { refuse_from(self, 1); }

covey_status transfers_finish(transport *self, bool *done) {
    if (!self->finishing) {
        self->finishing = true;
        transfers_refuse(self);
        MPI_TRY(MPI_Ireduce_scatter_block, self->sent_to, &self->expected, 1, MPI_UINT64_T, MPI_SUM,
                self->comm, &self->census);
    }
    int counted = self->census == MPI_REQUEST_NULL;
    if (!counted) MPI_TRY(MPI_Test, &self->census, &counted, MPI_STATUS_IGNORE);
    *done = counted && self->received == self->expected;
    for (int i = 0; i < self->count; i++) *done &= self->transfers[i]->kind == TRANSFER_RECEIVE;
    return COVEY_OK;
}

bool transfers_drain(transport *self) {
    refuse_from(self, 0);
    for (transfer *next; self->held; self->held = next) {
        next = self->held->next;
        free(self->held);
    }
    for (int before = -1; before != self->count;) {
        before = self->count;
        transfer *ended = NULL;
        covey_status status = transfers_poll(self, &ended);
        for (transfer *next; ended; ended = next) {
            next = ended->next;
            free(ended);
        }
        if (status != COVEY_OK) return true;
    }
    bool done = false;
    return transfers_finish(self, &done) != COVEY_OK || (done && self->count == 0);
}
