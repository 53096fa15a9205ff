/* New points from a front's members. All of them are within the bounds and on the grids. */
#ifndef OPTIMISE_FRONT_MOVES_H
#define OPTIMISE_FRONT_MOVES_H

#include "base/pcg.h"
#include "optimise/points.h"

static inline bool by_chance(pcg32 *stream, double chance) {
  return pcg_uniform(stream) < chance;
}

/* How far apart some points usually are in each number, for the caller to free. */
double *spreads_among(const point_table *points);

/* Each of these changes `values`, which begin as a member's. This goes a part of the way to
 * another, or below 0 away from it. Returns the whole way's length, in `units`. */
double move_towards(const search_space *space, pcg32 *stream, const void *other, double part,
                    const double *units, void *values);
/* A step that is small beside `gap`, in `units`. If that is 0 it may have any size. */
void move_at_random(const search_space *space, pcg32 *stream, double gap, const double *units,
                    void *values);
/* Draws a few coordinates anew, and often one in which it differs much from another member. */
void leap(const search_space *space, pcg32 *stream, const void *other, void *values);

#endif
