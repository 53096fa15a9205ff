#include "optimise/space.h"

#include <string.h>

void space_write(const search_space *self, const axis *along, double value, void *values) {
  if (self->field->type == DSML_F32)
    ((float *)values)[along->position] = axis_single(along, value);
  else
    ((double *)values)[along->position] = value;
}

/* A value that does not move keeps its last bit, which a trip through the logarithm might lose. */
void space_move(const search_space *self, const axis *along, const void *from, double offset,
                void *values) {
  double x = space_on_own_scale(self, along, from) + offset;
  space_write(self, along,
              offset != 0 ? axis_nearest(along, along->is_log ? exp(x) : x)
                          : type_read(self->field->type, from, along->position),
              values);
}

void space_reset_inactive(const search_space *self, void *values) {
  for (size_t i = 0; self->conditional && i < self->field->count; i++)
    if (!space_is_active(self, i, values))
      field_write_real(self->field, values, i, type_read(self->field->type, self->start_values, i));
}

void space_decode(const search_space *self, const double *numbers, const double *choices,
                  void *values) {
  if (self->plain) {
    memcpy(values, numbers, self->field->bytes);
    return;
  }
  if (self->dimension < self->field->count)
    memmove(values, self->start_values, self->field->bytes);
  for (size_t i = 0; i < self->counts[NUMBERS]; i++)
    space_write(self, &self->axes[i], axis_value(&self->axes[i], numbers[i]), values);
  for (size_t i = 0; i < self->counts[CHOICES]; i++)
    field_write_real(self->field, values, self->choice_positions[i], choices[i]);
  space_reset_inactive(self, values);
}

void space_encode(const search_space *self, const void *values, double *numbers, double *choices) {
  for (size_t i = 0; i < self->counts[NUMBERS]; i++)
    numbers[i] = axis_coordinate(&self->axes[i],
                                 type_read(self->field->type, values, self->axes[i].position));
  for (size_t i = 0; i < self->counts[CHOICES]; i++)
    choices[i] = type_read(self->field->type, values, self->choice_positions[i]);
}

double space_floor(const search_space *self) {
  return 0.5 / sqrt(2 * log(2 * (double)self->stepped + 2));
}

/* Wider than its bounds, a search sees only mirror images, or other periods. Much narrower than its
 * step, a number never changes. */
bool space_limit(const search_space *self, const double *centre, const double *spread,
                 double *factors) {
  if (self->plain)
    return false;
  double steps_floor = space_floor(self);
  bool any = false;
  for (size_t i = 0; i < self->counts[NUMBERS]; i++) {
    const axis *along = &self->axes[i];
    double least = along->steps.step ? steps_floor * axis_cell(along, centre[i]) : 0;
    double most = along->period ? along->period / 4 : (along->high - along->low) / 3;
    double wanted = spread[i] < least ? least : spread[i] > most ? most : spread[i];
    factors[i] = spread[i] > 0 ? wanted / spread[i] : 1;
    any |= factors[i] != 1;
  }
  return any;
}

bool space_is_boxed(const search_space *self) {
  const double no_limit = 1e100;
  bool is_boxed = true;
  for (size_t i = 0; i < self->counts[NUMBERS]; i++)
    is_boxed &= axis_range(&self->axes[i]) > 0 && axis_range(&self->axes[i]) < no_limit;
  return is_boxed;
}
