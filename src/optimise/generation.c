#include "optimise/generation.h"

#include "base/pcg.h"
#include "optimise/descent_round.h"

#include <stdlib.h>

static void draw(search *self, uint64_t key, size_t count) {
  population *samples = &self->population;
  size_t sides = search_sides(self);
  if (self->surrogate.count) {
    population_redraw(samples, &self->distribution, key, count);
  } else if (sides) {
    population_begin(samples, count);
    population_draw_part(samples, &self->distribution, key, 0, count - sides * self->sides.samples);
    side_searches_draw(&self->sides, samples, key_child(key, count + 1));
  } else {
    population_draw(samples, &self->distribution, key, count);
  }
}

static void plan_trial(search *self, uint64_t key, size_t rollouts) {
  population *samples = &self->population;
  bool duels = answer_wants_duel(&self->answer, &self->distribution, samples, self->generations);
  population_plan(samples, key, rollouts, duels ? EXTRA_ROWS : 0);
  if (duels)
    answer_write_duel(&self->answer, &self->distribution,
                      population_row(samples, samples->listed_count));
}

bool generation_ask(generation_plan *plan, search *self, uint64_t key, trial_round *round,
                    error *err) {
  population *samples = &self->population;
  generation_size size = search_size(self);
  bool descends = descents_are_under_way(&self->descents);
  /* The memo has no residuals. */
  bool wants_residuals = descends && self->settings.system->has_residuals;
  plan->is_filtered = search_uses_memo(self) && !wants_residuals;
  plan->probes = descends ? descent_round_list(self, key_child(key, KEY_SAMPLES)) : 0;
  plan->is_listing =
      plan->is_filtered && !descends && memo_wants_listing(&self->memo) && !self->surrogate.count;
  if (plan->is_listing)
    memo_list_unknown(&self->memo, samples, size.samples);
  else if (!descends)
    draw(self, surrogate_key(&self->surrogate, key_child(key, KEY_SAMPLES)), size.samples);
  if (!samples->failed && !plan->is_listing && !descends && !samples->listed_count &&
      !search_bears_infeasible(self, err))
    return false;
  plan->has_twins =
      !plan->is_listing && search_wants_twins(self) && samples->listed_count > (descends ? 1 : 2);
  if (plan->has_twins)
    population_repeat_last(samples);
  plan->is_modelled = search_uses_surrogate(self) && !self->settings.looks_ahead &&
                      !plan->is_listing && !descends && !self->surrogate.idle &&
                      !(plan->has_twins && self->settings.adapts_surrogate);
  if (plan->is_modelled)
    surrogate_choose(&self->surrogate, &self->distribution, samples);
  if (search_wants_start(self))
    population_list_start(samples);
  plan->is_probe = search_wants_probe(self);
  plan_trial(self, key_child(key, KEY_ROLLOUTS), descends ? 1 : size.rollouts + plan->is_probe);
  samples->trial.wants_residuals = wants_residuals;
  trial *work = plan->is_filtered ? memo_filter(&self->memo, &samples->trial, plan->has_twins)
                                  : &samples->trial;
  *round = (trial_round){work, work->rows > 0};
  if (samples->failed)
    *err = samples->failure;
  return !samples->failed;
}

static bool twins_agree(search *self) {
  const population *scored = &self->population;
  const size_t *twins = scored->listed + scored->listed_count - 2;
  bool agree = answer_take_twins(&self->answer, scored->losses[twins[0]], scored->losses[twins[1]]);
  for (size_t i = 0;
       isfinite(scored->losses[twins[0]]) && i < self->settings.constraints->output_count; i++)
    agree &= outputs_agree(population_outputs(scored, twins[0])[i],
                           population_outputs(scored, twins[1])[i]);
  return agree;
}

/* A point that breaks the constraints loses, as one that fails does. */
static double duel_loss(population *scored, size_t row) {
  const constraint_list *limits = scored->settings->constraints;
  double *outputs = allocate(limits->output_count, sizeof *outputs);
  population_read_outputs(scored, row, outputs);
  double loss =
      constraints_violation(limits, outputs) ? INFINITY : population_loss(scored, row, 0, 1);
  free(outputs);
  return loss;
}

static void take_scores(const generation_plan *plan, search *self) {
  population *scored = &self->population;
  size_t rows = scored->listed_count;
  const size_t *listed = scored->listed;
  if (plan->is_filtered)
    memo_complete(&self->memo, &scored->trial);
  for (size_t row = 0; row < rows; row++) {
    scored->losses[listed[row]] = population_loss(scored, row, 0, 1);
    if (self->settings.constraints->count)
      population_read_outputs(scored, row, population_outputs(scored, listed[row]));
  }
  if ((scored->trial.drew || (plan->has_twins && !twins_agree(self))) && !self->answer.noisy)
    search_meet_noise(self, scored);
  size_t best = 0;
  for (size_t row = 1; row < rows; row++)
    best = population_standing(scored, listed[row]) < population_standing(scored, listed[best])
               ? row
               : best;
  if (rows)
    answer_offer(&self->answer, population_row(scored, best),
                 population_standing(scored, listed[best]),
                 population_outputs(scored, listed[best]));
  if (scored->trial.rows > rows)
    answer_take_duel(&self->answer, duel_loss(scored, rows) - duel_loss(scored, rows + 1));
}

/* Once the true scores have been reported. */
static void shape_losses(search *self) {
  population *scored = &self->population;
  const trial *done = &scored->trial;
  size_t width = self->settings.outputs_told;
  double weight = -simulator_sign(self->settings.system) / (double)done->columns;
  self->lacks_shaping = true;
  for (size_t column = 0; done->outputs && column < done->columns; column++)
    for (size_t row = 0; row < scored->listed_count; row++) {
      double added = done->outputs[(column * done->rows + row + 1) * width - 1];
      scored->losses[scored->listed[row]] += isfinite(added) ? weight * added : 0;
      self->lacks_shaping &= isnan(added) != 0;
    }
}

static void learn(const generation_plan *plan, search *self, uint64_t key) {
  const population *scored = &self->population;
  rollout_halves halves = {.are_probes = plan->is_probe};
  if (self->answer.noisy && !plan->is_modelled && scored->trial.columns > 1) {
    halves.count = scored->listed_count;
    halves.even = allocate(2 * halves.count, sizeof(double));
    halves.odd = halves.even + halves.count;
  }
  for (size_t row = 0; row < halves.count; row++) {
    halves.even[row] = population_loss(scored, row, 0, 2);
    halves.odd[row] = population_loss(scored, row, 1, 2);
  }
  search_learn(self, key, halves);
  free(halves.even);
}

void generation_tell(const generation_plan *plan, search *self, uint64_t key, outcome *result) {
  take_scores(plan, self);
  if (plan->probes) {
    if (descent_round_tell(self, plan->probes, result)) {
      search_count(self);
      search_learn(self, key, (rollout_halves){0});
      search_follow(self, key);
    }
    search_after_probes(self, key);
    search_conclude(self, result);
    return;
  }
  uint64_t samples_key = surrogate_key(&self->surrogate, key_child(key, KEY_SAMPLES));
  if (plan->is_modelled && !surrogate_take(&self->surrogate, samples_key, &self->population))
    return;
  search_report(self, result);
  if (self->settings.shaping)
    shape_losses(self);
  if (plan->is_modelled)
    surrogate_complete(&self->surrogate, &self->population);
  else if (search_uses_surrogate(self) && self->settings.adapts_surrogate &&
           !self->settings.looks_ahead)
    surrogate_watch(&self->surrogate, &self->population);
  /* Points from the list were not drawn, and say nothing of the gradient. */
  if (!plan->is_listing)
    learn(plan, self, key);
  search_follow(self, key);
  search_conclude(self, result);
}
