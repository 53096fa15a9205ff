#include "optimise/local/surface.h"

#include "numerics/algebra.h"
#include "optimise/local/grain.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS_JUDGED = 32, MOST_MOVES = 5 };

/* Our own, tuned on Moré and Wild's problems. Points within this squared radius count as equally
 * near. */
static const double equally_near = 2;
/* A rise of so many times the typical one is an outlier. */
static const double outlying = 1e4;
/* The most that noise is taken to be as a part of the value: with signs of it, and without. */
static const double most_noisy_part = 0.1, most_rough_part = 0.01;
/* The length's prior, in radii: its least and its mode, and its weights below and above that. */
static const double least_length = 0.5, usual_length = 5, prior_weight = 0.3, part_above = 0.3;
/* A length below this may be noise, which is then believed if it lowers the score by so much. */
static const double rough_length = 4, disbelief = 10;

static const point_table *recent_of(const surface *self) {
  return &self->around->known->archive.recent;
}

static size_t dimension_of(const surface *self) {
  return (size_t)self->around->count;
}

static size_t residuals_of(const surface *self) {
  return self->width - self->first_residual;
}

/* False if it has failed, in any of its values. */
static bool read_row(const surface *self, size_t row, double *values) {
  const point_table *recent = recent_of(self);
  const constraint_list *limits = recent->settings->constraints;
  values[0] = recent->losses[row];
  for (size_t i = 0; i < limits->count; i++)
    values[1 + i] = constraint_excess(&limits->items[i], point_outputs(recent, row));
  if (point_residuals(recent, row))
    memcpy(values + self->first_residual, point_residuals(recent, row),
           residuals_of(self) * sizeof *values);
  return isfinite(dot(values, values, self->first_residual));
}

/* Orders the recent rows by their distance, with the latest first among those within the region. */
static size_t rank_rows(const surface *self, double *all, ranked *order) {
  const point_table *recent = recent_of(self);
  size_t n = dimension_of(self), count = 0;
  double *squares = allocate(recent->count, sizeof *squares);
  for (size_t row = 0; row < recent->count; row++) {
    double *z = all + row * n;
    bool lacks_residuals = recent->settings->system->has_residuals &&
                           isfinite(recent->losses[row]) && !point_residuals(recent, row);
    bool is_usable = !lacks_residuals &&
                     region_locate(self->around, point_values(recent, row), z) &&
                     dot(z, z, n) < 1e30;
    double within = equally_near * (1 - (double)row / (double)(4 * recent->count));
    squares[row] = is_usable ? fmax(dot(z, z, n), within) : INFINITY;
    count += is_usable;
  }
  rank_losses(squares, recent->count, order);
  free(squares);
  return count;
}

static bool is_listed(const surface *self, const double *z) {
  size_t n = dimension_of(self);
  for (size_t i = 0; i < self->count; i++)
    if (self->points[i * n] == *z && memcmp(self->points + i * n, z, n * sizeof *z) == 0)
      return true;
  return false;
}

/* A loss far above what its distance explains, such as an overflow, would bend the whole fit. */
static void drop_outliers(surface *self, size_t *rows, double centre) {
  size_t n = dimension_of(self), kept = 0;
  double *rises = allocate(self->count, sizeof *rises);
  ranked *order = allocate(self->count, sizeof *order);
  for (size_t i = 0; i < self->count; i++)
    rises[i] = fabs(self->values[i * self->width] - centre) /
               (1 + dot(self->points + i * n, self->points + i * n, n));
  rank_losses(rises, self->count, order);
  double typical = order[3 * self->count / 4].loss;
  for (size_t i = 0; i < self->count; i++)
    if (rises[i] <= outlying * typical || !typical || self->count <= n + 1) {
      memmove(self->points + kept * n, self->points + i * n, n * sizeof(double));
      memmove(self->values + kept * self->width, self->values + i * self->width,
              self->width * sizeof(double));
      rows[kept++] = rows[i];
    }
  self->count = kept;
  free(order);
  free(rises);
}

static void gather(surface *self, size_t most, size_t *rows) {
  const point_table *recent = recent_of(self);
  size_t n = dimension_of(self);
  double *all = allocate(recent->count * n, sizeof *all), nearest = INFINITY;
  ranked *order = allocate(recent->count, sizeof *order);
  size_t usable = rank_rows(self, all, order),
         lately = larger(4 * n, 2 * recent->settings->parallel);
  for (size_t i = 0; i < usable && self->count < most; i++) {
    size_t row = order[i].sample;
    const double *z = all + row * n;
    double *values = self->values + self->count * self->width;
    if (!read_row(self, row, values)) {
      if (self->failure_count < MOST_FAILURES && row + lately >= recent->count) {
        self->failure_rows[self->failure_count] = row;
        memcpy(self->failures + n * self->failure_count++, z, n * sizeof *z);
      }
    } else if (self->around->known->answer.noisy || !is_listed(self, z)) {
      if (dot(z, z, n) < nearest)
        memcpy(self->base, values, self->width * sizeof *values);
      nearest = fmin(nearest, dot(z, z, n));
      memcpy(self->points + self->count * n, z, n * sizeof *z);
      rows[self->count++] = row;
    }
  }
  free(order);
  free(all);
}

/* Noise is often a part of the value, and then grows with it. Where that part would be large, it is
 * more likely that the loss is near 0 and the noise is added. */
static void shape_noise(surface *self, double noise) {
  double most_part = most_noisy_part, loss = fabs(*self->base), count = (double)residuals_of(self);
  double unit =
      count ? fmax(loss, count * pow(noise / most_part, 2)) : fmax(loss, noise / most_part);
  for (size_t i = 0; i < self->count; i++) {
    double growth = 1 + (unit > 0 ? fmax(self->values[i * self->width], 0) / unit : 0);
    self->noise_shape[i] = count ? growth : growth * growth;
  }
}

static void copy_column(const surface *self, size_t column, double *values) {
  for (size_t i = 0; i < self->count; i++)
    values[i] = self->values[i * self->width + column];
}

/* The values whose Hessian is the Lagrangian's, but for a fit's part from its slopes. */
static void combine_columns(const surface *self, const double *multipliers, const double *residuals,
                            double *values) {
  for (size_t i = 0; i < self->count; i++) {
    const double *row = self->values + i * self->width;
    values[i] =
        dot(multipliers, row + 1, self->first_residual - 1) +
        (residuals_of(self) ? 2 * dot(residuals, row + self->first_residual, residuals_of(self))
                            : *row);
  }
}

static bool weigh(surface *self, double length, double noise_ratio) {
  double *noise = allocate(self->count, sizeof *noise);
  add_multiple(noise, noise_ratio * noise_ratio, self->noise_shape, self->count);
  bool ok = taylor_weigh(&self->fit, length, noise);
  free(noise);
  return ok;
}

static double freedom_of(const surface *self) {
  return fmax((double)self->count - (double)dimension_of(self) - 1, 0);
}

/* A candidate for the roughness, with its restricted likelihood as a score: lower is better. */
typedef struct {
  double length, noise_ratio, curvature, score;
  double unbounded; /* the curvature that the values alone would give */
} guess;

static guess judge(surface *self, const double *multipliers, double length, double noise_ratio) {
  guess tried = {fmin(fmax(length, least_length), 1e6), fmin(fmax(noise_ratio, 1e-7), 1e4),
                 .score = INFINITY};
  if (!weigh(self, tried.length, tried.noise_ratio))
    return tried;
  double *values = allocate_aligned(self->count, sizeof *values), misfit = 0, judged = 0;
  size_t stride = 1 + residuals_of(self) / MOST_COLUMNS_JUDGED;
  for (size_t column = 0; column < larger(residuals_of(self), 1); column += stride) {
    judged++;
    if (residuals_of(self))
      copy_column(self, self->first_residual + column, values);
    else
      combine_columns(self, multipliers, NULL, values);
    misfit += taylor_misfit(&self->fit, values);
  }
  free(values);
  double freedom = freedom_of(self), least = self->least_noise / tried.noise_ratio;
  double most = self->most_noise / tried.noise_ratio;
  double variance = fmax(fmax(misfit / judged / freedom, least * least), DBL_MIN);
  variance = tried.noise_ratio > 1e-6 ? fmax(fmin(variance, most * most), DBL_MIN) : variance;
  tried.curvature = sqrt(variance);
  tried.unbounded = sqrt(misfit / judged / freedom);
  tried.score = freedom * log(variance) + misfit / judged / variance + self->fit.log_determinant;
  /* Without a sign of it, noise has to explain much before it is believed. */
  if (!self->around->known->answer.noisy && tried.noise_ratio > 1e-6 &&
      tried.curvature * tried.noise_ratio > 3 * self->least_noise)
    tried.score += disbelief;
  /* With few points, the length is more likely to be a few radii than any other. */
  tried.score += prior_weight * pow(log(tried.length / usual_length), 2) *
                 (tried.length > usual_length ? part_above : 1);
  return tried;
}

/* Goes on by these factors, or else by their inverses, for as long as the score falls. */
static guess walk(surface *self, const double *multipliers, guess best, double longer,
                  double noisier) {
  for (int way = 1, moves = 0; way >= -1 && !moves; way -= 2)
    for (; moves < MOST_MOVES; moves++) {
      guess next = judge(self, multipliers, best.length * pow(longer, way),
                         best.noise_ratio * pow(noisier, way));
      if (!(next.score < best.score - 0.01))
        break;
      best = next;
    }
  return best;
}

static void measure(surface *self, const double *multipliers) {
  roughness *known = self->measured;
  if (freedom_of(self) < 2)
    return;
  guess best = judge(self, multipliers, known->length, known->noise / known->curvature);
  /* If the noise's bound has held the curvature down, it starts again from what that would be. */
  if (best.unbounded > 2 * best.curvature)
    best = judge(self, multipliers, known->length, self->most_noise / best.unbounded);
  if (best.noise_ratio > 1e-6)
    best = walk(self, multipliers, best, 1, 2.5);
  best = walk(self, multipliers, best, 2, 1);
  if (best.noise_ratio <= 1e-6 && best.length < rough_length && freedom_of(self) > 4 &&
      best.curvature < 30 * self->most_noise) {
    guess rough = judge(self, multipliers, 30, 0.1);
    best = rough.score < best.score ? rough : best;
  }
  if (isfinite(best.score))
    *known = (roughness){best.length, best.curvature,
                         best.noise_ratio > 1e-6 ? best.curvature * best.noise_ratio
                                                 : self->least_noise};
}

/* Steep walls look much like noise that grows with the loss, and only repeats tell them apart.
 * Without noise, a roughness is believed only while it is a small part of the loss. */
static void bound_noise(surface *self, const size_t *rows) {
  double count = (double)residuals_of(self), loss = fabs(*self->base);
  double value = count ? sqrt(loss / count) : loss;
  repeat_noise repeats = grain_of_repeats(recent_of(self), loss);
  double doubt = count > 3 || repeats.alike > 3 ? 2 : 4;
  self->repeats = repeats.alike;
  self->least_noise =
      fmax(fmax(DBL_EPSILON * value, grain_of_rounding(recent_of(self), rows, self->count)),
           repeats.least / doubt);
  self->most_noise =
      fmax(self->least_noise,
           self->around->known->answer.noisy ? doubt * repeats.most : most_rough_part * value);
}

/* The constraints share the loss's weights. Where that is a plane, its round-off is large beside
 * its curvature, but says nothing of theirs. */
static double noise_ratio_of(const surface *self) {
  const roughness *known = self->measured;
  double size =
      residuals_of(self) ? sqrt(fabs(*self->base) / (double)residuals_of(self)) : fabs(*self->base);
  bool is_round_off =
      !self->around->known->answer.noisy && known->noise <= 1e3 * DBL_EPSILON * size;
  return fmin(known->noise / known->curvature,
              is_round_off && self->first_residual > 1 ? 1e-7 : 1e4);
}

bool surface_fit(surface *self, const region *around, roughness *measured, size_t most,
                 const double *multipliers) {
  const point_table *recent = &around->known->archive.recent;
  size_t n = (size_t)around->count, first = 1 + recent->settings->constraints->count;
  size_t width = first + points_residual_count(recent), *rows = allocate(most, sizeof *rows);
  most = smaller(most, recent->count);
  *self = (surface){around,
                    measured,
                    0,
                    first,
                    width,
                    .points = allocate_aligned(most * n, sizeof(double)),
                    .values = allocate_aligned(most * width, sizeof(double)),
                    .base = allocate_aligned(width, sizeof(double)),
                    .noise_shape = allocate_aligned(most, sizeof(double)),
                    .failures = allocate_aligned(MOST_FAILURES * n, sizeof(double)),
                    .slopes = allocate_aligned((1 + n) * width, sizeof(double))};
  gather(self, most, rows);
  if (self->count) {
    drop_outliers(self, rows, *self->base);
    bound_noise(self, rows);
  }
  free(rows);
  if (!self->count)
    return false;
  for (size_t i = 0; i < self->count; i++)
    add_multiple(self->values + i * width, -1, self->base, width);
  measured->noise = fmin(fmax(measured->noise, self->least_noise), self->most_noise);
  shape_noise(self, measured->noise);
  taylor_create(&self->fit, self->points, self->count, n);
  if (multipliers)
    measure(self, multipliers);
  if (!weigh(self, measured->length, noise_ratio_of(self)))
    return false;
  double *weights = allocate_aligned((1 + n) * self->count, sizeof *weights);
  taylor_slope_weights(&self->fit, weights);
  multiply(A_B, 1 + n, width, self->count, 1, weights, self->values, 0, self->slopes);
  add_multiple(self->slopes, 1, self->base, width);
  free(weights);
  return isfinite(dot(self->slopes, self->slopes, (1 + n) * width));
}

void surface_destroy(surface *self) {
  taylor_destroy(&self->fit);
  free(self->points);
  free(self->values);
  free(self->base);
  free(self->noise_shape);
  free(self->failures);
  free(self->slopes);
}

void surface_predict(const surface *self, const double *z, double *values) {
  double *weights = allocate_aligned(self->count, sizeof *weights);
  taylor_value_weights(&self->fit, z, weights);
  combine_rows(self->values, self->count, self->width, weights, values);
  add_multiple(values, 1, self->base, self->width);
  if (residuals_of(self))
    *values = dot(values + self->first_residual, values + self->first_residual, residuals_of(self));
  free(weights);
}

void surface_expand(const surface *self, const double *multipliers, const double *residuals,
                    local_model *model) {
  size_t n = dimension_of(self), first = self->first_residual, count = residuals_of(self);
  residuals = residuals ? residuals : self->slopes + first;
  double *combined = allocate_aligned(self->count, sizeof *combined);
  combine_columns(self, multipliers, residuals, combined);
  taylor_hessian(&self->fit, combined, model->hessian);
  free(combined);
  memcpy(model->values, self->slopes, first * sizeof(double));
  if (count)
    *model->values = dot(residuals, residuals, count);
  for (size_t j = 0; j < n; j++) {
    const double *row = self->slopes + (1 + j) * self->width;
    for (size_t value = 0; value < first; value++)
      model->slopes[value * n + j] = row[value];
    if (count)
      model->slopes[j] = 2 * dot(row + first, residuals, count);
    for (size_t k = 0; count && k < n; k++)
      model->hessian[j * n + k] +=
          2 * dot(row + first, self->slopes + (1 + k) * self->width + first, count);
  }
}

double surface_loss_per_value(const surface *self) {
  return residuals_of(self) ? 2 * sqrt(fabs(*self->base)) : 1;
}

double surface_noise_of(const surface *self, size_t limit) {
  double *values = allocate_aligned(self->count, sizeof *values);
  copy_column(self, 1 + limit, values);
  double curvature = sqrt(taylor_misfit(&self->fit, values) / fmax(freedom_of(self), 1));
  free(values);
  return curvature * noise_ratio_of(self);
}
