/* Where a joint prior is possible, when that may be a tiny part of the parameters' own priors, and
 * the model says no more than yes or no. All is in the coordinates z of prior_to_normal. */
#ifndef BAYES_POSTERIOR_SUPPORT_H
#define BAYES_POSTERIOR_SUPPORT_H

#include "bayes/posterior/prior.h"

/* A distribution of which a fair part is possible: a normal one, with its draws sorted along the
 * chains of parameters that are possible only in order. */
typedef struct {
  const prior *prior;
  double *centre, spread;
  size_t *next;     /* per unknown, the next with the same prior, or the dimension */
  int *order;       /* 1 if the next must be greater, -1 if less, or else 0 */
  double log_sorts; /* how many orders the sorting makes one */
} support;

/* Destroy it after a failure too. */
bool support_find(support *self, const prior *before, uint64_t key, error *err);
void support_destroy(support *self);
void support_draw(const support *self, uint64_t key, double *z);

/* Its log density and that of the whole prior, each less the same constant. */
double support_log_density(const support *self, const double *z);
bool joint_log_densities(const prior *self, const double *z, size_t count, double *densities,
                         error *err);

#endif
