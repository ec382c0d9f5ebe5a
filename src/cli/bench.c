/* covey bench: times the collectives. */
#include "cli/cli.h"
#include "cli/cycle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 7 };

typedef struct settings {
    long smallest, largest;
    int factor, shared, in_place;
    double seconds;
    int only; /* a cycle_op, or -1 */
    covey_type type;
} settings;

static covey_status time_cell(covey_group *group, const cycle *cell, double budget) {
    cycle_subject subject = cycle_on_covey(group);
    int rounds;
    double seconds[BATCHES];
    COVEY_TRY(cycle_calibrate(cell, subject, budget / BATCHES, &rounds));
    for (int batch = 0; batch < BATCHES; batch++)
        COVEY_TRY(cycle_time(cell, subject, rounds, &seconds[batch]));
    if (cell->rank == 0) {
        size_t bytes = cell->count * covey_type_size(cell->type);
        double median = cycle_median(seconds, BATCHES);
        printf("%-14s %10zu %12.3f %8.2f\n", cycle_op_names[cell->op], bytes, median * 1e6,
               (double)bytes / median * 1e-9);
        fflush(stdout);
    }
    return COVEY_OK;
}

static covey_status time_all(covey_group *group, const settings *wanted, cycle *cell, char *in,
                             char *out) {
    if (cell->rank == 0)
        printf("# %d %s, %s\n%-14s %10s %12s %8s\n", cell->ranks,
               covey_is_threads(group) ? "threads" : "processes",
               covey_isa_name(covey_instruction_set()), "operation", "bytes", "microseconds",
               "GB/s");
    for (cell->op = 0; cell->op < CYCLE_OPS; cell->op++) {
        if (wanted->only >= 0 && (int)cell->op != wanted->only) continue;
        for (long bytes = wanted->smallest;; bytes *= wanted->factor) {
            if (bytes > wanted->largest) bytes = wanted->largest;
            if (cycle_prepare(cell, (size_t)bytes, in, out))
                COVEY_TRY(time_cell(group, cell, wanted->seconds));
            if (bytes == wanted->largest || cell->op == CYCLE_BARRIER) break;
        }
    }
    return COVEY_OK;
}

static covey_status bench_rank(covey_group *group, void *arg) {
    const settings *wanted = arg;
    size_t stride = ((size_t)wanted->largest + 4095) / 4096 * 4096;
    void *memory = NULL;
    if (wanted->shared)
        COVEY_TRY(covey_alloc(group, 2 * stride, &memory));
    else
        memory = calloc(2, stride);
    cycle cell = {.type = wanted->type,
                  .in_place = wanted->in_place,
                  .rank = covey_rank(group),
                  .ranks = covey_size(group),
                  .counts = calloc((size_t)covey_size(group), sizeof(size_t))};
    covey_status status = memory && cell.counts
                              ? time_all(group, wanted, &cell, memory, (char *)memory + stride)
                              : covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    free(cell.counts);
    if (wanted->shared)
        covey_free(group, memory);
    else
        free(memory);
    return status;
}

static int index_of(const char *name, const char *const *names, int count) {
    while (--count >= 0 && strcmp(name, names[count]) != 0) continue;
    return count;
}

static int check_and_run(const char *command, settings *wanted, int ranks, const char *op,
                         const char *type) {
    static const char *const type_names[] = {"f32", "f64", "i32"};
    static const covey_type types[] = {COVEY_F32, COVEY_F64, COVEY_I32};
    int type_index = type ? index_of(type, type_names, 3) : 0;
    if (type_index < 0)
        return cli_usage_error(command, "--type is f32, f64 or i32, not '%s'", type);
    wanted->type = types[type_index];
    wanted->only = op ? index_of(op, cycle_op_names, CYCLE_OPS) : -1;
    if (op && wanted->only < 0) return cli_usage_error(command, "there is no operation '%s'", op);
    if (wanted->smallest < 1 || wanted->smallest > wanted->largest || wanted->largest > 1L << 40)
        return cli_usage_error(command, "sizes must obey 1 <= --min <= --max <= 2^40");
    if (wanted->factor < 2 || wanted->factor > 1024)
        return cli_usage_error(command, "--factor is 2 to 1024");
    if (!(wanted->seconds > 0)) return cli_usage_error(command, "--seconds must be above 0");
    if (ranks < 0 || ranks > COVEY_MAX_HOST_RANKS)
        return cli_usage_error(command, "-n is 1 to %d", COVEY_MAX_HOST_RANKS);
    if (covey_run(ranks, bench_rank, wanted) == COVEY_OK) return CLI_OK;
    fprintf(stderr, "%s: %s\n", command, covey_error());
    return CLI_FAILED;
}

int cli_bench(int argc, const char **argv) {
    settings wanted = {.smallest = 8, .largest = 64L << 20, .factor = 8, .seconds = 0.02};
    int ranks = 0, shown = POPT_ARGFLAG_SHOW_DEFAULT;
    char *op = NULL, *type = NULL;
    const struct poptOption options[] = {
        {"ranks", 'n', POPT_ARG_INT, &ranks, 0, "threads (default: one per core)", "RANKS"},
        {"op", 0, POPT_ARG_STRING, &op, 0, "only this operation, such as allreduce", "NAME"},
        {"type", 0, POPT_ARG_STRING, &type, 0, "f32 (default), f64 or i32", "TYPE"},
        {"min", 0, POPT_ARG_LONG | shown, &wanted.smallest, 0, "the smallest vector", "BYTES"},
        {"max", 0, POPT_ARG_LONG | shown, &wanted.largest, 0, "the largest vector", "BYTES"},
        {"factor", 0, POPT_ARG_INT | shown, &wanted.factor, 0, "from one size to the next", "N"},
        {"seconds", 0, POPT_ARG_DOUBLE | shown, &wanted.seconds, 0, "to spend on each line", "S"},
        {"in-place", 0, POPT_ARG_NONE, &wanted.in_place, 0, "use the in-place forms", NULL},
        {"shared", 0, POPT_ARG_NONE, &wanted.shared, 0, "take buffers from covey_alloc", NULL},
        POPT_AUTOHELP POPT_TABLEEND};
    poptContext context = poptGetContext(NULL, argc, argv, options, 0);
    poptSetOtherOptionHelp(context, "[OPTION...]\nTimes the collectives on this machine.\n"
                                    "Example: covey bench -n 4 --op allreduce --max 1048576\n");
    int status = cli_read_options(context, argv[0]);
    if (status == CLI_OK && poptPeekArg(context))
        status = cli_usage_error(argv[0], "unexpected argument '%s'", poptPeekArg(context));
    if (status == CLI_OK) status = check_and_run(argv[0], &wanted, ranks, op, type);
    free(op);
    free(type);
    poptFreeContext(context);
    return status;
}
