#define REAL_BYTES 4
#include "learn/nmf/kernels/table.h"
