/* A table of options describes a struct once, for the command's flags and help, Python's keywords,
 * range checks and messages. The table of `struct_type` is named `struct_type_table`, and ends
 * with {0}. What is exported here is for the command and the Python binding, not for users. */
#ifndef COVEY_DATA_OPTIONS_H
#define COVEY_DATA_OPTIONS_H

#include <covey/status.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum option_type {
    OPTION_END,
    OPTION_HEADING,
    OPTION_TABLE,
    OPTION_BOOL,
    OPTION_CHAR,
    OPTION_INT,
    OPTION_UNSIGNED, /* and enums */
    OPTION_U64,      /* and size_t */
    OPTION_DOUBLE,
    OPTION_TEXT,
    OPTION_OTHER /* needs `read` */
} option_type;

/* A word that stands for a value. A list of them ends with {0}. */
typedef struct option_word {
    const char *word;
    double value;
    const char *in_c;
    const char *in_python; /* a literal such as True; NULL for the word in quotes */
} option_word;

/* clang-format off */
#define WORD(text, constant) {text, constant, #constant, NULL}
#define WORD_OR(text, constant, python) {text, constant, #constant, python}
/* clang-format on */
#define WORDS(...) .words = ((const option_word[]){__VA_ARGS__, {0}})

typedef struct option_row {
    option_type type;
    size_t offset;
    const char *field;
    const char *flag, *keyword; /* either is NULL where that interface lacks the option */
    char letter;
    const char *value; /* what the help calls it. A flag without one sets a bool. */
    bool adds;         /* a list with commas, to which the flag adds each time that it is given */
    const char *help;  /* the command adds the words, and the default unless this tells it */

    /* With words and no range, only the words are allowed. With both, a word may stand for a value
     * outside the range, as "auto" for 0. With neither, any finite value of the type is. */
    const option_word *words;
    double least, most;
    bool above, below; /* whether the range leaves out `least`, and `most` */
    double unit;       /* of a typed value and of the range, such as 1 << 20; 0 means 1 */

    /* Reads a value of a form of its own into the table's struct, each time that the option is
     * given. `text` lasts as long as the job, and is NULL for a flag without a value. Such an
     * option is not checked: its words serve only SETTING_OF. */
    bool (*read)(const char *text, void *options);
    const char *form; /* what `read` takes, for the message when it returns false */

    const struct option_row *table; /* of OPTION_TABLE */
} option_row;

/* clang-format off */
#define OPTION(struct_type, member, ...)                                                           \
    {.type = _Generic(((struct_type *)0)->member, bool: OPTION_BOOL, char: OPTION_CHAR,            \
                      int: OPTION_INT, unsigned: OPTION_UNSIGNED, uint64_t: OPTION_U64,            \
                      double: OPTION_DOUBLE, const char *: OPTION_TEXT, default: OPTION_OTHER),    \
     .offset = offsetof(struct_type, member), .field = #member, __VA_ARGS__}
/* The options of a member that is a struct with a table of its own. */
#define OPTIONS_OF(struct_type, member, member_type)                                               \
    {.type = _Generic(((struct_type *)0)->member, member_type: OPTION_TABLE),                      \
     .offset = offsetof(struct_type, member), .table = member_type##_table}
/* The help's title for the rows that follow in this table. Equal titles make one section. */
#define HEADING(title) {.type = OPTION_HEADING, .help = (title)}
/* clang-format on */
#define RANGE(from, to) .least = (from), .most = (to)
#define AT_LEAST(from) RANGE(from, INFINITY)

/* For a message: an option as the caller spells it, such as --start, init or start; and with a
 * value, given as to printf in the command's spelling: --start random, init='random' or
 * start = COVEY_NMF_START_RANDOM. The text lasts until the end of the statement. */
#define NAMED(struct_type, member)                                                                 \
    covey_option_name(covey_option_at(struct_type##_table, offsetof(struct_type, member))).text
#define SETTING_OF(struct_type, member, ...)                                                       \
    covey_option_setting(covey_option_at(struct_type##_table, offsetof(struct_type, member)),      \
                         __VA_ARGS__)                                                              \
        .text

typedef struct option_text {
    char text[256];
} option_text;

typedef enum option_dialect { IN_C, IN_COMMAND, IN_PYTHON } option_dialect;

/* Sets how this process's messages spell options, before any rank starts. At first it is IN_C. */
COVEY_API void covey_options_speak(option_dialect dialect);

/* NULL if the table has no row for that member. */
COVEY_API const option_row *covey_option_at(const option_row *table, size_t offset);
COVEY_API option_text covey_option_name(const option_row *row);
COVEY_API option_text covey_option_setting(const option_row *row, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The first row with this keyword, or NULL. Moves *options to the struct that the row describes. */
COVEY_API const option_row *covey_option_find(const option_row *table, const char *keyword,
                                              void **options);

/* The word for a value, or NULL. */
COVEY_API const char *covey_option_word(const option_word *words, double value);

/* Here `options` is the struct of the row's own table. The setters return false for a value that is
 * not allowed, which covey_option_refuse then explains. */
COVEY_API long double covey_option_number(const option_row *row, const void *options);
COVEY_API bool covey_option_set_number(const option_row *row, void *options, long double number);
COVEY_API bool covey_option_set_text(const option_row *row, void *options, const char *text);
COVEY_API covey_status covey_option_refuse(const option_row *row, const char *given);

/* Refuses the first member that is out of its range. */
COVEY_API covey_status covey_options_check(const option_row *table, const void *options);

typedef struct covey_table_options covey_matrix_table_options;

#pragma GCC visibility push(default)
extern const option_word covey_choice_words[]; /* auto, yes and no */
extern const option_row covey_table_options_table[];
extern const option_row covey_matrix_table_options_table[]; /* further ones, for a matrix only */
#pragma GCC visibility pop

#endif
