/* What a trust-region descent does next, by the model that it fits. */
#ifndef OPTIMISE_LOCAL_TRUST_PLAN_H
#define OPTIMISE_LOCAL_TRUST_PLAN_H

#include "optimise/local/trust_state.h"

/* Lists the next probes, or ends the descent. */
void trust_plan(trust_descent *self, uint64_t key);
/* Goes on with a check at the region's centre, where another descent has found these curvatures. */
void trust_check(trust_descent *self, double loss, const double *curvatures);
/* Ends it if noise of this deviation is too much for a model. */
bool trust_ends_in_noise(trust_descent *self, double deviation);

#endif
