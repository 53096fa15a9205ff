/* The optimiser as the engine sees it: the portfolio, behind rounds or behind slots. */
#include "base/text.h"
#include "optimise/isotropic/isotropic.h"
#include "optimise/isotropic/settings.h"
#include "optimise/memory.h"
#include "optimise/slots.h"

#include <stdlib.h>

typedef struct {
  portfolio search;
  batch round;
  slot_table slots; /* in place of that, by arrival */
} optimiser;

static portfolio *search_of(void *state) {
  return &((optimiser *)state)->search;
}

static void destroy(void *state) {
  optimiser *self = state;
  slots_destroy(&self->slots);
  batch_destroy(&self->round);
  portfolio_destroy(&self->search);
  free(self);
}

static void *create(algorithm_setup *setup, error *err) {
  optimiser *self = allocate(1, sizeof *self);
  if (!portfolio_create(&self->search, setup, err) ||
      !slots_create(&self->slots, &self->search, err)) {
    destroy(self);
    return NULL;
  }
  batch_create(&self->round, &self->search.settings);
  setup->slots = (trial_round){self->slots.trials, self->slots.count};
  return self;
}

static void bind(void *state, archive *store, const void *stored) {
  optimiser *self = state;
  portfolio_bind(&self->search, store, stored);
  if (self->slots.count && !store->mismatch)
    slots_bind(&self->slots, store);
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  optimiser *self = state;
  bool ok = portfolio_propose(&self->search, key, &self->round, err);
  *round = (trial_round){&self->round.trial, self->round.trial.rows > 0};
  return ok;
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  optimiser *self = state;
  batch_take(&self->round, &self->round.trial, 0, 0);
  batch_finish(&self->round);
  portfolio_observe(&self->search, &self->round, result);
}

static size_t settled_slot(void *state) {
  return slots_settled(&((optimiser *)state)->slots);
}

static void arrive(void *state, size_t slot, outcome *result) {
  slots_arrive(&((optimiser *)state)->slots, slot, result);
}

static const void *recommend(void *state) {
  portfolio *self = search_of(state);
  const void *balanced = has_front(self) ? shown_state(&self->trading.shown) : NULL;
  return balanced ? balanced : self->evaluator.answer.state;
}

static const front_view *front_of(void *state) {
  return shown_view(&search_of(state)->trading.shown);
}

/* A front's members have had their repeats, and one score more would say nothing of it. */
static void score_front(void *state, answer_scoring *result) {
  portfolio *self = search_of(state);
  const front_view *view = front_of(state);
  result->known = true;
  result->mean = view->rows ? shown_volume(&self->trading.shown) : NAN;
  result->standard_error = 0;
  result->outputs = view->rows ? view->outputs + view->balanced * self->settings.outputs_told
                    : isfinite(self->evaluator.answer.loss) ? self->evaluator.answer.outputs
                                                            : NULL;
}

static stop_reason finished(void *state) {
  const optimiser *self = state;
  return slots_are_busy(&self->slots) ? STOP_NONE : portfolio_ending(&self->search);
}

static void scoring(void *state, answer_scoring *result) {
  const search_settings *settings = &search_of(state)->settings;
  const answer *best = &search_of(state)->evaluator.answer;
  *result = (answer_scoring){.length = settings->steps,
                             .scores = settings->scores,
                             .known = !best->feasible,
                             .mean = NAN,
                             .standard_error = NAN,
                             .outputs = isfinite(answer_record(best)) ? best->outputs : NULL};
  if (settings->system->objectives.count) {
    score_front(state, result);
    return;
  }
  if (best->noisy || !(settings->remembers || settings->constraints->count) ||
      !constraints_are_met_at(settings->constraints, best->loss))
    return;
  result->recorded = true;
  result->mean = -simulator_sign(settings->system) * best->loss;
  result->standard_error = 0;
}

static void retry_failures(void *state) {
  portfolio *self = search_of(state);
  point_archive_retry_failures(&self->evaluator.archive);
  if (self->evaluator.archive.to_retry)
    listing_begin(&self->listing, &self->evaluator);
}

static const double *standard_errors_of(void *state) {
  return standard_errors_of_answer(&search_of(state)->errors);
}

/* A start that a whole search could not beat is a good one. Before that, little has been shown. */
static bool start_is_in_doubt(void *state) {
  const int64_t enough_generations = 10;
  const portfolio *self = search_of(state);
  const evaluator *known = &self->evaluator;
  return !has_front(self) && self->settings.scores_start && self->settings.space.has_own_start &&
         known->has_score && known->generation >= enough_generations && !known->search &&
         !self->local.converged && !finished(state) && answer_is_start(&known->answer);
}

static bool front_runs_off(const portfolio *self) {
  const double far = 1e15; /* in first spreads */
  const point_table *members = &self->trading.front.members;
  const search_space *space = &self->settings.space;
  for (size_t row = 0; row < members->count; row++)
    for (size_t i = 0; i < space->counts[NUMBERS]; i++)
      if (isinf(axis_range(&space->axes[i])) &&
          fabs(point_coordinates(members, NUMBERS, row)[i]) > far * space->first_spread[i])
        return true;
  return false;
}

static void doubts(void *state, char **text) {
  const portfolio *self = search_of(state);
  standard_errors_doubts(&search_of(state)->errors, text);
  if (self->evaluator.imports_refuted)
    text_append(text, "start.evaluations was set aside, since this model does not give its best "
                      "point the score that the file does\n");
  if (self->cns.lacks_shaping)
    text_append(text, "cns.shaping had no effect, since no score had an output %s\n",
                self->settings.shaping);
  if (start_is_in_doubt(state))
    text_append(text, "the answer is the start, since the search had found nothing better by the "
                      "end; if the start is close, give it a smaller cns.sigma or spread\n");
}

/* Under constraints the loss may well be a constant. */
static char *refusal(void *state) {
  const portfolio *self = search_of(state);
  if (front_runs_off(self))
    return text_copy("the front has no end, since a parameter of it has grown by 15 decades; give "
                     "the parameters bounds");
  if (has_front(self) && !front_of(state)->rows)
    return text_copy("under this noise no point of the front has been confirmed by its repeats; "
                     "raise stop.cost, or average more in each evaluation");
  return self->ending == SEARCH_CONVERGED && !self->settings.constraints->count &&
                 restarts_saw_no_change(&self->restarts) && answer_is_start(&self->evaluator.answer)
             ? search_flat_refusal(self->settings.system)
             : NULL;
}

static void advise(void *state, int working, char **text) {
  const search_settings *settings = &search_of(state)->settings;
  if (settings->samples * (size_t)settings->rollouts % (size_t)working && !settings->parallel)
    text_append(text,
                "For %d working ranks, parallel = %d shares a generation evenly. The job has %zu "
                "samples, and its results depend on that, never on the ranks.\n",
                working, working, settings->samples);
  if (settings->restarts && settings->max_samples > settings->samples)
    text_append(text, "Restarts double the samples, up to %zu.\n", settings->max_samples);
}

static const algorithm *substitute(const simulator *system, const options *job) {
  return isotropic_takes(system, job) ? &isotropic_algorithm : NULL;
}

const algorithm cns_algorithm = {.table = "cns",
                                 .width_key = "cns.samples",
                                 .takes_constraints = true,
                                 .takes_any_parameter = true,
                                 .takes_evaluations = true,
                                 .takes_totals = true,
                                 .asks_for_points = true,
                                 .answers_with_best = true,
                                 .slots_key = "cns.order",
                                 .create = create,
                                 .substitute = substitute,
                                 .admits = search_admit,
                                 .destroy = destroy,
                                 .bind = bind,
                                 .ask = ask,
                                 .tell = tell,
                                 .settled_slot = settled_slot,
                                 .arrive = arrive,
                                 .answer = recommend,
                                 .finished = finished,
                                 .scoring = scoring,
                                 .retry_failures = retry_failures,
                                 .standard_errors = standard_errors_of,
                                 .refusal = refusal,
                                 .front = front_of,
                                 .doubts = doubts,
                                 .advise = advise};
