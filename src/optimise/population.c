#include "optimise/population.h"

#include "base/pcg.h"
#include "model/workspace.h"

#include <stdlib.h>
#include <string.h>

double population_bytes(const cns_settings *settings, double samples, double rollouts) {
  double values = 3.0 * (double)settings->space.field->count +
                  (rollouts + 1) * (double)(1 + settings->outputs_told) + 10;
  return sizeof(double) * (samples + EXTRA_ROWS) * values +
         3.0 * (double)settings->system->state_bytes;
}

void population_create(population *self, const cns_settings *settings) {
  *self = (population){.settings = settings, .state = state_create(settings->system)};
  memcpy(self->state, settings->start, settings->system->state_bytes);
}

static void free_rows(population *self) {
  for (int f = 0; f < FACTORS; f++) {
    free(self->samples[f].points);
    free(self->samples[f].noise);
  }
  free(self->losses);
  free(self->outputs);
  free(self->listed);
  free(self->feasible);
  free(self->values);
}

void population_destroy(population *self) {
  free_rows(self);
  free(self->sums);
  free(self->lengths);
  free(self->state);
}

static void resize(population *self, size_t count) {
  const search_space *space = &self->settings->space;
  self->count = self->samples[NUMBERS].count = self->samples[CHOICES].count = count;
  if (count <= self->capacity)
    return;
  free_rows(self);
  self->capacity = count;
  for (int f = 0; f < FACTORS; f++) {
    self->samples[f].points = allocate_aligned((count + 1) * space->counts[f], sizeof(double));
    self->samples[f].noise = allocate_aligned((count + 1) * space->counts[f], sizeof(double));
  }
  self->losses = allocate(count + 1, sizeof *self->losses);
  self->outputs = allocate((count + 1) * self->settings->constraints->output_count, sizeof(double));
  self->listed = allocate(count + 1, sizeof *self->listed);
  self->feasible = allocate(count, sizeof *self->feasible);
  self->values = allocate(count + EXTRA_ROWS, space->field->bytes);
}

batch population_part(const population *self, int factor, size_t first, size_t count) {
  size_t offset = first * self->settings->space.counts[factor];
  return (batch){count, self->samples[factor].points + offset,
                 self->samples[factor].noise + offset};
}

static batch one_sample(const population *self, int factor, size_t sample) {
  return population_part(self, factor, sample, 1);
}

static bool state_is_feasible(population *self) {
  bool feasible = false;
  self->failed = self->failed || !simulator_feasible(self->settings->system, self->state, &feasible,
                                                     &self->failure);
  return feasible;
}

bool population_allows(population *self, const double *numbers, const double *choices) {
  const search_space *space = &self->settings->space;
  space_decode(space, numbers, choices, (char *)self->state + space->field->offset);
  return state_is_feasible(self);
}

bool population_allows_values(population *self, const void *values) {
  const field *part = self->settings->space.field;
  memcpy((char *)self->state + part->offset, values, part->bytes);
  return state_is_feasible(self);
}

static bool make_feasible(population *self, const distribution *source, uint64_t key,
                          size_t sample) {
  batch one[FACTORS] = {one_sample(self, NUMBERS, sample), one_sample(self, CHOICES, sample)};
  for (int64_t attempt = 0; !population_allows(self, one[NUMBERS].points, one[CHOICES].points);
       attempt++) {
    if (self->failed || attempt == self->settings->rejections)
      return false;
    distribution_draw(source, key_child(key, (uint64_t)attempt), one);
  }
  return true;
}

void population_begin(population *self, size_t count) {
  resize(self, count);
  self->listed_count = self->side_count = 0;
  self->is_drawn = self->lists_start = false;
  for (size_t i = 0; i <= count; i++)
    self->losses[i] = INFINITY;
}

void population_draw_part(population *self, const distribution *source, uint64_t key, size_t first,
                          size_t count) {
  batch part[FACTORS] = {population_part(self, NUMBERS, first, count),
                         population_part(self, CHOICES, first, count)};
  distribution_draw(source, key_child(key, 0), part);
  for (size_t i = first; i < first + count; i++)
    if (!self->settings->system->table.feasible ||
        make_feasible(self, source, key_child(key, i + 1), i))
      self->listed[self->listed_count++] = i;
}

void population_draw(population *self, const distribution *source, uint64_t key, size_t count) {
  population_begin(self, count);
  population_draw_part(self, source, key, 0, count);
  self->key = key;
  self->is_drawn = true;
  self->feasible_count = self->listed_count;
  memcpy(self->feasible, self->listed, self->listed_count * sizeof *self->listed);
}

void population_redraw(population *self, const distribution *source, uint64_t key, size_t count) {
  if (!self->is_drawn || self->key != key || self->count != count) {
    population_draw(self, source, key, count);
    return;
  }
  population_begin(self, count);
  self->is_drawn = true;
  self->listed_count = self->feasible_count;
  memcpy(self->listed, self->feasible, self->listed_count * sizeof *self->listed);
}

void population_keep(population *self, size_t count) {
  size_t kept = 0;
  for (size_t row = 0; row < self->listed_count; row++)
    if (self->listed[row] < count)
      self->listed[kept++] = self->listed[row];
  self->listed_count = kept;
  self->lists_start = false;
  resize(self, count);
}

void population_list(population *self, size_t sample) {
  if (!self->settings->system->table.feasible ||
      population_allows(self, one_sample(self, NUMBERS, sample).points,
                        one_sample(self, CHOICES, sample).points))
    self->listed[self->listed_count++] = sample;
}

void population_repeat_last(population *self) {
  self->is_drawn = false;
  for (int f = 0; f < FACTORS; f++) {
    batch from = one_sample(self, f, self->listed[self->listed_count - 2]);
    batch to = one_sample(self, f, self->listed[self->listed_count - 1]);
    size_t bytes = self->settings->space.counts[f] * sizeof(double);
    memcpy(to.points, from.points, bytes);
    memcpy(to.noise, from.noise, bytes);
  }
}

void population_list_start(population *self) {
  const search_space *space = &self->settings->space;
  self->lists_start = population_allows_values(self, space->start_values);
  if (!self->lists_start)
    return;
  space_encode(space, space->start_values, one_sample(self, NUMBERS, self->count).points,
               one_sample(self, CHOICES, self->count).points);
  /* The surrogate may have put its minimum there. */
  self->listed_count -= self->listed_count && self->listed[self->listed_count - 1] == self->count;
  memmove(self->listed + 1, self->listed, self->listed_count++ * sizeof *self->listed);
  self->listed[0] = self->count;
}

void population_plan(population *self, uint64_t key, size_t rollouts, size_t extra_rows) {
  const cns_settings *settings = self->settings;
  const search_space *space = &settings->space;
  size_t rows = self->listed_count + extra_rows;
  if (rows * rollouts > self->cell_capacity)
    self->sums = reallocate(self->sums, self->cell_capacity = rows * rollouts, sizeof(double));
  if (rollouts > self->column_capacity)
    self->lengths = reallocate(self->lengths, rollouts, sizeof(int64_t));
  while (self->column_capacity < rollouts)
    self->lengths[self->column_capacity++] = settings->steps;

  bool as_drawn = space->plain && !extra_rows && rows == self->count && !settings->surrogate &&
                  !self->lists_start;
  for (size_t row = 0; !as_drawn && row < self->listed_count; row++)
    space_decode(space, one_sample(self, NUMBERS, self->listed[row]).points,
                 one_sample(self, CHOICES, self->listed[row]).points,
                 self->values + row * space->field->bytes);
  if (self->lists_start) /* to the last bit, which a trip through search coordinates may lose */
    memcpy(self->values, space->start_values, space->field->bytes);
  self->trial =
      (trial){.rule = {.key = key,
                       .scores = settings->scores,
                       .shared_noise = true,
                       .row_field = space->field_index},
              .rows = rows,
              .columns = rollouts,
              .start = settings->start,
              .row_values = as_drawn ? (char *)self->samples[NUMBERS].points : self->values,
              .lengths = self->lengths,
              .sums = self->sums,
              .sums_stride = rows,
              .row_noun = "sample",
              .column_noun = "rollout"};
}

void *population_row(const population *self, size_t row) {
  return (char *)self->trial.row_values + row * self->settings->space.field->bytes;
}

double population_loss(const population *self, size_t row, size_t first, size_t stride) {
  const trial *done = &self->trial;
  double sum = 0, scores = 0;
  for (size_t column = first; column < done->columns; column += stride) {
    sum += done->sums[column * done->sums_stride + row];
    scores += (double)trial_scores_in(done, column);
  }
  return isfinite(sum) ? -simulator_sign(self->settings->system) * sum / scores : INFINITY;
}

void population_read_outputs(const population *self, size_t row, double *outputs) {
  const trial *done = &self->trial;
  for (size_t i = 0; i < self->settings->constraints->output_count; i++) {
    outputs[i] = done->outputs ? 0 : NAN;
    for (size_t column = 0; done->outputs && column < done->columns; column++)
      outputs[i] += done->outputs[(column * done->rows + row) * self->settings->outputs_told + i] /
                    (double)done->columns;
  }
}
