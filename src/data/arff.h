/* Weka's ARFF, dense or sparse, as rows of cells. */
#ifndef COVEY_DATA_ARFF_H
#define COVEY_DATA_ARFF_H

#include "data/stream.h"
#include "data/table.h"

typedef struct arff_attribute {
    char *name;
    char *omitted; /* what a sparse row means by leaving it out: 0, or the first nominal value */
    bool is_text;  /* a string or a date */
} arff_attribute;

/* Start from {0}. */
typedef struct arff_reader {
    stream *in;
    arff_attribute *attributes;
    size_t count, room;
    const char **cells;
} arff_reader;

/* Whether the first line that is no comment starts an ARFF header. Reads lines from `in`. */
covey_status arff_detect(stream *in, bool *is_arff);

/* Reads the header. After a failure too, close the reader. */
covey_status arff_open(const char *path, const covey_table_options *options, arff_reader *reader);
void arff_close(arff_reader *reader);

/* As table_next, but a row has a cell for each attribute. */
covey_status arff_next(arff_reader *reader, table_row *row);

#endif
