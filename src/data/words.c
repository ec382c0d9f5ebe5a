#include "data/words.h"

#include "data/formats.h"
#include "data/rows.h"

#include <math.h>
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

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* pandas writes 101.0 in a column that has a gap, and R writes 100000 as 1e+05. In 101.000 the
 * point may group thousands. */
static cell_name whole_id(cell_name name, char room[NUMBER_TEXT_BYTES]) {
    size_t digits = 0, zeros = 0;
    while (digits < name.length && is_digit(name.text[digits])) digits++;
    if (digits == name.length || name.length >= NUMBER_TEXT_BYTES) return name;
    while (name.text[name.length - 1 - zeros] == '0') zeros++;
    if (zeros && zeros != 3 && digits + 1 + zeros == name.length && strchr(".,", name.text[digits]))
        return (cell_name){name.text, digits};
    if (!memchr(name.text, '+', name.length)) return name;
    double value;
    *(char *)mempcpy(room, name.text, name.length) = 0;
    const char *end = scan_number(room, &value);
    if (!end || *end || value != floor(value) || value >= LEAST_IDENTIFIER) return name;
    return (cell_name){room, (size_t)snprintf(room, NUMBER_TEXT_BYTES, "%lld", (long long)value)};
}

cell_name bare_name(const char *text, size_t length, char room[NUMBER_TEXT_BYTES]) {
    for (; length && *text == ' '; length--) text++;
    while (length && text[length - 1] == ' ') length--;
    if (length < 2 || *text > '9') return (cell_name){text, length};
    if (is_digit(*text)) return whole_id((cell_name){text, length}, room);
    const char *unguarded = csv_text_unguarded(text);
    return (cell_name){unguarded, length - (size_t)(unguarded - text)};
}

bool is_missing_name(cell_name name) {
    static const char *const words[] = {"NA",   "N/A",  "#N/A", "NaN", "nan", "<NA>",
                                        "NULL", "null", "\\N",  "?",   "-"};
    for (size_t i = 0; name.length <= 4 && i < sizeof words / sizeof *words; i++)
        if (strlen(words[i]) == name.length && !memcmp(words[i], name.text, name.length))
            return true;
    return false;
}
