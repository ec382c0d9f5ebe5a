/* Makes popt's rows from a table of options, and reads the command line into the table's struct. */
#include "cli/learner.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FLAGS = 160, MOST_SECTIONS = 16 };

#define ROW(...) OPTION(learner, __VA_ARGS__)

const option_row learner_table[] = {
    HEADING("Running:"),
    ROW(ranks, .flag = "ranks", .letter = 'n', .value = "RANKS",
        .help = "threads (default: one per core)"),
    ROW(summary_path, .flag = "summary", .value = "FILE",
        .help = "write the results and timings as JSON"),
    ROW(trace_path, .flag = "trace", .value = "FILE.json",
        .help = "write a timeline that Perfetto opens"),
    ROW(report_path, .flag = "report", .value = "FILE.html",
        .help = "write a page of charts: time, convergence and result"),
    ROW(quiet, .flag = "quiet", .help = "print nothing but warnings and errors"),
    {0}};

typedef struct flag {
    const option_row *row;
    void *options; /* the struct of the row's table */
    const char *heading;
    option_text help;
    bool given;
} flag;

struct learner_flags {
    flag flags[MOST_FLAGS];
    int count;
    struct poptOption rows[MOST_FLAGS + MOST_SECTIONS], sections[MOST_SECTIONS + 2];
    poptContext context;
    int text_count;
    char *texts[]; /* the values, which options point into */
};

#define ADD(to, ...) snprintf((to) + strlen(to), sizeof(to) - strlen(to), __VA_ARGS__)

static bool lists_words(const option_row *row, const char *help) {
    if (!row->words || row->least < row->most || strchr(row->value, '|')) return false;
    for (const option_word *word = row->words; word->word; word++)
        if (strcmp(word->word, "auto") != 0 && !strstr(help, word->word)) return true;
    return false;
}

static option_text help_for(const option_row *row, const void *options) {
    option_text help = {""};
    if (row->help) ADD(help.text, "%s", row->help);
    if (!row->value || row->read || row->type == OPTION_TEXT) return help;
    const bool tells_default = strstr(help.text, "default");
    double usual = tells_default ? NAN : (double)covey_option_number(row, options);
    const char *usual_word = tells_default ? NULL : covey_option_word(row->words, usual);
    if (lists_words(row, help.text)) {
        for (const option_word *word = row->words; word->word; word++) {
            const char *first = row->help ? ": " : "", *later = word[1].word ? ", " : " or ";
            ADD(help.text, "%s%s%s", word == row->words ? first : later, word->word,
                word->word == usual_word ? " (default)" : "");
        }
    } else if (usual_word) {
        ADD(help.text, " (default: %s)", usual_word);
    } else if (usual != 0 && isfinite(usual)) {
        ADD(help.text, " (default: %g)", row->unit ? usual / row->unit : usual);
    }
    return help;
}

static bool has_flag(const learner_flags *self, const char *name) {
    for (int i = 0; i < self->count; i++)
        if (!strcmp(self->flags[i].row->flag, name)) return true;
    return false;
}

static bool collect(learner_flags *self, const option_row *table, void *options,
                    const char *heading) {
    for (const option_row *row = table; row->type; row++) {
        if (row->type == OPTION_HEADING) heading = row->help;
        if (row->table && !collect(self, row->table, (char *)options + row->offset, heading))
            return false;
        if (!row->flag || has_flag(self, row->flag)) continue;
        if (self->count == MOST_FLAGS) return false;
        self->flags[self->count++] = (flag){row, options, heading, help_for(row, options), false};
    }
    return true;
}

static bool opens_section(const learner_flags *self, int index) {
    for (int i = 0; i < index; i++)
        if (!strcmp(self->flags[i].heading, self->flags[index].heading)) return false;
    return true;
}

static bool lay_out(learner_flags *self) {
    static const struct poptOption help[] = {POPT_AUTOHELP};
    struct poptOption *next = self->rows, *section = self->sections;
    for (int first = 0; first < self->count; first++) {
        if (!opens_section(self, first)) continue;
        if (section == self->sections + MOST_SECTIONS) return false;
        const char *heading = self->flags[first].heading;
        *section++ = (struct poptOption){
            .argInfo = POPT_ARG_INCLUDE_TABLE, .arg = next, .descrip = *heading ? heading : NULL};
        for (int i = first; i < self->count; i++) {
            const flag *each = &self->flags[i];
            if (strcmp(each->heading, heading) != 0) continue;
            *next++ =
                (struct poptOption){.longName = each->row->flag,
                                    .shortName = each->row->letter,
                                    .argInfo = each->row->value ? POPT_ARG_STRING : POPT_ARG_NONE,
                                    .val = i + 1,
                                    .descrip = *each->help.text ? each->help.text : NULL,
                                    .argDescrip = each->row->value};
        }
        next++; /* zeros end a section */
    }
    *section = *help;
    return true;
}

static int read_flag(learner *self, flag *found) {
    learner_flags *flags = self->flags;
    char *text = found->row->value ? poptGetOptArg(flags->context) : NULL;
    if (text && found->given && found->row->adds) {
        const char *earlier = *(const char **)((char *)found->options + found->row->offset);
        char *more = text;
        const int length = asprintf(&text, "%s,%s", earlier, more);
        free(more);
        if (length < 0) return CLI_FAILED;
    }
    if (text) flags->texts[flags->text_count++] = text;
    found->given = true;
    if (covey_option_set_text(found->row, found->options, text)) return CLI_OK;
    option_text quoted;
    snprintf(quoted.text, sizeof quoted.text, "'%.70s'", text ? text : "");
    covey_option_refuse(found->row, quoted.text);
    return cli_usage_error(self->command, "%s", covey_error());
}

void learner_init(learner *self, const char *command) {
    covey_options_speak(IN_COMMAND);
    *self = (learner){.command = command};
}

int learner_read_flags(learner *self, const option_row *table, void *request, const char *usage,
                       int argc, const char **argv) {
    learner_flags *flags = self->flags = calloc(1, sizeof *flags + (size_t)argc * sizeof(char *));
    if (!flags || !collect(flags, table, request, "") || !lay_out(flags)) {
        fprintf(stderr, "%s: there is no room for the options\n", self->command);
        return CLI_FAILED;
    }
    flags->context = poptGetContext(NULL, argc, argv, flags->sections, 0);
    poptSetOtherOptionHelp(flags->context, usage);
    int result;
    while ((result = poptGetNextOpt(flags->context)) > 0 && result <= flags->count)
        if (read_flag(self, &flags->flags[result - 1]) != CLI_OK) return CLI_BAD_USAGE;
    if (result != -1)
        return cli_refuse_option(flags->context, self->command, result, self->explain_unknown);
    static const char *none[] = {NULL};
    self->arguments = poptPeekArg(flags->context) ? poptGetArgs(flags->context) : none;
    if (self->ranks < 0 || self->ranks > COVEY_MAX_HOST_RANKS)
        return cli_usage_error(self->command, "-n is 1 to %d", COVEY_MAX_HOST_RANKS);
    return CLI_OK;
}

bool learner_given(const learner *self, const void *member) {
    for (int i = 0; i < self->flags->count; i++) {
        const flag *each = &self->flags->flags[i];
        if (each->given && (char *)each->options + each->row->offset == member) return true;
    }
    return false;
}

void learner_free(learner *self) {
    learner_flags *flags = self->flags;
    if (!flags) return;
    for (int i = 0; i < flags->text_count; i++) free(flags->texts[i]);
    poptFreeContext(flags->context);
    free(flags);
}
