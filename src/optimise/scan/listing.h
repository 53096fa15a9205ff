/* The listing: when the sampling keeps to points that are known, the others of a finite space are
 * taken in turn, until there are none. */
#ifndef OPTIMISE_SCAN_LISTING_H
#define OPTIMISE_SCAN_LISTING_H

#include "optimise/proposer.h"

typedef struct {
  evaluator *known;
  int64_t stale;  /* generations in a row without a new point */
  int64_t cursor; /* into the list: all before it is known or not feasible */
  int64_t arrived;
} listing;

extern const proposer listing_proposer;

/* From the top of the list. */
void listing_begin(listing *self, evaluator *known);
/* After each generation of the sampling. */
void listing_watch(listing *self, bool found_new);
bool listing_is_due(const listing *self);
/* STOP_NONE while the search may still find a new point. */
stop_reason listing_ending(const listing *self);

#endif
