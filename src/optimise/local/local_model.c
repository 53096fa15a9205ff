#include "optimise/local/local_model.h"

#include "base/memory.h"
#include "numerics/algebra.h"
#include "numerics/qp.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

double local_model_bytes(size_t dimension, size_t constraints) {
  return sizeof(double) * (double)(dimension + 8) * (double)(12 * dimension + 4 * constraints);
}

void local_model_create(local_model *self, size_t n, size_t m, bool is_fit) {
  *self = (local_model){n, m, is_fit, .block_size = n * (n + m + 4) + 3 * m + 1};
  self->low = allocate(2 * n + self->block_size, sizeof(double));
  self->high = self->low + n;
  self->point = self->high + n;
  self->values = self->point + n;
  self->spread = self->values + 1 + m;
  self->weights = self->spread + n;
  self->slopes = self->weights + n;
  self->hessian = self->slopes + (1 + m) * n;
  self->multipliers = self->hessian + n * n;
  self->margins = self->multipliers + m;
}

void local_model_destroy(local_model *self) {
  free(self->low);
}

void local_model_bind(local_model *self, archive *store) {
  size_t n = self->dimension, m = self->constraints;
  archive_reals(store, "cns/descent/point", self->point, n);
  archive_reals(store, "cns/descent/values", self->values, 1 + m);
  archive_reals(store, "cns/descent/spread", self->spread, n);
  archive_reals(store, "cns/descent/weights", self->weights, n);
  archive_bind(store, "cns/descent/slopes", DSML_F64, 2, (size_t[]){1 + m, n}, self->slopes);
  archive_bind(store, "cns/descent/hessian", DSML_F64, 2, (size_t[]){n, n}, self->hessian);
  archive_reals(store, "cns/descent/multipliers", self->multipliers, m);
  archive_reals(store, "cns/descent/margins", self->margins, m);
}

double local_model_scale(const local_model *self, size_t j) {
  return fmax(self->spread[j], fmin(fabs(self->point[j]), self->high[j] - self->low[j]) / 4);
}

double local_model_size(const local_model *self, const double *step) {
  double square = 0;
  for (size_t j = 0; j < self->dimension; j++)
    square += pow(self->weights[j] * step[j], 2);
  return sqrt(square);
}

double local_model_curvature(const local_model *self, const double *step) {
  double sum = 0;
  for (size_t j = 0, n = self->dimension; j < n; j++)
    sum += step[j] * dot(self->hessian + j * n, step, n);
  return fmax(sum, 0);
}

double local_model_excess(const local_model *self, size_t i, const double *step) {
  size_t n = self->dimension;
  return self->values[1 + i] + dot(self->slopes + (1 + i) * n, step, n);
}

void local_model_lagrangian_slope(const local_model *self, double *slope) {
  size_t n = self->dimension;
  memcpy(slope, self->slopes, n * sizeof *slope);
  for (size_t i = 0; i < self->constraints; i++)
    add_multiple(slope, self->multipliers[i], self->slopes + (1 + i) * n, n);
}

/* The constraints and then the bounds, for z = factor' step. Returns their count. */
static size_t list_limits(const local_model *self, const double *factor, double *normals,
                          double *limits) {
  size_t n = self->dimension, count = self->constraints;
  memcpy(normals, self->slopes + n, count * n * sizeof *normals);
  for (size_t i = 0; i < count; i++)
    limits[i] = -self->values[1 + i] - self->margins[i];
  for (size_t side = 0; side < 2 * n; side++) {
    size_t j = side / 2;
    limits[count] = side % 2 ? self->high[j] - self->point[j] : self->point[j] - self->low[j];
    if (isfinite(limits[count]))
      normals[count++ * n + j] = side % 2 ? 1 : -1;
  }
  for (size_t i = 0; i < count; i++)
    solve_lower(factor, n, normals + i * n);
  return count;
}

/* Where no step meets the constraints as they are modelled, it goes a part of the way. */
static bool meet_limits(const local_model *self, const double *factor, double *z,
                        double *multipliers) {
  const int most_tries = 8;
  size_t n = self->dimension, m = self->constraints, most = m + 2 * n;
  double *normals = allocate(most * (n + 2) + n, sizeof *normals), *limits = normals + most * n;
  double *all = limits + most, *unlimited = memcpy(all + most, z, n * sizeof *z);
  half_spaces region = {list_limits(self, factor, normals, limits), n, normals, limits};
  bool found = false;
  for (int tries = 1; !found && tries <= most_tries; tries++) {
    found = qp_nearest_point(region, memcpy(z, unlimited, n * sizeof *z), all);
    for (size_t i = 0; i < m; i++)
      limits[i] =
          self->values[1 + i] <= 0 ? -self->values[1 + i] : -self->values[1 + i] * pow(0.3, tries);
  }
  memcpy(multipliers, all, m * sizeof *all);
  free(normals);
  return found;
}

static bool damped_step(const local_model *self, double damping, double *step,
                        double *multipliers) {
  size_t n = self->dimension;
  double *factor = allocate(n * n, sizeof *factor);
  memcpy(factor, self->hessian, n * n * sizeof *factor);
  for (size_t j = 0; j < n; j++) {
    factor[j * n + j] += damping * self->weights[j] * self->weights[j];
    step[j] = -self->slopes[j];
  }
  bool ok = cholesky(factor, n);
  if (ok) {
    solve_lower(factor, n, step);
    ok = meet_limits(self, factor, step, multipliers);
    solve_transposed(factor, n, step);
  }
  free(factor);
  return ok && isfinite(local_model_size(self, step));
}

bool local_model_step(const local_model *self, double radius, double *step, double *multipliers) {
  const double slack = 1.15;
  size_t n = self->dimension;
  if (damped_step(self, 0, step, multipliers) && local_model_size(self, step) <= slack * radius)
    return true;
  /* Without constraints, this much damping is sure to be enough. */
  double enough = 0;
  for (size_t j = 0; j < n; j++)
    enough = hypot(enough, self->slopes[j] / self->weights[j] / radius);
  double too_little = fmax(1e-18 * enough, DBL_MIN);
  while (enough > slack * too_little) {
    double damping = sqrt(enough) * sqrt(too_little);
    bool fits = damped_step(self, damping, step, multipliers) &&
                local_model_size(self, step) <= slack * radius;
    if (fits && slack * local_model_size(self, step) >= radius)
      return true;
    *(fits ? &enough : &too_little) = damping;
  }
  if (!damped_step(self, enough, step, multipliers))
    return false;
  scale(step, fmin(slack * radius / local_model_size(self, step), 1), n);
  return true;
}

void local_model_learn(local_model *self, const double *step, double *change) {
  size_t n = self->dimension;
  double *expected = allocate(n, sizeof *expected);
  for (size_t j = 0; j < n; j++)
    expected[j] = dot(self->hessian + j * n, step, n);
  double was = dot(step, expected, n), is = dot(step, change, n);
  /* Powell's damping (1978) keeps it positive. A Lagrangian may well curve down. */
  double least = (is > 0 && !self->constraints ? 1e-6 : 0.2) * was;
  if (is < least) {
    double kept = (was - least) / (was - is);
    scale(change, kept, n);
    add_multiple(change, 1 - kept, expected, n);
    is = least;
  }
  /* The update is slow to lower a curvature, so all are lowered with it (Al-Baali, 1998). */
  double size = fmax(fmin(is / was, 1), 0.5);
  for (size_t i = 0; was > 0 && isfinite(is) && i < n; i++)
    for (size_t j = 0; j < n; j++)
      self->hessian[i * n + j] =
          size * (self->hessian[i * n + j] - expected[i] * expected[j] / was) +
          change[i] * change[j] / is;
  free(expected);
}
