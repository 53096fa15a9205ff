/* Conjugate natural selection, as a proposer. cns.c has the method. */
#ifndef OPTIMISE_CNS_CNS_H
#define OPTIMISE_CNS_CNS_H

#include "optimise/cns/effort.h"
#include "optimise/cns/lagrangian.h"
#include "optimise/cns/stall.h"
#include "optimise/proposer.h"
#include "optimise/restarts.h"

typedef struct {
  evaluator *known;
  const restarts *plans;
  distribution distribution;
  selection selection;
  effort effort;
  stall stall;
  lagrangian lagrangian;
  point_table arrived; /* without a barrier, the samples since the last step */
  int64_t barren;      /* generations in a row without a finite score */
  bool lacks_shaping;  /* whether the last one had no such output */
} cns;

extern const proposer cns_proposer;

void cns_create(cns *self, evaluator *known, const restarts *plans);
/* Forgets the last search, once the distribution has been placed for the next. */
void cns_begin(cns *self);
/* Of the next generation. */
generation_size cns_size(const cns *self);
/* The rollouts of the next samples, which are doubled now and then to measure the noise. */
int64_t cns_rollouts(const cns *self);
/* One step, from a whole generation. It overwrites the losses. */
search_progress cns_learn(cns *self, point_rows generation);

#endif
