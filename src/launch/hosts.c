#include "launch/hosts.h"

#include "launch/host_layout.h"
#include "launch/join.h"
#include "launch/transport_loader.h"
#include "net/network.h"
#include "node/places.h"
#include "os/hash.h"
#include "timing/trace.h"
#include <covey/system.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define JOIN_SECONDS 60.0 /* all have just met in MPI, so only a fault takes this long */

/* What each rank tells all the others, before and after it joins its host. */
typedef struct introduction {
    whereabouts where;
    uint64_t nonce;   /* that of a host's first rank names the host's job */
    uint32_t version; /* a hash */
    uint16_t status;
    bool traced; /* only rank 0 is heard */
} introduction;

typedef struct complaint {
    char text[132];
} complaint;

typedef struct opening {
    const transport_module *module;
    transport *transport;
    transport_facts facts;
    introduction own, *all;
    int *host_keys, *seats, *neighbours; /* by rank, by rank and by seat */
    node *node;
    bool is_untraced;
} opening;

/* Only a failure needs words, which would be most of what a large job sends at its start. */
static covey_status hear_complaint(opening *self, int rank) {
    complaint own, *all = calloc((size_t)self->facts.size, sizeof *all);
    if (!all) return error_no_memory();
    snprintf(own.text, sizeof own.text, "%.131s", covey_error());
    covey_status status = self->module->allgather(self->transport, &own, all, sizeof own);
    if (status == COVEY_OK)
        status = covey_set_error(self->all[rank].status, "rank %d: %s", rank, all[rank].text);
    free(all);
    return status;
}

/* Shares this rank's status, so that all go on or all give up. */
static covey_status agree(opening *self, covey_status status) {
    self->own.status = (uint16_t)status;
    self->own.version = (uint32_t)hash_text(HASH_START, covey_version());
    COVEY_TRY(self->module->allgather(self->transport, &self->own, self->all, sizeof self->own));
    for (int rank = 0; rank < self->facts.size; rank++)
        if (self->all[rank].version != self->own.version)
            return covey_set_error(COVEY_ERR_MISMATCH,
                                   "rank %d runs covey %s, but rank %d does not", self->facts.rank,
                                   covey_version(), rank);
    for (int rank = 0; rank < self->facts.size; rank++)
        if (self->all[rank].status != COVEY_OK) return hear_complaint(self, rank);
    return status;
}

static covey_status introduce(opening *self) {
    if (getrandom(&self->own.nonce, sizeof self->own.nonce, 0) < 0)
        return error_from_errno("cannot name the job");
    self->own.traced = !self->is_untraced && run_is_traced();
    covey_launch world = launcher_find().seen;
    if (!world.launcher || world.size < 0)
        world = (covey_launch){NULL, self->facts.rank, self->facts.size};
    return host_layout_locate(world.rank, world.size, &self->own.where);
}

/* A host's key is its lowest rank. */
static int host_key_of(const opening *self, int rank) {
    uint64_t host = self->all[rank].where.host;
    if (rank > 0 && self->all[rank - 1].where.host == host) return self->host_keys[rank - 1];
    int first = 0;
    while (self->all[first].where.host != host) first++;
    return first;
}

static covey_status join_own_host(opening *self) {
    int seats = 0, on_machine = 0;
    for (int rank = 0; rank < self->facts.size; rank++) {
        self->host_keys[rank] = host_key_of(self, rank);
        on_machine += self->all[rank].where.machine == self->own.where.machine;
        self->seats[rank] = self->all[rank].where.host == self->own.where.host ? seats++ : -1;
        if (self->seats[rank] >= 0) self->neighbours[self->seats[rank]] = rank;
    }
    char job[32];
    snprintf(job, sizeof job, "mpi-%016" PRIx64, self->all[self->neighbours[0]].nonce);
    COVEY_TRY(join_node(&(join_request){job, self->seats[self->facts.rank], seats, self->neighbours,
                                        .seconds = JOIN_SECONDS},
                        &self->node));
    self->node->crowded |= on_machine > sysconf(_SC_NPROCESSORS_ONLN);
    return COVEY_OK;
}

/* Takes over the node and the transport. */
static covey_status make_group(const opening *self, covey_group **group) {
    uint64_t place = place_of_first_group(self->node);
    family *kin = run_create_family(self->node);
    if (!kin) {
        self->module->release(self->transport, false);
        return error_no_memory();
    }
    membership members = {self->facts.rank, self->facts.size, .seats = self->seats,
                          .host_keys = self->host_keys};
    covey_status status =
        network_create(kin, self->module, self->transport, &self->facts, self->host_keys);
    if (status == COVEY_OK) status = group_create(kin, &members, place, group);
    if (status != COVEY_OK && kin->network) network_discard(kin->network);
    family_release(kin);
    return status;
}

static covey_status open_group(opening *self, covey_group **group) {
    size_t ranks = (size_t)self->facts.size;
    self->all = calloc(ranks, sizeof *self->all);
    int *ints = calloc(3 * ranks, sizeof *ints);
    covey_status status = self->all && ints ? COVEY_OK : error_no_memory();
    if (status == COVEY_OK) {
        self->host_keys = ints;
        self->seats = ints + ranks;
        self->neighbours = ints + 2 * ranks;
        status = agree(self, introduce(self));
    }
    if (status == COVEY_OK) status = agree(self, join_own_host(self));
    if (status == COVEY_OK) {
        status = make_group(self, group);
        if (status == COVEY_OK && self->all[0].traced) status = trace_open_processes(group);
    } else {
        if (self->node) node_release(self->node);
        self->module->release(self->transport, false);
    }
    free(self->all);
    free(ints);
    return status;
}

/* Under a foreign launcher, an MPI starts each process as a job of its own, or crashes. */
static covey_status refuse_launcher(const launcher *found, const transport_module *module) {
    char started[32] = "this process";
    if (found->tells_size) snprintf(started, sizeof started, "%d processes", found->seen.size);
    return covey_set_error(COVEY_ERR_SYSTEM,
                           "%s started %s, but covey was built for %s, which cannot "
                           "connect its ranks; use that MPI's own mpiexec%s",
                           found->seen.launcher, started, module->describe(),
                           found->kind == LAUNCHER_SLURM ? ", or srun's --mpi option" : "");
}

covey_status hosts_open_world(const launcher *found, covey_group **group) {
    opening self = {.module = transport_load()};
    if (!self.module)
        return covey_set_error(COVEY_ERR_SYSTEM, "%s started this process, but %s",
                               found->seen.launcher, covey_error());
    if ((found->kind == LAUNCHER_OPEN_MPI && covey_mpi_require(TRANSPORT_OPEN_MPI) != COVEY_OK) ||
        (found->kind == LAUNCHER_HYDRA && covey_mpi_require(TRANSPORT_MPICH) != COVEY_OK))
        return refuse_launcher(found, self.module);
    COVEY_TRY(self.module->open_world(&self.transport, &self.facts));
    bool is_open_mpi = strcmp(self.module->kind, TRANSPORT_OPEN_MPI) == 0;
    if (launcher_started_world(found, self.facts.size, is_open_mpi))
        return open_group(&self, group);
    self.module->release(self.transport, false);
    return refuse_launcher(found, self.module);
}

static covey_status open_handle(int handle, bool is_untraced, covey_group **group) {
    if (!group) return covey_set_error(COVEY_ERR_ARGUMENT, "the place for the group is NULL");
    *group = NULL;
    opening self = {.module = transport_load(), .is_untraced = is_untraced};
    if (!self.module) return COVEY_ERR_SYSTEM;
    COVEY_TRY(self.module->open_handle(handle, &self.transport, &self.facts));
    return open_group(&self, group);
}

covey_status covey_group_from_mpi_handle(int handle, covey_group **group) {
    return open_handle(handle, false, group);
}

covey_status covey_group_from_mpi_untraced(int handle, covey_group **group) {
    return open_handle(handle, true, group);
}
