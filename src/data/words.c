#include "data/words.h"

#include <string.h>

size_t find_word(const char *words, const char *text) {
    char plain[32];
    size_t length = 0;
    for (; *text; text++) {
        char c = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
        if (!strncmp(text, "\xc2\xa0", 2))
            text++; /* a no-break space */
        else if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c & 0x80))
            plain[length++] = c;
        if (length == sizeof plain) return 0;
    }
    plain[length] = 0;
    for (const char *at = words; length && (at = strstr(at, plain)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return (size_t)(at - words) + 1;
    return 0;
}
