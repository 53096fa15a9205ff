#include "bayes/filter/filter.h"

#include "base/pcg.h"

#include <stdlib.h>
#include <string.h>

/* Our own limits. A step moves the mean by at most a radius, in deviations. An observation far from
 * the prior needs more steps than the substeps: their radius grows, and at last it is given up. */
static const double first_radius = 2, radius_growth = 1.5;
enum { MOST_EXTRA_STEPS = 300 };
enum { KEY_DESIGN, KEY_MODEL };

double filter_bytes(const filter_settings *settings, size_t dimension) {
  double filters = (double)bank_size(dimension, settings->diffusion_given);
  double per_sample = filters * (double)(dimension + 1) + 2 * (double)quadratic_terms(dimension);
  return sizeof(double) * per_sample * (double)settings->samples;
}

static double mean_interval(const observations *data, size_t row) {
  return row ? (data->times[row] - data->times[0]) / (double)row : 0;
}

static void predict(filter *self, bank *into) {
  size_t row = (size_t)self->record.rows;
  const double *times = self->data->times;
  bank_copy(into, &self->settled);
  if (row)
    bank_diffuse(into, times[row] - times[row - 1], mean_interval(self->data, row));
}

static void begin_row(filter *self) {
  predict(self, &self->flowing);
  for (size_t i = 0; i < self->flowing.count; i++)
    self->remaining[i] = self->settings->rate;
  self->non_finite = 0;
  self->misfit = 0;
}

static bool was_no_gap(const filter *self, size_t row) {
  return observation_is_whole(self->data, row) || isfinite(self->record.log_predictives[row]);
}

static void end_row(filter *self, double log_predictive) {
  track *record = &self->record;
  size_t row = (size_t)record->rows, d = self->model->dimension;
  double *mean = record->means + row * d, *covariance = record->covariances + row * d * d;
  double interval = mean_interval(self->data, row);
  predict(self, &self->settled);
  bank_summarise(&self->settled, interval, mean, covariance, record->diffusions + row * d);
  for (size_t i = 0; i < d; i++)
    record->predicted_variances[row * d + i] = covariance[i * d + i];
  bank_copy(&self->settled, &self->flowing);
  bank_summarise(&self->settled, interval, mean, covariance, record->diffusions + row * d);
  record->log_predictives[row] = log_predictive;
  record->misfits[row] = self->misfit;
  record->rows++;
  self->steps = 0;
  if (was_no_gap(self, row))
    self->previous = row;
}

/* Over a gap the posterior only widens, which needs no round. */
static void pass_gaps(filter *self) {
  while (!filter_has_ended(self) &&
         (!observation_is_usable(self->data, self->model, (size_t)self->record.rows) ||
          (self->model->looks_back && self->previous == NO_ROW))) {
    begin_row(self);
    end_row(self, NAN);
  }
}

void filter_create(filter *self, const filter_settings *settings, const likelihood *model,
                   const observations *data, const algorithm_setup *setup) {
  *self = (filter){.settings = settings,
                   .model = model,
                   .data = data,
                   .system = setup->system,
                   .previous = NO_ROW,
                   .state = state_create(setup->system)};
  memcpy(self->state, setup->start, setup->system->state_bytes);
  const double *given = settings->diffusion_given ? settings->diffusion : NULL;
  track_create(&self->record, model, data);
  bank_create(&self->settled, model, given);
  bank_create(&self->flowing, model, given);
  design_create(&self->design, model->dimension, settings->samples);
  size_t rows = self->settled.count * settings->samples;
  self->remaining = allocate(self->settled.count, sizeof(double));
  self->points = allocate(rows * model->dimension, sizeof(double));
  self->losses = allocate(rows, sizeof(double));
  pass_gaps(self);
}

void filter_destroy(filter *self) {
  track_destroy(&self->record);
  bank_destroy(&self->settled);
  bank_destroy(&self->flowing);
  design_destroy(&self->design);
  free(self->remaining);
  free(self->state);
  free(self->points);
  free(self->losses);
}

static size_t row_before(const filter *self, size_t row) {
  while (row-- > 0)
    if (was_no_gap(self, row))
      return row;
  return NO_ROW;
}

void filter_bind(filter *self, archive *store) {
  archive_integer(store, "inference/filter/steps", &self->steps);
  track_bind(&self->record, store, self->steps > 0);
  bank_bind(&self->settled, store, "inference/filter/settled");
  if (self->steps > 0) {
    bank_bind(&self->flowing, store, "inference/filter/flowing");
    archive_reals(store, "inference/filter/remaining", self->remaining, self->flowing.count);
    archive_integer(store, "inference/filter/non_finite", &self->non_finite);
    archive_real(store, "inference/filter/misfit", &self->misfit);
  }
  if (store->loading) {
    self->previous = row_before(self, (size_t)self->record.rows);
    pass_gaps(self);
  }
}

static void put(void *state, size_t offset, double value) {
  if (offset != NO_OFFSET)
    memcpy((char *)state + offset, &value, sizeof value);
}

static void fill(const filter *self, size_t row, size_t previous, void *state) {
  const observations *data = self->data;
  previous = previous == NO_ROW ? row : previous;
  put(state, self->model->time, data->times[row]);
  put(state, self->model->elapsed, data->times[row] - data->times[previous]);
  for (size_t i = 0; i < data->width; i++) {
    put(state, self->model->observed[i].at, observation_at(data, row)[i]);
    put(state, self->model->observed[i].previous, observation_at(data, previous)[i]);
  }
}

void filter_fill_latest(const filter *self, void *state) {
  if (self->previous != NO_ROW)
    fill(self, self->previous, row_before(self, self->previous), state);
}

trial *filter_ask(filter *self, uint64_t key) {
  static const int64_t no_steps = 0;
  size_t d = self->model->dimension, samples = self->settings->samples, rows = 0;
  if (!self->steps)
    begin_row(self);
  if (self->settings->as_published)
    design_draw_independent(&self->design, key_child(key, KEY_DESIGN));
  else
    design_draw(&self->design, key_child(key, KEY_DESIGN));
  for (size_t i = 0; i < self->flowing.count; i++)
    if (self->remaining[i] > 0) {
      design_place(&self->design, bank_belief(&self->flowing, i), self->points + rows * d);
      rows += samples;
    }
  for (size_t row = 0; row < rows; row++)
    for (size_t i = 0; i < d; i++)
      self->points[row * d + i] =
          latent_to_user(&self->model->latent[i], self->points[row * d + i]);
  fill(self, (size_t)self->record.rows, self->previous, self->state);
  self->trial = (trial){.rule = {.key = key_child(key, KEY_MODEL),
                                 .scores = 1,
                                 .shared_noise = true,
                                 .row_field = self->model->latent_field},
                        .rows = rows,
                        .columns = 1,
                        .start = self->state,
                        .row_values = self->points,
                        .lengths = &no_steps,
                        .sums = self->losses,
                        .sums_stride = rows,
                        .row_noun = "sample",
                        .column_noun = "score"};
  return &self->trial;
}

/* Turns scores into losses. One that is not finite becomes clearly the worst; false if all are. */
static bool mend_losses(filter *self, double *losses) {
  const double margin = 5; /* in nats: under a hundredth of the likelihood */
  size_t samples = self->settings->samples;
  double worst = -INFINITY;
  for (size_t s = 0; s < samples; s++) {
    losses[s] *= -simulator_sign(self->system);
    if (isfinite(losses[s]) && losses[s] > worst)
      worst = losses[s];
  }
  for (size_t s = 0; s < samples; s++)
    if (!isfinite(losses[s])) {
      losses[s] = worst + margin;
      self->non_finite++;
    }
  return isfinite(worst);
}

/* The flow that it took, or 0 if it could take none. */
static double take_step(filter *self, size_t index, double *losses) {
  const filter_settings *settings = self->settings;
  belief moving = bank_belief(&self->flowing, index);
  if (!mend_losses(self, losses))
    return 0;
  if (settings->as_published) {
    flow_step_as_published(moving, &self->design, losses, settings->rate);
    return settings->rate;
  }
  double late = fmax((double)(self->steps - settings->substeps), 0);
  double radius = first_radius * pow(radius_growth, late);
  const double for_rounding = 1.001; /* so that no sliver is left for a further step */
  double even = settings->rate / (double)settings->substeps, left = self->remaining[index];
  double taken =
      flow_step(moving, &self->design, losses, left < for_rounding * even ? left : even, radius);
  if (taken > 0 && index == bank_likeliest(&self->settled))
    self->misfit += taken * regression_misfit(&self->design.fit);
  return taken;
}

bool filter_tell(filter *self) {
  bool goes_on = false, any_fits = false;
  bool is_last = self->steps >= self->settings->substeps + MOST_EXTRA_STEPS;
  double *losses = self->losses;
  for (size_t i = 0; i < self->flowing.count; i++) {
    double *evidence = bank_belief(&self->flowing, i).evidence;
    if (self->remaining[i] > 0) {
      double taken = take_step(self, i, losses);
      losses += self->settings->samples;
      self->remaining[i] -= taken;
      if (taken == 0 || !isfinite(*evidence) || (is_last && self->remaining[i] > 0)) {
        *evidence = -INFINITY;
        self->remaining[i] = 0;
      }
    }
    goes_on |= self->remaining[i] > 0;
    any_fits |= isfinite(*evidence);
  }
  self->steps++;
  if (goes_on)
    return false;
  int64_t non_finite = self->non_finite;
  if (!any_fits)
    begin_row(self); /* nothing explains the observation, so it counts as a gap */
  /* A row with values missing that the model could not score is a gap, and no failure. */
  bool counts = any_fits || observation_is_whole(self->data, (size_t)self->record.rows);
  end_row(self, any_fits ? bank_reweigh(&self->flowing) : counts ? -INFINITY : NAN);
  pass_gaps(self);
  self->non_finite = non_finite;
  return counts;
}
