/* A generation of a line that has the job's whole width to itself:
 *
 *   each parameter gets two values, one on either side of its centre
 *   each replica takes one of the two for each parameter, and learns on noise of its own
 *   blends are made and scored: of the best 1, 2, 4, ... replicas, and of those on each side
 *   so are two leaps past the blend of the better half
 *   the best of these is the next parent, and each centre moves to its better side
 *
 * A score favours values that make little noise, which annealing would remove later anyway. Noise
 * adds c to the loss of one replica and about c / m to that of a blend of m, so the two give the
 * loss without it. Sides are compared by that at first, and ever more by the loss itself. */
#ifndef DSML_LEARNERS_REPLICAS_H
#define DSML_LEARNERS_REPLICAS_H

#include "dsml/learners/lines.h"
#include "dsml/learners/mutation.h"

typedef struct {
  mutation *mutation;
  line_set *lines; /* the replicas, and then their blends */
  double *centre;
  /* Two for each parameter: the values, which are equal unless it is being tested, and for each the
   * number of replicas with a score, and their median loss. */
  double *values, *members, *medians;
  double median, least; /* of all replicas' losses */
  /* The caller sets these as a rung ends: the parent's loss, and the survey's best. */
  double parent_loss, first_loss;
  int64_t has_blends; /* whether the lines are blends, which are only to be scored */
  int64_t leaps;      /* how many of those are leaps; they come first */
  error failure;
} replicas;

/* For so many replicas. */
size_t replicas_most_blends(size_t count);
void replicas_create(replicas *self, mutation *values, line_set *lines);
void replicas_destroy(replicas *self);
void replicas_bind(replicas *self, archive *store);

/* The lines are copies of the parent. This sets their values, around those of the first. */
void replicas_vary(replicas *self, uint64_t key);
/* Once they are scored, puts their blends in their place, if they have anything to average. Returns
 * NULL, or why that has failed. */
const error *replicas_blend(replicas *self);
/* Once any blends are scored too, moves the centre, and returns the next parent. `progress` is the
 * share of the plan that is done. */
const void *replicas_select(replicas *self, double progress, bool is_closing, bool *has_stalled);

#endif
