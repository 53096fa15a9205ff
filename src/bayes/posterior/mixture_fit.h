/* The mixture of Gaussians that is closest to a cloud, by expectation and maximisation. It begins
 * as one, and each is split in two for as long as that gains more than its parameters cost. */
#ifndef BAYES_POSTERIOR_MIXTURE_FIT_H
#define BAYES_POSTERIOR_MIXTURE_FIT_H

#include "bayes/posterior/cloud.h"

/* `into` has room for MOST_COMPONENTS. It gets none if the points are too few. */
void mixture_fit(const cloud *source, proposal *into);
/* The same, from the components that `into` has. */
void mixture_improve(const cloud *source, proposal *into);

#endif
