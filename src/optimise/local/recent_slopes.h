/* A fit's covariance at no cost, from a linear regression on the evaluations that the search has
 * made near its answer. It serves under noise, which many of them average, and when the budget ends
 * before the slopes have been measured. */
#ifndef OPTIMISE_LOCAL_RECENT_SLOPES_H
#define OPTIMISE_LOCAL_RECENT_SLOPES_H

#include "optimise/evaluator.h"
#include "optimise/local/jacobian.h"

/* False if they do not show every slope. */
bool recent_slopes_conclude(const evaluator *known, const size_t *reals, fit_covariance *result);
/* Whether two points differ in none but their real parameters. */
bool differ_in_reals_alone(const search_space *space, const void *a, const void *b);

#endif
