#include "optimise/cns/surrogate.h"

#include "base/pcg.h"

#include <float.h>
#include <stdlib.h>

/* The constants are our own, tuned on BBOB's instances 1 to 15. The first two are rank correlations
 * with the latest scores: to rank a whole generation, and to look ahead at all. */
static const double trusted = 0.95, least_to_look_ahead = 0.7;
enum { LEAST_COMPARED = 15, MOST_AHEAD = 3, MOST_MISSES = 10, PAUSE_AFTER_A_MISS = 3 };
/* A minimum further than this from the centre is a guess that no score supports. */
static const double most_deviations = 1e3;

static const search_settings *settings_of(const surrogate *self) {
  return self->search->known->settings;
}

void surrogate_create(surrogate *self, cns *search) {
  const search_settings *settings = search->known->settings;
  *self = (surrogate){search, .drawn_in = -1,
                      .losses = allocate(settings->max_samples, sizeof(double))};
  quadratic_create(&self->model, search->known);
  points_create(&self->drawn, settings, WITH_ALL);
}

static void destroy(void *state) {
  surrogate *self = state;
  quadratic_destroy(&self->model);
  points_destroy(&self->drawn);
  free(self->losses);
}

void surrogate_forget(surrogate *self) {
  self->model.points = self->loss_count = 0;
  self->drawn_in = -1;
}

static void bind(void *state, archive *store) {
  surrogate *self = state;
  if (store->loading)
    surrogate_forget(self);
  if (store->loading && !archive_find(store, "cns/surrogate/pause"))
    return;
  ARCHIVE_MEMBERS(store, "cns/surrogate", MEMBER(self, misses), MEMBER(self, idle),
                  MEMBER(self, pause), MEMBER(self, loss_count));
  quadratic_bind(&self->model, store);
  if (self->loss_count < 0 || (size_t)self->loss_count > settings_of(self)->max_samples)
    archive_reject(store, "cns/surrogate/loss_count");
  else
    archive_reals(store, "cns/surrogate/losses", self->losses, (size_t)self->loss_count);
}

/* A model that keeps saving nothing rests for 1, 2 and then 4 generations at a time. */
static void account(surrogate *self, bool has_saved) {
  self->misses = has_saved ? 0 : self->misses + 1;
  if (self->misses >= MOST_MISSES)
    self->idle = INT64_C(1) << smaller((size_t)(self->misses - MOST_MISSES), 2);
}

static bool is_open(const surrogate *self, size_t sample) {
  return self->drawn.fates[sample] == POINT_NEW &&
         (!self->loss_count || isnan(self->losses[sample]));
}

static double predict(const surrogate *self, const point_table *points, size_t row) {
  return quadratic_predict(&self->model, point_coordinates(points, NUMBERS, row));
}

/* Its ticket is that of no sample. */
static void propose_minimum(surrogate *self, point_table *to) {
  const distribution *source = &self->search->distribution;
  size_t row = points_add(to, 1, FROM_SURROGATE).first;
  double *point = point_coordinates(to, NUMBERS, row);
  to->tickets[row] = -1;
  bool usable = quadratic_minimum(&self->model, point);
  for (size_t i = 0; usable && i < to->widths[NUMBERS]; i++)
    usable =
        fabs(point[i] - source->centre[NUMBERS][i]) < most_deviations * source->spread[NUMBERS][i];
  if (usable)
    point_decode(to, row);
  to->count -= !usable || !feasibility_check(&self->search->known->feasibility, to, row);
}

/* Every round of a generation has the same samples. A ticket is a sample's number. */
static void propose(void *state, uint64_t key, size_t samples, point_table *to) {
  surrogate *self = state;
  const evaluator *known = self->search->known;
  if (self->drawn_in != known->generation) {
    self->drawn.count = 0;
    self->drawn_in = known->generation;
    cns_proposer.propose(self->search, evaluator_key(known, KEY_SCREENED, known->generation),
                         samples, &self->drawn);
  }
  double *predicted = allocate(samples, sizeof *predicted);
  ranked *order = allocate(samples, sizeof *order);
  size_t open = 0, scored = 0;
  for (size_t i = 0; i < samples; i++) {
    open += is_open(self, i);
    scored += self->loss_count && !isnan(self->losses[i]);
    predicted[i] = !is_open(self, i)    ? INFINITY
                   : self->model.points ? fmin(predict(self, &self->drawn, i), DBL_MAX)
                                        : 0;
  }
  rank_losses(predicted, samples, order);
  /* As in lq-CMA-ES: a fiftieth at first, then half as many again as have been scored. */
  size_t wanted = !self->model.points ? open : scored ? (scored + 1) / 2 : 1 + samples / 50;
  /* If all were rejected, one of them still has to come back and end the generation. */
  for (size_t i = 0; i < larger(smaller(wanted, open), 1); i++) {
    size_t row = points_append(to, &self->drawn, order[i].sample);
    to->sources[row] = FROM_SURROGATE;
    to->tickets[row] = (int64_t)order[i].sample;
  }
  if (!self->loss_count && !self->pause)
    propose_minimum(self, to);
  free(order);
  free(predicted);
}

static void take_losses(surrogate *self, point_rows scored) {
  const point_table *points = scored.table;
  if (!self->loss_count) {
    self->pause -= self->pause > 0;
    self->loss_count = (int64_t)self->drawn.count;
    for (size_t i = 0; i < self->drawn.count; i++)
      self->losses[i] = NAN;
  }
  for (size_t row = scored.first; row < scored.first + scored.count; row++)
    if (points->tickets[row] < 0 && !(points->losses[row] < self->model.lowest))
      self->pause = PAUSE_AFTER_A_MISS;
    else if (points->tickets[row] >= 0 && points->fates[row] != POINT_REJECTED)
      self->losses[points->tickets[row]] = points->losses[row];
}

/* Unless all were scored, the model ranks them all. Its losses are made level with the true ones,
 * which the rules for restarts compare across generations. */
static void fill_losses(surrogate *self, bool by_model) {
  point_table *drawn = &self->drawn;
  double best = INFINITY, best_predicted = INFINITY;
  for (size_t i = 0; i < drawn->count; i++)
    if (drawn->fates[i] == POINT_NEW) {
      drawn->losses[i] = by_model ? predict(self, drawn, i) : self->losses[i];
      best = fmin(best, self->losses[i]);
      best_predicted = fmin(best_predicted, drawn->losses[i]);
    }
  for (size_t i = 0; by_model && isfinite(best_predicted) && i < drawn->count; i++)
    drawn->losses[i] = drawn->losses[i] - best_predicted + best;
}

static search_progress observe(void *state, point_rows scored) {
  surrogate *self = state;
  take_losses(self, scored);
  quadratic_fit(&self->model);
  size_t count = self->drawn.count, open = 0;
  bool any_failed = false;
  for (size_t i = 0; i < count; i++) {
    open += is_open(self, i);
    any_failed |= isinf(self->losses[i]) != 0;
  }
  /* The model knows nothing of where the system fails. */
  if (open && (any_failed ||
               quadratic_agreement(&self->model, larger(LEAST_COMPARED, count - open)) < trusted))
    return GOES_ON;
  fill_losses(self, open);
  self->loss_count = 0;
  account(self, open || (size_t)self->model.points < quadratic_window(self->drawn.widths[NUMBERS]));
  return cns_learn(self->search, (point_rows){&self->drawn, 0, count});
}

static void look_ahead(surrogate *self, int generations) {
  const evaluator *known = self->search->known;
  const selection *real = &self->search->selection;
  distribution *target = &self->search->distribution;
  selection modelled = {real->rule, real->rate, real->patient, .repels = real->repels};
  uint64_t key = evaluator_key(known, KEY_LOOKAHEAD, known->generation);
  self->drawn.count = 0;
  point_rows drawn = points_add(&self->drawn, real->count, FROM_SURROGATE);
  for (int turn = 0; turn < generations && distribution_is_sound(target); turn++) {
    distribution_draw(target, key_child(key, (uint64_t)turn), drawn);
    for (size_t i = 0; i < drawn.count; i++)
      self->drawn.losses[i] = predict(self, &self->drawn, i);
    selection_weigh(&modelled, self->drawn.losses, drawn.count);
    distribution_learn(target, drawn, &modelled);
  }
  selection_destroy(&modelled);
}

search_progress surrogate_follow(surrogate *self) {
  const selection *real = &self->search->selection;
  int ahead = 0;
  if (self->idle) {
    self->idle--;
  } else if (settings_of(self)->looks_ahead) {
    bool any_failed = !isfinite(real->order[real->count - 1].loss);
    double agreement = any_failed ? 0 : quadratic_agreement(&self->model, real->count);
    ahead = (int)(MOST_AHEAD * (agreement - least_to_look_ahead) / (1 - least_to_look_ahead));
    account(self, ahead > 0 || !self->model.points);
  }
  if (!self->idle)
    quadratic_fit(&self->model);
  if (ahead > 0 && self->model.points)
    look_ahead(self, ahead);
  return distribution_is_sound(&self->search->distribution) ? GENERATION_ENDED : SEARCH_DIVERGED;
}

const proposer surrogate_proposer = {propose, observe, bind, destroy};
