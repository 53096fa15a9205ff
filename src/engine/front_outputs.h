/* The outputs of a front's points that its search is not told, since they are neither objectives
 * nor constrained. They are kept for the front's rows, and for the latest points, which may yet
 * become rows. Under noise each is the mean of all of its point's scores. */
#ifndef ENGINE_FRONT_OUTPUTS_H
#define ENGINE_FRONT_OUTPUTS_H

#include "engine/pending.h"
#include "optimise/point_set.h"

/* Zeroed, it is empty. */
typedef struct {
  char **names;
  size_t width;
  point_set points;
  double *cells; /* for each point and name, a mean and the number of values in it */
} front_outputs;

void front_outputs_destroy(front_outputs *self);
void front_outputs_bind(front_outputs *self, archive *store);
/* Of one whole trial, before its algorithm is told. */
void front_outputs_take(front_outputs *self, const pending_round *done, size_t index);
/* Writes one value for each name, which is NAN where the point has given none. */
void front_outputs_of(const front_outputs *self, const job *source, const void *point,
                      double *values);

#endif
