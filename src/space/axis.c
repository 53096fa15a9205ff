/* Bounds are met by a smooth map, as in pycma: the identity well inside, a parabola that levels off
 * at each bound, and mirror images beyond. An optimum on a bound becomes an ordinary minimum. */
#include "space/axis.h"

#include <float.h>

/* A step such as 1/3 may miss the bound that it is meant to reach by a rounding error. */
static double last_within(const grid *steps, double upper) {
  double index = grid_index(steps, upper), value = grid_value(steps, index);
  if (fabs(value - upper) <= fmin(4 * DBL_EPSILON * fabs(upper), steps->step / 4))
    return upper;
  return value < upper ? value : grid_value(steps, index - 1);
}

axis axis_create(size_t position, bool is_log, double lower, double upper, double step) {
  axis self = {position, is_log, lower, upper};
  if (step) {
    self.lower = is_log && lower <= 0 ? step : lower;
    bool are_integers = step == 1 && self.lower == floor(self.lower);
    self.steps = grid_create(isfinite(self.lower) && !are_integers ? self.lower : 0, step);
    self.upper = isfinite(upper) ? last_within(&self.steps, upper) : upper;
  }
  self.low = self.lower - step / 2;
  self.high = self.upper + step / 2;
  if (is_log) {
    self.low = self.lower > 0 ? log(step ? fmax(self.low, self.lower / 2) : self.low) : -INFINITY;
    self.high = log(self.high);
  }
  return self;
}

axis axis_periodic(size_t position, double lower, double upper, double step) {
  const double rounding = 1e-6; /* in steps; a last value as near as this to upper is the first */
  axis self = axis_create(position, false, lower,
                          step ? upper - rounding * step : nextafter(upper, lower), step);
  self.period = upper - lower;
  self.low = -INFINITY;
  self.high = INFINITY;
  return self;
}

double axis_wrap(const axis *self, double value) {
  if (!self->period || (value >= self->lower && value <= self->upper))
    return value;
  double first = self->lower - self->steps.step / 2, turned = fmod(value - first, self->period);
  value = first + (turned < 0 ? turned + self->period : turned);
  return value > self->upper && !self->steps.step ? self->lower : value;
}

static double fold(const axis *self, double x) {
  double margin = self->margin, low = self->low - margin, high = self->high + margin;
  if (x >= self->low + margin && x <= self->high - margin)
    return x;
  if (x < low)
    x = 2 * low - x;
  if (x > high) {
    x = isfinite(low) ? low + fmod(x - low, 2 * (high - low)) : x;
    x = x > high ? 2 * high - x : x;
  }
  if (x < self->low + margin)
    return self->low + (x - low) * ((x - low) / (4 * margin));
  return x > self->high - margin ? self->high - (high - x) * ((high - x) / (4 * margin)) : x;
}

double axis_nearest(const axis *self, double value) {
  value = axis_wrap(self, value);
  if (self->steps.step)
    value = grid_nearest(&self->steps, value);
  return value >= self->lower ? (value <= self->upper ? value : self->upper) : self->lower;
}

double axis_value(const axis *self, double coordinate) {
  double value = fold(self, coordinate);
  return axis_nearest(self, self->is_log ? fmin(fmax(exp(value), DBL_MIN), DBL_MAX) : value);
}

double axis_coordinate(const axis *self, double value) {
  double x = self->is_log ? log(value) : value, margin = self->margin;
  if (x < self->low + margin)
    return self->low - margin + 2 * sqrt(margin) * sqrt(x - self->low);
  if (x > self->high - margin)
    return self->high + margin - 2 * sqrt(margin) * sqrt(self->high - x);
  return x;
}

float axis_single(const axis *self, double value) {
  float single = (float)fmin(fmax(value, -FLT_MAX), FLT_MAX);
  if (single < self->lower || (self->is_log && single == 0))
    return nextafterf(single, INFINITY);
  return single > self->upper ? nextafterf(single, -INFINITY) : single;
}

double axis_count(const axis *self) {
  const grid *steps = &self->steps;
  return steps->step ? grid_index(steps, self->upper) - grid_index(steps, self->lower) + 1
                     : INFINITY;
}

double axis_cell(const axis *self, double coordinate) {
  double step = self->steps.step;
  return self->is_log ? log1p(step / axis_value(self, coordinate)) : step;
}
