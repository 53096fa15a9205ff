/* A Gaussian's natural gradient is the least-squares fit of the loss to its scores, which span the
 * quadratics (Raab, de Alfaro and Liu, 2022). As far as that fit holds, the flow from the prior is
 * known in closed form for any length of time. */
#ifndef BAYES_POSTERIOR_GAUSSIAN_FIT_H
#define BAYES_POSTERIOR_GAUSSIAN_FIT_H

#include "bayes/posterior/cloud.h"
#include "bayes/posterior/prior.h"

/* Fits a quadratic to the cloud's losses, and makes `into` the Gaussian at the highest temperature,
 * up to 1, at which the fit is within `allowed` of them. Returns that temperature, or 0 if it is
 * not worth a leap from `reached`, or the bounds leave little of the Gaussian. */
double gaussian_leap(const cloud *source, const prior *before, double reached, double allowed,
                     proposal *into);

#endif
