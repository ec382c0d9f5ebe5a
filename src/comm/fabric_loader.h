/* Loads the fabric module: libcovey-fabric.so beside libcovey, or the file in COVEY_FABRIC. */
#ifndef COVEY_COMM_FABRIC_LOADER_H
#define COVEY_COMM_FABRIC_LOADER_H

#include "fabric/fabric.h"

/* NULL, with the message set, if there is no MPI to use. */
const fabric_module *fabric_load(void);

#endif
