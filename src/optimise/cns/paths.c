#include "optimise/cns/paths.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

void paths_create(paths *self, size_t dimension) {
  *self = (paths){dimension, allocate_aligned(dimension, sizeof(double)),
                  allocate_aligned(dimension, sizeof(double)), 1};
}

void paths_destroy(paths *self) {
  free(self->size_path);
  free(self->shape_path);
}

void paths_bind(paths *self, archive *store) {
  archive_reals(store, "cns/family/size_path", self->size_path, self->dimension);
  archive_reals(store, "cns/family/shape_path", self->shape_path, self->dimension);
  archive_real(store, "cns/family/size_path_filled", &self->filled);
}

void paths_reset(paths *self) {
  memset(self->size_path, 0, self->dimension * sizeof(double));
  memset(self->shape_path, 0, self->dimension * sizeof(double));
  self->filled = 0;
}

double paths_repelled_step(const paths *self, const sample_set *samples, const selection *chosen,
                           double share, double *step) {
  size_t count = samples->count;
  double *pulls = allocate(count, sizeof *pulls);
  for (size_t i = 0; i < count; i++)
    pulls[i] = chosen->weights[i] + share * (chosen->utilities[i] - chosen->weights[i]);
  double length = sqrt(dot(pulls, pulls, count) / dot(chosen->weights, chosen->weights, count));
  /* In a flat batch the pulls may cancel. */
  scale(pulls, length > 0 ? 1 / length : 0, count);
  combine_rows(samples->noise, count, self->dimension, pulls, step);
  free(pulls);
  return length;
}

DSML_SIMD static void fade_in(double *path, size_t dimension, double rate, double mass,
                              const double *step) {
  double gain = sqrt(rate * (2 - rate) * mass);
  for (size_t i = 0; i < dimension; i++)
    path[i] = (1 - rate) * path[i] + gain * step[i];
}

double paths_extend(paths *self, const double *step, const selection *chosen, double shape_rate) {
  double d = (double)self->dimension, n = chosen->mass;
  double rate = self->haste * (n + 2) / (d + self->haste * (n + 3));
  /* Lighter than CMA-ES's, as orthogonal samples make the path steadier. */
  double damping = (1 + rate + 2 * fmax(0, sqrt((n - 1) / (d + 1)) - 1)) / 1.3;
  double usual_length = sqrt(d) * (1 - 1 / (4 * d) + 1 / (21 * d * d));
  double mass_with_ties = 1 / dot(chosen->weights, chosen->weights, chosen->count);

  fade_in(self->size_path, self->dimension, rate, mass_with_ties, step);
  self->filled += rate * (2 - rate) * (1 - self->filled);
  double square = dot(self->size_path, self->size_path, self->dimension);
  /* While the step size is far too small, the path says nothing of shape. */
  bool settled = square / self->filled < d * (2 + 4 / (d + 1));
  fade_in(self->shape_path, self->dimension, shape_rate, settled ? mass_with_ties : 0, step);
  return fmin(1, rate / damping * (sqrt(square) / usual_length - 1));
}
