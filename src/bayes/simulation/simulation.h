/* The algorithm of a [posterior] with `observed`. */
#ifndef BAYES_SIMULATION_SIMULATION_H
#define BAYES_SIMULATION_SIMULATION_H

#include "algorithm/algorithm.h"

extern const algorithm simulation_algorithm;

#endif
