/* vw's readable model, as version 9.10.0 writes it. */
#include "learn/linear/dual.h"
#include "learn/linear/names.h"
#include "learn/linear/print.h"

#include <isa-l/crc.h>

/* As "2 ngram:2 a3 ": one entry for all groups if most share a number, and one for each other. */
static void print_by_group(FILE *out, const char *title, const uint8_t numbers[256]) {
    int count = numbers[0] != 0;
    for (int group = 1; group < 256; group++) count += numbers[group] != numbers[0];
    fprintf(out, "%d %s:", count, title);
    if (numbers[0]) fprintf(out, "%d ", numbers[0]);
    for (int group = 1; group < 256; group++)
        if (numbers[group] != numbers[0]) fprintf(out, "%c%d ", group, numbers[group]);
    fputc('\n', out);
}

static void print_options(FILE *out, const covey_linear *model) {
    static const char *const updates[] = {"", " --ftrl", " --pistol", " --coin"};
    const covey_linear_spec *spec = &model->spec;
    const covey_linear_features *features = &spec->features;
    fputs("options:", out);
    if (spec->task.binary) fputs(" --binary", out);
    fputs(updates[spec->task.update], out);
    if (features->hash_all) fputs(" --hash all", out);
    if (features->hash_seed) fprintf(out, " --hash_seed %u", features->hash_seed);
    for (int group = ' '; group < 256; group++)
        if (features->ignored[group]) fprintf(out, " --ignore %c", group);
    for (int group = ' '; group < 256; group++)
        if (features->ignored_linear[group]) fprintf(out, " --ignore_linear %c", group);
    if (spec->task.link) fprintf(out, " --link %s", covey_linear_link_name((int)spec->task.link));
    for (size_t i = 0; i < model->class_names.count; i++)
        fprintf(out, "%s%s", i ? "," : " --named_labels ", covey_linear_class_name(model, i));
    if (features->no_constant) fputs(" --noconstant", out);
    if (features->classes) fprintf(out, " --oaa %u", features->classes);
    for (size_t i = 0; i < features->interaction_count; i++) {
        size_t order = strlen(features->interactions[i]);
        fprintf(out, " --%s %s",
                order == 2   ? "quadratic"
                : order == 3 ? "cubic"
                             : "interactions",
                features->interactions[i]);
    }
    if (spec->task.softmax) fputs(" --softmax", out);
    fputc('\n', out);
}

static void print_header(FILE *out, const covey_linear *model, bool predict_only) {
    const covey_linear_features *features = &model->spec.features;
    const model_state *state = &model->state;
    fprintf(out, "Version 9.10.0\nId \nMin label:%g\nMax label:%g\nbits:%u\nlda:0\n",
            state->least_label, state->most_label, features->bits);
    print_by_group(out, "ngram", features->ngram);
    print_by_group(out, "skip", features->skips);
    print_options(out, model);
    fprintf(out, "Checksum: %u\n:%d\n",
            crc32_gzip_refl(0, (const void *)features, sizeof *features), !predict_only);
    if (predict_only) return;
    fprintf(out, "norm normalizer %g\nt %g\nmin_label %g\nmax_label %g\ntotal_weight %g\n",
            model->normalizers->norms, state->importance_seen, state->least_label,
            state->most_label, model->normalizers->importance);
    fprintf(out, "l1_state %g\nl2_state %g\n", state->gravity, state->contraction);
}

/* What the update keeps beside a weight, in vw's order and with vw's signs. */
static void print_rates(FILE *out, const covey_linear *model, size_t index) {
    const covey_linear_task *task = &model->spec.task;
    const slot s = model->table[index];
    if (!model->duals) {
        if (task->adaptive) fprintf(out, " %g", s.squares);
        if (task->normalized) fprintf(out, " %g", s.scale);
        return;
    }
    const dual own = *(const dual *)&model->duals[index];
    fprintf(out, " %g %g", task->update == COVEY_LINEAR_FTRL ? 0 - own.pull : own.pull, s.squares);
    if (task->update != COVEY_LINEAR_FTRL) fprintf(out, " %g", s.scale);
    if (task->update == COVEY_LINEAR_COIN) fprintf(out, " %g %g", own.wealth, own.steepest);
}

static void print_weights(FILE *out, const covey_linear *model, bool predict_only,
                          const buffer *index) {
    const slot_name *names = index ? (const slot_name *)index->bytes : NULL;
    size_t name_count = index ? index->size / sizeof *names : 0, at = 0;
    for (size_t first = 0; first < model->slot_count; first += (size_t)1 << model->map.shift) {
        while (at < name_count && names[at].slot < first) at++;
        for (size_t i = 0; i < model->outputs; i++) {
            size_t at_slot = first + output_of(&model->state, model->outputs, i);
            slot s = model->table[at_slot];
            if (predict_only) s = (slot){.weight = effective_weight(&model->state, s.weight)};
            if (s.weight == 0 && s.squares == 0 && s.scale == 0) continue;
            if (at < name_count && names[at].slot == first) {
                fputs(names[at].name, out);
                if (i) fprintf(out, "[%zu]", i);
            }
            fprintf(out, "%s%zu:", index ? ":" : "", first + i);
            /* Weights that nearly cancel need all their digits. */
            if (model->remainders.size && predict_only)
                fprintf(out, "%.15g", exact_weight(model, &model->state, at_slot));
            else
                fprintf(out, "%g", s.weight);
            if (!predict_only) print_rates(out, model, at_slot);
            fputc('\n', out);
        }
    }
}

covey_status covey_linear_write_readable(const covey_linear *model, bool predict_only,
                                         bool with_names, FILE *out) {
    COVEY_TRY(check_finite(model));
    buffer index = {0};
    covey_status status = with_names ? names_sort(&model->names, &index) : COVEY_OK;
    if (status == COVEY_OK) {
        locale_t previous = use_plain_numbers();
        print_header(out, model, predict_only);
        print_weights(out, model, predict_only, with_names ? &index : NULL);
        uselocale(previous);
    }
    buffer_free(&index);
    return status;
}
