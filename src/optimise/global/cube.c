#include "optimise/global/cube.h"

#include "base/normal.h"

#include <string.h>

/* Lengths grow with the root of the dimension, as distances do (Hvarfner, Hellsten and Nardi,
 * 2024). The factors are our own: two choices are as far apart as a third of a number's range. */
static const double length_in_one_dimension = 0.3, choice_factor = 3;

void cube_create(cube *self, const search_space *space) {
  *self = (cube){space, {space->dimension}};
  for (size_t j = 0; j < space->dimension; j++) {
    self->domain.is_circle[j] = j < space->counts[NUMBERS] && space->axes[j].period;
    self->domain.usual_lengths[j] = length_in_one_dimension * sqrt((double)space->dimension) *
                                    (j < space->counts[NUMBERS] ? 1 : choice_factor);
  }
}

static double origin_of(const axis *along) {
  return along->period ? along->lower : along->low;
}

/* An inactive value is at its start, and so adds no distance between points that both lack it. */
void cube_locate(const cube *self, const void *values, double *point) {
  const search_space *space = self->space;
  for (size_t j = 0; j < space->counts[NUMBERS]; j++) {
    const axis *along = &space->axes[j];
    double value = type_read(space->field->type, values, along->position);
    *point++ = ((along->is_log ? log(value) : value) - origin_of(along)) / axis_range(along);
  }
  for (size_t j = 0; j < space->counts[CHOICES]; j++)
    *point++ = type_read(space->field->type, values, space->choice_positions[j]);
}

void cube_settle(const cube *self, double *point, void *values) {
  const search_space *space = self->space;
  size_t numbers = space->counts[NUMBERS];
  memcpy(values, space->start_values, space->field->bytes);
  for (size_t j = 0; j < numbers; j++) {
    const axis *along = &space->axes[j];
    double x = origin_of(along) + point[j] * axis_range(along);
    space_write(space, along, axis_nearest(along, along->is_log ? exp(x) : x), values);
  }
  for (size_t j = 0; j < space->counts[CHOICES]; j++)
    field_write_real(space->field, values, space->choice_positions[j], point[numbers + j]);
  space_reset_inactive(space, values);
  cube_locate(self, values, point);
}

double cube_distance(const cube *self, const double *a, const double *b, double enough) {
  double sum = 0;
  for (size_t j = 0; j < self->domain.dimension && sum <= enough; j++) {
    double gap = gp_gap(a[j], b[j], self->domain.is_circle[j]);
    sum += gap * gap;
  }
  return sum;
}

/* By Hickernell's wrap-around discrepancy (1998). It evens out each coordinate and each group of
 * them, where keeping the greatest distance would send every point to a corner. */
double cube_crowding(const cube *self, const double *point, const double *others, size_t count) {
  size_t d = self->domain.dimension, numbers = self->space->counts[NUMBERS];
  double sum = 0;
  for (const double *other = others; other < others + count * d; other += d) {
    double product = 1;
    for (size_t j = 0; j < d; j++)
      product *=
          1.5 - (j < numbers ? gp_gap(point[j], other[j], true) : (point[j] != other[j]) / 4.0);
    sum += product;
  }
  return sum;
}

static double draw_choice(const cube *self, pcg32 *stream, size_t j) {
  return (double)(pcg_next(stream) % self->space->choice_counts[j - self->space->counts[NUMBERS]]);
}

void cube_draw(const cube *self, pcg32 *stream, double *point) {
  for (size_t j = 0; j < self->domain.dimension; j++)
    point[j] =
        j < self->space->counts[NUMBERS] ? pcg_uniform(stream) : draw_choice(self, stream, j);
}

/* From one coordinate to all of them move. The one that is sure to takes a choice or a step even
 * when the radius is small. */
void cube_perturb(const cube *self, pcg32 *stream, const double *lengths, double radius,
                  double *point) {
  size_t d = self->domain.dimension, sure = pcg_next(stream) % d;
  double share = pow((double)(2 * d), -pcg_uniform(stream)) * 2;
  for (size_t j = 0; j < d; j++) {
    if (j != sure && pcg_uniform(stream) > share)
      continue;
    if (j >= self->space->counts[NUMBERS]) {
      point[j] =
          j == sure || pcg_uniform(stream) < radius ? draw_choice(self, stream, j) : point[j];
      continue;
    }
    const axis *along = &self->space->axes[j];
    double range = axis_range(along), deviation = radius * fmin(lengths[j], 1);
    if (j == sure && along->steps.step)
      deviation = fmax(deviation, axis_cell(along, origin_of(along) + point[j] * range) / range);
    point[j] += deviation * pcg_normal(stream);
    point[j] = self->domain.is_circle[j] ? point[j] - floor(point[j]) : fmin(fmax(point[j], 0), 1);
  }
}
