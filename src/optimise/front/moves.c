#include "optimise/front/moves.h"

#include "base/normal.h"

#include <stdlib.h>

/* Our own. Of a leap: the chances that it draws from a number's whole range, unless that is more
 * than so many first spreads, and then takes a bound. Otherwise it may be so much shorter than a
 * first spread. */
static const double chance_of_whole = 0.7, widest_range = 30, chance_of_bound = 0.25,
                    leap_range = 10;

/* A number that all share counts as this much narrower than the others. */
double *spreads_among(const point_table *members) {
  const double narrowest = 0.01;
  const search_space *space = &members->settings->space;
  size_t d = space->counts[NUMBERS];
  double *spreads = allocate(d, sizeof *spreads), least = 1;
  for (size_t j = 0; j < d; j++) {
    const double *column = members->coordinates[NUMBERS] + j;
    for (size_t row = 1; row < members->count; row++)
      spreads[j] += fabs(axis_distance(&space->axes[j], column[(row - 1) * d], column[row * d]));
    spreads[j] /= (double)larger(members->count, 2) - 1;
    least = spreads[j] > 0 ? fmin(least, spreads[j] / space->first_spread[j]) : least;
  }
  for (size_t j = 0; j < d; j++)
    spreads[j] = spreads[j] > 0 ? spreads[j] : narrowest * least * space->first_spread[j];
  return spreads;
}

static double gap_along(const search_space *space, size_t j, const void *from, const void *to) {
  const axis *along = &space->axes[j];
  return axis_distance(along, space_on_own_scale(space, along, from),
                       space_on_own_scale(space, along, to));
}

/* A number that only one of the two has active comes from that one. */
double move_towards(const search_space *space, pcg32 *stream, const void *other, double part,
                    const double *units, void *values) {
  double square = 0;
  for (size_t j = 0; j < space->counts[NUMBERS]; j++) {
    size_t position = space->axes[j].position;
    double gap = gap_along(space, j, values, other);
    double share = !space_is_active(space, position, other)    ? 0
                   : !space_is_active(space, position, values) ? 1
                                                               : part;
    space_move(space, &space->axes[j], values, share * gap, values);
    square += pow(gap / units[j], 2);
  }
  for (size_t j = 0; j < space->counts[CHOICES]; j++)
    if (by_chance(stream, part))
      field_write_real(space->field, values, space->choice_positions[j],
                       type_read(space->field->type, other, space->choice_positions[j]));
  space_reset_inactive(space, values);
  return sqrt(square);
}

void move_at_random(const search_space *space, pcg32 *stream, double gap, const double *units,
                    void *values) {
  double numbers = (double)space->counts[NUMBERS];
  double size = (gap ? 0.3 * gap : 1) * pow(1e-3, pcg_uniform(stream));
  double share = pow(numbers, -pcg_uniform(stream));
  for (size_t j = 0; j < space->counts[NUMBERS]; j++)
    if (by_chance(stream, share))
      space_move(space, &space->axes[j], values,
                 size * units[j] * pcg_normal(stream) / sqrt(share * numbers), values);
  space_reset_inactive(space, values);
}

/* Trade-offs often end at a bound, so a leap may go to one. */
static void redraw(const search_space *space, pcg32 *stream, size_t j, void *values) {
  if (j >= space->counts[NUMBERS]) {
    size_t choices = space->choice_counts[j - space->counts[NUMBERS]];
    field_write_real(space->field, values, space_position(space, j),
                     (double)(pcg_next(stream) % choices));
    return;
  }
  const axis *along = &space->axes[j];
  double x = space_on_own_scale(space, along, values), range = axis_range(along);
  double offset = space->first_spread[j] * pcg_normal(stream);
  offset *= pow(leap_range, -pcg_uniform(stream));
  if (along->steps.step)
    offset += copysign(axis_cell(along, x), offset) / 2;
  if (range < widest_range * space->first_spread[j] && by_chance(stream, chance_of_whole)) {
    double part = pcg_uniform(stream);
    bool to_bound = !along->period && by_chance(stream, chance_of_bound);
    offset =
        (along->period ? 0 : along->low - x) + range * (to_bound ? 2 * round(part) - 0.5 : part);
  }
  space_move(space, along, values, offset, values);
}

/* A number in which two members differ moves along the front. */
static size_t draw_coordinate(const search_space *space, pcg32 *stream, const void *own,
                              const void *other) {
  size_t chosen = pcg_next(stream) % space->dimension;
  double sum = 0;
  for (size_t j = by_chance(stream, 0.5) ? 0 : space->dimension; j < space->counts[NUMBERS]; j++) {
    double square = pow(gap_along(space, j, own, other) / space->first_spread[j], 2);
    chosen = square > 0 && by_chance(stream, square / (sum += square)) ? j : chosen;
  }
  return chosen;
}

/* What a new choice brings in has no value to keep. */
void leap(const search_space *space, pcg32 *stream, const void *other, void *values) {
  void *own = memcpy(allocate(1, space->field->bytes), values, space->field->bytes);
  size_t sure = draw_coordinate(space, stream, own, other);
  double share = pow((double)space->dimension, -3 * pcg_uniform(stream));
  for (size_t j = 0; j < space->dimension; j++)
    if (j == sure || by_chance(stream, share) ||
        !space_is_active(space, space_position(space, j), own))
      redraw(space, stream, j, values);
  space_reset_inactive(space, values);
  free(own);
}
