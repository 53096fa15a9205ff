/* A Gaussian that is diagonal but for a few long axes, at a cost linear in the dimension:
 *
 *   x = mean + deviation y,   y ~ N(0, I + sum(excess u u')),   with the axes u orthonormal
 *
 * The shape path is added to that covariance, and the longest axes are kept (VkD-CMA: Akimoto and
 * Hansen, 2016). The deviations learn as the diagonal family's do (diagonal decoding: the same,
 * 2020), and the axes keep their directions in x meanwhile. The other constants are our own, tuned
 * on rotated quadratics in 300 and 1,000 dimensions. */
#include "base/memory.h"
#include "base/noise.h"
#include "numerics/algebra.h"
#include "optimise/cns/paths.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 16 };

typedef struct {
  size_t dimension, rank;
  double *mean, *deviation;
  double *axes, *excess;              /* an axis that is not in use is all 0 */
  double *spare_axes, *step, *shrink; /* room for an update */
  paths paths;
} low_rank;

static size_t rank_for(size_t d) {
  return smaller(MOST_AXES, d - 1);
}

static double bytes(const family_request *request, double samples) {
  size_t d = request->dimension, k = rank_for(d);
  return sizeof(double) * ((double)(d * (12 + 3 * k)) + samples * (double)k);
}

static void *create(const family_request *request) {
  size_t d = request->dimension, k = rank_for(d);
  low_rank *self = allocate(1, sizeof *self);
  *self = (low_rank){d, k, allocate_aligned((2 * k + 5) * d + k, sizeof(double))};
  self->deviation = self->mean + d;
  self->step = self->deviation + d;
  self->shrink = self->step + d;
  self->axes = self->shrink + d;
  self->spare_axes = self->axes + k * d;
  self->excess = self->spare_axes + (k + 1) * d;
  paths_create(&self->paths, d);
  self->paths.haste = 3;
  return self;
}

static void destroy(void *state) {
  low_rank *self = state;
  paths_destroy(&self->paths);
  free(self->mean);
  free(self);
}

DSML_SIMD static void locate(void *state, double *centre, double *spread) {
  low_rank *self = state;
  size_t d = self->dimension;
  memcpy(centre, self->mean, d * sizeof(double));
  memset(spread, 0, d * sizeof(double));
  for (size_t a = 0; a < self->rank; a++)
    for (size_t j = 0; j < d; j++)
      spread[j] += self->excess[a] * self->axes[a * d + j] * self->axes[a * d + j];
  for (size_t j = 0; j < d; j++)
    spread[j] = self->deviation[j] * sqrt(1 + spread[j]);
}

static void bind(void *state, archive *store) {
  low_rank *self = state;
  size_t d = self->dimension;
  archive_reals(store, "cns/family/mean", self->mean, d);
  archive_reals(store, "cns/family/deviation", self->deviation, d);
  archive_bind(store, "cns/family/axes", DSML_F64, 2, (size_t[]){self->rank, d}, self->axes);
  archive_reals(store, "cns/family/excess", self->excess, self->rank);
  paths_bind(&self->paths, store);
  if (store->loading)
    return;
  double *variance = archive_add(store, "cns/variance", DSML_F64, 1, &d);
  locate(self, self->step, variance);
  for (size_t j = 0; j < d; j++)
    variance[j] *= variance[j];
}

static void reset(void *state, uint64_t key, const double *mean, const double *spread) {
  low_rank *self = state;
  memcpy(self->mean, mean, self->dimension * sizeof(double));
  memcpy(self->deviation, spread, self->dimension * sizeof(double));
  memset(self->axes, 0, self->rank * self->dimension * sizeof(double));
  memset(self->excess, 0, self->rank * sizeof(double));
  paths_reset(&self->paths);
}

/* Multiplies rows by a power of y's covariance: 1/2 takes noise to y, and -1/2 back. */
static void lengthen(const low_rank *self, double power, double *rows, size_t count) {
  size_t d = self->dimension, k = self->rank;
  if (!k)
    return;
  double *along = allocate(count * k, sizeof *along);
  multiply(A_BT, count, k, d, 1, rows, self->axes, 0, along);
  for (size_t a = 0; a < k; a++) {
    double gain = pow(1 + self->excess[a], power) - 1;
    for (size_t i = 0; i < count; i++)
      along[i * k + a] *= gain;
  }
  multiply(A_B, count, d, k, 1, along, self->axes, 1, rows);
  free(along);
}

static void draw(void *state, uint64_t key, const sample_set *samples) {
  low_rank *self = state;
  size_t d = self->dimension, cells = samples->count * d;
  normals_fill(key, samples->noise, cells);
  lengthen(self, 0.5, memcpy(samples->points, samples->noise, cells * sizeof(double)),
           samples->count);
  for (double *x = samples->points; x < samples->points + cells; x += d)
    for (size_t j = 0; j < d; j++)
      x[j] = self->mean[j] + self->deviation[j] * x[j];
}

/* The covariance moves towards path path' at this rate, and into the units of the next deviations.
 * Returns what that leaves of the variance beside the axes that are kept. */
static double add_path(low_rank *self, const double *path, double rate) {
  size_t d = self->dimension, k = self->rank, n = k + 1;
  double *rows = self->spare_axes, *gram = allocate(n * (n + 1), sizeof *gram),
         *values = gram + n * n;
  memcpy(rows, self->axes, k * d * sizeof *rows);
  memcpy(rows + k * d, path, d * sizeof *rows);
  for (size_t a = 0; a < n; a++) {
    double length = sqrt(a < k ? (1 - rate) * self->excess[a] : rate);
    for (size_t j = 0; j < d; j++)
      rows[a * d + j] *= length * self->shrink[j];
  }
  multiply(A_BT, n, n, d, 1, rows, rows, 0, gram);
  bool ok = k && eigenvectors(gram, n, values);
  double rest = ok ? 1 - rate + fmax(*values, 0) / (double)(d - k) : 1;
  for (size_t a = 0; ok && a < k; a++) {
    bool is_used = values[a + 1] > 1e-13 * values[k];
    scale(gram + (a + 1) * n, is_used ? 1 / sqrt(values[a + 1]) : 0, n);
    self->excess[a] = is_used ? fmax((1 - rate + values[a + 1]) / rest - 1, 0) : 0;
  }
  if (ok)
    multiply(A_B, k, d, n, 1, gram + n, rows, 0, self->axes);
  free(gram);
  return rest;
}

/* Sets `shrink` to the factors by which the deviations will be divided. */
static void learn_deviations(low_rank *self, const sample_set *samples, const selection *chosen) {
  size_t d = self->dimension;
  double n = chosen->mass, count = (double)samples->count, *gradient = self->shrink;
  double path_rate = 1 / (4 * pow((double)d + 1, 0.75) + n / 2);
  double rate = fmin(fastest_rate(chosen), path_rate * (n + 1 / n - 2 + count / (2 * count + 10)));
  memset(gradient, 0, d * sizeof *gradient);
  add_variance_score(gradient, path_rate, self->paths.shape_path, d);
  for (size_t i = 0; i < samples->count; i++)
    add_variance_score(gradient, rate * chosen->utilities[i] / 2, samples->noise + i * d, d);
  /* Beside a long axis, the scores are mostly noise. */
  double longest = self->rank ? sqrt(1 + self->excess[self->rank - 1]) : 1;
  double damping = pow(fmax(longest / 2, 1), 0.2) / 1.2;
  for (size_t j = 0; j < d; j++)
    self->shrink[j] = exp(-gradient[j] / damping);
}

/* Each axis's length takes a step of its own natural gradient. */
static void learn_lengths(low_rank *self, const sample_set *samples, const selection *chosen) {
  size_t k = self->rank;
  if (!k)
    return;
  double rate = 0.05 * sqrt(300 / (double)self->dimension);
  double *along = allocate(samples->count * k, sizeof *along);
  multiply(A_BT, samples->count, k, self->dimension, 1, samples->noise, self->axes, 0, along);
  for (size_t a = 0; a < k; a++) {
    double gradient = 0;
    for (size_t i = 0; i < samples->count; i++)
      gradient += chosen->utilities[i] * along[i * k + a] * along[i * k + a];
    self->excess[a] = fmax((1 + self->excess[a]) * exp(rate * gradient) - 1, 0);
  }
  free(along);
}

static void learn(void *state, const sample_set *samples, const selection *chosen) {
  low_rank *self = state;
  double d = (double)self->dimension, *path = self->paths.shape_path, *step = self->step;
  double stride = 0.8 * paths_repelled_step(&self->paths, samples, chosen, 1, step);
  if (chosen->has_old || chosen->patient)
    stride = 1;
  double growth = paths_extend(&self->paths, step, chosen, fmin(0.06 * pow(300 / d, 0.75), 0.5));
  lengthen(self, 0.5, step, 1);
  learn_deviations(self, samples, chosen);
  learn_lengths(self, samples, chosen);
  lengthen(self, 0.5, path, 1);
  double size = exp(growth) * sqrt(add_path(self, path, fmin(0.4 / d, 0.1)));
  for (size_t j = 0; j < self->dimension; j++) {
    self->mean[j] += stride * self->deviation[j] * step[j];
    self->deviation[j] *= size / self->shrink[j];
    path[j] *= self->shrink[j];
  }
  lengthen(self, -0.5, path, 1);
}

static void stretch(void *state, const double *factors) {
  low_rank *self = state;
  for (size_t j = 0; j < self->dimension; j++)
    self->deviation[j] *= factors[j];
}

static void standardise(void *state, const sample_set *samples) {
  low_rank *self = state;
  size_t d = self->dimension;
  for (size_t cell = 0; cell < samples->count * d; cell++)
    samples->noise[cell] =
        (samples->points[cell] - self->mean[cell % d]) / self->deviation[cell % d];
  lengthen(self, -0.5, samples->noise, samples->count);
}

static void move(void *state, const double *mean) {
  low_rank *self = state;
  memcpy(self->mean, mean, self->dimension * sizeof *mean);
}

const family low_rank_family = {bytes, create, destroy, bind,        reset, draw,
                                learn, locate, stretch, standardise, move};
