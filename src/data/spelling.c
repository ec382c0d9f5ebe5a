#include "data/spelling.h"

#include "data/options.h"
#include "data/stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

char *plain_spelling(const char *name, size_t length) {
    utf8proc_uint8_t *plain;
    utf8proc_ssize_t bytes =
        utf8proc_map((const utf8proc_uint8_t *)name, (utf8proc_ssize_t)length, &plain,
                     UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                         UTF8PROC_IGNORE | UTF8PROC_LUMP);
    if (bytes == UTF8PROC_ERROR_NOMEM) return NULL;
    if (bytes < 0) return strndup(name, length); /* not UTF-8 */
    size_t kept = 0;
    for (utf8proc_ssize_t i = 0; i < bytes; i++)
        if (plain[i] != ' ' || (kept && plain[kept - 1] != ' ')) plain[kept++] = plain[i];
    while (kept && (plain[kept - 1] == ' ' || plain[kept - 1] == '.')) kept--;
    plain[kept] = '\0';
    const size_t zeros = strspn((char *)plain, "0");
    if (zeros < kept && strspn((char *)plain, "0123456789") == kept)
        memmove(plain, plain + zeros, kept - zeros + 1);
    return (char *)plain;
}

static bool is_utf8(const char *text, size_t length) {
    const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)text, *end = at + length;
    utf8proc_uint8_t bits = 0;
    for (size_t i = 0; i < length; i++) bits |= at[i];
    for (utf8proc_ssize_t bytes; bits >= 0x80 && at < end; at += bytes) {
        utf8proc_int32_t code;
        if ((bytes = *at < 0x80 ? 1 : utf8proc_iterate(at, end - at, &code)) < 0) return false;
    }
    return true;
}

void copy_as_utf8(char *to, size_t room, const char *text) {
    for (*to = 0; *text;) {
        utf8proc_int32_t code;
        const int bytes = (int)utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        if (room <= (size_t)(bytes > 0 ? bytes : 4)) return;
        const int length = bytes > 0 ? snprintf(to, room, "%.*s", bytes, text)
                                     : snprintf(to, room, "\\x%02X", (unsigned char)*text);
        to += length;
        room -= (size_t)length;
        text += bytes > 0 ? bytes : 1;
    }
}

covey_status expect_utf8(const covey_table_options *options, const char *name, size_t line) {
    if (!options->needs_utf8 || is_utf8(name, strlen(name))) return COVEY_OK;
    char place[32] = "", shown[64];
    if (line) snprintf(place, sizeof place, "line %zu: ", line);
    copy_as_utf8(shown, sizeof shown, name);
    return BAD_DATA("%s\"%s\" is not UTF-8, which the summary or report needs; name the file's "
                    "encoding, as in %s",
                    place, shown, SETTING_OF(covey_table_options, encoding, "cp1252"));
}

char *composed_spelling(const char *name, size_t length) {
    utf8proc_uint8_t *composed;
    utf8proc_ssize_t bytes = utf8proc_map((const utf8proc_uint8_t *)name, (utf8proc_ssize_t)length,
                                          &composed, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    if (bytes == UTF8PROC_ERROR_NOMEM) return NULL;
    return bytes < 0 ? strndup(name, length) : (char *)composed;
}

bool same_letters(const char *name, size_t length, const char *other) {
    char *one = composed_spelling(name, length), *two = composed_spelling(other, strlen(other));
    bool same = one && two && !strcmp(one, two);
    free(one);
    free(two);
    return same;
}
