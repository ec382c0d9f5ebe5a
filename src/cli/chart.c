#include "cli/chart.h"

#include <math.h>
#include <string.h>
#include <time.h>
#include <utf8proc.h>

enum { SHADES = 24, MOST_TICKS = 12, MOST_DOTS = 40, SECONDS_PER_DAY = 86400 };
static const double days_per_year = 365.2425;

/* These would turn the text after them round, numbers included. */
static bool sets_direction(utf8proc_int32_t code) {
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void chart_text(FILE *out, const char *text) {
    while (*text) {
        utf8proc_int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        if (length < 1) /* in a stored model's names, which no option decodes */
            fprintf(out, "\\x%02X", (unsigned char)*text);
        else if (utf8proc_category(code) == UTF8PROC_CATEGORY_CC)
            fputs("&#xfffd;", out);
        else if (strchr("&<>\"'", *text))
            fprintf(out, "&#%d;", *text);
        else if (!sets_direction(code))
            fwrite(text, 1, (size_t)length, out);
        text += length < 1 ? 1 : length;
    }
}

/* A name that fills its room was most likely cut, perhaps within a character. */
static void print_name(FILE *out, const char *name) {
    char kept[CHART_NAME_BYTES];
    size_t length = strnlen(name, sizeof kept - 1);
    bool was_cut = length == sizeof kept - 1;
    if (was_cut)
        while (--length && (name[length] & 0xc0) == 0x80) continue;
    snprintf(kept, sizeof kept, "%.*s", (int)length, name);
    chart_text(out, kept);
    if (was_cut) fputs("&hellip;", out);
}

void chart_open_figure(FILE *out, const char *title) {
    fputs("<figure><figcaption>", out);
    print_name(out, title);
    fputs("</figcaption>\n", out);
}

void chart_close_figure(FILE *out) { fputs("</figure>\n", out); }

void chart_add_point(chart_line *line, double x, double y) {
    if (!isfinite(x) || !isfinite(y)) return;
    size_t stride = (size_t)1 << line->halvings;
    if (line->seen && (line->seen - 1) % stride) line->count--; /* kept only for being the last */
    if (line->count == CHART_POINTS) {
        line->count /= 2;
        line->halvings++;
        for (size_t i = 0; i < line->count; i++) line->points[i] = line->points[2 * i];
    }
    line->points[line->count++] = (chart_point){x, y};
    line->seen++;
}

/* An axis in the units that are spaced evenly: for CHART_LOG, powers of ten. */
typedef struct ruler {
    chart_scale scale;
    double low, high;
    double from, to; /* in per cent of the picture, which stretches while its text does not */
} ruler;

static double measure(const ruler *axis, double value) {
    return axis->scale == CHART_LOG ? log10(value) : value;
}

static double place(const ruler *axis, double measured) {
    return axis->from + (measured - axis->low) / (axis->high - axis->low) * (axis->to - axis->from);
}

static bool is_shown(const ruler *x, const ruler *y, chart_point point) {
    return isfinite(measure(x, point.x)) && isfinite(measure(y, point.y));
}

static void include(ruler *axis, double value) {
    axis->low = fmin(axis->low, measure(axis, value));
    axis->high = fmax(axis->high, measure(axis, value));
}

static void add_margin(ruler *axis) {
    double span = axis->high - axis->low, size = fabs(axis->high);
    double margin = span > size * 1e-9 ? span * 0.03 : size ? size * 0.01 : 1;
    axis->low -= margin;
    axis->high += margin;
}

/* 1, 2 or 5 times a power of ten, for three to eight ticks. */
static double round_step(double span) {
    double power = pow(10, floor(log10(span / 7))), steps = span / 7 / power;
    return power * (steps > 5 ? 10 : steps > 2 ? 5 : 2);
}

static void print_tick(FILE *out, const ruler *axis, double value, bool years) {
    char date[32];
    struct tm parts;
    if (axis->scale == CHART_DAYS && !years &&
        gmtime_r(&(time_t){(time_t)(value * SECONDS_PER_DAY)}, &parts) &&
        strftime(date, sizeof date, "%F", &parts))
        fputs(date, out);
    else if (axis->scale == CHART_LOG)
        fprintf(out, value == round(value) ? "%g" : "%.4g", pow(10, value));
    else
        fprintf(out, "%.10g", value);
}

static void draw_ticks(FILE *out, const ruler *axis, bool upright) {
    double span = axis->high - axis->low;
    bool years = axis->scale == CHART_DAYS && span > 4 * days_per_year;
    double unit = years ? days_per_year : 1, origin = years ? 1970 : 0;
    double step = round_step(span / unit);
    if (axis->scale == CHART_LOG ? span >= 2 : axis->scale != CHART_LINEAR) step = ceil(step);
    double first = ceil((axis->low / unit + origin) / step);
    int labels = axis->scale == CHART_DAYS && !years ? 3 : 4; /* that fit a narrow window */
    int stride = (int)fmin(span / unit / step, MOST_TICKS) / labels + 1;
    for (int i = 0; i < MOST_TICKS; i++) {
        double value = (first + i) * step, measured = (value - origin) * unit;
        if (!(measured <= axis->high)) break;
        double at = place(axis, measured);
        if (upright)
            fprintf(out, "<line x2=100%% y1=%.1f%% y2=%.1f%% /><text class=y y=%.1f%% dx=-6 dy=4>",
                    at, at, at);
        else
            fprintf(out, "<line x1=%.1f%% x2=%.1f%% y2=100%% /><text%s x=%.1f%% y=100%% dy=18>", at,
                    at, i % stride ? " class=spare" : "", at);
        print_tick(out, axis, value, years);
        fputs("</text>\n", out);
    }
}

static void draw_line(FILE *out, const ruler *x, const ruler *y, const chart_line *line,
                      size_t colour, bool with_dots) {
    fprintf(out,
            "<svg viewBox='0 0 100 100' preserveAspectRatio=none><polyline class=c%zu points='",
            colour);
    for (const chart_point *p = line->points; p < line->points + line->count; p++)
        if (is_shown(x, y, *p))
            fprintf(out, "%.2f,%.2f ", place(x, measure(x, p->x)), place(y, measure(y, p->y)));
    fputs("'/></svg>\n", out);
    if (!with_dots && line->count > 1) return;
    for (const chart_point *p = line->points; p < line->points + line->count; p++)
        if (is_shown(x, y, *p))
            fprintf(out, "<circle class=c%zu cx=%.2f%% cy=%.2f%% r=3 />", colour,
                    place(x, measure(x, p->x)), place(y, measure(y, p->y)));
}

static void draw_legend(FILE *out, const chart_line *lines, size_t count) {
    fputs("<p class=legend>", out);
    for (size_t i = 0; i < count; i++) {
        if (!*lines[i].name || !lines[i].count) continue;
        fprintf(out, "<span><i class=c%zu></i><bdi>", i);
        print_name(out, lines[i].name);
        fputs("</bdi><small>", out);
        chart_text(out, lines[i].note);
        fputs("</small></span> ", out);
    }
    fputs("</p>\n", out);
}

static void print_title(FILE *out, const char *title) {
    fputs("<span dir=auto>", out);
    print_name(out, title);
    fputs("</span>", out);
}

bool chart_lines(FILE *out, chart_axis x, chart_axis y, const chart_line *lines, size_t count) {
    ruler across = {x.scale, INFINITY, -INFINITY, 0, 100};
    ruler up = {y.scale, INFINITY, -INFINITY, 100, 0};
    bool with_dots = true;
    for (size_t i = 0; i < count; i++)
        for (const chart_point *p = lines[i].points; p < lines[i].points + lines[i].count; p++) {
            if (!is_shown(&across, &up, *p)) continue;
            with_dots &= lines[i].count <= MOST_DOTS;
            include(&across, p->x);
            include(&up, p->y);
        }
    if (across.low > across.high) return false;
    add_margin(&across);
    add_margin(&up);

    fputs("<div class=plot><div class=up>", out);
    print_title(out, y.title);
    fputs("</div><svg class=lines>\n", out);
    draw_ticks(out, &across, false);
    draw_ticks(out, &up, true);
    for (size_t i = 0; i < count; i++) draw_line(out, &across, &up, &lines[i], i, with_dots);
    fputs("</svg><div class=across>", out);
    print_title(out, x.title);
    fputs("</div></div>\n", out);
    draw_legend(out, lines, count);
    return true;
}

void chart_bars(FILE *out, const chart_bar *bars, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++) largest = fmax(largest, fabs(bars[i].value));
    if (!largest) {
        fputs("<p>All are zero.</p>\n", out);
        return;
    }
    fputs("<table class=bars>\n", out);
    for (const chart_bar *bar = bars; bar < bars + count; bar++) {
        fputs("<tr><th dir=auto title='", out);
        print_name(out, bar->name);
        fputs("'>", out);
        print_name(out, bar->name);
        double size = fabs(bar->value);
        fprintf(out, "<td class=bar><i class=c%d style='width:%.1f%%'></i><td>", bar->value < 0,
                100 * size / largest);
        fprintf(out, size >= 100 && size < 1e6 ? "%.0f\n" : "%.3g\n", bar->value);
    }
    fputs("</table>\n", out);
}

static long shade_of(double value, double largest) {
    return value > 0 ? lround(value / largest * SHADES) : 0;
}

/* One path for each shade, of a stroke for each run of cells. */
void chart_image(FILE *out, const double *values, size_t side) {
    double largest = 0;
    for (size_t i = 0; i < side * side; i++) largest = fmax(largest, values[i]);
    fprintf(out, "<svg class=image viewBox='0 -.5 %zu %zu'>\n", side, side);
    for (int shade = 1; shade <= SHADES; shade++) {
        fprintf(out, "<path opacity=%.3f d='", (double)shade / SHADES);
        for (size_t row = 0; row < side; row++)
            for (size_t column = 0; column < side; column++) {
                size_t first = column;
                while (column < side && shade_of(values[row * side + column], largest) == shade)
                    column++;
                if (column > first) fprintf(out, "M%zu %zuh%zu", first, row, column - first);
            }
        fputs("'/>\n", out);
    }
    fputs("</svg>\n", out);
}

static void print_range(FILE *out, const char *side, chart_range range) {
    fprintf(out, "<div class=%s><small>%.4g</small>", side, range.low);
    print_title(out, range.title);
    fprintf(out, "<small>%.4g</small></div>", range.high);
}

void chart_map(FILE *out, const double *values, size_t side, chart_range x, chart_range y) {
    fputs("<div class=plot>", out);
    print_range(out, "up", y);
    chart_image(out, values, side);
    print_range(out, "across", x);
    fputs("</div>\n", out);
}
