#ifndef COVEY_OS_DESCRIPTORS_H
#define COVEY_OS_DESCRIPTORS_H

#include <fcntl.h>
#include <poll.h>

/* Keeps the numbers of closed standard streams from the next file or socket, where whatever the
 * program prints would end up. Reading and writing there still fail, and an exec closes them. */
static inline void descriptors_reserve_standard(void) {
    struct pollfd standard[] = {{.fd = 0}, {.fd = 1}, {.fd = 2}};
    if (poll(standard, 3, 0) <= 0) return;
    for (int i = 0; i < 3; i++)
        if (standard[i].revents & POLLNVAL && fcntl(i, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
}

#endif
