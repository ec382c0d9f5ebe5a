/* The page that --report writes. Rank 0 alone fills it, as the job goes. Given no page, a call
 * that adds to it does nothing. */
#ifndef COVEY_CLI_PAGE_H
#define COVEY_CLI_PAGE_H

#include "cli/chart.h"

#include <covey/covey.h>
#include <jansson.h>

typedef struct report_page report_page;

/* NULL when out of memory. */
report_page *page_create(void);
void page_free(report_page *page);

/* Adds a point to the convergence curve. A change of `name` begins another line, and a change of
 * the vertical axis begins the chart anew. The axes' titles must outlive the page. */
void page_add_progress(report_page *page, chart_axis x, chart_axis y, const char *name,
                       chart_point point);

/* Where the picture of the result goes, as HTML. */
FILE *page_picture(report_page *page);

/* Collective. Gives rank 0's page, the only one that is read, the ranks' seconds so far. */
covey_status page_gather_ranks(report_page *page, covey_group *group, const covey_timing *timing);

/* The plain members of `results` head the page. */
covey_status page_write(report_page *page, const char *command, json_t *results,
                        const covey_timing *timing, FILE *out);

#endif
