/* The mixture of Gaussians that is closest to a cloud, by expectation and maximisation. It begins
 * as one, and each is split in two for as long as that gains more than its parameters cost. */
#ifndef POSTERIOR_MIXTURE_FIT_H
#define POSTERIOR_MIXTURE_FIT_H

#include "algo/posterior/cloud.h"

/* `into` has room for MOST_COMPONENTS. It gets none if the points are too few. */
void mixture_fit(const cloud *source, proposal *into);

#endif
