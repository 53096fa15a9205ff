/* CNS by generations: a round scores all of a generation's samples, or with the surrogate some. */
#ifndef OPTIMISE_GENERATION_H
#define OPTIMISE_GENERATION_H

#include "optimise/search.h"

/* Of the round that was asked for. */
typedef struct {
  bool has_twins, is_probe, is_modelled, is_filtered, is_listing;
  size_t probes; /* of a descent, whose round it then is */
} generation_plan;

bool generation_ask(generation_plan *plan, search *self, uint64_t key, trial_round *round,
                    error *err);
void generation_tell(const generation_plan *plan, search *self, uint64_t key, outcome *result);

#endif
