#include "cli/chart.h"

#include <math.h>
#include <string.h>
#include <time.h>
#include <utf8proc.h>

enum { WIDTH = 860, HEIGHT = 320, LEFT = 84, RIGHT = 820, TOP = 12, BOTTOM = 272 };
enum { SHADES = 24, MOST_TICKS = 12, MOST_DOTS = 40, SECONDS_PER_DAY = 86400 };
static const double days_per_year = 365.2425;

void chart_text(FILE *out, const char *text) {
    while (*text) {
        utf8proc_int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        if (length < 1 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC)
            fputs("&#xfffd;", out);
        else if (strchr("&<>\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fwrite(text, 1, (size_t)length, out);
        text += length < 1 ? 1 : length;
    }
}

void chart_open_figure(FILE *out, const char *title) {
    fputs("<figure><figcaption>", out);
    chart_text(out, title);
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
    double from, to; /* in the picture */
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
    for (int i = 0; i < MOST_TICKS; i++) {
        double value = (first + i) * step, measured = (value - origin) * unit;
        if (!(measured <= axis->high)) break;
        double at = place(axis, measured);
        if (upright)
            fprintf(out, "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>",
                    LEFT, at, RIGHT, LEFT - 6, at + 4);
        else
            fprintf(out, "<path class=grid d='M%.1f %dV%d'/><text x=%.1f y=%d>", at, TOP, BOTTOM,
                    at, BOTTOM + 18);
        print_tick(out, axis, value, years);
        fputs("</text>\n", out);
    }
}

static void draw_line(FILE *out, const ruler *x, const ruler *y, const chart_line *line,
                      size_t colour) {
    fprintf(out, "<polyline class=c%zu points='", colour);
    for (const chart_point *p = line->points; p < line->points + line->count; p++)
        if (is_shown(x, y, *p))
            fprintf(out, "%.1f,%.1f ", place(x, measure(x, p->x)), place(y, measure(y, p->y)));
    fputs("'/>\n", out);
    if (line->count > MOST_DOTS) return;
    for (const chart_point *p = line->points; p < line->points + line->count; p++)
        if (is_shown(x, y, *p))
            fprintf(out, "<circle class=c%zu cx=%.1f cy=%.1f r='3'/>", colour,
                    place(x, measure(x, p->x)), place(y, measure(y, p->y)));
}

static void draw_legend(FILE *out, const chart_line *lines, size_t count) {
    fputs("<p class=legend>", out);
    for (size_t i = 0; i < count; i++) {
        if (!*lines[i].name || !lines[i].count) continue;
        fprintf(out, "<span><i class=c%zu></i><bdi>", i);
        chart_text(out, lines[i].name);
        fputs("</bdi></span> ", out);
    }
    fputs("</p>\n", out);
}

bool chart_lines(FILE *out, chart_axis x, chart_axis y, const chart_line *lines, size_t count) {
    ruler across = {x.scale, INFINITY, -INFINITY, LEFT, RIGHT};
    ruler up = {y.scale, INFINITY, -INFINITY, BOTTOM, TOP};
    for (size_t i = 0; i < count; i++)
        for (const chart_point *p = lines[i].points; p < lines[i].points + lines[i].count; p++) {
            if (!is_shown(&across, &up, *p)) continue;
            include(&across, p->x);
            include(&up, p->y);
        }
    if (across.low > across.high) return false;
    add_margin(&across);
    add_margin(&up);

    fprintf(out, "<svg class=lines viewBox='0 0 %d %d' text-anchor=middle>\n", WIDTH, HEIGHT);
    draw_ticks(out, &across, false);
    draw_ticks(out, &up, true);
    fprintf(out, "<text x=%d y=%d>", (LEFT + RIGHT) / 2, HEIGHT - 6);
    chart_text(out, x.title);
    fprintf(out, "</text><text transform='translate(12 %d) rotate(-90)'>", (TOP + BOTTOM) / 2);
    chart_text(out, y.title);
    fputs("</text>\n", out);
    for (size_t i = 0; i < count; i++) draw_line(out, &across, &up, &lines[i], i);
    fputs("</svg>\n", out);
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
        fputs("<tr><th title='", out);
        chart_text(out, bar->name);
        fputs("'><bdi>", out);
        chart_text(out, bar->name);
        fprintf(out, "</bdi><td class=bar><i class=c%d style='width:%.1f%%'></i><td>%.3g\n",
                bar->value < 0, 100 * fabs(bar->value) / largest, bar->value);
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
