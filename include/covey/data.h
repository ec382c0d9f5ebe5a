/* Users' files, for the learners: matrices, names and outputs. Link with libcovey-learn. */
#ifndef COVEY_DATA_H
#define COVEY_DATA_H

#include <covey/group.h>
#include <covey/types.h>
#include <stdio.h>

typedef enum covey_layout {
    COVEY_DENSE_ROWS,    /* C order */
    COVEY_DENSE_COLUMNS, /* Fortran order */
    COVEY_SPARSE_ROWS,   /* CSR */
    COVEY_SPARSE_COLUMNS /* CSC */
} covey_layout;

/* A matrix in the caller's memory. A line is a row or a column, as the layout says. */
typedef struct covey_matrix {
    size_t rows, columns;
    covey_layout layout;
    covey_type type; /* dense: COVEY_U8, COVEY_F32 or COVEY_F64; sparse: any but 16-bit floats */
    const void *values;
    size_t stride; /* dense: elements from one line to the next; 0 means packed */

    /* Sparse: line i has entries starts[i] to starts[i + 1] - 1, in any order. Repeats add up. */
    const void *starts, *indices;
    covey_type start_type, index_type;
} covey_matrix;

/* The names of a matrix's rows or of its columns. A name has `fields` parts, such as a gene's id
 * and its symbol; 0 means that there are no names. */
typedef struct covey_names {
    size_t fields, count;
    char *text;
    size_t *offsets; /* into `text`: the fields' titles, then each name's fields */
} covey_names;

/* One field of a name, and a field's title. Both count from 0, are not checked, and point into
 * `names`. */
COVEY_API const char *covey_name(const covey_names *names, size_t index, size_t field);
COVEY_API const char *covey_names_title(const covey_names *names, size_t field);

/* A name's fields with spaces between them, cut to fit; "" if there are no names. */
COVEY_API void covey_full_name(const covey_names *names, size_t index, char *text, size_t size);

typedef enum covey_choice { COVEY_DETECT, COVEY_YES, COVEY_NO } covey_choice;

/* Settles what a text table leaves ambiguous. All zeros means: tell from the file. */
typedef struct covey_table_options {
    char separator;
    char decimal_mark;   /* '.' or ',' */
    covey_choice header; /* whether the first row names the columns */
    covey_choice labels; /* whether the first columns name the rows */
    int label_columns;   /* how many do, with COVEY_YES; 0 means one */
    /* Columns to take as names, and as values, whatever they look like: titles, numbers from 1 and
     * ranges, as in "id,4-6". */
    const char *name_columns, *value_columns;
    covey_choice totals; /* whether to leave out rows and columns that may be totals */
    /* For a matrix with an entry in each line, the columns of its row, its column and its value, as
     * in "user,item,rating". Without the third, each line counts as 1. "no" for any other table. */
    const char *long_columns;
    /* As iconv names it, such as "cp1252". With NULL, names keep their bytes; if they must be text,
     * `needs_utf8` refuses a name that is not UTF-8. */
    const char *encoding;
    bool needs_utf8;
} covey_table_options;

/* The room for a line that says which of a file's columns were taken as names, labels and values.
 */
enum { COVEY_COLUMNS_TEXT_BYTES = 1024 };

/* A whole file as a packed COVEY_DENSE_ROWS or COVEY_DENSE_COLUMNS matrix of COVEY_F64. */
typedef struct covey_dense_file {
    covey_matrix matrix;
    covey_names row_names, column_names;
} covey_dense_file;

/* Reads any matrix format of docs/formats.md. `table` may be NULL. Here and in every learner, a
 * file or values that cannot be used give COVEY_ERR_DATA. */
COVEY_API covey_status covey_dense_file_read(const char *path, const covey_table_options *table,
                                             covey_dense_file **file);

/* Frees the matrix and the names too. NULL is allowed. */
COVEY_API void covey_dense_file_free(covey_dense_file *file);

/* Collective. After work that ranks did alone, such as reading or writing, gives every rank the
 * status and message of the lowest rank that failed, so that all stop together and say the same. */
COVEY_API covey_status covey_agree(covey_group *group, covey_status status);

/* Collective. From now on the group's processes on one host keep within covey_usable_memory()
 * together, and not each by itself. Every fit does this; call it first if a rank reads alone. */
COVEY_API covey_status covey_pool_memory(covey_group *group);

/* Files that appear whole and together, or not at all. Start from {0}. */
typedef struct covey_outputs {
    struct covey_output *files;
    size_t count;
} covey_outputs;

/* Gives a stream whose bytes become `path` at the commit, and makes the folders above it. Write
 * errors need no checking: the commit reports them. A pipe, a device, /dev/fd/N or
 * "-" for standard output is written directly. Two outputs to one file are refused, and so is
 * one that covey_check_output refuses.
 * Do not close the stream: commit, even after an error. */
COVEY_API covey_status covey_outputs_open(covey_outputs *outputs, const char *path, FILE **stream);

/* Closes the streams. With `status` COVEY_OK, puts the files in place; with any other, or after a
 * write error, leaves the earlier files alone. Returns `status` or that error. */
COVEY_API covey_status covey_outputs_commit(covey_outputs *outputs, covey_status status);

/* From now on no output of this process replaces the file, under any name or link. The exception
 * is the output whose path is `updater`, or those in the folder of that name; NULL means none. "-"
 * is standard input. A NULL or missing `path` is passed over. */
COVEY_API covey_status covey_protect_input(const char *path, const char *updater);

/* From now on every file that this process reads through covey is protected as it is opened,
 * unless it already is. For a program that does one job. */
COVEY_API void covey_protect_reads(void);

/* COVEY_ERR_ARGUMENT if writing `path` would replace a protected input. The file of a
 * covey_nmf_input is one until that is freed. */
COVEY_API covey_status covey_check_output(const char *path);

/* For a signal handler that goes on to end the process. Lets a commit under way finish, removes all
 * temporary files, and holds up every later output. */
COVEY_API void covey_outputs_abandon(void);

/* Makes the folder if need be and checks that it takes files, so that a long job fails early. */
COVEY_API covey_status covey_prepare_folder(const char *path);

#endif
