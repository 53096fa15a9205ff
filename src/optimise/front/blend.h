/* The proposer that fills a front, with blends of its members: see blend.c. */
#ifndef OPTIMISE_FRONT_BLEND_H
#define OPTIMISE_FRONT_BLEND_H

#include "optimise/front/front.h"
#include "optimise/proposer.h"

typedef struct {
  evaluator *known;
  const front *best;
} blender;

/* A point's ticket is its parent's, or 0. It leaves a place empty only if it finds no point that is
 * feasible and, without noise, new. */
extern const proposer blend_proposer;

#endif
