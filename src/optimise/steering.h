/* What follows a batch: which search or descent begins, and when all is done. See steering.c. */
#ifndef OPTIMISE_STEERING_H
#define OPTIMISE_STEERING_H

#include "optimise/portfolio_state.h"

/* What was under way when a batch was proposed, and what the batch has led to. */
typedef struct {
  int64_t search;
  size_t size; /* of a generation */
  bool was_exploring, was_descending, was_measuring, is_round_of_probes;
  point_rows samples;
  point_source sampler; /* SOURCES if the samples are part of no generation */
  bool descent_ended;
  search_progress progress;
} turn;

bool uses_surrogate(const portfolio *self);
void begin_first_search(portfolio *self, double *const *centre, const double *spread);
/* One of these two, once each proposer has seen its points. */
void seek_best_point(portfolio *self, batch *done, const turn *now);
void seek_front(portfolio *self, const turn *now);

#endif
