#include "optimise/batch.h"

#include "base/foresee.h"

#include <stdlib.h>
#include <string.h>

void batch_create(batch *self, const search_settings *settings) {
  *self = (batch){0};
  points_create(&self->points, settings, WITH_ALL);
}

void batch_destroy(batch *self) {
  points_destroy(&self->points);
  point_set_destroy(&self->fresh);
  free(self->listed);
  free(self->values);
  free(self->sums);
  free(self->lengths);
}

void batch_clear(batch *self) {
  self->points.count = self->new_count = 0;
  self->drew = false;
  point_set_clear(&self->fresh);
  if (points_residual_count(&self->points))
    points_expect_residuals(&self->points, 0);
}

void batch_foresee(const batch *self) {
  foresee(self, sizeof *self);
  for (int column = 0; column < POINT_COLUMNS; column++)
    if (self->points.widths[column])
      foresee(self->points.columns[column], smaller(self->points.widths[column], 16) * 8);
  __builtin_prefetch(self->fresh.slots);
  __builtin_prefetch(self->fresh.digests);
  __builtin_prefetch(self->listed);
}

static void make_room(batch *self, size_t rows, size_t columns) {
  if (rows <= self->row_room && columns <= self->column_room)
    return;
  self->row_room = rows;
  self->column_room = columns;
  self->listed = reallocate(self->listed, rows, sizeof *self->listed);
  self->sums = reallocate(self->sums, rows * columns, sizeof *self->sums);
  self->lengths = reallocate(self->lengths, columns, sizeof *self->lengths);
  for (size_t column = 0; column < columns; column++)
    self->lengths[column] = self->points.settings->steps;
}

/* Where the new points follow one another, their values need no copy. */
static const void *listed_values(batch *self, size_t rows) {
  size_t bytes = self->points.settings->space.field->bytes;
  if (rows && self->listed[rows - 1] - self->listed[0] == rows - 1)
    return point_values(&self->points, self->listed[0]);
  self->values = reallocate(self->values, rows, bytes);
  for (size_t row = 0; row < rows; row++)
    memcpy(self->values + row * bytes, point_values(&self->points, self->listed[row]), bytes);
  return self->values;
}

bool batch_is_for_models(const batch *self) {
  const point_table *points = &self->points;
  if (points->settings->system->objectives.count) /* a front keeps points from all batches */
    return true;
  for (size_t row = 0; points->settings->fits_models && row < points->count; row++)
    if (points->sources[row] == FROM_LOCAL || points->sources[row] == FROM_GLOBAL)
      return true;
  return false;
}

void batch_plan(batch *self) {
  const search_settings *settings = self->points.settings;
  make_room(self, self->points.count, (size_t)self->rollouts);
  size_t rows = 0;
  for (size_t point = 0; point < self->points.count; point++)
    if (self->points.fates[point] == POINT_NEW)
      self->listed[rows++] = point;
  self->trial = (trial){.rule = {.key = self->key,
                                 .scores = settings->scores,
                                 .shared_noise = !batch_is_for_models(self),
                                 .row_field = settings->space.field_index},
                        .rows = rows,
                        .columns = (size_t)self->rollouts,
                        .start = settings->start,
                        .row_values = listed_values(self, rows),
                        .lengths = self->lengths,
                        .sums = self->sums,
                        .sums_stride = rows,
                        .wants_residuals = self->wants_residuals,
                        .row_noun = "sample",
                        .column_noun = "rollout"};
}

static void take_details(batch *self, const trial *part, size_t cell, size_t point) {
  point_table *points = &self->points;
  size_t width = points->settings->outputs_told, count = part->residual_count;
  for (size_t i = 0; i < width; i++)
    point_outputs(points, point)[i] +=
        part->outputs ? part->outputs[cell * width + i] / (double)self->rollouts : NAN;
  if (part->residuals && count != points_residual_count(points))
    points_expect_residuals(points, count);
  if (part->residuals)
    memcpy(points->residuals + point * count, part->residuals + cell * count,
           count * sizeof(double));
}

/* Until the batch is finished, a point's halves hold the sums of its scores. */
void batch_take(batch *self, const trial *part, size_t first_row, size_t first_column) {
  bool has_details = self->points.settings->outputs_told || part->residuals;
  self->drew |= part->drew;
  for (size_t column = 0; column < part->columns; column++)
    for (size_t row = 0, rollout = first_column + column; row < part->rows; row++) {
      size_t point = self->listed[first_row + row];
      double *half = &self->points.halves[2 * point + rollout % 2];
      *half = (rollout < 2 ? 0 : *half) + part->sums[column * part->sums_stride + row];
      if (has_details)
        take_details(self, part, column * part->rows + row, point);
    }
}

static double mean_loss(double sum, double factor, int64_t scores) {
  return isfinite(sum) ? factor * sum / (double)scores : INFINITY;
}

void batch_finish(batch *self) {
  point_table *points = &self->points;
  const search_settings *settings = points->settings;
  double sign = -simulator_sign(settings->system);
  int64_t scores = settings->scores ? settings->scores : settings->steps, rollouts = self->rollouts;
  for (size_t row = 0; row < self->trial.rows; row++) {
    double *halves = points->halves + 2 * self->listed[row];
    points->losses[self->listed[row]] =
        mean_loss(halves[0] + (rollouts > 1 ? halves[1] : 0), sign, scores * rollouts);
    halves[0] = rollouts > 1 ? mean_loss(halves[0], sign, scores * ((rollouts + 1) / 2)) : NAN;
    halves[1] = rollouts > 1 ? mean_loss(halves[1], sign, scores * (rollouts / 2)) : NAN;
  }
  for (size_t row = 0; self->trial.rows < points->count && row < points->count; row++)
    if (points->fates[row] == POINT_WAITING)
      batch_settle(self, row, points,
                   self->listed[point_set_find(&self->fresh, points->digests[row])]);
}

void batch_settle(batch *self, size_t row, const point_table *from, size_t source) {
  if (points_residual_count(from) > points_residual_count(&self->points))
    points_expect_residuals(&self->points, points_residual_count(from));
  points_copy(&self->points, row, from, source, WITH_LOSSES | WITH_OUTPUTS | WITH_RESIDUALS);
  self->points.fates[row] = POINT_KNOWN;
}

point_rows batch_part(batch *self, point_source source) {
  point_rows part = {&self->points, 0, 0};
  const int64_t *sources = self->points.sources;
  while (part.first < self->points.count && sources[part.first] != source)
    part.first++;
  while (part.first + part.count < self->points.count && sources[part.first + part.count] == source)
    part.count++;
  return part;
}
