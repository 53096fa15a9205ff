#ifndef ALGORITHM_RESIDUAL_NOISE_H
#define ALGORITHM_RESIDUAL_NOISE_H

#include "algorithm/algorithm.h"

/* Reads a key that gives each residual's deviation: 0 for "unknown", and NAN if it is not given. */
double residual_noise_read(const algorithm_setup *setup, const char *key);

#endif
