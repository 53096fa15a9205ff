/* Whether what was learnt can be believed, by the simulations that were kept aside. */
#ifndef BAYES_SIMULATION_CHECKS_H
#define BAYES_SIMULATION_CHECKS_H

#include "bayes/simulation/examples.h"

/* These are stored. */
enum { SOUND, TOO_FEW, UNLIKE, BIASED, TOO_NARROW, TOO_WIDE, LEARNING, UNSETTLED, UNFINISHED };

typedef struct {
  int64_t fault;
  int64_t quantity; /* an unknown, or their number for all together */
  double size;
} verdict;

/* For each example that was kept aside: its weight, how far its posterior is from that of the data,
 * and the rank of its true point in that posterior, by each coordinate and then by density. */
typedef struct {
  size_t count, quantities;
  double *weights, *distances, *ranks;
} rank_table;

rank_table ranks_create(size_t most, size_t dimension);
void ranks_destroy(rank_table *self);
void ranks_add(rank_table *self, const proposal *learnt, const double *truth, double weight,
               double distance, uint64_t key);

/* Ranks are uniform if the posteriors are right (Talts and others, 2018). */
verdict check_ranks(const rank_table *self);
/* Whether the data could be one of the simulations. */
verdict check_likeness(const examples *source);

#endif
