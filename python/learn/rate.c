#include "module.h"

#include "games.h"

#define MODEL_SETTINGS(model)                                                                      \
    SETTING("mean", (model).mean), SETTING("sigma", (model).sigma), SETTING("beta", (model).beta), \
        SETTING("gamma", (model).gamma), SETTING("draw_probability", (model).draw_probability),    \
        SETTING("home_mean", (model).home_mean), SETTING("home_sigma", (model).home_sigma)

/* A row of the array that Python has of the players. */
typedef struct standing {
    double mean, sigma, last_time, games, curve_length;
} standing;

enum { STANDING_FIELDS = sizeof(standing) / sizeof(double) };

static NAMES(clock_name, [COVEY_RATE_NO_TIMES] = "none", [COVEY_RATE_NUMBERS] = "numbers",
             [COVEY_RATE_DATES] = "dates")

    typedef struct rate_job {
    games_source source;
    const char *priors_path;
    covey_rate_options options;
    volatile sig_atomic_t interrupt;
    covey_rate_games *games;
    covey_rate_prior *priors;
    covey_rate_result result;
} rate_job;

static covey_status read_inputs(rate_job *job) {
    if (job->priors_path) {
        covey_table_options table = {.decimal_mark = job->source.format.table.decimal_mark};
        COVEY_TRY(covey_rate_priors_read(job->priors_path, &table, &job->priors,
                                         &job->options.prior_count));
        job->options.priors = job->priors;
    }
    return open_source(&job->source, &job->games);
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

/* As with the command, sigma and gamma default to multiples of beta, and are tuned unless given. */
static bool read_options(PyObject *dict, rate_job *job) {
    covey_rate_options *options = &job->options;
    covey_rate_model *model = &options->model, usual = *model;
    model->sigma = model->gamma = NAN;
    bool tune = false;
    const setting table[] = {MODEL_SETTINGS(*model),
                             SETTING("tune", tune),
                             SETTING("online", options->online),
                             SETTING("curves", options->curves),
                             SETTING("max_iter", options->max_iterations),
                             SETTING("tol", options->tolerance),
                             {0}};
    if (!read_settings(dict, table)) return false;
    if (tune)
        options->tune = (isnan(model->sigma) ? COVEY_RATE_TUNE_SIGMA : 0) |
                        (isnan(model->gamma) ? COVEY_RATE_TUNE_GAMMA : 0) |
                        (isnan(model->draw_probability) ? COVEY_RATE_TUNE_DRAWS : 0);
    if (isnan(model->sigma)) model->sigma = usual.sigma * model->beta;
    if (isnan(model->gamma)) model->gamma = usual.gamma * model->beta;
    options->interrupt = &job->interrupt;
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

/* What covey_rate_predict reads of a result, besides the players. */
static PyObject *describe_state(const covey_rate_result *result) {
    const covey_rate_model *model = &result->model;
    return Py_BuildValue("{sdsdsdsdsdsdsdsssdsdsd}", "mean", model->mean, "sigma", model->sigma,
                         "beta", model->beta, "gamma", model->gamma, "draw_probability",
                         model->draw_probability, "home_mean", model->home_mean, "home_sigma",
                         model->home_sigma, "clock", clock_name((int)result->clock), "last_time",
                         result->last_time, "advantage_mean", result->home_mean, "advantage_sigma",
                         result->home_sigma);
}

static PyObject *describe(PyObject *held, const rate_job *job) {
    const covey_rate_result *result = &job->result;
    size_t count = result->player_count;
    PyObject *names = hold(held, PyList_New((Py_ssize_t)count));
    PyObject *standings = names ? hold(held, array_bytes(NULL, count, sizeof(standing))) : NULL;
    if (!standings) return NULL;
    for (size_t i = 0; i < count; i++) {
        const covey_rate_player *player = &result->players[i];
        PyObject *name = text_from(player->name);
        if (!name) return NULL;
        PyList_SET_ITEM(names, (Py_ssize_t)i, name);
        ((standing *)PyByteArray_AS_STRING(standings))[i] =
            (standing){player->mean, player->sigma, player->last_time, (double)player->games,
                       (double)player->curve_length};
    }
    covey_rate_games_info info = covey_rate_describe(job->games);
    return Py_BuildValue(
        "{sOsOsNsNsNsdsisNsnsnsn}", "names", names, "standings", standings, "points",
        array_bytes(result->points, result->point_count, sizeof *result->points), "state",
        describe_state(result), "columns", describe_columns(&info), "log_evidence",
        result->log_evidence, "iterations", result->iterations, "converged",
        PyBool_FromLong(result->converged), "games", (Py_ssize_t)info.games, "unplayed",
        (Py_ssize_t)info.unplayed, "pools", (Py_ssize_t)info.pools);
}

PyObject *rate_fit(PyObject *held, PyObject *args) {
    PyObject *games, *spell, *format, *priors, *settings;
    int ranks;
    rate_job job = {.options = covey_rate_defaults()};
    if (!PyArg_ParseTuple(args, "OOO!OO!i", &games, &spell, &PyDict_Type, &format, &priors,
                          &PyDict_Type, &settings, &ranks) ||
        !read_priors(held, priors, &job) || !read_options(settings, &job) ||
        !read_source(held, games, spell, format, &job.source))
        return NULL;
    PyObject *found = run_job(ranks, fit, &job, &job.interrupt) ? describe(held, &job) : NULL;
    covey_rate_result_free(&job.result);
    covey_rate_games_free(job.games);
    free(job.priors);
    return found;
}

static bool read_result(PyObject *held, PyObject *names, PyObject *standings, PyObject *state,
                        covey_rate_result *result) {
    const setting table[] = {MODEL_SETTINGS(result->model),
                             CHOICE("clock", result->clock, clock_name),
                             SETTING("last_time", result->last_time),
                             SETTING("advantage_mean", result->home_mean),
                             SETTING("advantage_sigma", result->home_sigma),
                             {0}};
    size_t count = result->player_count = (size_t)PyTuple_GET_SIZE(names);
    const standing *rows = NULL;
    if (!read_settings(state, table) ||
        !read_vector(held, standings, COVEY_F64, count * STANDING_FIELDS, &rows) ||
        !(result->players = hold_memory(held, count, sizeof *result->players)))
        return false;
    for (size_t i = 0; i < count; i++) {
        covey_rate_player *player = &result->players[i];
        *player = (covey_rate_player){.mean = rows[i].mean,
                                      .sigma = rows[i].sigma,
                                      .last_time = rows[i].last_time,
                                      .games = (size_t)rows[i].games};
        if (!PyArg_Parse(PyTuple_GET_ITEM(names, i), "s", &player->name)) return false;
    }
    return true;
}

static PyObject *forecast(PyObject *held, const covey_rate_result *result,
                          const covey_rate_games *fixtures) {
    size_t count = covey_rate_describe(fixtures).games;
    PyObject *chances = hold(held, array_bytes(NULL, count, sizeof(covey_rate_forecast)));
    if (!chances) return NULL;
    covey_rate_forecast *forecasts = (covey_rate_forecast *)PyByteArray_AS_STRING(chances);
    covey_rate_score score;
    PyThreadState *thread = PyEval_SaveThread();
    covey_status status = covey_rate_predict(result, fixtures, forecasts, &score);
    PyEval_RestoreThread(thread);
    if (status != COVEY_OK) return raise_status(status);
    return Py_BuildValue("Onddn", chances, (Py_ssize_t)score.played, score.log_loss, score.accuracy,
                         (Py_ssize_t)score.new_players);
}

PyObject *rate_predict(PyObject *held, PyObject *args) {
    PyObject *games, *spell, *format, *names, *standings, *state;
    games_source source = {.format.purpose = COVEY_RATE_FIXTURES};
    covey_rate_result result = {0};
    if (!PyArg_ParseTuple(args, "OOO!O!OO!", &games, &spell, &PyDict_Type, &format, &PyTuple_Type,
                          &names, &standings, &PyDict_Type, &state) ||
        !read_result(held, names, standings, state, &result) ||
        !read_source(held, games, spell, format, &source))
        return NULL;
    covey_rate_games *fixtures = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    covey_status status = open_source(&source, &fixtures);
    PyEval_RestoreThread(thread);
    PyObject *found = status == COVEY_OK ? forecast(held, &result, fixtures) : raise_status(status);
    covey_rate_games_free(fixtures);
    return found;
}
