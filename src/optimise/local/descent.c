#include "optimise/local/descent.h"

#include "base/memory.h"
#include "model/recorder.h"
#include "numerics/algebra.h"
#include "optimise/local/stencil.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on BBOB's instances 1 to 15 and on NIST's regressions. */
enum { MOST_STRIDES = 8, MOST_INSISTED = 4, MOST_STEPS_OF_FIT = 1000 };
/* The part of the loss that a step must promise: usually, and once a line has failed. */
static const double worth_a_step = 1e-14, worth_a_retry = 1e-11;
static const double as_good_as_zero = 1e-3; /* in spreads */
static const double margin_per_miss = 0.03, margin_in_round_offs = 8;

static size_t most_probes(const descent *self) {
  return 1 + larger(2 * self->model.dimension, MOST_STRIDES);
}

static void clear_probe(const probes *batch, size_t index) {
  memset(probe_values(batch, index), 0, batch->width * sizeof(double));
  *probe_values(batch, index) = INFINITY;
}

/* The count of residuals is known only once a score has succeeded. Those before it have failed. */
static void set_width(descent *self) {
  probes *batch = &self->batch;
  batch->width = 1 + self->model.constraints + (size_t)self->residual_count;
  free(batch->values);
  batch->values = allocate(most_probes(self) * batch->width, sizeof(double));
  for (size_t i = 0; i < most_probes(self); i++)
    clear_probe(batch, i);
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

static bool is_possible(const descent *self, const array *points) {
  return points && points->shape[0] <= most_probes(self) && self->stage >= 0 &&
         self->stage < DESCENT_STAGES && self->told >= 0 && self->told <= self->reached &&
         (size_t)self->reached <= points->shape[0] &&
         (size_t)self->residual_count <= MOST_RESIDUALS;
}

void descent_bind(descent *self, archive *store) {
  size_t n = self->model.dimension;
  ARCHIVE_MEMBERS(store, "cns/descent", MEMBER(self, stage), MEMBER(self, told),
                  MEMBER(self, reached), MEMBER(self, residual_count), MEMBER(self, steps),
                  MEMBER(self, coarseness), MEMBER(self, insisted), MEMBER(self, has_slopes),
                  MEMBER(self, has_secant), MEMBER(self, converged));
  if (store->loading) {
    const array *points = archive_find(store, "cns/descent/probes");
    if (!is_possible(self, points)) {
      archive_reject(store, "cns/descent");
      return;
    }
    self->batch.count = points->shape[0];
    set_width(self);
  }
  archive_bind(store, "cns/descent/probes", DSML_F64, 2, (size_t[]){self->batch.count, n},
               self->batch.points);
  archive_bind(store, "cns/descent/probe_values", DSML_F64, 2,
               (size_t[]){(size_t)self->reached, self->batch.width}, self->batch.values);
  archive_reals(store, "cns/descent/secant", self->secant, n);
  archive_reals(store, "cns/descent/last_step", self->last_step, n);
  local_model_bind(&self->model, store);
  line_search_bind(&self->line, &self->model, store);
}

static void enter(descent *self, int stage, size_t probe_count) {
  self->stage = stage;
  self->batch.count = 1 + probe_count;
  self->reached = self->told = 1;
}

static void end(descent *self, bool converged) {
  enter(self, DESCENT_IDLE, 0);
  self->converged = converged;
}

static void measure_slopes(descent *self) {
  size_t n = self->model.dimension;
  enter(self, DESCENT_STENCIL, self->coarseness ? 2 * n : n);
  stencil_size size = stencil_size_after(&self->model, self->steps ? self->last_step : NULL,
                                         self->coarseness, self->precision);
  if (!stencil_place(&self->model, size, &self->batch))
    end(self, false);
}

/* The slopes may be wrong for noise that only a wider stencil rises above. */
static void try_coarser(descent *self) {
  if (self->coarseness++ < self->coarsest)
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
  self->steps = self->coarseness = self->insisted = 0;
  self->has_slopes = self->has_secant = self->converged = false;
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
  self->reached = self->told = 0;
}

/* A step aims within a constraint by about what it will miss, so that the last ones meet it. */
static void set_margins(descent *self) {
  local_model *model = &self->model;
  for (size_t i = 0, n = model->dimension; i < model->constraints; i++) {
    double missed = self->batch.values[1 + i] - local_model_excess(model, i, self->last_step),
           size = 0;
    for (size_t j = 0; j < n; j++)
      size += fabs(model->slopes[(1 + i) * n + j] * model->point[j]);
    model->margins[i] =
        margin_per_miss * fmax(missed, 0) + margin_in_round_offs * self->precision * size;
  }
}

static void move_to_best(descent *self) {
  local_model *model = &self->model;
  size_t n = model->dimension;
  for (size_t j = 0; j < n; j++)
    self->last_step[j] = self->batch.points[j] - model->point[j];
  set_margins(self);
  local_model_lagrangian_slope(model, self->secant);
  self->has_secant = self->has_slopes && !model->is_fit;
  self->has_slopes = false;
  memcpy(model->point, self->batch.points, n * sizeof(double));
  memcpy(model->values, self->batch.values, (1 + model->constraints) * sizeof(double));
  /* A crawl along a ridge is better left to the sampling. */
  bool is_sound = dot(model->point, model->point, n) < 1e200;
  if (is_sound && self->steps++ < (model->is_fit ? MOST_STEPS_OF_FIT : 50 + 10 * (int64_t)n))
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
  self->line.best_stride = 0;
  if (self->line.promised > 0)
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
  return is_feasible(model) && (!moves || self->line.promised <= part * fabs(*model->values));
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
  if (self->has_secant)
    local_model_learn(model, self->last_step, change);
  for (size_t j = 0; model->is_fit && j < n; j++)
    model->weights[j] = 1 / local_model_scale(model, j);
  self->has_secant = false;
  self->has_slopes = true;
  free(change);
}

static void take_stencil(descent *self) {
  bool is_blind = stencil_is_blind(&self->batch) && self->coarseness < self->coarsest;
  if (!isfinite(*self->batch.values)) {
    end(self, false);
  } else if (is_blind || !stencil_read(&self->model, &self->batch)) {
    try_coarser(self);
  } else {
    learn_curvature(self);
    if (!line_search_begin(&self->line, &self->model))
      end(self, false);
    else if (has_converged(self, worth_a_step))
      end(self, !stencil_is_blind(&self->batch) || self->steps > 1);
    else
      try_strides(self);
  }
}

static void take_line(descent *self) {
  if (!self->steps && !self->has_slopes && !self->line.tries && !self->line.is_corrected)
    star_judge(&self->model,
               (*self->model.values - *probe_values(&self->batch, 1)) / self->line.promised);
  line_verdict verdict = line_search_take(&self->line, &self->model, &self->batch);
  bool goes_on =
      verdict == LINE_GOES_ON && (self->has_slopes || self->line.best_stride || !self->line.tries);
  if (!goes_on && (verdict == LINE_FOUND || !self->has_slopes))
    move_to_best(self);
  else if (goes_on || (!is_feasible(&self->model) && self->insisted++ < MOST_INSISTED &&
                       line_search_insist(&self->line, &self->model)))
    try_strides(self);
  else if (has_converged(self, worth_a_retry))
    end(self, true);
  else
    try_coarser(self);
}

void descent_tell(descent *self, size_t probe, const double *values, const double *residuals,
                  size_t residual_count) {
  size_t first = 1 + self->model.constraints;
  bool has_failed = !isfinite(dot(values, values, first)) || (self->model.is_fit && !residuals);
  if (!has_failed && residual_count != (size_t)self->residual_count) {
    self->residual_count = (int64_t)residual_count;
    set_width(self);
  }
  /* Rows that are passed over are saved too, and must not hold an earlier stage's values. */
  for (; (size_t)self->reached <= probe; self->reached++)
    clear_probe(&self->batch, (size_t)self->reached);
  double *row = probe_values(&self->batch, probe);
  if (!has_failed)
    memcpy(row, values, first * sizeof *row);
  if (!has_failed && residuals)
    memcpy(row + first, residuals, residual_count * sizeof *row);
  if (!probe)
    memcpy(self->model.values, row, first * sizeof *row);
  if ((size_t)++self->told == self->batch.count)
    (self->stage == DESCENT_STAR      ? take_star
     : self->stage == DESCENT_STENCIL ? take_stencil
                                      : take_line)(self);
}
