/* Beginning a search from what earlier evaluations show. */
#ifndef CNS_WARM_START_H
#define CNS_WARM_START_H

#include "algo/cns/answer.h"
#include "algo/cns/memo.h"
#include "algo/cns/quadratic.h"
#include "algo/cns/restarts.h"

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
