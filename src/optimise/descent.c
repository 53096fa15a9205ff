#include "optimise/descent.h"

#include "base/memory.h"
#include "model/recorder.h"
#include "numerics/algebra.h"
#include "optimise/stencil.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on BBOB's instances 1 to 15 and on NIST's regressions. */
enum { MOST_STRIDES = 8, MOST_INSISTED = 4, MOST_STEPS_OF_FIT = 1000 };
/* The part of the loss that a step must promise: usually, and once a line has failed. */
static const double worth_a_step = 1e-14, worth_a_retry = 1e-11;
static const double as_good_as_zero = 1e-3; /* in spreads */

static size_t most_probes(const descent *self) {
  return 1 + larger(2 * self->model.dimension, MOST_STRIDES);
}

/* The count of residuals is known only once a score has succeeded. Those before it have failed. */
static void set_width(descent *self) {
  probes *batch = &self->batch;
  batch->width = 1 + self->model.constraints + (size_t)self->now.residual_count;
  free(batch->values);
  batch->values = allocate(most_probes(self) * batch->width, sizeof(double));
  for (size_t i = 0; i < most_probes(self); i++)
    *probe_values(batch, i) = INFINITY;
}

void descent_create(descent *self, size_t n, size_t constraints, bool is_fit, size_t strides,
                    double precision) {
  *self = (descent){.secant = allocate(2 * n, sizeof(double)),
                    .strides = smaller(strides, MOST_STRIDES),
                    .coarsest = is_fit ? 3 : 2,
                    .precision = precision};
  self->last_step = self->secant + n;
  local_model_create(&self->model, n, constraints, is_fit);
  line_search_create(&self->line, &self->model);
  self->batch = (probes){n, .points = allocate(most_probes(self) * n, sizeof(double))};
  set_width(self);
}

void descent_destroy(descent *self) {
  local_model_destroy(&self->model);
  line_search_destroy(&self->line);
  free(self->batch.points);
  free(self->batch.values);
  free(self->secant);
}

static bool is_possible(const descent *self) {
  const descent_progress *now = &self->now;
  return now->stage >= 0 && now->stage < DESCENT_STAGES && now->told >= 0 &&
         now->told <= now->handed && now->handed <= now->count &&
         (size_t)now->count <= most_probes(self) && now->residual_count >= 0 &&
         now->residual_count <= MOST_RESIDUALS;
}

void descent_bind(descent *self, archive *store) {
  descent_progress *now = &self->now;
  size_t n = self->model.dimension;
  archive_bind(store, "cns/descent/progress", DSML_I64, 1, &(size_t){sizeof *now / 8}, now);
  if (!is_possible(self)) {
    archive_reject(store, "cns/descent/progress");
    *now = (descent_progress){0};
  }
  if (store->loading)
    set_width(self);
  self->batch.count = (size_t)now->count;
  archive_reals(store, "cns/descent/points", self->batch.points, self->batch.count * n);
  archive_reals(store, "cns/descent/values", self->batch.values,
                (size_t)now->handed * self->batch.width);
  archive_reals(store, "cns/descent/secant", self->secant, 2 * n);
  local_model_bind(&self->model, store);
  line_search_bind(&self->line, &self->model, store);
}

static void enter(descent *self, int stage, size_t probe_count) {
  self->now.stage = stage;
  self->now.count = (int64_t)(self->batch.count = 1 + probe_count);
  self->now.handed = self->now.told = 1;
}

static void end(descent *self, bool converged) {
  enter(self, DESCENT_IDLE, 0);
  self->now.converged = converged;
}

static void measure_slopes(descent *self) {
  size_t n = self->model.dimension;
  enter(self, DESCENT_STENCIL, self->now.coarseness ? 2 * n : n);
  stencil_size size = stencil_size_after(&self->model, self->now.steps ? self->last_step : NULL,
                                         self->now.coarseness, self->precision);
  if (!stencil_place(&self->model, size, &self->batch))
    end(self, false);
}

/* The slopes may be wrong for noise that only a wider stencil rises above. */
static void try_coarser(descent *self) {
  if (self->now.coarseness++ < self->coarsest)
    measure_slopes(self);
  else
    end(self, false);
}

static void try_strides(descent *self) {
  enter(self, DESCENT_LINE, self->strides);
  line_search_place(&self->line, &self->model, &self->batch);
}

void descent_begin(descent *self, const double *point, const double *spread) {
  local_model *model = &self->model;
  size_t n = model->dimension;
  self->now = (descent_progress){.residual_count = self->now.residual_count};
  memset(model->point, 0, model->block_size * sizeof(double));
  memset(self->last_step, 0, n * sizeof(double));
  memcpy(self->batch.points, point, n * sizeof *point);
  memcpy(model->point, point, n * sizeof *point);
  memcpy(model->spread, spread, n * sizeof *spread);
  for (size_t j = 0; j < n; j++)
    model->weights[j] = 1 / spread[j];
  line_search_reset(&self->line, model, (model->is_fit ? 4 : 2) * sqrt((double)n));
  if (model->is_fit) {
    measure_slopes(self);
  } else {
    enter(self, DESCENT_STAR, 2 * n);
    star_place(model, &self->batch);
  }
  self->now.handed = self->now.told = 0;
}

/* A step aims within a constraint by about what it will miss, so that the last ones meet it. */
static void set_margins(descent *self) {
  local_model *model = &self->model;
  for (size_t i = 0, n = model->dimension; i < model->constraints; i++) {
    double missed = self->batch.values[1 + i] - local_model_excess(model, i, self->last_step),
           size = 0;
    for (size_t j = 0; j < n; j++)
      size += fabs(model->slopes[(1 + i) * n + j] * model->point[j]);
    model->margins[i] = 0.03 * fmax(missed, 0) + 8 * self->precision * size;
  }
}

static void move_to_best(descent *self) {
  local_model *model = &self->model;
  size_t n = model->dimension;
  for (size_t j = 0; j < n; j++)
    self->last_step[j] = self->batch.points[j] - model->point[j];
  set_margins(self);
  local_model_lagrangian_slope(model, self->secant);
  self->now.has_secant = self->now.has_slopes && !model->is_fit;
  self->now.has_slopes = false;
  memcpy(model->point, self->batch.points, n * sizeof(double));
  memcpy(model->values, self->batch.values, (1 + model->constraints) * sizeof(double));
  /* A crawl along a ridge is better left to the sampling. */
  bool is_sound = dot(model->point, model->point, n) < 1e200;
  if (is_sound && self->now.steps++ < (model->is_fit ? MOST_STEPS_OF_FIT : 50 + 10 * (int64_t)n))
    measure_slopes(self);
  else
    end(self, false);
}

static void take_star(descent *self) {
  star_read(&self->model, &self->batch);
  bool has_step = isfinite(*self->batch.values) && line_search_begin(&self->line, &self->model);
  if (!has_step) {
    end(self, false);
    return;
  }
  line_search_keep_best(&self->line, &self->model, &self->batch);
  self->line.now.best_stride = 0;
  if (self->line.now.promised > 0)
    try_strides(self);
  else
    move_to_best(self);
}

static bool is_feasible(const local_model *model) {
  for (size_t i = 0; i < model->constraints; i++)
    if (model->values[1 + i] > 0)
      return false;
  return true;
}

/* Whether the step promises no more than this part of the loss, or would move no digit. */
static bool has_converged(const descent *self, double part) {
  const local_model *model = &self->model;
  bool moves = false;
  for (size_t j = 0; j < model->dimension; j++)
    moves |= fabs(self->line.step[j]) >
             fmax(part, 4 * self->precision) *
                 fmax(fabs(model->point[j]), as_good_as_zero * model->spread[j]);
  return is_feasible(model) && (!moves || self->line.now.promised <= part * fabs(*model->values));
}

bool descent_has_all_digits(const descent *self) {
  const local_model *model = &self->model;
  bool has_all = true;
  for (size_t j = 0; j < model->dimension; j++)
    has_all &= fabs(model->point[j]) > 1e-6 * as_good_as_zero * model->spread[j];
  return has_all;
}

static void learn_curvature(descent *self) {
  local_model *model = &self->model;
  size_t n = model->dimension;
  double *change = allocate(n, sizeof *change);
  local_model_lagrangian_slope(model, change);
  add_multiple(change, -1, self->secant, n);
  if (self->now.has_secant)
    local_model_learn(model, self->last_step, change);
  for (size_t j = 0; model->is_fit && j < n; j++)
    model->weights[j] = 1 / local_model_scale(model, j);
  self->now.has_secant = false;
  self->now.has_slopes = true;
  free(change);
}

static void take_stencil(descent *self) {
  bool is_blind = stencil_is_blind(&self->batch) && self->now.coarseness < self->coarsest;
  if (!isfinite(*self->batch.values)) {
    end(self, false);
  } else if (is_blind || !stencil_read(&self->model, &self->batch)) {
    try_coarser(self);
  } else {
    learn_curvature(self);
    if (!line_search_begin(&self->line, &self->model))
      end(self, false);
    else if (has_converged(self, worth_a_step))
      end(self, !stencil_is_blind(&self->batch) || self->now.steps > 1);
    else
      try_strides(self);
  }
}

static void take_line(descent *self) {
  if (!self->now.steps && !self->now.has_slopes && !self->line.now.tries &&
      !self->line.now.is_corrected)
    star_judge(&self->model,
               (*self->model.values - *probe_values(&self->batch, 1)) / self->line.now.promised);
  line_verdict verdict = line_search_take(&self->line, &self->model, &self->batch);
  bool goes_on = verdict == LINE_GOES_ON &&
                 (self->now.has_slopes || self->line.now.best_stride || !self->line.now.tries);
  if (!goes_on && (verdict == LINE_FOUND || !self->now.has_slopes))
    move_to_best(self);
  else if (goes_on || (!is_feasible(&self->model) && self->now.insisted++ < MOST_INSISTED &&
                       line_search_insist(&self->line, &self->model)))
    try_strides(self);
  else if (has_converged(self, worth_a_retry))
    end(self, true);
  else
    try_coarser(self);
}

void descent_tell(descent *self, size_t probe, const double *values, const double *residuals,
                  size_t residual_count) {
  descent_progress *now = &self->now;
  size_t first = 1 + self->model.constraints;
  bool has_failed = !isfinite(dot(values, values, first)) || (self->model.is_fit && !residuals);
  if (!has_failed && residual_count != (size_t)now->residual_count) {
    now->residual_count = (int64_t)residual_count;
    set_width(self);
  }
  double *row = memset(probe_values(&self->batch, probe), 0, self->batch.width * sizeof *row);
  *row = INFINITY;
  if (!has_failed)
    memcpy(row, values, first * sizeof *row);
  if (!has_failed && residuals)
    memcpy(row + first, residuals, residual_count * sizeof *row);
  if (!probe)
    memcpy(self->model.values, row, first * sizeof *row);
  if (++now->told == now->count)
    (now->stage == DESCENT_STAR      ? take_star
     : now->stage == DESCENT_STENCIL ? take_stencil
                                     : take_line)(self);
}
