/* A `proposal` read as a mixture of Gaussians, of any number of them. */
#ifndef BAYES_SIMULATION_GAUSSIANS_H
#define BAYES_SIMULATION_GAUSSIANS_H

#include "bayes/posterior/proposal.h"

enum { MOST_SIMULATED_UNKNOWNS = 50 };

/* With room for `count`. The caller frees its values. */
proposal gaussians_create(size_t dimension, size_t count);
proposal gaussians_copy(const proposal *source);
/* Sets *likeliest, unless that is NULL, to the component that the point most likely came from. */
double gaussians_log_density(const proposal *self, const double *point, size_t *likeliest);
/* Returns the component. */
size_t gaussians_draw(const proposal *self, uint64_t key, double *point);
/* The probability of a lower value in one coordinate, and the moments there. */
double gaussians_below(const proposal *self, size_t coordinate, double value);
double gaussians_mean(const proposal *self, size_t coordinate);
double gaussians_deviation(const proposal *self, size_t coordinate);

#endif
