/* The proposer that fills a front, with points between and beyond its members: see infill.c. */
#ifndef OPTIMISE_FRONT_INFILL_H
#define OPTIMISE_FRONT_INFILL_H

#include "optimise/front/front.h"
#include "optimise/proposer.h"

/* What distances are measured in: each number's first spread, or its spread along the front. The
 * second serves where the job's scales are far out, and the first can leave a narrow front. */
enum { BY_FIRST_SPREAD, BY_FRONT, METRICS };

typedef struct {
  evaluator *known;
  front *best;
  double gains[METRICS], tries[METRICS]; /* fading sums */
} infill;

/* It leaves a place empty only if it finds no point that is feasible and, without noise, new. */
extern const proposer infill_proposer;

/* Tells it what one of its points has added to the front. The sums fade by `memory`. */
void infill_credit(infill *self, int64_t ticket, double gain, double memory);

#endif
