/* Dates to and from text, as days since 1970-01-01, whatever the process's locale and zone. */
#ifndef COVEY_DATA_DATE_H
#define COVEY_DATA_DATE_H

#include <stdbool.h>

/* How to read a date such as 01/02/03. */
typedef enum date_order {
    DATE_DAY_FIRST,
    DATE_MONTH_FIRST,
    DATE_YEAR_FIRST,
    DATE_ORDERS
} date_order;
enum { ALL_DATE_ORDERS = (1 << DATE_ORDERS) - 1 };

typedef enum date_kind {
    DATE_CLEAR,
    DATE_AMBIGUOUS, /* read in the first order that is left, but another gives another day */
    DATE_INVALID
} date_kind;

/* Reads one column. All zeros means: tell from the cells. */
typedef struct date_reader {
    const char *pattern; /* for strptime */
    unsigned ruled_out;  /* a bit for each order that some date did not fit */
    unsigned last_match;

    /* Of the latest date: */
    double by_order[DATE_ORDERS]; /* NAN for an order that is ruled out */
    bool short_year;              /* it lacks its century, and was read as of 1969 to 2068 */
} date_reader;

/* A time of day and a zone may follow the date. */
date_kind date_read(date_reader *reader, const char *text, double *days);

/* Whether date_format can write it: the years 1 to 9999. */
static inline bool date_in_range(double days) { return days >= -719162 && days < 2932897; }

enum { DATE_TEXT_BYTES = 32 };

/* ISO 8601, with the time of day to the second unless it is midnight. */
void date_format(double days, char text[DATE_TEXT_BYTES]);

#endif
