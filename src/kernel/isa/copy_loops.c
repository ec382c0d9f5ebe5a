/* Copies whose kind of store is known, which memcpy's is not. Compiled once per instruction set. */
#include "kernel/kernels.h"

#include <string.h>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

#if defined(__x86_64__)
#define VECTOR_REGISTER "v"
#elif defined(__aarch64__)
#define VECTOR_REGISTER "w"
#else
#define VECTOR_REGISTER "m"
#endif

enum { LINE = 64 };
typedef long long vector __attribute__((vector_size(VECTOR_BYTES)));

static inline vector load(const char *from) {
    vector value;
    memcpy(&value, from, sizeof value);
    __asm__("" : "+" VECTOR_REGISTER(value)); /* or the compiler makes the loop a memcpy */
    return value;
}

static inline void store(char *to, vector value) { memcpy(to, &value, sizeof value); }

static void copy_cached(void *out, const void *in, size_t bytes) {
    char *to = out;
    const char *from = in;
    if (bytes < sizeof(vector)) {
        memcpy(to, from, bytes);
        return;
    }
    /* The two ends overlap the middle, whose stores are aligned. */
    size_t last = bytes - sizeof(vector), at = -(uintptr_t)to % sizeof(vector);
    if (at) store(to, load(from));
    for (; at < last; at += sizeof(vector)) store(to + at, load(from + at));
    store(to + last, load(from + last));
}

#if defined(__x86_64__)
static inline void stream(char *to, vector value) {
#if VECTOR_BYTES == 64
    _mm512_stream_si512((void *)to, value);
#elif VECTOR_BYTES == 32
    _mm256_stream_si256((void *)to, value);
#else
    _mm_stream_si128((void *)to, value);
#endif
}

static void copy_streaming(void *out, const void *in, size_t bytes) {
    char *to = out;
    const char *from = in;
    size_t head = -(uintptr_t)to % LINE;
    if (head > bytes) head = bytes;
    size_t end = head + (bytes - head) / LINE * LINE;
    if (head) memcpy(to, from, head);
    for (size_t at = head; at < end; at += sizeof(vector)) stream(to + at, load(from + at));
    if (end < bytes) memcpy(to + end, from + end, bytes - end);
    _mm_sfence();
}

static void copy_streaming_beside(void *streamed, const void *from, void *out, const void *in,
                                  size_t bytes) {
    size_t head = -(uintptr_t)out % LINE, end = bytes < LINE ? 0 : (bytes - LINE) / LINE * LINE;
    memcpy(out, in, head < bytes ? head : bytes);
    for (size_t at = 0; at < end; at += sizeof(vector)) {
        stream((char *)streamed + at, load((const char *)from + at));
        store((char *)out + head + at, load((const char *)in + head + at));
    }
    memcpy((char *)streamed + end, (const char *)from + end, bytes - end);
    memcpy((char *)out + end, (const char *)in + end, bytes - end);
    _mm_sfence();
}

static void copy_string(void *out, const void *in, size_t bytes) {
    /* It is slow unless the stores are aligned. */
    size_t head = bytes < LINE ? 0 : -(uintptr_t)out % LINE;
    if (head) memcpy(out, in, LINE);
    out = (char *)out + head;
    in = (const char *)in + head;
    bytes -= head;
    __asm__ volatile("rep movsb" : "+D"(out), "+S"(in), "+c"(bytes) : : "memory");
}
#else
#define copy_string copy_cached
#define copy_streaming copy_cached

static void copy_streaming_beside(void *streamed, const void *from, void *out, const void *in,
                                  size_t bytes) {
    copy_cached(streamed, from, bytes);
    copy_cached(out, in, bytes);
}
#endif

const copy_loops ISA_NAME(copies) = {copy_cached, copy_streaming, copy_string,
                                     copy_streaming_beside};
