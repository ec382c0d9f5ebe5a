#include "cli/rate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *plural(size_t count) { return count == 1 ? "" : "s"; }

static void print_columns(const char *lead, const covey_rate_games_info *info) {
    fputs(lead, stdout);
    for (int role = 0; role < COVEY_RATE_ROLES; role++) {
        if (!info->columns[role]) continue;
        printf(" --%s ", covey_rate_role_name(role));
        learner_print_text(stdout, info->columns[role]);
    }
    putchar('\n');
}

static void print_history(const covey_rate_games_info *info) {
    char first[COVEY_RATE_TIME_BYTES], last[COVEY_RATE_TIME_BYTES];
    covey_rate_time_text(info->clock, info->first_time, first);
    covey_rate_time_text(info->clock, info->last_time, last);
    printf("%zu game%s among %zu players, ", info->games, plural(info->games), info->players);
    if (info->clock == COVEY_RATE_NO_TIMES)
        puts("without times: the first row is the earliest");
    else
        printf("from %s to %s\n", first, last);
    print_columns("columns:", info);
}

static void print_state(const covey_rate_result *state) {
    char last[COVEY_RATE_TIME_BYTES];
    covey_rate_time_text(state->clock, state->last_time, last);
    printf("state: %zu game%s among %zu players", state->games, plural(state->games),
           state->player_count);
    if (state->clock != COVEY_RATE_NO_TIMES) printf(", to %s", last);
    putchar('\n');
}

static void print_fit(const rate_request *request, const covey_rate_result *result, bool fitted) {
    const covey_rate_model *model = &result->model;
    printf("model: --sigma %.4g --beta %.4g --gamma %.4g --draw-probability %.4g", model->sigma,
           model->beta, model->gamma, model->draw_probability);
    if (model->rookie_gap > 0) printf(" --rookie-gap %.4g", model->rookie_gap);
    if (model->reversion > 0) printf(" --reversion %.4g", model->reversion);
    if (model->fade > 0) printf(" --fade %.4g --fade-time %.4g", model->fade, model->fade_time);
    putchar('\n');
    if (fitted && request->options.online)
        printf("log evidence %.3f\n", result->log_evidence);
    else if (fitted)
        printf("log evidence %.3f; %s after %d iterations\n", result->log_evidence,
               result->converged ? "converged" : "not converged", result->iterations);
    if (model->home_sigma && result->home_sigma)
        printf("home advantage %.3f, sigma %.3f\n", result->home_mean, result->home_sigma);
    if (fabs(result->recent.home_change) > result->home_sigma)
        printf("forecasts use the recent home advantage, %.3f\n",
               result->home_mean + result->recent.home_change);
    if (result->recent.draw_probability > 0)
        printf("forecasts use the recent draw probability, %.4g\n",
               result->recent.draw_probability);
}

static void print_best(const rate_request *request, const covey_rate_result *result) {
    if (request->top)
        printf("\n%10s %10s %9s %8s  %-10s  %s\n", "rating", "mean", "sigma", "games", "last game",
               "player");
    for (size_t i = 0; i < result->player_count && i < (size_t)request->top; i++) {
        const covey_rate_player *own = &result->players[i];
        char last[COVEY_RATE_TIME_BYTES];
        covey_rate_time_text(result->clock, own->last_time, last);
        if (result->clock == COVEY_RATE_DATES) last[strcspn(last, " ")] = 0;
        printf("%10.3f %10.3f %9.3f %8zu  %-10s  ", own->rating, own->mean, own->sigma, own->games,
               last);
        learner_print_text(stdout, own->name);
        putchar('\n');
    }
}

void rate_write_predictions(const rate_findings *found, FILE *out) {
    if (found->sides)
        covey_rate_write_side_forecasts(found->fixtures, found->sides, out);
    else
        covey_rate_write_forecasts(found->fixtures, found->forecasts, out);
}

/* Without a file for them, the first few are shown as that file would have them. */
static void print_forecasts(const rate_request *request, const rate_findings *found) {
    char *text = NULL;
    size_t bytes;
    FILE *out = request->predictions || !request->top ? NULL : open_memstream(&text, &bytes);
    const covey_rate_games_info info = covey_rate_describe(found->fixtures);
    print_columns("\nfixtures' columns:", &info);
    if (out) {
        rate_write_predictions(found, out);
        fclose(out);
    }
    char *rest = text;
    for (int line = 0; rest && *rest && line <= request->top; line++) {
        learner_print_text(stdout, strsep(&rest, "\n"));
        putchar('\n');
    }
    if (rest && *rest) puts("... (--predictions FILE writes them all)");
    free(text);
    printf("%zu fixture%s", info.games, plural(info.games));
    if (found->score.played)
        printf("; on the %zu with a result, log loss %.5f and accuracy %.4f", found->score.played,
               found->score.log_loss, found->score.accuracy);
    putchar('\n');
}

static void warn(const rate_request *request, const rate_findings *found,
                 const covey_rate_games_info *info) {
    const char *command = request->learner.command;
    const covey_rate_result *result = &found->result;
    if (info->unplayed)
        fprintf(stderr, "%s: left out %zu game%s without a result\n", command, info->unplayed,
                plural(info->unplayed));
    if (found->earlier.players && isnan(found->earlier.model.beta))
        fprintf(stderr,
                "%s: the priors have no settings, so the model knows these games alone; to go on "
                "from earlier games, use --save and --from\n",
                command);
    if (!request->from && found->earlier.players && info->clock != COVEY_RATE_NO_TIMES &&
        info->clock == found->earlier.clock && info->first_time < found->earlier.last_time)
        fprintf(stderr,
                "%s: some games are older than the priors, which may have counted them already\n",
                command);
    if (info->pools > 1 && !request->priors && !request->from)
        fprintf(stderr,
                "%s: the players form %zu pools that never meet, so only ratings within a "
                "pool compare\n",
                command, info->pools);
    if (found->score.new_players) {
        fprintf(stderr,
                "%s: the fixtures have %zu player%s with no rating, counted as new, such as \"",
                command, found->score.new_players, plural(found->score.new_players));
        learner_print_text(stderr, found->score.first_new_player);
        fputs("\"\n", stderr);
    }
    if (!result->converged)
        fprintf(
            stderr,
            "%s: not converged: ratings still moved by %.2g in iteration %d; raise --max-iter\n",
            command, result->change * result->model.beta, result->iterations);
}

covey_rate_games_info rate_new_games(const rate_findings *found) {
    return found->games ? covey_rate_describe(found->games) : (covey_rate_games_info){0};
}

void rate_report(const rate_request *request, const rate_findings *found) {
    covey_rate_games_info info = rate_new_games(found);
    if (!request->learner.quiet) {
        if (request->from) print_state(&found->earlier);
        if (info.games) print_history(&info);
        print_fit(request, &found->result, info.games);
        print_best(request, &found->result);
        if (found->fixtures) print_forecasts(request, found);
        fflush(stdout);
    }
    warn(request, found, &info);
}

json_t *rate_summary(const rate_request *request, const rate_findings *found) {
    covey_rate_games_info info = rate_new_games(found);
    const covey_rate_result *result = &found->result;
    const covey_rate_model *model = &result->model;
    json_t *summary = json_pack(
        "{so si sb sb sf sb sI sI sI sI s{sf sf sf sf sf sf sf sf sf sf sf} s{sf sf}}",
        "log_evidence", learner_json_number(result->log_evidence), "iterations", result->iterations,
        "converged", result->converged, "interrupted", result->interrupted, "change",
        result->change, "online", request->options.online, "games", (json_int_t)info.games,
        "unplayed", (json_int_t)info.unplayed, "players", (json_int_t)info.players, "pools",
        (json_int_t)info.pools, "model", "mean", model->mean, "sigma", model->sigma, "beta",
        model->beta, "gamma", model->gamma, "draw_probability", model->draw_probability,
        "home_mean", model->home_mean, "home_sigma", model->home_sigma, "rookie_gap",
        model->rookie_gap, "reversion", model->reversion, "fade", model->fade, "fade_time",
        model->fade_time, "home_advantage", "mean", result->home_mean, "sigma", result->home_sigma);
    json_t *columns = json_object();
    for (int role = 0; role < COVEY_RATE_ROLES; role++)
        if (info.columns[role])
            json_object_set_new(columns, covey_rate_role_name(role),
                                json_string(info.columns[role]));
    json_object_set_new(summary, "columns", columns);
    json_object_set_new(summary, "recent",
                        json_pack("{sf sf}", "home_change", result->recent.home_change,
                                  "draw_probability", result->recent.draw_probability));
    if (request->from)
        json_object_set_new(summary, "state",
                            json_pack("{sI sI}", "games", (json_int_t)result->games, "players",
                                      (json_int_t)result->player_count));
    if (!found->fixtures) return summary;
    const covey_rate_score *score = &found->score;
    json_object_set_new(summary, "fixtures",
                        json_pack("{sI sI sI so so}", "games",
                                  (json_int_t)covey_rate_describe(found->fixtures).games, "played",
                                  (json_int_t)score->played, "new_players",
                                  (json_int_t)score->new_players, "log_loss",
                                  learner_json_number(score->log_loss), "accuracy",
                                  learner_json_number(score->accuracy)));
    return summary;
}
