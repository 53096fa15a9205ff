#include "optimise/local/jacobian.h"

#include "numerics/algebra.h"
#include "numerics/qp.h"

#include <stdlib.h>
#include <string.h>

/* Our own. An output is near its limit within this part of its scale, and a step moves no digit
 * below this part of a value. */
static const double near_limit = 0.01, least_move = 1e-5;
/* An equality repeats the others if they leave less than this part of its slopes. */
static const double least_independence = 1e-6;
static const double least_error = 1e-100; /* which can still be divided by, twice */

jacobian jacobian_create(const search_settings *settings, const size_t *reals, const void *values,
                         size_t residual_count) {
  size_t n = space_reals(&settings->space), first = n + settings->constraints->output_count;
  size_t bytes = settings->space.field->bytes;
  jacobian self = {settings, reals, allocate(1, bytes), n, first, first + residual_count};
  memcpy(self.values, values, bytes);
  self.rows = allocate((n + 1) * self.width + 2 * n, sizeof(double));
  self.centre = jacobian_row(&self, n);
  self.errors = self.centre + self.width;
  self.sizes = self.errors + n;
  return self;
}

void jacobian_destroy(jacobian *self) {
  free(self->rows);
  free(self->values);
}

static double value_in(const jacobian *self, const void *values, size_t coordinate) {
  return type_read(self->settings->space.field->type, values,
                   jacobian_axis(self, coordinate)->position);
}

double jacobian_value(const jacobian *self, size_t coordinate) {
  return value_in(self, self->values, coordinate);
}

double jacobian_scale(const jacobian *self, size_t coordinate) {
  const axis *along = jacobian_axis(self, coordinate);
  double size = along->period ? along->period : fabs(jacobian_value(self, coordinate));
  return along->is_log || along->period
             ? size
             : fmax(size, self->settings->space.first_spread[self->reals[coordinate]]);
}

double jacobian_room(const jacobian *self, size_t coordinate, double sign) {
  const axis *along = jacobian_axis(self, coordinate);
  if (along->period)
    return INFINITY;
  return sign * ((sign > 0 ? along->upper : along->lower) - jacobian_value(self, coordinate));
}

bool jacobian_is_free(const jacobian *self, size_t coordinate) {
  return fmin(jacobian_room(self, coordinate, 1), jacobian_room(self, coordinate, -1)) > 0 &&
         space_is_active(&self->settings->space, jacobian_axis(self, coordinate)->position,
                         self->values);
}

static double overlap(const jacobian *self, const double *a, const double *b) {
  size_t first = self->first_residual;
  return dot(a + first, b + first, self->width - first);
}

double jacobian_length(const jacobian *self, const double *row) {
  return sqrt(overlap(self, row, row));
}

bool jacobian_read(const jacobian *self, const point_table *points, size_t point, double *row) {
  size_t n = self->dimension, first = self->first_residual;
  memset(row, 0, self->width * sizeof *row);
  if (point >= points->count) /* in a damaged checkpoint */
    return false;
  for (size_t j = 0; j < n; j++)
    row[j] = axis_distance(jacobian_axis(self, j), jacobian_value(self, j),
                           value_in(self, point_values(points, point), j));
  const double *residuals = point_residuals(points, point);
  if (!residuals || !isfinite(points->losses[point]))
    return false;
  memcpy(row + n, point_outputs(points, point), (first - n) * sizeof *row);
  memcpy(row + first, residuals, (self->width - first) * sizeof *row);
  if (row != self->centre)
    add_multiple(row, -1, self->centre, self->width);
  return true;
}

static void combine(jacobian *self, size_t row, double factor, size_t other) {
  add_multiple(jacobian_row(self, row), factor, jacobian_row(self, other), self->width);
  self->errors[row] = hypot(self->errors[row], factor * self->errors[other]);
}

void jacobian_whiten(jacobian *self) {
  size_t first = self->first_residual;
  for (size_t k = 0; k < self->dimension; k++) {
    double *row = jacobian_row(self, k);
    for (size_t j = 0; j < k; j++)
      if (!jacobian_is_lost(self, j))
        combine(self, k, -overlap(self, row, jacobian_row(self, j)), j);
    double size = jacobian_length(self, row), doubt = fmax(self->errors[k], least_error);
    bool is_lost = !(doubt < WORST_ROW_ERROR * size);
    self->sizes[k] = fmax(size, doubt);
    self->errors[k] = is_lost ? 1 : doubt / size;
    scale(row, 1 / self->sizes[k], self->width);
    if (is_lost)
      memset(row + first, 0, (self->width - first) * sizeof *row);
  }
}

/* The length of a column, over the rows that are lost or over the others. */
static double column_length(const jacobian *self, size_t column, bool lost) {
  double length = 0;
  for (size_t k = 0; k < self->dimension; k++)
    if (jacobian_is_lost(self, k) == lost)
      length = hypot(length, jacobian_row(self, k)[column]);
  return length;
}

double jacobian_output_error(const jacobian *self, const double *misses) {
  const constraint_list *limits = self->settings->constraints;
  double worst = 0;
  for (const constraint *each = limits->items; each < limits->items + limits->count; each++) {
    size_t column = self->dimension + each->output;
    double excess = constraint_excess(each, self->centre + self->dimension);
    double length = hypot(column_length(self, column, false), column_length(self, column, true));
    /* One that has not moved at all may be rounded, or may depend on no real parameter. */
    if (each->is_equality || excess > -near_limit * limits->scales[each->output])
      worst = fmax(worst, length > 0 ? misses[column] / length : WORST_ROW_ERROR / 2);
  }
  return worst;
}

/* Leaves only steps that do not change a column, unless less than `least` is left of it. A lost row
 * is the first to pay for that, if what it does to the column is more than its error. */
static void hold(jacobian *self, size_t column, double least) {
  const double above_error = 10;
  double known = column_length(self, column, false), largest = least;
  bool by_lost = column_length(self, column, true) > above_error * known;
  size_t pivot = SIZE_MAX;
  for (size_t k = 0; k < self->dimension; k++) {
    double *cell = &jacobian_row(self, k)[column];
    *cell = jacobian_is_lost(self, k) && !by_lost ? 0 : *cell;
    if (fabs(*cell) > largest && isfinite(*cell)) {
      largest = fabs(*cell);
      pivot = k;
    }
  }
  if (pivot == SIZE_MAX)
    return;
  /* It has no residuals, so it adds no error but in the step's length. */
  self->errors[pivot] = by_lost ? 0 : self->errors[pivot];
  for (size_t k = 0; k < self->dimension; k++)
    if (k != pivot) {
      combine(self, k, -jacobian_row(self, k)[column] / jacobian_row(self, pivot)[column], pivot);
      jacobian_row(self, k)[column] = 0;
    }
  memset(jacobian_row(self, pivot), 0, self->width * sizeof(double));
  self->errors[pivot] = 1;
}

/* Holds the columns that are marked. */
static void hold_all(jacobian *self, const int64_t *marks) {
  double *lengths = allocate(self->first_residual, sizeof *lengths);
  for (size_t column = self->dimension; column < self->first_residual; column++)
    lengths[column] = column_length(self, column, false);
  bool any = false;
  for (size_t column = 0; column < self->first_residual; column++)
    if (marks[column]) {
      hold(self, column, least_independence * lengths[column]);
      any = true;
    }
  if (any)
    jacobian_whiten(self);
  free(lengths);
}

typedef struct {
  size_t count, *columns;
  double *normals, *slacks;
} limit_table;

static void add_limit(limit_table *to, const jacobian *self, size_t column, double sign,
                      double slack) {
  double length = column_length(self, column, false);
  if (!(length > 0) || !isfinite(length + slack))
    return;
  for (size_t k = 0; k < self->dimension; k++)
    to->normals[to->count * self->dimension + k] =
        jacobian_is_lost(self, k) ? 0 : sign * jacobian_row(self, k)[column] / length;
  to->columns[to->count] = column;
  to->slacks[to->count++] = fmax(slack, 0) / length;
}

/* Gives Gauss and Newton's step as a multiple of each row, and marks the limits that stop it. */
static void find_step(const jacobian *self, double *step, int64_t *marks) {
  const constraint_list *limits = self->settings->constraints;
  size_t n = self->dimension, most = 2 * n + limits->count;
  limit_table table = {0, allocate(most, sizeof(size_t)), allocate(most * n, sizeof(double)),
                       allocate(2 * most, sizeof(double))};
  for (size_t j = 0; j < n; j++) {
    step[j] = -overlap(self, jacobian_row(self, j), self->centre);
    for (int sign = -1; sign <= 1; sign += 2)
      add_limit(&table, self, j, sign, jacobian_room(self, j, sign));
  }
  for (const constraint *each = limits->items; each < limits->items + limits->count; each++)
    if (!each->is_equality)
      add_limit(&table, self, n + each->output, each->sign,
                -constraint_excess(each, self->centre + n));
  double *multipliers = table.slacks + most;
  if (table.count && qp_nearest_point((half_spaces){table.count, n, table.normals, table.slacks},
                                      step, multipliers))
    for (size_t i = 0; i < table.count; i++)
      marks[table.columns[i]] |= multipliers[i] > 0;
  free(table.columns);
  free(table.normals);
  free(table.slacks);
}

/* A residual that is 0 and stays so, as with a weight of 0, is no observation. */
static double count_observations(const jacobian *self) {
  double count = 0;
  for (size_t column = self->first_residual; column < self->width; column++) {
    size_t k = 0;
    while (!self->centre[column] && k < self->dimension && !jacobian_row(self, k)[column])
      k++;
    count += k < self->dimension;
  }
  return count;
}

/* Returns the length of the step to the minimum, or 0 if it moves no digit. */
static double hold_limits(jacobian *self, int64_t *is_held) {
  const constraint_list *limits = self->settings->constraints;
  size_t n = self->dimension;
  memset(is_held, 0, self->first_residual * sizeof *is_held);
  for (size_t j = 0; j < n; j++)
    is_held[j] = !jacobian_is_free(self, j);
  for (size_t i = 0; i < limits->count; i++)
    is_held[n + limits->items[i].output] = limits->items[i].is_equality;
  hold_all(self, is_held);

  double *step = allocate(n, sizeof *step);
  int64_t *stops = allocate(self->first_residual, sizeof *stops);
  find_step(self, step, stops);
  /* A value far below its first spread may still carry the whole fit. */
  const double telling_part = 1e-3;
  double length = sqrt(dot(step, step, n)), carried = 0;
  bool moves = false;
  for (size_t j = 0; j < n; j++) {
    double move = 0, variance = 0;
    for (size_t k = 0; k < n; k++) {
      move += step[k] * jacobian_row(self, k)[j];
      variance += pow(jacobian_row(self, k)[j], 2);
    }
    moves |= fabs(move) > least_move * jacobian_scale(self, j);
    carried = fmax(carried, variance > 0 ? fabs(jacobian_value(self, j)) / sqrt(variance) : 0);
  }
  moves |= carried > 0 && length > telling_part * carried;
  hold_all(self, stops);
  for (size_t column = 0; column < self->first_residual; column++)
    is_held[column] |= stops[column];
  free(step);
  free(stops);
  return moves ? length : 0;
}

void jacobian_conclude(jacobian *self, fit_covariance *result) {
  size_t n = self->dimension;
  double observations = count_observations(self), rank = 0, noise = self->settings->noise;
  double distance = hold_limits(self, result->is_held);
  result->error = 0;
  result->lost = 0;
  for (size_t k = 0; k < n; k++)
    if (!jacobian_is_lost(self, k)) {
      result->error = fmax(result->error, self->errors[k]);
      rank++;
    } else {
      result->lost += dot(jacobian_row(self, k), jacobian_row(self, k), n) > 0;
    }
  result->freedom = observations - rank;
  result->deviation = noise > 0 ? noise
                      : result->freedom > 0
                          ? jacobian_length(self, self->centre) / sqrt(result->freedom)
                          : NAN;
  result->distance = distance > 0 ? distance / result->deviation / sqrt(fmax(rank, 1)) : 0;

  memset(result->covariance, 0, n * n * sizeof(double));
  for (size_t k = 0; k < n; k++)
    for (size_t j = 0; j < n && !jacobian_is_lost(self, k); j++)
      add_multiple(result->covariance + j * n, jacobian_row(self, k)[j], jacobian_row(self, k), n);
  scale(result->covariance, result->deviation * result->deviation, n * n);
  /* Error alone puts less of a parameter in the lost rows than it has in the others. */
  result->undetermined = 0;
  for (size_t j = 0; j < n; j++)
    if (column_length(self, j, true) > column_length(self, j, false)) {
      result->covariance[j * n + j] = INFINITY;
      result->undetermined++;
    }
}
