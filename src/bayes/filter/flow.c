#include "bayes/filter/flow.h"

#include "base/memory.h"
#include "base/noise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HALVINGS = 1100 }; /* which take any time down to the least double */

double belief_covariance(belief self, size_t row, size_t column) {
  size_t d = self.dimension;
  return dot(self.factor + row * d, self.factor + column * d, d);
}

void belief_widen(belief self, const double *variances) {
  size_t d = self.dimension;
  double wider[MAX_LATENT * MAX_LATENT];
  for (size_t i = 0; i < d; i++)
    for (size_t j = 0; j < d; j++)
      wider[i * d + j] = j > i ? 0 : belief_covariance(self, i, j) + (i == j ? variances[i] : 0);
  /* This fails only for a covariance that is singular to rounding and gains nothing. */
  if (cholesky(wider, d))
    memcpy(self.factor, wider, d * d * sizeof(double));
}

void design_create(design *self, size_t dimension, size_t samples) {
  *self = (design){dimension, samples, allocate(samples * dimension, sizeof(double))};
  regression_create(&self->fit, FIT_FULL, dimension, samples);
}

void design_destroy(design *self) {
  free(self->normals);
  regression_destroy(&self->fit);
}

void design_draw_independent(design *self, uint64_t key) {
  normals_fill(key, self->normals, self->samples * self->dimension);
}

void design_draw(design *self, uint64_t key) {
  size_t d = self->dimension, drawn = (self->samples + 1) / 2 * d;
  normals_fill(key, self->normals, drawn);
  for (size_t i = drawn; i < self->samples * d; i++)
    self->normals[i] = -self->normals[i - drawn];
  regression_place(&self->fit, self->normals, NULL, self->samples);
}

void design_place(const design *self, belief at, double *points) {
  size_t d = self->dimension;
  for (size_t s = 0; s < self->samples; s++)
    for (size_t i = 0; i < d; i++)
      points[s * d + i] = at.mean[i] + dot(at.factor + i * d, self->normals + s * d, d);
}

/* Puts in `root` the Cholesky factor of diagonal * I + time * hessian. False unless positive. */
static bool factor_precision(const double *hessian, size_t d, double diagonal, double time,
                             double *root) {
  for (size_t i = 0; i < d; i++)
    for (size_t j = 0; j <= i; j++)
      root[i * d + j] = time * *hessian++ + (i == j ? diagonal : 0);
  return cholesky(root, d);
}

/* The fit holds where the samples lay, so no variance may double or fall to a quarter at once. */
static bool try_step(const double *fit, size_t d, double time, double radius, double *root,
                     double *pull) {
  const double *gradient = fit + 1, *hessian = gradient + d;
  const double most_precision = 4, least_precision = 0.5; /* where it was 1 */
  if (!factor_precision(hessian, d, most_precision - 1, -time, root) ||
      !factor_precision(hessian, d, 1 - least_precision, time, root) ||
      !factor_precision(hessian, d, 1, time, root))
    return false;
  for (size_t i = 0; i < d; i++)
    pull[i] = time * gradient[i];
  solve_lower(root, d, pull);
  return dot(pull, pull, d) <= radius * radius;
}

double flow_step(belief self, design *at, const double *losses, double most, double radius) {
  size_t d = self.dimension;
  const double *fit = at->fit.coefficients;
  double root[MAX_LATENT * MAX_LATENT], pull[MAX_LATENT], time = most;
  if (!regression_fit(&at->fit, losses))
    return 0;
  for (int halvings = 0; !try_step(fit, d, time, radius, root, pull); halvings++) {
    if (halvings == MOST_HALVINGS)
      return 0;
    time /= 2;
  }
  *self.evidence += dot(pull, pull, d) / 2 - time * fit[0];
  for (size_t i = 0; i < d; i++) {
    solve_lower(root, d, self.factor + i * d);
    self.mean[i] -= dot(self.factor + i * d, pull, d);
    *self.evidence -= log(root[i * d + i]);
  }
  return time;
}

void flow_step_as_published(belief self, const design *at, const double *losses, double rate) {
  size_t d = self.dimension;
  double count = (double)at->samples, least = INFINITY, likelihood = 0;
  for (size_t s = 0; s < at->samples; s++)
    least = fmin(least, losses[s]);
  for (size_t s = 0; s < at->samples; s++)
    likelihood += exp(least - losses[s]) / count;
  *self.evidence += log(likelihood) - least;
  for (size_t i = 0; i < d; i++) {
    double *deviation = &self.factor[i * d + i], along = 0, across = 0;
    for (size_t s = 0; s < at->samples; s++) {
      double z = at->normals[s * d + i];
      along += losses[s] * z / count;
      across += losses[s] * (z * z - 1) / 2 / count;
    }
    self.mean[i] -= rate * *deviation * along;
    *deviation *= exp(-rate * across);
  }
}
