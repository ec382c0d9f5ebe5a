#include "learn/rate/spelling.h"

#include "data/memory.h"

#include <string.h>
#include <utf8proc.h>

covey_status roster_add_plain(roster *names, const char *name, size_t length, uint32_t *number) {
    utf8proc_uint8_t *plain;
    utf8proc_ssize_t bytes = utf8proc_map(
        (const utf8proc_uint8_t *)name, (utf8proc_ssize_t)length, &plain,
        UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    if (bytes == UTF8PROC_ERROR_NOMEM) return out_of_memory();
    if (bytes < 0) return roster_add(names, name, length, number); /* not UTF-8 */
    size_t kept = 0;
    for (utf8proc_ssize_t i = 0; i < bytes; i++)
        if (plain[i] != ' ' || (kept && plain[kept - 1] != ' ')) plain[kept++] = plain[i];
    while (kept && (plain[kept - 1] == ' ' || plain[kept - 1] == '.')) kept--;
    covey_status status = roster_add(names, (const char *)plain, kept, number);
    free(plain);
    return status;
}

bool same_letters(const char *name, size_t length, const char *other) {
    utf8proc_uint8_t *one, *two = utf8proc_NFC((const utf8proc_uint8_t *)other);
    utf8proc_map((const utf8proc_uint8_t *)name, (utf8proc_ssize_t)length, &one,
                 UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    bool same = one && two && !strcmp((const char *)one, (const char *)two);
    free(one);
    free(two);
    return same;
}
