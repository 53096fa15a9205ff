/* Evenly spaced values: the integers, or a parameter's steps. Each is the double nearest to the
 * decimal that a user would write, so three steps of 0.1 are 0.3. */
#ifndef SPACE_GRID_H
#define SPACE_GRID_H

#include <math.h>

typedef struct {
  double origin, step; /* a step of 0 is no grid */
  /* The same two in units of 10^exponent. They are whole, unless they have too many digits. */
  double origin_units, step_units;
  int exponent;
} grid;

grid grid_create(double origin, double step);
double grid_value(const grid *self, double index);

/* That of the nearest value. */
static inline double grid_index(const grid *self, double value) {
  double steps = (value - self->origin) / self->step;
  return fabs(steps) < 0x1p52 ? floor(steps + 0.5) : steps;
}

static inline double grid_nearest(const grid *self, double value) {
  double index = grid_index(self, value);
  return self->step == 1 && self->origin == 0 ? index : grid_value(self, index);
}

#endif
