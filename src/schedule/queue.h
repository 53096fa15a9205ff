/* Cuts rounds into pieces as ranks come for work. Pieces shrink as the work runs out, so ranks
 * finish together, and the longest futures go first, since they cannot be cut. */
#ifndef SCHEDULE_QUEUE_H
#define SCHEDULE_QUEUE_H

#include "schedule/piece.h"

/* A rank that takes this many times as long as expected is kept from the longest pieces. */
#define SLOW_RANK 1.5

/* Rank 0 works too, unless the ranks are so many that it gains more by answering them at once. */
static inline int working_ranks(int ranks) {
  const int most_with_rank_0 = 12;
  return ranks > most_with_rank_0 ? ranks - 1 : ranks;
}

typedef struct {
  piece *heap;
  size_t count;
  double cost;
  double share; /* a rank's part of the work that was queued at the latest submission */
  size_t ranks; /* those that work */
} piece_queue;

/* The cost of a round's longest cell: no number of ranks finishes it sooner. */
double round_critical_cost(const trial_round *round);

void queue_destroy(piece_queue *self);
void queue_add(piece_queue *self, scheduled_round *source, round_part work);
void queue_push(piece_queue *self, const piece *unfinished);
/* Removes a round's pieces, and returns how many there were. */
size_t queue_withdraw(piece_queue *self, const scheduled_round *source);
/* `slowness` is the rank's time per cost against the others'. False if the queue is empty, or if
 * the rank is slow and the others would finish sooner without it. `running` is the cost that ranks
 * hold and have yet to do. */
bool queue_take(piece_queue *self, double slowness, double running, piece *taken);

#endif
