/* Points that are scored together, on the same noise, and the trial that scores the new ones. By
 * generations a batch is a round. By arrival each slot has one, of a point or two. */
#ifndef OPTIMISE_BATCH_H
#define OPTIMISE_BATCH_H

#include "optimise/point_set.h"
#include "optimise/points.h"

typedef struct {
  point_table points;
  uint64_t key; /* of its noise */
  int64_t rollouts;
  bool wants_residuals, drew;
  size_t new_count;
  point_set fresh; /* the new points in order, if the archive is asked about them */

  trial trial;
  size_t *listed; /* the point in each of the trial's rows */
  char *values;
  double *sums;
  int64_t *lengths;
  size_t row_room, column_room;
} batch;

void batch_create(batch *self, const search_settings *settings);
void batch_destroy(batch *self);
void batch_clear(batch *self);
/* For a slot's, which has left the cache since it was filled. */
void batch_foresee(const batch *self);
/* Samples are ranked, and do best on the same noise. A model's points each have their own, since it
 * averages over them. */
bool batch_is_for_models(const batch *self);
/* Makes the trial, once all points are in. */
void batch_plan(batch *self);
/* Adds the results of part of the trial, which begins at this row and column. */
void batch_take(batch *self, const trial *part, size_t row, size_t column);
/* Turns the sums into losses once all are in, and passes those to the points that were waiting. */
void batch_finish(batch *self);
/* Gives a point the results of the same one elsewhere. */
void batch_settle(batch *self, size_t row, const point_table *from, size_t source);
/* The rows from one source, which are always together. */
point_rows batch_part(batch *self, point_source source);

#endif
