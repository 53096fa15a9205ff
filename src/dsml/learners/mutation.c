#include "dsml/learners/mutation.h"

#include "base/pcg.h"
#include "base/text.h"
#include "space/axis.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* The constants are our own, and tools/benchmarks/learners.py measures what they achieve. */
static const double first_step_in_ranges = 0.08, reach_in_steps = 4;
static const double growth = 1.25, shrinkage = 0.7, least_step = 1.0 / 64; /* of the first */
static const double longest_steps_in_range = 3, largest_factor = 1.7;      /* on a log scale */
static const double as_if_unbounded = 1e10; /* a range of so many times the start */
static const double edge_from = 0.75;       /* of a spread's reach */

static const parameter *parameter_at(const mutation *self, size_t index) {
  return &self->system->parameters.items[index];
}

static bool is_number(const parameter *own) {
  return !parameter_is_held(own) && !own->public.choice_count;
}

static bool is_free(const mutation *self, size_t index) {
  return !lineage_is_held(self->system, index) && !lineage_is_fixed(self->system, index);
}

bool mutation_has_free(const mutation *self) {
  for (size_t i = 0; i < self->count; i++)
    if (is_free(self, i))
      return true;
  return false;
}

bool mutation_has_fixed(const mutation *self) {
  for (size_t i = 0; i < self->count; i++)
    if (!is_free(self, i) && !lineage_is_held(self->system, i))
      return true;
  return false;
}

bool mutation_is_built_alike(const mutation *self, const double *one, const double *other) {
  for (size_t i = 0; i < self->count; i++)
    if (!is_free(self, i) && one[i] != other[i])
      return false;
  return true;
}

void mutation_impose(const mutation *self, double *to, const double *from) {
  for (size_t i = 0; i < self->count; i++)
    if (is_free(self, i))
      to[i] = from[i];
}

static double scaled(const parameter *own, double value) {
  return own->is_log ? log(value) : value;
}

static double range_of(const mutation *self, size_t index) {
  axis along = lineage_axis(self->system, index);
  return along.high - along.low;
}

static double value_at(const mutation *self, size_t index, double x) {
  double value = parameter_at(self, index)->is_log ? fmax(exp(x), DBL_MIN) : x;
  return lineage_nearest(self->system, index, fmin(fmax(value, -DBL_MAX), DBL_MAX));
}

static double first_step(const mutation *self, size_t index, double start) {
  const parameter *own = parameter_at(self, index);
  if (!isnan(own->spread))
    return own->spread / 2;
  if (range_of(self, index) < as_if_unbounded * fmax(fabs(start), 1))
    return first_step_in_ranges * range_of(self, index);
  return own->is_log ? log(2) : start ? fabs(start) / 4 : 0.25;
}

void mutation_create(mutation *self, const simulator *system, const void *start) {
  size_t count = system->lineage.has_parameters ? system->parameters.count : 0;
  double *block = allocate(3 * count, sizeof *block);
  *self = (mutation){system, count, block, block + count, block + 2 * count};
  for (size_t i = 0; i < count; i++)
    if (is_number(parameter_at(self, i)))
      self->first_steps[i] = first_step(self, i, state_parameters(system, start)[i]);
  mutation_reset(self);
}

void mutation_destroy(mutation *self) {
  free(self->steps);
}

void mutation_bind(mutation *self, archive *store, const char *group) {
  char *name = text_format("%s/mutation", group);
  if (self->count)
    archive_bind(store, name, DSML_F64, 2, (size_t[]){2, self->count}, self->steps);
  free(name);
}

/* Selection may push a value as fast as it can go. At this pace a learning rate falls with about
 * the square of the budget that is left, and at a faster one it is gone too soon. */
static double longest_step(const mutation *self, size_t index) {
  return fmin(range_of(self, index) / longest_steps_in_range,
              parameter_at(self, index)->is_log ? log(largest_factor) : DBL_MAX / 4);
}

void mutation_widen(mutation *self) {
  for (size_t i = 0; i < self->count; i++)
    self->steps[i] = fmin(2 * self->steps[i], fmin(range_of(self, i), DBL_MAX / 4));
}

void mutation_lengthen(mutation *self, double share) {
  for (size_t i = 0; i < self->count; i++)
    self->steps[i] =
        fmax(self->steps[i], share * fmin(self->first_steps[i], longest_step(self, i)));
}

void mutation_reset(mutation *self) {
  for (size_t i = 0; i < self->count; i++) {
    self->steps[i] = fmin(self->first_steps[i], longest_step(self, i));
    self->last_moves[i] = 0;
  }
}

/* On a grid, a step that is shorter than a cell is a chance of moving. */
static double moved(const mutation *self, size_t index, double value, double steps, pcg32 *stream) {
  axis along = lineage_axis(self->system, index);
  double cell = along.is_log ? log1p(along.steps.step / value) : along.steps.step;
  return value_at(self, index,
                  scaled(parameter_at(self, index), value) +
                      steps * fmax(self->steps[index], cell / 4) +
                      cell * (pcg_uniform(stream) - 0.5));
}

static void move(const mutation *self, uint64_t key, size_t row, double length, double *values) {
  const double chance_of_another_choice = 0.25;
  pcg32 stream = pcg_from_key(key_child(key, row / 2));
  for (size_t i = 0; i < self->count; i++) {
    const parameter *own = parameter_at(self, i);
    double draw = 2 * pcg_uniform(&stream) - 1, choices = (double)own->public.choice_count;
    /* The first pair takes one step, and further pairs up to two. */
    double steps = (row % 2 ? -length : length) * (row < 2 ? copysign(1, draw) : 2 * draw);
    if (!is_free(self, i))
      continue;
    if (is_number(own))
      values[i] = moved(self, i, values[i], steps, &stream);
    else {
      double other = 1 + floor((choices - 1) * pcg_uniform(&stream));
      if (row % 2 && fabs(draw) < chance_of_another_choice)
        values[i] = fmod(values[i] + other, choices);
    }
  }
}

void mutation_move(const mutation *self, uint64_t key, size_t row, size_t rows, double *values) {
  if ((row | 1) != rows)
    move(self, key, row, 1, values);
}

void mutation_probe(const mutation *self, uint64_t key, size_t row, double *values) {
  move(self, key, row, 0.5, values);
}

double mutation_follow(const mutation *self, size_t index, double from, double probed) {
  const parameter *own = parameter_at(self, index);
  if (!is_number(own) || lineage_axis(self->system, index).steps.step > 0)
    return probed;
  return value_at(self, index, 2 * scaled(own, probed) - scaled(own, from));
}

static bool spreads_over_range(const mutation *self, size_t index) {
  const parameter *own = parameter_at(self, index);
  return isnan(own->start) && isnan(own->spread) &&
         self->first_steps[index] == first_step_in_ranges * range_of(self, index);
}

/* `place` is from 0 to 1. */
static double spread_value(const mutation *self, size_t index, double centre, double width,
                           double place) {
  const parameter *own = parameter_at(self, index);
  if (own->public.choice_count)
    return floor(place * (double)own->public.choice_count);
  axis along = lineage_axis(self->system, index);
  double reach = spreads_over_range(self, index)
                     ? INFINITY
                     : reach_in_steps * width * self->first_steps[index];
  double low = fmax(scaled(own, centre) - reach, along.low);
  return value_at(self, index, low + place * (fmin(scaled(own, centre) + reach, along.high) - low));
}

void mutation_spread(const mutation *self, uint64_t key, const double *centre, double width,
                     size_t rows, double *values, size_t spacing) {
  size_t *strata = allocate(rows, sizeof *strata);
  pcg32 stream = pcg_from_key(key);
  for (size_t i = 0; i < self->count; i++) {
    const parameter *own = parameter_at(self, i);
    size_t kept = lineage_is_held(self->system, i) ? rows : !isnan(own->start) || width > 1;
    size_t drawn = rows - kept;
    for (size_t row = 0; row < drawn; row++) {
      size_t other = (size_t)(pcg_uniform(&stream) * (double)(row + 1));
      strata[row] = strata[other];
      strata[other] = row;
    }
    for (size_t row = 0; row < rows; row++)
      ((double *)((char *)values + row * spacing))[i] =
          row < kept
              ? centre[i]
              : spread_value(self, i, centre[i], width,
                             ((double)strata[row - kept] + pcg_uniform(&stream)) / (double)drawn);
  }
  free(strata);
}

bool mutation_is_at_edge(const mutation *self, const double *centre, double width,
                         const double *values) {
  for (size_t i = 0; i < self->count; i++) {
    const parameter *own = parameter_at(self, i);
    if (!is_number(own) || lineage_is_held(self->system, i) || spreads_over_range(self, i))
      continue;
    axis along = lineage_axis(self->system, i);
    double from = scaled(own, centre[i]), reach = reach_in_steps * width * self->first_steps[i];
    double way = (scaled(own, values[i]) - from) / reach;
    if ((way > edge_from && from + reach < along.high) ||
        (way < -edge_from && from - reach > along.low))
      return true;
  }
  return false;
}

void mutation_adapt(mutation *self, const double *from, const double *to) {
  for (size_t i = 0; i < self->count; i++) {
    const parameter *own = parameter_at(self, i);
    if (!is_number(own))
      continue;
    double move = (to[i] > from[i]) - (to[i] < from[i]), turn = move * self->last_moves[i];
    double step = self->steps[i] * (turn > 0 ? growth : turn < 0 ? shrinkage : 1);
    self->steps[i] = fmin(fmax(step, least_step * self->first_steps[i]), longest_step(self, i));
    self->last_moves[i] = move;
  }
}
