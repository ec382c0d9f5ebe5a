#include "learn/rate/settings.h"

#include "data/number.h"
#include "learn/rate/games.h"

#include <math.h>
#include <string.h>

/* clang-format off */
#define FIELD(name) {#name "=", offsetof(covey_rate_result, model.name)}
#define RECENT(name) {"recent_" #name "=", offsetof(covey_rate_result, recent.name)}
/* clang-format on */

static const struct {
    const char *key;
    size_t offset;
} fields[] = {FIELD(mean),
              FIELD(sigma),
              FIELD(beta),
              FIELD(gamma),
              FIELD(draw_probability),
              FIELD(home_mean),
              FIELD(home_sigma),
              FIELD(rookie_gap),
              FIELD(reversion),
              FIELD(fade),
              FIELD(fade_time),
              RECENT(home_change),
              RECENT(draw_probability),
              RECENT(games)};

enum { FIELDS = sizeof fields / sizeof *fields };

static const char *const clocks[] = {[COVEY_RATE_NO_TIMES] = "times=none",
                                     [COVEY_RATE_NUMBERS] = "times=numbers",
                                     [COVEY_RATE_DATES] = "times=dates"};

static double *field_of(covey_rate_result *result, size_t index) {
    return (double *)((char *)result + fields[index].offset);
}

/* What the games have taught of newcomers and the home advantage is the next games' prior. */
void covey_rate_settings_text(const covey_rate_result *result,
                              char text[COVEY_RATE_SETTINGS_BYTES]) {
    covey_rate_result next = *result;
    if (next.model.rookie_gap > 0) next.model.mean = result->newcomer_mean;
    if (next.model.home_sigma > 0 && result->home_sigma > 0) {
        next.model.home_mean = result->home_mean;
        next.model.home_sigma = result->home_sigma;
    }
    for (size_t i = 0; i < FIELDS; i++) {
        char number[NUMBER_TEXT_BYTES];
        format_number(*field_of(&next, i), COVEY_F64, number);
        text = stpcpy(stpcpy(stpcpy(text, fields[i].key), number), " ");
    }
    stpcpy(text, clocks[result->clock]);
}

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

bool is_settings_text(const char *text) { return starts_with(text, fields[0].key); }

bool is_sound_recent(covey_rate_recent recent, double beta) {
    return fabs(recent.home_change) <= RATE_MAX_SKILL * beta && recent.draw_probability >= 0 &&
           recent.draw_probability < 1 && recent.games >= 0 && recent.games <= 1e15;
}

bool settings_read(const char *text, covey_rate_result *result) {
    covey_rate_options options = covey_rate_defaults();
    for (size_t i = 0; i < FIELDS; i++) {
        if (!starts_with(text, fields[i].key)) return false;
        text += strlen(fields[i].key);
        char number[NUMBER_TEXT_BYTES] = "";
        size_t length = strcspn(text, " ");
        if (!text[length] || length >= sizeof number) return false;
        memcpy(number, text, length);
        double *value = field_of(result, i);
        if (read_cell(number, '.', value) != CELL_NUMBER || !isfinite(*value)) return false;
        text += length + 1;
    }
    options.model = result->model;
    if (covey_rate_check_options(&options) != COVEY_OK ||
        !is_sound_recent(result->recent, result->model.beta))
        return false;
    result->newcomer_mean = options.model.mean;
    result->home_mean = options.model.home_mean;
    result->home_sigma = options.model.home_sigma;
    for (result->clock = 0; strcmp(text, clocks[result->clock]) != 0; result->clock++)
        if (result->clock == COVEY_RATE_DATES) return false;
    return true;
}
