#include "bayes/posterior/sampler.h"

#include "base/text.h"
#include "bayes/posterior/doubts.h"
#include "bayes/posterior/refit.h"
#include "numerics/algebra.h"

#include <stdlib.h>

/* The constants are our own. A stage ends early if the prior rules out so many draws for each that
 * it allows; and a round, so that a stop need not wait for it. */
enum { TRIES_PER_POINT = 100, TRIES_PER_ROUND = 20000, TRIES_AT_ONCE = 256 };
enum { LEAST_ADDED = 100, STAGES_OF_LEAP = 5 };
/* A proposal is kept while this share of its draws is effective. */
static const double good_enough = 0.75;

static size_t dimension_of(const sampler *self) {
  return self->model->prior->dimension;
}

/* An estimate for a run that spends all its patience: the points, and the tables of the fits. */
static double bytes(const posterior_settings *settings, size_t dimension) {
  double terms = (double)quadratic_terms(dimension), particles = (double)settings->particles;
  double points = (double)(settings->patience + settings->width) + 50 * particles;
  return sizeof(double) * (3 * points * (double)(dimension + 8) +
                           (3000 + 4 * particles + 2 * terms) * (terms + MOST_COMPONENTS));
}

static void begin_stage(sampler *self, const charted_proposal *source, size_t size) {
  draws_begin_stage(&self->draws, source, round_up(size, self->settings->width));
}

static void weigh(sampler *self) {
  weighing_destroy(&self->weighing);
  weighing_create(&self->weighing, &self->draws,
                  precision_among(self->settings, dimension_of(self)));
  self->gaps.count = 0;
  if (self->tempering.has_leapt)
    weighing_find_gaps(&self->weighing, &self->draws, &self->search.trails, &self->gaps);
}

/* Differences mean nothing under noise, or on a grid. */
static bool may_search(const sampler *self) {
  bool may = self->settings->leaps && !self->model->drew;
  for (size_t j = 0; j < dimension_of(self); j++)
    may &= !self->model->prior->unknowns[j].axis.steps.step;
  return may;
}

static void *create(const posterior_settings *settings, scorer *model) {
  sampler *self = allocate(1, sizeof *self);
  *self = (sampler){settings, model, .gaps = {model->prior->dimension}};
  search_create(&self->search, settings, model);
  draws_create(&self->draws, model->prior);
  double scouts = settings->effort * (100 + 12 * (double)dimension_of(self));
  begin_stage(self, NULL,
              may_search(self)
                  ? (size_t)ceil(scouts)
                  : larger(tempering_least_size(dimension_of(self)), settings->particles));
  weigh(self);
  return self;
}

static void destroy(void *state) {
  sampler *self = state;
  weighing_destroy(&self->weighing);
  draws_destroy(&self->draws);
  search_destroy(&self->search);
  free(self->gaps.values);
  free(self);
}

/* What the stage under way still lacks. */
static size_t points_wanted(const sampler *self) {
  return (size_t)draws_stage(&self->draws)->end - self->draws.count;
}

static int64_t tries_left(const sampler *self) {
  const stage *own = draws_stage(&self->draws);
  return TRIES_PER_POINT * (own->end - own->first) - own->tried;
}

/* The points that a stage at the posterior adds: as many as the checks ask for, but no more than
 * there are, since the proposal still improves. */
static size_t size_at_end(const sampler *self) {
  const double to_spare = 1.05, for_gaps = 0.25;
  const weighing *found = &self->weighing;
  /* The next points are worth what the last were, or else what all have been. */
  double count =
      fmin((double)found->points.count, found->effective / draws_last_efficiency(&self->draws));
  size_t wanted = (size_t)fmin(
      count * to_spare * fmax(found->shortfall - 1, self->gaps.count ? for_gaps : 0),
      (double)self->draws.count * (draws_last_efficiency(&self->draws) < good_enough ? 0.5 : 1));
  return larger(smaller(wanted, self->settings->patience / 4), LEAST_ADDED);
}

static void propose_next(sampler *self, charted_proposal *next) {
  const draws *scored = &self->draws;
  const mode_list *modes = &self->search.modes;
  size_t size;
  if (!self->tempering.has_leapt) {
    size = tempering_propose(&self->tempering, self->settings, scored, modes, next);
    size = self->tempering.reached < 1 ? size : larger(size, size_at_end(self));
  } else {
    draws_last_proposal(scored, next);
    if (draws_last_efficiency(scored) < good_enough || self->weighing.has_thin_tail ||
        weighing_has_long_tails(&self->weighing) || self->gaps.count)
      refit(scored, &self->weighing, &self->gaps, modes, next);
    size = size_at_end(self);
  }
  begin_stage(self, next, size);
}

static void end_stage(sampler *self) {
  if (self->search.stage == SEARCH_NOT_BEGUN && may_search(self)) {
    search_begin(&self->search);
    for (size_t i = 0; i < self->draws.count; i++) {
      const draw *each = &self->draws.items[i];
      scouts_add(&self->search.scouts,
                 &(scored_point){draws_point(&self->draws, i), each->log_prior, each->loss});
    }
    return;
  }
  tempering_advance(&self->tempering, self->settings, &self->draws, self->model->scored);
  self->has_converged =
      self->tempering.reached == 1 && self->weighing.shortfall <= 1 && !self->gaps.count;
  if (self->has_converged)
    return;
  charted_proposal next = charted_create(self->model->prior);
  propose_next(self, &next);
  charted_destroy(&next);
}

/* Where the loss was too rough for climbing, its modes are only kept in mind. */
static void end_search(sampler *self) {
  const mode_list *modes = &self->search.modes;
  size_t d = dimension_of(self);
  if (!modes->table.count || self->search.is_cut_short) {
    begin_stage(self, NULL, larger(tempering_least_size(d), self->settings->particles));
    return;
  }
  charted_proposal next = charted_create(self->model->prior);
  cloud peaks = modes_cloud(modes);
  modes_chart(modes, next.chart);
  chart_turn(next.chart, &peaks);
  modes_propose(modes, next.chart, 1, &next.mixture);
  tempering_leap(&self->tempering, STAGES_OF_LEAP, self->model->scored);
  begin_stage(self, &next, (size_t)((200 + 15 * (double)d) * sqrt((double)peaks.count)));
  cloud_destroy(&peaks);
  charted_destroy(&next);
}

static bool is_searching(const sampler *self) {
  return self->search.stage == SEARCH_UNDER_WAY;
}

static void bind(void *state, archive *store) {
  sampler *self = state;
  search_bind(&self->search, store);
  draws_bind(&self->draws, store);
  tempering_bind(&self->tempering, store);
  archive_integer(store, "posterior/draws/has_converged", &self->has_converged);
  if (store->loading && !store->mismatch)
    weigh(self);
}

static bool propose(void *state, error *err) {
  sampler *self = state;
  scorer *model = self->model;
  if (is_searching(self))
    return search_propose(&self->search, err);
  size_t d = dimension_of(self), wanted = points_wanted(self);
  double *points = allocate(TRIES_AT_ONCE * d, sizeof *points);
  bool ok = true;
  while (ok && !scorer_is_full(model, wanted) &&
         model->points.count - model->trial.rows < TRIES_PER_ROUND &&
         (int64_t)model->points.count < tries_left(self)) {
    size_t count = smaller(TRIES_AT_ONCE, (size_t)tries_left(self) - model->points.count);
    for (size_t i = 0; i < count; i++)
      draws_propose(&self->draws, scorer_key(model, KEY_DRAWS), (int64_t)(model->points.count + i),
                    points + i * d);
    ok = scorer_add(model, points, count, wanted, err);
  }
  free(points);
  return ok;
}

static method_progress take(void *state, const scored_point *points, size_t count) {
  sampler *self = state;
  method_progress now = {.components = (double)draws_stage(&self->draws)->count};
  if (is_searching(self)) {
    int64_t begun = self->search.begun;
    search_take(&self->search, points, count);
    if (!is_searching(self))
      end_search(self);
    now.is_generation = !is_searching(self) || !begun;
  } else {
    bool is_worn_out = (int64_t)count >= tries_left(self);
    draws_add(&self->draws, points, count, is_worn_out);
    weigh(self);
    now.is_generation = self->model->trial.rows || is_worn_out;
    if (!points_wanted(self))
      end_stage(self);
  }
  now.temperature = self->tempering.reached;
  now.effective = self->weighing.effective;
  return now;
}

static bool has_too_many_modes(const sampler *self) {
  return modes_notable(&self->search.modes) > MOST_MODES;
}

static char *fault(void *state) {
  const sampler *self = state;
  if (has_too_many_modes(self))
    return text_format("the posterior has more than %d modes; remove its symmetries, as by putting "
                       "values in order or making phases periodic",
                       MOST_MODES);
  if (self->has_converged)
    return NULL;
  if (self->search.stage != SEARCH_ENDED && may_search(self))
    return text_copy("the search for modes has not ended");
  if (self->tempering.reached < 1)
    return text_format("they are still between the prior and the posterior, at a temperature of "
                       "%.2g; narrower priors or simpler parameters may help",
                       self->tempering.reached);
  if (self->gaps.count && self->weighing.shortfall <= 1)
    return text_copy("they miss a part of the posterior that the search for modes came through; "
                     "choose parameters in which it is less bent");
  return weighing_fault(&self->weighing, self->model->prior);
}

static method_outlook outlook(void *state) {
  const sampler *self = state;
  bool is_between_stages = (int64_t)self->draws.count == draws_stage(&self->draws)->first;
  double spent = (double)self->model->scored - self->tempering.count_at_mark;
  if (has_too_many_modes(self))
    return METHOD_HOPELESS;
  if (self->has_converged)
    return METHOD_CONVERGED;
  return (is_searching(self) || is_between_stages) && spent >= (double)self->settings->patience
             ? METHOD_SLOW
             : METHOD_GOES_ON;
}

static void fill(void *state, sample_table *into) {
  const sampler *self = state;
  const weighing *found = &self->weighing;
  const draws *scored = &self->draws;
  if (!(found->effective > 0))
    return;
  size_t *chosen = allocate(into->count, sizeof *chosen);
  weighing_resample(found, scored->prior, scorer_key(self->model, KEY_SAMPLES), chosen,
                    into->count);
  for (size_t i = 0; i < into->count; i++)
    samples_put(into, i, scored->prior, draws_point(scored, chosen[i]),
                scored->items[chosen[i]].loss);
  free(chosen);
  into->log_evidence = found->log_evidence;
  into->log_evidence_error = found->log_evidence_error;
  into->effective = found->effective;
  into->pareto_k = found->pareto_k;
}

static void doubts(void *state, char **text) {
  const double effective_to_judge = 100;
  const sampler *self = state;
  doubts_of_failures(self->weighing.failed, text);
  if (self->weighing.effective >= effective_to_judge)
    doubts_of_data(&self->weighing, self->model->prior, text);
}

const posterior_method importance_method = {create, bytes, destroy, bind, propose,
                                            take,   fault, outlook, fill, doubts};
