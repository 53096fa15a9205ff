#include "space/grid.h"

#include <stdio.h>
#include <stdlib.h>

/* The powers of ten that a double holds exactly. */
enum { EXACT_POWERS = 22 };
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Rounded once, as reading the decimal would. */
static double scaled(double units, int exponent) {
  if (exponent >= -EXACT_POWERS && exponent <= EXACT_POWERS)
    return exponent < 0 ? units / powers[-exponent] : units * powers[exponent];
  char text[400];
  snprintf(text, sizeof text, "%.0fe%d", units, exponent);
  return strtod(text, NULL);
}

grid grid_create(double origin, double step) {
  const double most_units = 1e15;
  for (int exponent = (int)floor(log10(step)) + 1;; exponent--) {
    double unit = scaled(1, exponent);
    grid decimal = {origin, step, round(origin / unit), round(step / unit), exponent};
    if (!(fmax(fabs(decimal.origin_units), decimal.step_units) < most_units))
      return (grid){origin, step, origin, step, 0};
    if (scaled(decimal.origin_units, exponent) == origin &&
        scaled(decimal.step_units, exponent) == step)
      return decimal;
  }
}

double grid_value(const grid *self, double index) {
  return scaled(self->origin_units + index * self->step_units, self->exponent) + 0.0;
}
