#include "os/doorbell.h"

#include <covey/system.h>
#include <dirent.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define SEARCH_SECONDS 0.1
enum { SEARCH_COST_SHARE = 1000, EVENTS = 16 };

/* By edge, or a socket that its owner does not read would ring for ever. Linux takes a socket off
 * the list when it is closed, and refuses to add one twice. */
static void watch_sockets(const doorbell *self) {
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int file = (int)strtol(entry->d_name, NULL, 10), domain = 0;
        getsockopt(file, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
        if (domain == AF_INET || domain == AF_INET6)
            epoll_ctl(self->epoll, EPOLL_CTL_ADD, file,
                      &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    }
    if (listing) closedir(listing);
}

bool doorbell_nap(doorbell *self, double seconds) {
    double now = covey_seconds();
    if (!self->is_open) self->is_open = (self->epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0;
    if (self->is_open && now >= self->next_search) {
        watch_sockets(self);
        self->next_search = now + SEARCH_SECONDS + SEARCH_COST_SHARE * (covey_seconds() - now);
    }
    /* epoll_wait counts in milliseconds. */
    struct pollfd watched = {self->epoll, POLLIN, 0};
    if (ppoll(&watched, self->is_open, &(struct timespec){0, (long)(seconds * 1e9)}, NULL) <= 0)
        return false;
    struct epoll_event events[EVENTS];
    while (epoll_wait(self->epoll, events, EVENTS, 0) == EVENTS) continue;
    return true;
}

void doorbell_close(doorbell *self) {
    if (self->is_open) close(self->epoll);
    self->is_open = false;
}
