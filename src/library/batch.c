#include "library/batch.h"

#include <stdlib.h>
#include <string.h>

void point_batch_destroy(point_batch *self) {
  free(self->cells);
  free(self->is_told);
  free(self->points);
  free(self->seeds);
}

static void add_cell(point_batch *self, const pending_round *pending, round_part cell) {
  const simulator *system = pending->job->system;
  size_t bytes = system->fields->bytes;
  if (self->count == self->room) {
    self->room = 2 * self->room + 1;
    self->cells = reallocate(self->cells, self->room, sizeof *self->cells);
    self->is_told = reallocate(self->is_told, self->room, sizeof *self->is_told);
    self->points = reallocate(self->points, self->room, bytes);
    self->seeds = reallocate(self->seeds, self->room, sizeof *self->seeds);
  }
  memcpy((char *)self->points + self->count * bytes,
         trial_row_field(&pending->round.trials[cell.trial], system, cell.part.row, 0), bytes);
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
        add_cell(self, pending,
                 (round_part){own.trial, {own.part.row + row, 1, own.part.column + column, 1}});
  }
  self->open = self->count;
}

void batch_keep_open(point_batch *self, size_t dimension) {
  for (size_t i = 0, kept = 0; kept < self->open && self->open < self->count; i++)
    if (!self->is_told[i]) {
      memmove(self->points + kept * dimension, self->points + i * dimension,
              dimension * sizeof(double));
      self->cells[kept++] = self->cells[i];
    }
  self->count = self->open;
  for (size_t i = 0; i < self->count; i++)
    self->is_told[i] = false;
}
