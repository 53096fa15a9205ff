#include "bayes/posterior/curvature.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The constants are our own. A step in deviations, and how far off it may be. */
static const double stride = 0.3, slack = 2.5, most_stretch = 20;
/* Of the curvature along any direction, where that along each axis is 1. */
static const double least_sound = 0.15, least_believed = 0.01;
/* At so many deviations, a Gaussian's depth has risen by as many nats. */
static const double usual_reach = 2;
enum { MOST_TRIES = 8 };

static size_t end_of(const curvature *self, int64_t stage) {
  size_t d = self->dimension;
  return stage == CURVATURE_PAIRS ? quadratic_terms(d) : stage == CURVATURE_IDLE ? 0 : 1 + 2 * d;
}

void curvature_create(curvature *self, size_t d, double *centre, double *axes) {
  *self = (curvature){d, .depths = allocate(quadratic_terms(d) + 3 * d, sizeof(double))};
  self->centre = centre;
  self->axes = axes;
  self->reaches = self->depths + quadratic_terms(d);
  self->step = self->reaches + 2 * d;
}

void curvature_destroy(curvature *self) {
  free(self->depths);
}

void curvature_bind(curvature *self, archive *store) {
  ARCHIVE_MEMBERS(store, "curvature", MEMBER(self, stage), MEMBER(self, told), MEMBER(self, tries));
  archive_reals(store, "curvature/depths", self->depths, quadratic_terms(self->dimension));
  archive_reals(store, "curvature/reaches", self->reaches, 2 * self->dimension);
  if ((size_t)self->told >= end_of(self, self->stage))
    archive_reject(store, "curvature/told");
}

void curvature_begin(curvature *self) {
  self->stage = CURVATURE_AXES;
  self->told = self->tries = 0;
  memset(self->depths, 0, quadratic_terms(self->dimension) * sizeof(double));
}

void curvature_begin_widths(curvature *self, double depth) {
  curvature_begin(self);
  self->stage = CURVATURE_WIDTHS;
  self->depths[self->told++] = depth;
  for (size_t k = 0; k < 2 * self->dimension; k++)
    self->reaches[k] = usual_reach;
}

size_t curvature_lacking(const curvature *self) {
  return self->stage == CURVATURE_IDLE ? 0 : end_of(self, self->stage) - (size_t)self->told;
}

void curvature_place(const curvature *self, size_t ahead, double *place) {
  size_t d = self->dimension, index = (size_t)self->told + ahead, i = 1;
  memcpy(place, self->centre, d * sizeof *place);
  if (index > 2 * d) {
    for (index -= 2 * d + 1; index >= i; i++)
      index -= i;
    add_multiple(place, stride, self->axes + i * d, d);
    add_multiple(place, stride, self->axes + index * d, d);
  } else if (index) {
    double length = self->stage == CURVATURE_WIDTHS ? self->reaches[index - 1] : stride;
    add_multiple(place, index > d ? -length : length, self->axes + (index - 1) % d * d, d);
  }
}

static double bend_of(const curvature *self, size_t k) {
  return self->depths[1 + k] + self->depths[1 + self->dimension + k] - 2 * *self->depths;
}

/* Beside a wall, an axis is turned away from it, and the far side mirrors the near one. */
static void avoid_wall(curvature *self, size_t k) {
  size_t d = self->dimension;
  double *ahead = &self->depths[1 + k], *behind = ahead + d;
  if (!isfinite(*ahead)) {
    scale(self->axes + k * d, -1, d);
    *ahead = *behind;
  } else if (!isfinite(*behind)) {
    *behind = *ahead;
  }
}

/* Returns whether any was so far off that the steps must be taken again. */
static bool stretch_axes(curvature *self) {
  size_t d = self->dimension;
  bool is_off = false;
  for (size_t k = 0; k < d; k++) {
    avoid_wall(self, k);
    double stretch = stride / sqrt(fabs(bend_of(self, k)));
    self->step[k] = isfinite(bend_of(self, k)) ? fmin(fmax(stretch, 1 / most_stretch), most_stretch)
                                               : 1 / most_stretch;
    is_off |= self->step[k] > slack || self->step[k] < 1 / slack;
  }
  is_off &= ++self->tries < MOST_TRIES;
  for (size_t k = 0; is_off && k < d; k++)
    scale(self->axes + k * d, self->step[k], d);
  return is_off;
}

static void conclude(curvature *self) {
  size_t d = self->dimension;
  const double *depths = self->depths, *pair = depths + 1 + 2 * d;
  double *hessian = allocate(3 * d * d + 3 * d, sizeof *hessian), *units = hessian + d * d;
  double *root = units + d * d, *roots = root + d * d, *slopes = roots + d, *values = slopes + d;
  for (size_t i = 0; i < d; i++) {
    bool is_known = isfinite(bend_of(self, i));
    roots[i] = is_known ? fmax(sqrt(fabs(bend_of(self, i))), stride / slack) : stride;
    slopes[i] = is_known ? (depths[1 + i] - depths[1 + d + i]) / 2 / roots[i] : 0;
    add_multiple(units + i * d, stride / roots[i], self->axes + i * d, d);
    hessian[i * d + i] = is_known && bend_of(self, i) < 0 ? -1 : 1;
    for (size_t j = 0; j < i; j++) {
      double both = (*pair++ - depths[1 + i] - depths[1 + j] + *depths) / roots[i] / roots[j];
      hessian[i * d + j] = hessian[j * d + i] = isfinite(both) ? fmin(fmax(both, -1), 1) : 0;
    }
  }
  bool ok = eigenvectors(hessian, d, values);
  self->is_sound = ok && values[0] > least_sound;
  self->gain = 0;
  memset(self->step, 0, d * sizeof(double));
  /* The symmetric root turns the axes least, so those that lie along a bound still do. */
  for (size_t k = 0; ok && k < d; k++)
    scale(hessian + k * d, pow(fmax(fabs(values[k]), least_believed), -0.25), d);
  multiply(AT_B, d, d, d, 1, hessian, hessian, 0, root);
  for (size_t k = 0; ok && k < d; k++) {
    combine_rows(units, d, d, root + k * d, self->axes + k * d);
    double slope = dot(slopes, root + k * d, d);
    add_multiple(self->step, -slope, self->axes + k * d, d);
    self->gain += slope * slope / 2;
  }
  free(hessian);
}

/* Returns whether any was so far off that it must be tried again. Each try may change less. */
static bool adjust_reaches(curvature *self) {
  const double near = 1.25;
  double most = 1 + 4 * pow(0.65, (double)self->tries++);
  bool is_off = false;
  for (size_t k = 0; k < 2 * self->dimension; k++) {
    double rise = self->depths[1 + k] - *self->depths;
    double change = fmin(fmax(sqrt(usual_reach / fmax(rise, 0)), 1 / most), most);
    self->reaches[k] *= change;
    is_off |= change > near || change < 1 / near;
  }
  return is_off && self->tries < MOST_TRIES;
}

/* An axis that leaves a curved valley ends early, so only walls shorten one. */
static void take_widths(curvature *self) {
  const double part_of_shift = 0.6; /* of a skewed peak's, what its mean has */
  for (size_t k = 0, d = self->dimension; k < d; k++) {
    double ahead = self->reaches[k], behind = self->reaches[d + k];
    add_multiple(self->centre, part_of_shift * (ahead - behind) / 2, self->axes + k * d, d);
    bool is_flat = fmin(self->depths[1 + k], self->depths[1 + d + k]) < *self->depths + stride ||
                   isinf(self->depths[1 + k] + self->depths[1 + d + k]);
    scale(self->axes + k * d, fmax((ahead + behind) / 2 / usual_reach, !is_flat), d);
  }
  self->stage = CURVATURE_IDLE;
}

void curvature_tell(curvature *self, double depth) {
  self->depths[self->told++] = depth;
  if (curvature_lacking(self))
    return;
  if (self->stage == CURVATURE_WIDTHS
          ? adjust_reaches(self)
          : self->stage == CURVATURE_AXES && isfinite(*self->depths) && stretch_axes(self)) {
    self->told = 1;
    return;
  }
  if (self->stage == CURVATURE_WIDTHS) {
    take_widths(self);
    return;
  }
  self->stage = self->stage == CURVATURE_AXES && self->dimension > 1 && isfinite(*self->depths)
                    ? CURVATURE_PAIRS
                    : CURVATURE_IDLE;
  if (self->stage == CURVATURE_IDLE)
    conclude(self);
}
