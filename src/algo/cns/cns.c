/* Conjugate natural selection (Raab, de Alfaro and Liu, 2022), as an algorithm: draw samples, score
 * them, move the distribution along its natural gradient, and restart when that gains no more. */
#include "algo/cns/algebra.h"
#include "algo/cns/answer.h"
#include "algo/cns/columns.h"
#include "algo/cns/effort.h"
#include "algo/cns/memo.h"
#include "algo/cns/restarts.h"
#include "algo/cns/stall.h"
#include "algo/cns/surrogate.h"
#include "algo/cns/warm_start.h"
#include "base/pcg.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { KEY_SAMPLES, KEY_ROLLOUTS, KEY_RESET };
enum { SEARCHING, CONVERGED, DIVERGED };

/* Generations without a finite score. Both are below the engine's own patience, which ends the run
 * and speaks of scores and not of constraints. */
enum { MOST_ASTRAY = 20, MOST_WITHOUT_FEASIBLE = 40 };

typedef struct {
  cns_settings settings;
  distribution distribution;
  answer answer;
  effort effort;
  stall stall;
  surrogate surrogate; /* if the settings ask for one */
  memo memo;           /* the same */
  restarts restarts;
  int64_t generations, ending;
  int64_t barren; /* generations in a row without a finite score */

  population population;
  selection selection;
  bool has_twins, is_probe, is_modelled, is_filtered,
      is_listing; /* of the round that was asked for */
} cns;

static bool claim(const cns_settings *settings, const algorithm_setup *setup, error *err) {
  double samples = (double)settings->max_samples;
  double more_cells = (double)settings->max_effort * (double)settings->rollouts;
  double bytes = population_bytes(settings, samples, 2 * more_cells);
  for (int f = 0; f < FACTORS; f++)
    if (settings->families[f])
      bytes += settings->families[f]->bytes(&settings->requests[f], samples);
  if (settings->surrogate)
    bytes += quadratic_bytes(settings->space.counts[NUMBERS]);
  if (settings->remembers)
    bytes += memo_bytes(settings);
  const char *remedy = settings->families[NUMBERS] == &diagonal_family
                           ? "lower cns.samples, cns.max_samples or cns.max_effort"
                           : "lower cns.samples, cns.max_samples or cns.max_effort, or use "
                             "cns.family = \"diagonal\"";
  return memory_claim(setup->memory, bytes, remedy, err);
}

static void destroy(void *state) {
  cns *self = state;
  answer_destroy(&self->answer);
  memo_destroy(&self->memo);
  restarts_destroy(&self->restarts);
  surrogate_destroy(&self->surrogate);
  distribution_destroy(&self->distribution);
  population_destroy(&self->population);
  selection_destroy(&self->selection);
  cns_settings_destroy(&self->settings);
  free(self);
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
  distribution_reset(&self->distribution, key_child(settings->key, KEY_RESET),
                     settings->space.start, settings->space.first_spread);
  restarts_create(&self->restarts, settings);
  answer_create(&self->answer, &self->distribution, &self->population);
  stall_reset(&self->stall);
  if (settings->surrogate)
    surrogate_create(&self->surrogate, settings);
  columns_declare(settings, setup);
  memo_create(&self->memo, settings);
  bool ok = !settings->evaluations || setup->resumes ||
            warm_start((warm_search){&self->distribution, &self->population, &self->answer,
                                     &self->restarts, &self->memo, &self->surrogate.model},
                       key_child(settings->key, KEY_RESET), setup->memory, err);
  if (settings->noisy)
    answer_defend(&self->answer, NULL);
  if (ok && !self->population.failed)
    return self;
  if (ok)
    *err = self->population.failure;
  destroy(self);
  return NULL;
}

static generation_size next_size(const cns *self) {
  return effort_size(&self->effort, &self->settings, restarts_samples(&self->restarts));
}

static void bind(void *state, archive *store, const void *stored) {
  cns *self = state;
  archive_integer(store, "cns/generations", &self->generations);

  archive_integer(store, "cns/ending", &self->ending);
  archive_integer(store, "cns/barren", &self->barren);
  distribution_bind(&self->distribution, store);
  answer_bind(&self->answer, store, stored);
  effort_bind(&self->effort, store, &self->settings);
  stall_bind(&self->stall, store);
  restarts_bind(&self->restarts, store, &self->distribution);
  if (self->settings.remembers)
    memo_bind(&self->memo, store);
  if (self->settings.surrogate && !store->mismatch)
    surrogate_bind(&self->surrogate, store, next_size(self).samples);
}

/* A system may have randomness of its own, which no draw reveals. Scoring one point twice does, and
 * generations 0, 7, 63, 511 and so on spend a sample on that. */
static bool wants_twins(const cns *self) {
  uint64_t number = (uint64_t)self->generations + 1;
  bool due = !(number & (number - 1)) && __builtin_ctzll(number) % 3 == 0;
  return due && !self->answer.noisy && self->population.listed_count > 2 &&
         !self->surrogate.model.terms && !self->surrogate.count;
}

/* Earlier evaluations take the place of a start that the job does not give. With noise from the
 * first, the answer's duel scores it. */
static bool wants_start(const cns *self) {
  const cns_settings *settings = &self->settings;
  return settings->scores_start && !self->generations && !self->surrogate.count &&
         !self->answer.noisy && (!settings->evaluations || settings->space.has_own_start);
}

static bool uses_memo(const cns *self) {
  return self->settings.remembers && !self->answer.noisy;
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  cns *self = state;
  population *samples = &self->population;
  generation_size size = next_size(self);
  uint64_t samples_key = surrogate_key(&self->surrogate, key_child(key, KEY_SAMPLES));
  self->is_filtered = uses_memo(self);
  self->is_listing = self->is_filtered && memo_wants_listing(&self->memo) && !self->surrogate.count;
  if (self->is_listing)
    memo_list_unknown(&self->memo, samples, size.samples);
  else
    (self->surrogate.count ? population_redraw : population_draw)(samples, &self->distribution,
                                                                  samples_key, size.samples);
  if (!samples->failed && !self->is_listing && !samples->listed_count &&
      self->barren >= MOST_WITHOUT_FEASIBLE)
    return FAIL(err, STATUS_FAILED,
                "no sample met the constraints of %s in %" PRId64 " generations; start the search "
                "where they hold, or raise cns.rejections",
                self->settings.system->table.name, self->barren);
  self->has_twins = !self->is_listing && wants_twins(self);
  if (self->has_twins)
    population_repeat_last(samples);
  self->is_modelled = self->settings.surrogate && !self->is_listing &&
                      (!self->answer.noisy || self->surrogate.count);
  if (self->is_modelled)
    surrogate_choose(&self->surrogate, &self->distribution, samples);
  if (wants_start(self))
    population_list_start(samples);
  self->is_probe = self->answer.noisy && size.rollouts == 1 &&
                   effort_wants_probe(&self->settings, self->generations);
  population_plan(
      samples, key_child(key, KEY_ROLLOUTS), size.rollouts + self->is_probe,
      answer_extra_rows(&self->answer, &self->distribution, samples, self->generations));
  answer_fill_rows(&self->answer, &self->distribution, samples);
  trial *work = self->is_filtered ? memo_filter(&self->memo, &samples->trial, self->has_twins)
                                  : &samples->trial;
  *round = (trial_round){work, work->rows > 0};
  if (samples->failed)
    *err = samples->failure;
  return !samples->failed;
}

static void take_scores(cns *self) {
  population *scored = &self->population;
  size_t rows = scored->listed_count;
  if (self->is_filtered)
    memo_complete(&self->memo, &scored->trial);
  for (size_t row = 0; row < rows; row++)
    scored->losses[scored->listed[row]] = population_loss(scored, row, 0, 1);
  bool noisy =
      scored->trial.drew || (self->has_twins && scored->losses[scored->listed[rows - 1]] !=
                                                    scored->losses[scored->listed[rows - 2]]);
  if (noisy && !self->answer.noisy) {
    self->answer.noisy = true;
    if (self->restarts.count)
      answer_hold(&self->answer);
    else
      answer_defend(&self->answer, scored);
  }
  answer_observe(&self->answer, scored);
}

/* With no score to go by, the search tries deviations 2, 1/2, 4, 1/4 ... times what they were. */
static void vary_spread(cns *self) {
  const int period = 41;
  int turn = (int)((self->barren - 1) % period) + 1;
  distribution_widen(&self->distribution, ldexp(1, turn == period ? period / 2
                                                   : turn % 2     ? turn
                                                                  : -turn));
}

/* Returns how this search ended, if it did. */
static int learn(cns *self) {
  const double on_a_plateau = 1.4, in_noise = 2;
  population *scored = &self->population;
  selection *chosen = &self->selection;
  chosen->patient = self->restarts.count && self->restarts.kind == BROAD;
  bool all_alike = chosen->order[0].loss == chosen->order[scored->count - 1].loss;
  if (all_alike && chosen->rule == UPDATE_RANK)
    distribution_widen(&self->distribution, on_a_plateau);
  else
    distribution_learn(&self->distribution, scored->samples, chosen);
  /* Wider samples differ by more, and a search that noise has let shrink would never recover. */
  if (self->answer.noisy && !all_alike && !self->is_modelled && self->settings.max_effort > 1 &&
      effort_observe(&self->effort, scored, self->is_probe) &&
      distribution_extent(&self->distribution, INFINITY).width < 1 / in_noise)
    distribution_widen(&self->distribution, in_noise);

  double record = self->restarts.record;
  return stall_observe(&self->stall, &self->distribution, chosen, record, self->restarts.count)
             ? CONVERGED
             : SEARCHING;
}

static void advance(cns *self) {
  selection_weigh(&self->selection, self->population.losses, self->population.count);
  self->barren = isfinite(self->selection.order[0].loss) ? 0 : self->barren + 1;
  if (self->restarts.kind == SCAN)
    self->ending = restarts_scan_is_over(&self->restarts) ? CONVERGED : SEARCHING;
  else if (self->barren)
    vary_spread(self);
  else
    self->ending = learn(self);
  if (!distribution_is_sound(&self->distribution))
    self->ending = DIVERGED;
}

static void restart_if_due(cns *self, uint64_t key) {
  /* A restart in a bad place must not fail a run that has an answer. */
  bool lost =
      self->barren == MOST_ASTRAY && self->restarts.count && self->restarts.record != INFINITY;
  if ((self->ending == SEARCHING && !lost) || self->restarts.count == self->settings.restarts)
    return;
  self->ending = SEARCHING;
  self->effort = (effort){0};
  restarts_begin(&self->restarts, &self->distribution, key, lost);
  stall_reset(&self->stall);
  answer_hold(&self->answer);
  quadratic_forget(&self->surrogate.model);
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  cns *self = state;
  take_scores(self);
  uint64_t samples_key = surrogate_key(&self->surrogate, key_child(key, KEY_SAMPLES));
  if (self->is_modelled && !surrogate_take(&self->surrogate, samples_key, &self->population))
    return;
  self->generations++;
  columns_fill(&self->population, &self->distribution, self->restarts.count, result);
  restarts_observe(&self->restarts, &self->population, self->answer.noisy);
  if (self->is_modelled)
    surrogate_complete(&self->surrogate, &self->population);
  /* Points from the list were not drawn, and say nothing of the gradient. */
  if (!self->is_listing)
    advance(self);
  answer_follow(&self->answer, &self->distribution, &self->population);
  restart_if_due(self, key_child(key, KEY_RESET));

  result->failure = self->population.failed ? &self->population.failure : NULL;
  result->exact = !self->answer.noisy && isfinite(self->answer.loss);
  if (result->exact)
    result->score = -simulator_sign(self->settings.system) * self->answer.loss;
}

static const void *recommend(void *state) {
  return ((cns *)state)->answer.state;
}

static stop_reason finished(void *state) {
  const cns *self = state;
  int64_t ending = self->ending;
  if (uses_memo(self) && memo_ending(&self->memo))
    return memo_ending(&self->memo);
  if (!self->settings.space.dimension && self->generations)
    return STOP_EXHAUSTED;
  return ending == SEARCHING ? STOP_NONE : ending == CONVERGED ? STOP_CONVERGED : STOP_DIVERGED;
}

static void scoring(void *state, answer_scoring *result) {
  cns *self = state;
  *result = (answer_scoring){.length = self->settings.steps,
                             .scores = self->settings.scores,
                             .known = !self->answer.feasible,
                             .mean = NAN,
                             .standard_error = NAN};
  if (!uses_memo(self) || !isfinite(self->answer.loss))
    return;
  result->recorded = true;
  result->known = self->answer.loss == self->memo.imported_loss;
  result->mean = -simulator_sign(self->settings.system) * self->answer.loss;
  result->standard_error = 0;
}

static void forget_failures(void *state) {
  memo_forget_failures(&((cns *)state)->memo);
}

/* A start that a whole search could not beat is a good one. Before that, little has been shown. */
static void doubts(void *state, char **text) {
  const int64_t enough_generations = 10;
  const cns *self = state;
  if (self->settings.scores_start && self->settings.space.has_own_start &&
      self->generations >= enough_generations && !self->restarts.count && !finished(state) &&
      answer_is_start(&self->answer))
    text_append(text, "the answer is the start, since the search had found nothing better by the "
                      "end; if the start is close, give it a smaller cns.sigma or spread\n");
}

static void advise(void *state, int working, char **text) {
  const cns_settings *settings = &((cns *)state)->settings;
  size_t samples = settings->usual_samples;
  while (samples * (size_t)settings->rollouts % (size_t)working)
    samples++;
  text_append(text,
              "For %d working rank%s, cns.samples = %zu shares a generation evenly. "
              "The job has %zu, and its results depend on that, never on the ranks.\n",
              working, working == 1 ? "" : "s", samples, settings->samples);
  if (settings->restarts && settings->max_samples > settings->samples)
    text_append(text, "Restarts double the samples, up to %zu.\n", settings->max_samples);
}

const algorithm cns_algorithm = {.table = "cns",
                                 .width_key = "cns.samples",
                                 .takes_evaluations = true,
                                 .create = create,
                                 .admits = cns_settings_admit,
                                 .destroy = destroy,
                                 .bind = bind,
                                 .ask = ask,
                                 .tell = tell,
                                 .answer = recommend,
                                 .finished = finished,
                                 .scoring = scoring,
                                 .forget_failures = forget_failures,
                                 .doubts = doubts,
                                 .advise = advise};
