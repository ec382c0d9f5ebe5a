#include "data/arff.h"

#include "data/memory.h"
#include "data/names.h"
#include "data/plain_locale.h"

#include <string.h>

static char *skip_blanks(char *at) {
    while (*at == ' ' || *at == '\t') at++;
    return at;
}

/* The next line that is neither blank nor a comment; NULL at the end. */
static covey_status next_line(stream *in, char **line) {
    for (size_t length;;) {
        COVEY_TRY(stream_line(in, line, &length));
        if (!*line) return COVEY_OK;
        *line = skip_blanks(*line);
        if (**line && **line != '%' && **line != '\x1a') return COVEY_OK;
    }
}

static bool starts_with(const char *line, const char *word) {
    return !plain_ncasecmp(line, word, strlen(word));
}

covey_status arff_detect(stream *in, bool *is_arff) {
    char *line;
    COVEY_TRY(next_line(in, &line));
    *is_arff = line && (starts_with(line, "@relation") || starts_with(line, "@attribute"));
    return COVEY_OK;
}

/* A line being cut into words in place. */
typedef struct cursor {
    char *at;
    char stop; /* what ended the last word; 0 for the line's end or a comment */
    size_t line;
} cursor;

/* A bare word ends at one of `stops`, which include %. */
static covey_status next_word(cursor *text, const char *stops, const char **word) {
    char *start = skip_blanks(text->at), *end = start, *after;
    *word = start;
    if (*start == '\'' || *start == '"') {
        const char quote = *start;
        for (after = start + 1; *after != quote; *end++ = *after++) {
            if (*after == '\\') after++;
            if (!*after) return BAD_DATA("line %zu: a quote is never closed", text->line);
        }
        after++;
        if (*after && !strchr(stops, *after)) after = skip_blanks(after);
        if (*after && !strchr(stops, *after))
            return BAD_DATA("line %zu: text follows a closing quote", text->line);
    } else {
        end = after = start + strcspn(start, stops);
        while (end > start && end[-1] == ' ') end--;
    }
    text->stop = (char)(*after == '%' ? 0 : *after);
    text->at = text->stop ? after + 1 : end;
    *end = 0;
    return COVEY_OK;
}

static covey_status add_attribute(arff_reader *reader, cursor text) {
    const char *name, *omitted = "0";
    COVEY_TRY(next_word(&text, " \t{%", &name));
    char *type = skip_blanks(text.at);
    bool is_text = false;
    if (text.stop == '{' || *type == '{') {
        text.at = type + (*type == '{');
        COVEY_TRY(next_word(&text, ",}%", &omitted));
    } else {
        is_text = starts_with(type, "string") || starts_with(type, "date");
        if (!is_text && !starts_with(type, "numeric") && !starts_with(type, "real") &&
            !starts_with(type, "integer"))
            return BAD_DATA("line %zu: the type of \"%.60s\" is \"%.20s\", not numeric, nominal, "
                            "string or date",
                            text.line, name, type);
    }
    COVEY_TRY(grow_array(&reader->attributes, &reader->room, reader->count + 1,
                         sizeof *reader->attributes));
    arff_attribute *added = &reader->attributes[reader->count++];
    *added = (arff_attribute){strdup(name), strdup(is_text ? "" : omitted), is_text};
    return added->name && added->omitted ? COVEY_OK : out_of_memory();
}

covey_status arff_open(const char *path, const covey_table_options *options, arff_reader *reader) {
    COVEY_TRY(stream_open(path, &reader->in));
    stream_set_encoding(reader->in, options);
    for (;;) {
        char *line;
        COVEY_TRY(next_line(reader->in, &line));
        if (!line) return BAD_DATA("the ARFF header has no @data line");
        size_t number = stream_line_number(reader->in);
        if (starts_with(line, "@data")) break;
        if (starts_with(line, "@attribute"))
            COVEY_TRY(add_attribute(reader, (cursor){line + strlen("@attribute"), 0, number}));
        else if (!starts_with(line, "@relation"))
            return BAD_DATA("line %zu: expected @attribute or @data, not \"%.40s\"", number, line);
    }
    if (!reader->count) return BAD_DATA("the ARFF header has no @attribute line");
    return array_alloc(&reader->cells, reader->count, sizeof *reader->cells);
}

void arff_close(arff_reader *reader) {
    for (size_t i = 0; i < reader->count; i++) {
        free(reader->attributes[i].name);
        free(reader->attributes[i].omitted);
    }
    free(reader->attributes);
    array_free(reader->cells);
    stream_close(reader->in);
    *reader = (arff_reader){0};
}

static covey_status refuse_weight(size_t line) {
    return BAD_DATA("line %zu: rows with weights are not supported", line);
}

/* As Weka counts them: any run of blanks and commas ends a word. */
static size_t count_words(const char *at) {
    size_t count = 0;
    for (; *(at += strspn(at, ", \t")) && *at != '%' && *at != '{'; count++) {
        const char quote = *at;
        if (quote == '\'' || quote == '"')
            for (at++; *at && *at != quote; at++) at += *at == '\\' && at[1];
        at += strcspn(at, ", \t%");
    }
    return count;
}

/* Other writers than Weka leave values with spaces unquoted, and missing ones empty. */
static covey_status split_dense(arff_reader *reader, cursor text) {
    const bool spaced = strchr(text.at, ' ') && count_words(text.at) == reader->count;
    size_t count = 0;
    do {
        const char *cell;
        if (spaced) text.at += strspn(text.at, ", \t");
        COVEY_TRY(next_word(&text, spaced ? ", \t%" : ",\t%", &cell));
        if (count < reader->count) reader->cells[count] = cell;
        if (count == reader->count && *cell == '{') return refuse_weight(text.line);
        count += count < reader->count || *cell;
    } while (text.stop);
    if (count == reader->count) return COVEY_OK;
    return BAD_DATA("line %zu has %zu values where the header has %zu attributes", text.line, count,
                    reader->count);
}

/* {index value, index value} */
static covey_status split_sparse(arff_reader *reader, cursor text) {
    for (size_t i = 0; i < reader->count; i++) reader->cells[i] = reader->attributes[i].omitted;
    if (*skip_blanks(text.at) == '}') return COVEY_OK;
    do {
        char *start = skip_blanks(text.at);
        size_t index = strtoull(start, &text.at, 10);
        if (text.at == start || index >= reader->count)
            return BAD_DATA("line %zu: expected an attribute's index below %zu, not \"%.20s\"",
                            text.line, reader->count, start);
        COVEY_TRY(next_word(&text, ",}%", &reader->cells[index]));
    } while (text.stop == ',');
    if (!text.stop) return BAD_DATA("line %zu: a brace is never closed", text.line);
    return *skip_blanks(text.at) == ',' ? refuse_weight(text.line) : COVEY_OK;
}

covey_status arff_next(arff_reader *reader, table_row *row) {
    char *line;
    *row = (table_row){0};
    COVEY_TRY(next_line(reader->in, &line));
    if (!line) return COVEY_OK;
    *row = (table_row){reader->cells, reader->count, stream_line_number(reader->in)};
    return *line == '{' ? split_sparse(reader, (cursor){line + 1, 0, row->line})
                        : split_dense(reader, (cursor){line, 0, row->line});
}
