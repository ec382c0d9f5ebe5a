#include "learn/density/lapack.h"

#include "data/memory.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>

typedef const int *number;
typedef const char *flag;

static struct {
    void (*dpotrf_)(flag, number, double *, number, int *);
    void (*dtrsv_)(flag, flag, flag, number, const double *, number, double *, number);
    void (*dtrsm_)(flag, flag, flag, flag, number, number, const double *, const double *, number,
                   double *, number);
    void (*dgemm_)(flag, flag, number, number, number, const double *, const double *, number,
                   const double *, number, const double *, double *, number);
    void (*dsyrk_)(flag, flag, number, number, const double *, const double *, number,
                   const double *, double *, number);
    int (*openblas_get_num_threads)(void);
    void (*openblas_set_num_threads)(int);
    void *(*blas_memory_alloc)(int);
    void (*blas_memory_free)(void *);
} blas;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool loaded;
static int users, program_threads;

/* As it loads, OpenBLAS starts a spinning thread for each further core in the caller's affinity
 * mask. Its environment variable would stop that too, but setenv is not safe among threads. */
static void *open_without_threads(void) {
    cpu_set_t all, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    bool narrowed =
        !sched_getaffinity(0, sizeof all, &all) && !sched_setaffinity(0, sizeof one, &one);
    void *library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
    if (narrowed) sched_setaffinity(0, sizeof all, &all);
    return library;
}

static bool find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address;
}

static covey_status load(void) {
    void *library = open_without_threads();
#define FIND(name) find(library, #name, &blas.name)
    loaded = library && FIND(dpotrf_) && FIND(dtrsv_) && FIND(dtrsm_) && FIND(dgemm_) &&
             FIND(dsyrk_) && FIND(openblas_get_num_threads) && FIND(openblas_set_num_threads) &&
             FIND(blas_memory_alloc) && FIND(blas_memory_free);
    if (loaded) return COVEY_OK;
    return covey_set_error(COVEY_ERR_SYSTEM, "fitting a density needs OpenBLAS: %s", dlerror());
}

/* OpenBLAS maps a buffer for each call that finds none free, and keeps it. If the mapping fails, it
 * tries for ever, or from 0.3.30 exits. So under ulimit -v or -d the buffers are mapped beforehand,
 * in a quarter of the limit, and calls take turns with them. */
enum { BUFFER_BYTES = 128 << 20, BUFFER_MARGIN = 16 << 20, MOST_BUFFERS = 64 };

static sem_t free_buffers;
static atomic_size_t buffers;

static void map_another_buffer(void) {
    void *taken[MOST_BUFFERS];
    const size_t count = buffers + 1;
    for (size_t i = 0; i < count; i++) taken[i] = blas.blas_memory_alloc(0);
    for (size_t i = 0; i < count; i++) blas.blas_memory_free(taken[i]);
    buffers = count;
}

static void await_buffer(void) {
    while (sem_wait(&free_buffers)) continue;
}

static covey_status provide_buffer(void) {
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) || getrlimit(RLIMIT_DATA, &data)) return COVEY_OK;
    const size_t limit = smaller(space.rlim_cur, data.rlim_cur);
    const size_t most = smaller(limit / 4 / BUFFER_BYTES, MOST_BUFFERS);
    if (limit == RLIM_INFINITY || (buffers && buffers >= smaller(most, (size_t)users + 1)))
        return COVEY_OK;
    if (!buffers) sem_init(&free_buffers, 0, 0);
    for (size_t i = 0; i < buffers; i++) await_buffer();
    covey_status status = memory_map_first(BUFFER_BYTES + BUFFER_MARGIN, map_another_buffer);
    for (size_t i = 0; i < buffers; i++) sem_post(&free_buffers);
    return buffers ? COVEY_OK : status;
}

/* Every call of OpenBLAS's arithmetic goes through this. */
#define BLAS(name, ...)                                                                            \
    do {                                                                                           \
        const bool takes_turns = buffers;                                                          \
        if (takes_turns) await_buffer();                                                           \
        blas.name(__VA_ARGS__);                                                                    \
        if (takes_turns) sem_post(&free_buffers);                                                  \
    } while (0)

/* A program that had loaded OpenBLAS itself gets its threads back when the last fit ends. */
covey_status lapack_enter(void) {
    pthread_mutex_lock(&lock);
    covey_status status = loaded ? COVEY_OK : load();
    if (status == COVEY_OK) status = provide_buffer();
    if (status == COVEY_OK && !users++) {
        program_threads = blas.openblas_get_num_threads();
        blas.openblas_set_num_threads(1);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void lapack_leave(void) {
    pthread_mutex_lock(&lock);
    if (!--users) blas.openblas_set_num_threads(program_threads);
    pthread_mutex_unlock(&lock);
}

/* It packs a panel of at most 384 rows, and a block of about 1 MiB. */
size_t lapack_work_bytes(size_t columns) { return (1 << 20) + 384 * columns * sizeof(double); }

#define INT(size) (&(int){(int)(size)})
static const double plus_one = 1, minus_one = -1;

bool lapack_cholesky(size_t n, double *a, size_t lda) {
    int info = 0;
    BLAS(dpotrf_, "U", INT(n), a, INT(lda), &info);
    return !info;
}

void lapack_solve(bool transposed, size_t n, size_t columns, const double *u, size_t ldu, double *b,
                  size_t ldb) {
    enum { FEW = 2 }; /* dtrsm first copies U, which takes longer than this many columns do */
    flag how = transposed ? "T" : "N";
    if (!n) return;
    if (columns > FEW)
        BLAS(dtrsm_, "L", "U", how, "N", INT(n), INT(columns), &plus_one, u, INT(ldu), b, INT(ldb));
    else
        for (size_t j = 0; j < columns; j++)
            BLAS(dtrsv_, "U", how, "N", INT(n), u, INT(ldu), b + j * ldb, INT(1));
}

bool plain_cholesky(size_t n, double *a, size_t lda) {
    for (size_t j = 0; j < n; j++) {
        double *column = a + j * lda;
        plain_solve(true, j, 1, a, lda, column, lda);
        for (size_t i = 0; i < j; i++) column[j] -= column[i] * column[i];
        if (!(column[j] > 0)) return false;
        column[j] = sqrt(column[j]);
    }
    return true;
}

void plain_solve(bool transposed, size_t n, size_t columns, const double *u, size_t ldu, double *b,
                 size_t ldb) {
    for (; columns--; b += ldb) {
        for (size_t j = 0; transposed && j < n; j++) {
            double rest = b[j];
            for (size_t i = 0; i < j; i++) rest -= u[j * ldu + i] * b[i];
            b[j] = rest / u[j * ldu + j];
        }
        for (size_t j = transposed ? 0 : n; j--;) {
            const double value = b[j] /= u[j * ldu + j];
            for (size_t i = 0; i < j; i++) b[i] -= u[j * ldu + i] * value;
        }
    }
}

void lapack_subtract_product(bool transposed, size_t m, size_t n, size_t inner, const double *a,
                             size_t lda, const double *b, size_t ldb, double *c, size_t ldc) {
    if (m && n && inner)
        BLAS(dgemm_, transposed ? "T" : "N", "N", INT(m), INT(n), INT(inner), &minus_one, a,
             INT(lda), b, INT(ldb), &plus_one, c, INT(ldc));
}

void lapack_subtract_square(size_t n, size_t inner, const double *a, size_t lda, double *c,
                            size_t ldc) {
    BLAS(dsyrk_, "U", "T", INT(n), INT(inner), &minus_one, a, INT(lda), &plus_one, c, INT(ldc));
}
