/* The samples that have arrived since the last update. */
#ifndef OPTIMISE_ARRIVED_H
#define OPTIMISE_ARRIVED_H

#include "optimise/search.h"

/* All doubles, so that it is stored as it is. */
typedef struct {
  double loss;      /* NAN if it is not feasible */
  double even, odd; /* over half of its rollouts each; NAN if it had only one */
  double age;       /* updates since it was drawn */
} arrival;

typedef struct {
  int64_t count;
  size_t room;
  arrival *each;
  double *points;  /* as in a slot */
  double *outputs; /* those that are constrained */
} arrived_samples;

void arrived_destroy(arrived_samples *self);
void arrived_bind(arrived_samples *self, const search *source, archive *store);
/* True if that completes a generation. */
bool arrived_add(arrived_samples *self, const search *source, arrival sample, const double *point,
                 const double *outputs);
/* Ends the generation, and begins the next. */
void arrived_learn(arrived_samples *self, search *target, uint64_t key, outcome *result);

#endif
