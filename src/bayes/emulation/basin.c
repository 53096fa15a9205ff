#include "bayes/emulation/basin.h"

#include "base/pcg.h"
#include "bayes/posterior/mixture_fit.h"
#include "numerics/algebra.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on TUNED in tools/benchmarks/models/calibrations.py. */
enum { MOST_STEPS = 40, CALM_STEPS = 3 };

size_t basin_size(size_t d) {
  return sizeof(basin_figures) / sizeof(double) + kriging_tuning_size(d) +
         (1 + MOST_COMPONENTS) * component_size(d);
}

basin basin_view(const scored_points *scored, const double *owners, double *row, int index) {
  size_t d = scored->prior->dimension;
  double *tuning = row + sizeof(basin_figures) / sizeof(double);
  double *shape = tuning + kriging_tuning_size(d);
  return (basin){scored,
                 owners,
                 index,
                 (basin_figures *)row,
                 tuning,
                 proposal_component(&(proposal){d, 1, shape}, 0),
                 shape + component_size(d)};
}

static proposal mixture_of(const basin *self) {
  return (proposal){self->scored->prior->dimension, (size_t)self->is->components, self->components};
}

static void use_shape_alone(basin *self) {
  *self->shape.share = self->is->components = 1;
  memcpy(self->components, self->shape.share,
         component_size(self->scored->prior->dimension) * sizeof(double));
}

void basin_begin(basin *self, double seed, const double *point, double width) {
  size_t d = self->scored->prior->dimension;
  memset(self->is, 0, basin_size(d) * sizeof(double));
  self->is->seed = seed;
  kriging_usual_tuning(self->tuning, d);
  memcpy(self->shape.mean, point, d * sizeof *point);
  for (size_t j = 0; j < d; j++)
    self->shape.factor[j * d + j] = width * width;
  component_factorise(self->shape, d);
  use_shape_alone(self);
}

/* A periodic coordinate is taken within half a period of the centre, so no seam cuts a mode. */
static void turn(const prior *before, const double *centre, const double *point, double *into) {
  for (size_t j = 0; j < before->dimension; j++) {
    const unknown *own = &before->unknowns[j];
    double middle = centre ? centre[j] : own->marginal.low / 2 + own->marginal.high / 2;
    into[j] = own->axis.period
                  ? middle + remainder(point[j] - middle, own->marginal.high - own->marginal.low)
                  : point[j];
  }
}

static double log_source(const basin *each, size_t count, const proposal *mixtures,
                         const double *point) {
  double terms[MOST_BASINS], own[MOST_UNKNOWNS], log_sum;
  for (size_t b = 0; b < count; b++) {
    turn(each->scored->prior, each[b].shape.mean, point, own);
    terms[b] = proposal_log_density(&mixtures[b], own);
  }
  weights_normalise(terms, count, &log_sum);
  return log_sum - log((double)count);
}

double basins_log_source(const basin *each, size_t basin_count, const double *point) {
  proposal mixtures[MOST_BASINS];
  for (size_t b = 0; b < basin_count; b++)
    mixtures[b] = mixture_of(&each[b]);
  return log_source(each, basin_count, mixtures, point);
}

static proposal widened(const basin *self, double factor) {
  proposal own = mixture_of(self);
  size_t d = own.dimension, size = own.count * component_size(d);
  own.values = memcpy(allocate(size, sizeof(double)), own.values, size * sizeof(double));
  for (size_t k = 0; k < own.count; k++) {
    scale(proposal_component(&own, k).factor, factor, d * d);
    *proposal_component(&own, k).log_determinant += (double)d * log(factor);
  }
  return own;
}

bool basins_draw(const basin *each, size_t basin_count, double widening, uint64_t key, size_t count,
                 drawn_points *into, error *err) {
  const prior *before = each->scored->prior;
  size_t d = before->dimension;
  proposal mixtures[MOST_BASINS];
  for (size_t b = 0; b < basin_count; b++)
    mixtures[b] = widened(&each[b], widening);
  *into = drawn_create(count, d);
  for (size_t i = 0, b = 0; i < count; i++, b = b + 1 < basin_count ? b + 1 : 0) {
    double drawn[MOST_UNKNOWNS], turned[MOST_UNKNOWNS], *point = into->points + into->count * d;
    proposal_draw(&mixtures[b], key_child(key, i), drawn);
    turn(before, each[b].shape.mean, drawn, turned);
    bool is_within = true;
    for (size_t j = 0; j < d; j++)
      is_within &= fabs(turned[j] - drawn[j]) < 1;
    turn(before, NULL, drawn, point);
    if (is_within && isfinite(prior_log_density(before, point)))
      into->log_sources[into->count++] = log_source(each, basin_count, mixtures, point);
  }
  for (size_t b = 0; b < basin_count; b++)
    free(mixtures[b].values);
  return drawn_consult(into, before, err);
}

size_t basin_rank(const basin *self, ranked **order, size_t *count) {
  const scored_points *all = self->scored;
  double *depths = allocate(all->points.count, sizeof *depths);
  size_t *indices = allocate(all->points.count, sizeof *indices), possible = 0;
  *order = allocate(all->points.count, sizeof **order);
  *count = 0;
  for (size_t i = 0; i < all->points.count; i++)
    if (self->owners[i] == self->index || (double)i == self->is->seed ||
        (self->owners[i] == OF_PRIOR && self->is->seed == SEED_ALL_DRAWS)) {
      depths[*count] = scored_is_possible(all, i) ? -facts_of(all, i)->height : INFINITY;
      indices[(*count)++] = i;
    }
  rank_losses(depths, *count, *order);
  double top = *count ? (*order)->loss : 0;
  for (ranked *each = *order; each < *order + *count; each++) {
    bool is_possible = isfinite(each->loss);
    *each = (ranked){is_possible ? each->loss - top : INFINITY, indices[each->sample]};
    possible += is_possible;
  }
  free(indices);
  free(depths);
  return possible;
}

bool basin_fit(basin *self) {
  size_t d = self->scored->prior->dimension, count;
  ranked *order;
  bool has_enough = basin_rank(self, &order, &count) >= d + 2;
  if (has_enough && !self->model.scored) {
    int passes = (double)count == self->is->points ? 0 : self->is->temperature > 0 ? 1 : 3;
    loss_model_create(&self->model, self->scored, order, count, self->shape, self->tuning, passes);
    self->is->points = (double)count;
  }
  free(order);
  return has_enough;
}

static double temperature_of(const basin *self) {
  size_t d = self->scored->prior->dimension, count;
  ranked *order;
  basin_rank(self, &order, &count);
  double found = fmax(order[d + 1].loss / (2 * (double)d + 2), 1);
  free(order);
  return found;
}

/* Takes the greatest power of the weights, up to 1, that leaves so many effective. */
static double flatten(const double *logs, size_t count, double wanted, double *weights) {
  double power = 1, log_sum;
  for (int step = 0; step < 200; step++) {
    power = pow(0.7, step);
    for (size_t i = 0; i < count; i++)
      weights[i] = power * logs[i];
    if (weights_normalise(weights, count, &log_sum) >= wanted)
      break;
  }
  return power;
}

/* Fills the figures, and the logs of weights that make the draws those of a flatter posterior. */
static void weigh_draws(basin *self, const drawn_points *drawn, size_t tried, double *logs,
                        double *weights) {
  loss_forecast said = loss_model_forecast(&self->model, drawn->points, drawn->count);
  double heat = self->is->temperature, doubt = 0;
  double power = flatter_power(self->scored->prior->dimension);
  self->is->top = -INFINITY;
  for (size_t i = 0; i < drawn->count; i++) {
    double loss = wary_loss(&said, i, heat),
           height = basin_height(self, drawn->log_priors[i], loss);
    weights[i] = height - drawn->log_sources[i];
    logs[i] = power * height - drawn->log_sources[i];
    self->is->top = fmax(self->is->top, drawn->log_priors[i] - loss);
  }
  weights_normalise(weights, drawn->count, &self->is->log_mass);
  self->is->log_mass -= log((double)tried);
  for (size_t i = 0; i < drawn->count; i++)
    doubt += weights[i] * said.deviations[i] * said.deviations[i];
  self->is->doubt = sqrt(doubt);
  loss_forecast_destroy(&said);
}

/* Fits the shape to some draws, and returns the power of their weights that it could follow. */
static double follow_draws(basin *self, drawn_points *drawn, size_t tried, bool is_last) {
  const prior *before = self->scored->prior;
  size_t d = before->dimension, n = drawn->count, possible = 0;
  double *logs = allocate(2 * n + component_size(d), sizeof *logs), *weights = logs + n;
  weigh_draws(self, drawn, tried, logs, weights);
  for (size_t i = 0; i < n; i++) {
    possible += isfinite(logs[i]) != 0;
    turn(before, self->shape.mean, drawn->points + i * d, drawn->points + i * d);
  }
  double power = flatten(logs, n, fmin((double)tried / 8, (double)possible / 2), weights);
  cloud all = {d, n, drawn->points, weights};
  component whole = proposal_component(&(proposal){d, 1, weights + n}, 0);
  if (possible > 4 * (d + 1) && cloud_moments(&all, whole) > 0 && component_factorise(whole, d)) {
    memcpy(self->shape.share, whole.share, component_size(d) * sizeof(double));
    cloud thin = cloud_thin(&all, tried * 2 / 3);
    proposal mixture = mixture_of(self);
    mixture.count = 0;
    if (power == 1 || is_last)
      mixture_fit(&thin, &mixture);
    if (!(self->is->components = (double)mixture.count))
      use_shape_alone(self);
    cloud_destroy(&thin);
  } else { /* too little of the mixture is possible */
    power = 0;
    scale(self->shape.factor, 0.5, d * d);
    *self->shape.log_determinant -= (double)d * M_LN2;
    memcpy(self->shape.mean, rows_at(&self->scored->points, self->model.best), d * sizeof(double));
    use_shape_alone(self);
  }
  free(logs);
  return power;
}

bool basin_follow(basin *self, bool is_final, uint64_t key, error *err) {
  size_t d = self->scored->prior->dimension, count = (is_final ? 4 : 1) * (400 + 60 * d), calm = 0;
  double growth = 0.03 * (sqrt((double)d) + 1); /* of the log volume; less is chance */
  bool ok = true;
  self->is->temperature = is_final ? 1 : temperature_of(self);
  for (uint64_t step = 0; ok && calm < (is_final ? CALM_STEPS : 1) && step < MOST_STEPS; step++) {
    drawn_points drawn;
    double volume = *self->shape.log_determinant, *heat = &self->is->temperature;
    ok = basins_draw(self, 1, 1, key_child(key, step), count, &drawn, err);
    bool has_arrived = ok && follow_draws(self, &drawn, count, step > MOST_STEPS / 8) == 1;
    drawn_destroy(&drawn);
    /* A curved ridge comes into view a piece at a time. */
    has_arrived &= *heat > 1 || *self->shape.log_determinant < volume + growth;
    /* Where the model is surer than the temperature needs, that leaps. */
    double sure = fmax(3 * self->is->doubt, 1);
    if (has_arrived && *heat > (sure > 1 ? 2 * sure : 1)) {
      *heat = sure;
      has_arrived = false;
    }
    calm = has_arrived ? calm + 1 : 0;
  }
  return ok;
}

bool basin_is_barren(const basin *self) {
  ranked *order;
  size_t count, possible = basin_rank(self, &order, &count);
  free(order);
  size_t failed = count - possible, d = self->scored->prior->dimension;
  return self->is->seed != SEED_ALL_DRAWS && failed >= (possible ? 2 : 1) * (d + 2);
}

bool basin_holds(const basin *self, size_t index) {
  size_t d = self->scored->prior->dimension;
  double point[MOST_UNKNOWNS], whitened[MOST_UNKNOWNS];
  turn(self->scored->prior, self->shape.mean, rows_at(&self->scored->points, index), point);
  double depth = posterior_depth(d);
  return component_whiten(self->shape, d, point, whitened) < 2 * flatter_power(d) * depth &&
         fabs(facts_of(self->scored, index)->height -
              facts_of(self->scored, self->model.best)->height) < depth;
}

bool basin_leads_to(const basin *self, const basin *other) {
  enum { COMPARED = 3 };
  const scored_points *all = self->scored;
  ranked *order;
  size_t count;
  bool is_foretold = basin_rank(self, &order, &count) >= COMPARED;
  for (size_t i = 0; is_foretold && i < COMPARED; i++) {
    const scored_facts *own = facts_of(all, order[i].sample);
    loss_forecast said =
        loss_model_forecast(&other->model, rows_at(&all->points, order[i].sample), 1);
    double allowed = 1 + 0.15 * fabs(facts_of(all, other->model.best)->height - own->height);
    is_foretold = fabs(*said.losses - own->loss) < allowed && *said.deviations < 2 * allowed;
    loss_forecast_destroy(&said);
  }
  free(order);
  return is_foretold;
}
