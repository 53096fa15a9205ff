#include "optimise/local/step.h"

#include "numerics/algebra.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* Our own. A step aims inside a constraint by these parts of what its model is out by. */
static const double margin_in_round_offs = 8, margin_per_miss = 0.03, margin_per_change = 1e-5;
static const double longest_correction = 0.5; /* as a part of the step */

static size_t own_constraints(const step_model *self) {
  return self->fitted->first_residual - 1;
}

static void add_wall(local_model *model, size_t *row, const double *normal, double sign,
                     double distance) {
  size_t n = model->dimension;
  double length = sqrt(dot(normal, normal, n));
  add_multiple(model->slopes + (1 + *row) * n, sign / length, normal, n);
  model->values[1 + (*row)++] = -fmax(distance, 0) / length;
}

static const constraint *limit_of(const step_model *self, size_t i) {
  return &self->fitted->around->known->settings->constraints->items[i];
}

/* An equality leaves no more room than its tolerance. */
static double within_tolerance(const step_model *self, size_t i, double margin) {
  const constraint *own = limit_of(self, i);
  return own->is_equality ? fmin(margin, fabs(own->bound - own->limit)) : margin;
}

/* A step aims inside each constraint by its noise, and by what round-off may do to it. */
static void set_margins(step_model *self) {
  const region *around = self->fitted->around;
  size_t n = self->model.dimension;
  double precision = space_precision(&around->known->settings->space);
  for (size_t i = 0; i < own_constraints(self); i++) {
    double size = fabs(limit_of(self, i)->limit);
    for (size_t j = 0; j < n; j++) {
      double slope = 0;
      for (size_t k = 0; k < n; k++)
        slope += self->model.slopes[(1 + i) * n + k] * around->inverse[k * n + j];
      size += fabs(slope * region_position(around, j));
    }
    self->model.margins[i] = within_tolerance(
        self, i, surface_noise_of(self->fitted, i) + margin_in_round_offs * precision * size);
  }
}

/* A failed point may still have said which constraint it broke. The margin then makes up for what
 * the model missed there. */
static bool explain_failure(step_model *self, size_t failure) {
  const surface *fitted = self->fitted;
  const double *outputs =
      point_outputs(&fitted->around->known->archive.recent, fitted->failure_rows[failure]);
  const double *z = fitted->failures + failure * self->model.dimension;
  double *expected = allocate_aligned(fitted->width, sizeof *expected);
  double nearness = 1 / fmax(dot(z, z, self->model.dimension), 1);
  bool is_explained = false;
  surface_predict(fitted, z, expected);
  for (size_t i = 0; i < own_constraints(self); i++) {
    double excess = constraint_excess(limit_of(self, i), outputs);
    if (isfinite(excess) && excess > 0) {
      double missed = within_tolerance(self, i, nearness * (excess - expected[1 + i]));
      self->model.margins[i] = fmax(self->model.margins[i], missed);
      is_explained = true;
    }
  }
  free(expected);
  return is_explained;
}

/* A step may go half of the way towards any other failure. */
static void add_walls(step_model *self) {
  const region *around = self->fitted->around;
  local_model *model = &self->model;
  size_t n = model->dimension, row = own_constraints(self);
  for (size_t i = 0; i < self->fitted->failure_count; i++) {
    const double *z = self->fitted->failures + i * n;
    if (dot(z, z, n) > 0 && !explain_failure(self, i))
      add_wall(model, &row, z, 1, dot(z, z, n) / 2);
  }
  self->failure_walls = row - own_constraints(self);
  for (size_t j = 0; j < n; j++) {
    const axis *along = region_axis(around, j);
    double x = region_position(around, j), reach = 20 * region_extent(around, j);
    if (along->high - x < reach)
      add_wall(model, &row, around->axes + j * n, 1, along->high - x);
    if (x - along->low < reach)
      add_wall(model, &row, around->axes + j * n, -1, x - along->low);
  }
  model->constraints = row;
}

/* Where the loss curves down the model is taken to be flat, and the step goes to the edge. */
static bool make_convex(step_model *self) {
  size_t n = self->model.dimension;
  double *hessian = self->model.hessian;
  memcpy(self->directions, hessian, n * n * sizeof *hessian);
  if (!eigenvectors(self->directions, n, self->curvatures))
    return false;
  for (size_t k = 0; k < n && self->curvatures[k] < 0; k++)
    for (size_t j = 0; j < n; j++)
      add_multiple(hessian + j * n, -self->curvatures[k] * self->directions[k * n + j],
                   self->directions + k * n, n);
  return true;
}

bool step_model_create(step_model *self, const surface *fitted, const double *multipliers) {
  size_t n = (size_t)fitted->around->count, most = fitted->first_residual + MOST_FAILURES + 2 * n;
  *self = (step_model){fitted, .directions = allocate_aligned(n * (n + 1) + most, sizeof(double))};
  self->curvatures = self->directions + n * n;
  self->multipliers = self->curvatures + n;
  local_model_create(&self->model, n, most, false);
  for (size_t j = 0; j < n; j++) {
    self->model.low[j] = -(self->model.high[j] = INFINITY);
    self->model.weights[j] = 1;
  }
  surface_expand(fitted, multipliers, NULL, &self->model);
  set_margins(self);
  add_walls(self);
  return make_convex(self);
}

void step_model_destroy(step_model *self) {
  local_model_destroy(&self->model);
  free(self->directions);
}

/* The constraints and a fit's residuals curve away from their slopes. The step is taken again with
 * what they would miss by (Fletcher's second-order correction, 1982). */
static void correct_step(step_model *self, double radius, double *step) {
  const surface *fitted = self->fitted;
  size_t n = self->model.dimension, first = fitted->first_residual, width = fitted->width;
  local_model shifted = self->model;
  size_t rows = 1 + shifted.constraints;
  double *missed = allocate_aligned(width + rows * (n + 2) + n, sizeof *missed),
         *again = missed + width;
  shifted.slopes = memcpy(again + n, self->model.slopes, rows * n * sizeof(double));
  shifted.margins =
      memcpy(shifted.slopes + rows * n, self->model.margins, (rows - 1) * sizeof(double));
  surface_predict(fitted, step, missed);
  add_multiple(missed, -1, fitted->slopes, width);
  for (size_t j = 0; j < n; j++)
    add_multiple(missed, -step[j], fitted->slopes + (1 + j) * width, width);
  for (size_t i = 0; i < own_constraints(self); i++) {
    const double *slope = shifted.slopes + (1 + i) * n;
    double doubt = margin_per_miss * fabs(missed[1 + i]) +
                   margin_per_change * sqrt(dot(slope, slope, n) * dot(step, step, n));
    shifted.margins[i] = missed[1 + i] + within_tolerance(self, i, shifted.margins[i] + doubt);
  }
  for (size_t j = 0; j < n; j++)
    shifted.slopes[j] +=
        2 * dot(fitted->slopes + (1 + j) * width + first, missed + first, width - first);
  if (local_model_step(&shifted, radius, again, shifted.margins + rows)) {
    add_multiple(again, -1, step, n);
    if (dot(again, again, n) < longest_correction * longest_correction * dot(step, step, n))
      add_multiple(step, 1, again, n);
  }
  free(missed);
}

void step_model_solve(step_model *self, double radius, double *step) {
  if (!local_model_step(&self->model, radius, step, self->multipliers))
    memset(step, 0, self->model.dimension * sizeof *step);
  else if (self->fitted->width > 1)
    correct_step(self, radius, step);
}

bool step_model_is_blocked(const step_model *self) {
  for (size_t i = 0; i < self->failure_walls; i++)
    if (self->multipliers[own_constraints(self) + i] > 0)
      return true;
  return false;
}
