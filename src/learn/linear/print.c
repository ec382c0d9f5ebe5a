#include "learn/linear/print.h"

#include "data/plain_locale.h"
#include "learn/linear/loss.h"

#include <errno.h>
#include <float.h>

static float sigmoid(float score) { return 1 / (1 + expf(-score)); }

static float class_score(const outcome *result, size_t index) {
    return result->class_scores[output_of(result->state, result->spec->features.classes, index)];
}

float prediction_of(const outcome *result) {
    const covey_linear_spec *spec = result->spec;
    float score = result->scores[0];
    if (spec->features.classes) {
        size_t best = 0;
        for (size_t index = 1; index < spec->features.classes; index++)
            if (class_score(result, index) > class_score(result, best)) best = index;
        return (float)(best + !result->state->saw_zero);
    }
    if (spec->task.binary) return score > 0 ? 1 : -1;
    if (spec->task.link == COVEY_LINEAR_IDENTITY) return score;
    if (spec->task.link == COVEY_LINEAR_EXPONENTIAL)
        return (float)fmin(exp((double)score), FLT_MAX);
    return spec->task.link == COVEY_LINEAR_SIGMOID ? sigmoid(score) : 2 * sigmoid(score) - 1;
}

/* A class's probability is its part of all classes' exp(score), or sigmoid(score). Both are taken
 * times exp(-shift), so that they neither overflow nor all vanish. */
typedef struct class_total {
    float shift, sum;
} class_total;

static float class_mass(const outcome *result, float score, float shift) {
    if (result->spec->task.softmax) return expf(score - shift);
    return shift == 0 ? sigmoid(score) : expf(score - shift) * sigmoid(-score);
}

static class_total total_of(const outcome *result) {
    const float *scores = result->class_scores;
    const size_t classes = result->spec->features.classes;
    class_total total = {scores[0], 0};
    for (size_t i = 1; i < classes; i++) total.shift = fmaxf(total.shift, scores[i]);
    if (!result->spec->task.softmax && total.shift > -LOGISTIC_RANGE) total.shift = 0;
    for (size_t i = 0; i < classes; i++) total.sum += class_mass(result, scores[i], total.shift);
    return total;
}

double log_loss_of(const outcome *result, float label) {
    float score = class_score(result, (size_t)label - !result->state->saw_zero);
    class_total total = total_of(result);
    if (!result->spec->task.softmax) score = fminf(score, 0) - log1pf(expf(-fabsf(score)));
    return logf(total.sum) + (total.shift - score);
}

locale_t use_plain_numbers(void) { return uselocale(plain_locale()); }

/* "%.6f", or "%.0f" for a whole number. A float times a million is exact in a double, so this
 * rounds as printf does, in a tenth of the time. */
static void print_fixed(FILE *out, float value) {
    bool whole = value == truncf(value);
    if (fabsf(value) >= 1e9F) {
        fprintf(out, "%.0f", value);
        return;
    }
    char text[24], *start = text + sizeof text;
    uint64_t digits = (uint64_t)llrint(fabsf(value) * (whole ? 1 : 1e6));
    for (int i = 0; !whole && i < 6; i++, digits /= 10) *--start = (char)('0' + digits % 10);
    if (!whole) *--start = '.';
    do *--start = (char)('0' + digits % 10);
    while (digits /= 10);
    if (value < 0) *--start = '-';
    fwrite_unlocked(start, 1, (size_t)(text + sizeof text - start), out);
}

static void end_line(FILE *out, const record *r) {
    if (r->tag_bytes) {
        putc_unlocked(' ', out);
        fwrite_unlocked(record_tag(r), 1, r->tag_bytes, out);
    }
    putc_unlocked('\n', out);
}

static void print_class(FILE *out, const outcome *result, size_t index) {
    if (result->class_names->count)
        fputs_unlocked(result->class_names->by_index[index].text, out);
    else
        print_fixed(out, (float)(index + !result->state->saw_zero));
}

static void print_classes(FILE *out, const outcome *result, bool probabilities) {
    const class_total total = probabilities ? total_of(result) : (class_total){0, 1};
    for (size_t index = 0; index < result->spec->features.classes; index++) {
        float score = class_score(result, index);
        if (index) putc_unlocked(' ', out);
        print_class(out, result, index);
        fprintf(out, ":%g",
                probabilities ? class_mass(result, score, total.shift) * (1 / total.sum) : score);
    }
}

void print_example(const covey_linear_options *options, const outcome *result, const record *r) {
    FILE *out = options->predictions;
    if (out) {
        if (options->probabilities || options->class_scores)
            print_classes(out, result, options->probabilities);
        else if (result->spec->features.classes)
            print_class(out, result, (size_t)prediction_of(result) - !result->state->saw_zero);
        else
            print_fixed(out, prediction_of(result));
        end_line(out, r);
    }
    if ((out = options->raw_predictions)) {
        if (result->spec->features.classes)
            print_classes(out, result, false);
        else
            print_fixed(out, result->raw_scores[0]);
        end_line(out, r);
    }
}

covey_status flush_printing(const covey_linear_options *options) {
    FILE *streams[] = {options->predictions, options->raw_predictions, options->audit};
    static const char *const titles[] = {"predictions", "raw predictions", "audit"};
    for (size_t i = 0; i < sizeof titles / sizeof *titles; i++) {
        if (!streams[i] || (!fflush(streams[i]) && !ferror(streams[i]))) continue;
        /* Later calls may have changed errno, so this meets the cause again. */
        errno = EIO;
        fputc('\n', streams[i]);
        fflush(streams[i]);
        if (errno != EPIPE)
            return covey_set_error(COVEY_ERR_SYSTEM, "cannot write the %s: %s", titles[i],
                                   strerror(errno));
    }
    return COVEY_OK;
}

typedef struct audited {
    float effect;
    size_t feature;
    const char *name;
} audited;

static int by_effect(const void *a, const void *b) {
    const audited *left = a, *right = b;
    if (left->effect != right->effect) return left->effect < right->effect ? 1 : -1;
    return left->feature < right->feature ? -1 : 1;
}

covey_status print_audit(FILE *out, const example *current, const slot *table, size_t output,
                         const model_state *state, float score, bool with_squares) {
    const feature_list *list = &current->features;
    audited *rows = malloc((list->count + 1) * sizeof *rows);
    if (!rows) return out_of_memory();
    const char *name = current->names.bytes;
    for (size_t i = 0; i < list->count; i++, name += strlen(name) + 1)
        rows[i] = (audited){fabsf(table[list->slots[i]].weight * list->values[i]), i, name};
    qsort(rows, list->count, sizeof *rows, by_effect);
    print_fixed(out, score);
    end_line(out, current->record);
    for (const audited *row = rows; row < rows + list->count; row++) {
        size_t index = list->slots[row->feature];
        fprintf(out, "\t%s:%zu:%g:%g", row->name, index + output, list->values[row->feature],
                effective_weight(state, table[index].weight));
        if (with_squares) fprintf(out, "@%g", table[index].squares);
    }
    putc_unlocked('\n', out);
    free(rows);
    return COVEY_OK;
}
