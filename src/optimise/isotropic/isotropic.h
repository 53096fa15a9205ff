/* CNS for points too large to learn a covariance of, or to send. */
#ifndef OPTIMISE_ISOTROPIC_ISOTROPIC_H
#define OPTIMISE_ISOTROPIC_ISOTROPIC_H

#include "algorithm/algorithm.h"

extern const algorithm isotropic_algorithm;

#endif
