#include "learn/linear/category.h"

#include "data/memory.h"
#include "data/number.h"
#include "data/spelling.h"
#include "data/words.h"

enum { SHORT_CATEGORY = 64, MEMO_BITS = 9 };

typedef struct memo_entry {
    uint32_t seed, hash;
    char cell[56];
} memo_entry;

static bool keeps_case(const char *cell, size_t length) { return length <= 2 && !is_digit(*cell); }

/* A "-" may stand beside a "+". */
static bool is_gap(cell_name name) { return *name.text != '-' && is_missing_name(name); }

char *plain_category(const char *cell) {
    char room[NUMBER_TEXT_BYTES];
    const cell_name name = bare_name(cell, strlen(cell), room);
    if (is_gap(name)) return strdup("");
    if (keeps_case(name.text, name.length)) return strndup(name.text, name.length);
    return plain_spelling(name.text, name.length);
}

bool label_value(const char *cell, double *value) {
    return read_cell(cell, '.', value) == CELL_NUMBER ||
           read_cell(cell, ',', value) == CELL_NUMBER || read_boolean(cell, value);
}

const class_name *class_of_value(const class_names *names, const char *cell) {
    double wanted, value;
    if (!label_value(cell, &wanted)) return NULL;
    for (const class_name *name = names->by_index; name < names->by_index + names->count; name++)
        if (label_value(name->text, &value) && value == wanted) return name;
    return NULL;
}

/* The same as plain_category where that is only the lower case of ASCII, as it mostly is. */
static inline bool fold_simply(const char *cell, char *folded, uint32_t *length) {
    uint64_t odd = *cell == '\'', after_space = 0;
    uint32_t count = 0;
    for (uint32_t taken = 8; taken == 8; count += taken) {
        if (count == SHORT_CATEGORY) return false;
        uint64_t word = load_text(cell + count, &taken);
        const uint64_t spaces = zero_bytes(word ^ ' ' * EACH_BYTE);
        odd |= (word & 0x80 * EACH_BYTE) | (spaces & (spaces << 8 | after_space));
        after_space = spaces >> 56;
        const uint64_t capitals =
            (word + (0x80 - 'A') * EACH_BYTE) & ~(word + (0x7f - 'Z') * EACH_BYTE);
        word |= keeps_case(cell, count + taken) ? 0 : (capitals & 0x80 * EACH_BYTE) >> 2;
        memcpy(folded + count, &word, sizeof word);
    }
    *length = count;
    if (odd || cell[count - 1] == '.') return false;
    if (!is_digit(*cell)) return count > 4 || !is_gap((cell_name){cell, count});
    char room[NUMBER_TEXT_BYTES];
    const cell_name name = bare_name(cell, count, room);
    return name.text == cell && name.length == count &&
           (*cell != '0' || count == 1 || !all_digits(cell, count));
}

static covey_status hash_respelled(category_memo *memo, const char *cell, uint32_t seed,
                                   uint32_t *hash) {
    if (!memo->entries)
        COVEY_TRY(array_alloc(&memo->entries, 1 << MEMO_BITS, sizeof *memo->entries));
    const size_t length = strlen(cell);
    uint32_t key = seed;
    for (size_t i = 0; i < length; i++) key = key * 31 + (uint8_t)cell[i];
    memo_entry *entry = &memo->entries[key * 0x9e3779b9U >> (32 - MEMO_BITS)];
    *hash = entry->hash;
    if (entry->seed == seed && !strcmp(entry->cell, cell)) return COVEY_OK;
    char *plain = plain_category(cell);
    const size_t bytes = plain ? strlen(plain) : 0;
    char *padded = plain ? realloc(plain, bytes + sizeof(uint32_t)) : NULL; /* for murmur */
    if (padded) *hash = murmur(padded, (uint32_t)bytes, seed);
    free(padded ? padded : plain);
    if (!padded) return out_of_memory();
    if (length >= sizeof entry->cell) return COVEY_OK;
    *entry = (memo_entry){seed, *hash, ""};
    memcpy(entry->cell, cell, length);
    return COVEY_OK;
}

covey_status hash_category(category_memo *memo, const char *cell, uint32_t seed, uint32_t *hash) {
    char folded[SHORT_CATEGORY + sizeof(uint64_t)];
    uint32_t length = 0;
    memset(folded, 0, sizeof(uint64_t));
    if (*cell && !fold_simply(cell, folded, &length)) return hash_respelled(memo, cell, seed, hash);
    *hash = murmur(folded, length, seed);
    return COVEY_OK;
}
