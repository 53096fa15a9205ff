/* What a prior with log_prior or feasible needs before it can be used: points that are possible,
 * and the constant that makes it a distribution. */
#ifndef BAYES_POSTERIOR_JOINT_H
#define BAYES_POSTERIOR_JOINT_H

#include "bayes/posterior/prior.h"

/* Call it in each ask. The first call consults the model many times, and the rest do nothing. */
bool prior_prepare(prior *self, error *err);
/* Why no evidence may be stated under this prior, or NULL. */
const char *prior_fault(const prior *self);

#endif
