/* Bounds are met by a smooth map, as in pycma: the identity well inside, a parabola that levels off
 * at each bound, and mirror images beyond. An optimum on a bound becomes an ordinary minimum. */
#include "algo/cns/space.h"

#include <float.h>
#include <string.h>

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

double axis_value(const axis *self, double coordinate) {
  double value = fold(self, coordinate);
  if (self->kind == DSML_LOG)
    value = fmin(fmax(exp(value), DBL_MIN), DBL_MAX);
  else if (self->kind == DSML_INTEGER)
    value = floor(value + 0.5);
  return value >= self->lower ? (value <= self->upper ? value : self->upper) : self->lower;
}

double axis_coordinate(const axis *self, double value) {
  double x = self->kind == DSML_LOG ? log(value) : value, margin = self->margin;
  if (x < self->low + margin)
    return self->low - margin + 2 * sqrt(margin) * sqrt(x - self->low);
  if (x > self->high - margin)
    return self->high + margin - 2 * sqrt(margin) * sqrt(self->high - x);
  return x;
}

/* Rounding must not cross a bound. */
static float single_within(const axis *self, double value) {
  float single = (float)fmin(fmax(value, -FLT_MAX), FLT_MAX);
  if (single < self->lower || (self->kind == DSML_LOG && single == 0))
    return nextafterf(single, INFINITY);
  return single > self->upper ? nextafterf(single, -INFINITY) : single;
}

void space_decode(const search_space *self, const double *numbers, const double *choices,
                  void *values) {
  if (self->plain) {
    memcpy(values, numbers, self->field->bytes);
    return;
  }
  bool single = self->field->type == DSML_F32;
  for (size_t i = 0; i < self->counts[NUMBERS]; i++) {
    const axis *along = &self->axes[i];
    double value = axis_value(along, numbers[i]);
    if (single)
      ((float *)values)[along->position] = single_within(along, value);
    else
      ((double *)values)[along->position] = value;
  }
  for (size_t i = 0; i < self->counts[CHOICES]; i++)
    if (single)
      ((float *)values)[self->choice_positions[i]] = (float)choices[i];
    else
      ((double *)values)[self->choice_positions[i]] = choices[i];
}

void space_encode(const search_space *self, const void *values, double *numbers, double *choices) {
  for (size_t i = 0; i < self->counts[NUMBERS]; i++)
    numbers[i] = axis_coordinate(&self->axes[i],
                                 type_read(self->field->type, values, self->axes[i].position));
  for (size_t i = 0; i < self->counts[CHOICES]; i++)
    choices[i] = type_read(self->field->type, values, self->choice_positions[i]);
}

void space_point(const search_space *self, uint64_t number, double *numbers, double *choices) {
  for (size_t i = 0; i < self->counts[NUMBERS]; i++) {
    uint64_t values = (uint64_t)(self->axes[i].upper - self->axes[i].lower) + 1;
    numbers[i] = self->axes[i].lower + (double)(number % values);
    number /= values;
  }
  for (size_t i = 0; i < self->counts[CHOICES]; i++) {
    choices[i] = (double)(number % self->choice_counts[i]);
    number /= self->choice_counts[i];
  }
}

/* Wider than its bounds, a search sees only mirror images. Much narrower than 1, an integer never
 * changes: at the floor about one sample in ten has some integer off its centre's. */
bool space_limit(const search_space *self, const double *spread, double *factors) {
  if (self->plain)
    return false;
  double integer_floor = 0.5 / sqrt(2 * log(2 * (double)self->integers + 2));
  bool any = false;
  for (size_t i = 0; i < self->counts[NUMBERS]; i++) {
    const axis *along = &self->axes[i];
    double least = along->kind == DSML_INTEGER ? integer_floor : 0;
    double most = (along->high - along->low) / 3;
    double wanted = spread[i] < least ? least : spread[i] > most ? most : spread[i];
    factors[i] = spread[i] > 0 ? wanted / spread[i] : 1;
    any |= factors[i] != 1;
  }
  return any;
}
