/* The temperature, from 0, the prior, to 1, the posterior. It leaps there if modes are known, and
 * as far as a quadratic fits the loss if not. Elsewhere it rises as far as leaves enough effective
 * points, and a mixture is fitted to those: selection, then variation, which is sequential Monte
 * Carlo. */
#ifndef BAYES_POSTERIOR_TEMPERING_H
#define BAYES_POSTERIOR_TEMPERING_H

#include "bayes/posterior/draws.h"
#include "bayes/posterior/method.h"
#include "bayes/posterior/modes.h"

typedef struct {
  double reached;             /* the temperature for which the points are enough */
  double aim;                 /* that of the stage under way, which is higher in a leap */
  double misses;              /* leaps that fell short */
  double mark, count_at_mark; /* a temperature, and the evaluations when it had last doubled */
  int64_t has_leapt;          /* to the modes */
  int64_t on_trial;           /* the stages left in which that leap must find enough points */
} tempering;

void tempering_bind(tempering *self, archive *store);
/* To the modes. If so many stages do not find the posterior there, it falls back. */
void tempering_leap(tempering *self, int64_t stages, int64_t evaluations);
/* After a whole stage. */
void tempering_advance(tempering *self, const posterior_settings *settings, const draws *scored,
                       int64_t evaluations);
/* Fills a new proposal, and returns the points to draw from it. */
size_t tempering_propose(tempering *self, const posterior_settings *settings, const draws *scored,
                         const mode_list *modes, charted_proposal *into);
/* Those of the first stage, and of a leap. */
size_t tempering_least_size(size_t dimension);

#endif
