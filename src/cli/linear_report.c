/* Progress and results, on standard error in vw's words, since scripts look for them there. */
#include "cli/linear.h"

#include <covey/system.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

enum { LABEL_BYTES = 48, SLOT_BYTES = 16 };

static void print_loss(double loss) {
    if (isnan(loss))
        fputs("n.a.     ", stderr);
    else
        fprintf(stderr, "%-8.6f ", loss);
}

/* A class's name, if it has one. */
static void word_label(char text[LABEL_BYTES], const covey_linear *model, double label) {
    const char *name = label >= 1 && label <= COVEY_LINEAR_MAX_CLASSES
                           ? covey_linear_class_name(model, (size_t)label - 1)
                           : NULL;
    if (name || isnan(label))
        snprintf(text, LABEL_BYTES, "%s", name ? name : "unknown");
    else
        snprintf(text, LABEL_BYTES, "%.*f", covey_linear_get_spec(model)->features.classes ? 0 : 4,
                 label);
    for (; *text; text++) *text = iscntrl((unsigned char)*text) ? '?' : *text;
}

void linear_print_progress(const covey_linear_progress *progress, const covey_linear *model,
                           bool *has_heading) {
    bool online = progress->examples;
    if (!*has_heading)
        fputs(online ? "average  since         example        example        current        current"
                       "  current\n"
                       "loss     last          counter         weight          label        predict"
                       " features\n"
                     : "pass  objective per example   holdout loss\n",
              stderr);
    *has_heading = true;
    if (!online) {
        fprintf(stderr, "%4d  %21.9f", progress->pass, progress->loss);
        if (!isnan(progress->holdout_loss)) fprintf(stderr, "  %13.6f", progress->holdout_loss);
        fputc('\n', stderr);
        return;
    }
    char label[LABEL_BYTES], prediction[LABEL_BYTES];
    word_label(label, model, progress->label);
    word_label(prediction, model, progress->prediction);
    print_loss(progress->loss);
    print_loss(progress->recent_loss);
    fprintf(stderr, "%12" PRIu64 " %14.1f %14s %14s %8" PRIu64 "\n", progress->examples,
            progress->weight, label, prediction, progress->features);
}

/* NAN where the sums do not tell it. */
static double best_constant(const covey_linear_spec *spec, const covey_linear_result *result) {
    const covey_linear_loss loss = spec->task.loss;
    double mean = result->label_sum / result->labelled_weight;
    if (spec->features.classes || isnan(mean) ||
        (loss != COVEY_LINEAR_SQUARED && loss != COVEY_LINEAR_CLASSIC &&
         loss != COVEY_LINEAR_HINGE && loss != COVEY_LINEAR_LOGISTIC))
        return NAN;
    if (loss == COVEY_LINEAR_SQUARED || loss == COVEY_LINEAR_CLASSIC) return mean;
    if (loss == COVEY_LINEAR_HINGE || fabs(mean) == 1) return mean > 0 ? 1 : -1;
    return log((1 + mean) / (1 - mean));
}

static void warn(const linear_request *request, const char *start, const char *text) {
    fprintf(stderr, "%s: %s", request->learner.command, start);
    learner_print_text(stderr, text);
    fputc('\n', stderr);
}

/* Examples that were not learned from as their author may think. */
static void warn_of_data(const linear_request *request, const covey_linear_result *result) {
    if (request->options.method == COVEY_LINEAR_TEST) return;
    if (result->weight > result->labelled_weight && !request->outputs[LINEAR_PREDICTIONS] &&
        !request->outputs[LINEAR_RAW] && !request->audit)
        warn(request, "",
             *result->columns ? "rows without a label were passed over"
                              : "examples without a label were passed over; a label needs a space "
                                "after it, as in '1 "
                                "|a x'");
}

static void warn_of_indices(const linear_request *request, const covey_linear_spec *spec,
                            uint64_t largest) {
    uint32_t bits = 0;
    while (bits < 64 && largest >> bits) bits++;
    for (uint32_t room = 1; room < spec->features.classes; room *= 2) bits++;
    if (bits <= spec->features.bits) return;
    fprintf(stderr, "%s: the indices reach %" PRIu64 "%s, so features share weights; ",
            request->learner.command, largest, largest > INT64_MAX ? " or more" : "");
    /* A holdout or L-BFGS needs a second table. */
    double tables = request->options.passes > 1 ? 2 : 1;
    if (bits > COVEY_LINEAR_MAX_BITS ||
        ldexp(tables * SLOT_BYTES, (int)bits) > (double)covey_usable_memory())
        fputs("no table here keeps them apart, so number them without gaps\n", stderr);
    else
        fprintf(stderr, "%s-b %u keeps them apart\n",
                request->initial_model ? "a new model with " : "", bits);
}

/* A table's defaults depend on its labels. */
static void print_method(const covey_linear_spec *spec, const covey_linear_result *result) {
    if (result->method == COVEY_LINEAR_TEST) return;
    fprintf(stderr, "method: %s, %s loss%s, --l2 %g\n",
            result->method == COVEY_LINEAR_ONLINE  ? "online in the rows' order"
            : result->method == COVEY_LINEAR_LBFGS ? "L-BFGS"
                                                   : "one online pass and L-BFGS",
            covey_linear_loss_name((int)spec->task.loss), spec->task.softmax ? ", softmax" : "",
            result->l2);
}

void linear_print_result(const linear_request *request, const covey_linear_spec *spec,
                         const covey_linear_result *result) {
    char skipped[96];
    snprintf(skipped, sizeof skipped,
             "bad lines skipped: %" PRIu64 "; the first: ", result->skipped_lines);
    if (result->skipped_lines) warn(request, skipped, result->first_skipped);
    if (*result->warning) warn(request, "", result->warning);
    warn_of_data(request, result);
    warn_of_indices(request, spec, result->largest_index);
    if (request->learner.quiet) return;

    bool batch = !isnan(result->objective);
    if (*result->columns) {
        fputs("columns: ", stderr);
        learner_print_text(stderr, result->columns);
        fputc('\n', stderr);
        print_method(spec, result);
    }
    fputs("\nfinished run\n", stderr);
    if (result->passes > 1)
        fprintf(stderr, "number of examples per pass = %" PRIu64 "\npasses used = %d\n",
                result->examples / (batch ? 1 : (uint64_t)result->passes), result->passes);
    else
        fprintf(stderr, "number of examples = %" PRIu64 "\n", result->examples);
    fprintf(stderr, "weighted example sum = %f\nweighted label sum = %f\n", result->weight,
            result->label_sum);
    if (isnan(result->average_loss))
        fputs("average loss = n.a.\n", stderr);
    else
        fprintf(stderr, "average loss = %f%s\n", result->average_loss, result->holdout ? " h" : "");
    if (!isnan(result->log_loss))
        fprintf(stderr, "average multiclass log loss = %f\n", result->log_loss);
    if (batch)
        fprintf(stderr, "objective per example = %f%s\n", result->objective,
                result->converged ? "" : " (stopped before it had settled)");
    double constant = best_constant(spec, result);
    if (!isnan(constant) && !request->no_best_constant)
        fprintf(stderr, "best constant = %f\n", constant);
    fprintf(stderr, "total feature number = %" PRIu64 "\n", result->features);
}

json_t *linear_summary(const covey_linear_result *result, bool sharded) {
    return json_pack(
        "{so sb so so sb si si sI so sI sI sb sb sI ss*}", "average_loss",
        learner_json_number(result->average_loss), "holdout", result->holdout, "log_loss",
        learner_json_number(result->log_loss), "objective", learner_json_number(result->objective),
        "converged", result->converged, "passes", result->passes, "best_pass", result->best_pass,
        "examples", (json_int_t)result->examples, "weighted_examples",
        learner_json_number(result->weight), "features", (json_int_t)result->features,
        "skipped_lines", (json_int_t)result->skipped_lines, "cache_used", result->cache_used,
        "sharded", sharded, "slots_exchanged", (json_int_t)result->slots_exchanged, "columns",
        *result->columns ? result->columns : NULL);
}
