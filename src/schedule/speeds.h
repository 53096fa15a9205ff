/* Telling a slow rank from one that drew long work. A rank's evidence is the run of pieces over
 * which it has been slower than the rest, as in Page's CUSUM test, and counts only as far as it
 * passes the scatter that every rank sees between its own pieces. */
#ifndef SCHEDULE_SPEEDS_H
#define SCHEDULE_SPEEDS_H

#include <stdbool.h>

/* Zeroed, nothing is known. Lags are logs of a piece's time against the usual. */
typedef struct {
  double mean_lag, pieces, last_lag;
  bool has_last, may_be_chance;
} rank_speed;

typedef struct {
  double variance, pairs;
} lag_scatter;

/* For a piece of `evaluations`, which may be slow by their nature, one lag proves nothing. */
void speed_observe(rank_speed *self, lag_scatter *scatter, double lag, bool evaluations);
/* Once a round, so that a rank that was slow for a while is tried again. */
void speed_fade(rank_speed *self);
/* The factor by which the rank is sure to be slower; at least 1. */
double speed_slowness(const rank_speed *self, const lag_scatter *scatter);

#endif
