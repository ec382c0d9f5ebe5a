#include "cli/page.h"

#include "cli/cli.h"

#include <covey/data.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Unlike in covey_timing_row, `communication` leaves the waiting out, so the three add up. */
typedef struct rank_seconds {
    double compute, communication, waiting;
} rank_seconds;

enum { MOST_BARS = 256 }; /* with more ranks, each bar is that of one rank among its neighbours */

struct report_page {
    chart_axis x, y;
    chart_line lines[CHART_LINES];
    size_t line_count;
    bool has_more_lines;
    FILE *picture;
    char *picture_text;
    size_t picture_bytes;
    rank_seconds bars[MOST_BARS];
};

static const double notable_waiting = 0.05; /* of the run */

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy\n"
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;print-color-adjust:exact;--blue:#1673b8}\n"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:900px;margin:2em auto;padding:0 1em}\n"
    "p,dd,figcaption{overflow-wrap:anywhere}code bdi{display:inline-block}\n"
    "h2{font-size:1.2em;margin-top:1.8em;border-bottom:1px solid #8885}\n"
    "dl,.gallery{display:grid;gap:.8em 1.4em;"
    "grid-template-columns:repeat(auto-fill,minmax(var(--least,130px),1fr))}\n"
    ".wide{--least:260px}dt,small{font-size:.85em;opacity:.75}dd{margin:0;font-weight:600}\n"
    "figure{margin:0;min-width:0}figcaption{font-weight:600}\n"
    "table{width:100%;table-layout:fixed;border-collapse:collapse;font-size:.9em;margin:.5em 0}\n"
    "th,td{padding:2px 6px;text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}\n"
    "th{font-weight:400}thead th{font-weight:600}\n"
    "th:first-child,.bar{text-align:left}th:first-child{padding-left:0}\n"
    ".bars th{width:46%}.bars td:last-child{width:4.2em}\n"
    ".times{margin:1.2em 0}\n"
    ".times tr{display:grid;grid-template-columns:14em 1fr 6em 10em 6em 6em}\n"
    ".times thead,.times tbody{display:block}\n"
    "i{display:inline-block;height:.9em;vertical-align:-.1em;background:currentColor}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:.2em 1.4em}.legend i{flex:none;width:.9em}\n"
    ".legend span{display:flex;gap:.4em;align-items:baseline}.legend small{flex:none}\n"
    ".plot{display:grid;grid-template-columns:1.5em minmax(0,1fr);font-size:.85em}\n"
    ".up,.across{display:flex;gap:.8em;justify-content:center;contain:inline-size}\n"
    ".up{writing-mode:vertical-rl;rotate:180deg}.across{grid-column:2}\n"
    ".plot span{flex:1;text-align:center;white-space:nowrap}\n"
    ".plot span,th{overflow:hidden;text-overflow:ellipsis}\n"
    "svg{display:block;width:100%;overflow:visible}line{stroke:#8884}circle{fill:currentColor}\n"
    ".lines{width:calc(100% - 76px);height:270px;margin:10px 16px 26px 60px}\n"
    "text{font-size:12px;fill:currentColor;text-anchor:middle}.y{text-anchor:end}\n"
    "polyline{fill:none;stroke:currentColor;stroke-width:1.8;vector-effect:non-scaling-stroke}\n"
    ".image{stroke:var(--blue);shape-rendering:crispEdges;outline:1px solid #8885;margin:.3em 0}\n"
    ".c0{color:var(--blue)}.c1{color:#e08a00}.c2{color:#999}.c3{color:#009e73}\n"
    ".c4{color:#cc79a7}.c5{color:#d1401f}.c6{color:#a89c00}.c7{color:#8a63d2}\n"
    "@media(prefers-color-scheme:dark){:root{--blue:#4aa8f0}}\n"
    "@media(max-width:820px){.spare,.slowest{display:none}.lines{height:220px}\n"
    ".times{font-size:.8em}.times th,.times td{padding:1px 0}\n"
    ".times tr{grid-template-columns:minmax(0,1fr) 5.4em 9.2em 4.8em}\n"
    ".times .bar{grid-area:2/1/3/5;line-height:.5;padding-bottom:6px}.times i{height:.5em}\n"
    ".times tbody th{white-space:normal;overflow-wrap:anywhere}}\n"
    "</style>\n";

static covey_status out_of_memory(void) {
    return covey_set_error(COVEY_ERR_MEMORY, "out of memory for the report");
}

report_page *page_create(void) {
    report_page *page = calloc(1, sizeof *page);
    if (page && (page->picture = open_memstream(&page->picture_text, &page->picture_bytes)))
        return page;
    free(page);
    return NULL;
}

void page_free(report_page *page) {
    if (!page) return;
    fclose(page->picture);
    free(page->picture_text);
    free(page);
}

FILE *page_picture(report_page *page) { return page->picture; }

void page_add_progress(report_page *page, chart_axis x, chart_axis y, const char *name,
                       chart_point point) {
    if (!page) return;
    if (page->line_count && strcmp(page->y.title, y.title) != 0) page->line_count = 0;
    page->x = x;
    page->y = y;
    if (!page->line_count || strcmp(page->lines[page->line_count - 1].name, name) != 0) {
        if (page->line_count == CHART_LINES) {
            page->has_more_lines = true;
            memmove(page->lines, page->lines + 1, --page->line_count * sizeof *page->lines);
        }
        chart_line *line = memset(&page->lines[page->line_count++], 0, sizeof *line);
        snprintf(line->name, sizeof line->name, "%s", name);
    }
    chart_add_point(&page->lines[page->line_count - 1], point.x, point.y);
}

/* One record covers a family of groups, so the timing of a group of one is this rank's own. */
static covey_status find_own_seconds(covey_group *group, rank_seconds *own) {
    covey_group *alone;
    covey_timing *timing;
    COVEY_TRY(covey_group_split(group, covey_rank(group), 0, &alone));
    covey_status status = covey_timing_gather(alone, &timing);
    covey_group_free(alone);
    COVEY_TRY(status);
    const covey_timing_row *total = &timing->total;
    *own =
        (rank_seconds){total->compute.max, fmax(0, total->communication.max - total->waiting.max),
                       total->waiting.max};
    covey_timing_free(timing);
    return COVEY_OK;
}

static int ranks_per_bar(const covey_timing *timing) { return (timing->ranks - 1) / MOST_BARS + 1; }

/* The rank that waited least always has one. */
static int rank_of_bar(const covey_timing *timing, int bar) {
    int last = timing->total.waiting.min_rank;
    return last / ranks_per_bar(timing) == bar ? last : bar * ranks_per_bar(timing);
}

covey_status page_gather_ranks(report_page *page, covey_group *group, const covey_timing *timing) {
    rank_seconds own, bars[MOST_BARS] = {{0}};
    COVEY_TRY(find_own_seconds(group, &own));
    const int rank = covey_rank(group), bar = rank / ranks_per_bar(timing);
    if (rank_of_bar(timing, bar) == rank) bars[bar] = own;
    return covey_reduce(group, bars, rank ? NULL : page->bars,
                        MOST_BARS * (sizeof own / sizeof own.compute), COVEY_F64, COVEY_SUM, 0);
}

static void write_results(FILE *out, json_t *results) {
    const char *key;
    json_t *value;
    fputs("<dl>\n", out);
    json_object_foreach(results, key, value) {
        if (json_is_object(value) || json_is_array(value) || json_is_null(value)) continue;
        fputs("<div><dt>", out);
        for (const char *letter = key; *letter; letter++)
            fputc(*letter == '_' ? ' ' : *letter, out);
        fputs("</dt><dd>", out);
        if (json_is_string(value))
            chart_text(out, json_string_value(value));
        else if (json_is_boolean(value))
            fputs(json_is_true(value) ? "yes" : "no", out);
        else
            fprintf(out, json_is_integer(value) ? "%.0f" : "%.6g", json_number_value(value));
        fputs("</dd></div>\n", out);
    }
    fputs("</dl>\n", out);
}

/* No call records whom it waited for, but the rank that comes last is the one that waits least. */
static void write_verdict(FILE *out, const covey_timing *timing, double longest) {
    const int count = timing->ranks, last = timing->total.waiting.min_rank;
    if (count == 1) {
        fputs("<p>One rank ran, so none waited for another.</p>\n", out);
        return;
    }
    const double own = timing->total.waiting.min;
    const double others = (timing->total.waiting.mean * count - own) / (count - 1);
    if (own > longest / 2)
        fputs("<p><b>All ranks mostly waited:</b> the job is too small for this many, or they "
              "shared cores.",
              out);
    else if (others - own < notable_waiting * longest)
        fputs("<p><b>No one rank held the others up.</b>", out);
    else
        fprintf(out, "<p><b>The others waited for rank %d.</b>", last);
    fprintf(out,
            " Rank %d waited least, for %.0f%% of the run, and the others for %.0f%% on "
            "average.</p>\n",
            last, 100 * own / longest, 100 * others / longest);
}

/* What a table of times is drawn to. */
typedef struct time_scale {
    double longest, per_second;
} time_scale;

static void open_times(FILE *out, const char *id, const char *title, const char *last) {
    fprintf(out,
            "<table class=times id=%s><thead><tr><th>%s<td class=bar><th>compute<th>communication"
            "<th>waiting<th class=slowest>%s<tbody>\n",
            id, title, last);
}

static void write_times(FILE *out, const char *name, rank_seconds seconds, time_scale scale) {
    const double parts[] = {fmax(0, seconds.compute), fmax(0, seconds.communication),
                            fmax(0, seconds.waiting)};
    fputs("\n<tr><th>", out);
    chart_text(out, name);
    fputs("<td class=bar>", out);
    for (int i = 0; i < 3; i++)
        fprintf(out, "<i class=c%d style='width:%.2f%%'></i>", i, 100 * parts[i] / scale.longest);
    for (int i = 0; i < 3; i++) fprintf(out, "<td>%.2f", parts[i] * scale.per_second);
}

static rank_seconds mean_of(const covey_timing_row *row) {
    return (rank_seconds){row->compute.mean, row->communication.mean - row->waiting.mean,
                          row->waiting.mean};
}

static void write_phases(FILE *out, const covey_timing *timing, time_scale scale) {
    open_times(out, "phases", "phase", timing->ranks > 1 ? "slowest" : "");
    rank_seconds rest = mean_of(&timing->total);
    for (size_t i = 0; i < timing->phase_count; i++) {
        rank_seconds own = mean_of(&timing->phases[i]);
        write_times(out, timing->phases[i].name, own, scale);
        if (timing->ranks > 1)
            fprintf(out, "<td class=slowest>rank %d", timing->phases[i].compute.max_rank);
        rest.compute -= own.compute;
        rest.communication -= own.communication;
        rest.waiting -= own.waiting;
    }
    write_times(out, "outside all phases", rest, scale);
    fputs("</table><small>A phase's time is the mean over the ranks, without the phases inside it. "
          "Its slowest rank is the one that computed longest.</small>\n",
          out);
}

static void write_time(FILE *out, const rank_seconds *bars, const covey_timing *timing) {
    const int count = (timing->ranks - 1) / ranks_per_bar(timing) + 1;
    double longest = timing->total.seconds.max;
    for (const rank_seconds *own = bars; own < bars + count; own++)
        longest = fmax(longest, own->compute + own->communication + own->waiting);
    const time_scale scale = {longest, longest < 10 ? 1000 : 1};
    write_verdict(out, timing, longest);
    fprintf(out,
            "<p class=legend><span>%.2f %s:</span><span><i class=c0></i>compute</span>"
            "<span><i class=c1></i>communication</span><span><i class=c2></i>waiting</span></p>\n",
            longest * scale.per_second, scale.per_second > 1 ? "milliseconds" : "seconds");
    open_times(out, "ranks", scale.per_second > 1 ? "ms" : "seconds", "");
    for (int bar = 0; bar < count; bar++) {
        char name[24];
        snprintf(name, sizeof name, "rank %d", rank_of_bar(timing, bar));
        write_times(out, name, bars[bar], scale);
    }
    fputs("</table>\n", out);
    write_phases(out, timing, scale);
}

static void write_command_line(FILE *out, const char *const *words) {
    fputs("<p><code>", out);
    for (; *words; words++) {
        fputs("<bdi>", out);
        chart_text(out, *words);
        fputs("</bdi> ", out);
    }
    fputs("</code></p>\n", out);
}

covey_status page_write(report_page *page, const char *command, json_t *results,
                        const covey_timing *timing, FILE *out) {
    if (fflush(page->picture) || ferror(page->picture)) return out_of_memory();
    fprintf(out, "%s<title>%s</title></head>\n<body><h1>%s</h1>\n", head, command, command);
    write_command_line(out, cli_words_from(command));
    write_results(out, results);
    fputs("<h2>Where the time went</h2>\n", out);
    write_time(out, page->bars, timing);
    fputs("<h2>Convergence</h2>\n", out);
    if (!chart_lines(out, page->x, page->y, page->lines, page->line_count))
        fputs("<p>This run had no series of steps to plot.</p>\n", out);
    if (page->has_more_lines) fprintf(out, "<p>These are the last %d runs.</p>\n", CHART_LINES);
    fputs("<h2>Result</h2>\n", out);
    fwrite(page->picture_text, 1, page->picture_bytes, out);
    fprintf(out, "<p><small>covey %s</small></p></body></html>\n", covey_version());
    return COVEY_OK;
}
