#include "launch/transport_loader.h"

#include "net/network.h"
#include <covey/system.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const transport_module *module;
static char why_not[ERROR_BYTES];

static covey_status open_module(const char *path) {
    /* Global, because Open MPI's own plug-ins look for its symbols there. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const transport_module *found = library ? dlsym(library, TRANSPORT_MODULE_SYMBOL) : NULL;
    if (!found) return covey_set_error(COVEY_ERR_SYSTEM, "cannot load MPI: %s", dlerror());
    if (strcmp(found->covey_version, covey_version()) != 0)
        return covey_set_error(COVEY_ERR_SYSTEM, "%s belongs to covey %s, not %s", path,
                               found->covey_version, covey_version());
    COVEY_TRY(found->prepare(network_release_all));
    module = found;
    return COVEY_OK;
}

static covey_status open_neighbour(void) {
    Dl_info self;
    char path[PATH_MAX];
    const char *slash = dladdr(why_not, &self) ? strrchr(self.dli_fname, '/') : NULL;
    snprintf(path, sizeof path, "%.*slibcovey-fabric.so",
             slash ? (int)(slash + 1 - self.dli_fname) : 0, slash ? self.dli_fname : "");
    if (access(path, F_OK) == 0) return open_module(path);
    return covey_set_error(COVEY_ERR_SYSTEM, "covey was built without MPI (there is no %s)", path);
}

static void load(void) {
    const char *chosen = secure_getenv("COVEY_FABRIC");
    if ((chosen && *chosen ? open_module(chosen) : open_neighbour()) != COVEY_OK)
        snprintf(why_not, sizeof why_not, "%s", covey_error());
}

const transport_module *transport_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!module) covey_set_error(COVEY_ERR_SYSTEM, "%s", why_not);
    return module;
}

const char *covey_mpi_version(void) { return transport_load() ? module->describe() : NULL; }

covey_status covey_mpi_require(const char *kind) {
    if (!kind) return covey_set_error(COVEY_ERR_ARGUMENT, "the kind of MPI is NULL");
    if (!transport_load()) return COVEY_ERR_SYSTEM;
    if (strcmp(kind, module->kind) == 0) return COVEY_OK;
    return covey_set_error(COVEY_ERR_SYSTEM, "covey was built for %s, not for %s", module->kind,
                           kind);
}
