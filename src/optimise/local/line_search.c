#include "optimise/local/line_search.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* The quarters that judge a fit's step are Moré's (1978). The other constants are our own, tuned on
 * instances 1 to 10 of BBOB and of bbob-constrained. */
enum { MOST_TRIES = 6, MOST_TRIES_OF_FIT = 10 };

void line_search_create(line_search *self, const local_model *model) {
  *self = (line_search){.step = allocate(model->dimension + model->constraints, sizeof(double))};
  self->penalties = self->step + model->dimension;
}

void line_search_destroy(line_search *self) {
  free(self->step);
}

void line_search_bind(line_search *self, const local_model *model, archive *store) {
  ARCHIVE_MEMBERS(store, "cns/descent/line", MEMBER(self, radius), MEMBER(self, promised),
                  MEMBER(self, slope), MEMBER(self, stride), MEMBER(self, tries),
                  MEMBER(self, is_corrected), MEMBER(self, best_merit), MEMBER(self, best_stride));
  archive_reals(store, "cns/descent/line/step", self->step, model->dimension);
  archive_reals(store, "cns/descent/line/penalties", self->penalties, model->constraints);
}

void line_search_reset(line_search *self, const local_model *model, double radius) {
  *self = (line_search){radius, .step = self->step, .penalties = self->penalties};
  memset(self->penalties, 0, model->constraints * sizeof(double));
}

static double merit_of(const line_search *self, const local_model *model, const double *values) {
  double merit = *values;
  for (size_t i = 0; i < model->constraints; i++)
    merit += values[1 + i] + model->margins[i] <= 0
                 ? 0
                 : self->penalties[i] * (values[1 + i] + model->margins[i]);
  return isfinite(merit) ? merit : INFINITY;
}

/* The change in merit to first order. */
static double slope_along(const line_search *self, const local_model *model, const double *step) {
  double slope = dot(model->slopes, step, model->dimension);
  for (size_t i = 0; i < model->constraints; i++)
    slope += self->penalties[i] * (fmax(local_model_excess(model, i, step) + model->margins[i], 0) -
                                   fmax(model->values[1 + i] + model->margins[i], 0));
  return slope;
}

bool line_search_begin(line_search *self, local_model *model) {
  if (!local_model_step(model, self->radius, self->step, model->multipliers))
    return false;
  for (size_t i = 0; i < model->constraints; i++) {
    double least = 1.5 * model->multipliers[i];
    self->penalties[i] = fmax(least, (self->penalties[i] + least) / 2);
  }
  self->slope = slope_along(self, model, self->step);
  self->promised = -self->slope - local_model_curvature(model, self->step) / 2;
  self->stride = 1;
  self->tries = self->is_corrected = 0;
  self->best_merit = merit_of(self, model, model->values);
  self->best_stride = 0;
  return true;
}

bool line_search_insist(line_search *self, local_model *model) {
  for (size_t i = 0; i < model->constraints; i++) {
    self->penalties[i] *= 1e4;
    model->margins[i] = 4 * model->margins[i] + fmax(model->values[1 + i], 0);
  }
  return line_search_begin(self, model);
}

/* 1, 1/2, 2, 1/4, 4 and so on, or only shorter ones after a miss. */
static double stride_of(const line_search *self, size_t index) {
  int turn = (int)index - 1;
  return ldexp(self->stride, self->tries ? -turn : turn % 2 ? -(turn + 1) / 2 : turn / 2);
}

void line_search_place(const line_search *self, const local_model *model, probes *batch) {
  size_t n = model->dimension;
  double *unused = allocate(model->constraints, sizeof *unused);
  for (size_t i = 1; i < batch->count; i++) {
    double stride = stride_of(self, i), *point = probe_point(batch, i);
    /* A fit's Hessian is sound, and a short step does better to turn towards the slope. */
    bool turns =
        model->is_fit && stride < 1 &&
        local_model_step(model, stride * local_model_size(model, self->step), point, unused);
    for (size_t j = 0; j < n; j++)
      point[j] =
          fmin(fmax(model->point[j] + (turns ? point[j] : stride * self->step[j]), model->low[j]),
               model->high[j]);
  }
  free(unused);
}

bool line_search_keep_best(line_search *self, const local_model *model, probes *batch) {
  size_t best = 0;
  for (size_t i = 1; i < batch->count; i++)
    if (merit_of(self, model, probe_values(batch, i)) < self->best_merit)
      self->best_merit = merit_of(self, model, probe_values(batch, best = i));
  if (!best)
    return false;
  self->best_stride = stride_of(self, best);
  memcpy(batch->points, probe_point(batch, best), batch->dimension * sizeof(double));
  memcpy(batch->values, probe_values(batch, best), batch->width * sizeof(double));
  return true;
}

/* A step along a curved constraint breaks it, and may lose for that alone. So it is taken again,
 * aimed further in by what the model missed (Fletcher's second-order correction, 1982). */
static bool correct_step(line_search *self, local_model *model, const double *values) {
  size_t m = model->constraints, n = model->dimension;
  double *margins = allocate(2 * m + n, sizeof *margins), *step = margins + 2 * m;
  local_model shifted = *model;
  shifted.margins = margins;
  bool is_broken = false;
  for (size_t i = 0; i < m; i++) {
    margins[i] = model->margins[i] + values[1 + i] - local_model_excess(model, i, self->step);
    is_broken |= values[1 + i] > 0;
  }
  bool ok = is_broken && isfinite(*values + dot(margins, margins, m)) &&
            local_model_step(&shifted, self->radius, step, margins + m);
  if (ok) {
    add_multiple(step, -1, self->step, n);
    ok = local_model_size(model, step) < 0.5 * local_model_size(model, self->step);
  }
  if (ok)
    add_multiple(self->step, 1, step, n);
  free(margins);
  return ok;
}

/* Marquardt's rule for a fit: the radius follows how much of what was promised came true. */
static line_verdict accept(line_search *self, local_model *model, const probes *batch) {
  for (size_t j = 0; j < model->dimension; j++)
    self->step[j] = batch->points[j] - model->point[j];
  double size = local_model_size(model, self->step);
  double share =
      (self->best_merit - merit_of(self, model, model->values)) /
      (slope_along(self, model, self->step) + local_model_curvature(model, self->step) / 2);
  self->radius = !model->is_fit ? fmax(4 * size, self->radius * 0.5)
                 : share < 0.25 ? size * 0.5
                 : share > 0.75 ? fmax(2 * size, self->radius * !(self->best_stride < 1))
                                : size;
  return LINE_FOUND;
}

/* The lowest point of the parabola with the merit's slope at 0 and this merit at the stride. */
static double best_stride_by(const line_search *self, const local_model *model, double stride,
                             double merit) {
  double fall = -self->slope * stride;
  double bend = merit - merit_of(self, model, model->values) + fall;
  return bend > 0 ? stride * fall / (2 * bend) : INFINITY;
}

line_verdict line_search_take(line_search *self, local_model *model, probes *batch) {
  size_t last = batch->count - 1;
  double stride = stride_of(self, self->tries || last % 2 == 0 || last == 1 ? last : last - 1);
  bool is_better = line_search_keep_best(self, model, batch), is_alone = last == 1;
  double next =
      best_stride_by(self, model, self->stride, merit_of(self, model, probe_values(batch, 1)));
  bool has_found = self->best_stride > 0;
  if (!has_found && !self->tries && !self->is_corrected && model->constraints) {
    self->is_corrected = true;
    if (correct_step(self, model, probe_values(batch, 1)))
      return LINE_GOES_ON;
  }
  self->tries++;
  if (!has_found) {
    self->stride =
        is_alone ? fmin(fmax(next, stride * (model->is_fit ? 0.25 : 0.1)), stride / 2) : stride / 2;
    return self->tries * (int64_t)last < (model->is_fit ? MOST_TRIES_OF_FIT : MOST_TRIES)
               ? LINE_GOES_ON
               : LINE_FAILED;
  }
  /* A slope costs n probes, so one more for a better stride is cheap in many dimensions. */
  double near = 1 + 3 / (double)model->dimension, ratio = next / stride;
  bool is_off = ratio > near || (ratio < 1 / near && self->tries == 1);
  if (!is_better || !is_alone || !is_off || model->is_fit || model->constraints ||
      self->tries >= MOST_TRIES || (self->tries > 1 && stride < 1))
    return accept(self, model, batch);
  self->stride = fmin(next, 10 * stride);
  return LINE_GOES_ON;
}
