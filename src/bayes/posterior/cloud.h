/* Weighted points, to which a proposal is fitted. */
#ifndef BAYES_POSTERIOR_CLOUD_H
#define BAYES_POSTERIOR_CLOUD_H

#include "bayes/posterior/proposal.h"

typedef struct {
  size_t dimension, count;
  double *points, *weights, *losses;
} cloud;

/* A copy of about `most` points at most. Light points are thinned, and those that stay take on the
 * others' weight. `losses` may be NULL. */
cloud cloud_thin(const cloud *source, size_t most);
void cloud_destroy(cloud *self);
/* Sets the component's share to the sum of the weights, its mean, and the covariance in place of
 * its factor. Returns the effective number of points. */
double cloud_moments(const cloud *self, component into);

#endif
