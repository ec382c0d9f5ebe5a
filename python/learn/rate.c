#include "module.h"

#include "games.h"
#include "learn/rate/options.h"

/* A row of the array that Python has of the players. */
typedef struct standing {
    double mean, sigma, rating, last_time, games, curve_length;
} standing;

/* A state as Python gives it: its bytes, or a file's path in a tuple. */
typedef struct state_source {
    const char *bytes, *path;
    Py_ssize_t size;
} state_source;

typedef struct rate_job {
    games_source source;
    state_source state;
    bool has_games;
    int as_priors; /* whether the state counts only as its table of ratings would */
    const char *priors_path;
    covey_rate_options options;
    volatile sig_atomic_t interrupt;
    covey_rate_games *games;
    covey_rate_prior *priors;
    covey_rate_result earlier, as_table, result;
} rate_job;

static bool read_state(PyObject *state, state_source *source) {
    if (state == Py_None) return true;
    return PyTuple_Check(state) ? PyArg_ParseTuple(state, "y", &source->path)
                                : PyArg_Parse(state, "y#", &source->bytes, &source->size);
}

static covey_status open_state(const state_source *source, covey_rate_result *result) {
    return source->path ? covey_rate_load(source->path, result)
                        : covey_rate_decode(source->bytes, (size_t)source->size, result);
}

static covey_status read_inputs(rate_job *job) {
    covey_rate_options *options = &job->options;
    const covey_table_options table = {.decimal_mark = job->source.format.table.decimal_mark};
    const bool has_state = job->state.bytes || job->state.path;
    if (has_state || job->priors_path) options->earlier = &job->earlier;
    if (has_state) COVEY_TRY(open_state(&job->state, &job->earlier));
    if (job->as_priors) {
        job->as_table = job->earlier;
        job->as_table.past = NULL;
        options->earlier = &job->as_table;
    }
    if (job->priors_path && has_state) {
        COVEY_TRY(
            covey_rate_priors_read(job->priors_path, &table, &job->priors, &options->prior_count));
        options->priors = job->priors;
    } else if (job->priors_path) {
        COVEY_TRY(covey_rate_ratings_read(job->priors_path, &table, &job->earlier));
    }
    job->source.format.may_be_empty = has_state && !job->as_priors;
    return job->has_games ? open_source(&job->source, &job->games) : COVEY_OK;
}

static covey_status fit(covey_group *group, void *arg) {
    rate_job *job = arg;
    bool root = covey_rank(group) == 0;
    COVEY_TRY(covey_agree(group, root ? read_inputs(job) : COVEY_OK));
    covey_rate_result other = {0};
    covey_status status =
        covey_rate_fit(group, job->games, &job->options, root ? &job->result : &other);
    covey_rate_result_free(&other);
    return status;
}

static bool read_priors(PyObject *held, PyObject *priors, rate_job *job) {
    if (!PyList_Check(priors)) return PyArg_Parse(priors, "y", &job->priors_path);
    size_t count = job->options.prior_count = (size_t)PyList_GET_SIZE(priors);
    covey_rate_prior *list = hold_memory(held, count, sizeof *list);
    job->options.priors = list;
    for (size_t i = 0; list && i < count; i++)
        if (!PyArg_Parse(PyList_GET_ITEM(priors, i), "(sdd)", &list[i].player, &list[i].mean,
                         &list[i].sigma))
            return false;
    return list;
}

static bool read_options(PyObject *held, PyObject *dict, covey_rate_options *options) {
    if (!read_keywords(held, dict, covey_rate_options_table, options)) return false;
    covey_status status = covey_rate_check_options(options);
    return status == COVEY_OK || raise_status(status);
}

static PyObject *text_from(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

static PyObject *describe_columns(const covey_rate_games_info *info) {
    PyObject *columns = PyDict_New();
    for (int role = 0; columns && role < COVEY_RATE_ROLES; role++) {
        if (!info->columns[role]) continue;
        PyObject *title = text_from(info->columns[role]);
        if (!title || PyDict_SetItemString(columns, covey_rate_role_name(role), title) < 0)
            Py_CLEAR(columns);
        Py_XDECREF(title);
    }
    return columns;
}

static PyObject *encode(const covey_rate_result *result) {
    void *bytes;
    size_t size;
    covey_status status = covey_rate_encode(result, &bytes, &size);
    if (status != COVEY_OK) return raise_status(status);
    PyObject *state = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    free(bytes);
    return state;
}

static PyObject *describe_model(const covey_rate_model *model) {
    return Py_BuildValue("{sdsdsdsdsdsdsdsdsdsdsd}", "mean", model->mean, "sigma", model->sigma,
                         "beta", model->beta, "gamma", model->gamma, "draw_probability",
                         model->draw_probability, "home_mean", model->home_mean, "home_sigma",
                         model->home_sigma, "rookie_gap", model->rookie_gap, "reversion",
                         model->reversion, "fade", model->fade, "fade_time", model->fade_time);
}

static const char *doubt_priors(const rate_job *job) {
    const covey_rate_result *earlier = job->options.earlier;
    if (!earlier || earlier->past) return NULL;
    if (isnan(earlier->model.beta))
        return "the priors have no settings, so the model knows these games alone; to go on from "
               "earlier games, use save and from_";
    const covey_rate_games_info info = covey_rate_describe(job->games);
    if (info.clock == COVEY_RATE_NO_TIMES || info.clock != earlier->clock ||
        !(info.first_time < earlier->last_time))
        return NULL;
    return "some games are older than the priors, which may have counted them already";
}

static PyObject *describe(PyObject *held, const rate_job *job) {
    const covey_rate_result *result = &job->result;
    const covey_rate_games_info info =
        job->games ? covey_rate_describe(job->games) : (covey_rate_games_info){0};
    size_t count = result->player_count;
    PyObject *names = hold(held, PyList_New((Py_ssize_t)count));
    PyObject *standings = names ? hold(held, array_bytes(NULL, count, sizeof(standing))) : NULL;
    PyObject *state = standings ? hold(held, encode(result)) : NULL;
    if (!state) return NULL;
    for (size_t i = 0; i < count; i++) {
        const covey_rate_player *player = &result->players[i];
        PyObject *name = text_from(player->name);
        if (!name) return NULL;
        PyList_SET_ITEM(names, (Py_ssize_t)i, name);
        ((standing *)PyByteArray_AS_STRING(standings))[i] =
            (standing){player->mean,      player->sigma,         player->rating,
                       player->last_time, (double)player->games, (double)player->curve_length};
    }
    char settings[COVEY_RATE_SETTINGS_BYTES];
    covey_rate_settings_text(result, settings);
    return Py_BuildValue(
        "{sOsOsNsOsNsss(dd)sNsNsdsisNsnsnsnsz}", "names", names, "standings", standings, "points",
        array_bytes(result->points, result->point_count, sizeof *result->points), "state", state,
        "model", describe_model(&result->model), "settings", settings, "home_advantage",
        result->home_mean, result->home_sigma, "dated",
        PyBool_FromLong(result->clock == COVEY_RATE_DATES), "columns", describe_columns(&info),
        "log_evidence", result->log_evidence, "iterations", result->iterations, "converged",
        PyBool_FromLong(result->converged), "games", (Py_ssize_t)result->games, "unplayed",
        (Py_ssize_t)info.unplayed, "pools", (Py_ssize_t)info.pools, "doubt", doubt_priors(job));
}

PyObject *rate_fit(PyObject *held, PyObject *args) {
    PyObject *games, *spell, *format, *priors, *state, *settings;
    int ranks;
    rate_job job = {.options = covey_rate_defaults()};
    job.options.interrupt = &job.interrupt;
    if (!PyArg_ParseTuple(args, "OOO!OOpO!i", &games, &spell, &PyDict_Type, &format, &priors,
                          &state, &job.as_priors, &PyDict_Type, &settings, &ranks) ||
        !read_state(state, &job.state) || !read_options(held, settings, &job.options) ||
        !read_priors(held, priors, &job))
        return NULL;
    job.has_games = games != Py_None;
    if (job.has_games && !read_source(held, games, spell, format, &job.source)) return NULL;
    PyObject *found = run_job(ranks, fit, &job, &job.interrupt) ? describe(held, &job) : NULL;
    covey_rate_result_free(&job.result);
    covey_rate_result_free(&job.earlier);
    covey_rate_games_free(job.games);
    free(job.priors);
    return found;
}

PyObject *rate_save(PyObject *held, PyObject *args) {
    (void)held;
    state_source state;
    if (!PyArg_ParseTuple(args, "y#y", &state.bytes, &state.size, &state.path)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    covey_outputs outputs = {0};
    FILE *out;
    covey_status status = covey_outputs_open(&outputs, state.path, &out);
    if (status == COVEY_OK) fwrite(state.bytes, 1, (size_t)state.size, out);
    status = covey_outputs_commit(&outputs, status);
    PyEval_RestoreThread(thread);
    return status == COVEY_OK ? Py_NewRef(Py_None) : raise_status(status);
}

/* After a failure, *context is NULL. */
static void append_name(const char *name, void *context) {
    PyObject **list = context, *text = *list ? text_from(name) : NULL;
    if (!text || PyList_Append(*list, text) < 0) *list = NULL;
    Py_XDECREF(text);
}

/* As the command does, it forecasts by side if any fixture is a race, and then names the sides. */
static PyObject *forecast(PyObject *held, const covey_rate_result *result,
                          const covey_rate_games *fixtures) {
    const covey_rate_games_info info = covey_rate_describe(fixtures);
    const bool by_side = info.sides > 2 * info.games;
    PyObject *names = hold(held, PyList_New(0));
    if (by_side) covey_rate_name_sides(fixtures, append_name, &names);
    if (!names) return NULL;
    PyObject *chances =
        hold(held, by_side ? array_bytes(NULL, info.sides, sizeof(covey_rate_side_forecast))
                           : array_bytes(NULL, info.games, sizeof(covey_rate_forecast)));
    if (!chances) return NULL;
    void *rows = PyByteArray_AS_STRING(chances);
    covey_rate_score score;
    PyThreadState *thread = PyEval_SaveThread();
    covey_status status = by_side ? covey_rate_predict_sides(result, fixtures, rows, &score)
                                  : covey_rate_predict(result, fixtures, rows, &score);
    PyEval_RestoreThread(thread);
    if (status != COVEY_OK) return raise_status(status);
    return Py_BuildValue("OOnddn", chances, names, (Py_ssize_t)score.played, score.log_loss,
                         score.accuracy, (Py_ssize_t)score.new_players);
}

PyObject *rate_predict(PyObject *held, PyObject *args) {
    PyObject *games, *spell, *format;
    games_source source = {.format.purpose = COVEY_RATE_FIXTURES};
    state_source state = {0};
    if (!PyArg_ParseTuple(args, "OOO!y#", &games, &spell, &PyDict_Type, &format, &state.bytes,
                          &state.size) ||
        !read_source(held, games, spell, format, &source))
        return NULL;
    covey_rate_result result = {0};
    covey_rate_games *fixtures = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    covey_status status = open_state(&state, &result);
    if (status == COVEY_OK) status = open_source(&source, &fixtures);
    PyEval_RestoreThread(thread);
    PyObject *found = status == COVEY_OK ? forecast(held, &result, fixtures) : raise_status(status);
    covey_rate_games_free(fixtures);
    covey_rate_result_free(&result);
    return found;
}
