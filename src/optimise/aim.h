/* With several objectives, the weighted sum by which points are ranked for a while. It is all that
 * the archive, the answer and the proposers of a single objective know of them. */
#ifndef OPTIMISE_AIM_H
#define OPTIMISE_AIM_H

#include "optimise/points.h"

typedef struct {
  double weights[MOST_OBJECTIVES], origin[MOST_OBJECTIVES]; /* in the objectives' own units */
  double level; /* the loss there. The proposers take one near 0 to be nearly done */
} aim;

static inline double aim_loss(const aim *self, const double *objectives, size_t count) {
  double loss = self->level;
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
