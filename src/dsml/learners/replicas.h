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

#include "dsml/learners/mutation.h"
#include "numerics/ranking.h"

typedef struct {
  mutation *mutation;
  double *centre;
  /* Two for each parameter: the values, which are equal unless it is being tested, and for each the
   * number of replicas with a score, and their median loss. */
  double *values, *members, *medians;
  double median; /* of all replicas */
  int64_t leaps; /* how many of the blends are leaps; they come first */
} replicas;

/* For so many replicas. */
size_t replicas_most_blends(size_t count);
void replicas_create(replicas *self, mutation *values);
void replicas_destroy(replicas *self);
void replicas_bind(replicas *self, archive *store);

/* Sets the values of so many copies of the parent. */
void replicas_vary(replicas *self, uint64_t key, char *lines, size_t count);
/* Makes the blends of `lines`, of which `order` ranks the `finite` that have a score. `blends`
 * holds their parent at first. *made is 0 if they have nothing to average. */
bool replicas_blend(replicas *self, const char *lines, const ranked *order, size_t finite,
                    char *blends, size_t *made, error *err);

typedef struct {
  double progress; /* the share of the plan that is done */
  bool is_closing;
  double parent_loss;  /* infinite if scores are noisy */
  double replica_loss; /* the best one's, scored beside the blends */
} standing;

/* Moves the centre. `losses` are those of the blends, or NULL if there are none. */
void replicas_adapt(replicas *self, const double *losses, standing now);

#endif
