#include "optimise/local/recent_slopes.h"

#include "numerics/algebra.h"
#include "numerics/ranking.h"

#include <stdlib.h>
#include <string.h>

/* Our own. With more leverage than this, the answer is outside the points. */
static const double most_leverage = 2;
/* Noise is mostly at right angles to the slopes, so this part of it counts as their error. */
static const double part_of_noise = 0.5;
enum { MOST_POINTS = 1024, SPARE_POINTS = 3 };

/* It takes one point at a time. The rows are a triangle, and the centre is 0. */
typedef struct {
  jacobian fit;
  double *overall;       /* the sum of the points */
  double *misses, *room; /* the former sums the squares of what is left of each column */
  double count, spare;   /* the latter: the points that the plane had a prediction for */
  bool is_noisy, by_generation;
  /* The mean that points are taken from: that of all so far, or of their generation's. */
  double *mean, members;
  int64_t generation;
} regression;

bool differ_in_reals_alone(const search_space *space, const void *a, const void *b) {
  size_t numbers = space->counts[NUMBERS];
  for (size_t i = 0; i < space->dimension; i++) {
    size_t position = space_position(space, i);
    if ((i >= numbers || space->axes[i].steps.step) &&
        type_read(space->field->type, a, position) != type_read(space->field->type, b, position))
      return false;
  }
  return true;
}

/* Welford's update of the mean, and Givens's rotations of the triangle. Those leave what the plane
 * misses once it has been fitted to the point too, which measures noise. But a far point bends the
 * plane to itself, so curvature shows only in what the prediction has missed. */
static void add_point(regression *self, const point_table *points, size_t point) {
  jacobian *fit = &self->fit;
  double *extra = self->room, cosines = 1;
  jacobian_read(fit, points, point, extra);
  add_multiple(self->overall, 1, extra, fit->width);
  self->count++;
  if (self->by_generation && points->generations[point] != self->generation)
    self->members = 0;
  self->generation = points->generations[point];
  if (!self->members++) {
    memcpy(self->mean, extra, fit->width * sizeof *extra);
    return;
  }
  add_multiple(extra, -1, self->mean, fit->width);
  add_multiple(self->mean, 1 / self->members, extra, fit->width);
  scale(extra, sqrt(1 - 1 / self->members), fit->width);
  for (size_t k = 0; k < fit->dimension; k++) {
    double *row = jacobian_row(fit, k), length = hypot(row[k], extra[k]);
    double cosine = row[k] / length, sine = extra[k] / length;
    cosines *= length > 0 ? cosine : 1;
    for (size_t i = k; length > 0 && i < fit->width; i++) {
      double own = row[i];
      row[i] = cosine * own + sine * extra[i];
      extra[i] = cosine * extra[i] - sine * own;
    }
  }
  self->spare = cosines > 0 ? self->spare + 1 : 0;
  for (size_t i = fit->dimension; i < fit->width; i++)
    self->misses[i] =
        cosines > 0 ? self->misses[i] + pow(extra[i] / (self->is_noisy ? 1 : cosines), 2) : 0;
}

static bool conclude(const regression *self, fit_covariance *result) {
  const jacobian *fit = &self->fit;
  size_t n = fit->dimension;
  jacobian slopes =
      jacobian_create(fit->settings, fit->reals, fit->values, fit->width - fit->first_residual);
  memcpy(slopes.rows, fit->rows, n * fit->width * sizeof(double));
  add_multiple(slopes.centre, 1 / self->count, self->overall, fit->width);
  double *misses = self->room, leverage = 1 / self->count;
  for (size_t i = 0; i < fit->width; i++)
    misses[i] = sqrt(self->misses[i]) * (self->is_noisy ? part_of_noise / sqrt(self->spare) : 1);
  for (size_t k = 0; k < n; k++) {
    double *row = jacobian_row(&slopes, k);
    row[k] = row[k] != 0 ? row[k] : jacobian_scale(fit, k);
    double part = slopes.centre[k] / row[k];
    add_multiple(slopes.centre, -part, row, fit->width);
    leverage += part * part;
    slopes.errors[k] = jacobian_length(fit, misses);
  }
  double output_error = jacobian_output_error(&slopes, misses);
  jacobian_whiten(&slopes);
  jacobian_conclude(&slopes, result);
  jacobian_destroy(&slopes);
  result->error = fmax(result->error, output_error);
  return !result->lost && output_error < WORST_ROW_ERROR / 2 && leverage < most_leverage;
}

/* Adds the first `count` points in order. Returns the number of them that did best, or 0. */
static size_t regress(const evaluator *known, const size_t *reals, const ranked *order,
                      size_t count, bool by_generation, fit_covariance *result) {
  const point_table *points = &known->archive.recent;
  regression self = {jacobian_create(known->settings, reals, answer_values(&known->answer),
                                     points_residual_count(points)),
                     .is_noisy = known->answer.noisy, .by_generation = by_generation};
  self.misses = allocate(4 * self.fit.width, sizeof(double));
  self.room = self.misses + self.fit.width;
  self.mean = self.room + self.fit.width;
  self.overall = self.mean + self.fit.width;
  size_t best = 0, next = 0;
  double least = INFINITY;
  for (size_t used = 1; used <= count; used++) {
    add_point(&self, points, order[used - 1].sample);
    if (self.spare < SPARE_POINTS || (used < next && used < count))
      continue;
    next = used + (used + 3) / 4;
    if (conclude(&self, result) && result->error < least) {
      least = result->error;
      best = used;
    }
  }
  free(self.misses);
  jacobian_destroy(&self.fit);
  return best;
}

/* To choose points by their losses under noise would choose the noise, so the latest come first. */
bool recent_slopes_conclude(const evaluator *known, const size_t *reals, fit_covariance *result) {
  const point_table *points = &known->archive.recent;
  const answer *best = &known->answer;
  double *distances = allocate(points->count, sizeof *distances);
  size_t count = 0;
  for (size_t row = 0; row < points->count; row++) {
    bool is_usable = point_residuals(points, row) && isfinite(points->losses[row]) &&
                     differ_in_reals_alone(&known->settings->space, point_values(points, row),
                                           answer_values(best));
    distances[row] = !is_usable    ? INFINITY
                     : best->noisy ? -(double)row
                                   : fabs(points->losses[row] - best->loss);
    count += is_usable;
  }
  ranked *order = allocate(points->count, sizeof *order);
  rank_losses(distances, points->count, order);
  count = smaller(count, MOST_POINTS);
  /* A generation may share its noise, which the search then follows. That would flatten the slopes,
   * unless points are compared only with those of their own generation. */
  bool by_generation = best->noisy;
  size_t used = regress(known, reals, order, count, by_generation, result);
  if (!used && by_generation)
    used = regress(known, reals, order, count, by_generation = false, result);
  if (used) /* so that the result is that of the best number */
    regress(known, reals, order, used, by_generation, result);
  free(distances);
  free(order);
  return used;
}
