/* The Gaussian with independent coordinates, x = mean + deviation z, at a cost linear in their
 * number. The update is the diagonal of the full Gaussian's, at the faster rates that fewer
 * parameters allow (Akimoto and Hansen, 2020).
 *
 * The size path needs about d generations to answer, which is too long in many dimensions. There
 * the first two samples go forth and back along the mean's last step, and the step size grows if
 * forth is better (two-point adaptation: Hansen, 2008). */
#include "base/memory.h"
#include "base/noise.h"
#include "numerics/algebra.h"
#include "optimise/cns/paths.h"

#include <stdlib.h>
#include <string.h>

enum { MANY_DIMENSIONS = 1000, PAIR = 2 };

typedef struct {
  size_t dimension;
  bool by_pairs;
  double *mean, *deviation, *last_step, *gradient;
  paths paths;
  double lead; /* by how much forth has lately ranked above back, from -1 to 1 */
  int64_t steps;
} diagonal;

static double bytes(const family_request *request, double samples) {
  return 12.0 * sizeof(double) * (double)request->dimension;
}

static void *create(const family_request *request) {
  size_t d = request->dimension;
  diagonal *self = allocate(1, sizeof *self);
  self->dimension = d;
  self->by_pairs = d >= MANY_DIMENSIONS && request->rule == UPDATE_RANK && !request->draws_singly;
  self->mean = allocate_aligned(4 * d, sizeof(double));
  self->deviation = self->mean + d;
  self->last_step = self->mean + 2 * d;
  self->gradient = self->mean + 3 * d;
  paths_create(&self->paths, d);
  return self;
}

static void destroy(void *state) {
  diagonal *self = state;
  paths_destroy(&self->paths);
  free(self->mean);
  free(self);
}

static void bind(void *state, archive *store) {
  diagonal *self = state;
  size_t d = self->dimension;
  archive_reals(store, "cns/family/mean", self->mean, d);
  archive_reals(store, "cns/family/deviation", self->deviation, d);
  archive_reals(store, "cns/family/last_step", self->last_step, d);
  archive_real(store, "cns/family/lead", &self->lead);
  archive_integer(store, "cns/family/steps", &self->steps);
  paths_bind(&self->paths, store);
  if (store->loading)
    return;
  double *variance = archive_add(store, "cns/variance", DSML_F64, 1, &d);
  for (size_t i = 0; i < d; i++)
    variance[i] = self->deviation[i] * self->deviation[i];
}

static void reset(void *state, uint64_t key, const double *mean, const double *spread) {
  diagonal *self = state;
  memcpy(self->mean, mean, self->dimension * sizeof(double));
  memcpy(self->deviation, spread, self->dimension * sizeof(double));
  paths_reset(&self->paths);
  self->lead = 0;
  self->steps = 0;
}

static bool has_pair(const diagonal *self, const sample_set *samples) {
  return self->by_pairs && self->steps && samples->count > PAIR;
}

DSML_SIMD static void draw(void *state, uint64_t key, const sample_set *samples) {
  diagonal *self = state;
  size_t d = self->dimension;
  double *z = samples->noise;
  normals_fill(key, z, samples->count * d);
  /* In many dimensions the samples are all but orthogonal as they come. */
  if (d < MANY_DIMENSIONS)
    orthogonalise(z, samples->count, d);
  if (has_pair(self, samples)) {
    double length = sqrt(dot(z, z, d) / fmax(dot(self->last_step, self->last_step, d), 1e-300));
    for (size_t j = 0; j < d; j++) {
      z[j] = length * self->last_step[j];
      z[d + j] = -z[j];
    }
  }
  for (size_t i = 0; i < samples->count; i++)
    for (size_t j = 0; j < d; j++)
      samples->points[i * d + j] = self->mean[j] + self->deviation[j] * z[i * d + j];
}

/* The damping starts light, so that a poor first step size is mended before it does harm. */
static double growth_from_pair(diagonal *self, const selection *chosen) {
  double lead = 0, t = (double)self->steps;
  for (size_t i = 0; i < chosen->count; i++)
    if (chosen->order[i].sample < PAIR)
      lead += chosen->order[i].sample ? (double)i : -(double)i;
  self->lead += 0.3 * (lead / (double)(chosen->count - 1) - self->lead);
  return self->lead / fmin(2 + t / 10, sqrt((double)self->dimension));
}

static void learn(void *state, const sample_set *samples, const selection *chosen) {
  diagonal *self = state;
  size_t dimension = self->dimension;
  double d = (double)dimension, n = chosen->mass, count = (double)samples->count;
  bool by_rank = chosen->rule == UPDATE_RANK;
  combine_rows(samples->noise, samples->count, dimension,
               by_rank ? chosen->weights : chosen->utilities, self->last_step);

  double rate = 1, growth = 0;
  memset(self->gradient, 0, dimension * sizeof(double));
  if (by_rank) {
    double path_rate = 1 / (4 * pow(d + 1, 0.75) + n / 2);
    rate = fmin(fastest_rate(chosen), path_rate * (n + 1 / n - 2 + count / (2 * count + 10)));
    growth = paths_extend(&self->paths, self->last_step, chosen, sqrt(n * path_rate) / 2);
    add_variance_score(self->gradient, path_rate / 2, self->paths.shape_path, dimension);
  }
  if (self->by_pairs && samples->count > PAIR)
    growth = has_pair(self, samples) ? growth_from_pair(self, chosen) : 0;
  for (size_t i = 0; i < samples->count; i++)
    add_variance_score(self->gradient, rate * chosen->utilities[i] / 2,
                       samples->noise + i * dimension, dimension);

  double size = exp(growth);
  for (size_t j = 0; j < dimension; j++) {
    double factor = exp(self->gradient[j]);
    self->mean[j] += self->deviation[j] * self->last_step[j];
    self->deviation[j] *= size * factor;
    self->paths.shape_path[j] /= factor;
  }
  self->steps++;
}

static void locate(void *state, double *centre, double *spread) {
  diagonal *self = state;
  memcpy(centre, self->mean, self->dimension * sizeof(double));
  memcpy(spread, self->deviation, self->dimension * sizeof(double));
}

static void stretch(void *state, const double *factors) {
  diagonal *self = state;
  for (size_t i = 0; i < self->dimension; i++)
    self->deviation[i] *= factors[i];
}

static void standardise(void *state, const sample_set *samples) {
  diagonal *self = state;
  size_t d = self->dimension;
  for (size_t i = 0; i < samples->count; i++)
    for (size_t j = 0; j < d; j++)
      samples->noise[i * d + j] = (samples->points[i * d + j] - self->mean[j]) / self->deviation[j];
}

static void move(void *state, const double *mean) {
  diagonal *self = state;
  memcpy(self->mean, mean, self->dimension * sizeof *mean);
}

const family diagonal_family = {bytes, create, destroy, bind,        reset, draw,
                                learn, locate, stretch, standardise, move};
