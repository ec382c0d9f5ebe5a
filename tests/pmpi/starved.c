/* Linked into the program, this stands in for a system that refuses covey's shared memory. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int memfd_create(const char *name, unsigned flags) {
    if (strcmp(name, "covey") != 0) return (int)syscall(SYS_memfd_create, name, flags);
    errno = EPERM;
    return -1;
}
