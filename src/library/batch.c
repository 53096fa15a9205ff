#include "library/batch.h"

#include <stdlib.h>

void point_batch_destroy(point_batch *self) {
  free(self->cells);
  free(self->is_told);
  free(self->points);
  free(self->seeds);
}

static void add_cell(point_batch *self, round_part cell) {
  if (self->count == self->room) {
    self->room = 2 * self->room + 1;
    self->cells = reallocate(self->cells, self->room, sizeof *self->cells);
    self->is_told = reallocate(self->is_told, self->room, sizeof *self->is_told);
    self->seeds = reallocate(self->seeds, self->room, sizeof *self->seeds);
  }
  self->is_told[self->count] = false;
  self->cells[self->count++] = cell;
}

void point_batch_fill(point_batch *self, const pending_round *pending, const round_part *parts,
                      size_t count) {
  self->count = 0;
  for (size_t i = 0; i < count; i++) {
    const trial *whole = &pending->round.trials[parts ? parts[i].trial : i];
    round_part own = parts ? parts[i] : (round_part){i, {0, whole->rows, 0, whole->columns}};
    for (size_t row = 0; row < own.part.rows; row++)
      for (size_t column = 0; column < own.part.columns; column++)
        add_cell(self,
                 (round_part){own.trial, {own.part.row + row, 1, own.part.column + column, 1}});
  }
  self->open = self->count;
}

void point_batch_keep_open(point_batch *self) {
  for (size_t i = 0, kept = 0; kept < self->open && self->open < self->count; i++)
    if (!self->is_told[i])
      self->cells[kept++] = self->cells[i];
  self->count = self->open;
  for (size_t i = 0; i < self->count; i++)
    self->is_told[i] = false;
}

void cell_copy_point(const pending_round *pending, round_part cell, void *values) {
  trial_copy_field(&pending->round.trials[cell.trial], pending->job->system, cell.part.row, 0,
                   values);
}

void point_batch_make_points(point_batch *self, const pending_round *pending) {
  for (size_t i = 0; i < self->count; i++) {
    const field *point = pending->job->system->fields;
    if (self->points_room < self->count)
      self->points =
          reallocate(self->points, self->points_room = self->room, point->count * sizeof(double));
    cell_copy_point(pending, self->cells[i], self->points + i * point->count);
    reals_widen(point->type, self->points + i * point->count, point->count);
  }
}
