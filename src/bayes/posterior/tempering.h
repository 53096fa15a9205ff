/* What the next stage draws from. The temperature rises from 0, the prior, to 1, the posterior.
 * Where a quadratic fits the loss it leaps, with a Gaussian. Elsewhere it rises as far as leaves
 * enough effective points, and a mixture is fitted to those: selection, then variation, which is
 * sequential Monte Carlo. */
#ifndef BAYES_POSTERIOR_TEMPERING_H
#define BAYES_POSTERIOR_TEMPERING_H

#include "bayes/posterior/draws.h"

typedef struct {
  double reached;             /* the temperature for which the points are enough */
  double aim;                 /* that of the stage under way, which is higher in a leap */
  double misses;              /* leaps that fell short */
  double mark, count_at_mark; /* a temperature, and the points when it had last doubled */
} tempering;

typedef struct {
  size_t particles; /* the effective points that a temperature needs */
  bool leaps;
} tempering_settings;

/* After a whole stage. */
void tempering_advance(tempering *self, const tempering_settings *settings, const draws *scored);
/* Fills `into`, which has room for MOST_COMPONENTS, and returns the points to draw from it. */
size_t tempering_propose(tempering *self, const tempering_settings *settings, const draws *scored,
                         proposal *into);
/* Those of the first stage, and of a leap. */
size_t tempering_least_size(size_t dimension);

#endif
