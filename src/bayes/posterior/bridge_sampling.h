/* The mass of a joint prior, from draws of it and of a mixture that is fitted to them (Meng and
 * Wong, 1996). The draws are in the coordinates of a hierarchy. */
#ifndef BAYES_POSTERIOR_BRIDGE_SAMPLING_H
#define BAYES_POSTERIOR_BRIDGE_SAMPLING_H

#include "bayes/posterior/hierarchy.h"

typedef struct {
  double log_mass, variance;
  double
      in_neck; /* the share of the draws that the mixture misses since the prior is narrow there */
} mass_estimate;

/* `mass` comes as a first guess. */
bool bridge_sample(const hierarchy *self, uint64_t key, double *z, size_t count,
                   mass_estimate *mass, error *err);

#endif
