#include "bayes/posterior/climb.h"

#include "numerics/algebra.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* The constants are our own. In nats: what a descent's step must promise, what a whole descent must
 * have gained, and what may be left to Newton's last step. */
static const double worth_a_step = 2e-3, worth_a_leg = 0.05, near_enough = 0.3;
/* A fit begins anew when its residuals' variance is off by so much: on its way, and at its end. */
static const double stale_noise = 9, settled_noise = 1.3;
static const double first_step = 0.1; /* in widths of the prior */
enum { MOST_LEGS = 6, MOST_MEASURES = 3 };

static double own_depth(const terrain *self, size_t j, double x) {
  const unknown *own = &self->chart.prior->unknowns[j];
  return log(bend_slope(&self->chart.bends[j], x)) - marginal_log_density(&own->marginal, x);
}

void terrain_create(terrain *self, const scorer *model, size_t strides) {
  enum { PER_DEVIATION = 10, REACH = 3 * PER_DEVIATION };
  const prior *before = model->prior;
  *self = (terrain){model, {before, allocate(before->dimension, sizeof(bend))}, strides, INFINITY};
  chart_unbound(self->chart);
  for (size_t j = 0; j < before->dimension; j++) {
    self->least_depths[j] = INFINITY;
    for (int k = -REACH; k <= REACH; k++) {
      double x = marginal_from_normal(&before->unknowns[j].marginal, (double)k / PER_DEVIATION);
      if (own_depth(self, j, x) < self->least_depths[j])
        self->least_depths[j] = own_depth(self, j, self->peaks[j] = x);
    }
  }
}

void terrain_destroy(terrain *self) {
  free(self->chart.bends);
}

double terrain_depth(const terrain *self, const scored_point *scored) {
  double place[MOST_UNKNOWNS];
  double depth = scored->loss - scored->log_prior + chart_place(self->chart, scored->point, place);
  return isfinite(depth) && scored->loss != self->stand_in ? depth : INFINITY;
}

static size_t dimension_of(const climb *self) {
  return self->ground->chart.prior->dimension;
}

static bool has_descent(const climb *self) {
  return self->stage == CLIMB_FITS || self->stage == CLIMB_DESCENDS;
}

static bool has_curvature(const climb *self) {
  return self->stage == CLIMB_MEASURES || self->stage == CLIMB_WIDENS;
}

/* A margin bends a straight valley sharply, and a descent that strays into one crawls. So the first
 * has them for bounds. */
static void fence(climb *self, size_t j) {
  const bend *own = &self->ground->chart.bends[j];
  double *low = &self->descent.model.low[j], *high = &self->descent.model.high[j];
  double y = self->centre[j], unit = self->axes[j * (dimension_of(self) + 1)];
  *low = -(*high = INFINITY);
  if (self->is_fenced && own->low_margin && y >= own->low_pole + own->low_margin)
    *low = (own->low_pole + own->low_margin - y) / unit;
  if (self->is_fenced && own->high_margin && y <= own->high_pole - own->high_margin)
    *high = (own->high_pole - own->high_margin - y) / unit;
}

/* Returns whether the descent has ended at a fence. It has learnt nothing of those coordinates. */
static bool forget_fenced(climb *self) {
  const double near = 0.1; /* in first steps */
  local_model *model = &self->descent.model;
  bool has_any = false;
  for (size_t j = 0, d = model->dimension; j < d; j++) {
    if (fmin(model->point[j] - model->low[j], model->high[j] - model->point[j]) > near)
      continue;
    has_any = true;
    for (size_t k = 0; k < d; k++)
      model->hessian[j * d + k] = model->hessian[k * d + j] = j == k;
  }
  return has_any;
}

static void create_descent(climb *self) {
  size_t d = dimension_of(self);
  descent_create(&self->descent, d, 0, self->stage == CLIMB_FITS, self->ground->strides,
                 DBL_EPSILON);
  for (size_t j = 0; j < d; j++)
    fence(self, j);
  /* A float's rounding would swamp the finest differences. */
  self->descent.coarsest += self->ground->chart.prior->field->type == DSML_F32;
}

static void enter(climb *self, int64_t stage) {
  if (has_descent(self))
    descent_destroy(&self->descent);
  self->stage = stage;
  self->is_walled &= stage == CLIMB_MEASURES;
  if (stage == CLIMB_MEASURES)
    curvature_begin(&self->curvature);
  if (stage == CLIMB_WIDENS)
    curvature_begin_widths(&self->curvature, self->last_depth);
  if (!has_descent(self))
    return;
  double origin[MOST_UNKNOWNS] = {0}, spread[MOST_UNKNOWNS];
  for (size_t j = 0; j < dimension_of(self); j++)
    spread[j] = 1;
  create_descent(self);
  descent_begin(&self->descent, origin, spread);
}

void climb_create(climb *self, const terrain *ground) {
  size_t d = ground->chart.prior->dimension;
  *self = (climb){ground, .centre = allocate(d * (2 * d + 1), sizeof(double))};
  self->axes = self->centre + d;
  self->guide = self->axes + d * d;
  self->trail.width = d + 1;
  curvature_create(&self->curvature, d, self->centre, self->axes);
}

void climb_destroy(climb *self) {
  climb_end(self);
  curvature_destroy(&self->curvature);
  free(self->centre);
  free(self->trail.values);
}

void climb_bind(climb *self, archive *store) {
  size_t d = dimension_of(self);
  if (store->loading)
    climb_end(self);
  archive_integer(store, "stage", &self->stage);
  if (self->stage < CLIMB_IDLE || self->stage > CLIMB_LOST)
    archive_reject(store, "stage");
  if (self->stage == CLIMB_IDLE)
    return;
  ARCHIVE_MEMBERS(store, "course", MEMBER(self, legs), MEMBER(self, measured), MEMBER(self, spent),
                  MEMBER(self, is_fenced), MEMBER(self, is_walled), MEMBER(self, is_guided),
                  MEMBER(self, noise), MEMBER(self, last_depth), MEMBER(self, least_depth));
  archive_bind(store, "frame", DSML_F64, 2, (size_t[]){2 * d + 1, d}, self->centre);
  rows_bind(&self->trail, store, "trail");
  if (store->loading && has_descent(self))
    create_descent(self);
  if (has_descent(self))
    descent_bind(&self->descent, store);
  else if (has_curvature(self))
    curvature_bind(&self->curvature, store);
}

static double noise_for(const scorer *model, double squares) {
  return scorer_infers_noise(model) ? sqrt(squares / (double)model->observations) : model->noise;
}

void climb_begin(climb *self, const double *point, double loss, bool as_fit, const double *guide) {
  size_t d = dimension_of(self);
  const scorer *model = self->ground->model;
  chart_place(self->ground->chart, point, self->centre);
  memset(self->axes, 0, 2 * d * d * sizeof(double));
  for (size_t j = 0; j < d; j++) {
    /* Under a logarithm, the step is that part of the distance to the pole. */
    const bend *own = &self->ground->chart.bends[j];
    double unit = bend_slope(own, point[j]) > 1 ? fmax(own->low_margin, own->high_margin) : 1;
    self->axes[j * d + j] = first_step * unit;
  }
  self->is_guided = guide && !as_fit;
  if (self->is_guided)
    memcpy(self->guide, guide, d * d * sizeof *guide);
  self->legs = self->measured = self->spent = 0;
  self->last_depth = self->least_depth = INFINITY;
  self->trail.count = 0;
  self->is_fenced = true;
  self->noise = as_fit ? noise_for(model, scorer_squares(model, loss)) : 0;
  enter(self, as_fit ? CLIMB_FITS : CLIMB_DESCENDS);
}

void climb_end(climb *self) {
  enter(self, CLIMB_IDLE);
}

size_t climb_lacking(const climb *self) {
  return has_descent(self)     ? self->descent.batch.count - (size_t)self->descent.told
         : has_curvature(self) ? curvature_lacking(&self->curvature)
                               : 0;
}

static void leave_frame(const climb *self, const double *within, double *place) {
  size_t d = dimension_of(self);
  combine_rows(self->axes, d, d, within, place);
  add_multiple(place, 1, self->centre, d);
}

void climb_point(const climb *self, size_t ahead, double *point) {
  double place[MOST_UNKNOWNS];
  if (has_descent(self))
    leave_frame(self, probe_point(&self->descent.batch, (size_t)self->descent.told + ahead), place);
  else
    curvature_place(&self->curvature, ahead, place);
  chart_point(self->ground->chart, place, point);
}

void climb_place(const climb *self, double *place) {
  if (has_descent(self))
    leave_frame(self, self->descent.model.point, place);
  else
    memcpy(place, self->centre, dimension_of(self) * sizeof *place);
}

static void move_centre(climb *self) {
  double place[MOST_UNKNOWNS];
  climb_place(self, place);
  memcpy(self->centre, place, dimension_of(self) * sizeof *place);
}

/* Makes the frame the one in which the descent's Hessian is the identity. */
static void take_frame(climb *self) {
  size_t d = dimension_of(self);
  double *root = allocate(2 * d * d + d, sizeof *root), *old = root + d * d, *row = old + d * d;
  move_centre(self);
  memcpy(old, self->axes, d * d * sizeof *old);
  bool ok = cholesky(memcpy(root, self->descent.model.hessian, d * d * sizeof *root), d);
  for (size_t k = 0; ok && k < d; k++) {
    memset(row, 0, d * sizeof *row);
    row[k] = 1;
    solve_transposed(root, d, row);
    combine_rows(old, d, d, row, self->axes + k * d);
  }
  free(root);
}

/* The squares of these add up to the depth, but for a constant and the prior's factor. */
static void tell_fit(climb *self, const scored_point *scored) {
  const terrain *ground = self->ground;
  size_t d = dimension_of(self), n = (size_t)ground->model->residual_count;
  bool has_any = scored->residuals && isfinite(terrain_depth(ground, scored));
  double *all = allocate(n + d, sizeof *all);
  if (has_any)
    add_multiple(all, M_SQRT1_2 / self->noise, scored->residuals, n);
  for (size_t j = 0; has_any && j < d; j++) {
    double x = scored->point[j], over = own_depth(ground, j, x) - ground->least_depths[j];
    if (!ground->chart.prior->unknowns[j].is_flat)
      all[n + j] = copysign(sqrt(fmax(over, 0)), x - ground->peaks[j]);
  }
  double depth = has_any ? dot(all, all, n + d) : INFINITY;
  descent_tell(&self->descent, (size_t)self->descent.told, &depth, has_any ? all : NULL, n + d);
  free(all);
}

/* With the noise held, a fit lowers a bound on the depth that touches it where the fit began. */
static bool renew_noise(climb *self, double allowed) {
  const scorer *model = self->ground->model;
  const double *scaled = self->descent.batch.values + 1;
  if (self->stage != CLIMB_FITS || !self->descent.residual_count)
    return false;
  double squares =
      2 * self->noise * self->noise * dot(scaled, scaled, (size_t)model->residual_count);
  double noise = noise_for(model, squares);
  if (!(noise > 0 && noise * noise * allowed < self->noise * self->noise))
    return false;
  self->noise = noise;
  move_centre(self);
  enter(self, CLIMB_FITS);
  return true;
}

/* Replaces the Hessian that a descent has guessed at its start: the first's by the guide's inverse,
 * and a later one's by that of its frame. */
static void take_guide(climb *self) {
  size_t d = dimension_of(self);
  double *rows = allocate(d * d, sizeof *rows);
  for (size_t j = 0; j < d; j++) {
    rows[j * d + j] = self->is_fenced ? self->axes[j * d + j] : 1;
    if (self->is_fenced)
      solve_lower(self->guide, d, rows + j * d);
  }
  multiply(A_BT, d, d, d, 1, rows, rows, 0, self->descent.model.hessian);
  self->is_guided = false;
  free(rows);
}

static void follow_descent(climb *self) {
  const descent *own = &self->descent;
  if (self->is_guided && own->stage == DESCENT_STENCIL)
    take_guide(self);
  bool has_slopes = own->stage == DESCENT_LINE && own->has_slopes && !own->line.tries;
  /* The first Hessians of a descent on the density are guesses. */
  bool has_ended = own->stage == DESCENT_IDLE || (has_slopes && own->line.promised < worth_a_step &&
                                                  (self->stage == CLIMB_FITS || own->steps > 2));
  if ((has_ended || own->stage == DESCENT_STENCIL) &&
      renew_noise(self, has_ended ? settled_noise : stale_noise))
    return;
  if (!has_ended)
    return;
  bool goes_on = forget_fenced(self);
  take_frame(self);
  self->is_fenced = false;
  self->legs += !goes_on;
  self->measured = 0;
  self->is_guided = goes_on && self->stage == CLIMB_DESCENDS;
  enter(self, goes_on ? self->stage : CLIMB_MEASURES);
}

static void follow_curvature(climb *self) {
  const curvature *found = &self->curvature;
  double depth = *found->depths;
  bool is_near = found->gain < near_enough, has_gained = depth < self->last_depth - worth_a_leg;
  self->last_depth = depth;
  if (!is_near && has_gained) {
    self->is_guided = true;
    enter(self, self->legs < MOST_LEGS ? CLIMB_DESCENDS : CLIMB_LOST);
  } else if (isfinite(depth) && !found->is_sound && ++self->measured < MOST_MEASURES) {
    self->last_depth += 2 * worth_a_leg * is_near; /* a better frame may yet show a way on */
    enter(self, CLIMB_MEASURES);
  } else if (!isfinite(depth) || (!is_near && !self->is_walled)) {
    enter(self, CLIMB_LOST);
  } else {
    add_multiple(self->centre, is_near, found->step, dimension_of(self));
    self->last_depth -= is_near * found->gain;
    enter(self, CLIMB_WIDENS);
  }
}

void climb_tell(climb *self, const scored_point *scored) {
  double depth = terrain_depth(self->ground, scored), d = (double)dimension_of(self);
  bool ends_list = climb_lacking(self) == 1;
  self->spent++;
  if (has_descent(self) && self->descent.stage == DESCENT_LINE && depth < self->least_depth) {
    double *row = memcpy(rows_add(&self->trail, 1), scored->point, (size_t)d * sizeof *row);
    row[(size_t)d] = scored->log_prior - scored->loss;
  }
  self->least_depth = fmin(self->least_depth, depth);
  /* A place that rounds to a bound has no point, and is no wall of the model's. */
  self->is_walled |= self->stage == CLIMB_MEASURES && isinf(depth) &&
                     !isnan(dot(scored->point, scored->point, (size_t)d));
  if (self->stage == CLIMB_FITS)
    tell_fit(self, scored);
  else if (self->stage == CLIMB_DESCENDS)
    descent_tell(&self->descent, (size_t)self->descent.told, &depth, NULL, 0);
  else
    curvature_tell(&self->curvature, depth);
  if (!ends_list)
    return;
  if (has_descent(self))
    follow_descent(self);
  else if (self->curvature.stage == CURVATURE_IDLE && self->stage == CLIMB_WIDENS)
    enter(self, CLIMB_FOUND);
  else if (self->curvature.stage == CURVATURE_IDLE)
    follow_curvature(self);
  /* A descent on the density takes a few steps for each coordinate. */
  double most = (d + 2 * (double)self->ground->strides) * (150 + 10 * d);
  if (has_descent(self) && (double)self->spent > most) {
    move_centre(self);
    enter(self, CLIMB_LOST);
  }
}
