/* The density of a point given a simulation's outputs, for points that are drawn from the focus:
 * a mixture of Gaussians whose shares and shapes a network gives (Bishop, 1994). */
#ifndef BAYES_SIMULATION_DENSITY_H
#define BAYES_SIMULATION_DENSITY_H

#include "bayes/simulation/linear.h"
#include "bayes/simulation/network.h"

typedef struct {
  const examples *source;
  const linear_model *base;
  size_t each; /* components for each cluster */
  network net;
  float *best; /* the weights that did best on the fold that it has not learnt from */
} density;

/* It stops learning by the examples of one fold. */
density density_fit(const examples *source, const linear_model *base, size_t fold, uint64_t key);
void density_destroy(density *self);
/* Appends its components for a row of the features, with shares that sum to `share`. */
void density_at(density *self, size_t row, double share, proposal *into);

static inline size_t density_components(const density *self) {
  return self->each * self->base->clusters;
}

#endif
