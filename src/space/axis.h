/* A number that is searched: its scale, bounds and steps, and the map between the search's
 * unbounded coordinate and the user's value. */
#ifndef SPACE_AXIS_H
#define SPACE_AXIS_H

#include "space/grid.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct axis {
  size_t position; /* in the field */
  bool is_log;
  double lower, upper; /* the user's; on a grid, its first and last value */
  double low, high;    /* the same on the search's scale; infinite if it is periodic */
  double margin;       /* how far from a bound the map starts to bend */
  grid steps;
  double period; /* or 0. Its values are then from lower to just below lower + period */
} axis;

/* Without a margin yet. A step is 0 for none; steps count from lower, or else from 0. */
axis axis_create(size_t position, bool is_log, double lower, double upper, double step);
/* One whose upper bound is its lower one again, so that the search meets no wall. */
axis axis_periodic(size_t position, double lower, double upper, double step);
/* The same value, in the period that the axis takes its values from. */
double axis_wrap(const axis *self, double value);
/* From a search coordinate to the user's, always within the bounds, and back. */
double axis_value(const axis *self, double coordinate);
double axis_coordinate(const axis *self, double value);
/* The nearest value that the axis takes. */
double axis_nearest(const axis *self, double value);
/* The same as a float32. Rounding must not cross a bound. */
float axis_single(const axis *self, double value);
/* How many values it takes; infinite without a grid or a bound. */
double axis_count(const axis *self);
/* The distance between neighbours at a coordinate, on the search's scale. */
double axis_cell(const axis *self, double coordinate);

/* How far it reaches on the search's scale: its period, or from bound to bound. */
static inline double axis_range(const axis *self) {
  return self->period ? self->period : self->high - self->low;
}

/* The shortest signed distance between two places on the search's scale. */
static inline double axis_distance(const axis *self, double from, double to) {
  return self->period ? remainder(to - from, self->period) : to - from;
}

#endif
