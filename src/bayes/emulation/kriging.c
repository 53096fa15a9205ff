/* Equations are from Rasmussen and Williams, "Gaussian Processes for Machine Learning", 2006. */
#include "bayes/emulation/kriging.h"

#include "base/blas.h"
#include "base/memory.h"
#include "numerics/algebra.h"

#include <dsml/system.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Our own. Each logarithm has a normal prior, a step by which it is searched, and limits. The last
 * row is for each coordinate's length. The slack's limits keep it from explaining the values, on
 * which it depends. */
static const struct {
  double usual, deviation, step, least, most;
} tunings[KRIGING_SHARED + 1] = {
    [KRIGING_SIZE] = {-1, 4, 0.8, -20, 12},      [KRIGING_SLACK] = {-4, 4, 0.8, -20, -1.5},
    [KRIGING_POWER] = {1.5, 0.5, 0.2, 1.3, 2.5}, [KRIGING_FLOOR] = {-10, 4, 1.2, -20, 0},
    [KRIGING_BEND] = {-6, 4, 1.2, -12, 12},      [KRIGING_LENGTH] = {1.2, 1, 0.3, -3, 6},
    [KRIGING_SHARED] = {1.2, 1.2, 0.4, -3, 6}};
static const double round_off = 1e-13; /* of a point's variance; less, and the factor may fail */

static size_t row_of(size_t index) {
  return smaller(index, KRIGING_SHARED);
}

void kriging_usual_tuning(double *tuning, size_t dimension) {
  for (size_t k = 0; k < kriging_tuning_size(dimension); k++)
    tuning[k] = tunings[row_of(k)].usual;
}

static double inverse_length(const kriging *self, size_t coordinate) {
  size_t d = self->data.dimension;
  return exp(-self->tuning[coordinate < d ? KRIGING_LENGTH : KRIGING_SHARED + coordinate - d]);
}

/* The second square is a round bowl, which a few points can already show. */
static inline double polynomial(bool is_quadratic, double product, double squares) {
  return 1 + product + (is_quadratic ? product * product / 4 + squares : 0);
}

/* With the first `count` points. `lengths` are the inverse ones, and `work` has room for a row. */
DSML_SIMD static void covary(const kriging *self, const double *point, const double *lengths,
                             size_t count, double *restrict row, double *restrict work) {
  size_t d = self->data.dimension, n = self->data.count;
  memset(row, 0, count * sizeof *row);
  memset(work, 0, count * sizeof *work);
  for (size_t j = 0; j < d; j++)
    add_multiple(work, point[j], self->plain + j * n, count);
  for (size_t j = 0; j < 2 * d; j++) {
    const double *others = self->stretched + j * n, own = point[j] * lengths[j];
#pragma omp simd
    for (size_t i = 0; i < count; i++)
      row[i] += (own - others[i]) * (own - others[i]);
  }
  const double *squares = self->plain + d * n;
  double size = exp(2 * self->tuning[KRIGING_SIZE]), square = dot(point, point, d);
  for (size_t i = 0; i < count; i++)
    row[i] = (row[i] < 100 ? size * exp(-row[i] / 2) : 0) +
             polynomial(self->data.is_quadratic, work[i], square * squares[i]);
}

static double *inverse_lengths(const kriging *self) {
  size_t width = 2 * self->data.dimension;
  double *lengths = allocate(width + self->data.count, sizeof *lengths);
  for (size_t j = 0; j < width; j++)
    lengths[j] = inverse_length(self, j);
  return lengths;
}

/* Rows become L^-1 row. Read by columns, the lower triangle is the upper. */
static void whiten(const kriging *self, double *rows, size_t count) {
  int n = (int)self->data.count, sides = (int)count;
  const double one = 1;
  BLAS(dtrsm_("L", "U", "T", "N", &n, &sides, &one, self->factor, &n, rows, &n, 1, 1, 1, 1));
}

static double bend_of(const kriging *self) {
  return self->data.is_quadratic ? exp(self->tuning[KRIGING_BEND]) : 0;
}

/* A line up to about 1 / bend, and beyond that a logarithm. It keeps 0 and 1. */
static double bent(double value, double bend) {
  return bend > 0 ? (value > 0 ? asinh(bend * value) : bend * value) / asinh(bend) : value;
}

double kriging_unbend(const kriging *self, double value, double *slope) {
  double bend = bend_of(self), inner = value * asinh(bend);
  *slope = asinh(bend) / bend * (value > 0 ? cosh(inner) : 1);
  return (value > 0 ? sinh(inner) : inner) / bend;
}

/* Returns minus the log probability of the tuning, (5.8), but of the later points alone, and with
 * the outputs pooled so that the small ones count for little. The bend brings its Jacobian. */
static double condition(kriging *self) {
  const kriging_data *data = &self->data;
  size_t n = data->count, width = 2 * data->dimension, judged = n - data->loose;
  double *lengths = inverse_lengths(self), *tuning = self->tuning, bend = bend_of(self), misfit = 0;
  for (size_t i = 0; i < data->outputs * n; i++)
    self->whitened[i] = bent(data->values[i], bend);
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j < width; j++)
      self->stretched[j * n + i] = data->points[i * width + j] * lengths[j];
    double *row = self->factor + i * n;
    covary(self, data->points + i * width, lengths, i + 1, row, lengths + width);
    if (bend > 0 && i >= data->loose)
      misfit += log(hypot(1, bend * fmax(data->values[i], 0)) * asinh(bend) / bend);
    double slack =
        exp(tuning[KRIGING_SLACK]) *
        pow(fmax(bent(data->changes[i], bend), data->reaches[i]), exp(tuning[KRIGING_POWER]));
    row[i] += round_off * row[i] + exp(2 * tuning[KRIGING_FLOOR]) + slack * slack;
  }
  free(lengths);
  if (!cholesky(self->factor, n))
    return INFINITY;
  whiten(self, self->whitened, data->outputs);
  double pooled = 1e-300;
  for (size_t k = 0; k < data->outputs; k++) {
    const double *own = self->whitened + k * n + data->loose;
    pooled += self->variances[k] = dot(own, own, judged) / (double)judged;
  }
  for (size_t i = data->loose; i < n; i++)
    misfit += log(self->factor[i * n + i]) + log(pooled) / 2;
  for (size_t k = 0; k < kriging_tuning_size(data->dimension); k++)
    misfit += pow((tuning[k] - tunings[row_of(k)].usual) / tunings[row_of(k)].deviation, 2) / 2;
  return misfit;
}

/* Keeps a tuning if it is allowed, and better than the present one. */
static bool try_tuning(kriging *self, const double *other, double *least) {
  double before[KRIGING_SHARED + KRIGING_MOST_DIMENSIONS];
  size_t count = kriging_tuning_size(self->data.dimension);
  for (size_t k = 0; k < count; k++)
    if (other[k] < tunings[row_of(k)].least || other[k] > tunings[row_of(k)].most)
      return false;
  memcpy(before, self->tuning, count * sizeof *before);
  memcpy(self->tuning, other, count * sizeof *other);
  double own = condition(self);
  bool is_better = own < *least;
  if (is_better)
    *least = own;
  else
    memcpy(self->tuning, before, count * sizeof *before);
  return is_better;
}

/* A large size with long lengths is much like a polynomial of a higher degree. No one step leads
 * there, so once there are points enough to tell, a few such tunings are tried whole. */
static void try_smooth_tunings(kriging *self, double *least) {
  size_t d = self->data.dimension;
  double other[KRIGING_SHARED + KRIGING_MOST_DIMENSIONS] = {0};
  for (int degree = 0; degree < 3 && self->data.count > 5 * quadratic_terms(d); degree++) {
    kriging_usual_tuning(other, d);
    other[KRIGING_SIZE] += 3 + 2 * degree;
    other[KRIGING_SLACK] -= 2 * degree;
    for (size_t k = KRIGING_LENGTH; k < kriging_tuning_size(d); k++)
      other[k] += 0.5 * degree;
    try_tuning(self, other, least);
  }
}

/* One logarithm at a time, in steps for as long as they gain. */
static void tune(kriging *self, int passes) {
  enum { MOST_STEPS = 4 };
  size_t count = kriging_tuning_size(self->data.dimension);
  double least = condition(self), other[KRIGING_SHARED + KRIGING_MOST_DIMENSIONS] = {0};
  try_smooth_tunings(self, &least);
  for (int pass = 0; pass < passes; pass++)
    for (size_t k = 0; k < count; k++)
      for (int tried = 0, sign = 1; tried < MOST_STEPS; tried++) {
        memcpy(other, self->tuning, count * sizeof *other);
        other[k] += sign * tunings[row_of(k)].step;
        if (try_tuning(self, other, &least))
          continue;
        if (tried)
          break;
        sign = -1;
      }
}

void kriging_create(kriging *self, kriging_data data, double *tuning, int passes) {
  size_t n = data.count, d = data.dimension;
  *self = (kriging){data,
                    tuning,
                    allocate_aligned(2 * d * n, sizeof(double)),
                    allocate_aligned((d + 1) * n, sizeof(double)),
                    allocate_aligned(n * n, sizeof(double)),
                    allocate_aligned(data.outputs * n, sizeof(double)),
                    allocate(data.outputs, sizeof(double))};
  for (size_t i = 0; i < n; i++) {
    const double *point = data.points + 2 * d * i;
    for (size_t j = 0; j < d; j++)
      self->plain[j * n + i] = point[j];
    self->plain[d * n + i] = dot(point, point, d);
  }
  if (passes)
    tune(self, passes);
  for (int tried = 0; condition(self) == INFINITY && tried < 100; tried++)
    tuning[KRIGING_FLOOR] += 1;
}

void kriging_destroy(kriging *self) {
  free(self->data.points);
  free(self->data.reaches);
  free(self->data.changes);
  free(self->data.values);
  free(self->stretched);
  free(self->plain);
  free(self->factor);
  free(self->whitened);
  free(self->variances);
  *self = (kriging){0};
}

double kriging_covariance(const kriging *self, const double *a, const double *root_of_a,
                          const double *b, const double *root_of_b) {
  size_t d = self->data.dimension;
  double distance = 0;
  for (size_t j = 0; a != b && j < 2 * d; j++)
    distance += pow((a[j] - b[j]) * inverse_length(self, j), 2);
  return exp(2 * self->tuning[KRIGING_SIZE] - distance / 2) +
         polynomial(self->data.is_quadratic, dot(a, b, d), dot(a, a, d) * dot(b, b, d)) -
         dot(root_of_a, root_of_b, self->data.count);
}

/* (2.25) and (2.26), by L^-1 k. */
void kriging_predict(const kriging *self, const double *points, size_t count, double *means,
                     double *variances, double *roots) {
  size_t n = self->data.count, width = 2 * self->data.dimension;
  double *lengths = inverse_lengths(self);
  for (size_t i = 0; i < count; i++)
    covary(self, points + i * width, lengths, n, roots + i * n, lengths + width);
  free(lengths);
  whiten(self, roots, count);
  multiply(A_BT, count, self->data.outputs, n, 1, roots, self->whitened, 0, means);
  for (size_t i = 0; i < count; i++) {
    const double *own = points + i * width, *root = roots + i * n;
    variances[i] = fmax(kriging_covariance(self, own, root, own, root), 0);
  }
}
