/* The best players' ratings through time, for a report. */
#include "cli/rate.h"

#include <math.h>
#include <stdlib.h>

covey_status rate_draw(FILE *out, const covey_rate_result *result) {
    chart_line *lines = calloc(CHART_LINES, sizeof *lines);
    if (!lines) return covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    size_t count = 0;
    for (size_t i = 0; i < result->player_count && count < CHART_LINES; i++) {
        const covey_rate_player *player = &result->players[i];
        if (isnan(player->last_time)) continue;
        chart_line *line = &lines[count++];
        snprintf(line->name, sizeof line->name, "%s", player->name);
        snprintf(line->note, sizeof line->note, "%.2f ± %.2f", player->mean, player->sigma);
        for (size_t j = 0; j < player->curve_length; j++)
            chart_add_point(line, player->curve[j].time, player->curve[j].mean);
        if (!player->curve_length) chart_add_point(line, player->last_time, player->mean);
    }
    static const chart_axis times[] = {[COVEY_RATE_NO_TIMES] = {"game", CHART_COUNT},
                                       [COVEY_RATE_NUMBERS] = {"time", CHART_LINEAR},
                                       [COVEY_RATE_DATES] = {"date", CHART_DAYS}};
    fprintf(out, "<p>The %zu with the highest ratings, with their last mean and sigma.</p>\n",
            count);
    chart_lines(out, times[result->clock], (chart_axis){"mean skill", CHART_LINEAR}, lines, count);
    free(lines);
    return COVEY_OK;
}
