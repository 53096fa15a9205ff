/* With several objectives, the weighted sum by which points are ranked for a while. It is all that
 * the archive, the answer and the proposers of a single objective know of them. */
#ifndef OPTIMISE_AIM_H
#define OPTIMISE_AIM_H

#include "optimise/points.h"

typedef struct {
  double weights[MOST_OBJECTIVES], origin[MOST_OBJECTIVES]; /* in the objectives' own units */
} aim;

/* The loss is 1 at the origin, since the proposers take a loss near 0 to be nearly done. */
static inline double aim_loss(const aim *self, const double *objectives, size_t count) {
  double loss = 1;
  for (size_t i = 0; i < count; i++)
    loss += self->weights[i] * (objectives[i] - self->origin[i]);
  return isfinite(loss) ? loss : INFINITY;
}

/* Gives a row that has not failed its loss. */
static inline void aim_rank(const aim *self, point_table *points, size_t row) {
  if (isfinite(points->losses[row]))
    points->losses[row] =
        aim_loss(self, point_outputs(points, row), points->settings->system->objectives.count);
}

#endif
