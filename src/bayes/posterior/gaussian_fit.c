#include "bayes/posterior/gaussian_fit.h"

#include "base/moments.h"

#include <stdlib.h>
#include <string.h>

/* The misfit is known only from the points beyond the terms: to a tenth of itself, with so many. */
enum { SPARE_POINTS = 50 };

static void regress(gaussian_fit *self, const cloud *source) {
  size_t d = source->dimension, n = source->count;
  double *whitened = allocate(n * d, sizeof *whitened);
  moments losses = {0};
  for (size_t i = 0; i < n; i++) {
    component_whiten(proposal_component(&self->frame, 0), d, source->points + i * d,
                     whitened + i * d);
    moments_add(&losses, source->losses[i] - source->losses[0]);
  }
  regression_create(&self->quadratic, FIT_FULL, d, n);
  regression_place(&self->quadratic, whitened, NULL, n);
  if (self->quadratic.is_well_posed && regression_fit(&self->quadratic, source->losses)) {
    self->misfit = regression_misfit(&self->quadratic);
    /* A few points that are far better than the fit may lie in another mode. */
    for (size_t i = 0; i < n; i++)
      self->misfit = fmax(self->misfit, -self->quadratic.residuals[i]);
    self->spread = sqrt(losses.squares / (double)n);
  }
  free(whitened);
}

void gaussian_fit_create(gaussian_fit *self, const cloud *source) {
  size_t d = source->dimension;
  *self = (gaussian_fit){{d, 1, allocate(component_size(d), sizeof(double))}, .misfit = INFINITY};
  component frame = proposal_component(&self->frame, 0);
  if (source->count >= quadratic_terms(d) + SPARE_POINTS && cloud_moments(source, frame) > 0 &&
      component_factorise(frame, d))
    regress(self, source);
}

void gaussian_fit_destroy(gaussian_fit *self) {
  free(self->frame.values);
  regression_destroy(&self->quadratic);
}

/* The precision, and its product with the mean, in the frame's deviations. A uniform prior gets a
 * weak pull, without which a direction that the data leave open would have no variance. */
static void add_up(const gaussian_fit *self, const prior *before, double temperature,
                   double *precision, double *pull) {
  const double weak = 0.5;
  size_t d = before->dimension;
  component frame = proposal_component(&self->frame, 0);
  for (size_t i = 0; i < d; i++) {
    pull[i] = -temperature * self->quadratic.coefficients[1 + i];
    for (size_t j = 0; j <= i; j++)
      precision[i * d + j] = temperature * regression_hessian(&self->quadratic, i, j);
  }
  for (size_t k = 0; k < d; k++) {
    const marginal *own = &before->unknowns[k].marginal;
    const double *row = frame.factor + k * d;
    double strength = own->is_uniform ? weak : pow(own->deviation, -2);
    add_multiple(pull, own->is_uniform ? 0 : strength * (own->mean - frame.mean[k]), row, k + 1);
    for (size_t i = 0; i <= k; i++)
      add_multiple(precision + i * d, strength * row[i], row, i + 1);
  }
}

/* Whether a twentieth of the draws lie within the bounds: with fewer, drawing would be slow. */
static bool is_much_within(const proposal *source, const prior *before) {
  enum { DRAWS = 200, ENOUGH = 10 };
  double point[MOST_UNKNOWNS];
  int within = 0;
  for (uint64_t key = 0; key < DRAWS; key++) {
    proposal_draw(source, key, point);
    within += isfinite(prior_log_density(before, point)) != 0;
  }
  return within >= ENOUGH;
}

bool gaussian_fit_propose(const gaussian_fit *self, const prior *before, double temperature,
                          proposal *into) {
  size_t d = before->dimension;
  component frame = proposal_component(&self->frame, 0), own = proposal_component(into, 0);
  double *root = allocate(2 * d * d, sizeof *root), *rows = root + d * d, pull[MOST_UNKNOWNS];
  add_up(self, before, temperature, root, pull);
  bool ok = cholesky(root, d);
  if (ok) {
    solve_lower(root, d, pull);
    for (size_t i = 0; i < d; i++) {
      solve_lower(root, d, memcpy(rows + i * d, frame.factor + i * d, (i + 1) * sizeof *rows));
      own.mean[i] = frame.mean[i] + dot(rows + i * d, pull, d);
    }
    multiply(A_BT, d, d, d, 1, rows, rows, 0, own.factor);
  }
  free(root);
  into->count = 1;
  *own.share = 1;
  return ok && component_factorise(own, d) && is_much_within(into, before);
}
