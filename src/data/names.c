#include "data/names.h"

#include "data/memory.h"
#include "data/spelling.h"
#include "data/stream.h"

#include <covey/collectives.h>
#include <string.h>

const char *covey_name(const covey_names *names, size_t index, size_t field) {
    return names->text + names->offsets[(index + 1) * names->fields + field];
}

const char *covey_names_title(const covey_names *names, size_t field) {
    return names->text + names->offsets[field];
}

void covey_full_name(const covey_names *names, size_t index, char *text, size_t size) {
    if (size) *text = 0;
    for (size_t field = 0, length = 0; field < names->fields && length < size; field++) {
        const char *part = covey_name(names, index, field);
        length += (size_t)snprintf(text + length, size - length, "%s%s", length && *part ? " " : "",
                                   part);
    }
}

covey_status names_add(names_builder *builder, const char *text) {
    covey_names *names = builder->names;
    size_t bytes = strlen(text) + 1;
    COVEY_TRY(grow_array(&names->text, &builder->byte_room, builder->bytes + bytes, 1));
    COVEY_TRY(grow_array(&names->offsets, &builder->string_room, builder->strings + 1,
                         sizeof *names->offsets));
    memcpy(names->text + builder->bytes, text, bytes);
    names->offsets[builder->strings++] = builder->bytes;
    builder->bytes += bytes;
    if (builder->strings > names->fields) names->count = builder->strings / names->fields - 1;
    return COVEY_OK;
}

void names_free(covey_names *names) {
    free(names->text);
    free(names->offsets);
    *names = (covey_names){0};
}

covey_status names_share(covey_group *group, const covey_names *names, covey_names *copy) {
    names_builder builder = {.names = copy};
    covey_status status = COVEY_OK;
    if (covey_rank(group) == 0 && names && names->fields) {
        copy->fields = 1;
        status = names_add(&builder, "");
        for (size_t i = 0; i < names->count && status == COVEY_OK; i++)
            status = names_add(&builder, covey_name(names, i, 0));
    }
    uint64_t sizes[] = {builder.bytes, builder.strings};
    COVEY_TRY(covey_broadcast(group, sizes, 2, COVEY_U64, 0));
    if (sizes[1] && covey_rank(group)) {
        *copy = (covey_names){1, sizes[1] - 1, malloc(sizes[0]), calloc(sizes[1], sizeof(size_t))};
        if (!copy->text || !copy->offsets) status = out_of_memory();
    }
    COVEY_TRY(covey_agree(group, status));
    if (!sizes[1]) return COVEY_OK;
    COVEY_TRY(covey_broadcast(group, copy->text, sizes[0], COVEY_U8, 0));
    return covey_broadcast(group, copy->offsets, sizes[1], COVEY_U64, 0);
}

static covey_status read_lines(stream *in, const covey_table_options *text,
                               const char *const *titles, size_t most_fields, covey_names *names) {
    names_builder builder = {.names = names};
    for (;;) {
        char *line;
        size_t length;
        COVEY_TRY(stream_line(in, &line, &length));
        if (!line) return COVEY_OK;
        while (length && strchr(" \t", line[length - 1])) line[--length] = 0;
        if (!length) continue;
        COVEY_TRY(expect_utf8(text, line, stream_line_number(in)));
        if (!names->fields) {
            names->fields = 1;
            for (const char *at = line; *at; at++) names->fields += *at == '\t';
            names->fields = smaller(names->fields, most_fields);
            for (size_t i = 0; i < names->fields; i++) COVEY_TRY(names_add(&builder, titles[i]));
        }
        for (size_t i = 0; i < names->fields; i++)
            COVEY_TRY(names_add(&builder, line ? strsep(&line, "\t") : ""));
    }
}

covey_status names_read(const char *path, const covey_table_options *text,
                        const char *const *titles, size_t fields, size_t expected,
                        covey_names *names) {
    stream *in;
    covey_status status = stream_open(path, &in);
    if (status == COVEY_OK) stream_set_encoding(in, text);
    if (status == COVEY_OK) status = read_lines(in, text, titles, fields, names);
    stream_close(in);
    if (status == COVEY_OK && names->count != expected)
        status = BAD_DATA("has %zu names where the matrix needs %zu", names->count, expected);
    return in_file(path, status);
}
