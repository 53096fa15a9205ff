/* Where to simulate: a Gaussian about each separate part of the posterior so far, and wider than
 * it. What is learnt under such a focus is the posterior as if the focus were the prior, so its
 * draws are weighed by the prior over the focus (Papamakarios and Murray, 2016). */
#ifndef BAYES_SIMULATION_FOCUS_H
#define BAYES_SIMULATION_FOCUS_H

#include "bayes/posterior/prior.h"
#include "bayes/simulation/rounds.h"

typedef struct {
  size_t dimension, count;
  double *points, *weights,
      *heights;  /* the last are the posterior's log densities, but for a constant */
  size_t *parts; /* the component that each was drawn from */
  double effective;
  double outside; /* the weight where hardly a simulation has been */
} weighed_draws;

/* From the coordinates z of a simulation. They are those of prior_to_normal, but that a periodic
 * unknown's is its own coordinate about its middle, and runs on without a seam. */
void focus_to_prior(const prior *before, const double *z, double *point);
/* The prior as one Gaussian, for the caller to free; the prior must be prepared. */
proposal focus_first(const prior *before);
/* The posterior's log density at each point, but for a constant. `learnt` has some component. */
bool focus_log_posteriors(const proposal *learnt, const proposal *focus, const prior *before,
                          const double *z, size_t count, double *heights, error *err);
/* Destroy them after a failure too. */
bool focus_draw_posterior(weighed_draws *self, const proposal *learnt, const proposal *focus,
                          const proposal *first, const prior *before, size_t count, uint64_t key,
                          error *err);
void weighed_draws_destroy(weighed_draws *self);
/* Whether the posterior lies where too few simulations have been. */
bool focus_is_missed(const weighed_draws *posterior);
/* For the caller to free. It has no component if the draws are too few. */
proposal focus_next(const weighed_draws *posterior, size_t parts, const proposal *focus,
                    const proposal *first);

#endif
