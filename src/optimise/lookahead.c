#include "optimise/lookahead.h"

#include "base/pcg.h"

/* Our own, tuned on BBOB's instances 1 to 15. */
static const double least_agreement = 0.7, most_generations = 3;

int lookahead_take(surrogate *self, const population *scored) {
  bool any_failed = false, is_resting = self->idle;
  for (size_t i = 0; i < scored->count; i++)
    any_failed |= !isfinite(scored->losses[i]);
  size_t added = surrogate_add(self, scored);
  double agreement =
      is_resting || any_failed || !self->model.terms ? 0 : quadratic_agreement(&self->model, added);
  bool had_model = self->model.terms;
  double trust = fmax(agreement - least_agreement, 0) / (1 - least_agreement);
  int generations = (int)(most_generations * trust);
  surrogate_account(self, generations > 0 || !had_model);
  if (!self->idle)
    quadratic_fit(&self->model);
  return self->model.terms ? generations : 0;
}

void lookahead_run(const surrogate *self, int generations, distribution *target,
                   const selection *chosen, uint64_t key) {
  const cns_settings *settings = target->settings;
  size_t count = chosen->count;
  selection modelled = {chosen->rule, chosen->rate, chosen->patient, .full_rate = chosen->full_rate,
                        .repels = chosen->repels};
  population drawn;
  population_create(&drawn, settings);
  population_begin(&drawn, count);
  for (int turn = 0; turn < generations && distribution_is_sound(target); turn++) {
    distribution_draw(target, key_child(key, (uint64_t)turn), drawn.samples);
    for (size_t i = 0; i < count; i++)
      drawn.losses[i] =
          quadratic_predict(&self->model, population_part(&drawn, NUMBERS, i, 1).points);
    selection_weigh(&modelled, drawn.losses, count);
    distribution_learn(target, drawn.samples, &modelled);
  }
  population_destroy(&drawn);
  selection_destroy(&modelled);
}
