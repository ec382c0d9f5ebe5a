#include "learn/linear/source.h"

#include "data/stored_file.h"
#include "learn/linear/parse.h"
#include "learn/linear/table_text.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first pieces are small, so that a small file is shared evenly and takes few fresh pages. */
enum { PIECE_BYTES = 128 << 10, SMALL_PIECE_BYTES = 32 << 10, SMALL_PIECES = 64 };
enum { PLANNED_BYTES = 64 << 10, LEAST_HEAD_LINES = 8 };
enum { USUAL_REST = 4096, BYTE_ORDER_MARK = 3 };

static const char *file_name(const covey_linear_data *data, size_t file) {
    if (file >= data->path_count) return "the text";
    return strcmp(data->paths[file], "-") != 0 ? data->paths[file] : "standard input";
}

static bool divides_files(const covey_linear_data *data, shard part) {
    return data->path_count < part.count;
}

bool shard_may_read(const covey_linear_data *data, shard part, size_t file) {
    struct stat status;
    const char *path = data->paths[file];
    return file % part.count == part.index ||
           (divides_files(data, part) && strcmp(path, "-") != 0 &&
            (stat(path, &status) != 0 || S_ISREG(status.st_mode)));
}

covey_status check_files(const covey_linear_data *data, shard part) {
    for (size_t file = 0; file < data->path_count; file++) {
        const char *path = data->paths[file];
        if (strcmp(path, "-") != 0 && shard_may_read(data, part, file) && access(path, R_OK))
            return BAD_DATA("%s: %s", path, strerror(errno));
    }
    return COVEY_OK;
}

/* `offset` is where the file has been read to. */
static covey_status read_on(const source *self, size_t offset, char *to, size_t room, size_t *got) {
    *got = 0;
    if (self->all_ahead) return COVEY_OK;
    if (self->in) return stream_text(self->in, to, room, got);
    *got = smaller(room, self->data->text_bytes - offset);
    memcpy(to, self->data->text + offset, *got);
    return COVEY_OK;
}

static covey_status read_some(source *self, char *to, size_t room, size_t *got) {
    if (self->offset < self->ahead.size) {
        *got = smaller(room, self->ahead.size - self->offset);
        memcpy(to, self->ahead.bytes + self->offset, *got);
    } else {
        COVEY_TRY(read_on(self, self->offset, to, room, got));
    }
    self->offset += *got;
    return COVEY_OK;
}

static covey_status read_ahead(source *self) {
    buffer *ahead = &self->ahead;
    size_t got;
    COVEY_TRY(buffer_reserve(ahead, ahead->size + SMALL_PIECE_BYTES));
    COVEY_TRY(read_on(self, ahead->size, ahead->bytes + ahead->size, SMALL_PIECE_BYTES, &got));
    ahead->size += got;
    ahead->bytes[ahead->size] = '\n';
    self->all_ahead = !got;
    return COVEY_OK;
}

/* Unless `patient`, a pipe's first whole line will do. */
static covey_status read_head(source *self, size_t least_bytes, bool patient, buffer *head) {
    const buffer *ahead = &self->ahead;
    for (size_t lines = 0, counted = 0; !self->all_ahead && ahead->size <= MAX_LINE_BYTES;) {
        for (; counted < ahead->size && lines < LEAST_HEAD_LINES; counted++)
            lines += ahead->bytes[counted] == '\n';
        if (ahead->size >= least_bytes && lines == LEAST_HEAD_LINES) break;
        if (lines && !patient && self->in && stream_would_wait(self->in)) break;
        COVEY_TRY(read_ahead(self));
    }
    *head = (buffer){ahead->bytes, ahead->size + (ahead->size > 0), 0};
    if (self->all_ahead) return COVEY_OK;
    const char *last = memrchr(ahead->bytes, '\n', ahead->size);
    head->size =
        last ? whole_rows(&(row_scan){0}, ahead->bytes, (size_t)(last + 1 - ahead->bytes)) : 0;
    return head->size ? COVEY_OK : BAD_DATA("the first row does not end; is a quote left open?");
}

/* The header is blanked out, so that the lines keep their numbers. */
static covey_status plan_file(source *self) {
    buffer head;
    COVEY_TRY(read_head(self, PLANNED_BYTES, !self->answered, &head));
    self->head_size = head.size;
    size_t blanks = 0;
    while (blanks < head.size && strchr(" \t\r\n", head.bytes[blanks])) blanks++;
    if (blanks == head.size && self->all_ahead) {
        self->limit = 0;
        return COVEY_OK;
    }
    COVEY_TRY(plan_table(&self->plan, self->columns, self->data, self->learning, &head));
    self->plan.tail.labels_only = self->labels_only;
    for (size_t at = 0, lines = 0; lines < self->plan.header_lines && at < head.size; at++) {
        lines += head.bytes[at] == '\n';
        if (head.bytes[at] != '\n') head.bytes[at] = ' ';
    }
    const bool divided = self->in && stream_plain_size(self->in) > BYTE_ORDER_MARK &&
                         divides_files(self->data, self->shard);
    if (divided && !self->plan.divisible) self->limit = self->shard.index ? 0 : SIZE_MAX;
    return COVEY_OK;
}

/* Opens a file, and gives the offsets between which this shard's lines start. */
static covey_status open_range(const covey_linear_data *data, shard part, size_t file, stream **in,
                               size_t *begin, size_t *limit) {
    size_t got;
    COVEY_TRY(stream_open_once(data->paths[file], in));
    stream_set_encoding(*in, &data->table);
    COVEY_TRY(stream_text(*in, NULL, 0, &got));
    size_t size = stream_plain_size(*in);
    *begin = 0;
    *limit = file % part.count == part.index ? SIZE_MAX : 0;
    if (divides_files(data, part) && size > BYTE_ORDER_MARK) {
        size -= BYTE_ORDER_MARK;
        *begin = divide_up(size * part.index, part.count);
        *limit =
            part.index + 1 < part.count ? divide_up(size * (part.index + 1), part.count) : SIZE_MAX;
    }
    return COVEY_OK;
}

/* Reads at least one whole line, unless the file ends, and keeps what follows the last. */
static covey_status read_lines(source *self, buffer *text) {
    size_t room = self->pieces++ < SMALL_PIECES ? SMALL_PIECE_BYTES : PIECE_BYTES;
    text->size = 0;
    COVEY_TRY(buffer_reserve(text, room + USUAL_REST));
    COVEY_TRY(buffer_append(text, self->rest.bytes, self->rest.size));
    self->rest.size = 0;
    row_scan scan = {.separator = self->plan.tail.separator};
    for (size_t searched = 0, got;; searched = text->size) {
        COVEY_TRY(buffer_reserve(text, text->size + room));
        COVEY_TRY(read_some(self, text->bytes + text->size, room, &got));
        text->size += got;
        if (text->size > MAX_LINE_BYTES &&
            (self->columns || !memchr(text->bytes, '\n', MAX_LINE_BYTES + 1))) {
            self->overlong = true;
            text->size = 0;
            return COVEY_OK;
        }
        if (!got) {
            bool unended = text->size && text->bytes[text->size - 1] != '\n';
            self->offset += unended;
            return buffer_append(text, "\n", unended);
        }
        const char *last = memrchr(text->bytes + searched, '\n', text->size - searched);
        if (!last) continue;
        size_t whole = (size_t)(last + 1 - text->bytes), all = text->size;
        if (self->columns && !(whole = whole_rows(&scan, text->bytes, whole))) continue;
        text->size = whole;
        return buffer_append(&self->rest, text->bytes + whole, all - whole);
    }
}

static covey_status open_next(source *self, buffer *scratch) {
    size_t file = self->next_file++, begin = 0;
    self->format = self->data->format;
    self->offset = self->rest.size = self->ahead.size = 0;
    self->all_ahead = false;
    plan_free(&self->plan);
    self->limit = SIZE_MAX;
    self->open = !self->data->path_count || shard_may_read(self->data, self->shard, file);
    if (!self->open || !self->data->path_count) return COVEY_OK;
    self->open = !self->labels_only || !is_pipe_path(self->data->paths[file]);
    if (!self->open) return COVEY_OK;
    COVEY_TRY(open_range(self->data, self->shard, file, &self->in, &begin, &self->limit));
    if (!begin) return COVEY_OK;
    if (self->columns) COVEY_TRY(plan_file(self));
    if (!self->limit) return COVEY_OK;
    /* The line that holds the byte before `begin` is the shard's before. */
    self->offset = begin - 1;
    COVEY_TRY(stream_skip(self->in, self->offset - smaller(self->offset, self->ahead.size)));
    COVEY_TRY(read_lines(self, scratch));
    const char *end = memchr(scratch->bytes, '\n', scratch->size);
    size_t taken = end ? (size_t)(end + 1 - scratch->bytes) : 0;
    COVEY_TRY(buffer_append(scratch, self->rest.bytes, self->rest.size));
    self->rest.size = 0;
    return buffer_append(&self->rest, scratch->bytes + taken, scratch->size - taken);
}

static void close_file(source *self) {
    stream_close(self->in);
    self->in = NULL;
    self->open = false;
}

static covey_status read_piece(source *self, piece *next) {
    buffer *text = &next->text;
    if (self->columns && self->limit && !self->plan.places) COVEY_TRY(plan_file(self));
    size_t start = self->offset - self->rest.size;
    text->size = 0;
    if (start < self->limit && (self->in || start < self->data->text_bytes))
        COVEY_TRY(read_lines(self, text));
    if (text->size && start + text->size > self->limit) {
        const char *end = rawmemchr(text->bytes + (self->limit - start - 1), '\n');
        text->size = (size_t)(end + 1 - text->bytes);
        self->limit = 0;
    }
    if (!text->size) close_file(self);
    if (self->columns) self->format = COVEY_LINEAR_TABLE;
    if (self->format == COVEY_LINEAR_DETECT) self->format = detect_format(text);
    next->format = self->format;
    next->file = (uint32_t)self->next_file - 1;
    return self->columns && text->size ? plan_append(&self->plan, self->columns, text) : COVEY_OK;
}

static bool has_more(const source *self) {
    return self->open || self->next_file < (self->data->path_count ? self->data->path_count : 1);
}

covey_status source_locate(const source *self, covey_status status) {
    return in_file(file_name(self->data, self->next_file - 1), status);
}

covey_status source_glance(source *self, buffer *head) {
    while (!self->ahead.size && has_more(self)) {
        covey_status status = open_next(self, &self->rest);
        if (status == COVEY_OK && self->open) status = read_ahead(self);
        COVEY_TRY(source_locate(self, status));
        if (!self->ahead.size) close_file(self);
    }
    *head = (buffer){self->ahead.bytes, self->ahead.size + (self->ahead.size > 0), 0};
    return COVEY_OK;
}

covey_status source_head(source *self, size_t least_bytes, buffer *head) {
    return source_locate(self, read_head(self, least_bytes, true, head));
}

covey_status source_plan(source *self) {
    buffer head;
    COVEY_TRY(source_glance(self, &head));
    return head.size ? source_locate(self, plan_file(self)) : COVEY_OK;
}

covey_status source_copy_labels(const source *self, buffer *copy) {
    table_plan plan = self->plan;
    plan.tail.labels_only = true;
    COVEY_TRY(buffer_append(copy, self->ahead.bytes, self->head_size));
    return plan_append(&plan, self->columns, copy);
}

covey_status source_next_piece(source *self, piece *next) {
    for (next->text.size = 0; !self->overlong && has_more(self);) {
        covey_status status = self->open ? COVEY_OK : open_next(self, &next->text);
        next->text.size = 0;
        if (status == COVEY_OK && self->open && !self->overlong) status = read_piece(self, next);
        COVEY_TRY(source_locate(self, status));
        if (next->text.size) break;
    }
    return COVEY_OK;
}

void source_release(source *self) {
    close_file(self);
    buffer_free(&self->rest);
    buffer_free(&self->ahead);
    plan_free(&self->plan);
}

/* Only a message needs to know how many lines a divided file has before this shard's. */
static size_t lines_before(const covey_linear_data *data, shard part, size_t file) {
    struct stat status;
    if (!part.index || file >= data->path_count || !divides_files(data, part) ||
        stat(data->paths[file], &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    stream *in = NULL;
    size_t begin = 0, limit, lines = 0, got = 1;
    if (open_range(data, part, file, &in, &begin, &limit) == COVEY_OK && begin) {
        char text[16 << 10];
        for (lines = 1, begin--; begin && got; begin -= got) {
            if (stream_text(in, text, smaller(begin, sizeof text), &got) != COVEY_OK) break;
            for (size_t i = 0; i < got; i++) lines += text[i] == '\n';
        }
    }
    stream_close(in);
    return lines;
}

covey_status at_line(const covey_linear_data *data, shard part, const batch *examples, size_t line,
                     covey_status status) {
    char cause[512];
    snprintf(cause, sizeof cause, "%s", covey_error());
    line += examples->first_line;
    if (data->matrix) return covey_set_error(status, "row %zu: %s", line - 1, cause);
    return covey_set_error(status, "%s: line %zu: %s", file_name(data, examples->file),
                           line + lines_before(data, part, examples->file), cause);
}
