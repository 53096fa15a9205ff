/* Weights of samples, and drawing from them. */
#ifndef NUMERICS_RESAMPLING_H
#define NUMERICS_RESAMPLING_H

#include <stddef.h>

/* Turns logarithms into weights that sum to 1, or are all 0. Returns their effective number. */
double weights_normalise(double *weights, size_t count, double *log_sum);
/* Systematic resampling: `draws` even strides through the summed weights, of which the first is
 * shortened to `offset`, from 0 to 1. The chosen indices rise. Some weight must be above 0. */
void resample(const double *weights, size_t count, double offset, size_t *chosen, size_t draws);

#endif
