/* A Gaussian's natural gradient is the least-squares fit of the loss to its scores, which span the
 * quadratics (Raab, de Alfaro and Liu, 2022). As far as that fit holds, the flow from the prior is
 * known in closed form for any length of time. */
#ifndef BAYES_POSTERIOR_GAUSSIAN_FIT_H
#define BAYES_POSTERIOR_GAUSSIAN_FIT_H

#include "bayes/posterior/cloud.h"
#include "bayes/posterior/prior.h"
#include "numerics/regression.h"

typedef struct {
  proposal frame; /* the cloud's own Gaussian, in whose deviations the quadratic is */
  regression quadratic;
  double misfit; /* how far it may be from the loss; infinite without a fit */
  double spread; /* that of the loss itself */
} gaussian_fit;

/* Every point counts alike, so that a light one in another mode spoils the fit. */
void gaussian_fit_create(gaussian_fit *self, const cloud *source);
void gaussian_fit_destroy(gaussian_fit *self);
/* Makes `into` the Gaussian at this temperature. False if there is none, or the bounds leave little
 * of it. */
bool gaussian_fit_propose(const gaussian_fit *self, const prior *before, double temperature,
                          proposal *into);

#endif
