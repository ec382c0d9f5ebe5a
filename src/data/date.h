/* Dates to and from text, as days since 1970-01-01, whatever the process's locale and zone. */
#ifndef COVEY_DATA_DATE_H
#define COVEY_DATA_DATE_H

#include <stdbool.h>

/* How to read a date such as 01/02/2024. */
typedef enum date_order { DATE_ORDER_UNKNOWN, DATE_DAY_FIRST, DATE_MONTH_FIRST } date_order;

typedef enum date_kind {
    DATE_CLEAR,
    DATE_AMBIGUOUS,  /* read with the day first, but the month may be */
    DATE_SHORT_YEAR, /* not read, since the century is missing */
    DATE_INVALID
} date_kind;

/* Reads one column. All zeros means: tell from the cells. */
typedef struct date_reader {
    const char *pattern; /* for strptime */
    date_order order;    /* set by the first date that can be read one way only */
    unsigned last_match;
} date_reader;

/* A time of day and a zone may follow the date. */
date_kind date_read(date_reader *reader, const char *text, double *days);

/* Whether date_format can write it: the years 1 to 9999. */
static inline bool date_in_range(double days) { return days >= -719162 && days < 2932897; }

enum { DATE_TEXT_BYTES = 32 };

/* ISO 8601, with the time of day to the second unless it is midnight. */
void date_format(double days, char text[DATE_TEXT_BYTES]);

#endif
