#include "bayes/emulation/verdict.h"

#include "base/pcg.h"
#include "bayes/posterior/weighing.h"
#include "numerics/algebra.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK = 1000, LEAST_POOL = 20000, MOST_POOL = 200000 };

/* Our own. The shares of a check that are drawn by a flatter posterior, by where the variances come
 * from, and far out whatever the model says. */
enum { BY_FLATTER, BY_VARIANCE, BY_DISTANCE, KINDS };
static const double shares[KINDS] = {0.65, 0.2, 0.15};
static const double most_left_out = 0.005; /* so little, far away, is much of a variance */

void verdict_create(verdict *self, size_t dimension) {
  *self = (verdict){{dimension + 1}, {dimension + 2}, {dimension}};
}

void verdict_destroy(verdict *self) {
  free(self->samples.values);
  free(self->checks.values);
  free(self->offsets.values);
}

void verdict_bind(verdict *self, archive *store) {
  rows_bind(&self->samples, store, EMULATION "verdict/samples");
  rows_bind(&self->checks, store, EMULATION "verdict/checks");
  ARCHIVE_MEMBERS(store, EMULATION "verdict", MEMBER(self, log_evidence), MEMBER(self, effective),
                  MEMBER(self, doubt), MEMBER(self, error), MEMBER(self, log_ratio),
                  MEMBER(self, failed), MEMBER(self, missed));
}

/* Draws, with the least loss that any basin's model is sure of, and a more hopeful one. */
typedef struct {
  drawn_points drawn;
  double *losses, *hopes, *deviations, *weights;
  double *offsets; /* of the parameters' values from their means, in deviations */
} pool;

static bool pool_create(pool *self, const basin *each, size_t basin_count, uint64_t key,
                        size_t count, error *err) {
  bool ok = basins_draw(each, basin_count, 1, key, count, &self->drawn, err);
  size_t n = self->drawn.count, d = each->scored->prior->dimension;
  self->losses = allocate((4 + d) * n, sizeof(double));
  self->hopes = self->losses + n;
  self->deviations = self->hopes + n;
  self->weights = self->deviations + n;
  self->offsets = self->weights + n;
  for (size_t b = 0; b < basin_count; b++)
    for (size_t first = 0; first < n; first += BLOCK) {
      loss_forecast said = loss_model_forecast(&each[b].model, self->drawn.points + first * d,
                                               smaller(BLOCK, n - first));
      for (size_t i = 0; i < said.count; i++)
        if (!b || wary_loss(&said, i, 1) < self->losses[first + i]) {
          self->losses[first + i] = wary_loss(&said, i, 1);
          self->hopes[first + i] = wary_loss(&said, i, HOPEFULNESS);
          self->deviations[first + i] = said.deviations[i];
        }
      loss_forecast_destroy(&said);
    }
  return ok;
}

static void pool_destroy(pool *self) {
  drawn_destroy(&self->drawn);
  free(self->losses);
}

/* Systematic resampling in the order of the density gives the tails just their share. */
static size_t *pool_resample(const pool *self, uint64_t key, size_t count) {
  size_t n = self->drawn.count, *chosen = allocate(count, sizeof *chosen);
  double *sorted = allocate(n, sizeof *sorted);
  ranked *order = allocate(n, sizeof *order);
  pcg32 stream = pcg_from_key(key);
  for (size_t i = 0; i < n; i++)
    sorted[i] = self->hopes[i] - self->drawn.log_priors[i];
  rank_losses(sorted, n, order);
  for (size_t i = 0; i < n; i++)
    sorted[i] = self->weights[order[i].sample];
  resample(sorted, n, pcg_uniform(&stream), chosen, count);
  for (size_t i = 0; i < count; i++) {
    size_t own = order[chosen[i]].sample, place = (size_t)(pcg_uniform(&stream) * (double)(i + 1));
    chosen[i] = chosen[place];
    chosen[place] = own;
  }
  free(order);
  free(sorted);
  return chosen;
}

/* Users read the values, whose tails are far longer than those of their logarithms. */
static void standardise(const pool *self, const prior *before) {
  size_t n = self->drawn.count, d = before->dimension;
  for (size_t j = 0; j < d; j++) {
    const unknown *own = &before->unknowns[j];
    double *column = self->offsets + j, mean = 0, variance = 0;
    for (size_t i = 0; i < n; i++) {
      double value = self->drawn.points[i * d + j] * own->unit;
      column[i * d] = own->axis.is_log ? exp(fmin(value, 100)) : value;
      mean += self->weights[i] * column[i * d];
    }
    for (size_t i = 0; i < n; i++)
      variance += self->weights[i] * pow(column[i * d] -= mean, 2);
    for (size_t i = 0; i < n; i++)
      column[i * d] = variance > 0 ? column[i * d] / sqrt(variance) : 0;
  }
}

/* Of the worst deviation, as a fraction: the pool's standard error, and what the choice adds. */
static double sampling_error(const pool *self, size_t d, const size_t *chosen, size_t count) {
  double most = 0;
  for (const double *column = self->offsets; column < self->offsets + d; column++) {
    double of_pool = 0, variance = 0;
    for (size_t i = 0; i < self->drawn.count; i++)
      of_pool += pow(self->weights[i] * (column[i * d] * column[i * d] - 1) / 2, 2);
    for (size_t i = 0; i < count; i++)
      variance += pow(column[chosen[i] * d], 2) / (double)count;
    most = fmax(most, hypot(sqrt(of_pool), sqrt(variance) - 1));
  }
  return most;
}

static void take_samples(verdict *self, const pool *from, const prior *before, size_t tried,
                         uint64_t key, size_t count) {
  const drawn_points *drawn = &from->drawn;
  size_t d = self->samples.width - 1;
  for (size_t i = 0; i < drawn->count; i++)
    from->weights[i] = drawn->log_priors[i] - from->losses[i] - drawn->log_sources[i];
  self->effective = weights_normalise(from->weights, drawn->count, &self->log_evidence);
  self->log_evidence -= log((double)tried);
  if (!(self->effective > 0))
    return;
  for (size_t i = 0; i < drawn->count; i++)
    self->doubt += from->weights[i] * from->deviations[i] * from->deviations[i];
  self->doubt = sqrt(self->doubt);
  standardise(from, before);
  size_t *chosen = allocate(count, sizeof *chosen);
  weighing_resample(&(weighing){.points = {d, drawn->count, drawn->points, from->weights}}, before,
                    key, chosen, count);
  self->effective = fmin(self->effective, pow(sampling_error(from, d, chosen, count), -2));
  double *row = rows_add(&self->samples, count);
  for (size_t i = 0; i < count; i++, row += d + 1)
    *(double *)mempcpy(row, drawn->points + chosen[i] * d, d * sizeof *row) =
        from->losses[chosen[i]];
  free(chosen);
}

/* Gives the pool the weights by which checks are drawn. False if nothing is possible. */
static bool weigh_for_checks(const pool *self, size_t d) {
  const drawn_points *drawn = &self->drawn;
  double *own = allocate(drawn->count, sizeof *own), log_sum, power = flatter_power(d);
  bool ok = true;
  memset(self->weights, 0, drawn->count * sizeof *own);
  for (int kind = 0; ok && kind < KINDS; kind++) {
    for (size_t i = 0; i < drawn->count; i++) {
      double height = drawn->log_priors[i] - self->hopes[i], square = 1e-9;
      for (size_t j = 0; j < d; j++)
        square = fmax(square, pow(self->offsets[i * d + j], 2));
      own[i] = kind == BY_FLATTER    ? power * height - drawn->log_sources[i]
               : kind == BY_VARIANCE ? height + log(square) - drawn->log_sources[i]
               : isfinite(height)    ? log(fmin(square, 100))
                                     : -INFINITY;
    }
    ok = weights_normalise(own, drawn->count, &log_sum) > 0;
    add_multiple(self->weights, shares[kind], own, drawn->count);
  }
  free(own);
  return ok;
}

/* Until it is scored, a check's true log weight lacks the loss. */
static void take_checks(verdict *self, const pool *from, uint64_t key, size_t count) {
  const drawn_points *drawn = &from->drawn;
  size_t d = self->samples.width - 1;
  if (!weigh_for_checks(from, d))
    return;
  size_t *chosen = pool_resample(from, key, count);
  double *row = rows_add(&self->checks, count);
  for (const size_t *i = chosen; i < chosen + count; i++, row += d + 2) {
    memcpy(row, drawn->points + *i * d, d * sizeof *row);
    memcpy(rows_add(&self->offsets, 1), from->offsets + *i * d, d * sizeof *row);
    row[d + 1] = drawn->log_priors[*i] - drawn->log_sources[*i] - log(from->weights[*i]);
    row[d] = row[d + 1] - from->losses[*i];
  }
  free(chosen);
}

/* The check's points are where the models are, and cannot tell of a mode that has none. */
static int64_t count_missed(const basin *each, size_t basin_count) {
  const scored_points *all = each->scored;
  double depth = posterior_depth(all->prior->dimension) / 2, top = -INFINITY;
  int64_t missed = 0;
  for (size_t b = 0; b < basin_count; b++)
    top = fmax(top, facts_of(all, each[b].model.best)->height);
  for (size_t i = 0; i < all->points.count; i++) {
    const scored_facts *own = facts_of(all, i);
    bool is_missed = own->height > top - depth;
    for (size_t b = 0; is_missed && b < basin_count; b++) {
      loss_forecast said = loss_model_forecast(&each[b].model, rows_at(&all->points, i), 1);
      is_missed = wary_loss(&said, 0, 1) > own->loss + depth;
      loss_forecast_destroy(&said);
    }
    missed += is_missed;
  }
  return missed;
}

/* The draws from the prior give an unbiased estimate of the mass that the pool has not reached, or
 * that the models deny. It is returned as a share of what they have. */
static double mass_left_out(const basin *each, size_t basin_count, double log_evidence) {
  const double denied = 3, unreached = log(LEAST_POOL / 10.0); /* our own, in nats */
  const scored_points *all = each->scored;
  double sum = 0, count = 0;
  if (all->prior->has_flat || (all->prior->example_count && !all->prior->are_draws))
    return 0;
  for (size_t i = 1; i < all->points.count; i++) { /* the first may be the user's start */
    if (each->owners[i] != OF_PRIOR)
      continue;
    const scored_facts *own = facts_of(all, i);
    const double *point = rows_at(&all->points, i);
    double least = INFINITY;
    for (size_t b = 0; b < basin_count; b++) {
      loss_forecast said = loss_model_forecast(&each[b].model, point, 1);
      least = fmin(least, wary_loss(&said, 0, 1));
      loss_forecast_destroy(&said);
    }
    double log_weight = own->height - log_evidence - basins_log_source(each, basin_count, point);
    if (least > own->loss + denied || log_weight > unreached)
      sum += exp(-own->loss - log_evidence);
    count++;
  }
  return sum / fmax(count, 1);
}

bool verdict_draw(verdict *self, const basin *each, size_t basin_count, uint64_t key,
                  size_t samples, size_t checks, error *err) {
  size_t tried = smaller(larger(LEAST_POOL, 4 * samples), MOST_POOL);
  pool own;
  self->missed = count_missed(each, basin_count);
  bool ok = pool_create(&own, each, basin_count, key_child(key, 0), tried, err);
  if (ok)
    take_samples(self, &own, each->scored->prior, tried, key_child(key, 1), samples);
  if (ok && self->samples.count) {
    take_checks(self, &own, key_child(key, 2), checks);
    self->missed += mass_left_out(each, basin_count, self->log_evidence) > most_left_out;
  }
  pool_destroy(&own);
  return ok;
}

/* Returns the log of their sum. */
static double weigh_checks(const verdict *self, bool in_truth, double *weights) {
  double log_sum;
  for (size_t i = 0; i < self->checks.count; i++)
    weights[i] = rows_at(&self->checks, i)[self->checks.width - 2 + in_truth];
  weights_normalise(weights, self->checks.count, &log_sum);
  return log_sum;
}

/* The most by which the true weights change a deviation, as a fraction. */
static double change_of_deviations(const verdict *self, const double *expected,
                                   const double *found) {
  double most = 0;
  for (size_t j = 0; j < self->offsets.width; j++) {
    double change = 0;
    for (size_t i = 0; i < self->offsets.count; i++)
      change += (found[i] - expected[i]) * pow(rows_at(&self->offsets, i)[j], 2);
    most = fmax(most, sqrt(1 + fabs(change)) - 1);
  }
  return most;
}

void verdict_judge(verdict *self, const scored_point *points) {
  size_t n = self->checks.count;
  double *expected = allocate(2 * n, sizeof *expected), *found = expected + n, sum = 0;
  for (size_t i = 0; i < n; i++)
    rows_at(&self->checks, i)[self->checks.width - 1] -=
        isnan(points[i].loss) ? INFINITY : points[i].loss;
  self->log_ratio = weigh_checks(self, true, found) - weigh_checks(self, false, expected);
  for (size_t i = 0; i < n; i++) {
    sum += pow(sqrt(found[i]) - sqrt(expected[i]), 2);
    self->failed += isnan(points[i].loss) ? expected[i] : 0;
  }
  /* An error that all of them share does no harm, but it shows that the model is not to be trusted
   * between them. */
  double worst = fmax(2 * sqrt(sum), change_of_deviations(self, expected, found));
  self->error = fmin(hypot(worst, self->log_ratio / 2), 99);
  free(expected);
}

double verdict_precision(const verdict *self) {
  return hypot(self->error, 1 / sqrt(fmin(self->effective, (double)self->samples.count)));
}

void verdict_fill(const verdict *self, const prior *before, sample_table *into) {
  if (!self->samples.count)
    return;
  for (size_t i = 0; i < into->count; i++) {
    const double *row = rows_at(&self->samples, i % self->samples.count);
    samples_put(into, i, before, row, row[before->dimension]);
  }
  into->log_evidence = self->log_evidence + (isfinite(self->log_ratio) ? self->log_ratio : 0);
  into->precision = into->log_evidence_error = verdict_precision(self);
  into->effective = fmax(pow(into->precision, -2), 1);
}

void verdict_save_scored(const verdict *self, const prior *before, archive *store) {
  size_t n = self->checks.count, width = before->field->count;
  double *weights = allocate(n, sizeof *weights);
  size_t *chosen = allocate(n, sizeof *chosen);
  if (isfinite(weigh_checks(self, true, weights))) {
    sample_table all = samples_create(n, width, false);
    resample(weights, n, 0.5, chosen, n);
    for (size_t i = 0; i < n; i++)
      samples_put(&all, i, before, rows_at(&self->checks, chosen[i]), NAN);
    memcpy(archive_add(store, "posterior/scored_samples", DSML_F64, 2, (size_t[]){n, width}),
           all.values, n * width * sizeof(double));
    samples_destroy(&all);
  }
  free(chosen);
  free(weights);
}
