/* A timing report as a table or as JSON. */
#include <covey/timing.h>

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Numbers keep their decimal point whatever locale the program has set. */
static char *render(const covey_timing *timing, void (*write)(FILE *, const covey_timing *)) {
    char *text = NULL;
    size_t length;
    locale_t plain = timing ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!plain) return NULL;
    FILE *out = open_memstream(&text, &length);
    if (out) {
        locale_t before = uselocale(plain);
        write(out, timing);
        uselocale(before);
        if (ferror(out) | fclose(out)) {
            free(text);
            text = NULL;
        }
    }
    freelocale(plain);
    return text;
}

static void table_row(FILE *out, const covey_timing_row *row, int width) {
    for (const char *c = row->name; *c; c++) fputc((unsigned char)*c < ' ' ? '?' : *c, out);
    fprintf(out, "%*s %9.0f %12.0f %10.6f %10.6f %10.6f %10.6f %10.6f\n",
            width - (int)strlen(row->name), "", row->calls.mean, row->bytes.mean, row->seconds.min,
            row->seconds.mean, row->seconds.max, row->communication.mean, row->waiting.mean);
}

static void table_section(FILE *out, const char *title, const covey_timing_row *rows, size_t count,
                          int width) {
    if (count == 0) return;
    fprintf(out, "%-*s %9s %12s %10s %10s %10s %10s %10s\n", width, title, "calls", "bytes",
            "min s", "mean s", "max s", "comm s", "waiting s");
    for (size_t i = 0; i < count; i++) table_row(out, &rows[i], width);
}

static void write_table(FILE *out, const covey_timing *timing) {
    int width = 16;
    for (size_t i = 0; i < timing->phase_count; i++)
        if ((int)strlen(timing->phases[i].name) > width)
            width = (int)strlen(timing->phases[i].name);
    char title[32];
    snprintf(title, sizeof title, "%d rank%s", timing->ranks, timing->ranks == 1 ? "" : "s");
    table_section(out, title, &timing->total, 1, width);
    table_section(out, "PHASE", timing->phases, timing->phase_count, width);
    table_section(out, "OPERATION", timing->operations, timing->operation_count, width);
}

static void json_spread(FILE *out, const char *key, covey_spread spread) {
    fprintf(out,
            ",\"%s\":{\"min\":%.17g,\"mean\":%.17g,\"max\":%.17g,\"min_rank\":%d,\"max_rank\":%d}",
            key, spread.min, spread.mean, spread.max, spread.min_rank, spread.max_rank);
}

static void json_row(FILE *out, const covey_timing_row *row) {
    fputs("{\"name\":\"", out);
    for (const char *c = row->name; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '"' || *c == '\\')
            fprintf(out, "\\u%04x", (unsigned)*c);
        else
            fputc(*c, out);
    }
    fputc('"', out);
    json_spread(out, "calls", row->calls);
    json_spread(out, "bytes", row->bytes);
    json_spread(out, "seconds", row->seconds);
    json_spread(out, "compute", row->compute);
    json_spread(out, "communication", row->communication);
    json_spread(out, "waiting", row->waiting);
    fputc('}', out);
}

static void json_rows(FILE *out, const char *key, const covey_timing_row *rows, size_t count) {
    fprintf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        if (i) fputc(',', out);
        json_row(out, &rows[i]);
    }
    fputc(']', out);
}

static void write_json(FILE *out, const covey_timing *timing) {
    fprintf(out, "{\"ranks\":%d,\"total\":", timing->ranks);
    json_row(out, &timing->total);
    json_rows(out, "phases", timing->phases, timing->phase_count);
    json_rows(out, "operations", timing->operations, timing->operation_count);
    fputc('}', out);
}

char *covey_timing_table(const covey_timing *timing) { return render(timing, write_table); }
char *covey_timing_json(const covey_timing *timing) { return render(timing, write_json); }
