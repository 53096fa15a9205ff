/* The proposer that fills a front, with blends of its members: see blend.c. */
#ifndef OPTIMISE_FRONT_BLEND_H
#define OPTIMISE_FRONT_BLEND_H

#include "optimise/front/front.h"
#include "optimise/proposer.h"

/* What distances are measured in: each number's first spread, or its spread along the front. The
 * second serves where the job's scales are far out, and the first can leave a narrow front. */
enum { BY_FIRST_SPREAD, BY_FRONT, METRICS };

typedef struct {
  evaluator *known;
  front *best;
  double gains[METRICS], tries[METRICS]; /* fading sums */
} blender;

/* It leaves a place empty only if it finds no point that is feasible and, without noise, new. */
extern const proposer blend_proposer;

/* Tells it what one of its points has added to the front. The sums fade by `memory`. */
void blend_credit(blender *self, int64_t ticket, double gain, double memory);

#endif
