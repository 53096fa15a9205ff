/* Cuts rounds into pieces as ranks come for work. Pieces shrink as the work runs out, so ranks
 * finish together, and the longest futures go first, since they cannot be cut. */
#ifndef RUN_SCHEDULER_H
#define RUN_SCHEDULER_H

#include "run/executor.h"

/* A rank that takes this many times as long as expected is kept from the longest pieces. */
#define SLOW_RANK 1.5

/* With more than 12 ranks, rank 0 gains more by answering at once than by working. */
static inline int working_ranks(int ranks) {
  return ranks > 12 ? ranks - 1 : ranks;
}

typedef struct {
  piece piece;
  double cost;    /* with the leads that the piece repeats */
  double longest; /* the cost of its longest cell, with the lead */
} queued_piece;

typedef struct {
  queued_piece *queue;
  size_t count;
  double queued_cost;
  double share; /* a rank's part of the work that was queued at the latest submission */
  size_t ranks; /* those that work */
} scheduler;

/* The cost of a round's longest cell: no number of ranks finishes it sooner. */
double round_critical_cost(const trial_round *round);

void scheduler_destroy(scheduler *self);
void scheduler_add(scheduler *self, order *work);
void scheduler_put_back(scheduler *self, const queued_piece *unfinished);
/* `slowness` is the rank's time per cost against the others'. False if the queue is empty, or if
 * the rank is slow and the others would finish sooner without it. `running` is the cost that ranks
 * hold and have yet to do. */
bool scheduler_take(scheduler *self, double slowness, double running, queued_piece *taken);

#endif
