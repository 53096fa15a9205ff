/* What a density is learnt from: the simulations, weighed to be draws from one focus, with their
 * outputs as features of about unit size. */
#ifndef BAYES_SIMULATION_EXAMPLES_H
#define BAYES_SIMULATION_EXAMPLES_H

#include "bayes/simulation/rounds.h"

/* A simulation's fold is its number's remainder. The first is kept aside for the checks. */
enum { FOLDS = 10, KEPT_ASIDE = 0 };

typedef struct {
  size_t simulation, cluster;
  double weight;
} example;

typedef struct {
  const simulations *source;
  proposal focus;
  size_t count, width;
  example *items;
  double *features; /* a row for each, and then one for the observed data */
  bool is_unseen;   /* the data differ where all simulations agree */
} examples;

examples examples_create(const simulations *source, proposal focus, const double *observed,
                         uint64_t key);
/* A view in which every other example has no weight, but for those that are kept aside. The caller
 * frees its items. */
examples examples_halve(const examples *self, size_t side);
void examples_destroy(examples *self);

static inline const double *example_point(const examples *self, size_t index) {
  return self->source->points + self->items[index].simulation * self->source->dimension;
}

static inline size_t example_fold(const examples *self, size_t index) {
  return self->items[index].simulation % FOLDS;
}

#endif
