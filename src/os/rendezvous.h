/* Where processes of one user meet: a socket in Linux's abstract namespace, which leaves no file
 * behind. Such a socket has no permissions, so both ends check the other's user.
 *
 * Nothing here blocks or sets the thread's message. Failures return -1 or false, with errno set. */
#ifndef COVEY_OS_RENDEZVOUS_H
#define COVEY_OS_RENDEZVOUS_H

#include <stdbool.h>
#include <stddef.h>

/* A job has one socket for each purpose. */
#define RENDEZVOUS_JOIN "join"
#define RENDEZVOUS_CLAIM "claim"
#define RENDEZVOUS_OBITUARY                                                                        \
    "ended" /* the launcher's, once a rank has ended: says which, and how                          \
             */

typedef struct obituary {
    char text[96]; /* such as "rank 3 exited with status 1" */
} obituary;

/* EADDRINUSE if another process listens. */
int rendezvous_listen(const char *job, const char *purpose);

/* The next waiting connection of this user. Those of other users are closed. */
int rendezvous_accept(int listener);

/* ECONNREFUSED if nobody listens, EAGAIN if the queue is full, EACCES if another user listens. */
int rendezvous_connect(const char *job, const char *purpose);

/* Whether the socket became readable, or was closed, within that time. */
bool rendezvous_wait(int socket, double seconds);

/* One message, with a descriptor unless `file` is -1. */
bool rendezvous_send(int socket, const void *message, size_t bytes, int file);

/* *file is -1 if no descriptor came. With `file` NULL, none is taken. */
bool rendezvous_receive(int socket, void *message, size_t bytes, int *file);

#endif
