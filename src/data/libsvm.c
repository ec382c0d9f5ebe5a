/* LIBSVM text as a sparse matrix, whose rows are named by their labels. */
#include "data/formats.h"
#include "data/names.h"
#include "data/number.h"

#include <float.h>

static const char blanks[] = " \t";

/* Moves past the label, which may be several with commas or none, and a query id. Returns the
 * label's length. */
static size_t pass_label(const char **at) {
    size_t length = strcspn(*at, " \t#");
    if (memchr(*at, ':', length)) length = 0;
    *at += length;
    *at += strspn(*at, blanks);
    if (!strncmp(*at, "qid:", 4)) *at += strcspn(*at, blanks);
    return length;
}

/* Returns false at the end of the line or at a comment. `index` is SIZE_MAX if the word is no
 * entry. With no `value`, passes over that. */
static inline bool next_entry(const char **text, size_t *index, double *value) {
    const char *at = *text;
    while (*at == ' ' || *at == '\t') at++;
    if (!*at || *at == '#') return false;
    *text = at;
    for (*index = 0; *at >= '0' && *at <= '9' && *index <= MAX_DIMENSION; at++)
        *index = *index * 10 + (size_t)(*at - '0');
    if (at == *text || *at++ != ':' || *index > MAX_DIMENSION)
        at = NULL;
    else if (value)
        at = scan_number(at, value);
    else
        while ((unsigned char)*at > '#') at++;
    if (at && (!*at || *at == ' ' || *at == '\t' || *at == '#'))
        *text = at;
    else
        *index = SIZE_MAX;
    return true;
}

bool is_libsvm_line(const char *line) {
    double value;
    const char *label = line += strspn(line, blanks), *end = line + pass_label(&line);
    while (label < end && (label = scan_number(label, &value)) && *label == ',') label++;
    size_t index, count = 0;
    for (; next_entry(&line, &index, &value); count++)
        if (index == SIZE_MAX) return false;
    return label == end && count;
}

/* The next line that is neither blank nor a comment; NULL at the end. */
static covey_status next_row(stream *in, char **line) {
    for (size_t length;;) {
        COVEY_TRY(stream_line(in, line, &length));
        if (!*line) return COVEY_OK;
        *line += strspn(*line, blanks);
        if (**line && **line != '#' && **line != '\x1a') return COVEY_OK;
    }
}

static covey_status refuse_word(const stream *in, const char *word, const char *complaint) {
    return BAD_DATA("line %zu: \"%.*s\" %s", stream_line_number(in),
                    (int)smaller(strcspn(word, blanks), 40), word, complaint);
}

static covey_status refuse_entry(const stream *in, const char *word) {
    return refuse_word(in, word, "is not INDEX:VALUE with an index up to 2147483647");
}

covey_status measure_libsvm(stream *in, libsvm_extent *extent) {
    for (*extent = (libsvm_extent){.first_index = 1};; extent->rows++) {
        char *line;
        COVEY_TRY(next_row(in, &line));
        if (!line) return COVEY_OK;
        const char *at = line;
        pass_label(&at);
        for (size_t index; next_entry(&at, &index, NULL); extent->entries++) {
            if (index == SIZE_MAX) return refuse_entry(in, at);
            if (index < extent->first_index) extent->first_index = index;
            if (index > extent->last_index) extent->last_index = index;
        }
    }
}

static covey_status read_row(const stream *in, const char *at, const libsvm_extent *extent,
                             size_t row, size_t *entries, block_builder *builder) {
    const double least = builder->request->nonnegative ? 0 : -DBL_MAX;
    double value;
    size_t index;
    for (const char *word = at; next_entry(&at, &index, &value); word = at) {
        if (index == SIZE_MAX) return refuse_entry(in, at);
        if (value < least || value > DBL_MAX)
            return refuse_word(in, word + strspn(word, blanks),
                               value < 0 ? "is negative" : "is too large");
        if (index < extent->first_index || index > extent->last_index ||
            ++*entries > extent->entries)
            return BAD_DATA("the file changed while it was being read");
        builder_add(builder, row, index - extent->first_index, value);
    }
    return COVEY_OK;
}

/* A file need not hold the first and last indices of the one that an earlier matrix came from. */
static covey_status widen(libsvm_extent *extent, const covey_names *given) {
    if (!given || !given->count) return COVEY_OK;
    const size_t first = strcmp(covey_name(given, 0, 0), "0") != 0, last = first + given->count - 1;
    if (extent->first_index < first || extent->last_index > last)
        return BAD_DATA("there is an index of %zu, and the given H has columns %zu to %zu",
                        extent->first_index < first ? 0 : extent->last_index, first, last);
    extent->first_index = first;
    extent->last_index = last;
    return COVEY_OK;
}

/* Columns without names are numbered from 1. */
static covey_status name_from_zero(matrix_block *block) {
    names_builder names = {.names = &block->column_names};
    block->column_names.fields = 1;
    COVEY_TRY(names_add(&names, ""));
    for (size_t index = 0; index < block->columns.size; index++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", index);
        COVEY_TRY(names_add(&names, name));
    }
    return COVEY_OK;
}

covey_status read_libsvm(stream *in, libsvm_extent *extent, block_builder *builder) {
    matrix_block *block = builder->block;
    COVEY_TRY(widen(extent, builder->request->columns));
    COVEY_TRY(builder_begin_sparse(builder, extent->rows,
                                   extent->last_index + 1 - extent->first_index, extent->entries));
    snprintf(block->columns_taken, sizeof block->columns_taken,
             "names: LIBSVM's labels; values: indices %zu to %zu", extent->first_index,
             extent->last_index);
    if (builder->request->names && !extent->first_index) COVEY_TRY(name_from_zero(block));
    names_builder names = {.names = &block->row_names};
    if ((block->row_names.fields = builder->request->names)) COVEY_TRY(names_add(&names, "label"));
    for (size_t row = 0, entries = 0, local; row < extent->rows; row++) {
        char *line;
        COVEY_TRY(next_row(in, &line));
        if (!line) return BAD_DATA("the file changed while it was being read");
        const char *at = line;
        const size_t label = pass_label(&at);
        if (share_find(&block->rows, row, &local))
            COVEY_TRY(read_row(in, at, extent, row, &entries, builder));
        line[label] = 0;
        if (builder->request->names) COVEY_TRY(names_add(&names, line));
    }
    return COVEY_OK;
}
