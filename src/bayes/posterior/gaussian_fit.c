#include "bayes/posterior/gaussian_fit.h"

#include "base/moments.h"
#include "numerics/regression.h"

#include <stdlib.h>
#include <string.h>

/* The misfit is known only from the points beyond the terms: to a tenth of itself, with so many. */
enum { SPARE_POINTS = 50 };

/* Our own: a leap must go so many times as far as selection would. */
static const double worthwhile_leap = 1.5;

/* In the frame's deviations. Every point counts alike, so that a light one in another mode spoils
 * the fit. Returns how far it may be from the loss. */
static double regress(regression *fit, component frame, const cloud *source) {
  size_t d = source->dimension, n = source->count;
  double *whitened = allocate(n * d, sizeof *whitened);
  for (size_t i = 0; i < n; i++)
    component_whiten(frame, d, source->points + i * d, whitened + i * d);
  regression_place(fit, whitened, NULL, n);
  free(whitened);
  if (!fit->is_well_posed || !regression_fit(fit, source->losses))
    return INFINITY;
  double misfit = regression_misfit(fit);
  for (size_t i = 0; i < n; i++)
    misfit = fmax(misfit, -fit->residuals[i]);
  return misfit;
}

/* The precision, and its product with the mean, in the frame's deviations. A uniform prior gets a
 * weak pull, without which a direction that the data leave open would have no variance. */
static void add_up(const regression *fit, component frame, const prior *before, double temperature,
                   double *precision, double *pull) {
  const double weak = 0.5;
  size_t d = before->dimension;
  for (size_t i = 0; i < d; i++) {
    pull[i] = -temperature * fit->coefficients[1 + i];
    for (size_t j = 0; j <= i; j++)
      precision[i * d + j] = temperature * regression_hessian(fit, i, j);
  }
  for (size_t k = 0; k < d; k++) {
    const marginal *own = &before->unknowns[k].marginal;
    const double *row = frame.factor + k * d;
    double strength = own->family ? weak : pow(own->deviation, -2);
    add_multiple(pull, own->family ? 0 : strength * (own->mean - frame.mean[k]), row, k + 1);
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

static bool propose(const regression *fit, component frame, const prior *before, double temperature,
                    proposal *into) {
  size_t d = before->dimension;
  component own = proposal_component(into, 0);
  double *root = allocate(2 * d * d, sizeof *root), *rows = root + d * d, pull[MOST_UNKNOWNS];
  add_up(fit, frame, before, temperature, root, pull);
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

double gaussian_leap(const cloud *source, const prior *before, double reached, double allowed,
                     proposal *into) {
  size_t d = source->dimension, n = source->count;
  if (n < quadratic_terms(d) + SPARE_POINTS)
    return 0;
  proposal room = {d, 1, allocate(component_size(d), sizeof(double))};
  component frame = proposal_component(&room, 0);
  regression fit;
  regression_create(&fit, FIT_FULL, d, n);
  bool has_frame = cloud_moments(source, frame) > 0 && component_factorise(frame, d);
  double aim = has_frame ? fmin(allowed / regress(&fit, frame, source), 1) : 0;
  moments losses = {0};
  for (size_t i = 0; i < n; i++)
    moments_add(&losses, source->losses[i] - source->losses[0]);
  double by_selection = reached + 1 / sqrt(losses.squares / (double)n);
  bool ok =
      (aim == 1 || aim > worthwhile_leap * by_selection) && propose(&fit, frame, before, aim, into);
  regression_destroy(&fit);
  free(room.values);
  return ok ? aim : 0;
}
