/* Markov moves along the funnel of a hierarchical prior, which steps of any fixed shape do not
 * enter. The draws are in the coordinates z of prior_to_normal. */
#ifndef BAYES_POSTERIOR_HIERARCHY_H
#define BAYES_POSTERIOR_HIERARCHY_H

#include "bayes/posterior/support.h"

/* Moves draws of the whole prior, whose joint_log_densities are kept up to date. */
bool hierarchy_move(const support *from, uint64_t key, double *z, double *densities, size_t count,
                    error *err);

#endif
