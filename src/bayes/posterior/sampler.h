/* Adaptive importance sampling, in stages.
 *
 *   draw from the prior
 *   search for the modes, and draw from Laplace's approximations there
 *   or if the loss does not suit that, raise the temperature from the prior's to the posterior's
 *   fit the next proposal to all points so far, until the weights pass their checks */
#ifndef BAYES_POSTERIOR_SAMPLER_H
#define BAYES_POSTERIOR_SAMPLER_H

#include "bayes/posterior/search.h"
#include "bayes/posterior/tempering.h"
#include "bayes/posterior/weighing.h"

/* The state of importance_method. */
typedef struct {
  const posterior_settings *settings;
  scorer *model;
  mode_search search;
  draws draws;
  tempering tempering;
  int64_t has_converged;
  row_table gaps;    /* see weighing_find_gaps */
  weighing weighing; /* of the draws as they are */
} sampler;

#endif
