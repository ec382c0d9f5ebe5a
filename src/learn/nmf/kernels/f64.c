#define REAL_BYTES 8
#include "learn/nmf/kernels/table.h"
