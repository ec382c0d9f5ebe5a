/* Loads the transport module: libcovey-fabric.so beside libcovey, or the file in COVEY_FABRIC. */
#ifndef COVEY_LAUNCH_TRANSPORT_LOADER_H
#define COVEY_LAUNCH_TRANSPORT_LOADER_H

#include "core/transport.h"

/* NULL, with the message set, if there is no MPI to use. */
const transport_module *transport_load(void);

#endif
