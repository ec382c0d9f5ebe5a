/* The binary formats that users may bring where text is wanted. */
#ifndef COVEY_DATA_FOREIGN_H
#define COVEY_DATA_FOREIGN_H

#include <covey/status.h>
#include <stddef.h>

/* Fails, naming the format and a remedy where it is known, unless a file's first bytes are text. */
covey_status expect_text(const char *bytes, size_t count);

#endif
