/* Conjugate natural selection (Raab, de Alfaro and Liu, 2022), as an algorithm: draw samples, score
 * them, move the distribution along its natural gradient, and restart when that gains no more. */
#include "base/text.h"
#include "optimise/arrival.h"
#include "optimise/generation.h"

#include <stdlib.h>

typedef struct {
  search search;
  generation_plan plan;
  arrivals arrivals; /* in place of that, if the settings have slots */
} cns;

static search *search_of(void *state) {
  return &((cns *)state)->search;
}

static void destroy(void *state) {
  cns *self = state;
  arrivals_destroy(&self->arrivals);
  search_destroy(&self->search);
  free(self);
}

static void *create(algorithm_setup *setup, error *err) {
  cns *self = allocate(1, sizeof *self);
  if (search_create(&self->search, setup, err) &&
      (!self->search.settings.slots ||
       arrivals_create(&self->arrivals, &self->search, &setup->slots, err)))
    return self;
  destroy(self);
  return NULL;
}

static void bind(void *state, archive *store, const void *stored) {
  cns *self = state;
  search_bind(&self->search, store, stored);
  if (self->search.settings.slots && !store->mismatch)
    arrivals_bind(&self->arrivals, store);
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  cns *self = state;
  return generation_ask(&self->plan, &self->search, key, round, err);
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  cns *self = state;
  generation_tell(&self->plan, &self->search, key, result);
}

static size_t settled_slot(void *state) {
  return arrivals_settled(&((cns *)state)->arrivals);
}

static void arrive(void *state, size_t slot, outcome *result) {
  arrivals_take(&((cns *)state)->arrivals, slot, result);
}

static const void *recommend(void *state) {
  return search_of(state)->answer.state;
}

static stop_reason finished(void *state) {
  const cns *self = state;
  return arrivals_are_awaited(&self->arrivals) ? STOP_NONE : search_ending(&self->search);
}

static void scoring(void *state, answer_scoring *result) {
  const search *self = search_of(state);
  *result = (answer_scoring){.length = self->settings.steps,
                             .scores = self->settings.scores,
                             .known = !self->answer.feasible,
                             .mean = NAN,
                             .standard_error = NAN};
  const constraint_list *limits = self->settings.constraints;
  result->outputs =
      self->answer.noisy || !isfinite(self->answer.loss) ? NULL : self->answer.outputs;
  if (self->answer.noisy || !(self->settings.remembers || limits->count) ||
      !constraints_are_met_at(limits, self->answer.loss))
    return;
  result->recorded = true;
  result->known = self->answer.loss == self->memo.imported_loss;
  result->mean = -simulator_sign(self->settings.system) * self->answer.loss;
  result->standard_error = 0;
}

static void forget_failures(void *state) {
  memo_forget_failures(&search_of(state)->memo);
}

static const void *answer_values(const search *self) {
  return (const char *)self->answer.state + self->settings.space.field->offset;
}

static const double *standard_errors_of(void *state) {
  const search *self = search_of(state);
  return standard_errors_at(&self->descents.errors, answer_values(self));
}

/* A start that a whole search could not beat is a good one. Before that, little has been shown. */
static void doubts(void *state, char **text) {
  const int64_t enough_generations = 10;
  const search *self = search_of(state);
  if (self->descents.errors.space)
    standard_errors_doubts(&self->descents.errors, answer_values(self),
                           &self->settings.system->parameters, text);
  if (self->lacks_shaping)
    text_append(text, "cns.shaping had no effect, since no score had an output %s\n",
                self->settings.shaping);
  if (self->settings.scores_start && self->settings.space.has_own_start &&
      self->generations >= enough_generations && !self->restarts.count &&
      !self->descents.so_far.converged && !finished(state) && answer_is_start(&self->answer))
    text_append(text, "the answer is the start, since the search had found nothing better by the "
                      "end; if the start is close, give it a smaller cns.sigma or spread\n");
}

static void advise(void *state, int working, char **text) {
  const cns_settings *settings = &search_of(state)->settings;
  if (settings->samples * (size_t)settings->rollouts % (size_t)working && !settings->parallel)
    text_append(text,
                "For %d working ranks, parallel = %d shares a generation evenly. The job has %zu "
                "samples, and its results depend on that, never on the ranks.\n",
                working, working, settings->samples);
  if (settings->restarts && settings->max_samples > settings->samples)
    text_append(text, "Restarts double the samples, up to %zu.\n", settings->max_samples);
}

const algorithm cns_algorithm = {.table = "cns",
                                 .width_key = "cns.samples",
                                 .takes_constraints = true,
                                 .takes_evaluations = true,
                                 .takes_totals = true,
                                 .asks_for_points = true,
                                 .answers_with_best = true,
                                 .slots_key = "cns.order",
                                 .create = create,
                                 .admits = cns_settings_admit,
                                 .destroy = destroy,
                                 .bind = bind,
                                 .ask = ask,
                                 .tell = tell,
                                 .settled_slot = settled_slot,
                                 .arrive = arrive,
                                 .answer = recommend,
                                 .finished = finished,
                                 .scoring = scoring,
                                 .forget_failures = forget_failures,
                                 .standard_errors = standard_errors_of,
                                 .doubts = doubts,
                                 .advise = advise};
