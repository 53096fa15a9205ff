/* What follows when a search ends. There are three kinds of search:
 *
 * Broad ones double their samples, which smooths over local minima (IPOP: Auger and Hansen, 2005).
 * Narrow ones are small and many, for losses with no overall slope (BIPOP: Hansen, 2009).
 * A scan redraws one coordinate of the best point at a time, for parameters that have local minima
 * of their own.
 *
 * The last search that the job allows ends the run only once a scan close around the answer has
 * found it to be a strict minimum. Otherwise one more search begins there, as wide as that scan has
 * measured the answer's plateau to be, and so on for as long as they gain. */
#ifndef OPTIMISE_RESTARTS_H
#define OPTIMISE_RESTARTS_H

#include "optimise/cns/distribution.h"
#include "optimise/evaluator.h"

enum { BROAD, NARROW, SCAN, SEARCH_KINDS };

/* Generations without a finite score after which a later search has lost its way. Twice as many
 * are still fewer than the engine's own patience, stop.non_finite. */
enum { MOST_ASTRAY = 20 };

/* For each number, in search coordinates, as the latest scan has found them: the longest move that
 * left the loss as it was, and the shortest that did not. */
typedef struct {
  double *ties, *changes;
} plateau;

typedef struct {
  const evaluator *known;
  int64_t kind; /* of the search under way */
  int64_t doublings;
  int64_t spent[SEARCH_KINDS]; /* samples */
  double record_at_start;      /* of the search under way */
  double record_scanned;       /* when the last scan ended */
  plateau plateau;
  int64_t checks;      /* scans since the last search converged */
  int64_t idle_checks; /* of those, the latest that neither they nor their search have gained by */
  double record_checked; /* when the latest began */
} restarts;

void restarts_create(restarts *self, const evaluator *known);
void restarts_destroy(restarts *self);
void restarts_bind(restarts *self, archive *store);
/* A generation's samples, noise apart. */
size_t restarts_samples(const restarts *self);

static inline double restarts_spent(const restarts *self) {
  return (double)(self->spent[BROAD] + self->spent[NARROW] + self->spent[SCAN]);
}

/* Writes how far from the start each number's other minima may well lie. */
void restarts_reach(const restarts *self, double *reach);
/* Places the search that has just been counted. After one that is `lost`, and finds no finite
 * score, it begins close by the answer. */
void restarts_begin(restarts *self, distribution *target, bool lost);
/* Once the last search has converged, or one that this has placed. Places the next of the check,
 * and returns false if there is none. `is_stuck` if a descent has given up at the answer. */
bool restarts_check(restarts *self, distribution *target, bool is_stuck);
/* Of its scan, which leaves the distribution as the search has learnt it. */
double restarts_check_spread(const restarts *self, size_t number, double centre);
/* Whether that check has seen one score alone. */
bool restarts_saw_no_change(const restarts *self);

#endif
