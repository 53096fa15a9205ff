#include "optimise/search.h"

#include "base/pcg.h"
#include "numerics/algebra.h"
#include "optimise/columns.h"
#include "optimise/lookahead.h"
#include "optimise/warm_start.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SEARCHING, CONVERGED, DIVERGED };

/* Generations without a finite score. Both are below the engine's own patience, which ends the run
 * and speaks of scores and not of constraints. */
enum { MOST_ASTRAY = 20, MOST_WITHOUT_FEASIBLE = 40 };

static bool claim(const cns_settings *settings, const algorithm_setup *setup, error *err) {
  double samples = (double)settings->max_samples;
  double more_cells = (double)settings->max_effort * (double)settings->rollouts;
  double bytes = population_bytes(settings, samples, 2 * more_cells);
  bytes += distribution_bytes(settings, samples) + side_searches_bytes(settings);
  /* The samples in flight, and a second copy of those that have arrived. */
  if (settings->slots)
    bytes += population_bytes(settings, samples + (double)settings->slots, 30);
  if (settings->surrogate)
    bytes += quadratic_bytes(settings->space.counts[NUMBERS]);
  if (settings->descends)
    bytes += descents_bytes(settings);
  if (settings->remembers)
    bytes += memo_bytes(settings);
  const char *remedy = settings->families[NUMBERS] == &diagonal_family ||
                               settings->families[NUMBERS] == &low_rank_family
                           ? "lower cns.samples, cns.max_samples or cns.max_effort"
                           : "lower cns.samples, cns.max_samples or cns.max_effort, or use "
                             "cns.family = \"diagonal\"";
  return memory_claim(setup->memory, bytes, remedy, err);
}

bool search_create(search *self, algorithm_setup *setup, error *err) {
  cns_settings *settings = &self->settings;
  if (!cns_settings_read(settings, setup, err) || !claim(settings, setup, err))
    return false;
  self->selection = (selection){.rule = settings->rule,
                                .rate = settings->rate,
                                .has_old = settings->slots,
                                .full_rate = settings->full_rate,
                                .repels = settings->repels};
  population_create(&self->population, settings);
  distribution_create(&self->distribution, settings);
  distribution_reset(&self->distribution, key_child(settings->key, KEY_RESET),
                     settings->space.start, settings->space.first_spread);
  restarts_create(&self->restarts, settings);
  side_searches_create(&self->sides, settings, &self->selection);
  answer_create(&self->answer, &self->distribution, &self->population);
  stall_reset(&self->stall);
  if (settings->surrogate)
    surrogate_create(&self->surrogate, settings);
  if (settings->descends)
    descents_create(&self->descents, settings);
  lagrangian_create(&self->lagrangian, settings->constraints);
  columns_declare(settings, setup);
  memo_create(&self->memo, settings);
  bool ok = !settings->evaluations || setup->resumes ||
            warm_start((warm_search){&self->distribution, &self->population, &self->answer,
                                     &self->restarts, &self->memo, &self->surrogate.model},
                       key_child(settings->key, KEY_RESET), setup->memory, err);
  descents_consider(&self->descents, &self->restarts, &self->distribution,
                    key_child(settings->key, KEY_DESCENT));
  if (settings->noisy)
    answer_defend(&self->answer, NULL);
  if (ok && self->population.failed)
    *err = self->population.failure;
  return ok && !self->population.failed;
}

void search_destroy(search *self) {
  answer_destroy(&self->answer);
  descents_destroy(&self->descents);
  lagrangian_destroy(&self->lagrangian);
  memo_destroy(&self->memo);
  side_searches_destroy(&self->sides);
  restarts_destroy(&self->restarts);
  surrogate_destroy(&self->surrogate);
  distribution_destroy(&self->distribution);
  population_destroy(&self->population);
  selection_destroy(&self->selection);
  cns_settings_destroy(&self->settings);
}

generation_size search_size(const search *self) {
  return effort_size(&self->effort, &self->settings, restarts_samples(&self->restarts));
}

void search_bind(search *self, archive *store, const void *stored) {
  archive_integer(store, "cns/generations", &self->generations);
  archive_integer(store, "cns/ending", &self->ending);
  archive_integer(store, "cns/barren", &self->barren);
  distribution_bind(&self->distribution, store);
  answer_bind(&self->answer, store, stored);
  effort_bind(&self->effort, store, &self->settings);
  stall_bind(&self->stall, store);
  restarts_bind(&self->restarts, store, &self->distribution);
  side_searches_bind(&self->sides, store);
  if (self->settings.descends) {
    archive_integer(store, "cns/descent/probed", &self->probed);
    descents_bind(&self->descents, store);
  }
  if (self->settings.constraints->count)
    lagrangian_bind(&self->lagrangian, store);
  if (self->settings.remembers)
    memo_bind(&self->memo, store);
  if (self->settings.surrogate && !store->mismatch)
    surrogate_bind(&self->surrogate, store, search_size(self).samples);
}

/* A system may have randomness of its own, which no draw reveals. Scoring one point twice does, and
 * generations 0, 7, 63, 511 and so on spend a sample on that. */
bool search_wants_twins(const search *self) {
  uint64_t number = (uint64_t)self->generations + 1;
  bool due = !(number & (number - 1)) && __builtin_ctzll(number) % 3 == 0;
  if (descents_are_under_way(&self->descents) && !self->settings.slots)
    return !self->probed;
  return due && !self->answer.noisy && !self->surrogate.count && !(self->probed && number == 1) &&
         (!self->surrogate.model.terms || self->settings.adapts_surrogate);
}

bool search_uses_surrogate(const search *self) {
  return self->settings.surrogate && self->restarts.kind != SCAN &&
         (self->surrogate.count ||
          !descents_suffice(&self->descents, &self->restarts, &self->distribution)) &&
         (!self->answer.noisy || self->surrogate.count);
}

/* Earlier evaluations take the place of a start that the job does not give. With noise from the
 * first, the answer's duel scores it. */
bool search_wants_start(const search *self) {
  const cns_settings *settings = &self->settings;
  return settings->scores_start && !self->generations && !self->probed && !self->surrogate.count &&
         !self->answer.noisy && (!settings->evaluations || settings->space.has_own_start);
}

bool search_wants_probe(const search *self) {
  return self->answer.noisy && search_size(self).rollouts == 1 &&
         effort_wants_probe(&self->settings, self->generations);
}

size_t search_sides(const search *self) {
  return self->restarts.kind == NARROW && !self->answer.noisy ? (size_t)self->sides.begun : 0;
}

bool search_bears_infeasible(const search *self, error *err) {
  return self->barren < MOST_WITHOUT_FEASIBLE ||
         FAIL(err, STATUS_FAILED,
              "no sample met the constraints of %s in %" PRId64 " generations; start the search "
              "where they hold, or raise cns.rejections",
              self->settings.system->table.name, self->barren);
}

void search_meet_noise(search *self, const population *scored) {
  self->answer.noisy = true;
  descents_abandon(&self->descents);
  if (self->restarts.count)
    answer_hold(&self->answer);
  else
    answer_defend(&self->answer, scored);
}

void search_count(search *self) {
  self->generations++;
  restarts_observe(&self->restarts, &self->population, self->answer.noisy);
}

void search_report(search *self, outcome *result) {
  columns_fill(&self->population, &self->distribution, self->restarts.count, result);
  search_count(self);
}

/* With no score to go by, the search tries deviations 2, 1/2, 4, 1/4 ... times what they were. */
static void vary_spread(search *self) {
  const int period = 41;
  int turn = (int)((self->barren - 1) % period) + 1;
  distribution_widen(&self->distribution, ldexp(1, turn == period ? period / 2
                                                   : turn % 2     ? turn
                                                                  : -turn));
}

/* Returns how this search ended, if it did. */
static int follow_gradient(search *self, rollout_halves halves) {
  const double in_noise = 2, widest = self->settings.robust_noise ? 1 : 0.5;
  selection *chosen = &self->selection;
  chosen->patient = self->restarts.count && self->restarts.kind == BROAD;
  distribution_learn(&self->distribution, self->population.samples, chosen);
  /* Wider samples differ by more, and a search that noise has let shrink would never recover. */
  if (halves.count && !selection_is_flat(chosen) && self->settings.max_effort > 1 &&
      effort_observe(&self->effort, &self->settings, halves) &&
      distribution_extent(&self->distribution, INFINITY).width < widest)
    distribution_widen(&self->distribution, in_noise);

  /* With constraints, what is ranked changes from one generation to the next. */
  double record = self->settings.constraints->count ? NAN : self->restarts.record;
  /* A start on a thin valley's floor stays ahead for long, and is no reason to give up. */
  if (self->settings.waits_for_gains && !self->restarts.count && !self->descents.so_far.count &&
      !isnan(record))
    record = fmin(self->stall.best, chosen->order[0].loss);
  return stall_observe(&self->stall, &self->distribution, chosen, record, self->restarts.count) ||
                 (self->restarts.count != self->settings.restarts &&
                  descents_supersede(&self->descents, &self->restarts, &self->distribution))
             ? CONVERGED
             : SEARCHING;
}

void search_learn(search *self, uint64_t key, rollout_halves halves) {
  population *scored = &self->population;
  size_t own = scored->count - scored->side_count * self->sides.samples;
  side_searches_learn(&self->sides, scored, &self->restarts, key_child(key, KEY_RESET));
  if (self->settings.constraints->count)
    lagrangian_apply(&self->lagrangian, scored, self->answer.noisy);
  bool looks_ahead = self->settings.looks_ahead && search_uses_surrogate(self);
  int ahead = looks_ahead ? lookahead_take(&self->surrogate, scored) : 0;
  selection_weigh(&self->selection, scored->losses, own);
  self->barren = isfinite(self->selection.order[0].loss) ? 0 : self->barren + 1;
  if (self->restarts.kind == SCAN)
    self->ending = restarts_scan_is_over(&self->restarts) ? CONVERGED : SEARCHING;
  else if (self->barren)
    vary_spread(self);
  else
    self->ending = follow_gradient(self, halves);
  if (ahead && self->ending == SEARCHING)
    lookahead_run(&self->surrogate, ahead, &self->distribution, &self->selection,
                  key_child(key, KEY_LOOKAHEAD));
  if (!distribution_is_sound(&self->distribution))
    self->ending = DIVERGED;
}

static void restart_if_due(search *self, uint64_t key) {
  /* A restart in a bad place must not fail a run that has an answer. */
  bool lost =
      self->barren == MOST_ASTRAY && self->restarts.count && self->restarts.record != INFINITY;
  if ((self->ending == SEARCHING && !lost) || self->restarts.count == self->settings.restarts)
    return;
  self->ending = SEARCHING;
  self->effort = (effort){0};
  restarts_begin(&self->restarts, &self->distribution, key, lost);
  if (self->restarts.kind == NARROW && !lost)
    side_searches_begin(&self->sides, &self->restarts, key);
  stall_reset(&self->stall);
  answer_hold(&self->answer);
  quadratic_forget(&self->surrogate.model);
  lagrangian_reset(&self->lagrangian);
}

void search_follow(search *self, uint64_t key) {
  answer_follow(&self->answer, &self->distribution, &self->population,
                self->lagrangian.centre_is_inside);
  restart_if_due(self, key_child(key, KEY_RESET));
  if (self->ending == SEARCHING)
    descents_consider(&self->descents, &self->restarts, &self->distribution,
                      key_child(key, KEY_DESCENT));
}

void search_after_probes(search *self, uint64_t key) {
  const descents *all = &self->descents;
  if (descents_are_under_way(all) || self->answer.noisy)
    return;
  if (self->settings.system->has_residuals && !self->settings.restarts &&
      all->descent.now.converged)
    self->ending = CONVERGED;
  /* The sampling begins where the first descent ended. */
  if (!self->generations && !self->settings.slots && isfinite(self->restarts.record)) {
    size_t d = self->settings.space.counts[NUMBERS];
    double *spread = allocate(d, sizeof *spread);
    for (size_t i = 0; i < d; i++)
      spread[i] = 0.5 * restarts_reach(&self->restarts, i);
    distribution_reset(&self->distribution, key_child(key, KEY_RESET), self->restarts.home, spread);
    free(spread);
  }
  descents_consider(&self->descents, &self->restarts, &self->distribution,
                    key_child(key, KEY_DESCENT));
}

void search_conclude(const search *self, outcome *result) {
  result->failure = self->population.failed ? &self->population.failure : NULL;
  result->exact =
      !self->answer.noisy && constraints_are_met_at(self->settings.constraints, self->answer.loss);
  if (result->exact)
    result->score = -simulator_sign(self->settings.system) * self->answer.loss;
  else if (!self->answer.noisy && self->settings.constraints->count)
    result->score = NAN;
}

stop_reason search_ending(const search *self) {
  int64_t ending = self->ending;
  if (search_uses_memo(self) && memo_ending(&self->memo))
    return memo_ending(&self->memo);
  if (!self->settings.space.dimension && self->generations)
    return STOP_EXHAUSTED;
  return ending == SEARCHING ? STOP_NONE : ending == CONVERGED ? STOP_CONVERGED : STOP_DIVERGED;
}
