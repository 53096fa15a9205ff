/* What follows when a search ends. There are three kinds of search:
 *
 * Broad ones double their samples, which smooths over local minima (IPOP: Auger and Hansen, 2005).
 * Narrow ones are small and many, for losses with no overall slope (BIPOP: Hansen, 2009).
 * A scan redraws one coordinate of the best point at a time and keeps what is better, for
 * parameters that have local minima of their own. */
#ifndef OPTIMISE_RESTARTS_H
#define OPTIMISE_RESTARTS_H

#include "optimise/population.h"

enum { BROAD, NARROW, SCAN, SEARCH_KINDS };

typedef struct {
  const cns_settings *settings;
  int64_t count, doublings;
  int64_t kind;                /* of the search under way */
  int64_t spent[SEARCH_KINDS]; /* samples */
  /* The best point so far, in search coordinates, and its loss. Under noise they are the latest
   * generation's best, and NAN. */
  double *home[FACTORS], record;
  double record_at_start; /* of the search under way */
  double record_scanned;  /* when the last scan ended */
  int64_t fruitless;      /* samples since the record fell or the search began */
} restarts;

void restarts_create(restarts *self, const cns_settings *settings);
void restarts_destroy(restarts *self);
void restarts_bind(restarts *self, archive *store, distribution *target);

/* A generation's samples, noise apart. */
size_t restarts_samples(const restarts *self);
void restarts_observe(restarts *self, const population *scored, bool noisy);
/* The same for samples that are no part of the search under way. */
void restarts_take_best(restarts *self, const population *scored, bool noisy);
/* A point without noise that is part of no generation. */
void restarts_offer(restarts *self, const double *numbers, const double *choices, double loss);
static inline int64_t restarts_spent(const restarts *self) {
  return self->spent[BROAD] + self->spent[NARROW] + self->spent[SCAN];
}

/* How far from the start a number's other minima may well lie. */
double restarts_reach(const restarts *self, size_t number);
bool restarts_scan_is_over(const restarts *self);
/* A search that is `lost` finds no finite score, and the next begins close by home. */
void restarts_begin(restarts *self, distribution *target, uint64_t key, bool lost);
/* Places a narrow search that runs beside the one under way, and is not counted. */
void restarts_begin_beside(const restarts *self, distribution *target, uint64_t key);

#endif
