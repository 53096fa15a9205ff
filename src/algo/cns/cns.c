/* Conjugate natural selection (Raab, de Alfaro and Liu, 2022), as an algorithm: draw samples, score
 * them, move the distribution along its natural gradient, and restart when that gains no more. */
#include "algo/cns/algebra.h"
#include "algo/cns/answer.h"
#include "algo/cns/columns.h"
#include "algo/cns/effort.h"
#include "algo/cns/stall.h"
#include "base/pcg.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { KEY_SAMPLES, KEY_ROLLOUTS, KEY_RESET };
enum { SEARCHING, CONVERGED, DIVERGED };

/* Below the driver's own patience, since it would speak of scores and not of constraints. */
enum { MOST_WITHOUT_FEASIBLE = 40 };
/* On more ranks than this, rank 0 only coordinates. */
enum { MOST_RANKS_ALL_WORKING = 12 };

typedef struct {
  cns_settings settings;
  distribution distribution;
  answer answer;
  effort effort;
  stall stall;
  int64_t generations, restarts, ending;
  int64_t barren; /* generations in a row without a finite score */

  population population;
  selection selection;
  bool has_twins, is_probe; /* of the round that was asked for */
} cns;

static bool claim(const cns_settings *settings, const algorithm_setup *setup, error *err) {
  double samples = (double)settings->max_samples;
  double more_cells = (double)settings->max_effort * (double)settings->rollouts;
  double bytes = population_bytes(settings, samples, 2 * more_cells);
  for (int f = 0; f < FACTORS; f++)
    if (settings->families[f])
      bytes += settings->families[f]->bytes(&settings->requests[f], samples);
  const char *remedy = settings->families[NUMBERS] == &diagonal_family
                           ? "lower cns.samples, cns.max_samples or cns.max_effort"
                           : "lower cns.samples, cns.max_samples or cns.max_effort, or use "
                             "cns.family = \"diagonal\"";
  if (memory_claim(setup->memory, bytes, remedy, err))
    return true;
  error_prefix(err, "%s", setup->job->source);
  return false;
}

static void *create(algorithm_setup *setup, error *err) {
  cns *self = allocate(1, sizeof *self);
  cns_settings *settings = &self->settings;
  if (!cns_settings_read(settings, setup, err) || !claim(settings, setup, err)) {
    cns_settings_destroy(settings);
    free(self);
    return NULL;
  }
  algebra_use_one_thread();
  self->selection = (selection){.rule = settings->rule, .rate = settings->rate};
  population_create(&self->population, settings);
  distribution_create(&self->distribution, settings);
  distribution_reset(&self->distribution, key_child(settings->key, KEY_RESET), false);
  answer_create(&self->answer, &self->distribution, &self->population);
  stall_reset(&self->stall);
  columns_declare(settings, setup);
  return self;
}

static void destroy(void *state) {
  cns *self = state;
  answer_destroy(&self->answer);
  distribution_destroy(&self->distribution);
  population_destroy(&self->population);
  selection_destroy(&self->selection);
  cns_settings_destroy(&self->settings);
  free(self);
}

static void bind(void *state, archive *store, const void *stored) {
  cns *self = state;
  archive_integer(store, "cns/generations", &self->generations);
  archive_integer(store, "cns/restarts", &self->restarts);
  archive_integer(store, "cns/ending", &self->ending);
  archive_integer(store, "cns/barren", &self->barren);
  distribution_bind(&self->distribution, store);
  answer_bind(&self->answer, store, stored);
  effort_bind(&self->effort, store, &self->settings);
  stall_bind(&self->stall, store);
}

static generation_size next_size(const cns *self) {
  const cns_settings *settings = &self->settings;
  size_t samples = settings->samples;
  for (int64_t i = 0; i < self->restarts && samples < settings->max_samples; i++)
    samples = smaller(2 * samples, settings->max_samples);
  return effort_size(&self->effort, settings, samples);
}

/* A system may have randomness of its own, which no draw reveals. Scoring one point twice does, and
 * generations 0, 7, 63, 511 and so on spend a sample on that. */
static bool wants_twins(const cns *self) {
  uint64_t number = (uint64_t)self->generations + 1;
  bool due = !(number & (number - 1)) && __builtin_ctzll(number) % 3 == 0;
  return due && !self->answer.noisy && self->population.listed_count > 2;
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  cns *self = state;
  population *samples = &self->population;
  generation_size size = next_size(self);
  if (!population_draw(samples, &self->distribution, key_child(key, KEY_SAMPLES), size.samples,
                       err))
    return false;
  if (!samples->listed_count && self->barren >= MOST_WITHOUT_FEASIBLE)
    return FAIL(err, STATUS_FAILED,
                "no sample met the constraints of %s in %" PRId64 " generations; start the search "
                "where they hold, or raise cns.rejections",
                self->settings.system->table.name, self->barren);
  self->has_twins = wants_twins(self);
  if (self->has_twins)
    population_repeat_last(samples);
  self->is_probe = self->answer.noisy && size.rollouts == 1 &&
                   effort_wants_probe(&self->settings, self->generations);
  population_plan(samples, key_child(key, KEY_ROLLOUTS), size.rollouts + self->is_probe,
                  answer_extra_rows(&self->answer, &self->distribution, samples));
  answer_fill_rows(&self->answer, &self->distribution, samples);
  *round = (trial_round){&samples->trial, samples->trial.rows > 0};
  return true;
}

static void take_scores(cns *self) {
  population *scored = &self->population;
  size_t rows = scored->listed_count;
  for (size_t row = 0; row < rows; row++)
    scored->losses[scored->listed[row]] = population_loss(scored, row, 0, 1);
  self->answer.noisy |= scored->trial.drew;
  if (self->has_twins)
    self->answer.noisy |=
        scored->losses[scored->listed[rows - 1]] != scored->losses[scored->listed[rows - 2]];
  answer_observe(&self->answer, scored);
}

/* With no score to go by, the search tries deviations 2, 1/2, 4, 1/4 ... times what they were. */
static void grope(cns *self) {
  const int period = 41;
  int turn = (int)(self->barren++ % period) + 1;
  distribution_widen(&self->distribution, ldexp(1, turn == period ? period / 2
                                                   : turn % 2     ? turn
                                                                  : -turn));
}

/* Returns how this search ended, if it did. */
static int learn(cns *self) {
  const double on_a_plateau = 1.4;
  population *scored = &self->population;
  selection *chosen = &self->selection;
  self->barren = 0;
  selection_weigh(chosen, scored->losses, scored->count);
  bool all_alike = chosen->order[0].loss == chosen->order[scored->count - 1].loss;
  if (all_alike && chosen->rule == UPDATE_RANK)
    distribution_widen(&self->distribution, on_a_plateau);
  else
    distribution_learn(&self->distribution, scored->samples, chosen);
  if (self->answer.noisy && !all_alike)
    effort_observe(&self->effort, scored, self->is_probe);

  bool stalled = chosen->rule == UPDATE_RANK &&
                 stall_observe(&self->stall, chosen, self->settings.space.field->count,
                               self->answer.noisy ? NAN : self->answer.loss);
  return stalled || distribution_has_converged(&self->distribution) ? CONVERGED : SEARCHING;
}

static void restart(cns *self, uint64_t key) {
  self->restarts++;
  self->ending = SEARCHING;
  self->effort = (effort){0};
  distribution_reset(&self->distribution, key, true);
  stall_reset(&self->stall);
  answer_hold(&self->answer);
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  cns *self = state;
  take_scores(self);
  columns_fill(&self->population, &self->distribution, self->restarts, result);
  self->generations++;
  if (isnan(result->best))
    grope(self);
  else
    self->ending = learn(self);
  if (!distribution_is_sound(&self->distribution))
    self->ending = DIVERGED;
  answer_follow(&self->answer, &self->distribution, &self->population);
  if (self->ending != SEARCHING && self->restarts != self->settings.restarts)
    restart(self, key_child(key, KEY_RESET));

  result->exact = !self->answer.noisy && isfinite(self->answer.loss);
  if (result->exact)
    result->score = -simulator_sign(self->settings.system) * self->answer.loss;
}

static const void *recommend(void *state) {
  return ((cns *)state)->answer.state;
}

static const char *finished(void *state) {
  int64_t ending = ((cns *)state)->ending;
  return ending == SEARCHING ? NULL : ending == CONVERGED ? "converged" : "diverged";
}

static void scoring(void *state, answer_scoring *result) {
  cns *self = state;
  *result = (answer_scoring){.length = self->settings.steps,
                             .scores = self->settings.scores,
                             .known = !self->answer.feasible,
                             .mean = NAN,
                             .standard_error = NAN};
}

static void advise(void *state, int ranks, char **text) {
  const cns_settings *settings = &((cns *)state)->settings;
  size_t working = (size_t)(ranks > MOST_RANKS_ALL_WORKING ? ranks - 1 : ranks);
  size_t samples = settings->usual_samples;
  while (samples * (size_t)settings->rollouts % working)
    samples++;
  text_append(text,
              "For %d rank%s, cns.samples = %zu shares a generation evenly among the %zu working. "
              "The job has %zu, and its results depend on that, never on the ranks.\n",
              ranks, ranks == 1 ? "" : "s", samples, working, settings->samples);
  if (settings->restarts && settings->max_samples > settings->samples)
    text_append(text, "Each restart doubles the samples, up to %zu.\n", settings->max_samples);
}

const algorithm cns_algorithm = {.table = "cns",
                                 .create = create,
                                 .destroy = destroy,
                                 .bind = bind,
                                 .ask = ask,
                                 .tell = tell,
                                 .answer = recommend,
                                 .finished = finished,
                                 .scoring = scoring,
                                 .advise = advise};
