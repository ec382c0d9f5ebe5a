/* A result as a stored file, less its curves. The contents are, in this order:
 *
 *     state_head
 *     a state_player for each player, best first, and then their names
 *     two doubles for each prior of the kept history, and then their names
 *     that history's appearances, its games' times, and its players' names
 *
 * Each name ends with a NUL. */
#include "data/memory.h"
#include "data/model_file.h"
#include "data/stream.h"
#include "learn/rate/past.h"
#include "learn/rate/settings.h"

#include <string.h>

static const model_kind STATE = {"rate", 1};

/* A fit may end some way past the limits on what it starts from. */
static const double LEEWAY = 1e3;

typedef struct state_head {
    covey_rate_model model;
    covey_rate_recent recent;
    double last_time, home_mean, home_sigma, newcomer_mean, log_evidence;
    uint64_t games, players, priors, kept_games, kept_appearances, kept_players;
    fingerprint latest;
    uint32_t clock, tuned;
} state_head;

typedef struct state_player {
    double mean, sigma, rating, last_time;
    uint64_t games;
} state_player;

/* With no writer, it only counts. */
typedef struct sink {
    model_writer *writer;
    size_t length;
} sink;

static void put(sink *out, const void *bytes, size_t size) {
    out->length += size;
    if (out->writer && size) model_put(out->writer, bytes, size);
}

static void put_name(sink *out, const char *name) { put(out, name, strlen(name) + 1); }

static size_t put_state(const covey_rate_result *result, model_writer *writer) {
    sink out = {writer, 0};
    const covey_rate_past *past = result->past;
    const game_list *kept = &past->kept;
    const state_head head = {.model = result->model,
                             .recent = result->recent,
                             .last_time = result->last_time,
                             .home_mean = result->home_mean,
                             .home_sigma = result->home_sigma,
                             .newcomer_mean = result->newcomer_mean,
                             .log_evidence = result->log_evidence,
                             .games = result->games,
                             .players = result->player_count,
                             .priors = past->prior_count,
                             .kept_games = kept->games,
                             .kept_appearances = kept->appearance_count,
                             .kept_players = kept->players.count,
                             .latest = past->latest,
                             .clock = result->clock,
                             .tuned = past->tuned};
    put(&out, &head, sizeof head);
    for (size_t i = 0; i < result->player_count; i++) {
        const covey_rate_player *own = &result->players[i];
        const state_player row = {own->mean, own->sigma, own->rating, own->last_time, own->games};
        put(&out, &row, sizeof row);
    }
    for (size_t i = 0; i < result->player_count; i++) put_name(&out, result->players[i].name);
    for (size_t i = 0; i < past->prior_count; i++)
        put(&out, &(skill){past->priors[i].mean, past->priors[i].sigma}, sizeof(skill));
    for (size_t i = 0; i < past->prior_count; i++) put_name(&out, past->priors[i].player);
    put(&out, kept->appearances, kept->appearance_count * sizeof *kept->appearances);
    put(&out, kept->times, kept->games * sizeof *kept->times);
    for (size_t i = 0; i < kept->players.count; i++) put_name(&out, roster_name(&kept->players, i));
    if (writer) model_end(writer);
    return out.length;
}

static covey_status check_savable(const covey_rate_result *result) {
    if (result && result->past) return COVEY_OK;
    return covey_set_error(COVEY_ERR_ARGUMENT, "give rank 0's result of a fit, or a loaded one");
}

covey_status covey_rate_write_state(const covey_rate_result *result, FILE *out) {
    COVEY_TRY(check_savable(result));
    model_writer writer = model_begin(out, &STATE, put_state(result, NULL));
    put_state(result, &writer);
    return COVEY_OK;
}

covey_status covey_rate_encode(const covey_rate_result *result, void **bytes, size_t *size) {
    COVEY_TRY(check_savable(result));
    model_writer writer;
    COVEY_TRY(model_begin_in_memory(&STATE, put_state(result, NULL), bytes, size, &writer));
    put_state(result, &writer);
    return COVEY_OK;
}

static bool is_sound_skill(double mean, double sigma, double beta) {
    return fabs(mean) <= LEEWAY * RATE_MAX_SKILL * beta && sigma >= 0 &&
           sigma <= LEEWAY * RATE_MAX_SIGMA * beta;
}

static bool is_sound_head(const state_head *head) {
    const covey_rate_model *model = &head->model;
    covey_rate_options options = covey_rate_defaults();
    options.model = *model;
    return covey_rate_check_options(&options) == COVEY_OK &&
           !isnan(model->sigma + model->gamma + model->draw_probability + model->home_sigma +
                  model->rookie_gap + model->reversion + model->fade + model->fade_time) &&
           is_sound_skill(head->newcomer_mean, 0, model->beta) &&
           is_sound_skill(head->home_mean, head->home_sigma, model->beta) &&
           is_sound_recent(head->recent, model->beta) && fabs(head->last_time) <= RATE_MAX_TIME &&
           head->clock <= COVEY_RATE_DATES && head->tuned < COVEY_RATE_TUNE_UNSET &&
           head->players && head->kept_appearances <= MAX_KEPT_APPEARANCES;
}

/* Takes `count` different names. */
static covey_status take_names(model_reader *reader, size_t count, roster *names) {
    for (size_t i = 0; i < count; i++) {
        const char *name = (const char *)reader->next;
        size_t length = strnlen(name, reader->left);
        COVEY_TRY(model_take(reader, NULL, length + 1, 1));
        reader->next += length + 1;
        reader->left -= length + 1;
        uint32_t number;
        if (!length) return model_damaged();
        COVEY_TRY(roster_add(names, name, length, &number));
        if (number != i) return model_damaged();
    }
    return COVEY_OK;
}

static covey_status take_array(model_reader *reader, void *array, size_t count, size_t size) {
    COVEY_TRY(model_take(reader, NULL, count, size));
    void *values;
    COVEY_TRY(array_alloc(&values, count, size));
    memcpy(array, &values, sizeof values);
    return model_take(reader, values, count, size);
}

/* Rows and their names, on the way into a result. */
typedef struct named_rows {
    void *rows;
    roster names;
} named_rows;

static covey_status take_named(model_reader *reader, size_t count, size_t row_size,
                               named_rows *taken) {
    COVEY_TRY(take_array(reader, &taken->rows, count, row_size));
    return take_names(reader, count, &taken->names);
}

static covey_status list_players(const named_rows *taken, covey_rate_result *result) {
    const roster *names = &taken->names;
    COVEY_TRY(
        array_alloc(&result->players, names->count * sizeof *result->players + names->bytes, 1));
    covey_rate_player *players = result->players;
    const char *text = memcpy(players + names->count, names->text, names->bytes);
    for (size_t i = 0; i < names->count; i++) {
        const state_player *row = (const state_player *)taken->rows + i;
        if (!is_sound_skill(row->mean, row->sigma, result->model.beta) || !isfinite(row->rating) ||
            fabs(row->last_time) > RATE_MAX_TIME)
            return model_damaged();
        players[i] = (covey_rate_player){.name = text + names->offsets[i],
                                         .mean = row->mean,
                                         .sigma = row->sigma,
                                         .last_time = row->last_time,
                                         .games = row->games,
                                         .rating = row->rating};
    }
    result->player_count = names->count;
    return COVEY_OK;
}

static covey_status list_priors(const named_rows *taken, double beta, covey_rate_past *past) {
    const roster *names = &taken->names;
    if (!names->count) return COVEY_OK;
    if (!(past->priors = calloc(1, names->count * sizeof *past->priors + names->bytes)))
        return out_of_memory();
    const char *text = memcpy(past->priors + names->count, names->text, names->bytes);
    for (size_t i = 0; i < names->count; i++) {
        const skill *row = (const skill *)taken->rows + i;
        if (!is_sound_skill(row->mean, row->sigma, beta)) return model_damaged();
        past->priors[i] = (covey_rate_prior){text + names->offsets[i], row->mean, row->sigma};
    }
    past->prior_count = names->count;
    return COVEY_OK;
}

/* Checks what a walk through the games relies on. past_join checks the rest, as for any games. */
static covey_status take_games(model_reader *reader, const state_head *head, game_list *kept) {
    COVEY_TRY(take_array(reader, &kept->appearances, head->kept_appearances, sizeof(appearance)));
    COVEY_TRY(take_array(reader, &kept->times, head->kept_games, sizeof *kept->times));
    COVEY_TRY(take_names(reader, head->kept_players, &kept->players));
    kept->appearance_count = head->kept_appearances;
    for (size_t i = 0; i < kept->appearance_count; i++) {
        const appearance *one = &kept->appearances[i];
        bool weighed = one->weight == 0 || (one->weight >= (float)RATE_MIN_WEIGHT &&
                                            one->weight <= (float)RATE_MAX_WEIGHT);
        if (one->player >= kept->players.count || !weighed) return model_damaged();
        kept->games += one->flags & ENDS_GAME;
    }
    return kept->games == head->kept_games ? COVEY_OK : model_damaged();
}

static covey_status take_state(model_reader *reader, named_rows *players, named_rows *priors,
                               covey_rate_result *result) {
    state_head head;
    COVEY_TRY(model_take(reader, &head, 1, sizeof head));
    if (!is_sound_head(&head)) return model_damaged();
    *result = (covey_rate_result){.model = head.model,
                                  .recent = head.recent,
                                  .clock = (covey_rate_clock)head.clock,
                                  .last_time = head.last_time,
                                  .home_mean = head.home_mean,
                                  .home_sigma = head.home_sigma,
                                  .newcomer_mean = head.newcomer_mean,
                                  .log_evidence = head.log_evidence,
                                  .converged = true,
                                  .games = head.games,
                                  .past = calloc(1, sizeof *result->past)};
    if (!result->past) return out_of_memory();
    result->past->latest = head.latest;
    result->past->tuned = head.tuned;
    COVEY_TRY(take_named(reader, head.players, sizeof(state_player), players));
    COVEY_TRY(list_players(players, result));
    COVEY_TRY(take_named(reader, head.priors, sizeof(skill), priors));
    COVEY_TRY(list_priors(priors, head.model.beta, result->past));
    return take_games(reader, &head, &result->past->kept);
}

static covey_status read_state(model_reader *reader, covey_rate_result *result) {
    named_rows players = {0}, priors = {0};
    covey_status status = model_close(reader, take_state(reader, &players, &priors, result));
    array_free(players.rows);
    array_free(priors.rows);
    roster_free(&players.names);
    roster_free(&priors.names);
    if (status != COVEY_OK) covey_rate_result_free(result);
    return status;
}

covey_status covey_rate_load(const char *path, covey_rate_result *result) {
    if (!path || !result) return covey_set_error(COVEY_ERR_ARGUMENT, "give a path and a result");
    *result = (covey_rate_result){0};
    model_reader reader;
    covey_status status = model_open_file(path, &STATE, &reader);
    return in_file(path, status == COVEY_OK ? read_state(&reader, result) : status);
}

covey_status covey_rate_decode(const void *bytes, size_t size, covey_rate_result *result) {
    if (!bytes || !result) return covey_set_error(COVEY_ERR_ARGUMENT, "give bytes and a result");
    *result = (covey_rate_result){0};
    model_reader reader;
    COVEY_TRY(model_open_memory(bytes, size, &STATE, &reader));
    return read_state(&reader, result);
}
