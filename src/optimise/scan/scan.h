/* The scan: each point is the answer with one coordinate drawn anew, from the distribution that the
 * restart has placed. It finds the basins of parameters that have local minima of their own. Where
 * a number's draws all score as the answer does, it draws ten times further, and so measures how
 * far that number must move to be seen. */
#ifndef OPTIMISE_SCAN_SCAN_H
#define OPTIMISE_SCAN_SCAN_H

#include "optimise/proposer.h"
#include "optimise/restarts.h"

typedef struct {
  evaluator *known;
  restarts *plans;
  const distribution *placed;
  double record;     /* when it last looked */
  int64_t fruitless; /* points since that fell */
  int64_t failures;  /* points in a row without a score */
  int64_t arrived;
} scan;

extern const proposer scan_proposer;

void scan_begin(scan *self, evaluator *known, restarts *plans, const distribution *placed);

#endif
