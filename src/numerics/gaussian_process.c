#include "numerics/gaussian_process.h"

#include "base/blas.h"
#include "base/memory.h"
#include "numerics/algebra.h"

#include <dsml/system.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Our own. The priors are normal in the logs. The lengths have a common part, and each its own. */
static const double common_deviation = 0.5, own_deviation = 0.7, noise_deviation = 2.5;
static const double usual_noise = 0.05, usual_roughness = 1e-4;
static const double least_noise = 1e-8, most_noise = 100, least_length = 1e-3;
/* Rprop (Riedmiller and Braun, 1993) reads only the signs of a gradient, so that neither round-off
 * nor a change of bend upsets it. */
static const double first_step = 0.4, step_growth = 1.2, step_shrinkage = 0.5;
enum { FITTING_STEPS = 15 };

enum { VECTOR = 8 }; /* doubles, in the widest register */

void gp_create(gaussian_process *self, const gp_domain *domain, size_t capacity) {
  capacity = round_up(capacity, VECTOR);
  *self = (gaussian_process){domain, capacity, .noise = usual_roughness};
  memcpy(self->lengths, domain->usual_lengths, sizeof self->lengths);
  /* Aligned, since the order of a vectorised sum may depend on that. */
  self->columns = allocate_aligned(capacity * domain->dimension, sizeof(double));
  self->factor = allocate_aligned(capacity * capacity, sizeof(double));
  self->whitened = allocate_aligned(capacity, sizeof(double));
  self->work = allocate_aligned(capacity * GP_LANES, sizeof(double));
}

void gp_destroy(gaussian_process *self) {
  free(self->columns);
  free(self->factor);
  free(self->whitened);
  free(self->work);
}

/* exp(-s) to 1e-13, as a short series to the 64th power. Unlike libm's it vectorises. */
static inline double decay(double s) {
  double x = (s < 64 ? s : 64) / 64;
  double tail = 1.0 / 120 + x * (1.0 / 720 + x * (1.0 / 5040 + x * (1.0 / 40320)));
  double y = 1 / (1 + x * (1 + x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x * tail)))));
  y *= y * y * y;
  y *= y * y * y;
  return y * y * y * y;
}

/* Inlined, GCC merges this loop with its caller's, and vectorises neither. */
DSML_SIMD __attribute__((noinline)) static void add_gaps(double *restrict sums, double own,
                                                         const double *others, size_t count,
                                                         double is_circle, double weight) {
#pragma omp simd
  for (size_t i = 0; i < count; i++) {
    double gap = gp_gap(own, others[i], is_circle);
    sums[i] += weight * gap * gap;
  }
}

/* The correlations of a point with the first `count` (4.17). Or else their slopes: the derivative
 * by the log of a length is the slope times (gap / length)^2. */
DSML_SIMD static void correlate(const gaussian_process *self, const double *point, size_t count,
                                bool wants_slopes, double *restrict row) {
  count = round_up(count, VECTOR); /* since a ragged end would take longer than the rest */
  memset(row, 0, count * sizeof *row);
  for (size_t j = 0; j < self->domain->dimension; j++)
    add_gaps(row, point[j], self->columns + j * self->capacity, count, self->domain->is_circle[j],
             5 / (self->lengths[j] * self->lengths[j]));
  double linear = wants_slopes ? 5.0 / 3 : 1, square = wants_slopes ? 0 : 1.0 / 3;
#pragma omp simd
  for (size_t i = 0; i < count; i++) {
    double s = sqrt(row[i]);
    row[i] = (linear * (1 + s) + square * row[i]) * decay(s);
  }
}

static double *factor_row(const gaussian_process *self, size_t i) {
  return self->factor + i * self->capacity;
}

DSML_SIMD static void whiten(const gaussian_process *self, double *b) {
  for (size_t i = 0; i < self->count; i++)
    b[i] = (b[i] - dot(factor_row(self, i), b, i)) / factor_row(self, i)[i];
}

/* Leaves the correlations in the point's row of the factor. */
static double *add_point(gaussian_process *self, const double *point) {
  double *row = factor_row(self, self->count);
  correlate(self, point, self->count, false, row);
  for (size_t j = 0; j < self->domain->dimension; j++)
    self->columns[j * self->capacity + self->count] = point[j];
  return row;
}

/* Read by columns, the lower triangle is the upper. The least noise is far above round-off, so
 * this cannot fail. */
static void factorise(gaussian_process *self, gp_data data) {
  for (self->count = 0; self->count < data.count; self->count++)
    add_point(self, data.points + self->count * self->domain->dimension)[self->count] =
        1 + self->noise;
  int n = (int)self->count, stride = (int)self->capacity, status;
  BLAS(dpotrf_("U", &n, self->factor, &stride, &status, 1));
}

/* The mean and the variance of greatest likelihood have closed forms. Values that are all alike
 * tell nothing of the variance, and any will do. */
static void take_values(gaussian_process *self, const double *warped) {
  size_t n = self->count;
  double *ones = self->work, *z = self->whitened;
  for (size_t i = 0; i < n; i++) {
    ones[i] = 1;
    z[i] = warped[i] - warped[0];
  }
  whiten(self, ones);
  whiten(self, z);
  double shift = n ? dot(ones, z, n) / dot(ones, ones, n) : 0;
  add_multiple(z, -shift, ones, n);
  double squares = dot(z, z, n);
  self->mean = n ? warped[0] + shift : 0;
  self->variance = squares > 0 ? squares / (double)n : 1;
}

/* The values under each warp, and the log of each one's Jacobian. */
typedef struct {
  warp warps[WARPS];
  double *values, stretches[WARPS];
} warped_data;

static warped_data warp_data(gp_data data) {
  warped_data all = {.values = allocate(WARPS * data.count, sizeof(double))};
  warps_create(all.warps, data.values, data.count, data.origin);
  for (size_t bend = 0; bend < WARPS; bend++)
    for (size_t i = 0; i < data.count; i++) {
      all.values[bend * data.count + i] = warp_apply(&all.warps[bend], data.values[i]);
      all.stretches[bend] += log(warp_slope(&all.warps[bend], data.values[i]));
    }
  return all;
}

void gp_condition(gaussian_process *self, gp_data data) {
  warped_data all = warp_data(data);
  self->warp = all.warps[self->bend];
  factorise(self, data);
  take_values(self, all.values + (size_t)self->bend * data.count);
  free(all.values);
}

/* (5.9): half the trace of (A^-1 - a a' / variance) dA, where a = A^-1 (values - mean). It uses up
 * the factor. */
DSML_SIMD static void differentiate(gaussian_process *self, const double *points,
                                    double *gradient) {
  size_t d = self->domain->dimension;
  double *a = self->whitened, *terms = self->work;
  for (size_t i = self->count; i-- > 0;) {
    a[i] /= factor_row(self, i)[i];
    add_multiple(a, -a[i], factor_row(self, i), i);
  }
  int n = (int)self->count, stride = (int)self->capacity, status;
  BLAS(dpotri_("U", &n, self->factor, &stride, &status, 1));
  memset(gradient, 0, (d + 1) * sizeof *gradient);
  for (size_t i = 0; i < self->count; i++) {
    double *inverse = factor_row(self, i);
    add_multiple(inverse, -a[i] / self->variance, a, i + 1);
    gradient[d] += self->noise * inverse[i] / 2;
    correlate(self, points + i * d, i, true, terms);
    for (size_t j = 0; j < d; j++) {
      const double *column = self->columns + j * self->capacity;
      double sum = 0, own = column[i];
      double is_circle = self->domain->is_circle[j];
#pragma omp simd reduction(+ : sum)
      for (size_t k = 0; k < i; k++) {
        double gap = gp_gap(own, column[k], is_circle);
        sum += inverse[k] * terms[k] * gap * gap;
      }
      gradient[j] += sum / (self->lengths[j] * self->lengths[j]);
    }
  }
  self->count = 0;
}

/* (5.8), with the Jacobian of Snelson, Rasmussen and Ghahramani's warped processes (2003). */
static double misfit(gaussian_process *self, gp_data data, const warped_data *all,
                     double *gradient) {
  factorise(self, data);
  double least = INFINITY;
  for (int bend = 0; bend < WARPS; bend++) {
    take_values(self, all->values + (size_t)bend * data.count);
    double own = (double)data.count / 2 * log(self->variance) - all->stretches[bend];
    self->bend = own < least ? bend : self->bend;
    least = fmin(own, least);
  }
  take_values(self, all->values + (size_t)self->bend * data.count);
  for (size_t i = 0; i < data.count; i++)
    least += log(factor_row(self, i)[i]);
  differentiate(self, data.points, gradient);
  return least;
}

double gp_misfit(gaussian_process *self, gp_data data, double *gradient) {
  warped_data all = warp_data(data);
  double result = misfit(self, data, &all, gradient);
  free(all.values);
  return result;
}

static void add_priors(const gaussian_process *self, double median_noise, double *gradient) {
  size_t d = self->domain->dimension;
  double own = own_deviation * own_deviation, common = common_deviation * common_deviation, sum = 0;
  for (size_t j = 0; j < d; j++)
    sum += log(self->lengths[j] / self->domain->usual_lengths[j]);
  double shared = sum * common / (own + (double)d * common);
  for (size_t j = 0; j < d; j++)
    gradient[j] += (log(self->lengths[j] / self->domain->usual_lengths[j]) - shared) / own;
  gradient[d] += log(self->noise / median_noise) / (noise_deviation * noise_deviation);
}

bool gp_data_varies(gp_data data) {
  for (size_t i = 1; i < data.count; i++)
    if (data.values[i] != data.values[0])
      return true;
  return false;
}

void gp_fit(gaussian_process *self, gp_data data, bool expects_noise) {
  const double negligible = 1e-6;
  size_t d = self->domain->dimension;
  double gradient[GP_MOST_DIMENSIONS + 1], steps[GP_MOST_DIMENSIONS + 1] = {0};
  double median_noise = self->noise = expects_noise ? usual_noise : usual_roughness;
  memcpy(self->lengths, self->domain->usual_lengths, sizeof self->lengths);
  self->bend = 0;
  warped_data all = warp_data(data);
  for (int i = 0; i < FITTING_STEPS && data.count > 2 && gp_data_varies(data); i++) {
    misfit(self, data, &all, gradient);
    add_priors(self, median_noise, gradient);
    for (size_t j = 0; j <= d; j++) {
      if (fabs(gradient[j]) < negligible)
        continue;
      steps[j] = !steps[j]
                     ? copysign(first_step, -gradient[j])
                     : steps[j] * (steps[j] * gradient[j] < 0 ? step_growth : -step_shrinkage);
      steps[j] = fmax(fmin(steps[j], 1), -1);
      if (j < d)
        self->lengths[j] = fmax(self->lengths[j] * exp(steps[j]), least_length);
    }
    self->noise = fmin(fmax(self->noise * exp(steps[d]), least_noise), most_noise);
  }
  free(all.values);
}

void gp_believe(gaussian_process *self, const double *point) {
  size_t n = self->count;
  if (n == self->capacity)
    return;
  double *row = add_point(self, point);
  whiten(self, row);
  row[n] = sqrt(fmax(1 - dot(row, row, n), 0) + self->noise);
  self->whitened[self->count++] = 0;
}

/* (2.25) and (2.26), by v = L^-1 k. */
DSML_SIMD void gp_predict(gaussian_process *self, const double *points, size_t count,
                          gp_forecast *result) {
  for (size_t i = 0; i < count; i++)
    correlate(self, points + i * self->domain->dimension, self->count, false,
              self->work + i * self->capacity);
  int n = (int)self->count, sides = (int)count, stride = (int)self->capacity;
  if (count == 1)
    whiten(self, self->work);
  else
    BLAS(dtrsm_("L", "U", "T", "N", &n, &sides, &(double){1}, self->factor, &stride, self->work,
                &stride, 1, 1, 1, 1));
  for (size_t i = 0; i < count; i++) {
    const double *v = self->work + i * self->capacity;
    result->means[i] = self->mean + dot(v, self->whitened, self->count);
    result->variances[i] =
        self->variance * fmax(1 - dot(v, v, self->count), least_noise * least_noise);
  }
}

/* Beyond this, erfc is about to underflow, and the asymptotic series are good to 1e-4. */
static const double far_tail = -25;

static double log_density(double z) {
  return -z * z / 2 - log(2 * M_PI) / 2;
}

double log_normal_below(double z) {
  return z > far_tail ? log(erfc(-z * M_SQRT1_2) / 2) : log_density(z) - log(-z - 1 / z);
}

double log_normal_improvement(double z) {
  return z > far_tail ? log(exp(log_density(z)) + z * erfc(-z * M_SQRT1_2) / 2)
                      : log_density(z) - log(z * z + 3);
}
