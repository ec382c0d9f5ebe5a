#include "os/rendezvous.h"

#include "os/hash.h"
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef union file_message {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
} file_message;

static socklen_t address_of(const char *job, const char *purpose, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                          "covey/%u/%.48s/%016" PRIx64 "/%s", geteuid(), job,
                          hash_text(HASH_START, job), purpose);
    return (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + (socklen_t)length;
}

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static int close_with(int socket, int code) {
    close(socket);
    errno = code;
    return -1;
}

static bool is_own_user(int socket) {
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           peer.uid == geteuid();
}

int rendezvous_listen(const char *job, const char *purpose) {
    struct sockaddr_un address;
    socklen_t length = address_of(job, purpose, &address);
    int listener = new_socket();
    if (listener < 0) return -1;
    if (bind(listener, (struct sockaddr *)&address, length) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        return close_with(listener, errno);
    return listener;
}

int rendezvous_accept(int listener) {
    for (;;) {
        int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (peer < 0 || is_own_user(peer)) return peer;
        close(peer);
    }
}

int rendezvous_connect(const char *job, const char *purpose) {
    struct sockaddr_un address;
    socklen_t length = address_of(job, purpose, &address);
    int peer = new_socket();
    if (peer < 0) return -1;
    if (connect(peer, (struct sockaddr *)&address, length) != 0) return close_with(peer, errno);
    return is_own_user(peer) ? peer : close_with(peer, EACCES);
}

bool rendezvous_wait(int socket, double seconds) {
    time_t whole = (time_t)seconds;
    struct timespec timeout = {whole, (long)((seconds - (double)whole) * 1e9)};
    return ppoll(&(struct pollfd){socket, POLLIN, 0}, 1, &timeout, NULL) > 0;
}

bool rendezvous_send(int socket, const void *message, size_t bytes, int file) {
    struct iovec part = {(void *)message, bytes};
    struct msghdr packet = {.msg_iov = &part, .msg_iovlen = 1};
    file_message control = {.room = {0}};
    if (file >= 0) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &file, sizeof file);
        packet.msg_control = &control;
        packet.msg_controllen = sizeof control;
    }
    return sendmsg(socket, &packet, MSG_NOSIGNAL) == (ssize_t)bytes;
}

bool rendezvous_receive(int socket, void *message, size_t bytes, int *file) {
    struct iovec part = {message, bytes};
    file_message control = {.room = {0}};
    struct msghdr packet = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = file ? CMSG_LEN(sizeof *file) : 0};
    if (file) *file = -1;
    if (recvmsg(socket, &packet, MSG_CMSG_CLOEXEC) <= 0) return false;
    if (file && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(file, CMSG_DATA(&control.header), sizeof *file);
    return true;
}
