#include "optimise/local/trust_probes.h"

#include "base/noise.h"
#include "numerics/algebra.h"
#include "optimise/local/grain.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

bool trust_add_probe(trust_descent *self, const double *z) {
  void *values = allocate(1, trust_settings(self)->space.field->bytes);
  region_point(&self->region, z, values);
  bool is_new = recent_find(&self->probes, values) == NO_POINT &&
                (trust_is_noisy(self) || recent_find(trust_recent(self), values) == NO_POINT);
  if (is_new)
    points_add_values(&self->probes, values, FROM_LOCAL);
  free(values);
  return is_new;
}

double trust_promise(const trust_descent *self, const step_model *stepping, const double *step) {
  const surface *fitted = stepping->fitted;
  const local_model *model = &stepping->model;
  double *values = allocate_aligned(fitted->width, sizeof *values);
  double now = trust_merit(self, model->values, model->margins);
  values[0] = *model->values;
  double fall =
      -dot(model->slopes, step, model->dimension) - local_model_curvature(model, step) / 2;
  for (size_t i = 0; i + 1 < fitted->first_residual; i++)
    values[1 + i] = local_model_excess(model, i, step);
  fall += now - trust_merit(self, values, model->margins);
  if (fitted->width > 1) {
    surface_predict(fitted, step, values);
    double full = now - trust_merit(self, values, model->margins);
    fall = full > 0 && (full < 4 * fall || fall <= 0) && fall > 1e-9 * fabs(now) ? full : fall;
  }
  free(values);
  return fall;
}

void trust_add_trials(trust_descent *self, step_model *stepping, const double *first) {
  static const double lengths[MOST_TRIALS] = {1, 2, 0.5, 4, 0.25, 8};
  size_t n = trust_dimension(self), wanted = smaller((self->width + 2) / 3, MOST_TRIALS);
  double step[MOST_IN_MODEL], length = sqrt(dot(first, first, n));
  for (size_t i = 0; i < wanted; i++) {
    memcpy(step, first, n * sizeof *step);
    if (i)
      step_model_solve(stepping, lengths[i] * length, step);
    /* Past the model's minimum, which may be too near. */
    double own = sqrt(dot(step, step, n));
    if (i && lengths[i] > 1 && own < 0.7 * lengths[i] * length && own > 0)
      scale(step, sqrt(lengths[i] * length / own), n);
    double promised = trust_promise(self, stepping, step);
    promised = fmax(promised, self->trials ? *self->promised : DBL_MIN);
    if (trust_add_probe(self, step))
      self->promised[self->trials++] = promised;
  }
}

void trust_add_repairs(trust_descent *self, const step_model *stepping, const double *doubtful,
                       const double *around, double radius, size_t wanted, uint64_t key) {
  size_t n = trust_dimension(self), goal = self->probes.count + wanted, tries = 2 * (wanted + n);
  double *random = allocate_aligned(tries * n, sizeof *random), z[MOST_IN_MODEL];
  void *values = allocate(1, trust_settings(self)->space.field->bytes);
  normals_fill(key, random, tries * n);
  orthogonalise(random, tries, n);
  for (size_t i = 0; i < tries && self->probes.count < goal; i++) {
    const double *direction = i < n && doubtful ? doubtful + (n - 1 - i) * n : random + i * n;
    double stride = radius / sqrt(dot(direction, direction, n)), reached[2];
    stride *= dot(direction, stepping->model.slopes, n) > 0 && doubtful ? -1 : 1;
    for (int side = 0; side < 2; side++) {
      memcpy(z, around, n * sizeof *z);
      add_multiple(z, side ? -stride : stride, direction, n);
      region_point(&self->region, z, values);
      region_locate(&self->region, values, z);
      add_multiple(z, -1, around, n);
      reached[side] = fabs(dot(z, direction, n)) / fmax(sqrt(dot(z, z, n)) / radius, 1);
    }
    memcpy(z, around, n * sizeof *z);
    add_multiple(z, reached[1] > 1.5 * reached[0] ? -stride : stride, direction, n);
    trust_add_probe(self, z);
  }
  free(values);
  free(random);
}
