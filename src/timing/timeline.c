/* Rank 0 calls on each rank in turn, and copies its text to the file a chunk at a time. So no rank
 * holds more than its own events, and hosts need no shared file system. */
#include "timing/timeline.h"

#include "os/error.h"
#include "timing/timeline_file.h"
#include <covey/system.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 1 << 13, /* on the stack */
    LONGEST_PIECE = 512,   /* of text from one call of print() */
    CLOCK_TRIALS = 8
};

const char *timeline_wanted(void) {
    const char *path = secure_getenv(TIMELINE_VARIABLE);
    return path && *path ? path : NULL;
}

/* The best of a few, since the thread may lose its core between two readings. */
static timeline_moment read_both_clocks(const timeline *self) {
    timeline_moment best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int i = 0; i < CLOCK_TRIALS; i++) {
        uint64_t before = self->clock();
        double seconds = covey_seconds();
        uint64_t gap = self->clock() - before;
        if (gap >= shortest) continue;
        shortest = gap;
        best = (timeline_moment){before + gap / 2, seconds};
    }
    return best;
}

covey_status timeline_create(uint64_t (*clock)(void), const char *path, timeline **created) {
    timeline *self = calloc(1, sizeof *self); /* untouched pages cost nothing */
    if (!self) return error_no_memory();
    self->clock = clock;
    self->first = read_both_clocks(self);
    covey_status status = path ? timeline_file_prepare(path, &self->path) : COVEY_OK;
    if (status == COVEY_OK)
        *created = self;
    else
        timeline_destroy(self);
    return status;
}

void timeline_destroy(timeline *self) {
    if (self) free(self->path);
    free(self);
}

timeline_event *timeline_add(timeline *self, event_class class, timeline_event event) {
    uint64_t index = atomic_fetch_add_explicit(&self->offered[class], 1, memory_order_relaxed);
    if (index >= TIMELINE_MOST_EVENTS) return NULL;
    self->events[class][index] = event;
    return &self->events[class][index];
}

typedef struct writer {
    const timeline *own;
    int rank, size; /* of `own` */
    const timeline_link *link;
    timeline_file *file; /* NULL on ranks that send their text */
    covey_status status; /* of the link */
    timeline_moment last;
    double tick_seconds;
    double origin; /* the trace's time 0, by this rank's covey_seconds() */
    size_t used;
    char chunk[CHUNK_BYTES];
} writer;

static void send_to(writer *self, int peer, const void *data, size_t bytes) {
    if (self->status == COVEY_OK)
        self->status = self->link->send(self->link->context, peer, data, bytes);
}

/* Returns the length, which is 0 once the link has failed. */
static size_t receive_from(writer *self, int peer, void *data, size_t room) {
    if (self->status == COVEY_OK)
        self->status = self->link->receive(self->link->context, peer, data, &room);
    return self->status == COVEY_OK ? room : 0;
}

static void flush(writer *self) {
    if (self->file)
        timeline_file_write(self->file, self->chunk, self->used);
    else
        send_to(self, 0, self->chunk, self->used);
    self->used = 0;
}

__attribute__((format(printf, 2, 3))) static void print(writer *self, const char *format, ...) {
    if (self->used > CHUNK_BYTES - LONGEST_PIECE) flush(self);
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 loses va_start */
    self->used += (size_t)vsnprintf(self->chunk + self->used, LONGEST_PIECE, format, arguments);
    va_end(arguments);
}

static void print_escaped(writer *self, const char *text) {
    for (; *text; text++) {
        if (self->used == CHUNK_BYTES) flush(self);
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            print(self, "\\u%04x", (unsigned)*text);
        else
            self->chunk[self->used++] = *text;
    }
}

/* From whole numbers, which no locale changes. */
static void print_microseconds(writer *self, const char *key, int64_t nanoseconds) {
    if (nanoseconds < 0) nanoseconds = 0;
    print(self, ",\"%s\":%" PRId64 ".%03d", key, nanoseconds / 1000, (int)(nanoseconds % 1000));
}

static int64_t nanoseconds_at(const writer *self, uint64_t ticks) {
    timeline_moment first = self->own->first;
    double elapsed = (double)(int64_t)(ticks - first.ticks) * self->tick_seconds;
    double seconds = first.seconds - self->origin + elapsed;
    return seconds > 0 ? (int64_t)(seconds * 1e9) : 0;
}

/* Ids count from 1, since viewers take 0 for the kernel's idle task. */
static void begin_record(writer *self, const char *type, int thread, const char *name) {
    print(self, ",\n{\"ph\":\"%s\",\"pid\":%d,\"tid\":%d,\"name\":\"", type, self->rank + 1,
          self->rank + 1 + thread * self->size);
    print_escaped(self, name);
    print(self, "\"");
}

static void print_event(writer *self, event_class class, const timeline_event *event) {
    int64_t begin = nanoseconds_at(self, event->begin);
    begin_record(self, "X", event->thread, event->name);
    print_microseconds(self, "ts", begin);
    print_microseconds(self, "dur",
                       nanoseconds_at(self, event->end ? event->end : self->last.ticks) - begin);
    if (class == EVENT_PHASE || event->passed_on) {
        print(self, ",\"cat\":\"%s\"}", class == EVENT_PHASE ? "phase" : "passed on");
        return;
    }
    print(self, ",\"cat\":\"call\",\"args\":{\"bytes\":%" PRIu64, event->bytes);
    print_microseconds(self, "waiting_us",
                       (int64_t)((double)event->waiting * self->tick_seconds * 1e9));
    print(self, "}}");
}

static void print_class(writer *self, event_class class) {
    const timeline_event *events = self->own->events[class];
    uint64_t offered = self->own->offered[class];
    uint64_t kept = offered < TIMELINE_MOST_EVENTS ? offered : TIMELINE_MOST_EVENTS;
    for (uint64_t i = 0; i < kept; i++) print_event(self, class, &events[i]);
    if (kept == offered) return;
    begin_record(self, "i", 0,
                 class == EVENT_PHASE ? "later phases dropped" : "later calls dropped");
    print_microseconds(self, "ts", nanoseconds_at(self, events[kept - 1].begin));
    print(self, ",\"s\":\"p\",\"args\":{\"kept\":%" PRIu64 ",\"dropped\":%" PRIu64 "}}", kept,
          offered - kept);
}

/* Ends the timeline, and finds the length of its ticks. */
static void turn_to(writer *self, const timeline *own, int rank) {
    self->own = own;
    self->rank = rank;
    self->last = read_both_clocks(own);
    uint64_t ticks = self->last.ticks - own->first.ticks;
    self->tick_seconds = ticks ? (self->last.seconds - own->first.seconds) / (double)ticks : 0;
}

static void print_rank(writer *self) {
    int rank = self->rank;
    print(self,
          "%s\n{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":\"rank %d\"}}",
          rank ? "," : "", rank + 1, rank);
    print_class(self, EVENT_PHASE);
    print_class(self, EVENT_CALL);
    flush(self);
}

/* How far the peer's clock is ahead. Each round trip bounds that from both sides. Ranks of one host
 * share a clock, so 0 is taken wherever the bounds allow it. */
static double find_clock_offset(writer *self, int peer) {
    double least = -INFINITY, most = INFINITY;
    for (int i = 0; i < CLOCK_TRIALS; i++) {
        double asked = covey_seconds(), answer = 0;
        send_to(self, peer, &asked, sizeof asked);
        receive_from(self, peer, &answer, sizeof answer);
        double heard = covey_seconds();
        if (answer - heard > least) least = answer - heard;
        if (answer - asked < most) most = answer - asked;
    }
    return least <= 0 && most >= 0 ? 0 : (least + most) / 2;
}

static void copy_peer(writer *self, int peer) {
    double origin = self->origin + find_clock_offset(self, peer);
    send_to(self, peer, &origin, sizeof origin);
    while ((self->used = receive_from(self, peer, self->chunk, CHUNK_BYTES))) flush(self);
}

/* The peers' timelines are in `ranks`, or else behind the link. */
static covey_status collect(writer *self, timeline *const *ranks) {
    timeline_file file;
    timeline_file_open(&file, self->own->path);
    self->file = &file;
    self->origin = self->own->first.seconds;
    print(self,
          "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"limit\":\"Each rank keeps its first %d "
          "phases and its first %d calls. A marker on its track counts those dropped.\"},"
          "\"traceEvents\":[",
          TIMELINE_MOST_EVENTS, TIMELINE_MOST_EVENTS);
    print_rank(self);
    for (int peer = 1; peer < self->size; peer++) {
        if (ranks) {
            turn_to(self, ranks[peer], peer);
            print_rank(self);
        } else {
            copy_peer(self, peer);
        }
    }
    print(self, "\n]}\n");
    flush(self);
    self->file = NULL;
    return timeline_file_close(&file, self->status);
}

static covey_status contribute(writer *self) {
    for (int i = 0; i < CLOCK_TRIALS; i++) {
        double now;
        receive_from(self, 0, &now, sizeof now);
        now = covey_seconds();
        send_to(self, 0, &now, sizeof now);
    }
    receive_from(self, 0, &self->origin, sizeof self->origin);
    if (self->status == COVEY_OK) print_rank(self);
    flush(self); /* an empty chunk ends the text */
    return self->status;
}

covey_status timeline_save(const timeline *self, const timeline_link *link) {
    writer out = {.size = link->size, .link = link};
    turn_to(&out, self, link->rank);
    return link->rank == 0 ? collect(&out, NULL) : contribute(&out);
}

covey_status timeline_save_all(timeline *const *ranks, int size) {
    writer out = {.size = size};
    turn_to(&out, ranks[0], 0);
    return collect(&out, ranks);
}
