/* A vector loop lists the text's delimiters, the code here walks that list, and a second vector
 * loop hashes each line's names together. */
#include "learn/linear/parse.h"

#include "data/number.h"
#include "data/stream.h"
#include "learn/linear/model.h"
#include "learn/linear/table_parse.h"
#include "learn/linear/token.h"

#include <math.h>

enum { SHOWN_BYTES = 60, USUAL_BATCH_BYTES = 192 << 10 };

/* For "%.*s". */
#define TOKEN(self, from, to) (int)smaller((to) - (from), SHOWN_BYTES), (self)->text + (from)

typedef struct span {
    uint32_t start, end;
} span;

typedef struct name_space {
    span name;
    uint32_t seed, anonymous;
    float scale;
    uint8_t group;
    bool wanted;
} name_space;

void parser_init(parser *self, const covey_linear *model, draft_rules rules) {
    *self = (parser){.kernels = linear_kernels_get()};
    draft_init(&self->draft, model, rules);
}

void parser_free(parser *self) {
    draft_free(&self->draft);
    buffer_free(&self->stops);
    buffer_free(&self->narrow_columns);
}

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

/* A '|' means vw's format, unless it is in what LIBSVM calls a comment. Where LIBSVM would find no
 * feature at all, "#7|" is a tag. */
covey_linear_format detect_format(const buffer *text) {
    bool comment = false, hash_word = false, tag = false, words = false, colon = false;
    bool has_bar = text->size && memchr(text->bytes, '|', text->size);
    for (size_t i = 0; i < text->size && (has_bar || !words); i++) {
        char c = text->bytes[i];
        bool opens = !comment && c == '#' && (!i || is_blank(text->bytes[i - 1]));
        comment = opens || (comment && c != '\n');
        hash_word = opens || (hash_word && !is_blank(c));
        tag |= hash_word && c == '|';
        if (comment || is_blank(c)) continue;
        if (c == '|') return COVEY_LINEAR_VW;
        words = true;
        colon |= c == ':';
    }
    return tag && !colon ? COVEY_LINEAR_VW : words ? COVEY_LINEAR_LIBSVM : COVEY_LINEAR_DETECT;
}

/* Names the first kind of character in a stretch that looks like a space and is none, or NULL. */
static const char *false_space_in(const parser *self, span part) {
    static const char *const kinds[][2] = {{"\u00a0", "a no-break space (U+00A0)"},
                                           {"\u202f", "a narrow no-break space (U+202F)"},
                                           {"\u3000", "an ideographic space (U+3000)"}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (memmem(self->text + part.start, part.end - part.start, kinds[i][0],
                   strlen(kinds[i][0])))
            return kinds[i][1];
    return NULL;
}

/* In a tag or a namespace's name, such a space would swallow a label or features unnoticed. */
static inline covey_status check_word(const parser *self, const char *what, span word) {
    unsigned bits = 0;
    for (uint32_t i = word.start; i < word.end; i++) bits |= (uint8_t)self->text[i];
    if (bits < 0x80 || !false_space_in(self, word)) return COVEY_OK;
    return BAD_DATA("'%.*s' is one word, the %s", TOKEN(self, word.start, word.end), what);
}

static inline token_kind read_number(const parser *self, span token, float *value) {
    const char *text = self->text + token.start;
    uint32_t length = token.end - token.start, negative = *text == '-';
    if (!read_short_decimal(text + negative, length - negative, value))
        return length ? read_any_number(text, length, value) : TEXT;
    *value *= (float)(1 - 2 * (int)negative);
    return NUMBER;
}

/* For a large value. A float holds any 7 digits. */
static covey_status note_remainder(parser *self, uint32_t feature, span token, float scale,
                                   float value) {
    double exact;
    if (!self->draft.keep_remainders || token.end - token.start <= 7 ||
        scan_number(self->text + token.start, &exact) != self->text + token.end)
        return COVEY_OK;
    self->draft.read.values[feature] = value;
    return draft_note_remainder(&self->draft, feature, exact * scale);
}

/* "-", "." and "-.", as tables mark a gap. vw reads them as 0. */
static bool is_missing(const parser *self, span token) {
    const char *text = self->text + token.start;
    uint32_t at = *text == '-';
    at += text[at] == '.';
    return at && at == token.end - token.start && !self->draft.features->dash_is_category;
}

static uint32_t next_blank(const parser *self, uint32_t at) {
    while (!is_blank(self->text[at])) at++;
    return at;
}

static covey_status bad_number(const parser *self, const char *what, uint32_t start) {
    return BAD_DATA("the %s '%.*s' is not a number from -1e19 to 1e19", what,
                    TOKEN(self, start, next_blank(self, start)));
}

/* For a delimiter that is none of ' ', ':', '|' and LF. */
static covey_status check_separator(const parser *self, uint32_t at) {
    const char *c = self->text + at;
    if (*c == '\t' || (*c == '\r' && (c[1] == '\r' || c[1] == '\n'))) return COVEY_OK;
    return BAD_DATA("the line holds the control character 0x%02x", (unsigned)*c);
}

static covey_status read_labels(parser *self, const span *tokens, size_t count) {
    static const char *const titles[] = {"label", "importance", "base"};
    record *head = &self->draft.head;
    float *fields[] = {&head->label, &head->importance, &head->base};
    bool named = count && self->draft.class_names->count;
    if (named)
        COVEY_TRY(draft_name_label(&self->draft, self->text + tokens->start,
                                   tokens->end - tokens->start));
    for (size_t i = named; i < count; i++) {
        if (read_number(self, tokens[i], fields[i]) == NUMBER) continue;
        return BAD_DATA("the %s '%.*s' is not a number from -1e19 to 1e19%s", titles[i],
                        TOKEN(self, tokens[i].start, tokens[i].end),
                        i + 1 == count ? "; a tag starts with ' or touches the |" : "");
    }
    return draft_check_head(&self->draft);
}

/* Reads up to the first '|'. */
static covey_status read_header(parser *self) {
    enum { MOST_TOKENS = 5 };
    span tokens[MOST_TOKENS];
    size_t count = 0;
    bool tab = false;
    for (char c = 0; c != '|';) {
        uint32_t end = *self->stop++;
        if ((c = self->text[end]) == ':') continue;
        if (c == '\n')
            return BAD_DATA("the line has no '|' before its features; vw and LIBSVM lines cannot "
                            "be mixed");
        if (c != ' ' && c != '|') COVEY_TRY(check_separator(self, end));
        tab |= c == '\t';
        if (end > self->at && count < MOST_TOKENS) tokens[count++] = (span){self->at, end};
        self->at = end + 1;
    }
    if (tab) return BAD_DATA("a tab stands before the first '|', where only spaces separate");
    if (count) {
        span last = tokens[count - 1];
        bool quoted = self->text[last.start] == '\'';
        if (quoted || last.end + 1 == self->at) {
            if (!quoted) COVEY_TRY(check_word(self, "tag", last));
            self->draft.tag = self->text + last.start + quoted;
            self->draft.head.tag_bytes = last.end - last.start - quoted;
            count--;
        }
    }
    if (count > 2 && self->draft.labels == CLASSES)
        return BAD_DATA("more than a class and an importance stand before the first '|'");
    if (count > 3)
        return BAD_DATA("more than a label, an importance and a base stand before the first '|'");
    return read_labels(self, tokens, count);
}

static name_space default_space(const parser *self) {
    const covey_linear_features *features = self->draft.features;
    return (name_space){.seed = murmur(self->text, 0, features->hash_seed),
                        .scale = 1,
                        .group = ' ',
                        .wanted = !features->ignored[' ']};
}

/* Reads what follows a '|', and stops at the delimiter after it. */
static inline covey_status open_space(parser *self, name_space *space) {
    const covey_linear_features *features = self->draft.features;
    span name = {self->at, *self->stop};
    bool scaled = self->text[name.end] == ':';
    if (name.start == name.end) {
        *space = default_space(self);
        return scaled ? BAD_DATA("a namespace with a scale needs a name, as in |a:2") : COVEY_OK;
    }
    COVEY_TRY(check_word(self, "namespace", name));
    const char *text = self->text + name.start;
    *space = (name_space){
        .name = name,
        .seed = hash_name(text, name.end - name.start, features->hash_seed, features->hash_all),
        .scale = 1,
        .group = (uint8_t)*text,
        .wanted = !features->ignored[(uint8_t)*text]};
    if (scaled) {
        span scale = {name.end + 1, *++self->stop};
        float value;
        if (read_number(self, scale, &value) != NUMBER || self->text[scale.end] == ':')
            return bad_number(self, "namespace's scale", scale.start);
        space->scale = value;
    }
    self->at = *self->stop;
    return COVEY_OK;
}

/* As vw shows it: "space^name" or "space^name^text". */
static covey_status note_name(parser *self, size_t index, span space, span name, span text) {
    buffer *names = &self->draft.names;
    self->draft.read.names[index] = (uint32_t)names->size;
    COVEY_TRY(buffer_append(names, self->text + space.start, space.end - space.start));
    COVEY_TRY(buffer_append(names, "^", space.end > space.start));
    COVEY_TRY(buffer_append(names, self->text + name.start, name.end - name.start));
    COVEY_TRY(buffer_append(names, "^", text.end > text.start));
    COVEY_TRY(buffer_append(names, self->text + text.start, text.end - text.start));
    return buffer_append(names, "", 1);
}

static covey_status bad_value(const parser *self, span name) {
    span whole = {name.start, next_blank(self, name.end)};
    if (whole.end == name.end + 1)
        return BAD_DATA("the feature '%.*s' has no value after its colon",
                        TOKEN(self, whole.start, whole.end));
    return BAD_DATA("the value in '%.*s' is not a number from -1e19 to 1e19; for a category, write "
                    "= in place of :",
                    TOKEN(self, whole.start, whole.end));
}

/* The walk's state is in locals, which the stores to the columns cannot alias. */
static inline __attribute__((always_inline)) covey_status read_features(parser *self,
                                                                        bool keep_names) {
    const feature_columns to = self->draft.read;
    const char *text = self->text;
    bool hash_all = self->draft.features->hash_all;
    uint32_t count = 0, valued = 0;
    for (char c = '|'; c == '|';) {
        name_space space;
        COVEY_TRY(open_space(self, &space));
        const uint32_t *stop = self->stop;
        uint32_t at = self->at;
        do {
            span name = {at, *stop++}, hashed = name, category = {0};
            uint32_t seed = space.seed, end = name.end;
            float value = space.scale;
            bool present = name.end > name.start;
            if ((c = text[end]) == ':') {
                float number;
                end = *stop++;
                token_kind kind = read_number(self, (span){name.end + 1, end}, &number);
                if (kind == NUMBER && text[end] != ':') {
                    value *= number;
                    seed += present ? 0 : space.anonymous++;
                    if (__builtin_expect(fabsf(value) >= LARGE_VALUE, 0)) {
                        if (fabsf(value) > MAX_VALUE) return bad_value(self, name);
                        if (space.wanted)
                            COVEY_TRY(note_remainder(self, count, (span){name.end + 1, end},
                                                     space.scale, value));
                    }
                } else if (is_blank(text[end]) && is_missing(self, (span){name.end + 1, end})) {
                    value = 0;
                    space.anonymous += !present;
                } else {
                    while (text[end] == ':' || text[end] == '|') end = *stop++;
                    if (kind != TEXT || end == name.end + 1) return bad_value(self, name);
                    seed = hash_name(text + at, name.end - at, seed, hash_all);
                    hashed = category = (span){name.end + 1, end};
                    value = 1;
                }
                c = text[end];
                present = true;
            }
            to.starts[count] = hashed.start;
            to.lengths[count] = hashed.end - hashed.start;
            to.hashes[count] = seed;
            to.values[count] = value;
            to.groups[count] = space.group;
            present &= space.wanted & (value != 0);
            if (keep_names && present)
                COVEY_TRY(note_name(self, count, space.name, name, category));
            count += present;
            valued = value != 1 ? count : valued;
            at = end + 1;
            if (c != ' ' && c != '|' && c != '\n') COVEY_TRY(check_separator(self, end));
        } while (c != '|' && c != '\n');
        self->stop = stop;
        self->at = at;
    }
    self->draft.head.count = count;
    self->draft.head.valued = valued;
    return COVEY_OK;
}

static covey_status read_vw_line(parser *self) {
    COVEY_TRY(read_header(self));
    return self->draft.keep_names ? read_features(self, true) : read_features(self, false);
}

static void move_to_next_line(parser *self, const uint32_t *stop) {
    while (self->text[*stop] != '\n') stop++;
    self->at = *stop + 1;
    self->stop = stop + 1;
}

static covey_status not_libsvm(const parser *self, uint32_t start) {
    return BAD_DATA("'%.*s' is not LIBSVM's INDEX:NUMBER; in vw's format a '|' comes before the "
                    "features",
                    TOKEN(self, start, next_blank(self, start)));
}

static bool has_own_slot(const draft *example, uint64_t index) {
    const covey_linear_features *features = example->features;
    return index <= example->last_place &&
           (features->no_constant || index != (constant_hash_of(features) & example->last_place));
}

/* "label index:value ... # comment". A query id plays no part in these losses. */
static covey_status read_libsvm_line(parser *self) {
    const feature_columns to = self->draft.read;
    const name_space space = default_space(self);
    const char *text = self->text;
    const uint32_t *stop = self->stop;
    uint32_t count = 0, valued = 0, at = self->at;
    uint64_t largest = self->largest_index;
    const bool known_only = self->draft.known_indices;
    const bool hash_all = self->draft.features->hash_all;
    for (bool first = true; text[at] != '#';) {
        span name = {at, *stop};
        if (text[name.end] == ':') {
            float value;
            span number = {name.end + 1, *++stop};
            uint64_t index;
            bool indexed = read_index(text + at, name.end - at, &index);
            if (read_number(self, number, &value) != NUMBER || text[number.end] == ':' ||
                (!indexed && memcmp(text + at, "qid:", 4) != 0))
                return not_libsvm(self, at);
            to.starts[count] = at;
            to.lengths[count] = name.end - at;
            indexed &= !known_only || has_own_slot(&self->draft, index);
            index = indexed && !hash_all ? index : 0;
            largest = index > largest ? index : largest;
            to.hashes[count] = space.seed + (uint32_t)index;
            to.values[count] = value;
            to.groups[count] = space.group;
            if (self->draft.keep_names)
                COVEY_TRY(note_name(self, count, space.name, name, (span){0}));
            if (__builtin_expect(fabsf(value) >= LARGE_VALUE, 0) && space.wanted && indexed)
                COVEY_TRY(note_remainder(self, count, number, 1, value));
            count += space.wanted && value != 0 && indexed;
            valued = value != 1 ? count : valued;
        } else if (name.end > at && first && self->draft.class_names->count) {
            COVEY_TRY(draft_name_label(&self->draft, text + at, name.end - at));
        } else if (name.end > at) {
            if (!first || read_number(self, name, &self->draft.head.label) != NUMBER)
                return not_libsvm(self, at);
        }
        first &= *stop == at;
        if (text[*stop] == '\n') break;
        if (text[*stop] == '|') return BAD_DATA("a '|' stands in a file of LIBSVM lines");
        if (text[*stop] != ' ') COVEY_TRY(check_separator(self, *stop));
        at = *stop++ + 1;
    }
    move_to_next_line(self, stop);
    self->largest_index = largest;
    self->draft.head.count = count;
    self->draft.head.valued = valued;
    return draft_check_head(&self->draft);
}

/* A byte-order mark may start any line, since files are often joined. */
static bool line_is_empty(parser *self, covey_linear_format format) {
    if (!memcmp(self->text + self->at, "\xef\xbb\xbf", 3)) self->at += 3;
    const char *first = self->text + self->at;
    while (*first != '\n' && is_blank(*first)) first++;
    return *first == '\n' || (*first == '#' && format != COVEY_LINEAR_VW);
}

static covey_status parse_line(parser *self, covey_linear_format format, buffer *out) {
    draft *example = &self->draft;
    example->head = (record){.label = NAN, .importance = 1, .line = batch_in(out)->lines};
    example->names.size = 0;
    COVEY_TRY(format == COVEY_LINEAR_VW ? read_vw_line(self) : read_libsvm_line(self));
    if (format == COVEY_LINEAR_VW || example->features->hash_all)
        self->kernels->hash_names(self->text, example->read.starts, example->read.lengths,
                                  example->head.count, example->features->hash_all,
                                  example->read.hashes);
    return draft_emit(example, out);
}

static void note_bad_line(const parser *self, span line, batch *made) {
    if (made->bad_lines++) return;
    const char *space = false_space_in(self, line);
    made->first_bad_line = made->lines;
    snprintf(made->problem, sizeof made->problem, "%s%s%s", covey_error(),
             space ? "; the line holds " : "", space ? space : "");
}

covey_status parse_text(parser *self, const buffer *text, covey_linear_format format, buffer *out) {
    if (format == COVEY_LINEAR_TABLE) return parse_table(&self->draft, text, out);
    COVEY_TRY(buffer_reserve(out, smaller(2 * text->size, USUAL_BATCH_BYTES)));
    COVEY_TRY(batch_begin(out));
    COVEY_TRY(buffer_reserve(&self->stops, text->size * sizeof(uint32_t)));
    uint32_t *stops = (uint32_t *)self->stops.bytes;
    COVEY_TRY(columns_reserve(&self->draft.read,
                              self->kernels->find_stops(text->bytes, text->size, stops)));
    self->text = text->bytes;
    self->stop = stops;
    self->largest_index = 0;
    for (self->at = 0; self->at < text->size;) {
        const uint32_t *first_stop = self->stop;
        uint32_t start = self->at;
        batch_in(out)->lines++;
        if (line_is_empty(self, format)) {
            move_to_next_line(self, first_stop);
            continue;
        }
        covey_status status = parse_line(self, format, out);
        if (status == COVEY_OK) continue;
        if (status != COVEY_ERR_DATA) return status;
        move_to_next_line(self, first_stop);
        note_bad_line(self, (span){start, self->at}, batch_in(out));
    }
    batch_in(out)->largest_index = self->largest_index;
    batch_end(out);
    return COVEY_OK;
}
