/* The Gaussian with a full covariance, x = mean + factor z. Its natural gradient is taken through
 * the exponential map, which keeps the covariance positive:
 *
 *   mean += factor sum(w z),   factor *= exp(sum(u (z z' - I)) / 2)
 *
 * By rank, the shape path joins the sum as one more z, and the size path rescales the factor. */
#include "base/memory.h"
#include "base/noise.h"
#include "numerics/algebra.h"
#include "optimise/cns/paths.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  size_t dimension;
  double *mean, *factor;
  paths paths;
  double *work;
  size_t work_size;
} gaussian;

/* The matrix sum(gain z z') over the rows z, with room to take its exponential. */
typedef struct {
  size_t count;
  double *rows, *gained_rows; /* z, and gain z */
  double *room;
} exponent;

static double work_size(double d, double samples) {
  double terms = samples + 1, side = fmin(terms, d);
  return 3 * d + terms + 2 * terms * d + 2 * side * d + (2 + EXPONENTIAL_WORK) * side * side;
}

static double bytes(const family_request *request, double samples) {
  double d = (double)request->dimension;
  /* The factor, and in a checkpoint its copy and the covariance. */
  return sizeof(double) * (3 * d * d + work_size(d, samples));
}

static void *create(const family_request *request) {
  size_t d = request->dimension;
  gaussian *self = allocate(1, sizeof *self);
  self->dimension = d;
  self->mean = allocate_aligned(d, sizeof(double));
  self->factor = allocate_aligned(d * d, sizeof(double));
  paths_create(&self->paths, d);
  return self;
}

static void destroy(void *state) {
  gaussian *self = state;
  paths_destroy(&self->paths);
  free(self->mean);
  free(self->factor);
  free(self->work);
  free(self);
}

static void bind(void *state, archive *store) {
  gaussian *self = state;
  size_t d = self->dimension, shape[] = {d, d};
  archive_reals(store, "cns/family/mean", self->mean, d);
  archive_bind(store, "cns/family/factor", DSML_F64, 2, shape, self->factor);
  paths_bind(&self->paths, store);
  if (store->loading)
    return;
  double *covariance = archive_add(store, "cns/covariance", DSML_F64, 2, shape);
  multiply(A_BT, d, d, d, 1, self->factor, self->factor, 0, covariance);
  for (size_t i = 0; i < d; i++)
    for (size_t j = 0; j < i; j++)
      covariance[i * d + j] = covariance[j * d + i];
}

static void reset(void *state, uint64_t key, const double *mean, const double *spread) {
  gaussian *self = state;
  size_t d = self->dimension;
  memcpy(self->mean, mean, d * sizeof(double));
  memset(self->factor, 0, d * d * sizeof(double));
  for (size_t i = 0; i < d; i++)
    self->factor[i * d + i] = spread[i];
  paths_reset(&self->paths);
}

DSML_SIMD static void draw(void *state, uint64_t key, const sample_set *samples) {
  gaussian *self = state;
  size_t d = self->dimension;
  normals_fill(key, samples->noise, samples->count * d);
  if (samples->count == 1) { /* as by arrival, where the BLAS would take longer to begin */
    for (size_t i = 0; i < d; i++)
      samples->points[i] = self->mean[i] + dot(self->factor + i * d, samples->noise, d);
    return;
  }
  orthogonalise(samples->noise, samples->count, d);
  for (size_t i = 0; i < samples->count; i++)
    memcpy(samples->points + i * d, self->mean, d * sizeof(double));
  multiply(A_BT, samples->count, d, d, 1, samples->noise, self->factor, 1, samples->points);
}

/* factor *= size exp(A) = size (I + A f(A)), with f the exponential quotient. */
static void apply_dense(gaussian *self, const exponent *sum, double size) {
  size_t d = self->dimension, cells = d * d;
  double *a = sum->room, *quotient = a + cells, *moved = quotient + cells, *work = moved + cells;
  multiply(AT_B, d, d, sum->count, 1, sum->rows, sum->gained_rows, 0, a);
  multiply(A_B, d, d, d, 1, self->factor, a, 0, moved);
  exponential_quotient(a, d, quotient, work);
  multiply(A_B, d, d, d, size, moved, quotient, size, self->factor);
}

/* With A = Z' G, exp(A) = I + Z' f(G Z') G, and G Z' has a row and a column per sample. */
static void apply_low_rank(gaussian *self, const exponent *sum, double size) {
  size_t d = self->dimension, k = sum->count;
  double *left = sum->room, *right = left + k * d, *small = right + k * d;
  double *quotient = small + k * k, *work = quotient + k * k;
  multiply(A_BT, k, k, d, 1, sum->gained_rows, sum->rows, 0, small);
  exponential_quotient(small, k, quotient, work);
  multiply(A_B, k, d, k, 1, quotient, sum->gained_rows, 0, right);
  multiply(A_BT, k, d, d, 1, sum->rows, self->factor, 0, left);
  multiply(AT_B, d, d, k, size, left, right, size, self->factor);
}

/* The shape path is measured in the factor's units, so it takes the inverse of the factor's step:
 * to first order, as that step is small. */
DSML_SIMD static void carry_path(gaussian *self, const exponent *sum, double shrink) {
  size_t d = self->dimension;
  double *path = self->paths.shape_path;
  const double *before = sum->rows + (sum->count - 1) * d;
  for (size_t i = 0; i < sum->count; i++)
    add_multiple(path, -dot(sum->rows + i * d, before, d), sum->gained_rows + i * d, d);
  scale(path, exp(shrink), d);
}

DSML_SIMD static void move_mean(gaussian *self, const double *step, double stride) {
  for (size_t i = 0; i < self->dimension; i++)
    self->mean[i] += stride * dot(self->factor + i * self->dimension, step, self->dimension);
}

/* Returns the sum of the gains. */
DSML_SIMD static double add_terms(exponent *sum, const double *rows, size_t count, size_t d,
                                  double rate, const double *utilities) {
  double total = 0;
  memcpy(sum->rows + sum->count * d, rows, count * d * sizeof(double));
  for (size_t i = 0; i < count; i++) {
    double gain = rate * utilities[i] / 2, *gained = sum->gained_rows + sum->count++ * d;
    for (size_t j = 0; j < d; j++)
      gained[j] = gain * rows[i * d + j];
    total += gain;
  }
  return total;
}

/* Returns the stride. In many dimensions the worse samples tell as much of the slope as the better
 * (Arnold, "Weighted multirecombination evolution strategies", 2006). Without them, a few samples
 * fall short of the best step, and overshooting makes up for some of it. The constants are ours. */
static double find_step(const gaussian *self, const sample_set *samples, const selection *chosen,
                        double *step) {
  double d = (double)self->dimension, n = chosen->mass;
  bool by_rank = chosen->rule == UPDATE_RANK;
  if (chosen->repels && !chosen->has_old)
    return paths_repelled_step(&self->paths, samples, chosen, 0.5 * d / (d + n), step) *
           (chosen->patient ? 0.8 : 1);
  combine_rows(samples->noise, samples->count, self->dimension,
               by_rank ? chosen->weights : chosen->utilities, step);
  return by_rank && !chosen->patient && !chosen->has_old ? 1 + 0.4 * d / (d + n) : 1;
}

static void learn(void *state, const sample_set *samples, const selection *chosen) {
  gaussian *self = state;
  size_t dimension = self->dimension, terms = samples->count + 1;
  double d = (double)dimension, n = chosen->mass;
  size_t needed = (size_t)work_size(d, (double)samples->count);
  if (needed > self->work_size) {
    free(self->work);
    self->work = allocate_aligned(self->work_size = needed, sizeof(double));
  }
  double *step = self->work, *rows = step + dimension;
  exponent sum = {0, rows, rows + terms * dimension, rows + 2 * terms * dimension};

  bool by_rank = chosen->rule == UPDATE_RANK;
  move_mean(self, step, find_step(self, samples, chosen, step));

  /* The rates have the form of CMA-ES's c_mu, c_c and c_1 (Hansen, "The CMA Evolution Strategy: A
   * Tutorial"), with 4 and 3.5 for its 2. */
  double rate =
      by_rank ? fmin(fastest_rate(chosen), 4 * (n + 1 / n - 1.75) / ((d + 2) * (d + 2) + n)) : 1;
  double shrink =
      add_terms(&sum, samples->noise, samples->count, dimension, rate, chosen->utilities);
  double growth = 0;
  if (by_rank) {
    growth = paths_extend(&self->paths, step, chosen, (4 + n / d) / (d + 4 + 2 * n / d));
    double path_rate = 3.5 / ((d + 1.3) * (d + 1.3) + n);
    shrink += add_terms(&sum, self->paths.shape_path, 1, dimension, path_rate, &(double){1});
    carry_path(self, &sum, shrink);
  }
  (sum.count < dimension ? apply_low_rank : apply_dense)(self, &sum, exp(growth - shrink));
}

DSML_SIMD static void locate(void *state, double *centre, double *spread) {
  gaussian *self = state;
  size_t d = self->dimension;
  memcpy(centre, self->mean, d * sizeof(double));
  for (size_t i = 0; i < d; i++)
    spread[i] = sqrt(dot(self->factor + i * d, self->factor + i * d, d));
}

static void stretch(void *state, const double *factors) {
  gaussian *self = state;
  for (size_t i = 0; i < self->dimension; i++)
    scale(self->factor + i * self->dimension, factors[i], self->dimension);
}

static void standardise(void *state, const sample_set *samples) {
  gaussian *self = state;
  size_t d = self->dimension;
  for (size_t cell = 0; cell < samples->count * d; cell++)
    samples->noise[cell] = samples->points[cell] - self->mean[cell % d];
  if (!solve_rows(self->factor, d, samples->noise, samples->count))
    memset(samples->noise, 0, samples->count * d * sizeof(double));
}

static void move(void *state, const double *mean) {
  gaussian *self = state;
  memcpy(self->mean, mean, self->dimension * sizeof *mean);
}

const family gaussian_family = {bytes, create, destroy, bind,        reset, draw,
                                learn, locate, stretch, standardise, move};
