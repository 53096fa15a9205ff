#include "optimise/local/recent_slopes.h"

#include "numerics/algebra.h"
#include "numerics/ranking.h"

#include <stdlib.h>
#include <string.h>

/* Our own. What the plane misses is multiplied by these to give a slope's error. Curvature may hide
 * in the slopes, whereas noise is mostly at right angles to them, and counts only by its square. */
static const double caution_if_smooth = 3, caution_if_noisy = 0.5;
static const double most_leverage = 2; /* of the answer, which is otherwise outside the points */
enum { MOST_POINTS = 1024, SPARE_POINTS = 3 };

/* It takes one point at a time. The rows are a triangle, and the centre is the points' mean. */
typedef struct {
  jacobian fit;
  double *misses, *room; /* the former sums the squares of what is left of each column */
  double count;
} regression;

bool differ_in_reals_alone(const search_space *space, const void *a, const void *b) {
  size_t numbers = space->counts[NUMBERS];
  for (size_t i = 0; i < space->dimension; i++) {
    size_t position = i < numbers ? space->axes[i].position : space->choice_positions[i - numbers];
    if ((i >= numbers || space->axes[i].steps.step) &&
        type_read(space->field->type, a, position) != type_read(space->field->type, b, position))
      return false;
  }
  return true;
}

/* Welford's update of the mean, and Givens's rotations of the triangle. */
static void add_point(regression *self, const point_table *points, size_t point) {
  jacobian *fit = &self->fit;
  double *extra = self->room;
  jacobian_read(fit, points, point, extra);
  add_multiple(fit->centre, 1 / ++self->count, extra, fit->width);
  scale(extra, sqrt(1 - 1 / self->count), fit->width);
  for (size_t k = 0; k < fit->dimension; k++) {
    double *row = jacobian_row(fit, k), length = hypot(row[k], extra[k]);
    double cosine = row[k] / length, sine = extra[k] / length;
    for (size_t i = k; length > 0 && i < fit->width; i++) {
      double own = row[i];
      row[i] = cosine * own + sine * extra[i];
      extra[i] = cosine * extra[i] - sine * own;
    }
  }
  for (size_t i = fit->dimension; i < fit->width; i++)
    self->misses[i] += extra[i] * extra[i];
}

static bool conclude(const regression *self, double caution, fit_covariance *result) {
  const jacobian *fit = &self->fit;
  size_t n = fit->dimension;
  jacobian slopes =
      jacobian_create(fit->settings, fit->reals, fit->values, fit->width - fit->first_residual);
  memcpy(slopes.rows, fit->rows, (n + 1) * fit->width * sizeof(double));
  double *misses = self->room, leverage = 1 / self->count;
  for (size_t i = 0; i < fit->width; i++)
    misses[i] = caution * sqrt(self->misses[i] / (self->count - (double)n - 1));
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
  return !result->undetermined && output_error < WORST_ROW_ERROR / 2 && leverage < most_leverage;
}

/* Adds the first `count` points in order. Returns the number of them that did best, or 0. */
static size_t regress(const evaluator *known, const size_t *reals, const ranked *order,
                      size_t count, fit_covariance *result) {
  const point_table *points = &known->archive.recent;
  regression self = {jacobian_create(known->settings, reals, answer_values(&known->answer),
                                     points_residual_count(points))};
  self.misses = allocate(2 * self.fit.width, sizeof(double));
  self.room = self.misses + self.fit.width;
  size_t best = 0, fewest = self.fit.dimension + 1 + SPARE_POINTS, next = fewest;
  double least = INFINITY;
  for (size_t used = 1; used <= count; used++) {
    add_point(&self, points, order[used - 1].sample);
    if (used != next && (used < count || used < fewest))
      continue;
    next += (next + 3) / 4;
    if (conclude(&self, known->answer.noisy ? caution_if_noisy : caution_if_smooth, result) &&
        result->error < least) {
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
  count = count ? regress(known, reals, order, smaller(count, MOST_POINTS), result) : 0;
  if (count) /* so that the result is that of the best number */
    regress(known, reals, order, count, result);
  free(distances);
  free(order);
  return count;
}
