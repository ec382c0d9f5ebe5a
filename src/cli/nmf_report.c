#include "cli/nmf.h"

#include <string.h>

enum { NAMES_SHOWN = 5, COMPONENTS_SHOWN = 40 };

static const char errors_header[] = "k,run,relative_error,objective,iterations,stop,kept\n";

static const struct field {
    const char *key, *label;
    size_t offset;
} fields[] = {
#define FIELD(name, label)                                                                         \
    { #name, label, offsetof(covey_nmf_breakdown, name) }
    FIELD(total, "total"),
    FIELD(compute, "compute"),
    FIELD(gram, "  Gram"),
    FIELD(multiply, "  matrix multiply"),
    FIELD(nnls, "  NNLS"),
    FIELD(communication, "communication"),
    FIELD(allgather, "  allgather"),
    FIELD(allreduce, "  allreduce"),
    FIELD(reduce_scatter, "  reduce-scatter"),
    FIELD(error_compute, "error compute"),
    FIELD(error_communication, "error communication"),
#undef FIELD
};
enum { FIELD_COUNT = sizeof fields / sizeof *fields };

static covey_spread *field_of(const covey_nmf_breakdown *breakdown, size_t index) {
    return (covey_spread *)((char *)breakdown + fields[index].offset);
}

static const char *precision_of(const nmf_request *request) {
    return request->input_options.double_precision ? "f64" : "f32";
}

static bool has_table(const nmf_request *request) {
    return request->k_count > 1 || request->options.restarts > 1;
}

void nmf_report_input(const nmf_request *request, const covey_nmf_input *input, int ranks) {
    if (request->learner.quiet) return;
    covey_nmf_input_info info = covey_nmf_describe(input);
    printf("%zu %srows by %zu %scolumns, ", info.rows, info.row_names->fields ? "named " : "",
           info.columns, info.column_names->fields ? "named " : "");
    if (info.sparse) printf("%zu nonzero, ", info.entries);
    printf("in %s on %d rank%s (%dx%d)\n", precision_of(request), ranks, ranks > 1 ? "s" : "",
           info.grid_rows, info.grid_columns);
    learner_print_text(stdout, info.columns_taken);
    if (*info.columns_taken) putchar('\n');
    if (has_table(request))
        printf("\n%5s %5s %15s %11s  %s\n", "k", "run", "relative error", "iterations",
               "stopped by");
    fflush(stdout);
}

static void print_top(const covey_nmf_result *result, bool rows, const covey_names *names,
                      size_t most) {
    size_t k = result->w.columns, indices[COMPONENTS_SHOWN * NAMES_SHOWN], counts[COMPONENTS_SHOWN];
    if (most > NAMES_SHOWN) most = NAMES_SHOWN;
    if (!names->fields || !most || k > COMPONENTS_SHOWN ||
        covey_nmf_top(result, rows, most, indices, counts) != COVEY_OK)
        return;
    printf("\ncomponent  top %s\n", rows ? "rows" : "columns");
    for (size_t t = 0; t < k; t++) {
        printf("%9zu  ", t + 1);
        for (size_t place = 0; place < counts[t]; place++) {
            char name[128];
            covey_full_name(names, indices[t * most + place], name, sizeof name);
            fputs(place ? ", " : "", stdout);
            learner_print_text(stdout, name);
        }
        putchar('\n');
    }
}

static void print_fit(const nmf_request *request, const covey_nmf_input *input,
                      const covey_nmf_result *result) {
    for (int i = 0; i < result->run_count; i++) {
        const covey_nmf_run *run = &result->runs[i];
        const char *stop = covey_nmf_stop_name((int)run->stop);
        if (has_table(request))
            printf("%5zu %5d %15.6g %11d  %s%s\n", result->w.columns, i + 1, run->relative_error,
                   run->iterations, stop,
                   i == result->best && result->run_count > 1 ? ", kept" : "");
        else
            printf("relative error %.6g after %d iteration%s; stopped by: %s\n",
                   run->relative_error, run->iterations, run->iterations > 1 ? "s" : "", stop);
    }
    covey_nmf_input_info info = covey_nmf_describe(input);
    if (request->k_count <= 1) {
        print_top(result, true, info.row_names, (size_t)request->top);
        print_top(result, false, info.column_names, (size_t)request->top);
    }
    fflush(stdout);
}

static void warn(const nmf_request *request, const covey_nmf_result *result) {
    const covey_nmf_options *options = &request->options;
    const covey_nmf_run *best = &result->runs[result->best];
    const char *command = request->learner.command;
    if (result->runs[result->run_count - 1].stop == COVEY_NMF_STOP_INTERRUPTED)
        fprintf(stderr, "%s: interrupted; keeping the best factors so far%s\n", command,
                request->transform || !options->checkpoint_seconds ? "" : " (--resume goes on)");
    else if (options->target_error && best->relative_error > options->target_error)
        fprintf(stderr, "%s: warning: k = %zu stopped short of the target error\n", command,
                result->w.columns);
    else if (best->stop == COVEY_NMF_STOP_ITERATIONS && options->tolerance)
        fprintf(stderr, "%s: warning: k = %zu had not converged at --max-iter %d\n", command,
                result->w.columns, options->max_iterations);
}

void nmf_report_fit(nmf_report *report, const nmf_request *request, const covey_nmf_input *input,
                    const covey_nmf_result *result) {
    if (!report->runs) report->runs = json_array();
    for (int i = 0; i < result->run_count; i++) {
        const covey_nmf_run *run = &result->runs[i];
        json_t *row =
            json_pack("{si si sf so si ss sb}", "k", (int)result->w.columns, "run", i + 1,
                      "relative_error", run->relative_error, "objective",
                      learner_json_number(run->objective), "iterations", run->iterations, "stop",
                      covey_nmf_stop_name((int)run->stop), "kept", i == result->best);
        if (json_array_append_new(report->runs, row) == 0 && i == result->best)
            report->last_kept = row;
    }
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        covey_spread *sum = field_of(&report->seconds, i);
        const covey_spread *part = field_of(&result->seconds, i);
        sum->min += part->min;
        sum->mean += part->mean;
        sum->max += part->max;
    }
    if (!request->learner.quiet) print_fit(request, input, result);
    warn(request, result);
}

void nmf_report_breakdown(const nmf_report *report, const nmf_request *request) {
    if (request->learner.quiet) return;
    printf("\n%-20s %9s %9s %9s\n", "seconds per rank", "min", "mean", "max");
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        const covey_spread *seconds = field_of(&report->seconds, i);
        printf("%-20s %9.4f %9.4f %9.4f\n", fields[i].label, seconds->min, seconds->mean,
               seconds->max);
    }
}

bool nmf_needs_errors(const nmf_request *request, const char *path) {
    char line[sizeof errors_header];
    FILE *earlier = fopen(path, "re");
    bool ours = earlier && fgets(line, sizeof line, earlier) && !strcmp(line, errors_header);
    if (earlier) fclose(earlier);
    return ours || has_table(request);
}

void nmf_write_errors(const nmf_report *report, FILE *out) {
    fputs(errors_header, out);
    for (size_t i = 0; i < json_array_size(report->runs); i++) {
        const char *key, *separator = "";
        json_t *value;
        json_object_foreach(json_array_get(report->runs, i), key, value) {
            fputs(separator, out);
            separator = ",";
            if (json_is_string(value))
                fputs(json_string_value(value), out);
            else
                json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
        }
        fputc('\n', out);
    }
}

json_t *nmf_summary(const nmf_report *report, const nmf_request *request,
                    const covey_nmf_input *input) {
    covey_nmf_input_info info = covey_nmf_describe(input);
    json_t *breakdown = json_object();
    for (size_t i = 0; i < FIELD_COUNT; i++)
        json_object_set_new(breakdown, fields[i].key,
                            learner_json_spread(*field_of(&report->seconds, i)));
    json_t *summary = json_copy(report->last_kept);
    json_object_del(summary, "kept");
    json_object_set_new(summary, "columns_taken", json_string(info.columns_taken));
    json_t *rest =
        json_pack("{sI sI sI sb ss ss s[ii] sO so}", "rows", (json_int_t)info.rows, "columns",
                  (json_int_t)info.columns, "entries", (json_int_t)info.entries, "sparse",
                  info.sparse, "solver", covey_nmf_solver_name((int)request->options.solver),
                  "precision", precision_of(request), "grid", info.grid_rows, info.grid_columns,
                  "runs", report->runs, "breakdown", breakdown);
    json_object_update(summary, rest);
    json_decref(rest);
    return summary;
}
