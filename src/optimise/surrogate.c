#include "optimise/surrogate.h"

#include <float.h>
#include <stdlib.h>

void surrogate_create(surrogate *self, const cns_settings *settings) {
  *self = (surrogate){settings, .losses = allocate(settings->max_samples + 1, sizeof(double))};
  quadratic_create(&self->model, settings->space.counts[NUMBERS]);
}

void surrogate_destroy(surrogate *self) {
  quadratic_destroy(&self->model);
  free(self->losses);
}

void surrogate_bind(surrogate *self, archive *store, size_t samples) {
  quadratic_bind(&self->model, store);
  archive_integer(store, "cns/surrogate/rest", &self->rest);
  if (self->settings->adapts_surrogate) {
    archive_integer(store, "cns/surrogate/misses", &self->misses);
    archive_integer(store, "cns/surrogate/idle", &self->idle);
  }
  archive_integer(store, "cns/surrogate/round/key", &self->key);
  archive_integer(store, "cns/surrogate/round/count", &self->count);
  if (self->count && (size_t)self->count != samples + 1)
    archive_reject(store, "cns/surrogate/round/count");
  else
    archive_reals(store, "cns/surrogate/round/losses", self->losses, (size_t)self->count);
}

static double *point_of(const population *drawn, size_t sample) {
  return drawn->samples[NUMBERS].points + sample * drawn->settings->space.counts[NUMBERS];
}

/* A minimum far outside the distribution is a guess that no score supports. */
static void propose_minimum(const surrogate *self, const distribution *source, population *drawn) {
  const double most_deviations = 1e3;
  double *point = point_of(drawn, drawn->count);
  bool usable = !self->count && !self->rest && quadratic_minimum(&self->model, point);
  for (size_t i = 0; usable && i < self->model.dimension; i++)
    usable =
        fabs(point[i] - source->centre[NUMBERS][i]) < most_deviations * source->spread[NUMBERS][i];
  if (usable && population_allows(drawn, point, NULL))
    drawn->listed[drawn->listed_count++] = drawn->count;
}

void surrogate_choose(const surrogate *self, const distribution *source, population *drawn) {
  size_t open = 0, feasible = drawn->listed_count;
  double *predicted = allocate(drawn->count, sizeof(double));
  for (size_t i = 0; i < drawn->count; i++)
    predicted[i] = INFINITY;
  for (size_t row = 0; row < feasible; row++) {
    size_t sample = drawn->listed[row];
    drawn->losses[sample] = self->count ? self->losses[sample] : NAN;
    if (isnan(drawn->losses[sample])) {
      drawn->listed[open++] = sample;
      predicted[sample] = fmin(quadratic_predict(&self->model, point_of(drawn, sample)), DBL_MAX);
    }
  }
  drawn->losses[drawn->count] = self->count ? self->losses[drawn->count] : NAN;
  drawn->listed_count = open;
  if (self->model.terms) {
    /* A fiftieth at first, then half as many again as have been scored. */
    size_t scored = feasible - open;
    drawn->listed_count = smaller(open, scored ? (scored + 1) / 2 : 1 + drawn->count / 50);
    ranked *order = allocate(drawn->count, sizeof *order);
    rank_losses(predicted, drawn->count, order);
    for (size_t row = 0; row < drawn->listed_count; row++)
      drawn->listed[row] = order[row].sample;
    free(order);
  }
  free(predicted);
  propose_minimum(self, source, drawn);
}

size_t surrogate_add(surrogate *self, const population *scored) {
  size_t added = 0, own = scored->count - scored->side_count * self->settings->samples /
                                              (self->settings->side_searches + 1);
  for (size_t row = 0; row < scored->listed_count; row++) {
    size_t sample = scored->listed[row];
    if (isfinite(scored->losses[sample]) && (sample < own || sample == scored->count)) {
      quadratic_add(&self->model, point_of(scored, sample), scored->losses[sample]);
      added++;
    }
  }
  return added;
}

void surrogate_account(surrogate *self, bool has_saved) {
  if (!self->settings->adapts_surrogate)
    return;
  if (self->idle) {
    self->idle--;
    return;
  }
  self->misses = has_saved ? 0 : self->misses + 1;
  /* Our own constants. It rests for 1, 2 and then 4 generations at a time. */
  const int64_t most_misses = 10;
  self->idle = self->misses < most_misses
                   ? 0
                   : INT64_C(1) << smaller((size_t)(self->misses - most_misses), 2);
}

void surrogate_watch(surrogate *self, const population *scored) {
  surrogate_add(self, scored);
  self->idle -= self->idle > 0;
  if (!self->idle)
    quadratic_fit(&self->model);
}

static void add_scores(surrogate *self, const population *scored) {
  const int64_t rest_after_a_miss = 3;
  quadratic *model = &self->model;
  double record = INFINITY;
  for (int64_t i = 0; i < model->count; i++)
    record = fmin(record, model->losses[i]);
  self->rest -= self->rest && !self->count;
  for (size_t row = 0; row < scored->listed_count; row++)
    if (scored->listed[row] == scored->count && !(scored->losses[scored->count] < record))
      self->rest = rest_after_a_miss;
  surrogate_add(self, scored);
  quadratic_fit(model);
}

bool surrogate_take(surrogate *self, uint64_t key, population *scored) {
  const double trusted = 0.95;
  const size_t least_compared = 15;
  add_scores(self, scored);
  for (size_t i = 0; !self->count && i <= scored->count; i++)
    self->losses[i] = NAN;
  for (size_t row = 0; row < scored->listed_count; row++)
    self->losses[scored->listed[row]] = scored->losses[scored->listed[row]];
  size_t open = 0, failed = 0;
  for (size_t i = 0; i < scored->count; i++) {
    open += isnan(scored->losses[i]) != 0;
    failed += isinf(self->losses[i]) != 0;
  }
  size_t compared = larger(least_compared, scored->count - open);
  /* The model knows nothing of where the system fails. */
  if (open &&
      (failed || !self->model.terms || quadratic_agreement(&self->model, compared) < trusted)) {
    self->key = (int64_t)key;
    self->count = (int64_t)scored->count + 1;
    return false;
  }
  self->count = 0;
  surrogate_account(self, open || (size_t)self->model.count < self->model.capacity);
  scored->listed_count = 0;
  for (size_t i = 0; i <= scored->count; i++)
    if (!isnan(self->losses[i]))
      scored->listed[scored->listed_count++] = i;
  return true;
}

void surrogate_complete(const surrogate *self, population *scored) {
  double *losses = scored->losses, best = INFINITY, best_predicted = INFINITY;
  bool any_open = false;
  for (size_t i = 0; i < scored->count; i++) {
    any_open |= isnan(losses[i]) != 0;
    best = fmin(best, losses[i]);
  }
  for (size_t i = 0; any_open && i < scored->count; i++)
    if (!isinf(losses[i])) {
      losses[i] = quadratic_predict(&self->model, point_of(scored, i));
      best_predicted = fmin(best_predicted, losses[i]);
    }
  /* Level with the true losses, which the rules for restarts compare across generations. */
  for (size_t i = 0; isfinite(best_predicted) && i < scored->count; i++)
    losses[i] = losses[i] - best_predicted + best;
}
