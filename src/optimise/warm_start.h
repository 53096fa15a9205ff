/* Beginning a search from what earlier evaluations show. */
#ifndef OPTIMISE_WARM_START_H
#define OPTIMISE_WARM_START_H

#include "optimise/answer.h"
#include "optimise/memo.h"
#include "optimise/quadratic.h"
#include "optimise/restarts.h"

/* The parts of a new search that they change. */
typedef struct {
  distribution *distribution;
  population *population;
  answer *answer;
  restarts *restarts;
  memo *memo;
  quadratic *model;
} warm_search;

/* Reads start.evaluations. Restarts still begin as the job says. */
bool warm_start(warm_search search, uint64_t key, memory_budget *memory, error *err);

#endif
