/* The points of the pending round that the caller has been handed, and which it has told. */
#ifndef LIBRARY_BATCH_H
#define LIBRARY_BATCH_H

#include "engine/pending.h"

/* Zeroed, it is empty. */
typedef struct {
  size_t count, open, room; /* `open` of the `count` are not yet told */
  round_part *cells;
  bool *is_told;
  double *points; /* made only when they are asked for, since they may be large */
  size_t points_room;
  uint64_t *seeds;
} point_batch;

void point_batch_destroy(point_batch *self);
/* Lists these parts of the round, or with NULL all of it. */
void point_batch_fill(point_batch *self, const pending_round *pending, const round_part *parts,
                      size_t count);
/* Drops the cells that have been told. */
void point_batch_keep_open(point_batch *self);
void point_batch_make_points(point_batch *self, const pending_round *pending);
/* In the field's own type. */
void cell_copy_point(const pending_round *pending, round_part cell, void *values);

static inline trial point_batch_trial(const point_batch *self, const pending_round *pending,
                                      size_t index) {
  round_part cell = self->cells[index];
  return trial_part(&pending->round.trials[cell.trial], pending->job->system, cell.part);
}

#endif
