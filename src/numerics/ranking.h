/* Putting samples in order. */
#ifndef NUMERICS_RANKING_H
#define NUMERICS_RANKING_H

#include <stddef.h>

typedef struct {
  double loss;
  size_t sample;
} ranked;

/* Sorts losses, which may be infinite but not NaN. Ties keep their order. */
void rank_losses(const double *losses, size_t count, ranked *order);
/* The same for the least of them alone, up to `most`. Returns how many that is. */
size_t rank_least(const double *losses, size_t count, size_t most, ranked *order);
/* The place after the last that ties with the one at `first`. */
size_t end_of_tie(const ranked *order, size_t first, size_t count);
/* Spearman's correlation; 0 if either side is all alike. Overwrites both with their ranks. */
double rank_correlation(double *a, double *b, size_t count);

#endif
