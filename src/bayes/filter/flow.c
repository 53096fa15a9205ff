#include "bayes/filter/flow.h"

#include "base/memory.h"
#include "base/noise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = (MAX_LATENT + 1) * (MAX_LATENT + 2) / 2, MOST_HALVINGS = 1100 };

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
  size_t terms = quadratic_terms(dimension);
  *self = (design){.dimension = dimension,
                   .samples = samples,
                   .terms = terms,
                   .normals = allocate(samples * dimension, sizeof(double)),
                   .features = allocate(samples * terms, sizeof(double)),
                   .gram = allocate(terms * terms, sizeof(double))};
}

void design_destroy(design *self) {
  free(self->normals);
  free(self->features);
  free(self->gram);
}

void design_draw_independent(design *self, uint64_t key) {
  normals_fill(key, self->normals, self->samples * self->dimension);
}

void design_draw(design *self, uint64_t key) {
  size_t d = self->dimension, terms = self->terms, drawn = (self->samples + 1) / 2 * d;
  normals_fill(key, self->normals, drawn);
  for (size_t i = drawn; i < self->samples * d; i++)
    self->normals[i] = -self->normals[i - drawn];
  memset(self->gram, 0, terms * terms * sizeof(double));
  for (size_t s = 0; s < self->samples; s++) {
    double *features = self->features + s * terms;
    quadratic_features(self->normals + s * d, d, features);
    for (size_t i = 0; i < terms; i++)
      for (size_t j = 0; j <= i; j++)
        self->gram[i * terms + j] += features[i] * features[j];
  }
  cholesky(self->gram, terms); /* there are at least twice as many samples as terms */
}

void design_place(const design *self, belief at, double *points) {
  size_t d = self->dimension;
  for (size_t s = 0; s < self->samples; s++)
    for (size_t i = 0; i < d; i++)
      points[s * d + i] = at.mean[i] + dot(at.factor + i * d, self->normals + s * d, d);
}

static void fit_quadratic(const design *at, const double *losses, double *fit) {
  memset(fit, 0, at->terms * sizeof(double));
  for (size_t s = 0; s < at->samples; s++)
    for (size_t i = 0; i < at->terms; i++)
      fit[i] += at->features[s * at->terms + i] * (losses[s] - losses[0]);
  solve_lower(at->gram, at->terms, fit);
  solve_transposed(at->gram, at->terms, fit);
  fit[0] += losses[0]; /* left out above, so that a large offset costs no digits */
}

double flow_misfit(const design *at, const double *losses) {
  double fit[MAX_TERMS], squares = 0;
  fit_quadratic(at, losses, fit);
  for (size_t s = 0; s < at->samples; s++)
    squares += pow(losses[s] - dot(at->features + s * at->terms, fit, at->terms), 2);
  return sqrt(squares / (double)(at->samples - at->terms));
}

/* Of diagonal * I + time * hessian. */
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
  if (!factor_precision(hessian, d, 3, -time, root) ||
      !factor_precision(hessian, d, 0.5, time, root) ||
      !factor_precision(hessian, d, 1, time, root))
    return false;
  for (size_t i = 0; i < d; i++)
    pull[i] = time * gradient[i];
  solve_lower(root, d, pull);
  return dot(pull, pull, d) <= radius * radius;
}

double flow_step(belief self, const design *at, const double *losses, double most, double radius) {
  size_t d = self.dimension;
  double fit[MAX_TERMS], root[MAX_LATENT * MAX_LATENT], pull[MAX_LATENT], time = most;
  fit_quadratic(at, losses, fit);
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
